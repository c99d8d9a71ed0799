//! The linkers that a server keeps from one build to the next, and how their executables reach the disk.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use ingot_link::resident::{Linked, Linker};
use ingot_queries::budget::memory_budget;
use ingot_queries::unit::Unit;
use ingot_toolchain::{Key, system};

/// How many linkers are kept, and what share of the memory budget they may take.
const USUAL_ROOM: (usize, u64) = (4, 16);
/// The same for `--changed`, where most tests are linked and not run. Each linker holds three files open.
const ROOM_WITH_MARKS: (usize, u64) = (32, 13);
/// A linker that has rested this long belongs to work that has been left.
const LONG_REST: Duration = Duration::from_secs(300);

pub(crate) struct Resident {
    pub linker: Linker,
    pub files: Files,
}

#[derive(Default)]
pub(crate) struct Files {
    /// A copy of the last executable that has no name, so that the next need only be patched into it.
    spare: Option<File>,
    /// The last two executables. While one is open, the client that replaces it need not wait for it to be freed.
    earlier: [Option<File>; 2],
}

impl Files {
    pub(crate) fn write(&mut self, Linked { bytes, changed, .. }: &Linked, path: &Path) -> io::Result<()> {
        let patch = |spare: File| {
            system::reserve(&spare, bytes.len());
            for range in joined(changed) {
                spare.write_all_at(&bytes[range.clone()], range.start as u64).ok()?;
            }
            spare.set_len(bytes.len() as u64).ok()?;
            system::give_name(&spare, path).then_some(())
        };
        if self.spare.take().and_then(patch).is_none() {
            write_executable(path, bytes)?;
        }
        self.earlier = [self.earlier[1].take(), File::open(path).ok()];
        Ok(())
    }
}

/// Writing a few pages more costs less than another call.
fn joined(ranges: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut ranges = ranges.to_vec();
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let is_near = next.start <= last.end + (16 << 10);
        last.end = if is_near { last.end.max(next.end) } else { last.end };
        is_near
    });
    ranges
}

pub(crate) fn write_executable(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write_whole(&File::options().write(true).create(true).truncate(true).mode(0o777).open(path)?, bytes)
}

fn write_whole(file: &File, bytes: &[u8]) -> io::Result<()> {
    // Otherwise ext4 finds the file its blocks while the client waits to rename it.
    system::reserve(file, bytes.len());
    file.write_all_at(bytes, 0)
}

struct Resting {
    unit: Unit,
    runtime: Key,
    weight: usize,
    since: Instant,
    /// It prepares the next executable meanwhile.
    resident: JoinHandle<Resident>,
}

/// The one that was used last comes last.
#[derive(Default)]
pub(crate) struct Residents(Mutex<Vec<Resting>>);

impl Residents {
    /// It is not kept unless it is put back, so a link that fails leaves nothing behind.
    pub(crate) fn take(&self, unit: &Unit, runtime: Key) -> Option<Resident> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let resting = all.extract_if(.., |resting| resting.unit == *unit).last()?;
        drop(all);
        resting.resident.join().ok().filter(|it| resting.runtime == runtime && !it.linker.is_worn())
    }

    /// The next executable is likely to go beside `folder`.
    pub(crate) fn put_back(&self, unit: &Unit, runtime: Key, mut resident: Resident, folder: Option<&Path>) {
        // Most test binaries are linked once.
        let is_linked_again = !unit.tests || resident.files.earlier[0].is_some();
        let (weight, folder) = (resident.linker.weight(), folder.filter(|_| is_linked_again).map(Path::to_owned));
        let prepare = move || {
            let spare = folder.and_then(|folder| system::unnamed_executable(&folder));
            resident.files.spare = spare.filter(|file| write_whole(file, resident.linker.executable()).is_ok());
            resident.files.earlier[0] = None;
            resident
        };
        let Ok(resident) = thread::Builder::new().spawn(prepare) else { return };
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.push(Resting { unit: unit.clone(), runtime, weight, since: Instant::now(), resident });
        let (most, share) = if unit.recipe.marks { ROOM_WITH_MARKS } else { USUAL_ROOM };
        loop {
            // A program's build leaves the linkers of `--changed` alone. Other tests mean that those are not needed.
            let competes = |&at: &usize| unit.tests || !all[at].unit.recipe.marks;
            let rivals: Vec<usize> = (0..all.len()).filter(competes).collect();
            let weight: u64 = rivals.iter().map(|&at| all[at].weight as u64).sum();
            if rivals.len() == 1 || rivals.len() <= most && weight <= memory_budget() / share {
                return;
            }
            // Tests are linked in the same order each time, so the oldest linker is the one that is needed next.
            let is_left = !unit.recipe.marks || all[rivals[0]].since.elapsed() > LONG_REST;
            all.remove(rivals[if is_left { 0 } else { rivals.len() - 2 }]);
        }
    }
}
