//! The database and its inputs: file contents, and a count of the times that package listings went stale.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use dashmap::DashMap;
use ingot_ssa::Verdict;
use ingot_toolchain::{Embeds, Failure, Key, Loader, Result, Stamp, library};
use rustc_hash::{FxBuildHasher, FxHashMap};
use salsa::{Durability, Setter};
use ustr::Ustr;

use crate::rule_files::LiveRules;
use crate::shortcuts::Shortcuts;
use crate::stats::Counts;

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

pub type Content = Result<Arc<[u8]>>;

#[salsa::input]
pub struct File {
    #[returns(deref)]
    pub path: PathBuf,
    pub content: Content,
}

impl File {
    /// Empty if the file cannot be read, which the package's diagnostics report.
    pub fn text(self, db: &dyn Db) -> &[u8] {
        self.content(db).as_deref().unwrap_or_default()
    }
}

/// A digest of its path and content. Under `-trimpath` only its name counts, since code does not tell its folder.
#[salsa::tracked(returns(copy))]
pub fn file_key(db: &dyn Db, file: File) -> Key {
    let is_trimmed = db.world().loader.toolchain().ok().flatten().is_some_and(|go| go.settings.trims_paths());
    let path = file.path(db).file_name().filter(|_| is_trimmed).unwrap_or(file.path(db).as_os_str());
    Key::of(&(path, file.content(db).as_deref().ok()))
}

/// Read by every query that asks the loader, so that a change makes them ask again.
#[salsa::input(singleton)]
pub struct LoaderEpoch {
    #[returns(copy)]
    pub number: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// A stamp of `None` proves nothing.
    Disk(Option<Stamp>),
    Editor,
    Generated,
}

/// What all snapshots of one database share.
pub struct World {
    /// Tells it from every other in the process.
    pub serial: u64,
    pub options: Options,
    pub loader: Arc<Loader>,
    pub embeds: Arc<Embeds>,
    pub counts: Arc<Counts>,
    pub shortcuts: Shortcuts,
    pub live_rules: RwLock<Arc<LiveRules>>,
    /// By a rule's digest and text. Typing in one rule then tries no other again.
    pub verdicts: DashMap<(u64, Ustr), Verdict, FxBuildHasher>,
    pub files: DashMap<PathBuf, (File, Origin), FxBuildHasher>,
    /// What the database that made this one had read. It counts in place of the disk, so that the two agree.
    pub inherited: FxHashMap<PathBuf, (Content, Origin)>,
}

#[salsa::db]
pub trait Db: salsa::Database {
    fn world(&self) -> &World;

    /// A handle for another thread. A write cancels all snapshots and waits for them.
    fn snapshot(&self) -> Box<dyn Db>;

    /// An empty database of the same type, which is not yet started.
    fn create(&self, world: World) -> Box<dyn Db>;
}

impl World {
    pub fn new(mut options: Options) -> Self {
        options.verify |= std::env::var("INGOT_VERIFY").is_ok_and(|setting| !["", "0"].contains(&setting.as_str()));
        Self::with_loader(options, Arc::new(Loader::new(!options.without_go)))
    }

    pub fn with_loader(options: Options, loader: Arc<Loader>) -> Self {
        let (embeds, counts, shortcuts, live_rules, verdicts, files, inherited) = Default::default();
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        Self {
            serial: SERIALS.fetch_add(1, Ordering::Relaxed),
            options,
            loader,
            embeds,
            counts,
            shortcuts,
            live_rules,
            verdicts,
            files,
            inherited,
        }
    }

    /// For salsa's storage. Only an editable database counts what salsa does.
    pub fn listener(&self) -> Option<Box<dyn Fn(salsa::Event) + Send + Sync>> {
        self.options.editable.then(|| self.counts.clone().listener())
    }

    pub fn live_rules(&self) -> Arc<LiveRules> {
        self.live_rules.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn is_library(&self, path: &Path) -> bool {
        self.loader.toolchain().ok().flatten().is_some_and(|go| go.owns(path))
    }

    /// Whether an editor's text stands in for the file.
    pub fn is_open(&self, path: &Path) -> bool {
        let inherited = || Some(self.inherited.get(path)?.1);
        self.files.get(path).map(|entry| entry.1).or_else(inherited) == Some(Origin::Editor)
    }

    /// The files that have been read or opened, but for Go's own and those of the module cache.
    pub fn own_files(&self) -> Vec<PathBuf> {
        let real = self.files.iter().filter(|entry| entry.1 != Origin::Generated);
        let paths: Vec<PathBuf> = real.map(|entry| entry.key().clone()).collect();
        paths.into_iter().filter(|path| !self.is_library(path)).collect()
    }

    /// The durability of what nobody has opened in an editor.
    pub fn at_rest(&self) -> Durability {
        if self.options.editable { Durability::HIGH } else { Durability::NEVER_CHANGE }
    }
}

/// The input for the file at an absolute path, which is read when it is first asked for.
pub fn file(db: &dyn Db, path: &Path) -> File {
    let world = db.world();
    if let Some(known) = world.files.get(path) {
        return known.0;
    }
    let (content, origin) = world.inherited.get(path).cloned().unwrap_or_else(|| {
        // Taken first, so that a write in between shows in the next survey.
        let stamp = world.options.editable.then(|| Stamp::settled(path)).flatten();
        (read_file(world, path), Origin::Disk(stamp))
    });
    // The user's own files start low: lowering a file's durability later reruns all that depends on it.
    let durability = if world.options.editable && !world.is_library(path) { Durability::LOW } else { world.at_rest() };
    let create = || {
        let file = File::builder(path.into(), content).durability(durability);
        (file.path_durability(Durability::NEVER_CHANGE).new(db), origin)
    };
    world.files.entry(path.into()).or_insert_with(create).0
}

/// The input for a file that exists only in memory. `text` counts when it is first asked for.
pub fn generated_file(db: &dyn Db, path: &Path, text: &str) -> File {
    let create = || {
        let file = File::builder(path.into(), Ok(text.as_bytes().into())).durability(db.world().at_rest()).new(db);
        (file, Origin::Generated)
    };
    db.world().files.entry(path.into()).or_insert_with(create).0
}

/// The loader, for a query that must run again when the packages on disk change.
pub fn loader(db: &dyn Db) -> &Loader {
    LoaderEpoch::get(db).number(db);
    &db.world().loader
}

pub fn read_file(world: &World, path: &Path) -> Content {
    let path = world.loader.toolchain().ok().flatten().map_or(path, |go| go.settings.overlay.source(path));
    if let Some(text) = library::read(path) {
        return Ok(text.into());
    }
    let metadata = fs::metadata(path).map_err(|error| Failure::io("read", path, &error))?;
    if !metadata.is_file() {
        return Err(Failure::setup(format!("{} is not a regular file", path.display())));
    }
    within_limit(path, metadata.len())?;
    read_whole(path, metadata.len() as usize).map_err(|error| Failure::io("read", path, &error))
}

/// Reads straight into the shared bytes, unless the file has another `size` by now.
fn read_whole(path: &Path, size: usize) -> std::io::Result<Arc<[u8]>> {
    let (mut file, mut content) = (fs::File::open(path)?, std::iter::repeat_n(0, size).collect::<Arc<[u8]>>());
    let is_whole = file.read_exact(Arc::make_mut(&mut content)).is_ok() && file.read(&mut [0])? == 0;
    Ok(if is_whole { content } else { fs::read(path)?.into() })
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

/// Puts an editor's text in place of the file at the absolute `path`.
pub fn set_text(db: &mut dyn Db, path: &Path, text: Arc<[u8]>) {
    let content = within_limit(path, text.len() as u64).map(|()| text);
    let create = || {
        let file = File::builder(path.into(), content.clone()).path_durability(Durability::NEVER_CHANGE).new(db);
        (file, Origin::Editor)
    };
    let mut entry = db.world().files.entry(path.into()).or_insert_with(create);
    entry.1 = Origin::Editor;
    let file = entry.0;
    drop(entry);
    replace_content(db, file, content);
}

/// Goes back to what the disk holds at `path`, from the next survey on.
pub fn forget_text(db: &dyn Db, path: &Path) {
    if let Some(mut entry) = db.world().files.get_mut(path) {
        entry.1 = Origin::Disk(None);
    }
}

/// Setters never compare, so equal text must not reach one.
pub fn replace_content(db: &mut dyn Db, file: File, content: Content) {
    if *file.content(db) != content {
        db.world().counts.note_edit(db);
        _ = file.set_content(db).with_durability(Durability::LOW).to(content);
    }
}
