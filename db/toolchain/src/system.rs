//! What ingot asks of the system that it runs on, where Linux has a way of its own. Each has a portable path too.

use std::ffi::CString;
use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The file that this process runs.
pub(crate) fn own_path() -> Option<PathBuf> {
    // The link leads to the running file even after another has taken its name.
    if cfg!(target_os = "linux") { Some("/proc/self/exe".into()) } else { std::env::current_exe().ok() }
}

pub(crate) fn own_file() -> Option<Metadata> {
    own_path()?.metadata().ok()
}

/// Where Go keeps a user's settings.
pub(crate) fn config_folder() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if cfg!(target_os = "macos") {
        return Some(variable("HOME")?.join("Library/Application Support"));
    }
    variable("XDG_CONFIG_HOME").or_else(|| Some(variable("HOME")?.join(".config")))
}

/// The bytes of this process that are in memory now.
pub fn memory_in_use() -> u64 {
    memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem as u64)
}

/// The most that [`memory_in_use`] has been, where the system tells.
pub fn peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let field = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(field.trim_end_matches("kB").trim().parse::<u64>().ok()? << 10)
}

/// Finds a file its blocks ahead of a write. It only saves time.
pub fn reserve(file: &File, size: usize) {
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open, and the other arguments are plain numbers.
    unsafe {
        libc::fallocate(std::os::fd::AsRawFd::as_raw_fd(file), 0, 0, size as libc::off_t);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (file, size);
}

/// A file on the disk of `folder` that has no name yet, and so goes when this process does, however it ends.
pub fn unnamed_executable(folder: &Path) -> Option<File> {
    #[cfg(target_os = "linux")]
    {
        use std::os::unix::fs::OpenOptionsExt;
        File::options().write(true).custom_flags(libc::O_TMPFILE).mode(0o777).open(folder).ok()
    }
    #[cfg(not(target_os = "linux"))]
    {
        let _ = folder;
        None
    }
}

/// Gives a name to what [`unnamed_executable`] made, if it can.
pub fn give_name(file: &File, path: &Path) -> bool {
    let own = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file));
    let (Ok(own), Ok(path)) = (CString::new(own), CString::new(path.as_os_str().as_encoded_bytes())) else {
        return false;
    };
    // SAFETY: both are strings that end in a zero, and outlive the call.
    unsafe { libc::linkat(libc::AT_FDCWD, own.as_ptr(), libc::AT_FDCWD, path.as_ptr(), libc::AT_SYMLINK_FOLLOW) == 0 }
}

/// Keeps all but the standard streams from the next program, so that no pipe of its caller's waits for it to end.
pub fn close_others_on_exec() {
    const USUAL_LIMIT: libc::c_int = 1024;
    for descriptor in libc::STDERR_FILENO + 1..USUAL_LIMIT {
        // SAFETY: it takes plain numbers, and fails harmlessly on one that is not open.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}

/// Has the child end when this process is killed. Elsewhere than on Linux it runs on, as a child of `go run` does.
pub fn end_with_parent(command: &mut Command) {
    #[cfg(target_os = "linux")]
    // SAFETY: `prctl` is one system call on plain numbers, which is allowed between fork and exec.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
            Ok(())
        });
    }
    #[cfg(not(target_os = "linux"))]
    let _ = command;
}
