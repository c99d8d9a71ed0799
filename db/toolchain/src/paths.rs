//! Paths and temporary files.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::failure::{Failure, Result};
use crate::settings::user_setting;

/// Removes `.` and `..`, so that each file has one path.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            std::path::Component::ParentDir => _ = normal.pop(),
            _ => normal.push(part),
        }
    }
    normal
}

pub fn scratch_folder() -> Result<TempDir> {
    // Programs run from here, and people set GOTMPDIR where /tmp forbids that.
    let parent = user_setting("GOTMPDIR").map_or_else(std::env::temp_dir, PathBuf::from);
    let folder = std::path::absolute(&parent).and_then(|it| tempfile::Builder::new().prefix("ingot-").tempdir_in(it));
    folder.map_err(|error| Failure::io("make a folder in", &parent, &error))
}

pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    std::fs::write(path, bytes).map_err(|error| Failure::io("write", path, &error))
}
