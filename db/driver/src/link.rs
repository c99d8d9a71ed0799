//! Links a program, with ingot's linker or with Go's.

use std::fmt::Write;
use std::path::Path;

use ingot_abi::names::linker;
use ingot_link::resident::{Group, Linker};
use ingot_link::{Error, Settings};
use ingot_queries::fault::{contain, internal};
use ingot_queries::inputs::Db;
use ingot_queries::package::{Package, files, listed};
use ingot_queries::syntax::outline;
use ingot_queries::unit::Unit;
use ingot_toolchain::{Failure, Key, Result, output, scratch_folder, write_file};
use serde::{Deserialize, Serialize};

use crate::build::Bench;
use crate::code_map::CodeMap;
use crate::define::Errors;
use crate::demand::Demand;
use crate::entry::serialized;
use crate::executable::header_of;
use crate::expected::check_runtime_source;
use crate::external::External;
use crate::host::Host;
use crate::link_flags::{LinkFlags, LinkMode, needs_go, split_flags};
use crate::object::objects;
use crate::plan::Plan;
use crate::progress::Progress;
use crate::resident::{Files, Resident, Residents, write_executable};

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
        self.mode().map(drop)
    }

    /// Go's linker reads its flags by itself.
    pub(crate) fn mode(&self) -> Result<LinkMode> {
        let flags = split_flags(&self.flags)?;
        if self.by_go { Ok(LinkMode::Auto) } else { LinkFlags::read(&flags).map(|flags| flags.mode) }
    }

    /// `-w` decides, and without that `-s`. `usual` is for where neither is given. Go's linker gets none to write.
    #[doc(hidden)]
    pub fn writes_dwarf(&self, usual: bool) -> bool {
        let given = split_flags(&self.flags).unwrap_or_default();
        let flags: Vec<_> = (!usual).then_some("-w").into_iter().chain(given).collect();
        !self.by_go && LinkFlags::read(&flags).is_ok_and(|flags| !flags.omits_debugging)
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
    pub(crate) fn identity(&self) -> Result<Key, Errors> {
        Ok(self.identity_with(&self.build_information(&self.godebug()?), self.host()?.as_ref()))
    }

    fn identity_with(&self, information: &[u8], host: Option<&Host>) -> Key {
        let Linking { flags, by_go } = self.linking;
        Key::of(&(self.plan.program_key(), information, self.goroot(), flags, by_go, host.map(Host::digest)))
    }

    fn host(&self) -> Result<Option<Host>, Errors> {
        Host::of(self.db, self.plan, self.unit.recipe.mode, self.linking.mode()?)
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
        if self.host()?.is_some_and(|host| host.is_external || host.objects.is_empty()) {
            return Err(Failure::setup("C, -race and -buildmode need ingot's linker: leave out --linker=go").into());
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
        let (flags, host) = (LinkFlags::read(flags)?, self.host()?);
        // The usual ID is a digest of Go's code alone.
        let id = host.as_ref().map(|host| self.identity_with(information, Some(host)).to_string());
        let mut strings = vec![(linker::BUILD_INFO.to_owned(), information)];
        strings.extend(id.iter().map(|id| (linker::BUILD_ID.to_owned(), id.as_bytes())));
        strings.extend_from_slice(&flags.strings);
        let settings = Settings {
            goroot: &self.goroot().to_string_lossy(),
            strings: &strings.iter().map(|(name, value)| (name.as_str(), *value)).collect::<Vec<_>>(),
            strip: flags.strips,
            call_reach: None,
        };
        let (runtime, options) = (&self.plan.runtime, self.db.world().options);
        let kept = self.residents.take(self.unit, runtime.key);
        let must_compare = kept.is_some() && options.verify;
        let platform = runtime.platform.clone();
        let platform = if self.plan.go.settings.detects_races() { platform.with_races() } else { platform };
        let new = || Resident {
            linker: Linker::new(platform.clone()).with_dwarf(self.unit.recipe.dwarf),
            files: Files::default(),
        };
        let mut resident = kept.unwrap_or_else(new);
        let groups = self.gather(bench, &mut resident.linker, host.as_ref().map(|it| platform.hosting(&it.hosting)))?;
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
        match &host {
            None => resident.files.write(&linked, path).map_err(|error| Failure::io("write", path, &error))?,
            Some(host) => self.finish_hosted(&resident.linker, host, &flags, path)?,
        }
        if self.unit.recipe.marks {
            let others = Key::of(&(information, &flags.strings, settings.goroot, host.as_ref().map(Host::digest)));
            let map = CodeMap::of(self.db, &resident.linker, &runtime.platform, others);
            write_file(&CodeMap::path(path), &serialized(&map))?;
        }
        if options.editable {
            // Each executable has a folder of its own.
            let folder = path.ancestors().nth(2).filter(|_| host.is_none());
            self.residents.put_back(self.unit, runtime.key, resident, folder);
        }
        Ok(())
    }

    /// Makes the file from a linked program that is not static, or not all Go.
    fn finish_hosted(&self, linker: &Linker, host: &Host, flags: &LinkFlags, path: &Path) -> Result<()> {
        if let Some(settings) = self.plan.go.settings.c.as_ref().filter(|_| host.is_external) {
            if linker.reaches(ingot_abi::cgo::OPEN_PLUGIN) {
                return Err(Failure::lacking("ingot's programs cannot load plugins", "set CGO_ENABLED=0"));
            }
            let own = self.attempt(|| linker.relocatable(&host.hosting, !flags.strips))?;
            External { settings, host, flags, folder: &self.unit.setup.folder }.finish(&own, path)?;
            return if host.header.is_empty() { Ok(()) } else { write_file(&header_of(path), &host.header) };
        }
        let objects: Vec<&[u8]> = host.objects.iter().map(|object| &*object.bytes).collect();
        let loaders = self.plan.runtime.platform.loaders();
        let installed = loaders.iter().find(|loader| Path::new(loader).exists());
        let loader = flags.loader.unwrap_or(installed.unwrap_or(&loaders[0]));
        if flags.search_path.is_some() {
            return Err(needs_go("the flag -r"));
        }
        let bytes = contain(self.db, "the linker", || linker.loadable(&host.hosting, &objects, loader))?;
        let bytes = bytes.map_err(|error| Failure::lacking(format!("ingot's linker fails: {error}"), "mend that"))?;
        write_executable(path, &bytes).map_err(|error| Failure::io("write", path, &error))
    }

    /// Gives the linker all that the program reaches, which libraries compile as it asks for it.
    fn gather(&self, mut bench: Bench, linker: &mut Linker, hosting: Option<Group>) -> Result<Vec<Group>, Errors> {
        let (Bench { shelf, workshop, .. }, mut demand) = (&mut bench, Demand::new(self.plan));
        demand.start(shelf, workshop)?;
        loop {
            let mut groups = shelf.groups(self.plan);
            groups.insert(0, self.plan.runtime.pieces(self.db)?);
            groups.extend(hosting.clone());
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
            Error::Undefined { name, .. } if name == "main.main" => self.lacks_main(),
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
            } else if says(&["main is undeclared", "main.main not defined"]) {
                self.lacks_main()
            } else if says(&["cannot set with -X", "too much data"]) {
                Failure::code(format!("cannot link: {message}"))
            } else {
                self.blame(&message)
            }
        })
    }

    /// Only the linker can tell, since `//go:linkname` may define it elsewhere.
    fn lacks_main(&self) -> Failure {
        Failure::code(format!("{} is a main package, but declares no function main", self.unit.import_path()))
    }

    /// Code that passed the checker fails to link only through its assembly or its directives.
    fn blame(&self, words: &str) -> Failure {
        let db = self.db;
        let is_unchecked = |&package: &Package| {
            let listed = listed(db, package);
            let has_directives =
                |&file| outline(db, file).directives.iter().any(|it| it.is_linkname() || it.verb == "nosplit");
            !listed.standard
                && (!listed.s_files.is_empty() || listed.cgo.is_some() || files(db, package).iter().any(has_directives))
        };
        if self.plan.packages.iter().any(is_unchecked) {
            Failure::code(format!("cannot link: {words}"))
        } else {
            internal("linking", &words)
        }
    }
}
