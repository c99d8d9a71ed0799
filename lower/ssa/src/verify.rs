//! Checks that a function is well formed. In every reachable block:
//! - edges are listed at both ends, and match the terminator;
//! - phis come first and one terminator last, and no value is listed twice;
//! - each value has the operands, `aux` and types that its operation calls for, and calls match their signatures;
//! - each operand is defined on every path to its use;
//! - a value that takes memory takes the current state;
//! - a `Pick` stands in the block of the value that it reads;
//! - code that runs after a recovered panic uses nothing from before it but constants.
//!
//! Selection drops conversions that cost nothing, so types are checked only while all operations are generic.

use std::fmt;

use crate::typing::{Operand, TypeSet, mixes_words, typing};
use crate::{Aux, AuxKind, BlockId, Dominators, Function, Op, OpFlags, OpTable, Param, Ty, Value, ValueId};

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct VerifyError {
    pub block: BlockId,
    pub value: Option<ValueId>,
    pub message: String,
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.value {
            Some(value) => write!(f, "v{} in b{}: {}", value.0, self.block.0, self.message),
            None => write!(f, "b{}: {}", self.block.0, self.message),
        }
    }
}

impl std::error::Error for VerifyError {}

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

const UNLISTED: u32 = u32::MAX;

pub fn verify(func: &Function, ops: OpTable) -> Result<(), VerifyError> {
    let in_block = |block| move |message| VerifyError { block, value: None, message };
    check_edges(func).map_err(|(block, message)| in_block(block)(message))?;
    let dominators = Dominators::new(func);
    let mut place = vec![UNLISTED; func.values.len()];
    for &block in dominators.order() {
        check_listing(func, ops, block, &mut place).map_err(in_block(block))?;
    }
    let is_generic = func.listed().all(|value| func[value].op.is_generic());
    let on_entry = func.memory_on_entry(dominators.order());
    let verifier = Verifier { func, ops, dominators: &dominators, place };
    let mut on_exit = on_entry.clone();
    for &block in dominators.order() {
        for &id in &func[block].values {
            let check = |memory: &mut Option<ValueId>| {
                verifier.check_operands(id)?;
                verifier.check_memory(&func[id], id, memory)?;
                if is_generic { verifier.check_types(&func[id]) } else { Ok(()) }
            };
            check(&mut on_exit[block.index()]).map_err(|message| VerifyError {
                block,
                value: Some(id),
                message: format!("{} {message}", ops.info(func[id].op).name),
            })?;
        }
    }
    for &block in dominators.order() {
        verifier.check_memory_phis(block, &on_exit).map_err(in_block(block))?;
    }
    Ok(())
}

fn check_edges(func: &Function) -> Result<(), (BlockId, String)> {
    let (mut outgoing, mut incoming) = (Vec::new(), Vec::new());
    for block in func.block_ids() {
        outgoing.extend(func[block].succs.iter().map(|&succ| (block, succ)));
        incoming.extend(func[block].preds.iter().map(|&pred| (pred, block)));
    }
    outgoing.sort_unstable();
    incoming.sort_unstable();
    let mismatch = (0..outgoing.len().max(incoming.len())).find(|&index| outgoing.get(index) != incoming.get(index));
    if let Some(&(from, to)) =
        mismatch.and_then(|index| outgoing.get(index).into_iter().chain(incoming.get(index)).min())
    {
        return Err((from, format!("the edge to b{} is not listed at both ends", to.0)));
    }
    if !func[BlockId::ENTRY].preds.is_empty() {
        return Err((BlockId::ENTRY, "the entry has predecessors".into()));
    }
    Ok(())
}

fn check_listing(func: &Function, ops: OpTable, block: BlockId, place: &mut [u32]) -> Result<(), String> {
    let values = &func[block].values;
    require!(!values.is_empty(), "has no terminator");
    let mut past_phis = false;
    for (index, &id) in values.iter().enumerate() {
        let value = &func[id];
        require!(std::mem::replace(&mut place[id.index()], index as u32) == UNLISTED, "lists v{} again", id.0);
        require!(value.block == block, "lists v{}, which belongs to b{}", id.0, value.block.0);
        require!(value.op != Op::Phi || !past_phis, "phi v{} is not at the start", id.0);
        past_phis |= !matches!(value.op, Op::Phi | Op::Copy);
        let ends = ops.info(value.op).flags.contains(OpFlags::TERMINATOR);
        require!(ends == (index + 1 == values.len()), "must have one terminator, at its end (see v{})", id.0);
    }
    let count = func[block].succs.len();
    let fits = match func[func.terminator(block)].op {
        Op::Jump => count == 1,
        Op::If | Op::Recoverable => count == 2,
        Op::JumpTable => count > 0,
        Op::Return | Op::Exit => count == 0,
        _ => true,
    };
    require!(fits, "its terminator cannot have {count} successors");
    Ok(())
}

struct Verifier<'a> {
    func: &'a Function,
    ops: OpTable,
    dominators: &'a Dominators,
    /// Each value's index in its block.
    place: Vec<u32>,
}

impl Verifier<'_> {
    fn check_operands(&self, id: ValueId) -> Result<(), String> {
        let (func, value) = (self.func, &self.func[id]);
        let info = self.ops.info(value.op);
        let preds = &func[value.block].preds;
        let arity = if value.op == Op::Phi { Some(preds.len()) } else { info.arity.map(usize::from) };
        require!(arity.is_none_or(|arity| arity == value.args.len()), "cannot have {} operands", value.args.len());
        let aux_fits = matches!(
            (info.aux, value.aux),
            (AuxKind::None | AuxKind::Place, Aux::None)
                | (AuxKind::Symbol | AuxKind::Place, Aux::Symbol(_))
                | (AuxKind::Slot | AuxKind::Place, Aux::Slot(_))
                | (AuxKind::Call, Aux::Call(_))
                | (AuxKind::Layout, Aux::Layout(_))
                | (AuxKind::Allocation, Aux::Allocation(_))
        );
        require!(aux_fits, "needs an aux of kind {:?}", info.aux);
        require!(value.slot().is_none_or(|slot| slot.index() < func.slots.len()), "names a slot that does not exist");
        require!(value.pos.frame as usize <= func.inlined.len(), "stands in an inline frame that does not exist");
        for (index, &arg) in value.args.iter().enumerate() {
            if value.op == Op::Phi && !self.dominators.is_reachable(preds[index]) {
                continue;
            }
            require!(self.place.get(arg.index()).is_some_and(|&at| at != UNLISTED), "uses v{}, which is gone", arg.0);
            let home = func[arg].block;
            let is_defined = match value.op {
                Op::Phi => self.dominators.dominates(home, preds[index]),
                _ if home == value.block => self.place[arg.index()] < self.place[id.index()],
                _ => self.dominators.dominates(home, value.block),
            };
            require!(is_defined, "uses v{} before it is defined", arg.0);
            require!(!self.is_lost_in_recovery(&func[arg], value), "uses v{} after a recovered panic", arg.0);
        }
        match value.op {
            Op::Pick => require!(func[value.args[0]].block == value.block, "is not in its operand's block"),
            Op::Arg | Op::Context | Op::EntryMemory => require!(value.block == BlockId::ENTRY, "is not in the entry"),
            _ => {}
        }
        Ok(())
    }

    fn is_lost_in_recovery(&self, operand: &Value, user: &Value) -> bool {
        let func = self.func;
        let (Op::Recoverable, &[_, recovery]) =
            (func[func.terminator(BlockId::ENTRY)].op, &func[BlockId::ENTRY].succs[..])
        else {
            return false;
        };
        // Its edge may have been split.
        let resume = if func[func.terminator(recovery)].op == Op::Jump { func[recovery].succs[0] } else { recovery };
        let is_after = |block| self.dominators.dominates(resume, block);
        let is_held = operand.ty.size() != 0 && matches!(operand.op, Op::Arg | Op::Context | Op::Phi | Op::Load);
        is_held && is_after(user.block) && !is_after(operand.block)
    }

    fn check_memory(&self, value: &Value, id: ValueId, current: &mut Option<ValueId>) -> Result<(), String> {
        if self.ops.info(value.op).flags.contains(OpFlags::MEMORY) {
            let Some(taken) = value.args.last().map(|&arg| self.func.resolve(arg)) else {
                return Err("has no memory operand".into());
            };
            let Some(state) = *current else { return Err("takes memory where no one state is current".into()) };
            require!(taken == state, "takes memory v{}, but v{} is current", taken.0, state.0);
        }
        if value.ty == Ty::Mem && value.op != Op::Copy {
            require!(value.op != Op::Phi || *current == Some(id), "is a second memory phi");
            *current = Some(id);
        }
        Ok(())
    }

    fn check_memory_phis(&self, block: BlockId, on_exit: &[Option<ValueId>]) -> Result<(), String> {
        let func = self.func;
        for phi in func[block].values.iter().map(|&id| &func[id]).filter(|v| v.op == Op::Phi && v.ty == Ty::Mem) {
            for (&arg, &pred) in phi.args.iter().zip(&func[block].preds) {
                let is_current =
                    !self.dominators.is_reachable(pred) || on_exit[pred.index()] == Some(func.resolve(arg));
                require!(is_current, "its memory phi takes v{}, which is not current at the end of b{}", arg.0, pred.0);
            }
        }
        Ok(())
    }

    fn check_types(&self, value: &Value) -> Result<(), String> {
        let func = self.func;
        let typing = typing(value.op);
        require!(typing.result.contains(value.ty), "cannot have type {}", value.ty.name());
        let types: Vec<Ty> = value.args.iter().map(|&arg| func[arg].ty).collect();
        let mixes_words = mixes_words(value.op);
        let same = |a: Ty, b: Ty| a == b || mixes_words && TypeSet::WORD.contains(a) && TypeSet::WORD.contains(b);
        let mut peer = None;
        for (index, (operand, &ty)) in typing.operands.iter().zip(&types).enumerate() {
            let fits = match *operand {
                Operand::Own => same(ty, value.ty),
                Operand::Peer(set) => set.contains(ty) && same(ty, *peer.get_or_insert(ty)),
                Operand::Of(set) => set.contains(ty),
            };
            require!(fits, "<{}> cannot take a {} as operand {index}", value.ty.name(), ty.name());
        }
        let nth = |params: &[Param]| usize::try_from(value.imm).ok().and_then(|n| scalars(params).nth(n));
        let fits = match value.op {
            Op::Phi => types.iter().all(|&ty| ty == value.ty),
            Op::Const => value.ty.normalize(value.imm) == value.imm,
            Op::ZExt | Op::SExt => types[0] == Ty::Bool || types[0].size() < value.ty.size(),
            Op::Trunc => types[0].size() > value.ty.size(),
            Op::Bitcast => types[0].size() == value.ty.size() && types[0] != value.ty,
            Op::Arg => nth(&func.signature.params) == Some(value.ty),
            Op::Pick => match func[value.args[0]].call_info() {
                Some(call) => nth(&call.signature.results) == Some(value.ty),
                None => types[0] == Ty::Mem && value.imm == 0,
            },
            Op::Return => passes(&types, scalars(&func.signature.results)),
            Op::Call | Op::CallClosure | Op::CallCode => value.call_info().is_some_and(|call| {
                let target = (value.op != Op::Call).then_some(Ty::Ptr);
                let params = call.signature.params.iter().flat_map(|param| {
                    scalars(std::slice::from_ref(param)).chain(param.parts.is_none().then_some(Ty::Ptr))
                });
                let results = call.signature.results.iter().filter(|result| result.parts.is_none()).map(|_| Ty::Ptr);
                (value.op != Op::Call || call.callee.is_some())
                    && passes(&types, target.into_iter().chain(params).chain(results))
            }),
            _ => true,
        };
        let names = || types.iter().map(|ty| ty.name()).collect::<Vec<_>>().join(", ");
        require!(fits, "<{}> [{}] of ({}) is ill-typed", value.ty.name(), value.imm, names());
        Ok(())
    }
}

fn scalars(params: &[Param]) -> impl Iterator<Item = Ty> + '_ {
    params.iter().flat_map(|param| param.parts.iter().flatten().map(|part| part.ty))
}

/// Whether `given` are the wanted scalars and then memory. A static address may be passed as either kind of word.
fn passes(given: &[Ty], wanted: impl Iterator<Item = Ty>) -> bool {
    let word = |ty| if ty == Ty::Ptr { Ty::I64 } else { ty };
    given.iter().copied().map(word).eq(wanted.chain([Ty::Mem]).map(word))
}
