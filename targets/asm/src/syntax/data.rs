//! Gathers `DATA` and `GLOBL` into variables.

use ingot_abi::object::{MAX_SIZE, reloc};
use ingot_isa::{Address, Base, Operand, Symbol};
use rustc_hash::FxHashMap;

use super::{Error, Origin};
use crate::code::Relocation;
use crate::dialect::Dialect;
use crate::emitter::Outcome;
use crate::text::flag;

/// `DATA` is held in memory with all that lies before it.
const MAX_DATA_END: i64 = 1 << 30;

#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct Variable {
    pub symbol: Symbol,
    pub flags: i64,
    pub size: u32,
    /// Up to the end of the last `DATA`.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

#[derive(Default)]
pub(super) struct Data {
    declared: Vec<(Symbol, i64, u32, Origin)>,
    contents: FxHashMap<Symbol, (Vec<u8>, Vec<Relocation>)>,
}

impl Data {
    pub(super) fn declare(&mut self, symbol: Symbol, flags: i64, size: i64, origin: Origin) -> Outcome {
        let size = u32::try_from(size).ok().filter(|&size| u64::from(size) <= MAX_SIZE);
        self.declared.push((symbol, flags, size.ok_or(format!("a size must be from 0 to {MAX_SIZE}"))?, origin));
        Ok(())
    }

    pub(super) fn write(&mut self, dialect: Dialect, at: (Symbol, i64), size: i64, value: &Operand) -> Outcome {
        let ((symbol, offset), (bytes, relocations)) = (at, self.contents.entry(at.0).or_default());
        if offset < bytes.len() as i64 {
            return Err(format!("the DATA of {} must come in order of offset, and not overlap", symbol.name));
        }
        if size < 0 || offset.saturating_add(size) > MAX_DATA_END {
            return Err(format!("DATA must end within the first {MAX_DATA_END} bytes"));
        }
        let number = |bits: u64| dialect.bytes_of(bits, size as usize).collect();
        let content: Vec<u8> = match (value, size) {
            (&Operand::Integer(value), 1 | 2 | 4 | 8) => number(value as u64),
            (&Operand::Float(bits), 4) => number((f64::from_bits(bits) as f32).to_bits().into()),
            (&Operand::Float(bits), 8) => number(bits),
            (Operand::String(text), _) if text.len() as i64 <= size => text.clone(),
            (&Operand::AddressOf(Address { base: Base::Static(target), offset: addend, index: None }), _)
                if size == dialect.pointer_size() =>
            {
                let (offset, size, target) = (offset as u32, size as u8, Some(target));
                relocations.push(Relocation { offset, size, kind: reloc::ADDR, addend, target });
                Vec::new()
            }
            _ => return Err(format!("DATA cannot hold this value in {size} bytes")),
        };
        bytes.resize(offset as usize, 0);
        bytes.extend(content);
        bytes.resize((offset + size) as usize, 0);
        Ok(())
    }

    pub(super) fn finish(mut self, errors: &mut Vec<Error>) -> Vec<Variable> {
        let mut variables = Vec::new();
        for (symbol, flags, size, origin) in self.declared {
            let (bytes, relocations) = self.contents.remove(&symbol).unwrap_or_default();
            let room = if flags & flag::THREAD_LOCAL == 0 { size as usize } else { 0 };
            if bytes.len() > room {
                let message = format!("{} has {} bytes of DATA, and room for {room}", symbol.name, bytes.len());
                errors.push(Error { origin, message });
            }
            variables.push(Variable { symbol, flags, size, bytes, relocations });
        }
        variables
    }
}
