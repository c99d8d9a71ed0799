//! Turns a list of fields into offsets, as Go lays out a struct.

use crate::WORD;

/// What a field holds.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Shape {
    Bool,
    U8,
    U16,
    /// Also the distance of a name, a descriptor or a function from the start of its section.
    U32,
    /// A number, or an address that the collector need not follow.
    Word,
    /// An address that the collector follows.
    Pointer,
    String,
    Slice,
    /// So many bytes, aligned as a word: another record, or fields that ingot leaves zero.
    Block(u64),
}

impl Shape {
    const fn size(self) -> u64 {
        match self {
            Shape::Bool | Shape::U8 => 1,
            Shape::U16 => 2,
            Shape::U32 => 4,
            Shape::Word | Shape::Pointer => WORD,
            Shape::String => 2 * WORD,
            Shape::Slice => 3 * WORD,
            Shape::Block(size) => size,
        }
    }

    const fn align(self) -> u64 {
        if self.size() < WORD { self.size() } else { WORD }
    }
}

/// Where a field is in its record, in bytes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Field {
    pub offset: u64,
    pub size: u32,
}

impl Field {
    const START: Self = Self { offset: 0, size: 0 };

    /// The same field of a record that starts at `base`.
    pub const fn at(self, base: u64) -> Self {
        Self { offset: base + self.offset, ..self }
    }

    const fn end(self) -> u64 {
        self.offset + self.size as u64
    }

    const fn next(self, shape: Shape) -> Self {
        Self { offset: self.end().next_multiple_of(shape.align()), size: shape.size() as u32 }
    }
}

pub(crate) const fn place(shapes: &[Shape], index: usize) -> Field {
    let before = if index == 0 { Field::START } else { place(shapes, index - 1) };
    before.next(shapes[index])
}

/// A record is padded to the alignment of its widest field.
pub(crate) const fn total(shapes: &[Shape]) -> u64 {
    let mut align = 1;
    let mut index = 0;
    while index < shapes.len() {
        if shapes[index].align() > align {
            align = shapes[index].align();
        }
        index += 1;
    }
    place(shapes, shapes.len() - 1).end().next_multiple_of(align)
}

/// Declares records that are the same in every release. Each gets a [`Field`] constant for each of its fields.
macro_rules! records {
    ($($(#[$doc:meta])* $record:ident { $($(#[$field_doc:meta])* $field:ident: $shape:expr),* $(,)? })*) => {$(
        $(#[$doc])*
        #[non_exhaustive]
        pub struct $record;

        const _: () = {
            #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
            enum Index { $($field),* }

            impl $record {
                /// What the fields hold, in order.
                pub const SHAPES: &[$crate::Shape] = &[$($shape),*];
                /// The size of the whole record.
                pub const BYTES: u64 = $crate::record::total(Self::SHAPES);
                $(
                    $(#[$field_doc])*
                    pub const $field: $crate::Field = $crate::record::place(Self::SHAPES, Index::$field as usize);
                )*
            }
        };
    )*};
}
pub(crate) use records;

/// A word-aligned record whose fields depend on the release. `Name` has those of all releases. The fields come in
/// runs, which releases can share.
#[derive(Clone, Copy, Debug)]
pub struct Record<Name: 'static>(pub(crate) &'static [&'static [(Name, Shape)]]);

impl<Name: Copy + PartialEq> Record<Name> {
    /// `None` if this release has no such field.
    pub fn field(&self, name: Name) -> Option<Field> {
        self.fields().find(|&(known, _)| known == name).map(|(_, field)| field)
    }

    pub fn bytes(&self) -> u64 {
        self.fields().last().map_or(0, |(_, field)| field.end().next_multiple_of(WORD))
    }

    fn fields(&self) -> impl Iterator<Item = (Name, Field)> {
        self.0.iter().copied().flatten().scan(Field::START, |field, &(name, shape)| {
            *field = field.next(shape);
            Some((name, *field))
        })
    }
}
