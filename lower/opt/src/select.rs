//! If-conversion: where both arms of a branch are a few harmless operations, runs both and chooses with `Select`.
//! Also makes one branch of two that one comparison can replace.

use ingot_ssa::{BlockId, Function, Likely, Op, OpFlags, OpTable, Ty, ValueId};
use smallvec::SmallVec;

use crate::branches::{join_blocks, join_successor, phi_args};
use crate::context::Context;
use crate::edit::Cursor;

const MOST_COST: usize = 2;
/// For a test that is to become part of the one before it.
const MOST_COST_OF_TEST: usize = 4;
const MOST_CHOICES: usize = 2;
/// Finding an edge among more than this many is not worth the time.
const MOST_PREDS: usize = 64;
/// A longer block cannot be an arm, and joining it again for each branch above it would take quadratic time.
const LONGEST_JOINED: usize = 16;

pub(crate) fn run(func: &mut Function, cx: &Context) {
    if func.blocks.len() == 1 {
        return;
    }
    let feeds_load = if cx.options.machine.select_delays_loads { load_addresses(func) } else { Vec::new() };
    // Inner branches first, so that what they become can be an arm of the branch around them.
    let order = func.reverse_postorder();
    for &head in order.iter().rev() {
        let is_branch = func[head].values.last().is_some_and(|&end| func[end].op == Op::If);
        if is_branch && func[head].succs.iter().all(|&succ| func[succ].preds.len() <= MOST_PREDS) {
            (0..2).find_map(|side| join_tests(func, head, side));
            convert(func, head, &feeds_load, cx);
        }
    }
    join_blocks(func, &order);
}

/// Marks the values that the address of some load is computed from.
fn load_addresses(func: &Function) -> Vec<bool> {
    let mut marked = vec![false; func.values.len()];
    let mut work: Vec<_> =
        func.listed().filter(|&value| func[value].op == Op::Load).map(|load| func[load].args[0]).collect();
    while let Some(value) = work.pop() {
        let is_step = matches!(
            func[value].op,
            Op::OffPtr | Op::AddPtr | Op::Add | Op::Mul | Op::ShlBounded | Op::ZExt | Op::SExt
        );
        if !std::mem::replace(&mut marked[value.index()], true) && is_step {
            work.extend(&func[value].args);
        }
    }
    marked
}

/// Whether the block has one way in, and all of it but its terminator could as well run on the other paths too.
fn is_harmless(func: &Function, block: BlockId, most: usize) -> bool {
    let body = &func[block].values[..func[block].values.len() - 1];
    let mut cost = 0;
    func[block].preds.len() == 1
        && body.iter().map(|&value| &func[value]).all(|value| {
            cost += match value.op {
                // Most have to be loaded.
                Op::Const => usize::from(value.ty.is_float() && value.imm != 0),
                Op::Copy | Op::Trunc | Op::ZExt | Op::Addr | Op::SlotAddr => 0,
                Op::FEq | Op::FNe | Op::FLt | Op::FLe => 2,
                _ => 1,
            };
            let flags = OpTable::GENERIC.info(value.op).flags;
            cost <= most
                && !flags.intersects(OpFlags::MEMORY | OpFlags::GUARDED | OpFlags::FIXED)
                && !matches!(value.op, Op::FDiv | Op::FSqrt | Op::Length)
        })
}

/// Moves all of `arm` but its terminator to the end of `head`, which is unfinished.
fn hoist(func: &mut Function, arm: BlockId, head: BlockId) {
    let end = func.terminator(arm);
    for value in std::mem::replace(&mut func[arm].values, vec![end]).into_iter().filter(|&value| value != end) {
        func[value].block = head;
        func[head].values.push(value);
    }
}

/// Removes a block that nothing leads to any more.
fn discard(func: &mut Function, block: BlockId) {
    (0..func[block].succs.len()).rev().for_each(|succ| func.remove_edge(block, succ));
    func[block].values.clear();
}

fn convert(func: &mut Function, head: BlockId, feeds_load: &[bool], cx: &Context) -> Option<()> {
    // Each side reaches the join straight from the head, or through an arm.
    let edges = [0, 1].map(|side| match func[head].succs[side] {
        arm if func[func.terminator(arm)].op == Op::Jump && is_harmless(func, arm, MOST_COST) => (arm, 0),
        _ => (head, side),
    });
    let [join, other] = edges.map(|(from, succ)| func[from].succs[succ]);
    if join != other || func[head].likely != Likely::Unknown || func[join].preds.len() > MOST_PREDS {
        return None;
    }
    let [if_true, if_false] = edges.map(|(from, succ)| phi_args(func, from, succ));
    let phis: SmallVec<[ValueId; 8]> = func.phis(join).into();
    let machine = cx.options.machine;
    let can_choose = |&index: &usize| match func[phis[index]].ty {
        Ty::Mem => false,
        Ty::F32 | Ty::F64 => machine.float_select,
        Ty::Bool if [if_true[index], if_false[index]].iter().any(|&arg| func[arg].op == Op::Const) => true,
        _ => machine.conditional_select && feeds_load.get(phis[index].index()) != Some(&true),
    };
    let differing: SmallVec<[usize; 8]> = (0..phis.len()).filter(|&index| if_true[index] != if_false[index]).collect();
    if differing.len() > MOST_CHOICES || !differing.iter().all(can_choose) {
        return None;
    }

    let end = func[head].values.pop()?;
    let arms = edges.into_iter().map(|(from, _)| from).filter(|&from| from != head);
    arms.clone().for_each(|arm| hoist(func, arm, head));
    let mut chosen = if_true.clone();
    for index in differing {
        let (phi, args) = (&func[phis[index]], [func[end].args[0], if_true[index], if_false[index]]);
        chosen[index] = func.append(head, phi.pos, Op::Select, phi.ty, &args);
    }
    func[head].values.push(end);
    func.keep_only_edge(head, 0);
    func.redirect_edge(head, 0, join, &chosen);
    arms.for_each(|arm| discard(func, arm));
    if func[join].values.len() <= LONGEST_JOINED {
        join_successor(func, head);
    }
    Some(())
}

/// A comparison of `subject` with a constant.
struct Bound {
    subject: ValueId,
    is_signed: bool,
    /// Whether it holds for large subjects.
    is_lower: bool,
    constant: i128,
}

fn bound(func: &Function, condition: ValueId, holds: bool) -> Option<Bound> {
    let test = &func[condition];
    // The rules have made this of `x > 0` without a sign.
    if test.op == if holds { Op::Ne } else { Op::Eq } && func[test.args[1]].constant() == Some(0) {
        return Some(Bound { subject: test.args[0], is_signed: false, is_lower: true, constant: 0 });
    }
    let (Op::SLt | Op::SLe | Op::ULt | Op::ULe, &[x, y]) = (test.op, &test.args[..]) else { return None };
    let (subject, constant) = if func[x].op == Op::Const { (y, &func[x]) } else { (x, &func[y]) };
    let (is_signed, bits) = (matches!(test.op, Op::SLt | Op::SLe), constant.constant()?);
    let constant = if is_signed { bits.into() } else { constant.ty.unsigned(bits).into() };
    Some(Bound { subject, is_signed, is_lower: (subject == y) == holds, constant })
}

/// A condition, and the value that it must have.
type Test = (ValueId, bool);

/// Whether the two say `low <= x && x <= high`.
fn is_range(func: &Function, tests: [Test; 2]) -> bool {
    let [Some(first), Some(second)] = tests.map(|(test, holds)| bound(func, test, holds)) else { return false };
    let (low, high) = if first.is_lower { (&first, &second) } else { (&second, &first) };
    low.subject == high.subject
        && low.is_signed == high.is_signed
        && low.is_lower
        && !high.is_lower
        && low.constant < high.constant
}

/// Whether the two say `x != c && x != d`, where the constants differ in one bit.
fn is_near_pair(func: &Function, tests: [Test; 2]) -> bool {
    let excluded = |(test, holds): Test| {
        let args = (func[test].op == if holds { Op::Ne } else { Op::Eq }).then_some(&func[test].args)?;
        Some((args[0], func[args[1]].constant()?))
    };
    let [Some((x, c)), Some((y, d))] = tests.map(excluded) else { return false };
    x == y && func[x].ty.is_int() && func[x].ty.unsigned(c ^ d).is_power_of_two()
}

/// Whether one says that `x` is no NaN, and the other how it is ordered against a constant that is none either.
fn is_ordered_pair(func: &Function, [first, second]: [Test; 2]) -> bool {
    let is_pair = |(number, holds): Test, (order, _): Test| {
        let (number, order) = (&func[number], &func[order]);
        let is_subject = |&side: &ValueId| {
            side == number.args[0] || func[side].op == Op::FAbs && func[side].args[0] == number.args[0]
        };
        number.op == if holds { Op::FEq } else { Op::FNe }
            && number.args[0] == number.args[1]
            && matches!(order.op, Op::FLt | Op::FLe)
            && order.args.iter().any(is_subject)
            && order.args.iter().any(|&side| func[side].op == Op::Const)
    };
    is_pair(first, second) || is_pair(second, first)
}

/// Joins the test of `head` with that of its successor number `side`, if the rules can make one comparison of them.
fn join_tests(func: &mut Function, head: BlockId, side: usize) -> Option<()> {
    let (inner, outside) = (func[head].succs[side], func[head].succs[1 - side]);
    let (first_end, second_end) = (func.terminator(head), func.terminator(inner));
    if func[second_end].op != Op::If
        || !is_harmless(func, inner, MOST_COST_OF_TEST)
        || func[inner].succs[0] == func[inner].succs[1]
    {
        return None;
    }
    let exit = func[inner].succs.iter().position(|&succ| succ == outside)?;
    let tests = [(func[first_end].args[0], side == 0), (func[second_end].args[0], exit == 1)];
    let inside = func[inner].succs[1 - exit];
    if !(is_range(func, tests) || is_near_pair(func, tests) || is_ordered_pair(func, tests))
        || func[inside].preds.len() > MOST_PREDS
        || phi_args(func, head, 1 - side) != phi_args(func, inner, exit)
    {
        return None;
    }

    func[head].values.pop();
    hoist(func, inner, head);
    let mut cursor = Cursor { pos: func[first_end].pos, func, block: head };
    // Fresh comparisons, since the rules join only those that nothing else uses.
    let both = tests.map(|(test, holds)| {
        let (op, args) = (cursor.func[test].op, cursor.func[test].args.clone());
        let copy = cursor.value(op, Ty::Bool, &args);
        if holds { copy } else { cursor.value(Op::Not, Ty::Bool, &[copy]) }
    });
    func[first_end].args[0] = cursor.value(Op::And, Ty::Bool, &both);
    func[head].values.push(first_end);
    func.redirect_edge(head, side, inside, &phi_args(func, inner, 1 - exit));
    discard(func, inner);
    if side == 1 {
        func.swap_successors(head);
    }
    Some(())
}
