//! Every row of the instruction table, at the edges of its operands, against a decoder and Go's assembler.

mod packed;

use iced_x86::{Decoder, DecoderOptions, Instruction, OpKind, Register};
use ingot_isa::amd64::CONDITIONS;
use ingot_ssa::{Op, Symbol, SymbolKind, Ty};
use ingot_targets::{Encoder, Folded, Inst, Label, Operand, Reg, RelocKind};
use ingot_targets_testing::{Sample, agree_with_go, check_long_branches, check_random_functions};

use crate::AMD64;
use crate::lines::{encode, text};
use crate::regs::{CX, SP, xmm};
use crate::x86::{self, ROWS};
use crate::{MACHINE, table};

const EDGE_REGISTERS: [u8; 9] = [0, 3, 4, 5, 7, 8, 12, 13, 15];

fn registers(is_vector: bool) -> Vec<Operand> {
    EDGE_REGISTERS.map(|number| if is_vector { xmm(number) } else { Reg(number) }.into()).to_vec()
}

fn addresses() -> Vec<Operand> {
    let mut all = vec![MACHINE.at_symbol(Symbol::external("v", SymbolKind::Variable), 24).into()];
    for base in EDGE_REGISTERS.map(Reg) {
        for imm in [0, 127, -128, 128, i32::MAX.into(), i32::MIN.into()] {
            all.push(MACHINE.at(base, imm).into());
        }
        let indexes = EDGE_REGISTERS.map(Reg).into_iter().filter(|&index| index != SP);
        for (index, op) in indexes.zip([table::Idx1, table::Idx2, table::Idx4, table::Idx8].into_iter().cycle()) {
            all.push(Folded { op, regs: [base, index], imm: i64::from(index.0 % 3) * 100, symbol: None }.into());
        }
    }
    all
}

fn constants(values: &[i64], ty: Ty) -> Vec<Operand> {
    values.iter().filter(|&&value| ty.normalize(value) == value).map(|&value| value.into()).collect()
}

/// The kinds of operands that a row takes, as lists of choices.
fn forms(op: Op, ty: Ty) -> Vec<Vec<Vec<Operand>>> {
    use x86::*;
    let (name, ending) = ROWS[op.index()];
    let is_float = |part: &str| ending == Ending::Precision || name.contains(part);
    let all_vector = ["PS", "PAND", "POR", "PXOR", "UCOMIS", "ROUND", "VFMADD", "AES"].into_iter().any(is_float);
    let reg = registers(all_vector || name.ends_with("2SS") || name.ends_with("2SD"));
    let other = registers(all_vector || name.contains("SS2") || name.contains("SD2"));
    let any = [other, addresses()].concat();
    let imm = constants(&[0, 1, -1, 127, -128, 128, -32768, 32768, i32::MAX.into(), i32::MIN.into()], ty);
    let (count, by_cx, label) = (constants(&[1, 2, 7], ty), vec![CX.into()], vec![Label(0).into()]);
    let (load, store) = (vec![addresses(), reg.clone()], vec![reg.clone(), addresses()]);
    match op {
        CDQ | CQO | RET | MOVSQ | STOSQ => vec![vec![]],
        LOAD_G => vec![vec![vec![MACHINE.at(Reg::NONE, 0).into()], reg]],
        LEA => vec![load],
        MOVBE => vec![load, store],
        XCHG => vec![store],
        CMP => vec![vec![any.clone(), imm], vec![any, reg], store],
        PINSRQ => vec![vec![count, any, registers(true)]],
        ROUNDSS | ROUNDSD => vec![vec![count, any, reg]],
        ADD | OR | ADC | SBB | AND | SUB | XOR => vec![vec![imm, any.clone()], vec![reg, any], load],
        MOV => {
            let vectors = if ty.size() >= 4 { registers(true) } else { Vec::new() };
            let wide = vec![constants(&[1 << 31, i64::MIN], ty), reg.clone()];
            let (to_vector, from_vector) = (vec![reg.clone(), vectors.clone()], vec![vectors, reg.clone()]);
            vec![vec![imm, any.clone()], wide, vec![reg, any], load, to_vector, from_vector]
        }
        TEST => vec![vec![imm, any.clone()], vec![reg, any]],
        IMUL => vec![vec![any.clone()], vec![any, reg]],
        INC | DEC | NOT | NEG | MUL | DIV | IDIV | SET => vec![vec![any]],
        SHL | SHR if ty.size() >= 4 => vec![vec![[count, by_cx.clone()].concat(), any.clone()], vec![by_cx, reg, any]],
        ROL | ROR | RCR | SHL | SHR | SAR => vec![vec![[count, by_cx].concat(), any]],
        BT | BTS | BTR | BTC => vec![vec![count, any.clone()], vec![reg, any]],
        XADD | CMPXCHG => vec![vec![reg, any]],
        MOVS | MOVUPS => vec![vec![any, reg], store],
        IMUL3 => vec![vec![imm, any, reg]],
        BSWAP | PUSHQ | POPQ | CALL => vec![vec![reg]],
        LONG_NOP | PREFETCHNTA | PREFETCHT0 => vec![vec![addresses()]],
        J => vec![vec![label]],
        JMP => vec![vec![label], vec![any]],
        ANDN | VFMADD231SS | VFMADD231SD => vec![vec![any, reg.clone(), reg]],
        SHLX | SARX | SHRX => vec![vec![reg.clone(), any, reg]],
        _ => vec![vec![any, reg]],
    }
}

fn sizes(op: Op) -> &'static [Ty] {
    use x86::*;
    match (ROWS[op.index()].1, op) {
        (Ending::Precision, _) => &[Ty::F32, Ty::F64],
        (_, J | JMP) => &[SHORT, Ty::I32],
        (Ending::Nothing | Ending::Condition, _) => &[Ty::I32],
        (_, XCHG | XADD | CMPXCHG) => &[Ty::I8, Ty::I32, Ty::I64],
        (_, ADD | OR | ADC | SBB | AND | SUB | XOR | CMP | TEST | MOV | INC | DEC | NOT | NEG | MUL | DIV | IDIV)
        | (_, ROL | ROR | RCR | SHL | SHR | SAR) => &[Ty::I8, Ty::I16, Ty::I32, Ty::I64],
        (_, LONG_NOP) => &[Ty::I16, Ty::I32],
        (_, CMOV | MOVBE) => &[Ty::I16, Ty::I32, Ty::I64],
        _ => &[Ty::I32, Ty::I64],
    }
}

/// Every choice of operands, for each row but the two prefixes.
fn samples() -> Vec<Inst> {
    let mut samples = Vec::new();
    for op in (0..ROWS.len() as u16).map(Op).filter(|op| ![x86::LOCK, x86::REP].contains(op)) {
        for (&ty, form) in sizes(op).iter().flat_map(|ty| forms(op, *ty).into_iter().map(move |form| (ty, form))) {
            for mut number in 0..form.iter().map(Vec::len).product() {
                let choose = |choices: &Vec<Operand>| {
                    let choice = choices[number % choices.len()];
                    number /= choices.len();
                    choice
                };
                let operands: Vec<_> = form.iter().map(choose).collect();
                samples.push(Inst::new(op, ty, &operands).with_imm(samples.len() as i64 % 16));
            }
        }
    }
    samples
}

fn has_symbol(inst: &Inst) -> bool {
    inst.operands.iter().any(|operand| matches!(operand, Operand::Folded(address) if address.symbol.is_some()))
}

fn go_register(register: Register) -> String {
    match (format!("{register:?}"), register.size(), register.number()) {
        (_, 16, number) => format!("X{number}"),
        (_, 32, number) => format!("Y{number}"),
        (name, 1, _) if name.len() == 2 => name,
        (name, 1, _) => format!("{}B", &name[..name.len() - 1]),
        (_, _, number @ 8..) => format!("R{number}"),
        (name, ..) => name[name.len() - 2..].to_owned(),
    }
}

fn go_operand(decoded: &Instruction, index: u32, out: &Encoder) -> String {
    match decoded.op_kind(index) {
        OpKind::Register => go_register(decoded.op_register(index)),
        OpKind::NearBranch64 => (decoded.near_branch64() as i64 - out.distance).to_string(),
        OpKind::Memory if decoded.segment_prefix() == Register::FS => {
            assert_eq!(
                (out.relocs[0].kind, out.relocs[0].offset as usize),
                (RelocKind::ThreadLocal, decoded.len() - 4)
            );
            "(TLS)".to_owned()
        }
        OpKind::Memory if decoded.is_ip_rel_memory_operand() => {
            let reloc = out.relocs[0];
            let offset = reloc.addend + decoded.len() as i64 - i64::from(reloc.offset + 4);
            format!("{}{offset:+}(SB)", reloc.target.unwrap())
        }
        OpKind::Memory => {
            let offset = Some(decoded.memory_displacement64() as i64).filter(|&offset| offset != 0);
            let index = Some(decoded.memory_index()).filter(|&index| index != Register::None);
            let index = index.map(|index| format!("({}*{})", go_register(index), decoded.memory_index_scale()));
            let offset = offset.map(|offset| offset.to_string()).unwrap_or_default();
            format!("{offset}({}){}", go_register(decoded.memory_base()), index.unwrap_or_default())
        }
        OpKind::Immediate8 => format!("${}", decoded.immediate8() as i8),
        OpKind::Immediate16 => format!("${}", decoded.immediate16() as i16),
        OpKind::Immediate32 => format!("${}", decoded.immediate32() as i32),
        _ => format!("${}", decoded.immediate(index) as i64),
    }
}

/// The decoded instruction in Go's spelling.
fn go_text(decoded: &Instruction, out: &Encoder) -> String {
    let intel = format!("{:?}", decoded.mnemonic()).to_uppercase();
    let letter = |index: u32| {
        let is_register = decoded.op_kind(index) == OpKind::Register;
        let size = if is_register { decoded.op_register(index).size() } else { decoded.memory_size().size() };
        ["B", "W", "L", "Q", "X"][size.max(1).trailing_zeros() as usize]
    };
    let condition = |prefix: &str| Some(CONDITIONS.iter().find(|it| Some(it.1) == intel.strip_prefix(prefix))?.0);
    let name = match &intel[..] {
        "MOVSQ" | "STOSQ" | "CDQ" | "CQO" | "RET" => return intel,
        "MOVZX" | "MOVSX" | "MOVSXD" => format!("MOV{}{}{}", letter(1), letter(0), &intel[3..5]),
        "MOVD" => "MOVL".to_owned(),
        "SHLD" | "SHRD" => format!("{}{}", &intel[..3], letter(0)),
        "IMUL" if decoded.op_count() == 3 => format!("IMUL3{}", letter(0)),
        "CVTSI2SS" | "CVTSI2SD" => intel.replace('I', letter(1)),
        "CVTTSS2SI" | "CVTTSD2SI" => intel.replace('I', letter(0)),
        _ if condition("CMOV").is_some() => format!("CMOV{}{}", letter(0), condition("CMOV").unwrap()),
        _ if condition("SET").is_some() => format!("SET{}", condition("SET").unwrap()),
        _ if condition("J").is_some() => format!("J{}", condition("J").unwrap()),
        "JMP" | "CALL" | "MOVQ" | "PREFETCHNTA" | "PREFETCHT0" => intel.clone(),
        _ if (0..decoded.op_count()).any(|index| decoded.op_register(index).is_xmm()) => intel.clone(),
        _ => format!("{intel}{}", letter(0)),
    };
    let mut operands: Vec<_> = (0..decoded.op_count()).map(|index| go_operand(decoded, index, out)).collect();
    if matches!(&intel[..], "SHLD" | "SHRD") {
        operands[2] = operands[2].replace("CL", "CX");
    }
    if intel != "CMP" {
        operands.reverse();
    }
    format!("{name} {}", operands.join(", "))
}

#[test]
fn text_and_bytes_agree_with_a_decoder() {
    let samples = samples();
    assert!(samples.len() > 100_000);
    for (inst, distance) in samples.iter().zip([-126, 129].into_iter().cycle()) {
        let mut out = Encoder { distance, ..Encoder::default() };
        encode(inst, &mut out);
        let decoded = Decoder::new(64, &out.bytes, DecoderOptions::NONE).decode();
        assert_eq!((go_text(&decoded, &out), decoded.len()), (text(inst), out.bytes.len()));
    }
}

#[test]
fn gos_assembler_makes_the_same_bytes_of_the_text() {
    // It changes the frame for the first four, picks the width of a constant's move by itself, and lacks SPB.
    let suits_go = |inst: &Inst| match (inst.op, &inst.operands[..]) {
        (x86::PUSHQ | x86::POPQ | x86::RET | x86::LOAD_G, _) => false,
        (x86::MOV, [Operand::Imm(_), Operand::Reg(_)]) if inst.ty == Ty::I64 => false,
        _ => !has_symbol(inst) && inst.label().is_none() && !text(inst).contains("SPB"),
    };
    let samples: Vec<_> = samples().into_iter().filter(suits_go).step_by(7).map(|it| Sample::new(it, "")).collect();
    agree_with_go(&AMD64, 2, &[], &samples, |text| text);
}

#[test]
fn what_is_recalled_is_what_would_be_encoded() {
    let samples = samples();
    let [mut fresh, mut recalled] = [(); 2].map(|()| Encoder::default());
    for inst in samples.chunks(500).flat_map(|chunk| chunk.iter().chain(chunk)) {
        encode(inst, &mut fresh);
        crate::target(1).encode(inst, &mut recalled);
    }
    assert!(fresh.bytes == recalled.bytes && fresh.relocs == recalled.relocs);
}

#[test]
fn padding_has_the_length_that_is_asked_for() {
    for bytes in 0..64 {
        let (mut asm, mut out) = (ingot_targets::Asm::default(), Encoder::default());
        crate::target(1).pad(&mut asm, bytes);
        asm.instructions().for_each(|inst| encode(inst, &mut out));
        assert_eq!(out.bytes.len(), bytes as usize);
        let decoded = Decoder::new(64, &out.bytes, DecoderOptions::NONE);
        assert!(decoded.into_iter().all(|it| it.mnemonic() == iced_x86::Mnemonic::Nop));
    }
}

#[test]
fn prefixes_apply_to_the_next_instruction() {
    let decode = |insts: [Inst; 2]| {
        let mut out = Encoder::default();
        insts.iter().for_each(|inst| encode(inst, &mut out));
        Decoder::new(64, &out.bytes, DecoderOptions::NONE).decode()
    };
    let bare = |op| Inst::new(op, Ty::I32, &[]);
    assert!(decode([bare(x86::LOCK), Inst::new(x86::XADD, Ty::I64, &[CX.into(), addresses()[1]])]).has_lock_prefix());
    assert!(decode([bare(x86::REP), bare(x86::MOVSQ)]).has_rep_prefix());
}

#[test]
fn random_functions_compute_what_their_operations_define() {
    for level in [0, 2] {
        check_random_functions(&AMD64, level, 4000);
    }
}

#[test]
fn branches_reach_across_long_functions() {
    check_long_branches(&AMD64, (10..24).chain([5_000]));
}
