//! Runs the text of a definition. Every number in it is a word of 64 bits, and a truth value is 0 or 1.

use ingot_ssa::checked::{Datum, Kind as DatumKind};
use ingot_ssa::{OpFlags, Ty};
use ustr::Ustr;

use super::{Id, Memory, Run, Side, State, Stop, TypeVar};
use crate::notation::Expr;
use crate::term::{Kind, Role, Term, call_plain};

/// What an expression gives.
#[derive(Clone, Debug)]
pub(crate) enum Item {
    Word(Term),
    Type(TypeVar),
    Value(Id),
    List(Vec<Term>),
    Vector(Vec<Term>),
}

/// The run of one operation's definition, or of a helper in a rule.
pub(super) struct Frame<'s, 'a> {
    pub state: &'s mut State<'a>,
    /// `None` in a helper, which has no effects.
    pub value: Option<Id>,
    /// The conditions of the branches that are being run.
    pub path: Term,
    pub defined: Term,
    pub memory: Option<Memory>,
    pub has_written: bool,
    pub names: Vec<(Ustr, Item)>,
    /// Where the names of the innermost definition start.
    scope: usize,
    /// The width and the number of the lane that is being computed.
    pub lane: Option<(u32, usize)>,
}

impl<'a> State<'a> {
    /// Calls one of a rule's helpers. Outside the domain of its definition it gives anything.
    pub(crate) fn call_helper(&mut self, name: Ustr, args: Vec<Item>) -> Run<Item> {
        let mut frame = Frame::new(self, None);
        let (item, defined) = (frame.call(name, args, "")?, frame.defined);
        Ok(if self.decide(defined)? { item } else { Item::Word(self.terms.variable(64, Role::Other)) })
    }

    /// Whether a helper says yes.
    pub(crate) fn ask(&mut self, name: &str, id: Id) -> Run<Term> {
        let answer = self.call_helper(name.into(), vec![Item::Value(id)])?;
        Frame::new(self, None).truth(answer)
    }

    pub(crate) fn of_datum(&mut self, datum: Datum) -> Item {
        match datum {
            Datum::Type(ty) => Item::Type(self.fixed_type(ty)),
            Datum::Number(number) => Item::Word(self.terms.word(number)),
            Datum::Boolean(holds) => Item::Word(self.terms.word(holds.into())),
            // The only one that a rule can name is `none`.
            Datum::Aux(_) | Datum::Value(_) => Item::Word(self.terms.word(0)),
        }
    }

    /// An operator that rules have too, but for `&&` and `||`.
    pub(crate) fn operator(&mut self, mark: &str, a: Term, b: Term) -> Term {
        let terms = &mut self.terms;
        let result = match mark {
            "+" => terms.add(a, b),
            "-" => terms.sub(a, b),
            "*" => terms.mul(a, b),
            "/" => terms.sdiv(a, b),
            "%" => {
                let quotient = terms.sdiv(a, b);
                let multiple = terms.mul(quotient, b);
                terms.sub(a, multiple)
            }
            "&" => terms.and(a, b),
            "|" => terms.or(a, b),
            "^" => terms.xor(a, b),
            "&^" => {
                let inverse = terms.not(b);
                terms.and(a, inverse)
            }
            "<<" => terms.shift(Kind::Shl, a, b),
            ">>" => terms.shift(Kind::AShr, a, b),
            ">>>" => terms.shift(Kind::LShr, a, b),
            "==" | "!=" => terms.eq(a, b),
            "<" | ">=" => terms.slt(a, b),
            ">" | "<=" => terms.slt(b, a),
            _ => unreachable!("{mark} is no operator"),
        };
        let result = if matches!(mark, "!=" | ">=" | "<=") { terms.not(result) } else { result };
        terms.zext(result, 64)
    }
}

impl<'s, 'a> Frame<'s, 'a> {
    pub(super) fn new(state: &'s mut State<'a>, value: Option<Id>) -> Self {
        let takes_memory =
            |&id: &Id| state[id].op.is_some_and(|op| state.theory.ops.info(op).flags.contains(OpFlags::MEMORY));
        let memory = value.or(state.root).filter(takes_memory).and_then(|id| state[id].operands.last().copied());
        let memory = memory.map(|id| state.memory_of(id));
        let (path, defined) = (Term::TRUE, Term::TRUE);
        Self { state, value, path, defined, memory, has_written: false, names: Vec::new(), scope: 0, lane: None }
    }

    pub(super) fn own_name(&self) -> &'static str {
        self.value.map_or("a helper", |id| self.state.name_of(id))
    }

    pub(super) fn unreadable(&self, what: &str) -> Stop {
        Stop::Unknown(format!("the definition of {} {what}", self.own_name()))
    }

    pub(super) fn own(&self) -> Run<Id> {
        self.value.ok_or_else(|| self.unreadable("is for operations only"))
    }

    /// An operand's register. An operation that reads one takes nothing folded there.
    pub(super) fn word(&mut self, item: Item) -> Run<Term> {
        match item {
            Item::Word(word) => Ok(word),
            Item::Type(ty) => {
                let ty = self.state.settle(ty);
                Ok(self.state.terms.word(ty as i64))
            }
            Item::Value(id) => {
                self.require_folded(id, false)?;
                Ok(self.state.part(id, 0))
            }
            Item::List(_) | Item::Vector(_) => Err(self.unreadable("takes a list for a number")),
        }
    }

    pub(super) fn require_folded(&mut self, id: Id, is_wanted: bool) -> Run<()> {
        if self.value.is_none() {
            return Ok(());
        }
        if self.state.side == Side::Pattern {
            self.state[id].is_folded.get_or_insert(is_wanted);
        }
        if self.state.is_folded(id) == is_wanted {
            return Ok(());
        }
        let [own, other] = [self.own_name(), self.state.name_of(id)];
        Err(self.state.malformed(match is_wanted {
            true => format!("{own} takes an address or a condition, and {other} may be neither"),
            false => format!("{own} takes a register, and {other} may be a part of an instruction"),
        }))
    }

    pub(super) fn demand(&mut self, holds: Term, demand: super::Demand, message: impl FnOnce() -> String) -> Run<()> {
        let holds = self.state.terms.implies(self.path, holds);
        if self.value.is_some() {
            return self.state.demand(holds, demand, message);
        }
        let holds = self.state.given(holds);
        self.defined = self.state.terms.and(self.defined, holds);
        Ok(())
    }

    pub(super) fn truth(&mut self, item: Item) -> Run<Term> {
        let word = self.word(item)?;
        Ok(self.state.terms.is_set(word))
    }

    pub(super) fn number(&mut self, item: Item) -> Run<i64> {
        let word = self.word(item)?;
        let bits = self.state.terms.value(self.state.pinned(word));
        bits.map(|bits| bits as i64).ok_or_else(|| self.unreadable("needs a number that is not known"))
    }

    pub(super) fn run_for_word(&mut self, expr: &Expr) -> Run<Term> {
        let item = self.run(expr)?;
        self.word(item)
    }

    pub(super) fn run(&mut self, expr: &Expr) -> Run<Item> {
        let word = match expr {
            Expr::Number(number) => self.state.terms.word(*number),
            Expr::Name(name) => return self.look_up(*name),
            Expr::Call(name, args, text) => {
                if let Some(item) = self.special_form(name, args)? {
                    return Ok(item);
                }
                let args = args.iter().map(|arg| self.run(arg)).collect::<Run<_>>()?;
                return self.call(*name, args, text);
            }
            Expr::Unary(mark, operand) => {
                let (operand, terms) = (self.run_for_word(operand)?, &mut self.state.terms);
                let result = match *mark {
                    "-" => terms.neg(operand),
                    "^" => terms.not(operand),
                    _ => terms.is_zero(operand),
                };
                terms.zext(result, 64)
            }
            Expr::Binary(mark @ ("&&" | "||"), sides) => {
                let (first, is_and) = (self.run(&sides[0])?, *mark == "&&");
                let first = self.truth(first)?;
                let goes_on = if is_and { first } else { self.state.terms.not(first) };
                let second = self.under(goes_on, |frame| frame.run(&sides[1]).and_then(|item| frame.truth(item)))?;
                let kind = if is_and { Kind::And } else { Kind::Or };
                let both = second.map_or(first, |second| self.state.terms.make(kind, 1, &[first, second]));
                self.state.terms.zext(both, 64)
            }
            Expr::Binary(mark, sides) => {
                let (a, b) = (self.run_for_word(&sides[0])?, self.run_for_word(&sides[1])?);
                self.state.operator(mark, a, b)
            }
            Expr::List(items) => {
                return items.iter().map(|it| self.run_for_word(it)).collect::<Run<_>>().map(Item::List);
            }
            Expr::Steps(steps) => {
                let (outer, mut last) = (self.names.len(), Item::List(Vec::new()));
                for (name, step) in steps {
                    last = self.run(step)?;
                    self.names.extend(name.map(|name| (name, last.clone())));
                }
                self.names.truncate(outer);
                return Ok(last);
            }
        };
        Ok(Item::Word(word))
    }

    /// Does the work of a branch. `None` if it is never taken.
    pub(super) fn under<T>(&mut self, condition: Term, work: impl FnOnce(&mut Self) -> Run<T>) -> Run<Option<T>> {
        if condition == Term::FALSE {
            return Ok(None);
        }
        let outer = self.path;
        self.path = self.state.terms.and(outer, condition);
        let result = work(self)?;
        self.path = outer;
        Ok(Some(result))
    }

    /// The inputs, without the memory state.
    fn operands(&self) -> Run<&[Id]> {
        let operands = &self.state[self.own()?].operands;
        Ok(&operands[..operands.len() - usize::from(self.memory.is_some())])
    }

    fn operand(&self, index: usize) -> Run<Id> {
        let found = self.operands()?.get(index).copied();
        found.ok_or_else(|| {
            self.state.malformed(format!("{} has too few operands for its instruction", self.own_name()))
        })
    }

    fn look_up(&mut self, name: Ustr) -> Run<Item> {
        if let Some((_, item)) = self.names[self.scope..].iter().rev().find(|(own, _)| *own == name) {
            return Ok(item.clone());
        }
        let word = match (name.as_bytes(), self.lane) {
            (&[letter @ b'a'..=b'd'], _) => return self.operand((letter - b'a').into()).map(Item::Value),
            (&[letter @ b'x'..=b'z'], Some((width, number))) => {
                self.lane_of(self.operand((letter - b'x').into())?, width, number)?
            }
            (b"i", Some((_, number))) => self.state.terms.word(number as i64),
            (b"imm", _) => self.state.pinned(self.state[self.own()?].imm),
            (b"aux", _) => self.state[self.own()?].aux,
            (b"operands", _) => self.state.terms.word(self.operands()?.len() as i64),
            (b"own", _) => return self.own_type(),
            (b"root", _) => return self.state.root.map(Item::Value).ok_or_else(|| self.unreadable("has no root")),
            _ => match self.state.theory.constant(name) {
                Some(datum) => {
                    let is_plain = matches!(name.as_str(), "true" | "false" | "in_selection");
                    self.state.choices.depends_on_variant |= matches!(datum, Datum::Boolean(_)) && !is_plain;
                    return Ok(self.state.of_datum(datum));
                }
                None => return self.call(name, Vec::new(), ""),
            },
        };
        Ok(Item::Word(word))
    }

    /// An operation that looks at its own type gives data.
    pub(super) fn own_type(&mut self) -> Run<Item> {
        let (id, name) = (self.own()?, self.own_name());
        self.state.require(id, ingot_ssa::checked::TypeSet::DATA, |ty| format!("{name} cannot give <{ty}>"))?;
        Ok(Item::Type(self.state[id].ty))
    }

    pub(super) fn call(&mut self, name: Ustr, args: Vec<Item>, text: &str) -> Run<Item> {
        let theory = self.state.theory;
        if let Some(definition) = theory.named(name, args.len()) {
            let outer = (std::mem::replace(&mut self.scope, self.names.len()), self.names.len());
            self.names.extend(definition.params.iter().copied().zip(args));
            let result = self.run(&definition.body)?;
            self.scope = outer.0;
            self.names.truncate(outer.1);
            return Ok(result);
        }
        if let Some(item) = self.function(&name, &args, text)? {
            return Ok(item);
        }
        let helper = theory.vocabulary.helper_named(name).filter(|helper| helper.params.len() == args.len());
        let helper = helper.ok_or_else(|| self.unreadable(&format!("uses `{name}`, which is not defined")))?;
        let width = match helper.result {
            DatumKind::Boolean => 1,
            DatumKind::Number => 64,
            _ => return Err(Stop::Unknown(format!("the helper `{name}` has no definition"))),
        };
        let takes_numbers = helper.params.iter().all(|kind| !matches!(kind, DatumKind::Value | DatumKind::Aux));
        let args = self.keys(args)?;
        let known: Option<Vec<u128>> = args.iter().map(|&arg| self.state.terms.value(arg)).collect();
        let answer = match known {
            _ if helper.reads_site || !takes_numbers => self.state.fact(name, args, width),
            Some(known) => self.state.terms.constant(width, call_plain(helper, &known) as u128),
            None => {
                let helpers = &mut self.state.terms.helpers;
                let number = helpers.iter().position(|known| known.name == name).unwrap_or_else(|| {
                    helpers.push(helper.clone());
                    helpers.len() - 1
                });
                self.state.terms.plain(Kind::Helper(number as u32), width, &args)
            }
        };
        Ok(Item::Word(self.state.terms.zext(answer, 64)))
    }

    /// The arguments of an unknown function. It can tell values apart that are equal.
    pub(super) fn keys(&mut self, args: Vec<Item>) -> Run<Vec<Term>> {
        let key = |arg| match arg {
            Item::Value(id) => Ok(self.state.terms.word(self.state.values[id.0].identity as i64)),
            _ => self.word(arg),
        };
        args.into_iter().map(key).collect()
    }

    pub(super) fn settled(&mut self, item: &Item) -> Run<Ty> {
        match *item {
            Item::Type(ty) => Ok(self.state.settle(ty)),
            _ => Err(self.unreadable("takes a number for a type")),
        }
    }
}
