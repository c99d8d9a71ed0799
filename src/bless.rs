//! `codegen-test --bless`: writes the fixes of failed assertions into their files.
//!
//! Invariant: a file is replaced whole or not at all, and only if it still is what was checked.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ingot_db::{Edit, Failure, Outcome, Status};

use crate::console::Console;

type EditsByOffset = BTreeMap<usize, Edit>;

/// Takes the problems that it mends out of the outcome, and gives the number of edits.
pub(crate) fn apply(outcome: &mut Outcome, console: &mut Console) -> usize {
    let mut files: BTreeMap<PathBuf, (Arc<[u8]>, EditsByOffset)> = BTreeMap::new();
    for problem in &outcome.problems {
        for (edit, place) in problem.fix.iter().zip(problem.diagnostic.place.iter().cycle()) {
            let (_, edits) = files.entry(edit.path.clone()).or_insert_with(|| (place.text.clone(), BTreeMap::new()));
            edits.insert(edit.range.start, edit.clone());
        }
    }
    files.retain(|path, (old, edits)| {
        let mut new = old.to_vec();
        edits.values().rev().for_each(|edit| _ = new.splice(edit.range.clone(), edit.text.bytes()));
        if let Err(error) = rewrite(path, old, &new) {
            console.report(&Failure::io("bless", path, &error).into());
            return false;
        }
        for Edit { range, text, .. } in edits.values() {
            let line = old[..range.start].iter().filter(|&&byte| byte == b'\n').count() + 1;
            let (path, was) = (console.shorten(path).display(), String::from_utf8_lossy(&old[range.clone()]));
            console.say(format_args!("blessed {path}:{line}: {was} is now {text}"));
        }
        true
    });
    for problem in
        outcome.problems.extract_if(.., |it| it.fix.first().is_some_and(|edit| files.contains_key(&edit.path)))
    {
        problem.verdicts.iter().for_each(|&index| outcome.verdicts[index].status = Status::Passed);
    }
    files.values().map(|(_, edits)| edits.len()).sum()
}

fn rewrite(path: &Path, old: &[u8], new: &[u8]) -> io::Result<()> {
    // A symbolic link stays one.
    let path = fs::canonicalize(path)?;
    let permissions = fs::metadata(&path)?.permissions();
    if permissions.readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    if fs::read(&path)? != old {
        return Err(io::Error::other("it has changed since it was checked"));
    }
    write_whole(&path, new, permissions)
}

/// Writes beside `path`, and renames.
pub(crate) fn write_whole(path: &Path, content: &[u8], permissions: fs::Permissions) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(content)?;
    draft.as_file().set_permissions(permissions)?;
    draft.persist(path)?;
    Ok(())
}
