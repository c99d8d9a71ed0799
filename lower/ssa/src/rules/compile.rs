//! Parses and checks one rule: here its pattern and conditions, in `result` what it makes.

use ustr::Ustr;

use super::expr::{COMPARISON, Expr, mismatch};
use super::result::{Outcome, Step};
use super::source::{Token, Word};
use super::vocabulary::{Datum, Kind};
use super::{Mistake, RuleName, Vocabulary};
use crate::typing::TypeSet;
use crate::{AuxKind, Op, OpFlags, OpInfo};

pub(super) const MOST_NODES: usize = 64;
const MOST_COMMUTING: u32 = 10;

/// One value in a pattern. Nodes are numbered in the order of the text, so the root is 0.
#[derive(Clone, Copy)]
pub struct Node {
    pub parent: u8,
    /// Which operand of its parent it is, as written.
    pub index: u8,
    pub op: Option<Op>,
    pub types: TypeSet,
    /// How many operands the pattern lists.
    pub listed: u8,
    /// Whether `...` allows more.
    pub is_open: bool,
}

impl Node {
    /// Which operand of its parent it is when the nodes in the mask `swaps` have their operands exchanged.
    #[inline]
    pub fn operand(&self, swaps: u64) -> usize {
        usize::from(self.index ^ u8::from(self.index < 2 && swaps >> self.parent & 1 != 0))
    }
}

#[derive(Clone)]
pub struct Rule {
    pub name: RuleName,
    /// Of the expanded rule, wherever it stands. Taken only for a [layered](super::RuleSet::load_layers) set.
    pub digest: u64,
    pub nodes: Box<[Node]>,
    /// The nodes that are also to be tried with their first two operands exchanged, as a mask.
    pub commuting: u64,
    pub conditions: Box<[Expr]>,
    /// The values to make, operands first.
    pub steps: Box<[Step]>,
    pub outcome: Outcome,
}

pub(super) struct Compiler<'a> {
    pub vocabulary: &'a Vocabulary,
    tokens: &'a [Token],
    at: usize,
    pub nodes: Vec<Node>,
    pub conditions: Vec<Expr>,
    variables: Vec<(Ustr, u32, Expr, Kind)>,
    /// Expressions in the pattern, which may use names from further on: where each starts, and what it must equal.
    postponed: Vec<(usize, Expr, Kind)>,
    pub steps: Vec<Step>,
    /// The steps that have names.
    pub made: Vec<(Word, u32, u8)>,
}

/// `None` for a rule whose conditions can never hold.
pub(super) fn compile(name: RuleName, tokens: &[Token], vocabulary: &Vocabulary) -> Result<Option<Rule>, Mistake> {
    let mut compiler = Compiler {
        vocabulary,
        tokens,
        at: 0,
        nodes: Vec::with_capacity(8),
        conditions: Vec::new(),
        variables: Vec::with_capacity(8),
        postponed: Vec::new(),
        steps: Vec::new(),
        made: Vec::new(),
    };
    compiler.pattern(0, 0)?;
    if compiler.nodes[0].op.is_none() {
        return Err(tokens[0].mistake("a rule must start with an operation"));
    }
    let end = compiler.at;
    for (start, actual, kind) in std::mem::take(&mut compiler.postponed) {
        compiler.at = start;
        let wanted = compiler.expression(kind)?;
        if ![",", "]", "}"].iter().any(|mark| compiler.peek().is(mark)) {
            return Err(compiler.peek().mistake("expected the end of the expression"));
        }
        compiler.conditions.push(actual.equal(wanted));
    }
    compiler.at = end;
    while compiler.eat("&&") {
        compiler.condition()?;
    }
    if compiler.peek().is("||") {
        return Err(compiler.peek().mistake("put parentheses around a condition with ||"));
    }
    compiler.expect("=>")?;
    let outcome = compiler.outcome()?;
    if compiler.at < tokens.len() {
        return Err(compiler.peek().mistake("expected the end of the rule"));
    }
    compiler.conditions.retain(|condition| !matches!(condition, Expr::Constant(Datum::Boolean(true))));
    if compiler.conditions.iter().any(|condition| matches!(condition, Expr::Constant(_))) {
        return Ok(None);
    }
    let commuting = compiler.commuting();
    if commuting.count_ones() > MOST_COMMUTING {
        return Err(tokens[0].mistake(format!("a pattern may hold at most {MOST_COMMUTING} operations that commute")));
    }
    let Compiler { nodes, conditions, steps, .. } = compiler;
    let (nodes, conditions, steps) = (nodes.into(), conditions.into(), steps.into());
    Ok(Some(Rule { name, digest: 0, nodes, commuting, conditions, steps, outcome }))
}

impl Compiler<'_> {
    pub(super) fn peek(&self) -> Token {
        self.peek_at(0)
    }

    pub(super) fn peek_at(&self, ahead: usize) -> Token {
        let end = || Token { word: Word::Mark(""), ..self.tokens[self.tokens.len() - 1] };
        self.tokens.get(self.at + ahead).copied().unwrap_or_else(end)
    }

    pub(super) fn advance(&mut self) -> Token {
        let token = self.peek();
        self.at += 1;
        token
    }

    pub(super) fn eat(&mut self, mark: &str) -> bool {
        let found = self.tokens.get(self.at).is_some_and(|token| token.is(mark));
        self.at += usize::from(found);
        found
    }

    pub(super) fn expect(&mut self, mark: &str) -> Result<(), Mistake> {
        if self.eat(mark) { Ok(()) } else { Err(self.peek().mistake(format!("expected {mark}"))) }
    }

    /// What a variable or constant stands for.
    pub(super) fn meaning(&self, token: Token) -> Option<(Expr, Kind)> {
        let Word::Name(name) = token.word else { return None };
        match self.variables.iter().find(|variable| variable.0 == name && variable.1 == token.scope) {
            Some((_, _, expr, kind)) => Some((expr.clone(), *kind)),
            None if name == "root" => Some((Expr::Node(0), Kind::Value)),
            None => self.vocabulary.constants.get(&name).map(|&(datum, kind)| (Expr::Constant(datum), kind)),
        }
    }

    /// Defines the name as `expr`, or requires the two to be equal if it has a meaning already.
    fn bind(&mut self, token: Token, expr: Expr, kind: Kind) -> Result<(), Mistake> {
        match (token.word, self.meaning(token)) {
            (_, Some((earlier, found))) if found == kind => self.conditions.push(earlier.equal(expr)),
            (_, Some((_, found))) => return Err(mismatch(token, kind, found)),
            (Word::Name(name), None) if name == "_" => {}
            (Word::Name(name), None) if !name.starts_with(|c: char| c.is_ascii_uppercase()) => {
                self.variables.push((name, token.scope, expr, kind));
            }
            (Word::Name(name), None) => return Err(token.mistake(format!("{name} is not defined"))),
            _ => return Err(token.mistake("expected a name or a pattern")),
        }
        Ok(())
    }

    pub(super) fn operation(&mut self) -> Result<(Op, &'static OpInfo), Mistake> {
        let token = self.advance();
        let Word::Name(name) = token.word else { return Err(token.mistake("expected an operation")) };
        match self.vocabulary.op_names.get(&name) {
            None => Err(token.mistake(format!("no operation is named {name}"))),
            Some(&Op::Copy) => Err(token.mistake("rules do not see copies: write the operand alone")),
            Some(&op) => Ok((op, self.vocabulary.ops.info(op))),
        }
    }

    /// Takes the bracket that opens an `imm` or an `aux`, if it is there and the operation has that part.
    pub(super) fn opens(&mut self, bracket: &str, info: &OpInfo) -> Result<bool, Mistake> {
        let (allowed, part) = match bracket {
            "[" => (info.flags.contains(OpFlags::IMM), "number"),
            _ => (info.aux != AuxKind::None, "aux"),
        };
        if !allowed && self.peek().is(bracket) {
            return Err(self.peek().mistake(format!("{} has no {part}", info.name)));
        }
        Ok(self.eat(bracket))
    }

    fn pattern(&mut self, parent: u8, index: u8) -> Result<(), Mistake> {
        if self.nodes.len() == MOST_NODES {
            return Err(self.peek().mistake(format!("a pattern may hold at most {MOST_NODES} values")));
        }
        let node = self.nodes.len() as u8;
        self.nodes.push(Node { parent, index, op: None, types: TypeSet::ANY, listed: 0, is_open: false });
        loop {
            if self.eat("(") {
                return self.operation_pattern(node);
            }
            if self.eat("<") {
                return self.type_pattern(node);
            }
            let name = self.advance();
            self.bind(name, Expr::Node(node), Kind::Value)?;
            if !self.eat(":") {
                return Ok(());
            }
        }
    }

    fn operation_pattern(&mut self, node: u8) -> Result<(), Mistake> {
        let start = self.peek();
        let (op, info) = self.operation()?;
        if self.eat("<") {
            self.type_pattern(node)?;
        }
        if self.opens("[", info)? {
            let first = self.skip_part();
            if self.eat(",") {
                self.part_pattern(first, Expr::FirstImmOf(node), Kind::Number)?;
                let second = self.skip_part();
                self.part_pattern(second, Expr::SecondImmOf(node), Kind::Number)?;
            } else {
                self.part_pattern(first, Expr::ImmOf(node), Kind::Number)?;
            }
            self.expect("]")?;
        }
        if self.opens("{", info)? {
            let part = self.skip_part();
            self.part_pattern(part, Expr::AuxOf(node), Kind::Aux)?;
            self.expect("}")?;
        }
        let (mut listed, mut is_open) = (0, false);
        while !self.eat(")") {
            if self.eat("...") {
                is_open = true;
                self.expect(")")?;
                break;
            }
            self.pattern(node, listed)?;
            listed += 1;
        }
        if let Some(arity) = info.arity.filter(|&arity| listed > arity || listed < arity && !is_open) {
            return Err(start.mistake(format!("{} takes {arity} operands", info.name)));
        }
        let own = &mut self.nodes[usize::from(node)];
        (own.op, own.listed, own.is_open) = (Some(op), listed, is_open);
        Ok(())
    }

    /// What follows a `<`.
    fn type_pattern(&mut self, node: u8) -> Result<(), Mistake> {
        let set_named = |token: Token| match token.word {
            Word::Name(name) => self.vocabulary.type_sets.get(&name).copied(),
            _ => None,
        };
        if set_named(self.peek()).is_none() {
            let name = self.advance();
            self.bind(name, Expr::TypeOf(node), Kind::Type)?;
            if !self.eat(":") {
                return self.expect(">");
            }
        }
        let mut types = TypeSet::EMPTY;
        loop {
            let token = self.advance();
            types = types.or(set_named(token).ok_or_else(|| token.mistake("expected a type"))?);
            if !self.eat(",") {
                let own = &mut self.nodes[usize::from(node)];
                own.types = own.types.and(types);
                return self.expect(">");
            }
        }
    }

    /// Passes over a number or an aux in a pattern, and gives its place.
    fn skip_part(&mut self) -> std::ops::Range<usize> {
        let (start, mut depth) = (self.at, 0);
        loop {
            match self.peek().word {
                Word::Mark("]" | "}" | "") => break,
                Word::Mark(",") if depth == 0 => break,
                Word::Mark("(") => depth += 1,
                Word::Mark(")") => depth -= 1,
                _ => {}
            }
            self.at += 1;
        }
        start..self.at
    }

    fn part_pattern(&mut self, part: std::ops::Range<usize>, actual: Expr, kind: Kind) -> Result<(), Mistake> {
        match self.tokens[part.clone()] {
            [name @ Token { word: Word::Name(_), .. }] => self.bind(name, actual, kind)?,
            _ => self.postponed.push((part.start, actual, kind)),
        }
        Ok(())
    }

    fn condition(&mut self) -> Result<(), Mistake> {
        let start = self.peek();
        if matches!(start.word, Word::Name(_)) && self.peek_at(1).is("=") {
            self.at += 2;
            let (expr, kind) = self.any_expression(COMPARISON)?;
            return self.bind(start, expr, kind);
        }
        let (mut expr, kind) = self.any_expression(COMPARISON)?;
        // A macro that defines its parameter tests it when given an expression.
        if self.eat("=") {
            expr = expr.equal(self.expression_from(COMPARISON, kind)?);
        } else if kind != Kind::Boolean {
            return Err(mismatch(start, Kind::Boolean, kind));
        }
        self.conditions.push(expr);
        Ok(())
    }

    /// Exchanging two operands gains nothing if the rule asks nothing of either.
    fn commuting(&self) -> u64 {
        let mut examined = 0u64;
        self.conditions.iter().for_each(|condition| condition.for_each_node(&mut |node| examined |= 1 << node));
        let mut commuting = 0;
        for (number, node) in self.nodes.iter().enumerate().skip(1) {
            let is_examined = node.op.is_some() || node.types != TypeSet::ANY || examined >> number & 1 != 0;
            let parent = &self.nodes[usize::from(node.parent)];
            let commutes = parent.op.is_some_and(|op| self.vocabulary.ops.info(op).flags.contains(OpFlags::COMMUTES));
            commuting |= u64::from(commutes && parent.listed >= 2 && node.index < 2 && is_examined) << node.parent;
        }
        commuting
    }
}
