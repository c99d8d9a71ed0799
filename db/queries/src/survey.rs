//! Finds how the disk differs from the inputs, and catches up with it.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ingot_toolchain::{Staleness, Stamp, Watch, changed_at, module_root, sources};
use rustc_hash::{FxHashMap, FxHashSet};
use salsa::Setter;

use crate::inputs::{Content, Db, File, LoaderEpoch, Origin, read_file, replace_content};
use crate::rule_files::RuleFiles;
use crate::rules::Overlay;

/// How the disk differs from a database's inputs.
pub struct Changes {
    files: Vec<(File, Content)>,
    pub staleness: Staleness,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.staleness == Staleness::Current
    }
}

/// Finds what has changed on disk, without a write. If `watch` listens, the caller must act on every answer.
pub fn survey(db: &dyn Db, watch: &mut Watch) -> Changes {
    let world = db.world();
    watch.start_round();
    let mut standard = world.loader.standard_in_use();
    standard.retain(|package| !watch.has_quiet_sources(&package.dir));
    let surveys = db.map(&standard, |_, package| {
        let mut seen = Vec::new();
        let note = |name: &_, stamp| seen.push((package.dir.join(name).into_os_string(), stamp));
        package.state.survey(&package.dir, note).then_some(seen)
    });
    let staleness = world.loader.survey(surveys.iter().all(Option::is_some), watch);
    let seen: FxHashMap<_, _> = surveys.into_iter().flatten().flatten().collect();
    let known: Vec<(File, Origin)> = world.files.iter().map(|entry| *entry.value()).collect();
    let mut changes = Changes { files: Vec::new(), staleness };
    for (file, origin) in known {
        let (Origin::Disk(old), path) = (origin, file.path(db)) else { continue };
        if watch.is_quiet(path) {
            continue;
        }
        let new = seen.get(path.as_os_str()).copied().or_else(|| Stamp::settled(path));
        if new.is_some() && new == old {
            continue;
        }
        let content = read_file(world, path);
        if content != *file.content(db) {
            changes.staleness =
                changes.staleness.max(if world.is_library(path) { Staleness::Foundations } else { Staleness::Current });
            changes.files.push((file, content));
        } else if let Some(mut entry) = world.files.get_mut(path) {
            entry.1 = Origin::Disk(new);
        }
    }
    let overlay = Overlay::get(db);
    if !overlay.is_live(db) && *overlay.files(db) != RuleFiles::on_disk() {
        changes.staleness = changes.staleness.max(Staleness::Foundations);
    }
    if world.embeds.have_changed(&world.loader) {
        changes.staleness = changes.staleness.max(Staleness::Listings);
    }
    changes
}

pub fn apply_changes(db: &mut dyn Db, changes: Changes) {
    if changes.staleness != Staleness::Current {
        let epoch = LoaderEpoch::get(db);
        let next = epoch.number(db) + 1;
        epoch.set_number(db).to(next);
    }
    for (file, content) in changes.files {
        replace_content(db, file, content);
    }
}

/// When the last of the user's files that were read, their folders, or the module files above them changed.
pub fn latest_change(db: &dyn Db) -> Option<SystemTime> {
    let files = db.world().own_files();
    let mut paths: FxHashSet<PathBuf> = files.iter().cloned().collect();
    let folders: FxHashSet<PathBuf> = files.iter().filter_map(|path| path.parent().map(Path::to_owned)).collect();
    for folder in &folders {
        match module_root(folder) {
            Some(root) => paths.extend(folder.ancestors().take_while(|it| it.starts_with(root)).map(Path::to_owned)),
            None if files.iter().any(|path| path.parent() == Some(folder) && !path.exists()) => {
                paths.insert(folder.clone());
            }
            // A lone file may lie in a folder as busy as /tmp, where gc's own runs would count as changes.
            None => paths.extend(sources(folder)),
        }
        paths.extend(folder.ancestors().flat_map(|it| ["go.mod", "go.sum", "go.work"].map(|name| it.join(name))));
    }
    paths.extend(db.world().loader.settings_files());
    paths.extend(Overlay::get(db).files(db).iter().flat_map(|files| files.paths()).cloned());
    paths.iter().filter_map(|path| path.metadata().ok()).map(|file| changed_at(&file)).max()
}
