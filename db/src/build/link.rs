//! Runs `go tool link`, with the build information and GODEBUG defaults that `go build` would give it.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Deserialize;

use super::gc::Archives;
use super::{Compiled, Executable, scratch_folder, write};
use crate::cache::Key;
use crate::load::{Module, Toolchain, module_root, output};
use crate::package::{files, listed};
use crate::syntax::outline;
use crate::unit::Source;
use crate::{Db, Failure, Result, Unit};

/// The marks between which tools find the build information in an executable.
const INFO_START: [u8; 16] = 0x3077af0c9274080241e1c107e6d618e6_u128.to_be_bytes();
const INFO_END: [u8; 16] = 0xf932433186182072008242104116d8f2_u128.to_be_bytes();

pub(super) struct Link<'a, 'db> {
    pub db: &'db dyn Db,
    pub go: &'a Toolchain,
    pub unit: &'a Unit,
    pub archives: &'a Archives,
    /// Package `main` is the last.
    pub objects: &'a [Compiled<'db>],
    pub flags: &'a str,
}

impl Link<'_, '_> {
    pub fn run(&self) -> Result<Executable> {
        let folder = scratch_folder()?;
        let mut table = String::new();
        for (path, built) in &self.archives.packages {
            _ = writeln!(table, "packagefile {path}={}", built.archive.display());
        }
        let object_path = |number: usize| folder.path().join(format!("{number}.a"));
        for (number, compiled) in self.objects.iter().enumerate() {
            write(&object_path(number), &compiled.object)?;
            _ = writeln!(table, "packagefile {}={}", compiled.package.path(self.db), object_path(number).display());
        }
        let godebug = self.godebug()?;
        let information = self.build_information(&godebug);
        let marked = [&INFO_START[..], information.as_bytes(), &INFO_END].concat();
        _ = writeln!(table, "modinfo \"{}\"", marked.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>());
        let table_path = folder.path().join("importcfg");
        write(&table_path, table.as_bytes())?;

        let path = folder.path().join("bin").join(self.unit.executable_name());
        std::fs::create_dir(folder.path().join("bin")).map_err(|error| Failure::io("write", &path, &error))?;
        let id = Key::of(&(self.objects.iter().map(|compiled| compiled.key).collect::<Vec<_>>(), &information));
        let mut command = self.go.tool("link", self.unit.target());
        command.arg("-o").arg(&path).arg("-importcfg").arg(table_path);
        command.args(["-w", "-buildmode=exe", &format!("-buildid={id}")]);
        command.args((!godebug.is_empty()).then(|| format!("-X=runtime.godebugDefault={godebug}")));
        command.args(self.unit.tests.then_some("-X=testing.testBinary=1"));
        command.args(split_flags(self.flags)?).arg(object_path(self.objects.len() - 1));
        output(&mut command).map_err(|failure| self.blame(&failure.message))?;
        Ok(Executable { path, _folder: folder })
    }

    /// Code that passed the checker fails to link only through its assembly, its directives or the linker's flags.
    fn blame(&self, words: &str) -> Failure {
        let db = self.db;
        let is_unchecked = |compiled: &Compiled| {
            let listed = listed(db, compiled.package);
            let has_directives =
                |&file| outline(db, file).directives.iter().any(|it| ["linkname", "nosplit"].contains(&&*it.verb));
            !listed.standard && (!listed.s_files.is_empty() || files(db, compiled.package).iter().any(has_directives))
        };
        if words.contains("usage: link") || words.contains("-X flag") || words.contains("no space left") {
            Failure::setup(format!("the linker refused: {}", words.lines().next().unwrap_or_default()))
        } else if words.contains("cannot set with -X")
            || words.contains("too much data")
            || self.objects.iter().any(is_unchecked)
        {
            Failure::code(format!("cannot link:\n{words}"))
        } else {
            Failure::ingot(format!("Go's linker refused ingot's objects:\n{words}"))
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
        let folder = &unit.setup.folder;
        if settings.is_empty() && module_root(folder).is_none() {
            return Ok(String::new());
        }
        let above = folder
            .ancestors()
            .flat_map(|folder| ["go.mod", "go.work"].map(|name| std::fs::read(folder.join(name)).ok()));
        let key = Key::of(&("godebug", self.go.identity, settings, above.collect::<Vec<_>>()));
        let cache = &db.world().loader.cache;
        if let Some(known) = cache.get(key) {
            return Ok(String::from_utf8_lossy(&known).into_owned());
        }
        let mut command = self.go.go(unit.target());
        command
            .current_dir(folder)
            .args(["list", "-buildvcs=false", "-pgo=off", "-json=DefaultGODEBUG"])
            .args(unit.setup.tags_flag());
        command.args(unit.tests.then_some("-test"));
        match &unit.source {
            Source::Listed(path) => command.arg(path),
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
        let modules = self.objects.iter().filter_map(|compiled| listed(db, compiled.package).module.as_ref());
        let mut modules: BTreeMap<&str, &Module> = modules.map(|module| (module.path.as_str(), module)).collect();
        if let Some(module) = &own.module {
            modules.remove(module.path.as_str());
            describe_module(&mut text, "mod", module);
        }
        modules.values().for_each(|module| describe_module(&mut text, "dep", module));

        let tags = unit.setup.tags.join(",");
        let settings = [
            ("-buildmode", "exe"),
            ("-compiler", "ingot"),
            ("-ldflags", self.flags),
            ("-tags", &tags),
            ("DefaultGODEBUG", godebug),
            ("CGO_ENABLED", "0"),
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

/// Splits `-ldflags` at spaces, as `go` does: a word may be wholly in quotes, and there are no escapes.
fn split_flags(flags: &str) -> Result<Vec<&str>> {
    let mut rest = flags.strip_prefix("all=").unwrap_or(flags).trim_start();
    let mut words = Vec::new();
    while let Some(first) = rest.chars().next() {
        let (word, after) = match first {
            '"' | '\'' => rest[1..]
                .split_once(first)
                .ok_or_else(|| Failure::setup(format!("-ldflags has an unclosed {first}")))?,
            _ => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
        };
        words.push(word);
        rest = after.trim_start();
    }
    Ok(words)
}
