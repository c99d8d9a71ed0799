//! What a program needs beside Go's code, and so which kind of link.

use std::path::PathBuf;

use ingot_abi::{cgo, runtime};
use ingot_link::resident::{Export, HostImport, Hosting, defined_symbols};
use ingot_queries::assembly::assembly_uses;
use ingot_queries::cgo::objects::{self, Object};
use ingot_queries::cgo::{flags, translation};
use ingot_queries::gc_packages::gc_packages;
use ingot_queries::host_directives::{HostDirective, host_directives};
use ingot_queries::inputs::{Db, file};
use ingot_queries::package::{Package, listed};
use ingot_toolchain::{BuildMode, Failure, Key, Result};

use crate::define::Errors;
use crate::link_flags::LinkMode;
use crate::plan::Plan;
use crate::progress::Phase;
use crate::tasks::all_or_errors;

#[derive(Default)]
pub(crate) struct Host {
    pub hosting: Hosting,
    pub mode: BuildMode,
    /// The system's linker finishes the program.
    pub is_external: bool,
    pub objects: Vec<Object>,
    /// Those of each package that uses C, with its path. A package comes before its imports.
    pub linker_flags: Vec<(String, Vec<String>)>,
    pub has_cxx: bool,
    /// What a library's users include.
    pub header: Vec<u8>,
}

/// The objects of the plan's C, which is compiled unless the cache has it.
pub(crate) fn compile_c(db: &dyn Db, plan: &Plan) -> Result<Vec<Object>, Errors> {
    let with_c = plan.packages.iter().filter(|&&package| listed(db, package).cgo.is_some());
    let numbered = |&package: &_| (0..objects::count(db, package)).map(move |number| (package, number));
    let sources: Vec<(Package, usize)> = with_c.flat_map(numbered).collect();
    if sources.is_empty() {
        return Ok(Vec::new());
    }
    let phase = Phase::new(plan.progress, "compiling C", sources.len());
    all_or_errors(db.map(&sources, |db, &(package, number)| phase.step(objects::object(db, package, number).clone())))
}

/// An error if the plan has C that ingot cannot build.
pub(crate) fn refuse_unknown_c(db: &dyn Db, plan: &Plan) -> Result<()> {
    let Some(&last) = plan.packages.last() else { return Ok(()) };
    let mut by_gc = gc_packages(db, last.config(db)).iter().map(|&path| listed(db, last.sibling(db, path)));
    if let Some(listed) = by_gc.find(|listed| listed.cgo.is_some()) {
        let lack = format!("gc builds {}, whose C ingot cannot link", listed.import_path);
        return Err(Failure::lacking(lack, "leave it out of INGOT_GC"));
    }
    let mut all = plan.packages.iter().rev().map(|&package| listed(db, package));
    match all.find(|listed| listed.cgo.is_some()).filter(|_| !plan.runtime.platform.can_be_hosted()) {
        Some(listed) => Err(unhosted(plan, &format!("the C that {} needs", listed.import_path))),
        None => Ok(()),
    }
}

fn unhosted(plan: &Plan, what: &str) -> Failure {
    let lack = format!("ingot builds {what} only for amd64 and arm64, not for {}", plan.setup.target.arch());
    Failure::lacking(lack, "choose one of those")
}

impl Host {
    /// `None` for a static executable that is all Go.
    pub(crate) fn of(db: &dyn Db, plan: &Plan, mode: BuildMode, link_mode: LinkMode) -> Result<Option<Self>, Errors> {
        let is_external = plan.package(cgo::SUPPORT.into()).is_some();
        let mut host = Self { mode, is_external, ..Self::default() };
        for &package in plan.packages.iter().rev() {
            let listed = listed(db, package);
            if !listed.standard || listed.cgo.is_some() {
                host.add_directives(db, package);
            }
            for name in &listed.syso_files {
                host.add_syso(db, listed.dir.join(name), listed.standard)?;
            }
        }
        let Hosting { imports, libraries, .. } = &host.hosting;
        if !is_external && mode == BuildMode::Executable && imports.is_empty() && libraries.is_empty() {
            return Ok(None);
        }
        if !plan.runtime.platform.can_be_hosted() {
            return Err(unhosted(plan, "programs that are not static, or have objects of the system's,").into());
        }
        if is_external && link_mode == LinkMode::Internal {
            return Err(Failure::lacking("ingot links C only with the system's linker", "leave out -linkmode").into());
        }
        if is_external {
            host.add_c(db, plan)?;
        }
        host.hosting.is_position_independent = mode != BuildMode::Executable;
        host.hosting.library_flag =
            mode.is_library().then_some(if mode == BuildMode::Archive { cgo::IS_ARCHIVE } else { cgo::IS_LIBRARY });
        // The C library starts a program there. A library must not claim the name.
        host.hosting.exports.retain(|export| !(mode.is_library() && export.name == "main"));
        Ok(Some(host))
    }

    fn add_directives(&mut self, db: &dyn Db, package: Package) {
        let Hosting { imports, exports, libraries, .. } = &mut self.hosting;
        for directive in host_directives(db, package) {
            match directive {
                HostDirective::ImportStatic(name) => imports.push(HostImport { name: name.clone(), dynamic: None }),
                HostDirective::ImportDynamic([name, remote, library]) => {
                    if name != "_" {
                        imports
                            .push(HostImport { name: name.clone(), dynamic: Some((remote.clone(), library.clone())) });
                    }
                    libraries.extend((!library.is_empty() && !libraries.contains(library)).then(|| library.clone()));
                }
                HostDirective::Export(name) => {
                    let is_defined =
                        |package| assembly_uses(db, package).get(&name.into()).is_some_and(|it| it.defined.is_some());
                    // The runtime's assembly defines one for the package that supports cgo.
                    let is_assembly = is_defined(package) || is_defined(package.sibling(db, runtime::PACKAGE.into()));
                    exports.push(Export { name: name.clone(), is_assembly });
                }
            }
        }
    }

    /// Go's own come with directives for what they define. Assembly may name anything in another.
    fn add_syso(&mut self, db: &dyn Db, path: PathBuf, is_standard: bool) -> Result<()> {
        let bytes = file(db, &path).content(db).clone()?;
        let Some(names) = defined_symbols(&bytes) else { return Ok(()) };
        let names = names.into_iter().filter(|_| !is_standard);
        self.hosting.imports.extend(names.map(|name| HostImport { name, dynamic: None }));
        self.objects.push(Object::new(bytes));
        Ok(())
    }

    fn add_c(&mut self, db: &dyn Db, plan: &Plan) -> Result<(), Errors> {
        let last = plan.packages[plan.packages.len() - 1];
        self.add_directives(db, last.sibling(db, runtime::PACKAGE.into()));
        self.objects.splice(..0, compile_c(db, plan)?);
        for &package in plan.packages.iter().rev() {
            let (listed, Some(cgo)) = (listed(db, package), &listed(db, package).cgo) else { continue };
            self.has_cxx |= !cgo.cxx_files.is_empty();
            self.linker_flags.push((listed.import_path.clone(), flags(db, package).clone()?.linker));
        }
        if let (true, Some(Ok(translation))) = (self.mode.is_library(), translation(db, last)) {
            self.header = translation.translated.library_header().into();
        }
        Ok(())
    }

    pub(crate) fn digest(&self) -> Key {
        let objects: Vec<Key> = self.objects.iter().map(|object| object.digest).collect();
        Key::of(&(&self.hosting, self.mode, self.is_external, objects, &self.linker_flags, self.has_cxx))
    }
}
