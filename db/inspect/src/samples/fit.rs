//! Finds where a function lay in the profiled program, which a profile does not say, and whether it was this code.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::SystemTime;

use ingot_toolchain::pprof;

use super::{Fit, Place, Sampled};
use crate::listing::{Body, Instruction, hex};

/// A build ID stands in this much of an executable's start.
const HEADER_BYTES: u64 = 8192;

/// The profiled program. It is held open, so a later build does not replace it.
pub(super) struct Executable {
    file: File,
    /// What to add to an address for its place in the file.
    shift: u64,
}

impl Executable {
    /// Where it ran, or beside the profile, which is where `go test` leaves it.
    pub(super) fn find(raw: &pprof::Profile, profile: &Path, written: Option<SystemTime>) -> Option<Self> {
        let mapping = raw.mappings.first()?;
        let (name, id) = (raw.text(mapping.file), raw.text(mapping.build_id));
        let ran = Path::new(&*name);
        [ran.into(), profile.with_file_name(ran.file_name()?)].into_iter().find_map(|path: std::path::PathBuf| {
            let metadata = path.metadata().ok().filter(|it| it.is_file())?;
            let (file, mut header) = (File::open(&path).ok()?, Vec::new());
            (&file).take(HEADER_BYTES).read_to_end(&mut header).ok()?;
            let is_same = match id.is_empty() {
                true => path == ran && metadata.modified().ok() <= written,
                false => hex(&header).contains(&*id),
            };
            is_same.then_some(Self { file, shift: mapping.offset.wrapping_sub(mapping.start) })
        })
    }

    /// The linker fills in the instructions that name a symbol, and on some targets the next one too.
    fn holds(&self, body: &Body, arch: &str, start: u64) -> bool {
        let (mut linked, mut follows_symbol) = (vec![0; body.code.len()], false);
        let is_same = |linked: &[u8], it: &Instruction| linked[it.offset as usize..].starts_with(body.bytes(it));
        self.file.read_exact_at(&mut linked, start.wrapping_add(self.shift)).is_ok()
            && body.instructions.iter().filter(|it| it.size > 0).all(|it| {
                let names_symbol = it.text.contains("(SB)") || it.text.contains("TLS");
                std::mem::replace(&mut follows_symbol, names_symbol && arch != "amd64")
                    || names_symbol
                    || is_same(&linked, it)
            })
    }
}

/// Gives the samples by offset, if the profile tells them.
pub(super) fn place(
    sampled: &Sampled,
    body: &Body,
    arch: &str,
    executable: Option<&Executable>,
) -> (Fit, BTreeMap<u32, u64>) {
    let Some((&hottest, _)) = sampled.places.iter().max_by_key(|it| it.1.samples) else {
        return (Fit::Lines, BTreeMap::new());
    };
    let (size, first) = (body.code.len() as u64, i64::from(body.instructions[0].line));
    let instructions: Vec<&Instruction> = body.instructions.iter().filter(|it| it.size > 0).collect();
    let offset_of = |start: u64, address: u64, place: &Place| {
        let offset = u32::try_from(address.checked_sub(start)?).ok()?;
        let at = instructions[instructions.partition_point(|it| it.offset <= offset).checked_sub(1)?];
        // A caller's address is the last byte of its call.
        let is_call = place.waiting > 0 && offset + 1 == at.offset + at.size && at.callee().is_some();
        ((offset == at.offset || is_call) && i64::from(at.line) - first == place.line).then_some(at.offset)
    };
    // Farther addresses are those of copies that go by the same name, such as a wrapper that has it inlined.
    let near = || sampled.places.range(hottest.saturating_sub(size)..hottest.saturating_add(size));
    let alignment = if ["amd64", "arm64"].contains(&arch) { 16 } else { 2 };
    let starts = (hottest.saturating_sub(size)..=hottest).rev().filter(|start| start % alignment == 0);
    let mut fitting = starts.filter_map(|start| {
        offset_of(start, hottest, &sampled.places[&hottest])?;
        // With the bytes to go by, a copy right beside it does no harm.
        let is_inside = |address: u64| executable.is_none() || (start..start.saturating_add(size)).contains(&address);
        let mut placed = BTreeMap::new();
        for (&address, place) in near().filter(|it| is_inside(*it.0)) {
            *placed.entry(offset_of(start, address, place)?).or_default() += place.samples;
        }
        executable.is_none_or(|it| it.holds(body, arch, start)).then_some(placed)
    });
    match (fitting.next(), fitting.next()) {
        (None, _) => (Fit::OtherCode, BTreeMap::new()),
        (Some(placed), None) => (Fit::Instructions, placed),
        _ => (Fit::Lines, BTreeMap::new()),
    }
}
