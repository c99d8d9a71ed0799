//! The database and its inputs: file contents, and a count of the times that package listings went stale.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use dashmap::DashMap;
use rustc_hash::FxHashMap;
use salsa::{Durability, Setter};

use crate::build::{Libraries, Resident};
use crate::cache::Key;
use crate::editing::Workspace;
use crate::embed::Embeds;
use crate::load::{Loader, Staleness, Stamp, library};
use crate::rules::{Overlay, RuleFiles, Verdicts};
use crate::stats::Runs;
use crate::{Failure, GoFlag, Result, Target};

/// Far above any generated Go file, and low enough for 32-bit offsets.
const MAX_FILE_SIZE: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Files may change during the database's life. Otherwise salsa keeps no record of dependencies.
    pub editable: bool,
    /// Runs the verifier after every pass, and the allocation checker. `INGOT_VERIFY=1` also sets it.
    pub verify: bool,
    /// Acts as though no Go were installed.
    pub without_go: bool,
}

#[salsa::input]
pub(crate) struct File {
    #[returns(deref)]
    pub path: PathBuf,
    pub content: Result<Arc<[u8]>>,
}

impl File {
    /// Empty if the file cannot be read, which the package's diagnostics report.
    pub fn text(self, db: &dyn Db) -> &[u8] {
        self.content(db).as_deref().unwrap_or_default()
    }
}

/// Read by every query that asks the loader, so that a change makes them ask again.
#[salsa::input(singleton)]
pub(crate) struct Listings {
    #[returns(copy)]
    generation: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// A stamp of `None` proves nothing.
    Disk(Option<Stamp>),
    Editor,
    Generated,
}

/// How the disk differs from a database's inputs.
pub(crate) struct Changes {
    files: Vec<(File, Result<Arc<[u8]>>)>,
    pub staleness: Staleness,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.staleness == Staleness::Current
    }
}

/// What all snapshots of one database share.
pub(crate) struct World {
    pub options: Options,
    pub loader: Arc<Loader>,
    pub embeds: Embeds,
    pub libraries: Libraries,
    pub resident: Mutex<Resident>,
    pub runs: Arc<Runs>,
    pub verdicts: Verdicts,
    files: DashMap<PathBuf, (File, Origin), rustc_hash::FxBuildHasher>,
}

#[salsa::db]
pub(crate) trait Db: salsa::Database {
    fn world(&self) -> &World;
}

/// The compiler's memory. A clone is a snapshot for another thread; a write cancels all snapshots and waits for them.
#[salsa::db]
#[derive(Clone)]
pub struct Database {
    storage: salsa::Storage<Self>,
    world: Arc<World>,
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl Db for Database {
    fn world(&self) -> &World {
        &self.world
    }
}

impl World {
    fn is_library(&self, path: &Path) -> bool {
        self.loader.toolchain().ok().flatten().is_some_and(|go| go.owns(path))
    }

    /// Whether an editor's text stands in for the file.
    pub fn is_open(&self, path: &Path) -> bool {
        self.files.get(path).is_some_and(|entry| entry.1 == Origin::Editor)
    }

    /// The files that have been read or opened, but for Go's own and those of the module cache.
    pub fn own_files(&self) -> Vec<PathBuf> {
        let real = self.files.iter().filter(|entry| entry.1 != Origin::Generated);
        let paths: Vec<PathBuf> = real.map(|entry| entry.key().clone()).collect();
        paths.into_iter().filter(|path| !self.is_library(path)).collect()
    }

    /// The durability of what nobody has opened in an editor.
    fn at_rest(&self) -> Durability {
        if self.options.editable { Durability::HIGH } else { Durability::NEVER_CHANGE }
    }
}

/// The input for the file at an absolute path, which is read when it is first asked for.
pub(crate) fn file(db: &dyn Db, path: &Path) -> File {
    let world = db.world();
    if let Some(known) = world.files.get(path) {
        return known.0;
    }
    let stamp = world.options.editable.then(|| Stamp::settled(path)).flatten();
    let content = read(path);
    // The user's own files start low: lowering a file's durability later reruns all that depends on it.
    let durability = if world.options.editable && !world.is_library(path) { Durability::LOW } else { world.at_rest() };
    let create = || {
        (
            File::builder(path.into(), content)
                .durability(durability)
                .path_durability(Durability::NEVER_CHANGE)
                .new(db),
            Origin::Disk(stamp),
        )
    };
    world.files.entry(path.into()).or_insert_with(create).0
}

/// The input for a file that exists only in memory. `text` counts when it is first asked for.
pub(crate) fn generated_file(db: &dyn Db, path: &Path, text: &str) -> File {
    let create = || {
        let file = File::builder(path.into(), Ok(text.as_bytes().into())).durability(db.world().at_rest()).new(db);
        (file, Origin::Generated)
    };
    db.world().files.entry(path.into()).or_insert_with(create).0
}

/// The loader, for a query that must run again when the packages on disk change.
pub(crate) fn loader(db: &dyn Db) -> &Loader {
    Listings::get(db).generation(db);
    &db.world().loader
}

fn rules_on_disk() -> Result<RuleFiles> {
    RuleFiles::read(&RuleFiles::default_folders(), &[])
}

fn read(path: &Path) -> Result<Arc<[u8]>> {
    if let Some(text) = library::read(path) {
        return Ok(text.into());
    }
    let metadata = fs::metadata(path).map_err(|error| Failure::io("read", path, &error))?;
    if !metadata.is_file() {
        return Err(Failure::setup(format!("{} is not a regular file", path.display())));
    }
    within_limit(path, metadata.len())?;
    Ok(fs::read(path).map_err(|error| Failure::io("read", path, &error))?.into())
}

fn within_limit(path: &Path, size: u64) -> Result<()> {
    if size > MAX_FILE_SIZE {
        return Err(Failure::code(format!(
            "{} is larger than the limit of {} MiB",
            path.display(),
            MAX_FILE_SIZE >> 20
        )));
    }
    Ok(())
}

impl Database {
    pub fn new(mut options: Options) -> Self {
        options.verify |= std::env::var("INGOT_VERIFY").is_ok_and(|setting| !["", "0"].contains(&setting.as_str()));
        Self::with_loader(options, Arc::new(Loader::new(!options.without_go)), rules_on_disk())
    }

    /// A new database for one piece of work, which knows the packages that this one knows.
    pub(crate) fn one_shot(&self) -> Self {
        let rules = Overlay::get(self).files(self).clone();
        Self::with_loader(Options { editable: false, ..self.world.options }, self.world.loader.clone(), rules)
    }

    fn with_loader(options: Options, loader: Arc<Loader>, rules: Result<RuleFiles>) -> Self {
        let runs = Arc::new(Runs::default());
        let storage = salsa::Storage::new(options.editable.then(|| runs.clone().listener()));
        let (files, embeds, resident, libraries, verdicts) = Default::default();
        let world = World { options, loader, runs, files, embeds, resident, libraries, verdicts };
        let db = Self { storage, world: Arc::new(world) };
        _ = Listings::builder(0).durability(db.world.at_rest()).new(&db);
        _ = Overlay::builder(rules, false).durability(db.world.at_rest()).new(&db);
        _ = Workspace::builder(Vec::new(), Vec::new()).durability(db.world.at_rest()).new(&db);
        db
    }

    /// A digest of what results depend on in this process's environment, apart from the target.
    pub fn settings(&self) -> String {
        let go = self.world.loader.toolchain().ok().flatten().map(|go| go.identity);
        let rules: Vec<_> = RuleFiles::default_folders().iter().map(|folder| folder.canonicalize().ok()).collect();
        Key::of(&(go, rules, self.world.options.verify, ["INGOT_GC", "INGOT_CACHE"].map(std::env::var_os))).to_string()
    }

    /// As [`Target::from_environment`], without asking `go` again.
    pub fn default_target(&self) -> Result<Target> {
        Target::from_settings(&self.world.loader)
    }

    /// The flags in GOFLAGS that `go COMMAND` would take.
    pub fn go_flags(&self, command: &str) -> Result<Vec<GoFlag>> {
        let go = self.world.loader.toolchain()?;
        GoFlag::read_goflags(command, go.map_or("", |go| go.settings.get("GOFLAGS")))
    }

    /// Empties the disk cache.
    pub fn clean(&self) -> Result<()> {
        self.world.loader.cache.clear()
    }

    /// Whether the embedded library stands in for Go's. An error if the installed Go is unfit.
    pub fn uses_embedded_library(&self) -> Result<bool> {
        Ok(self.world.loader.toolchain()?.is_none())
    }

    /// Cancels what runs on this snapshot.
    pub fn cancellation_token(&self) -> salsa::CancellationToken {
        salsa::Database::cancellation_token(self)
    }

    /// Puts an editor's text in place of the file at the absolute `path`. The database must be editable.
    pub fn set_text(&mut self, path: &Path, text: Arc<[u8]>) {
        let content = within_limit(path, text.len() as u64).map(|()| text);
        let mut created = None;
        let file = {
            let create = || {
                let file =
                    File::builder(path.into(), content.clone()).path_durability(Durability::NEVER_CHANGE).new(self);
                (*created.insert(file), Origin::Editor)
            };
            let mut entry = self.world.files.entry(path.into()).or_insert_with(create);
            entry.1 = Origin::Editor;
            entry.0
        };
        if created.is_none() {
            self.replace(file, content);
        }
    }

    /// A database for one piece of work, which sees what this one does but for the file at `path`.
    pub fn with_other_text(&self, path: &Path, text: Arc<[u8]>) -> Self {
        let mut other = self.one_shot();
        other.set_text(path, text);
        for file in self.open_files().into_iter().filter(|file| file.path(self) != path) {
            other.set_text(file.path(self), file.content(self).clone().unwrap_or_default());
        }
        other
    }

    fn open_files(&self) -> Vec<File> {
        self.world.files.iter().filter(|entry| entry.1 == Origin::Editor).map(|entry| entry.0).collect()
    }

    /// Cancels what runs on all snapshots, and waits for them, as any write does.
    pub fn interrupt(&mut self) {
        salsa::Database::synthetic_write(self, Durability::LOW);
    }

    /// Goes back to what the disk holds at `path`, from the next [`Database::refresh`] on.
    pub fn forget_text(&mut self, path: &Path) {
        if let Some(mut entry) = self.world.files.get_mut(path) {
            entry.1 = Origin::Disk(None);
        }
    }

    /// Reads again whatever has changed on disk, go.mod files that have appeared included. The database must be editable.
    pub fn refresh(&mut self) {
        let changes = self.survey();
        match changes.staleness {
            Staleness::Toolchain => self.start_over(),
            staleness => self.apply(Changes { staleness: staleness.max(Staleness::Listings), ..changes }),
        }
    }

    /// Forgets all but what the editor has said, since queries take the toolchain as fixed.
    fn start_over(&mut self) {
        self.interrupt();
        let mut new = Self::new(self.world.options);
        for file in self.open_files() {
            new.set_text(file.path(self), file.content(self).clone().unwrap_or_default());
        }
        let (workspace, overlay) = (Workspace::get(self), Overlay::get(self));
        new.set_workspace(workspace.tags(self), workspace.folders(self));
        if let (Ok(rules), true) = (overlay.files(self), overlay.is_live(self)) {
            new.set_live_rules(rules.clone());
        }
        *self = new;
    }

    /// Finds what has changed on disk, without a write.
    pub(crate) fn survey(&self) -> Changes {
        let world = &*self.world;
        let surveys = self.map(&world.loader.standard_in_use(), |_, package| {
            let mut seen = Vec::new();
            let note = |name: &_, stamp| seen.push((package.dir.join(name).into_os_string(), stamp));
            package.state.survey(&package.dir, note).then_some(seen)
        });
        let staleness = world.loader.survey(surveys.iter().all(Option::is_some));
        let seen: FxHashMap<_, _> = surveys.into_iter().flatten().flatten().collect();
        let known: Vec<(File, Origin)> = world.files.iter().map(|entry| *entry.value()).collect();
        let mut changes = Changes { files: Vec::new(), staleness };
        for (file, origin) in known {
            let (Origin::Disk(old), path) = (origin, file.path(self)) else { continue };
            let new = seen.get(path.as_os_str()).copied().or_else(|| Stamp::settled(path));
            if new.is_some() && new == old {
                continue;
            }
            let content = read(path);
            if content != *file.content(self) {
                changes.staleness = changes.staleness.max(if world.is_library(path) {
                    Staleness::Foundations
                } else {
                    Staleness::Current
                });
                changes.files.push((file, content));
            } else if let Some(mut entry) = world.files.get_mut(path) {
                entry.1 = Origin::Disk(new);
            }
        }
        let overlay = Overlay::get(self);
        if !overlay.is_live(self) && *overlay.files(self) != rules_on_disk() {
            changes.staleness = changes.staleness.max(Staleness::Foundations);
        }
        if world.embeds.have_changed(&world.loader) {
            changes.staleness = changes.staleness.max(Staleness::Listings);
        }
        changes
    }

    pub(crate) fn apply(&mut self, changes: Changes) {
        if changes.staleness != Staleness::Current {
            let listings = Listings::get(self);
            let generation = listings.generation(self) + 1;
            listings.set_generation(self).to(generation);
        }
        for (file, content) in changes.files {
            self.replace(file, content);
        }
    }

    /// Setters never compare, so equal text must not reach one.
    fn replace(&mut self, file: File, content: Result<Arc<[u8]>>) {
        if *file.content(self) != content {
            _ = file.set_content(self).with_durability(Durability::LOW).to(content);
        }
    }
}
