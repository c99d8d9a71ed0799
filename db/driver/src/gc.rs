//! The archives of the packages that gc builds under `INGOT_GC`, and their pieces.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use dashmap::DashMap;
use ingot_link::resident::{Group, Piece, Platform};
use ingot_link::{Archive, Fingerprint, ItabHash, Library, check_runtime};
use ingot_lower::path_prefix;
use ingot_queries::fault::{contain, internal};
use ingot_queries::gc_packages::{gc_packages, gc_roots};
use ingot_queries::inputs::Db;
use ingot_queries::package::Config;
use ingot_queries::pipeline::profile::profile;
use ingot_toolchain::{Failure, Key, ProfileFile, Result, Setup, Stamp, Toolchain, output, own_identity};
use serde::{Deserialize, Serialize};
use ustr::Ustr;

use crate::expected::refuse_faults;
use crate::progress::{Progress, Reporter};

#[derive(Serialize, Deserialize)]
pub(crate) struct Built {
    /// In Go's build cache.
    pub archive: PathBuf,
    pub fingerprint: Fingerprint,
}

/// gc's archives, and what ingot's objects must agree with in them.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Archives {
    pub packages: BTreeMap<String, Built>,
    pub header: String,
    pub itabs: BTreeMap<String, ItabHash>,
    /// Of each one's content.
    digests: Vec<Key>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Exported {
    import_path: String,
    export: Option<PathBuf>,
}

pub(crate) struct Runtime {
    /// There are none if ingot compiles the runtime.
    pub archives: Archives,
    /// It changes with the archives.
    pub key: Key,
    pub platform: Platform,
    pieces: OnceLock<Group>,
}

/// By set-up and profile. They last as long as their database, which starts over when Go's sources change.
#[derive(Default)]
pub(crate) struct Runtimes(DashMap<(Setup, Option<Key>), Arc<Runtime>>);

impl Runtimes {
    pub(crate) fn get(&self, db: &dyn Db, go: &Toolchain, config: Config, progress: Reporter) -> Result<Arc<Runtime>> {
        let wanted = (config.setup(db).clone(), config.recipe(db).profile.as_ref().map(|file| file.digest));
        // With more roots, gc may build packages that people edit.
        if let Some(known) = self.0.get(&wanted).filter(|known| gc_roots().len() <= 1 && known.is_at_hand()) {
            return Ok(known.clone());
        }
        let (archives, key, platform) = if gc_roots().is_empty() {
            go.supported_release()?;
            let (target, version) = (config.setup(db).target, go.version().split(' ').next().unwrap_or_default());
            let platform = Platform::without_gc(target.arch(), version, target.parts().lowering.integer_registers > 0);
            (Archives::default(), Key::of(&"no archives"), platform)
        } else {
            progress(Progress::At { phase: "preparing gc's packages".into(), done: 0, total: 1 });
            let (archives, key) = archives(db, go, config)?;
            let platform = Platform::of(&archives.header);
            (archives, key, platform)
        };
        let platform = platform.map_err(|error| Failure::setup(error.to_string()))?;
        let runtime = Arc::new(Runtime { archives, key, platform, pieces: OnceLock::new() });
        self.0.insert(wanted, runtime.clone());
        Ok(runtime)
    }
}

impl Runtime {
    /// Go's cache may have been emptied.
    fn is_at_hand(&self) -> bool {
        self.archives.packages.values().all(|built| built.archive.is_file())
    }

    pub(crate) fn pieces(&self, db: &dyn Db) -> Result<Group> {
        if let Some(known) = self.pieces.get() {
            return Ok(known.clone());
        }
        if self.archives.packages.is_empty() {
            return Ok(self.pieces.get_or_init(Group::default).clone());
        }
        let (cache, key) = (&db.world().loader.cache, Key::of(&("gc's pieces", own_identity(), self.key)));
        let pieces = match cache.get(key).map(Bytes::from) {
            Some(mut bytes) => std::iter::from_fn(|| Piece::take_from(&mut bytes)).collect(),
            None => self.convert(db).inspect(|pieces| cache.put_parts(key, pieces.iter().map(Piece::bytes)))?,
        };
        Ok(self.pieces.get_or_init(|| pieces.into()).clone())
    }

    /// The header line that Go's linker expects of every object.
    pub(crate) fn header(&self, go: &Toolchain, setup: &Setup) -> Result<String> {
        /// It has no imports and no code.
        const SMALLEST: &str = "internal/goarch";
        if !self.archives.packages.is_empty() {
            return Ok(self.archives.header.clone());
        }
        let files = export(go, setup, None, &[SMALLEST.into()])?;
        let (_, path) = files.first().ok_or_else(|| Failure::setup(format!("`go list` did not build {SMALLEST}")))?;
        Ok(parse(path, &read_file(path)?)?.header)
    }

    fn convert(&self, db: &dyn Db) -> Result<Vec<Piece>> {
        let built: Vec<_> = self.archives.packages.iter().collect();
        let libraries = db.map(&built, |_, (package, Built { archive, .. })| {
            let bytes = read_file(archive)?;
            Library::parse(package, &bytes).map_err(|error| internal(&format!("the archive of {package}"), &error))
        });
        let libraries = libraries.into_iter().collect::<Result<Vec<_>>>()?;
        let pieces = contain(db, "the linker", || self.platform.archives(&libraries.iter().collect::<Vec<_>>()))?;
        pieces.map_err(|error| internal("reading gc's archives", &error))
    }
}

/// Otherwise gc would take its time to build the same code again.
fn concerns_gc(db: &dyn Db, config: Config, file: &ProfileFile) -> bool {
    let prefixes: Vec<String> = gc_packages(db, config).iter().map(|&path| path_prefix(path) + ".").collect();
    let is_gcs = |name: &str| prefixes.iter().any(|prefix| name.starts_with(prefix));
    profile(db, file).is_ok_and(|profile| profile.names().any(is_gcs))
}

/// The archives, and a key that changes with them. Runs `go` only if their sources changed or Go's cache lost them.
fn archives(db: &dyn Db, go: &Toolchain, config: Config) -> Result<(Archives, Key)> {
    let (setup, cache) = (config.setup(db), &db.world().loader.cache);
    let mut sources = Vec::new();
    for &path in gc_packages(db, config) {
        let listed = db.world().loader.find(setup, &path);
        let names = listed.go_files.iter().chain(&listed.s_files).chain(&listed.h_files);
        sources.extend(names.map(|name| listed.dir.join(name)));
    }
    let stamps: Vec<_> = sources.iter().map(|path| Stamp::settled(path)).collect();
    let profile = config.recipe(db).profile.as_ref().filter(|file| concerns_gc(db, config, file));
    let manner = (setup.target, &setup.tags, profile.map(|file| file.digest));
    let key = Key::of(&("gc", own_identity(), go.identity, manner, &stamps));
    let recalled = cache.get(key).and_then(|bytes| serde_json::from_slice::<Archives>(&bytes).ok());
    let archives = match recalled.filter(|archives| archives.packages.values().all(|built| built.archive.is_file())) {
        Some(archives) => archives,
        None => {
            let archives = read(go, export(go, setup, profile, &gc_roots())?)?;
            if !stamps.contains(&None)
                && let Ok(bytes) = serde_json::to_vec(&archives)
            {
                cache.put(key, &bytes);
            }
            archives
        }
    };
    let key = Key::of(&archives.digests);
    Ok((archives, key))
}

/// Each package's path, with its archive.
type Files = Vec<(String, PathBuf)>;

/// Has gc build them.
fn export(go: &Toolchain, setup: &Setup, profile: Option<&ProfileFile>, roots: &[Ustr]) -> Result<Files> {
    let mut command = if roots.len() > 1 { go.go(setup.target) } else { go.go_without_module(setup.target) };
    if roots.len() > 1 {
        command.current_dir(&setup.folder);
    }
    // gc's `net` must be the one that the listing describes.
    command.envs(go.settings.spares_c_library(setup.target).then_some(("CGO_ENABLED", "0")));
    command.args(["list", "-export", "-deps", "-json=ImportPath,Export"]).args(setup.tags_flag());
    command.arg("-pgo").arg(profile.map_or("off".as_ref(), |file| file.path.as_path()));
    if let Some(file) = profile {
        // `go list` does without a profile, and says nothing, unless some build has put it in Go's cache.
        output(go.go_without_module(setup.target).args(["build", "-pgo"]).arg(&file.path).arg("math/bits"))?;
    }
    let listing = output(command.arg("--").args(roots.iter().map(Ustr::as_str)))?;
    let packages = serde_json::Deserializer::from_slice(&listing).into_iter().collect::<Result<Vec<Exported>, _>>();
    let packages = packages.map_err(|error| Failure::setup(format!("cannot understand `go list`: {error}")))?;
    Ok(packages.into_iter().filter_map(|package| Some((package.import_path, package.export?))).collect())
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|error| Failure::io("read", path, &error))
}

fn parse(path: &Path, bytes: &[u8]) -> Result<Archive> {
    Archive::parse(bytes).map_err(|error| Failure::setup(format!("{}: {error}", path.display())))
}

fn read(go: &Toolchain, files: Files) -> Result<Archives> {
    let (mut archives, mut contents) = (Archives::default(), Vec::new());
    for (package, path) in files {
        let bytes = read_file(&path)?;
        let archive = parse(&path, &bytes)?;
        archives.header = archive.header;
        archives.itabs.extend(archive.itabs);
        archives.packages.insert(package, Built { archive: path, fingerprint: archive.fingerprint });
        archives.digests.push(Key::of_bytes(&bytes));
        contents.push(bytes);
    }
    let faults = check_runtime(&contents.iter().map(Vec::as_slice).collect::<Vec<_>>(), go.supported_release()?);
    refuse_faults(go, faults.map_err(|error| Failure::setup(error.to_string()))?)?;
    Ok(archives)
}
