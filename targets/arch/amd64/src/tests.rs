//! Every row of the instruction table, at the edges of its operands, against an independent decoder.

mod packed;

use iced_x86::{Decoder, DecoderOptions, Instruction, OpKind, Register};
use ingot_ssa::{Op, Symbol, SymbolKind, Ty};
use ingot_targets::{Encoder, Folded, Inst, Label, Operand, Reg, RelocKind};
use ingot_targets_testing::{check_long_branches, check_random_functions};

use crate::AMD64;
use crate::regs::{CX, SP, xmm};
use crate::x86::{self, Encoding, ROWS, Size, VexOrder, cc};
use crate::{MACHINE, encode::encode, table, text::text};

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
    let row = x86::row(op);
    let is_float = |part: &str| row.size == Size::Scalar || row.name.contains(part);
    let all_vector = ["PS", "PAND", "POR", "PXOR", "UCOMIS", "ROUND", "VFMADD", "AES"].into_iter().any(is_float);
    let vector_reg = all_vector || row.name.ends_with("2SS") || row.name.ends_with("2SD");
    let reg = registers(vector_reg || [x86::MOV_TO_VECTOR, x86::MOV_FROM_VECTOR].contains(&op));
    let other = registers(all_vector || row.name.contains("SS2") || row.name.contains("SD2"));
    let any = [other, addresses()].concat();
    let imm = constants(&[0, 1, -1, 127, -128, 128, -32768, 32768, i32::MAX.into(), i32::MIN.into()], ty);
    let count = constants(&[1, 2, 7], ty);
    let label = vec![Label(0).into()];
    match row.encoding {
        Encoding::Bytes(_) => vec![vec![]],
        _ if op == x86::LOAD_G => vec![vec![vec![MACHINE.at(Reg::NONE, 0).into()], reg]],
        _ if op == x86::LEA || op == x86::MOVBE_LOAD => vec![vec![addresses(), reg]],
        _ if op == x86::MOVBE_STORE || op == x86::XCHG => vec![vec![reg, addresses()]],
        _ if op == x86::CMP => vec![vec![any.clone(), imm], vec![any, reg.clone()], vec![reg, addresses()]],
        _ if op == x86::PINSRQ => vec![vec![count, any, registers(true)]],
        _ if row.name.starts_with("ROUND") => vec![vec![count, any, reg]],
        Encoding::Arithmetic(_) => vec![vec![imm, any.clone()], vec![reg.clone(), any], vec![addresses(), reg]],
        Encoding::Move => vec![
            vec![imm, any.clone()],
            vec![constants(&[1 << 31, i64::MIN], ty), reg.clone()],
            vec![reg.clone(), any],
            vec![addresses(), reg],
        ],
        Encoding::Test => vec![vec![imm, any.clone()], vec![reg, any]],
        Encoding::Unary(..) | Encoding::Set => vec![vec![any]],
        Encoding::Shift(_) => vec![vec![count, any.clone()], vec![vec![CX.into()], any]],
        Encoding::ShiftDouble(_) => vec![vec![vec![CX.into()], reg, any]],
        Encoding::Bit(_) => vec![vec![count, any.clone()], vec![reg, any]],
        Encoding::Load(..) | Encoding::ConditionalMove | Encoding::Vex(.., VexOrder::Extended(_)) => {
            vec![vec![any, reg]]
        }
        Encoding::Store(..) => vec![vec![reg, any]],
        Encoding::MultiplyConstant => vec![vec![imm, any, reg]],
        Encoding::InOpcode(_) => vec![vec![reg]],
        Encoding::Padding | Encoding::Prefetch(_) => vec![vec![addresses()]],
        Encoding::Branch => vec![vec![label]],
        Encoding::Jump => vec![vec![label], vec![any]],
        Encoding::Call => vec![vec![reg]],
        Encoding::Vex(.., VexOrder::MemoryFirst) => vec![vec![any, reg.clone(), reg]],
        Encoding::Vex(.., VexOrder::MemorySecond) => vec![vec![reg.clone(), any, reg]],
    }
}

fn sizes(op: Op) -> &'static [Ty] {
    match (x86::row(op).size, x86::row(op).encoding) {
        (Size::Scalar, _) => &[Ty::F32, Ty::F64],
        (_, Encoding::Branch | Encoding::Jump) => &[x86::SHORT, Ty::I32],
        (Size::Plain | Size::Wide, _) => &[Ty::I32],
        _ if [x86::XCHG, x86::XADD, x86::CMPXCHG].contains(&op) => &[Ty::I8, Ty::I32, Ty::I64],
        (_, Encoding::Arithmetic(_) | Encoding::Test | Encoding::Move | Encoding::Unary(..) | Encoding::Shift(_)) => {
            &[Ty::I8, Ty::I16, Ty::I32, Ty::I64]
        }
        (_, Encoding::Padding) => &[Ty::I16, Ty::I32],
        (_, Encoding::ConditionalMove) => &[Ty::I16, Ty::I32, Ty::I64],
        _ => &[Ty::I32, Ty::I64],
    }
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
    const CONDITIONS: [&str; 16] =
        ["O", "NO", "B", "AE", "E", "NE", "BE", "A", "S", "NS", "P", "NP", "L", "GE", "LE", "G"];
    let intel = format!("{:?}", decoded.mnemonic()).to_uppercase();
    let letter = |index: u32| {
        let is_register = decoded.op_kind(index) == OpKind::Register;
        let size = if is_register { decoded.op_register(index).size() } else { decoded.memory_size().size() };
        ["B", "W", "L", "Q", "X"][size.max(1).trailing_zeros() as usize]
    };
    let condition =
        |prefix: &str| Some(cc::NAMES[CONDITIONS.iter().position(|&c| Some(c) == intel.strip_prefix(prefix))?]);
    let name = match &intel[..] {
        "NOP" if decoded.op_count() == 0 => return "XCHGL AX, AX".to_owned(),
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
fn text_and_bytes_agree_with_an_independent_decoder() {
    let mut checked = 0;
    // The two prefixes are no instructions by themselves.
    for op in (0..ROWS.len() as u16).map(Op).filter(|op| ![x86::LOCK, x86::REP].contains(op)) {
        for (&ty, form) in sizes(op).iter().flat_map(|ty| forms(op, *ty).into_iter().map(move |form| (ty, form))) {
            for mut number in 0..form.iter().map(Vec::len).product() {
                let mut choose = |choices: &Vec<Operand>| {
                    let choice = choices[number % choices.len()];
                    number /= choices.len();
                    choice
                };
                let inst = Inst::new(op, ty, &form.iter().map(&mut choose).collect::<Vec<_>>()).with_imm(checked % 16);
                let mut out = Encoder { distance: [-126, 129][checked as usize % 2], ..Encoder::default() };
                encode(&inst, &mut out);
                let decoded = Decoder::new(64, &out.bytes, DecoderOptions::NONE).decode();
                assert_eq!((go_text(&decoded, &out), decoded.len()), (text(&inst), out.bytes.len()));
                checked += 1;
            }
        }
    }
    assert!(checked > 100_000);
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
