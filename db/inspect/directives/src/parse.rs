//! Reads the assertions out of comments.
//!
//! An assertion is `TARGETS: CHECK CHECK ...`, anywhere in a comment. The rest is prose, unless it stands where
//! a check could and looks like a damaged one.

use std::ops::Range;

use ingot_syntax::{StringLiteral, string_literal};
use rustc_hash::FxHashMap;

use crate::{
    AnyClaim, Assertions, Check, Error, Expect, Pattern, Platform, Subject, claim, comments, ordered, platform,
};

const QUOTES: [char; 2] = ['"', '`'];
/// What editors and other languages put in place of those.
const WRONG_QUOTES: [char; 5] = ['\'', '“', '”', '‘', '’'];

/// Finds the assertions in a Go file, which need not be valid. Of the claims, only those of a
/// [`Property`](crate::Property).
pub fn scan(text: &str) -> Assertions {
    scan_all(text).0
}

/// As [`scan`], and then every claim.
pub fn scan_all(text: &str) -> (Assertions, Vec<AnyClaim>) {
    let mut parser = Parser {
        text,
        at: 0,
        end: 0,
        subject: None,
        open: None,
        patterns: FxHashMap::default(),
        found: <_>::default(),
    };
    let (mut groups, mut claims) = (ordered::Groups::default(), Vec::new());
    for comment in comments::find(text) {
        if groups.read(text, &comment, &mut parser.found.errors) {
            parser.open = None;
            continue;
        }
        if comment.subject != parser.subject {
            parser.open = None;
        }
        parser.at = comment.range.start;
        parser.end = parser.at + text[comment.range.clone()].trim_end().len();
        parser.subject = comment.subject;
        parser.comment();
        claim::read(text, &comment, &mut parser.found, &mut claims);
    }
    parser.found.ordered = groups.finish(&mut parser.found.errors);
    parser.found.errors.sort_by_key(|error| error.range.start);
    (parser.found, claims)
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    /// The end of the current comment.
    end: usize,
    subject: Option<Subject>,
    /// The platforms of an assertion that ran to the end of the last comment, and may go on in this one.
    open: Option<Vec<Platform>>,
    patterns: FxHashMap<&'a str, Result<Pattern, String>>,
    found: Assertions,
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '/' | '.')
}

fn name_len(text: &str) -> usize {
    text.find(|c| !is_name_char(c)).unwrap_or(text.len())
}

/// The `-` or count before the opening quote, if `text` starts with a check or with a near miss of one.
fn check_prefix(text: &str) -> Option<&str> {
    let quoted = text.trim_start_matches(|c: char| c.is_ascii_digit() || "-+!^~ \t".contains(c));
    quoted.starts_with(QUOTES).then(|| &text[..text.len() - quoted.len()])
}

/// The names in `amd64/v1,amd64/v2`, with their offsets, and the offset after them.
fn name_list(text: &str) -> (Vec<(usize, &str)>, usize) {
    let mut names = Vec::new();
    let mut at = 0;
    loop {
        let name = &text[at..at + name_len(&text[at..])];
        names.push((at, name));
        at += name.len();
        match text[at..].strip_prefix(',').map(str::trim_start) {
            Some(next) if next.starts_with(char::is_alphanumeric) => at = text.len() - next.len(),
            _ => return (names, at),
        }
    }
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..self.end]
    }

    fn skip(&mut self, filler: impl Fn(char) -> bool) -> &'a str {
        let start = self.at;
        self.at = self.end - self.rest().trim_start_matches(filler).len();
        &self.text[start..self.at]
    }

    fn error(&mut self, range: Range<usize>, message: String) {
        self.found.errors.push(Error { range, message });
    }

    /// Reports the rest of the comment.
    fn give_up(&mut self, message: &str) {
        self.error(self.at..self.end, message.to_owned());
        self.at = self.end;
    }

    fn comment(&mut self) {
        self.skip(char::is_whitespace);
        let first = self.at;
        if let Some(platforms) = self.open.take().filter(|_| check_prefix(self.rest()).is_some()) {
            self.checks(platforms);
        }
        if !self.rest().contains([':', '"', '`']) {
            return;
        }
        while self.at < self.end {
            self.skip(|c| !c.is_alphanumeric());
            if let Some(platforms) = self.targets(self.at == first) {
                self.checks(platforms);
            }
        }
    }

    /// Moves past a list of words. If they head an assertion, moves on to its first check and gives its platforms.
    fn targets(&mut self, starts_comment: bool) -> Option<Vec<Platform>> {
        let start = self.at;
        let (names, len) = name_list(self.rest());
        self.at += len;
        let after = self.rest().trim_start();
        let colon = after.strip_prefix(':');
        let checks = colon.unwrap_or(after).trim_start();
        if colon.is_none() && !starts_comment {
            return None;
        }
        // In `on amd64, see, arm64:"..."` only the last run of targets counts.
        let mut named: Vec<_> =
            names.iter().rev().map_while(|&(at, name)| Some((at..at + name.len(), platform::expand(name)?))).collect();
        named.reverse();
        if named.is_empty() {
            return None;
        }
        let has_check = check_prefix(checks).is_some();
        let is_exact = named.iter().all(|(_, platforms)| platforms.is_ok());
        let Some(colon) = colon else {
            if has_check && is_exact && checks.ends_with(QUOTES) {
                self.error(start..self.at, "a colon must follow the target".to_owned());
            }
            return None;
        };
        if !has_check {
            let abuts = starts_comment && colon.starts_with(|c: char| !c.is_whitespace());
            if is_exact && (abuts || checks.trim_start_matches('-').starts_with(WRONG_QUOTES)) {
                self.at = self.end - checks.len();
                self.give_up("expected a pattern in \"...\" or backquotes");
            }
            return None;
        }
        let mut platforms = Vec::new();
        for (range, expansion) in named {
            match expansion {
                Ok(more) => platforms.extend(more),
                Err(message) => self.error(start + range.start..start + range.end, message),
            }
        }
        platforms.sort_unstable();
        platforms.dedup();
        self.at = self.end - checks.len();
        Some(platforms)
    }

    fn checks(&mut self, platforms: Vec<Platform>) {
        let mut gap = "";
        while let Some(prefix) = check_prefix(self.rest()) {
            let Some(StringLiteral { len, value, .. }) = string_literal(&self.rest().as_bytes()[prefix.len()..]) else {
                return self.give_up("the pattern's quote is never closed");
            };
            let range = self.at..self.at + prefix.len() + len;
            let literal = &self.text[range.start + prefix.len()..range.end];
            self.at = range.end;
            match expectation(prefix).and_then(|expect| Ok((expect, self.pattern(literal, value)?))) {
                // The target's own error has been reported.
                Ok(_) if platforms.is_empty() => {}
                Ok((expect, pattern)) => {
                    let platforms = platforms.clone();
                    self.found.checks.push(Check { range, platforms, subject: self.subject, expect, pattern });
                }
                Err(message) => self.error(range, message),
            }
            gap = self.skip(|c| c == ',' || c.is_whitespace());
        }
        if self.rest().is_empty() {
            self.open = Some(platforms);
        } else if is_damaged_check(gap, self.rest()) {
            self.give_up("expected another check, such as \"ADD\", -\"ADD\" or 2\"ADD\", or a target before it");
        }
    }

    fn pattern(&mut self, literal: &'a str, value: Result<Vec<u8>, usize>) -> Result<Pattern, String> {
        let compile = || Pattern::new(&pattern_text(literal, value)?).map_err(|cause| format!("bad regexp: {cause}"));
        self.patterns.entry(literal).or_insert_with(compile).clone()
    }
}

fn pattern_text(literal: &str, value: Result<Vec<u8>, usize>) -> Result<String, String> {
    let bytes = value.map_err(|backslash| {
        let letter = literal[backslash + 1..].chars().next().unwrap_or(' ');
        format!("`\\{letter}` is not an escape of a Go string; double the backslash or use backquotes")
    })?;
    String::from_utf8(bytes).map_err(|_| "the pattern is not valid UTF-8".to_owned())
}

fn expectation(prefix: &str) -> Result<Expect, String> {
    match prefix {
        "" => Ok(Expect::AtLeastOne),
        "-" => Ok(Expect::None),
        _ => match prefix.parse() {
            Ok(count) if !prefix.starts_with(['0', '+']) => Ok(Expect::Exactly(count)),
            _ => Err(format!("`{prefix}` cannot stand before a pattern; write `-` for no match, or a count from 1")),
        },
    }
}

/// Whether `rest`, which follows a check after `gap`, is neither another assertion nor a remark.
fn is_damaged_check(gap: &str, rest: &str) -> bool {
    if rest.starts_with("//") || rest.starts_with("ingot:") || rest.starts_with('(') && !gap.is_empty() {
        return false;
    }
    // The words up to the next assertion.
    let mut words = rest;
    if let Some((before, _)) = rest.split_once(':').filter(|(before, _)| !before.contains(QUOTES)) {
        let before = before.trim_end();
        let prose = before.trim_end_matches(is_name_char);
        if platform::expand(&before[prose.len()..]).is_some() {
            words = prose;
        }
    }
    let first_word = &words[..name_len(words)];
    let is_mnemonic = first_word.len() > 1 && first_word.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit());
    words.contains(QUOTES)
        || words.starts_with(WRONG_QUOTES)
        || words.strip_prefix('-').is_some_and(|word| word.is_empty() || word.starts_with(char::is_alphanumeric))
        || gap.contains(',') && is_mnemonic && first_word != "386"
        || gap.is_empty() && words.starts_with(char::is_alphanumeric)
}
