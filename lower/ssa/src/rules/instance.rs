//! Makes random functions in the shape of a rule's own pattern, to test the rule on.

use internment::Intern;

use super::compile::Rule;
use super::expr::Expr;
use super::{RuleName, RuleSet, Site};
use crate::typing::{Operand, TypeSet, typing};
use crate::{
    AuxKind, BlockId, Function, Layout, Op, OpTable, Param, Part, Pos, Signature, Symbol, Ty, ValueId, verify,
};

const NUMBERS: TypeSet = TypeSet::INT.or(TypeSet::FLOAT).or(TypeSet::of(&[Ty::Bool]));

/// A source of random choices.
pub trait Dice {
    /// A number below `limit`.
    fn below(&mut self, limit: usize) -> usize;
    /// The bits of a constant of this type.
    fn constant(&mut self, ty: Ty) -> i64;
}

impl RuleSet {
    /// One name for each rule after alternation and macros have been expanded.
    pub fn names(&self) -> impl ExactSizeIterator<Item = RuleName> + '_ {
        self.rules.iter().map(|rule| rule.name)
    }

    /// A function of numbers that returns a value in the shape of rule number `index`. The rule's conditions may or
    /// may not hold. `None` if the dice fell on types that do not fit, or the pattern needs more than arithmetic.
    pub fn instance(&self, index: usize, dice: &mut dyn Dice) -> Option<Function> {
        let rule = &self.rules[index];
        let func = Function::new(Symbol::func("instance"), Intern::new(Signature::default()), Pos::default());
        let mut maker = Maker { rule, dice, func, nodes: vec![None; rule.nodes.len()], params: Vec::new() };
        let memory = maker.add(Op::EntryMemory, Ty::Mem, &[], 0);
        let root = maker.node(0, NUMBERS)?;
        maker.add(Op::Return, Ty::Void, &[root, memory], 0);
        let Maker { mut func, nodes, params, .. } = maker;
        let nodes: Vec<_> = nodes.into_iter().collect::<Option<_>>()?;
        for condition in &rule.conditions {
            let Expr::Equal(sides) = condition else { continue };
            let ([wanted, Expr::ImmOf(node)] | [Expr::ImmOf(node), wanted]) = &**sides else { continue };
            let bits = wanted.get(&Site::unlinked(&func, root), &nodes);
            let value = &mut func[nodes[usize::from(*node)]];
            value.imm = value.ty.normalize(bits);
        }
        let param = |ty: Ty| Param {
            layout: Intern::new(Layout::scalar(ty.size().into(), ty.size() as u8)),
            parts: Some(Box::new([Part { offset: 0, ty }])),
        };
        func.signature = Intern::new(Signature {
            params: params.into_iter().map(param).collect(),
            results: vec![param(func[root].ty)],
        });
        verify(&func, OpTable::GENERIC).ok().map(|()| func)
    }
}

struct Maker<'a> {
    rule: &'a Rule,
    dice: &'a mut dyn Dice,
    func: Function,
    nodes: Vec<Option<ValueId>>,
    params: Vec<Ty>,
}

impl Maker<'_> {
    fn add(&mut self, op: Op, ty: Ty, args: &[ValueId], imm: i64) -> ValueId {
        let value = self.func.append(BlockId::ENTRY, Pos::default(), op, ty, args);
        self.func[value].imm = imm;
        value
    }

    fn constant(&mut self, ty: Ty) -> ValueId {
        let bits = ty.normalize(self.dice.constant(ty));
        self.add(Op::Const, ty, &[], bits)
    }

    fn one_of(&mut self, types: TypeSet) -> Option<Ty> {
        let types: Vec<_> = Ty::ALL.into_iter().filter(|&ty| types.and(NUMBERS).contains(ty)).collect();
        (!types.is_empty()).then(|| types[self.dice.below(types.len())])
    }

    fn node(&mut self, number: usize, allowed: TypeSet) -> Option<ValueId> {
        let twin = self.rule.conditions.iter().find_map(|condition| match condition {
            Expr::Equal(sides) => match **sides {
                [Expr::Node(first), Expr::Node(again)] if usize::from(again) == number => {
                    self.nodes[usize::from(first)]
                }
                _ => None,
            },
            _ => None,
        });
        let node = self.rule.nodes[number];
        let ty = self.one_of(allowed.and(node.types).and(node.op.map_or(TypeSet::ANY, |op| typing(op).result)))?;
        let value = match (twin, node.op) {
            (Some(twin), _) => twin,
            (_, Some(Op::Const)) => self.constant(ty),
            (_, None | Some(Op::Arg)) => self.leaf(ty),
            (_, Some(op)) => self.operation(number, op, ty)?,
        };
        self.nodes[number] = Some(value);
        Some(value)
    }

    /// A parameter, now and then masked so that some of its bits are known.
    fn leaf(&mut self, ty: Ty) -> ValueId {
        let arg = self.add(Op::Arg, ty, &[], self.params.len() as i64);
        self.params.push(ty);
        if !ty.is_int() || self.dice.below(3) != 0 {
            return arg;
        }
        let mask = self.constant(ty);
        self.add(Op::And, ty, &[arg, mask], 0)
    }

    fn operation(&mut self, number: usize, op: Op, ty: Ty) -> Option<ValueId> {
        op.generic_info().filter(|info| info.aux == AuxKind::None)?;
        let mut args: Vec<ValueId> = Vec::new();
        for (index, &class) in typing(op).operands.iter().enumerate() {
            let allowed = match (class, args.first()) {
                (Operand::Own, _) => TypeSet::of(&[ty]),
                (Operand::Peer(_), Some(&peer)) => TypeSet::of(&[self.func[peer].ty]),
                (Operand::Peer(types) | Operand::Of(types), _) => types,
            };
            let is_it = |&child: &usize| {
                (self.rule.nodes[child].parent.into(), self.rule.nodes[child].index.into()) == (number, index)
            };
            args.push(match (1..self.nodes.len()).find(is_it) {
                Some(child) => self.node(child, allowed)?,
                None => self.one_of(allowed).map(|ty| self.leaf(ty))?,
            });
        }
        Some(self.add(op, ty, &args, 0))
    }
}
