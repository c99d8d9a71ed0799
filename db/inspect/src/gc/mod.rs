//! The installed Go's own code for a package, as listings with marks.
//!
//! A [`GcJob`] holds all that the work needs, so it runs without a database and blocks no edit.
//! `go list -export` does the compiling: it links nothing, and Go's cache replays what gc printed.

mod flags;
pub(crate) mod listings;
mod parse;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use ingot_abi::{Architecture, LINUX};
use ingot_check::Platform;
use ingot_queries::index::index;
use ingot_queries::inputs::{Db, file};
use ingot_queries::source::{Source, is_test_file};
use ingot_queries::syntax::preamble;
use ingot_queries::types::is_generic;
use ingot_queries::unit::Unit;
use ingot_queries::view::View;
use ingot_toolchain::{Failure, Loader, Result, header, output, pattern_for};
use serde::Deserialize;

use self::flags::Flags;
use crate::gc::listings::GcOutput;
use crate::instances::importers;

/// The listing with the outermost line of inlined code, and the verdicts of the passes, all on physical lines.
const REPORT: &str = "-S=2 -m=2 -L -d=nil,ssa/check_bce/debug=1";
/// The same listing with the innermost line.
const ORIGINS: &str = "-S";

fn variant_setting(arch: &str) -> Option<&'static str> {
    Architecture::named(arch)?.variable
}

/// What `GOOS`, `GOARCH` and their kin select, among all of Go's platforms.
pub fn platform_from_environment() -> Result<Platform> {
    let loader = Loader::new(true);
    let setting = |name: &str| loader.setting(name);
    let host = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
    let (os, arch) =
        (setting("GOOS").unwrap_or_else(|| LINUX.into()), setting("GOARCH").unwrap_or_else(|| host.into()));
    let variant = variant_setting(&arch).and_then(setting).unwrap_or_default();
    format!("{os}/{arch}/{variant}").parse().map_err(Failure::setup)
}

pub struct GcJob {
    go: OsString,
    environment: Vec<(OsString, OsString)>,
    newest_version: u32,
    unit: Unit,
    platform: Platform,
    flags: Flags,
    unsaved: Vec<(PathBuf, Arc<[u8]>)>,
    /// The package's tests may make instances of its generic code.
    wants_test_instances: bool,
    /// The import paths of other packages that may. They are compiled too, and so are their tests.
    importers: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Package {
    import_path: String,
    dir: PathBuf,
    go_files: Vec<PathBuf>,
    cgo_files: Vec<PathBuf>,
    test_go_files: Vec<PathBuf>,
    x_test_go_files: Vec<PathBuf>,
}

/// Prepares to compile a unit with gc. `unsaved` has the texts that stand in for files, by absolute path.
pub fn gc_job(db: &dyn Db, unit: &Unit, platform: Platform, unsaved: &[(PathBuf, Arc<[u8]>)]) -> Result<GcJob> {
    let no_go = || Failure::setup("gc's code needs Go on PATH");
    let mut go = db.world().loader.toolchain()?.ok_or_else(no_go)?.go(unit.target());
    // The C compiler is only for the unit's own target.
    let is_own = (platform.os, platform.arch) == (unit.target().os(), unit.target().arch());
    go.envs((!is_own).then_some(("CGO_ENABLED", "0")));
    let mut environment: Vec<(OsString, OsString)> =
        go.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect();
    let variant = variant_setting(platform.arch).map(|name| (name, platform.variant));
    let settings = [("GOOS", platform.os), ("GOARCH", platform.arch)].into_iter();
    environment.extend(settings.chain(variant).map(|(a, b)| (a.into(), b.into())));

    let flags = match &unit.source {
        Source::Files(paths) if preamble(db, file(db, &paths[0])).stands_alone => {
            Flags::read(&paths[0], file(db, &paths[0]).text(db))?
        }
        _ => Flags::default(),
    };
    Ok(GcJob {
        go: go.get_program().into(),
        environment,
        newest_version: db.world().loader.newest_version(),
        unit: unit.clone(),
        platform,
        flags,
        unsaved: unsaved.to_vec(),
        wants_test_instances: !unit.tests && unit.has_tests(db) && has_generics(db, unit),
        importers: Vec::new(),
    })
}

/// As [`Database::gc_job`], with the instances that the `others` make of the unit's generic code.
pub fn gc_job_among(db: &dyn Db, unit: &Unit, others: &[Unit], platform: Platform) -> Result<GcJob> {
    let mut job = gc_job(db, unit, platform, &[])?;
    if others.len() > 1 && has_generics(db, unit) {
        for importer in importers(db, unit, others) {
            job.wants_test_instances |= importer.has_tests(db);
            if let Source::Listed(path) = importer.source {
                job.importers.push(path);
            }
        }
    }
    Ok(job)
}

fn has_generics(db: &dyn Db, unit: &Unit) -> bool {
    let package = unit.package(db);
    index(db, package).decls.iter().any(|&key| is_generic(View::new(db, package.config(db)), key))
}

impl GcJob {
    /// Compiles the package. The error is gc's own, if the code has any.
    pub fn run(&self) -> Result<GcOutput> {
        self.compile(true)
    }

    /// Without `wants_origins` it takes half the time, but marks in inlined function literals get wrong lines.
    pub(crate) fn compile(&self, wants_origins: bool) -> Result<GcOutput> {
        let scratch = self.overlay()?;
        let overlay = scratch.as_ref().map(|folder| folder.path().join("overlay.json"));
        let names = [self.names(overlay.as_deref())?, self.built_importers()?].concat();
        let compile = |tests: bool, report: &str| {
            let mut command = self.go_list(overlay.as_deref());
            command.args(["-export", "-json=ImportPath,Dir,GoFiles,CgoFiles"]).args(tests.then_some("-test"));
            command.arg(format!("-gcflags={report} {}", self.flags.for_gc.join(" "))).arg("--").args(&names);
            command.stdin(Stdio::null()).output().map_err(|error| Failure::io("run", self.go.as_ref(), &error))
        };
        let mut tests = self.unit.tests || self.wants_test_instances;
        let mut done = compile(tests, REPORT)?;
        if !done.status.success() && tests != self.unit.tests {
            (tests, done) = (false, compile(false, REPORT)?);
        }
        if !done.status.success() {
            // Asked again, it prints its errors without the listings of the packages that have none.
            let errors = compile(tests, "")?;
            let errors = String::from_utf8_lossy(if errors.status.success() { &done.stderr } else { &errors.stderr });
            let errors: Vec<&str> = errors.lines().filter(|line| !line.starts_with('#')).take(20).collect();
            return Err(Failure::code(format!("gc cannot compile this for {}: {}", self.platform, errors.join("\n"))));
        }
        let packages = packages(&done.stdout)?;
        let folder = packages.first().map_or(&self.unit.setup.folder, |package| &package.dir);
        let folders = packages.iter().map(|package| (package.import_path.as_str(), &*package.dir)).collect();
        let read = |printed: &[u8]| parse::report(&String::from_utf8_lossy(printed), folder, &folders);
        let mut report = read(&done.stderr);
        if wants_origins {
            report.add_origins(read(&compile(tests, ORIGINS)?.stderr));
        }
        let mut sources = BTreeMap::new();
        for package in
            packages.iter().filter(|package| package.dir == *folder && !package.import_path.ends_with(".test"))
        {
            let paths = package.go_files.iter().chain(&package.cgo_files).map(|name| package.dir.join(name));
            for path in paths.filter(|path| self.unit.tests || !is_test_file(path)) {
                sources.insert(path.clone(), self.read(&path)?);
            }
        }
        Ok(GcOutput::new(self.platform, report, sources, &|path| self.read(path).ok()))
    }

    /// Whether the file is part of the package on this platform. It compiles nothing.
    pub(crate) fn builds(&self, path: &Path) -> Result<bool> {
        if !matches!(self.unit.source, Source::Files(_)) {
            return Ok(self.files(None)?.iter().any(|built| built == path));
        }
        // A file that is named is built whatever its constraints, but one that needs an experiment would not compile.
        let text = self.read(path)?;
        let header = header::scan(&text);
        if !header.constraint.is_some_and(|constraint| constraint.contains("goexperiment.")) {
            return Ok(true);
        }
        let tags = output(self.go_list(None).args(["-f", "{{join context.ToolTags \" \"}}", "unsafe"]))?;
        let tags = String::from_utf8_lossy(&tags);
        let tags: Vec<String> = tags.split_whitespace().chain([self.platform.arch]).map(str::to_owned).collect();
        Ok(header::is_built("any.go", &header, self.unit.target(), &tags, self.newest_version))
    }

    fn read(&self, path: &Path) -> Result<Arc<[u8]>> {
        match self.unsaved.iter().find(|(unsaved, _)| unsaved == path) {
            Some((_, text)) => Ok(text.clone()),
            None => Ok(std::fs::read(path).map_err(|error| Failure::io("read", path, &error))?.into()),
        }
    }

    fn go_list(&self, overlay: Option<&Path>) -> Command {
        let (mut command, folder) = (Command::new(&self.go), &self.unit.setup.folder);
        command.envs(self.environment.iter().cloned()).envs(self.flags.environment.iter().cloned());
        // Positions must come out as the paths that ingot knows the files by.
        command.current_dir(folder).env("PWD", folder).args(["list", "-trimpath=false", "-buildvcs=false"]);
        command.args(self.unit.setup.tags_flag()).args(&self.flags.for_go);
        if let Some(overlay) = overlay {
            command.arg("-overlay").arg(overlay);
        }
        command
    }

    /// The package as `go` takes it.
    fn names(&self, overlay: Option<&Path>) -> Result<Vec<OsString>> {
        let paths = match &self.unit.source {
            Source::Listed(path) => return Ok(vec![pattern_for(path).into()]),
            Source::Files(paths) => paths.clone(),
            Source::Folder(_) => self.files(overlay)?,
        };
        match paths.is_empty() {
            true => Err(Failure::code(format!("the folder has no Go files for {}", self.platform))),
            false => Ok(paths.into_iter().map(OsString::from).collect()),
        }
    }

    /// Those that have files on the platform, since `go` refuses any other.
    fn built_importers(&self) -> Result<Vec<OsString>> {
        if self.importers.is_empty() {
            return Ok(Vec::new());
        }
        let format = "{{if or .GoFiles .CgoFiles .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}";
        let paths = output(self.go_list(None).args(["-e", "-find", "-f", format, "--"]).args(&self.importers))?;
        Ok(String::from_utf8_lossy(&paths).lines().map(OsString::from).collect())
    }

    /// The files of a package or a folder that the platform's build constraints select, tests included.
    fn files(&self, overlay: Option<&Path>) -> Result<Vec<PathBuf>> {
        let mut command = self.go_list(overlay);
        command.args(["-e", "-find", "-json=Dir,GoFiles,CgoFiles,TestGoFiles,XTestGoFiles", "--"]);
        match &self.unit.source {
            Source::Folder(folder) => command.env("GO111MODULE", "off").current_dir(folder).env("PWD", folder).arg("."),
            _ => command.arg(pattern_for(self.unit.import_path())),
        };
        let Some(package) = packages(&output(&mut command)?)?.pop() else { return Ok(Vec::new()) };
        let names = [package.go_files, package.cgo_files, package.test_go_files, package.x_test_go_files].concat();
        Ok(names.into_iter().map(|name| package.dir.join(name)).collect())
    }

    /// A folder with the texts that differ from the disk, and `overlay.json` to list them. `None` if none does.
    fn overlay(&self) -> Result<Option<tempfile::TempDir>> {
        let differs = |(path, text): &&(PathBuf, Arc<[u8]>)| !std::fs::read(path).is_ok_and(|saved| saved == **text);
        let changed: Vec<_> = self.unsaved.iter().filter(differs).collect();
        if changed.is_empty() {
            return Ok(None);
        }
        let write = || {
            let (folder, mut replaced) = (tempfile::tempdir()?, BTreeMap::new());
            for (number, (path, text)) in changed.iter().enumerate() {
                let copy = folder.path().join(format!("{number}.go"));
                std::fs::write(&copy, text)?;
                replaced.insert(path.to_string_lossy(), copy.to_string_lossy().into_owned());
            }
            std::fs::write(folder.path().join("overlay.json"), serde_json::json!({"Replace": replaced}).to_string())?;
            Ok(Some(folder))
        };
        write().map_err(|error| Failure::io("write to", &std::env::temp_dir(), &error))
    }
}

fn packages(listing: &[u8]) -> Result<Vec<Package>> {
    let packages = serde_json::Deserializer::from_slice(listing).into_iter();
    packages.collect::<Result<_, _>>().map_err(|error| Failure::setup(format!("cannot understand `go list`: {error}")))
}
