//! How to unwind a frame. It follows from the frame's depth at each instruction, as the runtime's own unwinding does.

use gimli::constants::*;

use super::registers::Registers;
use super::{FixupKind, Out, Section};
use crate::arch::Arch;

/// Offsets in the frame are written in units of this.
const STEP: i64 = -4;

/// What holds on entry to any function. It is padded so that a share of `others` more bytes is a multiple of `step`.
pub(crate) fn common_entry(arch: &Arch, others: u32, step: u32) -> Out {
    let (mut out, Registers { stack_pointer, return_address, .. }) = (Out::new(arch.order), Registers::of(arch));
    // Its length, the mark of a common entry, the version, no augmentation, and the unit of offsets in code.
    out.number(0_u8, 4).number(u32::MAX, 4).byte(3).string("").unsigned(1_u8).signed(STEP).unsigned(return_address);
    out.byte(DW_CFA_def_cfa.0).unsigned(stack_pointer).unsigned(arch.return_address);
    match arch.return_address {
        0 => out.byte(DW_CFA_same_value.0).unsigned(return_address).bytes(&[DW_CFA_val_offset.0, stack_pointer, 0]),
        size => out.byte(DW_CFA_offset_extended.0).unsigned(return_address).unsigned(size / -STEP as u32),
    };
    let padding = (out.len() + others).next_multiple_of(step) - others - out.len();
    out.bytes(&vec![DW_CFA_nop.0; padding as usize]).set_length(0, 0);
    out
}

/// `depths` are offsets in the code, each with the frame's depth from there on. A top frame has no caller.
pub(super) fn write(out: &mut Out, arch: &Arch, size: u32, depths: impl Iterator<Item = (u32, i32)>, is_top: bool) {
    let link = Registers::of(arch).return_address;
    out.number(0_u8, 4).fixup(FixupKind::Share, Section::Frames as u32, 0).fixup(FixupKind::Code, 0, 0).number(size, 8);
    if is_top && arch.return_address == 0 {
        out.byte(DW_CFA_undefined.0).unsigned(link);
    }
    let mut last = 0;
    for (offset, depth) in depths {
        match offset - std::mem::replace(&mut last, offset) {
            0 => &mut *out,
            near @ ..0x40 => out.byte(DW_CFA_advance_loc.0 | near as u8),
            far @ ..0x1_0000 => out.byte(DW_CFA_advance_loc2.0).number(far, 2),
            far => out.byte(DW_CFA_advance_loc4.0).number(far, 4),
        };
        let height = i64::from(depth) + i64::from(arch.return_address);
        out.byte(DW_CFA_def_cfa_offset_sf.0).signed(height / STEP);
        // The link register is saved in the frame's lowest word.
        if !is_top && arch.return_address == 0 {
            match depth {
                ..=0 => out.byte(DW_CFA_same_value.0).unsigned(link),
                _ => out.byte(DW_CFA_offset_extended_sf.0).unsigned(link).signed(-height / STEP),
            };
        }
    }
    let padding = out.len().next_multiple_of(8) - out.len();
    out.bytes(&[DW_CFA_nop.0; 8][..padding as usize]).set_length(0, 0);
}
