//! Clears and copies blocks of memory of a known size, with a loop where they are long.

use ingot_targets::{Folded, Reg, block};

use crate::{Emitter, ZERO, fits_signed, table};

/// A block of up to this many pieces needs no loop.
const MOST_UNROLLED: i64 = 16;
const PIECES_PER_TURN: i64 = 8;

impl Emitter<'_> {
    /// `cursor` and `end` are free to use.
    pub(crate) fn clear(&mut self, to: Folded, size: i64, align: i64, [cursor, end]: [Reg; 2]) {
        self.in_steps([to], [cursor], end, size, align, |emit, [to], size| {
            block::clear(emit.target, emit.asm, to, size, align, ZERO);
        });
    }

    pub(crate) fn copy(&mut self, blocks: [Folded; 2], size: i64, align: i64, [value, to, from, end]: [Reg; 4]) {
        self.in_steps(blocks, [to, from], end, size, align, |emit, blocks, size| {
            block::copy(emit.target, emit.asm, blocks, size, align, value);
        });
    }

    /// Has `step` handle all of the blocks, a short stretch at a time.
    fn in_steps<const N: usize>(
        &mut self,
        mut blocks: [Folded; N],
        cursors: [Reg; N],
        end: Reg,
        size: i64,
        align: i64,
        step: impl Fn(&mut Self, [Folded; N], i64),
    ) {
        let (loops, bits) = (size > MOST_UNROLLED * align, self.conventions.offset_bits);
        for (block, cursor) in blocks.iter_mut().zip(cursors) {
            let is_near = block.symbol.is_none() && fits_signed(block.imm, bits - 1);
            if loops || size > align && !is_near {
                self.address(cursor, *block);
                *block = self.conventions.machine.at(cursor, 0);
            }
        }
        // Some bytes are always left for afterwards, so that no register points past its object.
        let stride = PIECES_PER_TURN * align;
        let covered = if loops { (size - 1) / stride * stride } else { 0 };
        if loops {
            let again = self.new_label();
            self.add_constant(end, cursors[0], covered);
            self.bind(again);
            step(self, blocks, stride);
            cursors.into_iter().for_each(|cursor| self.add_constant(cursor, cursor, stride));
            self.branch_if(table::NE, [cursors[0], end], again);
        }
        step(self, blocks, size - covered);
    }
}
