//! Turns block operations of a few bytes, and calls of the runtime's for small constant sizes, into loads and stores.

use ingot_abi::Runtime;
use ingot_ssa::{BlockId, Function, Intern, Layout, Op, Ty, ValueId};
use smallvec::SmallVec;

use crate::address::Span;
use crate::branches::tidy;
use crate::context::Context;
use crate::edit::{Cursor, memory_of, relist};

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
    let mut decides = false;
    for block in func.block_ids() {
        if !func[block].values.iter().any(|&value| small(func, value).is_some()) {
            continue;
        }
        let mut answers: Vec<(ValueId, ValueId)> = Vec::new();
        let branching = call_branched_on(func, block);
        relist(func, block, |cursor, value| {
            if let Some(small) = small(cursor.func, value) {
                decides |= matches!(small, Small::EqualBytes(0));
                answers.extend(expand(cursor, value, small, branching == Some(value)).map(|answer| (value, answer)));
            } else if cursor.func[value].op == Op::Pick
                && let Some(&(_, answer)) = answers.iter().rfind(|answer| answer.0 == cursor.func[value].args[0])
            {
                cursor.func.replace(value, answer);
            }
            true
        });
    }
    if decides {
        tidy(func);
    }
}

/// The call whose result ends the block.
fn call_branched_on(func: &Function, block: BlockId) -> Option<ValueId> {
    let operand = |value: ValueId, op| (func[value].op == op).then(|| func.arg(value, 0));
    operand(operand(func.terminator(block), Op::If)?, Op::Pick)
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
        Op::Move => scalar(value.layout()?).map(Small::Move).or_else(|| {
            // The loads will become constants.
            let (from, size) = (&func[value.args[1]], value.layout()?.size as i64);
            from.symbol()?.content().filter(|_| size < 16).map(|_| Small::MoveBytes(size))
        }),
        Op::Zero => scalar(value.layout()?).map(Small::Zero),
        Op::Call => match value.runtime_callee()? {
            Runtime::MoveScalars => size(2, LONGEST_UNROLLED).map(Small::MoveBytes).or_else(|| {
                let size = size(2, LONGEST_BLOCK)?;
                let [to, from] = [0, 1].map(|index| Span::at(func, value.args[index], size as u64));
                (!to.may_overlap(&from, func)).then_some(Small::MoveApart(size))
            }),
            Runtime::MemoryEqual if value.args.len() == 4 && func.arg(id, 0) == func.arg(id, 1) => {
                Some(Small::EqualBytes(0))
            }
            Runtime::ClearScalars => size(1, LONGEST_BLOCK).map(Small::ClearBytes),
            Runtime::MemoryEqual => size(2, LONGEST_UNROLLED).map(Small::EqualBytes),
            _ => None,
        },
        _ => None,
    }
}

/// Replaces the value, and gives its result if it has one.
fn expand(cursor: &mut Cursor, value: ValueId, small: Small, is_branched_on: bool) -> Option<ValueId> {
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
        Small::EqualBytes(size @ 1..=16) if !is_branched_on => {
            for (ty, at) in pieces(size) {
                let pair = [cursor.load(ty, first, at, memory), cursor.load(ty, second, at, memory)];
                let equal = cursor.value(Op::Eq, Ty::Bool, &pair);
                answer = Some(answer.map_or(equal, |earlier| cursor.value(Op::And, Ty::Bool, &[earlier, equal])));
            }
        }
        // One test for all the pieces.
        Small::EqualBytes(size) => {
            let mut differences = None;
            for (ty, at) in even_pieces(size) {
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

/// As [`even_pieces`], but the last is as narrow as it can be.
fn pieces(size: i64) -> impl Iterator<Item = (Ty, i64)> {
    even_pieces(size).zip(0..).map(move |((ty, at), number)| {
        let left = (size - number * i64::from(ty.size())) as u64;
        match Ty::int_of_size(left.next_power_of_two()) {
            Some(narrower) if narrower.size() < ty.size() => (narrower, size - i64::from(narrower.size())),
            _ => (ty, at),
        }
    })
}

/// Accesses of one width that cover `size` bytes. The last may overlap the one before.
fn even_pieces(size: i64) -> impl Iterator<Item = (Ty, i64)> {
    let width = 1 << size.clamp(1, 8).ilog2();
    let ty = Ty::int_of_size(width as u64).unwrap_or(Ty::I8);
    (0..size).step_by(width as usize).map(move |at| (ty, at.min(size - width)))
}
