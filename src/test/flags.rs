//! What the flags for a test's executable mean to the command that runs it.

use std::ffi::OsString;
use std::time::Duration;

use ingot_db::{Failure, Result};

use crate::cli;

/// With these, a result is the same each time. The last two only say where files go.
const REPEATABLE: &[&str] = &[
    "benchtime",
    "cpu",
    "failfast",
    "fullpath",
    "list",
    "parallel",
    "run",
    "short",
    "skip",
    "timeout",
    "v",
    "coverprofile",
    "outputdir",
];

pub(super) struct TestFlags<'a> {
    pub arguments: &'a cli::Test,
    /// `None` if there is no limit.
    timeout: Option<Duration>,
}

fn split(word: &OsString) -> Option<(&str, &str)> {
    let flag = word.to_str()?.strip_prefix("-test.")?;
    Some(flag.split_once('=').unwrap_or((flag, "true")))
}

impl<'a> TestFlags<'a> {
    pub(super) fn new(arguments: &'a cli::Test) -> Result<Self> {
        if !arguments.vet.split(',').all(|check| check.starts_with(char::is_alphabetic)) {
            return Err(Failure::setup(format!("-vet takes the names of checks, not `{}`", arguments.vet)));
        }
        let flags = Self { arguments, timeout: None };
        let text = flags.get("timeout").unwrap_or("10m");
        let wrong = |_| Failure::setup(format!("-timeout takes a time such as 90s, not `{text}`"));
        let timeout = humantime::parse_duration(text.trim_start_matches(['+', '-'])).map_err(wrong)?;
        Ok(Self { timeout: Some(timeout).filter(|it| !it.is_zero() && !text.starts_with('-')), ..flags })
    }

    /// `None` if it is missing, empty or off.
    pub(super) fn get(&self, name: &str) -> Option<&'a str> {
        let value = self.arguments.arguments.iter().filter_map(split).rfind(|flag| flag.0 == name)?.1;
        Some(value).filter(|value| !value.is_empty() && (*value != "false" || !["v", "failfast"].contains(&name)))
    }

    /// The words for the executable, without those that are `replaced`.
    pub(super) fn words(&self, replaced: &[&str]) -> Vec<OsString> {
        let is_json = self.arguments.building.json;
        let is_kept = |word: &&OsString| {
            split(word).is_none_or(|(name, _)| !replaced.contains(&name) && (name != "v" || !is_json))
        };
        let own = self.arguments.arguments.iter().filter(is_kept).cloned();
        is_json.then(|| "-test.v=test2json".into()).into_iter().chain(own).collect()
    }

    /// The first word with which a result may be another each time.
    pub(super) fn unrepeatable(&self) -> Option<&'a OsString> {
        self.arguments.arguments.iter().find(|word| split(word).is_none_or(|(name, _)| !REPEATABLE.contains(&name)))
    }

    /// The name of a flag that asks for a profile, other than that of coverage.
    pub(super) fn profile(&self) -> Option<&'static str> {
        ["blockprofile", "cpuprofile", "memprofile", "mutexprofile", "trace"]
            .into_iter()
            .find(|it| self.get(it).is_some())
    }

    pub(super) fn fuzzes(&self) -> bool {
        self.get("fuzz").is_some()
    }

    pub(super) fn runs_alone(&self) -> bool {
        self.fuzzes() || self.get("bench").is_some()
    }

    /// Whether what a passing test prints is shown.
    pub(super) fn shows_passes(&self) -> bool {
        self.arguments.building.json || self.is_direct() || self.get("v").or(self.get("list")).is_some()
    }

    /// Whether a test writes to standard output itself.
    pub(super) fn is_direct(&self) -> bool {
        self.arguments.packages.names.is_empty() || self.runs_alone()
    }

    /// How long a test's children may hold its output open after it has ended.
    pub(super) fn grace(&self) -> Duration {
        (self.timeout.unwrap_or_default() / 10).max(Duration::from_secs(5))
    }

    /// When a test that has not obeyed its own time-out is ended.
    pub(super) fn limit(&self) -> Option<Duration> {
        self.timeout
            .filter(|_| !self.runs_alone())
            .map(|it| it.saturating_add(self.grace().max(Duration::from_secs(60))))
    }
}
