//! Sizes, alignments and field offsets, as gc lays them out on 64-bit targets.

use ingot_abi::runtime;

use std::rc::Rc;

use ingot_abi::WORD;

use super::{Types, cached};
use crate::{Basic, StructField, Type, TypeKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// At most [`Layout::TOO_LARGE`].
    pub size: u64,
    pub align: u64,
    /// The length of the prefix that holds all pointers; 0 if there are none.
    pub pointer_bytes: u64,
}

impl Layout {
    /// No type may be this large.
    pub const TOO_LARGE: u64 = 1 << 50;

    const fn words(count: u64, pointers: u64) -> Layout {
        Layout { size: count * WORD, align: WORD, pointer_bytes: pointers * WORD }
    }
}

impl Types<'_> {
    /// Whether values of the type live only in memory that the runtime manages by itself. To the collector, a pointer to
    /// one is a number: it is in no mask or stack map, and needs no write barrier.
    ///
    /// [`Types::layout`] cannot ask this, since the size of a pointer may be part of the type that it points to.
    #[doc(hidden)]
    pub fn is_not_in_heap(&self, ty: Type) -> bool {
        // To cgo, a C type without a definition is one.
        let has_c = |package: ingot_syntax::Ustr| !package.is_empty() && self.env.knows_c_types(package);
        match ty.kind() {
            TypeKind::Named(named)
                if runtime::may_stay_out_of_heap(&named.name.package) || has_c(named.name.package) =>
            {
                (named.name.package.as_str(), named.name.name.as_str()) == runtime::NOT_IN_HEAP
                    || self.is_not_in_heap(self.finite_underlying(ty))
            }
            TypeKind::Struct(fields) => fields.iter().any(|field| self.is_not_in_heap(field.ty)),
            &TypeKind::Array(_, elem) => self.is_not_in_heap(elem),
            _ => false,
        }
    }

    pub fn layout(&self, ty: Type) -> Layout {
        match ty.kind() {
            TypeKind::Basic(Basic::String | Basic::UntypedString) => Layout::words(2, 1),
            TypeKind::Basic(Basic::UnsafePointer) => Layout::words(1, 1),
            TypeKind::Basic(basic) => {
                let size = basic.size();
                Layout { size, align: if basic.is_complex() { size / 2 } else { size }, pointer_bytes: 0 }
            }
            TypeKind::Slice(_) => Layout::words(3, 1),
            TypeKind::Interface(_) => Layout::words(2, 2),
            TypeKind::Pointer(_) | TypeKind::Map(..) | TypeKind::Chan(..) | TypeKind::Func(_) | TypeKind::Param(_) => {
                Layout::words(1, 1)
            }
            TypeKind::Array(len, elem) => {
                let elem = self.layout(*elem);
                let size = elem.size.saturating_mul(*len).min(Layout::TOO_LARGE);
                let pointer_bytes =
                    if size == 0 || elem.pointer_bytes == 0 { 0 } else { size - elem.size + elem.pointer_bytes };
                Layout { size, align: elem.align, pointer_bytes }
            }
            TypeKind::Named(named) => cached(&self.layouts, ty, || {
                let layout = self.layout(self.finite_underlying(ty));
                let asks_for_alignment = named.name.name == "align64"
                    && matches!(named.name.package.as_str(), "sync/atomic" | "internal/runtime/atomic");
                if asks_for_alignment { Layout { align: 8, ..layout } } else { layout }
            }),
            TypeKind::Struct(fields) => cached(&self.layouts, ty, || self.place(field_types(fields), |_| ())),
            TypeKind::Tuple(types) => self.place(types.iter().copied(), |_| ()),
        }
    }

    /// Of a type whose underlying type is a struct.
    pub fn field_offsets(&self, ty: Type) -> Rc<[u64]> {
        cached(&self.offsets, ty, || {
            let mut offsets = Vec::new();
            let fields = self.finite_underlying(ty).as_struct().unwrap_or_default();
            self.place(field_types(fields), |offset| offsets.push(offset));
            offsets.into()
        })
    }

    fn place(&self, fields: impl Iterator<Item = Type>, mut at_offset: impl FnMut(u64)) -> Layout {
        let mut whole = Layout { size: 0, align: 1, pointer_bytes: 0 };
        let mut ends_empty = false;
        for field in fields.map(|ty| self.layout(ty)) {
            let offset = whole.size.next_multiple_of(field.align);
            at_offset(offset);
            if field.pointer_bytes > 0 {
                whole.pointer_bytes = offset + field.pointer_bytes;
            }
            whole.size = (offset + field.size).min(Layout::TOO_LARGE);
            whole.align = whole.align.max(field.align);
            ends_empty = field.size == 0;
        }
        // The address of an empty last field must not point at the next object.
        let padding = u64::from(ends_empty && whole.size > 0);
        Layout { size: (whole.size + padding).next_multiple_of(whole.align).min(Layout::TOO_LARGE), ..whole }
    }

    /// Whether the layout depends on type arguments.
    pub(crate) fn has_variable_size(&self, ty: Type) -> bool {
        ty.has_params() && self.contained_params(ty).is_some_and(|params| !params.is_empty())
    }
}

fn field_types(fields: &[StructField]) -> impl Iterator<Item = Type> {
    fields.iter().map(|field| field.ty)
}
