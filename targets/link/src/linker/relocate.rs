//! Copies a piece's bytes to their place, and fills in the addresses that they hold.

use ingot_abi::names::linker;

use super::layout::{Bin, Layout, Run, Section};
use super::symbols::Sym;
use super::{Program, trampolines};
use crate::Error;
use crate::arch::{Arch, Site};
use crate::format::{abi, reloc};
use crate::piece::Reloc;

/// What a weak address, and a weak call, lead to if their target is dead.
pub(super) struct StandIns {
    method: Option<Sym>,
    initializer: Option<Sym>,
}

impl StandIns {
    /// `None` for a relocation without a target, and for an offset of what is dead.
    #[inline]
    pub(super) fn target(&self, program: Program, user: Sym, reloc: &Reloc) -> Option<Sym> {
        let target = program.symbols.edges(user)[reloc.target? as usize].sym();
        match reloc.kind {
            _ if !reloc.is_weak && reloc.kind != reloc::METHOD_OFF || program.reach.contains(target) => Some(target),
            reloc::METHOD_OFF | reloc::ADDR_OFF => None,
            reloc::ADDR => self.method,
            _ => self.initializer,
        }
    }
}

pub(super) struct Relocator<'a> {
    pub program: Program<'a>,
    pub layout: &'a Layout,
    pub arch: &'a Arch,
    dead: StandIns,
}

impl<'a> Relocator<'a> {
    pub(super) fn new(program: Program<'a>, layout: &'a Layout, arch: &'a Arch) -> Self {
        Self { program, layout, arch, dead: Self::stand_ins(program) }
    }

    pub(super) fn stand_ins(program: Program) -> StandIns {
        let [method, initializer] =
            [linker::DEAD_METHOD, linker::DEAD_INITIALIZER].map(|name| program.find(name, abi::INTERNAL));
        StandIns { method, initializer }
    }

    /// Fills all of `out`, which is the run's.
    pub(super) fn write_run(&self, bin: Bin, run: &Run, out: &mut [u8]) -> Result<(), Error> {
        out.fill(if bin == Bin::Text { self.arch.padding } else { 0 });
        for (&sym, &offset) in run.members.iter().zip(&run.offsets) {
            self.write(run, sym, &mut out[offset as usize..][..self.program.symbols.piece(sym).size() as usize])?;
        }
        trampolines::write(run, self.layout, self.arch, out)
    }

    /// `out` is the piece's own part of `run`.
    fn write(&self, run: &Run, sym: Sym, out: &mut [u8]) -> Result<(), Error> {
        let piece = self.program.symbols.piece(sym);
        out[..piece.data().len()].copy_from_slice(piece.data());
        piece.relocs().filter(|reloc| reloc.size != 0).try_for_each(|reloc| self.fill(run, sym, &reloc, out))
    }

    /// As [`write`](Self::write), where `out` is right but for the targets that have moved.
    pub(super) fn patch(&self, run: &Run, sym: Sym, has_moved: &[bool], out: &mut [u8]) -> Result<(), Error> {
        let (piece, edges) = (self.program.symbols.piece(sym), self.program.symbols.edges(sym));
        let mut end = 0;
        for reloc in piece.relocs().filter(|reloc| reloc.size != 0) {
            let field = reloc.offset as usize..reloc.offset as usize + usize::from(reloc.size);
            if field.start < std::mem::replace(&mut end, field.end) || field.end > piece.data().len() {
                return self.write(run, sym, out);
            }
            // A weak one may lead to a stand-in.
            if reloc.is_weak || reloc.target.is_some_and(|number| has_moved[edges[number as usize].sym().index()]) {
                out[field.clone()].copy_from_slice(&piece.data()[field]);
                self.fill(run, sym, &reloc, out)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn fill(&self, run: &Run, sym: Sym, reloc: &Reloc, out: &mut [u8]) -> Result<(), Error> {
        let field = out.get_mut(reloc.offset as usize..).and_then(|rest| rest.get_mut(..reloc.size.into()));
        let (address, order) = ((self.layout.address(sym) + u64::from(reloc.offset)) as i64, self.arch.order);
        let site = field.map(|field| Site { kind: reloc.kind, field, address, target: reloc.addend, order });
        site.and_then(|site| self.apply(run, sym, reloc, site))
            .ok_or_else(|| Error::Relocation { user: self.program.symbols.name(sym), kind: reloc.kind })
    }

    #[inline]
    fn apply(&self, run: &Run, user: Sym, reloc: &Reloc, mut site: Site) -> Option<()> {
        let Some(target) = self.dead.target(self.program, user, reloc) else {
            return match reloc.kind {
                reloc::METHOD_OFF => site.put_signed(-1),
                reloc::ADDR_OFF => site.put_signed(0),
                // Thread-local storage need not be named.
                _ => (self.arch.relocate)(&mut site),
            };
        };
        site.target = (self.layout.address(target) as i64).wrapping_add(reloc.addend);
        match reloc.kind {
            reloc::ADDR => site.put_signed(site.target),
            reloc::ADDR_OFF | reloc::METHOD_OFF => site.put_signed(self.offset_of(target).wrapping_add(reloc.addend)),
            _ => {
                if let Some(trampoline) = trampolines::detour(run, &site, (target, reloc.addend), self.arch) {
                    site.target = trampoline as i64;
                }
                (self.arch.relocate)(&mut site)
            }
        }
    }

    /// From the start of the code, or of the read-only data.
    pub(super) fn offset_of(&self, sym: Sym) -> i64 {
        let (address, rodata) = (self.layout.address(sym), self.layout.section(Section::ReadOnly).start);
        address.wrapping_sub(if address < rodata { self.layout.section(Section::Text).start } else { rodata }) as i64
    }
}
