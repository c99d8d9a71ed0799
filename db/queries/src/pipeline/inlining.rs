//! What the optimizer may know of other functions and of static data.

use std::sync::Arc;

use ingot_lower::{has_visible_body, plain_declaration_of};
use ingot_opt::{InlineBody, ParameterUses};
use ingot_ssa::{Symbol, VectorUnit};

use crate::inputs::Db;
use crate::view::{Item, Recorded, Topic, View, record_for};

/// The program, with the bodies that `find` gives.
pub(super) struct Inlinable<'db, F> {
    view: View<'db>,
    find: F,
}

type Finder<'db> = fn(View<'db>, Symbol) -> Option<&'db InlineBody>;

impl<'db> Inlinable<'db, Finder<'db>> {
    /// With the bodies that some call could afford.
    pub(super) fn offered(view: View<'db>) -> Self {
        Self { view, find: View::inline_body }
    }

    pub(super) fn none(view: View<'db>) -> Self {
        Self { view, find: |_, _| None }
    }

    /// Also with those that their own calls make too costly, so that an explanation can give that cost.
    pub(super) fn all_small(view: View<'db>) -> Self {
        Self { view, find: |view, function| view.small_body(function).map(Arc::as_ref) }
    }
}

impl<'db, F: Fn(View<'db>, Symbol) -> Option<&'db InlineBody>> ingot_opt::Program for Inlinable<'db, F> {
    fn release(&self) -> &'static ingot_abi::Release {
        ingot_lower::Program::release(&self.view)
    }

    fn vector_unit(&self) -> Option<&dyn VectorUnit> {
        self.view.config.setup(self.view.db).target.parts().back_end.vector_unit()
    }

    fn detects_races(&self) -> bool {
        ingot_lower::Program::detects_races(&self.view)
    }

    fn inline_body(&self, callee: Symbol) -> Option<&InlineBody> {
        (self.find)(self.view, callee)
    }

    fn parameter_uses(&self, function: Symbol) -> Option<&ParameterUses> {
        let view = self.view;
        parameter_uses(view.db, view.ask(Topic::ParameterUses, view.item(function))).as_ref()
    }

    fn specialized(&self, function: Symbol, parameter: u16, target: Symbol) -> Option<Symbol> {
        ingot_lower::specialized(function, parameter, target)
    }

    fn promise(&self, function: Symbol) -> Option<(u16, Symbol)> {
        ingot_lower::specialization(function).map(|(_, parameter, target)| (parameter, target))
    }

    fn static_word(&self, symbol: Symbol, offset: u64) -> Option<Symbol> {
        ingot_lower::static_word(&self.view, symbol, offset)
    }

    fn itab(&self, concrete: Symbol, interface: Symbol) -> Option<Symbol> {
        ingot_lower::itab(&self.view, concrete, interface)
    }

    fn static_number(&self, symbol: Symbol, offset: u64, size: u32) -> Option<i64> {
        ingot_lower::static_number(&self.view, symbol, offset, size)
    }

    fn string_box(&self, bytes: Symbol) -> Option<Symbol> {
        ingot_lower::string_box(bytes)
    }
}

impl<'db> View<'db> {
    pub fn inline_body(self, function: Symbol) -> Option<&'db InlineBody> {
        function.origin()?;
        inline_body(self.db, self.ask(Topic::InlineBody, self.item(function))).as_deref()
    }

    fn small_body(self, function: Symbol) -> Option<&'db Arc<InlineBody>> {
        let is_offered = has_visible_body(&self, function) && !self.tuning_of(function).no_inlining;
        is_offered.then(|| self.prepared(function).ok()?.inline_body.as_ref())?
    }
}

/// The body that callers may inline. Editing a function that is too costly for that recompiles none of them.
#[salsa::tracked(cycle_result = |_, _, _| Recorded { value: None, reads: Box::default() })]
pub fn inline_body<'db>(db: &'db dyn Db, func: Item<'db>) -> Recorded<Option<Arc<InlineBody>>> {
    record_for(db, func, |view, symbol| {
        let body = view.small_body(symbol)?;
        let Some(home) = plain_declaration_of(symbol) else { return Some(body.clone()) };
        // Only a function of another package is sure not to lead back here.
        let find = |view, callee| match plain_declaration_of(callee) {
            Some(decl) if decl.package != home.package => View::inline_body(view, callee),
            _ => View::small_body(view, callee).map(Arc::as_ref),
        };
        body.is_affordable(&Inlinable { view, find }).then(|| body.clone())
    })
}

/// Only a caller that passes a known function asks for this.
#[salsa::tracked]
pub fn parameter_uses<'db>(db: &'db dyn Db, func: Item<'db>) -> Recorded<Option<ParameterUses>> {
    record_for(db, func, |view, symbol| {
        let is_offered = has_visible_body(&view, symbol) && !view.tuning_of(symbol).no_inlining;
        is_offered.then(|| view.with_prepared(symbol, ingot_opt::parameter_uses).ok()?)?
    })
}
