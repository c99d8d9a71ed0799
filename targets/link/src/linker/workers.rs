//! Spreads work over the processors, where there is enough of it.

use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;

/// Starting a thread takes as long as writing this many bytes of a program.
const BYTES_FOR_A_THREAD: usize = 1 << 20;

/// `bytes` tells how much work the jobs are in all. The results are in their order.
pub(super) fn map<J: Send, T: Send>(jobs: Vec<J>, bytes: usize, work: impl Fn(J) -> T + Sync) -> Vec<T> {
    static PROCESSORS: OnceLock<usize> = OnceLock::new();
    let processors = *PROCESSORS.get_or_init(|| thread::available_parallelism().map_or(1, usize::from));
    let left = Mutex::new(jobs.into_iter().enumerate());
    let drain = || {
        let next = || left.lock().unwrap_or_else(PoisonError::into_inner).next();
        std::iter::from_fn(next).map(|(index, job)| (index, work(job))).collect::<Vec<_>>()
    };
    let mut results = thread::scope(|scope| {
        let helpers: Vec<_> =
            (0..(bytes / BYTES_FOR_A_THREAD).min(processors - 1)).map(|_| scope.spawn(drain)).collect();
        let mut results = drain();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_unstable_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}
