//! Definitions of data symbols, and the marks that steer the linker's pruning.

use bitflags::bitflags;

use crate::Symbol;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Section {
    ReadOnly,
    /// Writable and scanned by the collector, according to [`Data::go_type`].
    Pointers,
    /// Writable and not scanned.
    Scalars,
}

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
    pub struct DataFlags: u8 {
        /// Several objects may define it.
        const DUPLICATE_OK = 1;
        /// A type descriptor that `reflect` must find by its name.
        const TYPE_LINK = 1 << 1;
        const ITAB = 1 << 2;
        /// A descriptor whose methods are live whenever it is.
        const USED_IN_INTERFACE = 1 << 3;
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum DataRelocKind {
    /// Eight bytes: the target's address.
    Address,
    /// As `Address`, but does not keep the target alive.
    WeakAddress,
    /// Four bytes: the target's offset in its section.
    Offset,
    /// As `Offset`, but does not keep the target alive.
    WeakOffset,
    /// Four bytes of a method's entry in a descriptor; they come in threes.
    MethodOffset,
    /// No bytes: this init task runs after the target, which need not exist.
    InitOrder,
    /// No bytes: the target is the descriptor of a type that is stored in an interface.
    UsedInInterface,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct DataReloc {
    pub offset: u64,
    pub kind: DataRelocKind,
    pub target: Symbol,
    pub addend: i64,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Data {
    pub symbol: Symbol,
    pub section: Section,
    pub flags: DataFlags,
    pub size: u64,
    pub align: u8,
    /// The leading bytes; the rest are zero.
    pub bytes: Vec<u8>,
    /// In order of offset.
    pub relocs: Vec<DataReloc>,
    pub go_type: Option<Symbol>,
}

/// A fact about a function that the linker needs to keep the right methods.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Marker {
    /// It stores a value of the type with this descriptor in an interface.
    UsesInInterface(Symbol),
    /// It calls the interface method whose entry is at this offset in this descriptor.
    CallsMethod { interface: Symbol, offset: u32 },
    /// It may call any method with the name that this constant holds.
    CallsNamed(Symbol),
    /// It may call any exported method, through `reflect`.
    CallsByReflection,
}
