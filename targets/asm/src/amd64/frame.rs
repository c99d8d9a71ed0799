//! amd64's prologue, epilogue and stack check, and what moves the stack pointer.

use ingot_isa::{Address, Base, Label, Operand, Register, general};

use super::{BP, G, SP, TLS, Writer};
use crate::emitter::{BIG_FRAME, Emitter, Outcome, Pass, SMALL_FRAME, put};
use crate::operand::on_stack;
use crate::text::{Statement, Text, flag};

const GROW: Label = Label::Own("grow", 0);
const SCRATCH: Register = general(12);
const STACK_GUARD: i64 = 16;
/// These panic, and need no more stack than a leaf may count on.
const SMALL_CALLEES: &[&str] =
    &["runtime.panicdivide", "runtime.panicwrap", "runtime.panicshift", "runtime.panicBounds", "runtime.panicExtend"];

pub(super) fn emit(text: &Text, out: &mut Emitter) {
    let locals = text.frame_size.max(0);
    let saved = if text.has(flag::NO_FRAME) || locals == 0 && !text.uses(&["CALL"]) { 0 } else { 8 };
    out.code.frame_size = (text.frame_size + saved) as i32;
    out.code.is_nosplit |= is_small_leaf(text, locals + saved);
    Writer { out, text, locals, saved }.run(text);
}

fn is_small_leaf(text: &Text, frame: i64) -> bool {
    let is_small = |call: &Statement| match call.operands.last() {
        Some(Operand::Memory(Address { base: Base::Static(callee), .. })) => {
            frame + 8 < SMALL_FRAME && SMALL_CALLEES.contains(&callee.name.as_str())
        }
        _ => false,
    };
    frame < SMALL_FRAME && text.statements.iter().filter(|statement| statement.mnemonic == "CALL").all(is_small)
}

impl Pass for Writer<'_> {
    fn out(&mut self) -> &mut Emitter {
        self.out
    }

    fn prologue(&mut self) -> Outcome {
        self.text.check_frame(self.locals + self.saved, 8)?;
        if !self.out.code.is_nosplit {
            self.check_stack()?;
        }
        if self.saved > 0 {
            put!(self, "PUSHQ", BP);
            put!(self, "MOVQ", SP, BP);
        }
        self.lower_sp(self.locals)
    }

    fn statement(&mut self, Statement { mnemonic, operands }: &Statement) -> Outcome {
        let operands = on_stack(operands, SP, self.out.depth + 8, self.out.depth - self.saved);
        match (mnemonic.as_str(), &operands[..]) {
            ("RET", _) => self.leave(&operands),
            ("ADJSP", &[Operand::Integer(bytes)]) => self.lower_sp(bytes),
            ("ADJSP", _) => Err(self.out.mismatch(mnemonic, &operands)),
            (mnemonic, operands) => {
                let has_destination =
                    operands.len() > 1 || !mnemonic.starts_with("PUSH") && !mnemonic.starts_with("POP");
                let is_compared = matches!(mnemonic, "CMPL" | "CMPQ" | "NOP");
                self.out.code.writes_sp |= operands.last() == Some(&SP.into()) && has_destination && !is_compared;
                self.instruction(mnemonic, operands)
            }
        }
    }

    fn tail(&mut self) -> Outcome {
        if !self.out.code.is_nosplit {
            self.out.return_to_entry();
            self.out.bind(GROW);
            put!(self, "CALL", self.text.morestack());
            put!(self, "JMP", Label::Statement(0));
        }
        Ok(())
    }
}

impl Writer<'_> {
    fn check_stack(&mut self) -> Outcome {
        let (frame, guard) = (self.locals + self.saved, Address::at(G, STACK_GUARD));
        put!(self, "MOVQ", Address::at(TLS, 0), G);
        if frame > BIG_FRAME {
            put!(self, "MOVQ", SP, SCRATCH);
            put!(self, "SUBQ", frame - SMALL_FRAME, SCRATCH);
            put!(self, "JCS", GROW);
        } else if frame > SMALL_FRAME {
            put!(self, "LEAQ", Address::at(SP, SMALL_FRAME - frame), SCRATCH);
        }
        put!(self, "CMPQ", if frame > SMALL_FRAME { SCRATCH } else { SP }, guard);
        put!(self, "JLS", GROW);
        Ok(())
    }

    fn lower_sp(&mut self, bytes: i64) -> Outcome {
        match bytes {
            0 => {}
            // -128 fits one byte, and 128 does not.
            128 => put!(self, "ADDQ", -128, SP),
            -128 | 1.. => put!(self, "SUBQ", bytes, SP),
            _ => put!(self, "ADDQ", bytes.wrapping_neg(), SP),
        }
        self.out.set_depth(self.out.depth + bytes);
        Ok(())
    }

    fn leave(&mut self, operands: &[Operand]) -> Outcome {
        let depth = self.out.depth;
        if depth != self.locals + self.saved {
            return Err(format!("pushes and pops leave {} bytes at this RET", depth - self.locals - self.saved));
        }
        self.lower_sp(-self.locals)?;
        if self.saved > 0 {
            put!(self, "POPQ", BP);
        }
        let is_jump =
            matches!(operands, [Operand::Register(_) | Operand::Memory(Address { base: Base::Static(_), .. })]);
        let outcome = self.instruction(if is_jump { "JMP" } else { "RET" }, operands);
        self.out.set_depth(depth);
        outcome
    }
}
