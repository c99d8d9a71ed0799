//! Turns objects into SSA values, one per field, where their address goes nowhere and every access is at a
//! constant offset. An object is a local slot or an allocation.

mod fields;

use ingot_abi::WORD;
use ingot_ssa::{Function, Intern, Layout, Op, Ty, ValueId};

use self::fields::{Field, Plan};
use crate::context::Context;
use crate::edit::{Cursor, memory_of, relist, sweep};
use crate::variables::Variables;

/// Promoting a closure frees the variables that it captured, which may hold closures in turn.
const MOST_ROUNDS: usize = 8;

/// Says whether anything was promoted.
pub(crate) fn run(func: &mut Function, cx: &Context) -> bool {
    for round in 0..MOST_ROUNDS {
        (cx.options.poll)();
        let order = func.reverse_postorder();
        let Some(plan) = Plan::new(func, &order, cx.options.machine) else { return round > 0 };
        let mut variables = Variables::default();
        for (address, (offset, name)) in func.fired.iter().filter_map(|it| Some((it.0, it.1.stored_variable()?))) {
            let fields = plan.fields(func.resolve(address), u64::MAX).map_or(&[][..], |it| it.0);
            variables.names.extend(fields.iter().filter(|it| it.offset == offset.into()).map(|it| (it.variable, name)));
        }
        for &block in &order {
            relist(func, block, |cursor, value| promote(cursor, value, &plan, &mut variables));
        }
        variables.finish(func);
        sweep(func);
        if !plan.may_free_others {
            break;
        }
    }
    true
}

/// Replaces one access to a promoted object. Says whether the value stays listed.
fn promote(cursor: &mut Cursor, value: ValueId, plan: &Plan, variables: &mut Variables) -> bool {
    let (op, ty) = (cursor.func[value].op, cursor.func[value].ty);
    if !matches!(op, Op::Load | Op::Store | Op::Zero | Op::Move | Op::NilCheck | Op::SlotDef | Op::Alloc | Op::Watch) {
        return true;
    }
    let (args, memory) = (cursor.func[value].args.clone(), memory_of(cursor.func, value));
    let size = match op {
        Op::Load => u64::from(ty.size()),
        Op::Store => u64::from(cursor.func[args[1]].ty.size()),
        _ => cursor.func[value].layout().map_or(u64::MAX, |layout| layout.size),
    };
    let fields = plan.fields(if matches!(op, Op::SlotDef | Op::Alloc) { value } else { args[0] }, size);
    let replacement = match (op, fields) {
        (Op::Move, to) => match (to, plan.fields(args[1], size)) {
            (None, None) => return true,
            (to, from) => promote_move(cursor, value, to, from, variables),
        },
        (_, None) => return true,
        (Op::NilCheck, _) => return false,
        (Op::Watch, _) => memory,
        (Op::Load, Some((fields, _))) => {
            let content = read(cursor, &fields[0], variables);
            convert(cursor, content, ty)
        }
        (Op::Store, Some((fields, _))) => {
            write(cursor, &fields[0], args[1], variables);
            memory
        }
        (_, Some((fields, _))) => {
            // Only an allocation of a box has contents.
            let contents = if op == Op::Alloc { &args[..args.len() - 1] } else { &[] };
            for field in fields {
                let given = contents.get((field.offset / WORD) as usize).filter(|_| field.offset.is_multiple_of(WORD));
                let content = given.copied().unwrap_or_else(|| cursor.constant(field.ty, 0));
                write(cursor, field, content, variables);
            }
            memory
        }
    };
    cursor.func.replace(value, replacement);
    true
}

/// Each side is a promoted object's fields with the offset of the block in that object, or else memory.
fn promote_move(
    cursor: &mut Cursor,
    value: ValueId,
    to: Option<(&[Field], u64)>,
    from: Option<(&[Field], u64)>,
    variables: &mut Variables,
) -> ValueId {
    let [destination, source, mut memory] = cursor.func[value].args[..] else {
        unreachable!("a move has three operands")
    };
    let Some((fields, start)) = to.or(from) else { return memory };
    let content_of = |field: &Field| match from {
        Some((sources, from_start)) => {
            let offset = field.offset - start + from_start;
            let source = sources.iter().find(|source| source.offset == offset);
            read(cursor, source.expect("a source has every field of its destination"), variables)
        }
        None => cursor.load(field.ty, source, (field.offset - start) as i64, memory),
    };
    let contents: Vec<_> = fields.iter().map(content_of).collect();
    if let (None, Some(layout)) = (to, cursor.func[value].layout()) {
        memory = clear_gaps(cursor, destination, layout, (fields, start), memory);
    }
    for (field, content) in fields.iter().zip(contents) {
        match to {
            Some(_) => write(cursor, field, content, variables),
            None => memory = cursor.store(destination, (field.offset - start) as i64, content, memory),
        }
    }
    memory
}

/// Clears the bytes of a block at `address` that no field covers, and perhaps some that one does.
fn clear_gaps(
    cursor: &mut Cursor,
    address: ValueId,
    layout: Intern<Layout>,
    (fields, start): (&[Field], u64),
    memory: ValueId,
) -> ValueId {
    let first = fields.iter().fold(start, |at, field| if field.offset == at { field.end() } else { at }) - start;
    let end = fields.iter().rfold(start + layout.size, |at, field| if field.end() == at { field.offset } else { at });
    let end = end - start;
    if first >= end {
        return memory;
    }
    // The collector needs a type for a block with pointers, and a part has none.
    if (first / WORD..end.min(layout.pointer_bytes).div_ceil(WORD)).any(|word| layout.is_pointer_at(word * WORD)) {
        return cursor.bulk(Op::Zero, layout, &[address, memory]);
    }
    let align = 1 << (first | end | u64::from(layout.align)).trailing_zeros();
    let gap = cursor.offset(address, first as i64);
    cursor.bulk(Op::Zero, Intern::new(Layout::scalar(end - first, align)), &[gap, memory])
}

fn read(cursor: &mut Cursor, field: &Field, variables: &mut Variables) -> ValueId {
    variables.read(cursor.func, cursor.block, field.variable, field.ty, cursor.pos)
}

fn write(cursor: &mut Cursor, field: &Field, content: ValueId, variables: &mut Variables) {
    let content = convert(cursor, content, field.ty);
    variables.write(cursor.block, field.variable, content);
    cursor.func.fired.extend(variables.names.get(&field.variable).map(|&name| (content, name)));
}

/// A field may be read as both an integer and a float, through `unsafe`.
fn convert(cursor: &mut Cursor, value: ValueId, ty: Ty) -> ValueId {
    if cursor.func[value].ty == ty { value } else { cursor.value(Op::Bitcast, ty, &[value]) }
}
