//! Leaves a carry in the flags from one trip of a loop to the next, where nothing else in the loop writes them.
//!
//! The carry's phi gets the type `Flags`. A jump to its block then counts as reading the flags.

use ingot_ssa::{BlockId, Function, Op, Ty, ValueId, eliminate_copies};

use crate::Machine;
use crate::encode::{flags_source, writes_flags};

/// Before selection: the phis of loops of one block that are the carry into a sum and out of one, or else a borrow.
pub(super) fn candidates(func: &Function) -> Vec<ValueId> {
    let mut found = Vec::new();
    for block in func.block_ids().filter(|&block| func[block].preds.len() == 2 && func[block].succs.len() == 2) {
        let Some(back) = func[block].preds.iter().position(|&pred| pred == block) else { continue };
        for &phi in func.phis(block) {
            let kinds = match func[func[phi].args[back]].op {
                Op::CarryOut => [Op::AddCarry, Op::CarryOut],
                Op::BorrowOut => [Op::SubBorrow, Op::BorrowOut],
                _ => continue,
            };
            let mut users = func[block].values.iter().map(|&user| &func[user]).filter(|user| user.args.contains(&phi));
            found.extend(users.all(|user| kinds.contains(&user.op)).then_some(phi));
        }
    }
    found
}

pub(super) fn keep_in_flags(func: &mut Function, candidates: &[ValueId], machine: &Machine) {
    if candidates.is_empty() || machine.carry.is_none() {
        return;
    }
    let uses = func.use_counts();
    for &phi in candidates.iter().filter(|phi| uses[phi.index()] == 1) {
        convert(func, phi, machine);
    }
    eliminate_copies(func);
}

fn convert(func: &mut Function, phi: ValueId, machine: &Machine) -> Option<()> {
    let block = func[phi].block;
    let back = func[block].preds.iter().position(|&pred| pred == block)?;
    let users = |value: ValueId| -> Vec<ValueId> {
        func[block].values.iter().copied().filter(|&user| func[user].args.contains(&value)).collect()
    };
    let (first, last) = (func[phi].args[1 - back], func[phi].args[back]);
    let to_flags = users(phi).into_iter().find(|&user| func[user].ty == Ty::Flags && func[user].args.len() == 1)?;
    let &[flags] = &func[last].args[..] else { return None };
    if func[flags].ty != Ty::Flags || func[flags].op != Op::Pick || func[last].block != block || users(last).len() > 1 {
        return None;
    }
    let mut current = to_flags;
    for &value in func[block].values.iter().filter(|&&value| value != to_flags && value != last) {
        let source = flags_source(func, value, machine).filter(|_| func[value].op != Op::Pick);
        if source.is_some() || writes_flags(func, value, machine) {
            (source == Some(current) && func[value].ty == Ty::Tuple).then_some(())?;
            current = value;
        }
    }
    (current == func[flags].args[0]).then_some(())?;

    let before = func[block].preds[1 - back];
    let entry = func.split_edge(before, func[before].succs.iter().position(|&succ| succ == block)?);
    let exit = func.split_edge(block, usize::from(func[block].succs[0] == block));
    let initial = ValueId(func.values.len() as u32);
    func.values.push(ingot_ssa::Value { args: [first][..].into(), ..func[to_flags] });
    func[block].values.retain(|&value| value != last);
    start_with(func, entry, initial);
    start_with(func, exit, last);
    func.replace(to_flags, phi);
    (func[phi].ty, func[phi].args[1 - back], func[phi].args[back]) = (Ty::Flags, initial, flags);
    Some(())
}

fn start_with(func: &mut Function, block: BlockId, value: ValueId) {
    func[value].block = block;
    func[block].values.insert(0, value);
}
