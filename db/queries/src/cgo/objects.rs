//! The objects that a package's C, C++ and assembly for the C compiler become.

use std::sync::Arc;

use ingot_toolchain::c::Source;
use ingot_toolchain::{Diagnostic, Key};

use super::{complaints, look, translation, workbench};
use crate::inputs::Db;
use crate::package::{Package, listed};

#[derive(Clone, PartialEq, Eq)]
pub struct Object {
    pub bytes: Arc<[u8]>,
    pub digest: Key,
}

impl Object {
    pub fn new(bytes: Arc<[u8]>) -> Self {
        Self { digest: Key::of_bytes(&bytes), bytes }
    }
}

/// In the order in which they are linked, with the header of the package's exports. None if cgo has failed.
fn sources<'db>(db: &'db dyn Db, package: Package<'db>) -> (Vec<Source<'db>>, &'db [u8]) {
    let (Some(cgo), Some(Ok(translation))) = (&listed(db, package).cgo, translation(db, package)) else {
        return Default::default();
    };
    let generated = translation.translated.c_files().map(|(name, text)| Source::Generated(name, text));
    let own = cgo.c_files.iter().map(|it| Source::C(it)).chain(cgo.cxx_files.iter().map(|it| Source::Cxx(it)));
    (generated.chain(own).collect(), translation.translated.exports())
}

pub fn count(db: &dyn Db, package: Package) -> usize {
    sources(db, package).0.len()
}

/// Runs the compiler only if the disk cache has no object for the files that this one reads.
#[salsa::tracked]
pub fn object<'db>(db: &'db dyn Db, package: Package<'db>, number: usize) -> Result<Object, Vec<Diagnostic>> {
    let ((sources, exports), look) = (sources(db, package), look(db));
    // salsa may ask again for a number that is gone by now.
    let Some(&source) = sources.get(number) else { return Err(Vec::new()) };
    let compiled = workbench(db, package, &look).and_then(|bench| bench.compile(source, exports));
    compiled.map(|bytes| Object::new(bytes.into())).map_err(|failure| complaints::diagnostics(db, package, &failure))
}
