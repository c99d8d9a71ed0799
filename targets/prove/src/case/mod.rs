//! One case of one alternative of a rule, as a premise and a goal.
//!
//! The premise says that the pattern has matched, is defined, and meets the conditions. The goal says that the result
//! is well formed and can stand for it.

mod comparison;
mod expression;
mod order;
mod pattern;
mod placement;

use ingot_ssa::checked::{Expr, Operand, Outcome, Rule, Step, TypeSet};
use ingot_ssa::{Op, Ty};
use ingot_targets::Traits;
use smallvec::SmallVec;

pub(crate) use self::comparison::Goal;
use self::pattern::Reading;
use crate::notation::Theory;
use crate::symbolic::{Choices, Demand, Id, Item, Run, Side, State, Stop, TypeVar, Upper};
use crate::term::Term;

pub(crate) struct Case<'a> {
    pub state: State<'a>,
    rule: &'a Rule,
    /// The value of each node of the pattern.
    nodes: Vec<Id>,
    /// How many of the state's values are the pattern's.
    matched: usize,
    /// What else the root may be, where the pattern leaves that open.
    other_readings: Vec<Id>,
    /// Whole registers are compared, which serves for all types of the root. The next cases are those types.
    pub is_for_all_widths: bool,
    /// What takes the root's place. `None` for a check that goes, and where the result is malformed.
    pub result: Option<Id>,
    /// Why the result could not be run.
    pub stop: Option<Stop>,
    pub goal: Goal,
}

impl<'a> Case<'a> {
    /// An error is about the pattern or the conditions.
    pub(crate) fn new(theory: &'a Theory, rule: &'a Rule, choices: &'a mut Choices) -> Run<Self> {
        let (nodes, matched, other_readings, is_for_all_widths, result, stop, goal) = Default::default();
        let mut case = Self {
            state: State::new(theory, choices),
            rule,
            nodes,
            matched,
            other_readings,
            is_for_all_widths,
            result,
            stop,
            goal,
        };
        case.match_pattern()?;
        for condition in &rule.conditions {
            let holds = case.truth(condition, &case.nodes.clone())?;
            case.state.assume(holds)?;
        }
        case.matched = case.state.values.len();
        case.state.side = Side::Result;
        match case.make_result().and_then(|()| case.compare()) {
            Err(Stop::Impossible) => return Err(Stop::Impossible),
            Err(stop) => (case.result, case.stop) = (None, Some(stop)),
            Ok(goal) => case.goal = goal,
        }
        case.state.side = Side::Pattern;
        case.assume_well_formed()?;
        Ok(case)
    }

    pub(crate) fn root(&self) -> Id {
        self.nodes[0]
    }

    pub(crate) fn swaps_successors(&self) -> bool {
        matches!(self.rule.outcome, Outcome::InPlace { swaps_successors: true })
    }

    /// This comes last, when all the types that matter have been chosen.
    pub(crate) fn assume_well_formed(&mut self) -> Run<()> {
        for id in (0..self.matched).map(Id) {
            self.state.check_result(id, false)?;
            if let (Some(Op::Const), Some(ty)) = (self.state[id].op, self.state.possible(self.state[id].ty).single()) {
                let spelled = self.state.normalize(ty, self.state[id].imm);
                let is_normal = self.state.terms.eq(spelled, self.state[id].imm);
                self.state.assume(is_normal)?;
            }
        }
        Ok(())
    }

    fn make_result(&mut self) -> Run<()> {
        let mut made = Vec::new();
        for (number, step) in self.rule.steps.iter().enumerate() {
            let upper = if number + 1 == self.rule.steps.len() { Upper::Natural } else { Upper::Any };
            made.push(self.make(step, &made, upper)?);
        }
        self.result = match &self.rule.outcome {
            Outcome::InPlace { .. } => made.last().copied(),
            Outcome::Replaced { with, .. } => self.operands(std::slice::from_ref(with), &made)?.first().copied(),
            Outcome::Removed => None,
        };
        self.check_placement(&made)
    }

    fn operands(&mut self, operands: &[Operand], made: &[Id]) -> Run<SmallVec<[Id; 4]>> {
        let mut ids = SmallVec::new();
        for operand in operands {
            match *operand {
                Operand::Matched(node) => ids.push(self.nodes[usize::from(node)]),
                Operand::Made(step) => ids.push(made[usize::from(step)]),
                Operand::Found(ref expr) => match self.evaluate(expr, &self.nodes.clone())? {
                    Item::Value(id) => ids.push(id),
                    _ => unreachable!("rules are type-checked"),
                },
                Operand::Rest(node) => {
                    let (id, listed) = (self.nodes[usize::from(node)], self.rule.nodes[usize::from(node)].listed);
                    ids.extend_from_slice(&self.state[id].operands[listed.into()..]);
                }
            }
        }
        Ok(ids)
    }

    fn type_of_step(&mut self, ty: Option<&Expr>) -> Run<TypeVar> {
        let root = self.state[self.root()].ty;
        Ok(match ty.map(|ty| self.evaluate(ty, &self.nodes.clone())).transpose()? {
            Some(Item::Type(ty)) => ty,
            _ if self.state.is_among(root, TypeSet::INT.or(TypeSet::IN_FLOAT_REGISTERS)) => root,
            _ => self.state.fixed_type(Ty::I64),
        })
    }

    fn make(&mut self, step: &Step, made: &[Id], upper: Upper) -> Run<Id> {
        let (operands, nodes) = (self.operands(&step.operands, made)?, self.nodes.clone());
        let is_folded = self.state.theory.is_folded(step.op);
        let ty = if is_folded && step.ty.is_none() {
            self.state.fixed_type(Ty::I64)
        } else {
            self.type_of_step(step.ty.as_ref())?
        };
        let id = self.state.add(Some(step.op), ty, &operands);
        if let Some(imm) = &step.imm {
            self.state[id].imm = self.word(imm, &nodes)?;
        }
        if let Some(aux) = &step.aux {
            self.state[id].aux = self.word(aux, &nodes)?;
        }
        self.state.replacement = (upper == Upper::Natural).then_some(id);
        self.state.check_types(id)?;
        if step.op == Op::Const {
            let ty = self.state.type_of(id);
            self.state[id].imm = self.state.normalize(ty, self.state[id].imm);
        }
        let chosen = self.state.chosen.len();
        self.state.run(id, upper)?;
        if self.state.chosen.len() > chosen && self.state.theory.has_trait(step.op, Traits::COMMUTES) {
            self.check_commutes(id)?;
        }
        Ok(id)
    }

    /// A row says that its operands may change places, whichever instruction its `imm` chooses.
    fn check_commutes(&mut self, id: Id) -> Run<()> {
        let mut twin = self.state[id].clone();
        twin.operands.swap(0, 1);
        self.state.values.push(twin);
        let (twin, name) = (Id(self.state.values.len() - 1), self.state.name_of(id));
        self.state.run(twin, Upper::Natural)?;
        let (same, _) = self.same_data(id, twin, self.state[id].inexact);
        self.state.demand(same, Demand::Need, || format!("the instruction of {name} does not commute"))
    }

    /// Adds a reading of the pattern, unless it is one that is known.
    fn add_reading(&mut self, reading: Reading) -> Run<()> {
        let root = self.read_again(self.root(), reading)?;
        let is_same = |&other: &Id| {
            self.state[other].parts == self.state[root].parts && self.state[other].memory == self.state[root].memory
        };
        if ![self.root()].iter().chain(&self.other_readings).any(is_same) {
            self.other_readings.push(root);
        }
        Ok(())
    }

    fn caution(&mut self, holds: Term, message: &str) -> Run<()> {
        self.state.demand(holds, Demand::Caution, || message.into())
    }
}
