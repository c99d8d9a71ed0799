//! Follows the values that variables are bound to through registers and the frame, past their last use.
//!
//! Invariant: a place is said to hold a value only if it does on every way there.

use ingot_ssa::{Op, SlotId, SlotKind, Ty};

use crate::encode::allocate::{Loc, Step};
use crate::encode::emit::Allocated;
use crate::encode::program::{Need, Node, Var, span};
use crate::funcdata::pointer_words;
use crate::{Reg, RegSet};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Held {
    Register(Reg, Var),
    /// At this offset from the stack pointer.
    Frame(i64, Var),
    /// The slot has been written, and its pointers have been kept valid since.
    Slot(SlotId),
}

pub(super) type Contents = Vec<Held>;

pub(super) struct Follower<'a> {
    pub function: Allocated<'a>,
    pub is_followed: &'a dyn Fn(Var) -> bool,
    pub is_slot_followed: &'a dyn Fn(SlotId) -> bool,
}

impl Held {
    fn var(self) -> Option<Var> {
        match self {
            Held::Register(_, var) | Held::Frame(_, var) => Some(var),
            Held::Slot(_) => None,
        }
    }
}

impl Follower<'_> {
    /// By block, after its head.
    pub(super) fn on_entry(&self) -> Vec<Contents> {
        let Allocated { program, allocation, selected, .. } = self.function;
        let count = program.blocks.len();
        let (mut entries, mut exits) = (vec![Contents::new(); count], vec![None::<Contents>; count]);
        let (mut is_stale, slots) = (vec![true; count], &selected.func.slots);
        while is_stale.contains(&true) {
            for block in 0..count {
                if !std::mem::take(&mut is_stale[block]) {
                    continue;
                }
                let mut reached = program.blocks[block].preds.iter().filter_map(|&pred| exits[pred as usize].as_ref());
                let mut contents = reached.next().cloned().unwrap_or_default();
                reached.for_each(|other| contents.retain(|held| other.contains(held)));
                if block == 0 {
                    let params = (0..).zip(slots).filter(|(_, slot)| matches!(slot.kind, SlotKind::Param(_)));
                    contents.extend(
                        params.map(|it| SlotId(it.0)).filter(|&it| (self.is_slot_followed)(it)).map(Held::Slot),
                    );
                }
                self.enter(block, &mut contents);
                entries[block].clone_from(&contents);
                for &step in &allocation.steps[span(&allocation.block_steps[block])] {
                    self.run(step, &mut contents, |_| {});
                }
                // Contents only shrink from one round to the next, so this ends.
                if let Some(earlier) = &exits[block] {
                    contents.retain(|held| earlier.contains(held));
                }
                if exits[block].as_ref().is_none_or(|earlier| earlier.len() != contents.len()) {
                    exits[block] = Some(contents);
                    program.blocks[block].succs.iter().for_each(|&succ| is_stale[succ as usize] = true);
                }
            }
        }
        entries
    }

    fn enter(&self, block: usize, contents: &mut Contents) {
        let Allocated { program, allocation, .. } = self.function;
        for def in program.defs_of(program.head(block)).iter().filter(|def| def.var != Var::NONE) {
            contents.retain(|held| held.var() != Some(def.var));
            if !def.reg.is_some() {
                self.add(Loc::Home(def.var), def.var, contents);
            }
        }
        for held in allocation.entry(block) {
            self.add(Loc::Reg(held.reg), held.var, contents);
        }
    }

    fn at(&self, place: Loc, var: Var) -> Held {
        match place {
            Loc::Reg(reg) => Held::Register(reg, var),
            _ => Held::Frame(self.function.frame.offset_of(place), var),
        }
    }

    fn add(&self, place: Loc, var: Var, contents: &mut Contents) {
        if var != Var::NONE && (self.is_followed)(var) && !contents.contains(&self.at(place, var)) {
            contents.push(self.at(place, var));
        }
    }

    /// `meanwhile` is shown what holds while the step runs.
    pub(super) fn run(&self, step: Step, contents: &mut Contents, meanwhile: impl FnOnce(&Contents)) {
        let program = self.function.program;
        match step {
            Step::Move { to, from } => {
                let is_at = |place: Loc, held: &Held| held.var().filter(|&var| self.at(place, var) == *held);
                let moved: smallvec::SmallVec<[Var; 2]> = match from {
                    Loc::Home(var) if program.var(var).is_remade() => smallvec::smallvec![var],
                    _ => contents.iter().filter_map(|held| is_at(from, held)).collect(),
                };
                contents.retain(|held| is_at(to, held).is_none());
                meanwhile(contents);
                moved.into_iter().for_each(|var| self.add(to, var, contents));
            }
            Step::Node(place) => {
                let node = &program.nodes[place as usize];
                let defs = if node.op == Op::Phi { &[] } else { program.defs_of(node) };
                let destroyed = program.uses_of(node).iter().filter(|used| used.need == Need::Destroyed);
                let written = destroyed.map(|used| used.reg).chain(defs.iter().map(|def| def.reg));
                let lost = written.fold(node.clobbers, |lost: RegSet, reg| lost | reg);
                contents.retain(|&held| match held {
                    Held::Register(reg, _) if lost.contains(reg) => false,
                    _ => defs.iter().all(|def| held.var() != Some(def.var)) && self.survives(held, node, place),
                });
                meanwhile(contents);
                defs.iter().for_each(|def| self.add(Loc::Reg(def.reg), def.var, contents));
                let defined = self.function.selected.func[node.value].slot().filter(|_| node.op == Op::SlotDef);
                let defined = defined.filter(|&slot| (self.is_slot_followed)(slot)).map(Held::Slot);
                contents.extend(defined.filter(|held| !contents.contains(held)));
            }
        }
    }

    /// During a call, a pointer that the stack map leaves out may come to point at an old stack or at freed memory.
    fn survives(&self, held: Held, node: &Node, place: u32) -> bool {
        let Allocated { program, frame, maps, selected, .. } = self.function;
        match held {
            Held::Frame(offset, var) if node.is_call && program.var(var).ty == Ty::Ptr => {
                maps.keeps(frame, place, offset)
            }
            Held::Slot(slot) if node.is_call => {
                let (start, first_pointer) = (frame.slot(slot), pointer_words(&selected.func[slot].layout).next());
                let from = if start >= frame.args { frame.args } else { frame.pointers.end };
                first_pointer.is_none_or(|word| maps.keeps(frame, place, start + 8 * word as i64))
                    || maps.objects.iter().any(|object| i64::from(object.offset) == start - from)
            }
            _ => true,
        }
    }
}
