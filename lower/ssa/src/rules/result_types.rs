//! Finds the rules whose results are ill-typed whatever they match.
//!
//! Each value of the pattern and of the result has a set of types, which the operations narrow until nothing changes.
//! A result that is ill-typed only for some matches passes: an earlier rule may take those.

use smallvec::SmallVec;

use super::compile::Rule;
use super::expr::Expr;
use super::result::{Operand, Outcome};
use super::source::Token;
use super::vocabulary::Datum;
use super::{Mistake, Vocabulary};
use crate::typing::{self, TypeSet, typing};
use crate::{Op, Ty};

/// What a machine operation takes and gives.
#[derive(Clone, Debug)]
pub struct Classes {
    /// With the memory state.
    pub inputs: SmallVec<[InputClass; 4]>,
    pub result: TypeSet,
    /// It is part of its users, which take it whatever its type.
    pub is_folded: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct InputClass {
    pub types: TypeSet,
    /// Some constants need no register.
    pub takes_constants: bool,
}

const WORDS: &[TypeSet] = &[TypeSet::WORD];
/// Selection drops conversions that cost nothing, so there only the kind of register counts.
const REGISTERS: &[TypeSet] = &[TypeSet::IN_INT_REGISTERS, TypeSet::IN_FLOAT_REGISTERS];

#[derive(Clone, Copy)]
struct Value {
    types: TypeSet,
    op: Option<Op>,
    may_be_folded: bool,
}

struct Checker<'a> {
    vocabulary: &'a Vocabulary,
    /// The nodes of the pattern, and then the steps.
    values: SmallVec<[Value; 16]>,
    /// Pairs of values whose types are the same, or in one of these groups.
    links: SmallVec<[(usize, usize, &'static [TypeSet]); 16]>,
}

/// A mistake at the start of the result.
pub(super) fn at(tokens: &[Token], message: String) -> Mistake {
    let result = tokens.iter().skip_while(|token| !token.is("=>")).nth(1);
    result.unwrap_or(&tokens[0]).mistake(format!("this rule's result is ill-typed: {message}"))
}

pub(super) fn check(rule: &Rule, vocabulary: &Vocabulary) -> Result<(), String> {
    let mut checker = Checker { vocabulary, values: SmallVec::new(), links: SmallVec::new() };
    // A pattern that matches nothing does no harm.
    if checker.pattern(rule).is_err() { Ok(()) } else { checker.result(rule) }
}

fn spell(types: TypeSet) -> String {
    format!("<{}>", types.members().map(Ty::name).collect::<Vec<_>>().join(","))
}

impl Checker<'_> {
    fn is_folded(&self, op: Op) -> bool {
        !op.is_generic() && self.vocabulary.classes_of(op).is_none_or(|classes| classes.is_folded)
    }

    /// What a result may put in place of a generic operation's type.
    fn leeway(&self) -> &'static [TypeSet] {
        if self.vocabulary.ops.ops().len() > Op::FIRST_MACHINE.into() { REGISTERS } else { WORDS }
    }

    fn pattern(&mut self, rule: &Rule) -> Result<(), String> {
        for node in &rule.nodes {
            let parent = rule.nodes[usize::from(node.parent)].op;
            let may_be_folded = node.op.map_or(parent.is_some_and(|op| !op.is_generic()), |op| self.is_folded(op));
            self.values.push(Value { types: node.types, op: node.op, may_be_folded });
        }
        for condition in &rule.conditions {
            if let Expr::Equal(sides) = condition
                && let [Expr::Node(a), Expr::Node(b)] | [Expr::TypeOf(a), Expr::TypeOf(b)] = **sides
            {
                self.links.push((a.into(), b.into(), &[]));
            }
        }
        for (number, op) in rule.nodes.iter().enumerate().filter_map(|(number, node)| Some((number, node.op?))) {
            let children = (1..rule.nodes.len()).filter(|&child| usize::from(rule.nodes[child].parent) == number);
            self.operation(number, op, &children.map(Some).collect::<SmallVec<[_; 4]>>(), WORDS)?;
        }
        Ok(())
    }

    fn result(&mut self, rule: &Rule) -> Result<(), String> {
        let value_of = |operand: &Operand| match *operand {
            Operand::Matched(node) => Some(usize::from(node)),
            Operand::Made(step) => Some(rule.nodes.len() + usize::from(step)),
            Operand::Found(_) | Operand::Rest(_) => None,
        };
        for step in &rule.steps {
            let (number, root) = (self.values.len(), self.values[0].types);
            let inherited = TypeSet::INT.or(TypeSet::IN_FLOAT_REGISTERS);
            let types = match step.ty {
                Some(Expr::Constant(Datum::Type(ty))) => TypeSet::of(&[ty]),
                Some(Expr::TypeOf(node)) => {
                    self.links.push((number, node.into(), &[]));
                    self.values[usize::from(node)].types
                }
                Some(_) => TypeSet::ANY,
                None if root.without(inherited) == TypeSet::EMPTY => root,
                None => root.and(inherited).or(TypeSet::of(&[Ty::I64])),
            };
            self.values.push(Value { types, op: Some(step.op), may_be_folded: self.is_folded(step.op) });
            let listed = step.operands.iter().take_while(|operand| !matches!(operand, Operand::Rest(_)));
            self.operation(number, step.op, &listed.map(value_of).collect::<SmallVec<[_; 4]>>(), self.leeway())?;
        }
        let replacement = match &rule.outcome {
            Outcome::InPlace { .. } => Some(self.values.len() - 1),
            Outcome::Replaced { with, .. } => value_of(with),
            Outcome::Removed => None,
        };
        let Some(replacement) = replacement.filter(|&value| !self.values[value].may_be_folded) else { return Ok(()) };
        let [old, new] = [0, replacement].map(|value| self.values[value].types);
        self.links.push((0, replacement, self.leeway()));
        self.settle().ok_or_else(|| format!("it is {}, but it replaces {}", spell(new), spell(old)))
    }

    /// Narrows the types of a value and of its first operands to those that its operation allows.
    fn operation(
        &mut self,
        value: usize,
        op: Op,
        operands: &[Option<usize>],
        leeway: &'static [TypeSet],
    ) -> Result<(), String> {
        let (name, typing) = (self.vocabulary.ops.info(op).name, typing(op));
        let classes = self.vocabulary.classes_of(op);
        let (given, own) = (classes.map_or(typing.result.widened(leeway), |it| it.result), self.values[value].types);
        self.values[value].types = own.and(given);
        self.settle().ok_or_else(|| format!("{name} gives {}, not {}", spell(given), spell(own)))?;
        for (index, operand) in operands.iter().enumerate().filter_map(|(index, &it)| Some((index, it?))) {
            let Value { types: found, op: maker, may_be_folded } = self.values[operand];
            let mut allowed = match (classes.and_then(|it| it.inputs.get(index)), typing.operands.get(index)) {
                (Some(input), _) if input.takes_constants && maker == Some(Op::Const) => continue,
                (Some(input), _) if may_be_folded && !input.types.contains(Ty::Mem) => {
                    input.types.or(if input.types.contains(Ty::Flags) { TypeSet::DATA } else { TypeSet::EMPTY })
                }
                (Some(input), _) => input.types,
                (_, Some(typing::Operand::Own)) => TypeSet::ANY,
                (_, Some(typing::Operand::Of(types) | typing::Operand::Peer(types))) => types.widened(leeway),
                _ => continue,
            };
            let kind = typing.operands.get(index);
            let twin = match kind {
                Some(typing::Operand::Own) => Some(value),
                Some(typing::Operand::Peer(_)) if index > 0 && typing.operands.get(index - 1) == kind => {
                    operands[index - 1]
                }
                _ => None,
            };
            if let Some(twin) = twin {
                allowed = allowed.and(self.values[twin].types.widened(leeway));
                self.links.push((operand, twin, leeway));
            }
            if may_be_folded && maker.is_some() && classes.is_some() {
                continue;
            }
            self.values[operand].types = found.and(allowed);
            self.settle().ok_or_else(|| {
                let is_special = allowed.single() == Some(Ty::Flags);
                let wanted = if is_special { "flags, an address or a condition".into() } else { spell(allowed) };
                format!("operand {} of {name} must be {wanted}, not {}", index + 1, spell(found))
            })?;
        }
        Ok(())
    }

    /// `None` if some value is left without a type.
    fn settle(&mut self) -> Option<()> {
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &(a, b, groups) in &self.links {
                for (to, from) in [(a, b), (b, a)] {
                    let narrowed = self.values[to].types.and(self.values[from].types.widened(groups));
                    has_changed |= std::mem::replace(&mut self.values[to].types, narrowed) != narrowed;
                }
            }
        }
        self.values.iter().all(|value| value.types != TypeSet::EMPTY).then_some(())
    }
}
