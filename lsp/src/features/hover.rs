//! The text of a hover: one line's instructions, their bytes, and the reasons and rules behind them.

use ingot_db::tuning::{Shares, meaning_of, with_short_paths};
use ingot_db::{Compiler, Instruction, Result, Rule, Unit};
use tower_lsp::lsp_types::{Hover, HoverContents, Position};

use super::definition::Locator;
use crate::context::{Context, Document};
use crate::markup::Markup;
use crate::memory::Function;
use crate::positions::Lines;
use crate::view::{Depth, View, caveats, declaration_at};

/// The listing has the rest.
const MOST_ROWS: usize = 60;
const MOST_RULES: usize = 12;

/// For the chosen targets and those that the line's assertions name. `None` if there is nothing to say.
pub(crate) fn describe(cx: &Context, document: &Document, position: Position) -> Result<Option<Hover>> {
    let (path, lines) = (&document.path, cx.lines(document));
    let line = lines.line_at(lines.offset(position));
    let Some(declaration) = declaration_at(cx, document, line) else { return Ok(None) };
    let mut units = cx.units(path)?;
    for named in may_be_asserted(&lines, line).then(|| cx.db.asserted_targets(path, line)).into_iter().flatten() {
        let new = cx.db.units_of(path, &[named])?.into_iter().find(|unit| !units.contains(unit));
        units.extend(new);
    }
    let (sides, mut text) = (cx.sides(&units), Markup::new(cx.session.abilities.reads_markdown));
    if let Some((mnemonic, meaning)) = mnemonic_at(&lines, lines.offset(position), &units) {
        text.code(mnemonic).words(": ").words(&meaning);
    }
    for side in &sides {
        let view = View::new(cx, document, &declaration, side, Depth::Closeup);
        let target = side.unit.target();
        let place =
            if side.compiler == Compiler::Gc { format!(" on {target}, by gc") } else { format!(" on {target}") };
        if let Some(warning) = view.warning() {
            text.paragraph().code(&declaration.name).words(&place).words(": ").words(&warning);
        }
        for (function, instructions) in view.on_line(line) {
            text.paragraph().code(&function.name).words(&place).words(if view.is_stale { " (stale)" } else { "" });
            let shares = view.shares(function);
            list(&mut text, function, &instructions, shares);
            if let Some((shares, share)) = shares.and_then(|it| Some((it, it.lines.get(&line)?))) {
                text.item().words(&format!("this line has {share} of the profile"));
                shares.warning().into_iter().for_each(|warning| _ = text.words("; ").words(warning));
            }
            if !view.is_stale {
                explain(&mut text, function, &instructions, line);
                cite(cx, &mut text, &instructions);
            }
        }
    }
    if text.is_empty() {
        return super::handwritten::hover_over_declaration(cx, document, line);
    }
    caveats(cx, &sides[0]).iter().for_each(|caveat| _ = text.paragraph().words(caveat));
    Ok(Some(Hover { contents: HoverContents::Markup(text.finish()), range: None }))
}

/// A word in a comment that is a mnemonic of one of the targets, with its meaning.
fn mnemonic_at<'a>(lines: &Lines<'a>, offset: usize, units: &[Unit]) -> Option<(&'a str, String)> {
    let (line, is_outside) = (lines.line_at(offset), |letter: char| !letter.is_ascii_alphanumeric());
    let (text, column) = (lines.text(line), offset - lines.start(line));
    let before = text.get(..column).filter(|before| before.contains("//"))?;
    let word = text[before.trim_end_matches(|it| !is_outside(it)).len()..].split(is_outside).next()?;
    // The target that the comment names last before the word comes first.
    let mut arches: Vec<&str> = units.iter().map(|unit| unit.target().arch()).collect();
    arches.sort_by_key(|arch| std::cmp::Reverse(before.rfind(arch)));
    Some((word, arches.into_iter().find_map(|arch| meaning_of(arch, word)).filter(|_| word.len() > 1)?))
}

/// Whether a comment on the line or just above it quotes anything. It spares most hovers a scan of the whole file.
fn may_be_asserted(lines: &Lines, line: u32) -> bool {
    let is_comment_or_blank = |text: &&str| text.split("//").next().is_some_and(|code| code.trim().is_empty());
    let above = (1..line).rev().map(|line| lines.text(line)).take_while(is_comment_or_blank);
    above.chain([lines.text(line)]).any(|text| text.split_once("//").is_some_and(|(_, rest)| rest.contains(['"', '`'])))
}

fn list(text: &mut Markup, function: &Function, instructions: &[&Instruction], shares: Option<&Shares>) {
    let mut rows = function.body.rows(instructions.iter().copied().take(MOST_ROWS));
    for (row, instruction) in rows.iter_mut().zip(instructions) {
        let share = shares.and_then(|it| it.instructions.get(&instruction.offset)).filter(|_| instruction.size > 0);
        let said: Vec<String> = share
            .map(ToString::to_string)
            .into_iter()
            .chain(function.body.names(instruction).map(str::to_owned))
            .collect();
        *row = with_short_paths(row).into_owned() + if said.is_empty() { "" } else { "  ; " } + &said.join("; ");
    }
    rows.extend((instructions.len() > MOST_ROWS).then(|| format!("; and {} more", instructions.len() - MOST_ROWS)));
    text.block("asm", &rows);
}

fn explain(text: &mut Markup, function: &Function, instructions: &[&Instruction], line: u32) {
    let mut inlined: Vec<&str> = instructions.iter().flat_map(|it| &it.inlined).map(|it| &*it.function).collect();
    inlined.sort_unstable();
    inlined.dedup();
    for callee in inlined {
        text.item().words("inlined: ").code(&with_short_paths(callee));
    }
    for each in function.body.loops().iter().filter(|each| each.line == line).take(MOST_RULES) {
        text.item().prose(&each.message);
    }
    let marks = function.body.marks.iter().map(|it| (it.line, &it.message, &it.reasons));
    let remarks = function.body.remarks().iter().map(|it| (it.line, &it.message, &it.reasons));
    for (_, message, reasons) in marks.chain(remarks).filter(|it| it.0 == line).take(MOST_RULES) {
        text.item().prose(message);
        reasons.iter().for_each(|reason| _ = text.words("; ").prose(reason));
    }
}

fn cite(cx: &Context, text: &mut Markup, instructions: &[&Instruction]) {
    let (mut cited, mut mnemonics): (Vec<&Rule>, Vec<&str>) = Default::default();
    for instruction in instructions {
        for rule in &instruction.rules {
            if !cited.contains(&rule) && cited.len() < MOST_RULES {
                cited.push(rule);
                mnemonics.push(instruction.text.split(' ').next().unwrap_or_default());
            }
        }
    }
    let mut locator = Locator::new(cx);
    for ((rule, mnemonic), standing) in cited.iter().zip(mnemonics).zip(super::rules::standings(cx, &cited)) {
        let address = locator.locate(rule).map(|place| format!("{}#L{}", place.uri, rule.line));
        text.item().code(mnemonic).words(" ").link(&format!("{}:{}", rule.file, rule.line), address.as_deref());
        text.words(" ").code(&rule.text).words(&format!(" ({standing})"));
    }
}
