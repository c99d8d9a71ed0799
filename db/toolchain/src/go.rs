//! The `go` on PATH: finding it, asking what it is, and running it and its tools.
//!
//! It is asked in the folder that ingot was started in, or in one of an editor's, where a shim or a `go` or `toolchain`
//! line may choose another. Every later run goes to the one that answered.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use ingot_abi::Release;

use crate::cache::{Cache, Key};
use crate::failure::{Failure, Result};
use crate::paths::normalize;
use crate::settings::{Answer, Settings};
use crate::stamp::{Stamp, changed_at};
use crate::target::Target;
use crate::{modules, settings, shim};

/// The variables that `go env` reads, beside those that it is asked for.
const ALSO_READ: &[&str] = &["GOTOOLCHAIN", "HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"];

/// The folders that an editor works in.
static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// From the next refresh on, `go` is asked in the one of these folders that needs the newest release, which can then
/// serve them all. Gives whether they are other folders than before.
pub fn choose_go_among(folders: &[PathBuf]) -> bool {
    std::mem::replace(&mut *FOLDERS.lock().unwrap_or_else(PoisonError::into_inner), folders.into()) != folders
}

fn folder_to_ask_in() -> PathBuf {
    let folders = FOLDERS.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let newest =
        folders.into_iter().rev().filter(|folder| folder.is_dir()).max_by_key(|folder| modules::wanted_version(folder));
    newest.or_else(|| current_folder().ok()).unwrap_or_else(|| "/".into())
}

#[derive(PartialEq)]
pub struct Toolchain {
    go: PathBuf,
    /// The `N` of its release, `go1.N`.
    pub minor: u32,
    root: PathBuf,
    module_cache: PathBuf,
    pub settings: Settings,
    /// Changes whenever Go does, or a setting that results depend on.
    pub identity: Key,
    /// Covers what it adds to the code of given sources. It is the same on every machine.
    pub code_identity: Key,
}

/// The executable called `name` on PATH.
pub fn find_program(name: &str) -> Option<PathBuf> {
    use std::os::unix::fs::PermissionsExt;
    let runnable =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    let found = std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(name)).find(runnable)?;
    std::path::absolute(found).ok()
}

/// The current folder by the name that the shell has for it, as `go` takes it. Where that leads through a symbolic
/// link, it decides the module, the place in GOPATH and the file names in an executable.
pub fn current_folder() -> Result<PathBuf> {
    let real = std::env::current_dir().map_err(|error| Failure::io("find", "the current folder".as_ref(), &error))?;
    let named = std::env::var_os("PWD").map(|name| normalize(name.as_ref()));
    let is_same =
        |name: &PathBuf| *name == real || name.is_absolute() && name.canonicalize().is_ok_and(|it| it == real);
    Ok(named.filter(is_same).unwrap_or(real))
}

impl Toolchain {
    /// `None` if no Go is installed. Runs no process when the cache knows this one, and it is no shim.
    pub fn find(cache: &Cache) -> Result<Option<Self>> {
        let Some(on_path) = find_program("go") else { return Ok(None) };
        let folder = folder_to_ask_in();
        let binary = shim::fixed_binary(&on_path);
        let answer = match &binary {
            Some(binary) => recall_or_ask(cache, &on_path, binary, &folder)?,
            None => ask(&on_path, &folder, settings::FETCHING)?.0,
        };
        let settings = Settings::new(answer)?;
        // One that is built from a working tree may name no release.
        let minor = Release::minor_of(settings.get("GOVERSION")).unwrap_or(Release::LATEST.minor + 1);
        let [root, module_cache, tools] = ["GOROOT", "GOMODCACHE", "GOTOOLDIR"].map(|name| settings.answer.path(name));
        let own = root.join("bin/go");
        let stamps = [&own, &root.join("VERSION"), &tools.join("compile")].map(|file| Stamp::of(file));
        let identity = Key::of(&(&on_path, stamps, settings.digest()));
        let has_chosen = binary.is_none_or(|binary| Stamp::of(&binary) != stamps[0]) && own.is_file();
        let go = if has_chosen { own } else { on_path };
        let (root, module_cache, code_identity) = (root.into(), module_cache.into(), settings.code_digest());
        Ok(Some(Self { go, minor, root, module_cache, settings, identity, code_identity }))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Such as `go1.26.3`.
    pub fn version(&self) -> &str {
        self.settings.get("GOVERSION")
    }

    /// An error if ingot's code cannot run on its runtime.
    pub fn supported_release(&self) -> Result<&'static Release> {
        Release::of(self.version()).ok_or_else(|| {
            let (go, version, releases) = (self.go.display(), self.version(), supported_releases());
            Failure::lacking(
                format!("{go} is {version}, but ingot's code runs only on the runtime of {releases}"),
                format!(
                    "put such a release first on PATH, or set GOTOOLCHAIN=go1.{}.3",
                    Release::nearest(self.minor).minor
                ),
            )
        })
    }

    /// Whether `path` lies in Go's own tree or in the module cache, which people seldom edit.
    pub fn owns(&self, path: &Path) -> bool {
        path.starts_with(&self.root) || self.module_cache.is_absolute() && path.starts_with(&self.module_cache)
    }

    /// Whether `go` works with modules in `folder`, rather than with GOPATH.
    pub fn uses_modules(&self, folder: &Path) -> bool {
        match self.settings.get("GO111MODULE") {
            "off" => false,
            "auto" => modules::has_main_module(folder),
            _ => true,
        }
    }

    /// Whether `go`, run in `folder`, can be asked about packages by their folders.
    pub fn lists_folders(&self, folder: &Path) -> bool {
        !self.uses_modules(folder) || modules::has_main_module(folder)
    }

    pub fn go(&self, target: Target) -> Command {
        let mut command = self.command();
        command.envs(self.settings.environment()).envs(target.environment());
        command.env("GOFLAGS", self.settings.goflags(|_| true));
        command.env("CGO_ENABLED", if self.settings.uses_cgo(target) { "1" } else { "0" });
        command
    }

    /// As [`Toolchain::go`], for questions about the standard library, which no module has a say in.
    pub fn go_without_module(&self, target: Target) -> Command {
        let mut command = self.go(target);
        command.env("GOFLAGS", self.settings.goflags(|name| !["mod", "modfile"].contains(&name)));
        command.env("GOWORK", "off").current_dir("/").env("PWD", "/");
        command
    }

    /// `go tool NAME` with the user's own environment, which the tool may pass on to a test.
    pub fn host_tool(&self, name: &str) -> Command {
        let mut command = self.command();
        command.args(["tool", name]);
        command
    }

    /// The file that `go tool NAME` runs, which `go` may first have to build.
    pub fn tool_path(&self, name: &str) -> Result<PathBuf> {
        let mut command = self.command();
        command.args(["tool", "-n", name]).current_dir("/").env("GOFLAGS", "-buildvcs=false");
        let printed = output(command.env_remove("GOOS").env_remove("GOARCH"))?;
        Ok(String::from_utf8_lossy(&printed).trim_end().into())
    }

    /// As `go tool NAME`, without the cost of starting `go` where the tool is prebuilt.
    pub fn tool(&self, name: &str, target: Target) -> Command {
        let prebuilt = self.settings.answer.path("GOTOOLDIR").join(name);
        let mut command = if prebuilt.is_file() { Command::new(prebuilt) } else { self.host_tool(name) };
        command.envs(self.settings.environment()).envs(target.environment());
        command
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.go);
        // Left to choose again, `go` would switch releases from one module to the next.
        command.envs([("CGO_ENABLED", "0"), ("GOTOOLCHAIN", "local")]);
        // It would fail if that program did. ingot shares what `go` builds for it by itself.
        command.env_remove("GOCACHEPROG");
        command
    }
}

/// Such as `Go 1.26 or 1.27`.
pub(crate) fn supported_releases() -> String {
    format!("Go {}", Release::ALL.iter().map(|release| format!("1.{}", release.minor)).collect::<Vec<_>>().join(" or "))
}

/// The answer of `go env`, and its text.
fn ask(go: &Path, folder: &Path, more_names: &[&str]) -> Result<(Answer, Vec<u8>)> {
    let mut command = Command::new(go);
    // GOFLAGS may hold flags that `go env` would take for its own.
    command.args(["env", "-json", "-u=false", "-w=false"]).args(settings::names()).args(more_names);
    let text = output(command.current_dir(folder))?;
    let unreadable = |_| Failure::setup(format!("cannot understand what `{} env` prints", go.display()));
    Ok((serde_json::from_slice(&text).map_err(unreadable)?, text))
}

/// An entry is the answer's text, after a digest of the files that it came from.
fn recall_or_ask(cache: &Cache, go: &Path, binary: &Path, folder: &Path) -> Result<Answer> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let variables: Vec<Option<OsString>> = settings::names().chain(ALSO_READ.iter().copied()).map(variable).collect();
    let may_switch = variable("GOTOOLCHAIN").is_none_or(|choice| choice != "local");
    let wanted = may_switch.then(|| modules::toolchain_lines(folder));
    // Whether cgo is on by default depends on these.
    let compilers = ["gcc", "clang"].map(|name| variable("CGO_ENABLED").is_none() && find_program(name).is_some());
    let key = Key::of(&("go env", go, Stamp::of(go), binary, Stamp::of(binary), variables, wanted, compilers));
    let sources = |answer: &Answer| {
        let roots = [answer.path("GOROOT"), binary.ancestors().nth(2).unwrap_or(binary)];
        [roots[0].join("VERSION"), roots[0].join("go.env"), roots[1].join("go.env"), answer.path("GOENV").into()]
    };
    let digest = |answer: &Answer| Key::of(&sources(answer).map(|file| std::fs::read(file).ok())).to_string();
    let recall = || {
        let entry = cache.get(key)?;
        let (old, text) = entry.split_at(entry.iter().position(|&byte| byte == b'{')?);
        serde_json::from_slice(text).ok().filter(|answer| digest(answer).as_bytes() == old)
    };
    if let Some(answer) = recall() {
        return Ok(answer);
    }
    let started = SystemTime::now();
    let (answer, text) = ask(go, folder, &[])?;
    let entry = [digest(&answer).as_bytes(), &text].concat();
    if !sources(&answer).iter().any(|file| file.metadata().is_ok_and(|file| changed_at(&file) >= started)) {
        cache.put(key, &entry);
    }
    Ok(answer)
}

/// Runs `command` to its end, and gives what it printed. If it fails, so does this, with its own words.
pub fn output(command: &mut Command) -> Result<Vec<u8>> {
    let program = PathBuf::from(command.get_program());
    let done = command.stdin(Stdio::null()).output().map_err(|error| Failure::io("run", &program, &error))?;
    if done.status.success() {
        return Ok(done.stdout);
    }
    let words = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).trim().to_owned();
    Err(Failure::setup(if words.is_empty() { format!("{} failed: {}", program.display(), done.status) } else { words }))
}
