//! The patterns of Go's `path.Match`, for one file name. The glob crates differ in classes and in escapes.

use std::iter::Peekable;
use std::ops::RangeInclusive;
use std::str::Chars;

enum Piece {
    Star,
    /// One character: within one of the ranges, or else within none.
    One {
        ranges: Vec<RangeInclusive<char>>,
        is_within: bool,
    },
}

pub(super) struct Pattern(Vec<Piece>);

impl Pattern {
    /// `None` if it is malformed.
    pub(super) fn new(text: &str) -> Option<Self> {
        let (mut pieces, mut rest) = (Vec::new(), text.chars().peekable());
        let literal = |own: char| Piece::One { ranges: vec![own..=own], is_within: true };
        while let Some(first) = rest.next() {
            pieces.push(match first {
                '*' => Piece::Star,
                '?' => Piece::One { ranges: Vec::new(), is_within: false },
                '[' => class(&mut rest)?,
                '\\' => literal(rest.next()?),
                _ => literal(first),
            });
        }
        Some(Self(pieces))
    }

    pub(super) fn matches(&self, name: &str) -> bool {
        let name: Vec<char> = name.chars().collect();
        // For each length, whether the pieces so far match that much of the name.
        let mut reached: Vec<bool> = (0..=name.len()).map(|length| length == 0).collect();
        for piece in &self.0 {
            let is_reached = |length: usize| match piece {
                Piece::Star => reached[..=length].contains(&true),
                Piece::One { ranges, is_within } => length.checked_sub(1).is_some_and(|before| {
                    reached[before] && ranges.iter().any(|range| range.contains(&name[before])) == *is_within
                }),
            };
            reached = (0..=name.len()).map(is_reached).collect();
        }
        reached[name.len()]
    }
}

/// What follows a `[`.
fn class(rest: &mut Peekable<Chars>) -> Option<Piece> {
    let bound = |rest: &mut Peekable<Chars>| match rest.next()? {
        '-' | ']' => None,
        '\\' => rest.next(),
        own => Some(own),
    };
    let is_within = rest.next_if_eq(&'^').is_none();
    let mut ranges = Vec::new();
    while ranges.is_empty() || rest.next_if_eq(&']').is_none() {
        let low = bound(rest)?;
        ranges.push(low..=if rest.next_if_eq(&'-').is_some() { bound(rest)? } else { low });
    }
    Some(Piece::One { ranges, is_within })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_and_escapes_are_those_of_path_match() {
        let matching = |pattern| {
            let pattern = Pattern::new(pattern).unwrap();
            ["a", "b", "!", "-", "*", "é", "abab"].into_iter().filter(|name| pattern.matches(name)).collect::<String>()
        };
        assert_eq!(matching("[!a]"), "a!");
        assert_eq!(matching("[^a-b]"), "!-*é");
        assert_eq!(matching(r"[a\-c]"), "a-");
        assert_eq!(matching(r"\*"), "*");
        assert_eq!(matching("**b"), "babab");
        assert_eq!(matching("?"), "ab!-*é");
        for malformed in ["[", "[]a]", "[a-]", "[-a]", "[^]", "a\\"] {
            assert!(Pattern::new(malformed).is_none(), "{malformed}");
        }
    }
}
