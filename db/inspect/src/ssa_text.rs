//! The IR as text after any pass.

use ingot_queries::errors::{explain_stop, with_causes};
use ingot_queries::inputs::Db;
use ingot_queries::pipeline::show::{pass_names, show};
use ingot_queries::unit::Unit;
use ingot_queries::view::View;
use ingot_toolchain::{Diagnostic, Failure, Result};

use crate::list::{Root, selected};

type Texts = (Vec<String>, Vec<Diagnostic>);

/// The functions called `name` after the last run of the pass `after`, or else before instruction selection.
pub fn ssa_text_among(db: &dyn Db, unit: &Unit, others: &[Unit], name: &str, after: Option<&str>) -> Result<Texts> {
    ssa_of(db, unit, &selected(db, unit, others, Some(name)), after)
}

pub(crate) fn ssa_of(db: &dyn Db, unit: &Unit, roots: &[Root], after: Option<&str>) -> Result<Texts> {
    let passes = pass_names();
    if let Some(unknown) = after.filter(|after| !passes.contains(after)) {
        return Err(Failure::setup(format!("there is no pass called {unknown}; the passes are {}", passes.join(", "))));
    }
    let (mut texts, mut stops) = (Vec::new(), Vec::new());
    for root in roots {
        let view = View::new(db, root.decl.config(db));
        match root.symbol.clone().and_then(|symbol| show(view, symbol, after, |it| root.wants(it))) {
            Ok(shown) => texts.extend(shown),
            Err(stop) => stops.extend(explain_stop(db, root.decl, &root.name, &stop)),
        }
    }
    let errors = if stops.is_empty() && !texts.is_empty() { stops } else { with_causes(db, unit, stops) };
    Ok((texts, errors))
}
