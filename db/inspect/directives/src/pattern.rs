//! A compiled pattern, matched from the start of an instruction's text.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use regex::bytes::Regex;
use regex_automata::hybrid::dfa::DFA;
use regex_automata::{Anchored, Input};

use crate::regexp;

/// Cheap to clone. Two patterns are equal if their sources are.
#[derive(Clone, Debug)]
pub struct Pattern {
    source: Arc<str>,
    /// `None` for plain text, which most patterns are; building an automaton would dominate a scan.
    regex: Option<Arc<Regex>>,
}

impl Pattern {
    /// Compiles a regexp in Go's syntax, or says what is wrong with it.
    pub fn new(source: &str) -> Result<Self, String> {
        if source.is_empty() {
            return Err("it is empty".to_owned());
        }
        if source.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" ,_<>-".contains(&byte)) {
            return Ok(Self { source: source.into(), regex: None });
        }
        let regex = Regex::new(&format!("^(?:{})", regexp::translate(source)?)).map_err(|error| match error {
            regex::Error::Syntax(text) => text.rsplit("error: ").next().unwrap_or_default().to_owned(),
            _ => "it is too large".to_owned(),
        })?;
        Ok(Self { source: source.into(), regex: Some(Arc::new(regex)) })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// Whether the pattern matches a prefix of `text` that is not empty. Tabs and spaces are alike.
    pub fn matches(&self, text: &str) -> bool {
        let text = if text.contains('\t') { Cow::Owned(text.replace('\t', " ")) } else { Cow::Borrowed(text) };
        match &self.regex {
            None => text.starts_with(&*self.source),
            Some(regex) => regex.find(text.as_bytes()).is_some_and(|found| !found.is_empty()),
        }
    }

    /// Whether it might match some instruction that has one of these mnemonics. True if that cannot be told.
    pub fn admits_any(&self, mnemonics: &[String]) -> bool {
        if self.regex.is_some() {
            return self.automaton_admits_any(mnemonics).unwrap_or(true);
        }
        let first_word = self.source.split_once(' ').map(|(word, _)| word);
        mnemonics.iter().any(|known| first_word.map_or(known.starts_with(&*self.source), |word| known == word))
    }

    /// Feeds each mnemonic to the automaton, with each byte that can follow one, and sees whether it has given up.
    fn automaton_admits_any(&self, mnemonics: &[String]) -> Option<bool> {
        let automaton = DFA::new(&regexp::translate(&self.source).ok()?).ok()?;
        let cache = &mut automaton.create_cache();
        for (mnemonic, end) in mnemonics.iter().flat_map(|mnemonic| [(mnemonic, b' '), (mnemonic, b'.')]) {
            let mut state = automaton.start_state_forward(cache, &Input::new("").anchored(Anchored::Yes)).ok()?;
            for (index, byte) in mnemonic.bytes().chain([end]).enumerate() {
                if index == mnemonic.len() && automaton.next_eoi_state(cache, state).ok()?.is_match() {
                    return Some(true);
                }
                state = automaton.next_state(cache, state, byte).ok()?;
                // A match shows one byte late, and an empty one does not count.
                if state.is_dead() || state.is_match() && index > 0 {
                    break;
                }
            }
            if !state.is_dead() {
                return Some(true);
            }
        }
        Some(false)
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl Eq for Pattern {}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.source.replace('\t', "\\t"))
    }
}
