//! Each thread's memory of the instructions that it has encoded last.
//!
//! Finding a form takes far longer than copying its bytes, and most instructions are the same few again and again.

use std::cell::RefCell;
use std::hash::BuildHasher;

use ingot_targets::{Encoder, Folded, Inst, Operand};
use rustc_hash::FxBuildHasher;

const PLACES: usize = 4096;
const LONGEST: usize = 15;

/// All that an instruction's bytes follow from: a word for itself, and one for each operand.
type Key = [u64; 3];

#[derive(Clone, Copy, Default)]
struct Place {
    key: Key,
    bytes: [u8; LONGEST],
    /// 0 while the place is empty.
    size: u8,
}

thread_local!(static RECENT: RefCell<Vec<Place>> = RefCell::new(vec![Place::default(); PLACES]));

/// `None` if it does not fit, or if the bytes depend on where something is.
fn key_of(inst: &Inst) -> Option<Key> {
    let number = |value: i64| i32::try_from(value).ok().map(|value| u64::from(value as u32) << 32);
    let mut key = [number(inst.imm)? | (inst.ty as u64) << 16 | u64::from(inst.op.0), 0, 0];
    for (index, operand) in inst.operands.iter().enumerate() {
        *key.get_mut(1 + index)? = match *operand {
            Operand::Reg(reg) => u64::from(reg.0) << 2 | 1,
            Operand::Imm(value) => number(value)? | 2,
            Operand::Folded(Folded { op, regs: [base, index], imm, symbol: None }) if op.0 < 1 << 14 => {
                number(imm)? | u64::from(base.0) << 24 | u64::from(index.0) << 16 | u64::from(op.0) << 2 | 3
            }
            _ => return None,
        };
    }
    Some(key)
}

/// Appends what `encode` would. What has a relocation is not kept.
pub(crate) fn recall_or(inst: &Inst, out: &mut Encoder, encode: fn(&Inst, &mut Encoder)) {
    let Some(key) = key_of(inst) else { return encode(inst, out) };
    RECENT.with_borrow_mut(|places| {
        let (place, start) = (&mut places[FxBuildHasher.hash_one(key) as usize % PLACES], out.bytes.len());
        if place.key == key && place.size != 0 {
            out.bytes.extend(place.bytes);
            return out.bytes.truncate(start + usize::from(place.size));
        }
        let relocs = out.relocs.len();
        encode(inst, out);
        if out.relocs.len() == relocs {
            let made = &out.bytes[start..];
            place.bytes[..made.len()].copy_from_slice(made);
            (place.key, place.size) = (key, made.len() as u8);
        }
    });
}
