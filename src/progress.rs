//! Shows how far a long build has come, on a terminal only.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use ingot_db::Progress;

/// A build that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(300);

/// Runs `build` with a function to tell its progress to. `verbose` names each package that is compiled.
pub(crate) fn shown<T>(verbose: bool, build: impl FnOnce(&(dyn Fn(Progress) + Sync)) -> T) -> T {
    let style = ProgressStyle::with_template("{bar:30} {percent:>3}% {wide_msg}").expect("the template is valid");
    let bar = ProgressBar::hidden().with_style(style);
    let (finished, wait) = std::sync::mpsc::channel::<()>();
    let result = std::thread::scope(|scope| {
        let bar = &bar;
        scope.spawn(move || {
            while wait.recv_timeout(PATIENCE) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
                if bar.length().is_some() && !bar.is_finished() {
                    bar.set_draw_target(ProgressDrawTarget::stderr());
                    return bar.tick();
                }
            }
        });
        let _finished = finished;
        build(&|progress| match progress {
            Progress::At { phase, done, total } => {
                bar.set_length(total as u64);
                bar.set_position(done as u64);
                bar.set_message(phase);
            }
            Progress::Done => bar.finish_and_clear(),
            Progress::Compiled(package) if verbose => bar.suspend(|| eprintln!("{package}")),
            Progress::Compiled(_) => {}
        })
    });
    bar.finish_and_clear();
    result
}
