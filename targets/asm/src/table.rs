//! Writes the lines that a family's table has forms for.

use ingot_isa::{Operand, Table, Word};

use crate::emitter::{Emitter, Outcome};

pub(crate) trait Put {
    /// For an instruction that would come next.
    fn encode(&self, out: &mut Emitter, mnemonic: &str, operands: &[Operand]) -> Option<Word>;

    /// Lists the instruction as `shown`, which is another way to write it.
    fn put_as(&self, out: &mut Emitter, shown: (&str, &[Operand]), mnemonic: &str, operands: &[Operand]) -> Outcome;

    /// Gives whether some form has taken the operands.
    fn try_put(&self, out: &mut Emitter, mnemonic: &str, operands: &[Operand]) -> bool {
        self.encode(out, mnemonic, operands).map(|word| out.word(word, mnemonic, operands)).is_some()
    }

    fn put(&self, out: &mut Emitter, mnemonic: &str, operands: &[Operand]) -> Outcome {
        self.put_as(out, (mnemonic, operands), mnemonic, operands)
    }

    /// With zero for the distance to the symbol among the operands, which the linker fills in.
    fn put_unlinked(&self, out: &mut Emitter, mnemonic: &str, operands: &[Operand]) -> Outcome {
        self.put_as(out, (mnemonic, operands), mnemonic, &unlinked(out, operands))
    }

    fn fits_unlinked(&self, out: &mut Emitter, mnemonic: &str, operands: &[Operand]) -> bool {
        self.encode(out, mnemonic, &unlinked(out, operands)).is_some()
    }
}

impl Put for Table {
    fn encode(&self, out: &mut Emitter, mnemonic: &str, operands: &[Operand]) -> Option<Word> {
        self.word(mnemonic, operands, &mut |label| out.distance(label))
    }

    fn put_as(&self, out: &mut Emitter, shown: (&str, &[Operand]), mnemonic: &str, operands: &[Operand]) -> Outcome {
        match self.encode(out, mnemonic, operands) {
            Some(word) => {
                out.word(word, shown.0, shown.1);
                Ok(())
            }
            None if self.knows(mnemonic) => Err(out.mismatch(shown.0, shown.1)),
            None => Err(out.unknown(shown.0)),
        }
    }
}

fn unlinked(out: &Emitter, operands: &[Operand]) -> Vec<Operand> {
    let is_symbol = |operand: &Operand| matches!(operand, Operand::Memory(_) | Operand::AddressOf(_));
    operands.iter().map(|operand| if is_symbol(operand) { out.here().into() } else { operand.clone() }).collect()
}

impl Emitter {
    pub(crate) fn word(&mut self, word: Word, mnemonic: &str, operands: &[Operand]) {
        // The long form of a branch is written as the short one is.
        self.row(mnemonic.trim_end_matches(".LONG"), operands, word.bytes(self.dialect.is_big_endian()));
    }
}
