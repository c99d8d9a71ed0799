//! `ingot serve`: a thread for each connection, all on one database.

use std::convert::Infallible;
use std::fs::File;
use std::io::{self, BufReader};
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use ingot_db::{Database, Failure, Keeper, Result, on_deep_stack, own_identity, system};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::{Address, Event, Finished, Greeting, Order, Outbox, receive};
use crate::console::Console;
use crate::jobs::Job;

/// Code goes to the disk cache only after this long without a job, so that no rebuild waits for them.
const IDLE: Duration = Duration::from_secs(2);
/// How long a stop waits for that, which in turn waits for a build that is running.
const GRACE: Duration = Duration::from_secs(2);

struct Server {
    address: Address,
    /// While it holds this, the address is its own.
    lock: Mutex<Option<File>>,
    keeper: Keeper,
    worked: Sender<()>,
    /// It ends after this long without a job.
    patience: Option<Duration>,
    /// How many jobs are running, and when the last one ended.
    activity: Mutex<(usize, Instant)>,
}

/// Serves until a signal or `--stop` ends the process, or its `patience` does.
pub(crate) fn serve(address: Address, patience: Option<Duration>, console: &mut Console) -> Result<Infallible> {
    let (keeper, (worked, jobs)) = (Keeper::default(), mpsc::channel());
    keeper.read(Database::require_go)?;
    let no_signals = |error| Failure::setup(format!("cannot handle signals: {error}"));
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM]).map_err(no_signals)?;
    let (listener, lock) = address.listen()?;
    let (lock, activity) = (Mutex::new(Some(lock)), Mutex::new((0, Instant::now())));
    let server = &Server { address, lock, keeper, worked, patience, activity };
    console.say(format_args!("serving {}", server.address.module.display()));
    thread::scope(|scope| {
        scope.spawn(move || signals.forever().next().map(|_| server.stop()));
        scope.spawn(move || server.save_when_idle(&jobs));
        scope.spawn(move || patience.map(|patience| server.stop_when_idle(patience)));
        loop {
            match listener.accept() {
                Ok((stream, _)) => {
                    _ = thread::Builder::new().spawn_scoped(scope, move || on_deep_stack(|| server.answer(stream)))
                }
                // Out of descriptors, most likely, until a client has finished.
                Err(_) => thread::sleep(Duration::from_millis(50)),
            }
        }
    })
}

/// Keeps the server from ending while a job runs.
struct Running<'a> {
    server: &'a Server,
    /// A job that is declined is no reason to stay.
    counts: bool,
}

impl<'a> Running<'a> {
    fn start(server: &'a Server) -> Self {
        server.activity().0 += 1;
        Self { server, counts: false }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let (running, since) = &mut *self.server.activity();
        (*running, *since) = (*running - 1, if self.counts { Instant::now() } else { *since });
    }
}

impl Server {
    fn answer(&self, stream: UnixStream) -> io::Result<()> {
        let (outbox, mut input) = (Outbox::new(stream.try_clone()?), BufReader::new(stream));
        match receive(&mut input) {
            None => Ok(()),
            Some(Greeting::Status) => self.status().iter().try_for_each(|line| outbox.send(line)),
            Some(Greeting::Stop) => {
                _ = outbox.send(&format!("stopped the build server of {}", self.address.module.display()));
                self.stop()
            }
            Some(Greeting::Job { ingot }) if ingot != own_identity() => {
                outbox.send(&Event::Declined("it is another build of ingot; restart it".into()))?;
                // One that ends by itself also starts by itself, and then as the new build.
                if self.patience.is_some() { self.stop() } else { Ok(()) }
            }
            Some(Greeting::Job { .. }) => {
                receive(&mut input).map_or(Ok(()), |order| outbox.send(&self.work(&order, &outbox)))
            }
        }
    }

    /// A client that has gone away is no reason to stop: what is compiled will serve the next.
    fn work(&self, order: &Order, outbox: &Outbox) -> Event {
        let mut running = Running::start(self);
        let generation = if order.refresh { self.keeper.refresh() } else { 0 };
        self.keeper.read(|db| {
            if db.settings() != order.settings {
                return Event::Declined("it was started with another Go or other settings".into());
            }
            running.counts = true;
            let mut console = Console::relayed(outbox.clone(), order.setup.folder.clone(), order.coloured);
            console.is_terse = order.is_terse;
            let result = order.job.run(db, &order.setup, order.may_hand_over, &mut console, &|step| {
                _ = outbox.send(&Event::Progress(step))
            });
            if !matches!(order.job, Job::Poll) {
                _ = self.worked.send(());
            }
            Event::Finished(Finished { result, blame: console.forgive(), generation })
        })
    }

    fn save_when_idle(&self, jobs: &Receiver<()>) {
        while jobs.recv().is_ok() {
            while jobs.recv_timeout(IDLE).is_ok() {}
            self.keeper.save();
        }
    }

    fn activity(&self) -> MutexGuard<'_, (usize, Instant)> {
        self.activity.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn stop_when_idle(&self, patience: Duration) -> ! {
        loop {
            let (running, since) = *self.activity();
            match patience.checked_sub(since.elapsed()) {
                None if running == 0 => self.stop(),
                left => thread::sleep(left.unwrap_or(Duration::from_millis(100))),
            }
        }
    }

    fn status(&self) -> Vec<String> {
        let peak = system::peak_memory().map(|peak| format!(", and {} MB at its peak", peak >> 20));
        let until =
            self.patience.map(|it| format!(", until it has been idle for {} s", it.as_secs())).unwrap_or_default();
        let report = self.keeper.last_build();
        let mut lines = vec![
            format!("serving {} as process {}{until}", self.address.module.display(), std::process::id()),
            format!("memory: {} MB{}", system::memory_in_use() >> 20, peak.unwrap_or_default()),
            format!("the last build recompiled{}", if report.is_empty() { " nothing" } else { ":" }),
        ];
        lines.extend(report.iter().map(|line| format!("  {line}")));
        lines
    }

    /// Clients in mid-job see their connection end, and do the job themselves.
    fn stop(&self) -> ! {
        // At exit, the connection of `--stop` may close before the lock does, and the next server would be refused.
        if let Some(_lock) = self.lock.lock().unwrap_or_else(PoisonError::into_inner).take() {
            self.address.remove();
        }
        thread::spawn(|| {
            thread::sleep(GRACE);
            std::process::exit(0)
        });
        self.keeper.save();
        ingot_db::internal::finish_sharing();
        std::process::exit(0)
    }
}
