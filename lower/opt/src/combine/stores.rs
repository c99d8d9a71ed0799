//! Merges stores to adjacent bytes: of constants, of the parts of one number, or of what adjacent loads gave.
//! Neighbours that stay two stores are put next to each other, for the targets that can store a pair.

use ingot_ssa::{FuncFlags, Function, Op, Ty, ValueId};
use smallvec::SmallVec;

use super::{Change, Combiner, Piece, Whole, bit_offset, covered_size};
use crate::address::{Base, Span};
use crate::edit::memory_of;

const LONGEST_RUN: usize = 32;

type Pieces = SmallVec<[Piece; 8]>;

impl Combiner {
    pub(super) fn stores(&mut self, func: &mut Function, last: ValueId) {
        let mut run = self.run_up_to(func, last);
        if run.len() < 2 {
            return;
        }
        run.iter().for_each(|piece| self.is_taken[piece.access.index()] = true);
        let age = |store: ValueId| run.iter().position(|piece| piece.access == store);
        let mut sorted = run.clone();
        sorted.sort_by_cached_key(|piece| {
            (run.iter().position(|other| other.span.distance_to(&piece.span).is_some()), piece.span.offset)
        });
        let (mut rest, mut merged) = (&sorted[..], SmallVec::<[ValueId; 8]>::new());
        while !rest.is_empty() {
            let found =
                (2..=rest.len().min(8)).rev().find_map(|count| Some((count, self.merge(func, &rest[..count])?)));
            let Some((count, change)) = found else {
                rest = &rest[1..];
                continue;
            };
            let mut stores: SmallVec<[ValueId; 8]> = rest[..count].iter().map(|piece| piece.access).collect();
            stores.sort_unstable_by_key(|&store| age(store));
            // The pieces of a variable that was kept in registers are stored far from the lines that made them.
            let is_variable = matches!((&change, rest[0].span.base), (Change::Stored(..), Base::Slot(_)));
            let first_part =
                stores.iter().map(|&store| func[store].args[1]).filter(|&part| func[part].op == Op::Trunc).min();
            func[stores[0]].pos = func[first_part.filter(|_| is_variable).unwrap_or(stores[count - 1])].pos;
            stores[1..].iter().for_each(|&store| func.replace(store, memory_of(func, store)));
            self.changes.insert(stores[0], change);
            merged.extend(stores);
            rest = &rest[count..];
        }
        run.retain(|piece| !merged.contains(&piece.access));
        // The runtime's signal handlers see its stores one by one.
        if !func.flags.contains(FuncFlags::RUNTIME) {
            self.join_neighbours(func, run);
        }
    }

    /// The stores up to `last`, latest first, between which nothing can look at memory and whose order does not matter.
    fn run_up_to(&self, func: &Function, last: ValueId) -> Pieces {
        let earlier = |&store: &ValueId| {
            let before = memory_of(func, store);
            let is_unseen = self.uses[before.index()] == 1 && func[before].block == func[last].block;
            (func[before].op == Op::Store && is_unseen).then_some(before)
        };
        let mut run = Pieces::new();
        for access in std::iter::successors(earlier(&last).map(|_| last), earlier).take(LONGEST_RUN) {
            match Span::written_by(func, access) {
                Some(span) if !run.iter().any(|later| later.span.may_overlap(&span, func)) => {
                    run.push(Piece { access, span, shift: 0 })
                }
                _ => break,
            }
        }
        run
    }

    /// What does the work of all the stores, which are in order of address.
    fn merge(&mut self, func: &mut Function, stores: &[Piece]) -> Option<Change> {
        let size = covered_size(stores)?;
        let ty = Ty::int_of_size(size as u64)?;
        let place = |piece: &Piece| bit_offset(piece, &stores[0], size, self.machine.big_endian);
        let content = |piece: &Piece| func[piece.access].args[1];
        let plain = Whole { ty, address: func[stores[0].access].args[0], shift: 0, is_swapped: false };

        if stores.iter().all(|piece| func[content(piece)].op == Op::Const) {
            let bits = |piece: &Piece| func[content(piece)].ty.unsigned(func[content(piece)].imm) << place(piece);
            return Some(Change::StoredConstant(stores.iter().map(bits).sum::<u64>() as i64, plain));
        }
        if stores.iter().map(content).all(|load| func[load].op == Op::Load && self.uses[load.index()] == 1) {
            let read = |piece| Piece {
                access: content(piece),
                span: Span::read_by(func, content(piece)),
                shift: place(piece),
            };
            let loads: Pieces = stores.iter().map(read).collect();
            let whole = self.whole(func, &loads)?;
            return Some(Change::Stored(self.widen(func, &loads, &whole)?, plain));
        }
        let (source, _) = origin(func, content(&stores[0]));
        let part = |piece: &Piece| {
            let (from, shift) = origin(func, content(piece));
            (from == source).then_some(Piece { shift, ..*piece })
        };
        let whole = self.whole(func, &stores.iter().map(part).collect::<Option<Pieces>>()?)?;
        (whole.shift + 8 * size <= func[source].ty.bits().into()).then_some(Change::Stored(source, whole))
    }

    /// `run` is latest first. Pointers stay where they are, since those next to each other share a write barrier.
    fn join_neighbours(&mut self, func: &mut Function, mut run: Pieces) {
        let ty = |func: &Function, piece: &Piece| func[func[piece.access].args[1]].ty;
        run.retain(|piece| piece.span.size >= 4 && ty(func, piece) != Ty::Ptr);
        while run.len() > 1 {
            let later = run.remove(0);
            let is_neighbour = |piece: &Piece| {
                ty(func, piece) == ty(func, &later)
                    && piece.span.distance_to(&later.span).map(i64::unsigned_abs) == Some(piece.span.size as u64)
            };
            let Some(found) = run.iter().position(is_neighbour) else { continue };
            let store = run.remove(found).access;
            if memory_of(func, later.access) != store {
                self.changes.insert(later.access, Change::Joined(store, [0, 1].map(|index| func[store].args[index])));
                func.replace(store, memory_of(func, store));
            }
        }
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
