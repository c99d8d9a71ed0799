//! Real programs, from Debian's sources, with caches of their own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::install::{Tools, apt, debian_gopath, provide};
use crate::process::text;

/// For both toolchains.
pub(super) const WITHOUT_DWARF: [&str; 2] = ["-gcflags=all=-dwarf=false", "-ldflags=-w"];

/// A file, and how one of its functions starts.
pub(super) type Function = (&'static str, &'static str);

pub(super) struct Program {
    pub name: &'static str,
    packages: &'static [&'static str],
    module: &'static str,
    main: Main,
    pub edited: Function,
}

enum Main {
    Package(&'static str),
    /// The text of a program, for a library that has none.
    Written(&'static str),
}

const EC2_CLIENT: &str = r#"package main

import (
	"fmt"

	"github.com/aws/aws-sdk-go/aws/session"
	"github.com/aws/aws-sdk-go/service/ec2"
)

func main() {
	request, _ := ec2.New(session.Must(session.NewSession())).DescribeInstancesRequest(nil)
	fmt.Println(request.Operation.Name)
}
"#;

const SQLITE_CLIENT: &str = r#"package main

import (
	"database/sql"
	"fmt"

	_ "github.com/mattn/go-sqlite3"
)

func main() {
	db, _ := sql.Open("sqlite3", ":memory:")
	var answer int
	fmt.Println(db.QueryRow("select 6 * 7").Scan(&answer), answer)
}
"#;

/// The edit is in the package that imports "C".
pub(super) const WITH_C: Program = Program {
    name: "sqlite",
    packages: &["golang-github-mattn-go-sqlite3-dev"],
    module: "github.com/mattn/go-sqlite3",
    main: Main::Written(SQLITE_CLIENT),
    edited: ("sqlite3.go", "func (c *SQLiteConn) prepare("),
};

pub(super) const PROGRAMS: [Program; 3] = [
    Program {
        name: "esbuild",
        packages: &["golang-github-evanw-esbuild-dev", "golang-golang-x-sys-dev"],
        module: "github.com/evanw/esbuild",
        main: Main::Package("./cmd/esbuild"),
        edited: ("internal/js_parser/js_parser.go", "func (p *parser) parseStmtsUpTo("),
    },
    Program {
        name: "ec2",
        packages: &["golang-github-aws-aws-sdk-go-dev"],
        module: "github.com/aws/aws-sdk-go",
        main: Main::Written(EC2_CLIENT),
        edited: ("service/ec2/api.go", "func (c *EC2) DescribeInstancesRequest("),
    },
    Program {
        name: "rclone",
        packages: &[
            "golang-github-rclone-rclone-dev",
            "golang-github-aalpar-deheap-dev",
            "golang-github-coreos-go-semver-dev",
            "golang-github-hanwen-go-fuse-dev",
            "golang-github-youmark-pkcs8-dev",
        ],
        module: "github.com/rclone/rclone",
        main: Main::Package("."),
        edited: ("fs/fspath/path.go", "func Parse("),
    },
];

pub(super) struct Checkout<'a> {
    tools: &'a Tools,
    gopath: PathBuf,
    module: PathBuf,
    has_c: bool,
    pub scratch: TempDir,
}

impl<'a> Checkout<'a> {
    /// Only gc's runtime has been built.
    pub(super) fn new(tools: &'a Tools, program: &Program) -> Result<Self> {
        let gopath = debian_gopath(program.name, program.packages)?;
        let (module, has_c) = (gopath.join("src").join(program.module), program.name == WITH_C.name);
        if has_c {
            tools.provide_c()?;
            let has_sqlite = || text(tools.command("pkg-config").arg("sqlite3")).is_ok();
            provide("SQLite", has_sqlite, &[&|_| apt("libsqlite3-dev")])?;
        }
        let own = Self { tools, module, gopath, has_c, scratch: tempfile::tempdir()? };
        text(own.command("go".as_ref()).arg("build").args(WITHOUT_DWARF).arg("runtime"))?;
        Ok(own)
    }

    pub(super) fn command(&self, program: &Path) -> Command {
        let mut command = self.tools.command(program);
        command.env("GOCACHE", self.scratch.path().join("go")).env("INGOT_CACHE", self.scratch.path().join("ingot"));
        command.env("GOPATH", &self.gopath).env("GO111MODULE", "off").current_dir(&self.module);
        if self.has_c {
            command.envs([("CGO_ENABLED", "1"), ("CC", "gcc"), ("GOFLAGS", "-tags=libsqlite3")]);
        }
        command
    }

    /// What to build.
    pub(super) fn main(&self, program: &Program) -> Result<PathBuf> {
        match program.main {
            Main::Package(name) => Ok(name.into()),
            Main::Written(text) => {
                let path = self.scratch.path().join("main.go");
                fs::write(&path, text)?;
                Ok(path)
            }
        }
    }

    pub(super) fn editor(&self, (file, header): Function) -> Result<Editor> {
        let path = self.module.join(file);
        let original = fs::read_to_string(&path)?;
        let start = original.find(header).context("the function to edit is gone")?;
        let body = start + original[start..].find("{\n").context("the function has no body")? + 2;
        Ok(Editor { path, original, body })
    }
}

/// It puts the file's text back when it is dropped.
pub(super) struct Editor {
    path: PathBuf,
    original: String,
    body: usize,
}

impl Editor {
    /// Starts the function with these lines.
    pub(super) fn insert(&self, lines: &str) -> Result<()> {
        Ok(fs::write(&self.path, [&self.original[..self.body], lines, &self.original[self.body..]].concat())?)
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        _ = self.insert("");
    }
}
