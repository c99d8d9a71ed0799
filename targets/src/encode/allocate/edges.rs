//! Makes the registers at the end of a block agree with its successor's, by moves that act as if made at once.

use ingot_ssa::Op;
use smallvec::SmallVec;

use super::{Allocator, Loc};
use crate::encode::program::{Var, span};
use crate::{Reg, RegSet};

/// Destination, then source.
type Moves = SmallVec<[(Loc, Loc); 16]>;

fn reg_of(loc: Loc) -> Reg {
    if let Loc::Reg(reg) = loc { reg } else { Reg::NONE }
}

impl Allocator<'_> {
    /// A block with several successors needs nothing: each of them has taken over its registers.
    pub(super) fn edge(&mut self, block: usize) {
        if self.program.terminator(block).op != Op::Jump {
            return;
        }
        self.block = block;
        let succ = self.program.blocks[block].succs[0] as usize;
        let head = self.program.blocks[succ].nodes.start;
        self.occupied.iter().for_each(|reg| self.release(reg));
        for index in span(&self.exits[block]) {
            let held = self.held[index];
            self.hold(held.reg, held.var, held.is_dirty);
        }

        let mut moves = Moves::new();
        let mut may_stay_dirty = RegSet::EMPTY;
        for held in &self.held[span(&self.entries[succ])] {
            if self.liveness.defined_at[held.var.index()] != head {
                moves.push((Loc::Reg(held.reg), self.location(held.var)));
                if held.is_dirty {
                    may_stay_dirty |= self.reg_of[held.var.index()];
                }
            }
        }
        let handed = self.program.uses_of(self.program.terminator(block));
        for (phi, arg) in self.program.defs_of(self.program.head(succ)).iter().zip(handed) {
            if phi.var != Var::NONE {
                let to = if phi.reg.is_some() { Loc::Reg(phi.reg) } else { Loc::Home(phi.var) };
                moves.push((to, self.location(arg.var)));
            }
        }
        for reg in (self.dirty - may_stay_dirty).iter() {
            if self.liveness.live_in.get(succ).binary_search(&self.holder[reg.index()].0).is_ok() {
                self.clean(reg);
            }
        }
        self.parallel_move(moves);
    }

    /// Every register that is no destination counts as free once it has been read.
    pub(super) fn parallel_move(&mut self, mut moves: Moves) {
        let mut settled = RegSet::EMPTY;
        moves.retain(|&mut (to, from)| {
            if to == from {
                settled |= reg_of(to);
            }
            to != from
        });
        // Stores come first, and free their registers; loads come last.
        moves.sort_by_key(|&(to, from)| (reg_of(to).is_some(), !reg_of(from).is_some()));
        let mut homes_read: Vec<u32> = Vec::new();
        while !moves.is_empty() {
            let mut read = moves.iter().fold(RegSet::EMPTY, |set, &(_, from)| set | reg_of(from));
            homes_read.clear();
            if moves.iter().any(|(to, _)| matches!(to, Loc::Home(_))) {
                homes_read.extend(
                    moves.iter().filter_map(|&(_, from)| if let Loc::Home(var) = from { Some(var.0) } else { None }),
                );
                homes_read.sort_unstable();
            }
            let before = moves.len();
            moves.retain(|&mut (to, from)| {
                let is_blocked = match to {
                    Loc::Home(var) => homes_read.binary_search(&var.0).is_ok(),
                    _ => read.contains(reg_of(to)),
                };
                if !is_blocked {
                    self.move_through(to, from, read | settled);
                    settled |= reg_of(to);
                }
                is_blocked
            });
            if moves.len() == before {
                // Only cycles are left. Set one value aside.
                let (_, from) = moves[0];
                read |= settled;
                let aside = (self.class_of(from) - read).first().map_or(Loc::Spare(0), Loc::Reg);
                self.move_through(aside, from, read);
                moves.iter_mut().filter(|(_, source)| *source == from).for_each(|(_, source)| *source = aside);
            }
        }
    }

    fn class_of(&self, loc: Loc) -> RegSet {
        match loc {
            Loc::Home(var) => self.machine.regs_for(self.program.var(var).ty),
            Loc::Reg(reg) if self.machine.float_regs.contains(reg) => self.machine.float_regs,
            _ => self.machine.int_regs,
        }
    }

    /// Makes one move, without changing a `busy` register that is not its destination.
    fn move_through(&mut self, to: Loc, from: Loc, busy: RegSet) {
        if to == Loc::Spare(0) {
            self.spare_words = self.spare_words.max(1);
        }
        if reg_of(to).is_some() || reg_of(from).is_some() {
            return self.add_move(to, from);
        }
        let class = self.class_of(if matches!(from, Loc::Home(_)) { from } else { to });
        let free = (class - busy).first();
        let via = Loc::Reg(free.or(class.first()).expect("a class has registers"));
        if free.is_none() {
            self.spare_words = 2;
            self.add_move(Loc::Spare(1), via);
        }
        self.add_move(via, from);
        self.add_move(to, via);
        if free.is_none() {
            self.add_move(via, Loc::Spare(1));
        }
    }
}
