//! The stages from source to code, in their order. Queries, explanations and `ingot ssa` all go this one way.

use std::borrow::Cow;
use std::cell::OnceCell;

use ingot_lower::Program;
use ingot_opt::Observer;
use ingot_ssa::{FuncFlags, Function, Symbol};
use ingot_syntax::DeclKind;
use ingot_targets::{Code, Fault, Selected, Selector, Target};
use ingot_toolchain::{Failure, Result};

use crate::fault::{contain, internal};
use crate::package_check::may_instantiate_forever;
use crate::pipeline::inlining::Inlinable;
use crate::pipeline::runtime_rules;
use crate::pipeline::stop::Stop;
use crate::rule_files::Stage;
use crate::rules::with_rules;
use crate::treatment::{MARKS, mark_of};
use crate::view::View;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Step {
    Prepare,
    Inline,
    Rewrite,
    Select,
    Encode,
}

/// The queries' results after each stage. `None` means that the function was not kept.
pub(super) trait Memos<'db> {
    fn after_prepare(self, function: Symbol) -> Result<Option<Function>, Stop>;
    fn after_inline(self, function: Symbol) -> Result<Option<Function>, Stop>;
    fn after_rewrite(self, function: Symbol) -> Result<Function, Stop>;
    fn after_select(self, function: Symbol) -> Result<Cow<'db, Selected>, Stop>;
}

/// Sees more of a run than its results. It must not change them.
pub(super) trait Watcher {
    /// Called with the function after each pass.
    fn observer(&self) -> Option<Observer<'_>> {
        None
    }

    fn lower(&self, view: View, root: Symbol) -> Result<Vec<Function>, ingot_lower::Error> {
        ingot_lower::lower_function(&view, root)
    }

    fn optimize(
        &self,
        inlined: Function,
        view: View,
        options: &ingot_opt::Options,
    ) -> Result<Function, ingot_opt::Fault> {
        ingot_opt::optimize(inlined, &Inlinable::offered(view), &view, options)
    }

    fn encode(
        &self,
        view: View,
        selected: &Selected,
        target: &'static dyn Target,
        options: &ingot_targets::Options,
    ) -> Result<Code, Fault> {
        let encode = if view.describes() { ingot_targets::encode_for_debugger } else { ingot_targets::encode };
        encode(selected, target, options)
    }
}

struct Unwatched;

impl Watcher for Unwatched {}

/// Runs the stages from `first` on, for one root and its closures, and takes earlier results from the queries.
pub(super) struct Run<'a> {
    view: View<'a>,
    first: Step,
    watcher: &'a dyn Watcher,
    lowered: OnceCell<Result<Vec<Function>, Stop>>,
}

impl<'a> Run<'a> {
    pub(super) fn starting_at(view: View<'a>, first: Step) -> Self {
        Self { view, first, watcher: &Unwatched, lowered: OnceCell::new() }
    }

    pub(super) fn watched_by(self, watcher: &'a dyn Watcher) -> Self {
        Self { watcher, ..self }
    }

    /// The root first.
    pub(super) fn lower(&self, root: Symbol) -> Result<Vec<Function>, Stop> {
        let view = self.view;
        match ingot_lower::declaration_of(root) {
            Some(decl) if may_instantiate_forever(view, decl) => Err(Stop::Invalid(decl)),
            _ => Ok(contain(view.db, "lowering", || self.watcher.lower(view, root))??),
        }
    }

    pub(super) fn prepare(&self, lowered: Function) -> Result<Function, Stop> {
        if let Some(observe) = self.watcher.observer() {
            observe(LOWERING, &lowered);
        }
        self.optimizer(|options| {
            let mut prepared = ingot_opt::prepare(lowered, options)?;
            self.view.follow_profile(&mut prepared);
            Ok(prepared)
        })
    }

    pub(super) fn prepared(&self, symbol: Symbol) -> Result<Function, Stop> {
        if self.first > Step::Prepare
            && let Some(kept) = self.view.after_prepare(symbol)?
        {
            return Ok(kept);
        }
        let lowered = self.lowered.get_or_init(|| self.lower(ingot_lower::root_of(symbol))).as_ref()?;
        self.prepare(lowered.iter().find(|it| it.symbol == symbol).ok_or_else(|| Stop::undefined(symbol))?.clone())
    }

    pub(super) fn inlined(&self, symbol: Symbol) -> Result<Function, Stop> {
        if self.first > Step::Inline
            && let Some(kept) = self.view.after_inline(symbol)?
        {
            return Ok(kept);
        }
        let (mut prepared, view, tuning) = (self.prepared(symbol)?, self.view, self.view.tuning_of(symbol));
        // A function in an initializer has another name at run time, and counts as having run.
        let is_in_variable = || ingot_lower::declaration_of(symbol).is_some_and(|decl| decl.kind == DeclKind::Var);
        let is_marked = || !prepared.flags.contains(FuncFlags::ABI_WRAPPER) && !view.is_left_as_it_is(symbol);
        if view.config.recipe(view.db).marks && is_marked() && !is_in_variable() {
            let name = ingot_lower::unspecialized(symbol).name();
            ingot_opt::mark_entry(&mut prepared, Symbol::variable(MARKS), mark_of(name.as_bytes()));
        }
        let bodies = if tuning.no_inlining { Inlinable::none(view) } else { Inlinable::offered(view) };
        let mut inlined = self.optimizer(|options| ingot_opt::inline(prepared, &bodies, options))?;
        if tuning.no_bounds_checks {
            ingot_opt::drop_bounds_checks(&mut inlined);
        }
        Ok(inlined)
    }

    pub(super) fn rewritten(&self, symbol: Symbol) -> Result<Function, Stop> {
        if self.first > Step::Rewrite {
            return self.view.after_rewrite(symbol);
        }
        let inlined = self.inlined(symbol)?;
        runtime_rules::check_allocations(self.view, &inlined)?;
        self.optimizer(|options| match self.view.tuning_of(symbol).no_optimizing {
            true => ingot_opt::optimize_least(inlined, &Inlinable::offered(self.view), &self.view, options),
            false => self.watcher.optimize(inlined, self.view, options),
        })
    }

    pub(super) fn selected(&self, symbol: Symbol) -> Result<Cow<'a, Selected>, Stop> {
        if self.first > Step::Select {
            return self.view.after_select(symbol);
        }
        let rewritten = self.rewritten(symbol)?;
        let select =
            |selector: &_, options: &ingot_targets::Options| ingot_targets::select(rewritten, selector, options);
        self.back_end("instruction selection", select).map(Cow::Owned)
    }

    pub(super) fn encoded(&self, symbol: Symbol) -> Result<Code, Stop> {
        let selected = self.selected(symbol)?;
        let target = self.view.config.setup(self.view.db).target.parts().back_end;
        let target =
            target.for_library().filter(|_| self.view.config.recipe(self.view.db).mode.is_library()).unwrap_or(target);
        let code =
            self.back_end("code generation", |_, options| self.watcher.encode(self.view, &selected, target, options))?;
        runtime_rules::check_barriers(self.view, &code)?;
        Ok(code)
    }

    fn optimizer<T>(&self, stage: impl FnOnce(&ingot_opt::Options) -> Result<T, ingot_opt::Fault>) -> Result<T, Stop> {
        let (db, target) = (self.view.db, self.view.config.setup(self.view.db).target);
        let outcome = with_rules(db, Stage::Generic, target, |rules| {
            let options = ingot_opt::Options {
                machine: target.parts().optimizer,
                rules,
                verify: db.world().options.verify,
                poll: &|| db.unwind_if_revision_cancelled(),
                observe: self.watcher.observer(),
            };
            contain(db, "the optimizer", || stage(&options))?.map_err(|fault| internal("the optimizer", &fault))
        });
        Ok(outcome?)
    }

    pub(super) fn back_end<T>(
        &self,
        name: &str,
        stage: impl FnOnce(&Selector, &ingot_targets::Options) -> Result<T, Fault>,
    ) -> Result<T, Stop> {
        let (db, target) = (self.view.db, self.view.config.setup(self.view.db).target);
        let options =
            ingot_targets::Options { verify: db.world().options.verify, poll: &|| db.unwind_if_revision_cancelled() };
        let outcome = with_rules(db, Stage::Selection, target, |rules| {
            let selector = Selector::with_rules(target.parts().back_end, rules.clone());
            contain(db, name, || stage(&selector, &options))?.map_err(|fault| match fault {
                Fault::FrameTooLarge { .. } => Failure::code(fault.to_string()),
                _ => internal(name, &fault),
            })
        });
        Ok(outcome?)
    }
}

/// The name under which an observer sees a function before any pass.
pub(super) const LOWERING: &str = "lower";
