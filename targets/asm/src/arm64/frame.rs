//! arm64's prologue, epilogue and stack check, and what moves the stack pointer.

use ingot_isa::{Address, Base, Label, Operand, general};

use super::{FP, G, LR, RSP, TEMPORARY, Writer};
use crate::emitter::{BIG_FRAME, Emitter, Outcome, Pass, SMALL_FRAME, put};
use crate::operand::on_stack;
use crate::text::{Statement, Text};

const GROW: Label = Label::Own("grow", 0);
const CALLS: &[&str] = &["CALL", "BL"];
const STACK_GUARD: i64 = 16;
/// The largest frame that the store of the link register can also make room for.
const MAX_PUSH: i64 = 0xf0;
const FUNCTION_ALIGNMENT: usize = 16;

pub(super) fn emit(text: &Text, out: &mut Emitter) {
    let (locals, is_frameless) = text.locals(CALLS);
    // Below the locals is the link register. Above them is the caller's frame pointer, and what keeps RSP aligned.
    let frame = if is_frameless { 0 } else { (locals + 16 + 15) & !15 };
    out.code.frame_size = (frame - 8).max(0) as i32;
    out.code.is_leaf = is_frameless || !text.uses(CALLS);
    out.code.is_nosplit |= out.code.is_leaf && !is_frameless && frame < SMALL_FRAME;
    Writer { out, text, frame, pool: Vec::new() }.run(text);
}

impl Pass for Writer<'_> {
    fn out(&mut self) -> &mut Emitter {
        self.out
    }

    fn prologue(&mut self) -> Outcome {
        self.text.check_frame(self.frame, 8)?;
        if self.checks_stack() {
            self.check_stack()?;
        }
        if self.frame > MAX_PUSH {
            // The frame is filled in before RSP moves, since a signal may walk the stack at any instruction.
            let below = general(20);
            put!(self, "SUB", self.frame, RSP, below);
            put!(self, "STP", Operand::Pair(FP, LR), Address::at(below, -8));
            put!(self, "MOVD", below, RSP);
            self.out.set_depth(self.frame);
        } else if self.frame > 0 {
            put!(self, "MOVD.W", LR, Address::at(RSP, -self.frame));
            self.out.set_depth(self.frame);
            put!(self, "MOVD", FP, Address::at(RSP, -8));
        }
        if self.frame > 0 {
            put!(self, "SUB", 8, RSP, FP);
        }
        Ok(())
    }

    fn statement(&mut self, Statement { mnemonic, operands }: &Statement) -> Outcome {
        let locals = if self.frame == 0 { 0 } else { self.text.frame_size + 8 };
        let operands = on_stack(operands, RSP, self.frame + 8, locals);
        if *mnemonic == "RET" {
            return self.leave(&operands);
        }
        self.instruction(mnemonic, &operands)?;
        if !matches!(mnemonic.as_str(), "CMP" | "CMPW" | "CMN" | "CMNW") {
            self.out.follow_sp(RSP, (&["ADD"], &["SUB"]), mnemonic, &operands);
        }
        Ok(())
    }

    fn tail(&mut self) -> Outcome {
        if self.checks_stack() {
            self.out.return_to_entry();
            self.out.bind(GROW);
            put!(self, "MOVD", LR, general(3));
            put!(self, "CALL", self.text.morestack());
            put!(self, "JMP", Label::Statement(0));
            self.out.set_depth(self.frame);
        }
        self.write_pool()?;
        self.out.pad_end(FUNCTION_ALIGNMENT);
        Ok(())
    }
}

impl Writer<'_> {
    fn checks_stack(&self) -> bool {
        self.frame > 0 && !self.out.code.is_nosplit
    }

    fn check_stack(&mut self) -> Outcome {
        let (guard, lowest) = (general(16), general(17));
        put!(self, "MOVD", Address::at(G, STACK_GUARD), guard);
        if self.frame > BIG_FRAME {
            put!(self, "SUBS", self.frame - SMALL_FRAME, RSP, lowest);
            put!(self, "BLO", GROW);
        } else if self.frame > SMALL_FRAME {
            put!(self, "SUB", self.frame - SMALL_FRAME, RSP, lowest);
        }
        put!(self, "CMP", guard, if self.frame > SMALL_FRAME { lowest } else { RSP });
        put!(self, "BLS", GROW);
        Ok(())
    }

    fn leave(&mut self, operands: &[Operand]) -> Outcome {
        let (frame, depth) = (self.frame, self.out.depth);
        if frame == 0 {
        } else if self.out.code.is_leaf {
            put!(self, "ADD", frame - 8, RSP, FP);
            put!(self, "ADD", frame, RSP);
        } else if frame <= MAX_PUSH {
            put!(self, "MOVD", Address::at(RSP, -8), FP);
            put!(self, "MOVD.P", Address::at(RSP, frame), LR);
        } else {
            put!(self, "LDP", Address::at(RSP, -8), Operand::Pair(FP, LR));
            // RSP must move in one step.
            if frame >= 1 << 12 {
                put!(self, "MOVD", frame, TEMPORARY);
            }
            put!(self, "ADD", if frame >= 1 << 12 { Operand::from(TEMPORARY) } else { frame.into() }, RSP);
        }
        self.out.set_depth(depth - frame);
        let is_jump = matches!(operands, [Operand::Memory(Address { base: Base::Static(_), .. })]);
        let outcome = self.instruction(if is_jump { "JMP" } else { "RET" }, operands);
        self.out.set_depth(depth);
        outcome
    }
}
