//! Makes one instruction of two loads from neighbouring places, where no write and no check stands between them.
//!
//! The rules cannot, since the two are no part of each other. Loads from the frame are paired as they are emitted,
//! when their offsets are known.

use ingot_ssa::{BlockId, Function, Op, Ty, ValueId};

use crate::{immediate, table};

/// The second load moves up by at most this many values, since it then takes a register for longer.
const FARTHEST: usize = 24;

#[derive(Clone, Copy)]
struct Load {
    id: ValueId,
    /// Its index among the values listed so far.
    place: usize,
    base: ValueId,
    offset: i64,
}

pub(crate) fn pair_loads(func: &mut Function) {
    func.block_ids().for_each(|block| pair_in(func, block));
}

fn pair_in(func: &mut Function, block: BlockId) {
    if func[block].values.iter().filter(|&&id| load(func, id, 0).is_some()).nth(1).is_none() {
        return;
    }
    let (mut listed, mut single) = (Vec::new(), Vec::<Load>::new());
    for id in std::mem::take(&mut func[block].values) {
        single.retain(|load| !matches!(func[id].ty, Ty::Mem | Ty::Void) && listed.len() - load.place <= FARTHEST);
        let second = load(func, id, listed.len());
        let found =
            second.and_then(|second| Some((single.iter().rposition(|first| fit(func, first, &second))?, second)));
        let Some((index, second)) = found else {
            single.extend(second);
            listed.push(id);
            continue;
        };
        let first = single.remove(index);
        listed.splice(first.place..=first.place, join(func, first, second));
        single[index..].iter_mut().for_each(|later| later.place += 3);
    }
    func[block].values = listed;
}

fn load(func: &Function, id: ValueId, place: usize) -> Option<Load> {
    let value = &func[id];
    let address = (matches!(value.op, table::LDR | table::LDRS) && value.imm >= 4).then(|| &func[value.args[0]])?;
    let base = address.args[0];
    let is_in_register = address.op == table::At && !matches!(func[base].op, Op::Addr | Op::SlotAddr);
    is_in_register.then_some(Load { id, place, base, offset: address.imm })
}

fn fit(func: &Function, first: &Load, second: &Load) -> bool {
    let kind = |load: &Load| (load.base, func[load.id].op, func[load.id].imm, func[load.id].ty.is_float());
    let size = func[first.id].imm;
    kind(first) == kind(second)
        && first.offset.abs_diff(second.offset) == size as u64
        && immediate::is_pair_offset(first.offset.min(second.offset), size)
}

/// The values that take the place of the first load: an address, the pair, and the two loads as its results.
fn join(func: &mut Function, first: Load, second: Load) -> [ValueId; 4] {
    let (old, offset) = (func[first.id].clone(), first.offset.min(second.offset));
    let address = func.create(old.block, old.pos, table::At, Ty::I64, &[first.base]);
    let op = if old.op == table::LDR { table::LDP } else { table::LDPSW };
    let pair = func.create(old.block, old.pos, op, Ty::Tuple, &[address, old.args[1]]);
    (func[address].imm, func[pair].imm) = (offset, old.imm);
    for load in [first, second] {
        func.reset(load.id, Op::Pick, &[pair]);
        func[load.id].imm = i64::from(load.offset != offset);
    }
    [address, pair, first.id, second.id]
}
