//! The functions that definitions are built from. `docs/adding-a-target.md` lists them.

use ingot_ssa::checked::{Datum, TypeSet};
use ingot_ssa::{BlockId, Function, Intern, Op, Pos, Signature, Symbol, Ty};

use super::interpret::{Frame, Item};
use super::memory::Content;
use super::{Access, Demand, Id, Run, Side, Stop};
use crate::notation::Expr;
use crate::term::{FloatOp, Kind, Role, Rounding, Term};

impl Frame<'_, '_> {
    /// Those that do not simply run their arguments first. `None` for any other.
    pub(super) fn special_form(&mut self, name: &str, args: &[Expr]) -> Run<Option<Item>> {
        Ok(Some(match (name, args) {
            ("if", [condition, first, second]) => self.either(condition, [first, second])?,
            ("lanes", [width, body, total @ ..]) => {
                let width = self.run(width).and_then(|width| self.number(width))?;
                let total = match total {
                    [total] => self.run(total).and_then(|total| self.number(total))?,
                    _ => {
                        let (id, name) = (self.own()?, self.own_name());
                        self.state.require(id, TypeSet::VECTOR, |ty| format!("{name} cannot give <{ty}>"))?;
                        self.state.type_of(id).bits().into()
                    }
                };
                let mut lanes = Vec::new();
                for number in 0..total / width {
                    self.lane = Some((width as u32, number as usize));
                    let word = self.run_for_word(body)?;
                    lanes.push(self.state.terms.low(word, width as u32));
                }
                self.lane = None;
                Item::Vector(self.state.join(&lanes))
            }
            ("fact", [Expr::Name(name), rest @ ..]) => {
                let args = rest.iter().map(|arg| self.run(arg)).collect::<Run<_>>()?;
                let keys = self.keys(args)?;
                Item::Word(self.state.fact(*name, keys, 64))
            }
            ("of_root", [Expr::Name(name)]) => self.of_root(name)?,
            _ => return Ok(None),
        }))
    }

    fn either(&mut self, condition: &Expr, [first, second]: [&Expr; 2]) -> Run<Item> {
        let holds = self.run(condition).and_then(|item| self.truth(item))?;
        let holds = self.state.given(holds);
        if let Some(bit) = self.state.terms.value(holds) {
            return self.run(if bit != 0 { first } else { second });
        }
        let words = |frame: &mut Self, expr| match frame.run(expr)? {
            Item::List(words) => Ok((words, true)),
            item => Ok((vec![frame.word(item)?], false)),
        };
        let fails = self.state.terms.not(holds);
        let arms =
            self.under(holds, |frame| words(frame, first))?.zip(self.under(fails, |frame| words(frame, second))?);
        let ((first, is_list), (second, _)) = arms.expect("both may be taken");
        let words: Vec<Term> = first.iter().zip(second).map(|(&a, b)| self.state.terms.ite(holds, a, b)).collect();
        Ok(if is_list { Item::List(words) } else { Item::Word(words[0]) })
    }

    /// Runs a helper that reads nothing but the root's operation and its `imm`.
    fn of_root(&mut self, name: &str) -> Run<Item> {
        let helper = self.state.theory.vocabulary.helper_named(name.into()).filter(|helper| helper.params.is_empty());
        let (helper, root) = helper.zip(self.state.root).ok_or_else(|| self.unreadable("has no root"))?;
        let mut func = Function::new(Symbol::func(""), Intern::new(Signature::default()), Pos::default());
        let op = self.state[root].op.expect("a root has an operation");
        let value = func.append(BlockId::ENTRY, Pos::default(), op, Ty::Void, &[]);
        func[value].imm = self.number(Item::Word(self.state[root].imm))?;
        self.state.choices.depends_on_variant = true;
        let answer: Datum = helper.call(&func, value, &[]);
        Ok(self.state.of_datum(answer))
    }

    pub(super) fn lane_of(&mut self, id: Id, width: u32, number: usize) -> Run<Term> {
        let name = self.own_name();
        self.state.require(id, TypeSet::IN_FLOAT_REGISTERS, |ty| format!("{name} takes a vector, not <{ty}>"))?;
        self.require_folded(id, false)?;
        let start = number * width as usize;
        let word = self.state.part(id, start / 64);
        let lane = self.state.terms.extract(word, start as u32 % 64, width);
        Ok(self.state.terms.zext(lane, 64))
    }

    /// `text` is that of the arguments. `None` if there is no such function.
    pub(super) fn function(&mut self, name: &str, args: &[Item], text: &str) -> Run<Option<Item>> {
        let word = match (name, args) {
            ("type", &[Item::Value(id)]) => return Ok(Some(Item::Type(self.state[id].ty))),
            ("is_int" | "is_float" | "in_floats", &[Item::Type(ty)]) => {
                let groups = [("is_int", TypeSet::INT), ("is_float", TypeSet::FLOAT)];
                let group = groups.iter().find(|it| it.0 == name).map_or(TypeSet::IN_FLOAT_REGISTERS, |it| it.1);
                let is_among = self.state.is_among(ty, group);
                self.state.terms.word(is_among.into())
            }
            ("bits", [ty]) => self.settled(ty).map(|ty| self.state.terms.word(ty.bits().into()))?,
            ("is_const", &[Item::Value(id)]) => match self.state[id].op {
                Some(op) => self.state.terms.word((op == Op::Const).into()),
                None => self.keys(args.to_vec()).map(|keys| self.state.fact(name.into(), keys, 1))?,
            },
            ("is_folded", &[Item::Value(id)]) => {
                let is_folded = self.state.is_folded(id);
                self.state.terms.word(is_folded.into())
            }
            ("part", &[Item::Value(id), ref number]) => {
                self.require_folded(id, true)?;
                self.number(number.clone()).map(|number| self.state.part(id, number as usize))?
            }
            ("flags", &[Item::Value(id)]) => {
                let name = self.own_name();
                self.state.require(id, TypeSet::of(&[Ty::Flags]), |ty| format!("{name} takes flags, not <{ty}>"))?;
                self.word(Item::Value(id))?
            }
            ("lane", &[Item::Value(id), ref width, ref index]) => {
                let (width, index) = (self.number(width.clone())? as u32, self.word(index.clone())?);
                if let Some(number) = self.state.terms.value(index) {
                    self.lane_of(id, width, number as usize)?
                } else {
                    let count = (self.state.type_of(id).bits().max(128) / width) as usize;
                    let lanes: Vec<Term> = (0..count).map(|it| self.lane_of(id, width, it)).collect::<Run<_>>()?;
                    self.state.nth(index, &lanes)
                }
            }
            ("nth", [index, Item::List(items)]) => {
                self.word(index.clone()).map(|index| self.state.nth(index, items))?
            }
            ("any", []) => self.any(),
            ("branch", [condition]) => {
                let holds = self.truth(condition.clone()).and_then(|holds| self.state.decide(holds))?;
                self.state.terms.word(holds.into())
            }
            ("turns_out", &[Item::Word(word), Item::Word(simpler)]) => {
                let equal = self.state.terms.eq(word, simpler);
                let holds = self.state.decide(equal)?;
                self.state.pinned.extend((holds && self.state.terms.value(word).is_none()).then_some((word, simpler)));
                self.state.terms.word(holds.into())
            }
            ("simplest", &[Item::Word(word)]) => self.state.pinned(word),
            ("one_of" | "chosen", [word, numbers @ ..]) => return self.choice(word, numbers, text).map(Some),
            ("load" | "store" | "clear" | "copy", _) => return self.access(name, args).map(Some),
            ("need" | "expect" | "defined" | "promise" | "unfinished" | "floats" | "inexact" | "ordered", _) => {
                self.statement(name, args, text)?;
                self.state.terms.word(0)
            }
            _ => match self.arithmetic(name, args)? {
                Some(term) => term,
                None => return Ok(None),
            },
        };
        Ok(Some(Item::Word(self.state.terms.zext(word, 64))))
    }

    /// What the root leaves undefined may as well be what the last value of the result does.
    fn any(&mut self) -> Term {
        let state = &mut *self.state;
        let shared =
            (self.value.is_some() && self.value == state.replacement).then(|| state.undefined_in_root.pop_front());
        let word = shared.flatten().unwrap_or_else(|| state.terms.variable(64, Role::Other));
        state.undefined_in_root.extend((self.value == Some(Id(0))).then_some(word));
        word
    }

    /// One of some numbers, or without any the instruction that has this number.
    fn choice(&mut self, word: &Item, numbers: &[Item], text: &str) -> Run<Item> {
        let (theory, name, word) = (self.state.theory, self.own_name(), self.word(word.clone())?);
        if self.path != Term::TRUE && self.state.terms.value(self.state.pinned(word)).is_none() {
            return Err(self.unreadable("chooses a number in a branch"));
        }
        if numbers.is_empty() {
            self.state.choices.depends_on_variant = true;
            let numbers: Vec<i64> = theory.choices.iter().map(|choice| choice.0).collect();
            let found = self.state.one_of(word, &numbers)?;
            let index = found.ok_or_else(|| self.state.malformed(format!("the number of {name} is no instruction")))?;
            self.state.chosen.push(numbers[index]);
            return self.run(&theory.choices[index].2);
        }
        let numbers: Vec<i64> = numbers.iter().map(|item| self.number(item.clone())).collect::<Run<_>>()?;
        match self.state.one_of(word, &numbers)? {
            Some(index) => Ok(Item::Word(self.state.terms.word(numbers[index]))),
            None if self.state.side == Side::Pattern => Err(Stop::Impossible),
            None => Err(Stop::Unknown(format!("{name} is defined only for `one_of({text})`"))),
        }
    }

    fn statement(&mut self, name: &str, args: &[Item], text: &str) -> Run<()> {
        let own = self.own_name();
        let unexpected = |text: &str| format!("{own} is defined only where `{text}`");
        match (name, args) {
            ("ordered", []) => {
                let id = self.own()?;
                (self.state[id].is_ordered, self.has_written) = (true, true);
            }
            ("inexact", [width]) => {
                let width = self.number(width.clone())? as u32;
                self.value.inspect(|&id| self.state[id].inexact = Some(width));
            }
            ("floats", [width]) => {
                let width = self.number(width.clone())?;
                for operand in self.state[self.own()?].operands.clone() {
                    let ty = self.state[operand].ty;
                    let fits = !self.state.is_among(ty, TypeSet::IN_FLOAT_REGISTERS)
                        || i64::from(self.state.settle(ty).bits()) == width;
                    let fits = if fits { Term::TRUE } else { Term::FALSE };
                    self.demand(fits, Demand::Expectation, || {
                        format!("{own} is defined only for floats of {width} bits")
                    })?;
                }
            }
            (_, [condition]) => {
                let holds = self.truth(condition.clone())?;
                let on_path = self.state.terms.implies(self.path, holds);
                match name {
                    "need" => self.demand(holds, Demand::Need, || format!("{own} needs `{text}`"))?,
                    "expect" => self.demand(holds, Demand::Expectation, || unexpected(text))?,
                    "promise" => self.state.assume(on_path)?,
                    "defined" => self.defined = self.state.terms.and(self.defined, on_path),
                    _ => self.state.is_unfinished = self.state.terms.or(self.state.is_unfinished, holds),
                }
            }
            _ => return Err(self.unreadable(&format!("gives `{name}` the wrong arguments"))),
        }
        Ok(())
    }

    fn access(&mut self, name: &str, args: &[Item]) -> Run<Item> {
        let (Some(memory), [address, second, ..]) = (self.memory, args) else {
            return Err(self.unreadable("reaches memory without a state of it"));
        };
        let (address, second) = (self.word(address.clone())?, self.word(second.clone())?);
        let access = Access { side: self.state.side, when: self.path, address, size: second, writes: true };
        let (access, content) = match (name, &args[2..]) {
            ("load", []) => {
                let size = self.number(Item::Word(second))? as usize;
                self.state.accesses.extend(self.value.map(|_| Access { writes: false, ..access }));
                let words = self.state.read_words(memory, address, size);
                return Ok(if size <= 8 { Item::Word(words[0]) } else { Item::Vector(words) });
            }
            ("store", [value]) => {
                let (size, mut words) = (self.number(Item::Word(second))? as usize, vec![self.word(value.clone())?]);
                if let Item::Value(id) = *value {
                    words.extend((1..size / 8).map(|number| self.state.part(id, number)));
                }
                (access, self.state.bytes_of(&words, size))
            }
            ("clear", []) => (access, Content::Zeros),
            ("copy", [size]) => {
                let access = Access { size: self.word(size.clone())?, ..access };
                self.state.accesses.push(Access { address: second, writes: false, ..access });
                (access, Content::CopyOf(second))
            }
            _ => return Err(self.unreadable(&format!("gives `{name}` the wrong arguments"))),
        };
        (self.memory, self.has_written) = (Some(self.state.write(memory, access, content)), true);
        Ok(Item::Word(self.state.terms.word(0)))
    }

    /// The result may have fewer than 64 bits.
    fn arithmetic(&mut self, name: &str, args: &[Item]) -> Run<Option<Term>> {
        const NAMES: [&str; 11] =
            ["zx", "sx", "ult", "udiv", "clz", "ctz", "ones", "flip", "wide_high", "wide_div", "reciprocal"];
        if !NAMES.contains(&name) {
            return self.on_floats(name, args);
        }
        let words: Vec<Term> = args.iter().map(|arg| self.word(arg.clone())).collect::<Run<_>>()?;
        let sizes = match name {
            "zx" | "sx" | "flip" => {
                args[1..].iter().map(|arg| Ok(self.number(arg.clone())? as u32)).collect::<Run<_>>()?
            }
            _ => Vec::new(),
        };
        let terms = &mut self.state.terms;
        Ok(Some(match (name, &words[..], &sizes[..]) {
            ("zx", _, [0]) => terms.word(0),
            ("zx", &[x, _], &[width]) => terms.low(x, width.min(64)),
            ("sx", &[x, _], &[width]) => {
                let low = terms.low(x, width.min(64));
                terms.sext(low, 64)
            }
            ("flip", &[x, _, _], &[unit, group]) => {
                let source = |at: u32| at / group * group + group - unit - at % group;
                let pieces: Vec<Term> =
                    (0..64).step_by(unit as usize).map(|at| terms.extract(x, source(at), unit)).collect();
                self.state.join(&pieces)[0]
            }
            ("ult", &[x, y], _) => terms.ult(x, y),
            ("udiv", &[x, y], _) => terms.udiv(x, y),
            ("clz", &[x], _) => terms.plain(Kind::Clz, 8, &[x]),
            ("ctz", &[x], _) => terms.plain(Kind::Ctz, 8, &[x]),
            ("ones", &[x], _) => {
                let byte = terms.low(x, 8);
                let count = terms.plain(Kind::Ones, 8, &[byte]);
                terms.low(count, 4)
            }
            ("reciprocal", &[power, divisor], _) => terms.plain(Kind::Reciprocal, 64, &[power, divisor]),
            ("wide_high", &[x, y], _) => {
                let [x, y] = [x, y].map(|word| terms.zext(word, 128));
                let product = terms.mul(x, y);
                terms.extract(product, 64, 64)
            }
            ("wide_div", &[high, low, divisor], _) => {
                let (dividend, divisor) = (terms.concat(high, low), terms.zext(divisor, 128));
                let quotient = terms.udiv(dividend, divisor);
                terms.low(quotient, 64)
            }
            _ => return Err(self.unreadable(&format!("gives `{name}` the wrong arguments"))),
        }))
    }

    /// The first argument is the width of the floats.
    fn on_floats(&mut self, name: &str, args: &[Item]) -> Run<Option<Term>> {
        const MODES: [Rounding; 5] = [Rounding::ToEven, Rounding::Down, Rounding::Up, Rounding::ToZero, Rounding::Away];
        let (op, operands) = match (name, args) {
            ("fadd", [_, _, _]) => (FloatOp::Add, &args[1..]),
            ("fmul", [_, _, _]) => (FloatOp::Mul, &args[1..]),
            ("fdiv", [_, _, _]) => (FloatOp::Div, &args[1..]),
            ("fsqrt", [_, _]) => (FloatOp::Sqrt, &args[1..]),
            ("fma", [_, _, _, _]) => (FloatOp::Fma, &args[1..]),
            ("fround", [_, _, mode]) => (FloatOp::Round(MODES[self.number(mode.clone())? as usize]), &args[1..2]),
            ("convert", [_, _, _]) => (FloatOp::Convert, &args[2..]),
            ("from_signed", [_, _]) => (FloatOp::FromSigned, &args[1..]),
            ("from_unsigned", [_, _]) => (FloatOp::FromUnsigned, &args[1..]),
            ("truncate_signed", [_, _]) => (FloatOp::ToSigned, &args[1..]),
            ("truncate_unsigned", [_, _]) => (FloatOp::ToUnsigned, &args[1..]),
            _ => return Ok(None),
        };
        let width = self.number(args[0].clone())? as u32;
        let (from, to) = match op {
            FloatOp::Convert => (width, self.number(args[1].clone())? as u32),
            FloatOp::FromSigned | FloatOp::FromUnsigned => (64, width),
            FloatOp::ToSigned | FloatOp::ToUnsigned => (width, 64),
            _ => (width, width),
        };
        if ![from, to].iter().all(|width| matches!(width, 32 | 64)) {
            return Err(self.state.malformed(format!("{} has no floats of {width} bits", self.own_name())));
        }
        let mut floats = Vec::new();
        for operand in operands {
            let word = self.word(operand.clone())?;
            floats.push(self.state.terms.low(word, from));
        }
        let is_exact =
            matches!(op, FloatOp::FromSigned | FloatOp::FromUnsigned | FloatOp::ToSigned | FloatOp::ToUnsigned);
        self.value.filter(|_| !is_exact).inspect(|&id| self.state[id].inexact = Some(to));
        Ok(Some(self.state.terms.make(Kind::Float(op), to, &floats)))
    }
}
