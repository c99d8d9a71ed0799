//! Says when a result can stand for the root.

use ingot_ssa::checked::TypeSet;
use ingot_ssa::{Op, Ty};

use super::Case;
use crate::symbolic::{Access, Demand, Id, Run, Side, Stop};
use crate::term::{Role, Term, ones};

pub(crate) struct Goal {
    /// What a proof must show.
    pub whole: Term,
    /// A part of that. Where it fails the rule is surely wrong.
    pub firm: Term,
    /// That the two sides have the same value.
    pub same: Term,
    /// For a root that is a state of memory: any address, with its byte on both sides.
    pub byte: Option<[Term; 3]>,
}

impl Default for Goal {
    /// That of a malformed result.
    fn default() -> Self {
        Self { whole: Term::FALSE, firm: Term::FALSE, same: Term::FALSE, byte: None }
    }
}

/// The bits of a folded operation's kind that its users depend on.
const KIND_BITS: u32 = 4;

impl Case<'_> {
    pub(super) fn compare(&mut self) -> Run<Goal> {
        // Any address will do, and beside one that is written most distances are plain.
        let (root, distance) = (self.root(), self.state.terms.variable(64, Role::Other));
        let written = self.state.accesses.iter().find(|access| access.writes).or(self.state.accesses.first());
        let address =
            written.map(|access| access.address).map_or(distance, |start| self.state.terms.add(start, distance));
        self.check_accesses(address)?;
        let Some(result) = self.result else {
            let panics = self.state.part(root, 0);
            let passes = self.state.terms.is_zero(panics);
            return Ok(Goal { whole: passes, firm: passes, same: passes, byte: None });
        };
        self.check_kind(result)?;
        let types = self.state.possible(self.state[root].ty);
        let has_widths = types.single().is_none() && types.without(TypeSet::IN_INT_REGISTERS) == TypeSet::EMPTY;
        let is_instruction = self.state[root].op.is_some_and(|op| !op.is_generic() && !self.state.theory.is_folded(op));
        self.is_for_all_widths = has_widths && is_instruction && self.state.choices.choose_shortcut();
        let (mut exact, mut rough, mut is_open) = (Vec::new(), Vec::new(), Vec::new());
        for reading in [root].into_iter().chain(self.other_readings.clone()) {
            let same = self.same(reading, result, address)?;
            exact.push(same.0);
            rough.push(same.1);
            if reading != root && self.state[reading].operands.len() == self.state[root].operands.len() {
                let agrees = self.same(root, reading, address)?.1;
                is_open.push(self.state.terms.not(agrees));
            }
        }
        let byte = self.state[root].memory.map(|_| {
            let [old, new] = [root, result].map(|id| self.byte_in(id, address));
            [address, old, new]
        });
        let (defined, state) = (self.state[result].defined, &mut self.state);
        let [exact, rough, is_open] = [exact, rough, is_open].map(|readings| state.terms.any(readings));
        let [same, rough] = [exact, rough].map(|same| state.terms.and(same, defined));
        let [needs, expectations, cautions] = [Demand::Need, Demand::Expectation, Demand::Caution].map(|demand| {
            state.terms.all(state.obligations.iter().filter(|it| it.demand == demand).map(|it| it.holds))
        });
        let may_be_same = state.terms.or(rough, is_open);
        let is_sound = state.terms.and(may_be_same, needs);
        let firm = state.terms.implies(expectations, is_sound);
        Ok(Goal { whole: state.terms.all([same, needs, expectations, cautions]), firm, same, byte })
    }

    /// A new read may fault, and a new write may race.
    fn check_accesses(&mut self, address: Term) -> Run<()> {
        let (old, new): (Vec<Access>, Vec<Access>) =
            self.state.accesses.iter().partition(|it| it.side == Side::Pattern);
        for access in new {
            let allowed = old.iter().filter(|it| it.writes || !access.writes);
            if allowed.clone().any(|it| (it.when, it.address, it.size) == (access.when, access.address, access.size)) {
                continue;
            }
            let before: Vec<Term> = allowed.map(|&it| self.state.touches(it, address)).collect();
            let (before, now) = (self.state.terms.any(before), self.state.touches(access, address));
            let (holds, verb) = (self.state.terms.implies(now, before), if access.writes { "write" } else { "read" });
            self.state.demand(holds, Demand::Need, || format!("it {verb}s a byte that the pattern does not {verb}"))?;
        }
        Ok(())
    }

    /// The root's users go by its type, and by whether it is folded.
    fn check_kind(&mut self, result: Id) -> Run<()> {
        let (root, state) = (self.root(), &mut self.state);
        match (state.is_folded(root), state.is_folded(result)) {
            (true, true) => return Ok(()),
            (false, false) => {}
            (true, false) => return Err(Stop::Fault("it is no part of an instruction, as the root is".into())),
            (false, true) => return Err(Stop::Fault("it may be a part of an instruction, and has no register".into())),
        }
        if state.are_same_type(state[root].ty, state[result].ty) {
            return Ok(());
        }
        let [old, new] = [root, result].map(|id| state.type_of(id));
        let message = format!("it has the type {}, not {}", new.name(), old.name());
        let both_in = |types: TypeSet| types.contains(old) && types.contains(new);
        match state.theory.is_selection {
            // An integer is no root for the collector.
            true if both_in(TypeSet::WORD) && new == Ty::Ptr => Ok(()),
            true if both_in(TypeSet::IN_INT_REGISTERS) => self.caution(Term::FALSE, &message),
            _ => Err(Stop::Fault(message)),
        }
    }

    fn byte_in(&mut self, id: Id, address: Term) -> Term {
        let memory = self.state.memory_of(id);
        self.state.byte_at(memory, address)
    }

    /// Whether the two are the same, and whether they are but for the bits of NaNs.
    fn same(&mut self, old: Id, new: Id, address: Term) -> Run<(Term, Term)> {
        let ty = if self.state.is_folded(old) || self.is_for_all_widths { Ty::Tuple } else { self.state.type_of(old) };
        let same = match ty {
            Ty::Mem => {
                let [old_byte, new_byte] = [old, new].map(|id| self.byte_in(id, address));
                let bytes = self.state.terms.eq(old_byte, new_byte);
                let mut results = self.same_parts(old, new);
                if results != Term::TRUE && self.state.theory.vocabulary.helper_named("has_result".into()).is_some() {
                    let is_used = self.state.ask("has_result", self.root())?;
                    results = self.state.terms.implies(is_used, results);
                }
                self.state.terms.and(bytes, results)
            }
            Ty::Void if self.state[old].op == Some(Op::If) => {
                let [old, new] = [old, new].map(|id| self.state.part(id, 0));
                let same = self.state.terms.eq(old, new);
                if self.swaps_successors() { self.state.terms.not(same) } else { same }
            }
            Ty::Tuple | Ty::Void => self.same_parts(old, new),
            Ty::Flags => return self.same_flags(old, new).map(|same| (same, same)),
            _ => {
                let computed = self.nodes.iter().find_map(|&id| self.state[id].inexact).filter(|_| ty.is_float());
                return Ok(self.same_data(old, new, computed.map(|_| ty.bits()).or(self.state[old].inexact)));
            }
        };
        Ok((same, same))
    }

    fn same_parts(&mut self, old: Id, new: Id) -> Term {
        let mut same = Term::TRUE;
        for number in 0..if self.is_for_all_widths { 1 } else { self.state[old].parts.len() } {
            let width = if number == 0 && self.state[old].is_folded == Some(true) { KIND_BITS } else { 64 };
            let [old, new] = [old, new].map(|id| {
                let word = self.state.part(id, number);
                self.state.terms.low(word, width)
            });
            let equal = self.state.terms.eq(old, new);
            same = self.state.terms.and(same, equal);
        }
        same
    }

    fn same_flags(&mut self, old: Id, new: Id) -> Run<Term> {
        let (words, terms) = ([old, new].map(|id| self.state.part(id, 0)), &mut self.state.terms);
        let (mut same, mut kept) = (Vec::new(), Vec::new());
        for number in 0..8 {
            let [[old, new], [was_meant, is_meant]] =
                [number, 8 + number].map(|at| words.map(|word| terms.extract(word, at, 1)));
            let (equal, both_meant) = (terms.eq(old, new), terms.and(was_meant, is_meant));
            same.push(terms.implies(both_meant, equal));
            kept.push(terms.implies(was_meant, is_meant));
        }
        let [same, kept] = [same, kept].map(|bits| terms.all(bits));
        self.caution(kept, "it leaves flags undefined that the root's users may read").map(|()| same)
    }

    /// As `same`. `inexact` is the width of floats among which any NaN will do.
    pub(super) fn same_data(&mut self, old: Id, new: Id, inexact: Option<u32>) -> (Term, Term) {
        let ty = self.state.type_of(old);
        let float_width = inexact.filter(|_| ty.in_float_register()).or(ty.is_float().then(|| ty.bits()));
        let (width, mut exact, mut rough) =
            (float_width.unwrap_or(ty.bits()).min(ty.bits()).min(64), Vec::new(), Vec::new());
        for start in (0..ty.bits()).step_by(width as usize) {
            let lanes = [old, new].map(|id| {
                let word = self.state.part(id, start as usize / 64);
                self.state.terms.extract(word, start % 64, width)
            });
            let terms = &mut self.state.terms;
            let equal = terms.eq(lanes[0], lanes[1]);
            let mut are_nans = Term::FALSE;
            if float_width.is_some() && equal != Term::TRUE {
                let infinity = terms.constant(width - 1, !ones(if width == 32 { 23 } else { 52 }));
                let each = lanes.map(|lane| {
                    let size = terms.low(lane, width - 1);
                    terms.ult(infinity, size)
                });
                are_nans = terms.all(each);
            }
            rough.push(terms.or(equal, are_nans));
            exact.push(if inexact.is_some() { terms.or(equal, are_nans) } else { equal });
        }
        (self.state.terms.all(exact), self.state.terms.all(rough))
    }
}
