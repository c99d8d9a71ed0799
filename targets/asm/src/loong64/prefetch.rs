//! loong64's `PRELDX`, which reads from a register what blocks of memory to fetch.

use ingot_isa::{Address, Base};

use super::{TABLE, TEMPORARY, Writer};
use crate::emitter::{Outcome, put};
use crate::table::Put;

impl Writer<'_> {
    /// From its lowest bit up, `blocks` holds their direction, size, number and stride.
    pub(super) fn prefetch_blocks(&mut self, address: Address, blocks: i64, hint: i64) -> Outcome {
        let field = |lowest: u32, width: u32| blocks >> lowest & ((1 << width) - 1);
        let (size, count) = (field(1, 11), field(12, 9));
        if !(16..=1024).contains(&size) || !(1..=256).contains(&count) {
            return Err("PRELDX takes 1 to 256 blocks of 16 to 1024 bytes".into());
        }
        let is_plain = matches!(address, Address { base: Base::Register(base), index: None, .. } if base != TEMPORARY);
        if !is_plain || i16::try_from(address.offset).is_err() || blocks >> 37 != 0 {
            return Err(self.out.mismatch("PRELDX", &[address.into(), blocks.into(), hint.into()]));
        }
        let low = (size / 16 - 1) << 20 | field(0, 1) << 16 | address.offset & 0xffff;
        let high = field(21, 16) << 12 | (count - 1);
        self.load_word(low, TEMPORARY)?;
        put!(self, "LU32ID", high & 0xfffff, TEMPORARY);
        put!(self, "LU52ID", high >> 20, TEMPORARY);
        let indexed = Address { offset: 0, index: Some(TEMPORARY.into()), ..address };
        TABLE.put(self.out, "PRELDX", &[indexed.into(), hint.into()])
    }
}
