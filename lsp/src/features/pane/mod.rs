//! The text of the side pane: one declaration's listing, or two of them in columns.
//!
//! The server lays it out, so that every client shows the same rows and has only to colour them.

mod comparison;

use std::collections::BTreeMap;

use ingot_db::tuning::{self, Sheet, meaning_of, with_short_paths};
use ingot_db::{Compiler, Declaration, Failure, Instruction, Labels, MarkKind, Result, Target};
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
    state: Option<State>,
}

/// Other code than the present, to compare with.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum State {
    BeforeEdit,
    BuiltInRules,
}

/// How a single listing is laid out.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Order {
    #[default]
    Code,
    Loops,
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
    /// Places in [`Pane::meanings`], as for the rules.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    meanings: Vec<Option<usize>>,
    /// Of the profile.
    #[serde(skip_serializing_if = "Option::is_none")]
    share: Option<tuning::Share>,
    /// The edit or the rules have changed it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    changed: bool,
}

impl Row {
    fn new(kind: Kind, text: &str, line: Option<u32>) -> Self {
        let (text, (rules, split, meanings, share, changed)) = (on_one_line(text.trim_end()), Default::default());
        Self { kind, text, line, rules, split, meanings, share, changed }
    }

    /// Which of its instructions a column is in.
    fn side_at(&self, column: u32) -> usize {
        usize::from(self.split.is_some_and(|split| column >= split))
    }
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
    /// A mnemonic, and what it does.
    meanings: Vec<String>,
}

impl Pane {
    /// The rules that made the instruction at a position in the rows.
    pub(crate) fn rules_at(&self, Position { line, character }: Position) -> Vec<Location> {
        let own = self.rows.get(line as usize).and_then(|row| row.rules.get(row.side_at(character)));
        own.into_iter().flatten().map(|&index| self.rules[index].clone()).collect()
    }

    pub(crate) fn meaning_at(&self, Position { line, character }: Position) -> Option<&str> {
        let row = self.rows.get(line as usize)?;
        Some(&self.meanings[(*row.meanings.get(row.side_at(character))?)?])
    }
}

struct Writer<'a> {
    pane: Pane,
    lines: Lines<'a>,
    locator: Locator<'a>,
    cited: BTreeMap<(String, u32), usize>,
    /// By architecture and mnemonic.
    explained: BTreeMap<(&'static str, String), Option<usize>>,
}

/// Shows the declaration at the position, or else the next, whose comment that may be, or else the last.
pub(crate) fn show(
    cx: &Context,
    document: &Document,
    position: Position,
    choices: &[Choice],
    order: Order,
) -> Result<Pane> {
    let (name, stale, rows, rules, meanings) = Default::default();
    let (pane, (cited, explained)) =
        (Pane { version: document.version, name, stale, rows, rules, meanings }, Default::default());
    let mut writer = Writer { pane, lines: cx.lines(document), locator: Locator::new(cx), cited, explained };
    let line = writer.lines.line_at(writer.lines.offset(position));
    let mut declarations = cx.db.declarations(&document.path);
    declarations.retain(|it| it.is_function || it.lines.contains(&line));
    match declarations.iter().find(|it| line <= *it.lines.end()).or(declarations.last()) {
        Some(declaration) => writer.declaration(cx, document, declaration, choices, order)?,
        None => writer.warn("This file has no functions."),
    }
    Ok(writer.pane)
}

/// For a client that has no pane: puts the listing in a file, which no later edit reaches.
pub(crate) fn write_out(cx: &Context, document: &Document, position: Position) -> Result<(Url, Pane)> {
    let mut pane = show(cx, document, position, &[], Order::Code)?;
    pane.rows.insert(0, Row::new(Kind::Warning, "This listing does not follow edits.", None));
    let text: String = pane.rows.iter().flat_map(|row| [&row.text, "\n"]).collect();
    let path = cx.db.exhibit(&format!("{:.60}.ingot-asm", if pane.name.is_empty() { "_" } else { &pane.name }), &text);
    let uri = path.and_then(|path| Url::from_file_path(path).ok());
    Ok((uri.ok_or_else(|| Failure::setup("cannot write the listing to ingot's cache folder"))?, pane))
}

impl Writer<'_> {
    fn row(&mut self, kind: Kind, text: &str, line: Option<u32>) -> &mut Row {
        let line = line.map(|line| self.lines.position(self.lines.start(line)).line);
        self.pane.rows.push_mut(Row::new(kind, text, line))
    }

    fn declaration(
        &mut self,
        cx: &Context,
        document: &Document,
        shown: &Declaration,
        choices: &[Choice],
        order: Order,
    ) -> Result<()> {
        let compilers = cx.session.settings.compilers;
        let defaults: Vec<Choice> =
            compilers.iter().map(|&own| Choice { compiler: Some(own), ..Choice::default() }).collect();
        let mut views = Vec::new();
        for choice in if choices.is_empty() { &defaults } else { choices } {
            let wanted = choice.target.as_ref().map_or(&cx.session.settings.targets[..], std::slice::from_ref);
            let unit = cx.db.units_of(&document.path, wanted)?.swap_remove(0);
            if let Some(target) = choice.target.filter(|&target| target != unit.target()) {
                self.row(Kind::Warning, &format!("This file is not built for {target}."), None);
                continue;
            }
            let side = Side { unit, compiler: choice.compiler.unwrap_or(compilers[0]) };
            let view = View::new(cx, document, shown, &side, Depth::Closeup);
            match choice.state {
                None => views.push(view),
                Some(State::BuiltInRules) if side.compiler == Compiler::Gc => self.warn("gc takes no rules."),
                Some(State::BuiltInRules) => views.push(view.with_built_in_rules(cx, document, shown)),
                Some(State::BeforeEdit) => match view.before_edit(cx, document, shown) {
                    Some(before) => views.push(before),
                    None => self.warn(&format!("{} has not been edited since it was first shown.", shown.name)),
                },
            }
        }
        self.pane.name = shown.name.clone();
        self.pane.stale = views.iter().any(|view| view.is_stale);
        for view in &views {
            view.warning()
                .iter()
                .for_each(|text| self.warn(&format!("{} on {}: {text}", shown.name, view.side.label())));
        }
        views.iter().take(1).flat_map(|it| caveats(cx, &it.side)).for_each(|text| self.warn(&text));
        views.iter().filter_map(|view| view.profile_lack.as_ref()).take(1).for_each(|text| self.warn(text));
        match &views[..] {
            [] => {}
            [left, right, ..] if order == Order::Code => self.comparison([left, right]),
            // Columns have no room for arrows.
            all => {
                all.iter().for_each(|view| view.code.functions.iter().for_each(|it| self.listing(cx, view, it, order)))
            }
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

    fn source(&mut self, text: &str, line: u32, share: Option<tuning::Share>) {
        let after = share.map(|share| format!("  ◔ {share}")).unwrap_or_default();
        self.row(Kind::Source, &format!("{line:>4}  {}{after}", text.trim()), Some(line)).share = share;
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

    fn explain(&mut self, view: &View, instruction: Option<&Instruction>) -> Option<usize> {
        let (arch, mnemonic) = (view.side.unit.target().arch(), instruction?.text.split(' ').next()?);
        *self.explained.entry((arch, mnemonic.into())).or_insert_with(|| {
            self.pane.meanings.push(format!("{mnemonic}: {}", meaning_of(arch, mnemonic)?));
            Some(self.pane.meanings.len() - 1)
        })
    }

    fn listing(&mut self, cx: &Context, view: &View, function: &Function, order: Order) {
        let (body, shares) = (&function.body, view.shares(function));
        self.title(&function.name);
        self.row(Kind::Title, &summary(view, Some(function)), None);
        shares.into_iter().for_each(|shares| _ = self.row(Kind::Title, &shares.summary(), None));
        shares.and_then(|shares| shares.warning()).into_iter().for_each(|warning| self.warn(warning));
        let source: Vec<&str> = view.code.source.lines().collect();
        let mut marks = BTreeMap::<u32, Vec<&str>>::new();
        for mark in body.marks.iter().filter(|mark| !view.is_stale && mark.kind != MarkKind::Spill) {
            marks.entry(mark.line).or_default().push(&mark.message);
        }
        let estimator = |trip: &_| cx.shared.cycles.of(trip, &cx.session.settings.cpu);
        let sheet = match order {
            Order::Code => Sheet::plain(body, shares),
            Order::Loops => Sheet::by_loops(body, view.side.unit.target().arch(), shares, &estimator),
        };
        let labels = body.labels();
        for row in sheet.rows {
            match row {
                tuning::Row::Heading(text) if text.starts_with(' ') => _ = self.row(Kind::Title, &text, None),
                tuning::Row::Heading(text) => self.title(&text),
                tuning::Row::Source { line, share } => {
                    let (text, present) =
                        (source.get(line.wrapping_sub(view.code.first_line) as usize), view.present_line(line));
                    self.source(text.unwrap_or(&""), present, share);
                    for message in marks.remove(&line).unwrap_or_default() {
                        self.row(Kind::Mark, &format!("      ⚑ {}", with_short_paths(message)), Some(present));
                    }
                }
                tuning::Row::Instruction { instruction, .. } if instruction.size == 0 => {}
                tuning::Row::Instruction { instruction, share, arrows, comment } => {
                    let (margin, offset) = (share.map(|it| it.to_string()).unwrap_or_default(), instruction.offset);
                    let (gap, sign) =
                        (if arrows.is_empty() { "" } else { " " }, if comment.is_empty() { "" } else { "; " });
                    let text = format!(
                        "{margin:>5} {offset:04x} {arrows}{gap}{:28}  {sign}{comment}",
                        labelled(&labels, instruction)
                    );
                    let (rules, meaning) = (self.cite(view, Some(instruction)), self.explain(view, Some(instruction)));
                    let row = self.row(Kind::Instruction, &text, Some(view.present_line(instruction.line)));
                    (row.rules, row.meanings, row.share) = (vec![rules], vec![meaning], share);
                }
            }
        }
    }
}

/// Its text, after a column for the label that it may have.
fn labelled(labels: &Labels, instruction: &Instruction) -> String {
    let label = labels.before(instruction).map(|label| label + ":").unwrap_or_default();
    format!("{label:3} {}", with_short_paths(&labels.text(instruction)))
}

fn summary(view: &View, function: Option<&Function>) -> String {
    let size = function.map_or("none".into(), |it| format!("{} B, frame {}", it.body.code.len(), it.body.frame));
    format!(
        "{}: {size}{}",
        view.title.map_or_else(|| view.side.label(), str::to_owned),
        if view.is_stale { ", stale" } else { "" }
    )
}
