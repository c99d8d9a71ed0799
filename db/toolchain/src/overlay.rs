//! `-overlay`: files whose content comes from elsewhere.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::failure::{Failure, Result};
use crate::go::current_folder;
use crate::listing::digest;
use crate::paths::normalize;

#[derive(Default, PartialEq)]
pub struct Overlay {
    /// `go` itself leaves out the files that are deleted.
    replaced: BTreeMap<PathBuf, PathBuf>,
    /// Of the description, and of all contents.
    pub(crate) digest: u64,
}

impl Overlay {
    pub(crate) fn read(file: &Path) -> Result<Self> {
        #[derive(serde::Deserialize)]
        struct Description {
            #[serde(rename = "Replace", alias = "replace", default)]
            replace: BTreeMap<PathBuf, PathBuf>,
        }
        let text = std::fs::read(file).map_err(|error| Failure::io("read the -overlay", file, &error))?;
        let Description { replace } = serde_json::from_slice(&text)
            .map_err(|error| Failure::setup(format!("cannot understand the overlay {}: {error}", file.display())))?;
        let (folder, mut overlay) = (current_folder()?, Self { digest: digest(file), ..Self::default() });
        for (name, content) in replace {
            let (path, is_deleted) = (normalize(&folder.join(&name)), content.as_os_str().is_empty());
            let is = |endings: &[&str]| path.extension().is_some_and(|end| endings.iter().any(|it| end == *it));
            // The assembler, and the search for files to embed, read the disk for themselves.
            if is(&["s", "h"]) || !is(&["go", "mod", "sum", "work"]) && (is_deleted || !path.is_file()) {
                let lack = format!("ingot's overlays only change Go code and existing data, not {}", name.display());
                return Err(Failure::lacking(lack, "put it on disk"));
            }
            if !is_deleted {
                overlay.digest = overlay.digest.rotate_left(1) ^ digest(&folder.join(&content));
                overlay.replaced.insert(path, folder.join(content));
            }
        }
        Ok(overlay)
    }

    pub fn is_empty(&self) -> bool {
        self.digest == 0
    }

    /// The file that holds the content of the one at `path`.
    pub fn source<'a>(&'a self, path: &'a Path) -> &'a Path {
        self.replaced.get(path).map_or(path, PathBuf::as_path)
    }
}
