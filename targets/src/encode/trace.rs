//! Encodes a function once more, to say which rules made each instruction and which values left their registers.
//!
//! Only explanations ask for this; ordinary compilation keeps none of it.

use ingot_ssa::{Function, Op, Pos, RuleName, Ty, ValueId};

use super::allocate::{Loc, Step};
use super::emit::Allocated;
use super::liveness::{Liveness, SparseSet};
use super::notes::{self, Note};
use super::program::{DROPPED, Home, Need, Program, Var, span};
use crate::{Code, Fault, Options, Selected, Target};

/// How far below an instruction's value its folded operands are looked for.
const DEEPEST_OPERAND: u32 = 3;

pub struct Trace {
    pub code: Code,
    /// For each of [`Code::insts`], in the order in which they fired.
    pub rules: Vec<Vec<RuleName>>,
    pub spills: Vec<Spill>,
}

/// A store of a register's value to the frame, or a read of it back.
#[derive(Clone, Copy, Debug)]
pub struct Spill {
    pub pos: Pos,
    pub is_store: bool,
    /// A call that the value lives across, which no register does.
    pub across: Option<Pos>,
}

/// A trace with the names of variables, as far as the function has them.
#[non_exhaustive]
pub struct Annotated {
    pub trace: Trace,
    /// For each of [`Code::insts`].
    pub notes: Vec<Note>,
    /// For each of the trace's spills.
    pub spilled: Vec<Option<&'static str>>,
}

pub fn trace(selected: &Selected, target: &dyn Target, options: &Options) -> Result<Trace, Fault> {
    annotate(selected, target, options).map(|annotated| annotated.trace)
}

pub fn annotate(selected: &Selected, target: &dyn Target, options: &Options) -> Result<Annotated, Fault> {
    let (mut fired, mut found, mut notes, mut spilled) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let code = super::encode_observed(selected, target, options, false, |(function, liveness), steps| {
        let Allocated { program, allocation, .. } = function;
        let value = |step: &Option<u32>| match allocation.steps[(*step)? as usize] {
            Step::Node(place) => Some(program.nodes[place as usize].value),
            Step::Move { .. } => None,
        };
        fired = rules(&selected.func, program, &steps.iter().map(value).collect::<Vec<_>>());
        let (names, crossed) = (notes::names(&selected.func, program), crossed_calls(program, liveness));
        let is_spilled = spilled_vars(function);
        let named = |(spill, var): (Spill, Var)| (spill, names[var.index()]);
        (found, spilled) = spills(function, &is_spilled, &crossed).into_iter().map(named).unzip();
        notes = notes::Noter { function, names: &names, is_spilled: &is_spilled, crossed: &crossed }.all(steps);
    })?;
    notes.iter_mut().zip(code.insts()).for_each(|(note, (_, _, inst))| note.keep_only_operands_of(&inst));
    Ok(Annotated { trace: Trace { code, rules: fired, spills: found }, notes, spilled })
}

/// The rules of each instruction's value, and of the operands that have no instruction of their own.
fn rules(func: &Function, program: &Program, values: &[Option<ValueId>]) -> Vec<Vec<RuleName>> {
    let mut firings = vec![Vec::new(); func.values.len()];
    for (order, &(value, _)) in func.fired.iter().enumerate().filter(|(_, it)| it.1.is_rule()) {
        firings[func.resolve(value).index()].push(order);
    }
    let mut stands_alone = vec![false; func.values.len()];
    for node in program.nodes.iter().filter(|node| ![Op::Phi, DROPPED].contains(&node.op)) {
        stands_alone[node.value.index()] = true;
    }
    let is_folded = |&value: &ValueId| {
        !stands_alone[value.index()] && func[value].ty != Ty::Mem && ![Op::Phi, Op::Arg].contains(&func[value].op)
    };
    let of_value = |value: &Option<ValueId>| {
        let (mut orders, mut level) = (Vec::new(), Vec::from_iter(*value));
        for _ in 0..=DEEPEST_OPERAND {
            orders.extend(level.iter().flat_map(|value| &firings[value.index()]).copied());
            level = level.iter().flat_map(|&value| func[value].args.iter().copied()).filter(is_folded).collect();
        }
        orders.sort_unstable();
        let mut names = Vec::new();
        for name in orders.into_iter().map(|order| func.fired[order].1) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    };
    values.iter().map(of_value).collect()
}

/// By variable. A parameter that arrives on the stack is read from there without having been spilled.
fn spilled_vars(Allocated { program, allocation, .. }: Allocated) -> Vec<bool> {
    let mut is_spilled: Vec<bool> = program.vars.iter().map(|var| var.home == Home::Spill).collect();
    for step in &allocation.steps {
        if let Step::Move { to: Loc::Home(var), .. } = step {
            is_spilled[var.index()] = true;
        }
    }
    is_spilled
}

/// Leaves out those in vector loops: such a loop is the faster one even so.
fn spills(function: Allocated, is_spilled: &[bool], crossed: &[Option<Pos>]) -> Vec<(Spill, Var)> {
    let (Allocated { program, allocation, vectors, .. }, mut spills) = (function, Vec::new());
    let mut note = |var: Var, pos, is_store| {
        spills.extend(is_spilled[var.index()].then(|| (Spill { pos, is_store, across: crossed[var.index()] }, var)));
    };
    for (block, range) in allocation.block_steps.iter().enumerate() {
        // The head of a block may have a position far from it, such as that of a variable's declaration.
        let mut previous = (block == 0).then(|| program.head(block).pos);
        let mut moves = Vec::new();
        for step in &allocation.steps[span(range)] {
            let node = match *step {
                Step::Node(place) if vectors.width_at(place).is_vector() => {
                    moves.clear();
                    continue;
                }
                Step::Node(place) => &program.nodes[place as usize],
                Step::Move { to, from } => {
                    moves.push((to, from));
                    continue;
                }
            };
            if node.op == Op::Phi {
                continue;
            }
            for ends in moves.drain(..) {
                match ends {
                    (Loc::Home(var), _) => note(var, previous.unwrap_or(node.pos), true),
                    (_, Loc::Home(var)) => note(var, node.pos, false),
                    _ => {}
                }
            }
            let in_frame = program.uses_of(node).iter().filter(|used| !used.reg.is_some());
            in_frame
                .filter(|used| used.need == Need::RegOrMemory || node.op == Op::Copy)
                .for_each(|used| note(used.var, node.pos, false));
            previous = Some(node.pos);
        }
    }
    spills
}

/// By variable: a call that it lives across. Calls in loops come first, since those are the ones that hurt.
fn crossed_calls(program: &Program, liveness: &Liveness) -> Vec<Option<Pos>> {
    let mut crossed = vec![None; program.vars.len()];
    let mut blocks: Vec<usize> = (0..program.blocks.len()).collect();
    blocks.sort_by_key(|&block| program.blocks[block].header.is_none());
    let mut live = SparseSet::new(program.vars.len());
    for block in blocks {
        live.clear();
        liveness.live_out(program, block).for_each(|var| _ = live.insert(var));
        for node in program.nodes[span(&program.blocks[block].nodes)].iter().rev() {
            program.defs_of(node).iter().filter(|def| def.var != Var::NONE).for_each(|def| _ = live.remove(def.var.0));
            if node.is_call {
                live.members().iter().for_each(|&var| _ = crossed[var as usize].get_or_insert(node.pos));
                live.clear();
            }
            program.uses_of(node).iter().for_each(|used| _ = live.insert(used.var.0));
        }
    }
    crossed
}
