//! Checks one declaration, either in full or just far enough to compute a header.
//!
//! A header run records nothing and reports nothing: the declaration's full check finds the same errors again.

mod assign;
mod branch;
mod builtin;
mod c_names;
mod call;
mod composite;
mod convert;
mod decl;
mod expr;
mod generic;
mod header;
mod index;
mod infer;
mod interface;
mod operand;
mod operator;
mod scope;
mod stmt;
mod switch;
mod type_expr;
mod unsafe_builtin;

use std::sync::Arc;

pub use header::compute_header;
use ingot_syntax::{NodeId, Tree, Ustr};
use operand::{Mode, Operand};
use rustc_hash::FxHashSet;
use scope::{Entity, Scopes};
use type_expr::Deferred;

use crate::checked::Packed;
use crate::*;

/// Checks one declaration in full.
pub fn check(env: &dyn Env, decl: DeclKey) -> Checked {
    let tree = env.tree(decl);
    let mut checker = Checker::new(env, decl, &tree, false);
    checker.out.types = vec![Type::INVALID; tree.node_count()];
    checker.out.meanings = vec![Packed::Plain; tree.node_count()];
    if !tree.broken {
        checker.declaration();
        checker.run_deferred();
        checker.report_unused_variables();
        checker.used_imports.sort_unstable();
        checker.summary.used_imports = Some(checker.used_imports);
    }
    let mut checked = checker.out;
    checked.tainted = tree.broken || checker.types.tainted.get();
    checker.summary.has_errors = !checked.is_valid();
    checked.tainted |= !checker.summary.late_errors.is_empty();
    checked.version = checker.file.version;
    checked.summary = Arc::new(checker.summary);
    checked
}

/// The function whose body is being checked.
#[derive(Clone, Copy, Default)]
struct Function<'a> {
    literal: Option<NodeId>,
    results: &'a [Type],
    /// The `Field`s of the results.
    result_fields: &'a [NodeId],
}

struct Checker<'a> {
    types: Types<'a>,
    tree: &'a Tree,
    decl: DeclKey,
    file: Arc<FileScope>,
    out: Checked,
    summary: Summary,
    scopes: Scopes,
    function: Function<'a>,
    /// The type parameters of the declared function, or of its receiver.
    type_params: Vec<Type>,
    iota: Option<u32>,
    /// Where to report errors while a constant repeats the expression of an earlier one.
    error_node: Option<NodeId>,
    /// A call or receive was seen, so the `len` around it is not constant.
    saw_call: bool,
    /// In a header run, only the type of the expression matters, so arguments and elements can be skipped.
    skips_operands: bool,
    /// By `LocalId`.
    used_locals: Vec<bool>,
    used_imports: Vec<u32>,
    /// The objects of this package that were named since the list was last taken, with repeats.
    mentions: Vec<Object>,
    /// The statements that some `break` leaves.
    broken_out_of: FxHashSet<NodeId>,
    /// Calls of the builtin `panic`.
    panics: FxHashSet<NodeId>,
    deferred: Vec<(NodeId, Deferred)>,
    c_uses: std::cell::OnceCell<Vec<(NodeId, ingot_syntax::Ustr, CUse)>>,
}

impl<'a> Checker<'a> {
    fn new(env: &'a dyn Env, decl: DeclKey, tree: &'a Tree, in_header: bool) -> Self {
        let mut types = Types::new(env);
        (types.current, types.in_header) = (Some(decl), in_header);
        Self {
            types,
            tree,
            decl,
            file: env.file_scope(decl),
            out: Checked::default(),
            summary: Summary::default(),
            scopes: Scopes::default(),
            function: Function::default(),
            type_params: Vec::new(),
            iota: None,
            error_node: None,
            saw_call: false,
            skips_operands: in_header,
            used_locals: Vec::new(),
            used_imports: Vec::new(),
            mentions: Vec::new(),
            broken_out_of: FxHashSet::default(),
            panics: FxHashSet::default(),
            deferred: Vec::new(),
            c_uses: Default::default(),
        }
    }

    #[cold]
    fn error_in(&mut self, node: NodeId, part: NodePart, message: impl Into<String>) {
        let (node, part) = self.error_node.map_or((node, part), |node| (node, NodePart::Whole));
        let diagnostic = Diagnostic { node, part, message: message.into() };
        if self.out.diagnostics.last() != Some(&diagnostic) {
            self.out.diagnostics.push(diagnostic);
        }
    }

    #[cold]
    fn error(&mut self, node: NodeId, message: impl Into<String>) {
        self.error_in(node, NodePart::Whole, message);
    }

    /// Reports an error that shows only if the package has no others.
    #[cold]
    fn late_error(&mut self, node: NodeId, message: impl Into<String>) {
        self.summary.late_errors.push((node, message.into()));
    }

    /// Reports an error, and gives the operand that stands for the failed expression.
    #[cold]
    fn invalid(&mut self, node: NodeId, message: impl Into<String>) -> Operand {
        self.error(node, message);
        Operand::invalid(node)
    }

    /// Reports `before operand after`, unless an earlier error explains it.
    #[cold]
    fn reject(&mut self, before: &str, operand: &Operand, after: &str) -> Operand {
        if operand.is_valid() && !self.types.is_invalid(operand.ty) {
            self.error(operand.node, format!("{before} {} {after}", self.describe(operand)).trim());
        }
        Operand::invalid(operand.node)
    }

    fn require_version(&mut self, node: NodeId, version: u32, feature: &str) {
        if self.file.version < version {
            let current = self.file.version;
            self.error(node, format!("{feature} needs go1.{version} or later, and this file is go1.{current}"));
        }
    }

    /// The identifier of a node that the parser guarantees to be a name.
    fn name(&self, node: NodeId) -> Ustr {
        self.tree.name(node).unwrap_or_default()
    }

    fn member_name(&self, node: NodeId) -> MemberName {
        MemberName::new(self.name(node), self.decl.package)
    }

    fn set_type(&mut self, node: NodeId, ty: Type) {
        if let Some(slot) = self.out.types.get_mut(node.index()) {
            *slot = ty;
        }
    }

    fn set_meaning(&mut self, node: NodeId, meaning: Packed) {
        if let Some(slot) = self.out.meanings.get_mut(node.index()) {
            *slot = meaning;
        }
    }

    fn add_object(&mut self, object: Object, type_args: &[Type]) -> u32 {
        self.out.objects.push((object, type_args.into()));
        self.out.objects.len() as u32 - 1
    }

    fn mention(&mut self, object: Object) {
        if object.decl.package == self.decl.package {
            self.mentions.push(object);
        }
    }

    /// The distinct objects mentioned since `mentions` had `mark` elements.
    fn mentions_since(&self, mark: usize) -> Vec<Object> {
        let mut seen = FxHashSet::default();
        self.mentions[mark..].iter().copied().filter(|&object| seen.insert(object)).collect()
    }
}
