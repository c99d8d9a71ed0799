//! Makes one call of the runtime's of a loop that only stores zeros to one element after another.

use ingot_abi::{Runtime, WORD};
use ingot_ssa::{Aux, BlockId, CallInfo, FuncFlags, Function, Op, OpFlags, OpTable, Ty, ValueId};

use super::Counted;
use super::detour::{Detour, State};
use super::guard::Guard;
use super::linear::Linear;
use crate::branches::tidy;
use crate::context::Context;
use crate::edit::Cursor;
use crate::hoist::Loop;

const MOST_VALUES: usize = 48;

/// The bytes at `base + offset`.
struct Cleared {
    base: ValueId,
    offset: Linear,
    size: i64,
    has_pointers: bool,
}

pub(crate) fn run(func: &mut Function, _: &Context) {
    // A call would need more stack.
    if func.flags.intersects(FuncFlags::NO_SPLIT | FuncFlags::RUNTIME) {
        return;
    }
    let loops: Vec<Loop> = func.block_ids().filter_map(|body| loop_that_writes_zeros(func, body)).collect();
    let mut changed = false;
    for each in &loops {
        changed |= replace(func, each).is_some();
    }
    if changed {
        tidy(func);
    }
}

/// A loop of a header and this block, whose only effects are checks and writes of zeros.
fn loop_that_writes_zeros(func: &Function, body: BlockId) -> Option<Loop> {
    let (&[header], &[succ]) = (&func[body].preds[..], &func[body].succs[..]) else { return None };
    let is_harmless = |&id: &ValueId| match func[id].op {
        Op::Store => func[id].block == body && func[func[id].args[1]].constant() == Some(0),
        Op::Zero | Op::CheckBounds | Op::NilCheck => func[id].block == body,
        op => op == Op::Phi || !OpTable::GENERIC.info(op).flags.intersects(OpFlags::MEMORY | OpFlags::FIXED),
    };
    let is_loop = header == succ
        && func[header].preds.len() == 2
        && func[header].values.len() + func[body].values.len() <= MOST_VALUES
        && func[body].values.iter().chain(&func[header].values).all(is_harmless);
    let blocks = is_loop.then(|| vec![header, body])?;
    Some(Loop { header, entry: usize::from(func[header].preds[0] == body), spine: blocks.clone(), blocks })
}

fn replace(func: &mut Function, each: &Loop) -> Option<()> {
    let counted = Counted::find(func, each).filter(|counted| counted.step.abs() == 1)?;
    let element = element(func, &counted)?;
    let checks = Guard::candidates(func, &counted);
    let body = &func[each.blocks[1]].values;
    if checks.len() != body.iter().filter(|&&id| matches!(func[id].op, Op::CheckBounds | Op::NilCheck)).count() {
        return None;
    }
    // Each phi but that of memory must be known after any number of trips.
    let sum_for =
        |&phi: &ValueId| if func[phi].ty == Ty::Mem { Some(None) } else { counted.linear(func, phi).map(Some) };
    let sums: Vec<Option<Linear>> = func.phis(each.header).iter().map(sum_for).collect::<Option<_>>()?;
    let memory = sums.iter().position(Option::is_none)?;
    let guard = Guard::new(func, &counted, checks, counted.margin())?;

    let (start, last) = (counted.start(func), counted.before_limit(counted.margin()));
    let after = last.clone().plus(counted.step);
    let size = after.clone().plus_times(-1, &start).times(counted.step * element.size);
    let rises = element.offset.factor_of(counted.counter) * counted.step > 0;
    let offset = element.offset.with(counted.counter, if rises { &start } else { &last });

    let mut detour = Detour::open(func, each);
    let initial = Detour::initial(func, each);
    let mut cursor = Cursor { pos: func[func.terminator(each.header)].pos, func, block: detour.first };
    if let Some(block) = guard.emit(&mut cursor) {
        detour.rejoin(&mut Cursor { func: cursor.func, block, pos: cursor.pos }, initial.clone());
    }
    let address = address(&mut cursor, each, element.base, &offset);
    let args = [address, size.emit(&mut cursor), initial[memory]];
    let callee = if element.has_pointers { Runtime::ClearPointers } else { Runtime::ClearScalars };
    let call = cursor.value_with(Op::Call, Ty::Mem, &args, 0, Aux::Call(CallInfo::of_runtime(callee)));
    let value_after =
        |sum: &Option<Linear>| sum.as_ref().map_or(call, |it| it.with(counted.counter, &after).emit(&mut cursor));
    let state: State = sums.iter().map(value_after).collect();
    detour.rejoin(&mut cursor, state);
    detour.close(func, each);
    // Then the guard's one test is the loop's own, and no trip is ever left.
    if guard.checks.is_empty() && counted.relation == Op::SLt && counted.offset == 0 {
        func.keep_only_edge(counted.test, counted.exit);
    }
    Some(())
}

/// What one trip clears, if that has no holes and adjoins what the next trip does.
fn element(func: &Function, counted: &Counted) -> Option<Cleared> {
    let body = func[counted.each.blocks[1]].values.iter().filter(|&&id| func[id].ty == Ty::Mem);
    let mut parts = body.map(|&write| cleared_by(func, counted, write)).collect::<Option<Vec<_>>>()?;
    parts.sort_by_key(|part| part.offset.constant);
    let mut parts = parts.into_iter();
    let mut whole = parts.next()?;
    for part in parts {
        if part.base != whole.base || part.offset != whole.offset.clone().plus(whole.size) {
            return None;
        }
        // The runtime clears pointers only in a block of whole words.
        if part.has_pointers && whole.size % WORD as i64 != 0 {
            return None;
        }
        whole.size += part.size;
        whole.has_pointers |= part.has_pointers;
    }
    (whole.offset.factor_of(counted.counter).abs() == whole.size).then_some(whole)
}

fn cleared_by(func: &Function, counted: &Counted, write: ValueId) -> Option<Cleared> {
    let (size, has_pointers) = match func[write].layout() {
        Some(layout) => (layout.size as i64, layout.has_pointers()),
        None => (func[func[write].args[1]].ty.size().into(), func[func[write].args[1]].ty == Ty::Ptr),
    };
    let (mut base, mut offset) = (func[write].args[0], Linear::default());
    while counted.each.holds(func, base) && !matches!(func[base].op, Op::Addr | Op::SlotAddr) {
        offset = match func[base].op {
            Op::OffPtr => offset.plus(func[base].imm),
            Op::AddPtr => offset.plus_times(1, &counted.linear(func, func[base].args[1])?),
            _ => return None,
        };
        base = func[base].args[0];
    }
    (func[base].ty == Ty::Ptr).then_some(Cleared { base, offset, size, has_pointers })
}

fn address(cursor: &mut Cursor, each: &Loop, mut base: ValueId, offset: &Linear) -> ValueId {
    if each.holds(cursor.func, base) {
        let place = cursor.func[base].clone();
        base = cursor.value_with(place.op, place.ty, &[], place.imm, place.aux);
    }
    match offset.as_number() {
        Some(offset) => cursor.offset(base, offset),
        None => {
            let offset = offset.emit(cursor);
            cursor.value(Op::AddPtr, Ty::Ptr, &[base, offset])
        }
    }
}
