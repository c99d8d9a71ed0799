//! Works out what a generated function gives, from the definitions of its operations.

use ingot_ssa::{Aux, BlockId, Function, Interpreter, Op, Ty, Value, evaluate};
use ingot_targets::Family;

use super::{BUFFER_SIZE, Case};

/// The bytes that the function is given a pointer to. Here, a pointer is an offset into them.
struct Buffer {
    bytes: [u8; BUFFER_SIZE as usize],
    big_endian: bool,
}

impl Buffer {
    fn new(big_endian: bool) -> Self {
        let mut buffer = Self { bytes: [0; _], big_endian };
        (0..BUFFER_SIZE / 8)
            .for_each(|word| buffer.write(8 * word, 8, (word + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15_u64 as i64)));
        buffer
    }

    fn read(&self, at: i64, size: i64) -> i64 {
        let mut word = [0; 8];
        word[..size as usize].copy_from_slice(&self.bytes[at as usize..][..size as usize]);
        if self.big_endian { i64::from_be_bytes(word) >> (64 - 8 * size) } else { i64::from_le_bytes(word) }
    }

    fn write(&mut self, at: i64, size: i64, bits: i64) {
        let word = if self.big_endian { (bits << (64 - 8 * size)).to_be_bytes() } else { bits.to_le_bytes() };
        self.bytes[at as usize..][..size as usize].copy_from_slice(&word[..size as usize]);
    }

    fn mixed_into(&self, result: i64) -> u64 {
        (0..BUFFER_SIZE / 8).fold(result, |sum, word| sum.wrapping_mul(31).wrapping_add(self.read(8 * word, 8))) as u64
    }

    /// Gives the result of an atomic operation.
    fn effect(&mut self, function: &Function, value: &Value, args: &[i64]) -> i64 {
        let block = |index: usize| {
            let size = if let Aux::Layout(layout) = value.aux { layout.size as usize } else { 0 };
            args[index] as usize..args[index] as usize + size
        };
        match value.op {
            Op::Store | Op::AtomicStore => self.write(args[0], function[value.args[1]].ty.size().into(), args[1]),
            Op::Zero => self.bytes[block(0)].fill(0),
            Op::Move => self.bytes.copy_within(block(1), args[0] as usize),
            op => {
                let old = self.read(args[0], value.imm);
                let (new, result) = match op {
                    Op::AtomicSwap => (args[1], old),
                    Op::AtomicAdd => (old.wrapping_add(args[1]), old.wrapping_add(args[1])),
                    Op::AtomicAnd => (old & args[1], old),
                    Op::AtomicOr => (old | args[1], old),
                    Op::AtomicCas if function[value.args[1]].ty.normalize(old) == args[1] => (args[2], 1),
                    Op::AtomicCas => (old, 0),
                    _ => (old, old),
                };
                self.write(args[0], value.imm, new);
                return result;
            }
        }
        0
    }
}

impl Case {
    /// What the driver prints for these inputs, or `None` if an operation on the way has no defined result.
    pub(crate) fn expected(&self, inputs: [i64; 3], family: &Family) -> Option<u64> {
        let (function, mut buffer) = (&self.function, Buffer::new(family.variants[0].features.big_endian));
        if function.values.iter().any(|value| value.ty.is_vector()) {
            let mut interpreter = Interpreter::new(&[]);
            let address = interpreter.allocate(buffer.bytes.to_vec());
            let results = interpreter.call(function, &[inputs[0], inputs[1], inputs[2], address]).ok()?;
            buffer.bytes.copy_from_slice(interpreter.bytes(address, BUFFER_SIZE as u64)?);
            return Some(buffer.mixed_into(results[0]));
        }
        let mut results = vec![0_i64; function.values.len()];
        let mut pending = function[BlockId::ENTRY].values.iter();
        loop {
            let id = *pending.next()?;
            let value = &function[id];
            let args: Vec<i64> = value.args.iter().map(|arg| results[arg.index()]).collect();
            results[id.index()] = value.ty.normalize(match value.op {
                Op::EntryMemory | Op::NilCheck => 0,
                Op::Arg => inputs.get(value.imm as usize).copied().unwrap_or(0),
                Op::Const => value.imm,
                Op::OffPtr | Op::Pick | Op::PtrToInt => args[0].wrapping_add(value.imm),
                Op::Load => buffer.read(args[0], value.ty.size().into()),
                _ if value.ty == Ty::Mem => buffer.effect(function, value, &args),
                Op::If => {
                    pending = function[function[value.block].succs[usize::from(args[0] == 0)]].values.iter();
                    0
                }
                Op::Return => return Some(buffer.mixed_into(args[0])),
                Op::FAdd | Op::FSub | Op::FNeg if takes_inexact_product(function, value, &results) => return None,
                // Before version 8, qemu's `ctzw` goes on into the upper half.
                Op::TrailingZeros
                    if family.arch == "riscv64" && args[0] == 0 && function[value.args[0]].ty == Ty::I32 =>
                {
                    return None;
                }
                // Which NaN arithmetic gives is up to the processor.
                op => evaluate(op, value.ty, function[value.args[0]].ty, &args)
                    .filter(|&bits| op == Op::Bitcast || !is_nan(value.ty, bits))?,
            });
        }
    }
}

/// Whether the result depends on whether the target fuses a product with its use.
fn takes_inexact_product(function: &Function, user: &Value, results: &[i64]) -> bool {
    let sign = 1 << (user.ty.bits() - 1);
    user.args.iter().filter(|&&arg| function[arg].op == Op::FMul).any(|&product| {
        let [x, y, rounded] =
            [function[product].args[0], function[product].args[1], product].map(|id| results[id.index()]);
        let has_underflowed = rounded & !sign < sign >> 4 && x & !sign != 0 && y & !sign != 0;
        has_underflowed || evaluate(Op::FMulAdd, user.ty, user.ty, &[x, y, rounded ^ sign]) != Some(0)
    })
}

fn is_nan(ty: Ty, bits: i64) -> bool {
    ty.is_float() && evaluate(Op::FNe, Ty::Bool, ty, &[bits, bits]) == Some(1)
}
