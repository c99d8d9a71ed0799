//! Judges the assertions that are about text: a pattern on one line's instructions, and a group of ordered checks.

use std::ops::RangeInclusive;

use ingot_check::{Check, Expect, Mismatch, Ordered};
use ingot_queries::inputs::{Db, File};
use ingot_toolchain::Result;

use super::evidence::Compiled;
use super::scope::{Declaration, chunk_on};
use super::worth::{self, Worth};
use super::{Complaint, Judgement};
use crate::listing::{Body, Instruction};

/// How many lines of its input a failed group shows.
const MOST_SHOWN: usize = 40;

pub(super) fn judge_check(db: &dyn Db, file: File, check: &Check, line: u32, compiled: &Compiled) -> Judgement {
    let mut judgement = Judgement::default();
    let has_code = |lines: RangeInclusive<u32>| {
        compiled.bodies().flat_map(|it| &it.1.instructions).any(|it| lines.contains(&it.line))
    };
    let inner_body = || Declaration::new(db, chunk_on(db, file, line)?).inner_body(line);
    if check.expect == Expect::None && !has_code(line..=line) && inner_body().is_some_and(|lines| !has_code(lines)) {
        judgement.warnings.push(
            "this holds because no instruction has a line of the body around it: inlined code has the line of its call"
                .into(),
        );
    }
    for copy in &compiled.copies {
        let all = copy.iter().flat_map(|(_, body)| &body.instructions);
        let instructions: Vec<&Instruction> = all.filter(|instruction| instruction.line == line).collect();
        let texts: Vec<&str> = instructions.iter().map(|instruction| instruction.text.as_str()).collect();
        judgement.seen.push(texts.join("\n"));
        let Err(failure) = evaluate(check, &texts) else { continue };
        let is_shown = |index: &usize| !instructions[*index].is_bookkeeping() || failure.matched.contains(index);
        let (shown, name): (Vec<&str>, _) =
            ((0..texts.len()).filter(is_shown).map(|at| texts[at]).collect(), &copy[0].0);
        let note = match shown[..] {
            [] => format!("line {line} has no instructions in {name}"),
            _ => format!("line {line} in {name} is:\n    {}", shown.join("\n    ")),
        };
        judgement.complaint.get_or_insert(Complaint { notes: vec![note], ..Complaint::new(failure.to_string()) });
    }
    judgement
}

/// For each copy: the instructions that a new pattern may ask for, one a line.
pub(super) fn worthy(compiled: &Compiled, check: &Check, arch: &str, line: u32) -> Vec<String> {
    let of_copy = |copy: &Vec<(String, Body)>| {
        let all: Vec<_> = copy.iter().flat_map(|(_, body)| worth::of_line(body, arch, line)).collect();
        let least = all.iter().map(|it| it.0).min().unwrap_or(Worth::None).clamp(Worth::Access, Worth::Incidental);
        let is_spelled = |it: &(Worth, &Instruction)| it.0 != Worth::None && check.pattern.matches(&it.1.text);
        all.iter()
            .filter(|it| it.0 <= least || is_spelled(it))
            .map(|it| it.1.text.as_str())
            .collect::<Vec<_>>()
            .join("\n")
    };
    compiled.copies.iter().map(of_copy).collect()
}

/// A call of an allocator for one size class counts as a call of `newobject` too, which is what patterns name.
fn evaluate(check: &Check, texts: &[&str]) -> Result<(), ingot_check::Failure> {
    let is_sized = |text: &str| text.strip_prefix("CALL ").is_some_and(ingot_abi::names::is_sized_allocator);
    let general: Vec<&str> =
        texts.iter().map(|&it| if is_sized(it) { "CALL runtime.newobject(SB)" } else { it }).collect();
    match check.evaluate(texts) {
        Ok(()) if check.expect == Expect::None => check.evaluate(&general),
        Err(unmet) if check.expect != Expect::None => check.evaluate(&general).or(Err(unmet)),
        verdict => verdict,
    }
}

pub(super) fn judge_group(db: &dyn Db, group: &Ordered, compiled: &Compiled) -> Result<Judgement, Complaint> {
    let seen = match &group.pass {
        None => compiled.copies.iter().map(|copy| copy.iter().map(|(_, body)| body.assembly()).collect()).collect(),
        Some(pass) => match compiled.ssa(db, pass) {
            Some(texts) => texts?,
            None => return Ok(Judgement::skipped()),
        },
    };
    let complaint = seen.iter().zip(&compiled.copies).find_map(|(input, copy): (&String, _)| {
        let mismatch = group.run(input).err()?;
        let what = group.pass.as_ref().map_or("the assembly".into(), |pass| format!("the SSA after {pass}"));
        let notes = vec![format!("it was looked for here, in {what} of {}:{}", copy[0].0, excerpt(input, &mismatch))];
        Some(Complaint {
            notes,
            range: Some(group.directives[mismatch.directive].range.clone()),
            ..Complaint::new(mismatch.reason)
        })
    });
    Ok(Judgement { complaint, seen, ..Judgement::default() })
}

fn excerpt(input: &str, Mismatch { searched, found, .. }: &Mismatch) -> String {
    let first = found.map_or(0, |found| (found + 1).saturating_sub(MOST_SHOWN)).max(searched.start);
    let lines = input.lines().enumerate().take(searched.end).skip(first).take(MOST_SHOWN);
    let mut text: String =
        lines.map(|(at, line)| format!("\n  {} {line}", if Some(at) == *found { '>' } else { ' ' })).collect();
    if first + MOST_SHOWN < searched.end.min(input.lines().count()) {
        text += "\n    ...";
    }
    text
}

impl Body {
    /// What ordered checks read: an instruction or a label on each line.
    fn assembly(&self) -> String {
        let labels = self.labels();
        let lines = |it| labels.before(it).map(|label| label + ":\n").unwrap_or_default() + &labels.text(it) + "\n";
        self.instructions.iter().filter(|instruction| !instruction.is_bookkeeping()).map(lines).collect()
    }
}
