//! Links a program, with the build information and GODEBUG defaults that `go build` would give it.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use dashmap::DashMap;
use ingot_abi::names::linker;
use ingot_link::{Error, Library, Settings};
use ingot_queries::fault::{contain, internal};
use ingot_queries::inputs::Db;
use ingot_queries::package::{Package, files, listed};
use ingot_queries::source::Source;
use ingot_queries::syntax::outline;
use ingot_queries::unit::Unit;
use ingot_toolchain::{
    Failure, Key, Module, Result, Surroundings, digest, output, pattern_for, scratch_folder, split_words, write_file,
};
use serde::{Deserialize, Serialize};

use crate::executable::Draft;
use crate::gc::Built;
use crate::plan::Plan;

/// The marks between which tools find the build information in an executable.
const INFO_START: [u8; 16] = 0x3077af0c9274080241e1c107e6d618e6_u128.to_be_bytes();
const INFO_END: [u8; 16] = 0xf932433186182072008242104116d8f2_u128.to_be_bytes();

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Linking {
    /// As for `go build -ldflags`.
    pub flags: String,
    /// Use `go tool link`, which is the reference, instead of ingot's own linker.
    pub by_go: bool,
}

/// Archives as the linker has read them, which a server keeps from one link to the next.
#[derive(Default)]
pub(crate) struct Libraries {
    /// By their path in Go's cache, which follows from their content.
    gc: DashMap<PathBuf, Arc<Library>>,
    /// By the address of the object, which the entry keeps from being used again.
    own: DashMap<usize, (Arc<[u8]>, Arc<Library>)>,
    /// The size of the last executable, as a guess at the next.
    last_size: AtomicUsize,
}

pub(crate) struct Link<'a> {
    pub db: &'a dyn Db,
    pub plan: &'a Plan<'a>,
    pub unit: &'a Unit,
    /// One for each of the plan's packages, of which `main` is the last.
    pub objects: &'a [Arc<[u8]>],
    pub linking: &'a Linking,
    pub libraries: &'a Libraries,
}

impl Link<'_> {
    pub(crate) fn run(&self, path: &Path) -> Result<()> {
        let godebug = self.godebug()?;
        let information = [&INFO_START[..], self.build_information(&godebug).as_bytes(), &INFO_END].concat();
        let godebug = (!godebug.is_empty()).then(|| format!("-X={}={godebug}", linker::GODEBUG));
        let mut flags: Vec<&str> =
            godebug.as_deref().into_iter().chain(self.unit.tests.then_some("-X=testing.testBinary=1")).collect();
        flags.extend(split_flags(&self.linking.flags)?);
        if self.linking.by_go {
            self.by_go(&flags, &information, path)
        } else {
            self.by_ingot(&flags, &information, path)
        }
    }

    /// What the executable records of it.
    fn goroot(&self) -> &Path {
        if self.plan.go.settings.trims_paths() { Path::new("") } else { self.plan.go.root() }
    }

    fn by_ingot(&self, flags: &[&str], information: &[u8], path: &Path) -> Result<()> {
        let needs_go = |what: &str| Failure::setup(format!("ingot's linker does not know {what}: use --linker=go"));
        if self
            .plan
            .packages
            .iter()
            .any(|&package| !listed(self.db, package).standard && !listed(self.db, package).syso_files.is_empty())
        {
            return Err(needs_go(".syso files"));
        }
        let (mut strings, mut strip) = (vec![(linker::BUILD_INFO.to_owned(), information)], false);
        let mut flags = flags.iter().copied();
        while let Some(flag) = flags.next() {
            match flag
                .trim_start_matches('-')
                .split_once('=')
                .map_or((flag.trim_start_matches('-'), None), |(name, value)| (name, Some(value)))
            {
                ("X", value) => strings.push(definition(value.or_else(|| flags.next()).unwrap_or_default())?),
                ("s", None) => strip = true,
                // It writes no DWARF or build ID anyway, and lets linknames reach everything.
                ("w", _) | ("buildid", Some("")) | ("checklinkname", Some("0")) => {}
                _ => return Err(needs_go(&format!("the flag {flag}"))),
            }
        }
        let libraries = self.libraries()?;
        let settings = Settings {
            goroot: &self.goroot().to_string_lossy(),
            strings: &strings.iter().map(|(name, value)| (name.as_str(), *value)).collect::<Vec<_>>(),
            strip,
            call_reach: None,
        };
        let libraries: Vec<&Library> = libraries.iter().map(Arc::as_ref).collect();
        let last_size = &self.libraries.last_size;
        let (image, draft) = std::thread::scope(|scope| {
            let draft = scope.spawn(|| Draft::create(path, last_size.load(Ordering::Relaxed)));
            let image = contain(self.db, "the linker", || ingot_link::link(&libraries, &settings));
            (image, draft.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let image = image?.map_err(|error| match error {
            Error::NotAString { .. } | Error::NoSplitOverflow { .. } | Error::TooLarge(_) => {
                Failure::code(format!("cannot link: {error}"))
            }
            _ => self.blame(&error.to_string()),
        })?;
        last_size.store(image.len(), Ordering::Relaxed);
        draft.and_then(|draft| draft.finish(&image)).map_err(|error| Failure::io("write", path, &error))
    }

    /// gc's in the order of their paths, then ingot's.
    fn libraries(&self) -> Result<Vec<Arc<Library>>> {
        let kept = self.libraries;
        let parse = |package: &str, bytes: &[u8]| {
            Library::parse(package, bytes)
                .map(Arc::new)
                .map_err(|error| internal(&format!("the archive of {package}"), &error))
        };
        let gc: Vec<_> = self.plan.archives.packages.iter().collect();
        let theirs = self.db.map(&gc, |_, (package, Built { archive, .. })| {
            let read =
                || parse(package, &std::fs::read(archive).map_err(|error| Failure::io("read", archive, &error))?);
            kept.gc.entry(archive.clone()).or_try_insert_with(read).map(|library| library.clone())
        });
        let own: Vec<_> = self.plan.packages.iter().zip(self.objects).collect();
        let ours = self.db.map(&own, |db, &(package, object)| {
            let read = || parse(&package.path(db), object).map(|library| (object.clone(), library));
            kept.own.entry(object.as_ptr().addr()).or_try_insert_with(read).map(|entry| entry.1.clone())
        });
        kept.own.retain(|_, (object, _)| Arc::strong_count(object) > 1);
        theirs.into_iter().chain(ours).collect()
    }

    fn by_go(&self, flags: &[&str], information: &[u8], path: &Path) -> Result<()> {
        let folder = scratch_folder()?;
        let mut table = String::new();
        for (path, built) in &self.plan.archives.packages {
            _ = writeln!(table, "packagefile {path}={}", built.archive.display());
        }
        let object_path = |number: usize| folder.path().join(format!("{number}.a"));
        for (number, (package, object)) in self.plan.packages.iter().zip(self.objects).enumerate() {
            write_file(&object_path(number), object)?;
            _ = writeln!(table, "packagefile {}={}", package.path(self.db), object_path(number).display());
        }
        _ = writeln!(
            table,
            "modinfo \"{}\"",
            information.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>()
        );
        let table_path = folder.path().join("importcfg");
        write_file(&table_path, table.as_bytes())?;

        let id = Key::of(&(self.plan.keys[&"main".into()], information));
        let mut command = self.plan.go.tool("link", self.unit.target());
        command.env("GOROOT", self.goroot()).arg("-o").arg(path).arg("-importcfg").arg(table_path);
        // ingot's objects do not say which names `go:linkname` offers to others.
        command
            .args(["-w", "-checklinkname=0", "-buildmode=exe", &format!("-buildid={id}")])
            .args(flags)
            .arg(object_path(self.objects.len() - 1));
        output(&mut command).map(drop).map_err(|Failure { message, .. }| {
            let says = |words: &[&str]| words.iter().any(|words| message.contains(words));
            if says(&["usage: link", "-X flag", "no space left"]) {
                Failure::setup(format!("the linker refused: {}", message.lines().next().unwrap_or_default()))
            } else if says(&["cannot set with -X", "too much data"]) {
                Failure::code(format!("cannot link: {message}"))
            } else {
                self.blame(&message)
            }
        })
    }

    /// Code that passed the checker fails to link only through its assembly or its directives.
    fn blame(&self, words: &str) -> Failure {
        let db = self.db;
        let is_unchecked = |&package: &Package| {
            let listed = listed(db, package);
            let has_directives =
                |&file| outline(db, file).directives.iter().any(|it| it.is_linkname() || it.verb == "nosplit");
            !listed.standard && (!listed.s_files.is_empty() || files(db, package).iter().any(has_directives))
        };
        if self.plan.packages.iter().any(is_unchecked) {
            Failure::code(format!("cannot link: {words}"))
        } else {
            internal("linking", &words)
        }
    }

    /// What go.mod's version and `godebug` lines, and `//go:debug` directives, add up to. Only `go` knows.
    fn godebug(&self) -> Result<String> {
        #[derive(Deserialize)]
        struct Answer {
            #[serde(rename = "DefaultGODEBUG", default)]
            godebug: String,
        }
        let Self { db, unit, .. } = *self;
        if matches!(unit.source, Source::Listed(_)) && !unit.tests {
            return Ok(unit.listed(db).godebug.clone());
        }
        let own: Vec<_> = unit.packages(db).into_iter().flat_map(|package| files(db, package)).collect();
        let directives = own.iter().flat_map(|&&file| &outline(db, file).directives);
        let settings: Vec<&String> = directives.filter(|it| it.verb == "debug").map(|it| &it.arguments).collect();
        let (go, folder) = (self.plan.go, &unit.setup.folder);
        // Outside any module the defaults are the newest, but GOPATH has those of Go 1.20.
        if settings.is_empty() && !go.lists_folders(folder) {
            return Ok(String::new());
        }
        let module_files = Surroundings::of(go, folder, &[]).files;
        let module_files: Vec<u64> = module_files.iter().map(|file| digest(file)).filter(|&it| it != 0).collect();
        let key = Key::of(&("godebug", go.identity, settings, module_files));
        let cache = &db.world().loader.cache;
        if let Some(known) = cache.get(key) {
            return Ok(String::from_utf8_lossy(&known).into_owned());
        }
        let mut command = go.go(unit.target());
        command
            .current_dir(folder)
            .env("PWD", folder)
            .args(["list", "-pgo=off", "-json=DefaultGODEBUG"])
            .args(unit.setup.tags_flag());
        command.args(unit.tests.then_some("-test"));
        match &unit.source {
            Source::Listed(path) => command.arg(pattern_for(path)),
            _ => command.args(own.iter().map(|file| file.path(db))),
        };
        let answer = output(&mut command).map_err(|failure| Failure::code(failure.message))?;
        // With `-test`, the package comes first and the test's main package second.
        let mut answers = serde_json::Deserializer::from_slice(&answer).into_iter::<Answer>().flatten();
        let godebug = answers.nth(usize::from(unit.tests)).map(|answer| answer.godebug).unwrap_or_default();
        cache.put(key, godebug.as_bytes());
        Ok(godebug)
    }

    /// The text that `debug.ReadBuildInfo` and `go version -m` read.
    fn build_information(&self, godebug: &str) -> String {
        let Self { db, unit, .. } = *self;
        let mut text = format!("path\t{}{}\n", unit.import_path(), if unit.tests { ".test" } else { "" });
        let own = unit.listed(db);
        let modules = self.plan.packages.iter().filter_map(|&package| listed(db, package).module.as_ref());
        let mut modules: BTreeMap<&str, &Module> = modules.map(|module| (module.path.as_str(), module)).collect();
        if let Some(module) = &own.module {
            modules.remove(module.path.as_str());
            describe_module(&mut text, "mod", module);
        }
        modules.values().for_each(|module| describe_module(&mut text, "dep", module));

        let tags = db.world().loader.tags(&unit.setup).join(",");
        let is_trimmed = self.plan.go.settings.trims_paths();
        let settings = [
            ("-buildmode", "exe"),
            ("-compiler", "ingot"),
            // They may hold paths.
            ("-ldflags", if is_trimmed { "" } else { &self.linking.flags }),
            ("-tags", &tags),
            ("-trimpath", if is_trimmed { "true" } else { "" }),
            ("DefaultGODEBUG", godebug),
            ("CGO_ENABLED", "0"),
            ("GOEXPERIMENT", self.plan.go.settings.get("GOEXPERIMENT")),
        ];
        for (name, value) in
            settings.into_iter().chain(unit.target().environment()).filter(|setting| !setting.1.is_empty())
        {
            let needs_quotes = value.contains([' ', '\t', '\r', '\n', '"', '`']);
            let value = if needs_quotes { serde_json::Value::from(value).to_string() } else { value.to_owned() };
            _ = writeln!(text, "build\t{name}={value}");
        }
        text
    }
}

fn describe_module(text: &mut String, role: &str, module: &Module) {
    let version = if module.version.is_empty() { "(devel)" } else { &module.version };
    _ = write!(text, "{role}\t{}\t{version}", module.path);
    match &module.replace {
        Some(replacement) => describe_module(text, "\n=>", replacement),
        None => _ = write!(text, "\t{}", module.sum),
    }
    text.push('\n');
}

/// The symbol and the value of `-X path.name=value`.
fn definition(text: &str) -> Result<(String, &[u8])> {
    let parts = text.split_once('=').and_then(|(variable, value)| Some((variable.rsplit_once('.')?, value)));
    let ((path, name), value) =
        parts.ok_or_else(|| Failure::setup(format!("-X needs `path.name=value`, not `{text}`")))?;
    Ok((format!("{}.{name}", ingot_lower::path_prefix(path.into())), value.as_bytes()))
}

/// The words of `-ldflags`, which may start with a pattern for the programs that they are for.
fn split_flags(flags: &str) -> Result<Vec<&str>> {
    let flags = flags.strip_prefix("all=").unwrap_or(flags).trim();
    if !flags.is_empty() && !flags.starts_with(['-', '"', '\'']) {
        return Err(Failure::setup(format!("-ldflags takes flags, after no pattern but `all=`, not `{flags}`")));
    }
    split_words(flags).map_err(|failure| Failure::setup(format!("in -ldflags, {failure}")))
}
