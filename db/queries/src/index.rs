//! The index of a package's declarations.

use ingot_syntax::DeclKind;
use ingot_types::DeclKey;
use rustc_hash::FxHashMap;
use ustr::Ustr;

use crate::inputs::{Db, File};
use crate::package::{Package, files};
use crate::syntax::{Chunk, Head, grouped_names, heads};

/// All of a package's declarations. Read it through the queries for one name, or an edit reruns the reader.
#[derive(Default, PartialEq, Eq)]
pub struct Index {
    /// In source order.
    pub decls: Vec<DeclKey>,
    /// Where each file's declarations start in `decls`, and one more entry for the end.
    starts: Vec<usize>,
    pub homes: FxHashMap<DeclKey, (File, Head)>,
    pub scope: FxHashMap<Ustr, DeclKey>,
    /// By the receiver's name.
    pub methods: FxHashMap<Ustr, Vec<DeclKey>>,
}

impl Index {
    /// The declarations of the package's file with this number.
    pub fn in_file(&self, number: usize) -> &[DeclKey] {
        &self.decls[self.starts[number]..self.starts[number + 1]]
    }
}

/// Re-runs when a name is added, removed or moved. It parses only groups, whose outline does not show all names.
#[salsa::tracked]
pub fn index<'db>(db: &'db dyn Db, package: Package<'db>) -> Index {
    let mut index = Index { starts: vec![0], ..Index::default() };
    let mut repeats: FxHashMap<DeclKey, u32> = FxHashMap::default();
    let path = package.path(db);
    for &file in files(db, package) {
        for &(head, grouped) in &heads(db, file).list {
            let mut key =
                DeclKey { package: path, kind: head.kind, receiver: head.receiver, name: head.name, ordinal: 0 };
            if index.homes.contains_key(&key) {
                key.ordinal = *repeats.entry(key).and_modify(|count| *count += 1).or_insert(1);
            }
            index.decls.push(key);
            index.homes.insert(key, (file, head));
            if let (DeclKind::Method, Some(receiver)) = (key.kind, key.receiver) {
                index.methods.entry(receiver).or_default().push(key);
            } else if key.is_in_scope() {
                let names = if grouped { grouped_names(db, Chunk::new(db, file, head)) } else { &[head.name][..] };
                for &name in names.iter().filter(|name| **name != "_") {
                    index.scope.entry(name).or_insert(key);
                }
            }
        }
        index.starts.push(index.decls.len());
    }
    index
}
