//! Instructions of every form at the edges of their registers and immediates, each with its meaning in Arm's syntax.

use ingot_ssa::{Op, Ty};
use ingot_targets::{FIRST_TARGET_OP, Folded, Inst, Label, Operand, Reg};
use ingot_targets_testing::Sample;

use crate::emit::{at, folded};
use crate::field;
use crate::regs::{FLOATS, SP, ZR, register};
use crate::table::{self, CONDITIONS, Form, is_wide};

/// Sets of distinct registers that between them set and clear every bit of every field.
const NUMBERS: [[u8; 4]; 3] = [[0, 30, 1, 29], [30, 0, 17, 2], [21, 11, 30, 5]];

/// Every logical immediate of this width, in order.
pub(super) fn masks(bits: u32) -> Vec<i64> {
    let mut masks = Vec::new();
    for period in (1..=bits.ilog2()).map(|log| 1 << log) {
        for ones in 1..period {
            let run = (0..64).filter(|bit| bit % period < ones).fold(0_i64, |run, bit| run | 1 << bit);
            masks.extend((0..period).map(|turn| run.rotate_left(turn) >> (64 - bits)));
        }
    }
    masks.sort_unstable();
    masks
}

pub(super) fn number(reg: Reg) -> u32 {
    register(reg).number.into()
}

/// A register's name in Arm's syntax, as one of `size` bytes.
fn arm(reg: Reg, size: i64) -> String {
    let letter = [['w', 'x'], ['s', 'd']][usize::from(FLOATS.contains(reg))][usize::from(size == 8)];
    match reg {
        SP => "sp".to_owned(),
        _ if size == 16 => format!("q{}", number(reg)),
        ZR => format!("{letter}zr"),
        _ => format!("{letter}{}", number(reg)),
    }
}

/// Makes the samples of one row with one set of registers.
struct Maker<'a> {
    samples: &'a mut Vec<Sample>,
    op: Op,
    name: &'static str,
    ints: [Reg; 4],
    floats: [Reg; 4],
}

pub(super) fn all() -> Vec<Sample> {
    let mut samples = Vec::new();
    for (op, def) in (FIRST_TARGET_OP..).map(Op).zip(table::DEFS) {
        for numbers in NUMBERS {
            let (ints, floats) = (numbers.map(Reg), numbers.map(|number| Reg(33 + number)));
            Maker { samples: &mut samples, op, name: def.name, ints, floats }.row(def.inputs.len());
        }
    }
    samples
}

impl Maker<'_> {
    fn add(&mut self, result: Reg, operands: &[Operand], imm: i64, meaning: String) -> &mut Sample {
        let inst = Inst::new(self.op, Ty::I64, operands).with_result(result).with_imm(imm);
        self.samples.push(Sample::new(inst, meaning));
        self.samples.last_mut().unwrap()
    }

    /// The name without Go's mark of 32 bits.
    fn mnemonic(&self) -> String {
        self.name.trim_end_matches('W').to_lowercase()
    }

    /// A result and `count` operands, all registers of one size.
    fn plain(&mut self, regs: [Reg; 4], count: usize, size: i64, imm: i64, mnemonic: &str, tail: &str) -> &mut Sample {
        let names: Vec<String> = regs[..=count].iter().map(|&reg| arm(reg, size)).collect();
        self.add(regs[0], &regs.map(Operand::Reg)[1..=count], imm, format!("{mnemonic} {}{tail}", names.join(", ")))
    }

    fn row(&mut self, inputs: usize) {
        let size = if is_wide(self.op) { 8 } else { 4 };
        let (ints, mnemonic) = (self.ints, self.mnemonic());
        let [d, n, ..] = ints;
        match *table::form(self.op) {
            Form::Part | Form::Expanded => {}
            Form::Logical if self.op == table::MOVWU => _ = self.plain(ints, 1, 4, 0, "mov", ""),
            Form::Arithmetic => self.alu(size, true),
            Form::Logical => self.alu(size, false),
            Form::Registers => self.registers(size, inputs),
            Form::Float => self.float(inputs),
            Form::Neon => self.samples.extend(super::neon::samples(self.op, inputs, self.floats, n)),
            Form::Shift => {
                self.plain(ints, 2, size, 0, &mnemonic, "");
                for count in [1, 5, 8 * size - 1] {
                    let sample = self.plain(ints, 1, size, 0, &mnemonic, &format!(", #{count}"));
                    sample.inst.operands.push(count.into());
                }
            }
            Form::Bitfield => {
                for (at, width) in [(1, 1), (63, 1), (1, 62), (21, 10)] {
                    let field =
                        if mnemonic.contains('x') { field::new(at, 0, width) } else { field::new(0, at, width) };
                    self.plain(ints, 1, 8, field, &mnemonic, &format!(", #{at}, #{width}"));
                }
            }
            Form::Extract => {
                for count in [1, 8 * size - 1] {
                    self.plain(ints, 2, size, count, "extr", &format!(", #{count}"));
                }
            }
            Form::Conditional => {
                let (regs, size, mnemonic) = match self.op {
                    table::FCSELD => (self.floats, 8, "fcsel"),
                    table::FCSELS => (self.floats, 4, "fcsel"),
                    _ => ([d, n, ZR, ZR], 8, &*mnemonic),
                };
                for (condition, name) in (0..).zip(CONDITIONS) {
                    self.plain(regs, inputs - 1, size, condition, mnemonic, &format!(", {name}"));
                }
            }
            Form::CompareIf => {
                let (size, m) = (size, ints[2]);
                for (condition, name) in (0..).zip(CONDITIONS) {
                    for (second, text) in [(m.into(), arm(m, size)), (Operand::Imm(31), "#31".to_owned())] {
                        let meaning = format!("ccmp {}, {text}, #{}, {name}", arm(n, size), 15 - condition);
                        self.add(Reg::NONE, &[n.into(), second], (15 - condition) << 4 | condition, meaning);
                    }
                }
            }
            Form::Vector => {
                let [d, n, ..] = self.floats;
                let start = if self.op == table::VCNT { "cnt v#.8b" } else { "uaddlv h#" };
                let meaning = format!("{}, v{}.8b", start.replace('#', &number(d).to_string()), number(n));
                self.add(d, &[n.into()], 0, meaning);
            }
            Form::Move => self.moves(),
            Form::Access => self.access(),
            Form::Pair => self.pair(),
            Form::Atomic => self.atomic(),
            Form::Branch => self.branch(),
            Form::Jump => {
                let mnemonic = if self.op == table::JMP { "b" } else { "bl" };
                self.add(Reg::NONE, &[n.into()], 0, format!("{mnemonic}r {}", arm(n, 8))).suits_go =
                    self.op == table::JMP;
                for distance in [-1 << 27, 4, (1 << 27) - 4] {
                    self.add(Reg::NONE, &[Label(0).into()], 0, format!("{mnemonic} #{distance}")).distance = distance;
                }
            }
            Form::Prefetch => {
                for (imm, policy) in [(0, "keep"), (1, "strm")] {
                    let base = self.ints[0];
                    self.add(Reg::NONE, &[base.into()], imm, format!("prfm pldl1{policy}, [{}]", arm(base, 8)));
                }
            }
            Form::Fixed if self.op == table::DMB => _ = self.add(Reg::NONE, &[], 0, "dmb st".to_owned()),
            Form::Fixed => {
                let is_return = self.op == table::RET;
                self.add(Reg::NONE, &[], 0, if is_return { "ret" } else { "nop" }.to_owned()).suits_go = !is_return;
            }
        }
    }

    fn alu(&mut self, size: i64, is_arithmetic: bool) {
        let (mnemonic, [d, n, m, _]) = (self.mnemonic(), self.ints);
        let is_unary = ["neg", "negs", "ngc", "mvn"].contains(&&*mnemonic);
        let result = if ["cmp", "cmn", "tst"].contains(&&*mnemonic) { Reg::NONE } else { d };
        let mut seconds: Vec<(Operand, String)> = vec![(m.into(), arm(m, size))];
        for (kind, name) in (0..).zip(["lsl", "lsr", "asr", "ror"]).take(4 - usize::from(is_arithmetic)) {
            for amount in [1, 8 * size - 1].into_iter().filter(|_| self.op != table::NGC) {
                let operand = folded(table::Shifted, m, field::modifier(kind, amount));
                seconds.push((operand.into(), format!("{}, {name} #{amount}", arm(m, size))));
            }
        }
        if is_arithmetic && !is_unary {
            for (kind, name) in [(0, "uxtb"), (1, "uxth"), (2, "uxtw"), (4, "sxtb"), (5, "sxth"), (6, "sxtw")] {
                let operand = folded(table::Extended, m, field::modifier(kind, kind % 5));
                seconds.push((operand.into(), format!("{}, {name} #{}", arm(m, 4), kind % 5)));
            }
            // The other rows change to their opposites before they are emitted.
            let negative = if matches!(self.op, table::ADDS | table::SUBS) { &[-1, -0xfff000][..] } else { &[] };
            seconds.extend(
                [1, 4095, 4096, 0xfff000].iter().chain(negative).map(|&value| (value.into(), format!("#{value}"))),
            );
        } else if ["and", "orr", "eor", "tst"].contains(&&*mnemonic) {
            let masks =
                masks(8 * size as u32).into_iter().step_by(if mnemonic == "and" && d == Reg(0) { 1 } else { 97 });
            seconds
                .extend(masks.map(|mask| (mask.into(), format!("#{:#x}", mask as u64 & u64::MAX >> (64 - 8 * size)))));
        }
        let mut add = |result: Reg, first: Reg, (second, text): &(Operand, String)| {
            let regs = [result, first].into_iter().filter(|reg| reg.is_some());
            let names: String = regs.map(|reg| format!("{}, ", arm(reg, size))).collect();
            let operands = [first.into(), *second];
            let sample = self.add(result, &operands[usize::from(is_unary)..], 0, format!("{mnemonic} {names}{text}"));
            sample.suits_go = !(is_arithmetic && matches!(second, Operand::Imm(..0)));
        };
        seconds.iter().for_each(|second| add(result, if is_unary { Reg::NONE } else { n }, second));
        if size == 8 && ["add", "sub", "cmp", "subs"].contains(&&*mnemonic) {
            for second in [&seconds[0], &(16.into(), "#16".to_owned())] {
                add(if mnemonic.len() == 3 && result.is_some() { SP } else { result }, SP, second);
            }
        }
    }

    fn registers(&mut self, size: i64, inputs: usize) {
        let (name, ints, floats) = (self.name, self.ints, self.floats);
        let [d, n, m, _] = ints;
        let float_size = |letter| if name[letter..].starts_with('D') { 8 } else { 4 };
        let int_size = if name.contains('W') { 4 } else { 8 };
        let mut unary = |mnemonic: &str, (to, to_size), (from, from_size): (Reg, i64), tail: &str| {
            self.add(to, &[from.into()], 0, format!("{mnemonic} {}, {}{tail}", arm(to, to_size), arm(from, from_size)));
        };
        match name {
            "MOVBU" => unary("ubfx", (d, 8), (n, 8), ", #0, #8"),
            "MOVHU" => unary("ubfx", (d, 8), (n, 8), ", #0, #16"),
            "MOVB" | "MOVH" | "MOVW" => unary(&name.replace("MOV", "sxt"), (d, 8), (n, 4), ""),
            "FCVTSD" | "FCVTDS" => unary("fcvt", (floats[0], float_size(5)), (floats[1], float_size(4)), ""),
            _ if name.starts_with("FCVTZ") => unary(&name[..6], (d, int_size), (floats[1], float_size(6)), ""),
            _ if name.contains("CVTF") => unary(&name[..5], (floats[0], float_size(name.len() - 1)), (n, int_size), ""),
            "SMULL" | "UMULL" => {
                self.add(d, &[n.into(), m.into()], 0, format!("{name} {}, {}, {}", arm(d, 8), arm(n, 4), arm(m, 4)));
            }
            "ADC" | "ADCS" | "SBC" | "SBCS" => _ = self.plain([d, n, ZR, ZR], 2, size, 0, name, ""),
            _ => _ = self.plain(ints, inputs, size, 0, &self.mnemonic(), ""),
        }
    }

    fn float(&mut self, inputs: usize) {
        let [_, n, m, _] = self.floats;
        for (ty, size) in [(Ty::F32, 4), (Ty::F64, 8)] {
            if self.op != table::FCMP {
                self.plain(self.floats, inputs, size, 0, self.name, "").inst.ty = ty;
                continue;
            }
            for (second, text) in [(m.into(), arm(m, size)), (0.into(), "#0.0".to_owned())] {
                self.add(Reg::NONE, &[n.into(), second], 0, format!("fcmp {}, {text}", arm(n, size))).inst.ty = ty;
            }
        }
    }

    fn moves(&mut self) {
        let ([d, n, ..], [f, g, ..]) = (self.ints, self.floats);
        if self.op == table::MOVD {
            for (to, from) in [(d, n), (SP, n), (d, SP), (d, ZR)] {
                self.plain([to, from, ZR, ZR], 1, 8, 0, "mov", "");
            }
            for value in [0x1234, -0x1235, 0x1234_0000_0000_0000, 0x5555_5555_5555_5555] {
                self.add(d, &[value.into()], 0, format!("mov {}, #{value}", arm(d, 8)));
            }
            return;
        }
        let size = if self.op == table::FMOVD { 8 } else { 4 };
        for (to, from) in [(f, g), (f, n), (d, g), (f, ZR)] {
            self.plain([to, from, ZR, ZR], 1, size, 0, "fmov", "");
        }
        for value in [0.125, 1.0, 1.9375, 2.125, -31.0_f64] {
            let bits = if size == 8 { value.to_bits() as i64 } else { (value as f32).to_bits().into() };
            self.add(f, &[bits.into()], 0, format!("fmov {}, #{value:?}", arm(f, size)));
        }
    }

    /// A load or a store of `values`.
    fn transfer(&mut self, size: i64, values: &[Reg], address: Folded, start: String) {
        let (base, imm) = (arm(address.regs[0], 8), address.imm);
        let place = match address.op {
            table::AtNext => format!("[{base}, #{imm}]!"),
            table::AtThenNext => format!("[{base}], #{imm}"),
            table::AtIndex if imm == 0 => format!("[{base}, {}]", arm(address.regs[1], 8)),
            table::AtIndex => format!("[{base}, {}, lsl #{imm}]", arm(address.regs[1], 8)),
            _ => format!("[{base}, #{imm}]"),
        };
        let is_store = matches!(self.op, table::STR | table::STP);
        let sample = self.add(Reg::NONE, &[address.into()], size, format!("{start}, {place}"));
        // Go's assembler lacks this form.
        sample.suits_go &= !(size == 16 && address.op == table::AtIndex);
        let inst = &mut sample.inst;
        if is_store {
            inst.operands.extend(values.iter().map(|&value| Operand::Reg(value)));
        } else {
            inst.results[..values.len()].copy_from_slice(values);
        }
    }

    fn access(&mut self) {
        let [value, base, index, _] = self.ints;
        let mut kinds =
            vec![(1, value, "b"), (2, value, "h"), (4, value, if self.op == table::LDRS { "w" } else { "" })];
        if self.op != table::LDRS {
            kinds.extend([(8, value, ""), (8, ZR, ""), (4, self.floats[0], ""), (8, self.floats[0], "")]);
            kinds.push((16, self.floats[0], ""));
        }
        for (size, value, suffix) in kinds {
            let indexed = |shift| Folded { regs: [base, index], ..folded(table::AtIndex, base, shift) };
            let mut addresses = vec![indexed(0), indexed(i64::ilog2(size).into()), at(SP, 8)];
            addresses.extend([0, -256, 255, 4095 * size].map(|offset| at(base, offset)));
            addresses.extend([folded(table::AtNext, SP, -256), folded(table::AtThenNext, base, 255)]);
            for address in addresses {
                let name = arm(value, if self.op == table::LDRS { 8 } else { size });
                self.transfer(size, &[value], address, format!("{}{suffix} {name}", self.name));
            }
        }
    }

    fn pair(&mut self) {
        let base = self.ints[2];
        let kinds = [(self.ints, 4), (self.ints, 8), (self.floats, 4), (self.floats, 8), (self.floats, 16)];
        for (regs, size) in kinds.into_iter().take(if self.op == table::LDPSW { 1 } else { 5 }) {
            let width = if self.op == table::LDPSW { 8 } else { size };
            let mut addresses = vec![at(base, -64 * size), at(base, 63 * size), at(SP, 0)];
            addresses.extend([table::AtNext, table::AtThenNext].map(|mode| folded(mode, base, 16)));
            for address in addresses {
                let start = format!("{} {}, {}", self.name, arm(regs[0], width), arm(regs[1], width));
                self.transfer(size, &regs[..2], address, start);
            }
        }
    }

    fn atomic(&mut self) {
        let [result, base, value, _] = self.ints;
        for (size, suffix) in [(1, "b"), (2, "h"), (4, ""), (8, "")] {
            let (r, v) = (arm(result, size), arm(value, size));
            let (result, count, registers) = match self.op {
                table::LDAR | table::LDAXR => (result, 1, r),
                table::STLR => (Reg::NONE, 2, v),
                table::STLXR => (result, 2, format!("{}, {v}", arm(result, 4))),
                table::CASAL => (result, 2, format!("{r}, {v}")),
                _ => (result, 2, format!("{v}, {r}")),
            };
            let meaning = format!("{}{suffix} {registers}, [{}]", self.name.replace("LDOR", "LDSET"), arm(base, 8));
            self.add(result, &[base.into(), value.into()][..count], size, meaning);
        }
    }

    fn branch(&mut self) {
        let (tested, mnemonic, label) = (self.ints[0], self.mnemonic(), Operand::Label(Label(0)));
        let (reach, starts): (i64, Vec<(i64, String)>) = match self.op {
            table::B => (1 << 20, (0..).zip(CONDITIONS.map(|name| format!("b.{name}"))).collect()),
            table::TBZ | table::TBNZ => {
                (1 << 15, [0, 31, 32, 63].map(|bit| (bit, format!("{mnemonic} {}, #{bit},", arm(tested, 8)))).into())
            }
            _ => (
                1 << 20,
                vec![(0, format!("{mnemonic} {},", arm(tested, if self.name.ends_with('W') { 4 } else { 8 })))],
            ),
        };
        for (imm, start) in starts {
            for distance in [-reach, 4, reach - 4] {
                let operands = &[tested.into(), label][usize::from(self.op == table::B)..];
                let sample = self.add(Reg::NONE, operands, imm, format!("{start} #{distance}"));
                sample.distance = distance;
                assert!(crate::expand::reaches(&sample.inst, distance) && !crate::expand::reaches(&sample.inst, reach));
            }
        }
    }
}
