//! What ingot counts on finding in a toolchain's runtime, in the form in which it can be checked.

use crate::layout::{
    ArrayDescriptor, AssertSite, ChanDescriptor, Descriptor, ElementDescriptor, FuncDescriptor, InterfaceMethod, Itab,
    ListDescriptor, MapHeader, MapIterator, Method, MethodsHeader, SelectCase, StructField, SwitchSite,
};
use crate::names::{self, Comparable, linker};
use crate::{Prototype, Release, Role, Runtime, ValueKind, WORD, runtime};

impl Release {
    /// The functions that compiled code calls by Go's convention.
    pub fn expected_functions(&self) -> impl Iterator<Item = (&'static str, Prototype)> {
        let sized = self.sized_allocators().map(|name| (name, Runtime::Allocate.prototype()));
        let others = Runtime::ALL.iter().map(|function| (function.name(), function.prototype()));
        others.filter(|(_, prototype)| prototype.role != Some(Role::AsksItab)).chain(sized)
    }

    /// The other symbols that compiled code or the linker refers to.
    pub fn expected_symbols(&self) -> impl Iterator<Item = String> {
        let fixed = [
            names::ZERO_BASE,
            names::SMALL_NUMBERS,
            names::BARRIER_FLAG,
            names::EMPTY_ASSERT_CACHE,
            names::EMPTY_SWITCH_CACHE,
            names::X86_HAS_POPCNT,
            names::X86_HAS_SSE41,
            names::X86_HAS_FMA,
            names::ARM64_HAS_ATOMICS,
            names::LOONG64_HAS_LSX,
            names::RISCV64_HAS_ZBB,
            names::PANIC_BOUNDS,
            names::MORE_STACK,
            names::MORE_STACK_NO_CONTEXT,
            runtime::SWITCH_STACK,
            runtime::WRONG_STACK,
            linker::DEAD_METHOD,
            linker::READ_MEMORY_PROFILE,
            linker::FIRST_MODULE,
            linker::LAST_MODULE,
            linker::RUNTIME_TASKS,
            linker::NO_MEMORY_PROFILE,
        ];
        let made = [names::write_barrier(8), Comparable::Bytes(16).equal(), Comparable::AnyBytes.hash()];
        fixed.into_iter().map(str::to_owned).chain(made)
    }

    /// The runtime's types that ingot lays out by itself, each with its size.
    pub fn expected_types(&self) -> impl Iterator<Item = (&'static str, u64)> {
        [
            ("runtime.moduledata", self.module.bytes()),
            ("runtime.scase", SelectCase::BYTES),
            ("internal/abi.Type", Descriptor::BYTES),
            ("internal/abi.ArrayType", ArrayDescriptor::BYTES),
            ("internal/abi.ChanType", ChanDescriptor::BYTES),
            ("internal/abi.FuncType", FuncDescriptor::BYTES),
            ("internal/abi.InterfaceType", ListDescriptor::BYTES),
            ("internal/abi.MapType", self.map_descriptor.bytes()),
            ("internal/abi.PtrType", ElementDescriptor::BYTES),
            ("internal/abi.SliceType", ElementDescriptor::BYTES),
            ("internal/abi.StructType", ListDescriptor::BYTES),
            ("internal/abi.StructField", StructField::BYTES),
            ("internal/abi.UncommonType", MethodsHeader::BYTES),
            ("internal/abi.Method", Method::BYTES),
            ("internal/abi.Imethod", InterfaceMethod::BYTES),
            ("internal/abi.TypeAssert", AssertSite::BYTES),
            ("internal/runtime/maps.Map", MapHeader::BYTES),
            ("internal/runtime/maps.Iter", MapIterator::BYTES),
            // Go declares these with the first entry of their lists.
            ("internal/abi.ITab", Itab::BYTES + WORD),
            ("internal/abi.InterfaceSwitch", SwitchSite::BYTES + WORD),
        ]
        .into_iter()
    }
}

impl Prototype {
    /// The sizes that an object may state for its arguments: without the results, if those are in registers, or with.
    pub fn argument_sizes(&self) -> [u64; 2] {
        let after = |start: u64, kinds: &[ValueKind]| {
            let add = |end: u64, kind: &ValueKind| end.next_multiple_of(kind.extent().1) + kind.extent().0;
            kinds.iter().fold(start, add).next_multiple_of(WORD)
        };
        [after(0, self.params), after(after(0, self.params), self.results)]
    }
}

impl ValueKind {
    /// Its size and alignment.
    fn extent(self) -> (u64, u64) {
        match self {
            Self::Bool => (1, 1),
            Self::Int16 => (2, 2),
            Self::Int32 | Self::Float32 => (4, 4),
            Self::Complex64 => (8, 4),
            Self::Int | Self::Type | Self::Pointer | Self::Float64 => (WORD, WORD),
            Self::Complex128 | Self::String | Self::Interface => (2 * WORD, WORD),
            Self::Slice => (3 * WORD, WORD),
        }
    }
}
