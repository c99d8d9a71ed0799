//! A linked program, and putting it in place.
//!
//! Invariant: the output is the old file or the whole new one, and a device is only ever written to.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ingot_queries::unit::Unit;
use ingot_toolchain::{Failure, Result, scratch_folder};
use tempfile::TempDir;

/// How the files start that `go build` writes for any system: ELF, Mach-O, PE, WebAssembly and archives.
const OUTPUT_MARKS: &[&[u8]] =
    &[b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"MZ\x90\0", b"MZx\0", b"\0asm", b"!<arch>\n"];

/// Whether it is a file that no build has made, such as a script. An empty one has nothing to lose.
fn holds_other_content(path: &Path) -> bool {
    if !fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() > 0) {
        return false;
    }
    let mut start = Vec::new();
    _ = File::open(path).and_then(|file| file.take(8).read_to_end(&mut start));
    !OUTPUT_MARKS.iter().any(|mark| start.starts_with(mark))
}

/// It lies in a temporary folder, which goes when this does.
pub struct Executable {
    path: PathBuf,
    _folder: TempDir,
}

impl Executable {
    /// A place for the unit's program, which does not exist yet.
    pub fn new(unit: &Unit) -> Result<Self> {
        let folder = scratch_folder()?;
        Ok(Self { path: folder.path().join(unit.executable_name()), _folder: folder })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn install(&self, output: &Path) -> Result<()> {
        if holds_other_content(output) {
            return Err(Failure::setup(format!(
                "will not overwrite {}, which is not an executable: remove it, or name another file with -o",
                output.display()
            )));
        }
        copy(&self.path, output).map_err(|error| Failure::io("write", output, &error))?;
        // A library comes with a header.
        let (header, beside) = (header_of(&self.path), output.with_extension("h"));
        match header.exists() && output.is_file() {
            true => copy(&header, &beside).map_err(|error| Failure::io("write", &beside, &error)),
            false => Ok(()),
        }
    }
}

/// Where a build leaves the C header of a library.
pub(crate) fn header_of(library: &Path) -> PathBuf {
    library.with_added_extension("h")
}

fn copy(from: &Path, output: &Path) -> io::Result<()> {
    let mut source = File::open(from)?;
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
    if let Ok(link) = beside.make_in(folder, |name| fs::hard_link(from, name)) {
        return Ok(link.into_temp_path().persist(output)?);
    }
    let mut copy = beside.tempfile_in(folder)?;
    io::copy(&mut source, copy.as_file_mut())?;
    copy.as_file().set_permissions(source.metadata()?.permissions())?;
    // Closed first: a file that is open for writing cannot be run.
    Ok(copy.into_temp_path().persist(output)?)
}
