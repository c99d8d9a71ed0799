//! The `go` on PATH: finding it, asking what it is, and running it and its tools.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;

use super::{GO_MINOR, Stamp};
use crate::cache::{Cache, Key};
use crate::{Failure, Result, Target};

/// The settings that change what `go list` answers or what gc builds, beside the target's own.
const SETTINGS: &[&str] = &[
    "GOROOT",
    "GOPATH",
    "GOFLAGS",
    "GOWORK",
    "GOENV",
    "GOEXPERIMENT",
    "GOFIPS140",
    "GOTOOLCHAIN",
    "GOMODCACHE",
    "GOCACHE",
    "GO111MODULE",
    "HOME",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
];

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
struct Environment {
    goroot: PathBuf,
    goversion: String,
    gotooldir: PathBuf,
    gomodcache: PathBuf,
    goenv: PathBuf,
    goflags: String,
    gofips140: Option<String>,
}

pub(crate) struct Toolchain {
    go: PathBuf,
    environment: Environment,
    /// Changes whenever Go or its settings do.
    pub identity: Key,
}

/// The executable called `name` on PATH.
pub fn find_program(name: &str) -> Option<PathBuf> {
    use std::os::unix::fs::PermissionsExt;
    let runnable =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    let found = std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(name)).find(runnable)?;
    std::path::absolute(found).ok()
}

impl Toolchain {
    /// `None` if no Go is installed. Runs no process when the cache knows this one.
    pub fn find(cache: &Cache) -> Result<Option<Self>> {
        let Some(go) = find_program("go") else { return Ok(None) };
        let settings: Vec<Option<OsString>> =
            SETTINGS.iter().map(|name| std::env::var_os(name).filter(|value| !value.is_empty())).collect();
        let key = Key::of(&("go env", &go, Stamp::of(&go), settings));
        let described = |answer: &[u8]| {
            let environment: Environment = serde_json::from_slice(answer).ok()?;
            let files =
                [&environment.goroot.join("VERSION"), &environment.gotooldir.join("compile"), &environment.goenv];
            let identity = Key::of(&(key, files.map(|file| Stamp::of(file))));
            Some(Self { go: go.clone(), environment, identity })
        };
        // An entry under the identity shows that the answer was given while those files were as they are now.
        let cached =
            cache.get(key).and_then(|answer| described(&answer)).filter(|found| cache.get(found.identity).is_some());
        let toolchain = match cached {
            Some(toolchain) => toolchain,
            None => {
                let names = ["GOROOT", "GOVERSION", "GOTOOLDIR", "GOMODCACHE", "GOENV", "GOFLAGS", "GOFIPS140"];
                let answer = output(go_command(&go).args(["env", "-json"]).args(names).current_dir("/"))?;
                let unreadable = || Failure::setup(format!("cannot understand what `{} env` prints", go.display()));
                let toolchain = described(&answer).ok_or_else(unreadable)?;
                cache.put(key, &answer);
                cache.put(toolchain.identity, &[]);
                toolchain
            }
        };
        toolchain.refuse_unsupported()?;
        Ok(Some(toolchain))
    }

    fn refuse_unsupported(&self) -> Result<()> {
        let Environment { goversion, goflags, gofips140, .. } = &self.environment;
        let minor = goversion.strip_prefix("go1.").and_then(|rest| rest.split(|c: char| !c.is_ascii_digit()).next());
        if minor != Some(&GO_MINOR.to_string()) {
            return Err(Failure::setup(format!(
                "{} is {goversion}, but ingot's code runs only on the runtime of Go 1.{GO_MINOR}: \
                 put that release first on PATH, or set GOTOOLCHAIN=go1.{GO_MINOR}.3",
                self.go.display()
            )));
        }
        let instruments = |flag: &&str| ["race", "msan", "asan", "cover", "overlay"].contains(&flag_name(flag));
        if let Some(flag) = goflags.split_whitespace().filter(|flag| !flag.ends_with("=false")).find(instruments) {
            return Err(Failure::setup(format!(
                "GOFLAGS holds {flag}, which ingot lacks: remove it, or use `go` itself"
            )));
        }
        match gofips140.as_deref() {
            None | Some("" | "off") => Ok(()),
            Some(_) => Err(Failure::setup(
                "code compiled by ingot is not the validated FIPS 140 module: set GOFIPS140=off, or use `go build`",
            )),
        }
    }

    pub fn root(&self) -> &Path {
        &self.environment.goroot
    }

    /// Whether `path` lies in Go's own tree or in the module cache, which people seldom edit.
    pub fn owns(&self, path: &Path) -> bool {
        let Environment { goroot, gomodcache, .. } = &self.environment;
        path.starts_with(goroot) || gomodcache.is_absolute() && path.starts_with(gomodcache)
    }

    pub fn go(&self, target: Target) -> Command {
        let mut command = go_command(&self.go);
        command.envs(target.environment());
        command
    }

    /// `go tool NAME` with the user's own environment, which the tool may pass on to a test.
    pub fn host_tool(&self, name: &str) -> Command {
        let mut command = go_command(&self.go);
        command.args(["tool", name]);
        command
    }

    /// As `go tool NAME`, without the cost of starting `go` where the tool is prebuilt.
    pub fn tool(&self, name: &str, target: Target) -> Command {
        let prebuilt = self.environment.gotooldir.join(name);
        let mut command = if prebuilt.is_file() { Command::new(prebuilt) } else { self.host_tool(name) };
        command.envs(target.environment()).env("GOROOT", self.root());
        command
    }
}

fn flag_name(flag: &str) -> &str {
    flag.trim_start_matches('-').split('=').next().unwrap_or_default()
}

fn go_command(go: &Path) -> Command {
    let mut command = Command::new(go);
    command.env("CGO_ENABLED", "0");
    // Left to choose, `go` would switch releases from one module to the next.
    if !std::env::var("GOTOOLCHAIN").is_ok_and(|choice| choice.starts_with("go1") && !choice.contains('+')) {
        command.env("GOTOOLCHAIN", "local");
    }
    command
}

/// Runs `command` to its end, and gives what it printed. If it fails, so does this, with its own words.
pub(crate) fn output(command: &mut Command) -> Result<Vec<u8>> {
    let program = PathBuf::from(command.get_program());
    let done = command.stdin(Stdio::null()).output().map_err(|error| Failure::io("run", &program, &error))?;
    if done.status.success() {
        return Ok(done.stdout);
    }
    let words = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).trim().to_owned();
    Err(Failure::setup(if words.is_empty() { format!("{} failed: {}", program.display(), done.status) } else { words }))
}
