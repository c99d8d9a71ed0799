//! Each vector instruction at each size of lane, with its meaning in Arm's syntax.

use ingot_ssa::{Op, Ty};
use ingot_targets::{Inst, Operand, Reg};
use ingot_targets_testing::Sample;

use super::samples::number;
use crate::neon::{Choice, Instruction, ROWS, Shape};

/// Those that Go 1.26's assembler knows, at every size.
const KNOWN_TO_GO: [&str; 22] = [
    "AND", "ORR", "EOR", "BSL", "CNT", "TBL", "EXT", "MOVI", "DUP", "ADD", "SUB", "UMAX", "UMIN", "CMEQ", "ADDP",
    "UZP1", "ZIP1", "SHL", "USHR", "UXTL", "UXTL2", "FMLA",
];

fn lanes_of(instruction: Instruction, shape: Shape) -> &'static [u32] {
    use Instruction::*;
    match shape {
        _ if matches!(instruction, MUL | SMAX | SMIN | UMAX | UMIN | UMAXP) => &[1, 2, 4],
        Shape::Bytes | Shape::Table | Shape::Extract | Shape::Zero => &[1],
        Shape::Extend | Shape::Long | Shape::Pairs => &[1, 2, 4],
        Shape::Narrow => &[2, 4, 8],
        Shape::Float => &[4, 8],
        Shape::FloatLong => &[4],
        Shape::FloatNarrow => &[8],
        _ => &[1, 2, 4, 8],
    }
}

/// For the row of the table that has so many inputs.
pub(super) fn samples(op: Op, inputs: usize, [d, n, m, _]: [Reg; 4], int: Reg) -> Vec<Sample> {
    let mut samples = Vec::new();
    for &(instruction, name, shape, sources) in ROWS {
        let is_tied = matches!(instruction, Instruction::BSL | Instruction::FMLA);
        for &lane in lanes_of(instruction, shape).iter().filter(|_| sources + usize::from(is_tied) == inputs) {
            let constants = match shape {
                Shape::Left | Shape::Right => vec![1, 8 * lane - 1],
                Shape::Extract => vec![1, 8, 15],
                _ => vec![0],
            };
            for constant in constants {
                let operands = [d, if shape == Shape::FromInteger { int } else { n }, m].map(Operand::Reg);
                let choice = Choice { instruction, lane, number: constant };
                let inst = Inst::new(op, Ty::V128, &operands[usize::from(!is_tied)..=sources]);
                let meaning = meaning(name, shape, choice, [d, n, m, int].map(number), sources);
                let sample = Sample::new(inst.with_result(d).with_imm(choice.pack()), meaning);
                samples.push(Sample { suits_go: KNOWN_TO_GO.contains(&name), ..sample });
            }
        }
    }
    samples
}

fn meaning(
    name: &str,
    shape: Shape,
    Choice { lane, number, .. }: Choice,
    [d, n, m, int]: [u32; 4],
    sources: usize,
) -> String {
    let letter = |lane: u32| ["b", "h", "s", "d"][lane.ilog2() as usize];
    let vector = |reg: u32, lane: u32, bytes: u32| format!("v{reg}.{}{}", bytes / lane, letter(lane));
    let (read, written) = match shape {
        Shape::Extend | Shape::Long | Shape::FloatLong => {
            (if name.ends_with('2') { 16 } else { 8 }, vector(d, 2 * lane, 16))
        }
        Shape::Pairs => (16, vector(d, 2 * lane, 16)),
        Shape::Narrow | Shape::FloatNarrow => (16, vector(d, lane / 2, 8)),
        _ => (16, vector(d, lane, 16)),
    };
    let mut operands = vec![written, vector(n, lane, read), vector(m, lane, read)];
    operands.truncate(1 + sources);
    match shape {
        Shape::FromInteger => operands[1] = format!("{}{int}", if lane == 8 { 'x' } else { 'w' }),
        Shape::FromLane => operands[1] = format!("v{n}.{}[0]", letter(lane)),
        Shape::Table => operands[1] = format!("{{ {} }}", operands[1]),
        Shape::Left | Shape::Right | Shape::Extract | Shape::Zero => operands.push(format!("#{number}")),
        _ => {}
    }
    format!("{name} {}", operands.join(", "))
}
