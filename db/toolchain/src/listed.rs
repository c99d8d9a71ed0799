//! What `go list` says of one package.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::stamp::FolderState;

pub(super) const FIELDS: &str = "-json=ImportPath,Name,Dir,Standard,DepOnly,GoFiles,TestGoFiles,XTestGoFiles,IgnoredGoFiles,\
                      InvalidGoFiles,SFiles,HFiles,SysoFiles,Imports,ImportMap,ForTest,Module,DefaultGODEBUG,Error,\
                      CgoFiles,CFiles,CXXFiles,MFiles,FFiles,SwigFiles,SwigCXXFiles,\
                      CgoCPPFLAGS,CgoCFLAGS,CgoCXXFLAGS,CgoLDFLAGS,CgoPkgConfig";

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
    /// Not Go's either: its fields, if there are files that import "C". Those are in `go_files` too.
    pub cgo: Option<Box<Cgo>>,
}

/// What `go list` says of a package's C.
#[derive(Clone, PartialEq, Eq, Default, Debug, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Cgo {
    pub cgo_files: Vec<PathBuf>,
    /// With the assembly that is the C compiler's.
    pub c_files: Vec<PathBuf>,
    #[serde(rename = "CXXFiles")]
    pub cxx_files: Vec<PathBuf>,
    pub m_files: Vec<PathBuf>,
    pub f_files: Vec<PathBuf>,
    pub swig_files: Vec<PathBuf>,
    #[serde(rename = "SwigCXXFiles")]
    pub swig_cxx_files: Vec<PathBuf>,
    #[serde(rename = "CgoCPPFLAGS")]
    pub preprocessor_flags: Vec<String>,
    #[serde(rename = "CgoCFLAGS")]
    pub c_flags: Vec<String>,
    #[serde(rename = "CgoCXXFLAGS")]
    pub cxx_flags: Vec<String>,
    #[serde(rename = "CgoLDFLAGS")]
    pub linker_flags: Vec<String>,
    pub cgo_pkg_config: Vec<String>,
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

    /// Takes in the other half of `go`'s answer.
    pub(super) fn with_c(mut self, mut cgo: Cgo) -> Self {
        if cgo.cgo_files.is_empty() && cgo.swig_files.is_empty() && cgo.swig_cxx_files.is_empty() {
            return self;
        }
        let is_support = self.import_path == ingot_abi::cgo::SUPPORT;
        let is_for_c = |name: &mut PathBuf| !is_support || name.as_os_str().as_encoded_bytes().starts_with(b"gcc_");
        cgo.c_files.extend(self.s_files.extract_if(.., is_for_c));
        self.go_files.extend_from_slice(&cgo.cgo_files);
        self.imports.retain(|path| path != ingot_abi::cgo::IMPORT);
        self.imports.extend(self.generated_imports().iter().map(|&path| path.into()));
        Self { cgo: Some(cgo.into()), ..self }
    }

    /// What the code that cgo generates for it may import. The runtime's own packages must not lead back to themselves.
    pub(super) fn generated_imports(&self) -> &'static [&'static str] {
        match self.import_path.as_str() {
            ingot_abi::cgo::SUPPORT => &[],
            ingot_abi::race::PACKAGE => &[ingot_abi::cgo::SUPPORT],
            _ => &[ingot_abi::cgo::SUPPORT, "syscall"],
        }
    }

    /// Whether `go` said the same of both.
    pub fn says(&self, other: &Self) -> bool {
        Self { state: other.state.clone(), dep_only: other.dep_only, ..self.clone() } == *other
    }

    pub fn is_current(&self) -> bool {
        self.state.still_holds(&self.dir)
    }
}
