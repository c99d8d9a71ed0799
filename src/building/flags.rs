//! `-gcflags` and `-ldflags`, which go by package.

use std::path::Path;

use ingot_db::internal::{Selector, Tuning, split_words};
use ingot_db::{Failure, Result};

use crate::jobs::Found;

/// Each use of the flag, with its words.
pub(super) struct PerPackage<'a>(pub Vec<(Selector, &'a str)>);

impl<'a> PerPackage<'a> {
    /// Without a pattern, one is for the packages that the command names.
    pub(super) fn read(name: &str, values: &'a [String], named: &[Found], folder: &Path) -> Result<Self> {
        let read = |value: &'a String| match (value.trim(), value.split_once('=')) {
            (words, _) if words.is_empty() || words.starts_with(['-', '"', '\'']) => {
                Ok((Selector::Named(named.iter().map(|it| it.unit.import_path().into()).collect()), words))
            }
            (_, Some((pattern, words))) if !pattern.trim().is_empty() => {
                Ok((Selector::of(pattern.trim(), folder), words))
            }
            _ => Err(Failure::setup(format!("-{name} takes flags, or PATTERN=flags, not `{value}`"))),
        };
        values.iter().map(read).collect::<Result<_>>().map(Self)
    }

    pub(super) fn of(&self, package: &Found) -> &'a str {
        self.0.iter().rfind(|(selector, _)| selector.matches(&package.listed)).map_or("", |it| it.1)
    }
}

#[derive(Default)]
pub(super) struct CompilerFlags {
    pub tuning: Tuning,
    pub shows_decisions: bool,
    pub shows_assembly: bool,
}

impl CompilerFlags {
    pub(super) fn read(words: &str) -> Result<Self> {
        let (mut flags, mut inlining_level) = (Self::default(), 0);
        for word in split_words(words).map_err(|failure| Failure::setup(format!("in -gcflags, {failure}")))? {
            let flag = word.strip_prefix("--").or(word.strip_prefix('-')).unwrap_or_default();
            let (name, value) = flag.split_once('=').unwrap_or((flag, "true"));
            let is_on = !["false", "0"].contains(&value);
            match name {
                "N" => flags.tuning.no_optimizing = is_on,
                "B" => flags.tuning.no_bounds_checks = is_on,
                "l" => inlining_level = value.parse().unwrap_or(if is_on { inlining_level + 1 } else { 0 }),
                "m" => flags.shows_decisions = is_on,
                "S" => flags.shows_assembly = is_on,
                // ingot reports all errors, and only `-ldflags` say whether it writes DWARF.
                "e" | "dwarf" | "dwarflocationlists" => {}
                _ => return Err(Failure::lacking(format!("ingot does not know gc's flag {word}"), "leave it out")),
            }
        }
        // To gc, a higher level means more inlining.
        flags.tuning.no_inlining = inlining_level == 1;
        Ok(flags)
    }
}
