//! Finds the numbers that are put together from loads of their pieces.

use ingot_ssa::{Function, Op, ValueId};
use smallvec::SmallVec;

use super::{Change, Combiner, Piece};
use crate::address::Span;

impl Combiner {
    pub(super) fn loads(&mut self, func: &mut Function, root: ValueId) -> Option<()> {
        let (mut pieces, mut inner) = (SmallVec::<[Piece; 8]>::new(), SmallVec::<[ValueId; 8]>::new());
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
                Some(args) => (args[0], func[args[1]].constant().filter(|shift| (0..64).contains(shift))?),
                None => (value, 0),
            };
            let load = only_use(widened, Op::ZExt)?[0];
            only_use(load, Op::Load).filter(|_| func[load].ty.is_int())?;
            pieces.push(Piece { access: load, span: Span::read_by(func, load), shift });
        }
        pieces.sort_unstable_by_key(|piece| piece.span.offset);
        let whole = self.whole(func, &pieces).filter(|whole| whole.ty.size() <= func[root].ty.size())?;
        let load = self.widen(func, &pieces, &whole)?;
        inner.iter().for_each(|value| self.is_taken[value.index()] = true);
        self.changes.insert(root, Change::Loaded(load, whole));
        Some(())
    }
}
