//! Gathers what the front end knows of a function that is to have debug information.

use ingot_link::resident::Debugging;
use ingot_lower::{Program, declaration_of, outline};
use ingot_ssa::debug::Outline;
use ingot_targets::Code;

use crate::view::View;

/// `None` if the code was not made for a debugger.
pub(crate) fn debugging(view: View, code: &Code) -> Option<Debugging> {
    let (facts, mut debugging) = (code.debug_facts()?, Debugging::default());
    if let Some(decl) = declaration_of(code.symbol) {
        let tuning = view.tuning_of(code.symbol);
        debugging.package = [decl.package.as_str(), view.package(decl.package).name.as_str()];
        (debugging.no_optimizing, debugging.no_inlining) = (tuning.no_optimizing, tuning.no_inlining);
    }
    debugging.outlines.push(outline(&view, code.symbol, code.pos.node, &facts.subjects(0)));
    for (frame, inlined) in (1..).zip(&code.inlined) {
        let start = view.inline_body(inlined.callee).map(|body| body.function().pos.node);
        let of_callee = |start| outline(&view, inlined.callee, start, &facts.subjects(frame));
        debugging.outlines.push(start.map_or_else(Outline::default, of_callee));
    }
    Some(debugging)
}
