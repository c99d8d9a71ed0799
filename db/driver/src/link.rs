//! Links a program, with ingot's linker or with Go's.

use std::fmt::Write;
use std::path::Path;

use ingot_abi::names::linker;
use ingot_link::resident::Linker;
use ingot_link::{Error, Settings};
use ingot_queries::fault::{contain, internal};
use ingot_queries::inputs::Db;
use ingot_queries::package::{Package, files, listed};
use ingot_queries::syntax::outline;
use ingot_queries::unit::Unit;
use ingot_toolchain::{Failure, Key, Result, output, scratch_folder, split_words, write_file};
use serde::{Deserialize, Serialize};

use crate::build::Bench;
use crate::code_map::CodeMap;
use crate::define::Errors;
use crate::demand::Demand;
use crate::entry::serialized;
use crate::expected::check_runtime_source;
use crate::object::objects;
use crate::plan::Plan;
use crate::progress::Progress;
use crate::resident::{Files, Resident, Residents};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Linking {
    /// As for `go build -ldflags`.
    pub flags: String,
    /// Use `go tool link`, which is the reference, instead of ingot's own linker.
    pub by_go: bool,
}

impl Linking {
    /// An error if the linker would refuse the flags.
    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        let flags = split_flags(&self.flags)?;
        if self.by_go { Ok(()) } else { read_flags(&flags).map(drop) }
    }

    /// `-w` decides, and without that `-s`. `usual` is for where neither is given. Go's linker gets none to write.
    #[doc(hidden)]
    pub fn writes_dwarf(&self, usual: bool) -> bool {
        let flags = split_flags(&self.flags).unwrap_or_default();
        let last = |name: &str| {
            flags.iter().rev().filter(|flag| flag.starts_with('-')).find_map(|flag| {
                let value = flag.trim_start_matches('-').strip_prefix(name)?;
                (value.is_empty() || value.starts_with('=')).then_some(!["=false", "=0"].contains(&value))
            })
        };
        !self.by_go && last("w").map_or(usual && last("s") != Some(true), |omits| !omits)
    }
}

/// What the build information says that only the command knows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Provenance {
    pub gcflags: String,
    /// The main module's, if version control gives it one.
    pub version: Option<String>,
    /// Such as `vcs.revision`.
    pub stamps: Vec<(String, String)>,
}

pub(crate) struct Link<'a> {
    pub db: &'a dyn Db,
    pub plan: &'a Plan<'a>,
    pub unit: &'a Unit,
    pub linking: &'a Linking,
    pub provenance: &'a Provenance,
    pub residents: &'a Residents,
}

impl Link<'_> {
    /// A digest of all that the executable follows from.
    pub(crate) fn identity(&self) -> Result<Key> {
        let Linking { flags, by_go } = self.linking;
        let information = self.build_information(&self.godebug()?);
        Ok(Key::of(&(self.plan.program_key(), information, self.goroot(), flags, by_go)))
    }

    /// The `bench` has the plan's packages settled.
    pub(crate) fn run(&self, mut bench: Bench, path: &Path) -> Result<(), Errors> {
        check_runtime_source(self.plan, &mut bench.workshop)?;
        let godebug = self.godebug()?;
        let information = self.build_information(&godebug);
        let godebug = (!godebug.is_empty()).then(|| format!("-X={}={godebug}", linker::GODEBUG));
        let mut flags: Vec<&str> =
            godebug.as_deref().into_iter().chain(self.unit.tests.then_some("-X=testing.testBinary=1")).collect();
        flags.extend(split_flags(&self.linking.flags)?);
        if !self.linking.by_go {
            return self.by_ingot(bench, &flags, &information, path);
        }
        if self.unit.recipe.cover.is_some() || self.unit.recipe.fuzzes {
            return Err(Failure::setup("coverage and fuzzing need ingot's linker: leave out --linker=go").into());
        }
        let objects = objects(self.db, self.plan, &mut bench.workshop)?;
        drop(bench);
        (self.plan.progress)(Progress::At { phase: "linking".into(), done: 0, total: 1 });
        Ok(self.by_go(&objects, &flags, &information, path)?)
    }

    /// What the executable records of it.
    fn goroot(&self) -> &Path {
        if self.plan.go.settings.trims_paths() { Path::new("") } else { self.plan.go.root() }
    }

    fn by_ingot(&self, bench: Bench, flags: &[&str], information: &[u8], path: &Path) -> Result<(), Errors> {
        if self
            .plan
            .packages
            .iter()
            .any(|&package| !listed(self.db, package).standard && !listed(self.db, package).syso_files.is_empty())
        {
            return Err(needs_go(".syso files").into());
        }
        let (mut strings, strip) = read_flags(flags)?;
        strings.insert(0, (linker::BUILD_INFO.to_owned(), information));
        let settings = Settings {
            goroot: &self.goroot().to_string_lossy(),
            strings: &strings.iter().map(|(name, value)| (name.as_str(), *value)).collect::<Vec<_>>(),
            strip,
            call_reach: None,
        };
        let (runtime, options) = (&self.plan.runtime, self.db.world().options);
        let kept = self.residents.take(self.unit, runtime.key);
        let must_compare = kept.is_some() && options.verify;
        let new = || Resident { linker: Linker::new(runtime.platform.clone()).with_dwarf(self.unit.recipe.dwarf), files: Files::default() };
        let mut resident = kept.unwrap_or_else(new);
        let groups = self.gather(bench, &mut resident.linker)?;
        let linked = self.attempt(|| resident.linker.link(&settings))?;
        if let Some(fault) = &linked.forbidden_barrier {
            return Err(Failure::code(format!("cannot link: {fault}")).into());
        }
        if must_compare {
            let mut clean = new().linker;
            self.attempt(|| clean.set_pieces(groups))?;
            if self.attempt(|| clean.link(&settings))?.bytes != linked.bytes {
                return Err(internal("the linker", &"a patched executable differs from a clean one").into());
            }
        }
        resident.files.write(&linked, path).map_err(|error| Failure::io("write", path, &error))?;
        if self.unit.recipe.marks {
            let map = CodeMap::of(self.db, &resident.linker, &runtime.platform, Key::of(&(&strings, settings.goroot)));
            write_file(&CodeMap::path(path), &serialized(&map))?;
        }
        if options.editable {
            // Each executable has a folder of its own.
            self.residents.put_back(self.unit, runtime.key, resident, path.ancestors().nth(2));
        }
        Ok(())
    }

    /// Gives the linker all that the program reaches, which libraries compile as it asks for it.
    fn gather(&self, mut bench: Bench, linker: &mut Linker) -> Result<Vec<ingot_link::resident::Group>, Errors> {
        let (Bench { shelf, workshop, .. }, mut demand) = (&mut bench, Demand::new(self.plan));
        demand.start(shelf, workshop)?;
        loop {
            let mut groups = shelf.groups(self.plan);
            groups.insert(0, self.plan.runtime.pieces(self.db)?);
            self.attempt(|| linker.set_pieces(groups.iter().cloned()))?;
            if !demand.missing(linker, shelf, workshop)? {
                bench.note_libraries(demand.grown.len());
                return Ok(groups);
            }
        }
    }

    fn attempt<T>(&self, step: impl FnOnce() -> Result<T, Error>) -> Result<T> {
        contain(self.db, "the linker", step)?.map_err(|error| match error {
            Error::NotAString { .. } | Error::NoSplitOverflow { .. } | Error::TooLarge(_) => {
                Failure::code(format!("cannot link: {error}"))
            }
            _ => self.blame(&error.to_string()),
        })
    }

    fn by_go(&self, objects: &[Vec<u8>], flags: &[&str], information: &[u8], path: &Path) -> Result<()> {
        let folder = scratch_folder()?;
        let mut table = String::new();
        for (path, built) in &self.plan.runtime.archives.packages {
            _ = writeln!(table, "packagefile {path}={}", built.archive.display());
        }
        let object_path = |number: usize| folder.path().join(format!("{number}.a"));
        for (number, (package, object)) in self.plan.packages.iter().zip(objects).enumerate() {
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

        let id = Key::of(&(self.plan.program_key(), information));
        let mut command = self.plan.go.tool("link", self.unit.target());
        command.env("GOROOT", self.goroot()).arg("-o").arg(path).arg("-importcfg").arg(table_path);
        // ingot's objects do not say which names `go:linkname` offers to others.
        command
            .args(["-w", "-checklinkname=0", "-buildmode=exe", &format!("-buildid={id}")])
            .args(flags)
            .arg(object_path(objects.len() - 1));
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
}

fn needs_go(what: &str) -> Failure {
    Failure::lacking(format!("ingot's linker does not know {what}"), "use --linker=go")
}

/// Values by the name of their variable.
type Strings<'a> = Vec<(String, &'a [u8])>;

/// The values that the flags give, and whether they leave out the symbol table.
fn read_flags<'a>(flags: &[&'a str]) -> Result<(Strings<'a>, bool)> {
    let (mut strings, mut strip, mut flags) = (Vec::new(), false, flags.iter().copied());
    while let Some(flag) = flags.next() {
        let word = flag.trim_start_matches('-');
        let (name, given) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        let mut value = || given.or_else(|| flags.next()).unwrap_or_default();
        match (name, given) {
            ("X", _) => strings.push(definition(value())?),
            ("buildid", _) => strings.push((linker::BUILD_ID.to_owned(), value().as_bytes())),
            ("s", None | Some("true" | "1" | "false" | "0")) => strip = !matches!(given, Some("false" | "0")),
            // The recipe says whether to write DWARF. It lets linknames reach everything, and calls no other linker.
            ("w", _) | ("checklinkname", Some("0")) => {}
            ("extld" | "extldflags", _) => _ = value(),
            ("linkmode", _) if ["auto", "internal"].contains(&value()) => {}
            _ => return Err(needs_go(&format!("the flag {flag}"))),
        }
    }
    Ok((strings, strip))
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
