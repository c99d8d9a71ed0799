//! Changes that a build's flags ask for, and that are no optimizations.

use ingot_ssa::{Aux, BlockId, Function, Likely, Op, Symbol, Ty, ValueId};

/// What `-gcflags=-B` asks for.
pub fn drop_bounds_checks(func: &mut Function) {
    let Function { blocks, values, .. } = func;
    for block in blocks {
        block.values.retain(|value| values[value.index()].op != Op::CheckBounds);
    }
}

/// Has the function set the byte at `offset` in `table` when it is entered.
pub fn mark_entry(func: &mut Function, table: Symbol, offset: u32) {
    let (entry, pos) = (BlockId::ENTRY, func.pos);
    let before = func[entry].values.iter().copied().find(|&value| func[value].op == Op::EntryMemory);
    // One that loops for ever may have no use for memory. Without a mark, it counts as having run.
    let (Some(before), end) = (before, func.terminator(entry)) else { return };
    func[entry].values.pop();
    // Parameters and their like must stay in the entry block.
    let listed = std::mem::take(&mut func[entry].values);
    let (first, later): (Vec<ValueId>, Vec<ValueId>) = listed.iter().partition(|&&value| func[value].args.is_empty());
    let old_count = func.values.len();
    func[entry].values = first;
    let address = func.append(entry, pos, Op::Addr, Ty::Ptr, &[]);
    (func[address].aux, func[address].imm) = (Aux::Symbol(table), offset.into());
    let yes = func.append(entry, pos, Op::Const, Ty::Bool, &[]);
    func[yes].imm = 1;

    let (body, after) = if func[end].op == Op::Recoverable {
        // That must end the entry block, so there is no room for a branch.
        (entry, func.append(entry, pos, Op::Store, Ty::Mem, &[address, yes, before]))
    } else {
        // Writing only the first time keeps processors from contending for the table.
        let (body, marking) = (func.add_block(), func.add_block());
        func.move_successors(entry, body);
        let is_marked = func.append(entry, pos, Op::Load, Ty::Bool, &[address, before]);
        func.append(entry, pos, Op::If, Ty::Void, &[is_marked]);
        func[entry].likely = Likely::First;
        let marked = func.append(marking, pos, Op::Store, Ty::Mem, &[address, yes, before]);
        func.append(marking, pos, Op::Jump, Ty::Void, &[]);
        for (from, to) in [(entry, body), (entry, marking), (marking, body)] {
            func.add_edge(from, to);
        }
        (body, func.append(body, pos, Op::Phi, Ty::Mem, &[before, marked]))
    };
    for value in later.into_iter().chain([end]) {
        func[value].block = body;
        func[body].values.push(value);
    }
    let arguments = func.values[..old_count].iter_mut().flat_map(|value| &mut value.args);
    for argument in arguments.filter(|argument| **argument == before) {
        *argument = after;
    }
}
