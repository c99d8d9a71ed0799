//! Escape summaries. Recursion is solved in one query for each strongly connected component, so salsa sees no cycle.

use std::sync::Arc;

use ingot_lower::{Definer, definer, has_visible_body, plain_declaration_of};
use ingot_opt::{FlowGraph, Summaries, Summary};
use ingot_ssa::Symbol;
use ingot_toolchain::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use salsa::plumbing::AsId;

use crate::fault::contain;
use crate::inputs::Db;
use crate::package::Package;
use crate::shortcuts::StoredSummaries;
use crate::view::{Item, Recorded, Topic, View, record, record_for};

impl<'db> View<'db> {
    pub(crate) fn flow_graph(self, function: Symbol) -> Option<&'db FlowGraph> {
        flow_graph(self.db, self.ask(Topic::FlowGraph, self.item(function))).as_deref()
    }

    pub fn escape_summary(self, function: Symbol) -> &'db Result<Option<Summary>> {
        summary(self.db, self.ask(Topic::Summary, self.item(function)))
    }
}

/// Where the function's parameters flow. Most edits leave it as it was, and stop here.
#[salsa::tracked]
pub fn flow_graph<'db>(db: &'db dyn Db, func: Item<'db>) -> Recorded<Option<Arc<FlowGraph>>> {
    let work =
        |view: View, symbol| has_visible_body(&view, symbol).then(|| Some(view.inlined(symbol).ok()?.graph.clone()))?;
    record_for(db, func, work)
}

#[salsa::tracked(returns(deref))]
fn callees<'db>(db: &'db dyn Db, func: Item<'db>) -> Vec<Symbol> {
    let callees = flow_graph(db, func).iter().flat_map(|graph| graph.callees());
    callees.copied().filter(|callee| callee.origin().is_some()).collect()
}

/// The functions that pass their parameters to one another with this one, sorted by name.
pub(crate) fn component<'db>(db: &'db dyn Db, func: Item<'db>) -> &'db [Symbol] {
    // One search serves all members. An edit may have split them since, which that search then shows.
    let searcher = db.world().shortcuts.components.get(&func.as_id()).map(|known| known.1);
    let view = View::new(db, func.config(db));
    let is_alike = |searcher: &Symbol| db.world().options.editable && view.item(*searcher).config(db) == view.config;
    match searcher.filter(is_alike).map(|searcher| search_component(db, view.item(searcher))) {
        Some(members) if place_in(members, func.symbol(db)).is_some() => members,
        _ => search_component(db, func),
    }
}

fn place_in(component: &[Symbol], function: Symbol) -> Option<usize> {
    let first = component.partition_point(|member| member.name() < function.name());
    let mut namesakes = component[first..].iter().take_while(|member| member.name() == function.name());
    namesakes.position(|&member| member == function).map(|offset| first + offset)
}

#[salsa::tracked(returns(deref))]
fn search_component<'db>(db: &'db dyn Db, func: Item<'db>) -> Arc<[Symbol]> {
    let (view, start) = (View::new(db, func.config(db)), func.symbol(db));
    let (components, is_editable) = (&db.world().shortcuts.components, db.world().options.editable);
    // Where files can change, an earlier search may be out of date, and salsa would not know that this rests on it.
    let known = |function| (!is_editable).then(|| Some(components.get(&view.item(function).as_id())?.0.clone()))?;
    if let Some(members) = known(start) {
        return members;
    }
    let home = definer(&view, start);
    let cannot_lead_back = |callee| match (home, definer(&view, callee)) {
        (_, Definer::Elsewhere) => true,
        // Imports have no cycles. Only instances join packages, and never two packages' own functions.
        (Definer::Package(here), Definer::Package(there)) if here != there => true,
        _ => stored(view, callee).is_some(),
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
                let known = known(callee);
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
                    if is_whole && (!is_editable || place == 0 && members.len() > 1) {
                        for &member in members.iter() {
                            components.insert(view.item(member).as_id(), (members.clone(), start));
                        }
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
pub fn solve<'db>(db: &'db dyn Db, first: Item<'db>) -> Recorded<Result<Vec<Summary>>> {
    // The component may hold functions of other packages than its first member's.
    record(db, first.config(db), |view| {
        let with_graph = |&member| Some((member, view.flow_graph(member)?));
        let members: Vec<_> = component(db, first).iter().filter_map(with_graph).collect();
        contain(db, "escape analysis", || ingot_opt::solve_component(&members, &view))
    })
}

/// What a caller needs to know of where its arguments go. `None` if the body cannot be seen or has errors.
#[salsa::tracked]
pub fn summary<'db>(db: &'db dyn Db, func: Item<'db>) -> Recorded<Result<Option<Summary>>> {
    record_for(db, func, |view, symbol| {
        if !has_visible_body(&view, symbol) {
            return Ok(None);
        }
        if let Some((holder, summary)) = stored(view, symbol) {
            view.ask(Topic::Anything, holder);
            return Ok(Some(summary));
        }
        if view.flow_graph(symbol).is_none() {
            return Ok(None);
        }
        let members = component(db, func);
        let summaries = solve(db, view.ask(Topic::Solve, view.item(members[0]))).as_ref().map_err(Clone::clone)?;
        Ok(place_in(members, symbol).map(|place| summaries[place].clone()))
    })
}

impl Summaries for View<'_> {
    fn leaks(&self, callee: Symbol) -> Option<&Summary> {
        callee.origin()?;
        match self.escape_summary(callee) {
            Ok(summary) => summary.as_ref(),
            Err(failure) => panic!("{callee}: {failure}"),
        }
    }
}

/// A summary that was offered, with the package that it came from.
fn stored(view: View<'_>, function: Symbol) -> Option<(Package<'_>, Summary)> {
    let shortcuts = &view.db.world().shortcuts;
    let holder = match plain_declaration_of(function) {
        Some(decl) => view.package_at(decl.package),
        None => {
            let holders = shortcuts.holders.get(&StoredSummaries::name_of(function))?.clone();
            holders.into_iter().find_map(|(id, path)| Some(view.package_at(path)).filter(|it| it.as_id() == id))?
        }
    };
    Some((holder, shortcuts.summaries.get(&holder.as_id())?.get(function)?))
}

/// The summaries of a package's functions, and of the rest of their components.
pub fn store_summaries(view: View, functions: impl Iterator<Item = Symbol>) -> StoredSummaries {
    let (mut stored, mut seen) = (StoredSummaries::default(), FxHashSet::<Symbol>::default());
    for function in functions.filter(|&function| has_visible_body(&view, function)) {
        if !seen.contains(&function) {
            let members = component(view.db, view.item(function));
            seen.extend(members);
            store_each(view, members.iter().copied(), &mut stored);
        }
    }
    stored
}

/// A function's share of [`store_summaries`]. The first of a component's declared functions takes its other members.
pub fn store_summary(view: View, function: Symbol) -> StoredSummaries {
    let mut stored = StoredSummaries::default();
    store_each(view, [function].into_iter(), &mut stored);
    if has_visible_body(&view, function) {
        let members = component(view.db, view.item(function)).iter().copied();
        let is_declared = |&member: &Symbol| matches!(definer(&view, member), Definer::Package(_));
        if members.clone().find(is_declared) == Some(function) {
            store_each(view, members.filter(|member| !is_declared(member)), &mut stored);
        }
    }
    stored
}

fn store_each(view: View, functions: impl Iterator<Item = Symbol>, stored: &mut StoredSummaries) {
    for function in functions {
        if let Ok(Some(summary)) = view.escape_summary(function) {
            stored.insert(function, summary, plain_declaration_of(function).is_none());
        }
    }
}

/// Spares lowering the package for its summaries. Salsa does not know of them, so the package must never change.
pub fn offer_summaries(db: &dyn Db, package: Package, summaries: &Arc<StoredSummaries>) {
    let shortcuts = &db.world().shortcuts;
    if shortcuts.summaries.insert(package.as_id(), summaries.clone()).is_none_or(|old| !Arc::ptr_eq(&old, summaries)) {
        for guest in summaries.guests() {
            let (mut holders, own) = (shortcuts.holders.entry(guest).or_default(), (package.as_id(), package.path(db)));
            if !holders.contains(&own) {
                holders.push(own);
            }
        }
    }
}
