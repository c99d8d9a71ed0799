//! Reports circular declarations and endless instantiation, each once and at its first place in the source.

use ingot_syntax::Spec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::components;
use super::{PackageError, Place};
use crate::{DeclKey, Env, Object, TypeParam};

pub(super) fn declaration_cycles(env: &dyn Env, decls: &[DeclKey]) -> Vec<PackageError> {
    let with_decl = |&decl: &DeclKey| env.summary(decl).cyclic.clone().into_iter().map(move |cyclic| (decl, cyclic));
    let names: Vec<_> = decls.iter().flat_map(with_decl).collect();
    let objects = names.iter().map(|(decl, cyclic)| Object { decl: *decl, name: cyclic.name });
    let vertices: FxHashMap<Object, usize> = objects.zip(0..).collect();
    let targets = |mentions: &[Object]| mentions.iter().filter_map(|object| vertices.get(object).copied()).collect();
    let component = components(&names.iter().map(|(_, cyclic)| targets(&cyclic.mentions)).collect::<Vec<_>>());
    let mut reported = FxHashSet::default();
    let firsts = names.iter().zip(component).filter(|(_, component)| reported.insert(*component));
    firsts
        .map(|((decl, cyclic), _)| PackageError {
            place: Place::Node(*decl, cyclic.node),
            message: format!("{} is defined in terms of itself", cyclic.name),
        })
        .collect()
}

/// Type arguments grow for ever if a parameter flows back to itself inside a larger type.
pub(super) fn endless_instantiation(env: &dyn Env, decls: &[DeclKey]) -> Vec<PackageError> {
    let with_decl = |&decl: &DeclKey| env.summary(decl).flows.clone().into_iter().map(move |flow| (decl, flow));
    let flows: Vec<_> = decls.iter().flat_map(with_decl).collect();
    let mut vertices = FxHashMap::default();
    for param in flows.iter().flat_map(|(_, flow)| [flow.from, flow.to]) {
        let next = vertices.len();
        vertices.entry(param).or_insert(next);
    }
    let mut edges = vec![Vec::new(); vertices.len()];
    flows.iter().for_each(|(_, flow)| edges[vertices[&flow.from]].push(vertices[&flow.to]));
    let (component, mut reported, mut errors) = (components(&edges), FxHashSet::default(), Vec::new());
    for (decl, flow) in flows {
        let own = component[vertices[&flow.from]];
        if flow.grows && own == component[vertices[&flow.to]] && reported.insert(own) {
            let message = format!("instantiation never ends: the argument for {} keeps growing", flow.to.name);
            let place = declaration_of(env, flow.to).unwrap_or(Place::Node(decl, flow.node));
            errors.push(PackageError { place, message });
        }
    }
    errors
}

fn declaration_of(env: &dyn Env, param: TypeParam) -> Option<Place> {
    let decl = env.lookup(param.owner.package, param.owner.name).filter(|_| param.owner.local.is_none())?;
    let tree = env.tree(decl);
    let fields = match tree.func() {
        Some(func) => func.type_params,
        None => match tree.spec(tree.declared(param.owner.name)?.spec) {
            Spec::Type { type_params, .. } => type_params,
            _ => return None,
        },
    };
    Some(Place::Node(decl, *tree[fields].get(param.index as usize)?))
}
