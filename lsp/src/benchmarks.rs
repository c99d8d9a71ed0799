//! Runs one benchmark, for a profile or a comparison, in a process of its own. It sees only what is saved.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ingot_db::{Compiler, Declaration, Failure, Result};

use crate::context::{Context, Document};

pub(crate) fn is_benchmark(document: &Document, declaration: &Declaration) -> bool {
    let rest = declaration.name.strip_prefix("Benchmark").filter(|_| declaration.is_function);
    document.path.as_os_str().as_encoded_bytes().ends_with(b"_test.go")
        && rest.is_some_and(|rest| !rest.starts_with(char::is_lowercase) && !rest.contains('.'))
}

pub(crate) struct Run {
    command: Command,
    /// What to add to the result, if some open file differs from the disk.
    pub caveat: &'static str,
}

impl Run {
    /// Writes the profile, with its executable beside it.
    pub(crate) fn profile(cx: &Context, document: &Document, name: &str, output: &Path) -> Result<Self> {
        let folder = output.with_file_name("");
        let mut run = Self::new(cx, document, name, "test", cx.session.settings.compilers[0])?;
        run.command.args(["-run=^$", "-vet=off", "-pgo=off", "-cpuprofile"]).arg(output).arg("-o").arg(folder);
        Ok(run)
    }

    pub(crate) fn comparison(cx: &Context, document: &Document, name: &str, against: &str) -> Result<Self> {
        let mut run = Self::new(cx, document, name, "bench", Compiler::Ingot)?;
        run.command.arg(format!("--against={against}"));
        Ok(run)
    }

    fn new(cx: &Context, document: &Document, name: &str, verb: &str, compiler: Compiler) -> Result<Self> {
        if !cx.db.declarations(&document.path).iter().any(|it| it.name == name && is_benchmark(document, it)) {
            return Err(Failure::setup(format!("this file has no benchmark called {name}")));
        }
        let (settings, target) = (&cx.session.settings, cx.units(&document.path)?[0].target());
        let mut command = match compiler {
            Compiler::Gc => cx.db.toolchain()?.go(target),
            Compiler::Ingot => {
                Command::new(std::env::current_exe().map_err(|it| Failure::io("find", "ingot".as_ref(), &it))?)
            }
        };
        let folder: PathBuf = document.path.parent().unwrap_or(&document.path).into();
        command.arg(verb).arg(format!("-bench=^{name}$")).current_dir(&folder).env("PWD", &folder);
        command.args((!settings.tags.is_empty()).then(|| format!("-tags={}", settings.tags.join(","))));
        if compiler == Compiler::Ingot {
            command.arg(format!("--target={target}")).env("INGOT_FALLBACK", "off").env("NO_COLOR", "1");
            command.args(cx.session.rule_folders.iter().flat_map(|folder| ["--rules".as_ref(), folder.as_os_str()]));
        }
        let is_unsaved = |open: &Document| !std::fs::read(&open.path).is_ok_and(|saved| saved == open.text.as_bytes());
        let caveat = if cx.session.open.values().any(is_unsaved) { " (without unsaved edits)" } else { "" };
        Ok(Self { command, caveat })
    }

    /// Gives what it printed.
    pub(crate) fn finish(mut self) -> Result<String> {
        ingot_db::system::end_with_parent(&mut self.command);
        let done = self.command.stdin(Stdio::null()).output();
        let done = done.map_err(|error| Failure::io("run", self.command.get_program().as_ref(), &error))?;
        let [printed, said] = [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        match done.status.success() {
            true => Ok(printed.into_owned()),
            false => Err(Failure::code(format!("the benchmark failed: {:.600}", format!("{said}{printed}").trim()))),
        }
    }
}
