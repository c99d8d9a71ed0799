//! Go's calling conventions: which register or stack offset each parameter and result gets.

use ingot_abi::WORD;
use ingot_ssa::{Abi, CallInfo, Param, Signature, Symbol, SymbolKind, Ty};
use smallvec::SmallVec;

use crate::{Machine, Reg};

/// Where one scalar travels.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scalar {
    pub ty: Ty,
    /// [`Reg::NONE`] on the stack.
    pub reg: Reg,
    /// In the argument area. For a parameter in a register, where it is spilled.
    pub offset: u64,
}

/// The parameters, or the results.
#[derive(Default)]
pub(crate) struct Side {
    /// Where each starts in the argument area.
    pub offsets: SmallVec<[u64; 8]>,
    /// The parts of all that have parts.
    pub scalars: SmallVec<[Scalar; 8]>,
}

impl Side {
    pub(crate) fn regs(&self) -> impl Iterator<Item = Reg> {
        self.scalars.iter().map(|scalar| scalar.reg).filter(|reg| reg.is_some())
    }
}

/// The argument area holds stack parameters, stack results, then the spill space of register parameters.
pub(crate) struct Assignment {
    pub params: Side,
    pub results: Side,
    pub spill_start: u64,
    pub size: u64,
}

pub(crate) fn abi_of(symbol: Symbol) -> Abi {
    if symbol.kind() == SymbolKind::Func(Abi::Stack) { Abi::Stack } else { Abi::Internal }
}

impl Assignment {
    pub(crate) fn new(signature: &Signature, abi: Abi, machine: &Machine) -> Self {
        match abi {
            Abi::Stack => Self::on_stack(signature),
            Abi::Internal => Self::with_regs(signature, machine.int_args, machine.float_args),
        }
    }

    pub(crate) fn of_call(call: &CallInfo, machine: &Machine) -> Self {
        Self::new(&call.signature, call.callee.map_or(Abi::Internal, abi_of), machine)
    }

    pub(crate) fn on_stack(signature: &Signature) -> Self {
        Self::with_regs(signature, &[], &[])
    }

    fn with_regs(signature: &Signature, ints: &[Reg], floats: &[Reg]) -> Self {
        let mut end = 0;
        let mut params = assign(&signature.params, ints, floats, &mut end);
        let results = assign(&signature.results, ints, floats, &mut end);
        let spill_start = end;
        let mut scalars = &mut params.scalars[..];
        for (param, offset) in signature.params.iter().zip(&mut params.offsets) {
            let own = scalars.split_off_mut(..param.parts.as_ref().map_or(0, |parts| parts.len())).unwrap_or_default();
            if own.first().is_some_and(|scalar| scalar.reg.is_some()) {
                *offset = reserve(param, &mut end);
                own.iter_mut().for_each(|scalar| scalar.offset += *offset);
            }
        }
        Self { params, results, spill_start, size: end.next_multiple_of(WORD) }
    }
}

fn reserve(param: &Param, end: &mut u64) -> u64 {
    let offset = end.next_multiple_of(u64::from(param.layout.align.max(1)));
    *end = offset + param.layout.size;
    offset
}

fn assign<'a>(params: &[Param], mut ints: &'a [Reg], mut floats: &'a [Reg], end: &mut u64) -> Side {
    let mut side = Side::default();
    for param in params {
        let parts = param.parts.as_deref().unwrap_or_default();
        let float_count = parts.iter().filter(|part| part.ty.is_float()).count();
        let in_regs = !parts.is_empty() && float_count <= floats.len() && parts.len() - float_count <= ints.len();
        let offset = if in_regs { 0 } else { reserve(param, end) };
        side.offsets.push(offset);
        for part in parts {
            let class = if part.ty.is_float() { &mut floats } else { &mut ints };
            let reg = if in_regs { class.split_off_first().copied() } else { None };
            let offset = offset + u64::from(part.offset);
            side.scalars.push(Scalar { ty: part.ty, reg: reg.unwrap_or(Reg::NONE), offset });
        }
    }
    *end = end.next_multiple_of(WORD);
    side
}
