//! Which package an open file is part of.

use std::path::{Path, PathBuf};

use ingot_toolchain::{Listed, Result, Setup, Target, Toolchain, header, module_root};
use salsa::Setter;

use crate::inputs::{Db, File, file, loader};
use crate::source::{Source, is_test_file};
use crate::syntax::{Preamble, preamble};
use crate::unit::Unit;

#[salsa::input(singleton)]
pub struct Workspace {
    pub tags: Vec<String>,
    /// Where to look for a module that requires a file of the module cache.
    pub folders: Vec<PathBuf>,
}

/// Sets the build tags of open files, and the folders that the user works in. The database must be editable.
pub fn set_workspace(db: &mut dyn Db, tags: &[String], folders: &[PathBuf]) {
    let workspace = Workspace::get(db);
    if workspace.tags(db) != tags {
        workspace.set_tags(db).to(tags.into());
    }
    if workspace.folders(db) != folders {
        workspace.set_folders(db).to(folders.into());
    }
}

pub fn copy_workspace(from: &dyn Db, to: &mut dyn Db) {
    set_workspace(to, Workspace::get(from).tags(from), Workspace::get(from).folders(from));
}

/// The package that an open file is part of. Without a `target`, the first that it is built for.
pub fn unit_of(db: &dyn Db, path: &Path, target: Option<Target>) -> Result<Unit> {
    home(db, file(db, path), target).clone()
}

/// The file's package on those of the `wanted` targets that it is built for, or else on the first that it is.
pub fn units_of(db: &dyn Db, path: &Path, wanted: &[Target]) -> Result<Vec<Unit>> {
    let is_alone = |unit: &Unit| matches!(unit.source, Source::Files(_));
    let mut units = wanted.iter().map(|&target| unit_of(db, path, Some(target))).collect::<Result<Vec<_>>>()?;
    if units.is_empty() || units.iter().any(is_alone) {
        let own = unit_of(db, path, None)?;
        units.retain(|unit| !is_alone(unit) || is_alone(&own));
        units.extend(units.is_empty().then_some(own));
    }
    Ok(units)
}

/// The packages of the modules that the user works in, for `like`'s target. Only an editor names any.
pub fn neighbours(db: &dyn Db, like: &Unit) -> Vec<Unit> {
    let Ok(Some(go)) = loader(db).toolchain() else { return Vec::new() };
    let folders = Workspace::get(db).folders(db).iter();
    let mut units: Vec<Unit> = Vec::new();
    for folder in folders.filter(|folder| !go.owns(folder) && module_root(folder).is_some()) {
        let setup = Setup { folder: folder.clone(), ..like.setup.clone() }.at_module_root();
        if units.iter().all(|unit| unit.setup != setup) {
            let found = loader(db).matching(go, &setup, &["./...".into()]).unwrap_or_default();
            units.extend(found.iter().map(|listed| Unit {
                setup: setup.clone(),
                source: Source::Listed(listed.import_path.clone()),
                tests: false,
                recipe: like.recipe.clone(),
            }));
        }
    }
    units
}

/// Whether the file belongs to a package, but its name or constraints keep it out on all of ingot's targets.
pub fn is_left_out(db: &dyn Db, path: &Path) -> bool {
    let member = file(db, path);
    matches!(home(db, member, None), Ok(Unit { source: Source::Files(_), .. }))
        && preamble(db, member).package != "main"
        && !Target::on_every_system().any(|target| is_built(db, member, target))
}

/// For a file that is never built for `usual`'s system: a target that it is built for, on the same architecture if any.
pub fn other_system_of(db: &dyn Db, path: &Path, usual: Target) -> Option<Target> {
    let built: Vec<Target> = Target::on_every_system().filter(|&it| is_built(db, file(db, path), it)).collect();
    let nearest = built.iter().find(|other| other.arch() == usual.arch()).or(built.first());
    nearest.copied().filter(|_| built.iter().all(|other| other.os() != usual.os()))
}

#[salsa::tracked]
fn constraint(db: &dyn Db, member: File) -> Option<String> {
    header::scan(member.text(db)).constraint.map(str::to_owned)
}

/// A quick guess, which spares asking `go` about each target in turn.
pub fn is_built(db: &dyn Db, member: File, target: Target) -> bool {
    let name = member.path(db).file_name().unwrap_or_default().to_string_lossy();
    let header = header::Header { constraint: constraint(db, member).as_deref(), ..Default::default() };
    header::is_built(&name, &header, target, Workspace::get(db).tags(db), loader(db).newest_version())
}

#[salsa::tracked]
fn home(db: &dyn Db, member: File, target: Option<Target>) -> Result<Unit> {
    let preferred = target.map_or_else(|| Target::from_settings(loader(db)), Ok)?;
    if let Some(unit) = package_with(db, member, preferred)? {
        return Ok(unit);
    }
    let mut others = [preferred].into_iter().chain(Target::on_every_system()).filter(|_| target.is_none());
    let target = others.find(|&target| is_built(db, member, target)).unwrap_or(preferred);
    let alone = || unit_in(db, member, target, None, Source::Files(vec![member.path(db).into()]));
    Ok(package_with(db, member, target)?.unwrap_or_else(alone))
}

/// `go` runs in `folder`, or else in the file's own module.
fn unit_in(db: &dyn Db, member: File, target: Target, folder: Option<&Path>, source: Source) -> Unit {
    let path = member.path(db);
    let folder = folder.or(path.parent()).unwrap_or(path).into();
    let setup = Setup { target, tags: Workspace::get(db).tags(db).clone(), folder }.at_module_root();
    Unit { setup, source, tests: is_test_file(path), recipe: Default::default() }
}

/// The package that has the file on `target`, if one does.
fn package_with(db: &dyn Db, member: File, target: Target) -> Result<Option<Unit>> {
    let (path, go) = (member.path(db), loader(db).toolchain()?);
    let folder = path.parent().unwrap_or(path);
    let Preamble { stands_alone, package, .. } = *preamble(db, member);
    if stands_alone {
        return Ok(None);
    }
    let mut unit = unit_in(db, member, target, None, Source::Folder(folder.into()));
    match (go, module_root(folder)) {
        (Some(go), _) if let Some(required) = as_required(db, go, member, target) => unit = required,
        (Some(go), Some(root)) => {
            let inside = |base: &Path| Some(folder.strip_prefix(base).ok()?.to_string_lossy().into_owned());
            let pattern =
                inside(&go.root().join("src")).unwrap_or_else(|| format!("./{}", inside(root).unwrap_or_default()));
            let Some(listed) = loader(db).matching(go, &unit.setup, &[pattern])?.pop() else { return Ok(None) };
            unit.source = Source::Listed(listed.import_path.clone());
        }
        (Some(go), None) if !go.uses_modules(folder) => {
            let Some(listed) = loader(db).matching(go, &unit.setup, &[folder.display().to_string()])?.pop() else {
                return Ok(None);
            };
            unit.source = Source::Listed(listed.import_path.clone());
        }
        // Outside a module, `go` can only run such a file by name, and its neighbours are other programs.
        (Some(_), None) if package == "main" => return Ok(None),
        _ => {}
    }
    let Listed { dir, name, go_files, test_go_files, x_test_go_files, .. } = &*unit.listed(db);
    if go_files.iter().chain(test_go_files).chain(x_test_go_files).any(|name| dir.join(name) == path) {
        return Ok(Some(unit));
    }
    // `go` cannot see a file that has never been saved.
    let is_new = *name == *package && !path.exists() && is_built(db, member, target);
    let beside = go_files.iter().chain(test_go_files.iter().filter(|_| unit.tests));
    let files = beside.map(|name| dir.join(name)).chain([path.into()]);
    Ok(is_new.then(|| Unit { source: Source::Files(files.collect()), ..unit.clone() }))
}

/// A package of the module cache, as a module of the workspace sees it: with that one's versions of its imports.
fn as_required(db: &dyn Db, go: &Toolchain, member: File, target: Target) -> Option<Unit> {
    let folder = member.path(db).parent().filter(|folder| !folder.starts_with(go.root()))?;
    let cache = folder.ancestors().take_while(|above| go.owns(above)).last()?;
    let import_path = import_path_of(folder.strip_prefix(cache).ok()?.to_str()?);
    let has_modules = |at: &&PathBuf| module_root(at).is_some() || at.join("go.work").is_file();
    let users = Workspace::get(db).folders(db).iter().filter(has_modules).filter(|user| !go.owns(user));
    let mut units = users.map(|user| unit_in(db, member, target, Some(user), Source::Listed(import_path.clone())));
    units.find(|unit| unit.listed(db).dir == folder)
}

/// The module cache puts a version after a module's path, and spells each capital as `!` and a small letter.
fn import_path_of(folder: &str) -> String {
    let parts: Vec<&str> = folder.split('/').map(|part| part.split('@').next().unwrap_or(part)).collect();
    let mut is_capital = false;
    let letter = |own: char| match std::mem::replace(&mut is_capital, own == '!') {
        true => Some(own.to_ascii_uppercase()),
        false => (own != '!').then_some(own),
    };
    parts.join("/").chars().filter_map(letter).collect()
}
