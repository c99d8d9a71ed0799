//! The worker threads that run queries.
//!
//! Queries nest as deeply as the program's declarations and calls do, so they run only on threads made here.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::thread;

use crossbeam::channel::{Sender, bounded};

use crate::inputs::Db;

/// Address space only: pages are touched as they are needed.
const STACK_SIZE: usize = 256 << 20;

static COUNT: OnceLock<usize> = OnceLock::new();

/// Has this process compile on so many threads, unless it has begun.
pub fn choose_thread_count(count: usize) {
    _ = COUNT.set(count);
}

/// `INGOT_THREADS`, or else the number of processors.
pub fn thread_count() -> usize {
    *COUNT.get_or_init(|| {
        let chosen = std::env::var("INGOT_THREADS").ok().and_then(|text| text.parse().ok());
        chosen.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from)
    })
}

/// Runs `work` on a thread whose stack is deep enough for queries.
pub fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work);
        worker.expect("the system should have room for a thread").join().unwrap_or_else(|panic| resume_unwind(panic))
    })
}

type Job = Box<dyn FnOnce() + Send>;

/// Threads that outlive their jobs, for a server. They end when the pool is dropped.
pub struct Pool {
    roster: Arc<Mutex<Roster>>,
}

#[derive(Default)]
struct Roster {
    waiting: VecDeque<Job>,
    /// The one that worked last gets the next job, since its caches are warm.
    idle: Vec<Sender<Job>>,
    is_closed: bool,
}

impl Default for Pool {
    fn default() -> Self {
        let roster = Arc::<Mutex<Roster>>::default();
        // A spare thread or two keep a long job from holding up a short one.
        for _ in 0..thread_count() + 2 {
            let roster = roster.clone();
            let work = move || {
                std::iter::from_fn(|| next_job(&roster)).for_each(|job| _ = catch_unwind(AssertUnwindSafe(job)))
            };
            thread::Builder::new()
                .stack_size(STACK_SIZE)
                .spawn(work)
                .expect("the system should have room for a thread");
        }
        Self { roster }
    }
}

fn next_job(roster: &Mutex<Roster>) -> Option<Job> {
    let mut roster = roster.lock().unwrap_or_else(PoisonError::into_inner);
    if roster.is_closed || !roster.waiting.is_empty() {
        return roster.waiting.pop_front();
    }
    let (sender, job) = bounded(1);
    roster.idle.push(sender);
    drop(roster);
    job.recv().ok()
}

impl Pool {
    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        let mut roster = self.roster.lock().unwrap_or_else(PoisonError::into_inner);
        match roster.idle.pop() {
            Some(worker) => worker.send(Box::new(job)).expect("an idle worker waits for its job"),
            None => roster.waiting.push_back(Box::new(job)),
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let mut roster = self.roster.lock().unwrap_or_else(PoisonError::into_inner);
        roster.is_closed = true;
        roster.idle.clear();
    }
}

/// Work that may bring more.
struct Backlog<I> {
    items: Vec<I>,
    /// How many are being worked on.
    running: usize,
    idle: usize,
    has_panicked: bool,
}

impl dyn Db + '_ {
    /// As [`map`](Self::map), where the work on one item may add others. The results are in no order.
    pub fn work_off<I: Send, T: Send>(
        &self,
        mut items: Vec<I>,
        work: impl Fn(&dyn Db, I, &mut Vec<I>) -> T + Sync,
    ) -> Vec<T> {
        let threads = if items.is_empty() { 0 } else { thread_count() };
        items.reverse();
        let (backlog, news) = (Mutex::new(Backlog { items, running: 0, idle: 0, has_panicked: false }), Condvar::new());
        let lock = || backlog.lock().unwrap_or_else(PoisonError::into_inner);
        let drain = |db: &dyn Db, _: &()| {
            let (mut results, mut more, mut state) = (Vec::new(), Vec::new(), lock());
            while !state.has_panicked && (state.running > 0 || !state.items.is_empty()) {
                let Some(item) = state.items.pop() else {
                    state.idle += 1;
                    state = news.wait(state).unwrap_or_else(PoisonError::into_inner);
                    state.idle -= 1;
                    continue;
                };
                state.running += 1;
                drop(state);
                let outcome = catch_unwind(AssertUnwindSafe(|| work(db, item, &mut more)));
                state = lock();
                state.running -= 1;
                state.has_panicked |= outcome.is_err();
                state.items.append(&mut more);
                if state.idle > 0 {
                    news.notify_all();
                }
                results.push(outcome.unwrap_or_else(|panic| resume_unwind(panic)));
            }
            results
        };
        self.map(&vec![(); threads], drain).into_iter().flatten().collect()
    }

    /// Maps `items` on all processors, starting them in order. Call it outside queries only.
    pub fn map<I: Sync, T: Send>(&self, items: &[I], work: impl Fn(&dyn Db, &I) -> T + Sync) -> Vec<T> {
        let next = AtomicUsize::new(0);
        let token = salsa::Database::cancellation_token(self);
        let drain = |db: &dyn Db| {
            let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < items.len());
            let mut done = Vec::new();
            while let Some(index) = claim() {
                if token.is_cancelled() {
                    resume_unwind(Box::new(salsa::Cancelled::Local));
                }
                done.push((index, work(db, &items[index])));
            }
            done
        };
        let helpers = thread_count().min(items.len()).saturating_sub(1);
        let shares = crossbeam::scope(|scope| {
            let spawn = |_| {
                let (db, drain) = (self.snapshot(), &drain);
                scope.builder().stack_size(STACK_SIZE).spawn(move |_| drain(&*db)).ok()
            };
            let helpers: Vec<_> = (0..helpers).filter_map(spawn).collect();
            let own = catch_unwind(AssertUnwindSafe(|| drain(self)));
            if own.is_err() {
                next.store(items.len(), Ordering::Relaxed);
            }
            helpers.into_iter().map(|helper| helper.join()).chain([own]).collect::<Vec<_>>()
        });
        let mut shares = shares.unwrap_or_else(|panic| resume_unwind(panic));
        // A real panic goes first: the threads that waited for its query say only that they were cancelled.
        shares.sort_by_key(|share| share.as_ref().is_err_and(|payload| payload.is::<salsa::Cancelled>()));
        let shares = shares.into_iter();
        let mut results: Vec<_> = shares.flat_map(|share| share.unwrap_or_else(|panic| resume_unwind(panic))).collect();
        results.sort_unstable_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
