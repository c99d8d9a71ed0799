//! Decides what the registers hold on entry to a block. The edges are made to agree afterwards.

use smallvec::SmallVec;

use super::{Allocator, Held};
use crate::encode::program::{Need, Var, span};
use crate::{Reg, RegSet};

/// A block counts as part of its loop's usual path if it runs at least this share of the time.
const USUAL: f32 = 0.3;
/// Larger loops are not searched for variables to load ahead.
const LARGEST_SEARCHED: u32 = 2000;

impl Allocator<'_> {
    pub(super) fn enter(&mut self) {
        self.occupied.iter().for_each(|reg| self.release(reg));
        self.shun();
        let phis = span(&self.program.head(self.block).defs);
        let block = &self.program.blocks[self.block];
        let earlier: SmallVec<[usize; 4]> =
            block.preds.iter().map(|&pred| pred as usize).filter(|&pred| pred < self.block).collect();
        let is_header = block.header == Some(self.block as u32);
        let merit = |pred: usize| (self.program.blocks[pred].frequency, self.exits[pred].len());
        let Some(main) = earlier.iter().copied().reduce(|a, b| if merit(b) > merit(a) { b } else { a }) else {
            for index in phis {
                self.define(index, self.program.defs[index].allowed.first().unwrap_or(Reg::NONE));
            }
            return;
        };

        self.inherit(main, &earlier);
        if is_header {
            self.make_room_for_loop();
        }
        self.place_phis(main);
        if is_header {
            self.load_ahead();
            self.shun();
        }
    }

    fn shun(&mut self) {
        let (program, block) = (&*self.program, &self.program.blocks[self.block]);
        let mut shunned = RegSet::EMPTY;
        for node in program.nodes[span(&block.nodes)].iter().skip(1).filter(|node| !node.is_call) {
            let uses = program.uses_of(node).iter().map(|used| used.allowed);
            let allowed = uses.chain(program.defs_of(node).iter().map(|def| def.allowed));
            shunned = allowed.filter(|allowed| allowed.len() == 1).fold(shunned | node.clobbers, RegSet::union);
        }
        self.shunned = shunned | self.registers_of_loop_phis();
    }

    /// Those that the phis of the innermost loop's header have been given.
    fn registers_of_loop_phis(&self) -> RegSet {
        let header = self.program.blocks[self.block].header;
        let phis = header.into_iter().flat_map(|header| self.program.defs_of(self.program.head(header as usize)));
        phis.fold(RegSet::EMPTY, |set, phi| set | phi.reg)
    }

    fn exit(&self, block: usize) -> &[Held] {
        &self.held[span(&self.exits[block])]
    }

    /// Takes over from the main predecessor what is worth bringing along the other edges too.
    fn inherit(&mut self, main: usize, preds: &[usize]) {
        let live_in = self.liveness.live_in.get(self.block);
        for index in span(&self.exits[main]) {
            let Held { var, reg, mut is_dirty } = self.held[index];
            if live_in.binary_search(&var.0).is_err() && self.kept_until[var.index()] <= self.place {
                continue;
            }
            let (mut having, mut lacking) = (0.0, 0.0);
            for &pred in preds.iter().filter(|_| preds.len() > 1) {
                let held = self.exit(pred).iter().find(|held| held.var == var);
                is_dirty |= held.is_some_and(|held| held.is_dirty);
                *if held.is_some() { &mut having } else { &mut lacking } += self.program.blocks[pred].frequency;
            }
            if lacking * 8.0 <= having || lacking <= having && self.is_used_before_call(var) {
                self.hold(reg, var, is_dirty);
            }
        }
    }

    fn is_used_before_call(&self, var: Var) -> bool {
        self.next_use(var, self.place).is_none_or(|next| next <= self.hints.next_call[self.place as usize])
    }

    fn place_phis(&mut self, main: usize) {
        let phis = span(&self.program.head(self.block).defs);
        let handed = self.program.terminator(main).uses.start as usize;
        // On the way round a loop, going straight to the header's registers spares the other edges a second move.
        let of_loop = self.registers_of_loop_phis();
        for index in phis.clone().filter(|_| of_loop != RegSet::EMPTY) {
            let wanted = self.hints.wanted(self.program.defs[index].var);
            if ((of_loop & self.program.defs[index].allowed) - self.occupied).contains(wanted) {
                self.define_phi(index, wanted);
            }
        }
        for (number, index) in phis.clone().enumerate() {
            if self.program.defs[index].reg.is_some() {
                continue;
            }
            let arg = self.program.uses[handed + number].var;
            let held = self.exit(main).iter().find(|held| held.var == arg).map(|held| held.reg);
            if let Some(reg) = held.filter(|&reg| !self.occupied.contains(reg)) {
                self.define_phi(index, reg);
            }
        }
        for index in phis {
            let phi = self.program.defs[index];
            if phi.var == Var::NONE || phi.reg.is_some() {
                continue;
            }
            let reg = self.free_among(phi.allowed, self.hints.wanted(phi.var)).or_else(|| {
                let is_older = |reg: &Reg| self.liveness.defined_at[self.holder[reg.index()].index()] != self.place;
                let older = phi.allowed.iter().filter(is_older).fold(RegSet::EMPTY, |set, reg| set | reg);
                self.farthest(older).filter(|reg| self.distance(self.holder[reg.index()]) > self.distance(phi.var))
            });
            if let Some(reg) = reg {
                self.release(reg);
                self.define_phi(index, reg);
            }
        }
    }

    fn define_phi(&mut self, index: usize, reg: Reg) {
        let var = self.program.defs[index].var;
        if var != Var::NONE {
            self.define(index, reg);
            self.hints.reg[var.index()] = reg;
        }
    }

    /// The blocks of the loop that starts here which run on most trips.
    fn usual_blocks(&self) -> impl Iterator<Item = usize> {
        let header = &self.program.blocks[self.block];
        (self.block..header.loop_end as usize).filter(|&block| {
            let block = &self.program.blocks[block];
            block.frequency >= USUAL * header.frequency && block.is_cold == header.is_cold
        })
    }

    fn loop_usually_calls(&self) -> bool {
        self.usual_blocks()
            .map(|block| &self.program.blocks[block].nodes)
            .any(|nodes| self.hints.next_call[nodes.start as usize] < nodes.end)
    }

    fn is_used_in_loop(&self, var: Var) -> bool {
        self.next_use(var, self.place).is_some_and(|next| next < self.program.loop_nodes(self.block as u32).end)
    }

    /// For integers and for floats: how many registers the loop's own variables leave over.
    fn spare_in_loop(&self) -> [i32; 2] {
        let mut spare = [self.machine.int_regs, self.machine.float_regs].map(|regs| regs.len() as i32 - 1);
        let blocks = self.block..self.program.blocks[self.block].loop_end as usize;
        for (class, spare) in spare.iter_mut().enumerate() {
            *spare -= self.liveness.pressure[blocks.clone()].iter().map(|most| most[class]).max().unwrap_or(0) as i32;
        }
        for var in self.liveness.live_in.get(self.block).iter().map(|&var| Var(var)) {
            spare[usize::from(self.program.var(var).ty.in_float_register())] += i32::from(!self.is_used_in_loop(var));
        }
        spare
    }

    /// Lets go of what would otherwise be evicted and loaded again on every trip.
    fn make_room_for_loop(&mut self) {
        let calls = self.loop_usually_calls();
        let mut spare = if calls { [0; 2] } else { self.spare_in_loop() };
        for reg in self.occupied.iter() {
            let var = self.holder[reg.index()];
            let spare = &mut spare[usize::from(self.machine.float_regs.contains(reg))];
            if calls || !self.is_used_in_loop(var) {
                // Two stay free for constants.
                *spare -= 1;
                if *spare < 2 || self.program.var(var).is_remade() {
                    self.release(reg);
                }
            }
        }
    }

    /// Fills free registers with what the loop would otherwise load or make on every trip.
    fn load_ahead(&mut self) {
        let nodes = self.program.loop_nodes(self.block as u32);
        if nodes.end - nodes.start > LARGEST_SEARCHED || self.loop_usually_calls() {
            return;
        }
        let mut spare = self.spare_in_loop();
        for reg in self.occupied.iter().filter(|reg| !self.is_used_in_loop(self.holder[reg.index()])) {
            spare[usize::from(self.machine.float_regs.contains(reg))] -= 1;
        }
        let program = &*self.program;
        let own_blocks = self.usual_blocks().filter(|&block| program.blocks[block].header == Some(self.block as u32));
        let nodes_of = |block: usize| &program.nodes[span(&program.blocks[block].nodes)];
        let uses = own_blocks.flat_map(nodes_of).flat_map(|node| program.uses_of(node));
        let candidates: Vec<Var> = uses
            .filter(|used| used.need != Need::Anywhere && used.allowed.len() > 1)
            .map(|used| used.var)
            .filter(|&var| program.var(var).is_remade() || self.liveness.defined_at[var.index()] < nodes.start)
            .collect();
        for var in candidates {
            let info = *self.program.var(var);
            let spare = &mut spare[usize::from(info.ty.in_float_register())];
            let free = self.machine.regs_for(info.ty) - self.occupied;
            if self.reg_of[var.index()].is_some() || *spare < i32::from(info.is_remade()) || free.len() < 3 {
                continue;
            }
            if let Some(reg) = self.free_among(free, Reg::NONE) {
                self.hold(reg, var, false);
                if info.is_remade() {
                    *spare -= 1;
                    self.kept_until[var.index()] = self.kept_until[var.index()].max(nodes.end);
                }
            }
        }
    }
}
