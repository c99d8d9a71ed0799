//! Tells the collector which words of the global variables are pointers, and finds the descriptors for `reflect`.

use ingot_abi::layout::{ArrayDescriptor, Descriptor, ListDescriptor, SliceHeader, StructField, kind, type_flag};
use ingot_abi::{Field, WORD};

use super::image::Addresses;
use super::symbols::{Sym, Symbols, View};
use crate::Error;
use crate::arch::Order;
use crate::format::{aux, bytes_at, put_varint, take_varint};

/// The bytes that one word of a mask covers. A scanned section's size is a multiple of this.
pub(super) const MASK_SPAN: u64 = 64 * WORD;

/// The program from which the runtime makes the mask of the `size` bytes at `start`, where `variables` lie.
pub(super) fn pointer_program(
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
            .and_then(|descriptor| mark(symbols, order, descriptor, (addresses.of(variable) - start) / WORD, &mut mask))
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
    if descriptor.is_undefined() {
        return None;
    }
    let number = |from: View, field: Field| order.long_at(from.data(), field.offset as usize);
    let words = number(descriptor, Descriptor::POINTER_BYTES) / WORD;
    let pointee =
        |from: View, field: Field| from.pointee(field.offset as u32).map(|(sym, start)| (symbols.view(sym), start));
    if words == 0 {
        return Some(());
    }
    if byte_of(descriptor, Descriptor::FLAGS) & type_flag::MASK_ON_DEMAND == 0 {
        let (bits, start) = pointee(descriptor, Descriptor::MASK)?;
        for (base, byte) in (first..first.checked_add(words)?).step_by(8).zip(bits.data().get(start..)?) {
            for word in (0..8).filter(|bit| byte >> bit & 1 != 0).map(|bit| base + bit) {
                *mask.get_mut((word / 64) as usize)? |= 1 << (word % 64);
            }
        }
    } else if byte_of(descriptor, Descriptor::KIND) == kind::ARRAY {
        // A type too large to carry a mask is an array or a struct.
        let (element, _) = pointee(descriptor, ArrayDescriptor::ELEMENT)?;
        let stride = number(element, Descriptor::SIZE) / WORD;
        for index in 0..number(descriptor, ArrayDescriptor::LEN) {
            mark(symbols, order, element, first + index * stride, mask)?;
        }
    } else {
        let (fields, start) = pointee(descriptor, ListDescriptor::LIST)?;
        for index in 0..number(descriptor, SliceHeader::LEN.at(ListDescriptor::LIST.offset)) {
            let entry = start as u64 + index * StructField::BYTES;
            let (field, _) = pointee(fields, StructField::TYPE.at(entry))?;
            mark(symbols, order, field, first + number(fields, StructField::OFFSET.at(entry)) / WORD, mask)?;
        }
    }
    Some(())
}

fn byte_of(descriptor: View, field: Field) -> u8 {
    bytes_at::<1>(descriptor.data(), field.offset as usize)[0]
}

/// A type as `reflect` prints it, which is the order in which it searches the type links.
pub(super) fn type_string<'a>(symbols: &Symbols<'a>, descriptor: Sym) -> Option<&'a [u8]> {
    let view = symbols.view(descriptor);
    let (name, start) = view.pointee(Descriptor::NAME.offset as u32)?;
    let mut rest = symbols.view(name).data().get(start + 1..)?;
    let len = take_varint(&mut rest)? as usize;
    rest.get(usize::from(byte_of(view, Descriptor::FLAGS) & type_flag::EXTRA_STAR != 0)..len)
}
