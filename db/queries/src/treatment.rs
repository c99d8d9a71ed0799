//! What a build's recipe means for one package, and for one function.

use ingot_ssa::Symbol;
use ingot_toolchain::{Key, Listed, Tuning};
use ustr::Ustr;

use crate::gc_packages::runtime_packages;
use crate::inputs::Db;
use crate::package::{Package, listed};
use crate::view::View;

/// The table in which functions note that they have run. A test's generated package defines it.
pub const MARKS: &str = "main.ran";
pub const MARKS_SIZE: u32 = 1 << 20;
/// The place that is set if one of [`READERS`] has run before `main`. It is no function's.
pub const EARLY_READ: u32 = 0;
/// What opens files and folders. Neither is small enough to inline.
pub const READERS: [&str; 2] = ["os.openFileNolog", "os.openDirNolog"];

/// These run while the fuzzer counts, or run otherwise each time, so their branches would only mislead it.
const UNCOUNTED: &[&str] = &[
    "context",
    "internal/fuzz",
    "internal/godebug",
    "internal/sync",
    "reflect",
    "sync",
    "sync/atomic",
    "syscall",
    "testing",
    "time",
];

/// A function's place in [`MARKS`]. If two have the same, one may seem to have run when it has not.
pub fn mark_of(name: &[u8]) -> u32 {
    1 + (xxhash_rust::xxh3::xxh3_64(name) >> 32) as u32 % (MARKS_SIZE - 1)
}

/// All that the recipe changes in a package's code, apart from its sources.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Treatment {
    pub tuning: Tuning,
    pub counts_branches: bool,
    pub marks: bool,
    pub profile: Option<Key>,
    pub dwarf: bool,
    pub is_for_library: bool,
}

#[salsa::tracked(returns(copy))]
pub fn treatment<'db>(db: &'db dyn Db, package: Package<'db>) -> Treatment {
    let (config, path) = (package.config(db), package.path(db));
    let recipe = config.recipe(db);
    let common = Treatment {
        marks: recipe.marks,
        dwarf: recipe.dwarf,
        profile: recipe.profile.as_ref().map(|file| file.digest),
        is_for_library: recipe.mode.is_library(),
        ..Treatment::default()
    };
    // Other code in the runtime could need a write barrier, or more stack, where it may not. Marks and profiles still
    // reach the wrappers that its packages hold.
    if runtime_packages(db, config).contains(&path) {
        return common;
    }
    // External tests and the generated package go with the one under test.
    let subject = config.subject(db).as_ref().filter(|_| package.is_subject(db));
    let own: &Listed = listed(db, subject.map_or(package, |subject| Package::new(db, config, subject.path)));
    Treatment {
        tuning: recipe.tunings.iter().rfind(|(selector, _)| selector.matches(own)).map(|it| it.1).unwrap_or_default(),
        counts_branches: recipe.fuzzes && !UNCOUNTED.contains(&path.as_str()),
        ..common
    }
}

impl View<'_> {
    /// No record is kept of it, since an entry is only ever taken for the treatment that it was made with.
    pub(crate) fn treatment_at(self, path: Ustr) -> Treatment {
        let recipe = self.config.recipe(self.db);
        if recipe.tunings.is_empty() && !recipe.fuzzes && !recipe.marks && recipe.profile.is_none() {
            return Treatment::default();
        }
        treatment(self.db, self.package_at(path))
    }

    /// Whether the function is declared in the runtime or its imports, which no recipe changes.
    pub(crate) fn is_left_as_it_is(self, function: Symbol) -> bool {
        ingot_lower::declaration_of(function)
            .is_some_and(|it| runtime_packages(self.db, self.config).contains(&it.package))
    }

    pub fn tuning_of(self, function: Symbol) -> Tuning {
        let is_tuned = !self.config.recipe(self.db).tunings.is_empty();
        let decl = is_tuned.then(|| ingot_lower::declaration_of(function)).flatten();
        decl.map(|decl| self.treatment_at(decl.package).tuning).unwrap_or_default()
    }
}
