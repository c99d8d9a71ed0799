//! Functions within functions, and the closures that carry values into them.
//!
//! A closure's layout grows as its body is lowered: the first use of an outer variable adds a field.

use ingot_abi::layout::Closure as Header;
use ingot_ssa::debug::Subject;
use ingot_ssa::{Abi, FuncFlags, Symbol, SymbolKind, ValueId};
use ingot_syntax::NodeId;
use ingot_types::{LocalId, Type};
use rustc_hash::FxHashMap;

use super::naming::{Inner, Namer, list_literals};
use super::{Body, Frame, Place, Val, new_function};
use crate::emit::Builder;
use crate::model::{Entity, Func, record};

/// The fields of a closure, after the address of its code.
#[derive(Default)]
pub(super) struct Closure {
    pub context: Option<ValueId>,
    fields: Vec<(Type, Capture)>,
    /// Their total size.
    size: u64,
    variables: FxHashMap<LocalId, Place>,
}

/// What the maker of a closure puts in a field.
enum Capture {
    Variable(LocalId),
    Value(Val),
}

impl Body<'_> {
    pub(super) fn func_literal(&mut self, node: NodeId, signature: NodeId, block: NodeId) -> ValueId {
        let frame = Frame { owner: Some(node), ..Frame::default() };
        let body = |this: &mut Self, params| {
            let outer = std::mem::replace(&mut this.s.namer, Namer::of_literal(this.b.func.symbol, block));
            if this.s.keeps_variables && this.s.usage.capturing.contains(&node) {
                let context = this.context();
                this.keep_closure(context);
            }
            this.function_body(None, signature, block, params);
            this.s.namer = outer;
        };
        self.inner_function(Inner::Literal, node, self.ty(node), frame, body).0
    }

    /// Lowers the literals of an initial value that only static data refers to.
    pub(super) fn lower_static_literals(&mut self, value: NodeId) {
        let mut literals = Vec::new();
        list_literals(self.s.view, value, &mut literals);
        literals.retain(|&literal| !self.s.namer.has_named(literal));
        for literal in literals {
            self.expr(literal);
        }
    }

    /// Lowers a function with `body`, which is given its parameters. Gives its func value, and its frame at the end.
    pub(super) fn inner_function(
        &mut self,
        inner: Inner,
        node: NodeId,
        ty: Type,
        frame: Frame,
        body: impl FnOnce(&mut Self, Vec<Val>),
    ) -> (ValueId, Frame) {
        let name = self.s.namer.name(self.s.view, inner, node);
        let symbol = Entity::Func(Func::Closure(self.s.root)).named(&name, SymbolKind::Func(Abi::Internal));
        let flags = if matches!(inner, Inner::Defer | Inner::Go) { FuncFlags::WRAPPER } else { FuncFlags::LITERAL };
        let flags = flags | self.b.func.flags & (FuncFlags::NO_VECTORS | FuncFlags::RUNTIME);
        let outer_builder =
            std::mem::replace(&mut self.b, Builder::new(new_function(self.cx, symbol, ty, node, flags)));
        self.b.counts_branches = outer_builder.counts_branches;
        self.b.start_watching(outer_builder.entry);
        let outer_frame = std::mem::replace(&mut self.s.frame, frame);
        let params = self.parameters(&self.cx.func(ty).params);
        body(self, params);
        let mut frame = std::mem::replace(&mut self.s.frame, outer_frame);
        let finished = std::mem::replace(&mut self.b, outer_builder).finish();
        self.s.closures.push(finished);

        self.at(node);
        let mut fields = std::mem::take(&mut frame.closure.fields);
        // A closure without fields may be called without a context, and this one stores its own.
        if frame.kept_closure.is_some() && fields.is_empty() {
            fields.push((Type::INT, Capture::Value(Val::one(self.b.int(0)))));
        }
        let fields: Vec<_> = fields.into_iter().map(|(ty, capture)| (ty, self.captured_value(ty, capture))).collect();
        (self.make_closure(symbol, &fields), frame)
    }

    fn captured_value(&mut self, ty: Type, capture: Capture) -> Val {
        match capture {
            Capture::Value(value) => value,
            Capture::Variable(local) => match self.home(local) {
                home if self.s.usage.var(local).shared => Val::one(home.address()),
                home => self.read(ty, &home),
            },
        }
    }

    pub(super) fn make_closure(&mut self, code: Symbol, fields: &[(Type, Val)]) -> ValueId {
        if fields.is_empty() {
            return self.func_value(code);
        }
        let ty = record(&std::iter::once(Type::UINTPTR).chain(fields.iter().map(|field| field.0)).collect::<Vec<_>>());
        let (closure, code) = (self.allocate(ty, true), self.b.word(code));
        self.b.store(closure, Header::CODE.offset, code);
        for (index, (field, value)) in fields.iter().enumerate() {
            let address = self.b.offset(closure, self.cx.field(ty, index + 1).1);
            self.store(*field, address, value);
        }
        closure
    }

    /// Where this function finds a variable of an enclosing one.
    pub(super) fn captured(&mut self, local: LocalId) -> Place {
        if let Some(place) = self.s.frame.closure.variables.get(&local) {
            return place.clone();
        }
        let is_shared = self.s.usage.var(local).shared;
        let ty = if is_shared { Type::UNSAFE_POINTER } else { self.s.view.local_type(local) };
        let value = self.add_field(ty, Capture::Variable(local));
        let offset = Header::BYTES + self.s.frame.closure.size - self.cx.size(ty);
        self.note_capture(
            if is_shared { Subject::PointerTo(local.0) } else { Subject::Local(local.0) },
            ty,
            &value,
            offset,
        );
        let place = if is_shared { Place::Memory(value.scalar()) } else { self.captured_place(value, offset) };
        self.s.frame.closure.variables.insert(local, place.clone());
        place
    }

    /// Brings a value of the enclosing function into this one.
    pub(super) fn import(&mut self, ty: Type, outer: Val) -> Val {
        self.add_field(ty, Capture::Value(outer))
    }

    pub(super) fn context(&mut self) -> ValueId {
        *self.s.frame.closure.context.get_or_insert_with(|| self.b.context())
    }

    fn add_field(&mut self, ty: Type, capture: Capture) -> Val {
        let repr = self.cx.repr(ty);
        if repr.layout().size == 0 {
            return Val::of(&[]);
        }
        let context = self.context();
        let closure = &mut self.s.frame.closure;
        let start = closure.size.next_multiple_of(repr.layout().align.into());
        closure.size = start + repr.layout().size;
        closure.fields.push((ty, capture));
        self.b.at_entry(|b| match repr.scalars() {
            Some(parts) => Val::Scalars(
                parts
                    .iter()
                    .map(|part| b.load(part.ty, context, Header::BYTES + start + u64::from(part.offset)))
                    .collect(),
            ),
            None => Val::At(b.offset(context, Header::BYTES + start)),
        })
    }
}
