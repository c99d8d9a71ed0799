//! Assigns registers in one pass over the blocks.
//!
//! Between instructions a variable is in at most one register, and a live variable that is in none is in its
//! home. When registers run out, the variable whose next use is farthest gives way. No register survives a call.
//! A variable is stored either once where it is defined or wherever it gives way, whichever runs less often.

mod edges;
mod entry;
mod hints;
mod instruction;

use std::ops::Range;

use super::liveness::Liveness;
use super::program::{Program, Var, span};
use crate::{Machine, Reg, RegSet};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Loc {
    Reg(Reg),
    Home(Var),
    /// One of two words of the frame, for moves that find no free register.
    Spare(u8),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    Node(u32),
    /// One of the two is a register.
    Move {
        to: Loc,
        from: Loc,
    },
}

/// A variable in a register at the edge of a block.
#[derive(Clone, Copy)]
pub(super) struct Held {
    pub var: Var,
    pub reg: Reg,
    /// It has not been stored in its home.
    pub is_dirty: bool,
}

pub(super) struct Allocation {
    pub steps: Vec<Step>,
    /// By block.
    pub block_steps: Vec<Range<u32>>,
    /// By variable: its home is read or written.
    pub uses_home: Vec<bool>,
    pub stored_at_def: Vec<bool>,
    pub spare_words: u8,
    held: Vec<Held>,
    entries: Vec<Range<u32>>,
}

impl Allocation {
    /// The registers after a block's head.
    pub(super) fn entry(&self, block: usize) -> &[Held] {
        &self.held[span(&self.entries[block])]
    }
}

#[derive(Clone, Copy)]
enum Edit {
    Step(Step),
    /// A store that is left out if the variable is stored at its definition.
    Spill(Var, Reg),
}

struct Allocator<'a> {
    program: &'a mut Program,
    liveness: &'a Liveness,
    machine: &'a Machine,
    hints: hints::Hints,
    block: usize,
    place: u32,

    holder: [Var; 64],
    reg_of: Vec<Reg>,
    occupied: RegSet,
    dirty: RegSet,
    /// Registers that something in this block or loop will want.
    shunned: RegSet,
    /// By variable: a constant stays in its register up to this place, the end of a loop.
    kept_until: Vec<u32>,

    edits: Vec<Edit>,
    /// By variable: how often the stores for it would run.
    spill_cost: Vec<f32>,
    held: Vec<Held>,
    entries: Vec<Range<u32>>,
    exits: Vec<Range<u32>>,
    spare_words: u8,
}

pub(super) fn allocate(program: &mut Program, liveness: &Liveness, machine: &Machine) -> Allocation {
    let (vars, blocks) = (program.vars.len(), program.blocks.len());
    let mut allocator = Allocator {
        hints: hints::Hints::new(program, liveness),
        edits: Vec::with_capacity(program.nodes.len() * 3 / 2),
        program,
        liveness,
        machine,
        block: 0,
        place: 0,
        holder: [Var::NONE; 64],
        reg_of: vec![Reg::NONE; vars],
        occupied: RegSet::EMPTY,
        dirty: RegSet::EMPTY,
        shunned: RegSet::EMPTY,
        kept_until: vec![0; vars],
        spill_cost: vec![0.0; vars],
        held: Vec::new(),
        entries: Vec::with_capacity(blocks),
        exits: Vec::with_capacity(blocks),
        spare_words: 0,
    };
    let bodies: Vec<_> = (0..blocks).map(|block| allocator.edits_of(|allocator| allocator.body(block))).collect();
    let edges: Vec<_> = (0..blocks).map(|block| allocator.edits_of(|allocator| allocator.edge(block))).collect();
    allocator.finish(&bodies, &edges)
}

impl Allocator<'_> {
    fn edits_of(&mut self, work: impl FnOnce(&mut Self)) -> Range<u32> {
        let start = self.edits.len() as u32;
        work(self);
        start..self.edits.len() as u32
    }

    fn body(&mut self, block: usize) {
        let nodes = self.program.blocks[block].nodes.clone();
        (self.block, self.place) = (block, nodes.start);
        self.enter();
        let entry = self.snapshot();
        self.entries.push(entry);
        self.edits.push(Edit::Step(Step::Node(nodes.start)));
        for place in nodes.start + 1..nodes.end {
            self.place = place;
            self.instruction();
        }
        let exit = self.snapshot();
        self.exits.push(exit);
    }

    fn snapshot(&mut self) -> Range<u32> {
        let start = self.held.len() as u32;
        for reg in self.occupied.iter() {
            self.held.push(Held { var: self.holder[reg.index()], reg, is_dirty: self.dirty.contains(reg) });
        }
        start..self.held.len() as u32
    }

    fn hold(&mut self, reg: Reg, var: Var, is_dirty: bool) {
        (self.holder[reg.index()], self.reg_of[var.index()]) = (var, reg);
        self.occupied |= reg;
        self.dirty = if is_dirty { self.dirty | reg } else { self.dirty - reg };
    }

    fn release(&mut self, reg: Reg) {
        if self.occupied.contains(reg) {
            self.reg_of[self.holder[reg.index()].index()] = Reg::NONE;
            self.occupied -= reg;
            self.dirty -= reg;
        }
    }

    fn location(&self, var: Var) -> Loc {
        match self.reg_of[var.index()] {
            Reg::NONE => Loc::Home(var),
            reg => Loc::Reg(reg),
        }
    }

    fn add_move(&mut self, to: Loc, from: Loc) {
        self.edits.push(Edit::Step(Step::Move { to, from }));
    }

    fn add_spill(&mut self, var: Var, reg: Reg) {
        self.spill_cost[var.index()] += self.program.blocks[self.block].frequency;
        self.edits.push(Edit::Spill(var, reg));
    }

    /// Makes sure that the register's variable is in its home too.
    fn clean(&mut self, reg: Reg) {
        if self.dirty.contains(reg) {
            self.add_spill(self.holder[reg.index()], reg);
            self.dirty -= reg;
        }
    }

    fn next_use(&self, var: Var, from: u32) -> Option<u32> {
        let uses = self.liveness.uses.get(var.index());
        uses.get(uses.partition_point(|&place| place < from)).copied()
    }

    /// How little it would cost to take the variable out of its register.
    fn distance(&self, var: Var) -> u64 {
        const AFTER_CALL: u64 = 1 << 10;
        const OUTSIDE_LOOP: u64 = 1 << 32;
        let next = self.next_use(var, self.place);
        let mut distance = 0;
        let mut header = self.program.blocks[self.block].header;
        while let Some(around) = header {
            let nodes = self.program.loop_nodes(around);
            if next.is_some_and(|next| next < nodes.end) {
                break;
            }
            let again = self.next_use(var, nodes.start).filter(|&again| again < nodes.end);
            if let Some(again) = again.filter(|_| self.liveness.defined_at[var.index()] < nodes.start) {
                return self.weigh(var, distance + u64::from(nodes.end - self.place + again - nodes.start));
            }
            distance += OUTSIDE_LOOP;
            header = self.program.blocks[around as usize].outer;
        }
        let Some(next) = next else { return u64::MAX };
        let is_after_call = self.hints.next_call[self.place as usize] < next;
        self.weigh(var, distance + u64::from(next - self.place) + if is_after_call { AFTER_CALL } else { 0 })
    }

    /// Favours the variables that need no store.
    fn weigh(&self, var: Var, distance: u64) -> u64 {
        if self.program.var(var).is_remade() { 2 * distance + 16 } else { distance }
    }

    fn farthest(&self, among: RegSet) -> Option<Reg> {
        among.iter().max_by_key(|reg| self.distance(self.holder[reg.index()]))
    }

    fn free_among(&self, allowed: RegSet, wanted: Reg) -> Option<Reg> {
        let free = allowed - self.occupied;
        if free.contains(wanted) { Some(wanted) } else { (free - self.shunned).first().or(free.first()) }
    }

    fn finish(self, bodies: &[Range<u32>], edges: &[Range<u32>]) -> Allocation {
        let (program, liveness) = (&*self.program, self.liveness);
        let at_def = |(&cost, &place): (&f32, &u32)| {
            cost > 0.0 && cost >= program.blocks[liveness.block_of[place as usize] as usize].frequency
        };
        let stored_at_def: Vec<bool> = self.spill_cost.iter().zip(&liveness.defined_at).map(at_def).collect();
        let mut steps = Vec::with_capacity(self.edits.len());
        let mut block_steps = Vec::with_capacity(bodies.len());
        let store = |var, reg| Step::Move { to: Loc::Home(var), from: Loc::Reg(reg) };
        for (body, edge) in bodies.iter().zip(edges) {
            let start = steps.len() as u32;
            let (terminator, body) = self.edits[span(body)].split_last().expect("a block has a terminator");
            for &edit in body.iter().chain(&self.edits[span(edge)]).chain([terminator]) {
                match edit {
                    Edit::Spill(var, reg) => steps.extend((!stored_at_def[var.index()]).then_some(store(var, reg))),
                    Edit::Step(step) => steps.push(step),
                }
                if let Edit::Step(Step::Node(place)) = edit {
                    let defs = program.defs_of(&program.nodes[place as usize]).iter();
                    let stored = defs.filter(|def| def.var != Var::NONE && stored_at_def[def.var.index()]);
                    steps.extend(stored.filter(|def| def.reg.is_some()).map(|def| store(def.var, def.reg)));
                }
            }
            block_steps.push(start..steps.len() as u32);
        }
        let mut uses_home = vec![false; program.vars.len()];
        for step in &steps {
            if let Step::Move { to: Loc::Home(var), .. } = step {
                uses_home[var.index()] = true;
            }
        }
        let Self { held, entries, spare_words, .. } = self;
        Allocation { steps, block_steps, uses_home, stored_at_def, spare_words, held, entries }
    }
}
