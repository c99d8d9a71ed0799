//! How values of a type are held: their layout, their scalars and how they compare.

use ingot_abi::layout::Descriptor;
use ingot_abi::{Shape, WORD};
use ingot_ssa::{Intern, Layout, Param, Part, Symbol, Ty};
use ingot_types::{Basic, MemberName, StructField, Type, TypeKind, Types};

use super::{Context, Entity};
use crate::Program;

/// A value of more scalars than this is kept in memory, except on its way through a call.
const MOST_SCALARS: usize = 6;
/// Only as an argument or a result can anything larger be in a frame, so only then is its mask made whole.
const LAYOUT_MASK_MOST_BYTES: u64 = 16 << 20;
/// No frame may be larger.
const ARGUMENT_MOST_BYTES: u64 = 1 << 30;

/// All that code depends on in a type. A change elsewhere in its declaration stops here.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Repr {
    pub(crate) underlying: Type,
    pub(crate) param: Param,
    /// The type and offset of each field of a struct.
    pub(crate) fields: Box<[(Type, u64)]>,
    /// Two values are equal exactly when their bytes are.
    pub(crate) plain: bool,
    pub(crate) descriptor: Symbol,
    /// A descriptor that is good enough to allocate and copy with.
    pub(crate) shape: Symbol,
}

impl Repr {
    pub(crate) fn layout(&self) -> Intern<Layout> {
        self.param.layout
    }

    /// The scalars that hold a value, unless it is kept in memory.
    pub(crate) fn scalars(&self) -> Option<&[Part]> {
        self.param.parts.as_deref().filter(|parts| parts.len() <= MOST_SCALARS)
    }

    /// Whether an interface holds the value itself, rather than a pointer to it.
    pub(crate) fn is_direct(&self) -> bool {
        self.layout().size == WORD && self.layout().pointer_bytes == WORD
    }
}

pub fn compute_repr(program: &dyn Program, ty: Type) -> Intern<Repr> {
    let (types, target, ty) = (Types::new(program), program.target(), ty.defaulted());
    let (underlying, sizes) = (types.underlying(ty), types.layout(ty));
    let pointer_bytes = pointer_bytes(&types, ty);
    let descriptor = Entity::Descriptor(ty).symbol();
    let composite = matches!(ty.kind(), TypeKind::Struct(_) | TypeKind::Array(..));
    let shape =
        if composite && pointer_bytes <= Descriptor::MASK_MOST_BYTES { Entity::Shape(ty).symbol() } else { descriptor };

    let mut mask = vec![0; pointer_bytes.min(LAYOUT_MASK_MOST_BYTES).div_ceil(64) as usize];
    mark_pointers(&types, ty, 0, &mut mask);
    let layout = Intern::new(Layout {
        size: sizes.size,
        align: sizes.align as u8,
        pointer_bytes,
        pointer_mask: mask.into(),
        descriptor: (pointer_bytes > 0).then_some(shape),
    });

    let mut parts = Vec::new();
    let most = usize::from(target.integer_registers + target.float_registers).max(MOST_SCALARS);
    let splits = sizes.size == 0 || (sizes.size <= 16 * most as u64 && split(&types, ty, 0, &mut parts));
    let parts = (splits && parts.len() <= most).then(|| parts.into());

    let fields = underlying.as_struct().map(|fields| {
        fields.iter().zip(types.field_offsets(ty).iter()).map(|(field, &offset)| (field.ty, offset)).collect()
    });
    let (param, fields, plain) = (Param { layout, parts }, fields.unwrap_or_default(), is_plain(&types, ty));
    Intern::new(Repr { underlying, param, fields, plain, descriptor, shape })
}

impl Context<'_> {
    /// How a value is passed or returned.
    pub(crate) fn param(&self, ty: Type) -> Param {
        let param = &self.repr(ty).param;
        if !(LAYOUT_MASK_MOST_BYTES + 1..=ARGUMENT_MOST_BYTES).contains(&param.layout.pointer_bytes) {
            return param.clone();
        }
        let mut mask = vec![0; param.layout.pointer_bytes.div_ceil(64) as usize];
        mark_pointers(&self.types, ty, 0, &mut mask);
        Param { layout: Intern::new(Layout { pointer_mask: mask.into(), ..*param.layout }), parts: None }
    }
}

/// A struct type for the compiler's own use.
pub(crate) fn record(fields: &[Type]) -> Type {
    let field = |(index, &ty)| {
        let name = MemberName { name: format!("X{index}").as_str().into(), package: None };
        StructField { name, ty, embedded: false, tag: &[] }
    };
    Type::new(TypeKind::Struct(fields.iter().enumerate().map(field).collect()))
}

/// The struct type of one of the runtime's records.
pub(crate) fn record_of(shapes: &[Shape]) -> Type {
    let field = |shape: &Shape| match shape {
        Shape::Bool => Type::BOOL,
        Shape::Word => Type::UINTPTR,
        Shape::Pointer => Type::UNSAFE_POINTER,
        _ => unreachable!("no record that needs a type has a {shape:?}"),
    };
    record(&shapes.iter().map(field).collect::<Vec<_>>())
}

/// The type of a number's scalar, or of each half of a complex one.
pub(crate) fn scalar_ty(basic: Basic) -> Ty {
    match basic {
        Basic::Bool | Basic::UntypedBool => Ty::Bool,
        Basic::Float32 | Basic::Complex64 => Ty::F32,
        Basic::UnsafePointer | Basic::UntypedNil => Ty::Ptr,
        _ if basic.is_float() || basic.is_complex() => Ty::F64,
        _ => [Ty::I8, Ty::I16, Ty::I32, Ty::I64][basic.size().ilog2().min(3) as usize],
    }
}

/// The length of the prefix that holds all the pointers which the collector sees.
fn pointer_bytes(types: &Types, ty: Type) -> u64 {
    let layout = types.layout(ty);
    if layout.pointer_bytes == 0 {
        return 0;
    }
    let after = |offset: u64, part| Some(pointer_bytes(types, part)).filter(|&own| own > 0).map(|own| offset + own);
    match *types.underlying(ty).kind() {
        TypeKind::Struct(ref fields) => {
            let offsets = types.field_offsets(ty);
            fields.iter().zip(offsets.iter()).rev().find_map(|(field, &offset)| after(offset, field.ty)).unwrap_or(0)
        }
        TypeKind::Array(_, elem) => after(layout.size - types.layout(elem).size, elem).unwrap_or(0),
        TypeKind::Pointer(elem) | TypeKind::Slice(elem) if types.is_not_in_heap(elem) => 0,
        _ => layout.pointer_bytes,
    }
}

/// The scalars of a type that is neither a struct nor an array. They are all of one size.
fn leaf_scalars(types: &Types, kind: &TypeKind, mut visit: impl FnMut(u64, Ty)) {
    let scalars: &[Ty] = match *kind {
        TypeKind::Basic(basic) if basic.is_string() => &[Ty::Ptr, Ty::I64],
        TypeKind::Basic(basic) if basic.is_complex() => &[scalar_ty(basic); 2],
        TypeKind::Basic(basic) => &[scalar_ty(basic)],
        TypeKind::Pointer(elem) if types.is_not_in_heap(elem) => &[Ty::I64],
        TypeKind::Slice(elem) if types.is_not_in_heap(elem) => &[Ty::I64; 3],
        TypeKind::Slice(_) => &[Ty::Ptr, Ty::I64, Ty::I64],
        // Descriptors and itabs are never freed, so the collector skips the first word.
        TypeKind::Interface(_) => &[Ty::I64, Ty::Ptr],
        _ => &[Ty::Ptr],
    };
    (0..).zip(scalars).for_each(|(index, &ty)| visit(index * u64::from(ty.size()), ty));
}

/// Fails where Go's ABI refuses registers.
fn split(types: &Types, ty: Type, base: u64, parts: &mut Vec<Part>) -> bool {
    match *types.underlying(ty).kind() {
        TypeKind::Struct(ref fields) => {
            let offsets = types.field_offsets(ty);
            fields.iter().zip(offsets.iter()).all(|(field, offset)| split(types, field.ty, base + offset, parts))
        }
        TypeKind::Array(len, elem) => len == 0 || (len == 1 && split(types, elem, base, parts)),
        ref leaf => {
            leaf_scalars(types, leaf, |offset, ty| parts.push(Part { offset: (base + offset) as u32, ty }));
            true
        }
    }
}

fn mark_pointers(types: &Types, ty: Type, base: u64, mask: &mut [u8]) {
    let end = mask.len() as u64 * 64;
    if base >= end || types.layout(ty).pointer_bytes == 0 {
        return;
    }
    match *types.underlying(ty).kind() {
        TypeKind::Struct(ref fields) => {
            for (field, offset) in fields.iter().zip(types.field_offsets(ty).iter()) {
                mark_pointers(types, field.ty, base + offset, mask);
            }
        }
        TypeKind::Array(len, elem) => {
            let size = types.layout(elem).size;
            for offset in (0..len).map(|index| base + index * size).take_while(|&offset| offset < end) {
                mark_pointers(types, elem, offset, mask);
            }
        }
        ref leaf => leaf_scalars(types, leaf, |offset, ty| {
            let word = ((base + offset) / WORD) as usize;
            if let Some(byte) = mask.get_mut(word / 8).filter(|_| ty == Ty::Ptr) {
                *byte |= 1 << (word % 8);
            }
        }),
    }
}

fn is_plain(types: &Types, ty: Type) -> bool {
    match *types.underlying(ty).kind() {
        TypeKind::Basic(basic) => !(basic.is_float() || basic.is_complex() || basic.is_string()),
        TypeKind::Pointer(_) | TypeKind::Chan(..) => true,
        TypeKind::Array(0, elem) => types.comparable(elem),
        TypeKind::Array(_, elem) => is_plain(types, elem),
        TypeKind::Struct(ref fields) => {
            let unpadded = fields.iter().map(|field| types.layout(field.ty).size).sum::<u64>() == types.layout(ty).size;
            unpadded && fields.iter().all(|field| field.name.name != "_" && is_plain(types, field.ty))
        }
        _ => false,
    }
}
