//! File events, from inotify.

use std::ffi::CString;
use std::io::ErrorKind;
use std::path::Path;

use inotify::{EventMask, Inotify, WatchMask};
use rustc_hash::FxHashSet;

/// One file or folder, by whichever name.
pub(super) type Source = i32;

pub(super) struct Events {
    inotify: Inotify,
    sources: FxHashSet<Source>,
    /// Other programs share the user's limit.
    most: usize,
}

impl Events {
    pub(super) fn new() -> Option<Self> {
        let limit: usize =
            std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").ok()?.trim().parse().ok()?;
        Some(Self { inotify: Inotify::init().ok()?, sources: FxHashSet::default(), most: limit / 4 })
    }

    /// Of its entries, but not of their content.
    pub(super) fn of_folder(&mut self, path: &Path) -> Option<Source> {
        self.add(path, WatchMask::CREATE | WatchMask::DELETE | WatchMask::MOVE | WatchMask::ONLYDIR)
    }

    /// A write through a mapping shows only when the file is closed.
    pub(super) fn of_file(&mut self, path: &Path) -> Option<Source> {
        self.add(path, WatchMask::MODIFY | WatchMask::CLOSE_WRITE | WatchMask::DONT_FOLLOW)
    }

    fn add(&mut self, path: &Path, kinds: WatchMask) -> Option<Source> {
        if self.sources.len() >= self.most || !is_local(path) {
            return None;
        }
        let kinds = kinds | WatchMask::ATTRIB | WatchMask::DELETE_SELF | WatchMask::MOVE_SELF;
        let source = self.inotify.watches().add(path, kinds).ok()?.get_watch_descriptor_id();
        self.sources.insert(source);
        Some(source)
    }

    /// The sources that have spoken, each with whether it was for the last time. `None` if events were lost.
    pub(super) fn take(&mut self) -> Option<Vec<(Source, bool)>> {
        let (mut buffer, mut heard, mut is_whole) = ([0; 16 << 10], Vec::new(), true);
        loop {
            let events = match self.inotify.read_events(&mut buffer) {
                Ok(events) => events,
                Err(error) => return (is_whole && error.kind() == ErrorKind::WouldBlock).then_some(heard),
            };
            for event in events {
                let (source, has_ended) = (event.wd.get_watch_descriptor_id(), event.mask.contains(EventMask::IGNORED));
                is_whole &= !event.mask.contains(EventMask::Q_OVERFLOW);
                heard.push((source, has_ended));
                if has_ended {
                    self.sources.remove(&source);
                }
            }
        }
    }
}

/// Whether all writes go through this kernel. A network's or a virtual machine's file system reports only some.
fn is_local(path: &Path) -> bool {
    const ZFS: u32 = 0x2fc1_2fc1;
    let Ok(path) = CString::new(path.as_os_str().as_encoded_bytes()) else { return false };
    // SAFETY: the record holds only numbers, and the path ends in a zero.
    let kind = unsafe {
        let mut about: libc::statfs = std::mem::zeroed();
        (libc::statfs(path.as_ptr(), &mut about) == 0).then_some(about.f_type as u32)
    };
    let known = [
        libc::EXT4_SUPER_MAGIC,
        libc::XFS_SUPER_MAGIC,
        libc::BTRFS_SUPER_MAGIC,
        libc::F2FS_SUPER_MAGIC,
        libc::TMPFS_MAGIC,
        libc::OVERLAYFS_SUPER_MAGIC,
    ];
    kind.is_some_and(|kind| kind == ZFS || known.iter().any(|&it| it as u32 == kind))
}
