//! The prologue, epilogue and stack check of mips and mips64, and what moves the stack pointer.

use ingot_isa::{Address, Base, Label, Operand, general};

use super::{G, LINK, NARROW, SP, WIDE, Writer};
use crate::emitter::{BIG_FRAME, Emitter, Outcome, Pass, SMALL_FRAME, put};
use crate::operand::{on_stack, return_register};
use crate::text::{Statement, Text};

const GROW: Label = Label::Own("grow", 0);
const BODY: Label = Label::Own("body", 0);
const CALLS: &[&str] = &["CALL", "JAL", "BGEZAL", "BLTZAL"];

pub(super) fn emit(text: &Text, out: &mut Emitter) {
    let ((locals, is_frameless), word) = (text.locals(CALLS), out.dialect.pointer_size());
    let frame = if is_frameless { 0 } else { (locals + 2 * word - 1) & -word };
    out.code.frame_size = locals as i32;
    out.code.is_leaf = !text.uses(CALLS) || is_frameless && out.code.is_nosplit;
    Writer { out, text, frame, is_wide: word == 8, table: if word == 8 { &WIDE } else { &NARROW } }.run(text);
}

impl Pass for Writer<'_> {
    fn out(&mut self) -> &mut Emitter {
        self.out
    }

    fn prologue(&mut self) -> Outcome {
        self.text.check_frame(self.frame, 4)?;
        if !self.out.code.is_nosplit && (self.frame > 0 || !self.out.code.is_leaf) {
            self.check_stack()?;
        }
        if self.frame > 0 {
            // A signal may walk the stack at any instruction, and may also overwrite what is below the stack pointer.
            put!(self, self.move_word(), LINK, Address::at(SP, -self.frame));
            put!(self, self.add_to_sp(), -self.frame, SP);
            self.out.set_depth(self.frame);
            put!(self, self.move_word(), LINK, Address::at(SP, 0));
        }
        Ok(())
    }

    fn statement(&mut self, Statement { mnemonic, operands }: &Statement) -> Outcome {
        let operands = on_stack(operands, SP, self.frame + self.out.dialect.pointer_size(), self.frame);
        if *mnemonic == "RET" {
            return self.leave(&operands);
        }
        self.instruction(mnemonic, &operands)?;
        if !super::is_multiplication(mnemonic, &operands) {
            let moves = (&["ADD", "ADDU", "ADDV", "ADDVU"][..], &["SUB", "SUBU", "SUBV", "SUBVU"][..]);
            self.out.follow_sp(SP, moves, mnemonic, &operands);
        }
        Ok(())
    }

    fn tail(&mut self) -> Outcome {
        self.out.pad_end(self.out.dialect.pointer_size() as usize);
        Ok(())
    }
}

impl Writer<'_> {
    fn add_to_sp(&self) -> &'static str {
        if self.is_wide { "ADDV" } else { "ADDU" }
    }

    fn check_stack(&mut self) -> Outcome {
        let (fits, lowest, excess) = (general(1), general(2), self.frame - SMALL_FRAME);
        put!(self, self.move_word(), Address::at(G, 2 * self.out.dialect.pointer_size()), fits);
        if self.frame > BIG_FRAME {
            put!(self, "SGTU", excess, SP, lowest);
            put!(self, "BNE", lowest, GROW);
        }
        if excess > 0 {
            put!(self, self.add_to_sp(), -excess, SP, lowest);
        }
        put!(self, "SGTU", if excess > 0 { lowest } else { SP }, fits, fits);
        put!(self, "BNE", fits, BODY);
        self.out.bind(GROW);
        put!(self, self.move_word(), LINK, general(3));
        put!(self, "CALL", self.text.morestack());
        put!(self, "JMP", Label::Statement(0));
        self.out.bind(BODY);
        Ok(())
    }

    fn leave(&mut self, operands: &[Operand]) -> Outcome {
        let target = match *operands {
            [] => Address::at(LINK, 0),
            [Operand::Memory(address @ Address { base: Base::Static(_), .. })] => address,
            _ => Address::at(return_register(operands).ok_or_else(|| self.out.mismatch("RET", operands))?, 0),
        };
        let depth = self.out.depth;
        if !self.out.code.is_leaf {
            put!(self, self.move_word(), Address::at(SP, 0), LINK);
        }
        if self.frame > 0 {
            put!(self, self.add_to_sp(), self.frame, SP);
        }
        self.out.set_depth(depth - self.frame);
        self.jump("JMP", &[target.into()])?;
        self.out.set_depth(depth);
        self.instruction("NOOP", &[])
    }
}
