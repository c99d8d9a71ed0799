//! Calls, and the two ends of a function: its parameters and its results.

use ingot_abi::WORD;
use ingot_abi::layout::Itab;
use ingot_ssa::{Aux, CallFlags, CallInfo, Intern, Marker, Op, SlotKind, Symbol, Ty, ValueId};
use ingot_types::{Member, MethodTarget, Type, TypeKind};
use smallvec::SmallVec;

use super::{Lowerer, Val};
use crate::Callee;
use crate::data::interface_method_offset;
use crate::emit::Scalars;
use crate::model::OwnArgs;

pub(crate) type Vals = SmallVec<[Val; 2]>;

/// What a call runs.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    Declared(&'static Callee),
    Generated(Symbol),
    /// A func value.
    Closure(ValueId),
    /// An address from an itab.
    Code(ValueId),
}

impl<S> Lowerer<'_, S> {
    /// Calls something of the function type `ty`, whose parameters include any receiver.
    pub(crate) fn call(&mut self, target: Target, ty: Type, args: &[Val]) -> Vals {
        let (cx, func) = (self.cx, self.cx.func(ty));
        let info = |callee| {
            Intern::new(CallInfo { callee, signature: cx.signature(ty), leaks: None, flags: CallFlags::empty() })
        };
        let (op, info, first) = match target {
            Target::Declared(callee) => (Op::Call, callee.call, None),
            Target::Generated(symbol) => (Op::Call, info(Some(symbol)), None),
            Target::Closure(closure) => {
                self.b.nil_check(closure);
                (Op::CallClosure, info(None), Some(closure))
            }
            Target::Code(code) => (Op::CallCode, info(None), Some(code)),
        };
        let mut operands: Scalars = first.into_iter().collect();
        for (&param, arg) in func.params.iter().zip(args) {
            self.pass(param, arg, &mut operands);
        }
        let mut destinations = Scalars::new();
        for &result in func.results.iter().filter(|&&result| cx.repr(result).param.parts.is_none()) {
            // The collector may scan it while the call runs.
            destinations.push(self.frame_memory(result, "", cx.repr(result).layout().has_pointers()));
        }
        operands.extend_from_slice(&destinations);
        let scalars = match target {
            Target::Declared(&Callee { intrinsic: Some(intrinsic), .. }) => {
                self.b.intrinsic(intrinsic, info, &operands)
            }
            _ => self.b.call(op, info, &operands),
        };
        let (mut scalars, mut destinations) = (scalars.into_iter(), destinations.into_iter());
        let mut result = |&ty: &Type| match &cx.repr(ty).param.parts {
            Some(parts) => self.gather(ty, scalars.by_ref().take(parts.len()).collect()),
            None => Val::At(destinations.next().expect("each such result has a destination")),
        };
        func.results.iter().map(&mut result).collect()
    }

    fn pass(&mut self, ty: Type, value: &Val, operands: &mut Scalars) {
        match (value, &self.cx.repr(ty).param.parts) {
            (Val::Scalars(scalars), _) => operands.extend_from_slice(scalars),
            (Val::At(address), Some(parts)) => operands.extend(self.load_parts(parts, *address)),
            (Val::At(address), None) => operands.push(*address),
        }
    }

    /// A value from the scalars that it travelled as.
    fn gather(&mut self, ty: Type, scalars: Scalars) -> Val {
        let value = Val::Scalars(scalars);
        if self.cx.repr(ty).scalars().is_some() { value } else { Val::At(self.temp_holding(ty, &value)) }
    }

    /// The function's parameters. Those in memory are its own to change.
    pub(crate) fn parameters(&mut self, types: &[Type]) -> Vec<Val> {
        let mut count = 0;
        let mut parameter = |(index, &ty): (usize, &Type)| {
            let Some(parts) = &self.cx.repr(ty).param.parts else {
                let slot = self.b.slot(self.cx.param(ty).layout, SlotKind::Param(index as u16), "");
                return Val::At(self.b.slot_address(slot));
            };
            let scalars = self.b.at_entry(|b| {
                (count..)
                    .zip(parts)
                    .map(|(number, part)| b.value_with(Op::Arg, part.ty, &[], number, Aux::None))
                    .collect()
            });
            count += parts.len() as i64;
            self.gather(ty, scalars)
        };
        types.iter().enumerate().map(&mut parameter).collect()
    }

    pub(crate) fn return_values(&mut self, types: &[Type], values: &[Val]) {
        let mut scalars = Scalars::new();
        for (index, (&ty, value)) in types.iter().zip(values).enumerate() {
            if self.cx.repr(ty).param.parts.is_some() {
                self.pass(ty, value, &mut scalars);
                continue;
            }
            let kind = SlotKind::Result(index as u16);
            let known = self.b.func.slots.iter().position(|slot| slot.kind == kind);
            let slot = match known {
                Some(slot) => ingot_ssa::SlotId(slot as u32),
                None => self.b.slot(self.cx.param(ty).layout, kind, ""),
            };
            let address = self.b.define_slot(slot);
            self.store(ty, address, value);
        }
        self.b.ret(&scalars);
    }

    /// How to call a method on the receiver that its path leads to: the target, its type and its first argument.
    pub(crate) fn method_target(
        &mut self,
        member: &Member,
        own: OwnArgs,
        receiver_ty: Type,
        receiver: Val,
    ) -> (Target, Type, Val) {
        if let Some(callee) = self.cx.declared_method(member, own) {
            return (Target::Declared(callee), callee.ty, receiver);
        }
        let (Some(MethodTarget::Interface { index, .. }), TypeKind::Interface(interface)) =
            (member.method, self.cx.kind(receiver_ty))
        else {
            unreachable!("a method is declared or an interface's")
        };
        let offset = interface_method_offset(receiver_ty, index);
        self.b.mark(Marker::CallsMethod { interface: self.cx.repr(receiver_ty).descriptor, offset });
        let [itab, data] = receiver.scalars()[..] else { unreachable!("an interface has two words") };
        self.b.nil_check(itab);
        let code = self.b.load(Ty::I64, itab, Itab::BYTES + WORD * u64::from(index));
        let ty = self.cx.with_receiver(Type::UNSAFE_POINTER, interface.methods[index as usize].signature);
        (Target::Code(code), ty, Val::one(data))
    }
}
