//! Deferred calls that a function makes itself on its way out, where each `defer` runs once at most.
//!
//! For a panic, the frame holds a record that the runtime reads: a func value for each `defer`, and then a byte
//! with a bit set for each call that is still owed.

use ingot_abi::WORD;
use ingot_ssa::{BlockId, Likely, Op, SlotId, SlotKind, Ty, ValueId};
use ingot_types::Type;

use super::Body;
use super::usage::Defers;
use crate::emit::{Emit, Var};
use crate::model::record;
use crate::values::Target;

/// As many as the byte has bits.
const MOST: usize = 8;

pub(super) struct OpenDefers {
    record: SlotId,
    /// For each statement: whether it has run, and its func value.
    statements: Vec<(Var, Var)>,
    /// By the number of statements above it, where a `return` goes. Each makes one call and goes on to the one before.
    exits: Vec<BlockId>,
}

impl OpenDefers {
    pub(super) fn exit(&self) -> BlockId {
        self.exits[self.exits.len() - 1]
    }

    fn bits_offset(&self) -> u64 {
        WORD * self.statements.len() as u64
    }
}

impl Body<'_> {
    pub(super) fn plan_defers(&mut self, Defers { count, may_repeat }: Defers) {
        if count > MOST || may_repeat {
            return;
        }
        let fields = [Type::array(count as u64, Type::UNSAFE_POINTER), Type::UINT8];
        let record = self.b.slot(self.cx.repr(record(&fields)).layout(), SlotKind::Pinned, "");
        self.b.defer_record = Some(record);
        let (no, nil) = (self.b.boolean(false), self.b.nil());
        let statements = (0..count).map(|_| (self.b.var_holding(no), self.b.var_holding(nil))).collect();
        self.s.frame.open_defers = Some(OpenDefers { record, statements, exits: vec![self.b.block()] });
    }

    pub(super) fn defer_openly(&mut self, closure: ValueId) {
        let (b, Some(open)) = (&mut self.b, &mut self.s.frame.open_defers) else { return };
        let (number, yes, record) = (open.exits.len() - 1, b.boolean(true), b.slot_address(open.record));
        b.write(open.statements[number].0, yes);
        b.write(open.statements[number].1, closure);
        b.store(record, WORD * number as u64, closure);
        let bits = match number {
            0 => b.constant(Ty::I8, 1),
            _ => {
                let earlier = b.load(Ty::I8, record, open.bits_offset());
                b.binary_imm(Op::Or, earlier, 1 << number)
            }
        };
        b.store(record, open.bits_offset(), bits);
        open.exits.push(b.block());
    }

    /// Goes on in a block in which no call is owed.
    pub(super) fn run_open_defers(&mut self, open: OpenDefers) {
        for (number, exits) in open.exits.windows(2).enumerate().rev() {
            self.b.enter(exits[1]);
            let (has_run, closure) = (self.b.read(open.statements[number].0), self.b.read(open.statements[number].1));
            self.when(has_run, Likely::Unknown, |this| {
                let (b, offset) = (&mut this.b, open.bits_offset());
                let record = b.slot_address(open.record);
                let owed = b.load(Ty::I8, record, offset);
                let rest = b.binary_imm(Op::And, owed, (1 << number) - 1);
                b.store(record, offset, rest);
                this.call(Target::Closure(closure), Type::func(&[], &[], false), &[]);
            });
            self.b.jump(exits[0]);
        }
        self.b.enter(open.exits[0]);
    }
}
