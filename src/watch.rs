//! `--watch`: runs a command again whenever a file that it read has changed.

use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ingot_db::{Failure, Result};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::compiler::Compiler;
use crate::console::Console;

/// Looking at the files is what a build does anyway, and unlike events it cannot miss anything.
const INTERVAL: Duration = Duration::from_millis(200);

/// Set by the signal that ends the watch. It exists only while there is one.
static IS_INTERRUPTED: OnceLock<Arc<AtomicBool>> = OnceLock::new();

pub(crate) struct Watcher {
    is_interrupted: &'static Arc<AtomicBool>,
    /// A change that was seen while a program ran.
    has_changed: bool,
}

impl Watcher {
    /// Runs `command` until a signal comes. Its errors end only that one run.
    pub(crate) fn repeat(
        compiler: &mut Compiler,
        console: &mut Console,
        mut command: impl FnMut(&mut Compiler, &mut Console, &mut Watcher) -> Result<()>,
    ) -> Result<()> {
        let mut watcher = Self { is_interrupted: IS_INTERRUPTED.get_or_init(Arc::default), has_changed: false };
        for signal in [SIGINT, SIGTERM] {
            let registered = signal_hook::flag::register(signal, watcher.is_interrupted.clone());
            registered.map_err(|error| Failure::setup(format!("cannot handle signals: {error}")))?;
        }
        while !watcher.is_interrupted.load(Ordering::Relaxed) {
            watcher.has_changed = false;
            if let Err(failure) = command(compiler, console, &mut watcher) {
                console.report(&failure.into());
            }
            let verdict = if console.forgive().is_some() { "failed" } else { "done" };
            if !watcher.has_changed {
                console.say(format_args!("{verdict}; watching for changes"));
            }
            while watcher.is_quiet(compiler, console) {}
        }
        Ok(())
    }

    /// Waits a moment, and says whether there is still no change and no signal.
    fn is_quiet(&mut self, compiler: &mut Compiler, console: &mut Console) -> bool {
        if !self.has_changed {
            std::thread::sleep(INTERVAL);
            self.has_changed = compiler.has_changed(console);
        }
        !self.has_changed && !self.is_interrupted.load(Ordering::Relaxed)
    }

    /// Lets a program run until it ends, or else until there is a change or a signal.
    pub(crate) fn outlast(&mut self, child: &mut Child, compiler: &mut Compiler, console: &mut Console) {
        while matches!(child.try_wait(), Ok(None)) {
            if !self.is_quiet(compiler, console) {
                _ = child.kill();
                return;
            }
        }
    }

    pub(crate) fn handles_signals() -> bool {
        IS_INTERRUPTED.get().is_some()
    }

    pub(crate) fn has_changed(&self) -> bool {
        self.has_changed
    }
}
