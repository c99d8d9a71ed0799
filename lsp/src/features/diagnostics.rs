//! An open file's errors and failed assertions, or the mistakes and counterexamples in its rules.

use ingot_db::{Diagnostic, Result, unless_cancelled};
use tower_lsp::lsp_types::{self as lsp, DiagnosticSeverity as Severity, PublishDiagnosticsParams};

use super::rules;
use crate::context::{Context, Document, is_rule_file};
use crate::positions::Lines;

const LEFT_OUT: &str = "this file's name or build constraints leave it out of its package on all of ingot's targets, \
                        so it is compiled alone; the `tags` setting may bring it in";

/// `None` if an edit cancelled the work.
pub(crate) fn report(cx: &Context, document: &Document) -> Option<PublishDiagnosticsParams> {
    let gather =
        || if is_rule_file(&document.path) { rules::diagnostics(cx, document) } else { in_source(cx, document) };
    // Unless an edit cancelled it, nothing else would ask again. After an edit, the second try ends at once.
    let found = unless_cancelled(gather).or_else(|| unless_cancelled(gather))?;
    let found = found.flatten().unwrap_or_else(|failure| vec![(Severity::ERROR, failure.into())]);
    let lines = cx.lines(document);
    let diagnostics = found.iter().map(|(severity, diagnostic)| convert(*severity, diagnostic, &lines)).collect();
    Some(PublishDiagnosticsParams::new(document.uri.clone(), diagnostics, Some(document.version)))
}

fn in_source(cx: &Context, document: &Document) -> Result<Vec<(Severity, Diagnostic)>> {
    if super::handwritten::is_assembly(&document.path) {
        return super::handwritten::diagnostics(cx, document);
    }
    let (path, mut found) = (&document.path, Vec::new());
    for error in cx.units(path)?.iter().flat_map(|unit| cx.db.check_file(unit, path)) {
        let is_same = |(_, known): &(_, Diagnostic)| {
            let start = |it: &Diagnostic| it.place.as_ref().map(|place| place.range.start);
            start(known) == start(&error) && known.message == error.message
        };
        if !found.iter().any(is_same) {
            found.push((Severity::ERROR, error));
        }
    }
    if found.is_empty() {
        cx.shared.memory.note_sound(path, &document.text);
        cx.shared.memory.keep_only(path, &cx.db.declarations(path));
    } else if !cx.session.settings.type_errors {
        found.clear();
    } else if cx.db.is_left_out(path) {
        // Its errors are most likely the names that the rest of the package declares.
        found = vec![(Severity::INFORMATION, ingot_db::Failure::code(LEFT_OUT).into())];
    }
    let assertions = cx.assertions(path)?;
    found.extend(assertions.problems.iter().map(|problem| (Severity::ERROR, problem.diagnostic.clone())));
    found.extend(assertions.warnings.iter().map(|warning| (Severity::WARNING, warning.clone())));
    Ok(found)
}

pub(crate) fn convert(severity: Severity, diagnostic: &Diagnostic, lines: &Lines) -> lsp::Diagnostic {
    let parts: Vec<&str> = [&diagnostic.message].into_iter().chain(&diagnostic.notes).map(String::as_str).collect();
    lsp::Diagnostic {
        range: diagnostic.place.as_ref().map(|place| lines.range(&place.range)).unwrap_or_default(),
        severity: Some(severity),
        source: Some("ingot".into()),
        message: parts.join("\n"),
        ..lsp::Diagnostic::default()
    }
}
