//! The files that the assembler may read for a package.

use std::path::PathBuf;

use rustc_hash::FxHashSet;

use crate::inputs::{Db, File, file};
use crate::package::{Package, listed};

/// Its `.s` files, and all that they include under any condition. A file that is looked for and missing counts too.
#[salsa::tracked(returns(deref))]
pub fn assembly_inputs<'db>(db: &'db dyn Db, package: Package<'db>) -> Vec<File> {
    let listed = listed(db, package);
    let mut inputs: Vec<File> = listed.s_files.iter().map(|name| file(db, &listed.dir.join(name))).collect();
    let shared = db.world().loader.toolchain().ok().flatten().map(|go| go.root().join("pkg/include"));
    let (mut seen, mut scanned) = (FxHashSet::default(), 0);
    while let Some(&input) = inputs.get(scanned) {
        scanned += 1;
        // Whichever file has the line, the name is looked for in the package's folder first.
        for name in included(input.text(db)).filter(|name| seen.insert(name.clone())) {
            let own = file(db, &listed.dir.join(&name));
            inputs.push(own);
            inputs.extend(shared.iter().filter(|_| own.content(db).is_err()).map(|it| file(db, &it.join(&name))));
        }
    }
    inputs
}

/// Each string after the word `include`. Taking too many only costs a look at another file.
fn included(text: &[u8]) -> impl Iterator<Item = PathBuf> {
    memchr::memmem::find_iter(text, "include").filter_map(|at| {
        let line = text[at..].split(|&byte| byte == b'\n').next()?;
        let quoted = &line[memchr::memchr(b'"', line)?..];
        let name = serde_json::Deserializer::from_slice(quoted).into_iter::<String>().next()?.ok()?;
        Some(name.into())
    })
}
