//! Ties values to the variables that they stand for.
//!
//! A binding is a note in [`Function::fired`], so it is no use of its value and changes no code. It follows the value
//! through copies, and goes when the value does.
//!
//! Invariant: while an instruction with one of a binding's nodes runs, the value, if it has been made, is the one that
//! the variable had when that node's statement began. A pass that would break this must cut or drop the binding.

use std::ops::RangeInclusive;

use ustr::Ustr;

use crate::{Function, Op, Pos, RuleName, ValueId};

/// What a debugger knows as one variable.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Subject {
    /// By its number in the declaration.
    Local(u32),
    /// The address of a local that a closure shares with its maker.
    PointerTo(u32),
    /// The closure through which the function was called.
    Closure,
    /// The func value for the body of the range statement at this node.
    RangeBody(u32),
}

/// What the value is to the variable.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Relation {
    /// Its scalar at this offset.
    Part(u32),
    /// The variable lies so many bytes from the value.
    At(i32),
    /// The value is the address of a pinned slot, and the variable lies so many bytes from the pointer in that.
    Behind(i32),
    /// The value does not matter. The function's closure has the variable at this offset.
    Captured(u32),
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Binding {
    pub subject: Subject,
    pub relation: Relation,
    /// As [`Pos::frame`].
    pub frame: u32,
    pub nodes: RangeInclusive<u32>,
}

/// A note's line is this plus its frame.
const FIRST_LINE: u32 = 3 << 30;

fn spell(high: u32, low: u32) -> Ustr {
    format!("{:x}", u64::from(high) << 32 | u64::from(low)).as_str().into()
}

fn read(word: Ustr) -> (u32, u32) {
    let both = u64::from_str_radix(&word, 16).unwrap_or_default();
    ((both >> 32) as u32, both as u32)
}

impl RuleName {
    /// The frame of the binding that this stands for, if any.
    pub(crate) fn bound_frame(self) -> Option<u32> {
        self.line.checked_sub(FIRST_LINE).filter(|_| self.line != u32::MAX)
    }

    pub(crate) fn in_frame(self, frame: u32) -> Self {
        Self { line: FIRST_LINE + frame, ..self }
    }
}

impl Binding {
    pub const ALL_NODES: RangeInclusive<u32> = 0..=u32::MAX;

    fn note(&self) -> RuleName {
        let subject = match self.subject {
            Subject::Local(local) => local << 2,
            Subject::PointerTo(local) => local << 2 | 1,
            Subject::Closure => 2,
            Subject::RangeBody(node) => node << 2 | 3,
        };
        let relation = match self.relation {
            Relation::Part(offset) => offset << 2,
            Relation::At(distance) => (distance as u32) << 2 | 1,
            Relation::Behind(distance) => (distance as u32) << 2 | 2,
            Relation::Captured(offset) => offset << 2 | 3,
        };
        let text = spell(*self.nodes.start(), *self.nodes.end());
        RuleName { file: spell(subject, relation), line: FIRST_LINE + self.frame, text }
    }

    fn of(note: RuleName) -> Option<Self> {
        let frame = note.bound_frame()?;
        let ((subject, relation), (first, last)) = (read(note.file), read(note.text));
        let subject = match subject & 3 {
            0 => Subject::Local(subject >> 2),
            1 => Subject::PointerTo(subject >> 2),
            2 => Subject::Closure,
            _ => Subject::RangeBody(subject >> 2),
        };
        let relation = match relation & 3 {
            0 => Relation::Part(relation >> 2),
            1 => Relation::At(relation as i32 >> 2),
            2 => Relation::Behind(relation as i32 >> 2),
            _ => Relation::Captured(relation >> 2),
        };
        Some(Self { subject, relation, frame, nodes: first..=last })
    }
}

impl Function {
    #[doc(hidden)]
    pub fn bind(&mut self, value: ValueId, binding: &Binding) {
        self.fired.push((value, binding.note()));
    }

    /// Each with the value behind any copies.
    #[doc(hidden)]
    pub fn bindings(&self) -> impl Iterator<Item = (ValueId, Binding)> {
        self.fired.iter().filter_map(|&(value, note)| Binding::of(note).map(|it| (self.resolve(value), it)))
    }

    /// Takes out the bindings of these values, and of their copies. Gives each with the first such value on its way.
    #[doc(hidden)]
    pub fn unbind(&mut self, is_meant: impl Fn(&Self, ValueId) -> bool) -> Vec<(ValueId, Binding)> {
        let (mut notes, mut taken) = (std::mem::take(&mut self.fired), Vec::new());
        notes.retain(|&(value, note)| {
            if note.bound_frame().is_none() {
                return true;
            }
            let source = |&copy: &ValueId| (self[copy].op == Op::Copy).then(|| self[copy].args[0]);
            let meant = std::iter::successors(Some(value), source).find(|&value| is_meant(self, value));
            taken.extend(meant.and_then(|value| Some((value, Binding::of(note)?))));
            meant.is_none()
        });
        self.fired = notes;
        taken
    }

    /// For a body that has been copied in as the newest inlined call, with its values from `first_value` on.
    #[doc(hidden)]
    pub fn take_over_bindings(&mut self, callee: &Self, first_value: u32) {
        let frame = self.inlined.len() as u32;
        let notes = callee.fired.iter().filter(|(_, note)| note.bound_frame().is_some());
        self.fired.extend(notes.map(|&(value, note)| (ValueId(first_value + value.0), note.in_frame(frame))));
    }

    /// The node of a frame at which a position stands, itself or through inlined calls.
    #[doc(hidden)]
    pub fn node_in(&self, frame: u32, mut pos: Pos) -> Option<u32> {
        while pos.frame > frame {
            pos = self.inlined[pos.frame as usize - 1].call;
        }
        (pos.frame == frame).then_some(pos.node)
    }

    /// A slot outlives any one of its addresses, so a variable that lies in it is bound to another.
    pub(crate) fn rebind_slots(&mut self, is_listed: impl Fn(ValueId) -> bool) {
        let lost = self.unbind(|func, value| func[value].op == Op::SlotAddr && !is_listed(value));
        if lost.is_empty() {
            return;
        }
        let mut addresses = vec![None; self.slots.len()];
        for value in self.listed().filter(|&value| self[value].op == Op::SlotAddr) {
            self[value].slot().inspect(|slot| _ = addresses[slot.index()].get_or_insert(value));
        }
        for (old, binding) in lost {
            let new = self[old].slot().and_then(|slot| addresses[slot.index()]);
            if let (Some(new), Relation::At(distance)) = (new, binding.relation)
                && let Ok(further) = i16::try_from(self[old].imm.wrapping_sub(self[new].imm))
            {
                self.bind(new, &Binding { relation: Relation::At(distance + i32::from(further)), ..binding });
            }
        }
    }
}

/// Takes what a variable holds at each of some values, in order of their nodes. Gives the longest stretches of nodes
/// in which that is known, and is the same throughout.
pub fn stretches(held: &[(u32, Option<ValueId>)]) -> Vec<(RangeInclusive<u32>, ValueId)> {
    let agreed = |at_node: &[(u32, Option<ValueId>)]| {
        (at_node[0].0, at_node[0].1.filter(|_| at_node.iter().all(|other| *other == at_node[0])))
    };
    let by_node: Vec<_> = held.chunk_by(|a, b| a.0 == b.0).map(agreed).collect();
    by_node.chunk_by(|a, b| a.1 == b.1).filter_map(|run| Some((run[0].0..=run[run.len() - 1].0, run[0].1?))).collect()
}
