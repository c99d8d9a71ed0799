//! Leads from instructions to the rules that made them.

use std::collections::HashMap;

use ingot_db::{Compiler, Result, Rule};
use tower_lsp::lsp_types::{Location, Position, Range, Url};

use crate::context::{Context, Document, Side};
use crate::view::{Depth, View, declaration_at};

/// Finds where rules are written, looking each file up once.
pub(crate) struct Locator<'a> {
    cx: &'a Context,
    files: HashMap<String, Option<Url>>,
}

impl<'a> Locator<'a> {
    pub(crate) fn new(cx: &'a Context) -> Self {
        Self { cx, files: HashMap::new() }
    }

    pub(crate) fn locate(&mut self, rule: &Rule) -> Option<Location> {
        let find = || Url::from_file_path(self.cx.db.rule_path(&rule.file)?).ok();
        let uri = self.files.entry(rule.file.clone()).or_insert_with(find).clone()?;
        let start = Position::new(rule.line.saturating_sub(1), 0);
        Some(Location::new(uri, Range::new(start, start)))
    }
}

/// The rules behind a line of Go. Names and import paths are left to gopls, whose answers editors mix with these.
pub(crate) fn of_source(cx: &Context, document: &Document, position: Position) -> Result<Vec<Location>> {
    let lines = cx.lines(document);
    let offset = lines.offset(position);
    let line = lines.line_at(offset);
    let is_in_name = |character: Option<char>| character.is_some_and(|it| it.is_alphanumeric() || it == '_');
    let is_at_name =
        is_in_name(document.text[offset..].chars().next()) || is_in_name(document.text[..offset].chars().next_back());
    let is_in_comment = document.text[lines.start(line)..offset].contains("//");
    let Some(declaration) = declaration_at(cx, document, line).filter(|_| is_in_comment || !is_at_name) else {
        return Ok(Vec::new());
    };
    let (mut locator, mut found) = (Locator::new(cx), Vec::new());
    for unit in cx.units(&document.path)? {
        let view = View::new(cx, document, &declaration, &Side { unit, compiler: Compiler::Ingot }, Depth::Reasons);
        let instructions = view.on_line(line).into_iter().flat_map(|(_, own)| own).filter(|_| !view.is_stale);
        for location in instructions.flat_map(|it| it.rules.iter().rev()).filter_map(|rule| locator.locate(rule)) {
            if !found.contains(&location) {
                found.push(location);
            }
        }
    }
    Ok(found)
}
