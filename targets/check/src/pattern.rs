//! A compiled pattern, matched from the start of an instruction's text.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use regex::bytes::Regex;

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
