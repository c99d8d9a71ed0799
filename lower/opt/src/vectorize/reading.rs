//! Reads the values of a trip as expressions without branches: each phi becomes a tree of choices.

use ingot_ssa::{Op, Ty, ValueId, VectorUnit, known_zeros};
use rustc_hash::FxHashMap;

use super::expressions::{Expressions, Id, Node};
use super::linear::Change;
use super::obstacle::{Obstacle, Outcome};
use super::plan::Survey;
use super::shape::Edge;

pub(super) struct Reader<'a> {
    pub survey: &'a Survey<'a>,
    unit: &'a dyn VectorUnit,
    pub expressions: Expressions,
    read: FxHashMap<ValueId, Id>,
}

/// What an edge contributes to a tree of choices.
#[derive(Clone, Copy)]
enum Branch {
    Gives(Id),
    /// The tree's value is not needed on trips that take it.
    Irrelevant,
    /// That is decided further on.
    Open,
}

impl<'a> Reader<'a> {
    pub(super) fn new(survey: &'a Survey<'a>, unit: &'a dyn VectorUnit) -> Self {
        let floor = survey.streams.iter().map(|stream| stream.size).min().unwrap_or(1);
        Self { survey, unit, expressions: Expressions::new(floor), read: FxHashMap::default() }
    }

    pub(super) fn finish(self) -> Expressions {
        self.expressions
    }

    /// The choice among what `branch` gives for the edges that a trip may take from `start` on.
    fn choose(
        &mut self,
        start: usize,
        mut branch: impl FnMut(&mut Self, Edge, (usize, usize)) -> Outcome<Branch>,
    ) -> Outcome<Id> {
        let (func, shape) = (self.survey.func, self.survey.shape);
        let mut from: Vec<Option<Id>> = vec![None; shape.path.len()];
        for place in (start..shape.path.len()).rev() {
            let mut sides = [None; 2];
            for (succ, &edge) in shape.edges[place].iter().enumerate() {
                sides[succ] = match (branch(self, edge, (place, succ))?, edge) {
                    (Branch::Gives(id), _) => Some(id),
                    (Branch::Open, Edge::On(next)) => from[next],
                    _ => None,
                };
            }
            from[place] = match sides {
                [Some(x), Some(y)] if x != y => {
                    let condition = self.value(func[func.terminator(shape.path[place])].args[0])?;
                    Some(self.expressions.select(condition, x, y))
                }
                [x, y] => x.or(y),
            };
        }
        Ok(from[start].expect("the path leads from a fork to its join"))
    }

    /// What a phi takes at the end of these edges.
    pub(super) fn merged(&mut self, phi: ValueId, end: Edge) -> Outcome<Id> {
        let (func, shape) = (self.survey.func, self.survey.shape);
        self.choose(shape.fork_before(end), |this, edge, at| {
            Ok(if edge == end { Branch::Gives(this.value(shape.handed(func, phi, at))?) } else { Branch::Open })
        })
    }

    /// Whether a trip leaves the path because of what it reads.
    pub(super) fn leaves(&mut self) -> Outcome<Id> {
        let Survey { func, shape, counters, .. } = self.survey;
        self.choose(0, |this, edge, (place, _)| {
            let is_assumed = || counters.change(counters.arg(func.terminator(shape.path[place]), 0)) != Change::Varying;
            Ok(match edge {
                Edge::On(_) => Branch::Open,
                Edge::Off if is_assumed() => Branch::Irrelevant,
                _ => Branch::Gives(this.expressions.constant(Ty::Bool, (edge == Edge::Off).into())),
            })
        })
    }

    /// What a trip leaves in a stream. Every way round must store to it: to write back what was there is a race.
    pub(super) fn stored(&mut self, stream: usize) -> Outcome<Id> {
        let Survey { func, shape, accesses, .. } = self.survey;
        let stores = || accesses.iter().filter(|&&(access, own, _)| own == stream && func[access].op == Op::Store);
        let refusal = Obstacle::ConditionalStore.at(stores().next().expect("the stream is stored to").0);
        // By place: what has been stored at its end, if every way there has stored something.
        let mut after: Vec<Option<Id>> = Vec::new();
        let at_end_of = |this: &mut Self, end: Edge, after: &[Option<Id>]| {
            if shape.edges_to(end).any(|(place, _)| after[place].is_none()) {
                return Ok(None);
            }
            let give = |_: &mut Self, edge, (place, _): (usize, usize)| {
                Ok(if edge == end { after[place].map_or(Branch::Irrelevant, Branch::Gives) } else { Branch::Open })
            };
            this.choose(shape.fork_before(end), give).map(Some)
        };
        for place in 0..shape.path.len() {
            let own = match stores().rfind(|access| access.2 == place) {
                Some(&(store, ..)) => {
                    let value = self.value(func[store].args[1])?;
                    Some(self.expressions.as_bits(value))
                }
                None if place == 0 => None,
                None => at_end_of(self, Edge::On(place), &after)?,
            };
            after.push(own);
        }
        at_end_of(self, Edge::Back, &after)?.ok_or(refusal)
    }

    fn value(&mut self, value: ValueId) -> Outcome<Id> {
        let value = self.survey.shape.resolve(self.survey.func, value);
        if let Some(&id) = self.read.get(&value) {
            return Ok(id);
        }
        let id = self.read_anew(value)?;
        self.read.insert(value, id);
        Ok(id)
    }

    fn read_anew(&mut self, id: ValueId) -> Outcome<Id> {
        let Survey { func, shape, counters, accesses, .. } = self.survey;
        let (op, ty) = (func[id].op, func[id].ty);
        Ok(match (counters.change(id), op) {
            _ if ty == Ty::Ptr => return Err(Obstacle::Pointers.at(id)),
            (_, Op::Const) => self.expressions.constant(ty, func[id].imm),
            // An extension shows how few bits matter.
            (Change::Never, _) if !matches!(op, Op::ZExt | Op::SExt) => {
                let uniform = self.expressions.leaf(Node::Uniform(id), ty);
                let most = !known_zeros(func, id) & ty.mask();
                if ty.is_int() && most <= ty.mask() >> 1 {
                    self.expressions.bound(uniform, (0, most.into()));
                }
                uniform
            }
            (_, Op::Phi) => match (shape.place_of(func[id].block), counters.step_of(id)) {
                (Some(place @ 1..), _) => self.merged(id, Edge::On(place))?,
                (_, Some(step)) => self.expressions.leaf(Node::Counter(id, step), ty),
                _ => self.expressions.leaf(Node::Carried(id), ty),
            },
            (_, Op::Load) => {
                let stream = accesses.iter().find(|access| access.0 == id).expect("the survey saw it").1;
                self.expressions.load(stream, ty)
            }
            (_, Op::Shl | Op::UShr | Op::SShr | Op::ShlBounded | Op::UShrBounded | Op::SShrBounded | Op::Rotl) => {
                let (x, count) = (self.value(func[id].args[0])?, counters.arg(id, 1));
                match func[count].constant() {
                    Some(count) => self.expressions.shift(op, x, count as u64),
                    None if counters.change(count) == Change::Never && op != Op::Rotl => {
                        let count = self.expressions.leaf(Node::Uniform(count), Ty::I64);
                        self.expressions.plain(op, ty, &[x, count])
                    }
                    None => return Err(Obstacle::Operation(op).at(id)),
                }
            }
            _ => {
                if matches!(op, Op::FAdd | Op::FSub)
                    && let Some(fused) = self.fused(id)?
                {
                    return Ok(fused);
                }
                let args = func[id].args.iter().map(|&arg| self.value(arg)).collect::<Outcome<Vec<_>>>()?;
                self.expressions.apply(op, ty, &args).ok_or(Obstacle::Operation(op).at(id))?
            }
        })
    }

    /// The sum or difference as the machine will compute it in the scalar loop, if that fuses it with a product.
    fn fused(&mut self, id: ValueId) -> Outcome<Option<Id>> {
        let (func, value) = (self.survey.func, &self.survey.func[id]);
        let mut sides = self.unit.fused_operands(value.op).iter().copied();
        let Some(side) = sides.find(|&side| func[func.arg(id, side)].op == Op::FMul) else { return Ok(None) };
        let product = &func[func.arg(id, side)];
        let mut args = [self.value(product.args[0])?, self.value(product.args[1])?, self.value(value.args[1 - side])?];
        if value.op == Op::FSub {
            let negated = if side == 1 { 0 } else { 2 };
            args[negated] = self.expressions.plain(Op::FNeg, value.ty, &[args[negated]]);
        }
        Ok(Some(self.expressions.plain(Op::FMulAdd, value.ty, &args)))
    }
}
