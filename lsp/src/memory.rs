//! The last good code of each declaration, which stands in for it while it is broken, and its code before the last edit.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use dashmap::DashMap;
use ingot_db::tuning::{Samples, Shares};
use ingot_db::{Body, Compiler, Declaration, Listing, Target};

use crate::context::Side;

pub(crate) struct Function {
    pub name: String,
    pub body: Body,
    pub shares: Option<Shares>,
}

/// A declaration's functions, with the text that they were made from.
pub(crate) struct Compiled {
    pub first_line: u32,
    pub source: String,
    pub functions: Vec<Function>,
}

impl Compiled {
    /// Keeps the listings that have code. Gives the first error of the others too.
    pub(crate) fn new(
        declaration: &Declaration,
        text: &str,
        listings: Vec<Listing>,
        samples: Option<&Samples>,
    ) -> (Self, Option<String>) {
        let (mut functions, mut error) = (Vec::new(), None);
        for listing in listings {
            let shares =
                samples.zip(listing.body.as_ref().ok()).and_then(|(samples, body)| samples.shares(&listing, body));
            match listing.body {
                Ok(mut body) => {
                    body.instructions.retain(|instruction| !instruction.is_bookkeeping());
                    functions.push(Function { name: listing.name, body, shares });
                }
                Err(errors) => error = error.or_else(|| errors.into_iter().next().map(|first| first.message)),
            }
        }
        let [own, after] = [declaration.bytes.clone(), declaration.bytes.end..text.len()].map(|part| text.get(part));
        let source = [own, after.and_then(|after| after.lines().next())].into_iter().flatten().collect();
        (Self { first_line: *declaration.lines.start(), source, functions }, error)
    }

    /// The index of the first line that differs.
    fn first_change(&self, other: &Self) -> Option<usize> {
        let same = self.source.lines().zip(other.source.lines()).take_while(|(own, other)| own == other).count();
        (self.source != other.source).then_some(same)
    }

    fn has_code_of(&self, other: &Self) -> bool {
        let [own, others] =
            [self, other].map(|it| it.functions.iter().flat_map(|it| &it.body.instructions).map(|it| &it.text));
        own.eq(others)
    }

    /// For each of its lines, the index of the same line in `source`. One that was edited gets the nearest.
    pub(crate) fn follow(&self, source: &str) -> Vec<u32> {
        let (old, new): (Vec<&str>, Vec<&str>) = (self.source.lines().collect(), source.lines().collect());
        let same_end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
        let (old_end, new_end) = (old.len() - same_end, new.len() - same_end);
        let mut next = 0;
        let mut place = |(index, line): (usize, &&str)| {
            if index >= old_end {
                return index - old_end + new_end;
            }
            // Looking no further than the lines that were added keeps a lone `}` from matching a far one.
            let reach = (next + 1 + new_end.saturating_sub(old_end)).min(new_end);
            let found = (next..reach).find(|&at| new[at] == *line);
            let at = found.unwrap_or(next);
            // A line that is not found was either changed or removed.
            next = if found.is_some() || new_end - at >= old_end - index { at + 1 } else { at };
            at.min(new.len().saturating_sub(1))
        };
        old.iter().enumerate().map(|line| place(line) as u32).collect()
    }
}

type Key = (String, u32, Target, Compiler);

#[derive(Default)]
struct Past {
    good: HashMap<Key, Arc<Compiled>>,
    /// An edit is a run of changes on one line, or any other change of the code.
    before_edit: HashMap<Key, Arc<Compiled>>,
    /// The last text that had no errors, or else the one that was opened.
    sound: Option<Arc<str>>,
    /// Those that have been looked for in `sound`.
    searched: HashSet<Key>,
}

#[derive(Default)]
pub(crate) struct Memory {
    files: DashMap<PathBuf, Past>,
    /// Held while an earlier text is compiled, so that a second request waits for the result.
    pub searching: Mutex<()>,
}

fn key(declaration: &Declaration, side: &Side) -> Key {
    (declaration.name.clone(), declaration.ordinal, side.unit.target(), side.compiler)
}

impl Memory {
    pub(crate) fn keep(&self, path: &Path, declaration: &Declaration, side: &Side, code: Arc<Compiled>) {
        if let Some(mut past) = self.files.get_mut(path) {
            let key = key(declaration, side);
            past.searched.insert(key.clone());
            let Some(last) = past.good.insert(key.clone(), code.clone()) else { return };
            let is_new_edit = match last.first_change(&code) {
                None => !last.has_code_of(&code),
                line => past.before_edit.get(&key).is_none_or(|before| before.first_change(&last) != line),
            };
            past.before_edit.extend(is_new_edit.then_some((key, last)));
        }
    }

    pub(crate) fn before_edit(&self, path: &Path, declaration: &Declaration, side: &Side) -> Option<Arc<Compiled>> {
        self.files.get(path)?.before_edit.get(&key(declaration, side)).cloned()
    }

    pub(crate) fn recall(&self, path: &Path, declaration: &Declaration, side: &Side) -> Option<Arc<Compiled>> {
        self.files.get(path)?.good.get(&key(declaration, side)).cloned()
    }

    pub(crate) fn note_sound(&self, path: &Path, text: &Arc<str>) {
        let mut past = self.files.entry(path.into()).or_default();
        if past.sound.as_ref().is_none_or(|known| !Arc::ptr_eq(known, text)) {
            past.sound = Some(text.clone());
            past.searched.clear();
        }
    }

    /// A sound text that has a later state of the declaration than was kept. Each is given once.
    pub(crate) fn later_text(&self, path: &Path, declaration: &Declaration, side: &Side) -> Option<Arc<str>> {
        let (mut past, key) = (self.files.get_mut(path)?, key(declaration, side));
        let sound = past.sound.clone()?;
        let is_kept = past.good.get(&key).is_some_and(|kept| sound.contains(&kept.source));
        (past.searched.insert(key) && !is_kept).then_some(sound)
    }

    /// Drops the code of declarations that a text without errors no longer has.
    pub(crate) fn keep_only(&self, path: &Path, declarations: &[Declaration]) {
        let declared: HashSet<(&str, u32)> = declarations.iter().map(|it| (it.name.as_str(), it.ordinal)).collect();
        if let Some(mut past) = self.files.get_mut(path) {
            let is_declared = |(name, ordinal, ..): &Key, _: &mut _| declared.contains(&(name.as_str(), *ordinal));
            past.good.retain(is_declared);
            past.before_edit.retain(is_declared);
        }
    }

    pub(crate) fn forget(&self, path: &Path) {
        self.files.remove(path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_lines_follow_insertions_changes_and_removals() {
        let follow = |new: &str| {
            let old = Compiled { first_line: 1, source: "f\na\nb\nc\n}".into(), functions: Vec::new() };
            old.follow(&new.replace(' ', "\n"))
        };
        assert_eq!(follow("f a b c }"), [0, 1, 2, 3, 4]);
        assert_eq!(follow("f x a b y c }"), [0, 2, 3, 5, 6]);
        assert_eq!(follow("f A b C }"), [0, 1, 2, 3, 4]);
        assert_eq!(follow("f b c"), [0, 1, 1, 2, 2]);
        assert_eq!(follow("f"), [0; 5]);
    }
}
