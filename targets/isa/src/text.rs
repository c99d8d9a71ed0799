//! The text of a line, as Go's listings spell it.

use std::fmt::{self, Write};

use crate::{Address, Base, Label, Modified, Offset, Operand, Register, Registers, ScalableAddress, Scope, Symbol};

/// One that is put together, without an allocation.
pub type Mnemonic = arrayvec::ArrayString<24>;

pub fn joined<const N: usize>(parts: [&str; N]) -> Mnemonic {
    let mut mnemonic = Mnemonic::new();
    for part in parts {
        mnemonic.push_str(part);
    }
    mnemonic
}

impl Registers {
    pub fn operand(&self, operand: &Operand) -> String {
        Shown(self, operand).to_string()
    }

    /// A label is shown as the offset that `place` gives it.
    pub fn line(&self, mnemonic: &str, operands: &[Operand], mut place: impl FnMut(Label) -> i64) -> String {
        let mut text = mnemonic.to_owned();
        for (index, operand) in operands.iter().enumerate() {
            text.push_str(if index == 0 { " " } else { ", " });
            _ = match *operand {
                Operand::Target(label) => write!(text, "{}", place(label)),
                _ => write!(text, "{}", Shown(self, operand)),
            };
        }
        text
    }
}

/// Prints an operand or a part of one with a family's names for registers.
struct Shown<'a, T>(&'a Registers, &'a T);

impl fmt::Display for Shown<'_, Modified> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Modified { register, suffix, operation } = *self.1;
        write!(f, "{}{}{suffix}", self.0.name(register), if suffix.is_empty() { "" } else { "." })?;
        match operation {
            Some(("[", lane)) => write!(f, "[{lane}]"),
            Some((operator, amount)) => write!(f, "{operator}{amount}"),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Shown<'_, Address> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Address { base, offset, index } = *self.1;
        match base {
            Base::Absolute => write!(f, "{offset}")?,
            Base::Register(register) if offset == 0 => write!(f, "({})", self.0.name(register))?,
            Base::Register(register) => write!(f, "{offset}({})", self.0.name(register))?,
            Base::Static(Symbol { name, scope }) => {
                write!(f, "{name}{}", if scope == Scope::File { "<>" } else { "" })?;
                if offset == 0 { write!(f, "(SB)")? } else { write!(f, "{offset:+}(SB)")? }
            }
            Base::Arguments => write!(f, "{offset}(FP)")?,
            Base::Locals => write!(f, "{offset}(SP)")?,
        }
        index.map_or(Ok(()), |index| write!(f, "({})", Shown(self.0, &index)))
    }
}

impl fmt::Display for Shown<'_, ScalableAddress> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.1.offset {
            Offset::Bytes(0) => {}
            Offset::Bytes(bytes) => write!(f, "{bytes}")?,
            Offset::Vectors(count) => write!(f, "({}VL*{})", if count < 0 { "-" } else { "" }, count.unsigned_abs())?,
            Offset::Index(index) => write!(f, "({})", Shown(self.0, &index))?,
        }
        write!(f, "({})", Shown(self.0, &self.1.base))
    }
}

impl fmt::Display for Shown<'_, Operand> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |register: &Register| self.0.name(*register);
        match self.1 {
            Operand::Register(register) => f.write_str(&name(register)),
            Operand::Modified(modified) => Shown(self.0, modified).fmt(f),
            Operand::Pair(first, second) => write!(f, "({}, {})", name(first), name(second)),
            Operand::List(all) => {
                write!(f, "[{}]", all.iter().map(|it| Shown(self.0, it).to_string()).collect::<Vec<_>>().join(", "))
            }
            Operand::Range(first, last) => write!(f, "[{}-{}]", name(first), name(last)),
            Operand::ArrangedRange(first, last, suffix) => {
                write!(f, "[{}.{suffix}-{}.{suffix}]", name(first), name(last))
            }
            Operand::Integer(number) => write!(f, "${number}"),
            Operand::Float(bits) => write!(f, "$({:?})", f64::from_bits(*bits)),
            Operand::String(bytes) => write!(f, "$\"{}\"", bytes.escape_ascii()),
            Operand::Memory(address) => Shown(self.0, address).fmt(f),
            Operand::Scalable(address) => Shown(self.0, &**address).fmt(f),
            Operand::AddressOf(address) => write!(f, "${}", Shown(self.0, address)),
            Operand::Indirect(address) => write!(f, "*{}", Shown(self.0, address)),
            Operand::Word(word) => f.write_str(word),
            Operand::Relative(count) => write!(f, "{count}(PC)"),
            Operand::Target(_) => f.write_str("label"),
        }
    }
}
