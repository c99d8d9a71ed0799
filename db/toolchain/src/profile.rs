//! A CPU profile in pprof's format, as far as it guides the compiler.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{Failure, Key, Result, pprof};

/// The heaviest calls, and functions, count as hot until they make up this many hundredths of the samples.
const HOT_SHARE: u128 = 98;
const MOST_BYTES: u64 = 1 << 30;

/// A file with the content that it had when a build began.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct ProfileFile {
    pub path: PathBuf,
    pub digest: Key,
}

#[derive(Default, PartialEq, Eq)]
pub struct Profile {
    /// By [`Profile::name_of`].
    functions: FxHashMap<String, FunctionProfile>,
}

/// Lines count from the function's first.
#[derive(Default, PartialEq, Eq)]
pub struct FunctionProfile {
    /// For each line: the samples of its own instructions, and those with what it calls.
    pub lines: BTreeMap<i64, [u64; 2]>,
    /// Each line and callee, the heaviest first.
    pub hot_calls: Vec<(i64, String)>,
    pub has_hot_caller: bool,
    pub is_hot: bool,
}

impl ProfileFile {
    pub fn at(path: &Path) -> Result<Self> {
        Ok(Self { path: path.into(), digest: Key::of_bytes(&read(path)?) })
    }

    pub fn load(&self) -> Result<Profile> {
        let bytes = read(&self.path)?;
        let parsed = if Key::of_bytes(&bytes) == self.digest { Profile::parse(&bytes) } else { Err(CHANGED.into()) };
        let path = self.path.display();
        parsed.map_err(|cause| Failure::code(format!("cannot use the profile {path}: {cause}; -pgo=off does without")))
    }
}

const CHANGED: &str = "it changed during the build";

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|error| Failure::io("read the profile", path, &error))
}

/// A function's name, and a line counted from its start.
type Frame<'a> = (&'a str, i64);

impl Profile {
    /// Instances of a function share their samples. gc and ingot spell type arguments differently.
    pub fn name_of(name: &str) -> Cow<'_, str> {
        match (name.find('['), name.rfind(']')) {
            (Some(open), Some(close)) if open < close => [&name[..open], &name[close + 1..]].concat().into(),
            _ => name.into(),
        }
    }

    /// Those of the functions that it has samples of, in no order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.functions.keys().map(String::as_str)
    }

    pub fn of(&self, symbol: &str) -> Option<&FunctionProfile> {
        self.functions.get(&*Self::name_of(symbol))
    }

    fn parse(file: &[u8]) -> Result<Self, String> {
        let raw = pprof::Profile::unpack(file, MOST_BYTES)?;
        if raw.samples.is_empty() { Ok(Self::default()) } else { Self::summarize(&raw) }
    }

    fn summarize(raw: &pprof::Profile) -> Result<Self, String> {
        let (column, unit) = raw.counts()?;
        if raw.functions.iter().all(|function| function.start_line == 0) {
            return Err("it does not say where functions start, as those of Go 1.20 and later do".into());
        }
        let name = |it: &pprof::Function| (it.id, (Self::name_of(&raw.text(it.name)).into_owned(), it.start_line));
        let functions: FxHashMap<u64, (String, i64)> = raw.functions.iter().map(name).collect();
        let frame = |it: &pprof::Line| {
            functions.get(&it.function).map(|(name, start)| (name.as_str(), it.line.wrapping_sub(*start)))
        };
        let frames_at: FxHashMap<u64, Vec<Frame>> =
            raw.locations.iter().map(|it| (it.id, it.lines.iter().filter_map(frame).collect())).collect();

        let mut lines: FxHashMap<Frame, [u64; 2]> = FxHashMap::default();
        let (mut calls, mut leaves) = (FxHashMap::default(), FxHashMap::default());
        let add = |sum: &mut u64, count: u64| *sum = sum.saturating_add(count);
        for sample in &raw.samples {
            let count = sample.values.get(column).map_or(0, |value| (value / unit).max(0) as u64);
            let mut locations = sample.locations.iter().filter_map(|id| frames_at.get(id));
            let Some(innermost) = locations.next().filter(|it| !it.is_empty() && count > 0) else { continue };
            let stack: Vec<Frame> = innermost.iter().chain(locations.flatten()).copied().collect();
            add(&mut lines.entry(stack[0]).or_default()[0], count);
            stack.iter().for_each(|&frame| add(&mut lines.entry(frame).or_default()[1], count));
            // Calls that the profiled program had inlined count too, or the next build would undo that.
            for pair in stack.windows(2).take(innermost.len()) {
                add(calls.entry((pair[1], pair[0].0)).or_default(), count);
            }
            innermost.iter().for_each(|frame| add(leaves.entry(frame.0).or_default(), count));
        }

        let mut all: FxHashMap<&str, FunctionProfile> = FxHashMap::default();
        for ((function, line), samples) in lines {
            all.entry(function).or_default().lines.insert(line, samples);
        }
        for ((caller, line), callee) in hottest(calls) {
            all.entry(caller).or_default().hot_calls.push((line, callee.into()));
            all.entry(callee).or_default().has_hot_caller = true;
        }
        for function in hottest(leaves) {
            all.entry(function).or_default().is_hot = true;
        }
        Ok(Self { functions: all.into_iter().map(|(name, own)| (name.into(), own)).collect() })
    }
}

fn hottest<K: Ord>(weights: FxHashMap<K, u64>) -> impl Iterator<Item = K> {
    let mut room = weights.values().map(|&weight| u128::from(weight)).sum::<u128>() * HOT_SHARE;
    let mut weights = Vec::from_iter(weights);
    weights.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    weights.into_iter().map_while(move |(key, weight)| {
        let is_hot = room > 0;
        room = room.saturating_sub(100 * u128::from(weight));
        is_hot.then_some(key)
    })
}
