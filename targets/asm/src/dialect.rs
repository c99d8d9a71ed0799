//! The architectures that the assembler knows, and what each family tells the shared parts.

use ingot_abi::{Architecture, Release};
use ingot_isa::Registers;
use ingot_isa::arm64::sve;

use crate::emitter::Emitter;
use crate::text::{Statement, Text};

pub(crate) struct Family {
    pub registers: &'static Registers,
    /// The mnemonics of the plain jump. A branch to one goes straight to its target.
    pub jumps: &'static [&'static str],
    /// Writes the function once, from its prologue on.
    pub emit: fn(&Text, &mut Emitter),
}

impl Family {
    pub(crate) fn is_jump(&self, statement: &Statement) -> bool {
        self.jumps.contains(&statement.mnemonic.as_str())
    }
}

/// What code is assembled for.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Dialect {
    pub(crate) arch: &'static str,
    pub(crate) variant: &'static str,
    pub(crate) os: &'static str,
    /// Go 1.27 has shorter code for some constants and offsets.
    pub(crate) is_tight: bool,
    /// Only the loader knows where thread-local variables are.
    pub(crate) is_for_library: bool,
}

impl Dialect {
    /// `None` if ingot has no assembler for the architecture. The names are those of `GOOS`, `GOARCH` and its variant.
    pub fn new(os: &'static str, arch: &'static str, variant: &'static str, release: &Release) -> Option<Self> {
        family_of(arch).map(|_| Self { arch, variant, os, is_tight: release.minor >= 27, is_for_library: false })
    }

    /// For code that may become part of a shared library. Only amd64 and arm64 heed it.
    pub fn for_library(self) -> Self {
        Self { is_for_library: true, ..self }
    }

    pub(crate) fn family(self) -> &'static Family {
        family_of(self.arch).expect("`new` has found it")
    }

    /// Whether an instruction is one of arm64's SVE, which has registers and addresses of its own.
    pub(crate) fn is_scalable(self, mnemonic: &str) -> bool {
        self.arch == "arm64" && sve::claims(mnemonic)
    }

    /// The names that an instruction's operands may use.
    pub(crate) fn registers(self, mnemonic: &str) -> &'static Registers {
        if self.is_scalable(mnemonic) { &sve::REGISTERS } else { self.family().registers }
    }

    pub(crate) fn is_big_endian(self) -> bool {
        Architecture::named(self.arch).is_some_and(|architecture| architecture.big_endian)
    }

    pub(crate) fn pointer_size(self) -> i64 {
        if matches!(self.arch, "mips" | "mipsle") { 4 } else { 8 }
    }

    /// The low `size` bytes of a number, in the order of memory.
    pub(crate) fn bytes_of(self, number: u64, size: usize) -> impl Iterator<Item = u8> + use<> {
        let is_big = self.is_big_endian();
        (0..size).map(move |index| (number >> (8 * if is_big { size - 1 - index } else { index })) as u8)
    }
}

fn family_of(arch: &str) -> Option<&'static Family> {
    match arch {
        "amd64" => Some(&crate::amd64::FAMILY),
        "arm64" => Some(&crate::arm64::FAMILY),
        "mips" | "mipsle" | "mips64" | "mips64le" => Some(&crate::mips::FAMILY),
        "loong64" => Some(&crate::loong64::FAMILY),
        "ppc64" | "ppc64le" => Some(&crate::ppc64::FAMILY),
        "riscv64" => Some(&crate::riscv64::FAMILY),
        "s390x" => Some(&crate::s390x::FAMILY),
        _ => None,
    }
}
