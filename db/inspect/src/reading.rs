//! What an instruction's text tells, in Go's syntax. It serves for either compiler and any architecture.

use std::borrow::Cow;

use ingot_abi::names;

use crate::listing::Instruction;

/// An import path whose folders take more characters than this loses them.
const LONGEST_PATH: usize = 23;

/// How many times it reads and writes memory.
#[derive(Clone, Copy, Default)]
pub(crate) struct Accesses {
    pub loads: u32,
    pub stores: u32,
    pub is_in_frame: bool,
}

impl Instruction {
    pub(crate) fn mnemonic(&self) -> &str {
        self.text.split(' ').next().unwrap_or_default()
    }

    /// A pair of registers is one.
    pub(crate) fn operands(&self) -> Vec<&str> {
        let mut depth = 0;
        let ends_one = |letter: char| {
            depth += i32::from("([".contains(letter)) - i32::from(")]".contains(letter));
            letter == ',' && depth == 0
        };
        self.text.split_once(' ').map_or(Vec::new(), |(_, all)| all.split(ends_one).map(str::trim).collect())
    }

    /// If it calls or jumps to another function: that function, unless the call is indirect.
    pub(crate) fn callee(&self) -> Option<Option<&str>> {
        callee(&self.text)
    }

    pub(crate) fn is_padding(&self) -> bool {
        self.text.starts_with("NOP") || ["NOOP", "XCHGL AX, AX", "HINT $0", "UNDEF", "INT $3"].contains(&&*self.text)
    }

    /// Whether the next instruction never runs after it, whatever it calls.
    pub(crate) fn always_leaves(&self) -> bool {
        match self.mnemonic() {
            "JAL" | "JALR" => self.operands().first() == Some(&"X0"),
            other => ["JMP", "RET", "B", "BR"].contains(&other),
        }
    }

    pub(crate) fn is_branch(&self) -> bool {
        self.jump.is_some() && !self.always_leaves() || self.is_table_jump()
    }

    /// A jump through a register other than the return address.
    pub(crate) fn is_table_jump(&self) -> bool {
        let link = ["LR", "(LR)", "R14", "(R14)", "(R31)", "(R1)", "X1", "(X1)"];
        let is_return = || self.text.starts_with("RET") || self.operands().last().is_some_and(|it| link.contains(it));
        self.always_leaves() && self.jump.is_none() && self.callee().is_none() && !is_return()
    }

    pub(crate) fn accesses(&self, arch: &str) -> Accesses {
        let (mnemonic, operands) = (self.mnemonic(), self.operands());
        let starts = |starts: &[&str]| starts.iter().any(|start| mnemonic.starts_with(start));
        let is_memory = |it: &&str| {
            it.ends_with(')') && !it.starts_with('$') && !it.contains(", ")
                || it.ends_with("(SB)") && !it.starts_with('$')
        };
        let is_address = starts(&["LEA"]) || arch == "s390x" && ["LA", "LAY", "LARL"].contains(&mnemonic);
        let is_control = self.jump.is_some() || self.always_leaves() || self.callee().is_some();
        if is_address || is_control || self.is_padding() {
            return Accesses::default();
        }
        let (last, sources) = operands.split_last().map_or((None, &[][..]), |(last, rest)| (Some(last), rest));
        let (mut loads, mut stores) = (sources.iter().any(is_memory), last.is_some_and(is_memory));
        if starts(&["LDADD", "LDCLR", "LDOR", "LDEOR", "SWP", "CAS", "AM", "XCHG", "LAA", "LAN", "LAO"]) {
            (loads, stores) = (loads || stores, loads || stores);
        } else if ["amd64", "386"].contains(&arch) && stores {
            let only_reads = starts(&["CMP", "TEST", "DIV", "IDIV", "MUL", "IMUL", "BTL", "BTQ", "PREFETCH"]);
            stores = !only_reads || starts(&["CMPXCHG"]);
            loads = !starts(&["MOV", "VMOV", "SET", "PEXTR", "VPEXTR", "VEXTRACT"]);
        } else if starts(&["STLXR", "STXR"]) {
            (loads, stores) = (false, true);
        }
        let base = format!("({})", stack_pointer(arch));
        let is_in_frame = operands
            .iter()
            .filter(|it| is_memory(it))
            .any(|it| it.ends_with(&base) || it.ends_with("(SP)") || it.ends_with("(FP)"));
        Accesses { loads: loads.into(), stores: stores.into(), is_in_frame }
    }
}

pub(crate) fn stack_pointer(arch: &str) -> &'static str {
    match arch {
        "arm64" => "RSP",
        "riscv64" => "X2",
        "loong64" => "R3",
        "ppc64" | "ppc64le" => "R1",
        "s390x" => "R15",
        "arm" => "R13",
        _ if arch.starts_with("mips") => "R29",
        _ => "SP",
    }
}

pub(crate) fn callee(text: &str) -> Option<Option<&str>> {
    let (mnemonic, operands) = text.split_once(' ').unwrap_or((text, ""));
    let symbol = operands.strip_suffix("(SB)");
    match mnemonic {
        "DUFFCOPY" => Some(Some(names::UNROLLED_COPY)),
        "DUFFZERO" => Some(Some(names::UNROLLED_ZERO)),
        "CALL" | "Call" | "CallIndirect" | "BL" | "BCL" => Some(symbol),
        "JMP" | "RET" => symbol.map(Some),
        // RISC-V names the register that gets the return address first. X0 discards it.
        "JAL" | "JALR" if symbol.is_some() || !operands.starts_with("X0,") => {
            Some(symbol.map(|operands| operands.split_once(", ").map_or(operands, |(_, name)| name)))
        }
        _ => None,
    }
}

/// With `…` for the folders of each long import path.
pub fn with_short_paths(text: &str) -> Cow<'_, str> {
    if !text.contains('/') || text.contains('"') {
        return text.into();
    }
    let shorten = |word: &str| {
        let path = ["itab.", ".eq.", ".hash."].iter().find_map(|kind| word.strip_prefix(kind)).unwrap_or(word);
        match path.rfind('/') {
            Some(slash) if slash > LONGEST_PATH => format!("{}…{}", &word[..word.len() - path.len()], &path[slash..]),
            _ => word.into(),
        }
    };
    text.split_inclusive(|letter: char| !letter.is_alphanumeric() && !"._~%-/".contains(letter)).map(shorten).collect()
}
