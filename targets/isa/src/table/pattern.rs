//! What a form asks of one operand.

use rustc_hash::FxHashMap;

use super::Special;
use super::field::Field;
use crate::{Address, Base, Label, Modified, Offset, Operand, Register, ScalableAddress};

type Classes = FxHashMap<char, &'static str>;

pub(super) struct RegisterPattern {
    /// A bit for each letter.
    classes: u32,
    number: Field,
    suffix: String,
    operation: Option<(&'static str, Field)>,
}

pub(super) enum OffsetPattern {
    Bytes(Field),
    Vectors(Field),
    Index(RegisterPattern),
}

pub(super) enum Pattern {
    Register(RegisterPattern),
    Pair(RegisterPattern, RegisterPattern),
    /// With the number after the first.
    Adjacent(RegisterPattern),
    /// The first of so many registers in a row.
    List(RegisterPattern, usize),
    /// The same, written as the first and the last.
    Range(RegisterPattern, u16),
    /// Equal to the operand of that number, which has the bits.
    Same(usize),
    Integer(Field),
    /// With these bits.
    Float(u64),
    Scalable(OffsetPattern, RegisterPattern),
    Memory {
        offset: Field,
        base: RegisterPattern,
        index: Option<RegisterPattern>,
        is_address: bool,
    },
    Target(Field),
    Word(String),
    Special(String),
}

fn class_bit(class: char) -> u32 {
    1 << (class as u32 % 32)
}

impl RegisterPattern {
    fn parse(text: &str, classes: &Classes) -> Self {
        let split = ["<<", ">>", "->", "@>", "["].into_iter().find_map(|mark| Some((mark, text.split_once(mark)?)));
        let (text, operation) = match split {
            Some((mark, (text, amount))) => (text, Some((mark, Field::parse(amount.trim_end_matches(']'))))),
            None => (text, None),
        };
        let (text, suffix) = text.split_once('.').unwrap_or((text, ""));
        let (letter, number) = text.split_at(1);
        let classes = letter.chars().next().and_then(|it| classes.get(&it).copied()).unwrap_or(letter);
        let classes = classes.chars().map(class_bit).sum();
        Self { classes, number: Field::parse(number), suffix: suffix.into(), operation }
    }

    fn fit(&self, operand: impl Into<Modified>) -> Option<u64> {
        let Modified { register, suffix, operation } = operand.into();
        (self.classes & class_bit(register.class) != 0 && suffix == self.suffix).then_some(())?;
        let amount = match (&self.operation, operation) {
            (None, None) => 0,
            (Some((wanted, field)), Some((mark, amount))) if *wanted == mark => field.fit(amount)?,
            _ => return None,
        };
        Some(self.number.fit(register.number.into())? ^ amount)
    }
}

impl OffsetPattern {
    fn parse(text: &str, classes: &Classes) -> Self {
        match text.strip_prefix('(').and_then(|text| text.strip_suffix(')')) {
            Some(inside) if let Some(count) = inside.strip_prefix("VL*") => Self::Vectors(Field::parse(count)),
            Some(index) => Self::Index(RegisterPattern::parse(index, classes)),
            None => Self::Bytes(Field::parse(text)),
        }
    }

    fn fit(&self, offset: Offset) -> Option<u64> {
        match (self, offset) {
            (Self::Bytes(field), Offset::Bytes(count)) | (Self::Vectors(field), Offset::Vectors(count)) => {
                field.fit(count)
            }
            (Self::Index(pattern), Offset::Index(index)) => pattern.fit(without_unit_scale(index)),
            _ => None,
        }
    }
}

impl Pattern {
    pub(super) fn parse(text: &str, classes: &Classes) -> Self {
        let register = |text: &str| RegisterPattern::parse(text, classes);
        match (text.split_at(1), text.split_once('(')) {
            (("'", word), _) => Self::Word(word.into()),
            (("!", name), _) => Self::Special(name.into()),
            (("=", number), _) => Self::Same(number.parse().expect("an operand's number follows `=`")),
            (("*", address), _) => {
                let (offset, base) = address.rsplit_once('(').expect("an address in a table has a base");
                Self::Scalable(OffsetPattern::parse(offset, classes), register(base.trim_end_matches(')')))
            }
            (("$", number), _) if let Ok(only) = number.parse::<f64>() => Self::Float(only.to_bits()),
            (("$", field), None) => Self::Integer(Field::parse(field)),
            ((">", field), _) => Self::Target(Field::parse(field)),
            (("[", range), _) if let Some((first, count)) = range.split_once("]-") => {
                Self::Range(register(first), count.parse().expect("a range's count is a number"))
            }
            (("[", list), _) => {
                let (first, count) = list.split_once("]x").expect("a list in a table has a count");
                Self::List(register(first), count.parse().expect("a list's count is a number"))
            }
            (_, Some((offset, inside))) => {
                let inside = &inside[..inside.len() - 1];
                match inside.split_once(',') {
                    Some((first, "next")) => return Self::Adjacent(register(first)),
                    Some((first, second)) => return Self::Pair(register(first), register(second)),
                    None => {}
                }
                let (base, index) = inside.split_once(")(").map_or((inside, None), |it| (it.0, Some(register(it.1))));
                let (is_address, offset) = (offset.starts_with('$'), offset.trim_start_matches('$'));
                let offset = Field::parse(if offset.is_empty() { "#0" } else { offset });
                Self::Memory { offset, base: register(base), index, is_address }
            }
            _ => Self::Register(register(text)),
        }
    }

    pub(super) fn fit(
        &self,
        operand: &Operand,
        operands: &[Operand],
        distance: &mut dyn FnMut(Label) -> i64,
        special: Special,
    ) -> Option<u64> {
        match (self, operand) {
            (Self::Register(pattern), &Operand::Register(register)) => pattern.fit(register),
            (Self::Register(pattern), &Operand::Modified(modified)) => pattern.fit(modified),
            (Self::Pair(first, second), &Operand::Pair(one, other)) => Some(first.fit(one)? ^ second.fit(other)?),
            (Self::Adjacent(first), &Operand::Pair(one, other)) if other.number == one.number + 1 => first.fit(one),
            (Self::List(first, count), Operand::List(all)) if all.len() == *count => {
                let follows = |pair: &[Modified]| {
                    let number = (pair[0].register.number + 1) % 32;
                    pair[1] == Modified { register: Register { number, ..pair[0].register }, ..pair[0] }
                };
                first.fit(all[0]).filter(|_| all.windows(2).all(follows))
            }
            (Self::Range(first, count), &Operand::ArrangedRange(register, last, suffix)) => {
                let is_whole = last == Register { number: register.number + count - 1, ..register };
                first.fit(Modified { register, suffix, operation: None }).filter(|_| is_whole)
            }
            (&Self::Same(number), _) => (*operand == operands[number]).then_some(0),
            (Self::Integer(field), &Operand::Integer(value)) => field.fit(value),
            (Self::Float(only), Operand::Float(bits)) => (bits == only).then_some(0),
            (Self::Scalable(offset, base), Operand::Scalable(address)) => {
                let ScalableAddress { base: given_base, offset: given_offset } = **address;
                Some(offset.fit(given_offset)? ^ base.fit(given_base)?)
            }
            (Self::Memory { offset, base, index, is_address: false }, &Operand::Memory(address))
            | (Self::Memory { offset, base, index, is_address: true }, &Operand::AddressOf(address)) => {
                let Address { base: Base::Register(register), offset: bytes, index: given } = address else {
                    return None;
                };
                let index = match (index, given) {
                    (Some(pattern), Some(given)) => pattern.fit(without_unit_scale(given))?,
                    (None, None) => 0,
                    _ => return None,
                };
                Some(offset.fit(bytes)? ^ base.fit(register)? ^ index)
            }
            (Self::Target(field), &Operand::Target(label)) => field.fit(distance(label)),
            (Self::Word(wanted), Operand::Word(word)) => (word == wanted).then_some(0),
            (Self::Special(name), _) => special(name, operand),
            _ => None,
        }
    }
}

fn without_unit_scale(index: Modified) -> Modified {
    Modified { operation: index.operation.filter(|it| !matches!(it, ("*", 1) | ("<<", 0))), ..index }
}
