//! What the build's profile says of each function.

use ingot_lower::{declaration_of, path_prefix, unspecialized};
use ingot_opt::profile::{Samples, Target, follow_profile};
use ingot_ssa::{Function, Pos, Symbol};
use ingot_syntax::DeclKind;
use ingot_toolchain::{FunctionProfile, Profile, ProfileFile, Result};
use ingot_types::{DeclKey, Env};

use crate::inputs::Db;
use crate::places::node_lines;
use crate::types::is_generic;
use crate::view::{Topic, View};

#[salsa::interned(revisions = usize::MAX)]
struct Named<'db> {
    file: ProfileFile,
}

/// The file's digest stands for its content, so it is no input.
#[salsa::tracked]
fn load<'db>(db: &'db dyn Db, named: Named<'db>) -> Result<Profile> {
    named.file(db).load().inspect_err(|_| db.report_untracked_read())
}

pub fn profile<'db>(db: &'db dyn Db, file: &ProfileFile) -> Result<&'db Profile> {
    load(db, Named::new(db, file.clone())).as_ref().map_err(Clone::clone)
}

impl<'db> View<'db> {
    /// No record is kept of it, since an entry is only ever taken for the profile that it was made with.
    pub(crate) fn profile_of(self, function: Symbol) -> Option<&'db FunctionProfile> {
        let file = self.config.recipe(self.db).profile.as_ref().filter(|_| !self.is_left_as_it_is(function))?;
        profile(self.db, file).ok()?.of(unspecialized(function).name())
    }

    pub(super) fn follow_profile(self, function: &mut Function) {
        let (Some(profile), Some(decl)) = (self.profile_of(function.symbol), declaration_of(function.symbol)) else {
            return;
        };
        let lines = node_lines(self.db, self.ask(Topic::Placement, self.decl(decl)));
        let start = lines.get(function.pos.node as usize).copied().unwrap_or_default();
        follow_profile(function, &Sampled { view: self, decl, profile, lines, start });
    }
}

struct Sampled<'db> {
    view: View<'db>,
    decl: DeclKey,
    profile: &'db FunctionProfile,
    /// By node.
    lines: &'db [i32],
    start: i32,
}

impl Samples for Sampled<'_> {
    fn line(&self, pos: Pos) -> i64 {
        self.lines.get(pos.node as usize).map_or(0, |&line| i64::from(line) - i64::from(self.start))
    }

    fn on_line(&self, line: i64) -> [u64; 2] {
        self.profile.lines.get(&line).copied().unwrap_or_default()
    }

    fn hot_calls(&self) -> &[(i64, String)] {
        &self.profile.hot_calls
    }

    fn is_named(&self, function: Symbol, name: &str) -> bool {
        Profile::name_of(function.name()) == name
    }

    /// It looks in the function's package and in those that its file imports. Others may not be in every program.
    fn target(&self, name: &str) -> Option<Target> {
        let (view, scope) = (self.view, self.view.file_scope(self.decl));
        let mut packages = [self.decl.package].into_iter().chain(scope.imports.iter().filter_map(|it| it.package));
        let (package, rest) = packages.find_map(|package| {
            let rest = name.strip_prefix(&path_prefix(package))?.strip_prefix('.')?;
            (!rest.contains('/')).then_some((package, rest))
        })?;
        let decl = match rest.split_once('.') {
            Some((receiver, name)) => view.method(package, receiver.trim_matches(['(', '*', ')']).into(), name.into()),
            None => view.lookup(package, rest.into()).filter(|decl| decl.kind == DeclKind::Func),
        };
        let decl = decl.filter(|&decl| !is_generic(view, decl))?;
        let (code, signature) = ingot_lower::indirect_entry(&view, decl)?;
        Some(Target { code, signature, is_method: decl.kind == DeclKind::Method })
    }
}
