//! Escape summaries. Recursion is solved in one query for each strongly connected component, so salsa sees no cycle.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, RwLock};

use dashmap::DashMap;
use ingot_lower::{Definer, definer, has_visible_body};
use ingot_opt::{FlowGraph, Summaries, Summary};
use ingot_ssa::{Leak, Symbol};
use rustc_hash::{FxBuildHasher, FxHashMap};
use xxhash_rust::xxh3::xxh3_128;

use super::{Item, inline};
use crate::fault::contain;
use crate::package::Config;
use crate::types::View;
use crate::{Db, Result};

/// Where the function's parameters flow. Most edits leave it as it was, and stop here.
#[salsa::tracked(returns(as_ref))]
fn flow_graph<'db>(db: &'db dyn Db, func: Item<'db>) -> Option<FlowGraph> {
    has_visible_body(&func.view(db), func.symbol(db)).then(|| Some(inline(db, func).as_ref().ok()?.graph.take(db)))?
}

#[salsa::tracked(returns(deref))]
fn callees<'db>(db: &'db dyn Db, func: Item<'db>) -> Vec<Symbol> {
    let callees = flow_graph(db, func).into_iter().flat_map(FlowGraph::callees);
    callees.copied().filter(|callee| callee.origin().is_some()).collect()
}

/// Answers that spare work but change no result. Salsa does not track them, so an editable database has only the
/// summaries of libraries, with which it is dropped.
#[derive(Default)]
struct Shortcuts {
    components: DashMap<Symbol, Arc<[Symbol]>, FxBuildHasher>,
    /// From the disk cache, by a digest of the symbol's name. It has a component wholly or not at all.
    stored: RwLock<FxHashMap<u128, Vec<StoredLeak>>>,
}

#[salsa::tracked(no_eq)]
fn shortcuts<'db>(_db: &'db dyn Db, _config: Config<'db>) -> Shortcuts {
    Shortcuts::default()
}

impl Shortcuts {
    fn stored(&self, symbol: Symbol) -> Option<Summary> {
        let stored = self.stored.read().unwrap_or_else(PoisonError::into_inner);
        let leaks = stored.get(&digest(symbol))?.iter().map(|&(param, result, derefs)| Leak { param, result, derefs });
        Some(Summary::from_leaks(&leaks.collect::<Vec<_>>()))
    }
}

/// The functions that pass their parameters to one another with this one, sorted by name.
#[salsa::tracked]
fn component<'db>(db: &'db dyn Db, func: Item<'db>) -> Arc<[Symbol]> {
    let (view, start) = (func.view(db), func.symbol(db));
    let shortcuts = shortcuts(db, view.config);
    if let Some(known) = shortcuts.components.get(&start) {
        return known.clone();
    }
    let home = definer(&view, start);
    let cannot_lead_back = |callee| match (home, definer(&view, callee)) {
        (_, Definer::Elsewhere) => true,
        // Imports have no cycles. Only instances join packages, and never two packages' own functions.
        (Definer::Package(here), Definer::Package(there)) if here != there => true,
        _ => shortcuts.stored(callee).is_some(),
    };

    // The path-based algorithm: `open` holds the functions whose component is not complete, and `boundaries`
    // the places in it where one may start.
    const DONE: usize = usize::MAX;
    let mut places = FxHashMap::from_iter([(start, 0)]);
    let (mut open, mut boundaries) = (vec![start], vec![0]);
    let mut path = vec![(0, callees(db, func).iter())];
    while let Some((place, unvisited)) = path.last_mut() {
        let place = *place;
        match unvisited.next().map(|&callee| (callee, places.get(&callee).copied())) {
            Some((_, Some(earlier))) => while boundaries.pop_if(|boundary| *boundary > earlier).is_some() {},
            Some((callee, None)) => {
                // Another thread may finish a component that this search is inside; then it must be walked anyway.
                let known = shortcuts.components.get(&callee).map(|members| members.clone());
                let is_apart = known.is_some_and(|members| {
                    !members.iter().any(|member| places.get(member).is_some_and(|&at| at != DONE))
                });
                if is_apart || cannot_lead_back(callee) {
                    places.insert(callee, DONE);
                } else {
                    places.insert(callee, open.len());
                    boundaries.push(open.len());
                    path.push((open.len(), callees(db, view.item(callee)).iter()));
                    open.push(callee);
                }
            }
            None => {
                path.pop();
                if boundaries.pop_if(|boundary| *boundary == place).is_some() {
                    let mut members = open.split_off(place);
                    members.sort_unstable_by_key(|member| member.name());
                    let members: Arc<[Symbol]> = members.into();
                    places.extend(members.iter().map(|&member| (member, DONE)));
                    // A search from a package's own function skips other packages, and so may miss part of a
                    // component of instances alone.
                    let is_whole =
                        !matches!(home, Definer::Package(_)) || members.iter().any(|&it| definer(&view, it) == home);
                    if is_whole && !db.world().options.editable {
                        members.iter().for_each(|&member| _ = shortcuts.components.insert(member, members.clone()));
                    }
                    if place == 0 {
                        return members;
                    }
                }
            }
        }
    }
    unreachable!("the search ends with the component of its start")
}

/// The summaries of a component, in its order. `first` is its first member.
#[salsa::tracked]
fn solve<'db>(db: &'db dyn Db, first: Item<'db>) -> Result<Vec<Summary>> {
    let view = first.view(db);
    let with_graph = |&member| Some((member, flow_graph(db, view.item(member))?));
    let members: Vec<_> = component(db, first).iter().filter_map(with_graph).collect();
    contain(db, "escape analysis", || ingot_opt::solve_component(&members, &view))
}

/// What a caller needs to know of where its arguments go. `None` if the body cannot be seen or has errors.
#[salsa::tracked]
pub(crate) fn summary<'db>(db: &'db dyn Db, func: Item<'db>) -> Result<Option<Summary>> {
    let (view, symbol) = (func.view(db), func.symbol(db));
    if !has_visible_body(&view, symbol) {
        return Ok(None);
    }
    if let Some(stored) = shortcuts(db, view.config).stored(symbol) {
        return Ok(Some(stored));
    }
    if flow_graph(db, func).is_none() {
        return Ok(None);
    }
    let members = component(db, func);
    let summaries = solve(db, view.item(members[0])).as_ref().map_err(Clone::clone)?;
    Ok(members.iter().position(|&member| member == symbol).map(|index| summaries[index].clone()))
}

impl Summaries for View<'_> {
    fn leaks(&self, callee: Symbol) -> Option<&Summary> {
        callee.origin()?;
        match summary(self.db, self.item(callee)) {
            Ok(summary) => summary.as_ref(),
            Err(failure) => panic!("{callee}: {failure}"),
        }
    }
}

/// A [`Leak`]'s fields.
type StoredLeak = (u16, Option<u16>, u8);

/// Summaries as the disk cache holds them, so that a build need not lower the packages it does not compile.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct StoredSummaries(BTreeMap<u128, Vec<StoredLeak>>);

/// The summaries of these functions and of the rest of their components.
pub(crate) fn store_summaries(view: View, functions: impl Iterator<Item = Symbol>) -> StoredSummaries {
    let mut stored = StoredSummaries::default();
    for function in functions.filter(|&function| has_visible_body(&view, function)) {
        if stored.0.contains_key(&digest(function)) {
            continue;
        }
        for &member in component(view.db, view.item(function)).iter() {
            if let Ok(Some(summary)) = summary(view.db, view.item(member)) {
                stored.0.insert(
                    digest(member),
                    summary.leaks().iter().map(|leak| (leak.param, leak.result, leak.derefs)).collect(),
                );
            }
        }
    }
    stored
}

impl StoredSummaries {
    pub fn offer(&self, view: View) {
        let mut stored = shortcuts(view.db, view.config).stored.write().unwrap_or_else(PoisonError::into_inner);
        stored.extend(self.0.iter().map(|(&name, leaks)| (name, leaks.clone())));
    }
}

fn digest(symbol: Symbol) -> u128 {
    xxh3_128(symbol.name().as_bytes())
}
