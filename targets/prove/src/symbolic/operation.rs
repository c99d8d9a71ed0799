//! Runs one operation: checks its types, runs its definition, and leaves the bits above its width open.

use ingot_ssa::checked::{OperandType, TypeSet, mixes_words, typing};
use ingot_ssa::{Op, OpFlags, Ty};
use ingot_targets::Traits;

use super::interpret::{Frame, Item};
use super::{Demand, Id, Run, Side, State, Stop};
use crate::notation::Expr;
use crate::term::{Role, Term};

/// What the users of a narrow value find above it in its register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Upper {
    /// What its definition gives.
    Natural,
    Zeros,
    Sign,
    Ones,
    Any,
}

const LOGIC: TypeSet = TypeSet::INT.or(TypeSet::of(&[Ty::Bool]));

impl State<'_> {
    /// Assumes, or shows, that a value and its operands have types that its operation allows.
    pub(crate) fn check_types(&mut self, id: Id) -> Run<()> {
        let (op, name) = (self[id].op.expect("it has an operation"), self.name_of(id));
        let operands = self[id].operands.clone();
        let Some(classes) = self.theory.vocabulary.classes_of(op) else { return self.check_generic_types(id, op) };
        let fixed =
            [(Traits::GIVES_FLAGS, Ty::Flags), (Traits::GIVES_TUPLE, Ty::Tuple), (Traits::GIVES_MEMORY, Ty::Mem)];
        let fixed = fixed
            .into_iter()
            .chain([(Traits::GIVES_BOOL, Ty::Bool), (Traits::NIL_CHECK, Ty::Void)])
            .find(|it| self.theory.has_trait(op, it.0));
        let given = fixed.map_or(classes.result, |(_, ty)| TypeSet::of(&[ty]));
        self.require(id, given, |ty| format!("{name} cannot give <{ty}>"))?;
        for (index, (&operand, input)) in operands.iter().zip(&classes.inputs).enumerate() {
            // A definition says where it takes flags, and where something folded, whose type does not matter.
            let allowed = match input.types.single() {
                Some(Ty::Flags) => input.types.or(TypeSet::DATA),
                _ if self[operand].is_folded == Some(true) => TypeSet::DATA,
                _ => input.types,
            };
            self.require(operand, allowed, |ty| format!("{name} cannot take <{ty}> as operand {}", index + 1))?;
        }
        Ok(())
    }

    fn check_generic_types(&mut self, id: Id, op: Op) -> Run<()> {
        let (mut typing, name, is_selection) = (typing(op), self.name_of(id), self.theory.is_selection);
        // Rules of selection look through the extension of a count, and take a truth value from the bottom of a word.
        match op {
            Op::Rotl if self.theory.named("has_narrow_counts".into(), 0).is_some() => {
                typing.operands = &[OperandType::Own, OperandType::Of(LOGIC)]
            }
            Op::Trunc if is_selection => typing.result = LOGIC,
            _ => {}
        }
        self.fit(id, typing.result, |ty| format!("{name} cannot give <{ty}>"))?;
        let mut peer = None;
        for (index, (&operand, &class)) in self[id].operands.clone().iter().zip(typing.operands).enumerate() {
            let (allowed, twin) = match class {
                OperandType::Own => (typing.result, Some(id)),
                OperandType::Peer(types) => (types, peer.replace(operand)),
                OperandType::Of(types) => (types, None),
            };
            let describe = |ty: &str| format!("{name} cannot take <{ty}> as operand {}", index + 1);
            if self.side == Side::Pattern {
                self[operand].is_folded.get_or_insert(false);
            }
            self.fit(operand, allowed, describe)?;
            let Some([own, twin]) = twin.map(|twin| [self[operand].ty, self[twin].ty]) else { continue };
            let mixes = mixes_words(op) || is_selection && self.side == Side::Result;
            let has_pointer = [own, twin].iter().any(|&ty| self.possible(ty).contains(Ty::Ptr));
            if mixes && has_pointer && self.is_among(twin, TypeSet::WORD) {
                self.fit(operand, TypeSet::WORD, describe)?;
            } else if self.side == Side::Pattern {
                self.unify(own, twin)?;
            } else if !self.are_same_type(own, twin) {
                self.fit(operand, TypeSet::EMPTY, describe)?;
            }
        }
        Ok(())
    }

    /// As `require`, for a generic operation. In selection it still means something at another width.
    fn fit(&mut self, id: Id, allowed: TypeSet, describe: impl FnOnce(&str) -> String) -> Run<()> {
        if !self.theory.is_selection || self.side == Side::Pattern {
            return self.require(id, allowed, describe);
        }
        if self.is_among(self[id].ty, allowed.widened(&[TypeSet::WORD])) {
            return Ok(());
        }
        let message = describe(self.example_type(id).name());
        let same_registers = allowed.widened(&[TypeSet::IN_INT_REGISTERS, TypeSet::IN_FLOAT_REGISTERS]);
        if allowed != TypeSet::EMPTY && !self.is_among(self[id].ty, same_registers) {
            return Err(Stop::Fault(message));
        }
        self.demand(Term::FALSE, Demand::Caution, || message)
    }

    /// Runs an operation whose types have been checked.
    pub(crate) fn run(&mut self, id: Id, upper: Upper) -> Run<()> {
        let (op, theory) = (self[id].op.expect("it has an operation"), self.theory);
        match op {
            Op::Const => return self.run_constant(id, upper),
            Op::Pick => self.run_pick(id)?,
            _ => {
                let missing = || Stop::Unknown(format!("{} has no definition", theory.ops.info(op).name));
                self.run_definition(id, theory.definition_of(op).ok_or_else(missing)?)?;
            }
        }
        self.check_support(id, op)?;
        if self.side == Side::Result {
            self.check_result(id, upper == Upper::Natural)?;
        }
        self.cover(id, upper);
        Ok(())
    }

    fn run_constant(&mut self, id: Id, upper: Upper) -> Run<()> {
        let (mut word, name) = (self[id].imm, "narrow_constant".into());
        let is_loose = self.theory.named(name, 1).is_some() && upper == Upper::Any;
        if is_loose
            && self.is_among(self[id].ty, TypeSet::NARROW)
            && let Item::Word(loose) = self.call_helper(name, vec![Item::Word(word)])?
        {
            word = loose;
        }
        self[id].parts = [word][..].into();
        if self.theory.is_selection && upper == Upper::Any && self.is_among(self[id].ty, TypeSet::FLOAT) {
            self.cover(id, upper);
        }
        Ok(())
    }

    fn run_pick(&mut self, id: Id) -> Run<()> {
        let tuple = self[id].operands[0];
        self.require(tuple, TypeSet::of(&[Ty::Tuple, Ty::Mem]), |ty| format!("Pick cannot take <{ty}>"))?;
        let count = if self[tuple].op.is_some() { self[tuple].parts.len() as i64 } else { 4 };
        let found = self.one_of(self[id].imm, &(0..count).collect::<Vec<_>>())?;
        let number = found.ok_or_else(|| self.malformed("Pick takes a result that is not there".into()))?;
        let row = self[tuple].op.and_then(|op| self.theory.row(op));
        let allowed = match row {
            Some(row) if number >= row.results.len() => TypeSet::of(&[Ty::Flags]),
            Some(_) => TypeSet::IN_INT_REGISTERS,
            None => TypeSet::DATA.or(TypeSet::of(&[Ty::Flags])),
        };
        self.require(id, allowed, |ty| format!("result {number} of this tuple is no <{ty}>"))?;
        self[id].parts = [self.part(tuple, number)][..].into();
        self[id].defined = self[tuple].defined;
        Ok(())
    }

    pub(crate) fn run_definition(&mut self, id: Id, definition: &Expr) -> Run<()> {
        let (op, name) = (self[id].op.expect("it has an operation"), self.name_of(id));
        let mut frame = Frame::new(self, Some(id));
        let (mut parts, shape) = match frame.run(definition)? {
            Item::List(parts) => (parts, TypeSet::of(&[Ty::Tuple]).or(TypeSet::DATA)),
            Item::Vector(words) => (words, TypeSet::DATA),
            item => (vec![frame.word(item)?], TypeSet::DATA.or(TypeSet::of(&[Ty::Flags]))),
        };
        let Frame { defined, memory, has_written, .. } = frame;
        let is_effect = self.theory.ops.info(op).flags.intersects(OpFlags::CHECK | OpFlags::TERMINATOR);
        if has_written || self.possible(self[id].ty).single() == Some(Ty::Mem) && memory.is_some() && parts.is_empty() {
            self.require(id, TypeSet::of(&[Ty::Mem]), |ty| format!("{name} gives memory, not <{ty}>"))?;
            self[id].memory = memory;
            parts.truncate(if self[id].is_ordered { 1 } else { 0 });
        } else if !is_effect {
            self.require(id, shape, |ty| format!("{name} cannot give <{ty}>"))?;
        }
        if self.theory.is_selection && self.side == Side::Result {
            // The machine goes on with whatever it has computed.
            let defined = self.given(defined);
            for part in parts.iter_mut().filter(|_| defined != Term::TRUE) {
                let anything = self.terms.variable(64, Role::Other);
                *part = self.terms.ite(defined, *part, anything);
            }
            if has_written {
                self.demand(defined, Demand::Need, || format!("{name} is not defined on its operands"))?;
            }
        } else {
            let inherited = self.inherited(id, op);
            self[id].defined = self.terms.and(defined, inherited);
        }
        self[id].parts = parts.into();
        Ok(())
    }

    /// Whether the operands that a value depends on are defined, as the interpreter has it.
    fn inherited(&mut self, id: Id, op: Op) -> Term {
        let operands = self[id].operands.clone();
        let defined: Vec<Term> = operands.iter().map(|&operand| self[operand].defined).collect();
        let all = self.terms.all(defined.clone());
        let is_set = |state: &mut Self, index: usize| {
            let word = state.part(operands[index], 0);
            state.terms.low(word, 1)
        };
        let is_choice =
            self.theory.row(op).is_some_and(|row| matches!(row.inputs, [_, _, last] if last.regs.is_empty()));
        match op {
            _ if all == Term::TRUE => all,
            _ if is_choice => defined[2],
            Op::Select => {
                let holds = is_set(self, 0);
                let arm = self.terms.ite(holds, defined[1], defined[2]);
                self.terms.and(defined[0], arm)
            }
            Op::And | Op::Or if self.type_of(id) == Ty::Bool => {
                let [first, second] = [0, 1].map(|index| {
                    let bit = is_set(self, index);
                    let decides = if op == Op::Or { bit } else { self.terms.not(bit) };
                    self.terms.and(defined[index], decides)
                });
                self.terms.any([all, first, second])
            }
            _ => all,
        }
    }

    /// The vectorizer makes only the operations that the target has.
    fn check_support(&mut self, id: Id, op: Op) -> Run<()> {
        if !op.is_vector() || !self.theory.is_selection {
            return Ok(());
        }
        self.choices.depends_on_variant = true;
        let lane = self.terms.value(self.pinned(self[id].imm)).unwrap_or(0) as u32;
        let is_there = self.theory.target().vector_unit().is_some_and(|unit| unit.has(op, lane));
        let name = self.name_of(id);
        let holds = if is_there { Term::TRUE } else { Term::FALSE };
        self.demand(holds, Demand::Caution, || format!("the target has no {name} [{lane}]"))
    }

    /// Assumes, or shows, what the rest of the compiler takes for granted of a value whose type is known.
    pub(crate) fn check_result(&mut self, id: Id, is_last: bool) -> Run<()> {
        let maker = if self[id].op == Some(Op::Pick) { self[self[id].operands[0]].op } else { self[id].op };
        let has = |state: &Self, traits| maker.is_some_and(|op| state.theory.has_trait(op, traits));
        let claims = Traits::CLEARS_ABOVE_WIDTH | Traits::CLEARS_UPPER_HALF | Traits::FILLS_WITH_SIGN;
        let types = self.possible(self[id].ty);
        // The root's own value is 0 or 1 already.
        let is_as_root = self.side == Side::Result && is_last;
        let matters = types.contains(Ty::Bool) && !is_as_root
            || has(self, claims) && types.and(TypeSet::NARROW) != TypeSet::EMPTY;
        if !matters || self[id].is_folded == Some(true) || self.side == Side::Pattern && types.single().is_none() {
            return Ok(());
        }
        let (ty, name) = (self.type_of(id), self.name_of(id));
        if !TypeSet::NARROW.contains(ty) {
            return Ok(());
        }
        let word = self.part(id, 0);
        let (low, mut conditions) = (self.terms.low(word, ty.bits()), Vec::new());
        if ty == Ty::Bool {
            let rest = self.terms.extract(word, 1, 7);
            conditions.push((self.terms.is_zero(rest), "is neither 0 nor 1"));
        }
        if has(self, Traits::CLEARS_ABOVE_WIDTH) || has(self, Traits::CLEARS_UPPER_HALF) && ty == Ty::I32 {
            let upper = self.terms.extract(word, ty.bits(), 64 - ty.bits());
            conditions.push((self.terms.is_zero(upper), "has bits above its width, which its row says are zero"));
        }
        if has(self, Traits::FILLS_WITH_SIGN) {
            let extended = self.terms.sext(low, 64);
            conditions.push((self.terms.eq(word, extended), "lacks the copies of its sign that its row says it has"));
        }
        for (holds, fault) in conditions {
            let holds = self.terms.implies(self[id].defined, holds);
            self.demand(holds, Demand::Need, || format!("{name} <{}> {fault}", ty.name()))?;
        }
        Ok(())
    }

    fn cover(&mut self, id: Id, upper: Upper) {
        let narrow = TypeSet::NARROW.or(TypeSet::of(&[Ty::F32]));
        if !self.theory.is_selection || upper == Upper::Natural || self[id].is_folded == Some(true) {
            return;
        }
        if !self.is_among(self[id].ty, narrow) {
            return;
        }
        let (width, word) = (self.type_of(id).bits(), self.part(id, 0));
        let low = self.terms.low(word, width);
        let above = match upper {
            Upper::Sign => return self[id].parts[0] = self.terms.sext(low, 64),
            Upper::Zeros => self.terms.constant(64 - width, 0),
            Upper::Ones => self.terms.constant(64 - width, u128::MAX),
            _ => {
                let anything = self.terms.variable(64 - width, Role::Other);
                let natural = self.terms.extract(word, width, 64 - width);
                self.likely.push(self.terms.eq(anything, natural));
                anything
            }
        };
        self[id].parts[0] = self.terms.concat(above, low);
    }
}
