//! An [`Env`] for tests: packages given as text, and the standard library read from the `go` on PATH.

use std::cell::RefCell;
use std::process::Command;
use std::rc::Rc;
use std::sync::Arc;

use ingot_syntax::{LineMap, Outline, Parsed, Tree, Ustr, outline, parse};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::*;

struct File {
    lines: LineMap,
    outline: Outline,
    scope: Arc<FileScope>,
    decls: Vec<DeclKey>,
}

struct Declaration {
    file: usize,
    offset: u32,
    tree: Arc<Tree>,
    parsed: Parsed,
}

#[derive(Default)]
struct Package {
    files: Vec<File>,
    declarations: FxHashMap<DeclKey, Declaration>,
    scope: FxHashMap<Ustr, DeclKey>,
    methods: FxHashMap<Ustr, Vec<DeclKey>>,
}

#[derive(Default)]
pub struct MemoryEnv {
    packages: RefCell<FxHashMap<Ustr, Rc<Package>>>,
    headers: RefCell<FxHashMap<HeaderKey, Header>>,
    /// The headers being computed, outermost first.
    active: RefCell<Vec<HeaderKey>>,
    cyclic: RefCell<FxHashSet<HeaderKey>>,
    checked: RefCell<FxHashMap<DeclKey, Arc<Checked>>>,
}

impl MemoryEnv {
    /// An environment with one package of one file.
    pub fn with_package(path: &str, source: &str) -> Self {
        let env = Self::default();
        env.add_package(path, &[source.as_bytes()]);
        env
    }

    /// Imports that were not added earlier are taken from the standard library.
    pub fn add_package(&self, path: &str, sources: &[&[u8]]) {
        let outlines: Vec<Outline> = sources.iter().map(|source| outline(source)).collect();
        let mut keys =
            DeclKey::for_chunks(path.into(), outlines.iter().flat_map(|outline| &outline.chunks)).into_iter();
        let mut package = Package::default();
        for (outline, source) in outlines.into_iter().zip(sources) {
            let decls: Vec<DeclKey> = keys.by_ref().take(outline.chunks.len()).collect();
            for (chunk, &decl) in outline.chunks.iter().zip(&decls) {
                let mut parsed = parse(&source[chunk.range.start as usize..chunk.range.end as usize]);
                let tree = Arc::new(std::mem::take(&mut parsed.tree));
                let names = tree.declared_names().iter().map(|declared| declared.name).chain([decl.name]);
                for name in names.filter(|_| decl.is_in_scope()) {
                    package.scope.entry(name).or_insert(decl);
                }
                decl.receiver.into_iter().for_each(|receiver| package.methods.entry(receiver).or_default().push(decl));
                package
                    .declarations
                    .insert(decl, Declaration { file: package.files.len(), offset: chunk.range.start, tree, parsed });
            }
            let import = |spec: &ingot_syntax::ImportSpec| {
                let last_element = spec.path.trim_end_matches("/v2").rsplit('/').next().unwrap_or_default();
                Import { name: spec.name.unwrap_or(last_element.into()), package: Some(spec.path) }
            };
            let version = FileScope::language_version(None, outline.build_version);
            let scope = Arc::new(FileScope { imports: outline.imports.iter().map(import).collect(), version });
            package.files.push(File { lines: LineMap::new(source, &[]), outline, scope, decls });
        }
        self.packages.borrow_mut().insert(path.into(), Rc::new(package));
    }

    fn package(&self, path: Ustr) -> Rc<Package> {
        if !self.packages.borrow().contains_key(&path) {
            let sources = if path.is_empty() { Vec::new() } else { standard_sources(&path) };
            self.add_package(&path, &sources.iter().map(Vec::as_slice).collect::<Vec<_>>());
        }
        self.packages.borrow()[&path].clone()
    }

    /// A package's declarations in source order.
    pub fn decls(&self, path: &str) -> Vec<DeclKey> {
        self.package(path.into()).files.iter().flat_map(|file| &file.decls).copied().collect()
    }

    /// The line and message of each of a package's errors, sorted.
    pub fn errors(&self, path: &str) -> Vec<(u32, String)> {
        let package = self.package(path.into());
        let mut errors = Vec::new();
        for file in &package.files {
            let mut add = |offset: u32, message: &String| errors.push((file.lines.line(offset), message.clone()));
            file.outline.errors.iter().for_each(|error| add(error.range.start, &error.message));
            for &decl in &file.decls {
                let Declaration { offset, parsed, .. } = &package.declarations[&decl];
                parsed.errors.iter().for_each(|error| add(offset + error.range.start, &error.message));
                for diagnostic in &self.checked(decl).diagnostics {
                    add(offset + diagnostic.range(&parsed.source_map).start, &diagnostic.message);
                }
            }
        }
        let files = package.files.iter();
        let files =
            files.map(|file| FileOutline { outline: &file.outline, scope: file.scope.clone(), decls: &file.decls });
        let outline =
            PackageOutline { path: path.into(), files: files.collect(), allows_missing_bodies: false, standard: false };
        for PackageError { place, message } in check_package(self, &outline) {
            let (file, offset) = match place {
                Place::File(file, range) => (file, range.start),
                Place::Node(decl, node) => {
                    let declaration = &package.declarations[&decl];
                    (declaration.file, declaration.offset + declaration.parsed.source_map.range(node).start)
                }
            };
            errors.push((package.files[file].lines.line(offset), message));
        }
        errors.sort();
        errors
    }
}

fn standard_sources(path: &str) -> Vec<Vec<u8>> {
    let format = "{{range .GoFiles}}{{$.Dir}}/{{.}}\n{{end}}";
    let listing = Command::new("go").args(["list", "-e", "-f", format, "--", path]).env("CGO_ENABLED", "0").output();
    let listing = String::from_utf8(listing.expect("`go` must be on PATH").stdout).expect("paths are UTF-8");
    listing
        .lines()
        .filter(|file| !file.is_empty())
        .map(|file| std::fs::read(file).expect("GOROOT is readable"))
        .collect()
}

impl Env for MemoryEnv {
    fn lookup(&self, package: Ustr, name: Ustr) -> Option<DeclKey> {
        self.package(package).scope.get(&name).copied()
    }

    fn methods(&self, package: Ustr, receiver: Ustr) -> Arc<[DeclKey]> {
        self.package(package).methods.get(&receiver).map_or_else(Arc::default, |methods| methods[..].into())
    }

    fn method(&self, package: Ustr, receiver: Ustr, name: Ustr) -> Option<DeclKey> {
        self.methods(package, receiver).iter().copied().find(|method| method.name == name)
    }

    fn receivers(&self, package: Ustr) -> Arc<[Ustr]> {
        let mut receivers: Vec<Ustr> = self.package(package).methods.keys().copied().collect();
        receivers.sort();
        receivers.into()
    }

    fn alias_receivers(&self, package: Ustr) -> Arc<[AliasReceiver]> {
        alias_receivers(self, package)
    }

    fn file_scope(&self, decl: DeclKey) -> Arc<FileScope> {
        let package = self.package(decl.package);
        package.files[package.declarations[&decl].file].scope.clone()
    }

    fn tree(&self, decl: DeclKey) -> Arc<Tree> {
        self.package(decl.package).declarations[&decl].tree.clone()
    }

    fn header(&self, key: HeaderKey) -> Header {
        if let Some(known) = self.headers.borrow().get(&key) {
            return known.clone();
        }
        if let Some(start) = self.active.borrow().iter().position(|&active| active == key) {
            self.cyclic.borrow_mut().extend(&self.active.borrow()[start..]);
            return Header::Cycle;
        }
        self.active.borrow_mut().push(key);
        let computed = compute_header(self, key);
        self.active.borrow_mut().pop();
        let header = if self.cyclic.borrow().contains(&key) { Header::Cycle } else { computed };
        self.headers.borrow_mut().insert(key, header.clone());
        header
    }

    fn checked(&self, decl: DeclKey) -> Arc<Checked> {
        let known = self.checked.borrow().get(&decl).cloned();
        let checked = known.unwrap_or_else(|| Arc::new(check(self, decl)));
        self.checked.borrow_mut().insert(decl, checked.clone());
        checked
    }
}
