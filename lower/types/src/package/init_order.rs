//! The order in which package-level variables are initialized, and the cycles that leave them without one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ingot_syntax::{DeclKind, NodeId};
use rustc_hash::FxHashMap;

use super::graph::components;
use super::{PackageError, Place};
use crate::checked::VariableInit;
use crate::{DeclKey, Env, Object};

/// One step of a package's initialization: evaluate `value` and assign it to `names`, which may be `_`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Initializer {
    pub decl: DeclKey,
    pub names: Vec<NodeId>,
    pub value: NodeId,
}

/// The variables in source order, and after them the functions that they reach.
struct Dependencies {
    variables: Vec<(DeclKey, VariableInit)>,
    edges: Vec<Vec<usize>>,
    component: Vec<usize>,
}

impl Dependencies {
    fn new(env: &dyn Env, decls: &[DeclKey]) -> Self {
        let (mut variables, mut vertices) = (Vec::new(), FxHashMap::default());
        for &decl in decls.iter().filter(|decl| decl.kind == DeclKind::Var) {
            for variable in &env.summary(decl).variables {
                vertices.extend(variable.names.iter().map(|&(name, _)| (Object { decl, name }, variables.len())));
                variables.push((decl, variable.clone()));
            }
        }
        let (mut functions, mut edges) = (Vec::<DeclKey>::new(), Vec::new());
        while edges.len() < variables.len() + functions.len() {
            let references = match variables.get(edges.len()) {
                Some((_, variable)) => variable.references.clone(),
                None => env.references(functions[edges.len() - variables.len()]),
            };
            let vertex = |object: Object| {
                *vertices.entry(object).or_insert_with(|| {
                    functions.push(object.decl);
                    variables.len() + functions.len() - 1
                })
            };
            edges.push(references.into_iter().map(vertex).collect());
        }
        Self { variables, component: components(&edges), edges }
    }
}

/// The initializers of a package's variables in the order they run. `decls` are its declarations in source order.
pub fn init_order(env: &dyn Env, decls: &[DeclKey]) -> Vec<Initializer> {
    let Dependencies { variables, edges, component } = Dependencies::new(env, decls);
    let (mut waiting_for, mut dependents) = (vec![0usize; edges.len()], vec![Vec::new(); edges.len()]);
    // A component of functions alone has no variable, and `None` goes first in the queue.
    let mut first_variable = vec![None; edges.len()];
    for (vertex, targets) in edges.iter().enumerate().rev() {
        if vertex < variables.len() {
            first_variable[component[vertex]] = Some(vertex);
        }
        for &target in targets.iter().filter(|&&target| component[target] != component[vertex]) {
            waiting_for[component[vertex]] += 1;
            dependents[component[target]].push(component[vertex]);
        }
    }
    let entry = |component: usize| Reverse((first_variable[component], component));
    let mut ready: BinaryHeap<_> =
        (0..edges.len()).filter(|&component| waiting_for[component] == 0).map(entry).collect();
    let mut order = Vec::new();
    while let Some(Reverse((variable, component))) = ready.pop() {
        if let Some((decl, VariableInit { names, value: Some(value), .. })) = variable.map(|index| &variables[index]) {
            order.push(Initializer {
                decl: *decl,
                names: names.iter().map(|&(_, node)| node).collect(),
                value: *value,
            });
        }
        for &dependent in &dependents[component] {
            waiting_for[dependent] -= 1;
            if waiting_for[dependent] == 0 {
                ready.push(entry(dependent));
            }
        }
    }
    order
}

/// One error for each cycle, at its first variable.
pub(super) fn initialization_cycles(env: &dyn Env, decls: &[DeclKey]) -> Vec<PackageError> {
    let Dependencies { variables, edges, component } = Dependencies::new(env, decls);
    let (mut errors, mut reported) = (Vec::new(), vec![false; edges.len()]);
    for (vertex, (decl, variable)) in variables.iter().enumerate() {
        let own = component[vertex];
        if edges[vertex].iter().any(|&target| component[target] == own) && !std::mem::replace(&mut reported[own], true)
        {
            let (name, node) = variable.names[0];
            // A variable whose very type is circular has its error already.
            if !env.summary(*decl).cyclic.iter().any(|cyclic| cyclic.name == name) {
                let message = format!("initialization cycle: the value of {name} depends on {name} itself");
                errors.push(PackageError { place: Place::Node(*decl, node), message });
            }
        }
    }
    errors
}
