//! Maps, through the runtime's functions.

use ingot_abi::Runtime;
use ingot_abi::layout::map::{EMPTY_GROUP_CONTROL, GROUP_SLOTS, MOST_INLINE_BYTES, SHARED_ZERO_BYTES};
use ingot_abi::layout::{MapHeader, MapIterator};
use ingot_ssa::{Likely, Op, Ty, ValueId};
use ingot_types::Type;
use smallvec::smallvec;

use super::{Lowerer, Place, Val};
use crate::data::map_group;
use crate::emit::{Emit, Scalars};
use crate::model::{Entity, record_of};

/// The runtime has a set of functions for each.
#[derive(Clone, Copy)]
enum KeyKind {
    Bits32,
    Bits64,
    Pointer,
    String,
    Other,
}

impl<S> Lowerer<'_, S> {
    /// The descriptor, the map and the key as the functions for the key's kind take them.
    fn map_operands(&mut self, ty: Type, map: ValueId, key: &Val, inserting: bool) -> (KeyKind, Scalars) {
        let key_ty = self.cx.key(ty);
        let repr = self.cx.repr(key_ty);
        // The functions for particular keys need elements held in place.
        let fast = self.cx.size(self.cx.elem(ty)) <= MOST_INLINE_BYTES;
        let word = repr.scalars().filter(|parts| fast && repr.plain && parts.len() == 1).map(|parts| parts[0].ty);
        let (kind, key): (_, Scalars) = match word {
            Some(Ty::I32) => (KeyKind::Bits32, key.scalars().into()),
            Some(Ty::I64) => (KeyKind::Bits64, key.scalars().into()),
            Some(Ty::Ptr) if inserting => (KeyKind::Pointer, key.scalars().into()),
            Some(Ty::Ptr) => (KeyKind::Pointer, smallvec![self.b.pointer_to_int(key.scalar())]),
            _ if fast && self.cx.is_string(key_ty) => (KeyKind::String, key.scalars().into()),
            _ => (KeyKind::Other, smallvec![self.spill(key_ty, key)]),
        };
        (kind, [self.descriptor(ty), map].into_iter().chain(key).collect())
    }

    /// The address of the element, or of a zero value; then, if `with_ok`, whether the key is present.
    pub(crate) fn map_get(&mut self, ty: Type, map: ValueId, key: &Val, with_ok: bool) -> Scalars {
        let (kind, mut operands) = self.map_operands(ty, map, key, false);
        let elem_size = self.cx.size(self.cx.elem(ty));
        let functions = match kind {
            KeyKind::Bits32 => [Runtime::MapRead32, Runtime::MapGet32],
            KeyKind::Bits64 | KeyKind::Pointer => [Runtime::MapRead64, Runtime::MapGet64],
            KeyKind::String => [Runtime::MapReadString, Runtime::MapGetString],
            KeyKind::Other if elem_size <= SHARED_ZERO_BYTES => [Runtime::MapRead, Runtime::MapGet],
            KeyKind::Other => {
                operands.push(self.b.address(Entity::Zeros(elem_size.next_power_of_two()).symbol()));
                [Runtime::MapReadLarge, Runtime::MapGetLarge]
            }
        };
        self.b.runtime(functions[usize::from(with_ok)], &operands)
    }

    /// The address of the element, which is added if it is missing.
    pub(crate) fn map_entry(&mut self, ty: Type, map: ValueId, key: &Val) -> ValueId {
        let (kind, operands) = self.map_operands(ty, map, key, true);
        let functions =
            [Runtime::MapPut32, Runtime::MapPut64, Runtime::MapPutPointer, Runtime::MapPutString, Runtime::MapPut];
        self.b.runtime(functions[kind as usize], &operands)[0]
    }

    pub(crate) fn map_delete(&mut self, ty: Type, map: ValueId, key: &Val) {
        let (kind, operands) = self.map_operands(ty, map, key, false);
        let functions = [
            Runtime::MapDelete32,
            Runtime::MapDelete64,
            Runtime::MapDelete64,
            Runtime::MapDeleteString,
            Runtime::MapDelete,
        ];
        self.b.runtime(functions[kind as usize], &operands);
    }

    pub(crate) fn map_clear(&mut self, ty: Type, map: ValueId) {
        let descriptor = self.descriptor(ty);
        self.b.runtime(Runtime::MapClear, &[descriptor, map]);
    }

    pub(crate) fn map_len(&mut self, map: ValueId) -> ValueId {
        let exists = self.b.compare_imm(Op::Ne, map, 0);
        self.choose_one(
            exists,
            Likely::First,
            |this| {
                let len = this.b.offset(map, MapHeader::LEN.offset);
                this.read(Type::INT, &Place::Memory(len)).scalar()
            },
            |this| this.b.int(0),
        )
    }

    /// A map that does not outlive the frame starts with its header and first group there.
    pub(crate) fn make_map(&mut self, ty: Type, hint: ValueId) -> ValueId {
        let cx = self.cx;
        let header = self.scratch(cx.repr(record_of(MapHeader::SHAPES)).layout(), true);
        let in_frame = self.b.compare_imm(Op::Ne, header, 0);
        let add_group = |this: &mut Self| {
            let group = this.scratch(cx.repr(map_group(cx, cx.key(ty), cx.elem(ty)).1).layout(), true);
            // The group alone goes to the heap if it is too large for a frame.
            let exists = this.b.compare_imm(Op::Ne, group, 0);
            this.when(exists, Likely::First, |this| {
                let control = this.b.int(EMPTY_GROUP_CONTROL as i64);
                this.b.store(group, 0, control);
                this.b.store(header, MapHeader::GROUPS.offset, group);
            });
        };
        if self.b.known(hint).is_some_and(|hint| (0..=GROUP_SLOTS as i64).contains(&hint)) {
            let finish_header = |this: &mut Self| {
                let seed = this.b.runtime(Runtime::Random, &[])[0];
                this.b.store(header, MapHeader::SEED.offset, seed);
                add_group(this);
                header
            };
            let on_heap = |this: &mut Self| this.b.runtime(Runtime::MakeSmallMap, &[])[0];
            return self.choose_one(in_frame, Likely::Unknown, finish_header, on_heap);
        }
        let small = self.b.compare_imm(Op::SLe, hint, GROUP_SLOTS as i64);
        let wants_group = self.b.binary(Op::And, in_frame, small);
        self.when(wants_group, Likely::Unknown, add_group);
        let descriptor = self.descriptor(ty);
        self.b.runtime(Runtime::MakeMap, &[descriptor, hint, header])[0]
    }

    /// Starts an iteration, and gives the address of its [`MapIterator`].
    pub(crate) fn map_iterator(&mut self, ty: Type, map: ValueId) -> ValueId {
        let iterator = self.zeroed_temp(record_of(MapIterator::SHAPES));
        let descriptor = self.descriptor(ty);
        self.b.runtime(Runtime::MapIterStart, &[descriptor, map, iterator]);
        iterator
    }
}
