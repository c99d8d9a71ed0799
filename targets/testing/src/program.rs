//! Links compiled functions with a driver that gc compiles, and runs the program.
//!
//! The functions and data make up package `main`. The driver reaches them, and supplies `main.main`, by linkname.

use std::path::Path;
use std::process::Command;

use ingot_link::{Archive, Import, Library, Object, Package, Settings, SourceMap, link};
use ingot_ssa::{Data, DataFlags, DataReloc, DataRelocKind, Function, Pos, Section, Symbol, SymbolKind};
use ingot_targets::{Code, Family, Options, Selector, Target, encode, select};
use tempfile::TempDir;

pub fn compile(functions: impl IntoIterator<Item = Function>, target: &'static dyn Target) -> Vec<Code> {
    let selector = Selector::new(target, target.rules().1).unwrap_or_else(|error| panic!("{error}"));
    let options = Options { verify: true, poll: &|| {} };
    let compile = |function: Function| {
        let code =
            select(function.clone(), &selector, &options).and_then(|selected| encode(&selected, target, &options));
        code.unwrap_or_else(|fault| panic!("{fault}\n{}", ingot_ssa::print(&function, selector.ops())))
    };
    functions.into_iter().map(compile).collect()
}

/// Data that holds the addresses of `targets`, outside the collector's sight.
pub fn addresses(name: &str, section: Section, targets: &[Symbol]) -> Data {
    let reloc = |(offset, &target)| DataReloc { offset, kind: DataRelocKind::Address, target, addend: 0 };
    Data {
        symbol: Symbol::external(name, SymbolKind::Variable),
        section,
        flags: DataFlags::empty(),
        size: 8 * targets.len() as u64,
        align: 8,
        bytes: Vec::new(),
        relocs: (0..).step_by(8).zip(targets).map(reloc).collect(),
        go_type: None,
    }
}

/// Each inline frame has a file of its own, and a node's number is its line.
struct NodesAsLines;

impl SourceMap for NodesAsLines {
    fn place(&self, pos: Pos) -> (&str, u32) {
        (["/own.go", "/first.go", "/second.go"][pos.frame as usize], pos.node)
    }

    fn start_line(&self, _frame: u32) -> u32 {
        1
    }
}

pub struct Driver {
    family: &'static Family,
    level: usize,
    folder: TempDir,
    pub archive: Archive,
}

impl Driver {
    /// `source` may import `runtime` and `unsafe`, and must need no initialization.
    pub fn new(family: &'static Family, level: usize, source: &str) -> Self {
        let mut driver = Self { family, level, folder: tempfile::tempdir().unwrap(), archive: Archive::default() };
        let runtime = driver.tool("go", &["list", "-export", "-deps", "-f", PACKAGE_FILE, "runtime"]);
        driver.write("importcfg", format!("{runtime}packagefile driver=driver.a\n").as_bytes());
        driver.write("driver.go", source.as_bytes());
        driver
            .tool("go", &["tool", "compile", "-p=driver", "-importcfg=importcfg", "-pack", "-o=driver.a", "driver.go"]);
        driver.archive = Archive::parse(&std::fs::read(driver.folder.path().join("driver.a")).unwrap()).unwrap();
        driver
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        std::fs::write(self.folder.path().join(name), bytes).unwrap();
    }

    fn tool(&self, program: &str, arguments: &[&str]) -> String {
        tool(self.folder.path(), self.family.arch, program, arguments)
    }

    pub fn main_archive(&self, functions: &[Code], data: &[Data]) -> Result<Vec<u8>, ingot_link::Error> {
        let gc_itab = |name: &str| self.archive.itabs.iter().find(|itab| itab.0 == name).map(|itab| itab.1);
        let imports = &[Import { path: "driver".to_owned(), fingerprint: self.archive.fingerprint }];
        let mut object =
            Object::new(Package { header: &self.archive.header, is_main: true, imports, gc_itab: &gc_itab })?;
        functions.iter().try_for_each(|code| object.add_function(code, &NodesAsLines))?;
        data.iter().try_for_each(|data| object.add_data(data))?;
        object.finish(&[])
    }

    /// What the program prints, which must not depend on whose linker made it.
    pub fn run(&self, functions: &[Code], data: &[Data]) -> String {
        self.write("main.a", &self.main_archive(functions, data).unwrap());
        self.tool("go", &["tool", "link", "-w", "-importcfg=importcfg", "-o=program", "main.a"]);
        let output = execute(
            self.folder.path(),
            self.family,
            self.level,
            &std::fs::read(self.folder.path().join("program")).unwrap(),
        );

        let importcfg = std::fs::read_to_string(self.folder.path().join("importcfg")).unwrap();
        let libraries = libraries(self.folder.path(), &format!("{importcfg}packagefile main=main.a"));
        let own = link(&libraries.iter().collect::<Vec<_>>(), &Settings::default()).unwrap();
        assert!(
            execute(self.folder.path(), self.family, self.level, &own) == output,
            "the two linkers' programs differ"
        );
        output
    }
}

/// Makes `go list -export -deps -f` print the lines of an importcfg.
pub const PACKAGE_FILE: &str = "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}";

pub fn libraries(folder: &Path, importcfg: &str) -> Vec<Library> {
    let packages = importcfg.lines().filter_map(|line| line.strip_prefix("packagefile ")?.split_once('='));
    packages.map(|(path, file)| Library::parse(path, &std::fs::read(folder.join(file)).unwrap()).unwrap()).collect()
}

/// All that a tool prints, run for this architecture. It must succeed.
pub fn tool(folder: &Path, arch: &str, program: &str, arguments: &[&str]) -> String {
    let mut command = Command::new(program);
    command.args(arguments).envs([("GOARCH", arch), ("CGO_ENABLED", "0"), ("GODEBUG", "clobberfree=1")]);
    let output = command.current_dir(folder).output().unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{program} {arguments:?}: {text}");
    text
}

/// Puts an executable in `folder` as `program`, and gives what it prints, under qemu if need be.
pub fn execute(folder: &Path, family: &Family, level: usize, executable: &[u8]) -> String {
    // A file that this process wrote cannot be run while another test's child still holds it open.
    std::fs::write(folder.join("bytes"), executable).unwrap();
    tool(folder, family.arch, "install", &["bytes", "program"]);
    let cpu = family.variants[level].emulated_cpu.map(|cpu| format!("QEMU_CPU={cpu}"));
    let words: Vec<String> = cpu.into_iter().chain(family.emulator()).chain(["./program".to_owned()]).collect();
    tool(folder, family.arch, "env", &words.iter().map(String::as_str).collect::<Vec<_>>())
}
