//! What a command costs in time and memory.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

pub(super) struct Usage {
    /// Of the command and of all that it waited for.
    pub cpu: Duration,
    pub elapsed: Duration,
    pub peak_megabytes: i64,
}

pub(super) fn measure(command: &mut Command) -> Result<Usage> {
    let started = Instant::now();
    let id = command.spawn().with_context(|| format!("cannot run {command:?}"))?.id() as libc::pid_t;
    let mut status = 0;
    // SAFETY: all zeros is a valid `rusage`, and the child is ours and has not been waited for.
    let (waited, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(id, &mut status, 0, &mut usage), usage)
    };
    ensure!(waited == id && status == 0, "{command:?} failed");
    let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    Ok(Usage {
        cpu: time(usage.ru_utime) + time(usage.ru_stime),
        elapsed: started.elapsed(),
        peak_megabytes: usage.ru_maxrss >> 10,
    })
}
