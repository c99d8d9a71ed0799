//! The text of the side pane: one declaration's listing, or two of them in columns.
//!
//! The server lays it out, so that every client shows the same rows and has only to colour them.

use std::collections::BTreeMap;

use ingot_db::{Compiler, Declaration, Failure, Instruction, Labels, Result, Target};
use serde::{Deserialize, Serialize};
use tower_lsp::lsp_types::{Location, Position, Url};

use super::definition::Locator;
use crate::context::{Context, Document, Side};
use crate::markup::on_one_line;
use crate::memory::Function;
use crate::positions::Lines;
use crate::view::{Depth, View, caveats};

/// The left column of a comparison. A longer instruction gets a row of its own.
const WIDEST_COLUMN: usize = 34;

/// What is left out comes from the settings.
#[derive(Clone, Copy, Default, Deserialize)]
pub(crate) struct Choice {
    target: Option<Target>,
    compiler: Option<Compiler>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
enum Kind {
    Title,
    Warning,
    Source,
    Mark,
    Instruction,
}

#[derive(Serialize)]
struct Row {
    kind: Kind,
    text: String,
    /// In the document, as the protocol counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    /// Places in [`Pane::rules`]: for the row's instruction, or for each of its two.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    rules: Vec<Vec<usize>>,
    /// The column at which the second instruction starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    split: Option<u32>,
}

#[derive(Serialize)]
pub(crate) struct Pane {
    /// Of the document.
    version: i32,
    /// The declaration's, or empty if the file has none.
    name: String,
    stale: bool,
    rows: Vec<Row>,
    rules: Vec<Location>,
}

impl Pane {
    /// The rules that made the instruction at a position in the rows.
    pub(crate) fn rules_at(&self, Position { line, character }: Position) -> Vec<Location> {
        let own = self
            .rows
            .get(line as usize)
            .and_then(|row| row.rules.get(usize::from(row.split.is_some_and(|split| character >= split))));
        own.into_iter().flatten().map(|&index| self.rules[index].clone()).collect()
    }
}

/// An instruction in a comparison, with its text.
type Cell<'a> = (String, &'a Instruction);

struct Writer<'a> {
    pane: Pane,
    lines: Lines<'a>,
    locator: Locator<'a>,
    cited: BTreeMap<(String, u32), usize>,
}

/// Shows the declaration at the position, or else the next, whose comment that may be, or else the last.
pub(crate) fn show(cx: &Context, document: &Document, position: Position, choices: &[Choice]) -> Result<Pane> {
    let pane =
        Pane { version: document.version, name: String::new(), stale: false, rows: Vec::new(), rules: Vec::new() };
    let mut writer = Writer { pane, lines: cx.lines(document), locator: Locator::new(cx), cited: BTreeMap::new() };
    let line = writer.lines.line_at(writer.lines.offset(position));
    let mut declarations = cx.db.declarations(&document.path);
    declarations.retain(|it| it.is_function || it.lines.contains(&line));
    match declarations.iter().find(|it| line <= *it.lines.end()).or(declarations.last()) {
        Some(declaration) => writer.declaration(cx, document, declaration, choices)?,
        None => writer.row(Kind::Warning, "This file has no functions.", None),
    }
    Ok(writer.pane)
}

/// For a client that has no pane: puts the listing in a file, which no later edit reaches.
pub(crate) fn write_out(cx: &Context, document: &Document, position: Position) -> Result<(Url, Pane)> {
    let mut pane = show(cx, document, position, &[])?;
    let text = "This listing does not follow edits.".into();
    pane.rows.insert(0, Row { kind: Kind::Warning, text, line: None, rules: Vec::new(), split: None });
    let text: String = pane.rows.iter().flat_map(|row| [&row.text, "\n"]).collect();
    let path = cx.db.exhibit(&format!("{:.60}.ingot-asm", if pane.name.is_empty() { "_" } else { &pane.name }), &text);
    let uri = path.and_then(|path| Url::from_file_path(path).ok());
    Ok((uri.ok_or_else(|| Failure::setup("cannot write the listing to ingot's cache folder"))?, pane))
}

impl Writer<'_> {
    fn row(&mut self, kind: Kind, text: &str, line: Option<u32>) {
        let line = line.map(|line| self.lines.position(self.lines.start(line)).line);
        self.pane.rows.push(Row { kind, text: on_one_line(text.trim_end()), line, rules: Vec::new(), split: None });
    }

    fn declaration(
        &mut self,
        cx: &Context,
        document: &Document,
        shown: &Declaration,
        choices: &[Choice],
    ) -> Result<()> {
        let compilers = cx.session.settings.compilers;
        let defaults: Vec<Choice> = compilers.iter().map(|&own| Choice { target: None, compiler: Some(own) }).collect();
        let mut views = Vec::new();
        for choice in if choices.is_empty() { &defaults } else { choices } {
            let wanted = choice.target.as_ref().map_or(&cx.session.settings.targets[..], std::slice::from_ref);
            let unit = cx.db.units_of(&document.path, wanted)?.swap_remove(0);
            if let Some(target) = choice.target.filter(|&target| target != unit.target()) {
                self.row(Kind::Warning, &format!("This file is not built for {target}."), None);
                continue;
            }
            let side = Side { unit, compiler: choice.compiler.unwrap_or(compilers[0]) };
            views.push(View::new(cx, document, shown, &side, Depth::Closeup));
        }
        self.pane.name = shown.name.clone();
        self.pane.stale = views.iter().any(|view| view.is_stale);
        for view in &views {
            view.warning()
                .iter()
                .for_each(|text| self.warn(&format!("{} on {}: {text}", shown.name, view.side.label())));
        }
        views.iter().take(1).flat_map(|it| caveats(cx, &it.side)).for_each(|text| self.warn(&text));
        match &views[..] {
            [] => {}
            [view] => view.code.functions.iter().for_each(|function| self.listing(view, function)),
            [left, right, ..] => self.comparison([left, right]),
        }
        if self.pane.rows.is_empty() {
            self.row(Kind::Warning, &format!("{} has no code of its own.", shown.name), None);
        }
        Ok(())
    }

    /// A pane does not wrap, since that would break its columns.
    fn warn(&mut self, text: &str) {
        let mut row = String::new();
        for word in text.split_whitespace() {
            if !row.is_empty() && row.len() + word.len() > 2 * WIDEST_COLUMN {
                self.row(Kind::Warning, &std::mem::take(&mut row), None);
            }
            row.extend([word, " "]);
        }
        self.row(Kind::Warning, &row, None);
    }

    fn title(&mut self, name: &str) {
        if !self.pane.rows.is_empty() {
            self.row(Kind::Title, "", None);
        }
        self.row(Kind::Title, name, None);
    }

    fn source(&mut self, text: &str, line: u32) {
        self.row(Kind::Source, &format!("{line:>4}  {}", text.trim()), Some(line));
    }

    /// The last rule first: it is the one that chose the instruction.
    fn cite(&mut self, view: &View, instruction: Option<&Instruction>) -> Vec<usize> {
        let Self { pane, locator, cited, .. } = self;
        let mut places = Vec::new();
        for rule in instruction.iter().flat_map(|it| it.rules.iter().rev()).filter(|_| !view.is_stale) {
            let key = (rule.file.clone(), rule.line);
            if !cited.contains_key(&key)
                && let Some(location) = locator.locate(rule)
            {
                cited.insert(key.clone(), pane.rules.len());
                pane.rules.push(location);
            }
            places.extend(cited.get(&key).copied().filter(|place| !places.contains(place)));
        }
        places
    }

    /// In the order of the code.
    fn listing(&mut self, view: &View, function: &Function) {
        self.title(&function.name);
        self.row(Kind::Title, &summary(view, Some(function)), None);
        let source: Vec<&str> = view.code.source.lines().collect();
        let mut marks = BTreeMap::<u32, Vec<&str>>::new();
        for mark in function.body.marks.iter().filter(|_| !view.is_stale) {
            marks.entry(mark.line).or_default().push(&mark.message);
        }
        let (labels, mut last) = (function.body.labels(), None);
        for instruction in &function.body.instructions {
            let line = view.present_line(instruction.line);
            if last.replace(instruction.line) != Some(instruction.line) {
                let text = source.get(instruction.line.wrapping_sub(view.code.first_line) as usize);
                self.source(text.unwrap_or(&""), line);
                for message in marks.remove(&instruction.line).unwrap_or_default() {
                    self.row(Kind::Mark, &format!("      ⚑ {message}"), Some(line));
                }
            }
            if instruction.size > 0 {
                let origin = instruction.inlined.last().map(|it| format!("  ; {}", it.function)).unwrap_or_default();
                let text = format!("      {:04x} {:28}{origin}", instruction.offset, labelled(&labels, instruction));
                self.row(Kind::Instruction, &text, Some(line));
                let rules = self.cite(view, Some(instruction));
                self.pane.rows.last_mut().into_iter().for_each(|row| row.rules = vec![rules.clone()]);
            }
        }
    }

    /// In the order of the source. Functions are paired by name, so gc's shapes stand apart from ingot's instances.
    fn comparison(&mut self, views: [&View; 2]) {
        let mut names: Vec<&str> = Vec::new();
        for function in views.iter().flat_map(|view| &view.code.functions) {
            names.extend((!names.contains(&&*function.name)).then_some(&*function.name));
        }
        for name in names {
            let functions = views.map(|view| view.code.functions.iter().find(|function| function.name == name));
            let mut by_line: BTreeMap<u32, [Vec<Cell>; 2]> = BTreeMap::new();
            for (side, Function { body, .. }) in (0..2).filter_map(|side| Some((side, functions[side]?))) {
                let labels = body.labels();
                for it in body.instructions.iter().filter(|it| it.size > 0) {
                    by_line.entry(views[side].present_line(it.line)).or_default()[side]
                        .push((labelled(&labels, it), it));
                }
            }
            let summaries = [0, 1].map(|side| summary(views[side], functions[side]));
            let widths = by_line.values().flat_map(|sides| &sides[0]).map(|cell| cell.0.chars().count());
            let width = widths.max().unwrap_or(0).min(WIDEST_COLUMN).max(summaries[0].len());
            self.title(name);
            self.row(Kind::Title, &format!("      {:width$} | {}", summaries[0], summaries[1]), None);
            for (line, [left, right]) in by_line {
                self.source(self.lines.text(line), line);
                for index in 0..left.len().max(right.len()) {
                    let [left, right] = [&left, &right].map(|side| side.get(index));
                    if left.is_some_and(|cell| cell.0.chars().count() > width) && right.is_some() {
                        self.pair(views, [left, None], width, line);
                        self.pair(views, [None, right], width, line);
                    } else {
                        self.pair(views, [left, right], width, line);
                    }
                }
            }
        }
    }

    fn pair(&mut self, views: [&View; 2], cells: [Option<&Cell>; 2], width: usize, line: u32) {
        let [left, right] = cells.map(|cell| cell.map_or("", |cell| &cell.0));
        let start = on_one_line(&format!("      {left:width$} |"));
        self.row(Kind::Instruction, &format!("{start} {right}"), Some(line));
        let (split, rules) =
            (self.lines.width(&start), [0, 1].map(|side| self.cite(views[side], cells[side].map(|cell| cell.1))));
        if let Some(row) = self.pane.rows.last_mut() {
            (row.split, row.rules) = (Some(split), rules.into());
        }
    }
}

/// Its text, after a column for the label that it may have.
fn labelled(labels: &Labels, instruction: &Instruction) -> String {
    let label = labels.before(instruction).map(|label| label + ":").unwrap_or_default();
    format!("{label:3} {}", labels.text(instruction))
}

fn summary(view: &View, function: Option<&Function>) -> String {
    let size = function.map_or("none".into(), |it| format!("{} B, frame {}", it.body.code.len(), it.body.frame));
    format!("{}: {size}{}", view.side.label(), if view.is_stale { ", stale" } else { "" })
}
