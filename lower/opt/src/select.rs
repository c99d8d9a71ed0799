//! If-conversion: where both arms of a branch are a few harmless operations, runs both and chooses with `Select`.
//! Also makes one branch of two that one comparison can replace.

use ingot_ssa::{BlockId, Function, Likely, Op, OpFlags, OpTable, Ty, ValueId};
use smallvec::SmallVec;

use crate::address::split_offset;
use crate::branches::{join_blocks, join_successor, phi_args};
use crate::context::Context;
use crate::edit::Cursor;

const MOST_COST: usize = 2;
/// For a test that is to become part of the one before it.
const MOST_COST_OF_TEST: usize = 4;
const MOST_CHOICES: usize = 2;
/// The same two limits where the branch would often be mispredicted.
const MOST_COST_ON_DATA: usize = 4;
const MOST_CHOICES_ON_DATA: usize = 4;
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
            (0..2).find_map(|side| join_tests(func, head, side, &feeds_load, cx));
            convert(func, head, &feeds_load, cx);
        }
    }
    join_blocks(func, &order);
}

/// How soon a load has to wait for a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Feeds {
    Nothing,
    /// Through a phi: mostly, a load of the next trip.
    LaterLoad,
    Load,
}

/// Marks the values that the address of some load is computed from.
fn load_addresses(func: &Function) -> Vec<Feeds> {
    let mut marks = vec![Feeds::Nothing; func.values.len()];
    let loads = func.listed().filter(|&value| func[value].op == Op::Load);
    let mut work: Vec<_> = loads.map(|load| (func[load].args[0], Feeds::Load)).collect();
    while let Some((value, feeds)) = work.pop() {
        if marks[value.index()] >= feeds {
            continue;
        }
        marks[value.index()] = feeds;
        let onward = match func[value].op {
            Op::OffPtr | Op::AddPtr | Op::Add | Op::Mul | Op::ShlBounded | Op::ZExt | Op::SExt => feeds,
            Op::Phi => Feeds::LaterLoad,
            _ => continue,
        };
        work.extend(func[value].args.iter().map(|&arg| (arg, onward)));
    }
    marks
}

/// Whether the block has one way in, and all of it but its terminator could as well run on the other paths too.
fn is_harmless(func: &Function, block: BlockId, most: usize) -> bool {
    func[block].preds.len() == 1 && is_cheap(func, block, most)
}

fn is_cheap(func: &Function, block: BlockId, most: usize) -> bool {
    let body = &func[block].values[..func[block].values.len() - 1];
    let mut cost = 0;
    body.iter().map(|&value| &func[value]).all(|value| {
        cost += match value.op {
            // Most have to be loaded.
            Op::Const => usize::from(value.ty.is_float() && value.imm != 0),
            Op::Copy | Op::Trunc | Op::ZExt | Op::Addr | Op::SlotAddr => 0,
            Op::FEq | Op::FNe | Op::FLt | Op::FLe => 2,
            _ => 1,
        };
        cost <= most && may_run_anyway(value.op)
    })
}

fn may_run_anyway(op: Op) -> bool {
    !OpTable::GENERIC.info(op).flags.intersects(OpFlags::MEMORY | OpFlags::GUARDED | OpFlags::FIXED)
        && !matches!(op, Op::FDiv | Op::FSqrt | Op::Length)
}

/// Whether a condition looks as if it changes with the data: it tests an element of an array, or some bits of a number.
fn is_erratic(func: &Function, condition: ValueId) -> bool {
    let test = &func[condition];
    let tests_bits = || test.args.iter().any(|&arg| func[arg].op == Op::And && func[arg].ty.is_int());
    matches!(test.op, Op::Eq | Op::Ne) && tests_bits() || reads_element(func, condition, 4)
}

fn reads_element(func: &Function, id: ValueId, depth: u32) -> bool {
    let value = &func[id];
    match value.op {
        Op::Load => func[split_offset(func, value.args[0]).0].op == Op::AddPtr,
        Op::Phi | Op::Pick => false,
        _ => depth > 0 && value.args.iter().any(|&arg| reads_element(func, arg, depth - 1)),
    }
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

/// Why a branch stays one.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Kept {
    /// Its two ways do not meet again after one block each.
    Shape,
    /// An arm has an operation that may not run on the other path.
    Effect(Op),
    Costly {
        most: usize,
    },
    /// One way is known to be rare.
    Predicted,
    ManyChoices {
        most: usize,
    },
    /// A load would have to wait for the choice.
    FeedsLoad,
    /// The target cannot choose between such values.
    NoInstruction,
}

/// How to replace a branch by choices.
struct Plan {
    /// The block and successor by which each side reaches the join.
    edges: [(BlockId, usize); 2],
    /// The numbers of the join's phis that need a choice.
    differing: SmallVec<[usize; 8]>,
}

fn limits(func: &Function, head: BlockId) -> (usize, usize) {
    match is_erratic(func, func[func.terminator(head)].args[0]) {
        true => (MOST_COST_ON_DATA, MOST_CHOICES_ON_DATA),
        false => (MOST_COST, MOST_CHOICES),
    }
}

/// Each side reaches the join straight from the head, or through an arm. `None` if they reach different blocks.
fn ways(func: &Function, head: BlockId, is_arm: impl Fn(BlockId) -> bool) -> Option<[(BlockId, usize); 2]> {
    let edges = [0, 1].map(|side| match func[head].succs[side] {
        arm if func[func.terminator(arm)].op == Op::Jump && is_arm(arm) => (arm, 0),
        _ => (head, side),
    });
    let [join, other] = edges.map(|(from, succ)| func[from].succs[succ]);
    (join == other && func[join].preds.len() <= MOST_PREDS).then_some(edges)
}

/// For each branch that the pass has left: its test, and why.
pub(crate) fn kept(func: &Function, cx: &Context) -> Vec<(ValueId, Kept)> {
    let feeds_load = if cx.options.machine.select_delays_loads { load_addresses(func) } else { Vec::new() };
    let blame_arms = |head: BlockId| {
        let arms = ways(func, head, |arm| func[arm].preds.len() == 1)?.into_iter().filter(|way| way.0 != head);
        let ops = arms.flat_map(|(arm, _)| func[arm].values.iter().rev().skip(1)).map(|&value| func[value].op);
        let effect = ops.filter(|&op| !may_run_anyway(op)).max_by_key(|&op| op != Op::Load);
        Some(effect.map_or(Kept::Costly { most: limits(func, head).0 }, Kept::Effect))
    };
    let why = |head: BlockId| {
        let end = Some(func.terminator(head)).filter(|&end| func[end].op == Op::If)?;
        let kept = plan(func, head, &feeds_load, cx).err()?;
        Some((end, if kept == Kept::Shape { blame_arms(head).unwrap_or(kept) } else { kept }))
    };
    func.reverse_postorder().into_iter().filter_map(why).collect()
}

fn plan(func: &Function, head: BlockId, feeds_load: &[Feeds], cx: &Context) -> Result<Plan, Kept> {
    let (most_cost, most_choices) = limits(func, head);
    let edges = ways(func, head, |arm| is_harmless(func, arm, most_cost)).ok_or(Kept::Shape)?;
    if func[head].likely != Likely::Unknown {
        return Err(Kept::Predicted);
    }
    let join = func[edges[0].0].succs[edges[0].1];
    let [if_true, if_false] = edges.map(|(from, succ)| phi_args(func, from, succ));
    let (phis, machine) = (func.phis(join), cx.options.machine);
    // An element seldom equals one constant, so a scan that steps by such a test runs faster on a predicted branch.
    let test = &func[func[func.terminator(head)].args[0]];
    let is_lopsided = matches!(test.op, Op::Eq | Op::Ne)
        && func[test.args[0]].op == Op::Load
        && func[test.args[1]].constant().is_some_and(|constant| constant != 0);
    let too_soon = if is_lopsided { Feeds::LaterLoad } else { Feeds::Load };
    let obstacle = |&index: &usize| match func[phis[index]].ty {
        Ty::Mem => Some(Kept::Shape),
        Ty::F32 | Ty::F64 => (!machine.float_select).then_some(Kept::NoInstruction),
        Ty::Bool if [if_true[index], if_false[index]].iter().any(|&arg| func[arg].op == Op::Const) => None,
        _ if !machine.conditional_select => Some(Kept::NoInstruction),
        _ => feeds_load.get(phis[index].index()).is_some_and(|&it| it >= too_soon).then_some(Kept::FeedsLoad),
    };
    let differing: SmallVec<[usize; 8]> = (0..phis.len()).filter(|&index| if_true[index] != if_false[index]).collect();
    match differing.iter().find_map(obstacle) {
        None if differing.len() > most_choices => Err(Kept::ManyChoices { most: most_choices }),
        None => Ok(Plan { edges, differing }),
        Some(kept) => Err(kept),
    }
}

fn convert(func: &mut Function, head: BlockId, feeds_load: &[Feeds], cx: &Context) -> Option<()> {
    let Plan { edges, differing } = plan(func, head, feeds_load, cx).ok()?;
    let join = func[edges[0].0].succs[edges[0].1];
    let [if_true, if_false] = edges.map(|(from, succ)| phi_args(func, from, succ));
    let phis: SmallVec<[ValueId; 8]> = func.phis(join).into();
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

fn compares_integers(func: &Function, test: ValueId) -> bool {
    matches!(func[test].op, Op::Eq | Op::Ne | Op::SLt | Op::SLe | Op::ULt | Op::ULe)
        && func[func[test].args[0]].ty.is_int()
}

/// For the arm of `if a || b`, and the edge that goes round it: the one integer that it changes, if it is harmless.
fn only_choice(func: &Function, arm: BlockId, (from, succ): (BlockId, usize)) -> Option<ValueId> {
    let join = func[from].succs[succ];
    let is_arm = func[arm].preds.len() == 2 && func[arm].succs[..] == [join] && func[join].preds.len() <= MOST_PREDS;
    if !is_arm || func[func.terminator(arm)].op != Op::Jump || !is_cheap(func, arm, MOST_COST) {
        return None;
    }
    let pairs = phi_args(func, arm, 0).into_iter().zip(phi_args(func, from, succ));
    let mut changed = func.phis(join).iter().zip(pairs).filter(|(_, (x, y))| x != y).map(|(&phi, _)| phi);
    changed.next().filter(|&phi| func[phi].ty.is_int() && changed.next().is_none())
}

/// Joins the test of `head` with that of its successor number `side`, if the rules can make one comparison of them,
/// or if they decide no more than one choice.
fn join_tests(func: &mut Function, head: BlockId, side: usize, feeds_load: &[Feeds], cx: &Context) -> Option<()> {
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
    let is_choice = || {
        cx.options.machine.conditional_select
            && [head, inner].iter().all(|&block| func[block].likely == Likely::Unknown)
            && is_harmless(func, inner, MOST_COST)
            && tests.iter().all(|&(test, _)| compares_integers(func, test))
            && only_choice(func, outside, (inner, 1 - exit))
                .is_some_and(|phi| feeds_load.get(phi.index()).is_none_or(|&feeds| feeds == Feeds::Nothing))
    };
    if !(is_range(func, tests) || is_near_pair(func, tests) || is_ordered_pair(func, tests) || is_choice())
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
