//! Ordered checks in the notation of LLVM's FileCheck: reading the directives, and gathering them into groups.
//!
//! Invariant: a group that is read without error has the verdict that FileCheck gives it. What FileCheck would
//! silently take for something else, such as `CHECK-NXT:` or `\d`, is an error.

mod posix;
mod run;
mod template;

use std::ops::Range;

use self::template::Template;
use crate::comments::Comment;
use crate::{Error, Platform, Subject};

const HEADER: &str = "ingot:filecheck";

/// The directives of one declaration that share a header, or that have none.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Ordered {
    /// The header, or else the first directive.
    pub range: Range<usize>,
    pub subject: Option<Subject>,
    /// Empty for whichever targets are selected.
    pub platforms: Vec<Platform>,
    /// The pass after which the SSA is checked. `None` for the assembly.
    pub pass: Option<String>,
    /// Never empty.
    pub directives: Vec<Directive>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Directive {
    pub range: Range<usize>,
    /// Where its pattern starts.
    start: usize,
    kind: Kind,
    template: Template,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Kind {
    /// `CHECK` is a count of one.
    Count(u32),
    Next,
    Same,
    Not,
    Dag,
    Label,
}

/// The first directive that does not hold.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Mismatch {
    /// An index into [`Ordered::directives`].
    pub directive: usize,
    pub reason: String,
    /// The lines of the input, from 0, in which it was looked for.
    pub searched: Range<usize>,
    /// The line on which it was found where it should not be.
    pub found: Option<usize>,
}

impl Directive {
    /// The text that a `CHECK-NOT` rules out, if it is plain.
    pub fn forbidden_text(&self) -> Option<&str> {
        self.template.plain_text().filter(|_| self.kind == Kind::Not)
    }
}

impl Ordered {
    /// Reads a text whose lines are directives, for a test that has its input at hand. Other lines are ignored.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let (mut groups, mut errors, mut start) = (Groups::default(), Vec::new(), 0);
        for line in text.split_inclusive('\n') {
            groups.read(
                text,
                &Comment { range: start..start + line.len(), subject: None, declaration: 0 },
                &mut errors,
            );
            start += line.len();
        }
        match (&mut groups.finish(&mut errors)[..], errors.into_iter().next()) {
            (_, Some(error)) => Err(error),
            ([only], None) => Ok(std::mem::take(only)),
            _ => Err(Error { range: 0..text.len(), message: "expected one group of CHECK lines".into() }),
        }
    }
}

#[derive(Default)]
pub(crate) struct Groups {
    /// Each with whether it is free of errors. One that is not is left out, since the rest of it would prove less.
    groups: Vec<(Ordered, bool)>,
    /// The declaration that the last group is in.
    declaration: Option<u32>,
}

impl Groups {
    /// Says whether the comment is a header or a directive.
    pub(crate) fn read(&mut self, text: &str, comment: &Comment, errors: &mut Vec<Error>) -> bool {
        let whole = &text[comment.range.clone()];
        let (line, start) = (whole.trim(), comment.range.end - whole.trim_start().len());
        let range = start..start + line.len();
        let header = line.strip_prefix(HEADER).filter(|rest| rest.chars().next().is_none_or(char::is_whitespace));
        let directive = if header.is_none() { read_directive(line, range.clone()) } else { None };
        if header.is_none() && directive.is_none() {
            return false;
        }
        if self.declaration.replace(comment.declaration) != Some(comment.declaration) || header.is_some() {
            self.groups.push((Ordered { range: range.clone(), subject: comment.subject, ..Ordered::default() }, true));
        }
        let (group, is_sound) = self.groups.last_mut().expect("there is a group by now");
        let outcome = match directive {
            Some(directive) => directive.and_then(|directive| group.add(directive, *is_sound)),
            None => group.read_header(header.unwrap_or_default()),
        };
        if let Err(message) = outcome {
            *is_sound = false;
            errors.push(Error { range, message });
        }
        true
    }

    pub(crate) fn finish(self, errors: &mut Vec<Error>) -> Vec<Ordered> {
        let sound = self.groups.into_iter().filter_map(|(group, is_sound)| is_sound.then_some(group));
        let (empty, groups): (Vec<_>, _) = sound.partition(|group| group.directives.is_empty());
        let message = "no CHECK line follows in this declaration";
        errors.extend(empty.into_iter().map(|group| Error { range: group.range, message: message.into() }));
        groups
    }
}

impl Ordered {
    fn read_header(&mut self, words: &str) -> Result<(), String> {
        for word in words.split([' ', '\t', ',']).filter(|word| !word.is_empty()).take_while(|&word| word != "//") {
            match word.strip_prefix("after=") {
                Some(_) if self.pass.is_some() => return Err("a group checks the SSA after one pass only".into()),
                Some(pass) => self.pass = Some(pass.into()),
                None => self.platforms.extend(
                    Platform::named(word).map_err(|cause| format!("expected a target or `after=PASS`: {cause}"))?,
                ),
            }
        }
        self.platforms.sort_unstable();
        self.platforms.dedup();
        Ok(())
    }

    fn add(&mut self, directive: Directive, is_sound: bool) -> Result<(), String> {
        let has_anchor = || self.directives.iter().any(|earlier| ![Kind::Not, Kind::Dag].contains(&earlier.kind));
        if is_sound && matches!(directive.kind, Kind::Next | Kind::Same) && !has_anchor() {
            return Err("no CHECK line comes before this one, for it to follow".into());
        }
        self.directives.push(directive);
        Ok(())
    }
}

/// `None` for prose.
fn read_directive(line: &str, range: Range<usize>) -> Option<Result<Directive, String>> {
    let name = &line[..line.find(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).unwrap_or(line.len())];
    let kind = match name {
        "CHECK" => Some(Kind::Count(1)),
        "CHECK-NEXT" => Some(Kind::Next),
        "CHECK-SAME" => Some(Kind::Same),
        "CHECK-NOT" => Some(Kind::Not),
        "CHECK-DAG" => Some(Kind::Dag),
        "CHECK-LABEL" => Some(Kind::Label),
        _ => name
            .strip_prefix("CHECK-COUNT-")
            .and_then(|count| count.parse().ok())
            .filter(|&count| count > 0)
            .map(Kind::Count),
    };
    let (Some(kind), Some(pattern)) = (kind, line[name.len()..].strip_prefix(':')) else {
        let advice = "write CHECK, CHECK-NEXT, -SAME, -NOT, -DAG, -LABEL or -COUNT-n, and a colon";
        return is_near_miss(line, kind.is_some() && name != "CHECK")
            .then(|| Err(format!("unknown directive; {advice}")));
    };
    let start = range.end - pattern.trim_start().len();
    Some(Template::new(pattern.trim_start()).and_then(|template| match kind {
        Kind::Label if template.has_variables() => Err("a CHECK-LABEL cannot define or use a variable".into()),
        Kind::Not if template.defines() => Err("a CHECK-NOT matches nothing, so it cannot define a variable".into()),
        _ => Ok(Directive { range, start, kind, template }),
    }))
}

fn is_near_miss(line: &str, has_known_suffix: bool) -> bool {
    let Some((head, _)) = line.split_once(':').filter(|_| !has_known_suffix) else { return has_known_suffix };
    let (word, suffix) = head.split_once(['-', '_', ' ', '{']).unwrap_or((head, ""));
    let is_known = ["NEXT", "SAME", "NOT", "DAG", "LABEL"].iter().any(|known| suffix.eq_ignore_ascii_case(known));
    match word {
        "CHECK" => is_known || suffix.is_empty() || !head.contains(' '),
        _ if word.eq_ignore_ascii_case("check") => is_known && !head.contains(' '),
        "CHECKS" => false,
        _ => {
            (4..=6).contains(&word.len()) && strsim::osa_distance(word, "CHECK") == 1 && (is_known || suffix.is_empty())
        }
    }
}
