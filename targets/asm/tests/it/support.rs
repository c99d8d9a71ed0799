//! Assembles with ingot and with `go tool asm`, and says where the two differ.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use ingot_abi::Release;
use ingot_asm::{Code, Dialect, File, Options, Source};

pub(crate) static GOROOT: LazyLock<PathBuf> = LazyLock::new(|| go_env("GOROOT").into());
pub(crate) static GOROOT_1_27: LazyLock<PathBuf> = LazyLock::new(|| {
    std::env::var_os("GOROOT_1_27").expect("GOROOT_1_27 is not set: `cargo xtask test` sets it").into()
});
pub(crate) static RELEASE: LazyLock<&Release> = LazyLock::new(|| Release::of(&go_env("GOVERSION")).unwrap());
static ASSEMBLER: LazyLock<PathBuf> = LazyLock::new(|| Path::new(&go_env("GOTOOLDIR")).join("asm"));

fn go_env(name: &str) -> String {
    let output = Command::new("go").args(["env", name]).output().expect("these tests need Go on PATH");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

pub(crate) fn seeded() -> fastrand::Rng {
    fastrand::Rng::with_seed(std::env::var("INGOT_SEED").map_or(1, |seed| seed.parse().unwrap()))
}

/// Runs the `count` tests that `filter` picks again, with that release for `go`.
pub(crate) fn pass_with_go_1_27(filter: &[&str], count: usize) {
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(filter).args(["--skip", "go_1_27"]).env("PATH", GOROOT_1_27.join("bin")).env("GOROOT", &*GOROOT_1_27);
    let report = String::from_utf8(again.output().unwrap().stdout).unwrap();
    assert!(report.contains(&format!("test result: ok. {count} passed")), "{report}");
}

/// An architecture, and the variable and value of its variant.
#[derive(Clone, Copy)]
pub(crate) struct Target(pub &'static str, pub &'static str, pub &'static str);

pub(crate) const AMD64: Target = Target("amd64", "GOAMD64", "v1");
pub(crate) const ARM64: Target = Target("arm64", "GOARM64", "v8.0");
pub(crate) const MIPS64: Target = Target("mips64", "GOMIPS64", "hardfloat");
pub(crate) const MIPS: Target = Target("mips", "GOMIPS", "hardfloat");
pub(crate) const LOONG64: Target = Target("loong64", "GOLOONG64", "");
pub(crate) const RISCV64: Target = Target("riscv64", "GORISCV64", "rva20u64");
pub(crate) const PPC64LE: Target = Target("ppc64le", "GOPPC64", "power8");
pub(crate) const S390X: Target = Target("s390x", "GOS390X", "");

impl Target {
    fn macros(self) -> Vec<String> {
        vec!["GOOS_linux".into(), format!("GOARCH_{}", self.0), format!("{}_{}", self.1, self.2.replace('.', "_"))]
    }

    pub(crate) fn command(self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.envs([("GOOS", "linux"), ("GOARCH", self.0), (self.1, self.2), ("CGO_ENABLED", "0"), ("GOFLAGS", "")]);
        command
    }
}

pub(crate) struct Assembled {
    pub file: File,
    pub codes: Vec<Code>,
}

impl Assembled {
    pub(crate) fn of(text: &str, target: Target) -> Self {
        let source = Source { path: "case.s".into(), text: text.as_bytes().into() };
        Self::new(source, "p", target, &[], &mut ingot_asm::builtin_header)
    }

    pub(crate) fn new(
        source: Source,
        prefix: &str,
        target: Target,
        more_macros: &[String],
        include: &mut dyn FnMut(&str) -> Option<Source>,
    ) -> Self {
        let dialect = Dialect::new("linux", target.0, target.2, *RELEASE).unwrap();
        let defined = [&target.macros(), more_macros].concat();
        let file = ingot_asm::parse(source, &Options { dialect, prefix, defined: &defined }, include);
        let codes = file.functions.iter().map(|function| ingot_asm::assemble(&function.text)).collect();
        Self { file, codes }
    }

    /// Each as `line: message`.
    pub(crate) fn errors(&self) -> Vec<String> {
        let of_code = self.file.functions.iter().zip(&self.codes).flat_map(|(function, code)| function.errors(code));
        self.file
            .malformations
            .iter()
            .chain(&self.file.errors)
            .cloned()
            .chain(of_code)
            .map(|it| format!("{}: {}", it.origin.line, it.message))
            .collect()
    }

    pub(crate) fn bytes_by_line(&self) -> HashMap<u32, String> {
        let mut lines: HashMap<u32, String> = HashMap::new();
        for (function, code) in self.file.functions.iter().zip(&self.codes) {
            for row in &code.rows {
                let digits =
                    code.bytes[row.offset as usize..][..row.size as usize].iter().map(|it| format!("{it:02x}"));
                lines.entry(function.origins[row.statement].line).or_default().extend(digits);
            }
        }
        lines
    }
}

pub(crate) fn read(path: &Path) -> Option<Source> {
    Some(Source { text: std::fs::read(path).ok()?.into(), path: path.into() })
}

/// The file at `path`, in the package `prefix`. `go_asm` stands for `go_asm.h`.
pub(crate) fn with_ingot(path: &Path, prefix: &str, target: Target, go_asm: &str, macros: &[String]) -> Assembled {
    let mut include = |name: &str| match name {
        "go_asm.h" => Some(Source { path: name.into(), text: go_asm.as_bytes().into() }),
        _ => read(&path.with_file_name(name)).or_else(|| read(&GOROOT.join("pkg/include").join(name))),
    };
    Assembled::new(read(path).unwrap(), prefix, target, macros, &mut include)
}

pub(crate) fn agrees_on_text(target: Target, text: &str) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("case.s");
    std::fs::write(&path, text).unwrap();
    assert_eq!(differences(&path, "example.com/p", target, ""), [""; 0], "on {}", target.0);
}

/// Nothing if both assemblers make the same symbols, bytes, relocations and tables.
pub(crate) fn differences(path: &Path, prefix: &str, target: Target, go_asm: &str) -> Vec<String> {
    let scratch = tempfile::tempdir().unwrap();
    std::fs::write(scratch.path().join("go_asm.h"), go_asm).unwrap();
    let mut command = target.command(&*ASSEMBLER);
    // Only then does it write `$GOROOT` in file names.
    command.env("GOROOT", &*GOROOT);
    command.args(["-p", prefix, "-I"]).arg(scratch.path()).arg("-I").arg(GOROOT.join("pkg/include"));
    command.args(target.macros().iter().map(|name| format!("-D={name}"))).arg("-o").arg(scratch.path().join("o"));
    let output = command.arg(path).current_dir(path.parent().unwrap()).output().unwrap();
    assert!(output.status.success(), "go tool asm refuses {}: {output:?}", path.display());
    let theirs = std::fs::read(scratch.path().join("o")).unwrap();
    // ingot links nothing for 32-bit mips, whose objects differ from those of mips64 only in the header.
    let theirs = match target.0 {
        "mips" | "mipsle" => [b"go object linux mips64", &theirs["go object linux mips".len()..]].concat(),
        _ => theirs,
    };
    let header = String::from_utf8_lossy(theirs.split(|&byte| byte == b'\n').next().unwrap());

    let experiments = header.split_once(" X:").filter(|_| ingot_abi::names::assembly_sees_experiments(prefix));
    let macros: Vec<String> =
        experiments.iter().flat_map(|it| it.1.split(',')).map(|name| format!("GOEXPERIMENT_{name}")).collect();
    let assembled = with_ingot(path, prefix, target, go_asm, &macros);
    let errors = assembled.errors();
    if !errors.is_empty() {
        return errors.iter().map(|error| format!("{}:{error}", path.display())).collect();
    }
    let codes: Vec<&Code> = assembled.codes.iter().collect();
    let reported = |path: &Path| match path.strip_prefix(&*GOROOT) {
        Ok(rest) => format!("$GOROOT/{}", rest.display()),
        Err(_) => path.display().to_string(),
    };
    let ours = ingot_asm::object(&assembled.file, &codes, &header, &reported).unwrap();
    let [ours, theirs] = [&ours, &theirs].map(|object| ingot_link::described::dump(object).unwrap());
    let [our_names, their_names] = [&ours, &theirs].map(|all| all.iter().map(|it| &it.0).collect::<BTreeSet<_>>());
    if let Some(name) = our_names.symmetric_difference(&their_names).next() {
        return vec![format!("{}: only one assembler defines {name}", path.display())];
    }
    let describe = |((name, ours), (_, theirs)): (&(String, String), &(String, String))| {
        let (ours, theirs) = ours.lines().chain([""]).zip(theirs.lines().chain([""])).find(|(a, b)| a != b)?;
        Some(format!("{}: {name}{}\n  ingot: {ours}\n  go:    {theirs}", path.display(), place(&assembled, name, ours)))
    };
    ours.iter().zip(&theirs).filter_map(describe).collect()
}

/// The instruction that a line of bytes in a dump belongs to.
fn place(assembled: &Assembled, name: &str, bytes: &str) -> String {
    let find = || {
        let offset = u32::from_str_radix(bytes.strip_prefix("0x")?.split_once(':')?.0, 16).ok()?;
        let mut all = assembled.file.functions.iter().zip(&assembled.codes);
        let (function, code) =
            all.find(|it| name.rsplit_once('<').is_some_and(|name| it.0.text.symbol().name == name.0))?;
        let row = code.rows.iter().rfind(|row| row.offset <= offset)?;
        Some(format!(", line {}: {}", function.origins[row.statement].line, row.text))
    };
    find().unwrap_or_default()
}
