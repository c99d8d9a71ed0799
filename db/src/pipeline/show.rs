//! The IR as text after any pass. The queries keep no such states, so this runs the stages once more.

use std::cell::RefCell;

use ingot_ssa::{Function, OpTable, Symbol};

use super::{Stop, back_end, lower, optimizer};
use crate::listing::{Root, explain, selected};
use crate::types::View;
use crate::{Database, Diagnostic, Failure, Result, Unit};

const FIRST: &str = "lower";
const LAST: &str = "select";

type Texts = (Vec<String>, Vec<Diagnostic>);

impl Database {
    /// The functions called `name` after the last run of the pass `after`, or else before instruction selection.
    pub fn ssa_text(&self, unit: &Unit, name: &str, after: Option<&str>) -> Result<(Vec<String>, Vec<Diagnostic>)> {
        self.ssa_text_among(unit, &[], name, after)
    }

    /// As [`Database::ssa_text`], with the instances that the `others` make of the unit's generic code.
    pub fn ssa_text_among(&self, unit: &Unit, others: &[Unit], name: &str, after: Option<&str>) -> Result<Texts> {
        self.ssa_of(unit, &selected(self, unit, others, Some(name)), after)
    }

    pub(crate) fn ssa_of(&self, unit: &Unit, roots: &[Root], after: Option<&str>) -> Result<Texts> {
        let mut passes: Vec<&str> = Vec::new();
        for pass in [FIRST].into_iter().chain(ingot_opt::pass_names()).chain([LAST]) {
            if !passes.contains(&pass) {
                passes.push(pass);
            }
        }
        if let Some(unknown) = after.filter(|after| !passes.contains(after)) {
            return Err(Failure::setup(format!(
                "there is no pass called {unknown}; the passes are {}",
                passes.join(", ")
            )));
        }
        let (mut texts, mut stops) = (Vec::new(), Vec::new());
        for root in roots {
            match root.symbol.clone().and_then(|symbol| show(View::new(self, root.decl.config(self)), symbol, after)) {
                Ok(shown) => {
                    texts.extend(shown.into_iter().filter(|(symbol, _)| root.wants(*symbol)).map(|(_, text)| text))
                }
                Err(stop) => stops.extend(explain(self, root.decl, &root.name, &stop)),
            }
        }
        let errors = if stops.is_empty() && !texts.is_empty() { stops } else { self.with_causes(unit, stops) };
        Ok((texts, errors))
    }
}

fn show(view: View, root: Symbol, after: Option<&str>) -> Result<Vec<(Symbol, String)>, Stop> {
    let show_one = |function: Function| -> Result<(Symbol, String), Stop> {
        let (symbol, seen) = (function.symbol, RefCell::new(None));
        let observe = |pass: &'static str, function: &Function| {
            if Some(pass) == after {
                seen.replace(Some(ingot_ssa::print(function, OpTable::GENERIC)));
            }
        };
        observe(FIRST, &function);
        let function = optimizer(view, Some(&observe), |options| {
            let inlined = ingot_opt::inline(ingot_opt::prepare(function, options)?, &view, options)?;
            ingot_opt::optimize(inlined, &view, &view, options)
        });
        // The state before a pass that fails is the one most worth seeing.
        let text = match (seen.take(), after) {
            (Some(text), _) => text,
            (None, Some(LAST)) => {
                let function = function?;
                back_end(view, "instruction selection", |selector, options| {
                    Ok(ingot_ssa::print(ingot_targets::select(function, selector, options)?.function(), selector.ops()))
                })?
            }
            (None, _) => ingot_ssa::print(&function?, OpTable::GENERIC),
        };
        Ok((symbol, text))
    };
    lower(view, root)?.into_iter().map(show_one).collect()
}
