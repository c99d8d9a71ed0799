//! What checking a declaration finds out: its errors, and side tables by node for lowering.
//!
//! Types mention the declaration's type parameters: apply [`Type::substitute`] for an instance.
//! The tables are complete only if [`Checked::is_valid`].

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use ingot_syntax::{Expr, NodeId, SourceMap, Tree, Ustr};

use crate::{Constant, Member, Object, Type, TypeParam};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    pub node: NodeId,
    pub part: NodePart,
    pub message: String,
}

/// Where in a node an error points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NodePart {
    Whole,
    /// Its operator, or whatever else `SourceMap::anchor` gives.
    Anchor,
    /// Its closing bracket.
    End,
}

impl Diagnostic {
    /// Relative to the chunk. Report the line and column of its start.
    pub fn range(&self, source_map: &SourceMap) -> Range<u32> {
        let whole = source_map.range(self.node);
        match self.part {
            NodePart::Whole => whole,
            NodePart::Anchor => source_map.anchor(self.node)..whole.end,
            NodePart::End => whole.end.saturating_sub(1)..whole.end,
        }
    }
}

/// An index into [`Checked::locals`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocalId(pub u32);

/// A variable, parameter or result, of the declared function or of a function literal inside it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Local {
    /// Empty for a parameter or result without a name.
    pub name: Ustr,
    pub ty: Type,
    /// The name that declares it, or the `Field` of a parameter, or the `Clause` of a type switch.
    pub node: NodeId,
    /// The innermost function literal around its declaration.
    pub func_literal: Option<NodeId>,
    /// A function literal further in mentions it.
    pub captured: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LocalType {
    pub name: Ustr,
    pub node: NodeId,
    pub underlying: Type,
    pub alias: bool,
}

macro_rules! builtins {
    ($($variant:ident $name:literal,)*) => {
        /// Those from `Add` on belong to package `unsafe`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Builtin { $($variant,)* }

        impl Builtin {
            pub const ALL: &[Builtin] = &[$(Builtin::$variant,)*];

            pub fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }
        }
    };
}

builtins! {
    Append "append", Cap "cap", Clear "clear", Close "close", Complex "complex", Copy "copy", Delete "delete",
    Imag "imag", Len "len", Make "make", Max "max", Min "min", New "new", Panic "panic", Print "print",
    Println "println", Real "real", Recover "recover",
    Add "Add", Alignof "Alignof", Offsetof "Offsetof", Sizeof "Sizeof", Slice "Slice", SliceData "SliceData",
    String "String", StringData "StringData",
}

/// What a node stands for. For `pkg.Name` it is on the selector node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning<'a> {
    /// Nothing more than its syntax and type say.
    Plain,
    /// Any constant expression. Do not look at the nodes inside it.
    Constant(&'a Constant),
    /// Any type expression.
    Type,
    Nil,
    /// `_` as a target.
    Blank,
    /// A use of a local.
    Local(LocalId),
    /// The declaration of a local: a new name in `var`, `:=` or `range`; the `Field` of a receiver, parameter or
    /// result, named or not; a `Clause` of a type switch with a binding.
    NewLocal(LocalId),
    /// A package-level variable, in a use or in its declaration.
    Global(Object),
    /// A package-level function, with its type arguments if it is generic. In `f[T]` it is on both nodes.
    Func(Object, &'a [Type]),
    Builtin(Builtin),
    /// `x.f`, `x.M`, or a promoted field as a key. For a method of a type parameter, look the name up again in the type argument.
    Member(&'a Member),
    /// `T.M`
    MethodExpr(&'a Member),
    /// A map index, type assertion or receive that also gives a `bool`. Its type is that of the first value.
    CommaOk,
    /// The key of an element of a struct literal: the field's index.
    FieldKey(u32),
    /// A `break`, `continue` or `goto` statement: the loop, switch, select or (for `goto`) `Labeled` that it means.
    Branch(NodeId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    Conversion,
    Builtin(Builtin),
    /// The callee's type is the signature, instantiated if the function is generic.
    Call,
}

/// A [`Meaning`] with its large parts kept out of line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packed {
    Plain,
    Constant(u32),
    Type,
    Nil,
    Blank,
    Local(LocalId),
    NewLocal(LocalId),
    Global(u32),
    Func(u32),
    Builtin(Builtin),
    Member(u32),
    MethodExpr(u32),
    /// The brackets or parentheses around a generic method.
    MethodInstance,
    CommaOk,
    FieldKey(u32),
    Branch(NodeId),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Checked {
    /// Empty for a tree with fatal syntax errors.
    pub diagnostics: Vec<Diagnostic>,
    /// It cannot be lowered because of an error that the parser, another declaration or the package's check reports.
    pub tainted: bool,
    pub locals: Vec<Local>,
    /// In source order.
    pub local_types: Vec<LocalType>,
    /// The file's language version, as `N` in `go1.N`. From 22 on, each iteration has its own loop variables.
    pub version: u32,
    pub summary: Arc<Summary>,
    pub(crate) types: Vec<Type>,
    pub(crate) meanings: Vec<Packed>,
    pub(crate) constants: Vec<Constant>,
    pub(crate) objects: Vec<(Object, Box<[Type]>)>,
    pub(crate) members: Vec<Member>,
    pub(crate) method_args: BTreeMap<NodeId, Box<[Type]>>,
    pub(crate) outer_literals: Vec<NodeId>,
}

impl Checked {
    /// Whether the declaration can be lowered.
    pub fn is_valid(&self) -> bool {
        self.diagnostics.is_empty() && !self.tainted
    }

    /// The final type of an expression, a type expression or a declared name.
    ///
    /// Untyped values have the type that their context gives them; before conversion to an interface that is the
    /// default type. `nil` has the type that it is assigned to or compared with. A call with no result or several
    /// has a tuple. An inner literal that elides `&T` has the pointer type.
    #[inline]
    pub fn type_of(&self, node: NodeId) -> Type {
        self.types[node.index()]
    }

    /// Parentheses have no meaning of their own, unless they hold a constant or a type: use `Tree::unparen` first.
    #[inline]
    pub fn meaning(&self, node: NodeId) -> Meaning<'_> {
        match self.meanings[node.index()] {
            Packed::Plain | Packed::MethodInstance => Meaning::Plain,
            Packed::Constant(index) => Meaning::Constant(&self.constants[index as usize]),
            Packed::Type => Meaning::Type,
            Packed::Nil => Meaning::Nil,
            Packed::Blank => Meaning::Blank,
            Packed::Local(local) => Meaning::Local(local),
            Packed::NewLocal(local) => Meaning::NewLocal(local),
            Packed::Global(index) => Meaning::Global(self.objects[index as usize].0),
            Packed::Func(index) => Meaning::Func(self.objects[index as usize].0, &self.objects[index as usize].1),
            Packed::Builtin(builtin) => Meaning::Builtin(builtin),
            Packed::Member(index) => Meaning::Member(&self.members[index as usize]),
            Packed::MethodExpr(index) => Meaning::MethodExpr(&self.members[index as usize]),
            Packed::CommaOk => Meaning::CommaOk,
            Packed::FieldKey(index) => Meaning::FieldKey(index),
            Packed::Branch(target) => Meaning::Branch(target),
        }
    }

    pub fn constant(&self, node: NodeId) -> Option<&Constant> {
        if let Meaning::Constant(value) = self.meaning(node) { Some(value) } else { None }
    }

    /// The arguments for a method's own type parameters, written or inferred, at the selector that names it.
    pub fn method_args(&self, selector: NodeId) -> &[Type] {
        self.method_args.get(&selector).map_or(&[], |args| args)
    }

    /// Strips parentheses, and the type arguments from a generic method.
    pub fn uninstantiated(&self, tree: &Tree, node: NodeId) -> NodeId {
        let node = tree.unparen(node);
        match (self.meanings[node.index()], tree.expr(node)) {
            (Packed::MethodInstance, Expr::Index { base, .. }) => tree.unparen(base),
            _ => node,
        }
    }

    /// What a call of `callee` (without parentheses) does.
    pub fn call_kind(&self, callee: NodeId) -> CallKind {
        match self.meanings[callee.index()] {
            Packed::Type => CallKind::Conversion,
            Packed::Builtin(builtin) => CallKind::Builtin(builtin),
            _ => CallKind::Call,
        }
    }

    pub fn local(&self, id: LocalId) -> &Local {
        &self.locals[id.0 as usize]
    }

    /// The function literals that stand in no other, in source order.
    pub fn outer_literals(&self) -> &[NodeId] {
        &self.outer_literals
    }
}

/// What the package-level checks need of a declaration. Most edits of a function body leave it equal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// Indices into the file's imports, sorted. `None` if the tree is too broken to tell.
    pub used_imports: Option<Vec<u32>>,
    /// The variables, functions and methods of its own package that a function mentions, in order of first use.
    pub references: Vec<Object>,
    pub(crate) variables: Vec<VariableInit>,
    pub(crate) has_errors: bool,
    /// Errors that gc finds only in a package whose types are sound.
    pub(crate) late_errors: Vec<(NodeId, String)>,
    pub(crate) cyclic: Vec<CyclicName>,
    pub(crate) flows: Vec<TypeFlow>,
    /// The name of a function that has no body.
    pub(crate) missing_body: Option<NodeId>,
}

impl Summary {
    /// The imports that it uses, if those and its references are all that it says.
    #[doc(hidden)]
    pub fn only_imports(&self) -> Option<&[u32]> {
        let imports = self.used_imports.as_deref()?;
        (*self == Self { references: self.references.clone(), ..Self::of_imports(imports) }).then_some(imports)
    }

    #[doc(hidden)]
    pub fn of_imports(imports: &[u32]) -> Self {
        Self { used_imports: Some(imports.into()), ..Self::default() }
    }
}

/// Package-level variables that one expression initializes, or one that starts as zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct VariableInit {
    pub names: Vec<(Ustr, NodeId)>,
    pub value: Option<NodeId>,
    pub references: Vec<Object>,
}

/// An instantiation passes `from` to `to`, inside a larger type if `grows`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TypeFlow {
    pub from: TypeParam,
    pub to: TypeParam,
    pub grows: bool,
    pub node: NodeId,
}

/// A declared name whose meaning depends on itself. The package-level check reports each cycle once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CyclicName {
    pub name: Ustr,
    pub node: NodeId,
    pub mentions: Vec<Object>,
}
