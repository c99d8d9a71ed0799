//! Parses what a rule makes, and infers the types that it leaves out.

use super::Mistake;
use super::compile::{Compiler, MOST_NODES};
use super::expr::{Expr, mismatch};
use super::source::Word;
use super::vocabulary::{Datum, Kind};
use crate::typing::{self, typing};
use crate::{AuxKind, Op, OpFlags, Ty, pack_imm};

#[derive(Clone)]
pub enum Operand {
    Matched(u8),
    /// What an expression gives: a helper may find a value that the pattern does not name.
    Found(Expr),
    Made(u8),
    /// The operands of this node that the pattern does not list.
    Rest(u8),
}

/// One value to make.
#[derive(Clone)]
pub struct Step {
    pub op: Op,
    /// `None`: the root's type if that is an integer or a float, and `I64` if not.
    pub ty: Option<Expr>,
    pub imm: Option<Expr>,
    pub aux: Option<Expr>,
    pub operands: Vec<Operand>,
}

#[derive(Clone)]
pub enum Outcome {
    /// The root becomes the last step.
    InPlace {
        swaps_successors: bool,
    },
    /// The root's users use this instead. The steps stand before the node.
    Replaced {
        with: Operand,
        before: u8,
    },
    Removed,
}

impl Compiler<'_> {
    pub(super) fn outcome(&mut self) -> Result<Outcome, Mistake> {
        let start = self.peek();
        let flags_of = |op: Option<Op>| op.map_or(OpFlags::empty(), |op| self.vocabulary.ops.info(op).flags);
        let root = flags_of(self.nodes[0].op);
        if self.eat_keyword("nothing") {
            let removable = root.contains(OpFlags::CHECK);
            return if removable {
                Ok(Outcome::Removed)
            } else {
                Err(start.mistake("only a check can become nothing"))
            };
        }
        let swaps_successors = self.eat_keyword("swapped");
        let mut before = 0;
        if self.eat("@") {
            let name = self.advance();
            let Some((Expr::Node(node), _)) = self.meaning(name) else {
                return Err(name.mistake("expected the name of a matched value"));
            };
            before = node;
        }
        let with = self.operand()?;
        let last = self.steps.len().checked_sub(1);
        let ends_block = root.contains(OpFlags::TERMINATOR);
        if ends_block != flags_of(last.map(|last| self.steps[last].op)).contains(OpFlags::TERMINATOR) {
            return Err(start.mistake("a terminator must become a terminator, and nothing else may"));
        }
        if swaps_successors && !ends_block || before != 0 && ends_block {
            return Err(start.mistake("`swapped` is for terminators, and `@` is not"));
        }
        if let Some(last) = last {
            self.steps[last].ty.get_or_insert(Expr::TypeOf(0));
            self.infer_types(last);
        }
        Ok(match with {
            Operand::Matched(0) => return Err(start.mistake("the root cannot become itself")),
            Operand::Made(_) if before == 0 => Outcome::InPlace { swaps_successors },
            _ => Outcome::Replaced { with, before },
        })
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        let found = matches!(self.peek().word, Word::Name(name) if name == keyword);
        if found {
            self.advance();
        }
        found
    }

    fn operand(&mut self) -> Result<Operand, Mistake> {
        let token = self.advance();
        if token.is("(") {
            return self.step();
        }
        let Word::Name(name) = token.word else { return Err(token.mistake("expected a value")) };
        if self.eat(":") {
            self.expect("(")?;
            let made = self.step()?;
            self.made.push((token.word, token.scope, self.steps.len() as u8 - 1));
            return Ok(made);
        }
        if let Some(&(.., step)) = self.made.iter().find(|made| made.0 == token.word && made.1 == token.scope) {
            return Ok(Operand::Made(step));
        }
        match self.meaning(token) {
            Some((Expr::Node(node), _)) => Ok(Operand::Matched(node)),
            Some((expr, Kind::Value)) => Ok(Operand::Found(expr)),
            Some((_, kind)) => Err(mismatch(token, Kind::Value, kind)),
            None => Err(token.mistake(format!("{name} is not defined"))),
        }
    }

    /// What follows a `(`.
    fn step(&mut self) -> Result<Operand, Mistake> {
        let start = self.peek();
        let (op, info) = self.operation()?;
        let mut step = Step { op, ty: None, imm: None, aux: None, operands: Vec::new() };
        if self.eat("<") {
            step.ty = Some(self.expression_from(u8::MAX, Kind::Type)?);
            self.expect(">")?;
        }
        if self.opens("[", info)? {
            step.imm = Some(self.imm()?);
        }
        if self.opens("{", info)? {
            step.aux = Some(self.expression(Kind::Aux)?);
            self.expect("}")?;
        }
        let mut count = Some(0);
        while !self.eat(")") {
            let token = self.peek();
            if !self.eat("...") {
                step.operands.push(self.operand()?);
                count = count.map(|count| count + 1);
                continue;
            }
            let mut open = self.nodes.iter().zip(0..).filter(|(node, _)| node.is_open);
            let (Some((node, number)), None) = (open.next(), open.next()) else {
                return Err(token.mistake("the pattern must have exactly one ..."));
            };
            let arity = node.op.and_then(|op| self.vocabulary.ops.info(op).arity);
            count = count.zip(arity).map(|(count, arity)| count + usize::from(arity - node.listed));
            step.operands.push(Operand::Rest(number));
            step.imm = step.imm.or(info.flags.contains(OpFlags::IMM).then_some(Expr::ImmOf(number)));
            step.aux = step.aux.or((info.aux != AuxKind::None).then_some(Expr::AuxOf(number)));
        }
        if let Some((arity, _)) = info.arity.zip(count).filter(|&(arity, count)| usize::from(arity) != count) {
            return Err(start.mistake(format!("{} takes {arity} operands", info.name)));
        }
        if step.aux.is_none() && !matches!(info.aux, AuxKind::None | AuxKind::Place) {
            return Err(start.mistake(format!("{} needs an aux", info.name)));
        }
        if self.steps.len() == MOST_NODES {
            return Err(start.mistake(format!("a result may hold at most {MOST_NODES} values")));
        }
        self.steps.push(step);
        Ok(Operand::Made(self.steps.len() as u8 - 1))
    }

    /// What follows a `[`.
    fn imm(&mut self) -> Result<Expr, Mistake> {
        let mut imm = self.expression(Kind::Number)?;
        if self.eat(",") {
            let halves = Box::new([imm, self.expression(Kind::Number)?]);
            let both_fit = |a, b| i32::try_from(a).is_ok() && i32::try_from(b).is_ok();
            self.conditions.push(Expr::Compare(",", both_fit, halves.clone()));
            imm = Expr::Arithmetic(",", pack_imm, halves);
        }
        self.expect("]").map(|()| imm)
    }

    /// Gives types to the steps before `last`, which has one. Users come after their operands.
    fn infer_types(&mut self, last: usize) {
        for step in 0..last {
            self.steps[step].ty = self.steps[step].ty.take().or_else(|| self.type_from_below(&self.steps[step]));
        }
        for user in (0..=last).rev() {
            let classes = typing(self.steps[user].op).operands;
            for (index, &class) in classes.iter().enumerate() {
                let Some(&Operand::Made(step)) = self.steps[user].operands.get(index) else { continue };
                let wanted = match class {
                    typing::Operand::Own => self.steps[user].ty.clone(),
                    typing::Operand::Peer(_) => self.type_in_class(&self.steps[user], class),
                    typing::Operand::Of(types) => types.single().map(constant_type),
                };
                let step = &mut self.steps[usize::from(step)];
                step.ty = step.ty.take().or(wanted);
            }
        }
    }

    fn type_from_below(&self, step: &Step) -> Option<Expr> {
        let flags = self.vocabulary.ops.info(step.op).flags;
        let given = [
            (OpFlags::GIVES_FLAGS, Ty::Flags),
            (OpFlags::GIVES_TUPLE, Ty::Tuple),
            (OpFlags::GIVES_MEMORY, Ty::Mem),
            (OpFlags::GIVES_BOOL, Ty::Bool),
        ];
        let fixed = given.into_iter().find(|&(flag, _)| flags.contains(flag)).map(|(_, ty)| ty);
        let fixed = fixed.or(typing(step.op).result.single()).or((step.op == Op::Addr).then_some(Ty::Ptr));
        fixed.map(constant_type).or_else(|| self.type_in_class(step, typing::Operand::Own))
    }

    /// The type of any of the step's operands of this class, where it is known.
    fn type_in_class(&self, step: &Step, class: typing::Operand) -> Option<Expr> {
        let mut operands = step.operands.iter().zip(typing(step.op).operands).filter(|&(_, &other)| other == class);
        operands.find_map(|(operand, _)| match operand {
            Operand::Matched(node) => Some(Expr::TypeOf(*node)),
            Operand::Made(step) => self.steps[usize::from(*step)].ty.clone(),
            Operand::Found(value) => {
                Some(Expr::Call(self.vocabulary.helpers.get(&"type".into())?.clone(), Box::new([value.clone()])))
            }
            Operand::Rest(_) => None,
        })
    }
}

fn constant_type(ty: Ty) -> Expr {
    Expr::Constant(Datum::Type(ty))
}
