//! Turns labels and `n(PC)` into the numbers of statements.

use ingot_isa::{Label, Operand};
use rustc_hash::FxHashMap;

use crate::text::{Statement, Text};

/// Gives the errors, by statement. A word that is no label is left for the family, which may know it.
pub(super) fn resolve(text: &mut Text, labels: &FxHashMap<&str, usize>) -> Vec<(usize, String)> {
    let (count, mut errors) = (text.statements.len(), Vec::new());
    for (number, statement) in text.statements.iter_mut().enumerate() {
        // Only `ADR` names its target first. Elsewhere a label may be spelled as a condition is.
        let is_first = statement.mnemonic.starts_with("ADR");
        let Some(operand) = (if is_first { statement.operands.first_mut() } else { statement.operands.last_mut() })
        else {
            continue;
        };
        let target = match *operand {
            Operand::Word(word) if labels.contains_key(word) => Some(labels[word]),
            Operand::Relative(distance) => number.checked_add_signed(distance as isize),
            _ => continue,
        };
        match target.filter(|&target| target < count) {
            Some(target) => *operand = Label::Statement(target).into(),
            None => {
                errors.push((number, "the target is outside the function's instructions".into()));
                *statement = Statement::nothing();
            }
        }
    }
    thread_jumps(text);
    errors
}

fn target(statement: &Statement) -> Option<usize> {
    match statement.operands.last()? {
        &Operand::Target(Label::Statement(target)) => Some(target),
        _ => None,
    }
}

/// Sends each branch to the end of a chain of jumps. One that leads into an endless chain spins where it is.
fn thread_jumps(text: &mut Text) {
    /// Bounds the work for each branch.
    const LONGEST_CHAIN: usize = 5000;
    let family = text.dialect.family();
    let mut onward: Vec<Option<usize>> =
        text.statements.iter().map(|statement| target(statement).filter(|_| family.is_jump(statement))).collect();
    for (number, statement) in text.statements.iter_mut().enumerate() {
        let Some(first) = target(statement) else { continue };
        let end = std::iter::successors(Some(first), |&at| onward[at]).take(LONGEST_CHAIN).last().unwrap_or(first);
        let is_endless = onward[end].is_some();
        onward[number] = onward[number].and(Some(end)).filter(|_| !is_endless);
        statement.operands.pop();
        statement.operands.push(Label::Statement(if is_endless { number } else { end }).into());
    }
}
