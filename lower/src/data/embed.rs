//! The values of `//go:embed` variables, in the layout that package `embed` reads.

use std::collections::BTreeMap;
use std::sync::Arc;

use ingot_abi::WORD;
use ingot_abi::layout::{EmbeddedFile as Entry, SliceHeader, StringHeader};
use ingot_ssa::DataRelocKind;
use ingot_types::{Object, Type, TypeKind};

use super::Writer;
use crate::EmbeddedFile;
use crate::model::{Context, Entity, digest};

fn files(cx: &Context, var: Object) -> Arc<[EmbeddedFile]> {
    match cx.program.tree(var.decl).declared(var.name) {
        Some(declared) => cx.program.embedded_files(var.decl, declared.spec),
        None => Arc::default(),
    }
}

fn only_content(files: &[EmbeddedFile]) -> &[u8] {
    files.first().map_or(&[], |file| &file.content)
}

pub(super) fn write_variable(w: &mut Writer, var: Object, ty: Type) {
    let contents = Entity::Embedded(var).symbol();
    match w.cx.kind(ty) {
        TypeKind::Basic(_) => put_text(w, 0, var, 0, only_content(&files(w.cx, var))),
        TypeKind::Slice(_) => w.put_slice(0, contents, 0, only_content(&files(w.cx, var)).len() as u64),
        _ => w.put_address(0, contents),
    }
}

/// A string for one file's content, which lies at `start` in the variable's text.
fn put_text(w: &mut Writer, offset: u64, var: Object, start: u64, content: &[u8]) {
    if !content.is_empty() {
        w.put_reloc(offset, DataRelocKind::Address, Entity::EmbeddedText(var).symbol(), start);
        w.set(StringHeader::LEN.at(offset), content.len() as u64);
    }
}

pub(super) fn write_text(w: &mut Writer, var: Object) {
    for file in files(w.cx, var).iter() {
        w.put_bytes(w.len(), &file.content);
    }
}

/// What a slice or file system points to. It holds no pointer into the heap.
pub(super) fn write_contents(w: &mut Writer, var: Object) {
    let files = files(w.cx, var);
    if matches!(w.cx.kind(w.cx.types.type_of(var)), TypeKind::Slice(_)) {
        let content = only_content(&files);
        w.put_bytes(0, content);
        return w.hold(Type::array(content.len() as u64, Type::UINT8), true);
    }
    // Sorted by folder and then by name, so that a folder's entries are adjacent.
    let (mut entries, mut start) = (BTreeMap::new(), 0);
    for file in files.iter() {
        let (mut path, mut content) = (file.name.as_str(), Some((start, &file.content)));
        start += file.content.len() as u64;
        loop {
            let parent = path.rsplit_once('/');
            entries.insert(parent.unwrap_or((".", path)), (path, content.take()));
            let Some((folder, _)) = parent else { break };
            path = folder;
        }
    }
    w.put_slice(0, w.data.symbol, SliceHeader::BYTES, entries.len() as u64);
    for (index, &(path, content)) in (0..).zip(entries.values()) {
        let offset = SliceHeader::BYTES + index * Entry::BYTES;
        let name = format!("{path}{}", if content.is_some() { "" } else { "/" });
        w.put_string(offset + Entry::NAME.offset, name.as_bytes());
        if let Some((start, content)) = content {
            put_text(w, offset + Entry::CONTENT.offset, var, start, content);
            w.put_bytes(offset + Entry::HASH.offset, &digest(content)[..Entry::HASH.size as usize]);
        }
    }
    let size = SliceHeader::BYTES + entries.len() as u64 * Entry::BYTES;
    w.hold(Type::array(size / WORD, Type::UINT64), true);
}
