//! Conversions between types, and building strings.

use ingot_abi::{Runtime, WORD};
use ingot_ssa::{Aux, BoundsKind, Op, Ty};
use ingot_types::{Basic, Type, TypeKind};

use super::{Lowerer, Val};
use crate::emit::{Number, Scalars};
use crate::model::scalar_ty;

/// How many bytes or runes the runtime builds in a caller's buffer.
const BUFFER_LEN: u64 = 32;

impl<S> Lowerer<'_, S> {
    /// The conversion that an assignment makes.
    pub(crate) fn assignable(&mut self, value: Val, from: Type, to: Type) -> Val {
        match (from != to && self.cx.is_interface(to), self.cx.is_interface(from)) {
            (false, _) => value,
            (true, true) => self.convert_interface(&value, from, to),
            (true, false) => {
                let data = self.data_word(from, &value);
                self.make_interface(from, to, data)
            }
        }
    }

    /// `T(x)`
    pub(crate) fn convert(&mut self, value: Val, from: Type, to: Type) -> Val {
        let (cx, is_bytes) = (self.cx, |elem| self.cx.size(elem) == 1);
        match (cx.kind(from), cx.kind(to)) {
            (&TypeKind::Basic(from), &TypeKind::Basic(to)) => self.convert_basic(value, from, to),
            (&TypeKind::Slice(elem), TypeKind::Basic(_)) => {
                let (convert, words) =
                    if is_bytes(elem) { (Runtime::BytesToString, 2) } else { (Runtime::RunesToString, 3) };
                self.build_in_buffer(convert, BUFFER_LEN, &value.scalars()[..words])
            }
            (TypeKind::Basic(_), &TypeKind::Slice(elem)) => {
                let convert = if is_bytes(elem) { Runtime::StringToBytes } else { Runtime::StringToRunes };
                self.build_in_buffer(convert, BUFFER_LEN * cx.size(elem), value.scalars())
            }
            (TypeKind::Pointer(_), TypeKind::Basic(_) | TypeKind::Pointer(_))
            | (TypeKind::Basic(_), TypeKind::Pointer(_)) => self.retyped(to, value),
            (TypeKind::Slice(_), &TypeKind::Pointer(array)) => {
                self.check_fills_array(&value, array);
                Val::one(value.scalar())
            }
            (TypeKind::Slice(_), TypeKind::Array(..)) => {
                self.check_fills_array(&value, to);
                let array = self.read(to, &super::Place::Memory(value.scalar()));
                self.detach(to, array)
            }
            _ => self.assignable(value, from, to),
        }
    }

    fn check_fills_array(&mut self, slice: &Val, array: Type) {
        if let TypeKind::Array(len, _) = *self.cx.kind(array) {
            let len = self.b.int(len as i64);
            self.b.check_bounds(BoundsKind::Convert, false, len, slice.scalars()[1]);
        }
    }

    fn convert_basic(&mut self, value: Val, from: Basic, to: Basic) -> Val {
        let (x, signed) = (value.scalar(), !from.is_unsigned());
        let number = Number { ty: scalar_ty(to), signed: !to.is_unsigned() };
        match (from, to) {
            (Basic::UnsafePointer, Basic::Uintptr) => Val::one(self.b.pointer_to_int(x)),
            (Basic::Uintptr, Basic::UnsafePointer) => {
                self.b.func.flags |= ingot_ssa::FuncFlags::RAW_POINTERS;
                Val::one(self.b.with_memory(Op::IntToPtr, Ty::Ptr, &[x], 0, Aux::None))
            }
            (_, Basic::String) if from.is_integer() => {
                let rune = self.b.resize(x, signed, Ty::I64);
                self.build_in_buffer(Runtime::RuneToString, 8, &[rune])
            }
            _ if to.is_numeric() => {
                let target = &self.cx.target;
                Val::Scalars(
                    value.scalars().iter().map(|&x| self.b.convert_number(x, signed, number, target)).collect(),
                )
            }
            _ => value,
        }
    }

    fn build_in_buffer(&mut self, function: Runtime, size: u64, args: &[ingot_ssa::ValueId]) -> Val {
        let buffer = self.scratch_bytes(size);
        Val::Scalars(self.b.runtime(function, &[&[buffer], args].concat()))
    }

    /// Two or more strings, joined into a string or, if `as_bytes`, a slice.
    pub(crate) fn concatenate(&mut self, strings: &[Val], as_bytes: bool) -> Val {
        let [few @ .., many] = match as_bytes {
            true => [Runtime::ConcatBytes2, Runtime::ConcatBytes3, Runtime::ConcatBytes4, Runtime::ConcatBytesMany],
            false => [Runtime::Concat2, Runtime::Concat3, Runtime::Concat4, Runtime::ConcatMany],
        };
        let scalars: Scalars = strings.iter().flat_map(Val::scalars).copied().collect();
        if let Some(&function) = few.get(strings.len() - 2) {
            return self.build_in_buffer(function, BUFFER_LEN, &scalars);
        }
        let array = self.frame_memory(Type::array(strings.len() as u64, Type::STRING), "", false);
        for (index, &scalar) in (0..).zip(&scalars) {
            self.b.store(array, WORD * index, scalar);
        }
        let len = self.b.int(strings.len() as i64);
        self.build_in_buffer(many, BUFFER_LEN, &[array, len, len])
    }
}
