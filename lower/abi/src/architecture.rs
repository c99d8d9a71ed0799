//! Go's architectures and operating systems.

/// One value of `GOARCH`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Architecture {
    pub name: &'static str,
    /// The environment variable through which `go` picks a variant, if there is one.
    pub variable: Option<&'static str>,
    /// The variable's values that an assertion can name, the baseline first. Without a variable, one empty name.
    pub variants: &'static [&'static str],
    pub big_endian: bool,
    /// The processor as qemu calls it.
    pub processor: &'static str,
    /// Its assembler's folder in `cmd/internal/obj`.
    pub assembler: &'static str,
    /// Whether ingot compiles for it. For the others it can only show gc's code.
    pub has_back_end: bool,
}

const FLOAT_MODES: &[&str] = &["hardfloat", "softfloat"];

impl Architecture {
    pub const AMD64: Self = Self::new("amd64", "x86_64", "x86").varying("GOAMD64", &["v1", "v2", "v3", "v4"]);
    pub const ARM64: Self = Self::new("arm64", "aarch64", "arm64").varying("GOARM64", &["v8.0", "v8.1"]);
    pub const LOONG64: Self = Self::new("loong64", "loongarch64", "loong64");
    pub const MIPS64: Self = Self::new("mips64", "mips64", "mips").varying("GOMIPS64", FLOAT_MODES).big();
    pub const MIPS64LE: Self = Self::new("mips64le", "mips64el", "mips").varying("GOMIPS64", FLOAT_MODES);
    pub const PPC64: Self = Self { name: "ppc64", processor: "ppc64", ..Self::PPC64LE }.big();
    pub const PPC64LE: Self =
        Self::new("ppc64le", "ppc64le", "ppc64").varying("GOPPC64", &["power8", "power9", "power10"]);
    pub const RISCV64: Self =
        Self::new("riscv64", "riscv64", "riscv").varying("GORISCV64", &["rva20u64", "rva22u64", "rva23u64"]);
    pub const S390X: Self = Self::new("s390x", "s390x", "s390x").big();

    pub const ALL: &[Self] = &[
        Self::AMD64,
        Self::ARM64,
        Self::new("386", "i386", "x86").varying("GO386", &["sse2", "softfloat"]).left_to_gc(),
        Self::new("arm", "arm", "arm").varying("GOARM", &["5", "6", "7", "7,softfloat"]).left_to_gc(),
        Self::LOONG64,
        Self::new("mips", "mips", "mips").varying("GOMIPS", FLOAT_MODES).big().left_to_gc(),
        Self::new("mipsle", "mipsel", "mips").varying("GOMIPS", FLOAT_MODES).left_to_gc(),
        Self::MIPS64,
        Self::MIPS64LE,
        Self::PPC64,
        Self::PPC64LE,
        Self::RISCV64,
        Self::S390X,
        Self::new("wasm", "wasm32", "wasm").left_to_gc(),
    ];

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|architecture| architecture.name == name)
    }

    /// The program that runs its Linux executables on another processor.
    pub fn emulator(&self) -> String {
        format!("qemu-{}", self.processor)
    }

    const fn new(name: &'static str, processor: &'static str, assembler: &'static str) -> Self {
        Self { name, variable: None, variants: &[""], big_endian: false, processor, assembler, has_back_end: true }
    }

    const fn varying(self, variable: &'static str, variants: &'static [&'static str]) -> Self {
        Self { variable: Some(variable), variants, ..self }
    }

    const fn big(self) -> Self {
        Self { big_endian: true, ..self }
    }

    const fn left_to_gc(self) -> Self {
        Self { has_back_end: false, ..self }
    }
}

/// Go does not build for these, but a file whose name ends in one is still left out elsewhere.
pub const UNPORTED_ARCHITECTURES: &[&str] =
    &["amd64p32", "armbe", "arm64be", "mips64p32", "mips64p32le", "ppc", "riscv", "s390", "sparc", "sparc64"];

/// The one system for which ingot links programs, and so the one that a target's name leaves out.
pub const LINUX: &str = "linux";

/// The values of `GOOS`.
pub const SYSTEMS: &[&str] = &[
    "aix",
    "android",
    "darwin",
    "dragonfly",
    "freebsd",
    "illumos",
    "ios",
    "js",
    "linux",
    "netbsd",
    "openbsd",
    "plan9",
    "solaris",
    "wasip1",
    "windows",
];

/// As [`UNPORTED_ARCHITECTURES`].
pub const UNPORTED_SYSTEMS: &[&str] = &["hurd", "nacl", "zos"];

/// Go's ports to other systems than Linux on the architectures that have a back end, the most used first.
pub const OTHER_PORTS: &[(&str, &[&str])] = &[
    ("darwin", &["arm64", "amd64"]),
    ("windows", &["amd64", "arm64"]),
    ("freebsd", &["amd64", "arm64", "riscv64"]),
    ("openbsd", &["amd64", "arm64", "ppc64", "riscv64"]),
    ("netbsd", &["amd64", "arm64"]),
    ("android", &["arm64", "amd64"]),
    ("ios", &["arm64", "amd64"]),
    ("dragonfly", &["amd64"]),
    ("solaris", &["amd64"]),
    ("illumos", &["amd64"]),
    ("plan9", &["amd64"]),
    ("aix", &["ppc64"]),
];

/// The build tags that hold on a system, beside its name.
pub fn implied_system_tags(os: &str) -> &'static [&'static str] {
    match os {
        "android" => &["unix", LINUX],
        "illumos" => &["unix", "solaris"],
        "ios" => &["unix", "darwin"],
        "js" | "plan9" | "wasip1" | "windows" => &[],
        _ => &["unix"],
    }
}
