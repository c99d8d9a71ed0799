//! Merges loads or stores of adjacent pieces of a number into one, in either byte order.

use ingot_ssa::{BlockId, Function, Op, Ty, ValueId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Machine;
use crate::address::Span;
use crate::edit::{Cursor, holds, memory_of, relist};
use crate::pipeline::{Context, sweep};

/// A load or a store of the bits of a number from `shift` up.
#[derive(Clone, Copy)]
struct Piece {
    access: ValueId,
    span: Span,
    shift: i64,
}

type Pieces = SmallVec<[Piece; 8]>;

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
}

pub(crate) fn run(func: &mut Function, cx: &Context) {
    let machine = cx.options.machine;
    if !machine.unaligned_access || !holds(func, |op| matches!(op, Op::Or | Op::Store)) {
        return;
    }
    let uses = func.use_counts();
    let mut combiner = Combiner { machine, is_taken: vec![false; uses.len()], uses, places: Vec::new() };
    let mut changes: FxHashMap<ValueId, Change> = FxHashMap::default();
    let mut blocks: Vec<BlockId> = Vec::new();
    for block in func.block_ids() {
        // Backward, to meet the root of a tree and the last of a run of stores first.
        for index in (0..func[block].values.len()).rev() {
            let value = func[block].values[index];
            let change = match func[value].op {
                _ if combiner.is_taken[value.index()] => None,
                Op::Or => combiner.loads(func, value),
                Op::Store => combiner.stores(func, value),
                _ => None,
            };
            if let Some(change) = change {
                changes.insert(value, change);
                blocks.push(block);
            }
        }
    }
    blocks.dedup();
    for &block in &blocks {
        relist(func, block, |cursor, value| {
            changes.remove(&value).into_iter().for_each(|change| apply(cursor, value, change));
            true
        });
    }
    if !blocks.is_empty() {
        sweep(func);
    }
}

struct Combiner {
    machine: Machine,
    uses: Vec<u32>,
    is_taken: Vec<bool>,
    /// Each value's index in its block; empty until needed.
    places: Vec<usize>,
}

impl Combiner {
    fn loads(&mut self, func: &mut Function, root: ValueId) -> Option<Change> {
        let (mut pieces, mut inner) = (Pieces::new(), SmallVec::<[ValueId; 8]>::new());
        let mut work: SmallVec<[ValueId; 8]> = func[root].args.iter().copied().collect();
        let only_use =
            |value: ValueId, op: Op| (func[value].op == op && self.uses[value.index()] == 1).then(|| &func[value].args);
        while let Some(value) = work.pop() {
            if let Some(args) = only_use(value, Op::Or).filter(|_| inner.len() < 6) {
                work.extend_from_slice(args);
                inner.push(value);
                continue;
            }
            let (widened, shift) = match only_use(value, Op::ShlBounded) {
                Some(args) => (args[0], func[args[1]].constant()?),
                None => (value, 0),
            };
            let load = only_use(widened, Op::ZExt)?[0];
            only_use(load, Op::Load).filter(|_| func[load].ty.is_int())?;
            pieces.push(Piece { access: load, span: Span::read_by(func, load), shift });
        }
        let state = |piece: &Piece| (func[piece.access].block, memory_of(func, piece.access));
        let is_at_one_time = pieces.iter().all(|piece| state(piece) == state(&pieces[0]));
        let whole =
            self.whole(func, &mut pieces).filter(|whole| is_at_one_time && whole.ty.size() <= func[root].ty.size())?;

        // Only where the last piece is read have all the checks been passed.
        if self.places.is_empty() {
            self.places.resize(func.values.len(), 0);
            func.blocks
                .iter()
                .flat_map(|block| block.values.iter().enumerate())
                .for_each(|(place, value)| self.places[value.index()] = place);
        }
        let last = pieces.iter().map(|piece| piece.access).max_by_key(|load| self.places[load.index()])?;
        (func[last].ty, func[last].args[0]) = (whole.ty, whole.address);
        inner.iter().for_each(|value| self.is_taken[value.index()] = true);
        Some(Change::Loaded(last, whole))
    }

    fn stores(&mut self, func: &mut Function, last: ValueId) -> Option<Change> {
        let earlier = |&store: &ValueId| {
            let before = memory_of(func, store);
            let is_unseen = self.uses[before.index()] == 1 && func[before].block == func[last].block;
            (func[before].op == Op::Store && is_unseen).then_some(before)
        };
        earlier(&last)?;
        let ty = func[func[last].args[1]].ty;
        let (source, _) = origin(func, func[last].args[1]);
        let is_constant = func[source].op == Op::Const;
        let piece = |store: ValueId| {
            let (content, span) = (func[store].args[1], Span::written_by(func, store)?);
            let (from, shift) = origin(func, content);
            let belongs = if is_constant { func[content].op == Op::Const } else { from == source };
            (belongs && func[content].ty == ty && (ty.is_int() || is_constant && ty == Ty::Bool)).then_some(Piece {
                access: store,
                span,
                shift,
            })
        };
        let run: Pieces =
            std::iter::successors(Some(last), earlier).take(8 / ty.size() as usize).map_while(piece).collect();

        let (pieces, change) = [8, 4, 2].into_iter().find_map(|count| {
            let mut pieces = Pieces::from_slice(run.get(..count)?);
            if !is_constant {
                let whole = self.whole(func, &mut pieces)?;
                let is_inside = whole.shift + i64::from(whole.ty.bits()) <= func[source].ty.bits().into();
                return is_inside.then_some((pieces, Change::Stored(source, whole)));
            }
            let lowest = pieces.iter().map(|piece| piece.span.offset).min()?;
            let mut bits = 0;
            for piece in &mut pieces {
                let at = piece.span.offset.checked_sub(lowest).filter(|&at| at < 8)?;
                piece.shift = 8 * if self.machine.big_endian { (count as i64 - 1) * piece.span.size - at } else { at };
                bits |= ty.unsigned(func[func[piece.access].args[1]].imm).unbounded_shl(piece.shift as u32) as i64;
            }
            let whole = self.whole(func, &mut pieces)?;
            Some((pieces, Change::StoredConstant(bits, whole)))
        })?;
        for piece in pieces.iter().filter(|piece| piece.access != last) {
            func.replace(piece.access, memory_of(func, piece.access));
        }
        Some(change)
    }

    /// The one access that the pieces make up, if they are adjacent both in memory and in the number.
    fn whole(&self, func: &Function, pieces: &mut Pieces) -> Option<Whole> {
        pieces.sort_unstable_by_key(|piece| piece.span.offset);
        let (first, size) = (pieces[0], pieces[0].span.size);
        let ty = Ty::int_of_size(size as u64 * pieces.len() as u64)?;
        let step = pieces.get(1)?.shift.wrapping_sub(first.shift);
        let is_next = |(piece, number): (&Piece, i64)| {
            piece.span.size == size
                && first.span.distance_to(&piece.span) == Some(number * size)
                && piece.shift == first.shift + number * step
        };
        let is_swapped = (step < 0) != self.machine.big_endian;
        let can_reorder = !is_swapped || size == 1 && self.machine.byte_swap;
        let shift = pieces.iter().map(|piece| piece.shift).min()?;
        (step.unsigned_abs() == 8 * size as u64 && shift >= 0 && can_reorder && pieces.iter().zip(0..).all(is_next))
            .then_some(Whole { ty, address: func[first.access].args[0], shift, is_swapped })
    }
}

/// The number that `content` is cut from, and the bit at which it starts there.
fn origin(func: &Function, content: ValueId) -> (ValueId, i64) {
    if func[content].op != Op::Trunc {
        return (content, 0);
    }
    let wide = &func[func[content].args[0]];
    let is_shift = matches!(wide.op, Op::UShrBounded | Op::SShrBounded);
    let shift = is_shift.then(|| func[wide.args[1]].constant()).flatten().filter(|shift| (0..64).contains(shift));
    shift.map_or((func[content].args[0], 0), |shift| (wide.args[0], shift))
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
    };
    cursor.func[value].args[..2].copy_from_slice(&[address, content]);
}
