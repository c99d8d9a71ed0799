//! What a command or an editor has chosen, apart from the packages themselves.

use std::path::{Path, PathBuf};

use crate::target::Target;

/// What decides which package an import path means, and which files it has.
#[derive(Clone, PartialEq, Eq, Hash, Debug, serde::Serialize, serde::Deserialize)]
pub struct Setup {
    pub target: Target,
    pub tags: Vec<String>,
    /// Where `go` runs, which decides the main module. Absolute.
    pub folder: PathBuf,
}

impl Setup {
    /// Import paths mean the same from anywhere in a module, up to a go.work.
    #[doc(hidden)]
    pub fn at_module_root(&self) -> Self {
        let is_root = |folder: &&Path| ["go.mod", "go.work"].iter().any(|name| folder.join(name).is_file());
        Self { folder: self.folder.ancestors().find(is_root).unwrap_or(&self.folder).into(), ..self.clone() }
    }

    #[doc(hidden)]
    pub fn tags_flag(&self) -> Option<String> {
        (!self.tags.is_empty()).then(|| format!("-tags={}", self.tags.join(",")))
    }
}
