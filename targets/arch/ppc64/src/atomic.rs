//! Atomic operations. They share memory with gc's code in the runtime, so none has weaker fences than gc gives it.

use ingot_targets::rows::by_size;
use ingot_targets::{Emit, Inst, Reg};

use crate::emit::{Emitter, at};
use crate::regs::TMP;
use crate::table;

impl Emitter<'_> {
    pub(crate) fn atomic_load(&mut self, size: i64, to: Reg, base: Reg) {
        let next = self.new_label();
        self.effect(table::SYNC, &[]);
        self.load(size, to, at(base, 0));
        // A branch that depends on the load, and then `ISYNC`, hold back all later accesses.
        self.effect(table::CMP, &[to.into(), to.into()]);
        self.branch_if(table::NE, next);
        self.bind(next);
        self.effect(table::ISYNC, &[]);
    }

    pub(crate) fn atomic_store(&mut self, size: i64, from: Reg, base: Reg) {
        self.effect(table::SYNC, &[]);
        self.store(size, from, at(base, 0));
    }

    /// A loop around a reserving load and a conditional store.
    pub(crate) fn atomic_update(&mut self, inst: &Inst) {
        let (size, result, place, mut value) =
            (inst.imm, inst.results[0], at(inst.operands[0].reg(), 0), inst.operands[1]);
        let (again, done) = (self.new_label(), self.new_label());
        let compares = inst.op == table::CompareAndSwap;
        if compares && size < 4 {
            self.zero_extend(TMP, value.reg(), 8 * size);
            value = TMP.into();
        }
        self.effect(table::LWSYNC, &[]);
        self.bind(again);
        self.load_by(by_size(size, [table::LBAR, table::LHAR, table::LWAR, table::LDAR]), result, place);
        let mut combine = |op, into: Reg| {
            self.op(op, into, &[result.into(), value]);
            into
        };
        let stored = match inst.op {
            table::Exchange => value.reg(),
            table::AddThenFetch => combine(table::ADD, result),
            table::FetchThenAnd => combine(table::AND, TMP),
            table::FetchThenOr => combine(table::OR, TMP),
            _ => {
                self.effect(if size == 8 { table::CMP } else { table::CMPW }, &[result.into(), value]);
                self.branch_if(table::NE, done);
                inst.operands[2].reg()
            }
        };
        self.store_by(by_size(size, [table::STBCCC, table::STHCCC, table::STWCCC, table::STDCCC]), stored, place);
        self.branch_if(table::NE, again);
        self.bind(done);
        self.effect(if compares { table::LWSYNC } else { table::ISYNC }, &[]);
        if compares {
            self.set(result, table::EQ);
        }
    }
}
