//! The functions of Go's runtime that compiled code calls, with their signatures and what they leak.

use std::sync::OnceLock;

use ingot_ssa::{CallFlags, CallInfo, Intern, Layout, Leak, Param, Part, Signature, Symbol, SymbolKind, Ty};

/// The argument itself reaches the heap.
const fn kept(param: u16) -> Leak {
    Leak { param, result: None, derefs: 0 }
}

/// What the argument points to is copied to the heap.
const fn copied(param: u16) -> Leak {
    Leak { param, result: None, derefs: 1 }
}

/// The argument may be the first result.
const fn returned(param: u16) -> Leak {
    Leak { param, result: Some(0), derefs: 0 }
}

macro_rules! runtime_functions {
    ($($variant:ident = $name:literal ($params:literal $(-> $results:literal)?) $([$($leak:expr),*])? $($flag:ident)?;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub(crate) enum Runtime { $($variant),* }

        impl Runtime {
            pub fn info(self) -> Intern<CallInfo> {
                match self {$(Runtime::$variant => {
                    static INFO: OnceLock<Intern<CallInfo>> = OnceLock::new();
                    let flags = CallFlags::NO_INLINE $(.union(CallFlags::$flag))?;
                    let results = concat!($($results)?);
                    *INFO.get_or_init(|| describe(concat!("runtime.", $name), $params, results, &[$($($leak),*)?], flags))
                })*}
            }
        }
    };
}

// One letter a parameter: see `param`. Descriptors and itabs are `i`, since they never move or die.
runtime_functions! {
    Panic = "gopanic"("e") [kept(0)] NO_RETURN;
    Recover = "gorecover"("" -> "e");
    PanicDivide = "panicdivide"("") NO_RETURN;
    PanicOverflow = "panicoverflow"("") NO_RETURN;
    PanicShift = "panicshift"("") NO_RETURN;
    PanicMakeSliceLen = "panicmakeslicelen"("") NO_RETURN;
    PanicMakeSliceCap = "panicmakeslicecap"("") NO_RETURN;
    PanicUnsafeSliceLen = "panicunsafeslicelen"("") NO_RETURN;
    PanicUnsafeSliceNil = "panicunsafeslicenilptr"("") NO_RETURN;
    PanicUnsafeStringLen = "panicunsafestringlen"("") NO_RETURN;
    PanicUnsafeStringNil = "panicunsafestringnilptr"("") NO_RETURN;
    PanicWrap = "panicwrap"("") NO_RETURN;
    PanicRangeState = "panicrangestate"("i") NO_RETURN;
    PanicAssertEmpty = "panicdottypeE"("iii") NO_RETURN;
    PanicAssertMethods = "panicdottypeI"("iii") NO_RETURN;
    PanicAssertNil = "panicnildottype"("i") NO_RETURN;

    Go = "newproc"("p") [kept(0)];
    Defer = "deferproc"("p") DEFER;
    DeferInLoop = "deferproc"("p") [kept(0)];
    DeferAt = "deferprocat"("pe") [kept(0)];
    DeferFrame = "deferrangefunc"("" -> "e");
    DeferReturn = "deferreturn"("");

    PrintLock = "printlock"("");
    PrintUnlock = "printunlock"("");
    PrintSpace = "printsp"("");
    PrintNewline = "printnl"("");
    PrintBool = "printbool"("b");
    PrintInt = "printint"("i");
    PrintUint = "printuint"("i");
    PrintFloat32 = "printfloat32"("f");
    PrintFloat64 = "printfloat64"("d");
    PrintComplex64 = "printcomplex64"("c");
    PrintComplex128 = "printcomplex128"("z");
    PrintString = "printstring"("s");
    PrintPointer = "printpointer"("p");
    PrintSlice = "printslice"("l");
    PrintInterface = "printeface"("e");

    Concat2 = "concatstring2"("pss" -> "s") [returned(0)];
    Concat3 = "concatstring3"("psss" -> "s") [returned(0)];
    Concat4 = "concatstring4"("pssss" -> "s") [returned(0)];
    ConcatMany = "concatstrings"("pl" -> "s") [returned(0)];
    ConcatBytes2 = "concatbyte2"("pss" -> "l") [returned(0)];
    ConcatBytes3 = "concatbyte3"("psss" -> "l") [returned(0)];
    ConcatBytes4 = "concatbyte4"("pssss" -> "l") [returned(0)];
    ConcatBytesMany = "concatbytes"("pl" -> "l") [returned(0)];
    CompareStrings = "cmpstring"("ss" -> "i");
    RuneToString = "intstring"("pi" -> "s") [returned(0)];
    BytesToString = "slicebytetostring"("ppi" -> "s") [returned(0)];
    RunesToString = "slicerunetostring"("pl" -> "s") [returned(0)];
    StringToBytes = "stringtoslicebyte"("ps" -> "l") [returned(0)];
    StringToRunes = "stringtoslicerune"("ps" -> "l") [returned(0)];
    DecodeRune = "decoderune"("si" -> "wi");
    CountRunes = "countrunes"("s" -> "i");

    KnownItab = "knownItab"("ii" -> "ib") ASKS_ITAB;
    TypeAssert = "typeAssert"("pi" -> "i");
    InterfaceSwitch = "interfaceSwitch"("pi" -> "ii");
    EmptyInterfacesEqual = "efaceeq"("ipp" -> "b");
    InterfacesEqual = "ifaceeq"("ipp" -> "b");

    Random = "rand"("" -> "i");
    MakeMap = "makemap"("iip" -> "p") [returned(2)];
    MakeSmallMap = "makemap_small"("" -> "p");
    MapGet = "mapaccess2"("ipp" -> "pb");
    MapGetLarge = "mapaccess2_fat"("ippp" -> "pb");
    MapGet32 = "mapaccess2_fast32"("ipw" -> "pb");
    MapGet64 = "mapaccess2_fast64"("ipi" -> "pb");
    MapGetString = "mapaccess2_faststr"("ips" -> "pb");
    MapRead = "mapaccess1"("ipp" -> "p");
    MapReadLarge = "mapaccess1_fat"("ippp" -> "p");
    MapRead32 = "mapaccess1_fast32"("ipw" -> "p");
    MapRead64 = "mapaccess1_fast64"("ipi" -> "p");
    MapReadString = "mapaccess1_faststr"("ips" -> "p");
    MapPut = "mapassign"("ipp" -> "p") [copied(2)];
    MapPut32 = "mapassign_fast32"("ipw" -> "p");
    MapPut64 = "mapassign_fast64"("ipi" -> "p");
    MapPutPointer = "mapassign_fast64ptr"("ipp" -> "p") [kept(2)];
    MapPutString = "mapassign_faststr"("ips" -> "p") [kept(2)];
    MapDelete = "mapdelete"("ipp");
    MapDelete32 = "mapdelete_fast32"("ipw");
    MapDelete64 = "mapdelete_fast64"("ipi");
    MapDeleteString = "mapdelete_faststr"("ips");
    MapClear = "mapclear"("ip");
    MapIterStart = "mapIterStart"("ipp");
    MapIterNext = "mapIterNext"("p");

    MakeChan = "makechan"("ii" -> "p");
    Send = "chansend1"("pp") [copied(1)];
    Receive = "chanrecv1"("pp");
    ReceiveOk = "chanrecv2"("pp" -> "b");
    Close = "closechan"("p");
    ChanLen = "chanlen"("p" -> "i");
    ChanCap = "chancap"("p" -> "i");
    TrySend = "selectnbsend"("pp" -> "b") [copied(1)];
    TryReceive = "selectnbrecv"("pp" -> "bb");
    Select = "selectgo"("pppiib" -> "ib") [Leak { param: 0, result: None, derefs: 2 }];
    Block = "block"("") NO_RETURN;

    MakeSlice = "makeslice"("iii" -> "p");
    GrowSlice = "growslice"("piiii" -> "l") [copied(0)];
    GrowScalars = "growslice"("piiii" -> "l");
    GrowSliceInBuffer = "growsliceBuf"("piiiipi" -> "l") [copied(0)];
    GrowScalarsInBuffer = "growsliceBuf"("piiiipi" -> "l");
    MoveSlice = "moveSlice"("ipii" -> "l") [copied(1)];
    MoveSliceAnyCapacity = "moveSliceNoCap"("ipi" -> "l") [copied(1)];
    MoveScalarSlice = "moveSliceNoScan"("ipii" -> "l");
    MoveScalarSliceAnyCapacity = "moveSliceNoCapNoScan"("ipi" -> "l");
    MakeSliceCopy = "makeslicecopy"("iiip" -> "p") [copied(3)];
    MakeScalarsCopy = "makeslicecopy"("iiip" -> "p");
    Allocate = "mallocgc"("iib" -> "p");
    CopyPointers = "typedslicecopy"("ipipi" -> "i") [copied(3)];
    MoveScalars = "memmove"("ppi");
    ClearScalars = "memclrNoHeapPointers"("pi");
    ClearPointers = "memclrHasPointers"("pi");
    MemoryEqual = "memequal"("ppi" -> "b");

    DivideComplex = "complex128div"("zz" -> "z");

    HashMemory = "memhash"("pii" -> "i");
    Hash32 = "memhash32"("pi" -> "i");
    Hash64 = "memhash64"("pi" -> "i");
    HashFloat32 = "f32hash"("pi" -> "i");
    HashFloat64 = "f64hash"("pi" -> "i");
    HashComplex64 = "c64hash"("pi" -> "i");
    HashComplex128 = "c128hash"("pi" -> "i");
    HashString = "strhash"("pi" -> "i");
    HashInterface = "interhash"("pi" -> "i");
    HashEmptyInterface = "nilinterhash"("pi" -> "i");
}

impl Runtime {
    pub fn symbol(self) -> Symbol {
        self.info().callee.expect("every runtime function has a symbol")
    }
}

/// A variable of the runtime's.
pub(crate) fn runtime_variable(name: &str) -> Symbol {
    Symbol::external(name, SymbolKind::Variable)
}

/// The address of every object of size zero.
pub(crate) fn zero_base() -> Symbol {
    runtime_variable("runtime.zerobase")
}

fn describe(name: &str, params: &str, results: &str, leaks: &[Leak], flags: CallFlags) -> Intern<CallInfo> {
    let leaks = (!flags.contains(CallFlags::DEFER)).then(|| leaks.into());
    Intern::new(CallInfo { callee: Some(Symbol::func(name)), signature: spelled(params, results), leaks, flags })
}

/// The signature with one letter for each parameter and result.
fn spelled(params: &str, results: &str) -> Intern<Signature> {
    Intern::new(Signature {
        params: params.chars().map(param).collect(),
        results: results.chars().map(param).collect(),
    })
}

fn param(letter: char) -> Param {
    let scalars: &[Ty] = match letter {
        'b' => &[Ty::Bool],
        'w' => &[Ty::I32],
        'i' => &[Ty::I64],
        'p' => &[Ty::Ptr],
        'f' => &[Ty::F32],
        'd' => &[Ty::F64],
        'c' => &[Ty::F32, Ty::F32],
        'z' => &[Ty::F64, Ty::F64],
        's' => &[Ty::Ptr, Ty::I64],
        'l' => &[Ty::Ptr, Ty::I64, Ty::I64],
        'e' => &[Ty::I64, Ty::Ptr],
        _ => unreachable!("no parameter is spelled {letter}"),
    };
    let width = scalars[0].size();
    let mut layout = Layout::scalar(u64::from(width) * scalars.len() as u64, width as u8);
    if let Some(word) = scalars.iter().position(|&ty| ty == Ty::Ptr) {
        (layout.pointer_bytes, layout.pointer_mask) = (8 * (word as u64 + 1), Box::new([1 << word]));
    }
    let parts = (0..).zip(scalars).map(|(index, &ty)| Part { offset: index * width, ty }).collect();
    Param { layout: Intern::new(layout), parts: Some(parts) }
}
