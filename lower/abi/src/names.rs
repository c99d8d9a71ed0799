//! The symbols that ingot must spell as Go does, other than the [functions with signatures](crate::Runtime).

/// Starts the name of everything in the runtime.
pub const RUNTIME: &str = "runtime.";

// How the names of data start that gc makes too, and whose copies the linker merges.
pub const DESCRIPTOR: &str = "type:";
pub const ITAB: &str = "go:itab.";
pub const STRING: &str = "go:string.";
pub const POINTER_MASK: &str = "runtime.gcbits.";
/// The mask of an object in a frame. Its content identifies it, so all have one name.
pub const FRAME_MASK: &str = "runtime.gcbits.frame";

// Variables that compiled code refers to.
/// The address of every object of size zero.
pub const ZERO_BASE: &str = "runtime.zerobase";
/// A word holding each number below 256.
pub const SMALL_NUMBERS: &str = "runtime.staticuint64s";
/// 32 bits that are not zero while the collector needs write barriers.
pub const BARRIER_FLAG: &str = "runtime.writeBarrier";
pub const EMPTY_ASSERT_CACHE: &str = "runtime.emptyTypeAssertCache";
pub const EMPTY_SWITCH_CACHE: &str = "runtime.emptyInterfaceSwitchCache";

// Booleans that tell what the processor has.
pub const X86_HAS_POPCNT: &str = "runtime.x86HasPOPCNT";
pub const X86_HAS_SSE41: &str = "runtime.x86HasSSE41";
pub const X86_HAS_FMA: &str = "runtime.x86HasFMA";
pub const ARM64_HAS_ATOMICS: &str = "runtime.arm64HasATOMICS";
pub const LOONG64_HAS_LSX: &str = "runtime.loong64HasLSX";
pub const RISCV64_HAS_ZBB: &str = "runtime.riscv64HasZbb";

// Assembly routines, whose conventions are each architecture's own.
pub const PANIC_BOUNDS: &str = "runtime.panicBounds";
pub const MORE_STACK: &str = "runtime.morestack";
/// For a function without a closure.
pub const MORE_STACK_NO_CONTEXT: &str = "runtime.morestack_noctxt";

/// gc's code enters these in the middle, with instructions of their own.
pub const UNROLLED_COPY: &str = "runtime.duffcopy";
pub const UNROLLED_ZERO: &str = "runtime.duffzero";
/// Starts the names of the functions that put a value in an interface.
pub const BOXING: &str = "runtime.convT";

/// Whether a function is one of a release's [allocators for one class of sizes](crate::Release::sized_allocator).
pub fn is_sized_allocator(name: &str) -> bool {
    name.strip_prefix(crate::Runtime::Allocate.name())
        .is_some_and(|class| class.contains("SC") || class.starts_with("TinySize"))
}

/// The routine that makes room for 1 to 8 entries in the write barrier's buffer.
pub fn write_barrier(entries: usize) -> String {
    format!("runtime.gcWriteBarrier{entries}")
}

/// Some of the runtime's functions that keep no pointer to their arguments.
#[deprecated = "the runtime's functions have escape summaries, like any others"]
pub const KEEP_NOTHING: &[&str] = &["runtime.Callers", "runtime.ReadMemStats", "runtime.(*Func).FileLine"];

/// The kinds of value for which the runtime has the functions that a descriptor points to.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Comparable {
    /// Plain memory of 0, 1, 2, 4, 8 or 16 bytes.
    Bytes(u64),
    /// Plain memory, whose size is the one value in the function's closure.
    AnyBytes,
    Float32,
    Float64,
    Complex64,
    Complex128,
    String,
    Interface,
    EmptyInterface,
}

impl Comparable {
    pub fn equal(self) -> String {
        self.function("equal")
    }

    pub fn hash(self) -> String {
        self.function("hash")
    }

    fn function(self, verb: &str) -> String {
        let subject = match self {
            Self::Bytes(size) => return format!("runtime.mem{verb}{}", 8 * size),
            Self::AnyBytes => return format!("runtime.mem{verb}_varlen"),
            Self::Float32 => "f32",
            Self::Float64 => "f64",
            Self::Complex64 => "c64",
            Self::Complex128 => "c128",
            Self::String => "str",
            Self::Interface => "inter",
            Self::EmptyInterface => "nilinter",
        };
        format!("runtime.{subject}{verb}")
    }
}

/// The [task](crate::layout::InitTask) of the package whose symbols start with `prefix` and a dot.
pub fn init_task(prefix: &str) -> String {
    format!("{prefix}..inittask")
}

/// Where the kernel starts a program.
pub fn entry_point(arch: &str, os: &str) -> String {
    format!("_rt0_{arch}_{os}")
}

/// What only the linker refers to, sets or defines.
pub mod linker {
    /// Stands in for a method that nothing can call.
    pub const DEAD_METHOD: &str = "runtime.unreachableMethod";
    /// Stands in for the initializer of a map that nothing reads.
    pub const DEAD_INITIALIZER: &str = "runtime.mapinitnoop";
    /// Live if anything can read a memory profile.
    pub const READ_MEMORY_PROFILE: &str = "runtime.memProfileInternal";
    /// What tracebacks call the code that the linker adds.
    pub const TRAMPOLINES: &str = "runtime.trampolines";

    pub const FIRST_MODULE: &str = "runtime.firstmoduledata";
    pub const LAST_MODULE: &str = "runtime.lastmoduledatap";
    pub const RUNTIME_TASKS: &str = "runtime.runtime_inittasks";
    pub const NO_MEMORY_PROFILE: &str = "runtime.disableMemoryProfiling";
    pub const FIPS_RECORD: &str = "go:fipsinfo";
    // Strings.
    pub const BUILD_VERSION: &str = "runtime.buildVersion";
    pub const BUILD_INFO: &str = "runtime.modinfo";
    /// No variable: a value under this name is the executable's build ID.
    pub const BUILD_ID: &str = "go:buildid";
    /// The start and the end of the bytes that guide the fuzzer.
    pub const FUZZ_COUNTERS: [&str; 2] = ["internal/fuzz._counters", "internal/fuzz._ecounters"];
    /// How the names of the variables start that `go tool cover` adds to a package.
    pub const COVER_PREFIX: &str = "goCover_";
    pub const GODEBUG: &str = "runtime.godebugDefault";
    pub const GOROOT: &str = "runtime.defaultGOROOT";

    // The start and the end of each section.
    pub const TEXT: [&str; 2] = ["runtime.text", "runtime.etext"];
    pub const READ_ONLY: [&str; 2] = ["runtime.rodata", "runtime.erodata"];
    pub const TYPES: [&str; 2] = ["runtime.types", "runtime.etypes"];
    pub const SCALAR_DATA: [&str; 2] = ["runtime.noptrdata", "runtime.enoptrdata"];
    pub const DATA: [&str; 2] = ["runtime.data", "runtime.edata"];
    pub const BSS: [&str; 2] = ["runtime.bss", "runtime.ebss"];
    pub const SCALAR_BSS: [&str; 2] = ["runtime.noptrbss", "runtime.enoptrbss"];
    pub const FUNCTION_TABLES: [&str; 2] = ["runtime.pclntab", "runtime.epclntab"];
    /// The end of all variables.
    pub const END: &str = "runtime.end";
}

/// Whether the package's `.s` files get a macro `GOEXPERIMENT_name` for each experiment that is on.
pub fn assembly_sees_experiments(path: &str) -> bool {
    matches!(path, "runtime" | "reflect" | "syscall" | "internal/bytealg" | "internal/chacha8rand")
        || path.starts_with("internal/runtime/syscall/")
}
