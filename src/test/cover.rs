//! `-cover` for tests: which packages count, and the one profile of them all.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use ingot_db::internal::{Cover, Key, Selector, output, scratch_folder, write_file};
use ingot_db::{Failure, Result};
use serde_json::json;
use tempfile::TempDir;

use super::flags::TestFlags;
use crate::building::Builder;
use crate::console::Console;
use crate::jobs::Found;

pub(super) struct Coverage {
    mode: String,
    scratch: TempDir,
    /// By import path: the packages without tests, or else those of `-coverpkg`. Each has statements.
    descriptions: BTreeMap<String, Vec<u8>>,
    /// Every test counts all of them.
    is_chosen: bool,
    /// Go's tool for coverage data, if a package needs it.
    reader: Option<PathBuf>,
    profile: Option<PathBuf>,
    /// By the number of their package.
    parts: Mutex<BTreeMap<usize, String>>,
}

impl Coverage {
    /// `None` if no flag asks for it.
    pub(super) fn prepare(
        builder: &mut Builder,
        flags: &TestFlags,
        packages: &[Found],
        console: &mut Console,
    ) -> Result<Option<Self>> {
        let Some(mode) = builder.cover_mode().or(flags.get("coverprofile").map(|_| "set")) else { return Ok(None) };
        let untested: Vec<String> =
            packages.iter().filter(|it| !it.has_tests).map(|it| it.unit.import_path().into()).collect();
        let (patterns, needs_reader) = (builder.flags.coverpkg.as_deref(), !untested.is_empty());
        let units = packages.iter().map(|it| it.unit.clone()).collect();
        let mut descriptions = builder.select(units, mode, vec![Selector::Named(untested)], console)?;
        let remark = patterns.map(|it| format!(" in {}", it.replace(',', ", "))).unwrap_or_default();
        let chosen = patterns.map(|_| descriptions.keys().cloned().collect());
        builder.recipe.cover = Some(Cover { mode: mode.into(), packages: chosen, remark });
        descriptions.retain(|_, description| !description.is_empty());

        let folder = builder.compiler.setup.folder.join(flags.get("outputdir").unwrap_or_default());
        let runs = !flags.arguments.compile_only && !builder.flags.is_dry;
        let coverage = Self {
            mode: mode.into(),
            scratch: scratch_folder()?,
            descriptions,
            is_chosen: patterns.is_some(),
            reader: needs_reader.then(|| builder.compiler.db.toolchain()?.tool_path("covdata")).transpose()?,
            profile: flags.get("coverprofile").filter(|_| runs).map(|name| folder.join(name)),
            parts: Mutex::default(),
        };
        for (path, description) in &coverage.descriptions {
            let file = coverage.description(path);
            make_folder(&file.with_file_name(""))?;
            write_file(&file, description)?;
        }
        Ok(Some(coverage))
    }

    /// Of what a test's result depends on, beside its executable.
    pub(super) fn digest(&self) -> Key {
        Key::of(&(&self.mode, self.is_chosen.then_some(&self.descriptions)))
    }

    /// Each lies alone in a folder, and Go's tools know it by how its name starts.
    fn description(&self, path: &str) -> PathBuf {
        self.scratch.path().join(format!("{0}/covmeta.{0}", Key::of(&path)))
    }

    fn part(&self, path: &str) -> PathBuf {
        self.scratch.path().join(format!("{}.profile", Key::of(&path)))
    }

    /// Tells the test of the package at `path` where its counters and its part of the profile go.
    pub(super) fn instruct(&self, command: &mut Command, path: &str) -> Result<()> {
        let folder = self.scratch.path().join(format!("{}.counters", Key::of(&path)));
        make_folder(&folder)?;
        if self.is_chosen {
            let paths: Vec<&String> = self.descriptions.keys().collect();
            let files: Vec<PathBuf> = paths.iter().map(|path| self.description(path)).collect();
            let list = json!({"ImportPaths": paths, "MetaFileFragments": files});
            write_file(&folder.join("metafiles.txt"), list.to_string().as_bytes())?;
        }
        command.env("GOCOVERDIR", &folder).arg(joined("-test.gocoverdir=", &folder));
        command.args(self.profile.as_ref().map(|_| joined("-test.coverprofile=", &self.part(path))));
        Ok(())
    }

    /// The same for `go test`.
    pub(super) fn flag_for_go(&self, path: &str) -> Option<OsString> {
        self.profile.as_ref().map(|_| joined("-coverprofile=", &self.part(path)))
    }

    /// What has been written for the package, without its first line.
    pub(super) fn written(&self, path: &str) -> String {
        let text = fs::read_to_string(self.part(path)).unwrap_or_default();
        text.split_once('\n').map(|it| it.1.into()).unwrap_or_default()
    }

    pub(super) fn add(&self, number: usize, part: String) {
        self.parts.lock().unwrap_or_else(PoisonError::into_inner).insert(number, part);
    }

    /// For a package without tests: its last line, if it has statements. It writes its part of the profile.
    pub(super) fn untested(&self, path: &str) -> Result<Option<String>> {
        let Some(reader) = self.reader.as_ref().filter(|_| self.descriptions.contains_key(path)) else {
            return Ok(None);
        };
        if self.profile.is_some() {
            let mut command = Command::new(reader);
            output(
                command
                    .args(["textfmt", "-i"])
                    .arg(self.description(path).with_file_name(""))
                    .arg("-o")
                    .arg(self.part(path)),
            )?;
        }
        let line = output(Command::new(reader).args(["percent", "-i"]).arg(self.description(path).with_file_name("")))?;
        Ok(Some(String::from_utf8_lossy(&line).into_owned()))
    }

    pub(super) fn write_profile(&self) -> Result<()> {
        let parts = self.parts.lock().unwrap_or_else(PoisonError::into_inner);
        let text = parts.values().fold(format!("mode: {}\n", self.mode), |text, part| text + part);
        self.profile.iter().try_for_each(|path| write_file(path, text.as_bytes()))
    }
}

fn make_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(|error| Failure::io("make", path, &error))
}

pub(super) fn joined(flag: &str, path: &Path) -> OsString {
    [flag.as_ref(), path.as_os_str()].join("".as_ref())
}
