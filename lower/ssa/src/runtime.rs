//! Go's runtime as SSA refers to it: the calls of its functions, and the symbols of its variables.

use std::sync::OnceLock;

use ingot_abi::{Flow, Role, Runtime, ValueKind, WORD};
use internment::Intern;

use crate::{CallFlags, CallInfo, Layout, Leak, Param, Part, Signature, Symbol, SymbolKind, Ty, Value};

impl CallInfo {
    /// A direct call of one of the runtime's functions.
    pub fn of_runtime(function: Runtime) -> Intern<Self> {
        static CALLS: [OnceLock<Intern<CallInfo>>; Runtime::ALL.len()] = [const { OnceLock::new() }; _];
        *CALLS[function as usize].get_or_init(|| Intern::new(describe(function)))
    }
}

impl Symbol {
    /// A variable that another compiler defines.
    pub fn variable(name: &str) -> Self {
        Self::external(name, SymbolKind::Variable)
    }
}

impl Value {
    /// The function of the runtime's that this value calls directly, as [`Runtime::named`] gives it.
    pub fn runtime_callee(&self) -> Option<Runtime> {
        Runtime::named(self.call_info()?.callee?.name())
    }
}

fn describe(function: Runtime) -> CallInfo {
    let prototype = function.prototype();
    let params = |kinds: &[ValueKind]| kinds.iter().map(|&kind| param(kind)).collect();
    let signature = Signature { params: params(prototype.params), results: params(prototype.results) };
    let flag = match prototype.role {
        None | Some(Role::Borrows) => CallFlags::empty(),
        Some(Role::NeverReturns) => CallFlags::NO_RETURN,
        Some(Role::Defers) => CallFlags::DEFER,
        Some(Role::AsksItab) => CallFlags::ASKS_ITAB,
        Some(role) => unreachable!("no flag stands for {role:?}"),
    };
    let leak = |&Flow { param, result, derefs, .. }: &Flow| Leak { param, result, derefs };
    CallInfo {
        callee: Some(Symbol::func(function.name())),
        signature: Intern::new(signature),
        leaks: (flag != CallFlags::DEFER).then(|| prototype.flows.iter().map(leak).collect()),
        flags: CallFlags::NO_INLINE | flag,
    }
}

fn param(kind: ValueKind) -> Param {
    let scalars: &[Ty] = match kind {
        ValueKind::Bool => &[Ty::Bool],
        ValueKind::Int16 => &[Ty::I16],
        ValueKind::Int32 => &[Ty::I32],
        ValueKind::Int | ValueKind::Type => &[Ty::I64],
        ValueKind::Pointer => &[Ty::Ptr],
        ValueKind::Float32 => &[Ty::F32],
        ValueKind::Float64 => &[Ty::F64],
        ValueKind::Complex64 => &[Ty::F32, Ty::F32],
        ValueKind::Complex128 => &[Ty::F64, Ty::F64],
        ValueKind::String => &[Ty::Ptr, Ty::I64],
        ValueKind::Slice => &[Ty::Ptr, Ty::I64, Ty::I64],
        ValueKind::Interface => &[Ty::I64, Ty::Ptr],
        _ => unreachable!("no scalars stand for {kind:?}"),
    };
    let width = scalars[0].size();
    let mut layout = Layout::scalar(u64::from(width) * scalars.len() as u64, width as u8);
    if let Some(word) = scalars.iter().position(|&ty| ty == Ty::Ptr) {
        layout.pointer_bytes = WORD * (word as u64 + 1);
        layout.pointer_mask = Box::new([1 << word]);
    }
    let parts = (0..).zip(scalars).map(|(index, &ty)| Part { offset: index * width, ty }).collect();
    Param { layout: Intern::new(layout), parts: Some(parts) }
}
