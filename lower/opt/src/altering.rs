//! Changes that a build's flags ask for, and that are no optimizations.

use ingot_ssa::{Aux, BlockId, Function, Likely, Op, Symbol, Ty, ValueId};

/// What `-gcflags=-B` asks for.
pub fn drop_bounds_checks(func: &mut Function) {
    let Function { blocks, values, .. } = func;
    for block in blocks {
        block.values.retain(|value| values[value.index()].op != Op::CheckBounds);
    }
}

/// Has the function set the byte at `offset` in `table` when it is entered. It writes only the first time, so that
/// processors do not contend for the table.
pub fn mark_entry(func: &mut Function, table: Symbol, offset: u32) {
    let (entry, pos) = (BlockId::ENTRY, func.pos);
    let listed = std::mem::take(&mut func[entry].values);
    let (last, others) = listed.split_last().expect("a block has a terminator");
    // Parameters and their like must stay in the entry block.
    let (first, later): (Vec<ValueId>, Vec<ValueId>) = others.iter().partition(|&&value| func[value].args.is_empty());
    let Some(&before) = first.iter().find(|&&value| func[value].op == Op::EntryMemory) else {
        func[entry].values = listed;
        return;
    };
    func[entry].values = [&first[..], &later, &[*last]].concat();
    let (body, marking) = (func.split_block(entry, first.len()), func.add_block());
    let after = func.create(body, pos, Op::Phi, Ty::Mem, &[]);
    for argument in func.values.iter_mut().flat_map(|value| &mut value.args).filter(|argument| **argument == before) {
        *argument = after;
    }

    let address = func.append(entry, pos, Op::Addr, Ty::Ptr, &[]);
    (func[address].aux, func[address].imm) = (Aux::Symbol(table), offset.into());
    let is_marked = func.append(entry, pos, Op::Load, Ty::Bool, &[address, before]);
    func.append(entry, pos, Op::If, Ty::Void, &[is_marked]);
    func[entry].likely = Likely::First;
    func.add_edge(entry, body);
    func.add_edge(entry, marking);

    let yes = func.append(marking, pos, Op::Const, Ty::Bool, &[]);
    func[yes].imm = 1;
    let marked = func.append(marking, pos, Op::Store, Ty::Mem, &[address, yes, before]);
    func.append(marking, pos, Op::Jump, Ty::Void, &[]);
    func.add_edge(marking, body);
    func[after].args.extend([before, marked]);
    func[body].values.insert(0, after);
}
