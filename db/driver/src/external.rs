//! Has the system's linker, or its archiver, finish a program that has C.

use std::path::{Path, PathBuf};

use ingot_toolchain::c::{CSettings, Program};
use ingot_toolchain::{BuildMode, Failure, Result, output, scratch_folder, write_file};

use crate::host::Host;
use crate::link_flags::LinkFlags;

pub(crate) struct External<'a> {
    pub settings: &'a CSettings,
    pub host: &'a Host,
    pub flags: &'a LinkFlags<'a>,
    /// Where `go` would run the linker, which finds relative paths from there.
    pub folder: &'a Path,
}

impl External<'_> {
    /// `own` is the object with all of Go's code.
    pub(crate) fn finish(&self, own: &[u8], path: &Path) -> Result<()> {
        let scratch = scratch_folder()?;
        let mut objects: Vec<PathBuf> = Vec::new();
        for bytes in std::iter::once(own).chain(self.host.objects.iter().map(|object| &*object.bytes)) {
            let name = if objects.is_empty() { "go.o".into() } else { format!("{:06}.o", objects.len() - 1) };
            write_file(objects.push_mut(scratch.path().join(name)), bytes)?;
        }
        if self.host.mode == BuildMode::Archive {
            let archiver = self.flags.archiver.map(|it| Program::new("archiver", "-extar", it)).transpose()?;
            let mut command = archiver.as_ref().unwrap_or(&self.settings.archiver).command(self.folder)?;
            // Without times and owners, and with an index.
            return output(command.arg("qcsD").arg(path).args(objects)).map(drop);
        }
        self.link(&objects, path)
    }

    fn link(&self, objects: &[PathBuf], path: &Path) -> Result<()> {
        let Self { settings, host, flags, folder } = *self;
        let chosen = flags.linker.map(|it| Program::new("linker", "-extld", it)).transpose()?;
        let usual = if host.has_cxx { &settings.cxx_compiler } else { &settings.c_compiler };
        let mut command = chosen.as_ref().unwrap_or(usual).command(folder)?;
        let of_packages = host.linker_flags.iter().flat_map(|(_, flags)| flags).map(String::as_str);
        let given: Vec<&str> = of_packages.chain(flags.for_linker.iter().copied()).collect();
        let is_static =
            given.iter().any(|flag| flag.trim_start_matches('-').starts_with("static") && !flag.contains("-lib"));
        command.args(match host.mode {
            // The runtime's threads outlive any attempt to unload it.
            BuildMode::SharedLibrary => &["-shared", "-Wl,-z,relro", "-Wl,-z,nodelete", "-Wl,-Bsymbolic"][..],
            BuildMode::PositionIndependent => &["-pie", "-Wl,-z,relro"],
            _ if given.contains(&"-static-pie") || given.contains(&"-pie") => &[],
            _ => &["-no-pie"],
        });
        // Libraries that are loaded later may call what Go exports.
        command.args((!is_static && host.mode != BuildMode::SharedLibrary).then_some("-rdynamic"));
        command.args(flags.strips.then_some("-s")).args(flags.omits_debugging.then_some("-Wl,-S"));
        command.args(flags.loader.map(|loader| format!("-Wl,--dynamic-linker,{loader}")));
        command.args(flags.search_path.map(|folders| format!("-Wl,-rpath,{folders}")));
        command.arg("-pthread").arg("-o").arg(path).args(objects).args(given);
        let named = |library: &String| if library.contains('/') { library.clone() } else { format!("-l:{library}") };
        output(command.args(host.hosting.libraries.iter().map(named)))
            .map(drop)
            .map_err(|failure| self.explain(failure))
    }

    fn explain(&self, Failure { message, .. }: Failure) -> Failure {
        let is_missing = |flag: &&String| {
            let is_whole = |rest: &str| rest.is_empty() || rest.starts_with([':', '\n']);
            flag.starts_with("-l") && message.split(&format!(" find {flag}")).skip(1).any(is_whole)
        };
        let mut packages = self.host.linker_flags.iter();
        match packages.find_map(|(path, flags)| Some((path, flags.iter().find(is_missing)?))) {
            Some((path, flag)) => Failure::setup(format!(
                "{path} needs the library {}, which the linker cannot find: install its development files, or add \
                 -L and their folder to CGO_LDFLAGS",
                &flag[2..]
            )),
            None => Failure::code(format!("cannot link: {message}")),
        }
    }
}
