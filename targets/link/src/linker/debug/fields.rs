//! Copies fragments to their places and fills their fields, or lists those that depend on where sections are.

use std::ops::Range;

use gimli::SectionId;

use super::share::Member;
use super::{BINS, Debug, Job};
use crate::dwarf::{Fixup, FixupKind, Fragment, LINE_PADDING, Section};
use crate::linker::Program;
use crate::linker::layout::{self, Layout, Run};

/// A debug section. Places count from its start, and each already holds what is right for the image.
#[allow(dead_code)]
pub(in crate::linker) struct Relocatable {
    pub name: &'static str,
    /// In the image's bytes.
    pub range: Range<usize>,
    /// The places of eight bytes that hold an address.
    pub addresses: Vec<u32>,
    /// The places of four bytes that hold an offset, each with the name of the section that it is in.
    pub offsets: Vec<(u32, &'static str)>,
}

enum Content {
    Address(u64),
    Offset(&'static str, u32),
    Long(u64),
    Leb128(i64),
    NoOrigin,
}

/// What a fragment's fields depend on.
#[derive(Clone, Copy)]
struct Site<'a> {
    debug: &'a Debug,
    program: Program<'a>,
    layout: &'a Layout,
    run: &'a Run,
    /// `None` for a header.
    member: Option<&'a Member>,
}

impl<'a> Site<'a> {
    /// The run's fragments in a section, each with its offset in the share.
    fn all(self, section: Section) -> impl Iterator<Item = (u32, Fragment<'a>, Self)> {
        let share = &self.run.debug;
        let headers = share.headers[section as usize].iter().map(move |(at, header)| (*at, header.fragment(), self));
        headers.chain(share.members.iter().map(move |member| {
            let fragment = member.fragment(self.program.symbols, section);
            (member.spans[section as usize].start, fragment, Self { member: Some(member), ..self })
        }))
    }

    fn content(self, Fixup { kind, operands: [operand, second], addend, .. }: Fixup) -> Content {
        let (symbols, layout) = (self.program.symbols, self.layout);
        let member = || self.member.expect("a header has no targets and no files");
        let target = |number: u32| symbols.edges(member().sym)[number as usize].sym();
        let line = |anchor: u32| i64::from(symbols.piece(target(anchor)).size());
        let in_share =
            |section: Section, at: u32| Content::Offset(section.name(), self.run.debug.offsets[section as usize] + at);
        let own = |section: Section, at: u32| in_share(section, member().spans[section as usize].start + at);
        match kind {
            FixupKind::Code => {
                Content::Address(self.member.map_or(self.run.address, |it| layout.address(it.sym)) + u64::from(addend))
            }
            FixupKind::Address => match layout.address(target(operand)) {
                0 => Content::Long(0),
                address => Content::Address(address),
            },
            FixupKind::Descriptor => Content::Long(
                layout.address(target(operand)).saturating_sub(layout.section(layout::Section::ReadOnly).start),
            ),
            FixupKind::Description | FixupKind::Origin => match layout.address(target(operand)) {
                0 if kind == FixupKind::Origin => Content::NoOrigin,
                offset => Content::Offset(Section::Entries.name(), offset as u32),
            },
            FixupKind::Own => own(Section::ALL[operand as usize], addend),
            FixupKind::Share => in_share(Section::ALL[operand as usize], addend),
            FixupKind::GenericLocations => {
                own(Section::Locations, addend + if self.debug.stand_ins.contains(&member().sym) { operand } else { 0 })
            }
            FixupKind::Abbreviations => Content::Offset(SectionId::DebugAbbrev.name(), 0),
            FixupKind::File => Content::Leb128(member().files[operand as usize].into()),
            FixupKind::Line => Content::Leb128(line(operand) + i64::from(addend)),
            FixupKind::LineStep => {
                let [from, to] = [operand, second].map(|anchor| anchor.checked_sub(1).map_or(0, line));
                Content::Leb128(to - from + i64::from(addend as i32))
            }
        }
    }

    fn write(self, fragment: Fragment, out: &mut [u8]) {
        let order = self.debug.platform.arch.order;
        out[..fragment.bytes.len()].copy_from_slice(fragment.bytes);
        for fixup in fragment.fixups() {
            let at = fixup.offset as usize;
            let field = &mut out[at..at + fixup.kind.size()];
            match self.content(fixup) {
                Content::Address(long) | Content::Long(long) => field.copy_from_slice(&order.long(long)),
                Content::Offset(_, offset) => field.copy_from_slice(&order.word(offset)),
                Content::Leb128(number) => {
                    for (index, byte) in field.iter_mut().enumerate() {
                        *byte = (number >> (7 * index)) as u8 | 0x80;
                    }
                    field[field.len() - 1] &= 0x7f;
                }
                Content::NoOrigin => out[at - 1] += 1,
            }
        }
    }
}

impl Debug {
    /// Fills all of `out`.
    pub(in crate::linker) fn write(
        &self,
        program: Program,
        layout: &Layout,
        Job { bin, run, section, member }: Job,
        out: &mut [u8],
    ) {
        let run = &layout.runs(bin)[run];
        let site = Site { debug: self, program, layout, run, member: member.map(|member| &run.debug.members[member]) };
        if let Some(member) = site.member {
            return site.write(member.fragment(program.symbols, section), out);
        }
        out.fill(if section == Section::Lines { LINE_PADDING } else { 0 });
        for (at, fragment, site) in site.all(section) {
            site.write(fragment, &mut out[at as usize..]);
        }
    }

    pub(in crate::linker) fn relocatable(&self, program: Program, layout: &Layout) -> Vec<Relocatable> {
        let describe = |(name, range): &(&'static str, Range<usize>)| {
            let mut found = Relocatable { name, range: range.clone(), addresses: Vec::new(), offsets: Vec::new() };
            let Some(section) = Section::ALL.into_iter().find(|section| section.name() == *name) else { return found };
            for run in BINS.iter().flat_map(|&bin| layout.runs(bin)) {
                for (at, fragment, site) in (Site { debug: self, program, layout, run, member: None }).all(section) {
                    for fixup in fragment.fixups() {
                        let place = run.debug.offsets[section as usize] + at + fixup.offset;
                        match site.content(fixup) {
                            Content::Address(_) => found.addresses.push(place),
                            Content::Offset(section, _) => found.offsets.push((place, section)),
                            _ => {}
                        }
                    }
                }
            }
            found
        };
        self.sections.iter().map(describe).collect()
    }
}
