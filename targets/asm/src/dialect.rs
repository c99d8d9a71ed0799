//! The architectures that the assembler knows, and what each family tells the shared parts.

use ingot_abi::{Architecture, Release};

use crate::emitter::Emitter;
use crate::operand::Register;
use crate::text::{Statement, Text};

pub(crate) struct Family {
    /// Registers that are a prefix and a number: the prefix, their class, and how many there are.
    pub banks: &'static [(&'static str, char, u16)],
    /// Those with names of their own. The first for a register is how it is printed.
    pub names: &'static [(&'static str, Register)],
    /// Further names for all registers of a class, in order.
    pub aliases: &'static [(char, &'static str)],
    /// Names in a bank that are refused, so that nobody overwrites the goroutine's register by mistake.
    pub reserved: &'static [&'static str],
    /// The mnemonics of the plain jump. A branch to one goes straight to its target.
    pub jumps: &'static [&'static str],
    /// Writes the function once, from its prologue on.
    pub emit: fn(&Text, &mut Emitter),
}

impl Family {
    pub(crate) fn register(&self, name: &str) -> Option<Register> {
        let in_bank = |&(prefix, class, count): &(&str, char, u16)| {
            let digits = name.strip_prefix(prefix).filter(|digits| *digits == "0" || !digits.starts_with('0'))?;
            Some(Register { class, number: digits.parse().ok().filter(|&number| number < count)? })
        };
        let numbered = self.banks.iter().find_map(in_bank).filter(|_| !self.reserved.contains(&name));
        let aliased = |&(class, all): &(char, &str)| {
            Some(Register { class, number: all.split_whitespace().position(|alias| alias == name)? as u16 })
        };
        let named = || self.names.iter().find(|entry| entry.0 == name).map(|entry| entry.1);
        numbered.or_else(named).or_else(|| self.aliases.iter().find_map(aliased))
    }

    pub(crate) fn register_name(&self, register: Register) -> String {
        if let Some((name, _)) = self.names.iter().find(|entry| entry.1 == register) {
            return (*name).to_owned();
        }
        let numbered = self
            .banks
            .iter()
            .find(|bank| bank.1 == register.class)
            .map(|bank| format!("{}{}", bank.0, register.number));
        let aliases = self.aliases.iter().find(|all| all.0 == register.class);
        numbered.or_else(|| Some(aliases?.1.split_whitespace().nth(register.number.into())?.into())).unwrap_or_default()
    }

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
