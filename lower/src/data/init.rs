//! Package-level variables and the task that initializes them.
//!
//! An initial value is either static data, whole, or a function of its own, so an edit recompiles only that one.

use ingot_ssa::{Abi, Data, DataRelocKind, Section, Symbol, SymbolKind};
use ingot_syntax::{Decl, DeclKind, NodeId, Spec, Tree, Ustr};
use ingot_types::{DeclKey, Object, Type, init_order};
use rustc_hash::FxHashMap;

use super::{Lifetime, Writer, embed};
use crate::model::{Context, Entity, Func, path_prefix};
use crate::source::{Source, View};
use crate::{Error, Instance, Program};

/// One expression of a `var` declaration, and the variables that it gives values to.
#[derive(Clone, Copy)]
pub(crate) struct Initial<'t> {
    pub names: &'t [NodeId],
    pub value: NodeId,
}

fn spec_initials(tree: &Tree, spec: NodeId) -> impl Iterator<Item = Initial<'_>> {
    let (names, values) = match tree.spec(spec) {
        Spec::Var { names, values, .. } => (&tree[names], &tree[values]),
        _ => (&[][..], &[][..]),
    };
    let share = if values.len() == 1 { names.len().max(1) } else { 1 };
    names.chunks(share).zip(values).map(|(names, &value)| Initial { names, value })
}

/// In source order.
pub(crate) fn initials(tree: &Tree) -> impl Iterator<Item = Initial<'_>> {
    let specs = if let Decl::Specs(specs) = tree.decl { &tree[specs] } else { &[] };
    specs.iter().flat_map(|&spec| spec_initials(tree, spec))
}

impl View<'_> {
    fn is_static_initial(&self, initial: Initial) -> bool {
        initial.names.len() == 1 && self.is_static(initial.value, Lifetime::Program)
    }
}

/// The function for each initial value that needs code, with the value's node.
pub(crate) fn dynamic_initializers(cx: &Context, decl: DeclKey) -> Vec<(NodeId, Symbol)> {
    let source = Source::unchecked(cx.program, Instance::new(decl, &[]));
    let (view, package) = (source.view(cx), path_prefix(decl.package));
    let function = |index, initial: Initial| {
        let name = match view.tree.name(initial.names[0]).filter(|&name| name != "_") {
            Some(name) => format!("{package}.init.{name}"),
            None => format!("{package}.init.{}·{}·{index}", decl.name, decl.ordinal),
        };
        Entity::Func(Func::Initializer(decl, index)).named(&name, SymbolKind::Func(Abi::Internal))
    };
    // A declaration with errors keeps its functions, which then report them.
    let needs_code = |&(_, initial): &(u32, Initial)| !view.checked.is_valid() || !view.is_static_initial(initial);
    (0..)
        .zip(initials(view.tree))
        .filter(needs_code)
        .map(|(index, initial)| (initial.value, function(index, initial)))
        .collect()
}

pub(super) fn write_global(w: &mut Writer, var: Object) -> Result<(), Error> {
    let source = Source::load(w.cx.program, Instance::new(var.decl, &[]))?;
    let view = source.view(w.cx);
    let declared = view.tree.declared(var.name).ok_or(Error::Invalid(var.decl))?;
    let ty = view.ty(declared.node);
    w.hold(ty, true);
    if ty == Type::STRING {
        // The linker's -X sets only what it knows for a string.
        w.data.go_type = Some(w.cx.repr(ty).descriptor);
    }
    if view.tree.embeds.iter().any(|embed| embed.spec == declared.spec) {
        embed::write_variable(w, var, ty);
    } else if let Some(initial) = spec_initials(view.tree, declared.spec).nth(declared.position as usize)
        && view.is_static_initial(initial)
    {
        view.write_static(w, 0, initial.value, ty);
    }
    Ok(())
}

fn task_symbol(package: Ustr) -> Symbol {
    Symbol::external(&format!("{}..inittask", path_prefix(package)), SymbolKind::Variable)
}

/// The record through which the runtime runs a package's initializers and `init` functions, after its imports'.
///
/// `decls` are the package's declarations in source order.
pub fn init_task(program: &dyn Program, package: Ustr, decls: &[DeclKey], imports: &[Ustr]) -> Data {
    let cx = Context::new(program);
    let mut by_value = FxHashMap::default();
    for &decl in decls.iter().filter(|decl| decl.kind == DeclKind::Var) {
        by_value.extend(dynamic_initializers(&cx, decl).into_iter().map(|(value, code)| ((decl, value), code)));
    }
    let variables = init_order(program, decls).into_iter().filter_map(|step| by_value.remove(&(step.decl, step.value)));
    let inits = decls.iter().filter(|decl| decl.kind == DeclKind::Func && decl.name == "init");
    let functions: Vec<_> = variables.chain(inits.map(|&decl| cx.callee(Instance::new(decl, &[])).symbol)).collect();

    let mut w = Writer::new(task_symbol(package), &cx);
    w.data.section = Section::Scalars;
    for &import in imports {
        w.push_reloc(DataRelocKind::InitOrder, task_symbol(import), 0);
    }
    w.push(4, 0);
    w.push(4, functions.len() as u64);
    functions.into_iter().for_each(|code| w.push_address(code));
    w.finish()
}
