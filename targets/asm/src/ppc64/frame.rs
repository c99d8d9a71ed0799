//! ppc64's prologue, epilogue and stack check, and what moves the stack pointer.

use ingot_isa::ppc64::COUNTER;
use ingot_isa::{Address, Base, Label, Operand, general};

use super::{G, LINK, SP, TEMPORARY, Writer};
use crate::emitter::{BIG_FRAME, Emitter, Outcome, Pass, SMALL_FRAME, put};
use crate::operand::{on_stack, return_register};
use crate::text::{Statement, Text};

const GROW: Label = Label::Own("grow", 0);
const BODY: Label = Label::Own("body", 0);
const CALLS: &[&str] = &["CALL", "BL", "BCL"];
const STACK_GUARD: i64 = 16;
/// At the bottom of every frame, for the return address and what C keeps there.
const HEADER: i64 = 32;
/// Up to here, the store of the return address can also make room for the frame.
const MAX_PUSH: i64 = 0x7ff8;

pub(super) fn emit(text: &Text, out: &mut Emitter) {
    let (locals, is_frameless) = text.locals(CALLS);
    let frame = if is_frameless { 0 } else { locals + HEADER };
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
        if self.frame > MAX_PUSH {
            let link = general(29);
            put!(self, "MOVD", LINK, link);
            put!(self, "MOVD", -self.frame, TEMPORARY);
            put!(self, "MOVDU", link, Address { index: Some(SP.into()), ..Address::at(TEMPORARY, 0) });
        } else if self.frame > 0 {
            put!(self, "MOVD", LINK, TEMPORARY);
            put!(self, "MOVDU", TEMPORARY, Address::at(SP, -self.frame));
        }
        self.out.set_depth(self.frame);
        Ok(())
    }

    fn statement(&mut self, Statement { mnemonic, operands }: &Statement) -> Outcome {
        let operands = on_stack(operands, SP, self.frame + HEADER, self.frame);
        if *mnemonic == "RET" {
            return self.leave(&operands);
        }
        self.instruction(mnemonic, &operands)?;
        match (mnemonic.as_str(), &operands[..]) {
            ("MOVDU", &[Operand::Memory(at), _] | &[_, Operand::Memory(at)]) if at.base == Base::Register(SP) => {
                self.out.set_depth(self.out.depth - at.offset);
            }
            ("CMPU", _) => {}
            _ => self.out.follow_sp(SP, (&["ADD"], &["SUB"]), mnemonic, &operands),
        }
        Ok(())
    }

    fn tail(&mut self) -> Outcome {
        Ok(())
    }
}

impl Writer<'_> {
    fn check_stack(&mut self) -> Outcome {
        let (guard, lowest, excess) = (general(22), general(23), self.frame - SMALL_FRAME);
        put!(self, "MOVD", Address::at(G, STACK_GUARD), guard);
        if self.frame > BIG_FRAME {
            if excess > 0xffff {
                put!(self, "MOVD", excess, lowest);
            }
            put!(self, "CMPU", SP, if excess > 0xffff { Operand::from(lowest) } else { excess.into() });
            put!(self, "BLT", GROW);
        }
        if excess > 0 {
            self.add_in_one_step(-excess, SP, lowest)?;
        }
        put!(self, "CMPU", guard, if excess > 0 { lowest } else { SP });
        put!(self, "BLT", BODY);
        self.out.bind(GROW);
        put!(self, "MOVD", LINK, general(5));
        put!(self, "CALL", self.text.morestack());
        put!(self, "JMP", Label::Statement(0));
        self.out.bind(BODY);
        Ok(())
    }

    fn leave(&mut self, operands: &[Operand]) -> Outcome {
        let depth = self.out.depth;
        let register = return_register(operands);
        if let Some(register) = register {
            put!(self, "MOVD", register, COUNTER);
        }
        if !self.out.code.is_leaf {
            put!(self, "MOVD", Address::at(SP, 0), TEMPORARY);
            put!(self, "MOVD", TEMPORARY, LINK);
        }
        if self.frame > 0 {
            self.add_in_one_step(self.frame, SP, SP)?;
        }
        self.out.set_depth(depth - self.frame);
        let is_jump = matches!(operands, [Operand::Memory(Address { base: Base::Static(_), .. })]);
        let outcome = match register {
            Some(_) => self.instruction("JMP", &[COUNTER.into()]),
            None => self.instruction(if is_jump { "JMP" } else { "RET" }, operands),
        };
        self.out.set_depth(depth);
        outcome
    }
}
