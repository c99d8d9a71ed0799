//! One instance of a checked declaration, read with its type arguments filled in.

use std::sync::Arc;

use ingot_ssa::{Intern, Ty};
use ingot_syntax::{BinaryOp, Expr, NodeId, Tree, UnaryOp};
use ingot_types::{Basic, Builtin, CallKind, Checked, Constant, Meaning, Member, Object, Type, TypeKind};
use smallvec::{SmallVec, smallvec};

use crate::model::OwnArgs;
use crate::model::{Context, Site, scalar_ty};
use crate::{Callee, Error, Instance, Program};

pub(crate) struct Source {
    site: Site,
    tree: Arc<Tree>,
    checked: Arc<Checked>,
}

impl Source {
    pub(crate) fn load(program: &dyn Program, instance: Instance) -> Result<Self, Error> {
        Self::at(program, Site { instance, call: None })
    }

    pub(crate) fn at(program: &dyn Program, site: Site) -> Result<Self, Error> {
        let source = Self { site, ..Self::unchecked(program, site.instance) };
        if source.checked.is_valid() { Ok(source) } else { Err(Error::Invalid(site.instance.decl)) }
    }

    /// Its side tables may be incomplete.
    pub(crate) fn unchecked(program: &dyn Program, instance: Instance) -> Self {
        let site = Site { instance, call: None };
        Self { site, tree: program.tree(instance.decl), checked: program.checked(instance.decl) }
    }

    pub(crate) fn view<'a>(&'a self, cx: &'a Context<'a>) -> View<'a> {
        let Site { instance, call } = self.site;
        View { cx, instance, call, args: instance.args(), tree: &self.tree, checked: &self.checked }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub cx: &'a Context<'a>,
    pub instance: Instance,
    /// As in [`Site`].
    pub call: Option<Intern<(Site, NodeId)>>,
    args: &'a [Type],
    pub tree: &'a Tree,
    pub checked: &'a Checked,
}

/// One element of a struct, array or slice literal.
pub(crate) struct Element {
    pub value: NodeId,
    pub ty: Type,
    /// The number of the field or element.
    pub index: u64,
    pub offset: u64,
    /// A field called `_`, which stays zero.
    pub is_blank: bool,
}

impl<'a> View<'a> {
    pub(crate) fn site(&self) -> Site {
        Site { instance: self.instance, call: self.call }
    }

    pub(crate) fn concrete(&self, ty: Type) -> Type {
        ty.substitute(self.args).defaulted()
    }

    pub(crate) fn ty(&self, node: NodeId) -> Type {
        self.concrete(self.checked.type_of(node))
    }

    /// Strips parentheses, except around a constant, whose type is on the outermost.
    pub(crate) fn unparen(&self, node: NodeId) -> NodeId {
        if self.checked.constant(node).is_some() { node } else { self.tree.unparen(node) }
    }

    pub(crate) fn is_nil(&self, node: NodeId) -> bool {
        self.checked.meaning(self.tree.unparen(node)) == Meaning::Nil
    }

    pub(crate) fn is_blank(&self, node: NodeId) -> bool {
        self.tree.name(self.tree.unparen(node)).is_some_and(|name| name == "_")
    }

    pub(crate) fn instance_of(&self, func: Object, args: &[Type]) -> Instance {
        let args: SmallVec<[Type; 4]> = args.iter().map(|&arg| self.concrete(arg)).collect();
        Instance::new(func.decl, &args)
    }

    pub(crate) fn callee(&self, func: Object, args: &[Type]) -> &'static Callee {
        self.cx.callee(self.instance_of(func, args))
    }

    /// The value of a condition that constants decide, as one side can in `debug && verbose()`.
    pub(crate) fn known_truth(&self, condition: NodeId) -> Option<bool> {
        let node = self.unparen(condition);
        match (self.checked.constant(node), self.tree.expr(node)) {
            (Some(constant), _) => constant.as_bool(),
            (_, Expr::Unary { op: UnaryOp::Not, operand }) => self.known_truth(operand).map(|truth| !truth),
            (_, Expr::Binary { op: op @ (BinaryOp::LogicalAnd | BinaryOp::LogicalOr), left, right }) => {
                let decisive = Some(op == BinaryOp::LogicalOr);
                decisive.filter(|_| self.known_truth(right) == decisive || self.known_truth(left) == decisive)
            }
            _ => None,
        }
    }

    /// The arguments, if the node is a call of this builtin that is not constant.
    pub(crate) fn builtin_args(&self, node: NodeId, builtin: Builtin) -> Option<&'a [NodeId]> {
        let node = self.unparen(node);
        let Expr::Call { callee, args, .. } = self.tree.expr(node) else { return None };
        let is_it = self.checked.constant(node).is_none()
            && self.checked.call_kind(self.tree.unparen(callee)) == CallKind::Builtin(builtin);
        is_it.then(|| &self.tree[args])
    }

    /// A method as it is for this instance's type arguments.
    pub(crate) fn method(&self, receiver: Type, member: &Member) -> Member {
        let found = if self.args.is_empty() { None } else { self.cx.types.member(receiver, member.name) };
        found.filter(|found| found.method.is_some()).unwrap_or_else(|| member.clone())
    }

    /// Of the method that a selector names.
    pub(crate) fn own_args(&self, selector: NodeId) -> OwnArgs {
        let args: SmallVec<[Type; 4]> =
            self.checked.method_args(selector).iter().map(|&arg| self.concrete(arg)).collect();
        OwnArgs::new(&args)
    }

    /// Whether this is a method through which `reflect` can find others, used from outside its own definition.
    pub(crate) fn finds_methods(&self, member: &Member) -> bool {
        let is_finder = |name: &str| matches!(name, "Method" | "MethodByName");
        let decl = self.instance.decl;
        let result = || self.concrete(*member.ty.as_func()?.results.first()?).as_named();
        is_finder(&member.name.name)
            && !(decl.package == "reflect" && is_finder(&decl.name))
            && result().is_some_and(|named| named.name.package == "reflect")
    }

    /// The type that a composite literal spells, or leaves out with `&`.
    pub(crate) fn literal_type(&self, literal: NodeId) -> Type {
        let ty = self.ty(literal);
        if let TypeKind::Pointer(elem) = *self.cx.kind(ty) { elem } else { ty }
    }

    fn literal_items(&self, literal: NodeId) -> impl Iterator<Item = (Option<NodeId>, NodeId)> + use<'a> {
        let tree = self.tree;
        let items = if let Expr::Composite { elements, .. } = tree.expr(literal) { &tree[elements] } else { &[] };
        items.iter().map(move |&item| match tree.expr(item) {
            Expr::KeyValue { key, value } => (Some(key), value),
            _ => (None, item),
        })
    }

    pub(crate) fn elements(&self, literal: NodeId) -> impl Iterator<Item = Element> + use<'a> {
        let (view, ty, mut next) = (*self, self.literal_type(literal), 0);
        let fields = view.cx.repr(ty).underlying.as_struct();
        let elem = view.cx.elem(ty);
        let elem_size = view.cx.size(elem);
        self.literal_items(literal).map(move |(key, value)| {
            let index = match key.map(|key| view.checked.meaning(key)) {
                Some(Meaning::FieldKey(index)) => u64::from(index),
                Some(Meaning::Constant(index)) => index.to_bits(),
                Some(Meaning::Member(Member { path, .. })) => {
                    let field = path.iter().fold(ty, |outer, &index| view.cx.field(outer, index as usize).0);
                    let offset = view.cx.path_offset(ty, path);
                    return Element { value, ty: field, index: path[0].into(), offset, is_blank: false };
                }
                _ => next,
            };
            next = index + 1;
            let is_blank = fields.is_some_and(|fields| fields[index as usize].name.name == "_");
            let (ty, offset) =
                if fields.is_some() { view.cx.field(ty, index as usize) } else { (elem, index * elem_size) };
            Element { value, ty, index, offset, is_blank }
        })
    }

    /// The length of a slice literal.
    pub(crate) fn literal_len(&self, literal: NodeId) -> u64 {
        self.elements(literal).map(|element| element.index + 1).max().unwrap_or(0)
    }

    /// The keys and values of a map literal.
    pub(crate) fn entries(&self, literal: NodeId) -> impl Iterator<Item = (NodeId, NodeId)> + use<'a> {
        self.literal_items(literal).filter_map(|(key, value)| Some((key?, value)))
    }
}

/// The bits of each scalar of a boolean or numeric constant.
pub(crate) fn constant_bits(constant: &Constant, basic: Basic) -> SmallVec<[u64; 2]> {
    // Constants have no negative zero, but a tiny negative one rounds to it. Adding zero makes it positive.
    let float = |part: &Constant| match scalar_ty(basic) {
        Ty::F32 => u64::from((part.to_f32() + 0.0).to_bits()),
        _ => (part.to_f64() + 0.0).to_bits(),
    };
    match basic {
        _ if basic.is_complex() => smallvec![float(constant), float(&constant.imag())],
        _ if basic.is_float() => smallvec![float(constant)],
        _ => smallvec![constant.to_bits()],
    }
}
