//! The text of a hover: one line's instructions and their bytes.

use std::path::Path;

use ingot_db::{Database, Listing, Result, Target};

/// In Markdown, for the file's own target and those that the line's assertions name. `None` if it has no code.
pub fn describe(db: &Database, path: &Path, offset: usize, target: Option<Target>) -> Result<Option<String>> {
    let line = db.line_at(path, offset);
    let mut targets = vec![db.unit_of(path, target)?.target()];
    for named in db.asserted_targets(path, line) {
        if !targets.contains(&named) {
            targets.push(named);
        }
    }
    let mut sections = Vec::new();
    for target in targets {
        let listings = db.list_file(&db.unit_of(path, Some(target))?, path, Some(line));
        sections.extend(listings.iter().filter_map(|listing| section(listing, line)));
    }
    if !sections.is_empty() && db.uses_embedded_library()? {
        sections.push("No Go is on PATH, so imports come from ingot's embedded library.".into());
    }
    Ok((!sections.is_empty()).then(|| sections.join("\n\n")))
}

fn section(listing: &Listing, line: u32) -> Option<String> {
    let title = format!("`{}` on {}", listing.name, listing.target);
    let body = match &listing.body {
        Ok(body) => body,
        Err(errors) => return Some(format!("{title} has no code: {}", errors.first()?.message)),
    };
    let rows = body.rows(body.instructions.iter().filter(|instruction| instruction.line == line));
    (!rows.is_empty()).then(|| format!("{title}\n```asm\n{}\n```", rows.join("\n")))
}
