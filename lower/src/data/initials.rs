//! The initial values of package-level variables.
//!
//! Each is either static data, whole, or a function of its own, so an edit recompiles only that one.

use ingot_abi::runtime;
use ingot_ssa::{Abi, Symbol, SymbolKind};
use ingot_syntax::{Decl, NodeId, Spec};
use ingot_types::{DeclKey, Object, Type};

use super::{Lifetime, Writer, embed};
use crate::model::{Context, Entity, Func, InitialPlace, path_prefix};
use crate::source::{Source, View};
use crate::{Error, Instance};

/// One expression of a `var` declaration, and the variables that it gives values to.
#[derive(Clone, Copy)]
pub(crate) struct Initial<'t> {
    place: InitialPlace,
    pub names: &'t [NodeId],
    pub value: NodeId,
    /// The function literals in it that stand in no other.
    pub literals: &'t [NodeId],
}

/// The function of an initial value that needs code or holds some.
pub(crate) struct Initializer {
    pub symbol: Symbol,
    pub value: NodeId,
    /// If not, the value is static, and the function only gives its literals a home.
    pub runs: bool,
    pub literal_count: usize,
}

impl<'a> View<'a> {
    fn specs(&self) -> &'a [NodeId] {
        if let Decl::Specs(specs) = self.tree.decl { &self.tree[specs] } else { &[] }
    }

    pub(crate) fn initial(&self, place: InitialPlace) -> Option<Initial<'a>> {
        let (spec, position) = (place.spec as usize, place.position as usize);
        let Spec::Var { names, values, .. } = self.tree.spec(*self.specs().get(spec)?) else { return None };
        let (names, values) = (&self.tree[names], &self.tree[values]);
        let value = *values.get(position)?;
        let names = if values.len() == 1 { names } else { names.get(position..=position)? };
        // A node is numbered after all that it holds, and after all that comes before it.
        let before = values[..position].last().or(self.specs()[..spec].last());
        let all = self.checked.outer_literals();
        let count_up_to = |&last: &NodeId| all.partition_point(|&literal| literal <= last);
        let literals = &all[before.map_or(0, count_up_to)..count_up_to(&value)];
        (!names.is_empty()).then_some(Initial { place, names, value, literals })
    }

    /// In source order.
    pub(super) fn initials(&self) -> impl Iterator<Item = Initial<'a>> {
        let in_spec = move |spec| (0..).map_while(move |position| self.initial(InitialPlace { spec, position }));
        (0..self.specs().len() as u32).flat_map(in_spec)
    }

    /// The one that holds an expression.
    fn initial_around(&self, node: NodeId) -> Option<Initial<'a>> {
        let spec = self.specs().partition_point(|&spec| spec < node);
        let Spec::Var { values, .. } = self.tree.spec(*self.specs().get(spec)?) else { return None };
        let position = self.tree[values].partition_point(|&value| value < node);
        self.initial(InitialPlace { spec: spec as u32, position: position as u32 })
    }

    /// The one that gives a value to this variable alone.
    pub(super) fn initial_of(&self, var: Object) -> Option<Initial<'a>> {
        let declared = self.tree.declared(var.name)?;
        let spec = self.specs().binary_search(&declared.spec).ok()? as u32;
        self.initial(InitialPlace { spec, position: declared.position }).filter(|initial| initial.names.len() == 1)
    }

    pub(crate) fn is_static_initial(&self, Initial { names, value, .. }: Initial) -> bool {
        let decl = self.instance.decl;
        // The runtime reads and writes its variables long before their initializers run.
        let is_early = || runtime::is_runtime_package(&decl.package) || self.cx.program.is_early_initial(decl, value);
        let copies_early = || self.is_static(value, Lifetime::Start) && is_early();
        names.len() == 1 && (self.is_static(value, Lifetime::Program) || copies_early())
    }

    fn initializer_symbol(&self, Initial { place, names, .. }: Initial) -> Symbol {
        let (decl, package) = (self.instance.decl, path_prefix(self.instance.decl.package));
        let name = match (self.tree.name(names[0]).filter(|&name| name != "_"), place) {
            (Some(name), _) => name.to_string(),
            (None, InitialPlace { spec, position: 0 }) => format!("{}·{}·{spec}", decl.name, decl.ordinal),
            (None, InitialPlace { spec, position }) => format!("{}·{}·{spec}·{position}", decl.name, decl.ordinal),
        };
        let entity = Entity::Func(Func::Initializer(decl, place));
        entity.named(&format!("{package}.init.{name}"), SymbolKind::Func(Abi::Internal))
    }

    /// The code of a function literal in an initial value.
    pub(super) fn literal_symbol(&self, literal: NodeId) -> Option<Symbol> {
        let initial = self.initial_around(literal)?;
        let (root, number) = (self.initializer_symbol(initial), initial.literals.binary_search(&literal).ok()? + 1);
        Some(Entity::Func(Func::Closure(root)).named(&format!("{root}.func{number}"), SymbolKind::Func(Abi::Internal)))
    }
}

/// In source order.
pub(crate) fn initializers(cx: &Context, decl: DeclKey) -> Vec<Initializer> {
    let source = Source::unchecked(cx.program, Instance::new(decl, &[]));
    let view = source.view(cx);
    let describe = |initial: Initial| {
        // A declaration with errors keeps its functions, which then report them.
        let runs = !view.checked.is_valid() || !view.is_static_initial(initial);
        let (value, literal_count) = (initial.value, initial.literals.len());
        (runs || literal_count > 0).then(|| Initializer {
            symbol: view.initializer_symbol(initial),
            value,
            runs,
            literal_count,
        })
    };
    view.initials().filter_map(describe).collect()
}

pub(super) fn write_global(w: &mut Writer, var: Object) -> Result<(), Error> {
    let source = Source::load(w.cx.program, Instance::new(var.decl, &[]))?;
    let view = source.view(w.cx);
    let declared = view.tree.declared(var.name).ok_or(Error::Invalid(var.decl))?;
    let ty = view.ty(declared.node);
    w.hold(ty, true);
    if ty == Type::STRING {
        // The linker's -X sets only what it knows for a string.
        w.data.go_type = Some(w.cx.repr(ty).descriptor);
    }
    if view.tree.embeds.iter().any(|embed| embed.spec == declared.spec) {
        embed::write_variable(w, var, ty);
    } else if let Some(initial) = view.initial_of(var).filter(|&initial| view.is_static_initial(initial)) {
        view.write_static(w, 0, initial.value, ty);
    }
    Ok(())
}
