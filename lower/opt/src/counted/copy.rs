//! Copies one trip of a counted loop, without the test of its counter.

use ingot_ssa::{BlockId, Function, Op, Ty, Value, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Counted;
use super::detour::State;
use crate::branches::phi_args;
use crate::edit::Cursor;
use crate::hoist::Loop;
use crate::variables::Variables;

/// Keeps track of the values that are used after a loop whose copies can leave it early.
pub(super) struct Copier {
    /// The first value that has been made since the loops were found.
    first_copy: ValueId,
    used_after: FxHashSet<ValueId>,
    versions: Variables,
}

impl Copier {
    /// `leaving_early` are the loops that have a way out besides the test of their counter.
    pub(super) fn new(func: &Function, leaving_early: &[&Loop]) -> Self {
        let first_copy = ValueId(func.values.len() as u32);
        let mut copier = Self { first_copy, used_after: FxHashSet::default(), versions: Variables::default() };
        if leaving_early.is_empty() {
            return copier;
        }
        let mut headers = vec![None; func.blocks.len()];
        for each in leaving_early {
            each.blocks.iter().for_each(|block| headers[block.index()] = Some(each.header));
        }
        for user in func.listed() {
            for &arg in &func[user].args {
                let home = headers[func[arg].block.index()];
                if home.is_some() && home != headers[func[user].block.index()] && copier.used_after.insert(arg) {
                    copier.versions.write(func[arg].block, arg.0, arg);
                }
            }
        }
        copier
    }

    /// Appends a trip that starts in `state`, and lacks the checks `dropped`. Leaves the cursor in an unfinished block
    /// that stands for the back edge, and gives the state there.
    pub(super) fn trip(&mut self, cursor: &mut Cursor, counted: &Counted, dropped: &[ValueId], state: &State) -> State {
        let (each, func) = (counted.each, &mut *cursor.func);
        let block_for = |&block: &BlockId| if block == each.header { cursor.block } else { func.add_block() };
        let blocks: Vec<BlockId> = each.blocks.iter().map(block_for).collect();
        let copy_of = |block: BlockId| each.blocks.iter().position(|&it| it == block).map(|place| blocks[place]);
        let next = func.add_block();
        let mut copies: FxHashMap<ValueId, ValueId> = FxHashMap::default();
        for (&block, &copy) in each.blocks.iter().zip(&blocks) {
            for (place, value) in func[block].values.clone().into_iter().enumerate() {
                if dropped.contains(&value) {
                    continue;
                }
                let args = func[value].args.iter().map(|arg| *copies.get(arg).unwrap_or(arg)).collect();
                let made = ValueId(func.values.len() as u32);
                func.values.push(Value { block: copy, args, ..func[value] });
                match func[value].op {
                    Op::Phi if block == each.header => func.replace(made, state[place]),
                    Op::If if block == counted.test => func.reset(made, Op::Jump, &[]),
                    Op::Add => join_constants(func, made, self.first_copy),
                    _ => {}
                }
                func[copy].values.push(made);
                copies.insert(value, made);
                if self.used_after.contains(&value) {
                    self.versions.write(copy, value.0, made);
                }
            }
            if block != each.header {
                func[copy].preds = func[block].preds.iter().filter_map(|&pred| copy_of(pred)).collect();
            }
            if block != counted.test {
                func[copy].likely = func[block].likely;
            }
            for (number, succ) in func[block].succs.clone().into_iter().enumerate() {
                match copy_of(succ) {
                    Some(_) if succ == each.header => func.add_edge(copy, next),
                    Some(inside) => func[copy].succs.push(inside),
                    None if block == counted.test => {}
                    None => {
                        let mut args = phi_args(func, block, number).into_iter();
                        func.add_edge(copy, succ);
                        func.edit_phis(succ, |own| own.extend(args.next().map(|it| *copies.get(&it).unwrap_or(&it))));
                    }
                }
            }
        }
        cursor.block = next;
        let handed_on = func.phis(each.header).iter().map(|&phi| func[phi].args[1 - each.entry]);
        handed_on.map(|value| *copies.get(&value).unwrap_or(&value)).collect()
    }

    /// Points each use after a loop at whichever version reaches it.
    pub(super) fn finish(self, func: &mut Function) {
        if !self.used_after.is_empty() {
            self.versions.mend(func, &self.used_after.into_iter().collect::<Vec<_>>());
        }
    }
}

/// Makes `i + 2` of `i + 1 + 1`, so that the trips do not wait for each other and the constants can go into addresses.
/// The inner sum must be a copy too, made since `first_copy`: one from before the loop may have several versions.
fn join_constants(func: &mut Function, sum: ValueId, first_copy: ValueId) {
    let inner = func.arg(sum, 0);
    if func[sum].ty != Ty::I64 || func[inner].op != Op::Add || inner < first_copy {
        return;
    }
    let [Some(first), Some(second)] = [inner, sum].map(|add| func[func.arg(add, 1)].constant()) else { return };
    let constant = func.append(func[sum].block, func[sum].pos, Op::Const, Ty::I64, &[]);
    func[constant].imm = first.wrapping_add(second);
    func.reset(sum, Op::Add, &[func[inner].args[0], constant]);
}
