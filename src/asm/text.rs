//! A listing as text: in Go's syntax for people, or in the machine's own as input for an assembler or llvm-mca.

use std::sync::atomic::{AtomicUsize, Ordering};

use ingot_db::tuning::{Row, Share, with_short_paths};

use super::tables::Table;
use super::{Source, heading, native};
use crate::console::Console;

/// Where a comment starts, unless the instruction is wider.
const COMMENT_COLUMN: usize = 64;
const NATIVE_COMMENT_COLUMN: usize = 40;

pub(super) fn print(table: &Table, source: &Source, console: &mut Console) {
    if table.is_native {
        print_native(table, source, console)
    } else {
        print_go(table, source, console)
    }
    console.print("");
}

/// Instructions stay in the order they run, each run of them under its source line.
fn print_go(
    Table { listing, body, sheet, shares, notes, is_by_loops, .. }: &Table,
    source: &Source,
    console: &mut Console,
) {
    console.print(heading(listing, console));
    notes.iter().for_each(|note| console.print(format_args!("  {note}")));
    let margin = |share: &Option<Share>| match (share, shares) {
        (Some(share), _) => format!("{share:>6} "),
        (None, Some(_)) => " ".repeat(7),
        (None, None) => String::new(),
    };
    let instructions = sheet
        .rows
        .iter()
        .filter_map(|row| if let Row::Instruction { instruction, .. } = row { Some(*instruction) } else { None });
    let (labels, mut with_bytes) = (body.labels(), body.rows(instructions).into_iter());
    for row in &sheet.rows {
        match row {
            Row::Heading(text) => {
                console.print(format_args!("{}  {text}", if text.starts_with(' ') { "" } else { "\n" }))
            }
            Row::Source { line, share } => {
                console.print(format_args!("{}{line:>5}  {}", margin(share), source.line(*line).trim()))
            }
            Row::Instruction { instruction, share, arrows, comment } => {
                let label = labels.before(instruction).map(|label| label + ":").unwrap_or_default();
                let (text, width) = match with_bytes.next().filter(|_| !is_by_loops) {
                    Some(row) => (row, COMMENT_COLUMN),
                    None => (
                        format!("{:04x} {arrows} {label:4} {}", instruction.offset, labels.text(instruction)),
                        NATIVE_COMMENT_COLUMN,
                    ),
                };
                let (margin, text) = (margin(share), with_short_paths(&text));
                match comment.is_empty() {
                    true => console.print(format_args!("{margin}{:9}{text}", "")),
                    false => console.print(format_args!("{margin}{:9}{text:width$} // {comment}", "")),
                }
            }
        }
    }
}

/// All but labels and instructions is comment.
fn print_native(Table { listing, body, sheet, notes, .. }: &Table, source: &Source, console: &mut Console) {
    /// Keeps the labels of one output apart.
    static FUNCTIONS: AtomicUsize = AtomicUsize::new(0);
    let (number, labels, arch) = (FUNCTIONS.fetch_add(1, Ordering::Relaxed), body.labels(), listing.target.arch);
    let (sign, local) = (if arch == "amd64" { "#" } else { "//" }, |label: String| format!(".{label}_{number}"));
    // llvm-mca obeys comments that start with its name, and an assembler ends one at a carriage return.
    let remark = |text: &str| format!("{sign} {}", text.replace(char::is_control, " "));
    console.print(remark(&format!("| {}", heading(listing, console))));
    notes.iter().for_each(|note| console.print(remark(note)));
    (arch == "amd64").then(|| console.print(".intel_syntax noprefix"));
    for row in &sheet.rows {
        match row {
            Row::Heading(text) => console.print(remark(text)),
            Row::Source { line, share } => {
                let share = share.map(|share| format!("  ({share})")).unwrap_or_default();
                console.print(remark(&format!("{line:>4}  {}{share}", source.line(*line).trim())));
            }
            Row::Instruction { instruction, share, comment, .. } => {
                labels
                    .before(instruction)
                    .into_iter()
                    .for_each(|label| console.print(format_args!("{}:", local(label))));
                let mut said = [share.map(|it| it.to_string()), Some(comment.clone())].into_iter().flatten();
                for (text, symbol) in
                    native::for_assembler(arch, body, instruction, labels.jumped_to(instruction).map(local))
                {
                    let said: Vec<String> = symbol.into_iter().chain(&mut said).filter(|it| !it.is_empty()).collect();
                    match said.is_empty() {
                        true => console.print(format_args!("\t{text}")),
                        false => console.print(format_args!(
                            "\t{text:NATIVE_COMMENT_COLUMN$} {}",
                            remark(&format!("| {}", said.join("; ")))
                        )),
                    }
                }
            }
        }
    }
}
