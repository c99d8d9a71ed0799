//! Tells the collector which words of the global variables are pointers, and finds the descriptors for `reflect`.

use ingot_abi::layout::{ArrayDescriptor, Descriptor, ListDescriptor, SliceHeader, StructField, kind, type_flag};
use ingot_abi::{Field, WORD};
use rustc_hash::FxHashSet;

use super::Program;
use super::layout::{Bin, Layout};
use super::symbols::{Sym, Symbols};
use crate::Error;
use crate::format::{bytes_at, put_varint, take_blob};
use crate::piece::{Piece, TYPE_OF_VARIABLE};
use crate::unit::Key;

/// The bytes that one word of a mask covers. A scanned section's size is a multiple of this.
pub(super) const MASK_SPAN: u64 = 64 * WORD;

/// The descriptor of a variable's type, if it states one.
pub(super) fn type_of(variable: &Piece) -> Option<Key> {
    Some(variable.target(variable.relocs().next().filter(|reloc| reloc.kind == TYPE_OF_VARIABLE)?.target?))
}

/// The program from which the runtime makes the mask of a bin's section. It notes the `descriptors` that it reads.
pub(super) fn pointer_program(
    program: Program,
    layout: &Layout,
    bin: Bin,
    descriptors: &mut FxHashSet<Sym>,
) -> Result<Vec<u8>, Error> {
    let (symbols, section) = (program.symbols, layout.section(bin.section()));
    let mut mask = vec![0_u64; ((section.end - section.start) / MASK_SPAN) as usize];
    for variable in layout.members(bin) {
        let first = (layout.address(variable) - section.start) / WORD;
        let undefined = || Error::Undefined { name: "its type's descriptor".to_owned(), user: symbols.name(variable) };
        let descriptor = type_of(symbols.piece(variable)).and_then(|key| symbols.find(key));
        descriptor.and_then(|it| mark(program, it, first, &mut mask, descriptors)).ok_or_else(undefined)?;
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
fn mark(program: Program, sym: Sym, first: u64, mask: &mut [u64], read: &mut FxHashSet<Sym>) -> Option<()> {
    let (symbols, order) = (program.symbols, program.platform.arch.order);
    let descriptor = symbols.get(sym)?;
    read.insert(sym);
    let number = |from: &Piece, field: Field| order.long_at(from.data(), field.offset as usize);
    let words = number(descriptor, Descriptor::POINTER_BYTES) / WORD;
    let pointee = |from: &Piece, field: Field| symbols.pointee(from, field.offset as u32);
    if words == 0 {
        return Some(());
    }
    if byte_of(descriptor, Descriptor::FLAGS) & type_flag::MASK_ON_DEMAND == 0 {
        let bits = symbols.bytes_behind(descriptor, Descriptor::MASK.offset as u32)?;
        for (base, byte) in (first..first.checked_add(words)?).step_by(8).zip(bits) {
            for word in (0..8).filter(|bit| byte >> bit & 1 != 0).map(|bit| base + bit) {
                *mask.get_mut((word / 64) as usize)? |= 1 << (word % 64);
            }
        }
    } else if byte_of(descriptor, Descriptor::KIND) == kind::ARRAY {
        // A type too large to carry a mask is an array or a struct.
        let (element, _) = pointee(descriptor, ArrayDescriptor::ELEMENT)?;
        let stride = number(symbols.get(element)?, Descriptor::SIZE) / WORD;
        for index in 0..number(descriptor, ArrayDescriptor::LEN) {
            mark(program, element, first + index * stride, mask, read)?;
        }
    } else {
        let (fields, start) = pointee(descriptor, ListDescriptor::LIST)?;
        let fields = symbols.get(fields)?;
        for index in 0..number(descriptor, SliceHeader::LEN.at(ListDescriptor::LIST.offset)) {
            let entry = start as u64 + index * StructField::BYTES;
            let (field, _) = pointee(fields, StructField::TYPE.at(entry))?;
            mark(program, field, first + number(fields, StructField::OFFSET.at(entry)) / WORD, mask, read)?;
        }
    }
    Some(())
}

pub(super) fn byte_of(descriptor: &Piece, field: Field) -> u8 {
    bytes_at::<1>(descriptor.data(), field.offset as usize)[0]
}

/// A type as `reflect` prints it, which is the order in which it searches the type links.
pub(super) fn type_string(symbols: &Symbols, descriptor: Sym) -> Option<&[u8]> {
    let piece = symbols.piece(descriptor);
    let name = take_blob(&mut symbols.bytes_behind(piece, Descriptor::NAME.offset as u32)?.get(1..)?)?;
    name.get(usize::from(byte_of(piece, Descriptor::FLAGS) & type_flag::EXTRA_STAR != 0)..)
}
