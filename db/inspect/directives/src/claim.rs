//! Reads assertions about meaning out of comments: `// ingot:nobounds`, and gcassert's `//gcassert:bce`.

use std::fmt;
use std::ops::Range;

use crate::comments::Comment;
use crate::{Assertions, Error, Subject};

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Claim {
    /// The bytes of the name, with the prefix if it is the first after one.
    pub range: Range<usize>,
    pub subject: Option<Subject>,
    pub property: Property,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Property {
    NoBounds,
    Inline,
    NoAlloc,
    NoCall,
    NoSpill,
    GcassertBce,
    GcassertInline,
    GcassertNoEscape,
}

/// A [`Claim`] of any kind, from [`scan_all`](crate::scan_all).
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct AnyClaim {
    pub range: Range<usize>,
    pub subject: Option<Subject>,
    pub demand: Demand,
}

/// Each [`Property`], in the same order, and then the others.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Demand {
    NoBounds,
    Inline,
    NoAlloc,
    NoCall,
    NoSpill,
    GcassertBce,
    GcassertInline,
    GcassertNoEscape,
    Vectorized,
    NoBranch,
    NoNilCheck,
    /// It never holds: it asks to be replaced by what does.
    Pin,
}

const OWN: &str = "ingot";
const GCASSERT: &str = "gcassert";

const NAMES: [(&str, &str, Demand, Option<Property>); 12] = [
    (OWN, "nobounds", Demand::NoBounds, Some(Property::NoBounds)),
    (OWN, "inline", Demand::Inline, Some(Property::Inline)),
    (OWN, "noalloc", Demand::NoAlloc, Some(Property::NoAlloc)),
    (OWN, "nocall", Demand::NoCall, Some(Property::NoCall)),
    (OWN, "nospill", Demand::NoSpill, Some(Property::NoSpill)),
    (GCASSERT, "bce", Demand::GcassertBce, Some(Property::GcassertBce)),
    (GCASSERT, "inline", Demand::GcassertInline, Some(Property::GcassertInline)),
    (GCASSERT, "noescape", Demand::GcassertNoEscape, Some(Property::GcassertNoEscape)),
    (OWN, "vectorized", Demand::Vectorized, None),
    (OWN, "nobranch", Demand::NoBranch, None),
    (OWN, "nonilcheck", Demand::NoNilCheck, None),
    (OWN, PIN, Demand::Pin, None),
];
/// Too many words of prose resemble it.
const PIN: &str = "pin";

impl Property {
    pub fn is_gcassert(self) -> bool {
        NAMES[self as usize].2.is_gcassert()
    }
}

impl fmt::Display for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        NAMES[*self as usize].2.fmt(f)
    }
}

impl Demand {
    pub fn is_gcassert(self) -> bool {
        NAMES[self as usize].0 == GCASSERT
    }

    /// Without its prefix.
    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }
}

impl fmt::Display for Demand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", NAMES[*self as usize].0, self.name())
    }
}

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn first_word(text: &str) -> &str {
    &text[..text.find(|c| !is_word_char(c)).unwrap_or(text.len())]
}

fn resembles(word: &str, known: &str) -> bool {
    word.len().abs_diff(known.len()) <= 1 && strsim::osa_distance(&word.to_ascii_lowercase(), known) <= 1
}

fn resembles_a_name(word: &str) -> bool {
    NAMES.iter().any(|&(_, name, ..)| name != PIN && resembles(word, name))
}

/// Call it after the comment's checks have been read, since a claim may not stand inside one.
pub(crate) fn read(text: &str, comment: &Comment, found: &mut Assertions, all: &mut Vec<AnyClaim>) {
    let line = &text[comment.range.clone()];
    for (colon, _) in line.match_indices(':') {
        let before = line[..colon].trim_end_matches(is_word_char);
        let (prefix, after) = (&line[before.len()..colon], &line[colon + 1..]);
        let Some(family) = [OWN, GCASSERT].into_iter().find(|family| resembles(prefix, family)) else { continue };
        let start = comment.range.start + before.len();
        let leads = before.trim().is_empty() || before.trim_end().ends_with("//");
        let is_quoted = before.ends_with(['`', '"', '\'']) || before.matches('`').count() % 2 == 1;
        let mut checks = found.checks.iter().rev().take_while(|check| check.range.end > start);
        // In the middle of prose, only one of ingot's own names makes an assertion.
        let is_meant = leads || family == OWN && resembles_a_name(first_word(after));
        if !is_meant || is_quoted || checks.any(|check| check.range.contains(&start)) {
            continue;
        }
        let (name, names_start) = (first_word(after.trim_start()), comment.range.start + colon + 1);
        if prefix == family && after.starts_with(is_word_char) {
            read_names(text, start, names_start..comment.range.end, family, comment.subject, (found, all));
        } else if resembles_a_name(name) && (after.starts_with(name) || after.trim() == name) {
            let range = start..comment.range.end - after.trim_start().len() + name.len();
            found
                .errors
                .push(Error { range, message: format!("this is not read as it stands; write `{family}:{name}`") });
        }
    }
}

/// Reads `nobounds,noalloc`. After a space, only what looks like a name goes on with the list.
fn read_names(
    text: &str,
    mut start: usize,
    Range { start: mut at, end }: Range<usize>,
    family: &str,
    subject: Option<Subject>,
    (found, all): (&mut Assertions, &mut Vec<AnyClaim>),
) {
    loop {
        let name = first_word(&text[at..end]);
        at += name.len();
        match NAMES.iter().find(|known| (known.0, known.1) == (family, name)) {
            Some(&(_, _, Demand::Pin, _)) if !text[start..].starts_with(OWN) || text[at..end].starts_with(',') => {
                found.errors.push(Error { range: start..at, message: "`ingot:pin` stands alone, not in a list".into() })
            }
            Some(&(_, _, demand, property)) => {
                all.push(AnyClaim { range: start..at, subject, demand });
                found.claims.extend(property.map(|property| Claim { range: start..at, subject, property }));
            }
            None => found.errors.push(Error { range: start..at, message: unknown(family, name) }),
        }
        let next = text[at..end].trim_start_matches([',', ' ', '\t']);
        let (gap, word) = (&text[at..end - next.len()], first_word(next));
        let heads_another = next[word.len()..].starts_with([':', '/']);
        if gap.is_empty() || word.is_empty() || heads_another || gap != "," && !resembles_a_name(word) {
            return;
        }
        at += gap.len();
        start = at;
    }
}

fn unknown(family: &str, name: &str) -> String {
    let names = || NAMES.iter().filter(|known| known.0 == family).map(|known| known.1);
    let advice = match names().find(|known| strsim::osa_distance(&name.to_ascii_lowercase(), known) <= 2) {
        Some(known) => format!("did you mean `{known}`?"),
        None => format!("there are {}", names().collect::<Vec<_>>().join(", ")),
    };
    format!("unknown assertion `{family}:{name}`; {advice}")
}
