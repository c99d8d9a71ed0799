//! A function's variables, parameters and results, and its ways out.

use ingot_abi::Runtime;
use ingot_ssa::debug::Subject;
use ingot_ssa::{FuncFlags, SlotId, SlotKind, Ty, ValueId};
use ingot_syntax::{NodeId, Pragmas, Stmt};
use ingot_types::{LocalId, Meaning, Type};

use super::open_defers::OpenDefers;
use super::range_func::Exit;
use super::{Body, Place, Val};
use crate::values::{FRAME_MOST_BYTES, Vals};

impl Body<'_> {
    pub(super) fn function_body(&mut self, receiver: Option<NodeId>, ty: NodeId, block: NodeId, values: Vec<Val>) {
        let view = self.s.view;
        let (params, results) = view.tree.signature(ty);
        self.s.frame.results = results.iter().map(|&field| view.new_local(field)).collect();
        self.find_scopes();
        if !self.s.keeps_variables {
            self.plan_buffers(block);
        }
        if view.tree.func().is_some_and(|it| it.ty == ty && it.pragmas.contains(Pragmas::CGO_UNSAFE_ARGS))
            && self.s.usage.deferring.is_empty()
        {
            self.declare_side_by_side(&[receiver.as_slice(), params].concat(), values, results);
        } else {
            self.declare_parameters(receiver.iter().chain(params).copied().zip(values));
            self.declare_results(results);
        }
        self.stop();
        self.stmt(block);
        if let Stmt::Block { close, .. } = view.tree.stmt(block) {
            self.at(close);
        }
        if results.is_empty() {
            self.b.resume();
            self.stop();
            self.leave();
        }
        self.b.exit();
        self.run_deferred_calls();
    }

    fn declare_parameters(&mut self, params: impl Iterator<Item = (NodeId, Val)>) {
        let view = self.s.view;
        for (field, value) in params {
            match (view.new_local(field), value) {
                (local, Val::At(address)) if !self.s.usage.var(local).shared && !self.s.keeps_variables => {
                    if let Some(slot) = self.b.func[address].slot() {
                        self.b.func[slot].name = view.checked.local(local).name.as_str();
                    }
                    self.note_object(local, address);
                    self.settle(local, Place::Memory(address))
                }
                (local, value) => self.declare(local, Some(value)),
            }
        }
    }

    fn declare_results(&mut self, results: &[NodeId]) {
        let view = self.s.view;
        if let Some(&defers) = self.s.usage.deferring.get(&self.s.frame.owner) {
            self.prepare_to_defer();
            // A debugger finds deferred calls in the runtime's records.
            if !self.s.keeps_variables {
                self.plan_defers(defers);
            }
        } else {
            let direct = self.returns_directly();
            for &field in results.iter().filter(|&&field| !direct || view.tree.field(field).name.is_some()) {
                self.declare(view.new_local(field), None);
            }
        }
    }

    /// Where a variable is, as this function sees it.
    pub(super) fn home(&mut self, local: LocalId) -> Place {
        if self.s.usage.var(local).owner != self.s.frame.owner {
            return self.captured(local);
        }
        self.s.homes[local.0 as usize].clone().expect("a variable is declared before it is used")
    }

    pub(super) fn settle(&mut self, local: LocalId, home: Place) {
        self.s.homes[local.0 as usize] = Some(home);
    }

    /// Makes a new variable with this value, or zero.
    pub(super) fn declare(&mut self, local: LocalId, value: Option<Val>) {
        let (ty, usage) = (self.s.view.local_type(local), self.s.usage.var(local));
        let is_kept = self.s.keeps_variables && self.cx.size(ty) > 0;
        if usage.shared || is_kept || self.cx.repr(ty).scalars().is_none() {
            let address = self.declare_in_memory(local, value.is_none());
            match value {
                Some(value) if usage.shared => self.store_fresh(ty, address, &value),
                Some(value) => self.store(ty, address, &value),
                None => {}
            }
            return;
        }
        let value = value.unwrap_or_else(|| self.zero_value(ty));
        if self.cx.names_values {
            self.name_scalars(local, value.scalars());
        }
        match usage.reassigned {
            true => self.follow_assignments(local, ty),
            false => self.bind_value(Subject::Local(local.0), ty, &value),
        }
        let home = if usage.reassigned { self.vars_holding(value.scalars()) } else { value.into() };
        self.settle(local, home);
        self.make_buffer(local);
    }

    pub(super) fn declare_in_memory(&mut self, local: LocalId, zeroed: bool) -> ValueId {
        let (ty, name) = (self.s.view.local_type(local), self.s.view.checked.local(local).name.as_str());
        let address = if self.s.usage.var(local).shared {
            self.allocate(ty, false)
        } else if self.s.keeps_variables && (1..=FRAME_MOST_BYTES).contains(&self.cx.size(ty)) {
            let address = self.kept_slot(ty, name);
            if zeroed {
                self.b.zero(address, self.cx.repr(ty).layout());
            }
            address
        } else {
            self.frame_memory(ty, name, zeroed)
        };
        self.note_object(local, address);
        if self.cx.names_values && !matches!(name, "" | "_") {
            self.name_stored_scalars(local, address);
        }
        self.settle(local, Place::Memory(address));
        address
    }

    fn result_types(&self) -> Vec<Type> {
        self.s.frame.results.iter().map(|&local| self.s.view.local_type(local)).collect()
    }

    /// Whether nothing can see the result variables after a `return`, which then need not assign them.
    fn returns_directly(&self) -> bool {
        let frame = &self.s.frame;
        frame.deferring.is_none()
            && !self.s.keeps_variables
            && frame.range.is_none()
            && frame.results.iter().all(|&local| !self.s.usage.var(local).shared)
    }

    pub(super) fn return_stmt(&mut self, node: NodeId, exprs: &[NodeId]) {
        let types = self.result_types();
        let values = if exprs.is_empty() { Vals::new() } else { self.evaluate_as(exprs, &types) };
        self.at(node);
        if self.returns_directly() && !exprs.is_empty() {
            return self.return_values(&types, &values);
        }
        let several = values.len() > 1;
        let values: Vals =
            types.iter().zip(values).map(|(&ty, value)| if several { self.detach(ty, value) } else { value }).collect();
        let (view, results) = (self.s.view, self.s.frame.results.clone());
        // Another goroutine may be reading a result that is returned as it is.
        let keeps = |index: usize| {
            exprs.len() == results.len()
                && view.checked.meaning(view.unparen(exprs[index])) == Meaning::Local(results[index])
        };
        for (index, value) in values.iter().enumerate().filter(|&(index, _)| !keeps(index)) {
            let home = self.home(self.s.frame.results[index]);
            self.write(types[index], &home, value);
        }
        self.leave();
    }

    /// Returns what the result variables hold.
    pub(super) fn leave(&mut self) {
        if self.s.frame.range.is_some() {
            return self.leave_range_body(Exit::Return);
        }
        if let Some((block, _)) = self.s.frame.deferring {
            let exit = self.s.frame.open_defers.as_ref().map_or(block, OpenDefers::exit);
            return self.b.jump(exit);
        }
        let types = self.result_types();
        let mut read = |(index, &ty): (usize, &Type)| {
            let home = self.home(self.s.frame.results[index]);
            self.read(ty, &home)
        };
        let values: Vals = types.iter().enumerate().map(&mut read).collect();
        self.return_values(&types, &values);
    }

    fn is_kept_by_address(&self, result: LocalId) -> bool {
        self.s.usage.var(result).shared || self.cx.size(self.s.view.local_type(result)) > FRAME_MOST_BYTES
    }

    /// After a recovered panic only pinned slots hold anything, so the results or their addresses live there.
    fn prepare_to_defer(&mut self) {
        let block = self.b.block();
        self.b.recover_at(block);
        self.b.func.flags |= FuncFlags::NO_INLINE;
        let slots = self.s.frame.results.clone().into_iter().map(|local| self.pin_result(local)).collect();
        self.s.frame.deferring = Some((block, slots));
    }

    fn pin_result(&mut self, local: LocalId) -> Option<SlotId> {
        let (ty, by_address) = (self.s.view.local_type(local), self.is_kept_by_address(local));
        if self.cx.size(ty) == 0 {
            self.declare(local, None);
            return None;
        }
        let layout = self.cx.repr(if by_address { Type::UNSAFE_POINTER } else { ty }).layout();
        let slot = self.b.slot(layout, SlotKind::Pinned, self.s.view.checked.local(local).name.as_str());
        let address = self.b.slot_address(slot);
        if by_address {
            let variable = self.declare_in_memory(local, true);
            self.b.store(address, 0, variable);
        } else {
            self.note_object(local, address);
            self.settle(local, Place::Memory(address));
        }
        Some(slot)
    }

    fn run_deferred_calls(&mut self) {
        let Some((block, slots)) = self.s.frame.deferring.take() else { return };
        if let Some(open) = self.s.frame.open_defers.take() {
            self.run_open_defers(open);
            self.return_pinned(&slots);
        }
        self.b.enter(block);
        self.b.runtime(Runtime::DeferReturn, &[]);
        self.return_pinned(&slots);
    }

    fn return_pinned(&mut self, slots: &[Option<SlotId>]) {
        let (types, mut values) = (self.result_types(), Vals::new());
        for (index, &slot) in slots.iter().enumerate() {
            let Some(slot) = slot else {
                values.push(Val::of(&[]));
                continue;
            };
            let mut address = self.b.slot_address(slot);
            if self.is_kept_by_address(self.s.frame.results[index]) {
                address = self.b.load(Ty::Ptr, address, 0);
            }
            values.push(self.read(types[index], &Place::Memory(address)));
        }
        self.return_values(&types, &values);
    }
}
