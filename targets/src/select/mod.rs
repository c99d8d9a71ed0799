//! The first stage: makes Go's conventions explicit, then chooses instructions by the target's rules.

mod barriers;
mod calls;
mod carries;
mod classes;
mod cursor;
mod runtime;
mod sharing;
mod slots;

use ingot_ssa::{
    Function, Op, OpTable, Order, Reach, RuleError, RuleSet, SlotId, Ty, Vocabulary, eliminate_copies,
    merge_equal_values, remove_dead_code, verify,
};

pub(crate) use barriers::Record;
pub use runtime::BarrierFacts;

use crate::{Fault, Options, Target, WHEN};

/// For [`Target::shared_rules`]: whatever a machine may lack, in terms of simpler generic operations.
pub const PORTABLE_RULES: (&str, &str) = ("portable.rules", include_str!("../portable.rules"));

/// A target with its selection rules loaded.
pub struct Selector {
    target: &'static dyn Target,
    rules: RuleSet,
}

impl Selector {
    /// `rules` is the target's [built-in text](Target::rules), or an edit of it.
    pub fn new(target: &'static dyn Target, rules: &str) -> Result<Self, RuleError> {
        let files = [&[(target.rules().0, rules)], target.shared_rules()].concat();
        Ok(Self::with_rules(target, RuleSet::load_all(&files, &Self::vocabulary(target))?))
    }

    /// `rules` were loaded with the target's [vocabulary](Self::vocabulary).
    pub fn with_rules(target: &'static dyn Target, rules: RuleSet) -> Self {
        Self { target, rules }
    }

    /// The names that a target's rules may use.
    pub fn vocabulary(target: &'static dyn Target) -> Vocabulary {
        let mut vocabulary = Vocabulary::new(target.machine().ops());
        vocabulary.classify(|op| classes::of(op, target.machine()));
        target.define(&mut vocabulary);
        vocabulary
    }

    pub fn ops(&self) -> OpTable {
        self.rules.ops()
    }
}

/// Slots that stand for parts of the frame that are no variable's.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Areas {
    /// The arguments of this function's calls.
    pub outgoing: SlotId,
    pub outgoing_size: u64,
    /// Its own arguments and results.
    pub incoming: SlotId,
    pub return_address: SlotId,
}

/// A function of machine operations, without critical edges.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Selected {
    pub(crate) func: Function,
    pub(crate) areas: Areas,
    pub(crate) barriers: Vec<Vec<Record>>,
    pub(crate) barrier_facts: BarrierFacts,
}

impl Selected {
    pub fn function(&self) -> &Function {
        &self.func
    }
}

pub fn select(mut func: Function, selector: &Selector, options: &Options) -> Result<Selected, Fault> {
    let (machine, ops) = (selector.target.machine(), selector.ops());
    func.values.reserve(func.values.len());
    calls::detour_results(&mut func);
    sharing::share(&mut func);
    let barriers = barriers::insert(&mut func);
    let barrier_facts = runtime::barrier_facts(&func);
    let areas = calls::expand(&mut func, machine)?;
    eliminate_copies(&mut func);
    slots::complete_definitions(&mut func);
    let carries = carries::candidates(&func);
    let shares_condition = shares_condition(&func);
    wrap_conditions(&mut func);
    (options.poll)();

    selector.rules.rewrite(&mut func, Order::UsersFirst).map_err(|error| Fault::Internal(error.to_string()))?;
    // The built-in rules are proved.
    if selector.rules.written().is_some() {
        classes::check(&func, machine)?;
    }
    (options.poll)();
    // Equal generic values are merged already. What is new is the tuples that several of them have become,
    // the comparisons of choices on one condition, and on a machine without flags the sums and extensions that
    // comparisons repeat.
    if machine.carry.is_none() || shares_condition || func.listed().any(|value| func[value].ty == Ty::Tuple) {
        merge_equal_values(&mut func, ops, |value| match value.op {
            Op::Const | Op::Addr | Op::SlotAddr => Reach::Dominated,
            // Merged, one might live past a `VEnd`.
            _ if value.ty.is_vector() => Reach::Never,
            _ => Reach::Block,
        });
    }
    remove_dead_code(&mut func, ops);
    carries::keep_in_flags(&mut func, &carries, machine);
    selector.target.refine(&mut func);
    func.split_critical_edges();
    if options.verify {
        verify(&func, ops).map_err(|error| Fault::Internal(format!("after selection: {error}")))?;
    }
    Ok(Selected { func, areas, barriers, barrier_facts })
}

/// Whether two choices in a row have the same condition.
fn shares_condition(func: &Function) -> bool {
    let mut last = None;
    let choices = func.listed().map(|value| &func[value]).filter(|value| value.op == Op::Select);
    choices.map(|choice| choice.args[0]).any(|condition| last.replace(condition) == Some(condition))
}

fn wrap_conditions(func: &mut Function) {
    let branches = |op| matches!(op, Op::If | Op::Check | Op::CheckBounds);
    cursor::rewrite(
        func,
        |value| branches(value.op),
        |cursor, id| {
            cursor.func[id].args[0] = cursor.add(WHEN, Ty::Bool, &[cursor.func[id].args[0]]);
            cursor.keep(id);
        },
    );
}
