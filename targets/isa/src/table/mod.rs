//! Instruction tables for the families whose instructions are fields in a word. `docs/assembler.md` has their syntax.
//!
//! A mnemonic's forms are parsed when it is first used, since a program uses few of them.

mod field;
mod pattern;

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use self::pattern::Pattern;
use crate::{Label, Operand};

/// One alternative of a group: its texts, and the bits that it flips.
type Choice = (Vec<&'static str>, u64);
/// The groups that have been chosen from, each with the number of its choice.
type Chosen = Vec<(&'static str, usize)>;
/// The bits for an operand that a form marks with `!name`.
pub(crate) type Special = fn(&str, &Operand) -> Option<u64>;

struct Entry {
    forms: &'static str,
    chosen: Chosen,
    word: Word,
}

struct Form {
    operands: Vec<Pattern>,
    word: Word,
}

#[derive(Clone, Copy)]
pub struct Word {
    pub bits: u64,
    /// In bytes.
    pub size: usize,
}

pub struct Table {
    groups: FxHashMap<&'static str, Vec<Choice>>,
    /// The classes of register that a pattern's letter admits, where those are not just its own.
    classes: FxHashMap<char, &'static str>,
    mnemonics: FxHashMap<String, (Vec<Entry>, OnceLock<Vec<Form>>)>,
    special: Special,
}

fn hexadecimal(digits: &str) -> u64 {
    u64::from_str_radix(digits, 16).unwrap_or_else(|_| panic!("a table has `{digits}` for bits"))
}

impl Table {
    pub(crate) fn new(texts: &[&'static str]) -> Self {
        let (groups, classes, mnemonics) = Default::default();
        let (mut table, mut forms, mut group) = (Self { groups, classes, mnemonics, special: |_, _| None }, "", None);
        for line in texts.iter().flat_map(|text| text.lines()).filter(|line| !line.starts_with('#')) {
            let mut words = line.split_whitespace();
            match words.clone().next() {
                Some(":") => (forms, group) = (line[1..].trim(), None),
                Some("class") => table.classes.extend(words.nth(1).and_then(|it| it.chars().next()).zip(words.next())),
                first => {
                    if first == Some("group") {
                        group = words.nth(1);
                    }
                    words.for_each(|word| table.add(word, group, forms));
                }
            }
        }
        table
    }

    pub(crate) fn with_special(self, special: Special) -> Self {
        Self { special, ..self }
    }

    fn add(&mut self, word: &'static str, group: Option<&'static str>, forms: &'static str) {
        let (text, digits) = word.rsplit_once('=').unwrap_or_else(|| panic!("a table has `{word}` without bits"));
        if let Some(group) = group {
            self.groups.entry(group).or_default().push((text.split('/').collect(), hexadecimal(digits)));
            return;
        }
        for (mnemonic, chosen, flipped) in self.expand(text, &Chosen::new()) {
            let word = Word { bits: hexadecimal(digits) ^ flipped, size: digits.len() / 2 };
            self.mnemonics.entry(mnemonic).or_default().0.push(Entry { forms, chosen, word });
        }
    }

    /// `text` for every way to choose from the groups that it names, with the bits of the new choices.
    fn expand(&self, text: &'static str, chosen: &Chosen) -> Vec<(String, Chosen, u64)> {
        let Some((start, (reference, rest))) = text.split_once('{').and_then(|it| Some((it.0, it.1.split_once('}')?)))
        else {
            return vec![(text.to_owned(), chosen.clone(), 0)];
        };
        let (group, column) = reference.split_once('.').map_or((reference, 0), |it| (it.0, hexadecimal(it.1) as usize));
        let earlier = chosen.iter().find(|it| it.0 == group).map(|it| it.1);
        let mut all = Vec::new();
        for (number, (texts, bits)) in
            self.groups[group].iter().enumerate().filter(|it| earlier.is_none_or(|n| n == it.0))
        {
            let (chosen, bits) =
                ([&chosen[..], &[(group, number)]].concat(), if earlier.is_some() { 0 } else { *bits });
            let endings = self.expand(rest, &chosen).into_iter();
            all.extend(
                endings.map(|(end, chosen, more)| (format!("{start}{}{end}", texts[column]), chosen, bits ^ more)),
            );
        }
        all
    }

    fn forms(&self, mnemonic: &str) -> Option<&[Form]> {
        let (entries, parsed) = self.mnemonics.get(mnemonic)?;
        let parse = || {
            let mut forms = Vec::new();
            for Entry { forms: texts, chosen, word } in entries {
                for (text, _, flipped) in texts.split(" | ").flat_map(|text| self.expand(text, chosen)) {
                    let (text, own) = text.split_once(" ^").map_or((text.as_str(), 0), |it| (it.0, hexadecimal(it.1)));
                    let operands = text.split(", ").filter(|it| *it != "-").map(|it| Pattern::parse(it, &self.classes));
                    forms.push(Form {
                        operands: operands.collect(),
                        word: Word { bits: word.bits ^ flipped ^ own, ..*word },
                    });
                }
            }
            forms
        };
        Some(parsed.get_or_init(parse))
    }

    pub fn knows(&self, mnemonic: &str) -> bool {
        self.mnemonics.contains_key(mnemonic)
    }

    /// By the first form that takes the operands. `distance` counts from the instruction's start.
    pub fn word(&self, mnemonic: &str, operands: &[Operand], distance: &mut dyn FnMut(Label) -> i64) -> Option<Word> {
        let mut fitting = self.forms(mnemonic)?.iter().filter(|form| form.operands.len() == operands.len());
        fitting.find_map(|form| {
            let mut pairs = form.operands.iter().zip(operands);
            let bits = pairs
                .try_fold(form.word.bits, |bits, it| Some(bits ^ it.0.fit(it.1, operands, distance, self.special)?))?;
            Some(Word { bits, ..form.word })
        })
    }
}

impl Word {
    /// In the order of memory.
    pub fn bytes(self, is_big_endian: bool) -> impl Iterator<Item = u8> {
        let ordered = match self.size {
            _ if is_big_endian => self.bits.swap_bytes() >> (64 - 8 * self.size),
            // A prefix is a word of its own, and comes first in either byte order.
            8 => self.bits.rotate_left(32),
            _ => self.bits,
        };
        ordered.to_le_bytes().into_iter().take(self.size)
    }
}
