//! Channels and `select`, through the runtime's functions.

use ingot_abi::layout::SelectCase as Entry;
use ingot_abi::{Runtime, WORD};
use ingot_ssa::{Likely, Op, Pos, ValueId};
use ingot_types::Type;

use super::{Lowerer, Val};
use crate::emit::Emit;

/// One communication of a `select`.
#[derive(Clone, Copy)]
pub(crate) struct SelectCase {
    pub channel: ValueId,
    /// What to send, or where to receive; nil to drop what is received.
    pub buffer: ValueId,
    pub sends: bool,
    pub pos: Pos,
}

impl<S> Lowerer<'_, S> {
    pub(crate) fn send(&mut self, ty: Type, channel: ValueId, value: &Val) {
        let buffer = self.spill(self.cx.elem(ty), value);
        self.b.runtime(Runtime::Send, &[channel, buffer]);
    }

    /// The value, and whether it was sent if `with_ok`.
    pub(crate) fn receive(&mut self, ty: Type, channel: ValueId, with_ok: bool) -> (Val, Option<ValueId>) {
        let elem = self.cx.elem(ty);
        let buffer = self.zeroed_temp(elem);
        let results = self.b.runtime(if with_ok { Runtime::ReceiveOk } else { Runtime::Receive }, &[channel, buffer]);
        (self.load(elem, buffer), results.first().copied())
    }

    /// The index of the case that went ahead, or -1 for the default, and whether it received a sent value.
    ///
    /// The sends must come first.
    pub(crate) fn select(&mut self, cases: &[SelectCase], blocks: bool) -> (ValueId, ValueId) {
        let (first, none, no) = (self.b.int(0), self.b.int(-1), self.b.boolean(false));
        match (cases, blocks) {
            ([], false) => (none, no),
            ([], true) => {
                self.b.runtime(Runtime::Block, &[]);
                (none, no)
            }
            (&[SelectCase { channel, buffer, sends, .. }], true) => {
                let results =
                    self.b.runtime(if sends { Runtime::Send } else { Runtime::ReceiveOk }, &[channel, buffer]);
                (first, results.first().copied().unwrap_or(no))
            }
            (&[SelectCase { channel, buffer, sends, .. }], false) => {
                let results = match sends {
                    true => self.b.runtime(Runtime::TrySend, &[channel, buffer]),
                    false => self.b.runtime(Runtime::TryReceive, &[buffer, channel]),
                };
                let chosen = self.choose_one(results[0], Likely::Unknown, |_| first, |_| none);
                (chosen, results.get(1).copied().unwrap_or(no))
            }
            _ => self.select_among(cases, blocks),
        }
    }

    fn select_among(&mut self, cases: &[SelectCase], blocks: bool) -> (ValueId, ValueId) {
        let count = cases.len() as u64;
        let order = self.frame_memory(Type::array(2 * count, Type::UINT16), "", false);
        let table = self.frame_memory(Type::array(2 * count, Type::UNSAFE_POINTER), "", false);
        for (index, case) in (0..).zip(cases) {
            self.b.store(table, Entry::BYTES * index + Entry::CHANNEL.offset, case.channel);
            self.b.store(table, Entry::BYTES * index + Entry::BUFFER.offset, case.buffer);
        }
        let sends = cases.iter().filter(|case| case.sends).count() as i64;
        let places = if self.b.is_watched() { self.note_places(cases) } else { self.b.nil() };
        let b = &mut self.b;
        let args = [table, order, places, b.int(sends), b.int(count as i64 - sends), b.boolean(blocks)];
        let results = b.runtime(Runtime::Select, &args);
        // The runtime's lists of waiters point into the table's buffers until the call returns.
        b.effect(Op::KeepAlive, &[table]);
        (results[0], results[1])
    }

    /// A table of where each case stands, for the race detector's reports.
    fn note_places(&mut self, cases: &[SelectCase]) -> ValueId {
        let (table, own) = (self.zeroed_temp(Type::array(cases.len() as u64, Type::UINTPTR)), self.b.pos);
        for (index, case) in (0..).zip(cases) {
            self.b.pos = case.pos;
            let entry = self.b.offset(table, WORD * index);
            self.b.runtime(Runtime::NoteSelectCase, &[entry]);
        }
        self.b.pos = own;
        table
    }
}
