//! One directive's pattern: text with `{{regexps}}`, `[[NAME:definitions]]` and `[[USES]]`, and the search for it.
//!
//! A use may follow its definition on one line, which no automaton can match. So each regexp is an automaton of
//! its own, and the search tries each way to share a stretch of input among the parts.

use std::ops::Range;
use std::sync::Arc;

use regex_automata::nfa::thompson::pikevm::{Cache, PikeVM};
use regex_automata::{Anchored, Input};
use rustc_hash::{FxHashMap, FxHashSet};

use super::posix;

type Spans = Vec<(usize, usize)>;

pub(super) type Variables = FxHashMap<String, Vec<u8>>;

/// Two are equal if their sources are.
#[derive(Clone, Debug)]
pub(super) struct Template {
    source: String,
    parts: Arc<[Part]>,
}

#[derive(Debug)]
enum Part {
    Text(String),
    Regexp { automaton: PikeVM, defines: Option<String> },
    Use(String),
}

impl PartialEq for Template {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl Eq for Template {}

/// Makes each run of spaces and tabs one space, in patterns and input alike.
pub(super) fn squeeze(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars().map(|c| if c == '\t' { ' ' } else { c }) {
        if c != ' ' || !out.ends_with(' ') {
            out.push(c);
        }
    }
    out
}

impl Template {
    pub(super) fn new(written: &str) -> Result<Self, String> {
        let source = squeeze(written);
        let (mut rest, mut parts) = (source.as_str(), Vec::new());
        let regexp = |source: &str, defines: Option<&str>| -> Result<Part, String> {
            let automaton = posix::compile(source).map_err(|cause| format!("bad regexp `{source}`: {cause}"))?;
            Ok(Part::Regexp { automaton, defines: defines.map(str::to_owned) })
        };
        while let Some(first) = rest.chars().next() {
            if let Some(inside) = rest.strip_prefix("{{") {
                let (inside, after) = inside.split_once("}}").ok_or("a `{{` is never closed")?;
                parts.push(regexp(inside, None)?);
                rest = after;
            } else if let Some(inside) = rest.strip_prefix("[[").filter(|inside| !inside.starts_with('[')) {
                let end = end_of_variable(inside.as_bytes()).ok_or("a `[[` is never closed")?;
                parts.push(match inside[..end].split_once(':') {
                    Some((name, source)) => regexp(source, Some(variable_name(name)?))?,
                    None => Part::Use(variable_name(&inside[..end])?.into()),
                });
                rest = &inside[end + 2..];
            } else {
                match parts.last_mut() {
                    Some(Part::Text(text)) => text.push(first),
                    _ => parts.push(Part::Text(first.into())),
                }
                rest = &rest[first.len_utf8()..];
            }
        }
        if parts.is_empty() {
            return Err("the pattern is empty".into());
        }
        Ok(Self { parts: parts.into(), source })
    }

    pub(super) fn source(&self) -> &str {
        &self.source
    }

    pub(super) fn plain_text(&self) -> Option<&str> {
        if let [Part::Text(text)] = &self.parts[..] { Some(text) } else { None }
    }

    pub(super) fn defines(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Regexp { defines: Some(_), .. }))
    }

    pub(super) fn has_variables(&self) -> bool {
        self.defines() || self.parts.iter().any(|part| matches!(part, Part::Use(_)))
    }

    /// The variables that it uses, each with its value so far.
    pub(super) fn uses<'a>(&'a self, variables: &'a Variables) -> impl Iterator<Item = (&'a str, Option<&'a Vec<u8>>)> {
        self.parts.iter().enumerate().filter_map(|(index, part)| match part {
            Part::Use(name) if self.definition(name, index).is_none() => Some((name.as_str(), variables.get(name))),
            _ => None,
        })
    }

    /// The last part before `index` that defines the variable.
    fn definition(&self, name: &str, index: usize) -> Option<usize> {
        let is_it = |part: &Part| matches!(part, Part::Regexp { defines: Some(defined), .. } if defined == name);
        self.parts[..index].iter().rposition(is_it)
    }

    /// The longest of the leftmost matches. It sets the variables that it defines; all that it uses must be set.
    pub(super) fn find(&self, input: &[u8], variables: &mut Variables) -> Option<Range<usize>> {
        let cache =
            |part: &Part| if let Part::Regexp { automaton, .. } = part { Some(automaton.create_cache()) } else { None };
        let recalled = self.parts.iter().enumerate().filter_map(|(index, part)| match part {
            Part::Use(name) => self.definition(name, index),
            _ => None,
        });
        let mut search = Search {
            template: self,
            input,
            variables,
            caches: self.parts.iter().map(cache).collect(),
            recalled: recalled.collect(),
            tried: FxHashSet::default(),
            bounds: Vec::new(),
            best: None,
        };
        let bounds = (0..=input.len()).find_map(|start| {
            search.extend(start);
            search.best.take()
        })?;
        for (part, span) in self.parts.iter().zip(bounds.windows(2)) {
            if let Part::Regexp { defines: Some(name), .. } = part {
                variables.insert(name.clone(), input[span[0]..span[1]].into());
            }
        }
        Some(bounds[0]..bounds[self.parts.len()])
    }
}

struct Search<'a> {
    template: &'a Template,
    input: &'a [u8],
    variables: &'a Variables,
    /// By part.
    caches: Vec<Option<Cache>>,
    /// The parts whose text a later part repeats.
    recalled: Vec<usize>,
    /// A part, where it starts, and the spans of the recalled parts before it. A second try could find no more.
    tried: FxHashSet<(usize, usize, Spans)>,
    /// Where each part so far starts.
    bounds: Vec<usize>,
    best: Option<Vec<usize>>,
}

impl Search<'_> {
    /// Matches the remaining parts from `at` on. Of equally long matches, the one with longer early parts wins.
    fn extend(&mut self, at: usize) {
        let (template, input, index) = (self.template, self.input, self.bounds.len());
        self.bounds.push(at);
        let text = match template.parts.get(index) {
            None => {
                if self.best.as_ref().is_none_or(|best| best[index] < at) {
                    self.best = Some(self.bounds.clone());
                }
                None
            }
            Some(Part::Text(text)) => Some(text.as_bytes()),
            Some(Part::Use(name)) => match template.definition(name, index) {
                Some(part) => Some(&input[self.bounds[part]..self.bounds[part + 1]]),
                None => self.variables.get(name).map(Vec::as_slice),
            },
            Some(Part::Regexp { automaton, .. }) => {
                self.extend_by_regexp(automaton, index, at);
                None
            }
        };
        if let Some(length) = text.filter(|text| input[at..].starts_with(text)).map(<[u8]>::len) {
            self.extend(at + length);
        }
        self.bounds.pop();
    }

    fn extend_by_regexp(&mut self, automaton: &PikeVM, index: usize, at: usize) {
        let earlier = self.recalled.iter().filter(|&&part| part < index);
        let spans = earlier.map(|&part| (self.bounds[part], self.bounds[part + 1])).collect();
        let mut limit = self.tried.insert((index, at, spans)).then_some(self.input.len());
        while let Some(most) = limit.filter(|&most| most >= at) {
            let cache = self.caches[index].as_mut().expect("a regexp has a cache");
            let stretch = Input::new(self.input).range(at..most).anchored(Anchored::Yes);
            let Some(found) = automaton.find(cache, stretch) else { return };
            self.extend(found.end());
            limit = found.end().checked_sub(1);
        }
    }
}

/// Where the `]]` is, which a class in a definition may not be mistaken for.
fn end_of_variable(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0usize);
    while depth > 0 || !text.get(at..)?.starts_with(b"]]") {
        match text.get(at)? {
            b'\\' => at += 1,
            b'[' => depth += 1,
            b']' => depth = depth.checked_sub(1)?,
            _ => {}
        }
        at += 1;
    }
    Some(at)
}

fn variable_name(name: &str) -> Result<&str, String> {
    let bare = name.strip_prefix('$').unwrap_or(name);
    if name.starts_with(['#', '@']) {
        Err("ingot has none of FileCheck's numeric expressions".into())
    } else if bare.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && bare.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        Ok(name)
    } else {
        Err(format!("`{name}` is no name for a variable"))
    }
}
