//! What a compiler must know to compile the runtime itself.

use crate::Runtime;
use crate::names::RUNTIME;
use crate::object::WRAPPER_ID;

pub const PACKAGE: &str = "runtime";

/// Runs its argument, a func value, on the thread's own stack.
pub const SWITCH_STACK: &str = "runtime.systemstack";
/// Where the stack check of a `//go:systemstack` function goes when it fails. It does not return.
pub const WRONG_STACK: &str = "runtime.morestackc";
/// Does not return, in any of the [runtime's packages](is_runtime_package).
pub const THROW: &str = "throw";
/// These give the frame pointer of their caller, or of its caller.
pub const READ_FRAME_POINTER: &[&str] = &["runtime.getfp", "runtime.getcallerfp"];

/// The package and the name of the type that keeps whatever holds it out of the collected heap.
pub const NOT_IN_HEAP: (&str, &str) = ("internal/runtime/sys", "nih");

/// Whether a package's code may run where no goroutine can be preempted, grow its stack or allocate.
pub fn is_runtime_package(path: &str) -> bool {
    const INTERNAL: &[&str] = &[
        "abi",
        "bytealg",
        "byteorder",
        "chacha8rand",
        "coverage/rtcov",
        "cpu",
        "goarch",
        "godebugs",
        "goexperiment",
        "goos",
        "profilerecord",
        "runtime/atomic",
        "runtime/cgroup",
        "runtime/exithook",
        "runtime/gc",
        "runtime/gc/scan",
        "runtime/maps",
        "runtime/math",
        "runtime/sys",
        "runtime/syscall/linux",
        "runtime/syscall/windows",
        "strconv",
        "stringslite",
    ];
    path == PACKAGE || path.strip_prefix("internal/").is_some_and(|rest| INTERNAL.contains(&rest))
}

/// Whether a package's types may hold [`NOT_IN_HEAP`].
pub fn may_stay_out_of_heap(path: &str) -> bool {
    matches!(path, PACKAGE | "runtime_test" | "runtime/cgo") || path.starts_with("internal/runtime/")
}

/// The `FuncID` by which the runtime knows one of its own functions in a traceback.
pub fn function_id(symbol: &str) -> Option<u8> {
    // Numbered from 1.
    const KNOWN: [&str; WRAPPER_ID as usize - 1] = [
        "abort",
        "asmcgocall",
        "asyncPreempt",
        "cgocallback",
        "corostart",
        "debugCallV2",
        "gcBgMarkWorker",
        "goexit",
        "gogo",
        "gopanic",
        "handleAsyncEvent",
        "mcall",
        "morestack",
        "mstart",
        "panicwrap",
        "rt0_go",
        "main",
        "runFinalizers",
        "runCleanups",
        "sigpanic",
        "systemstack",
        "systemstack_switch",
    ];
    match symbol.strip_prefix(RUNTIME)? {
        // `recover` must see through it.
        "deferreturn" => Some(WRAPPER_ID),
        name => KNOWN.iter().position(|&known| known == name).map(|index| index as u8 + 1),
    }
}

/// The package that holds the code of maps.
pub const MAPS: &str = "internal/runtime/maps";
/// The field of a map's descriptor that holds the hash function of its keys.
pub const HASHER: &str = "Hasher";
/// With Go 1.26, a boolean that tells whether the runtime hashes with the processor's AES instructions.
pub const HASHES_WITH_AES: &str = "runtime.useAeshash";

/// What [`HASHER`] holds in every map that a function of [`MAPS`] is given, if that serves one kind of key.
pub fn hasher_in(function: &str) -> Option<Runtime> {
    let kinds = [("fast32", Runtime::Hash32), ("fast64", Runtime::Hash64), ("faststr", Runtime::HashString)];
    let function = function.to_ascii_lowercase();
    kinds.into_iter().find(|kind| function.contains(kind.0)).map(|kind| kind.1)
}

/// The assembly that hashes a key of 4 or 8 bytes with AES. On amd64, the code of maps does its work in line.
#[derive(Debug)]
#[non_exhaustive]
pub struct WordHash {
    pub package: &'static str,
    pub routines: [&'static str; 2],
    /// The variable with the round keys.
    pub keys: &'static str,
    /// Of the routines' instructions on amd64.
    pub(crate) digest: u64,
}

impl WordHash {
    /// Whether the routines, in the text of their package's assembly for amd64, are those whose work ingot knows.
    pub fn is_known(&self, assembly: &str) -> bool {
        let code_of = |name: &'static str| {
            let starts = move |line: &&str| line.starts_with("TEXT") && line.contains(&format!("·{name}<"));
            let lines = assembly.lines().skip_while(move |line| !starts(line)).skip(1);
            lines.map(|line| line.split("//").next().unwrap_or_default().trim()).take_while(|&line| line != "RET")
        };
        let bytes = self.routines.into_iter().flat_map(code_of).flat_map(str::bytes).filter(u8::is_ascii_graphic);
        bytes.fold(0, |digest: u64, byte| digest.wrapping_mul(1_000_003).wrapping_add(byte.into())) == self.digest
    }
}
