//! Clears and copies blocks of memory of a known size.
//!
//! Invariant: nothing is preempted while a vector register or `CTR` is in use. A cursor may therefore point past
//! its object, and a pointer may travel through a register that the collector does not see.

use ingot_targets::block::pieces;
use ingot_targets::rows::fits;
use ingot_targets::{Emit, Folded, Reg};

use crate::emit::{Emitter, at, indexed};
use crate::regs::{CTR, TMP, VS32, ZERO};
use crate::table;

const VECTOR: i64 = 16;
const BYTES_PER_TURN: i64 = 4 * VECTOR;

/// Where a block is written, and where it is read unless it is cleared.
#[derive(Clone, Copy)]
struct Places {
    to: Folded,
    from: Option<Folded>,
}

impl Places {
    fn plus(self, offset: i64) -> Self {
        Self { to: self.to.plus(offset), from: self.from.map(|from| from.plus(offset)) }
    }
}

impl Emitter<'_> {
    pub(crate) fn clear(&mut self, to: Folded, size: i64, spare: Reg) {
        self.block(Places { to, from: None }, size, [spare, Reg::NONE]);
    }

    pub(crate) fn copy_block(&mut self, [to, from]: [Folded; 2], size: i64, spares: [Reg; 2]) {
        self.block(Places { to, from: Some(from) }, size, spares);
    }

    fn block(&mut self, places: Places, size: i64, spares: [Reg; 2]) {
        // Clearing a vector register costs an instruction, and before Power9 so does each offset.
        let uses_vectors = size >= if places.from.is_some() { 2 * VECTOR } else { BYTES_PER_TURN };
        let loops = size > if self.power.has_power9() { 4 * BYTES_PER_TURN } else { BYTES_PER_TURN };
        let has_offsets = self.power.has_power9();
        let mut base = |address: Folded, spare: Reg| {
            let unit = if uses_vectors { VECTOR } else { 4 };
            let is_near = fits(address.imm, 15) && address.imm % unit == 0 && address.symbol.is_none();
            if is_near && !loops && (has_offsets || !uses_vectors || address.imm == 0) {
                return address;
            }
            self.address(spare, address);
            at(spare, 0)
        };
        let places = Places { to: base(places.to, spares[0]), from: places.from.map(|from| base(from, spares[1])) };
        if !uses_vectors {
            return self.scalars(places, size);
        }
        self.uninterruptible(|emitter| {
            if places.from.is_none() {
                emitter.op(table::XXLXOR, VS32, &[VS32.into(), VS32.into()]);
            }
            let left = if loops { emitter.in_loop(places, size) } else { size };
            emitter.vectors(places, left);
            emitter.scalars(places.plus(left - left % VECTOR), left % VECTOR);
        });
    }

    /// Does the whole turns, moving the bases on, and gives the count of the bytes that are left.
    fn in_loop(&mut self, places: Places, size: i64) -> i64 {
        let again = self.new_label();
        self.constant(TMP, size / BYTES_PER_TURN);
        self.copy(CTR, TMP);
        self.bind(again);
        self.vectors(places, BYTES_PER_TURN);
        for cursor in [Some(places.to), places.from].into_iter().flatten().map(|address| address.regs[0]) {
            self.add_constant(cursor, cursor, BYTES_PER_TURN);
        }
        self.branch_if(table::COUNTING, again);
        size % BYTES_PER_TURN
    }

    fn vectors(&mut self, places: Places, size: i64) {
        let has_offsets = self.power.has_power9();
        let [load, store] = if has_offsets { [table::LXV, table::STXV] } else { [table::LXVD2X, table::STXVD2X] };
        for offset in (0..size / VECTOR).map(|index| index * VECTOR) {
            let needs_index = !has_offsets && offset != 0;
            if needs_index {
                self.constant(TMP, offset);
            }
            let place = |base: Folded| if needs_index { indexed(base.regs[0], TMP) } else { base.plus(offset) };
            if let Some(from) = places.from {
                self.op(load, VS32, &[place(from).into()]);
            }
            self.effect(store, &[place(places.to).into(), VS32.into()]);
        }
    }

    fn scalars(&mut self, places: Places, size: i64) {
        for (offset, ty) in pieces(size, 8) {
            let (Places { to, from }, size) = (places.plus(offset), ty.size().into());
            from.inspect(|&from| self.load(size, TMP, from));
            self.store(size, if from.is_some() { TMP } else { ZERO }, to);
        }
    }
}
