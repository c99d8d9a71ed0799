//! Spreads trampolines through a program whose code is longer than a call can reach.
//!
//! Its functions are cut into runs of half that reach. An island follows each run, with one trampoline for each callee
//! that some call in the run cannot reach. A shorter program costs nothing here.

use rustc_hash::FxHashMap;

use super::Program;
use super::layout::{Bin, Layout, Run};
use super::relocate::Relocator;
use super::symbols::Sym;
use crate::Error;
use crate::arch::{Arch, Site, Trampoline};

/// A function, and an offset from its entry.
type Callee = (Sym, i64);

/// Each trampoline's place in the island.
#[derive(Default)]
pub(super) struct Island(FxHashMap<Callee, u32>);

impl Island {
    /// Its offset in a run whose functions take `used` bytes, if it has any trampolines.
    pub(super) fn start(&self, used: u64, arch: &Arch) -> Option<u64> {
        (!self.0.is_empty()).then(|| used.next_multiple_of(arch.function_align.into()))
    }

    pub(super) fn end(&self, used: u64, arch: &Arch) -> u64 {
        let size = arch.trampoline.map_or(0, |shape| u64::from(shape.size));
        self.start(used, arch).map_or(used, |start| start + size * self.0.len() as u64)
    }
}

/// Returns whether there were any.
pub(super) fn add_missing(program: Program, layout: &mut Layout, shape: Trampoline) -> bool {
    let (addresses, mut added) = (&layout.addresses, false);
    let dead = Relocator::stand_ins(program);
    for Run { members, island: Island(numbers), .. } in &mut layout.bins[Bin::Text as usize] {
        let before = numbers.len();
        for &caller in &*members {
            for call in program.symbols.piece(caller).relocs().filter(|reloc| shape.kinds.contains(&reloc.kind)) {
                let Some(callee) = dead.target(program, caller, &call) else { continue };
                let target = addresses[callee.index()].wrapping_add_signed(call.addend);
                if target.abs_diff(addresses[caller.index()] + u64::from(call.offset)) >= shape.reach {
                    let number = numbers.len() as u32;
                    numbers.entry((callee, call.addend)).or_insert(number);
                }
            }
        }
        added |= numbers.len() > before;
    }
    added
}

/// The trampoline that a relocation in `run` must lead to in place of its callee, if it needs one.
#[inline]
pub(super) fn detour(run: &Run, site: &Site, callee: Callee, arch: &Arch) -> Option<u64> {
    let (start, shape) = (run.island.start(run.used, arch)?, arch.trampoline.as_ref()?);
    if !shape.kinds.contains(&site.kind) || site.distance().unsigned_abs() < shape.reach {
        return None;
    }
    Some(run.address + start + u64::from(run.island.0.get(&callee)? * shape.size))
}

/// `out` is the run's.
pub(super) fn write(run: &Run, layout: &Layout, arch: &Arch, out: &mut [u8]) -> Result<(), Error> {
    let (Some(start), Some(shape)) = (run.island.start(run.used, arch), arch.trampoline) else { return Ok(()) };
    for (&(callee, addend), number) in &run.island.0 {
        let (kind, offset) = (shape.kinds[0], start + u64::from(number * shape.size));
        let field = &mut out[offset as usize..][..shape.size as usize];
        let target = (layout.address(callee) as i64).wrapping_add(addend);
        (shape.write)(&mut Site { kind, field, address: (run.address + offset) as i64, target, order: arch.order })
            .ok_or_else(|| Error::Relocation { user: "a trampoline".to_owned(), kind })?;
    }
    Ok(())
}
