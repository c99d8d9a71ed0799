//! How a function's code is described to a linker and to the runtime, in an object and in a piece alike.

use ingot_ssa::{FuncFlags, Layout, Marker, Pos, Symbol};
use ingot_targets::{Code, RelocKind, StackObject};
use rustc_hash::FxHashMap;

use crate::format::{WRAPPER_ID, flag, put_varint, reloc, take_varint};
use crate::order::Order;

pub(crate) fn flags(code: &Code) -> u16 {
    let has = |flags| code.flags.contains(flags);
    flag::when([
        (has(FuncFlags::DUPLICATE_OK), flag::DUPLICATE_OK),
        (has(FuncFlags::PACKAGE_INIT), flag::PACKAGE_INIT),
        (has(FuncFlags::ABI_WRAPPER), flag::ABI_WRAPPER),
        (code.frame.is_leaf, flag::LEAF),
        (!code.frame.checks_stack, flag::NO_SPLIT),
        (code.markers.contains(&Marker::CallsByReflection), flag::REFLECT_METHOD),
    ])
}

pub(crate) fn func_id(function: Symbol, flags: FuncFlags) -> u8 {
    match flags.intersects(FuncFlags::WRAPPER | FuncFlags::ABI_WRAPPER) {
        true => WRAPPER_ID,
        false => ingot_abi::runtime::function_id(function.name()).unwrap_or(0),
    }
}

/// The kind, target and addend of the relocation without bytes that stands for a marker.
pub(crate) fn marker_reloc(marker: &Marker) -> Option<(u16, Symbol, i64)> {
    match *marker {
        Marker::UsesInInterface(descriptor) => Some((reloc::USE_INTERFACE, descriptor, 0)),
        Marker::CallsMethod { interface, offset } => Some((reloc::USE_INTERFACE_METHOD, interface, offset.into())),
        Marker::CallsNamed(name) => Some((reloc::USE_NAMED_METHOD, name, 0)),
        Marker::CallsByReflection => None,
    }
}

/// The place of [`stack_objects`] among the funcdata.
pub(crate) const STACK_OBJECTS: usize = 2;

/// By position, each with its alignment. The place of the inline tree is left empty.
pub(crate) fn funcdata<'a>(code: &'a Code, stack_objects: &'a [u8]) -> [(&'a [u8], u32); 7] {
    let Code { args_maps, locals_maps, open_defers, arg_info, arg_liveness, .. } = code;
    [(args_maps, 4), (locals_maps, 4), (stack_objects, 8), (&[], 1), (open_defers, 1), (arg_info, 1), (arg_liveness, 1)]
}

/// By position, up to the last that has anything. The place of the inline tree is left empty.
pub(crate) fn pcdata(code: &Code) -> Vec<&[(u32, i32)]> {
    let (own, liveness): (_, &[_]) = (&code.tables, if code.arg_liveness.is_empty() { &[] } else { &[(0, 1)] });
    let all = [&own.unsafe_points, &own.stack_map, &[][..], liveness, &own.panic_bounds];
    all[..all.iter().rposition(|table| !table.is_empty()).map_or(0, |last| last + 1)].to_vec()
}

/// A count, then for each object its offset, its size, the size of its part with pointers, and room for its mask.
pub(crate) fn stack_objects(objects: &[StackObject], order: Order) -> Vec<u8> {
    let mut bytes = Vec::new();
    order.put_longs(&mut bytes, (!objects.is_empty()).then_some(objects.len() as u64));
    for StackObject { offset, layout } in objects {
        order.put_words(&mut bytes, [*offset as u32, layout.size as u32, layout.pointer_bytes as u32, 0]);
    }
    bytes
}

/// Where [`stack_objects`] has room for the offset of each mask.
pub(crate) fn mask_fields() -> impl Iterator<Item = u32> {
    (20..).step_by(16)
}

/// The collector reads masks a word at a time.
pub(crate) fn frame_mask(layout: &Layout) -> Vec<u8> {
    let mut words = layout.pointer_mask.to_vec();
    words.resize(words.len().next_multiple_of(8), 0);
    words
}

/// The inlined calls of which any code is left.
pub(crate) struct InlineTree {
    /// Each one's frame, and the offset of an instruction that stands in its caller, on the call's line.
    pub calls: Vec<(u32, u32)>,
    /// By frame: its index among `calls`, or -1.
    pub nodes: Vec<i32>,
}

impl InlineTree {
    pub(crate) fn of(code: &Code) -> Self {
        let mut tree = Self { calls: Vec::new(), nodes: vec![-1; code.inlined.len() + 1] };
        if code.inlined.is_empty() {
            return tree;
        }
        let mut offsets: FxHashMap<Pos, Option<u32>> = code.inlined.iter().map(|frame| (frame.call, None)).collect();
        let mut is_used = vec![false; tree.nodes.len()];
        for (offset, pos) in code.positions() {
            is_used[pos.frame as usize] = true;
            offsets.entry(pos).and_modify(|last| *last = Some(offset));
        }
        // A used frame's call has an instruction, so the frames around it are used too.
        for (number, frame) in (1..).zip(&code.inlined).filter(|&(number, _)| is_used[number]) {
            let offset = offsets[&frame.call].expect("the back end keeps an instruction for each inlined call");
            tree.nodes[number] = tree.calls.len() as i32;
            tree.calls.push((number as u32, offset));
        }
        tree
    }

    /// The call that the code stands in, from each offset on.
    pub(crate) fn table(&self, code: &Code) -> Vec<(u32, i32)> {
        code.positions().map(|(offset, pos)| (offset, self.nodes[pos.frame as usize])).collect()
    }
}

/// The value of each run, and where it ends.
pub(crate) fn decode_pc_table(mut table: &[u8], quantum: u32) -> impl Iterator<Item = (i32, u32)> {
    let (mut value, mut end) = (-1_i32, 0_u32);
    std::iter::from_fn(move || {
        let (change, length) = (take_varint(&mut table)?, take_varint(&mut table)?);
        value = value.wrapping_add((change >> 1) as i32 ^ -((change & 1) as i32));
        end = end.saturating_add(length.saturating_mul(quantum));
        Some((value, end))
    })
}

/// Writes runs as pairs of varints: the change in value from the last run (at first from -1), and the length.
pub(crate) fn encode_pc_table(table: &[(u32, i32)], code_size: u32, quantum: u32, out: &mut Vec<u8>) {
    out.clear();
    let ends = table.iter().skip(1).map(|&(offset, _)| offset).chain([code_size]);
    let mut runs = table.iter().zip(ends).filter(|&(&(start, _), end)| start < end).peekable();
    let (mut last_value, mut last_end) = (-1i32, 0);
    while let Some((&(_, value), end)) = runs.next() {
        // A change of zero would end the table.
        if runs.peek().is_some_and(|&(&(_, next), _)| next == value) {
            continue;
        }
        let change = value.wrapping_sub(last_value);
        put_varint(out, u64::from((change << 1 ^ change >> 31) as u32));
        put_varint(out, u64::from((end - last_end) / quantum));
        (last_value, last_end) = (value, end);
    }
    if last_end > 0 {
        out.push(0);
    }
}

pub(crate) fn reloc_kind(kind: RelocKind) -> u16 {
    match kind {
        RelocKind::Call => reloc::CALL,
        RelocKind::CallIndirect => reloc::CALL_INDIRECT,
        RelocKind::PcRelative => reloc::PC_RELATIVE,
        RelocKind::ThreadLocal => reloc::TLS_LOCAL_EXEC,
        RelocKind::Machine(number) => number,
    }
}
