//! Tells the collector which words of the global variables are pointers, and finds the descriptors for `reflect`.

use super::image::Addresses;
use super::symbols::{Sym, Symbols, View};
use crate::Error;
use crate::arch::Order;
use crate::format::{aux, bytes_at, put_varint, take_varint};

/// The bytes that one word of a mask covers. A scanned section's size is a multiple of this.
pub const MASK_SPAN: u64 = 64 * 8;

// The offsets of a descriptor's fields (`internal/abi`).
const SIZE: usize = 0;
const POINTER_BYTES: usize = 8;
const FLAGS: usize = 20;
const KIND: usize = 23;
const MASK: u32 = 32;
const NAME: u32 = 40;
const ELEMENT: u32 = 48;
const FIELDS: u32 = 56;
/// Of an array's elements, or of a struct's fields.
const COUNT: usize = 64;

const EXTRA_STAR: u8 = 1 << 1;
const MASK_ON_DEMAND: u8 = 1 << 4;
const ARRAY: u8 = 17;
const FIELD_SIZE: usize = 24;

/// The program from which the runtime makes the mask of the `size` bytes at `start`, where `variables` lie.
pub fn pointer_program(
    symbols: &Symbols,
    addresses: &Addresses,
    variables: &[Sym],
    start: u64,
    size: u64,
    order: Order,
) -> Result<Vec<u8>, Error> {
    let mut mask = vec![0_u64; (size / MASK_SPAN) as usize];
    for &variable in variables {
        let view = symbols.view(variable);
        let descriptor = view.first_aux(aux::GO_TYPE).filter(|descriptor| !descriptor.is_undefined());
        descriptor
            .and_then(|descriptor| mark(symbols, order, descriptor, (addresses.of(variable) - start) / 8, &mut mask))
            .ok_or_else(|| Error::Undefined { name: "its type's descriptor".to_owned(), user: view.to_string() })?;
    }
    let mut program = Vec::new();
    for run in mask.chunk_by(|first, second| first == second) {
        // 64 literal bits; then the last 64 bits again, so many times.
        program.push(64);
        program.extend_from_slice(&run[0].to_le_bytes());
        if run.len() > 1 {
            program.push(0x80 | 64);
            put_varint(&mut program, run.len() as u64 - 1);
        }
    }
    program.push(0);
    Ok(program)
}

/// Sets the bits of the pointers in a value of the described type that starts at word `first`.
fn mark(symbols: &Symbols, order: Order, descriptor: View, first: u64, mask: &mut [u64]) -> Option<()> {
    let data = Some(descriptor.data()).filter(|_| !descriptor.is_undefined())?;
    let words = order.long_at(data, POINTER_BYTES) / 8;
    let pointee = |from: View, offset| from.pointee(offset).map(|(sym, start)| (symbols.view(sym), start));
    if words == 0 {
        return Some(());
    }
    if bytes_at::<1>(data, FLAGS)[0] & MASK_ON_DEMAND == 0 {
        let (bits, start) = pointee(descriptor, MASK)?;
        for (base, byte) in (first..first.checked_add(words)?).step_by(8).zip(bits.data().get(start..)?) {
            for word in (0..8).filter(|bit| byte >> bit & 1 != 0).map(|bit| base + bit) {
                *mask.get_mut((word / 64) as usize)? |= 1 << (word % 64);
            }
        }
    } else if bytes_at::<1>(data, KIND) == [ARRAY] {
        // A type too large to carry a mask is an array or a struct.
        let (element, _) = pointee(descriptor, ELEMENT)?;
        let stride = order.long_at(element.data(), SIZE) / 8;
        (0..order.long_at(data, COUNT))
            .try_for_each(|index| mark(symbols, order, element, first + index * stride, mask))?;
    } else {
        let (fields, start) = pointee(descriptor, FIELDS)?;
        for at in (start..).step_by(FIELD_SIZE).take(order.long_at(data, COUNT) as usize) {
            mark(
                symbols,
                order,
                pointee(fields, at as u32 + 8)?.0,
                first + order.long_at(fields.data(), at + 16) / 8,
                mask,
            )?;
        }
    }
    Some(())
}

/// A type as `reflect` prints it, which is the order in which it searches the type links.
pub fn type_string<'a>(symbols: &Symbols<'a>, descriptor: Sym) -> Option<&'a [u8]> {
    let view = symbols.view(descriptor);
    let (name, start) = view.pointee(NAME)?;
    let mut rest = symbols.view(name).data().get(start + 1..)?;
    let len = take_varint(&mut rest)? as usize;
    rest.get(usize::from(bytes_at::<1>(view.data(), FLAGS)[0] & EXTRA_STAR != 0)..len)
}
