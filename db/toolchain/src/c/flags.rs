//! One package's flags for the C toolchain: those of the environment, of its `#cgo` lines and of pkg-config.

use std::path::{Path, PathBuf};

use regex::Regex;

use super::allowed::{Exceptions, Tool, is_plain};
use super::program::finish;
use super::step::Look;
use super::{CSettings, words_of};
use crate::failure::{Failure, Result};
use crate::listed::{Cgo, Listed};

const USUAL: &str = "-O2 -g";

#[derive(Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Flags {
    /// These two start with the preprocessor's.
    pub c: Vec<String>,
    pub cxx: Vec<String>,
    pub linker: Vec<String>,
}

impl Flags {
    /// An error if the package asks for one that is not allowed.
    pub fn of(settings: &CSettings, package: &Listed, cgo: &Cgo, look: Look) -> Result<Self> {
        let gather = |name: &str, usual: &str, tool: Tool, own: &[String]| {
            if !package.standard {
                tool.check(own, &format!("#cgo {name}"), &settings.exceptions(name)?)?;
            }
            let variable = format!("CGO_{name}");
            Ok([&words_of(&variable, settings.variable(&variable).unwrap_or(usual))?, own].concat())
        };
        let [found, libraries] = settings.ask_pkg_config(&cgo.cgo_pkg_config, &package.dir, look)?;
        let preprocessor = [gather("CPPFLAGS", "", Tool::Compiler, &cgo.preprocessor_flags)?, found].concat();
        Ok(Self {
            c: [preprocessor.clone(), gather("CFLAGS", USUAL, Tool::Compiler, &cgo.c_flags)?].concat(),
            cxx: [preprocessor, gather("CXXFLAGS", USUAL, Tool::Compiler, &cgo.cxx_flags)?].concat(),
            linker: [gather("LDFLAGS", USUAL, Tool::Linker, &cgo.linker_flags)?, libraries].concat(),
        })
    }
}

impl CSettings {
    /// `name` is such as `CFLAGS`.
    fn exceptions(&self, name: &str) -> Result<Exceptions> {
        let read = |end: &str| {
            let variable = format!("CGO_{name}_{end}");
            let pattern = self.variable(&variable).map(Regex::new).transpose();
            pattern.map_err(|error| Failure::setup(format!("{variable} is no regular expression: {error}")))
        };
        Ok(Exceptions { allowed: read("ALLOW")?, refused: read("DISALLOW")? })
    }

    /// The flags for the compiler, and those for the linker.
    fn ask_pkg_config(&self, words: &[String], folder: &Path, look: Look) -> Result<[Vec<String>; 2]> {
        let (flags, names): (Vec<String>, Vec<String>) =
            words.iter().filter(|&word| word != "--").cloned().partition(|word| word.starts_with("--"));
        if names.is_empty() {
            return Ok(Default::default());
        }
        if let Some(name) = names.iter().find(|name| !is_plain(name)) {
            return Err(Failure::code(format!("invalid pkg-config package name: {name}")));
        }
        Tool::PkgConfig.check(&flags, "pkg-config", &Exceptions::default())?;
        for searched in self.pkg_config_folders(folder)? {
            for name in &names {
                look(&folder.join(&searched).join(format!("{name}.pc")));
            }
        }
        let ask = |question: &str, name: &str, tool: Tool| {
            let done = finish(self.pkg_config.command(folder)?.arg(question).args(&flags).arg("--").args(&names))?;
            let answer = shlex::split(&String::from_utf8_lossy(&done.stdout)).filter(|_| done.status.success());
            let answer = answer.ok_or_else(|| {
                let (names, words) = (names.join(" "), String::from_utf8_lossy(&done.stderr));
                let remedy = "install the library's development files, or add their folder to PKG_CONFIG_PATH";
                Failure::setup(format!("pkg-config fails for {names}: {remedy}\n{}", words.trim()))
            })?;
            tool.check(&answer, &format!("pkg-config {question}"), &self.exceptions(name)?).map(|()| answer)
        };
        Ok([ask("--cflags", "CFLAGS", Tool::Compiler)?, ask("--libs", "LDFLAGS", Tool::Linker)?])
    }

    fn pkg_config_folders(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let usual = finish(self.pkg_config.command(folder)?.args(["--variable=pc_path", "pkg-config"]))?.stdout;
        let usual = String::from_utf8_lossy(&usual);
        let lists = [self.variable("PKG_CONFIG_PATH"), self.variable("PKG_CONFIG_LIBDIR").or(Some(usual.trim()))];
        Ok(lists.into_iter().flatten().flat_map(std::env::split_paths).collect())
    }
}
