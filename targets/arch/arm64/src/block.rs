//! Clears and copies blocks of memory of a known size.
//!
//! A block whose size is a multiple of eight is written in whole words only, as the collector needs.

use ingot_targets::{Emit, Folded, Reg};

use crate::emit::{Emitter, at, folded};
use crate::immediate::is_pair_offset;
use crate::regs::ZR;
use crate::table;

/// The largest block that is handled without a loop.
pub(crate) const MAX_UNROLLED: i64 = 192;
const PAIR: i64 = 16;
const BYTES_PER_TURN: i64 = 4 * PAIR;

/// Offsets and sizes that cover a block. The last may overlap the one before it.
fn pieces(size: i64) -> impl Iterator<Item = (i64, i64)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let left = size - done;
        if left == 0 {
            return None;
        }
        let covering = ((left as u64).next_power_of_two() as i64).min(PAIR);
        let mut piece = if covering <= size { covering } else { covering / 2 };
        // A pair cannot start at an odd offset.
        if piece == PAIR && left < PAIR && size % 8 != 0 {
            piece = 8;
        }
        let offset = done.min(size - piece);
        done = offset + piece;
        Some((offset, piece))
    })
}

/// An address from which the whole block is in reach: the one given, or its value in `spare`.
fn base(asm: &mut Emitter, address: Folded, size: i64, spare: Reg) -> Folded {
    let is_near = [address.imm, address.imm + (size - 8) / 8 * 8].into_iter().all(|offset| is_pair_offset(offset, 8));
    if size <= 8 || address.symbol.is_none() && is_near {
        return address;
    }
    asm.address(spare, address);
    at(spare, 0)
}

fn clear_near(asm: &mut Emitter, address: Folded, size: i64) {
    for (offset, piece) in pieces(size) {
        match piece {
            PAIR => asm.store_pair(8, [ZR; 2], address.plus(offset)),
            _ => asm.store(piece, ZR, address.plus(offset)),
        }
    }
}

pub(crate) fn clear(asm: &mut Emitter, address: Folded, size: i64, spare: Reg) {
    let address = base(asm, address, size, spare);
    clear_near(asm, address, size);
}

fn copy_near(asm: &mut Emitter, [to, from]: [Folded; 2], size: i64, values: [Reg; 2]) {
    for (offset, piece) in pieces(size) {
        if piece == PAIR {
            asm.load_pair(8, values, from.plus(offset));
            asm.store_pair(8, values, to.plus(offset));
        } else {
            asm.load(piece, values[0], from.plus(offset));
            asm.store(piece, values[0], to.plus(offset));
        }
    }
}

pub(crate) fn copy(asm: &mut Emitter, addresses: [Folded; 2], size: i64, values: [Reg; 2], spares: [Reg; 2]) {
    let addresses = [0, 1].map(|side| base(asm, addresses[side], size, spares[side]));
    copy_near(asm, addresses, size, values);
}

/// Repeats `pair` over all but the last bytes of a block, and gives the count of those. There always are some,
/// so that a cursor never points past its object.
fn in_loop(asm: &mut Emitter, size: i64, counter: Reg, pair: impl Fn(&mut Emitter)) -> i64 {
    let turns = (size - 1) / BYTES_PER_TURN;
    let again = asm.new_label();
    asm.constant(counter, turns);
    asm.bind(again);
    (0..BYTES_PER_TURN / PAIR).for_each(|_| pair(asm));
    asm.add_constant(counter, counter, -1);
    asm.effect(table::CBNZ, &[counter.into(), again.into()]);
    size - turns * BYTES_PER_TURN
}

fn advancing(cursor: Reg) -> Folded {
    folded(table::AtThenNext, cursor, PAIR)
}

pub(crate) fn clear_in_loop(asm: &mut Emitter, address: Folded, size: i64, [cursor, counter]: [Reg; 2]) {
    asm.address(cursor, address);
    let left = in_loop(asm, size, counter, |asm| asm.store_pair(8, [ZR; 2], advancing(cursor)));
    clear_near(asm, at(cursor, 0), left);
}

pub(crate) fn copy_in_loop(asm: &mut Emitter, [to, from]: [Reg; 2], size: i64, values: [Reg; 2], counter: Reg) {
    let left = in_loop(asm, size, counter, |asm| {
        asm.load_pair(8, values, advancing(from));
        asm.store_pair(8, values, advancing(to));
    });
    copy_near(asm, [at(to, 0), at(from, 0)], left, values);
}
