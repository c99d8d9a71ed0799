//! Reads the values of a trip as expressions without branches: each phi becomes a tree of choices.

use ingot_ssa::{Function, Op, Ty, Value, ValueId, VectorUnit, known_zeros};
use rustc_hash::FxHashMap;

use super::expressions::{Expressions, Id, Node, Range, int_of, is_within, range_of};
use super::linear::Change;
use super::narrowing::product;
use super::obstacle::{Obstacle, Outcome};
use super::plan::Store;
use super::shape::Edge;
use super::survey::Survey;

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
        let floor = survey.streams.all.iter().map(|stream| stream.size).min().unwrap_or(1);
        Self { survey, unit, expressions: Expressions::new(floor), read: FxHashMap::default() }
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

    pub(super) fn store(&mut self, stream: usize) -> Outcome<Store> {
        let Survey { shape, streams, .. } = self.survey;
        if streams.all[stream].has_fields {
            return Ok(Store { stream, value: self.joined_fields(stream)?, condition: None });
        }
        let stores = streams.of(stream).filter(|access| access.is_store);
        let [no, yes] = [0, 1].map(|bit| self.expressions.constant(Ty::Bool, bit));
        // By place: whether something has been stored by its end, and what, if it may have been.
        let (mut flags, mut values): (Vec<Option<Id>>, Vec<Option<Id>>) = Default::default();
        for place in 0..shape.path.len() {
            let (flag, value) = match stores.clone().rfind(|access| access.place == place) {
                Some(store) => (Some(yes), Some(self.stored_bits(store.value)?)),
                None if place == 0 => (Some(no), None),
                None => (self.reaching(Edge::On(place), &flags)?, self.reaching(Edge::On(place), &values)?),
            };
            flags.push(flag);
            values.push(value);
        }
        let condition = self.reaching(Edge::Back, &flags)?.filter(|&flag| flag != yes);
        // To write back what was there would be a race.
        let can_store = condition.is_none() || self.unit.has(Op::VStoreIf, streams.all[stream].size);
        let refusal = Obstacle::ConditionalStore.at(stores.clone().next().expect("the stream is stored to").value);
        let value = self.reaching(Edge::Back, &values)?.filter(|_| can_store).ok_or(refusal)?;
        Ok(Store { stream, value, condition })
    }

    /// The choice among what the places before `end` have, leaving out those that have nothing.
    fn reaching(&mut self, end: Edge, by_place: &[Option<Id>]) -> Outcome<Option<Id>> {
        let shape = self.survey.shape;
        if shape.edges_to(end).all(|(place, _)| by_place[place].is_none()) {
            return Ok(None);
        }
        let give = |_: &mut Self, edge, (place, _): (usize, usize)| {
            Ok(if edge == end { by_place[place].map_or(Branch::Irrelevant, Branch::Gives) } else { Branch::Open })
        };
        self.choose(shape.fork_before(end), give).map(Some)
    }

    fn stored_bits(&mut self, store: ValueId) -> Outcome<Id> {
        let value = self.value(self.survey.func[store].args[1])?;
        Ok(self.expressions.bits_of(value))
    }

    /// The element that the stores of its fields make. They do not overlap, and must leave no byte out.
    fn joined_fields(&mut self, stream: usize) -> Outcome<Id> {
        let streams = &self.survey.streams;
        let (stores, size) = (streams.of(stream).filter(|access| access.is_store), streams.all[stream].size);
        let mut element = None;
        for store in stores.clone() {
            let bits = self.stored_bits(store.value)?;
            let field = self.expressions.extend(bits, false, int_of(size));
            let placed = self.expressions.shift(Op::Shl, field, streams.bits_below(store));
            element = Some(element.map_or(placed, |others| self.expressions.arithmetic(Op::Or, others, placed)));
        }
        let is_whole = stores.map(|store| store.ty.size()).sum::<u32>() == size;
        element.filter(|_| is_whole).ok_or(Obstacle::Stride(size.into()).at(streams.all[stream].access))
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
        let Survey { func, shape, counters, streams, .. } = self.survey;
        let (op, ty) = (func[id].op, func[id].ty);
        Ok(match (counters.change(id), op) {
            _ if ty == Ty::Ptr => return Err(Obstacle::Pointers.at(id)),
            (_, Op::Const) => self.expressions.constant(ty, func[id].imm),
            (Change::Never, _) => {
                let uniform = self.expressions.leaf(Node::Uniform(id), ty);
                if ty.is_int() { self.expressions.bound(uniform, range_of_value(func, id, 3)) } else { uniform }
            }
            (_, Op::Phi) => match (shape.place_of(func[id].block), counters.step_of(id)) {
                (Some(place @ 1..), _) => self.merged(id, Edge::On(place))?,
                (_, Some(step)) => self.expressions.leaf(Node::Counter(id, step), ty),
                _ => self.expressions.leaf(Node::Carried(id), ty),
            },
            (_, Op::Load) => {
                let access = streams.accesses.iter().find(|access| access.value == id).expect("the survey saw it");
                let element = self.expressions.leaf(Node::Load(access.stream), int_of(streams.all[access.stream].size));
                let field = self.expressions.shift(Op::UShr, element, streams.bits_below(access));
                let bits = self.expressions.fit(field, int_of(ty.size()));
                self.expressions.of_bits(bits, ty)
            }
            (_, Op::UShrBounded | Op::SShrBounded | Op::UMulHigh | Op::SMulHigh)
                if let Some(quotient) = self.quotient(id)? =>
            {
                quotient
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

    /// Division by a constant has become a product and a shift that suit any dividend. Gives a smaller pair, if this
    /// is the last of those and its dividend is small.
    fn quotient(&mut self, id: ValueId) -> Outcome<Option<Id>> {
        let func = self.survey.func;
        let (ty, is_signed) = (func[id].ty, matches!(func[id].op, Op::SShrBounded | Op::SMulHigh));
        let (shifted, count) = match func[id].op {
            Op::UMulHigh | Op::SMulHigh => (&func[id], Some(0)),
            _ => (&func[func.arg(id, 0)], func[func.arg(id, 1)].constant()),
        };
        let with_constant = |value: &Value| Some((*value.args.first()?, func[*value.args.get(1)?].constant()?));
        let found = match (shifted.op, &shifted.args[..]) {
            (Op::Mul, _) => with_constant(shifted).map(|(x, factor)| (x, factor.into(), 0)),
            (Op::SMulHigh, _) => with_constant(shifted).map(|(x, factor)| (x, factor.into(), 64)),
            (Op::UMulHigh, _) if !is_signed => {
                with_constant(shifted).map(|(x, factor)| (x, (factor as u64).into(), 64))
            }
            // A factor with its top bit set takes the dividend once more.
            (Op::Add, &[high, x]) if func[high].op == Op::SMulHigh => with_constant(&func[high])
                .filter(|it| it.0 == x)
                .map(|(x, factor)| (x, i128::from(factor) + (1 << 64), 64)),
            _ => None,
        };
        let count = count.filter(|count| (0..i64::from(ty.bits())).contains(count));
        let (Some((x, factor, dropped)), Some(count)) = (found, count) else { return Ok(None) };
        let x = self.value(x)?;
        let range = self.expressions[x].range;
        let is_exact = match dropped {
            0 => is_within(product(range, (factor, factor)), range_of(ty, true)),
            _ => ty == Ty::I64,
        };
        let is_as_written = is_exact && (is_signed || range.0 >= 0);
        Ok(is_as_written.then(|| self.expressions.scaled_down(x, factor, dropped + count as u32)).flatten())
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

/// That of an integer with its sign, judged from the few operations above it.
fn range_of_value(func: &Function, id: ValueId, depth: u32) -> Range {
    let (value, all) = (&func[id], range_of(func[id].ty, true));
    let operand = |index| range_of_value(func, func.arg(id, index), depth - 1);
    let range = match value.op {
        Op::Const => (value.imm.into(), value.imm.into()),
        Op::SExt => range_of(func[value.args[0]].ty, true),
        Op::Add if depth > 0 => (operand(0).0 + operand(1).0, operand(0).1 + operand(1).1),
        Op::Sub if depth > 0 => (operand(0).0 - operand(1).1, operand(0).1 - operand(1).0),
        Op::Mul if depth > 0 => product(operand(0), operand(1)),
        _ => (0, (!known_zeros(func, id) & value.ty.mask()).into()),
    };
    if is_within(range, all) { range } else { all }
}
