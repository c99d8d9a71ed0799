//! Says of each instruction which variables its registers and frame slots hold. Only explanations ask for this.

use ingot_ssa::{Function, Op, Pos, Ty};
use rustc_hash::FxHashMap;

use super::allocate::{Loc, Step};
use super::emit::Allocated;
use super::program::{Need, Node, Program, Var, span};
use crate::{Asm, Inst, Operand, Reg, Target, Traits};

type Name = &'static str;

/// How often names are handed on through joins.
const ROUNDS: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub enum Role {
    #[default]
    Other,
    Spill,
    /// It reads a spilled value, whatever else it does.
    Reload,
    NilCheck,
}

#[derive(Clone, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub struct Note {
    pub role: Role,
    pub pos: Pos,
    pub is_vector: bool,
    /// [`Reg::NONE`] stands for the frame.
    pub inputs: Vec<(Reg, Name)>,
    pub result: Option<(Reg, Name)>,
    /// For a spill: a call that the value lives across.
    pub across: Option<Pos>,
}

impl Note {
    /// One step may take several instructions.
    pub(super) fn keep_only_operands_of(&mut self, inst: &Inst) {
        let has_address = inst.operands.iter().any(|operand| matches!(operand, Operand::Folded(_)));
        let has = |reg: Reg| {
            let holds = |operand: &Operand| match operand {
                Operand::Folded(folded) => folded.regs.contains(&reg),
                other => other.reg() == reg,
            };
            if reg.is_some() { inst.results.contains(&reg) || inst.operands.iter().any(holds) } else { has_address }
        };
        if !has_address && self.role != Role::NilCheck {
            self.role = Role::Other;
        }
        self.inputs.retain(|input| has(input.0));
        self.result = self.result.filter(|result| has(result.0));
    }
}

/// As the target's listings spell it.
pub fn register_name(target: &dyn Target, reg: Reg) -> String {
    let (mut asm, machine) = (Asm::default(), target.machine());
    let ty = if machine.float_regs.contains(reg) { Ty::F64 } else { Ty::I64 };
    target.load(&mut asm, ty, reg, machine.at(machine.stack_pointer, 0));
    let text = asm.instructions().last().map(|inst| target.text(inst)).unwrap_or_default();
    text.rsplit(' ').next().unwrap_or_default().into()
}

/// By variable: the first of the source's that was given its value.
pub(super) fn names(func: &Function, program: &Program) -> Vec<Option<Name>> {
    let named = || func.fired.iter().filter_map(|&(value, name)| Some((func.resolve(value), name.variable()?)));
    let is_own = |&(value, _): &(ingot_ssa::ValueId, Name)| program.sources[value.index()] == value;
    let (mut names, mut by_place) = (vec![None; program.vars.len()], FxHashMap::default());
    let place = |value: &ingot_ssa::Value| (value.pos, value.op, value.ty);
    for (value, name) in named().filter(is_own).chain(named()) {
        let var = program.var_of[program.sources[value.index()].index()];
        if var != Var::NONE && !program.var(var).is_remade() {
            names[var.index()].get_or_insert(name);
            by_place
                .entry(place(&func[value]))
                .and_modify(|it: &mut Option<Name>| *it = it.filter(|it| *it == name))
                .or_insert(Some(name));
        }
    }
    // Unrolling copies values without their names. A place that made several in one block tells none of them apart.
    let mut made = FxHashMap::<_, u32>::default();
    let is_copied = |value: &ingot_ssa::Value| ![Op::Arg, Op::Pick, Op::Phi].contains(&value.op);
    for value in func.listed().map(|value| &func[value]).filter(|value| is_copied(value)) {
        *made.entry((place(value), value.block)).or_default() += 1;
    }
    for (value, _) in named().filter(|it| made.get(&(place(&func[it.0]), func[it.0].block)) != Some(&1)) {
        by_place.remove(&place(&func[value]));
    }
    for value in func.listed().filter(|value| program.var_of[value.index()] != Var::NONE) {
        let name = &mut names[program.var_of[value.index()].index()];
        *name = name.or_else(|| by_place.get(&place(&func[value])).copied().flatten());
    }
    (0..ROUNDS).for_each(|_| spread(program, &mut names));
    names
}

/// What a join takes is a value of its variable. So is a loop's own, if it takes nothing but those and constants.
fn spread(program: &Program, names: &mut [Option<Name>]) {
    for (number, block) in program.blocks.iter().enumerate().skip(1).rev() {
        for (index, phi) in program.defs_of(program.head(number)).iter().enumerate().filter(|it| it.1.var != Var::NONE)
        {
            let handed =
                block.preds.iter().filter_map(|&pred| program.uses_of(program.terminator(pred as usize)).get(index));
            let args = handed.map(|used| used.var).filter(|&var| !program.var(var).is_remade());
            match names[phi.var.index()] {
                Some(name) => args.for_each(|arg| _ = names[arg.index()].get_or_insert(name)),
                None if block.header == Some(number as u32) => {
                    let common = args.map(|arg| names[arg.index()]).reduce(|a, b| a.filter(|_| a == b));
                    names[phi.var.index()] = common.flatten();
                }
                None => {}
            }
        }
    }
}

/// Its slices are by variable.
pub(super) struct Noter<'a> {
    pub function: Allocated<'a>,
    pub names: &'a [Option<Name>],
    pub is_spilled: &'a [bool],
    pub crossed: &'a [Option<Pos>],
}

impl Noter<'_> {
    /// `steps` has the step of each instruction.
    pub(super) fn all(&self, steps: &[Option<u32>]) -> Vec<Note> {
        let by_step: Vec<Note> = (0..self.function.program.blocks.len()).flat_map(|block| self.block(block)).collect();
        let note = |(index, step): (usize, &Option<u32>)| {
            let mut note = step.map(|step| by_step[step as usize].clone()).unwrap_or_default();
            note.result = note.result.filter(|_| steps.get(index + 1) != Some(step));
            note
        };
        steps.iter().enumerate().map(note).collect()
    }

    fn name(&self, var: Var) -> Option<Name> {
        *self.names.get(var.index())?
    }

    fn block(&self, block: usize) -> Vec<Note> {
        let Allocated { program, allocation, vectors, .. } = self.function;
        let (steps, mut holders) = (&allocation.steps[span(&allocation.block_steps[block])], [Var::NONE; 64]);
        // The moves before a jump fill the variables of the block that it goes to.
        let last_node = steps[..steps.len() - 1].iter().rposition(|step| matches!(step, Step::Node(_)));
        let succ = (program.terminator(block).op == Op::Jump).then(|| program.blocks[block].succs[0] as usize);
        let wanted = succ.map_or(&[][..], |succ| allocation.entry(succ));
        let note = |(index, step): (usize, &Step)| match *step {
            Step::Node(place) => {
                let node = &program.nodes[place as usize];
                let defs = program.defs_of(node).iter().filter(|def| def.reg.is_some());
                defs.for_each(|def| holders[def.reg.index()] = def.var);
                if node.op == Op::Phi {
                    allocation.entry(block).iter().for_each(|held| holders[held.reg.index()] = held.var);
                }
                Note { is_vector: vectors.width_at(place).is_vector(), ..self.node(node) }
            }
            Step::Move { to, from } => {
                let var = match from {
                    Loc::Reg(reg) => holders[reg.index()],
                    Loc::Home(var) => var,
                    Loc::Spare(_) => Var::NONE,
                };
                let mut note = self.copy(to, from, var);
                if let Loc::Reg(reg) = to {
                    holders[reg.index()] = var;
                    let held = wanted.iter().find(|held| held.reg == reg && Some(index) > last_node);
                    note.result = held.and_then(|held| self.name(held.var)).map(|name| (reg, name));
                }
                note
            }
        };
        steps.iter().enumerate().map(note).collect()
    }

    fn copy(&self, to: Loc, from: Loc, var: Var) -> Note {
        let (role, var, reg) = match (to, from) {
            (Loc::Home(home), _) => (Role::Spill, home, Reg::NONE),
            (_, Loc::Home(_)) if self.is_spilled[var.index()] => (Role::Reload, var, Reg::NONE),
            (_, Loc::Reg(reg)) => (Role::Other, var, reg),
            _ => (Role::Other, var, Reg::NONE),
        };
        let across = (role == Role::Spill).then(|| self.crossed[var.index()]).flatten();
        Note { role, across, inputs: self.name(var).map(|name| (reg, name)).into_iter().collect(), ..Note::default() }
    }

    fn node(&self, node: &Node) -> Note {
        let program = self.function.program;
        let mut note = Note { pos: node.pos, ..Note::default() };
        for used in program.uses_of(node).iter().filter(|used| used.need != Need::Anywhere) {
            if !used.reg.is_some() && self.is_spilled[used.var.index()] {
                note.role = Role::Reload;
            }
            let input = self.name(used.var).map(|name| (used.reg, name));
            note.inputs.extend(input.filter(|input| !note.inputs.contains(input)));
        }
        note.result = program.defs_of(node).iter().find_map(|def| Some((def.reg, self.name(def.var)?)));
        if node.has(Traits::NIL_CHECK) {
            note.role = Role::NilCheck;
        }
        note
    }
}
