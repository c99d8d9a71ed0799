//! Lists a function's variables with their names and types.

use ingot_ssa::Symbol;
use ingot_ssa::debug::{Outline, Role, Scope, Subject, Variable};
use ingot_syntax::{NodeId, Stmt};
use ingot_types::{LocalId, Type, TypeKind};

use super::{Described, Scopes};
use crate::Program;
use crate::model::{Context, Entity, Func, OwnArgs, instance_of};
use crate::source::{Source, View};

/// For the function that starts at this node. `bound` are all that its code has bindings for, which tells what it
/// has captured.
pub fn outline(program: &dyn Program, function: Symbol, start: u32, bound: &[Subject]) -> Outline {
    let cx = Context::new(program);
    let Some(source) = instance_of(function).and_then(|instance| Source::load(program, instance).ok()) else {
        return Outline { variables: wrapper_results(&cx, function).unwrap_or_default(), ..Outline::default() };
    };
    let view = source.view(&cx);
    let found = Scopes::of(view, NodeId(start));
    let mut outline = Outline::default();

    let mut has_variable = vec![false; found.scopes.len()];
    for scope in found.variables.iter().filter_map(|declared| declared.scope) {
        has_variable[scope] = true;
    }
    // For each scope, the nearest that is kept.
    let mut kept: Vec<Option<usize>> = Vec::new();
    for (Scope { nodes, outer }, has_variable) in found.scopes.into_iter().zip(has_variable) {
        let outer = outer.and_then(|outer| kept[outer]);
        kept.push(if has_variable { Some(outline.scopes.len()) } else { outer });
        outline.scopes.extend(has_variable.then_some(Scope { nodes, outer }));
    }

    let mut others = bound.to_vec();
    for declared in found.variables {
        let subject = Subject::Local(declared.local.0);
        let mut variable = variable(view, subject, start);
        others.retain(|&other| other != subject);
        match (declared.role, variable.name.as_str()) {
            (Role::Parameter(index), "" | "_") => variable.name = format!("~p{index}"),
            (Role::Result(index), "" | "_") => variable.name = format!("~r{index}"),
            (Role::Local, "" | "_") => continue,
            _ => {}
        }
        let scope = declared.scope.and_then(|scope| kept[scope]);
        outline.variables.push(Variable { role: declared.role, scope, ..variable });
    }
    outline.variables.extend(others.into_iter().map(|subject| variable(view, subject, start)));
    // Debuggers list them in this order.
    outline.variables.sort_by_cached_key(|it| (it.role == Role::Local).then(|| it.name.clone()));
    outline
}

/// The names of those that the source does not declare are the ones that delve looks for.
fn variable(view: View, subject: Subject, start: u32) -> Variable {
    let (name, written, node) = match subject {
        Subject::Local(local) => {
            let local = view.checked.local(LocalId(local));
            (local.name.to_string(), local.ty, local.node.0)
        }
        Subject::PointerTo(local) => {
            let local = view.checked.local(LocalId(local));
            (format!("&{}", local.name), Type::pointer(local.ty), local.node.0)
        }
        Subject::Closure => (".closureptr".to_owned(), Type::pointer(Type::UINT8), start),
        Subject::RangeBody(node) => {
            let Stmt::Range { subject, .. } = view.tree.stmt(NodeId(node)) else {
                unreachable!("it is a range's node")
            };
            (format!("#yield{node}"), view.cx.func(view.ty(subject)).params[0], start)
        }
    };
    Variable { is_generic: written.has_params(), ..of_type(view.cx, subject, name, node, view.concrete(written)) }
}

/// When delve steps out of a method through a wrapper, it shows the results of that.
fn wrapper_results(cx: &Context, function: Symbol) -> Option<Vec<Variable>> {
    let (receiver, name, own) = match Entity::of(function)? {
        Entity::Func(Func::Forwarder(receiver, name, own) | Func::Bound(receiver, name, own)) => (receiver, name, own),
        Entity::Func(Func::Unboxer(receiver, name)) => (receiver, name, OwnArgs::NONE),
        _ => return None,
    };
    let ty = cx.method_type(&cx.types.member(receiver, name)?, own);
    let result = |(index, &ty)| {
        let variable = of_type(cx, Subject::Local(index as u32), format!("~r{index}"), 0, ty);
        Variable { role: Role::Result(index), is_generic: true, ..variable }
    };
    Some(cx.func(ty).results.iter().enumerate().map(result).collect())
}

fn of_type(cx: &Context, subject: Subject, name: String, node: u32, ty: Type) -> Variable {
    let repr = cx.repr(ty);
    Variable {
        subject,
        name,
        role: Role::Local,
        node,
        scope: None,
        ty: Described::Type(ty).symbol(),
        size: repr.layout().size,
        parts: repr.param.parts.as_deref().unwrap_or_default(),
        can_spare_last: matches!(cx.kind(ty), TypeKind::Slice(_)),
        is_generic: false,
    }
}
