//! Gives pieces their debug information.
//!
//! Invariant: it only adds targets after all others, and keeps nothing alive but descriptions and anchors. So the
//! program's code and data are those of a build without it.

use ingot_ssa::Symbol;
use ingot_ssa::debug::Description;
use ingot_targets::Code;

use super::compiled::IsNamed;
use super::{Area, Draft, Home, Lines, Piece, Platform, own_flag, own_kind};
use crate::Error;
use crate::dwarf::{self, Fragment, Out, Target};
use crate::format::{flag, put_varint, take_varint};

impl Platform {
    pub(super) fn describe(&self, draft: &mut Draft, code: &Code, lines: &dyn Lines, is_named: IsNamed) {
        let (Some(facts), Some(debugging)) = (code.debug_facts(), lines.debugging()) else { return };
        draft.start_debug_targets();
        draft.debug = dwarf::describe_compiled(code, facts, debugging, lines, &self.arch, &mut |target| match target {
            Target::Anchor(anchor) => draft.target(anchor, true, || &[]),
            Target::Needed(symbol) => self.refer(draft, symbol, true, is_named),
            Target::IfLive(symbol) => draft.mention(self.key(symbol)),
        });
    }

    /// Without a description, `symbol` stands for a function that is inlined.
    pub fn description(
        &self,
        symbol: Symbol,
        description: Option<&Description>,
        home: Home,
        is_named: IsNamed,
    ) -> Result<Piece, Error> {
        let (mut draft, mut out) =
            (Draft::new(self.key(symbol), &[], own_kind::DESCRIPTION, &[]), Out::new(self.arch.order));
        let entry = dwarf::write_description(&mut out, symbol, description, &mut |target, is_needed| match is_needed {
            true => self.refer(&mut draft, target, true, is_named),
            false => draft.mention(self.key(target)),
        });
        put_varint(&mut draft.debug, entry.into());
        out.store(&mut draft.debug);
        (draft.size, draft.align, draft.flags) = (out.len(), 1, flag::DUPLICATE_OK.into());
        home.settle(&mut draft);
        match description {
            Some(Description::Constants(_)) => draft.flags |= own_flag::ALWAYS_LIVE,
            // Nearly every function refers to a type that names no package, so those go where no edit moves them.
            Some(Description::Type { entries, .. }) if entries.iter().all(|it| !it.name.contains('.')) => {
                draft.area = Area::Runtime
            }
            _ => {}
        }
        draft.finish(None)
    }
}

impl Piece {
    /// Only for a description: the offset of the entry that others refer to, and all of its entries.
    pub(crate) fn description(&self) -> (u32, Fragment<'_>) {
        let mut stored = self.debug();
        take_varint(&mut stored).zip(Fragment::take(&mut stored)).expect("a description's piece holds its entries")
    }
}
