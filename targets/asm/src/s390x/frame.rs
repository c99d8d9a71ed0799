//! s390x's prologue, epilogue and stack check, and what moves the stack pointer.

use ingot_isa::{Address, Base, Label, Operand, general};

use super::{G, LINK, SECOND_TEMPORARY, SP, TEMPORARY, Writer};
use crate::emitter::{BIG_FRAME, Emitter, Outcome, Pass, SMALL_FRAME, put};
use crate::operand::{on_stack, return_register};
use crate::text::{Statement, Text};

const GROW: Label = Label::Own("grow", 0);
const CALLS: &[&str] = &["CALL", "BL"];
const STACK_GUARD: i64 = 16;
const FUNCTION_ALIGNMENT: usize = 16;

pub(super) fn emit(text: &Text, out: &mut Emitter) {
    let (locals, is_frameless) = text.locals(CALLS);
    let frame = if is_frameless { 0 } else { locals + 8 };
    out.code.frame_size = locals as i32;
    out.code.is_leaf = is_frameless || !text.uses(CALLS);
    out.code.is_nosplit |= !text.uses(CALLS) && frame < SMALL_FRAME;
    Writer { out, text, frame }.run(text);
}

impl Pass for Writer<'_> {
    fn out(&mut self) -> &mut Emitter {
        self.out
    }

    fn prologue(&mut self) -> Outcome {
        self.text.check_frame(self.frame, 8)?;
        if !self.out.code.is_nosplit {
            self.check_stack()?;
        }
        if self.frame > 0 {
            // A signal may walk the stack at any instruction, and may also overwrite what is below the stack pointer.
            put!(self, "MOVD", LINK, Address::at(SP, -self.frame));
            put!(self, "MOVD", Operand::AddressOf(Address::at(SP, -self.frame)), SP);
            self.out.set_depth(self.frame);
            put!(self, "MOVD", LINK, Address::at(SP, 0));
        }
        Ok(())
    }

    fn statement(&mut self, Statement { mnemonic, operands }: &Statement) -> Outcome {
        let operands = on_stack(operands, SP, self.frame + 8, self.frame);
        if *mnemonic == "RET" {
            return self.leave(&operands);
        }
        self.instruction(mnemonic, &operands)?;
        self.out.follow_sp(SP, (&["ADD"], &["SUB"]), mnemonic, &operands);
        Ok(())
    }

    fn tail(&mut self) -> Outcome {
        if !self.out.code.is_nosplit {
            self.out.return_to_entry();
            self.out.bind(GROW);
            put!(self, "MOVD", LINK, general(5));
            put!(self, "CALL", self.text.morestack());
            put!(self, "JMP", Label::Statement(0));
        }
        self.out.pad_end(FUNCTION_ALIGNMENT);
        Ok(())
    }
}

impl Writer<'_> {
    fn check_stack(&mut self) -> Outcome {
        let (guard, lowest, excess) = (TEMPORARY, SECOND_TEMPORARY, self.frame - SMALL_FRAME);
        put!(self, "MOVD", Address::at(G, STACK_GUARD), guard);
        if self.frame > BIG_FRAME {
            put!(self, "MOVD", excess, lowest);
            put!(self, "CMPUBLT", SP, lowest, GROW);
        }
        if excess > 0 {
            put!(self, "ADD", -excess, SP, lowest);
        }
        put!(self, "CMPUBGE", guard, if excess > 0 { lowest } else { SP }, GROW);
        Ok(())
    }

    fn leave(&mut self, operands: &[Operand]) -> Outcome {
        let depth = self.out.depth;
        if !self.out.code.is_leaf {
            put!(self, "MOVD", Address::at(SP, 0), LINK);
        }
        if self.frame > 0 {
            put!(self, "ADD", self.frame, SP);
        }
        self.out.set_depth(depth - self.frame);
        let is_jump = matches!(operands, [Operand::Memory(Address { base: Base::Static(_), .. })]);
        let outcome = match return_register(operands) {
            Some(register) => self.instruction("JMP", &[register.into()]),
            None => self.instruction(if is_jump { "JMP" } else { "RET" }, operands),
        };
        self.out.set_depth(depth);
        outcome
    }
}
