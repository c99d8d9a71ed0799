//! A linked program, and putting it in place.
//!
//! Invariant: the output is the old file or the whole new one, and a device is only ever written to.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::{Failure, Result, Unit};

/// It lies in a temporary folder, which goes when this does.
pub struct Executable {
    path: PathBuf,
    _folder: TempDir,
}

impl Executable {
    /// A place for the unit's program, which does not exist yet.
    pub fn new(unit: &Unit) -> Result<Self> {
        let folder = super::scratch_folder()?;
        Ok(Self { path: folder.path().join(unit.executable_name()), _folder: folder })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn install(&self, output: &Path) -> Result<()> {
        let is_source =
            output.extension().is_some_and(|end| ["go", "s", "mod", "sum", "work"].iter().any(|e| end == *e));
        if is_source && output.is_file() {
            return Err(Failure::setup(format!("will not overwrite the source file {}", output.display())));
        }
        self.copy_to(output).map_err(|error| Failure::io("write", output, &error))
    }

    fn copy_to(&self, output: &Path) -> io::Result<()> {
        let mut source = File::open(&self.path)?;
        if fs::metadata(output).is_ok_and(|existing| !existing.is_file()) {
            return io::copy(&mut source, &mut File::options().write(true).open(output)?).map(drop);
        }
        // Through a symbolic link, it is the file that is replaced.
        let output = fs::canonicalize(output).or_else(|_| std::path::absolute(output))?;
        let folder = output.parent().unwrap_or(&output);
        fs::create_dir_all(folder)?;
        let mut beside = tempfile::Builder::new();
        beside.prefix(".ingot-");
        // Within one file system, a second name spares the copy.
        if let Ok(link) = beside.make_in(folder, |name| fs::hard_link(&self.path, name)) {
            return Ok(link.into_temp_path().persist(output)?);
        }
        let mut copy = beside.tempfile_in(folder)?;
        io::copy(&mut source, copy.as_file_mut())?;
        copy.as_file().set_permissions(source.metadata()?.permissions())?;
        // Closed first: a file that is open for writing cannot be run.
        Ok(copy.into_temp_path().persist(output)?)
    }
}
