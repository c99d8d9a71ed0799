//! A scratch folder of Go files, and the `ingot` command run in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

pub(crate) const TARGETS: [&str; 2] = ["amd64", "arm64"];

/// The command with the verifier on, and a disk cache that all tests share.
pub(crate) fn ingot() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ingot"));
    command.env("INGOT_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")).env("INGOT_VERIFY", "1");
    command
        .envs([("GOFLAGS", ""), ("GOPROXY", "off"), ("GOTOOLCHAIN", "local"), ("INGOT_FALLBACK", "off")])
        .env("CGO_ENABLED", "0")
        .stdin(Stdio::null());
    for setting in ["GOOS", "GOARCH", "GOAMD64", "GOARM64", "GOWORK", "INGOT_GC", "INGOT_SERVER", "GOCACHEPROG"] {
        command.env_remove(setting);
    }
    command
}

pub(crate) struct Project(TempDir);

impl Project {
    /// Each file's name and text.
    pub(crate) fn loose(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::Builder::new().prefix("project").tempdir().unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    /// As [`Project::loose`], in the module `example.com/p`.
    pub(crate) fn module(files: &[(&str, &str)]) -> Self {
        Self::loose(&[&[("go.mod", "module example.com/p\n\ngo 1.26\n")], files].concat())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name).components().collect()
    }

    /// A cache of the project's own. It starts with only the runtime, which would take each test seconds to compile.
    pub(crate) fn cache(&self, name: &str) -> PathBuf {
        static SEED: LazyLock<PathBuf> = LazyLock::new(|| {
            let seed = Path::new(env!("CARGO_TARGET_TMPDIR")).join("seed");
            _ = fs::remove_dir_all(&seed);
            let empty = Project::module(&[("main.go", "package main\n\nfunc main() {}\n")]);
            // With DWARF and without.
            for arguments in ["build", "run ."] {
                finish(empty.command(arguments).env("INGOT_CACHE", &seed)).expect(0, &[]);
            }
            seed
        });
        if !self.path(name).exists() {
            finish(Command::new("cp").arg("-R").arg(&*SEED).arg(self.path(name))).expect(0, &[]);
        }
        self.path(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn write_program(&self, name: &str, script: &str) {
        self.write(name, script);
        fs::set_permissions(self.path(name), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }

    /// `ingot` with arguments that are separated by spaces.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = ingot();
        command.args(arguments.split_whitespace()).current_dir(self.path(""));
        command
    }

    pub(crate) fn ingot(&self, arguments: &str) -> Finished {
        finish(&mut self.command(arguments))
    }

    /// The same for `go`, which is the reference.
    pub(crate) fn go_command(&self, arguments: &str) -> Command {
        let mut command = Command::new("go");
        command.args(arguments.split_whitespace()).current_dir(self.path(""));
        command.envs([("GOFLAGS", ""), ("GOPROXY", "off"), ("GOTOOLCHAIN", "local"), ("CGO_ENABLED", "0")]);
        command
    }

    pub(crate) fn go(&self, arguments: &str) -> Finished {
        finish(&mut self.go_command(arguments))
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn edit(&self, name: &str, old: &str, new: &str) {
        assert!(self.read(name).contains(old), "{old}");
        self.write(name, self.read(name).replacen(old, new, 1));
    }
}

#[derive(Debug)]
pub(crate) struct Finished {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub(crate) fn finish(command: &mut Command) -> Finished {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Finished { status: output.status.code(), stdout, stderr }
}

impl Finished {
    /// Asserts the exit status, and that each of `words` is in one of the two streams.
    #[track_caller]
    pub(crate) fn expect(self, status: i32, words: &[&str]) -> Self {
        let said = format!("{}{}", self.stdout, self.stderr);
        assert_eq!(self.status, Some(status), "it printed:\n{said:.3000}");
        for word in words {
            assert!(said.contains(word), "{word:?} is not in:\n{said:.3000}");
        }
        self
    }

    /// The module's packages that `-v` names. Which of Go's own it names depends on what other tests have compiled.
    pub(crate) fn compiled(&self) -> Vec<&str> {
        self.stderr.lines().filter(|line| line.starts_with("example.com/")).collect()
    }

    pub(crate) fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The names in the output of `ingot asm --json`.
    pub(crate) fn names(&self) -> Vec<String> {
        self.json_lines().iter().map(|function| function["name"].as_str().unwrap().to_owned()).collect()
    }
}
