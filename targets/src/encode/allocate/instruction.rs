//! Finds registers for one instruction's operands, temporaries and results.

use ingot_ssa::Op;
use smallvec::SmallVec;

use super::{Allocator, Edit, Loc, Step};
use crate::encode::program::{DROPPED, Need, Node, Shape, Use, Var, span};
use crate::table::BARRIER;
use crate::{Reg, RegSet, Traits};

/// What the instruction at hand has claimed.
#[derive(Default)]
struct Claims {
    /// Hold its operands, whether or not a variable still lives there.
    operands: RegSet,
    /// It overwrites these, or needs them for one operand.
    reserved: RegSet,
}

impl Allocator<'_> {
    pub(super) fn instruction(&mut self) {
        let node = self.program.nodes[self.place as usize].clone();
        match node.op {
            DROPPED => return,
            // Its operands stay where they are until the edge is mended.
            Op::Jump => {}
            _ if node.is_call || node.op == Op::Return => self.call(&node),
            _ => self.ordinary(&node),
        }
        self.edits.push(Edit::Step(Step::Node(self.place)));
    }

    fn dies(&self, used: &Use) -> bool {
        used.is_last && self.kept_until[used.var.index()] <= self.place
    }

    fn call(&mut self, node: &Node) {
        let mut moves = SmallVec::new();
        let mut dying = RegSet::EMPTY;
        for index in span(&node.uses) {
            let used = self.program.uses[index];
            let reg = used.allowed.first().expect("an argument has its register");
            self.program.uses[index].reg = reg;
            moves.push((Loc::Reg(reg), self.location(used.var)));
            if used.is_last {
                dying |= self.reg_of[used.var.index()];
            }
        }
        (self.dirty - dying).iter().for_each(|reg| self.clean(reg));
        self.parallel_move(moves);
        self.occupied.iter().for_each(|reg| self.release(reg));
        for index in span(&node.defs) {
            let reg = self.program.defs[index].allowed.first().expect("a result has its register");
            self.define(index, reg);
        }
    }

    pub(super) fn define(&mut self, index: usize, reg: Reg) {
        let def = &mut self.program.defs[index];
        def.reg = reg;
        let var = def.var;
        if var != Var::NONE && reg.is_some() {
            self.hold(reg, var, true);
            self.hints.suggest(var, reg);
        }
    }

    fn ordinary(&mut self, node: &Node) {
        let (uses, defs) = (span(&node.uses), span(&node.defs));
        let mut claims = Claims { operands: RegSet::EMPTY, reserved: node.clobbers };
        let fixed = |allowed: RegSet| if allowed.len() == 1 { allowed } else { RegSet::EMPTY };
        let overwritten = self.program.defs_of(node).iter().fold(node.clobbers, |set, def| set | fixed(def.allowed));
        claims.reserved = self.program.uses_of(node).iter().fold(overwritten, |set, used| set | fixed(used.allowed));
        if node.op == BARRIER {
            // Its slow path overwrites these before it reads the operands.
            node.clobbers.iter().for_each(|reg| self.vacate(reg, &claims));
        }
        if node.has(Traits::COMMUTES) && !defs.is_empty() {
            self.commute(node);
        }
        self.place_operands(node, &mut claims);

        let mut dying = RegSet::EMPTY;
        for index in uses.clone() {
            let used = self.program.uses[index];
            if used.need == Need::Anywhere {
                self.program.uses[index].reg = self.reg_of[used.var.index()];
            }
            if self.dies(&used) {
                dying |= self.reg_of[used.var.index()];
            }
        }
        claims.operands |= dying;
        dying.iter().for_each(|reg| self.release(reg));
        (overwritten & self.occupied).iter().for_each(|reg| self.vacate(reg, &claims));

        let mut taken = RegSet::EMPTY;
        let mut chosen: SmallVec<[Reg; 4]> = SmallVec::from_elem(Reg::NONE, defs.len());
        if node.has(Traits::TWO_ADDRESS) {
            chosen[0] = self.program.uses[uses.start].reg;
            taken |= chosen[0];
        }
        // Temporaries first, since they have the least choice.
        for (index, reg) in defs.clone().zip(&mut chosen).rev().filter(|(_, reg)| !reg.is_some()) {
            let def = self.program.defs[index];
            let mut allowed = def.allowed;
            if allowed.len() > 1 {
                allowed = allowed - taken - overwritten;
                if def.is_temp || node.has(Traits::EARLY_RESULTS) {
                    allowed -= claims.operands;
                }
            }
            let mut wanted = self.hints.wanted(def.var);
            if allowed.contains(wanted) {
                self.retire(wanted, self.place + 1);
            }
            if !(allowed - self.occupied).contains(wanted) {
                // Going on in an operand's register often has a shorter encoding.
                let operands = self.program.uses_of(node).iter().map(|used| used.reg);
                wanted = operands.into_iter().find(|&reg| (dying & allowed).contains(reg)).unwrap_or(Reg::NONE);
            }
            *reg = self.take(allowed, wanted, &Claims { operands: claims.operands | taken, ..claims });
            taken |= *reg;
        }
        defs.zip(chosen).for_each(|(index, reg)| self.define(index, reg));
    }

    /// Puts first the operand that can best give its register to the result.
    fn commute(&mut self, node: &Node) {
        let ([Shape::Use, Shape::Use, ..], [first, second, ..]) =
            (self.program.shapes_of(node), self.program.uses_of(node))
        else {
            return;
        };
        let wanted = self.hints.wanted(self.program.defs_of(node)[0].var);
        let merit = |used: &Use| match self.reg_of[used.var.index()] {
            Reg::NONE if self.program.var(used.var).is_remade() => 2,
            Reg::NONE => 1,
            reg if self.dies(used) => 3 + u8::from(reg == wanted || first.allowed == reg.into()),
            _ if node.has(Traits::TWO_ADDRESS) => 0,
            _ => 2,
        };
        if merit(second) > merit(first) {
            let (first, second, index) = (*first, *second, node.uses.start as usize);
            self.program.uses[index] = Use { var: second.var, is_last: second.is_last, ..first };
            self.program.uses[index + 1] = Use { var: first.var, is_last: first.is_last, ..second };
        }
    }

    fn place_operands(&mut self, node: &Node, claims: &mut Claims) {
        let uses = span(&node.uses);
        let is_overwritten = |index: usize, used: &Use| {
            used.need == Need::Destroyed || index == uses.start && node.has(Traits::TWO_ADDRESS)
        };
        // Those with one possible register go first, then those that are well placed, then the rest.
        let mut has_memory_operand = false;
        for round in 0..3 {
            for index in uses.clone() {
                let used = self.program.uses[index];
                if used.need == Need::Anywhere || used.reg.is_some() {
                    continue;
                }
                let current = self.reg_of[used.var.index()];
                let is_placed = used.allowed.contains(current);
                if round == 0 && used.allowed.len() > 1 || round == 1 && !is_placed {
                    continue;
                }
                let needs_copy = is_overwritten(index, &used) && {
                    let is_shared = !self.is_only_operand(node, &used);
                    !self.dies(&used) || is_shared && (used.need == Need::Destroyed || node.has(Traits::EARLY_RESULTS))
                };
                if needs_copy && is_placed && self.is_only_operand(node, &used) && self.retire(current, self.place + 1)
                {
                    self.program.uses[index].reg = current;
                    claims.operands |= current;
                    continue;
                }
                if needs_copy && round == 1 {
                    claims.operands |= current;
                    continue;
                }
                if used.need == Need::RegOrMemory && !has_memory_operand && self.is_best_left_in_memory(&used, claims) {
                    has_memory_operand = true;
                    continue;
                }
                let result = if is_overwritten(index, &used) { self.program.defs_of(node).first() } else { None };
                let wanted = self.hints.wanted(result.map_or(used.var, |def| def.var));
                let reg =
                    if is_placed && !needs_copy { current } else { self.bring(&used, wanted, needs_copy, claims) };
                self.program.uses[index].reg = reg;
                claims.operands |= reg;
            }
        }
    }

    fn is_only_operand(&self, node: &Node, used: &Use) -> bool {
        self.program.uses_of(node).iter().filter(|other| other.var == used.var).count() == 1
    }

    /// Frees a register early if a call in this block would take it before its variable is next used.
    fn retire(&mut self, reg: Reg, from: u32) -> bool {
        let call = self.hints.next_call[self.place as usize];
        let is_idle = self.occupied.contains(reg)
            && call < self.program.blocks[self.block].nodes.end
            && self.next_use(self.holder[reg.index()], from).is_none_or(|next| next > call);
        if is_idle {
            self.clean(reg);
            self.release(reg);
        }
        is_idle
    }

    fn is_best_left_in_memory(&self, used: &Use, claims: &Claims) -> bool {
        !self.reg_of[used.var.index()].is_some()
            && !self.program.var(used.var).is_remade()
            && (used.is_last || (used.allowed - self.occupied - claims.operands).len() < 2)
    }

    /// Gets an operand into a register that suits it. As a `copy`, that register is not the variable's own.
    fn bring(&mut self, used: &Use, wanted: Reg, copy: bool, claims: &Claims) -> Reg {
        let current = self.reg_of[used.var.index()];
        let allowed = match used.allowed.len() {
            1 => used.allowed,
            _ => used.allowed - claims.operands - claims.reserved - current,
        };
        if allowed.contains(wanted) {
            self.retire(wanted, self.place);
        }
        let reg = self.take(allowed, wanted, &Claims { operands: claims.operands | current, ..*claims });
        if reg == current {
            // The variable has just moved out, and left its value behind.
            return reg;
        }
        self.add_move(Loc::Reg(reg), self.location(used.var));
        let stays = claims.operands.contains(current) || current.is_some() && claims.reserved.contains(reg);
        if !copy && (!stays || self.dies(used) && !claims.operands.contains(current)) {
            let is_dirty = self.dirty.contains(current);
            self.release(current);
            self.hold(reg, used.var, is_dirty);
        }
        reg
    }

    /// Frees one of the allowed registers.
    fn take(&mut self, allowed: RegSet, wanted: Reg, claims: &Claims) -> Reg {
        self.free_among(allowed, wanted).unwrap_or_else(|| {
            let reg = self.farthest(allowed).expect("an instruction leaves a register for each of its operands");
            self.vacate(reg, claims);
            reg
        })
    }

    /// Moves a register's variable to a free register, or else to its home.
    fn vacate(&mut self, reg: Reg, claims: &Claims) {
        if !self.occupied.contains(reg) {
            return;
        }
        let var = self.holder[reg.index()];
        let info = *self.program.var(var);
        let allowed = self.machine.regs_for(info.ty) - claims.operands - claims.reserved;
        let mut refuge = self.free_among(allowed, self.hints.wanted(var)).filter(|_| !info.is_remade());
        if refuge.is_none() && !info.is_remade() && claims.reserved.contains(reg) {
            refuge =
                self.farthest(allowed).filter(|other| self.distance(self.holder[other.index()]) > self.distance(var));
            if let Some(other) = refuge {
                self.clean(other);
                self.release(other);
            }
        }
        match refuge {
            Some(refuge) => {
                let is_dirty = self.dirty.contains(reg);
                self.add_move(Loc::Reg(refuge), Loc::Reg(reg));
                self.release(reg);
                self.hold(refuge, var, is_dirty);
            }
            None => {
                self.clean(reg);
                self.release(reg);
            }
        }
    }
}
