//! The records that compiled code and the linker share with the runtime, and the numbers in them.
//!
//! A descriptor is a [`Descriptor`], the rest of its kind's record, a [`MethodsHeader`] if it has a name or methods,
//! the kind's list (parameters, fields or interface methods), and then each [`Method`].

use crate::Shape::{Block, Bool, Pointer, Slice, String, U8, U16, U32, Word};
use crate::record::records;

records! {
    StringHeader { POINTER: Pointer, LEN: Word }
    SliceHeader { POINTER: Pointer, LEN: Word, CAP: Word }
    /// `TYPE` is an itab if the interface has methods, and else a descriptor.
    InterfaceValue { TYPE: Word, DATA: Pointer }
    /// What a func value points to. The captured values follow.
    Closure { CODE: Word }

    /// What the descriptors of all kinds start with.
    Descriptor {
        SIZE: Word,
        /// The length of the prefix that holds all the pointers.
        POINTER_BYTES: Word,
        HASH: U32,
        /// Of [`type_flag`].
        FLAGS: U8,
        ALIGN: U8,
        FIELD_ALIGN: U8,
        /// One of [`kind`].
        KIND: U8,
        /// A func value, or nil if the type is not comparable.
        EQUAL: Word,
        MASK: Word,
        NAME: U32,
        POINTER_TO_THIS: U32,
    }
    /// Of a pointer or a slice.
    ElementDescriptor { HEADER: Block(Descriptor::BYTES), ELEMENT: Word }
    ArrayDescriptor { HEADER: Block(Descriptor::BYTES), ELEMENT: Word, SLICE: Word, LEN: Word }
    ChanDescriptor { HEADER: Block(Descriptor::BYTES), ELEMENT: Word, DIRECTION: Word }
    /// Its list is the address of each parameter's descriptor, and then of each result's.
    FuncDescriptor { HEADER: Block(Descriptor::BYTES), PARAM_COUNT: U16, RESULT_COUNT: U16 }
    /// Of a struct or an interface. `LIST` points into the descriptor itself.
    ListDescriptor { HEADER: Block(Descriptor::BYTES), PACKAGE: Word, LIST: Slice }
    StructField { NAME: Word, TYPE: Word, OFFSET: Word }
    InterfaceMethod { NAME: U32, TYPE: U32 }
    MethodsHeader {
        PACKAGE: U32,
        COUNT: U16,
        EXPORTED_COUNT: U16,
        /// From this header to the first method.
        DISTANCE: U32,
        PADDING: U32,
    }
    /// `INTERFACE_CODE` takes the receiver as an interface holds it.
    Method { NAME: U32, TYPE: U32, INTERFACE_CODE: U32, CODE: U32 }

    /// The address of each method's code follows, in the interface's order.
    Itab { INTERFACE: Word, TYPE: Word, HASH: U32 }
    /// One type assertion to an interface.
    AssertSite { CACHE: Pointer, INTERFACE: Word, CAN_FAIL: Bool }
    /// One type switch. The descriptors of its interfaces follow.
    SwitchSite { CACHE: Pointer, COUNT: Word }
    /// An open hash table follows. Each entry is a descriptor, and then the words of the answer.
    SiteCache { INDEX_MASK: Word }

    /// What a map value points to. A small map's `GROUPS` is its only group.
    MapHeader { LEN: Word, SEED: Word, GROUPS: Pointer, TABLE_COUNT: Word, STATE: Word, CLEAR_COUNT: Word }
    MapIterator {
        /// Nil at the end.
        KEY: Pointer,
        ELEMENT: Pointer,
        TYPE: Pointer,
        MAP: Pointer,
        FIRST_ENTRY: Word,
        FIRST_TABLE: Word,
        CLEAR_COUNT: Word,
        DEPTH: Word,
        TABLE_INDEX: Word,
        TABLE: Pointer,
        GROUP: Pointer,
        ENTRY_INDEX: Word,
    }
    SelectCase { CHANNEL: Pointer, BUFFER: Pointer }

    /// The address of each function's code follows.
    InitTask { STATE: U32, COUNT: U32 }
    /// An entry of an `embed.FS`.
    EmbeddedFile { NAME: String, CONTENT: String, HASH: Block(16) }
    /// The start of the runtime's `g`.
    Goroutine { STACK_LOW: Word, STACK_HIGH: Word, STACK_GUARD: Word, SYSTEM_STACK_GUARD: Word }
}

// A type switch reads the hash without knowing which of the two it has.
const _: () = assert!(Itab::HASH.offset == Descriptor::HASH.offset);

impl Descriptor {
    /// A type with more [pointer bytes](Self::POINTER_BYTES) has the runtime make its mask.
    pub const MASK_MOST_BYTES: u64 = 16_384 * crate::WORD;
}

impl ChanDescriptor {
    pub const RECEIVES: u64 = 1;
    pub const SENDS: u64 = 1 << 1;
}

impl FuncDescriptor {
    /// A bit of [`Self::RESULT_COUNT`].
    pub const VARIADIC: u64 = 1 << 15;
}

impl Goroutine {
    /// A frame of up to this size fits in what is sure to be left below the guard.
    pub const SMALL_FRAME: u32 = 128;
    /// With a larger frame, the stack check's subtraction may wrap.
    pub const BIG_FRAME: u32 = 4096;
    /// What is left below the guard for functions without a check.
    pub const NO_SPLIT_BYTES: u32 = 800;
}

/// The numbers from `bool` to `complex128` are 1 to 16, in the order of `reflect.Kind`.
pub mod kind {
    pub const ARRAY: u8 = 17;
    pub const CHAN: u8 = 18;
    pub const FUNC: u8 = 19;
    pub const INTERFACE: u8 = 20;
    pub const MAP: u8 = 21;
    pub const POINTER: u8 = 22;
    pub const SLICE: u8 = 23;
    pub const STRING: u8 = 24;
    pub const STRUCT: u8 = 25;
    pub const UNSAFE_POINTER: u8 = 26;
}

pub mod type_flag {
    pub const HAS_METHODS_HEADER: u8 = 1;
    /// The name is that of the pointer to this type.
    pub const EXTRA_STAR: u8 = 1 << 1;
    pub const NAMED: u8 = 1 << 2;
    /// Values are equal exactly if their bytes are.
    pub const REGULAR_MEMORY: u8 = 1 << 3;
    pub const MASK_ON_DEMAND: u8 = 1 << 4;
    /// An interface holds the value itself, and not its address.
    pub const DIRECT_INTERFACE: u8 = 1 << 5;
}

/// The first byte of a name.
pub mod name_flag {
    pub const EXPORTED: u8 = 1;
    pub const HAS_TAG: u8 = 1 << 1;
    pub const HAS_PACKAGE: u8 = 1 << 2;
    pub const EMBEDDED: u8 = 1 << 3;
}

pub mod map_flag {
    /// An assignment replaces a key that is equal.
    pub const OVERWRITES_KEY: u8 = 1;
    pub const HASH_MAY_PANIC: u8 = 1 << 1;
    pub const INDIRECT_KEY: u8 = 1 << 2;
    pub const INDIRECT_ELEMENT: u8 = 1 << 3;
}

pub mod map {
    /// A group is a control word and this many slots.
    pub const GROUP_SLOTS: u64 = 8;
    pub const EMPTY_GROUP_CONTROL: u64 = 0x8080_8080_8080_8080;
    /// A slot holds larger keys and elements by pointer.
    pub const MOST_INLINE_BYTES: u64 = 128;
    /// The runtime's own zero value serves elements up to this size.
    pub const SHARED_ZERO_BYTES: u64 = 1024;
}

/// The states of a `for range` over a function, as [`Runtime::PanicRangeState`](crate::Runtime) takes them.
pub mod range_state {
    pub const DONE: i64 = 0;
    pub const READY: i64 = 1;
    pub const RUNNING: i64 = 2;
    pub const EXHAUSTED: i64 = 3;
    pub const SWALLOWED_PANIC: i64 = 4;
}

/// The tables of functions, `pclntab`.
pub mod tables {
    pub const MAGIC: u32 = 0xffff_fff1;
    pub const HEADER_SIZE: usize = 72;
    /// `findfunctab` has one entry for this much code, in sixteen parts.
    pub const BUCKET_SIZE: u32 = 4096;
    /// The size of a function's record without pcdata or funcdata, padding included.
    pub const BARE_RECORD_SIZE: usize = 48;
    /// The position of the inline tree's index among the pcdata, and of the tree itself among the funcdata.
    pub const INLINE_PCDATA: usize = 2;
    pub const INLINE_FUNCDATA: usize = 3;
    pub const NO_FUNCDATA: u32 = u32::MAX;
    /// How many kinds of bounds failure the runtime knows.
    pub const BOUNDS_KINDS: i32 = 9;
}
