//! Turns block operations of a few bytes, and calls of the runtime's for small constant sizes, into loads and stores.

use ingot_ssa::{Function, Intern, Layout, Op, Ty, ValueId};
use smallvec::SmallVec;

use crate::address::Span;
use crate::edit::{Cursor, memory_of, relist};
use crate::pipeline::Context;

const LONGEST_UNROLLED: i64 = 32;
const LONGEST_BLOCK: i64 = 1024;

#[derive(Clone, Copy)]
enum Small {
    Move(Ty),
    Zero(Ty),
    MoveBytes(i64),
    MoveApart(i64),
    ClearBytes(i64),
    EqualBytes(i64),
}

pub(crate) fn run(func: &mut Function, cx: &Context) {
    if !cx.options.machine.unaligned_access {
        return;
    }
    for block in func.block_ids() {
        if !func[block].values.iter().any(|&value| small(func, value).is_some()) {
            continue;
        }
        let mut answers: Vec<(ValueId, ValueId)> = Vec::new();
        relist(func, block, |cursor, value| {
            if let Some(small) = small(cursor.func, value) {
                answers.extend(expand(cursor, value, small).map(|answer| (value, answer)));
            } else if cursor.func[value].op == Op::Pick
                && let Some(&(_, answer)) = answers.iter().rfind(|answer| answer.0 == cursor.func[value].args[0])
            {
                cursor.func.replace(value, answer);
            }
            true
        });
    }
}

fn small(func: &Function, id: ValueId) -> Option<Small> {
    let value = &func[id];
    let scalar = |layout: Intern<Layout>| {
        Ty::int_of_size(layout.size).map(|ty| if layout.has_pointers() { Ty::Ptr } else { ty })
    };
    let size = |index: usize, most: i64| {
        let size = (value.args.len() == index + 2).then(|| func[func.arg(id, index)].constant())??;
        (0..=most).contains(&size).then_some(size)
    };
    match value.op {
        Op::Move => scalar(value.layout()?).map(Small::Move),
        Op::Zero => scalar(value.layout()?).map(Small::Zero),
        Op::Call => match value.call_info()?.callee?.name() {
            "runtime.memmove" => size(2, LONGEST_UNROLLED).map(Small::MoveBytes).or_else(|| {
                let size = size(2, LONGEST_BLOCK)?;
                let [to, from] = [0, 1].map(|index| Span::at(func, value.args[index], size as u64));
                (!to.may_overlap(&from, func)).then_some(Small::MoveApart(size))
            }),
            "runtime.memequal" if value.args.len() == 4 && func.arg(id, 0) == func.arg(id, 1) => {
                Some(Small::EqualBytes(0))
            }
            "runtime.memclrNoHeapPointers" => size(1, LONGEST_BLOCK).map(Small::ClearBytes),
            "runtime.memequal" => size(2, LONGEST_UNROLLED).map(Small::EqualBytes),
            _ => None,
        },
        _ => None,
    }
}

/// Replaces the value, and gives its result if it has one.
fn expand(cursor: &mut Cursor, value: ValueId, small: Small) -> Option<ValueId> {
    let (first, second) = (cursor.func[value].args[0], cursor.func[value].args[1]);
    let mut memory = memory_of(cursor.func, value);
    let mut answer = None;
    match small {
        Small::Move(ty) => {
            let content = cursor.load(ty, second, 0, memory);
            memory = cursor.store(first, 0, content, memory);
        }
        Small::Zero(ty) => {
            let zero = cursor.constant(ty, 0);
            memory = cursor.store(first, 0, zero, memory);
        }
        Small::MoveBytes(size) => {
            // The blocks may overlap, so all is read before any is written.
            let loads: SmallVec<[_; 4]> =
                pieces(size).map(|(ty, at)| (at, cursor.load(ty, second, at, memory))).collect();
            memory = loads.into_iter().fold(memory, |memory, (at, content)| cursor.store(first, at, content, memory));
        }
        Small::MoveApart(size) => memory = cursor.bulk(Op::Move, bytes(size), &[first, second, memory]),
        Small::ClearBytes(0) => {}
        Small::ClearBytes(size) => memory = cursor.bulk(Op::Zero, bytes(size), &[first, memory]),
        Small::EqualBytes(size) => {
            let mut differences = None;
            for (ty, at) in pieces(size) {
                let pair = [cursor.load(ty, first, at, memory), cursor.load(ty, second, at, memory)];
                let more = cursor.value(Op::Xor, ty, &pair);
                differences = Some(differences.map_or(more, |earlier| cursor.value(Op::Or, ty, &[earlier, more])));
            }
            let differences = differences.unwrap_or_else(|| cursor.constant(Ty::I8, 0));
            let zero = cursor.constant(cursor.func[differences].ty, 0);
            answer = Some(cursor.value(Op::Eq, Ty::Bool, &[differences, zero]));
        }
    }
    cursor.func.replace(value, memory);
    answer
}

fn bytes(size: i64) -> Intern<Layout> {
    Intern::new(Layout::scalar(size as u64, 1))
}

/// Accesses of one width that cover `size` bytes. The last may overlap the one before.
fn pieces(size: i64) -> impl Iterator<Item = (Ty, i64)> {
    let width = 1 << size.clamp(1, 8).ilog2();
    let ty = Ty::int_of_size(width as u64).unwrap_or(Ty::I8);
    (0..size).step_by(width as usize).map(move |at| (ty, at.min(size - width)))
}
