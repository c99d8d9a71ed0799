//! Passing results in the disk cache, and when one may stand for another run.
//!
//! One is found by the sources of its executable, which spares a build; by the executable's content; and under
//! `--changed` by its footprint. Each way, the flags and the inputs that the test read must be the same.

use std::path::Path;
use std::time::{Duration, SystemTime};

use ingot_db::internal::{Cache, CodeMap, Footprint, Key, Toolchain};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::cover::Coverage;
use super::flags::TestFlags;
use super::inputs::{Input, Scene};
use crate::jobs::Found;
use crate::launcher::Launcher;

/// A file's time may lag the clock by this much.
const CLOCK_TICK: Duration = Duration::from_millis(20);

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Passed {
    /// Empty unless it is shown.
    pub output: Vec<u8>,
    /// What follows the time in the package's last line.
    pub remark: String,
    pub profile: String,
}

#[derive(Serialize, Deserialize)]
struct Record {
    inputs: Vec<(Input, Key)>,
    passed: Passed,
}

pub(super) struct Results<'a> {
    cache: &'a Cache,
    go: &'a Toolchain,
    flags: &'a TestFlags<'a>,
    launcher: &'a Launcher,
    /// A digest of how all tests are run.
    manner: Key,
    /// Why no result is kept. It continues a sentence.
    pub obstacle: Option<String>,
}

impl<'a> Results<'a> {
    pub(super) fn new(
        cache: &'a Cache,
        go: &'a Toolchain,
        flags: &'a TestFlags,
        launcher: &'a Launcher,
        coverage: Option<&Coverage>,
    ) -> Self {
        let arguments = flags.arguments;
        let obstacle = match flags.unrepeatable() {
            Some(word) => Some(format!("of {}", word.to_string_lossy().replacen("-test.", "-", 1))),
            None if arguments.compile_only || arguments.building.is_dry => Some("nothing runs".into()),
            None if !arguments.exec.is_empty() => Some("of -exec".into()),
            None if arguments.packages.names.is_empty() && !arguments.changed => Some("no package is named".into()),
            None => None,
        };
        // `go clean -testcache` writes this.
        let expiry = std::fs::read(Path::new(go.settings.get("GOCACHE")).join("testexpire.txt")).ok();
        let (words, has_profile) = (flags.words(&["coverprofile", "outputdir"]), flags.get("coverprofile").is_some());
        let manner = (words, flags.shows_passes(), has_profile, &launcher.words, coverage.map(Coverage::digest));
        Self {
            cache,
            go,
            flags,
            launcher,
            manner: Key::of(&("test", ingot_db::own_identity(), manner, expiry)),
            obstacle,
        }
    }

    /// `None` if the package's results are not kept.
    pub(super) fn lookup(&self, found: &Found) -> Option<Lookup<'a>> {
        let (listed, path) = (&found.listed, found.unit.import_path());
        let in_gopath =
            || listed.dir.ancestors().nth(path.split('/').count() + 1).filter(|_| listed.dir.ends_with(path));
        let root = match &listed.module {
            _ if listed.standard => self.go.root(),
            Some(module) => &module.dir,
            None => in_gopath()?,
        };
        let scene = Scene { folder: listed.dir.clone(), root: root.into(), path: self.launcher.path.clone() };
        let base = Key::of(&(self.manner, &found.unit, &listed.dir));
        let prints_positions = self.flags.get("v").is_some() || self.flags.arguments.building.json;
        self.obstacle.is_none().then(|| Lookup { cache: self.cache, scene, base, prints_positions, keys: Vec::new() })
    }
}

/// For one package.
pub(super) struct Lookup<'a> {
    cache: &'a Cache,
    scene: Scene,
    base: Key,
    prints_positions: bool,
    /// Those that have been tried, and will lead to its result.
    keys: Vec<Key>,
}

impl Lookup<'_> {
    fn get<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        postcard::from_bytes(&self.cache.get_code(key)?).ok()
    }

    fn put(&self, key: Key, value: &impl Serialize) {
        postcard::to_stdvec(value).iter().for_each(|bytes| self.cache.put(key, bytes));
    }

    fn footprint_key(&self) -> Key {
        Key::of(&(self.base, "footprint"))
    }

    fn changed_input<'r>(&self, record: &'r Record) -> Option<&'r Input> {
        record.inputs.iter().find(|(input, state)| self.scene.state(input, None) != Some(*state)).map(|it| &it.0)
    }

    fn adopt(&self, record: Record) -> Passed {
        self.keys.iter().for_each(|&key| self.put(key, &record));
        record.passed
    }

    /// `executable` is a digest of what it follows from, or of its content.
    pub(super) fn by_key(&mut self, executable: Key) -> Option<Passed> {
        let key = Key::of(&(self.base, executable));
        let record = self.get(key).filter(|record| self.changed_input(record).is_none());
        self.keys.extend(record.is_none().then_some(key));
        Some(self.adopt(record?))
    }

    /// The result is that of the sources which were linked. A server may have taken in a save since they were looked up.
    pub(super) fn follow(&mut self, sources: Option<Key>) {
        self.keys = Vec::from_iter(sources.map(|sources| Key::of(&(self.base, sources))));
    }

    pub(super) fn by_content(&mut self, executable: &Path) -> Option<Passed> {
        self.by_key(Key::of_bytes(&std::fs::read(executable).ok()?))
    }

    /// The last result, if it holds for this executable too. Otherwise, why not.
    pub(super) fn if_unaffected(&self, executable: &Path) -> Result<Passed, String> {
        let (record, footprint): (Record, Option<Footprint>) =
            self.get(self.footprint_key()).ok_or("they have not passed with --changed before")?;
        let footprint = footprint.ok_or("they read their own executable, or end without noting what ran")?;
        let bytes = std::fs::read(CodeMap::path(executable)).unwrap_or_default();
        let map = CodeMap::read(&bytes).ok_or("Go's linker leaves no map")?;
        let changed_input = || Some(format!("{} changed", self.changed_input(&record)?.describe()));
        map.difference(&footprint).or_else(changed_input).map_or(Ok(()), Err)?;
        Ok(self.adopt(record))
    }

    /// Keeps the result of a run that has `started` then, as this `process`, unless its inputs have changed since.
    pub(super) fn keep(&self, passed: Passed, executable: &Path, started: SystemTime, process: u32) -> Option<()> {
        let (inputs, reads_itself) = self.scene.read_log(&std::fs::read(Self::log(executable)).ok()?, executable)?;
        let state = |input| self.scene.state(&input, Some(started - CLOCK_TICK)).map(|state| (input, state));
        let record = Record { inputs: inputs.into_iter().map(state).collect::<Option<_>>()?, passed };
        if let Ok(bytes) = std::fs::read(CodeMap::path(executable)) {
            let marks = std::fs::read(executable.with_added_extension(process.to_string())).ok();
            let marks = marks.filter(|marks| !reads_itself && marks.len() == CodeMap::MARKS_SIZE);
            let footprint =
                CodeMap::read(&bytes).zip(marks).map(|(map, marks)| map.footprint(&marks, self.prints_positions));
            self.put(self.footprint_key(), &(&record, footprint));
        }
        self.adopt(record);
        Some(())
    }

    /// Where a test is to log what it reads.
    pub(super) fn log(executable: &Path) -> std::path::PathBuf {
        executable.with_added_extension("log")
    }
}
