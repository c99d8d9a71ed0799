//! The forms that each of Go's mnemonics stands for, from `names.txt` and the tables of iced-x86.

use std::sync::LazyLock;

use iced_x86::{Code, EncodingKind, OpCodeOperandKind as Kind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Register;

/// Go's name and Intel's for each condition, in the order of their encodings, and the other names of its jump.
pub const CONDITIONS: [(&str, &str, &[&str]); 16] = [
    ("OS", "O", &[]),
    ("OC", "NO", &[]),
    ("CS", "B", &["C", "LO", "NAE"]),
    ("CC", "AE", &["HS", "NB", "NC"]),
    ("EQ", "E", &["Z"]),
    ("NE", "NE", &["NZ"]),
    ("LS", "BE", &["NA"]),
    ("HI", "A", &["NBE"]),
    ("MI", "S", &[]),
    ("PL", "NS", &[]),
    ("PS", "P", &["PE"]),
    ("PC", "NP", &["PO"]),
    ("LT", "L", &["NGE"]),
    ("GE", "GE", &["NL"]),
    ("LE", "LE", &["NG"]),
    ("GT", "G", &["NLE"]),
];
const SIZES: [(&str, u32); 4] = [("B", 8), ("W", 16), ("L", 32), ("Q", 64)];
/// Their VEX forms belong to later extensions than their EVEX forms, so processors have either.
const ALWAYS_EVEX: &[&str] =
    &["VPDPBUSD", "VPDPBUSDS", "VPDPWSSD", "VPDPWSSDS", "VPMADD52HUQ", "VPMADD52LUQ", "VCVTNEPS2BF16"];

#[derive(Clone, Copy)]
pub(super) struct Form {
    pub code: Code,
    /// Registers that are written before and after those that it encodes.
    pub before: Option<Register>,
    pub after: Option<Register>,
}

/// How Go's order of operands relates to Intel's.
#[derive(Clone, Copy, Default)]
pub(super) enum Order {
    #[default]
    Reversed,
    Same,
    /// Reversed, but for the last.
    PredicateLast,
}

#[derive(Default)]
pub(super) struct Row {
    /// In order of preference.
    pub forms: Vec<Form>,
    pub order: Order,
    /// For the line without operands, if it is none of the forms.
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Table {
    pub rows: FxHashMap<String, Row>,
    spellings: FxHashMap<&'static str, &'static str>,
}

pub(super) static TABLE: LazyLock<Table> = LazyLock::new(table);

/// Go has several names for some instructions.
pub fn usual_name(mnemonic: &str) -> &str {
    TABLE.spellings.get(mnemonic).copied().unwrap_or(mnemonic)
}

pub fn knows(mnemonic: &str) -> bool {
    TABLE.rows.contains_key(mnemonic)
}

/// The width of the general register that an operand may be.
pub(super) fn width(kind: Kind) -> Option<u32> {
    use Kind::*;
    match kind {
        r8_or_mem | r8_reg | r8_opcode | al => Some(8),
        r16_or_mem | r16_reg | r16_reg_mem | r16_rm | r16_opcode | ax => Some(16),
        r32_or_mem | r32_reg | r32_reg_mem | r32_rm | r32_opcode | r32_vvvv | eax => Some(32),
        r64_or_mem | r64_reg | r64_reg_mem | r64_rm | r64_opcode | r64_vvvv | rax => Some(64),
        _ => Option::None,
    }
}

fn kinds(code: Code) -> &'static [Kind] {
    code.op_code().op_kinds()
}

/// The lower, the better: VEX before EVEX, and short immediates and implied registers before the general form.
fn rank(code: Code) -> (bool, u8, bool) {
    let has = |wanted: &[Kind]| kinds(code).iter().any(|kind| wanted.contains(kind));
    let length = match () {
        () if has(&[Kind::imm8_const_1, Kind::imm8sex16, Kind::imm8sex32, Kind::imm8sex64]) => 0,
        () if has(&[Kind::al, Kind::ax, Kind::eax, Kind::rax]) => 1,
        () if has(&[Kind::r8_opcode, Kind::r16_opcode, Kind::r32_opcode, Kind::r64_opcode]) => 1,
        () => 2,
    };
    // Between two vector registers, Go encodes a move as a store.
    let is_store = matches!(kinds(code), [Kind::xmm_or_mem | Kind::ymm_or_mem | Kind::zmm_or_mem | Kind::xmm_rm, ..]);
    (code.encoding() == EncodingKind::EVEX, length, code.encoding() != EncodingKind::Legacy && !is_store)
}

/// Intel's instructions: all forms by mnemonic, and each by its own name.
struct Intel {
    codes: FxHashMap<String, Vec<Code>>,
    /// The mnemonics that Go has other names for.
    renamed: FxHashSet<String>,
}

impl Intel {
    fn new() -> Self {
        let mut by_mnemonic: FxHashMap<_, Vec<Code>> = FxHashMap::default();
        for code in Code::values().filter(|code| code.op_code().is_instruction() && code.op_code().mode64()) {
            let is_known = matches!(code.encoding(), EncodingKind::Legacy | EncodingKind::VEX | EncodingKind::EVEX);
            if is_known && !matches!(code.op_code().address_size(), 16 | 32) && !kinds(code).contains(&Kind::mem_offs) {
                by_mnemonic.entry(code.mnemonic()).or_default().push(code);
            }
        }
        let mut codes = FxHashMap::default();
        for (mnemonic, mut all) in by_mnemonic {
            let name = format!("{mnemonic:?}").to_ascii_uppercase();
            all.retain(|code| code.encoding() == EncodingKind::EVEX || !ALWAYS_EVEX.contains(&name.as_str()));
            all.sort_by_key(|&code| rank(code));
            codes.insert(name, all);
        }
        Self { codes, renamed: FxHashSet::default() }
    }

    /// Reads the right side of an entry.
    fn forms(&mut self, choices: &str) -> Vec<Form> {
        let mut forms = Vec::new();
        for choice in choices.split('|') {
            let register = |name: Option<&str>| super::REGISTERS.named(name?);
            let (before, after) = (register(choice.split(',').next()), register(choice.rsplit(',').next()));
            let name = choice.split(',').nth(usize::from(before.is_some())).unwrap_or_default();
            let is_one = name.contains(char::is_lowercase);
            let stem = name.trim_start_matches("VEX_").split('_').next().unwrap_or_default().to_ascii_uppercase();
            // iced-x86 names a few forms with a letter for their width.
            let mnemonic = if self.codes.contains_key(&stem) { &stem } else { &stem[..stem.len() - 1] };
            let codes = self.codes.get(mnemonic).into_iter().flatten();
            let count = forms.len();
            forms.extend(codes.filter(|code| !is_one || format!("{code:?}") == name).map(|&code| Form {
                code,
                before,
                after,
            }));
            assert!(forms.len() > count, "names.txt has `{name}`, and iced-x86 has not");
            self.renamed.insert(mnemonic.to_owned());
        }
        forms
    }
}

fn of_width(forms: &[Form], bits: u32) -> Vec<Form> {
    forms.iter().filter(|form| kinds(form.code).iter().find_map(|&kind| width(kind)) == Some(bits)).copied().collect()
}

impl Table {
    fn row(&mut self, name: impl Into<String>) -> &mut Row {
        self.rows.entry(name.into()).or_default()
    }
}

fn table() -> Table {
    let (mut intel, mut table, mut section) = (Intel::new(), Table::default(), "");
    let mut named: Vec<(String, Vec<Form>)> = Vec::new();
    for line in include_str!("names.txt").lines().filter(|line| !line.starts_with('#')) {
        if line.starts_with('[') {
            section = line;
            continue;
        }
        for (name, meaning) in line.split_whitespace().map(|entry| entry.split_once('=').unwrap_or((entry, entry))) {
            match section {
                "[same]" => _ = table.spellings.insert(name, meaning),
                "[bytes]" => {
                    let number = u32::from_str_radix(meaning, 16).expect("names.txt has bytes in hexadecimal");
                    table.row(name).bytes = number.to_be_bytes()[4 - meaning.len() / 2..].into();
                }
                "[in order]" => table.row(name).order = Order::Same,
                "[predicate last]" => table.row(name).order = Order::PredicateLast,
                "[plain]" => named.push((name.into(), intel.forms(meaning))),
                "[vector]" => {
                    let forms = intel.forms(meaning);
                    let (x, y, z) = (Kind::xmm_or_mem, Kind::ymm_or_mem, Kind::zmm_or_mem);
                    for (suffix, kind) in [("X", x), ("Y", y), ("Z", z), ("", z)] {
                        let fitting = forms.iter().filter(|form| kinds(form.code).contains(&kind));
                        named.push((format!("{name}{suffix}"), fitting.copied().collect()));
                    }
                }
                _ => {
                    let forms = intel.forms(meaning);
                    let sizes = SIZES.into_iter().chain((section == "[sized or plain]").then_some(("", 32)));
                    named.extend(sizes.map(|(suffix, bits)| (format!("{name}{suffix}"), of_width(&forms, bits))));
                }
            }
        }
    }
    for (go, condition, _) in CONDITIONS {
        named.push((format!("SET{go}"), intel.forms(&format!("SET{condition}"))));
        let moves = intel.forms(&format!("CMOV{condition}"));
        named.extend(SIZES.map(|(suffix, bits)| (format!("CMOV{suffix}{go}"), of_width(&moves, bits))));
    }
    // Without a suffix, nothing would say which width of a general register is meant.
    let is_narrow = |&code: &Code| kinds(code).iter().any(|&kind| width(kind).is_some_and(|bits| bits < 32));
    for (name, codes) in intel.codes {
        if !intel.renamed.contains(&name) && !codes.iter().any(is_narrow) {
            table.row(name).forms = codes.into_iter().map(|code| Form { code, before: None, after: None }).collect();
        }
    }
    for (name, forms) in named.into_iter().filter(|(_, forms)| !forms.is_empty()) {
        table.row(name).forms = forms;
    }
    table
}
