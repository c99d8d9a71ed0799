//! Sends the copy of a small struct through vector registers. Its fields reach here as separate loads and stores.

use std::sync::LazyLock;

use ingot_ssa::{Function, Op, OpTable, Ty, ValueId, remove_dead_code};

use crate::regs::MACHINE;
use crate::table;

/// A shorter copy saves little, and a wide load of fields that were just stored one by one has to wait for them.
const SHORTEST: i64 = 32;
/// What four registers hold.
const LONGEST: i64 = 64;

/// A store of what a load gave, which nothing else uses.
#[derive(Clone, Copy)]
struct Field {
    store: ValueId,
    load: ValueId,
    size: i64,
}

pub(crate) fn widen(func: &mut Function) {
    let copies_fields =
        |id: ValueId| field(func, id).is_some_and(|last| field(func, func[last.store].args[2]).is_some());
    let candidates: Vec<ValueId> = func.listed().filter(|&id| copies_fields(id)).collect();
    if candidates.is_empty() {
        return;
    }
    let uses = func.use_counts();
    let mut changed = false;
    for &last in candidates.iter().rev() {
        let Some((first, size)) = run_up_to(func, last, &uses) else { continue };
        let (memory, to, from) = (func[first.store].args[2], func[first.store].args[0], func[first.load].args[0]);
        let mut store = func[last].args[2];
        while store != memory {
            let earlier = func[store].args[2];
            func.replace(store, memory);
            store = earlier;
        }
        func.reset(last, table::MOVEheld, &[to, from, memory]);
        func[last].imm = size;
        changed = true;
    }
    if changed {
        static OPS: LazyLock<OpTable> = LazyLock::new(|| MACHINE.ops());
        remove_dead_code(func, *OPS);
    }
}

/// Pointers are left out: the collector would not see one that only a vector register holds.
fn field(func: &Function, store: ValueId) -> Option<Field> {
    let load = (func[store].op == table::STORE).then(|| func[store].args[1])?;
    let ty = func[load].ty;
    (func[load].op == table::LOAD && ty != Ty::Ptr).then(|| Field { store, load, size: ty.size().into() })
}

/// The first field, and the size, of a copy that ends with the store `last`. All its loads precede all its stores,
/// and nothing that reads memory or may panic stands between the stores.
fn run_up_to(func: &Function, last: ValueId, uses: &[u32]) -> Option<(Field, i64)> {
    let block = func[last].block;
    let is_private = |field: &Field| uses[field.load.index()] == 1 && func[field.load].block == block;
    let mut first = field(func, last).filter(is_private)?;
    let (read_from, mut size) = (func[first.load].args[1], first.size);
    while func[first.store].args[2] != read_from {
        let earlier = field(func, func[first.store].args[2]).filter(is_private)?;
        let adjoins = |a: ValueId, b: ValueId| distance(func, func[a].args[0], func[b].args[0]) == Some(earlier.size);
        let continues = uses[earlier.store.index()] == 1
            && func[earlier.store].block == block
            && func[earlier.load].args[1] == read_from
            && adjoins(earlier.store, first.store)
            && adjoins(earlier.load, first.load);
        size += earlier.size;
        if !continues || size > LONGEST {
            return None;
        }
        first = earlier;
    }
    (size >= SHORTEST).then_some((first, size))
}

/// How far the second address is after the first, if they differ only by a constant.
fn distance(func: &Function, first: ValueId, second: ValueId) -> Option<i64> {
    let (first, second) = (&func[first], &func[second]);
    let (first_base, second_base) = (&func[first.args[0]], &func[second.args[0]]);
    if first.op != second.op || first.args[1..] != second.args[1..] {
        return None;
    }
    let is_one_place = matches!(first_base.op, Op::Addr | Op::SlotAddr)
        && (first_base.op, first_base.aux) == (second_base.op, second_base.aux);
    (is_one_place || first.args[0] == second.args[0]).then(|| second.imm + second_base.imm - first.imm - first_base.imm)
}
