//! What objects and executables differ in by architecture. Each family has one file, and one entry in [`ARCHES`].

mod amd64;
mod arm64;
mod loong64;
mod mips64;
mod ppc64;
mod riscv64;
mod s390x;

use ingot_abi::layout::Goroutine;
use ingot_abi::{Architecture, Release};
use object::elf::{Machine, RelocationType};

use crate::Error;
pub(crate) use crate::order::Order;

const ARCHES: &[&Arch] = &[
    &amd64::AMD64,
    &arm64::ARM64,
    &loong64::LOONG64,
    &mips64::MIPS64,
    &mips64::MIPS64LE,
    &ppc64::PPC64LE,
    &ppc64::PPC64,
    &riscv64::RISCV64,
    &s390x::S390X,
];

#[derive(Clone, Copy)]
pub(crate) struct Arch {
    pub name: &'static str,
    pub order: Order,
    /// The unit in which the runtime's tables count offsets in code.
    pub pc_quantum: u32,
    pub function_align: u32,
    /// What every data symbol is aligned to, at the least.
    pub data_align: u32,
    /// Fills the gaps between functions, and traps if it is run.
    pub padding: u8,
    /// What a call instruction pushes.
    pub return_address: u32,
    /// Where a call's relocation stands within its instruction.
    pub call_operand: u32,
    /// The most stack that functions without a check may use: the runtime's 800 bytes, less a return address or
    /// a frame pointer that is saved below the stack pointer.
    pub no_split_limit: u32,
    pub elf_machine: Machine,
    pub elf_flags: u32,
    pub base_address: u64,
    /// The largest page that a kernel may use.
    pub page_size: u64,
    /// The kinds of relocation that are direct calls or tail calls.
    pub calls: &'static [u16],
    /// Applies any relocation but a plain address or offset. `None` if its kind is unknown, or it cannot reach.
    pub relocate: fn(&mut Site) -> Option<()>,
    /// `None` where a call reaches the whole program.
    pub trampoline: Option<Trampoline>,
    /// `None` where programs can only be static, and all Go.
    pub host: Option<&'static Host>,
}

/// ELF's relocations, each with its offset in the field and what it adds to the addend.
type Translation = &'static [(u64, RelocationType, i64)];

/// How code meets the system's linker and loader. Those architectures that have this are little-endian.
pub(crate) struct Host {
    pub architecture: object::Architecture,
    /// The loader of glibc, and that of musl.
    pub loaders: [&'static str; 2],
    /// For a word that holds a symbol's address, and for one that holds an address in the program itself.
    pub absolute: RelocationType,
    pub relative: RelocationType,
    /// For four bytes that hold an offset in a debug section.
    pub offset: RelocationType,
    /// For one of Go's kinds in code. The second argument says that the target is thread-local.
    pub translate: fn(u16, bool) -> Option<Translation>,
    /// Applies one of those that a C compiler makes, other than `absolute`. The field starts at its place.
    pub apply: fn(RelocationType, &mut Site) -> Option<()>,
    /// Fills [`Host::STUB_SIZE`] bytes with a jump to the address that is stored at the target.
    pub stub: fn(&mut Site) -> Option<()>,
}

impl Host {
    pub(crate) const STUB_SIZE: usize = 16;
}

/// Code that the linker adds near a call, to pass it on to a callee that it cannot reach.
#[derive(Clone, Copy)]
pub(crate) struct Trampoline {
    /// The kinds of relocation that may need one.
    pub kinds: &'static [u16],
    /// They reach anything that is less than this many bytes away.
    pub reach: u64,
    pub size: u32,
    /// The site is the trampoline's own bytes, and its target the callee. It may use only the registers that Go
    /// leaves to the linker in a call.
    pub write: fn(&mut Site) -> Option<()>,
}

impl Arch {
    /// What most architectures have: instructions of four bytes, a link register, and pages of up to 64 KiB.
    const fn usual(
        architecture: Architecture,
        elf_machine: Machine,
        calls: &'static [u16],
        relocate: fn(&mut Site) -> Option<()>,
    ) -> Self {
        Self {
            name: architecture.name,
            order: Order::of(architecture),
            pc_quantum: 4,
            function_align: 16,
            data_align: 1,
            padding: 0,
            return_address: 0,
            call_operand: 0,
            no_split_limit: Goroutine::NO_SPLIT_BYTES,
            elf_flags: 0,
            base_address: 0x1_0000,
            page_size: 0x1_0000,
            trampoline: None,
            host: None,
            elf_machine,
            calls,
            relocate,
        }
    }

    /// The same processor in its other byte order.
    const fn twin(self, architecture: Architecture) -> Self {
        Self { name: architecture.name, order: Order::of(architecture), ..self }
    }

    /// From a header line such as `go object linux amd64 go1.26.3 ...`.
    pub(crate) fn of(header: &str) -> Result<&'static Self, Error> {
        let name = header.strip_prefix("go object linux ").and_then(|rest| rest.split(' ').next());
        let found = ARCHES.iter().find(|arch| Some(arch.name) == name);
        found.copied().ok_or_else(|| Error::Architecture(header.to_owned()))
    }

    pub(crate) fn for_release(self, release: &Release) -> Self {
        if self.name == ppc64::PPC64.name { Self { elf_flags: release.ppc64_elf_abi, ..self } } else { self }
    }

    /// The room and the alignment that a function gets, from those that it states.
    pub(crate) fn code_extent(&self, (size, align): (u32, u32)) -> (u32, u32) {
        (size.max(self.pc_quantum), align.max(self.function_align))
    }
}

/// The bytes that one relocation fills.
pub(crate) struct Site<'a> {
    pub kind: u16,
    pub field: &'a mut [u8],
    /// Where the field is loaded.
    pub address: i64,
    /// The symbol's address plus the addend. Thread-local storage counts as address 0.
    pub target: i64,
    pub order: Order,
}

impl Site<'_> {
    pub(crate) fn distance(&self) -> i64 {
        self.target.wrapping_sub(self.address)
    }

    pub(crate) fn word(&self, at: usize) -> u32 {
        self.order.word_at(self.field, at)
    }

    pub(crate) fn put_word(&mut self, at: usize, word: u32) -> Option<()> {
        self.field.get_mut(at..at + 4)?.copy_from_slice(&self.order.word(word));
        Some(())
    }

    pub(crate) fn put_words(&mut self, words: &[u32]) -> Option<()> {
        words.iter().enumerate().try_for_each(|(index, &word)| self.put_word(4 * index, word))
    }

    /// Puts the low `bits` of `value` in place of those of the instruction at `at`, from its bit `low` up.
    pub(crate) fn put_bits(&mut self, at: usize, value: i64, bits: u32, low: u32) -> Option<()> {
        let mask = u32::MAX >> (32 - bits) << low;
        self.put_word(at, self.word(at) & !mask | (value as u32) << low & mask)
    }

    /// Fills the whole field with a number, if it fits.
    #[inline]
    pub(crate) fn put_signed(&mut self, value: i64) -> Option<()> {
        match self.field.len() {
            8 => self.field.copy_from_slice(&self.order.long(value as u64)),
            4 => self.field.copy_from_slice(&self.order.word(i32::try_from(value).ok()? as u32)),
            _ => return None,
        }
        Some(())
    }
}

/// `value`, if it fits in so many signed bits.
pub(crate) fn fitting(value: i64, bits: u32) -> Option<i64> {
    (value << (64 - bits) >> (64 - bits) == value).then_some(value)
}
