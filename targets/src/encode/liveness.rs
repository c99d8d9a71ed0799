//! Where each variable is live, where it is used, and how many are live at once.

use super::program::{Program, Var, span};
use crate::Machine;

/// A list of numbers for each key, in one vector.
pub(super) struct Lists {
    starts: Vec<u32>,
    items: Vec<u32>,
}

impl Lists {
    /// Each list keeps the order of the pairs.
    pub(super) fn new(keys: usize, pairs: &[(u32, u32)]) -> Self {
        let mut starts = vec![0u32; keys + 2];
        pairs.iter().for_each(|&(key, _)| starts[key as usize + 2] += 1);
        (2..starts.len()).for_each(|key| starts[key] += starts[key - 1]);
        let mut items = vec![0; pairs.len()];
        for &(key, item) in pairs {
            let next = &mut starts[key as usize + 1];
            items[*next as usize] = item;
            *next += 1;
        }
        Self { starts, items }
    }

    pub(super) fn get(&self, key: usize) -> &[u32] {
        &self.items[self.starts[key] as usize..self.starts[key + 1] as usize]
    }
}

/// A set of small numbers that is cheap to clear and to list.
pub(super) struct SparseSet {
    members: Vec<u32>,
    places: Vec<u32>,
}

impl SparseSet {
    pub(super) fn new(capacity: usize) -> Self {
        Self { members: Vec::new(), places: vec![0; capacity] }
    }

    pub(super) fn contains(&self, member: u32) -> bool {
        self.members.get(self.places[member as usize] as usize) == Some(&member)
    }

    /// Says whether it is new.
    pub(super) fn insert(&mut self, member: u32) -> bool {
        let is_new = !self.contains(member);
        if is_new {
            self.places[member as usize] = self.members.len() as u32;
            self.members.push(member);
        }
        is_new
    }

    /// Says whether it was there.
    pub(super) fn remove(&mut self, member: u32) -> bool {
        let was_there = self.contains(member);
        if was_there {
            let place = self.places[member as usize];
            self.members.swap_remove(place as usize);
            if let Some(&moved) = self.members.get(place as usize) {
                self.places[moved as usize] = place;
            }
        }
        was_there
    }

    pub(super) fn clear(&mut self) {
        self.members.clear();
    }

    pub(super) fn members(&self) -> &[u32] {
        &self.members
    }
}

/// Spreads liveness from uses up to definitions, one thing at a time, so the work follows the size of the answer.
pub(super) struct Spread<'a> {
    program: &'a Program,
    /// By block: the last thing found live on entry, and the last one defined there.
    live: Vec<u32>,
    defined: Vec<u32>,
    work: Vec<u32>,
    pairs: Vec<(u32, u32)>,
}

impl<'a> Spread<'a> {
    pub(super) fn new(program: &'a Program) -> Self {
        let none = vec![u32::MAX; program.blocks.len()];
        Self { program, live: none.clone(), defined: none, work: Vec::new(), pairs: Vec::new() }
    }

    /// Comes before the thing's calls of [`Self::live_into`].
    pub(super) fn defined_in(&mut self, thing: u32, block: u32) {
        self.defined[block as usize] = thing;
    }

    pub(super) fn live_into(&mut self, thing: u32, block: u32) {
        self.work.push(block);
        while let Some(block) = self.work.pop() {
            if std::mem::replace(&mut self.live[block as usize], thing) != thing {
                self.pairs.push((block, thing));
                let preds = self.program.blocks[block as usize].preds.iter();
                self.work.extend(preds.filter(|&&pred| self.defined[pred as usize] != thing));
            }
        }
    }

    /// What is live on entry to each block, in rising order if the things came so.
    pub(super) fn finish(self) -> Lists {
        Lists::new(self.program.blocks.len(), &self.pairs)
    }
}

pub(super) struct Liveness {
    /// By block, in rising order. A block's own phis are not among them.
    pub live_in: Lists,
    /// By variable: the places that use it, in order.
    pub uses: Lists,
    /// By variable.
    pub defined_at: Vec<u32>,
    /// By place.
    pub block_of: Vec<u32>,
    /// By block: the most integers, and the most floats, that are live at once.
    pub pressure: Vec<[u32; 2]>,
}

impl Liveness {
    /// Also marks last uses, unread results, and where the flags are live.
    pub(super) fn new(program: &mut Program, machine: &Machine) -> Self {
        let mut pairs = Vec::with_capacity(program.uses.len());
        let mut defined_at = vec![0; program.vars.len()];
        let mut block_of = Vec::with_capacity(program.nodes.len());
        for (block, number) in program.blocks.iter().zip(0..) {
            for place in block.nodes.clone() {
                let node = &program.nodes[place as usize];
                block_of.push(number);
                pairs.extend(program.uses_of(node).iter().map(|used| (used.var.0, place)));
                for def in program.defs_of(node).iter().filter(|def| def.var != Var::NONE) {
                    defined_at[def.var.index()] = place;
                }
            }
        }
        let uses = Lists::new(program.vars.len(), &pairs);
        let mut spread = Spread::new(program);
        for (var, _) in (0..).zip(&program.vars).filter(|(_, info)| !info.is_remade()) {
            let home = block_of[defined_at[var as usize] as usize];
            spread.defined_in(var, home);
            for block in uses.get(var as usize).iter().map(|&place| block_of[place as usize]) {
                if block != home {
                    spread.live_into(var, block);
                }
            }
        }
        let mut liveness = Self { live_in: spread.finish(), uses, defined_at, block_of, pressure: Vec::new() };
        liveness.mark(program, machine);
        liveness
    }

    /// The variables that are live after a block, with repeats.
    pub(super) fn live_out<'a>(&'a self, program: &'a Program, block: usize) -> impl Iterator<Item = u32> + 'a {
        program.blocks[block].succs.iter().flat_map(|&succ| self.live_in.get(succ as usize)).copied()
    }

    fn mark(&mut self, program: &mut Program, machine: &Machine) {
        self.pressure = vec![[0; 2]; program.blocks.len()];
        let mut live = SparseSet::new(program.vars.len());
        for block in (0..program.blocks.len()).rev() {
            let mut count = [0u32; 2];
            live.clear();
            for var in self.live_out(program, block) {
                count[usize::from(program.vars[var as usize].ty.in_float_register())] += u32::from(live.insert(var));
            }
            let mut most = count;
            let mut flags_live = program.blocks[block].succs.iter().any(|&succ| program.head(succ as usize).flags_live);
            for node in program.nodes[span(&program.blocks[block].nodes)].iter_mut().rev() {
                flags_live = node.reads_flags || flags_live && !node.writes_flags;
                node.flags_live = flags_live;
                let mut extra = [0; 2];
                for def in &mut program.defs[span(&node.defs)] {
                    let class = usize::from(!(def.allowed & machine.float_regs).is_empty());
                    if def.var != Var::NONE && live.remove(def.var.0) {
                        count[usize::from(program.vars[def.var.index()].ty.in_float_register())] -= 1;
                    } else {
                        def.var = Var::NONE;
                        extra[class] += 1;
                    }
                }
                let uses = &mut program.uses[span(&node.uses)];
                uses.iter_mut().for_each(|used| used.is_last = !live.contains(used.var.0));
                for used in uses {
                    let info = &program.vars[used.var.index()];
                    let counted = if info.is_remade() { &mut extra } else { &mut count };
                    counted[usize::from(info.ty.in_float_register())] += u32::from(live.insert(used.var.0));
                }
                if !node.is_call {
                    most = [0, 1].map(|class| most[class].max(count[class] + extra[class]));
                }
            }
            self.pressure[block] = most;
        }
    }
}
