//! The archives of the packages that gc builds.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ingot_abi::object::BUILTINS_SOURCE;
use ingot_link::{Archive, Fingerprint, ItabHash, check_runtime};
use ingot_queries::gc_packages::{gc_packages, gc_roots};
use ingot_queries::inputs::Db;
use ingot_queries::package::Config;
use ingot_toolchain::{Failure, Key, Result, Stamp, Toolchain, output, own_identity};
use serde::{Deserialize, Serialize};
use ustr::Ustr;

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
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Exported {
    import_path: String,
    export: Option<PathBuf>,
}

/// The archives, and a key that changes with them. Runs `go` only if their sources changed or Go's cache lost them.
pub(crate) fn archives(db: &dyn Db, go: &Toolchain, config: Config) -> Result<(Archives, Key)> {
    let (setup, cache) = (config.setup(db), &db.world().loader.cache);
    let mut stamps = Vec::new();
    for &path in gc_packages(db, config) {
        let listed = db.world().loader.find(setup, &path);
        let names = listed.go_files.iter().chain(&listed.s_files).chain(&listed.h_files);
        stamps.extend(names.map(|name| Stamp::settled(&listed.dir.join(name))));
    }
    let key = Key::of(&("gc", own_identity(), go.identity, setup.target, &setup.tags, &stamps));
    let recalled = cache.get(key).and_then(|bytes| serde_json::from_slice::<Archives>(&bytes).ok());
    let archives = match recalled.filter(|archives| archives.packages.values().all(|built| built.archive.is_file())) {
        Some(archives) => archives,
        None => {
            let roots = gc_roots();
            let mut command = if roots.len() > 1 { go.go(setup.target) } else { go.go_without_module(setup.target) };
            if roots.len() > 1 {
                command.current_dir(&setup.folder);
            }
            command.args(["list", "-export", "-deps", "-pgo=off", "-json=ImportPath,Export"]).args(setup.tags_flag());
            let archives = read(go, &output(command.arg("--").args(roots.iter().map(Ustr::as_str)))?)?;
            if !stamps.contains(&None)
                && let Ok(bytes) = serde_json::to_vec(&archives)
            {
                cache.put(key, &bytes);
            }
            archives
        }
    };
    // Go's cache names an archive after its content.
    let key = Key::of(&archives.packages.values().map(|built| built.archive.file_name()).collect::<Vec<_>>());
    Ok((archives, key))
}

fn read(go: &Toolchain, listing: &[u8]) -> Result<Archives> {
    let (mut archives, mut contents) = (Archives::default(), Vec::new());
    for package in serde_json::Deserializer::from_slice(listing).into_iter::<Exported>() {
        let package = package.map_err(|error| Failure::setup(format!("cannot understand `go list`: {error}")))?;
        let Some(path) = package.export else { continue };
        let bytes = std::fs::read(&path).map_err(|error| Failure::io("read", &path, &error))?;
        let archive = Archive::parse(&bytes).map_err(|error| Failure::setup(format!("{}: {error}", path.display())))?;
        archives.header = archive.header;
        archives.itabs.extend(archive.itabs);
        archives.packages.insert(package.import_path, Built { archive: path, fingerprint: archive.fingerprint });
        contents.push(bytes);
    }
    check_toolchain(go, &contents.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
    Ok(archives)
}

/// Nothing that ingot shares with the runtime is a stable interface, so even a patch release could change it.
fn check_toolchain(go: &Toolchain, archives: &[&[u8]]) -> Result<()> {
    let release = go.supported_release()?;
    let mut faults = check_runtime(archives, release).map_err(|error| Failure::setup(error.to_string()))?;
    if let Ok(table) = std::fs::read_to_string(go.root().join(BUILTINS_SOURCE)) {
        let listed = table.lines().filter_map(|line| line.trim().strip_prefix("{\"")?.split('"').next());
        if !listed.eq(release.builtins().map(|builtin| builtin.0)) {
            faults.push(format!("{BUILTINS_SOURCE} numbers other symbols"));
        }
    }
    if faults.is_empty() {
        return Ok(());
    }
    Err(Failure::setup(format!(
        "{} in {} is not what ingot expects of Go 1.{}, so its programs could go wrong: {}. \
         Use another release of Go, a newer ingot, or `go` itself",
        go.version(),
        go.root().display(),
        release.minor,
        faults.join("; ")
    )))
}
