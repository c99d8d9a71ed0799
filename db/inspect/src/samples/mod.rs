//! A CPU profile, as shares of each line and instruction of a listing.
//!
//! Invariant: samples are put on instructions only if all near addresses fit the listing.

mod fit;

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ingot_toolchain::{Failure, Result, pprof};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use self::fit::Executable;
use crate::listing::{Body, Listing, without_arguments};

/// Decoding takes many times as much.
const MOST_BYTES: u64 = 64 << 20;

pub struct Samples {
    path: PathBuf,
    written: Option<SystemTime>,
    total: u64,
    functions: FxHashMap<String, Sampled>,
    /// The file name of what was profiled.
    program: String,
    executable: Option<Executable>,
}

/// Lines count from the function's first.
#[derive(Default)]
struct Sampled {
    file_name: String,
    /// With what it calls, like the next.
    total: u64,
    places: BTreeMap<u64, Place>,
    /// By line, where it was inlined in other functions.
    inlined: BTreeMap<i64, u64>,
    /// The one of those with its hottest place: the samples there, and the number of its name.
    host: Option<(u64, i64)>,
    host_name: Option<String>,
}

/// One address in a function.
#[derive(Clone, Copy, Default)]
struct Place {
    line: i64,
    samples: u64,
    /// Those of them in which it was waiting for a call.
    waiting: u64,
}

/// A part of all samples, from 0 to 1.
#[derive(Clone, Copy, PartialEq, PartialOrd, Debug, Default, Serialize)]
pub struct Share(pub f64);

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&if self.0 < 0.0005 { "<0.1%".into() } else { format!("{:.1}%", 100.0 * self.0) })
    }
}

/// How well a profile fits a listing.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Fit {
    /// Its addresses fall on instructions of the right lines.
    Instructions,
    /// So they do, but the executable is gone, and the source has changed since.
    Edited,
    /// Nothing speaks against it, but it does not tell the instructions.
    Lines,
    OtherCode,
}

/// Each share includes the time in what is called there.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Shares {
    pub fit: Fit,
    pub function: Share,
    /// Where it was inlined in other functions.
    pub inlined: Share,
    /// The one of those whose listing has the most of it.
    pub inlined_in: Option<String>,
    pub lines: BTreeMap<u32, Share>,
    /// By offset.
    pub instructions: BTreeMap<u32, Share>,
}

impl Shares {
    pub fn summary(&self) -> String {
        match (self.function.0 > 0.0, &self.inlined_in) {
            (_, None) => format!("{} of the profile", self.function),
            (true, Some(host)) => {
                format!("{} of the profile, and {} inlined, as in {host}", self.function, self.inlined)
            }
            (false, Some(host)) => {
                format!("{} of the profile, all inlined: its instructions are in {host}", self.inlined)
            }
        }
    }

    pub fn warning(&self) -> Option<&'static str> {
        match self.fit {
            Fit::Instructions | Fit::Lines => None,
            Fit::Edited => Some("the profile may be of other code: the file has changed since it was taken"),
            Fit::OtherCode => {
                Some("the profile is of other code than this, so it is shown by line only; take it again")
            }
        }
    }
}

impl Samples {
    pub fn load(path: &Path) -> Result<Self> {
        let refuse = |cause: String| Failure::setup(format!("cannot use the profile {}: {cause}", path.display()));
        let unreadable = |error| Failure::io("read the profile", path, &error);
        let (metadata, mut bytes) = (path.metadata().map_err(unreadable)?, Vec::new());
        if !metadata.is_file() {
            return Err(refuse("it is no regular file".into()));
        }
        std::fs::File::open(path).and_then(|file| file.take(MOST_BYTES).read_to_end(&mut bytes)).map_err(unreadable)?;
        let raw = pprof::Profile::unpack(&bytes, MOST_BYTES).map_err(refuse)?;
        let (written, program) = (metadata.modified().ok(), raw.mappings.first().map(|it| shown(&raw, it.file)));
        let mut samples = Self {
            path: path.into(),
            written,
            total: 0,
            functions: FxHashMap::default(),
            program: program.unwrap_or_default(),
            executable: Executable::find(&raw, path, written),
        };
        samples.gather(&raw).map_err(refuse)?;
        Ok(samples)
    }

    fn gather(&mut self, raw: &pprof::Profile) -> Result<(), String> {
        let (column, unit) = raw.counts()?;
        let functions: FxHashMap<u64, &pprof::Function> = raw.functions.iter().map(|it| (it.id, it)).collect();
        let locations: FxHashMap<u64, &pprof::Location> = raw.locations.iter().map(|it| (it.id, it)).collect();
        let (mut places, mut totals) = (FxHashMap::<u64, Place>::default(), FxHashMap::<u64, u64>::default());
        for sample in &raw.samples {
            // No sum of these can overflow.
            let count = sample.values.get(column).map_or(0, |value| (value / unit).clamp(0, u32::MAX.into()) as u64);
            self.total += count;
            // A recursive call counts once.
            let (mut seen, mut running) = (FxHashSet::default(), FxHashSet::default());
            for (depth, &id) in sample.locations.iter().enumerate().filter(|(_, id)| count > 0 && seen.insert(**id)) {
                let location = locations.get(&id).ok_or("it is damaged: a sample names a place that it lacks")?;
                let place = places.entry(id).or_default();
                (place.samples, place.waiting) = (place.samples + count, place.waiting + count * u64::from(depth > 0));
                if let Some(outermost) = location.lines.last().filter(|it| running.insert(it.function)) {
                    *totals.entry(outermost.function).or_default() += count;
                }
            }
        }
        if self.total == 0 {
            return Err("it has no samples; let the program run longer".into());
        }
        let mut by_name: FxHashMap<i64, Sampled> = FxHashMap::default();
        for (id, place) in places {
            let (location, mut seen) = (locations[&id], FxHashSet::default());
            for (depth, frame) in location.lines.iter().rev().enumerate().filter(|it| seen.insert(it.1.function)) {
                let function = functions.get(&frame.function).ok_or("it is damaged: a place names no function")?;
                let sampled = by_name.entry(function.name).or_insert_with(|| Sampled::in_file(raw, function.file));
                let line = frame.line.wrapping_sub(function.start_line);
                if depth > 0 {
                    let sum = sampled.inlined.entry(line).or_default();
                    *sum = sum.saturating_add(place.samples);
                    let host = location.lines.last().and_then(|it| functions.get(&it.function));
                    sampled.host = sampled.host.max(host.map(|host| (place.samples, host.name)));
                    continue;
                }
                sampled.total += totals.remove(&function.id).unwrap_or(0);
                let known = sampled.places.entry(location.address).or_insert(Place { line, ..Place::default() });
                (known.samples, known.waiting) = (known.samples + place.samples, known.waiting + place.waiting);
            }
        }
        by_name.values_mut().for_each(|own| own.host_name = own.host.map(|(_, name)| shown(raw, name)));
        self.functions = by_name.into_iter().map(|(name, own)| (raw.text(name).into_owned(), own)).collect();
        match raw.functions.iter().any(|function| function.start_line != 0) {
            true => Ok(()),
            false => Err("it does not say where functions start, as those of Go 1.20 and later do".into()),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A sentence for a package of which the profile has nothing. `None` if it has something.
    pub fn lack_of(&self, listing: &Listing) -> Option<String> {
        let folders = listing.name.split('[').next().unwrap_or_default().rfind('/').unwrap_or(0);
        let package = &listing.name[..listing.name[folders..].find('.').map_or(0, |dot| folders + dot)];
        let is_own = |(name, sampled): (&String, &Sampled)| match package {
            "main" => listing.file.with_file_name(&sampled.file_name).is_file(),
            _ => name.strip_prefix(package).is_some_and(|rest| rest.starts_with('.')),
        };
        let program = if self.program.is_empty() { String::new() } else { format!(" ({})", self.program) };
        let lack = format!("the profile has no samples in {package}, so it may be of another program{program}");
        (!self.functions.iter().any(is_own)).then_some(lack)
    }

    /// gc names an instance by its shape, and a test names `main` by its import path.
    fn find(&self, listing: &Listing) -> Option<&Sampled> {
        let (bare, file) = (without_arguments(&listing.name), listing.file.file_name().unwrap_or_default());
        let own = bare.strip_prefix("main").filter(|rest| rest.starts_with('.'));
        let is_alike = |(name, sampled): &(&String, &Sampled)| {
            let is_named = |name: &str| name == bare || own.is_some_and(|own| name.ends_with(own));
            *sampled.file_name == *file
                && (name.contains("go.shape") || own.is_some())
                && is_named(&without_arguments(name))
        };
        let alike = || self.functions.iter().filter(is_alike).max_by_key(|it| (it.1.total, it.0)).map(|it| it.1);
        let exact = self.functions.get(&listing.name).filter(|it| own.is_none() || *it.file_name == *file);
        exact.or_else(|| (own.is_some() || bare != listing.name).then(alike).flatten())
    }

    /// `None` if the function has no samples.
    pub fn shares(&self, listing: &Listing, body: &Body) -> Option<Shares> {
        let (sampled, first) = (self.find(listing)?, i64::from(body.instructions.first()?.line));
        let share = |samples: u64| Share(samples as f64 / self.total as f64);
        let mut lines = BTreeMap::<u32, Share>::new();
        let own = sampled.places.values().map(|place| (&place.line, &place.samples));
        for (line, &samples) in own.chain(&sampled.inlined) {
            lines.entry(first.saturating_add(*line).try_into().unwrap_or(0)).or_default().0 += share(samples).0;
        }
        let (mut fit, placed) = fit::place(sampled, body, listing.target.arch, self.executable.as_ref());
        if fit == Fit::Instructions && self.executable.is_none() && self.predates(listing) {
            fit = Fit::Edited;
        }
        let instructions = placed.into_iter().map(|(offset, samples)| (offset, share(samples))).collect();
        let inlined = Share(sampled.inlined.values().map(|&samples| share(samples).0).sum());
        Some(Shares {
            fit,
            function: share(sampled.total),
            inlined,
            inlined_in: sampled.host_name.clone(),
            lines,
            instructions,
        })
    }

    fn predates(&self, listing: &Listing) -> bool {
        listing.file.metadata().and_then(|it| it.modified()).ok() > self.written
            || std::fs::read(&listing.file).is_ok_and(|saved| saved != *listing.source)
    }
}

/// One of the profile's names without its folders, fit for one line of any view.
fn shown(raw: &pprof::Profile, name: i64) -> String {
    let bytes = raw.strings.get(name as usize).map_or(&[][..], |it| &it[..it.len().min(1024)]);
    let name = without_arguments(&String::from_utf8_lossy(bytes));
    name.rsplit('/').next().unwrap_or_default().chars().filter(|letter| !letter.is_control()).take(80).collect()
}

impl Sampled {
    fn in_file(raw: &pprof::Profile, path: i64) -> Self {
        let path = raw.strings.get(path as usize).map_or(&[][..], |it| it);
        let name = path.rsplit(|&byte| byte == b'/').next().filter(|name| name.len() < 256).unwrap_or_default();
        Self { file_name: String::from_utf8_lossy(name).into_owned(), ..Self::default() }
    }
}
