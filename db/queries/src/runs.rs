//! What the stages have done, for those who measure and test that an edit costs what it changed.

use std::collections::BTreeMap;

use salsa::plumbing::FromId;

use crate::assembly_file::Written;
use crate::inputs::Db;
use crate::stats::STAGES;
use crate::syntax::Chunk;
use crate::view::{Decl, Item};

/// How often each stage has run since the start. Only an editable database counts.
pub fn executed(db: &dyn Db) -> BTreeMap<&'static str, u64> {
    db.world().counts.executed(db)
}

/// For each stage, the sorted names of what it has worked on since the last call. The first call starts the record.
pub fn take_names(db: &dyn Db) -> BTreeMap<&'static str, Vec<&'static str>> {
    let mut names = BTreeMap::from(STAGES.map(|stage| (stage, Vec::new())));
    for run in db.world().counts.take_log() {
        let (stage, key) = (db.ingredient_debug_name(run.ingredient_index()), run.key_index());
        if stage == "assemble_text" {
            names.entry("encode").or_default().push(Written::from_id(key).text(db).symbol().name.as_str());
        } else if let Some(names) = names.get_mut(&*stage) {
            names.push(match &*stage {
                "parse" => Chunk::from_id(key).head(db).name.as_str(),
                "check" => Decl::from_id(key).key(db).name.as_str(),
                _ => Item::from_id(key).symbol(db).name(),
            });
        }
    }
    for names in names.values_mut() {
        names.sort_unstable();
    }
    names
}
