//! Puts what the passes report into sentences about the source.

use ingot_lower::{declaration_of, has_visible_body, root_of};
use ingot_opt::explain::{Flow, Hop, Refusal, Trail};
use ingot_queries::pipeline::trace::Finding;
use ingot_queries::view::View;
use ingot_ssa::Symbol;
use ingot_syntax::{Expr, Node, NodeId, Pragmas, Stmt};
use ingot_types::Env;

use crate::explain::helpers::Helper;
use crate::explain::spot::Spot;
use crate::marks::{Mark, MarkKind};

/// A mark without its line. `None` for a call that only panics.
pub(super) fn describe(view: View, trail: &Trail, finding: &Finding) -> Option<Mark> {
    let spot = Spot::last(view, trail);
    Some(match finding {
        Finding::BoundsCheck(doubt) => match spot {
            Some(spot) => {
                let decl = trail.0.iter().rev().find_map(|step| declaration_of(step.0));
                let types = decl.and_then(|decl| view.decl(decl).checked(view.db).as_deref().ok());
                spot.excerpt().bounds_check(spot.node, *doubt, types)
            }
            None => Mark::new(MarkKind::BoundsCheck, 0, "a bounds check remains".into()),
        },
        Finding::Helper { callee, escape } => {
            let mut mark = Helper::mark(callee.name(), 0)?;
            if let (Some(way), Some(spot), MarkKind::Allocation) = (escape, spot, mark.kind) {
                mark.message = format!("{} escapes, so {}", made_at(spot), mark.message);
                mark.reasons = way.iter().map(|hop| describe_hop(view, hop)).collect();
            }
            mark
        }
        Finding::Call { callee, refusal } => {
            let written = spot.map(|spot| format!("`{}`", spot.excerpt().quote(spot.node)));
            let name = callee.map(|callee| callee.to_string()).or(written).unwrap_or_else(|| "a func value".into());
            let mut mark = Mark::new(MarkKind::Call, 0, format!("the call of {name} is not inlined"));
            mark.reasons.extend(refusal.iter().map(|refusal| describe_refusal(view, refusal)));
            mark
        }
        Finding::Spill { is_store, across, variable } => {
            let value = variable.map_or("an unnamed value".into(), |name| format!("`{name}`"));
            let message =
                format!("{value} is {}", if *is_store { "spilled to the frame" } else { "read back from the frame" });
            let reason = match across.as_ref().and_then(|call| Spot::last(view, call)) {
                Some(call) => format!("it lives across the call at {}, and no register survives a call", call.place()),
                None => "more values are live at once than there are registers for them".into(),
            };
            Mark { reasons: vec![reason], ..Mark::new(MarkKind::Spill, 0, message) }
        }
    })
}

/// The mark for a parameter of a declared function that leaks.
pub(super) fn leak(view: View, function: Symbol, param: u32, way: &[Hop]) -> Option<Mark> {
    let tree = view.tree(declaration_of(function).filter(|_| root_of(function) == function)?);
    let header = tree.func()?;
    let field = *header.receiver.iter().chain(tree.signature(header.ty).0).nth(param as usize)?;
    let spot = Spot::of(view, (function, tree.field(field).name?.0))?;
    let message = format!("the parameter `{}` leaks", spot.excerpt().quote(spot.node));
    let reasons = way.iter().map(|hop| describe_hop(view, hop)).collect();
    Some(Mark { reasons, ..Mark::new(MarkKind::Allocation, spot.line_and_column().0, message) })
}

fn made_at(spot: Spot) -> String {
    let excerpt = spot.excerpt();
    match excerpt.tree.node(spot.node) {
        _ if excerpt.tree.func().is_some_and(|func| func.name == spot.node) => "a parameter or result".into(),
        Node::Expr(Expr::FuncLit { .. }) => "a func literal".into(),
        Node::Expr(Expr::Call { .. }) => format!("an object made for `{}`", excerpt.quote(spot.node)),
        Node::Expr(_) => format!("`{}`", excerpt.quote(spot.node)),
        _ => format!("an object made in `{}`", excerpt.quote(spot.node)),
    }
}

fn describe_hop(view: View, Hop { at, flow }: &Hop) -> String {
    let what = match flow {
        Flow::StoredOutside => "it is stored in a package variable, or through a pointer to outside the frame".into(),
        Flow::StoredInLocal => "it is stored in another object".into(),
        Flow::Kept(callee) => format!("it is passed to {callee}, which lets it escape"),
        Flow::PassedToUnknown(Some(callee)) => format!("it is passed to {callee}, whose body ingot cannot see"),
        Flow::PassedToUnknown(None) => "it is passed in a call through an interface or a func value".into(),
        Flow::PassedThrough(callee) => format!("it is passed to {callee}, which returns it"),
        Flow::Captured(closure) => format!("it is captured by {closure}, which lets it escape"),
        Flow::Returned => "it is returned".into(),
        Flow::TooBig(size) => format!("an object of {size} bytes is too big for the frame"),
        Flow::OutlivesIteration => "it may still be in use when the loop makes the next one".into(),
    };
    match Spot::last(view, at) {
        Some(spot) if spot.excerpt().tree.node(spot.node) == Node::Brace => format!("{}: {what}", spot.place()),
        Some(spot) => format!("{}: {what}: `{}`", spot.place(), spot.excerpt().quote(assignment_to(spot))),
        None => what,
    }
}

/// A store stands at its target, which alone says little.
fn assignment_to(spot: Spot) -> NodeId {
    let excerpt = spot.excerpt();
    let assigns = |&node: &NodeId| matches!(excerpt.tree.node(node), Node::Stmt(Stmt::Assign { targets, .. }) if excerpt.tree[targets].contains(&spot.node));
    excerpt.around(spot.node).take(1).find(assigns).unwrap_or(spot.node)
}

fn describe_refusal(view: View, refusal: &Refusal) -> String {
    match *refusal {
        Refusal::UnknownCallee => "it goes through an interface or a func value that could be any".into(),
        Refusal::NoBody(callee) if !has_visible_body(&view, callee) => {
            "its body is assembly, or lies in another package under another name".into()
        }
        Refusal::NoBody(callee) => {
            let header =
                declaration_of(callee).filter(|_| root_of(callee) == callee).and_then(|it| view.tree(it).func());
            match view.refusal_of_body(callee) {
                _ if header.is_some_and(|it| it.pragmas.contains(Pragmas::NOINLINE)) => {
                    "it is marked `//go:noinline`".into()
                }
                Some(refusal) => describe_refusal(view, refusal),
                None => "it has errors".into(),
            }
        }
        Refusal::NeedsFrame => {
            "it needs a frame of its own: it defers, recovers, starts a goroutine, looks at its caller or is the runtime's".into()
        }
        Refusal::Costly { cost, calls: 0, budget } => format!("its cost is {cost}, over the budget of {budget}"),
        Refusal::Costly { cost, calls, budget } => {
            format!("its cost is {cost}, over the budget of {budget}; {calls} of that is for the calls in it")
        }
        Refusal::Bulky { operations, most } => {
            format!("it comes to {operations} operations, over the budget of {most}")
        }
        Refusal::HugeCaller { cost, budget } => {
            format!("its cost is {cost}, and the caller is so large that its budget is {budget}")
        }
        Refusal::Recursive => "it is recursive".into(),
        Refusal::Unfit => "the inlined calls around it nest too deep, or its signature differs from the call's".into(),
    }
}
