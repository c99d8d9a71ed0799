//! The instruction table: what the shared stages need to know of each machine operation.
//!
//! Rules must turn every generic operation into machine operations, except these, which stay:
//! `Phi`, `Copy`, `Trunc`, `Pick`, `EntryMemory`, `Arg`, `Context`, `Const`, `Addr`, `SlotAddr`, `PtrToInt`,
//! `IntToPtr`, `FRounded`, `SlotDef`, `KeepAlive`, `Goroutine`, `Prefetch`, `Publish`, `HashWord`, `Check`,
//! `CheckBounds`, the calls and the terminators.
//! `CallerPc` and `CallerSp` are gone before the rules run, and write barriers are already in place.
//!
//! Constants and addresses are made where they are needed and never spilled. An [`Input`] says which of them
//! an instruction takes directly, so immediates, frame offsets and fused loads need no rules.

use bitflags::bitflags;
use ingot_ssa::{AuxKind, Op, OpFlags, OpInfo, Ty};

use crate::RegSet;

/// The condition of an `If`, `Check` or `CheckBounds`, wrapped around its `Bool` before the rules run.
/// Rules must turn it into a [`Traits::FOLDED`] operation that [`Target::branch`](crate::Target::branch) can test.
pub const WHEN: Op = Op(Op::FIRST_MACHINE);
/// `values..., memory`. Tells the collector of the pointers in barrier number `imm`, if it is running.
pub(crate) const BARRIER: Op = Op(Op::FIRST_MACHINE + 1);
/// As `Call`, but made only while the collector runs. Starts a barrier's range, like `BARRIER`.
pub(crate) const BULK_BARRIER: Op = Op(Op::FIRST_MACHINE + 2);
/// `memory`. Follows the last store that a barrier covers.
pub(crate) const BARRIER_END: Op = Op(Op::FIRST_MACHINE + 3);
/// The number of a target's first operation.
pub const FIRST_TARGET_OP: u16 = Op::FIRST_MACHINE + SHARED.len() as u16;

pub(crate) const SHARED: [OpInfo; 4] = [
    OpInfo { name: "When", arity: Some(1), aux: AuxKind::None, flags: OpFlags::GIVES_BOOL },
    OpInfo { name: "Barrier", arity: None, aux: AuxKind::None, flags: OpFlags::MEMORY.union(OpFlags::IMM) },
    OpInfo { name: "BulkBarrier", arity: None, aux: AuxKind::Call, flags: OpFlags::MEMORY.union(OpFlags::CALL) },
    OpInfo { name: "BarrierEnd", arity: Some(1), aux: AuxKind::None, flags: OpFlags::MEMORY },
];

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct Traits: u32 {
        /// The first two operands may be swapped.
        const COMMUTES = 1;
        /// Has a number in `imm`.
        const IMM = 1 << 1;
        /// Takes the memory state after its inputs. If its type is `Mem` it also makes the next one.
        const MEMORY = 1 << 2;
        /// The first result goes in the register of the first operand.
        const TWO_ADDRESS = 1 << 3;
        /// Changes the flags. Implied for operations of type `Flags`, which are placed just before their users
        /// and repeated as needed. A `Flags` that is picked from a tuple stands for the carry flag only.
        const CLOBBERS_FLAGS = 1 << 4;
        /// Results are written before all operands are read, so they share no register with them.
        const EARLY_RESULTS = 1 << 5;
        /// No instruction of its own, but an operand of each user: an addressing mode, a shifted register, a
        /// branch condition. Has at most two inputs, neither of them folded unless this is a condition.
        const FOLDED = 1 << 6;
        /// Faults, before it has any effect, if its first address operand is a nil pointer plus a small offset.
        const FAULTS_ON_NIL = 1 << 7;
        /// `address, memory`: reads a value of its own type and nothing more. May be fused into its one user.
        const PLAIN_LOAD = 1 << 8;
        /// `pointer, memory`: what `NilCheck` becomes. Dropped where a following access faults in its place.
        const NIL_CHECK = 1 << 9;
        /// With a type of at most 32 bits, leaves the register's upper 32 bits zero.
        const CLEARS_UPPER_HALF = 1 << 10;
        /// Leaves all bits above its type's width zero.
        const CLEARS_ABOVE_WIDTH = 1 << 11;
        /// Zero-extends its operand to 64 bits. Dropped where one of the two traits above has done that.
        const ZERO_EXTENSION = 1 << 12;
        /// Its type is always `Flags`, so rules need not say it. Likewise the next three.
        const GIVES_FLAGS = 1 << 13;
        const GIVES_TUPLE = 1 << 14;
        const GIVES_MEMORY = 1 << 15;
        const GIVES_BOOL = 1 << 16;
        /// Is shorter or faster if the result goes in the register of the first operand.
        const PREFERS_TWO_ADDRESS = 1 << 17;
        /// Leaves all bits above its type's width equal to its sign.
        const FILLS_WITH_SIGN = 1 << 18;
        /// Sign-extends its operand to 64 bits. Dropped where the trait above has done that. A target that has
        /// it must make all 64 bits of a narrow constant.
        const SIGN_EXTENSION = 1 << 19;
        /// No instruction: rules have found that the register of its one operand holds the result already.
        const RENAMES = 1 << 20;
        /// What `VEnd` becomes: destroys every `V256`.
        const ENDS_WIDE_VECTORS = 1 << 21;
    }
}

/// What an operand may be other than a register, a constant or a folded operation.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Accepts {
    Nothing,
    /// A fused load or a spill slot, read at the operand's width. An instruction gets at most one.
    Memory,
    /// The same, for operands of 32 and 64 bits only.
    WideMemory,
    /// As `Memory`, but not a load whose address has an index.
    UnindexedMemory,
    /// For the first input of an addressing mode: a `SlotAddr`, as the stack pointer and a larger `imm`.
    Slot,
    /// The same, or an `Addr`, as [`Folded::symbol`](crate::Folded) without a register.
    SlotOrSymbol,
}

/// The class of one operand.
#[derive(Clone, Copy, Debug)]
pub struct Input {
    /// Only those that suit the operand's type are used, so a set may hold both integer and float registers.
    pub regs: RegSet,
    /// Whether a `Const` with these bits and this type is taken as an [`Operand::Imm`](crate::Operand).
    pub immediate: Option<fn(i64, Ty) -> bool>,
    pub accepts: Accepts,
    /// The instruction overwrites the register.
    pub destroyed: bool,
}

impl Input {
    /// A value of type `Flags`. It does not appear among an [`Inst`](crate::Inst)'s operands.
    pub const FLAGS: Input = Input::reg(RegSet::EMPTY);
    /// Always a folded operation, such as an address. Any other input may be given one too.
    pub const FOLDED: Input = Input::reg(RegSet::EMPTY);

    pub const fn reg(regs: RegSet) -> Self {
        Self { regs, immediate: None, accepts: Accepts::Nothing, destroyed: false }
    }

    pub const fn or_imm(self, fits: fn(i64, Ty) -> bool) -> Self {
        Self { immediate: Some(fits), ..self }
    }

    pub const fn or(self, accepts: Accepts) -> Self {
        Self { accepts, ..self }
    }

    pub const fn destroyed(self) -> Self {
        Self { destroyed: true, ..self }
    }
}

/// One machine operation.
#[derive(Clone, Copy, Debug)]
pub struct InstDef {
    /// As spelled in rules.
    pub name: &'static str,
    /// All operands but the memory state.
    pub inputs: &'static [Input],
    /// For an operation of type `Tuple` or `Mem`, result `n` is `Pick [n]`; a `Flags` result is numbered after these.
    pub results: &'static [RegSet],
    /// Scratch registers, distinct from all operands and results.
    pub temps: &'static [RegSet],
    /// Hold nothing afterwards. An operand may still arrive in one, unless its input excludes it.
    pub clobbers: RegSet,
    pub traits: Traits,
}

impl InstDef {
    pub const fn new(inputs: &'static [Input], results: &'static [RegSet]) -> Self {
        Self { name: "", inputs, results, temps: &[], clobbers: RegSet::EMPTY, traits: Traits::empty() }
    }

    pub const fn with(self, traits: Traits) -> Self {
        Self { traits: self.traits.union(traits), ..self }
    }

    pub const fn temps(self, temps: &'static [RegSet]) -> Self {
        Self { temps, ..self }
    }

    pub const fn clobbers(self, clobbers: RegSet) -> Self {
        Self { clobbers, ..self }
    }

    pub(crate) fn has(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }

    pub(crate) fn info(&self) -> OpInfo {
        let mut flags = OpFlags::GUARDED;
        flags.set(OpFlags::COMMUTES, self.has(Traits::COMMUTES));
        flags.set(OpFlags::IMM, self.has(Traits::IMM));
        flags.set(OpFlags::MEMORY, self.has(Traits::MEMORY));
        flags.set(OpFlags::CHECK, self.has(Traits::NIL_CHECK));
        flags.set(OpFlags::GIVES_FLAGS, self.has(Traits::GIVES_FLAGS));
        flags.set(OpFlags::GIVES_TUPLE, self.has(Traits::GIVES_TUPLE));
        flags.set(OpFlags::GIVES_MEMORY, self.has(Traits::GIVES_MEMORY));
        flags.set(OpFlags::GIVES_BOOL, self.has(Traits::GIVES_BOOL));
        let arity = self.inputs.len() as u8 + u8::from(self.has(Traits::MEMORY));
        OpInfo { name: self.name, arity: Some(arity), aux: AuxKind::None, flags }
    }
}

/// What a target's operations compute, for the prover. `docs/adding-a-target.md` describes the notation.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Definitions {
    /// For each row of the table; empty where there is none.
    pub rows: &'static [&'static str],
    /// Texts that define what the rows have in common, and the helpers of the rules.
    pub shared: Vec<&'static str>,
    /// The instructions among which a row's `imm` chooses: the number, the name and the definition of each.
    pub choices: Vec<(i64, &'static str, String)>,
}

impl Definitions {
    pub fn new(rows: &'static [&'static str], shared: &[&'static str]) -> Self {
        Self { rows, shared: shared.to_vec(), choices: Vec::new() }
    }
}

/// Declares a target's operations: after the type of its own per-operation data, rows of `NAME: InstDef, data;`.
/// A row that rules name says what it computes before the semicolon, as in `=> "a + b"`.
///
/// Makes an `Op` constant per row, `DEFS` for [`Machine::instructions`](crate::Machine), `ROW_DEFINITIONS` for
/// [`Definitions::new`], and `form(op)`.
#[macro_export]
macro_rules! instructions {
    ($form:ty; $($(#[$doc:meta])* $name:ident: $def:expr, $data:expr $(=> $definition:literal)?;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        #[repr(u16)]
        enum Numbering { $($name,)* }

        $(
            $(#[$doc])*
            #[allow(non_upper_case_globals)]
            pub const $name: $crate::Op = $crate::Op($crate::FIRST_TARGET_OP + Numbering::$name as u16);
        )*

        pub static DEFS: &[$crate::InstDef] = &[$($crate::InstDef { name: stringify!($name), ..$def },)*];

        #[allow(dead_code)]
        pub static ROW_DEFINITIONS: &[&str] = &[$(concat!($($definition)?),)*];

        pub fn form(op: $crate::Op) -> &'static $form {
            static FORMS: &[$form] = &[$($data,)*];
            &FORMS[usize::from(op.0 - $crate::FIRST_TARGET_OP)]
        }
    };
}
