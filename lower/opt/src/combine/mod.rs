//! Merges loads or stores of adjacent pieces of a number into one, in either byte order.

mod loads;
mod stores;

use ingot_ssa::{BlockId, Function, Op, Ty, ValueId};
use rustc_hash::FxHashMap;

use crate::Machine;
use crate::address::Span;
use crate::context::Context;
use crate::edit::{Cursor, holds, memory_of, relist, sweep};

/// A load or a store of the bits of a number from `shift` up.
#[derive(Clone, Copy)]
struct Piece {
    access: ValueId,
    span: Span,
    shift: i64,
}

/// One access that does the work of several.
struct Whole {
    ty: Ty,
    address: ValueId,
    shift: i64,
    is_swapped: bool,
}

enum Change {
    /// An `Or` becomes this load, in its place in the number.
    Loaded(ValueId, Whole),
    /// A store stores part of this value instead.
    Stored(ValueId, Whole),
    StoredConstant(i64, Whole),
    /// This store, of an address and a content, moves down to just before its neighbour.
    Joined(ValueId, [ValueId; 2]),
}

struct Combiner {
    machine: Machine,
    uses: Vec<u32>,
    is_taken: Vec<bool>,
    /// Each value's index in its block; empty until needed.
    places: Vec<usize>,
    changes: FxHashMap<ValueId, Change>,
}

pub(crate) fn run(func: &mut Function, cx: &Context) {
    let machine = cx.options.machine;
    if !machine.unaligned_access || !holds(func, |op| matches!(op, Op::Or | Op::Store)) {
        return;
    }
    let uses = func.use_counts();
    let is_taken = vec![false; uses.len()];
    let mut combiner = Combiner { machine, is_taken, uses, places: Vec::new(), changes: FxHashMap::default() };
    let mut blocks: Vec<BlockId> = Vec::new();
    for block in func.block_ids() {
        let changes_before = combiner.changes.len();
        // Backward, to meet the root of a tree and the last of a run of stores first.
        for index in (0..func[block].values.len()).rev() {
            let value = func[block].values[index];
            match func[value].op {
                _ if combiner.is_taken[value.index()] => {}
                Op::Or => _ = combiner.loads(func, value),
                Op::Store => combiner.stores(func, value),
                _ => {}
            }
        }
        blocks.extend((combiner.changes.len() > changes_before).then_some(block));
    }
    for &block in &blocks {
        relist(func, block, |cursor, value| {
            combiner.changes.remove(&value).into_iter().for_each(|change| apply(cursor, value, change));
            true
        });
    }
    if !blocks.is_empty() {
        sweep(func);
    }
}

impl Combiner {
    /// The one access that two or more pieces, in order of address, make up if they are adjacent both in memory
    /// and in the number.
    fn whole(&self, func: &Function, pieces: &[Piece]) -> Option<Whole> {
        let (first, size) = (pieces[0], covered_size(pieces)?);
        let shift = pieces.iter().map(|piece| piece.shift).min().filter(|&shift| shift >= 0)?;
        let is_in_order =
            |big_endian| pieces.iter().all(|piece| piece.shift == shift + bit_offset(piece, &first, size, big_endian));
        let is_swapped = !is_in_order(self.machine.big_endian);
        let can_swap =
            || self.machine.byte_swap && size == pieces.len() as i64 && is_in_order(!self.machine.big_endian);
        let ty = Ty::int_of_size(size as u64).filter(|_| !is_swapped || can_swap())?;
        Some(Whole { ty, address: func[first.access].args[0], shift, is_swapped })
    }

    /// Makes one of the loads, which must all read the same memory state in one block, read the whole.
    fn widen(&mut self, func: &mut Function, loads: &[Piece], whole: &Whole) -> Option<ValueId> {
        let state = |piece: &Piece| (func[piece.access].block, memory_of(func, piece.access));
        if !loads.iter().all(|piece| state(piece) == state(&loads[0])) {
            return None;
        }
        if self.places.is_empty() {
            self.places.resize(func.values.len(), 0);
            let places = func.blocks.iter().flat_map(|block| block.values.iter().enumerate());
            places.for_each(|(place, value)| self.places[value.index()] = place);
        }
        // Only where the last piece is read have all the checks been passed.
        let last = loads.iter().map(|piece| piece.access).max_by_key(|load| self.places[load.index()])?;
        (func[last].ty, func[last].args[0]) = (whole.ty, whole.address);
        Some(last)
    }
}

/// How many bytes the pieces cover, if each starts where the one before it ends.
fn covered_size(pieces: &[Piece]) -> Option<i64> {
    let follows = |pair: &[Piece]| pair[0].span.distance_to(&pair[1].span) == Some(pair[0].span.size);
    pieces.windows(2).all(follows).then(|| pieces.iter().map(|piece| piece.span.size).sum())
}

/// Where a piece lies in the number of `size` bytes that starts with `first`.
fn bit_offset(piece: &Piece, first: &Piece, size: i64, big_endian: bool) -> i64 {
    let at = piece.span.offset.wrapping_sub(first.span.offset);
    8 * if big_endian { size - at - piece.span.size } else { at }
}

fn apply(cursor: &mut Cursor, value: ValueId, change: Change) {
    let shift = |cursor: &mut Cursor, op, number: ValueId, count| {
        if count == 0 {
            return number;
        }
        let count = cursor.constant(Ty::I64, count);
        cursor.value(op, cursor.func[number].ty, &[number, count])
    };
    let resize = |cursor: &mut Cursor, op, number: ValueId, ty| {
        if cursor.func[number].ty == ty { number } else { cursor.value(op, ty, &[number]) }
    };
    let reorder = |cursor: &mut Cursor, number: ValueId, whole: &Whole| match &cursor.func[cursor.func.resolve(number)]
    {
        _ if !whole.is_swapped => number,
        swapped if swapped.op == Op::ByteSwap => swapped.args[0],
        _ => cursor.value(Op::ByteSwap, whole.ty, &[number]),
    };
    let (content, address) = match change {
        Change::Loaded(load, whole) => {
            let number = reorder(cursor, load, &whole);
            let number = resize(cursor, Op::ZExt, number, cursor.func[value].ty);
            let number = shift(cursor, Op::ShlBounded, number, whole.shift);
            return cursor.func.replace(value, number);
        }
        Change::Stored(source, whole) => {
            let number = shift(cursor, Op::UShrBounded, source, whole.shift);
            let number = resize(cursor, Op::Trunc, number, whole.ty);
            (reorder(cursor, number, &whole), whole.address)
        }
        Change::StoredConstant(bits, whole) => (cursor.constant(whole.ty, bits), whole.address),
        Change::Joined(store, [address, content]) => {
            cursor.pos = cursor.func[store].pos;
            cursor.func[value].args[2] = cursor.store(address, 0, content, memory_of(cursor.func, value));
            return;
        }
    };
    cursor.func[value].args[..2].copy_from_slice(&[address, content]);
}
