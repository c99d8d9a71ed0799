//! Code actions: pin a line's assembly, update a failed assertion, remove a bounds check, pick an instance, and
//! open the listing.

use ingot_db::tuning::{Fix, Trial, with_short_paths};
use ingot_db::{Compiler, Declaration, Edit, Result};
use serde_json::json;
use tower_lsp::lsp_types::*;

use super::diagnostics::convert;
use crate::commands::PICK_INSTANCE;
use crate::context::{Context, Document, Side};
use crate::markup::on_one_line;
use crate::positions::Lines;
use crate::settings::Abilities;
use crate::view::{declaration_at, type_arguments};

const MOST_INSTANCES: usize = 24;

/// The server's command, which writes the listing to a file. It takes a URI and a position.
pub(crate) const OPEN_LISTING: &str = "ingot.openListing";
/// The same in ingot's own clients, which show their pane.
const SHOW_ASSEMBLY: &str = "ingot.showAssembly";
/// Has the client make an edit. It takes a URI, the version that the edit is for, and the edit.
pub(crate) const APPLY_EDIT: &str = "ingot.applyEdit";

/// Whether a client that asks for `only` these kinds wants the action. Kinds are names with dots, from wide to narrow.
pub(crate) fn is_among(action: &CodeAction, only: &[CodeActionKind]) -> bool {
    let kind = action.kind.as_ref().map_or("", CodeActionKind::as_str);
    let covers = |wanted| kind.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    only.iter().map(CodeActionKind::as_str).any(|wanted| wanted.is_empty() || covers(wanted))
}

/// The action in the form that the client takes. `None` if it has no way to carry it out.
pub(crate) fn offer(abilities: Abilities, document: &Document, action: CodeAction) -> Option<CodeActionOrCommand> {
    if abilities.takes_action_literals {
        return Some(action.into());
    }
    let arguments = |edit| Some(vec![json!(document.uri), json!(document.version), json!(edit)]);
    let edit = action.edit.filter(|_| abilities.applies_edits);
    edit.map(|edit| Command::new(action.title, APPLY_EDIT.into(), arguments(edit))).or(action.command).map(Into::into)
}

pub(crate) fn open_listing(cx: &Context, document: &Document, position: Position, title: String) -> Command {
    let name = if cx.session.abilities.has_pane { SHOW_ASSEMBLY } else { OPEN_LISTING };
    Command::new(title, name.into(), Some(vec![json!(document.uri), json!(position)]))
}

/// With the fixes that are yet to be tried.
pub(crate) fn at(cx: &Context, document: &Document, range: Range) -> Result<(Vec<CodeAction>, Option<Trial>)> {
    let (lines, abilities) = (cx.lines(document), cx.session.abilities);
    let [first, last] = [range.start, range.end].map(|position| lines.line_at(lines.offset(position)));
    let mut actions = Vec::new();
    for problem in &cx.assertions(&document.path)?.problems {
        let is_here = problem.diagnostic.place.as_ref().is_some_and(|place| (first..=last).contains(&place.line));
        let title = match &problem.fix[..] {
            _ if !is_here || problem.fix.is_empty() => continue,
            [only] if !only.text.trim().is_empty() => {
                format!("Update the assertion to {:.80}", on_one_line(&only.text))
            }
            _ => "Update the assertion to the current code".into(),
        };
        let diagnostics = Some(vec![convert(DiagnosticSeverity::ERROR, &problem.diagnostic, &lines)]);
        actions.push(CodeAction {
            diagnostics,
            ..editing(abilities, document, title, CodeActionKind::QUICKFIX, &problem.fix)
        });
    }
    let Some(declaration) = declaration_at(cx, document, first) else { return Ok((actions, None)) };
    let (path, sides, mut trial) = (&document.path, cx.sides(&cx.units(&document.path)?), None);
    for side in sides.iter().filter(|side| cx.db.broken_callee(&side.unit, path, first).is_none()) {
        if let Some(edit) = pin(cx, document, side, first) {
            let title = format!("Pin this line's assembly as an assertion ({})", side.label());
            actions.push(editing(abilities, document, title, CodeActionKind::REFACTOR_REWRITE, &[edit]));
        }
        if trial.is_none() && side.compiler == Compiler::Ingot {
            trial = cx.db.bounds_trial(&side.unit, path, Some(first));
        }
    }
    actions.extend(instances(cx, document, &declaration, &sides[0]));
    let title = "Open the assembly listing".to_owned();
    let command = Some(open_listing(cx, document, range.start, title.clone()));
    actions.push(CodeAction { title, kind: Some(CodeActionKind::EMPTY), command, ..CodeAction::default() });
    Ok((actions, trial))
}

pub(crate) fn of_fix(abilities: Abilities, document: &Document, fix: &Fix) -> CodeAction {
    let title = format!("Remove the bounds check: {}", on_one_line(&fix.title));
    editing(abilities, document, title, CodeActionKind::QUICKFIX, &fix.edits)
}

/// Stale code is never pinned.
fn pin(cx: &Context, document: &Document, side: &Side, line: u32) -> Option<Edit> {
    match side.compiler {
        Compiler::Ingot => cx.db.pin_line(&side.unit, &document.path, line),
        Compiler::Gc => {
            ingot_db::pin(&cx.shared.gc.output(cx, &side.unit)?.ok()?.list_file(&document.path, Some(line)), line)
        }
    }
}

fn instances(cx: &Context, document: &Document, declaration: &Declaration, side: &Side) -> Vec<CodeAction> {
    let (path, line) = (&document.path, *declaration.lines.start());
    let listings = cx.db.is_generic_at(&side.unit, path, line).then(|| cx.db.list_file(&side.unit, path, Some(line)));
    let mut all: Vec<_> =
        listings.iter().flatten().filter_map(|listing| type_arguments(&listing.name)).map(Some).collect();
    all.dedup();
    let picked = cx.session.instances.get(&(path.clone(), declaration.name.clone()));
    let choices = [None].into_iter().chain(all.iter().take(MOST_INSTANCES).filter(|_| all.len() > 1).cloned());
    let offer = |arguments: Option<String>| {
        let title = arguments.as_ref().map_or("Show all instances".into(), |it| {
            format!("Show only the instance [{}]", on_one_line(&with_short_paths(it)))
        });
        let command = Command::new(
            title.clone(),
            PICK_INSTANCE.into(),
            Some(vec![json!(document.uri), json!(declaration.name), json!(arguments)]),
        );
        CodeAction { title, kind: Some(CodeActionKind::EMPTY), command: Some(command), ..CodeAction::default() }
    };
    choices.filter(|choice| choice.as_ref() != picked).map(offer).collect()
}

fn editing(
    abilities: Abilities,
    document: &Document,
    title: String,
    kind: CodeActionKind,
    edits: &[Edit],
) -> CodeAction {
    let (uri, lines) = (document.uri.clone(), Lines::new(&document.text, abilities.encoding));
    let edits = edits.iter().map(|edit| TextEdit::new(lines.range(&edit.range), edit.text.clone()));
    let edit = if abilities.checks_versions {
        let text_document = OptionalVersionedTextDocumentIdentifier::new(uri, document.version);
        let changes =
            DocumentChanges::Edits(vec![TextDocumentEdit { text_document, edits: edits.map(OneOf::Left).collect() }]);
        WorkspaceEdit { document_changes: Some(changes), ..WorkspaceEdit::default() }
    } else {
        WorkspaceEdit::new([(uri, edits.collect())].into())
    };
    CodeAction { title, kind: Some(kind), edit: Some(edit), ..CodeAction::default() }
}
