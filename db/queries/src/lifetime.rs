//! How a database starts, how one is made for a single piece of work, and how one takes over from another.

use std::path::Path;
use std::sync::Arc;

use ingot_toolchain::{Key, Result};

use crate::inputs::{Db, File, LoaderEpoch, Options, Origin, World, set_text};
use crate::rule_files::RuleFiles;
use crate::rules::{Overlay, rule_files, set_live_rules};
use crate::workspace::{Workspace, set_workspace};

/// Makes the inputs that are not files. A database answers nothing before this.
pub fn start(db: &dyn Db, rules: Result<RuleFiles>) {
    let durability = db.world().at_rest();
    _ = LoaderEpoch::builder(0).durability(durability).new(db);
    _ = Overlay::builder(rules, false).durability(durability).new(db);
    _ = Workspace::builder(Vec::new(), Vec::new()).durability(durability).new(db);
}

/// For a database that cannot be edited, and that sees the packages and the text that `db` sees, but for one file.
pub fn scratch_world(db: &dyn Db, other_text: Option<(&Path, Arc<[u8]>)>) -> World {
    let own = db.world();
    let mut world = World::with_loader(Options { editable: false, ..own.options }, own.loader.clone());
    world.embeds = own.embeds.clone();
    let files: Vec<(File, Origin)> = own.files.iter().map(|entry| *entry.value()).collect();
    let inherit = |(file, origin): (File, Origin)| (file.path(db).into(), (file.content(db).clone(), origin));
    world.inherited = files.into_iter().map(inherit).collect();
    world.inherited.extend(other_text.map(|(path, text)| (path.into(), (Ok(text), Origin::Editor))));
    world
}

/// A database for one piece of work. Dropping it frees all that the work took.
pub fn scratch(db: &dyn Db) -> Box<dyn Db> {
    let scratch = db.create(scratch_world(db, None));
    start(&*scratch, rule_files(db).clone());
    scratch
}

/// As [`scratch_world`], for a database whose inputs may be set.
pub fn editable_world(db: &dyn Db) -> World {
    let mut world = scratch_world(db, None);
    world.options.editable = true;
    world
}

/// As [`scratch`], for trying out edits.
pub fn editable_scratch(db: &dyn Db) -> Box<dyn Db> {
    let mut scratch = db.create(editable_world(db));
    start(&*scratch, rule_files(db).clone());
    crate::workspace::copy_workspace(db, &mut *scratch);
    scratch
}

/// For the database that takes over from `db`. It knows nothing yet, but its counts go on.
pub fn next_world(db: &dyn Db) -> World {
    db.world().counts.forget_names();
    World { counts: db.world().counts.clone(), ..World::new(db.world().options) }
}

/// Tells `new` all that the editor has told `old`.
pub fn hand_over(old: &dyn Db, new: &mut dyn Db) {
    let open = old.world().files.iter().filter(|entry| entry.1 == Origin::Editor);
    for file in open.map(|entry| entry.0).collect::<Vec<_>>() {
        set_text(new, file.path(old), file.content(old).clone().unwrap_or_default());
    }
    let workspace = Workspace::get(old);
    set_workspace(new, workspace.tags(old), workspace.folders(old));
    if let (Ok(rules), true) = (rule_files(old), Overlay::get(old).is_live(old)) {
        set_live_rules(new, rules.clone());
    }
}

/// A digest of what results depend on in this process's environment, apart from the target.
pub fn settings_key(db: &dyn Db) -> Key {
    let go = db.world().loader.toolchain().ok().flatten().map(|go| go.identity);
    let rules: Vec<_> = RuleFiles::default_folders().iter().map(|folder| folder.canonicalize().ok()).collect();
    Key::of(&(go, rules, db.world().options.verify, ["INGOT_GC", "INGOT_CACHE"].map(std::env::var_os)))
}
