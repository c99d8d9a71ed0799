//! The entries that belong to no function: types, package variables, constants, and the functions that are inlined.

use gimli::constants::*;
use ingot_ssa::Symbol;
use ingot_ssa::debug::{DESCRIPTION_PREFIX, Description, Field, Number, Shape, TypeEntry, TypeRef};

use super::{Abbreviation, FixupKind, Out, Section};

/// What the inlined calls of the function with this name refer to. The name is its content.
pub(crate) fn inlined_function(name: &str) -> Symbol {
    Symbol::constant(&format!("{DESCRIPTION_PREFIX}func {name}"), name.as_bytes())
}

/// Gives the number of a target, and says whether that is live whenever the piece is.
pub(crate) type Refer<'a> = &'a mut dyn FnMut(Symbol, bool) -> u32;

/// Gives the offset of the entry that others refer to. Without a description, `symbol` is an [`inlined_function`].
pub(crate) fn write_description(out: &mut Out, symbol: Symbol, description: Option<&Description>, refer: Refer) -> u32 {
    let mut writer = Writer { out, refer, offsets: Vec::new() };
    match description {
        None => {
            let name = symbol.content().unwrap_or_default();
            writer.out.entry(Abbreviation::InlinedFunction).string(name).byte(DW_INL_inlined.0);
        }
        Some(Description::Type { entries, descriptor }) => {
            for (index, entry) in entries.iter().enumerate() {
                writer.ty(entry, (index + 1 == entries.len()).then_some(*descriptor));
            }
        }
        Some(&Description::Variable { variable, ty }) => {
            let address = (writer.refer)(variable, false);
            writer.out.entry(Abbreviation::Global).string(variable.name());
            writer.reference(TypeRef::Described(ty)).unsigned(9_u8).byte(DW_OP_addr.0).fixup(
                FixupKind::Address,
                address,
                0,
            );
        }
        Some(Description::Constants(constants)) => {
            for (name, ty, value) in constants {
                writer.out.entry(Abbreviation::Constant).string(name);
                writer.reference(TypeRef::Described(*ty)).signed(*value);
            }
        }
    }
    writer.offsets.last().copied().unwrap_or(0)
}

struct Writer<'a> {
    out: &'a mut Out,
    refer: Refer<'a>,
    /// Of the types so far.
    offsets: Vec<u32>,
}

impl Writer<'_> {
    fn reference(&mut self, ty: TypeRef) -> &mut Out {
        match ty {
            TypeRef::Described(symbol) => self.out.fixup(FixupKind::Description, (self.refer)(symbol, true), 0),
            TypeRef::Earlier(index) => self.out.fixup(FixupKind::Own, Section::Entries as u32, self.offsets[index]),
        }
    }

    fn ty(&mut self, TypeEntry { name, size, kind, shape }: &TypeEntry, descriptor: Option<Symbol>) {
        let (start, size) = (self.out.len(), *size);
        let abbreviation = match shape {
            Shape::Number(_) => Abbreviation::Number,
            Shape::Pointer(None) => Abbreviation::UnsafePointer,
            Shape::Pointer(Some(_)) => Abbreviation::Pointer,
            Shape::Array { .. } => Abbreviation::Array,
            Shape::Struct(fields) if fields.is_empty() => Abbreviation::EmptyStruct,
            Shape::Struct(_) | Shape::String(_) => Abbreviation::Struct,
            Shape::Slice { .. } => Abbreviation::Slice,
            Shape::Func { params, results } if params.is_empty() && results.is_empty() => Abbreviation::EmptyFunc,
            Shape::Func { .. } => Abbreviation::Func,
            Shape::Interface { .. } => Abbreviation::Interface,
            Shape::Map { .. } => Abbreviation::Map,
            Shape::Chan { .. } => Abbreviation::Chan,
        };
        self.out.entry(abbreviation).string(name).byte(*kind);
        match descriptor {
            Some(descriptor) => self.out.fixup(FixupKind::Descriptor, (self.refer)(descriptor, false), 0),
            None => self.out.number(0_u8, 8),
        };
        self.contents(shape, size);
        // gdb would spell the others as C does.
        let needs_name = matches!(shape, Shape::Struct(_) | Shape::Func { .. } | Shape::Interface { .. })
            || matches!(shape, Shape::Array { .. }) && !name.starts_with('[');
        // delve sees through no name on its way into a map or a channel.
        let needs_name = needs_name && descriptor.is_some();
        self.offsets.push(if needs_name { self.out.len() } else { start });
        if needs_name {
            self.out.entry(Abbreviation::TypeName).string(name).fixup(FixupKind::Own, Section::Entries as u32, start);
        }
    }

    fn contents(&mut self, shape: &Shape, size: u64) {
        match *shape {
            Shape::Number(number) => {
                let encoding = match number {
                    Number::Boolean => DW_ATE_boolean,
                    Number::Signed => DW_ATE_signed,
                    Number::Unsigned => DW_ATE_unsigned,
                    Number::Float => DW_ATE_float,
                    Number::Complex => DW_ATE_complex_float,
                };
                self.out.unsigned(size).byte(encoding.0);
            }
            Shape::Pointer(elem) => self.references(elem),
            Shape::Array { elem, len } => {
                self.out.unsigned(size);
                self.reference(elem).entry(Abbreviation::ArrayLength).unsigned(len).end_children();
            }
            Shape::Struct(ref fields) | Shape::String(ref fields) => {
                self.out.unsigned(size);
                self.fields(fields);
            }
            Shape::Slice { elem, ref fields } => {
                self.out.unsigned(size);
                self.reference(elem);
                self.fields(fields);
            }
            Shape::Func { ref params, ref results } => {
                self.out.unsigned(size);
                for (index, &ty) in params.iter().chain(results).enumerate() {
                    self.out.entry(Abbreviation::FuncParameter);
                    self.reference(ty).byte(index >= params.len());
                }
                if params.len() + results.len() > 0 {
                    self.out.end_children();
                }
            }
            Shape::Interface { held } => self.references([held]),
            Shape::Map { held, key, elem } => self.references([held, key, elem]),
            Shape::Chan { held, elem } => self.references([held, elem]),
        }
    }

    fn references(&mut self, types: impl IntoIterator<Item = TypeRef>) {
        for ty in types {
            self.reference(ty);
        }
    }

    fn fields(&mut self, fields: &[Field]) {
        for field in fields {
            self.out.entry(Abbreviation::Field).string(field.name).unsigned(field.offset);
            self.reference(field.ty).byte(field.is_embedded);
        }
        if !fields.is_empty() {
            self.out.end_children();
        }
    }
}
