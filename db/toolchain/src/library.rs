//! The small library that stands in for Go's where none is installed.

use std::path::Path;

use crate::listed::Listed;

/// No such folder exists; it gives the library's files paths to be known by.
const ROOT: &str = "/ingot-library";

macro_rules! library {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_bytes!(concat!("../library/", $path)))),*]
    };
}

const FILES: &[(&str, &[u8])] =
    library!["encoding/binary/binary.go", "math/math.go", "math/bits/bits.go", "sync/atomic/atomic.go"];

pub fn read(path: &Path) -> Option<&'static [u8]> {
    let name = path.strip_prefix(ROOT).ok()?;
    FILES.iter().find(|file| name == Path::new(file.0)).map(|file| file.1)
}

pub(super) fn find(path: &str) -> Listed {
    let go_files: Vec<_> =
        FILES.iter().filter(|file| folder(file.0) == path).map(|file| Path::new(ROOT).join(file.0)).collect();
    if go_files.is_empty() && path != "unsafe" {
        let mut known: Vec<&str> = FILES.iter().map(|file| folder(file.0)).collect();
        known.dedup();
        let known = known.join(", ");
        return Listed::missing(
            path,
            format!("no Go is on PATH, and the embedded library has only {known} and unsafe"),
        );
    }
    Listed {
        import_path: path.into(),
        name: path.rsplit('/').next().unwrap_or(path).into(),
        dir: Path::new(ROOT).join(path),
        standard: true,
        go_files,
        ..Listed::default()
    }
}

fn folder(file: &str) -> &str {
    file.rsplit_once('/').map_or("", |(folder, _)| folder)
}
