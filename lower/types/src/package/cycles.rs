//! Reports circular declarations and endless instantiation, each once and at its first place in the source.

use std::collections::hash_map::Entry;

use ingot_syntax::{DeclKind, Spec};
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::components;
use super::{PackageError, Place, Summaries};
use crate::checked::CyclicName;
use crate::{DeclKey, Env, Header, HeaderKey, HeaderPart, Object, TypeParam};

pub(super) fn declaration_cycles(env: &dyn Env, decls: &Summaries) -> Vec<PackageError> {
    let mut names: Vec<_> =
        decls.iter().flat_map(|(decl, summary)| summary.cyclic.iter().map(|cyclic| (*decl, cyclic.clone()))).collect();
    if names.is_empty() {
        return Vec::new();
    }
    let object_of = |(decl, cyclic): &(DeclKey, CyclicName)| Object { decl: *decl, name: cyclic.name };
    let mut vertices: FxHashMap<Object, usize> = names.iter().map(object_of).zip(0..).collect();
    let cyclic_count = names.len();
    // A cycle may pass through names whose own headers are outside it.
    for object in names.iter().flat_map(|(_, cyclic)| cyclic.mentions.clone()).collect::<Vec<_>>() {
        if let (Entry::Vacant(vertex), Some(link)) = (vertices.entry(object), link(env, object)) {
            vertex.insert(names.len());
            names.push((object.decl, link));
        }
    }
    let targets = |mentions: &[Object]| mentions.iter().filter_map(|object| vertices.get(object).copied()).collect();
    let component = components(&names.iter().map(|(_, cyclic)| targets(&cyclic.mentions)).collect::<Vec<_>>());
    let mut unreported: FxHashSet<_> = component[..cyclic_count].iter().collect();
    let ranks: FxHashMap<DeclKey, usize> = decls.iter().map(|(decl, _)| *decl).zip(0..).collect();
    let may_be_blamed = |&index: &usize| index < cyclic_count || names[index].0.kind == DeclKind::Type;
    let mut order: Vec<usize> = (0..names.len()).filter(may_be_blamed).collect();
    order.sort_by_key(|&index| (ranks.get(&names[index].0), names[index].1.node));
    let firsts = order.into_iter().filter(|&index| unreported.remove(&component[index])).map(|index| &names[index]);
    firsts
        .map(|(decl, cyclic)| PackageError {
            place: Place::Node(*decl, cyclic.node),
            message: format!("{} is defined in terms of itself", cyclic.name),
        })
        .collect()
}

/// An object that can pass a cycle on, with the types that its own type names. A sound defined type cannot.
fn link(env: &dyn Env, object: Object) -> Option<CyclicName> {
    let header = |part| env.header(HeaderKey { object, part });
    let tree = env.tree(object.decl);
    let declared = tree.declared(object.name);
    let is_defined = declared.is_some_and(|it| matches!(tree.spec(it.spec), Spec::Type { alias: false, .. }));
    let ty = match header(if is_defined { HeaderPart::Definition } else { HeaderPart::Meaning }) {
        Header::Definition { written, .. } if header(HeaderPart::Underlying) == Header::Invalid => written,
        Header::Var(ty) | Header::Func { signature: ty, .. } | Header::Type { ty, .. } => ty,
        _ => return None,
    };
    let (mut pending, mut seen, mut mentions) = (vec![ty], FxHashSet::default(), Vec::new());
    while let Some(ty) = pending.pop() {
        let name = ty.as_named().map(|named| named.name);
        mentions.extend(name.and_then(|it| Some(Object { decl: env.lookup(it.package, it.name)?, name: it.name })));
        ty.kind().for_each_part(|part| pending.extend(seen.insert(part).then_some(part)));
    }
    let node = declared.map(|it| it.node).or(tree.func().map(|func| func.name))?;
    Some(CyclicName { name: object.name, node, mentions })
}

/// Type arguments grow for ever if a parameter flows back to itself inside a larger type.
pub(super) fn endless_instantiation(env: &dyn Env, decls: &Summaries) -> Vec<PackageError> {
    let flows: Vec<_> =
        decls.iter().flat_map(|(decl, summary)| summary.flows.iter().map(|flow| (*decl, *flow))).collect();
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
