//! Writes checks from code: one in place of a check that fails, or new ones that pin a line.
//!
//! Invariant: what it writes has been read back, and holds on every copy of the line that it was given.

use crate::{Check, Expect, Pattern, scan};

impl Check {
    /// A check to stand in this one's place, which is `written` so. Each of `copies` is the instructions of the line
    /// on one target or in one instance. It prefers instructions that the `neighbours` do not pin already.
    pub fn amended(&self, written: &str, copies: &[Vec<&str>], neighbours: &[Pattern]) -> Option<(String, Pattern)> {
        self.amended_among(written, copies, copies, neighbours)
    }

    /// As [`Check::amended`], but it asks only for `worthy` instructions, which are some of each copy's.
    pub fn amended_among(
        &self,
        written: &str,
        copies: &[Vec<&str>],
        worthy: &[Vec<&str>],
        neighbours: &[Pattern],
    ) -> Option<(String, Pattern)> {
        let literal = &written[written.find(['"', '`'])?..];
        let matches = |texts: &Vec<&str>| texts.iter().filter(|text| self.pattern.matches(text)).count();
        let (count, worthy_count) = (matches(copies.first()?), matches(worthy.first()?));
        let mut candidates = Vec::from_iter((count == worthy_count).then(|| format!("{count}{literal}")));
        candidates.extend((worthy_count > 0).then(|| literal.to_owned()));
        if self.expect != Expect::None {
            let source = self.pattern.source();
            let ranked: Vec<Vec<&str>> = worthy.iter().map(|texts| nearest_first(source, texts, neighbours)).collect();
            let has_operands = source.trim_end().contains([' ', '\t']);
            // Any other instruction that all copies share, such as a `RET`, would pin less than the check did.
            if let Some(text) = ranked[0].first() {
                candidates.extend(has_operands.then(|| quoted(&escaped(text))));
                candidates.push(quoted(&mnemonic(text)));
            }
            let mut choices: Vec<String> = ranked.iter().filter_map(|texts| Some(mnemonic(texts.first()?))).collect();
            choices.sort_unstable();
            choices.dedup();
            candidates.push(quoted(&choices.join("|")));
        }
        candidates.into_iter().find_map(|candidate| Some((candidate.clone(), holding(&candidate, copies)?)))
    }
}

/// Checks, separated by spaces, for each mnemonic that all copies of a line have. `None` if there is none.
pub fn pinning(copies: &[Vec<&str>]) -> Option<String> {
    let mut checks: Vec<String> = Vec::new();
    for check in copies.first()?.iter().map(|text| quoted(&mnemonic(text))) {
        if !checks.contains(&check) && holding(&check, copies).is_some() {
            checks.push(check);
        }
    }
    (!checks.is_empty()).then(|| checks.join(" "))
}

fn holding(written: &str, copies: &[Vec<&str>]) -> Option<Pattern> {
    let check = scan(&format!("// s390x:{written}")).checks.pop()?;
    // It may have to stand in a block comment.
    (!written.contains("*/") && copies.iter().all(|texts| check.evaluate(texts).is_ok())).then_some(check.pattern)
}

fn nearest_first<'a>(source: &str, texts: &[&'a str], neighbours: &[Pattern]) -> Vec<&'a str> {
    let is_real = |text: &&str| !["PCDATA", "FUNCDATA", "NOP", "HINT"].iter().any(|name| text.starts_with(name));
    let mut texts: Vec<&str> = texts.iter().copied().filter(is_real).collect();
    let first_word = |text: &str| text.split([' ', '\t']).next().unwrap_or_default().to_owned();
    texts.sort_by_cached_key(|text| {
        let is_pinned = neighbours.iter().any(|pattern| pattern.matches(text));
        let is_frame = text.starts_with("RET") || text.starts_with("TEXT");
        let distances =
            (strsim::levenshtein(&first_word(source), &first_word(text)), strsim::levenshtein(source, text));
        (is_frame, is_pinned, distances)
    });
    texts
}

/// With the space after it, which keeps `ADD` from matching `ADDS`.
fn mnemonic(text: &str) -> String {
    escaped(text.split_inclusive(' ').next().unwrap_or_default())
}

fn escaped(text: &str) -> String {
    text.chars().flat_map(|c| r"\.+*?()|[]{}^$".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

fn quoted(source: &str) -> String {
    if source.contains(['\\', '"']) { format!("`{source}`") } else { format!("\"{source}\"") }
}
