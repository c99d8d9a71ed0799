//! loong64's prologue, epilogue and stack check, the alignment of its loops, and what moves the stack pointer.

use ingot_isa::{Address, Base, Label, Operand, general};
use rustc_hash::FxHashSet;

use super::{G, LINK, SP, Writer};
use crate::emitter::{BIG_FRAME, Emitter, Outcome, Pass, SMALL_FRAME, put};
use crate::operand::{on_stack, return_register};
use crate::text::{Statement, Text};

const GROW: Label = Label::Own("grow", 0);
const CALLS: &[&str] = &["CALL", "JAL"];
const STACK_GUARD: i64 = 16;
const LOOP_ALIGNMENT: i64 = 16;
const FUNCTION_ALIGNMENT: usize = 4;

pub(super) fn emit(text: &Text, out: &mut Emitter) {
    let (locals, is_frameless) = text.locals(CALLS);
    let frame = if is_frameless { 0 } else { (locals + 15) & !7 };
    out.code.frame_size = locals as i32;
    out.code.is_leaf = !text.uses(CALLS) || is_frameless && out.code.is_nosplit;
    out.code.is_nosplit |= !text.uses(CALLS) && locals + 8 < SMALL_FRAME;
    Writer { out, text, frame, loops: loop_heads(text) }.run(text);
}

fn loop_heads(text: &Text) -> FxHashSet<usize> {
    let back_to = |(number, statement): (usize, &Statement)| match statement.operands.last() {
        Some(&Operand::Target(Label::Statement(target))) if target < number => Some(target),
        _ => None,
    };
    text.statements.iter().enumerate().filter_map(back_to).collect()
}

impl Pass for Writer<'_> {
    fn out(&mut self) -> &mut Emitter {
        self.out
    }

    fn prologue(&mut self) -> Outcome {
        self.text.check_frame(self.frame, 4)?;
        if !self.out.code.is_nosplit {
            self.check_stack()?;
        }
        if self.frame > 0 {
            // A signal may walk the stack at any instruction, and may also overwrite what is below the stack pointer.
            put!(self, "MOVV", LINK, Address::at(SP, -self.frame));
            put!(self, "ADDV", -self.frame, SP);
            self.out.set_depth(self.frame);
            put!(self, "MOVV", LINK, Address::at(SP, 0));
        }
        Ok(())
    }

    fn approach(&mut self, statement: usize) -> Outcome {
        while self.loops.contains(&statement) && self.out.offset() % LOOP_ALIGNMENT != 0 {
            put!(self, "NOOP");
        }
        Ok(())
    }

    fn statement(&mut self, Statement { mnemonic, operands }: &Statement) -> Outcome {
        let operands = on_stack(operands, SP, self.frame + 8, self.frame);
        if *mnemonic == "RET" {
            return self.leave(&operands);
        }
        self.instruction(mnemonic, &operands)?;
        self.out.follow_sp(SP, (&["ADD", "ADDV", "ADDVU"], &["SUB", "SUBV", "SUBVU"]), mnemonic, &operands);
        Ok(())
    }

    fn tail(&mut self) -> Outcome {
        if !self.out.code.is_nosplit {
            self.out.return_to_entry();
            self.out.bind(GROW);
            put!(self, "MOVV", LINK, general(31));
            put!(self, "CALL", self.text.morestack());
            put!(self, "JMP", Label::Statement(0));
        }
        self.out.pad_end(FUNCTION_ALIGNMENT);
        Ok(())
    }
}

impl Writer<'_> {
    fn check_stack(&mut self) -> Outcome {
        let (fits, lowest, excess) = (general(20), general(24), self.frame - SMALL_FRAME);
        put!(self, "MOVV", Address::at(G, STACK_GUARD), fits);
        if self.frame > BIG_FRAME {
            put!(self, "SGTU", excess, SP, lowest);
            put!(self, "BNE", lowest, GROW);
        }
        if excess > 0 {
            put!(self, "ADDV", -excess, SP, lowest);
        }
        put!(self, "SGTU", if excess > 0 { lowest } else { SP }, fits, fits);
        put!(self, "BEQ", fits, GROW);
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
            put!(self, "MOVV", Address::at(SP, 0), LINK);
        }
        if self.frame > 0 {
            put!(self, "ADDV", self.frame, SP);
        }
        self.out.set_depth(depth - self.frame);
        put!(self, "JMP", target);
        self.out.set_depth(depth);
        Ok(())
    }
}
