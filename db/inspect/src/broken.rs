//! Finds a callee with errors. Until it is mended, its callers neither inline it nor know what it lets escape.

use std::collections::VecDeque;
use std::path::Path;

use ingot_lower::{declaration_of, has_visible_body, root_of};
use ingot_queries::errors::decl_errors;
use ingot_queries::inputs::Db;
use ingot_queries::types::chunk;
use ingot_queries::unit::Unit;
use ingot_queries::view::View;
use ingot_ssa::SymbolKind;
use rustc_hash::FxHashSet;

use crate::list::roots_on;

/// How many callees are looked into, the nearest first.
const MOST_FOLLOWED: usize = 48;

/// The name of a function with errors that the declaration on a line calls, directly or not.
pub fn broken_callee(db: &dyn Db, unit: &Unit, path: &Path, line: u32) -> Option<String> {
    let roots = roots_on(db, unit, path, Some(line));
    let starts = roots.iter().filter_map(|root| Some((View::new(db, root.decl.config(db)), root.symbol.clone().ok()?)));
    let mut pending: VecDeque<_> = starts.collect();
    let mut seen: FxHashSet<_> = pending.iter().map(|start| start.1).collect();
    for _ in 0..pending.len() + MOST_FOLLOWED {
        let (view, caller) = pending.pop_front()?;
        let functions = view.mentions(caller).iter().filter(|it| matches!(it.kind(), SymbolKind::Func(_)));
        for callee in functions.map(|&it| root_of(it)).filter(|&it| seen.insert(it)) {
            let Some(decl) = declaration_of(callee).map(|key| view.decl(key)) else { continue };
            let file = chunk(db, decl).map(|chunk| chunk.file(db).path(db));
            let is_library = file.is_some_and(|file| db.world().is_library(file));
            if is_library && !file.is_some_and(|file| db.world().is_open(file)) || !has_visible_body(&view, callee) {
                continue;
            }
            if !decl_errors(db, decl).is_empty() {
                return Some(callee.name().into());
            }
            pending.extend((!is_library).then_some((view, callee)));
        }
    }
    None
}
