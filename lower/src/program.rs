//! The questions that lowering asks about the rest of the program.

use std::fmt;
use std::sync::Arc;

use ingot_abi::Release;
use ingot_ssa::{Abi, Intern};
use ingot_syntax::{NodeId, Ustr};
use ingot_types::{DeclKey, Env, Type};

use crate::{Callee, Instance, Repr, Target};

/// The program in one configuration. A package's path is the one in its symbols, so a command's is `main`.
pub trait Program: Env {
    /// The Go release on whose runtime the code will run.
    fn release(&self) -> &'static Release {
        Release::OLDEST
    }
    fn target(&self) -> Target;

    /// Whether the target has `Prefetch`, `Publish` and atomic operations on single bytes.
    fn has_runtime_operations(&self) -> bool {
        false
    }

    /// Whether the target has `HashWord`.
    fn hashes_words(&self) -> bool {
        false
    }

    fn package(&self, path: Ustr) -> PackageFacts;

    /// The symbol that a `//go:linkname` with two arguments gives to a package-level name.
    fn linkname(&self, package: Ustr, name: Ustr) -> Option<Ustr>;

    /// Whether any `//go:linkname` names it, which opens it to other packages and their assembly.
    fn is_linknamed(&self, package: Ustr, name: Ustr) -> bool {
        self.linkname(package, name).is_some()
    }

    /// Whether [`early_initials`](crate::early_initials) lists this initial value. It is safe to say no.
    fn is_early_initial(&self, _decl: DeclKey, _value: NodeId) -> bool {
        false
    }

    /// Whether the package's code counts the branches that it takes, to guide the fuzzer.
    fn counts_branches(&self, _package: Ustr) -> bool {
        false
    }

    /// Whether the build writes debug information. That changes no code.
    #[doc(hidden)]
    fn describes(&self) -> bool {
        false
    }

    /// Whether the package's variables all stay in memory, where a debugger can read and set them.
    #[doc(hidden)]
    fn keeps_variables(&self, _package: Ustr) -> bool {
        false
    }

    /// Whether it is built with `-race`.
    fn detects_races(&self) -> bool {
        false
    }

    /// What the package's `.s` files do with a symbol.
    fn assembly(&self, package: Ustr, symbol: Ustr) -> AssemblyUse;

    /// The files that the `//go:embed` lines before a variable match.
    fn embedded_files(&self, decl: DeclKey, spec: NodeId) -> Arc<[EmbeddedFile]>;

    /// The sum of [`count_local_types`](crate::count_local_types) over the package's earlier declarations.
    fn earlier_local_types(&self, decl: DeclKey) -> u32;

    /// [`compute_repr`](crate::compute_repr), memoized.
    fn repr(&self, ty: Type) -> Intern<Repr>;

    /// [`compute_callee`](crate::compute_callee), memoized.
    fn callee(&self, instance: Instance) -> Intern<Callee>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PackageFacts {
    /// The name in its package clause.
    pub name: Ustr,
    /// gc compiles it, to bisect a fault.
    pub built_by_gc: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AssemblyUse {
    pub defined: Option<Abi>,
    pub called_with_stack_abi: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EmbeddedFile {
    /// Relative to the package's folder, with slashes.
    pub name: String,
    pub content: Arc<[u8]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The declaration, or something that it uses, has errors, which checking reports.
    Invalid(DeclKey),
    /// Lowering has no definition for the symbol with this name.
    Undefined(Ustr),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Invalid(decl) => write!(f, "{} has errors, or uses something that has", decl.name),
            Error::Undefined(name) => write!(f, "{name} is not defined in Go source that ingot compiles"),
        }
    }
}

impl std::error::Error for Error {}
