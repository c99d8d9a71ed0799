//! Applies the calling convention.
//!
//! Afterwards a call's operands and picks, and a return's operands, are only the scalars that travel in
//! registers. All else is stored to or loaded from the argument areas.

use ingot_ssa::{Args, Aux, CallInfo, Function, Intern, Layout, Op, Param, Slot, SlotId, SlotKind, Ty, Value, ValueId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Areas;
use super::cursor::{Cursor, is_in_frame, rewrite, slot_place};
use crate::abi::{Assignment, Scalar, abi_of};
use crate::{Fault, Machine};

type Picks = FxHashMap<ValueId, SmallVec<[ValueId; 4]>>;

fn call_info(value: &Value) -> Option<Intern<CallInfo>> {
    match value.aux {
        Aux::Call(info) => Some(info),
        _ => None,
    }
}

fn by_address(params: &[Param]) -> impl Iterator<Item = (usize, &Param)> {
    params.iter().enumerate().filter(|(_, param)| param.parts.is_none())
}

fn temporary(func: &mut Function, layout: Intern<Layout>, name: &'static str) -> SlotId {
    func.add_slot(Slot { layout, kind: SlotKind::Local, name })
}

/// Sends results that need a write barrier through a temporary, since the barrier's own call would overwrite them.
pub(super) fn detour_results(func: &mut Function) {
    let wanted = |value: &Value| {
        let info = call_info(value);
        info.is_some_and(|info| by_address(&info.signature.results).any(|(_, result)| result.layout.has_pointers()))
    };
    let mut moved = FxHashMap::default();
    rewrite(func, wanted, |cursor, id| {
        let mut call = cursor.func[id].clone();
        let Some(info) = call_info(&call) else { return };
        let first = call.args.len() - 1 - by_address(&info.signature.results).count();
        let mut copies = Vec::new();
        for ((_, result), to) in by_address(&info.signature.results).zip(&mut call.args[first..]) {
            if result.layout.has_pointers() && !is_in_frame(cursor.func, *to) {
                let slot = temporary(cursor.func, result.layout, "");
                let from = cursor.slot_address(slot, 0);
                copies.push((std::mem::replace(to, from), from, result.layout));
            }
        }
        let mut memory = cursor.add_value(call);
        moved.insert(id, memory);
        for (to, from, layout) in copies {
            memory = cursor.add_with(Op::Move, Ty::Mem, &[to, from, memory], 0, Aux::Layout(layout));
        }
        cursor.forward(id, memory);
    });
    if !moved.is_empty() {
        for pick in func.values.iter_mut().filter(|value| value.op == Op::Pick) {
            pick.args[0] = moved.get(&pick.args[0]).copied().unwrap_or(pick.args[0]);
        }
    }
}

pub(super) fn expand(func: &mut Function, machine: &Machine) -> Result<Areas, Fault> {
    let own = Assignment::new(&func.signature, abi_of(func.symbol), machine);
    Fault::unless_fits(own.size)?;
    let empty = Intern::new(Layout::scalar(0, 8));
    let [outgoing, incoming, return_address] = [".out", ".in", ".return"].map(|name| temporary(func, empty, name));
    let mut areas = Areas { outgoing, outgoing_size: 0, incoming, return_address };

    // A result on the stack must be read before anything else happens, so each call lists its own picks.
    let mut picks = Picks::default();
    for block in func.block_ids() {
        let mut values = std::mem::take(&mut func[block].values);
        values.retain(|&value| {
            let is_result = func[value].op == Op::Pick && call_info(&func[func[value].args[0]]).is_some();
            if is_result {
                picks.entry(func[value].args[0]).or_default().push(value);
            }
            !is_result
        });
        func[block].values = values;
    }

    let wanted =
        |value: &Value| call_info(value).is_some() || matches!(value.op, Op::Return | Op::CallerPc | Op::CallerSp);
    let mut caller_pcs = Vec::new();
    rewrite(func, wanted, |cursor, id| match (cursor.func[id].op, call_info(&cursor.func[id])) {
        (_, Some(info)) => {
            let assignment = Assignment::of_call(&info, machine);
            areas.outgoing_size = areas.outgoing_size.max(assignment.size);
            expand_call(cursor, id, &info, &assignment, outgoing, picks.get(&id).map_or(&[], |picks| picks));
        }
        (Op::Return, _) => {
            let mut args = std::mem::take(&mut cursor.func[id].args);
            let mut memory = args.pop().expect("a return takes memory");
            let mut in_regs = Args::new();
            for (scalar, value) in own.results.scalars.iter().zip(args) {
                pass(cursor, value, scalar, incoming, &mut in_regs, &mut memory);
            }
            in_regs.push(memory);
            cursor.func[id].args = in_regs;
            cursor.keep(id);
        }
        (Op::CallerSp, _) => {
            let address = cursor.slot_address(incoming, -i64::from(machine.frame.reserved));
            let memory = cursor.func[id].args[0];
            cursor.func.reset(id, Op::PtrToInt, &[address, memory]);
            cursor.keep(id);
        }
        _ => {
            caller_pcs.push(id);
            cursor.keep(id);
        }
    });
    if !caller_pcs.is_empty() {
        load_return_address(func, return_address, &caller_pcs);
    }
    Fault::unless_fits(areas.outgoing_size)?;
    Ok(areas)
}

/// Each `CallerPc` becomes a copy of one load, made on entry.
fn load_return_address(func: &mut Function, slot: SlotId, readers: &[ValueId]) {
    let mut loaded = None;
    rewrite(
        func,
        |value| value.op == Op::EntryMemory,
        |cursor, memory| {
            cursor.keep(memory);
            let address = cursor.slot_address(slot, 0);
            loaded = Some(cursor.add(Op::Load, Ty::I64, &[address, memory]));
        },
    );
    for &reader in readers {
        func.replace(reader, loaded.expect("a function has a memory state"));
    }
}

fn pass(cursor: &mut Cursor, value: ValueId, to: &Scalar, area: SlotId, in_regs: &mut Args, memory: &mut ValueId) {
    if to.reg.is_some() {
        in_regs.push(value);
    } else {
        let address = cursor.slot_address(area, to.offset as i64);
        *memory = cursor.add(Op::Store, Ty::Mem, &[address, value, *memory]);
    }
}

fn expand_call(cursor: &mut Cursor, id: ValueId, info: &CallInfo, abi: &Assignment, area: SlotId, picks: &[ValueId]) {
    let mut call = cursor.func[id].clone();
    let mut args = std::mem::take(&mut call.args);
    let mut memory = args.pop().expect("a call takes memory");
    let result_addresses = args.len() - by_address(&info.signature.results).count();
    let mut given = args[..result_addresses].iter().copied();
    if matches!(call.op, Op::CallClosure | Op::CallCode) {
        call.args.extend(given.next());
    }
    let mut scalars = abi.params.scalars.iter();
    for (param, &offset) in info.signature.params.iter().zip(&abi.params.offsets) {
        let Some(parts) = &param.parts else {
            let from = given.next().expect("an address for each parameter without parts");
            let to = cursor.slot_address(area, offset as i64);
            memory = cursor.add_with(Op::Move, Ty::Mem, &[to, from, memory], 0, Aux::Layout(param.layout));
            continue;
        };
        for (scalar, value) in scalars.by_ref().take(parts.len()).zip(given.by_ref()) {
            pass(cursor, value, scalar, area, &mut call.args, &mut memory);
        }
    }
    call.args.push(memory);
    let call = cursor.add_value(call);

    for &pick in picks {
        let number = cursor.func[pick].imm as usize;
        let scalar = abi.results.scalars[number];
        if scalar.reg.is_some() {
            let earlier = abi.results.scalars[..number].iter().filter(|scalar| scalar.reg.is_some());
            (cursor.func[pick].args[0], cursor.func[pick].imm) = (call, earlier.count() as i64);
        } else {
            let address = cursor.slot_address(area, scalar.offset as i64);
            cursor.func.reset(pick, Op::Load, &[address, call]);
        }
        cursor.keep(pick);
    }
    memory = call;
    for ((index, result), &to) in by_address(&info.signature.results).zip(&args[result_addresses..]) {
        if let Some((slot, 0)) = slot_place(cursor.func, to)
            && cursor.func[slot].layout.size == result.layout.size
            && cursor.func[slot].kind != SlotKind::Pinned
        {
            memory = cursor.add_with(Op::SlotDef, Ty::Mem, &[memory], 0, Aux::Slot(slot));
        }
        let from = cursor.slot_address(area, abi.results.offsets[index] as i64);
        memory = cursor.add_with(Op::Move, Ty::Mem, &[to, from, memory], 0, Aux::Layout(result.layout));
    }
    cursor.forward(id, memory);
}
