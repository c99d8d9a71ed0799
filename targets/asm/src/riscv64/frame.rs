//! riscv64's prologue, epilogue and stack check, and what moves the stack pointer.

use ingot_isa::{Address, Base, Label, Operand, general};

use super::{G, LINK, SP, Writer};
use crate::emitter::{BIG_FRAME, Emitter, Outcome, Pass, SMALL_FRAME, put};
use crate::operand::{on_stack, return_register};
use crate::text::{Statement, Text, flag};

const GROW: Label = Label::Own("grow", 0);
const BODY: Label = Label::Own("body", 0);
const STACK_GUARD: i64 = 16;
/// How far a call reaches, and the bytes that the linker may add after a function for one that must go further.
const CALL_REACH: i64 = 1 << 20;
const TRAMPOLINE: i64 = 8;

pub(super) fn emit(text: &Text, out: &mut Emitter) {
    let is_call = |it: &Statement| match it.mnemonic.as_str() {
        "JAL" | "JALR" => it.operands.first() == Some(&LINK.into()),
        other => matches!(other, "CALL" | "CJALR"),
    };
    out.code.is_leaf = !text.statements.iter().any(is_call);
    let is_frameless = text.has(flag::NO_FRAME) || text.frame_size < 0 || text.frame_size == 0 && out.code.is_leaf;
    let frame = if is_frameless { 0 } else { text.frame_size + 8 };
    out.code.frame_size = frame as i32;
    Writer { out, text, frame }.run(text);
}

impl Pass for Writer<'_> {
    fn out(&mut self) -> &mut Emitter {
        self.out
    }

    fn prologue(&mut self) -> Outcome {
        self.text.check_frame(self.frame, 1)?;
        if self.frame == 0 {
            return Ok(());
        }
        if !self.out.code.is_nosplit {
            self.check_stack()?;
        }
        // A signal may walk the stack at any instruction, and may also overwrite what is below the stack pointer.
        put!(self, "MOV", LINK, Address::at(SP, -self.frame));
        put!(self, "ADDI", -self.frame, SP);
        self.out.set_depth(self.frame);
        put!(self, "MOV", LINK, Address::at(SP, 0));
        Ok(())
    }

    fn statement(&mut self, Statement { mnemonic, operands }: &Statement) -> Outcome {
        let operands = on_stack(operands, SP, self.frame + 8, self.frame);
        if *mnemonic == "RET" {
            return self.leave(&operands);
        }
        self.instruction(mnemonic, &operands)?;
        self.out.follow_sp(SP, (&["ADD", "ADDI"], &["SUB"]), mnemonic, &operands);
        Ok(())
    }

    fn tail(&mut self) -> Outcome {
        let calls = self.out.code.relocations.iter().filter(|it| it.size == 4).count() as i64;
        if calls > 0 && self.out.offset() + TRAMPOLINE * calls > CALL_REACH {
            return Err("ingot cannot yet make calls from a function of over 1 MiB".into());
        }
        Ok(())
    }
}

impl Writer<'_> {
    fn check_stack(&mut self) -> Outcome {
        let (guard, lowest, excess) = (general(6), general(7), self.frame - SMALL_FRAME);
        put!(self, "MOV", Address::at(G, STACK_GUARD), guard);
        if self.frame > BIG_FRAME {
            put!(self, "MOV", excess, lowest);
            put!(self, "BLTU", SP, lowest, GROW);
        }
        if excess > 0 {
            put!(self, "ADDI", -excess, SP, lowest);
        }
        put!(self, "BLTU", guard, if excess > 0 { lowest } else { SP }, BODY);
        self.out.bind(GROW);
        put!(self, "JAL", general(5), self.text.morestack());
        put!(self, "JMP", Label::Statement(0));
        self.out.bind(BODY);
        Ok(())
    }

    fn leave(&mut self, operands: &[Operand]) -> Outcome {
        let depth = self.out.depth;
        if self.frame > 0 {
            put!(self, "MOV", Address::at(SP, 0), LINK);
            put!(self, "ADDI", self.frame, SP);
        }
        self.out.set_depth(depth - self.frame);
        let is_jump = matches!(operands, [Operand::Memory(Address { base: Base::Static(_), .. })]);
        let outcome = match return_register(operands) {
            Some(register) => self.instruction("JMP", &[Address::at(register, 0).into()]),
            None => self.instruction(if is_jump { "JMP" } else { "RET" }, operands),
        };
        self.out.set_depth(depth);
        outcome
    }
}
