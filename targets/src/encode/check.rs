//! Checks an allocation by running each block on names instead of values.
//!
//! A block starts from what the allocator claims of its entry. Each operand must find its variable, and each
//! edge must make good the claims of the block that it leads to.

use ingot_ssa::Op;
use rustc_hash::FxHashMap;

use super::allocate::{Allocation, Loc, Step};
use super::frame::FrameLayout;
use super::liveness::Liveness;
use super::program::{Need, Node, Program, Var, span};
use crate::table::BARRIER;
use crate::{RegSet, Traits};

struct Checker<'a> {
    program: &'a Program,
    frame: &'a FrameLayout,
    regs: [Var; 64],
    /// By offset in the frame.
    memory: FxHashMap<i64, Var>,
}

pub(super) fn check(
    program: &Program,
    liveness: &Liveness,
    allocation: &Allocation,
    frame: &FrameLayout,
) -> Result<(), String> {
    let claims = |block: usize| {
        let entry = allocation.entry(block);
        let is_stored = move |var: &Var| {
            allocation.stored_at_def[var.index()] || !entry.iter().any(|held| held.var == *var && held.is_dirty)
        };
        let stored = liveness.live_in.get(block).iter().map(|&var| Var(var)).filter(is_stored);
        let phis = program.defs_of(program.head(block)).iter().filter(|phi| phi.var != Var::NONE && !phi.reg.is_some());
        let in_memory = stored.chain(phis.map(|phi| phi.var)).map(|var| (Loc::Home(var), var));
        entry.iter().map(|held| (Loc::Reg(held.reg), held.var)).chain(in_memory)
    };
    if let Some(var) = liveness.live_in.get(0).first() {
        return Err(format!("register allocation: variable {var} is used before it is defined"));
    }
    let mut checker = Checker { program, frame, regs: [Var::NONE; 64], memory: FxHashMap::default() };
    for (number, block) in program.blocks.iter().enumerate() {
        let fail = |what: String| format!("register allocation: in block {number}, {what}");
        checker.regs = [Var::NONE; 64];
        checker.memory.clear();
        claims(number).for_each(|(loc, var)| checker.write(loc, var));
        for &step in &allocation.steps[span(&allocation.block_steps[number])] {
            match step {
                Step::Move { to, from } => checker.write(to, checker.read(from)),
                Step::Node(place) => {
                    let node = &program.nodes[place as usize];
                    checker.run(node).map_err(|what| fail(format!("at v{}, {what}", node.value.0)))?;
                }
            }
        }
        for succ in block.succs.iter().map(|&succ| succ as usize) {
            let phis = program.defs_of(program.head(succ)).iter().map(|phi| phi.var.0);
            let handed: FxHashMap<_, _> = phis.zip(program.uses_of(program.terminator(number))).collect();
            for (loc, var) in claims(succ) {
                let expected = handed.get(&var.0).map_or(var, |used| used.var);
                checker.expect(loc, expected).map_err(|what| fail(format!("on the way to block {succ}, {what}")))?;
            }
        }
    }
    Ok(())
}

impl Checker<'_> {
    fn read(&self, loc: Loc) -> Var {
        match loc {
            Loc::Reg(reg) => self.regs[reg.index()],
            Loc::Home(var) if self.program.var(var).is_remade() => var,
            _ => self.memory.get(&self.frame.offset_of(loc)).copied().unwrap_or(Var::NONE),
        }
    }

    fn write(&mut self, loc: Loc, var: Var) {
        match loc {
            Loc::Reg(reg) => self.regs[reg.index()] = var,
            _ => drop(self.memory.insert(self.frame.offset_of(loc), var)),
        }
    }

    fn expect(&self, loc: Loc, var: Var) -> Result<(), String> {
        match self.read(loc) {
            found if found == var => Ok(()),
            found => Err(format!("{loc:?} holds {found:?} in place of {var:?}")),
        }
    }

    fn run(&mut self, node: &Node) -> Result<(), String> {
        if matches!(node.op, Op::Phi | Op::Jump) {
            return Ok(());
        }
        let (uses, defs) = (self.program.uses_of(node), self.program.defs_of(node));
        let (mut operands, mut lost) = (RegSet::EMPTY, node.clobbers);
        for used in uses {
            let is_allowed = match used.need {
                Need::Anywhere => node.op != BARRIER || !node.clobbers.contains(used.reg),
                Need::RegOrMemory if !used.reg.is_some() => true,
                _ => used.allowed.contains(used.reg),
            };
            if !is_allowed
                || used.need == Need::Destroyed && uses.iter().filter(|other| other.reg == used.reg).count() > 1
            {
                return Err(format!("{:?} may not be in {:?}", used.var, used.reg));
            }
            self.expect(if used.reg.is_some() { Loc::Reg(used.reg) } else { Loc::Home(used.var) }, used.var)?;
            operands |= used.reg;
            if used.need == Need::Destroyed {
                lost |= used.reg;
            }
        }
        lost.iter().for_each(|reg| self.regs[reg.index()] = Var::NONE);
        let mut written = RegSet::EMPTY;
        for (number, def) in defs.iter().enumerate() {
            let is_right = if number == 0 && node.has(Traits::TWO_ADDRESS) {
                def.reg == uses[0].reg
            } else {
                !(def.is_temp || node.has(Traits::EARLY_RESULTS)) || !operands.contains(def.reg)
            };
            if !is_right || !(def.allowed - written).contains(def.reg) {
                return Err(format!("result {number} may not be in {:?}", def.reg));
            }
            written |= def.reg;
            self.regs[def.reg.index()] = def.var;
        }
        Ok(())
    }
}
