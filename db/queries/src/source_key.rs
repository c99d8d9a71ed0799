//! Digests of a package's own inputs, for the keys of its object.

use ingot_syntax::DeclKind;
use ingot_toolchain::Key;

use crate::cgo;
use crate::imports::{file_scope, imports};
use crate::includes::assembly_inputs;
use crate::index::index;
use crate::inputs::{Db, file, file_key};
use crate::package::{Package, embedded, files, listed, trimmed_folder};
use crate::syntax::{outline, tree};
use crate::types::chunk;
use crate::view::Decl;

/// A digest of all that the package itself brings to its object. It reads the very inputs that are compiled.
#[salsa::tracked(returns(copy))]
pub fn source_key<'db>(db: &'db dyn Db, package: Package<'db>) -> Key {
    let listed = listed(db, package);
    let mut inputs = [files(db, package), assembly_inputs(db, package)].concat();
    inputs.extend(listed.syso_files.iter().map(|name| file(db, &listed.dir.join(name))));
    // An object in the cache spares its package the checks, so whatever would fail one must change the key.
    inputs.extend(cgo::demanded(db, package));
    let mut matches = Vec::new();
    let mentions_embed = |&file: &_| outline(db, file).directives.iter().any(|directive| directive.verb == "embed");
    if imports(db, package).contains(&"embed".into()) && files(db, package).iter().any(mentions_embed) {
        let variables = index(db, package).decls.iter().filter(|key| key.kind == DeclKind::Var);
        let trees = variables.filter_map(|&key| Some(tree(db, chunk(db, Decl::new(db, package.config(db), key))?)));
        for pattern in trees.flat_map(|tree| &tree.embeds).flat_map(|embed| &embed.patterns) {
            let names = embedded(db, package, pattern.into()).as_ref().ok();
            inputs.extend(names.into_iter().flatten().map(|name| file(db, &listed.dir.join(name))));
            matches.push(names);
        }
    }
    let digests: Vec<Key> = inputs.into_iter().map(|input| file_key(db, input)).collect();
    let version = listed.module.as_ref().map(|module| &module.go_version);
    let names = (package.path(db).as_str(), trimmed_folder(db, package));
    Key::of(&(names, listed.standard, listed.error.is_some(), version, digests, matches))
}

/// A digest of what the names of its imports mean in each file, which is all that it reads of others outside a view.
#[salsa::tracked(returns(copy))]
pub fn scopes_key<'db>(db: &'db dyn Db, package: Package<'db>) -> Key {
    let scopes: Vec<_> = files(db, package).iter().map(|&file| file_scope(db, package, file)).collect();
    Key::of(&format!("{scopes:?}"))
}
