//! `INGOT_SERVER`: whether a command uses its module's build server, and whether it starts one.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use ingot_db::{Failure, Result, module_root, system};

use super::Address;

const DEFAULT_IDLE_SECONDS: u64 = 30 * 60;
/// After this long, the command works alone.
const PATIENCE: Duration = Duration::from_secs(5);

fn setting(name: &str) -> Option<String> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into_owned())
}

/// The server to ask for a command in `folder`.
pub(crate) fn find(folder: &Path) -> Result<Option<Address>> {
    let address = Address::of(folder).ok();
    match setting("INGOT_SERVER").as_deref() {
        None => Ok(address.filter(Address::exists)),
        Some("off") => Ok(None),
        Some("auto") => {
            let seconds = setting("INGOT_SERVER_IDLE").map_or(Ok(DEFAULT_IDLE_SECONDS), |text| {
                text.parse()
                    .map_err(|_| Failure::setup(format!("INGOT_SERVER_IDLE takes a number of seconds, not `{text}`")))
            })?;
            Ok(address.filter(|address| address.connect().is_ok() || start(address, folder, seconds).is_some()))
        }
        Some(other) => Err(Failure::setup(format!("INGOT_SERVER takes `auto` or `off`, not `{other}`"))),
    }
}

/// If it cannot start, the command works alone, and then reports whatever is wrong with the set-up.
fn start(address: &Address, folder: &Path, idle_seconds: u64) -> Option<()> {
    let (mut command, root) = (Command::new(std::env::current_exe().ok()?), module_root(folder)?);
    command.args(["serve", &format!("--idle={idle_seconds}")]).current_dir(root).env("PWD", root);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // SAFETY: these are system calls on plain numbers, which are allowed between fork and exec.
    unsafe {
        command.pre_exec(|| {
            // Neither Ctrl-C nor the terminal's end is meant for it.
            libc::setsid();
            system::close_others_on_exec();
            Ok(())
        });
    }
    let (mut child, started) = (command.spawn().ok()?, Instant::now());
    // It ends at once if another command has started one meanwhile.
    while address.connect().is_err() && child.try_wait().ok()?.is_none() && started.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(2));
    }
    address.connect().ok().map(drop)
}
