//! What `build`, `install`, `run` and `test` share: their flags applied to packages, and one package's build.

mod events;
mod flags;
mod vcs;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::Arc;

use ingot_db::internal::{BuildMode, Cover, Key, ProfileFile, Provenance, Recipe, Selector, normalize};
use ingot_db::{Executable, Failure, Linking, Result, Unit};

pub(crate) use events::Events;
use flags::{CompilerFlags, PerPackage};

use crate::cli;
use crate::compiler::Compiler;
use crate::console::Console;
use crate::jobs::{Found, Job, Reply};

pub(crate) struct Linked {
    pub executable: Executable,
    /// For a test: what [`Builder::identify`] would have given at the moment of the link.
    pub identity: Option<Key>,
}

pub(crate) struct Builder<'a> {
    pub compiler: &'a mut Compiler,
    pub flags: &'a cli::Building,
    ldflags: PerPackage<'a>,
    gcflags: PerPackage<'a>,
    pub recipe: Recipe,
    /// Executables outlast the command, so they get DWARF.
    pub keeps_executables: bool,
    /// The `.s` files that have had their note.
    announced: BTreeSet<String>,
}

impl<'a> Builder<'a> {
    /// With the packages that the command names.
    pub(crate) fn find(
        compiler: &'a mut Compiler,
        flags: &'a cli::Building,
        packages: &cli::Packages,
        console: &mut Console,
    ) -> Result<(Self, Vec<Found>)> {
        Self::refuse_versions(packages)?;
        let found = compiler.perform(&Job::Find(packages.names.clone()), console)?.found;
        Ok((Self::of(compiler, flags, &found)?, found))
    }

    pub(crate) fn refuse_versions(packages: &cli::Packages) -> Result<()> {
        let is_versioned =
            |name: &&String| name.contains('@') && !name.starts_with(['.', '/']) && !name.ends_with(".go");
        let lack = |name| Failure::lacking(format!("ingot fetches no module for {name}"), "require it in go.mod");
        packages.names.iter().find(is_versioned).map(lack).map_or(Ok(()), Err)
    }

    pub(crate) fn of(compiler: &'a mut Compiler, flags: &'a cli::Building, found: &[Found]) -> Result<Self> {
        let ldflags = PerPackage::read("ldflags", &flags.ldflags, found, &compiler.setup.folder)?;
        let gcflags = PerPackage::read("gcflags", &flags.gcflags, found, &compiler.setup.folder)?;
        let mut recipe = Recipe::default();
        recipe.mode = BuildMode::named(&flags.buildmode).unwrap_or_default();
        if recipe.mode.is_library() && found.iter().filter(|it| it.is_program).count() != 1 {
            return Err(Failure::setup(format!("-buildmode={} needs exactly one main package", flags.buildmode)));
        }
        let detects_races = compiler.db.toolchain()?.settings.detects_races();
        if detects_races && recipe.mode == BuildMode::PositionIndependent {
            return Err(Failure::setup("the race detector cannot run in what -buildmode=pie makes: leave one out"));
        }
        if let Some(mode) = flags.covermode.as_ref().filter(|&mode| detects_races && mode != "atomic") {
            return Err(Failure::setup(format!("with -race, -covermode must be atomic, not {mode}")));
        }
        for (selector, words) in &gcflags.0 {
            recipe.tunings.push((selector.clone(), CompilerFlags::read(words)?.tuning));
        }
        // Flags that change no code should share the usual build's.
        if recipe.tunings.iter().all(|it| it.1 == Default::default()) {
            recipe.tunings.clear();
        }
        let builder =
            Self { compiler, flags, ldflags, gcflags, recipe, keeps_executables: true, announced: BTreeSet::new() };
        found.iter().try_for_each(|it| builder.linking(it).check())?;
        Ok(builder)
    }

    /// The mode, if a flag asks for coverage.
    pub(crate) fn cover_mode(&self) -> Option<&'a str> {
        let cli::Building { cover, covermode, coverpkg, .. } = self.flags;
        let usual =
            if self.compiler.db.toolchain().is_ok_and(|go| go.settings.detects_races()) { "atomic" } else { "set" };
        covermode.as_deref().or((*cover || coverpkg.is_some()).then_some(usual))
    }

    /// Those of `units` and of their imports that `-coverpkg` selects, or else that `usual` does, with their descriptions.
    pub(crate) fn select(
        &mut self,
        units: Vec<Unit>,
        mode: &str,
        usual: Vec<Selector>,
        console: &mut Console,
    ) -> Result<BTreeMap<String, Vec<u8>>> {
        let patterns: Vec<&str> = self.flags.coverpkg.iter().flat_map(|list| list.split(',')).collect();
        let chosen: Vec<_> = patterns.iter().map(|it| Selector::of(it, &self.compiler.setup.folder)).collect();
        let (selectors, verb) =
            (if chosen.is_empty() { usual } else { chosen }, if units[0].tests { "tested" } else { "built" });
        let selection = self.compiler.perform(&Job::Select { units, selectors, mode: mode.into() }, console)?.selection;
        for (pattern, _) in patterns.iter().zip(selection.has_matched).filter(|it| !it.1) {
            console.say(format_args!("warning: no packages being {verb} depend on matches for pattern {pattern}"));
        }
        Ok(selection.packages)
    }

    /// For programs, which count in the main module and in what the command names.
    pub(crate) fn cover_programs(&mut self, found: &[Found], console: &mut Console) -> Result<()> {
        let Some(mode) = self.cover_mode().filter(|_| !found.is_empty()) else { return Ok(()) };
        let named = Selector::Named(found.iter().map(|it| it.unit.import_path().into()).collect());
        let units = found.iter().map(|it| it.unit.without_tests()).collect();
        let packages = self.select(units, mode, vec![named, Selector::Paths("work".into())], console)?;
        let packages = Some(packages.into_keys().collect());
        self.recipe.cover = Some(Cover { mode: mode.into(), packages, remark: String::new() });
        Ok(())
    }

    fn prepared(&self, found: &Found) -> Result<Unit> {
        let mut recipe = self.recipe.clone();
        recipe.dwarf = self.linking(found).writes_dwarf(self.keeps_executables);
        let path = match self.flags.pgo.to_str() {
            Some("off" | "") => None,
            Some("auto") => Some(found.listed.dir.join("default.pgo")).filter(|it| found.is_program && it.exists()),
            _ => Some(normalize(&self.compiler.setup.folder.join(&self.flags.pgo))),
        };
        let profile = path.as_deref().map(ProfileFile::at).transpose();
        recipe.profile = profile.map_err(|failure| Failure::setup(format!("-pgo: {failure}")))?;
        Ok(Unit { recipe: Arc::new(recipe), ..found.unit.clone() })
    }

    fn linking(&self, found: &Found) -> Linking {
        Linking { flags: self.ldflags.of(found).into(), by_go: self.flags.linker == cli::Linker::Go }
    }

    fn provenance(&self, found: &Found, is_stamped: bool) -> Result<Provenance> {
        let mut provenance = Provenance::default();
        provenance.gcflags = self.gcflags.of(found).into();
        let is_demanded = self.flags.buildvcs == "true";
        if is_demanded || is_stamped && self.flags.buildvcs == "auto" {
            vcs::stamp(&mut provenance, &found.listed, &self.compiler.setup.folder, is_demanded)?;
        }
        Ok(provenance)
    }

    /// Prints a step if `-x` or `-n` asks for that, and gives whether to take it.
    pub(crate) fn takes_step(&self, step: impl Display, console: &mut Console) -> bool {
        if self.flags.shows_steps || self.flags.is_dry {
            console.say(step);
        }
        !self.flags.is_dry
    }

    /// Gives whether they are free of errors.
    pub(crate) fn compile(&mut self, found: &[&Found], console: &mut Console) -> Result<bool> {
        let units: Vec<Unit> = found.iter().map(|it| self.prepared(it)).collect::<Result<_>>()?;
        let paths = units.iter().map(Unit::import_path).collect::<Vec<_>>().join(" ");
        if units.is_empty() || !self.takes_step(format_args!("# compile {paths}"), console) {
            return Ok(true);
        }
        let name = units[0].import_path().to_owned();
        Ok(!self.perform(&Job::Compile(units), &name, console)?.has_errors)
    }

    /// `None` after reporting why there is no executable, and under `-n`. `is_stamped` is what `-buildvcs=auto` means.
    pub(crate) fn link(&mut self, found: &Found, is_stamped: bool, console: &mut Console) -> Result<Option<Linked>> {
        let (unit, executable) = (self.prepared(found)?, Executable::new(&found.unit)?);
        let name = Events::name_of(&unit);
        if !self.takes_step(format_args!("# compile and link {name} as {}", executable.path().display()), console) {
            return Ok(None);
        }
        let (linking, provenance) = (self.linking(found), self.provenance(found, is_stamped)?);
        let job = Job::Link { unit, linking, provenance, output: executable.path().into() };
        let Reply { has_errors, identity, .. } = self.perform(&job, &name, console)?;
        Ok((!has_errors).then_some(Linked { executable, identity }))
    }

    /// A digest of all that a test's executable would follow from.
    pub(crate) fn identify(&mut self, found: &Found, console: &mut Console) -> Result<Option<Key>> {
        let (unit, linking) = (self.prepared(found)?, self.linking(found));
        let job = Job::Identify { unit, linking, provenance: self.provenance(found, false)? };
        Ok(self.compiler.perform(&job, console)?.identity)
    }

    /// Prints what `-m` and `-S` ask for.
    pub(crate) fn show_code(&mut self, found: &[Found], console: &mut Console) -> Result<()> {
        for found in found.iter().filter(|_| !self.flags.is_dry) {
            let CompilerFlags { shows_decisions, shows_assembly, .. } = CompilerFlags::read(self.gcflags.of(found))?;
            if shows_decisions || shows_assembly {
                let job = Job::Show { unit: self.prepared(found)?, shows_decisions, shows_assembly };
                self.perform(&job, &Events::name_of(&found.unit), console)?;
            }
        }
        Ok(())
    }

    fn perform(&mut self, job: &Job, name: &str, console: &mut Console) -> Result<Reply> {
        let reply = self.perform_quietly(job, name, console)?;
        for lack in reply.assembled_by_go.iter().filter(|&lack| !reply.has_errors && !self.announced.contains(lack)) {
            crate::handwritten::announce(lack, console)?;
        }
        self.announced.extend(reply.assembled_by_go.iter().cloned());
        Ok(reply)
    }

    /// With `-json`, what it says becomes events of the package with this name.
    fn perform_quietly(&mut self, job: &Job, name: &str, console: &mut Console) -> Result<Reply> {
        if !self.flags.json {
            return self.compiler.perform(job, console);
        }
        let (events, mut own) = Events::capturing(&self.compiler.setup.folder);
        let reply = self.compiler.perform(job, &mut own);
        own.forgive().into_iter().for_each(|blame| console.blame(blame));
        events.print(name, reply.as_ref().is_ok_and(|reply| reply.has_errors), console);
        reply
    }
}
