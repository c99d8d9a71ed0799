//! Puts a case's counterexample into words, and has it confirmed by something other than the definitions.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ingot_ssa::{Interpreter, Op, OpFlags, Ty};

use crate::case::Case;
use crate::decide::{Decider, Decision, shrink};
use crate::run::{Bench, Experiment, Layout};
use crate::symbolic::{Demand, Id, State, Stop};
use crate::term::{Model, Term};

/// The bytes that a confirmation can reach.
const REACH: usize = 4096;
/// Where the interpreter puts its first object.
const FIRST_OBJECT: u64 = 1 << 32;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Confirmation {
    Interpreter,
    /// On the processor, or under qemu.
    Execution,
}

#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Counterexample {
    /// The pattern, with numbers for its operands.
    pub matched: String,
    pub operands: Vec<String>,
    /// What it gives.
    pub right: String,
    /// What the rule makes of it. `None` if that is malformed.
    pub made: Option<String>,
    /// What that gives, or what is wrong with it.
    pub wrong: String,
    /// Who else has found that the two differ, or else why nobody has.
    pub confirmation: Result<Confirmation, String>,
    is_fault: bool,
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { matched, right, wrong, .. } = self;
        match &self.made {
            None => write!(f, "{matched} is {right}, but the rule's result is malformed: {wrong}"),
            Some(made) if self.is_fault => write!(f, "{matched} is {right}, and the rule makes it {made}, but {wrong}"),
            Some(made) if made == wrong => write!(f, "{matched} is {right}, but the rule makes it {made}"),
            Some(made) => write!(f, "{matched} is {right}, but the rule makes it {made}, which is {wrong}"),
        }
    }
}

/// Where the experiments of this theory lie if they run one at a time.
pub(crate) fn layout(state: &State) -> Layout {
    Layout { base: if state.theory.is_selection { ingot_link::bare::DATA_ADDRESS } else { FIRST_OBJECT }, reach: REACH }
}

/// That all accesses lie where an experiment can make them, and are aligned.
pub(crate) fn is_within_reach(state: &mut State, layout: Layout) -> Term {
    let terms = &mut state.terms;
    let (base, half) = (terms.word(layout.base as i64), terms.word(layout.reach as i64 / 2));
    let is_atomic = state.values.iter().any(|value| value.is_ordered);
    let mut conditions = Vec::new();
    for access in &state.accesses {
        let offset = terms.sub(access.address, base);
        let low = terms.low(offset, 3);
        conditions.extend([terms.ult(offset, half), terms.ule(access.size, half)]);
        conditions.extend(is_atomic.then(|| terms.is_zero(low)));
    }
    terms.all(conditions)
}

/// `model` meets the premise, and not the firm goal.
pub(crate) fn describe(case: &mut Case, mut model: Model, decider: &mut Decider) -> Counterexample {
    let (goal, layout) = (&case.goal, layout(&case.state));
    let (state, fails) = (&mut case.state, [goal.firm, goal.same]);
    let [is_wrong, differs] = fails.map(|goal| state.terms.not(goal));
    let (is_reached, is_likely) = (is_within_reach(state, layout), state.terms.all(state.likely.clone()));
    // The more of these an example meets, the likelier it is to show when it is run.
    let mut wanted = state.terms.and(state.premise, is_wrong);
    for wish in [differs, is_reached, is_likely] {
        let both = state.terms.and(wanted, wish);
        if state.terms.evaluate(wish, &model) == 0 {
            let Decision::Fails(better) = decider.decide(&mut state.terms, both, Term::FALSE) else { continue };
            model = better;
        }
        wanted = both;
    }
    shrink(&state.terms, wanted, &mut model);

    let (root, speller) = (case.root(), Speller { case, model: &model });
    let broken = case.state.obligations.iter().find(|it| it.demand == Demand::Need && speller.number(it.holds) == 0);
    let fault = match &case.stop {
        Some(Stop::Fault(message)) => Some(message.clone()),
        _ => broken.map(|broken| broken.message.clone()),
    };
    let mut operands = Vec::new();
    let mut example = Counterexample {
        matched: speller.expression(root, None, &mut operands),
        operands: operands.into_iter().map(|(_, text)| text).collect(),
        right: speller.result(root, 1),
        made: match case.result {
            None => case.stop.is_none().then(|| "nothing".into()),
            Some(id) if case.swaps_successors() => {
                Some(format!("swapped {}", speller.expression(id, None, &mut Vec::new())))
            }
            Some(id) => Some(speller.expression(id, None, &mut Vec::new())),
        },
        wrong: case.result.map_or("nothing".into(), |id| speller.result(id, 2)),
        confirmation: Err("the fault is in the form of the result, so there is nothing to run".into()),
        is_fault: fault.is_some() && (case.stop.is_some() || speller.number(case.goal.same) != 0),
    };
    if let Some(fault) = fault.clone().filter(|_| example.is_fault) {
        example.wrong = fault;
    } else if speller.number(is_reached) == 0 {
        example.confirmation = Err("its addresses cannot be made here".into());
    } else if fault.is_some() && case.state.theory.is_selection {
        (example.wrong, example.is_fault) = (fault.unwrap_or_default(), true);
    } else {
        example.confirmation = confirm(case, &model, layout);
    }
    example
}

/// What running a value leaves in memory, or how the interpreter has stopped.
pub(crate) fn observe(
    state: &State,
    experiment: &Experiment,
    layout: Layout,
) -> Result<Result<Vec<u8>, ingot_ssa::Stop>, String> {
    if !state.theory.is_selection {
        let mut interpreter = Interpreter::new(&[]);
        let object = interpreter.allocate(experiment.bytes.clone());
        let ended = interpreter.call(&experiment.func, &[]);
        let after = interpreter.bytes(object, experiment.bytes.len() as u64).expect("it is one object");
        return Ok(ended.map(|_| experiment.outcome(after, layout)));
    }
    let mut bench = Bench::new(state.theory.family, state.theory.level)?;
    catch_unwind(AssertUnwindSafe(|| bench.add(experiment))).map_err(|_| "it cannot be encoded")??;
    Ok(Ok(experiment.outcome(&bench.run()?, layout)))
}

fn confirm(case: &mut Case, model: &Model, layout: Layout) -> Result<Confirmation, String> {
    let (root, is_swapped, state) = (case.root(), case.swaps_successors(), &mut case.state);
    let mut run = |id| {
        let experiment = Experiment::new(state, model, id, layout, "experiment");
        observe(state, &experiment.ok_or("what it takes or gives cannot be observed by itself")?, layout)
    };
    let before = run(root)?;
    let differs = match case.result {
        Some(result) => (run(result)? != before) != is_swapped,
        None => before.is_err(),
    };
    match (differs, state.theory.is_selection) {
        (true, true) => Ok(Confirmation::Execution),
        (true, false) => Ok(Confirmation::Interpreter),
        (false, true) => Err("in this run the undefined bits happened to give the right result".into()),
        (false, false) => {
            Err("the interpreter, whose memory is little-endian and whose symbols are its own, agrees".into())
        }
    }
}

struct Speller<'c, 'a> {
    case: &'c Case<'a>,
    model: &'c Model,
}

impl Speller<'_, '_> {
    fn number(&self, term: Term) -> i64 {
        self.case.state.terms.evaluate(term, self.model) as i64
    }

    fn part(&self, id: Id, number: usize) -> i64 {
        self.case.state[id].parts.get(number).map_or(0, |&part| self.number(part))
    }

    fn data(&self, id: Id) -> String {
        let (ty, bits) = (self.case.state.example_type(id), self.part(id, 0));
        match ty {
            _ if self.case.state[id].is_folded == Some(true) => format!("{:#x}", self.part(id, 1)),
            Ty::F32 => format!("{:?}", f32::from_bits(bits as u32)),
            Ty::F64 => format!("{:?}", f64::from_bits(bits as u64)),
            Ty::Bool if bits as u8 <= 1 => (bits & 1 != 0).to_string(),
            Ty::Bool => (bits as u8).to_string(),
            Ty::Flags => format!("flags:{:#04x}", bits as u8),
            Ty::Mem => "mem".into(),
            Ty::V128 | Ty::V256 | Ty::Tuple => {
                let count = if ty == Ty::Tuple { self.case.state[id].parts.len() } else { ty.size() as usize / 8 };
                format!(
                    "{{{}}}",
                    (0..count).map(|it| format!("{:#x}", self.part(id, it))).collect::<Vec<_>>().join(", ")
                )
            }
            _ => ty.normalize(bits).to_string(),
        }
    }

    /// `side` is 1 for the pattern and 2 for the result.
    fn result(&self, id: Id, side: usize) -> String {
        let (state, value) = (&self.case.state, &self.case.state[id]);
        let is_swapped = side == 2 && self.case.swaps_successors();
        match (state.example_type(id), self.case.goal.byte) {
            _ if self.number(value.defined) == 0 => "undefined".into(),
            (Ty::Mem, Some(byte)) if self.number(byte[1]) == self.number(byte[2]) && !value.parts.is_empty() => {
                format!("a state of memory with the result {}", self.part(id, 0))
            }
            (Ty::Mem, Some(byte)) => format!("memory with {} at {}", self.number(byte[side]), self.number(byte[0])),
            (Ty::Mem, None) => "a state of memory".into(),
            _ if value.op == Some(Op::If) => {
                format!(
                    "a jump to the {} successor",
                    ["second", "first"][usize::from((self.part(id, 0) != 0) != is_swapped)]
                )
            }
            (Ty::Void, _) if self.part(id, 0) == 0 => "a check that passes".into(),
            (Ty::Void, _) => {
                let reported: String = (1..value.parts.len()).map(|it| format!(" {}", self.part(id, it))).collect();
                format!("a check that fails{}{reported}", if reported.is_empty() { "" } else { " with" })
            }
            _ => self.data(id),
        }
    }

    /// In the notation of the rules. A bare number has its user's type.
    fn expression(&self, id: Id, user: Option<Ty>, operands: &mut Vec<(Id, String)>) -> String {
        let (state, value) = (&self.case.state, &self.case.state[id]);
        let ty = state.example_type(id);
        let Some(op) = value.op.filter(|&op| op != Op::Const) else {
            let (mut text, register) = (self.data(id), self.part(id, 0));
            if state.theory.is_selection
                && ty.is_int()
                && ![ty.normalize(register), ty.unsigned(register) as i64].contains(&register)
            {
                text += &format!(":<{} in {register:#x}>", ty.name());
            } else if user.is_some_and(|user| user != ty) && ty.size() != 0 && ty != Ty::Bool {
                text += &format!(":<{}>", ty.name());
            }
            if ty != Ty::Mem && operands.iter().all(|known| known.0 != id) {
                operands.push((id, text.clone()));
            }
            return text;
        };
        let info = state.theory.ops.info(op);
        let imm =
            if info.flags.contains(OpFlags::IMM) { format!(" [{}]", self.number(value.imm)) } else { String::new() };
        let args: String =
            value.operands.iter().map(|&it| format!(" {}", self.expression(it, Some(ty), operands))).collect();
        format!("({} <{}>{imm}{args})", info.name, ty.name())
    }
}
