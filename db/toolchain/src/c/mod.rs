//! The system's C toolchain, and `go tool cgo`: what a package's C is built with, and each step of that.

mod allowed;
mod flags;
mod program;
mod step;
mod translate;

use std::collections::BTreeMap;

pub use self::flags::Flags;
pub use self::program::Program;
pub use self::step::{Look, Source, Workbench};
pub use self::translate::Translated;
use crate::failure::{Failure, Result};
use crate::flags::split_words;
use crate::settings::{Answer, user_setting};

/// The user may set each, and let more through with its `_ALLOW`, or less with its `_DISALLOW`.
const FLAG_VARIABLES: [&str; 4] = ["CGO_CPPFLAGS", "CGO_CFLAGS", "CGO_CXXFLAGS", "CGO_LDFLAGS"];
/// The compiler and pkg-config read these by themselves.
const SEARCH_VARIABLES: [&str; 7] = [
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "PKG_CONFIG_PATH",
    "PKG_CONFIG_LIBDIR",
    "PKG_CONFIG_SYSROOT_DIR",
];

/// What the environment says of C.
#[derive(PartialEq, Hash)]
pub struct CSettings {
    pub c_compiler: Program,
    pub cxx_compiler: Program,
    pub archiver: Program,
    pkg_config: Program,
    /// Those that are set.
    variables: BTreeMap<String, String>,
}

impl CSettings {
    /// `go env` would run the compiler if it were asked for the flags.
    pub(crate) fn new(answer: &Answer) -> Result<Self> {
        let of_flags =
            FLAG_VARIABLES.iter().flat_map(|name| ["", "_ALLOW", "_DISALLOW"].map(|end| [name, end].concat()));
        let names = of_flags.chain(SEARCH_VARIABLES.map(str::to_owned));
        let pkg_config = user_setting("PKG_CONFIG").unwrap_or_else(|| "pkg-config".into());
        Ok(Self {
            c_compiler: Program::new("C compiler", "CC", answer.get("CC"))?,
            cxx_compiler: Program::new("C++ compiler", "CXX", answer.get("CXX"))?,
            archiver: Program::new("archiver", "AR", answer.get("AR"))?,
            pkg_config: Program::new("program", "PKG_CONFIG", &pkg_config)?,
            variables: names.filter_map(|name| Some((name.clone(), user_setting(&name)?))).collect(),
        })
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    /// What a program's build information says of them.
    pub fn flag_variables(&self) -> impl Iterator<Item = (&str, &str)> {
        FLAG_VARIABLES.into_iter().map(|name| (name, self.variable(name).unwrap_or_default()))
    }
}

fn words_of(name: &str, value: &str) -> Result<Vec<String>> {
    let words = split_words(value).map_err(|failure| Failure::setup(format!("in {name}, {failure}")))?;
    Ok(words.into_iter().map(str::to_owned).collect())
}
