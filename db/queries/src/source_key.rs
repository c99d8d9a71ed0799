//! Digests of a package's own inputs: of all together, of its outline, and of each declaration.

use ingot_syntax::DeclKind;
use ingot_toolchain::Key;
use ingot_types::DeclKey;

use crate::facts::spelled;
use crate::imports::{file_scope, imports};
use crate::includes::assembly_inputs;
use crate::index::index;
use crate::inputs::{Db, File, file, file_key};
use crate::package::{Package, embedded, files, listed, trimmed_folder};
use crate::places::Frame;
use crate::syntax::{outline, tree};
use crate::types::chunk;
use crate::view::Decl;

/// A digest of all that the package itself brings to its code. It reads the very inputs that are compiled.
#[salsa::tracked(returns(copy))]
pub fn source_key<'db>(db: &'db dyn Db, package: Package<'db>) -> Key {
    let listed = listed(db, package);
    let mut inputs = [files(db, package), assembly_inputs(db, package)].concat();
    inputs.extend(listed.syso_files.iter().map(|name| file(db, &listed.dir.join(name))));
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

/// A digest of all that its tasks read of it beside its declarations: their order, the names in its scope, and what
/// stands between them in its files.
#[salsa::tracked(returns(copy))]
pub fn outline_key<'db>(db: &'db dyn Db, package: Package<'db>) -> Key {
    let listed = listed(db, package);
    let describe = |&file: &File| {
        let outline = outline(db, file);
        let imports: Vec<_> = outline.imports.iter().map(|import| import.path.as_str()).collect();
        let directives: Vec<_> = outline.directives.iter().map(|it| (&it.verb, &it.arguments)).collect();
        // Two files that trade places trade the numbers of their `init` functions too.
        (file.path(db).file_name(), outline.package.as_str(), imports, directives)
    };
    let files: Vec<_> = files(db, package).iter().map(describe).collect();
    let assembly: Vec<_> = assembly_inputs(db, package).iter().map(|&file| file_key(db, file)).collect();
    let about = (&listed.name, listed.standard, listed.syso_files.is_empty(), listed.cgo.is_none());
    Key::of(&(about, index_key(db, package), scopes_key(db, package), files, assembly))
}

#[salsa::tracked(returns(copy))]
fn index_key<'db>(db: &'db dyn Db, package: Package<'db>) -> Key {
    let index = index(db, package);
    let in_file = |number| index.in_file(number).iter().map(spelled).collect::<Vec<_>>();
    let grouped = index.scope.iter().filter(|(name, decl)| **name != decl.name);
    let mut grouped: Vec<_> = grouped.map(|(name, decl)| (name.as_str(), spelled(decl))).collect();
    grouped.sort_unstable();
    Key::of(&((0..files(db, package).len()).map(in_file).collect::<Vec<_>>(), grouped))
}

/// One declaration as it stands in its file.
pub struct Written {
    pub decl: DeclKey,
    /// A digest of its text, its imports and its placement.
    pub source: Key,
    pub size: usize,
    /// The file and the line of its anchor, if it needs one.
    pub anchor: Option<(&'static str, u32)>,
}

/// The declarations of the package's file with this number.
pub fn written(db: &dyn Db, package: Package, number: usize) -> Vec<Written> {
    let file = files(db, package)[number];
    let (frame, scope) = (Frame::of(db, package, file), Key::of(&format!("{:?}", file_scope(db, package, file))));
    let describe = |(&decl, chunk): (&DeclKey, &ingot_syntax::Chunk)| {
        let has_code = matches!(decl.kind, DeclKind::Func | DeclKind::Method | DeclKind::Var);
        let anchor = (has_code && frame.has_anchors).then(|| (frame.path, frame.lines.line(chunk.range.start)));
        Written {
            decl,
            source: Key::of(&(scope, frame.placement(chunk.range.clone()))),
            size: chunk.range.len(),
            anchor,
        }
    };
    index(db, package).in_file(number).iter().zip(&outline(db, file).chunks).map(describe).collect()
}
