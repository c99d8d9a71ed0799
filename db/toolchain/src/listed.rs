//! What `go list` says of one package.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::stamp::FolderState;

pub(super) const FIELDS: &str = "-json=ImportPath,Name,Dir,Standard,DepOnly,GoFiles,TestGoFiles,XTestGoFiles,IgnoredGoFiles,\
                      InvalidGoFiles,SFiles,HFiles,SysoFiles,Imports,ImportMap,ForTest,Module,DefaultGODEBUG,Error";

/// A package as `go list` describes it.
#[derive(Clone, PartialEq, Eq, Default, Debug, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Listed {
    pub import_path: String,
    pub name: String,
    pub dir: PathBuf,
    pub standard: bool,
    pub dep_only: bool,
    pub go_files: Vec<PathBuf>,
    pub test_go_files: Vec<PathBuf>,
    pub x_test_go_files: Vec<PathBuf>,
    pub ignored_go_files: Vec<PathBuf>,
    /// Those that `error` is about.
    pub invalid_go_files: Vec<PathBuf>,
    pub s_files: Vec<PathBuf>,
    pub h_files: Vec<PathBuf>,
    pub syso_files: Vec<PathBuf>,
    pub imports: Vec<String>,
    pub import_map: BTreeMap<String, String>,
    pub for_test: String,
    pub module: Option<Module>,
    #[serde(rename = "DefaultGODEBUG")]
    pub godebug: String,
    pub error: Option<ListError>,
    /// Not Go's: added when the listing is made.
    pub state: FolderState,
}

#[derive(Clone, PartialEq, Eq, Default, Debug, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Module {
    pub path: String,
    pub version: String,
    pub sum: String,
    pub go_version: String,
    pub dir: PathBuf,
    pub go_mod: PathBuf,
    pub replace: Option<Box<Module>>,
}

#[derive(Clone, PartialEq, Eq, Default, Debug, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct ListError {
    /// `file:line:column`, or empty.
    pub pos: String,
    pub err: String,
}

impl Listed {
    pub fn missing(path: &str, reason: String) -> Self {
        Self { import_path: path.into(), error: Some(ListError { pos: String::new(), err: reason }), ..Self::default() }
    }

    /// Whether `go` said the same of both.
    pub fn says(&self, other: &Self) -> bool {
        Self { state: other.state.clone(), dep_only: other.dep_only, ..self.clone() } == *other
    }

    pub fn is_current(&self) -> bool {
        self.state.still_holds(&self.dir)
    }
}
