//! The functions of Go's runtime that compiled code calls, with their signatures and what they leak.

use crate::names;

/// What a parameter or a result is.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum ValueKind {
    Bool,
    Int16,
    Int32,
    /// Any integer of a word.
    Int,
    /// The address of a descriptor or an itab. They never move or die, so the collector need not see it.
    Type,
    Pointer,
    Float32,
    Float64,
    Complex64,
    Complex128,
    String,
    Slice,
    Interface,
}

/// Where a function lets an argument go.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Flow {
    pub param: u16,
    /// `None` for the heap.
    pub result: Option<u16>,
    /// How many loads lie on the way.
    pub derefs: u8,
}

/// What a caller must know of a function besides its signature.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Role {
    NeverReturns,
    /// Calls its closure before the caller's frame ends, so only what that call leaks escapes.
    Defers,
    /// A question for the inliner, which always removes it: the itab for two descriptors, and whether it is known.
    AsksItab,
    /// Is done with the addresses that it is given when it returns. Flows tell only of the heap and of results.
    Borrows,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Prototype {
    pub params: &'static [ValueKind],
    pub results: &'static [ValueKind],
    pub flows: &'static [Flow],
    pub role: Option<Role>,
}

/// The argument itself reaches the heap.
const fn kept(param: u16) -> Flow {
    Flow { param, result: None, derefs: 0 }
}

/// What the argument points to is copied to the heap.
const fn copied(param: u16) -> Flow {
    Flow { param, result: None, derefs: 1 }
}

/// The argument may be the first result.
const fn returned(param: u16) -> Flow {
    Flow { param, result: Some(0), derefs: 0 }
}

macro_rules! runtime_functions {
    ($(
        $(#[$doc:meta])*
        $variant:ident = $name:ident($($param:ident),*) $(-> ($($result:ident),*))? $([$($flow:expr),*])? $($role:ident)?;
    )*) => {
        /// One use of a function of the runtime's. A function has several where its leaks depend on the use.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        #[non_exhaustive]
        pub enum Runtime { $($(#[$doc])* $variant),* }

        impl Runtime {
            /// In the order of their numbers.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name of its symbol.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => concat!("runtime.", stringify!($name))),* }
            }

            /// The first use of the function that a symbol names.
            #[allow(unreachable_patterns, reason = "uses share a name")]
            pub fn named(symbol: &str) -> Option<Self> {
                match symbol.strip_prefix(names::RUNTIME)? {
                    $(stringify!($name) => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub fn prototype(self) -> Prototype {
                static PROTOTYPES: &[Prototype] = &[$(Prototype {
                    params: &[$(ValueKind::$param),*],
                    results: &[$($(ValueKind::$result),*)?],
                    flows: &[$($($flow),*)?],
                    role: [$(Role::$role)?].first().copied(),
                }),*];
                PROTOTYPES[self as usize]
            }
        }
    };
}

runtime_functions! {
    Panic = gopanic(Interface) [kept(0)] NeverReturns;
    Recover = gorecover() -> (Interface);
    PanicDivide = panicdivide() NeverReturns;
    PanicOverflow = panicoverflow() NeverReturns;
    PanicShift = panicshift() NeverReturns;
    PanicMakeSliceLen = panicmakeslicelen() NeverReturns;
    PanicMakeSliceCap = panicmakeslicecap() NeverReturns;
    PanicUnsafeSliceLen = panicunsafeslicelen() NeverReturns;
    PanicUnsafeSliceNil = panicunsafeslicenilptr() NeverReturns;
    PanicUnsafeStringLen = panicunsafestringlen() NeverReturns;
    PanicUnsafeStringNil = panicunsafestringnilptr() NeverReturns;
    PanicWrap = panicwrap() NeverReturns;
    PanicRangeState = panicrangestate(Int) NeverReturns;
    PanicAssertEmpty = panicdottypeE(Type, Type, Type) NeverReturns;
    PanicAssertMethods = panicdottypeI(Type, Type, Type) NeverReturns;
    PanicAssertNil = panicnildottype(Type) NeverReturns;

    Go = newproc(Pointer) [kept(0)];
    Defer = deferproc(Pointer) Defers;
    DeferInLoop = deferproc(Pointer) [kept(0)];
    DeferAt = deferprocat(Pointer, Interface) [kept(0)];
    DeferFrame = deferrangefunc() -> (Interface);
    DeferReturn = deferreturn();

    PrintLock = printlock();
    PrintUnlock = printunlock();
    PrintSpace = printsp();
    PrintNewline = printnl();
    PrintBool = printbool(Bool);
    PrintInt = printint(Int);
    PrintUint = printuint(Int);
    PrintFloat32 = printfloat32(Float32);
    PrintFloat64 = printfloat64(Float64);
    PrintComplex64 = printcomplex64(Complex64);
    PrintComplex128 = printcomplex128(Complex128);
    PrintString = printstring(String);
    PrintPointer = printpointer(Pointer);
    PrintSlice = printslice(Slice);
    PrintInterface = printeface(Interface);

    Concat2 = concatstring2(Pointer, String, String) -> (String) [returned(0)];
    Concat3 = concatstring3(Pointer, String, String, String) -> (String) [returned(0)];
    Concat4 = concatstring4(Pointer, String, String, String, String) -> (String) [returned(0)];
    ConcatMany = concatstrings(Pointer, Slice) -> (String) [returned(0)];
    ConcatBytes2 = concatbyte2(Pointer, String, String) -> (Slice) [returned(0)];
    ConcatBytes3 = concatbyte3(Pointer, String, String, String) -> (Slice) [returned(0)];
    ConcatBytes4 = concatbyte4(Pointer, String, String, String, String) -> (Slice) [returned(0)];
    ConcatBytesMany = concatbytes(Pointer, Slice) -> (Slice) [returned(0)];
    CompareStrings = cmpstring(String, String) -> (Int);
    RuneToString = intstring(Pointer, Int) -> (String) [returned(0)];
    BytesToString = slicebytetostring(Pointer, Pointer, Int) -> (String) [returned(0)];
    RunesToString = slicerunetostring(Pointer, Slice) -> (String) [returned(0)];
    StringToBytes = stringtoslicebyte(Pointer, String) -> (Slice) [returned(0)];
    StringToRunes = stringtoslicerune(Pointer, String) -> (Slice) [returned(0)];
    DecodeRune = decoderune(String, Int) -> (Int32, Int);
    CountRunes = countrunes(String) -> (Int);

    /// Not a function: see [`Role::AsksItab`].
    KnownItab = knownItab(Type, Type) -> (Type, Bool) AsksItab;
    TypeAssert = typeAssert(Pointer, Type) -> (Type);
    InterfaceSwitch = interfaceSwitch(Pointer, Type) -> (Int, Type);
    EmptyInterfacesEqual = efaceeq(Type, Pointer, Pointer) -> (Bool);
    InterfacesEqual = ifaceeq(Type, Pointer, Pointer) -> (Bool);

    Random = rand() -> (Int);
    MakeMap = makemap(Type, Int, Pointer) -> (Pointer) [returned(2)];
    MakeSmallMap = makemap_small() -> (Pointer);
    MapGet = mapaccess2(Type, Pointer, Pointer) -> (Pointer, Bool) Borrows;
    MapGetLarge = mapaccess2_fat(Type, Pointer, Pointer, Pointer) -> (Pointer, Bool) Borrows;
    MapGet32 = mapaccess2_fast32(Type, Pointer, Int32) -> (Pointer, Bool);
    MapGet64 = mapaccess2_fast64(Type, Pointer, Int) -> (Pointer, Bool);
    MapGetString = mapaccess2_faststr(Type, Pointer, String) -> (Pointer, Bool);
    MapRead = mapaccess1(Type, Pointer, Pointer) -> (Pointer) Borrows;
    MapReadLarge = mapaccess1_fat(Type, Pointer, Pointer, Pointer) -> (Pointer) Borrows;
    MapRead32 = mapaccess1_fast32(Type, Pointer, Int32) -> (Pointer);
    MapRead64 = mapaccess1_fast64(Type, Pointer, Int) -> (Pointer);
    MapReadString = mapaccess1_faststr(Type, Pointer, String) -> (Pointer);
    MapPut = mapassign(Type, Pointer, Pointer) -> (Pointer) [copied(2)] Borrows;
    MapPut32 = mapassign_fast32(Type, Pointer, Int32) -> (Pointer);
    MapPut64 = mapassign_fast64(Type, Pointer, Int) -> (Pointer);
    MapPutPointer = mapassign_fast64ptr(Type, Pointer, Pointer) -> (Pointer) [kept(2)];
    MapPutString = mapassign_faststr(Type, Pointer, String) -> (Pointer) [kept(2)];
    MapDelete = mapdelete(Type, Pointer, Pointer) Borrows;
    MapDelete32 = mapdelete_fast32(Type, Pointer, Int32);
    MapDelete64 = mapdelete_fast64(Type, Pointer, Int);
    MapDeleteString = mapdelete_faststr(Type, Pointer, String);
    MapClear = mapclear(Type, Pointer);
    MapIterStart = mapIterStart(Type, Pointer, Pointer);
    MapIterNext = mapIterNext(Pointer);

    MakeChan = makechan(Type, Int) -> (Pointer);
    Send = chansend1(Pointer, Pointer) [copied(1)] Borrows;
    Receive = chanrecv1(Pointer, Pointer) Borrows;
    ReceiveOk = chanrecv2(Pointer, Pointer) -> (Bool) Borrows;
    Close = closechan(Pointer);
    ChanLen = chanlen(Pointer) -> (Int);
    ChanCap = chancap(Pointer) -> (Int);
    TrySend = selectnbsend(Pointer, Pointer) -> (Bool) [copied(1)] Borrows;
    TryReceive = selectnbrecv(Pointer, Pointer) -> (Bool, Bool) Borrows;
    NoteSelectCase = selectsetpc(Pointer);
    Select = selectgo(Pointer, Pointer, Pointer, Int, Int, Bool) -> (Int, Bool) [Flow { derefs: 2, ..kept(0) }];
    Block = block() NeverReturns;

    NewObject = newobject(Type) -> (Pointer);
    Box16 = convT16(Int16) -> (Pointer);
    Box32 = convT32(Int32) -> (Pointer);
    Box64 = convT64(Int) -> (Pointer);
    BoxString = convTstring(String) -> (Pointer) [kept(0)];
    BoxSlice = convTslice(Slice) -> (Pointer) [kept(0)];
    /// The bulk write barriers. They cannot move the stack, so their addresses travel as plain numbers.
    BeforeZero = wbZero(Type, Int);
    BeforeMove = wbMove(Type, Int, Int);

    MakeSlice = makeslice(Type, Int, Int) -> (Pointer);
    GrowSlice = growslice(Pointer, Int, Int, Int, Type) -> (Slice) [copied(0)];
    GrowScalars = growslice(Pointer, Int, Int, Int, Type) -> (Slice);
    GrowSliceInBuffer = growsliceBuf(Pointer, Int, Int, Int, Type, Pointer, Int) -> (Slice) [copied(0)];
    GrowScalarsInBuffer = growsliceBuf(Pointer, Int, Int, Int, Type, Pointer, Int) -> (Slice);
    MoveSlice = moveSlice(Type, Pointer, Int, Int) -> (Slice) [copied(1)];
    MoveSliceAnyCapacity = moveSliceNoCap(Type, Pointer, Int) -> (Slice) [copied(1)];
    MoveScalarSlice = moveSliceNoScan(Int, Pointer, Int, Int) -> (Slice);
    MoveScalarSliceAnyCapacity = moveSliceNoCapNoScan(Int, Pointer, Int) -> (Slice);
    MakeSliceCopy = makeslicecopy(Type, Int, Int, Pointer) -> (Pointer) [copied(3)];
    MakeScalarsCopy = makeslicecopy(Type, Int, Int, Pointer) -> (Pointer);
    Allocate = mallocgc(Int, Type, Bool) -> (Pointer);
    CopyPointers = typedslicecopy(Type, Pointer, Int, Pointer, Int) -> (Int) [copied(3)] Borrows;
    MoveScalars = memmove(Pointer, Pointer, Int) Borrows;
    ClearScalars = memclrNoHeapPointers(Pointer, Int) Borrows;
    ClearPointers = memclrHasPointers(Pointer, Int) Borrows;
    MemoryEqual = memequal(Pointer, Pointer, Int) -> (Bool) Borrows;

    DivideComplex = complex128div(Complex128, Complex128) -> (Complex128);

    HashMemory = memhash(Pointer, Int, Int) -> (Int) Borrows;
    Hash32 = memhash32(Pointer, Int) -> (Int);
    Hash64 = memhash64(Pointer, Int) -> (Int);
    HashFloat32 = f32hash(Pointer, Int) -> (Int);
    HashFloat64 = f64hash(Pointer, Int) -> (Int);
    HashComplex64 = c64hash(Pointer, Int) -> (Int);
    HashComplex128 = c128hash(Pointer, Int) -> (Int);
    HashString = strhash(Pointer, Int) -> (Int);
    HashInterface = interhash(Pointer, Int) -> (Int);
    HashEmptyInterface = nilinterhash(Pointer, Int) -> (Int);

    /// For the runtime's type `hex`, and the next for its type `quoted`.
    PrintHex = printhex(Int);
    PrintQuoted = printquoted(String);
    /// For a pointer that the collector must not see.
    PrintAddress = printuintptr(Int);
}
