//! Gives places to what cgo and the C compiler print.

use ingot_toolchain::{Blame, Diagnostic, Failure, normalize};

use super::{importers, off};
use crate::inputs::{Db, file};
use crate::package::{Package, listed};

/// Never empty. What names no place stands at the package's first import of "C".
pub(super) fn diagnostics(db: &dyn Db, package: Package, failure: &Failure) -> Vec<Diagnostic> {
    let mut found: Vec<Diagnostic> = Vec::new();
    let mut is_in_error = false;
    for line in failure.message.lines().filter(|_| failure.blame == Blame::Code) {
        let Some((diagnostic, is_note)) = read(db, package, line) else { continue };
        match found.last_mut().filter(|_| is_in_error && is_note) {
            Some(last) => last.notes.push(line.to_owned()),
            None => {
                is_in_error = !is_note && !diagnostic.message.starts_with("warning: ");
                found.extend(is_in_error.then_some(diagnostic));
            }
        }
    }
    if found.is_empty() {
        let place = importers(db, package).next().map(|first| off::place(db, first));
        found.push(Diagnostic { place, ..failure.clone().into() });
    }
    found
}

/// Reads `file:line:column: message`, where the column may be missing. Also gives whether it only adds to the last.
fn read(db: &dyn Db, package: Package, line: &str) -> Option<(Diagnostic, bool)> {
    let (position, message) = line.split_once(": ")?;
    let (rest, last) = position.rsplit_once(':')?;
    let (name, number, column) = match rest.rsplit_once(':').and_then(|(name, it)| Some((name, it.parse().ok()?))) {
        Some((name, number)) => (name, number, last.parse().ok()?),
        None => (rest, last.parse::<usize>().ok()?, 1),
    };
    let source = file(db, &normalize(&listed(db, package).dir.join(name)));
    let mut lines = source.content(db).as_ref().ok()?.split_inclusive(|&byte| byte == b'\n');
    let start: usize = lines.by_ref().take(number.checked_sub(1)?).map(<[u8]>::len).sum();
    let text = lines.next().unwrap_or_default().trim_ascii_end();
    let bare = ["error: ", "fatal error: ", "Error: "].iter().find_map(|word| message.strip_prefix(word));
    // The compiler sees a preamble without the signs that start its comments.
    let in_comment = [b"//", b"/*"].iter().find_map(|sign| text.trim_ascii_start().strip_prefix(*sign));
    let unseen = in_comment.filter(|_| bare.is_some() && name.ends_with(".go")).map_or(0, |it| text.len() - it.len());
    let at = (start + (unseen + usize::saturating_sub(column, 1)).min(text.len())) as u32;
    Some((
        Diagnostic::at(source.place(db, at..at), Failure::code(bare.unwrap_or(message))),
        message.starts_with("note: "),
    ))
}
