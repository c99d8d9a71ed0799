//! `.s` files: their errors, each line's instructions and bytes, and the bodies that they give Go functions.

use std::path::Path;

use ingot_db::{Checking, Compiler, Diagnostic, Listing, Platform, Result, Target};
use tower_lsp::lsp_types::{DiagnosticSeverity as Severity, Hover, HoverContents, Position};

use crate::context::{Context, Document};
use crate::markup::Markup;
use crate::view::declaration_at;

/// The listing has the rest.
const MOST_ROWS: usize = 60;

pub(crate) fn is_assembly(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "s")
}

/// A file is written for one architecture, so of the chosen targets it takes the first that fits.
fn platform(cx: &Context, path: &Path) -> Result<Platform> {
    let fits = |&&target: &&Target| cx.db.assembly_platform(path, target) == target.into();
    let chosen = cx.session.settings.targets.iter().find(fits).copied();
    Ok(cx.db.assembly_platform(path, chosen.map_or_else(|| cx.db.default_target(), Ok)?))
}

pub(crate) fn diagnostics(cx: &Context, Document { path, .. }: &Document) -> Result<Vec<(Severity, Diagnostic)>> {
    let selected = vec![platform(cx, path)?];
    let checking = Checking { compilers: vec![Compiler::Ingot], selected, is_narrowed: false, wants_fixes: false };
    let found = cx.db.check_assembly(path, &checking, false).problems.into_iter().map(|problem| problem.diagnostic);
    // Go has assembly for architectures that ingot has not, which is no fault of the file.
    let rank = |diagnostic: Diagnostic| match &diagnostic.place {
        None => (Severity::INFORMATION, diagnostic),
        Some(place) if place.path == *path => (Severity::ERROR, diagnostic),
        Some(place) => {
            let message = format!("{}:{}: {}", place.path.display(), place.line, diagnostic.message);
            (Severity::ERROR, Diagnostic { message, place: None, ..diagnostic })
        }
    };
    Ok(found.map(rank).collect())
}

/// The file's functions, or those that have code on a line.
pub(crate) fn list(cx: &Context, path: &Path, target: Option<Target>, line: Option<u32>) -> Result<Vec<Listing>> {
    let platform = target.map_or_else(|| platform(cx, path), |target| Ok(target.into()))?;
    let spans = |listing: &Listing, line: u32| {
        let lines = || listing.body.iter().flat_map(|body| &body.instructions).map(|it| it.line).filter(|&it| it > 0);
        lines().any(|other| other <= line) && lines().any(|other| other >= line)
    };
    let mut listings = cx.db.list_assembly(path, platform, None).0;
    listings.retain(|listing| listing.file == path && line.is_none_or(|line| spans(listing, line)));
    Ok(listings)
}

/// What a line assembles to, which for a macro's use is all that it expands to.
pub(crate) fn hover(cx: &Context, document: &Document, position: Position) -> Result<Option<Hover>> {
    let lines = cx.lines(document);
    let line = lines.line_at(lines.offset(position));
    Ok(show(cx, &list(cx, &document.path, None, Some(line))?, Some(line)))
}

/// For a line of a Go file that declares a function without a body.
pub(crate) fn hover_over_declaration(cx: &Context, document: &Document, line: u32) -> Result<Option<Hover>> {
    let Some(declaration) = declaration_at(cx, document, line) else { return Ok(None) };
    let units = cx.units(&document.path)?;
    let listings: Vec<Listing> =
        units.iter().flat_map(|it| cx.db.list_unit_assembly(it, Some(&declaration.name)).0).collect();
    Ok(show(cx, &listings, None))
}

fn show(cx: &Context, listings: &[Listing], line: Option<u32>) -> Option<Hover> {
    let mut text = Markup::new(cx.session.abilities.reads_markdown);
    for (listing, body) in listings.iter().filter_map(|listing| Some((listing, listing.body.as_ref().ok()?))) {
        let wanted: Vec<_> = body.instructions.iter().filter(|it| line.is_none_or(|line| it.line == line)).collect();
        let mut rows = body.rows(wanted.iter().copied().take(MOST_ROWS));
        rows.extend((wanted.len() > MOST_ROWS).then(|| format!("; and {} more", wanted.len() - MOST_ROWS)));
        if !rows.is_empty() {
            let name = listing.file.file_name().unwrap_or_default().display();
            let origin = if line.is_none() { format!(", from {name}") } else { String::new() };
            text.paragraph().code(&listing.name).words(&format!(" on {}{origin}", listing.target));
            text.block("asm", &rows);
        }
    }
    (!text.is_empty()).then(|| Hover { contents: HoverContents::Markup(text.finish()), range: None })
}
