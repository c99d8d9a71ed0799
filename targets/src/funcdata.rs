//! The byte formats in which the runtime reads pointer maps and a function's arguments.

use ingot_abi::WORD;
use ingot_ssa::{Layout, Param, Signature};

use crate::abi::Assignment;

/// What the compiler owes a function that is written in assembly.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct AssemblyFuncdata {
    /// The content of `NAME.args_stackmap`.
    pub args_stackmap: Vec<u8>,
    /// The content of `NAME.arginfo0`.
    pub arg_info: Vec<u8>,
}

pub fn assembly_funcdata(signature: &Signature, big_endian: bool) -> AssemblyFuncdata {
    let assignment = Assignment::on_stack(signature);
    let words = (assignment.size / WORD) as u32;
    let mut bits = vec![0; words.div_ceil(8) as usize];
    mark_params(&mut bits, &signature.params, &assignment.params.offsets);
    let mut maps = vec![bits.clone()];
    if !signature.results.is_empty() {
        // Assembly switches to this map once it has initialized its results.
        mark_params(&mut bits, &signature.results, &assignment.results.offsets);
        maps.push(bits);
    }
    AssemblyFuncdata {
        args_stackmap: pointer_maps(words, maps.iter().map(Vec::as_slice), big_endian),
        arg_info: arg_info(signature, &assignment),
    }
}

/// The numbers of the words that are pointers.
pub(crate) fn pointer_words(layout: &Layout) -> impl Iterator<Item = u64> {
    (0..layout.pointer_bytes / WORD).filter(|word| {
        // The mask of a huge type is cut short.
        layout.pointer_mask.get((word / 8) as usize).is_some_and(|byte| byte >> (word % 8) & 1 != 0)
    })
}

pub(crate) fn mark(bits: &mut [u8], word: u64) {
    bits[(word / 8) as usize] |= 1 << (word % 8);
}

pub(crate) fn mark_params(bits: &mut [u8], params: &[Param], offsets: &[u64]) {
    for (param, offset) in params.iter().zip(offsets) {
        for word in pointer_words(&param.layout) {
            mark(bits, offset / WORD + word);
        }
    }
}

/// A `runtime.stackmap` of bitmaps of `words` bits each.
pub(crate) fn pointer_maps<'a>(words: u32, maps: impl ExactSizeIterator<Item = &'a [u8]>, big_endian: bool) -> Vec<u8> {
    let number = |n: u32| if big_endian { n.to_be_bytes() } else { n.to_le_bytes() };
    let mut bytes = [number(maps.len() as u32), number(words)].concat();
    bytes.extend(maps.flatten());
    bytes
}

// A traceback shows this many scalars. Each is an offset and a size, among these marks.
const MOST_SHOWN: usize = 10;
const FIRST_MARK: u64 = 0xf0;
const TOO_FAR: u8 = 0xfb;
const ELLIPSIS: u8 = 0xfc;
const CLOSE_BRACE: u8 = 0xfd;
const OPEN_BRACE: u8 = 0xfe;
const END: u8 = 0xff;

/// How a traceback prints the parameters.
pub(crate) fn arg_info(signature: &Signature, assignment: &Assignment) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut shown = 0;
    for (param, &start) in signature.params.iter().zip(&assignment.params.offsets) {
        if shown >= MOST_SHOWN {
            bytes.push(ELLIPSIS);
            break;
        }
        let unit = u64::from(param.layout.align.max(1));
        let scalars: Vec<(u64, u64)> = match &param.parts {
            Some(parts) => parts.iter().map(|part| (part.offset.into(), part.ty.size().into())).collect(),
            None => (0..param.layout.size / unit).take(MOST_SHOWN + 1).map(|index| (index * unit, unit)).collect(),
        };
        let is_aggregate = scalars.len() != 1;
        bytes.extend(is_aggregate.then_some(OPEN_BRACE));
        let room = MOST_SHOWN - shown;
        for &(offset, size) in scalars.iter().take(room) {
            match start + offset {
                offset @ ..FIRST_MARK => bytes.extend([offset as u8, size as u8]),
                _ => bytes.push(TOO_FAR),
            }
        }
        shown += scalars.len().max(1);
        bytes.extend((scalars.len() > room).then_some(ELLIPSIS));
        bytes.extend(is_aggregate.then_some(CLOSE_BRACE));
    }
    bytes.push(END);
    bytes
}

/// Tells a traceback that no spilled register parameter is sure to be right.
pub(crate) fn arg_liveness(assignment: &Assignment) -> Vec<u8> {
    match assignment.params.regs().next() {
        Some(_) => vec![assignment.spill_start.min(0xff) as u8, 0, 0],
        None => Vec::new(),
    }
}
