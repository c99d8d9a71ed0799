//! Every vector instruction, in each encoding and width, against a decoder and Go's assembler.

use iced_x86::{Decoder, DecoderOptions, EncodingKind};
use ingot_ssa::{Op, Ty};
use ingot_targets::{Encoder, Inst, Operand};
use ingot_targets_testing::{Sample, agree_with_go};

use super::{addresses, go_operand, has_symbol, registers};
use crate::AMD64;
use crate::lines::{encode, text};
use crate::packed::{self, FIRST, ROWS, Row, Shape, VEX};

/// For each operand, what it may be.
fn operands(op: Op, row: &Row, has_vex: bool) -> Vec<Vec<Operand>> {
    let (vector, int) = (registers(true), registers(false));
    let any = [vector.clone(), addresses()].concat();
    let mut operands = match row.shape {
        _ if op == packed::MOVQ => vec![int, vector.clone()],
        _ if op == packed::MOVQ_STORE || op == packed::PMOVMSKB => vec![vector.clone(), int],
        Shape::Bare => vec![],
        Shape::StoreIf => vec![vector.clone(), vector.clone(), addresses()],
        Shape::Extract => vec![vector.clone(), any],
        Shape::Shift => vec![vector.clone()],
        Shape::Blend => vec![vector.clone(), any, vector.clone()],
        _ => vec![any, vector.clone()],
    };
    if has_vex && matches!(row.shape, Shape::Binary | Shape::WithHalf | Shape::Blend | Shape::Shift) {
        operands.push(vector);
    }
    if row.has_byte {
        operands.insert(0, [0, 1, 2, 3].map(Operand::Imm).to_vec());
    }
    operands
}

fn samples() -> Vec<Inst> {
    let (mut samples, mut random) = (Vec::new(), fastrand::Rng::with_seed(1));
    for (op, row) in (FIRST..).map(Op).zip(ROWS) {
        let is_only_wide = [packed::EXTRACTI128, packed::INSERTI128, packed::PERMQ].contains(&op);
        let is_never_wide = [packed::MOVQ, packed::MOVQ_STORE, packed::ZEROUPPER].contains(&op);
        let forms = [(Ty::V128, 0, row.level < 3), (Ty::V128, VEX, !is_only_wide), (Ty::V256, VEX, !is_never_wide)];
        for (width, encoding, _) in forms.into_iter().filter(|form| form.2) {
            let choices = operands(op, row, encoding == VEX);
            for _ in 0..60 {
                let chosen: Vec<Operand> = choices.iter().map(|choice| choice[random.usize(..choice.len())]).collect();
                samples.push(Inst::new(op, width, &chosen).with_imm(encoding));
                if op == packed::MOVDQU {
                    samples.push(Inst::new(op, width, &[chosen[1], chosen[0]]).with_imm(encoding));
                }
            }
        }
    }
    samples
}

#[test]
fn bytes_decode_as_the_row_and_the_operands() {
    for inst in samples() {
        let mut out = Encoder::default();
        encode(&inst, &mut out);
        let decoded = Decoder::new(64, &out.bytes, DecoderOptions::NONE).decode();
        let (row, text) = (packed::row(inst.op).unwrap(), text(&inst));
        let name = format!("{}{}", if inst.imm == VEX { "V" } else { "" }, row.name);
        let found = (format!("{:?}", decoded.mnemonic()).to_uppercase(), decoded.len());
        assert_eq!(found, (name, out.bytes.len()), "{text}");
        assert_eq!(decoded.encoding() == EncodingKind::VEX, inst.imm == VEX, "{text}");
        let mut operands: Vec<_> =
            (0..decoded.op_count()).rev().map(|index| go_operand(&decoded, index, &out)).collect();
        if text.starts_with("CMPP") {
            operands.rotate_left(1);
        }
        assert_eq!(operands.join(", "), text.split_once(' ').map_or("", |parts| parts.1), "{text}");
    }
}

#[test]
fn gos_assembler_makes_the_same_bytes_of_the_text() {
    let suitable = samples().into_iter().filter(|inst| !has_symbol(inst));
    let samples: Vec<Sample> = suitable.step_by(5).map(|inst| Sample::new(inst, "")).collect();
    agree_with_go(&AMD64, 2, &[], &samples, |text| text);
}
