//! Atomic operations. They share memory with gc's code in the runtime, so none has weaker fences than gc gives it.

use ingot_targets::{Inst, Reg};

use crate::emit::{Emitter, at, by_size};
use crate::regs::TMP;
use crate::table;

impl Emitter<'_> {
    pub fn atomic_load(&mut self, size: i64, to: Reg, base: Reg) {
        let next = self.asm.new_label();
        self.effect(table::SYNC, &[]);
        self.load(size, to, at(base, 0));
        // A branch that depends on the load, and then `ISYNC`, hold back all later accesses.
        self.effect(table::CMP, &[to.into(), to.into()]);
        self.branch_if(table::NE, next);
        self.asm.bind(next);
        self.effect(table::ISYNC, &[]);
    }

    pub fn atomic_store(&mut self, size: i64, from: Reg, base: Reg) {
        self.effect(table::SYNC, &[]);
        self.store(size, from, at(base, 0));
    }

    /// A loop around a reserving load and a conditional store.
    pub fn atomic_update(&mut self, inst: &Inst) {
        let (size, result, place, mut value) =
            (inst.imm, inst.results[0], at(inst.operands[0].reg(), 0), inst.operands[1]);
        let (again, done) = (self.asm.new_label(), self.asm.new_label());
        let compares = inst.op == table::CompareAndSwap;
        if compares && size < 4 {
            self.zero_extend(TMP, value.reg(), 8 * size);
            value = TMP.into();
        }
        self.effect(table::LWSYNC, &[]);
        self.asm.bind(again);
        self.load_by(by_size([table::LBAR, table::LHAR, table::LWAR, table::LDAR], size), result, place);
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
        self.store_by(by_size([table::STBCCC, table::STHCCC, table::STWCCC, table::STDCCC], size), stored, place);
        self.branch_if(table::NE, again);
        self.asm.bind(done);
        self.effect(if compares { table::LWSYNC } else { table::ISYNC }, &[]);
        if compares {
            self.set(result, table::EQ);
        }
    }
}
