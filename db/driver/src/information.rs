//! The build information and the GODEBUG defaults that `go build` would give a program.

use std::collections::BTreeMap;
use std::fmt::Write;

use ingot_queries::cgo::declarations;
use ingot_queries::package::{files, listed};
use ingot_queries::source::Source;
use ingot_queries::syntax::outline;
use ingot_queries::unit::Unit;
use ingot_toolchain::{Failure, Key, Module, Result, Surroundings, digest, output, pattern_for};
use serde::Deserialize;

use crate::link::Link;

/// The marks between which tools find the build information in an executable.
const INFO_START: [u8; 16] = 0x3077af0c9274080241e1c107e6d618e6_u128.to_be_bytes();
const INFO_END: [u8; 16] = 0xf932433186182072008242104116d8f2_u128.to_be_bytes();

impl Link<'_> {
    /// What go.mod's version and `godebug` lines, and `//go:debug` directives, add up to. Only `go` knows.
    pub(crate) fn godebug(&self) -> Result<String> {
        #[derive(Deserialize)]
        struct Answer {
            #[serde(rename = "DefaultGODEBUG", default)]
            godebug: String,
        }
        let Self { db, unit, .. } = *self;
        if matches!(unit.source, Source::Listed(_)) && !unit.tests {
            return Ok(unit.listed(db).godebug.clone());
        }
        // `go` must be asked about the files that the user wrote.
        let unit = &Unit { recipe: Default::default(), ..unit.clone() };
        let written = |package| files(db, package).iter().filter(move |&&it| Some(it) != declarations(db, package));
        let own: Vec<_> = unit.packages(db).into_iter().flat_map(written).collect();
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

    /// What `debug.ReadBuildInfo` and `go version -m` read.
    pub(crate) fn build_information(&self, godebug: &str) -> Vec<u8> {
        let Self { db, unit, .. } = *self;
        let mut text = format!("path\t{}{}\n", unit.import_path(), if unit.tests { ".test" } else { "" });
        let own = unit.listed(db);
        let modules = self.plan.packages.iter().filter_map(|&package| listed(db, package).module.as_ref());
        let mut modules: BTreeMap<&str, &Module> = modules.map(|module| (module.path.as_str(), module)).collect();
        if let Some(module) = &own.module {
            modules.remove(module.path.as_str());
            let version = self.provenance.version.as_ref().unwrap_or(&module.version).clone();
            describe_module(&mut text, "mod", &Module { version, ..module.clone() });
        }
        modules.values().for_each(|module| describe_module(&mut text, "dep", module));

        let tags = db.world().loader.tags(&unit.setup).join(",");
        let is_trimmed = self.plan.go.settings.trims_paths();
        let profile = unit.recipe.profile.as_ref().map(|it| it.path.as_path());
        let profile = profile.and_then(|path| if is_trimmed { path.file_name() } else { Some(path.as_os_str()) });
        let profile = profile.unwrap_or_default().to_string_lossy();
        let c = self.plan.go.settings.c.as_ref().filter(|_| self.plan.go.settings.uses_cgo(unit.target()));
        let settings = [
            ("-buildmode", unit.recipe.mode.name()),
            ("-compiler", "ingot"),
            ("-cover", if unit.recipe.cover.is_some() { "true" } else { "" }),
            ("-gcflags", &self.provenance.gcflags),
            // They may hold paths.
            ("-ldflags", if is_trimmed { "" } else { &self.linking.flags }),
            ("-pgo", &profile),
            ("-race", if self.plan.go.settings.detects_races() { "true" } else { "" }),
            ("-tags", &tags),
            ("-trimpath", if is_trimmed { "true" } else { "" }),
            ("DefaultGODEBUG", godebug),
            ("CGO_ENABLED", if c.is_some() { "1" } else { "0" }),
        ];
        let stamps = self.provenance.stamps.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let mut settings = Vec::from(settings);
        settings.extend(c.filter(|_| !is_trimmed).into_iter().flat_map(|c| c.flag_variables()));
        settings.push(("GOEXPERIMENT", self.plan.go.settings.get("GOEXPERIMENT")));
        settings.extend(unit.target().environment());
        for (name, value) in settings.into_iter().chain(stamps).filter(|setting| !setting.1.is_empty()) {
            let needs_quotes = value.contains([' ', '\t', '\r', '\n', '"', '`']);
            let value = if needs_quotes { serde_json::Value::from(value).to_string() } else { value.to_owned() };
            _ = writeln!(text, "build\t{name}={value}");
        }
        [&INFO_START[..], text.as_bytes(), &INFO_END].concat()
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
