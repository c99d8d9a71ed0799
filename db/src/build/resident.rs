//! Rebuilding in a database that lives on: the work follows the edit, not the size of the program.
//!
//! Revalidating every query would cost half a cold build, so this keeps each package's object and asks salsa only
//! about packages whose sources changed, that import one whose *face* changed (all that importers can see of it),
//! or that inline an edited body. If such a body has only moved, the object is written again from its code.
//!
//! Go's own packages and those of the module cache are compiled in a database of their own, which is then dropped.

use std::sync::{Arc, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};
use salsa::plumbing::AsId;
use ustr::Ustr;

use super::driver::{Entry, Plan, file_key, source_key};
use super::face::{Borrowed, Consulted, face};
use super::object::Contents;
use crate::cache::Key;
use crate::database::File;
use crate::package::{Config, Package, files, imports, listed};
use crate::types::View;
use crate::{Database, Db, Diagnostic};

/// What a database remembers from one build to the next.
#[derive(Default)]
pub(crate) struct Resident {
    libraries: FxHashMap<Key, Entry>,
    /// The configurations that have been given a library's summaries.
    offered: FxHashSet<(salsa::Id, Key)>,
    /// By [`Package`].
    kept: FxHashMap<salsa::Id, Kept>,
    /// What the last build did to each package that it could not leave alone, and why.
    report: Vec<String>,
}

struct Kept {
    /// The entry's key in the disk cache, and whether it is there.
    key: Key,
    is_saved: bool,
    entry: Entry,
    /// `None` for an object from the disk cache, which says nothing of what it depends on but its key.
    live: Option<Live>,
}

struct Live {
    contents: Contents,
    sources: Key,
    files: Vec<(File, Key)>,
    /// The faces of its imports when it was compiled. Empty until they are all known.
    faces: Vec<(Ustr, Key)>,
    own_face: u64,
    borrowed: Vec<Borrowed>,
    consulted: Vec<Consulted>,
}

impl Database {
    /// What the last build recompiled, and why: a line for each package.
    pub(crate) fn last_build(&self) -> Vec<String> {
        self.world()
            .resident
            .try_lock()
            .map_or_else(|_| vec!["a build is running".into()], |resident| resident.report.clone())
    }

    /// Puts the objects that only memory holds in the disk cache.
    pub(crate) fn save(&self) {
        let mut resident = self.world().resident.lock().unwrap_or_else(PoisonError::into_inner);
        for kept in resident.kept.values_mut().filter(|kept| !kept.is_saved) {
            kept.entry.store(&self.world().loader.cache, kept.key);
            kept.is_saved = true;
        }
    }
}

pub(super) fn objects(db: &Database, plan: &Plan) -> Result<Vec<Arc<[u8]>>, Vec<Diagnostic>> {
    let mut resident = db.world().resident.lock().unwrap_or_else(|poisoned| {
        // A panic may have left it halfway through a build.
        db.world().resident.clear_poison();
        let mut resident = poisoned.into_inner();
        resident.kept.clear();
        resident
    });
    resident.report.clear();
    let mut edited_paths: FxHashSet<Ustr> = FxHashSet::default();
    let (edited, libraries): (Vec<Package>, Vec<Package>) = plan.packages.iter().partition(|&&package| {
        let is_library = plan.go.owns(&listed(db, package).dir) && !package.is_subject(db);
        (!is_library || imports(db, package).iter().any(|path| edited_paths.contains(path)))
            && edited_paths.insert(package.path(db))
    });
    resident.load_libraries(db, plan, &libraries)?;
    let mut rebuild =
        Rebuild { db, plan, resident: &mut resident, edited: &edited, edited_paths, fresh: FxHashMap::default() };
    rebuild.run()?;
    let object = |package: &Package| match resident.libraries.get(&plan.keys[&package.path(db)]) {
        Some(entry) => entry.object.clone(),
        None => resident.kept[&package.as_id()].entry.object.clone(),
    };
    Ok(plan.packages.iter().map(object).collect())
}

impl Resident {
    fn load_libraries(&mut self, db: &Database, plan: &Plan, libraries: &[Package]) -> Result<(), Vec<Diagnostic>> {
        let key = |package: &Package| plan.keys[&package.path(db)];
        let missing: Vec<Ustr> =
            libraries.iter().filter(|it| !self.libraries.contains_key(&key(it))).map(|it| it.path(db)).collect();
        if !missing.is_empty() {
            let scratch = db.one_shot();
            let config = Config::new(&scratch, plan.config.setup(db).clone(), None);
            let roots: Vec<Package> = missing.iter().map(|&path| Package::new(&scratch, config, path)).collect();
            let theirs = Plan::new(&scratch, &roots, plan.progress)?;
            for (package, entry) in theirs.packages.iter().zip(theirs.entries(&scratch)?) {
                self.libraries.entry(plan.keys[&package.path(&scratch)]).or_insert(entry);
            }
            self.report
                .push(format!("{} library packages: loaded from the disk cache, or compiled into it", missing.len()));
        }
        for key in libraries.iter().map(key).filter(|&key| self.offered.insert((plan.config.as_id(), key))) {
            self.libraries[&key].summaries.offer(View::new(db, plan.config));
        }
        Ok(())
    }
}

struct Rebuild<'a> {
    db: &'a Database,
    plan: &'a Plan<'a>,
    resident: &'a mut Resident,
    /// The packages that are not libraries, each after its imports.
    edited: &'a [Package<'a>],
    edited_paths: FxHashSet<Ustr>,
    /// What this build has compiled. It is kept only if the whole build succeeds.
    fresh: FxHashMap<salsa::Id, (Entry, Live)>,
}

impl<'a> Rebuild<'a> {
    fn key(&self, package: Package) -> Key {
        self.plan.keys[&package.path(self.db)]
    }

    fn run(&mut self) -> Result<(), Vec<Diagnostic>> {
        let (db, plan) = (self.db, self.plan);
        let is_outdated = |package: &Package| {
            self.resident.kept.get(&package.as_id()).is_none_or(|kept| kept.key != self.key(*package))
        };
        let outdated: Vec<Package> = self.edited.iter().copied().filter(is_outdated).collect();
        for &package in &outdated {
            if self.resident.kept.get(&package.as_id()).is_none_or(|kept| kept.live.is_none()) {
                let key = self.key(package);
                let cached = Entry::load(&db.world().loader.cache, key).map(|entry| Kept {
                    key,
                    is_saved: true,
                    entry,
                    live: None,
                });
                self.resident.kept.extend(cached.map(|kept| (package.as_id(), kept)));
            }
        }
        let faces = loop {
            let (faces, batch) = self.survey();
            if batch.is_empty() {
                break faces;
            }
            // The errors must be those of a clean build, which checks all that is outdated at once.
            plan.check(db, &batch).map_err(|errors| plan.check(db, &outdated).err().unwrap_or(errors))?;
            let edited = &self.edited_paths;
            let keep = |db: &Database, package: Package, contents, entry| {
                (package.as_id(), (entry, Live::new(db, package, contents, edited)))
            };
            self.fresh.extend(plan.compile(db, &batch, keep)?);
        };
        let mut moved = Vec::new();
        for package in outdated {
            let key = self.key(package);
            if let Some((entry, mut live)) = self.fresh.remove(&package.as_id()) {
                live.faces = self.imported_faces(package, &faces).unwrap_or_default();
                let old = self.resident.kept.get(&package.as_id()).and_then(|kept| kept.live.as_ref());
                self.resident.report.push(format!(
                    "{}: {}",
                    listed(db, package).import_path,
                    live.explain(View::new(db, plan.config), old)
                ));
                self.resident.kept.insert(package.as_id(), Kept { key, is_saved: false, entry, live: Some(live) });
            } else if self.follow_moves(package, key) {
                moved.push(package);
            }
        }
        self.write_again(&moved)
    }

    /// `None` while one of them waits to be compiled. A library's key stands for its face.
    fn imported_faces(&self, package: Package, faces: &FxHashMap<Ustr, Key>) -> Option<Vec<(Ustr, Key)>> {
        let face = |path: &Ustr| match self.edited_paths.contains(path) {
            true => faces.get(path).copied(),
            false => Some(*self.plan.keys.get(path).unwrap_or(&self.plan.common)),
        };
        imports(self.db, package).iter().map(|path| Some((*path, face(path)?))).collect()
    }

    /// The faces that are known so far, and the packages that are known to need compiling.
    fn survey(&self) -> (FxHashMap<Ustr, Key>, Vec<Package<'a>>) {
        let (mut faces, mut batch) = (FxHashMap::default(), Vec::new());
        for &package in self.edited {
            let (imported, kept) = (self.imported_faces(package, &faces), self.resident.kept.get(&package.as_id()));
            let view = View::new(self.db, self.plan.config);
            let is_current = |live: &&Live| {
                let holds = |now: &Vec<_>| {
                    *now == live.faces
                        && live.borrowed.iter().all(|body| body.holds(view))
                        && live.consulted.iter().all(|summary| summary.holds(view))
                };
                live.sources == source_key(self.db, package) && imported.as_ref().is_none_or(holds)
            };
            let fresh = self.fresh.get(&package.as_id()).map(|(_, live)| live);
            let own = match (fresh, kept) {
                (Some(live), _) => Key::of(&live.own_face),
                (_, Some(Kept { live: None, key, .. })) if *key == self.key(package) => *key,
                (_, Some(Kept { live: Some(live), key, .. })) if *key == self.key(package) || is_current(&live) => {
                    Key::of(&live.own_face)
                }
                _ => {
                    batch.push(package);
                    continue;
                }
            };
            // What a package shows of its own imports, such as their types, is part of its face.
            let inherited = imported.map(|imported| imported.into_iter().map(|(_, face)| face).collect::<Vec<_>>());
            faces.extend(inherited.map(|inherited| (package.path(self.db), Key::of(&(own, inherited)))));
        }
        (faces, batch)
    }

    /// For an object whose code still holds: says whether the lines of what it has inlined have changed.
    fn follow_moves(&mut self, package: Package, key: Key) -> bool {
        let db = self.db;
        let Some(Kept { live: Some(live), key: old_key, is_saved, .. }) = self.resident.kept.get_mut(&package.as_id())
        else {
            return false;
        };
        let view = View::new(db, self.plan.config);
        let moved: Vec<_> =
            live.borrowed.iter_mut().filter_map(|body| body.follow(view).then_some(body.decl)).collect();
        let Some(moved) = moved.first() else {
            (*old_key, *is_saved) = (key, false);
            return false;
        };
        let path = &listed(db, package).import_path;
        self.resident
            .report
            .push(format!("{path}: only its line tables, because {}.{} moved", moved.package, moved.name));
        true
    }

    fn write_again(&mut self, packages: &[Package]) -> Result<(), Vec<Diagnostic>> {
        // Out of the table meanwhile, so that a failure makes the next build start over.
        let taken: Vec<_> =
            packages.iter().filter_map(|it| Some((*it, self.resident.kept.remove(&it.as_id())?))).collect();
        let archives = &self.plan.archives;
        let objects = self.db.map(&taken, |db, (package, kept)| {
            kept.live.as_ref().map(|live| live.contents.write(db, *package, archives))
        });
        for ((package, mut kept), object) in taken.into_iter().zip(objects) {
            let Some(object) = object else { continue };
            (kept.entry.object, kept.key, kept.is_saved) = (object?, self.key(package), false);
            self.resident.kept.insert(package.as_id(), kept);
        }
        Ok(())
    }
}

impl Live {
    fn new(db: &dyn Db, package: Package, contents: Contents, edited: &FxHashSet<Ustr>) -> Self {
        let matters = |path| path != package.path(db) && edited.contains(&path);
        Self {
            borrowed: Borrowed::gather(View::new(db, package.config(db)), &contents, matters),
            // Only an edited import can change one while the package's own sources stay.
            consulted: match imports(db, package).iter().any(|path| edited.contains(path)) {
                true => Consulted::gather(View::new(db, package.config(db)), &contents),
                false => Vec::new(),
            },
            contents,
            sources: source_key(db, package),
            files: files(db, package).iter().map(|&file| (file, file_key(db, file))).collect(),
            faces: Vec::new(),
            own_face: face(db, package),
        }
    }

    fn explain(&self, view: View, old: Option<&Live>) -> String {
        const MOST_NAMES: usize = 5;
        let db = view.db;
        let Some(old) = old else {
            return format!("all {} functions, because the server had not compiled it", self.contents.functions.len());
        };
        let before: FxHashSet<_> = old.contents.functions.iter().map(Arc::as_ptr).collect();
        let new = self.contents.functions.iter().filter(|code| !before.contains(&Arc::as_ptr(code)));
        let names: Vec<&str> = new.map(|code| code.symbol.name()).collect();
        let what = match names.len() {
            0 => "no function".into(),
            1..=MOST_NAMES => names.join(", "),
            count => format!("{count} functions"),
        };
        let edited =
            self.files.iter().find(|file| !old.files.contains(file)).and_then(|(file, _)| file.path(db).file_name());
        match (edited, self.faces.iter().find(|face| !old.faces.contains(face))) {
            (Some(name), _) => format!("{what}, because {} changed", name.display()),
            (None, Some((import, _))) => format!("{what}, because what it can see of {import} changed"),
            (None, None) => match old.borrowed.iter().find(|body| !body.holds(view)).map(|body| body.decl) {
                Some(callee) => format!("{what}, because the body of {}.{} changed", callee.package, callee.name),
                None => match old.consulted.iter().find(|summary| !summary.holds(view)) {
                    Some(Consulted { function, .. }) => format!("{what}, because what escapes in {function} changed"),
                    None => format!("{what}, because its files changed"),
                },
            },
        }
    }
}
