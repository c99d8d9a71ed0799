//! The operations that a function may hold: the generic ones, then one target's.

use crate::{Op, OpFlags, OpInfo, Ty, Value};

#[derive(Clone, Copy, Debug)]
pub struct OpTable {
    machine: &'static [OpInfo],
}

impl OpTable {
    pub const GENERIC: OpTable = OpTable::new(&[]);

    /// Entry `n` describes `Op(Op::FIRST_MACHINE + n)`.
    pub const fn new(machine: &'static [OpInfo]) -> Self {
        Self { machine }
    }

    #[inline]
    pub fn info(self, op: Op) -> &'static OpInfo {
        op.generic_info().unwrap_or_else(|| &self.machine[usize::from(op.0 - Op::FIRST_MACHINE)])
    }

    pub fn ops(self) -> impl ExactSizeIterator<Item = Op> {
        (0..Op::FIRST_MACHINE + self.machine.len() as u16).map(Op)
    }

    pub fn lookup(self, name: &str) -> Option<Op> {
        self.ops().find(|&op| self.info(op).name == name)
    }

    /// Whether the value must stay though nothing uses it.
    #[inline]
    pub fn has_effect(self, value: &Value) -> bool {
        matches!(value.ty, Ty::Mem | Ty::Void)
            || self.info(value.op).flags.intersects(OpFlags::CHECK | OpFlags::TERMINATOR | OpFlags::CALL)
    }
}

/// Two signed 32-bit numbers as one `imm`: `[a, b]` in a rule.
pub fn pack_imm(a: i64, b: i64) -> i64 {
    i64::from(a as u32) | b << 32
}

pub fn unpack_imm(imm: i64) -> (i64, i64) {
    (i64::from(imm as i32), imm >> 32)
}
