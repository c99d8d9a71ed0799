//! What a family writes a function into.
//!
//! A function is written whole, again and again. Each pass sees the labels where the last one left them, and a branch
//! that did not reach stays long, so the passes settle.

use std::ops::RangeInclusive;

use ingot_isa::{Address, Base, Label, Operand, Register, Scope, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::code::{Code, Relocation, Row};
use crate::dialect::Dialect;
use crate::text::{Statement, Text, flag};

pub(crate) type Outcome<T = ()> = Result<T, String>;

/// The frame that a function may take on credit, and the one up to which the stack pointer cannot wrap around.
pub(crate) const SMALL_FRAME: i64 = 128;
pub(crate) const BIG_FRAME: i64 = 4096;
const STACK_MAP_TABLE: usize = 1;
/// More than the runtime has tables for.
const MAX_TABLES: i64 = 32;
const MAX_PASSES: usize = 100;

/// Encodes one function. A statement that cannot be encoded is left out, with an error.
pub fn assemble(text: &Text) -> Code {
    let mut out = Emitter {
        dialect: text.dialect,
        code: Code::default(),
        statement: 0,
        depth: 0,
        labels: FxHashMap::default(),
        earlier: FxHashMap::default(),
        has_guessed: false,
        hopes: Vec::new(),
        site: (0, 0),
        far: FxHashSet::default(),
    };
    for _ in 0..MAX_PASSES {
        out.code = Code { frame_depth: vec![(0, 0)], is_nosplit: text.has(flag::NO_SPLIT), ..Code::default() };
        (out.statement, out.site, out.depth, out.has_guessed) = (0, (0, 0), 0, false);
        out.bind(Label::Statement(0));
        // A function without statements has no code at all.
        if text.statements.len() > 1 {
            (text.dialect.family().emit)(text, &mut out);
        }
        if out.settle() {
            return out.code;
        }
    }
    out.code.errors.push((0, "the sizes of this function's branches do not settle".into()));
    out.code
}

/// A family's part in one pass over a function.
pub(crate) trait Pass {
    fn out(&mut self) -> &mut Emitter;
    fn prologue(&mut self) -> Outcome;
    /// Before a statement's label, and at the cost of the one before.
    fn approach(&mut self, _statement: usize) -> Outcome {
        Ok(())
    }
    fn statement(&mut self, statement: &Statement) -> Outcome;
    /// What follows the last statement, such as the code that grows the stack.
    fn tail(&mut self) -> Outcome;

    fn run(&mut self, text: &Text) {
        let outcome = self.prologue();
        self.out().report(outcome);
        for (number, statement) in text.statements.iter().enumerate().skip(1) {
            let outcome = self.approach(number);
            self.out().report(outcome);
            if self.out().begin(text, number) {
                let Code { bytes, rows, relocations, .. } = &self.out().code;
                let before = (bytes.len(), rows.len(), relocations.len());
                let outcome = self.statement(statement);
                if outcome.is_err() {
                    let Code { bytes, rows, relocations, .. } = &mut self.out().code;
                    bytes.truncate(before.0);
                    rows.truncate(before.1);
                    relocations.truncate(before.2);
                }
                self.out().report(outcome);
            }
        }
        let outcome = self.tail();
        self.out().report(outcome);
    }
}

/// A statement's number, and how many branches it has asked about before.
type Site = (usize, usize);

/// A short branch that was written before its target's place was known.
struct Hope {
    site: Site,
    label: Label,
    from: i64,
    reach: RangeInclusive<i64>,
}

pub(crate) struct Emitter {
    pub dialect: Dialect,
    pub code: Code,
    /// What new rows and errors are put down to.
    pub statement: usize,
    /// How far the stack pointer is below where it was at the entry.
    pub depth: i64,
    labels: FxHashMap<Label, i64>,
    /// The labels of the last pass.
    earlier: FxHashMap<Label, i64>,
    has_guessed: bool,
    hopes: Vec<Hope>,
    site: Site,
    far: FxHashSet<Site>,
}

impl Emitter {
    fn settle(&mut self) -> bool {
        let known = self.far.len();
        for Hope { site, label, from, reach } in self.hopes.drain(..) {
            if self.labels.get(&label).is_some_and(|to| !reach.contains(&(to - from))) {
                self.far.insert(site);
            }
        }
        let is_settled = self.far.len() == known && (!self.has_guessed || self.labels == self.earlier);
        self.earlier = std::mem::take(&mut self.labels);
        is_settled
    }

    pub(crate) fn offset(&self) -> i64 {
        self.code.bytes.len() as i64
    }

    pub(crate) fn bind(&mut self, label: Label) {
        self.labels.insert(label, self.offset());
    }

    /// A label for the start of the next instruction.
    pub(crate) fn here(&self) -> Label {
        self.ahead(0)
    }

    pub(crate) fn ahead(&self, bytes: i64) -> Label {
        Label::Offset(self.offset() + bytes)
    }

    /// From the start of the next instruction.
    pub(crate) fn distance(&mut self, label: Label) -> i64 {
        self.has_guessed |= !matches!(label, Label::Offset(_)) && !self.labels.contains_key(&label);
        self.place_of(label).map_or(0, |to| to - self.offset())
    }

    fn place_of(&self, label: Label) -> Option<i64> {
        match label {
            Label::Offset(offset) => Some(offset),
            _ => self.labels.get(&label).or(self.earlier.get(&label)).copied(),
        }
    }

    /// Whether the label's distance is in a range. For one that lies ahead, it is until a pass has shown otherwise.
    pub(crate) fn reaches(&mut self, label: Label, reach: RangeInclusive<i64>) -> bool {
        if let Label::Offset(to) = label {
            return reach.contains(&(to - self.offset()));
        }
        if let Some(to) = self.labels.get(&label) {
            return reach.contains(&(to - self.offset()));
        }
        self.site.1 += 1;
        self.hopes.push(Hope { site: self.site, label, from: self.offset(), reach });
        !self.far.contains(&self.site)
    }

    /// Whether some branch forward has been found too short.
    pub(crate) fn has_long_branches(&self) -> bool {
        !self.far.is_empty()
    }

    /// Adds one instruction: its bytes, and the text that they were made from.
    pub(crate) fn row(&mut self, mnemonic: &str, operands: &[Operand], bytes: impl IntoIterator<Item = u8>) {
        let (offset, mut jump) = (self.offset() as u32, None);
        let place = |label| (*jump.insert(self.place_of(label).unwrap_or(0) as u32)).into();
        let text = self.dialect.registers(mnemonic).line(mnemonic, operands, place);
        self.code.bytes.extend(bytes);
        let size = self.offset() as u32 - offset;
        self.code.rows.push(Row { offset, size, statement: self.statement, text, jump });
    }

    /// `BYTE`, `WORD` and their like.
    pub(crate) fn datum(&mut self, mnemonic: &str, operands: &[Operand], size: usize) -> Outcome {
        let value = match *operands {
            [Operand::Integer(value)] => value,
            [Operand::AddressOf(Address { base: Base::Static(symbol), offset, index: None })]
                if size as i64 == self.dialect.pointer_size() =>
            {
                self.relocate(0, size as u8, ingot_abi::object::reloc::ADDR, Some(symbol), offset);
                0
            }
            _ => return Err(self.mismatch(mnemonic, operands)),
        };
        self.row(mnemonic, operands, self.dialect.bytes_of(value as u64, size));
        Ok(())
    }

    /// `at` counts from the start of the next instruction.
    pub(crate) fn relocate(&mut self, at: i64, size: u8, kind: u16, target: Option<Symbol>, addend: i64) {
        self.code.relocations.push(Relocation { offset: (self.offset() + at) as u32, size, kind, addend, target });
    }

    /// From the next instruction on.
    pub(crate) fn set_depth(&mut self, depth: i64) {
        self.depth = depth;
        self.code.frame_depth.push((self.offset() as u32, depth as i32));
    }

    /// After an instruction that may have moved the stack pointer. The two lists have those that add and subtract.
    pub(crate) fn follow_sp(
        &mut self,
        sp: Register,
        (up, down): (&[&str], &[&str]),
        mnemonic: &str,
        operands: &[Operand],
    ) {
        match *operands {
            [_, .., Operand::Register(to)] if to != sp => {}
            [Operand::Integer(bytes), .., Operand::Register(_)] if up.contains(&mnemonic) && bytes != 0 => {
                self.set_depth(self.depth.wrapping_sub(bytes));
            }
            [Operand::Integer(bytes), .., Operand::Register(_)] if down.contains(&mnemonic) && bytes != 0 => {
                self.set_depth(self.depth.wrapping_add(bytes));
            }
            [_, .., Operand::Register(_)] => self.code.writes_sp = true,
            _ => {}
        }
    }

    /// What `GETCALLERPC` reads.
    pub(crate) fn return_address(&self, link: Register, sp: Register) -> Operand {
        if self.code.is_leaf { link.into() } else { Address::at(sp, 0).into() }
    }

    fn set_pcdata(&mut self, table: usize, value: i32) {
        let offset = self.offset() as u32;
        if self.code.pcdata.len() <= table {
            self.code.pcdata.resize(table + 1, Vec::new());
        }
        let table = &mut self.code.pcdata[table];
        if table.is_empty() {
            table.push((0, -1));
        }
        table.push((offset, value));
    }

    /// Starts the code that grows the stack, which runs as if at the entry.
    pub(crate) fn return_to_entry(&mut self) {
        self.statement = 0;
        self.set_depth(0);
        if self.code.pcdata.len() > STACK_MAP_TABLE {
            self.set_pcdata(STACK_MAP_TABLE, -1);
        }
    }

    /// The address of read-only data that holds the low `size` bytes of a number.
    pub(crate) fn integer(&mut self, value: i64, size: usize) -> Address {
        self.constant('i', value as u64, size)
    }

    /// The same for the bits of a float64, which are rounded for a size of 4.
    pub(crate) fn float(&mut self, bits: u64, size: usize) -> Address {
        self.constant('f', if size == 4 { (f64::from_bits(bits) as f32).to_bits().into() } else { bits }, size)
    }

    fn constant(&mut self, kind: char, bits: u64, size: usize) -> Address {
        let name = format!("${kind}{}.{bits:0digits$x}", 8 * size, digits = 2 * size);
        Address::of(self.data(&name, self.dialect.bytes_of(bits, size).collect()))
    }

    pub(crate) fn data(&mut self, name: &str, bytes: Vec<u8>) -> Symbol {
        let symbol = Symbol { name: name.into(), scope: Scope::File };
        self.code.constants.push((symbol, bytes));
        symbol
    }

    /// The bytes from here to the boundary that a `PCALIGN` asks for.
    pub(crate) fn padding(&mut self, operands: &[Operand]) -> Outcome<usize> {
        match *operands {
            [Operand::Integer(boundary @ 8..=2048)] if boundary.count_ones() == 1 => {
                self.code.align = self.code.align.max(boundary as u32);
                Ok((-self.offset()).rem_euclid(boundary) as usize)
            }
            _ => Err("PCALIGN takes a power of two from $8 to $2048".into()),
        }
    }

    /// Fills the function up with zeros, which no row lists.
    pub(crate) fn pad_end(&mut self, multiple: usize) {
        let Code { bytes, frame_depth, .. } = &mut self.code;
        frame_depth.retain(|change| (change.0 as usize) < bytes.len());
        bytes.resize(bytes.len().next_multiple_of(multiple), 0);
    }

    /// Notes the error, if any, on the current statement.
    fn report(&mut self, outcome: Outcome) {
        self.code.errors.extend(outcome.err().map(|message| (self.statement, message)));
    }

    /// Starts a statement. Gives whether the family has anything to do for it.
    fn begin(&mut self, text: &Text, number: usize) -> bool {
        (self.statement, self.site) = (number, (number, 0));
        self.bind(Label::Statement(number));
        let Statement { mnemonic, operands } = &text.statements[number];
        let outcome = match (mnemonic.as_str(), &operands[..]) {
            ("PCDATA", &[Operand::Integer(table @ 0..MAX_TABLES), Operand::Integer(value)]) => {
                self.set_pcdata(table as usize, value as i32);
                Ok(())
            }
            (
                "FUNCDATA",
                &[
                    Operand::Integer(index @ 0..MAX_TABLES),
                    Operand::Memory(Address { base: Base::Static(symbol), offset: 0, index: None }),
                ],
            ) => self.set_funcdata(text, index as usize, symbol),
            ("PCDATA" | "FUNCDATA", _) => Err(self.mismatch(mnemonic, operands)),
            ("END", []) => Ok(()),
            _ => return true,
        };
        self.report(outcome);
        false
    }

    fn set_funcdata(&mut self, text: &Text, index: usize, symbol: Symbol) -> Outcome {
        let symbol = match (symbol.name.as_str(), index) {
            // No declaration can stand for a function that only this file knows.
            ("go_args_stackmap", 0) if text.symbol.scope == Scope::File => return Ok(()),
            ("go_args_stackmap", 0) => text.derived(".args_stackmap"),
            // Two maps, as the arguments may have, of no bits each.
            ("no_pointers_stackmap", 1) => {
                self.data("$nopointers", self.dialect.bytes_of(2, 4).chain([0; 4]).collect())
            }
            (name @ ("go_args_stackmap" | "no_pointers_stackmap"), _) => {
                return Err(format!("{name} cannot be FUNCDATA ${index}"));
            }
            _ => symbol,
        };
        if self.code.funcdata.len() <= index {
            self.code.funcdata.resize(index + 1, None);
        }
        match self.code.funcdata[index].replace(symbol) {
            Some(_) => Err(format!("FUNCDATA ${index} is given twice")),
            None => Ok(()),
        }
    }

    /// The error for a known instruction with operands that none of its forms takes.
    pub(crate) fn mismatch(&self, mnemonic: &str, operands: &[Operand]) -> String {
        let shown: Vec<String> = operands.iter().map(|it| self.dialect.registers(mnemonic).operand(it)).collect();
        let is_label = |word: &str| word.contains(char::is_lowercase);
        match operands.last() {
            None => format!("{mnemonic} needs operands"),
            Some(Operand::Word(word)) if is_label(word) => format!("`{word}` is no label or register"),
            Some(_) => format!("{mnemonic} cannot take `{}`", shown.join(", ")),
        }
    }

    pub(crate) fn unknown(&self, mnemonic: &str) -> String {
        format!("unknown instruction {mnemonic} on {}", self.dialect.arch)
    }
}

/// Writes one instruction through a family's `instruction`, from operands of any type, and returns its error.
macro_rules! put {
    ($writer:expr, $mnemonic:expr $(, $operand:expr)*) => {{
        let operands = [$(ingot_isa::Operand::from($operand)),*];
        $writer.instruction($mnemonic, &operands)?
    }};
}
pub(crate) use put;
