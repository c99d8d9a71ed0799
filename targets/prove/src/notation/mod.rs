//! The definitions of operations and helpers, for one set of rules on one target.
//!
//! `docs/adding-a-target.md` describes their notation. `symbolic` runs them.

mod parse;

use ingot_ssa::checked::{Datum, TypeSet};
use ingot_ssa::{Op, OpTable, Ty, Vocabulary};
use ingot_targets::{Definitions, Family, InstDef, Target, Traits, Variant, WHEN};
use rustc_hash::FxHashMap;
use ustr::Ustr;

pub(crate) use self::parse::{Definition, Expr};

const COMMON: [&str; 3] = [include_str!("common.txt"), include_str!("generic.txt"), include_str!("helpers.txt")];

pub(crate) struct Theory {
    pub vocabulary: Vocabulary,
    pub ops: OpTable,
    pub family: &'static Family,
    pub level: usize,
    /// The rules select instructions. Otherwise they are generic, and only the target's features count.
    pub is_selection: bool,
    /// By name and number of parameters.
    named: FxHashMap<(Ustr, usize), Definition>,
    rows: FxHashMap<Op, Expr>,
    pub choices: Vec<(i64, &'static str, Expr)>,
}

impl Theory {
    pub(crate) fn new(
        vocabulary: Vocabulary,
        ops: OpTable,
        family: &'static Family,
        level: usize,
    ) -> Result<Self, String> {
        let is_selection = ops.ops().len() > Op::FIRST_MACHINE.into();
        let own = if is_selection { family.variants[level].back_end.definitions() } else { Definitions::default() };
        let mut named = FxHashMap::default();
        for text in COMMON.iter().chain(&own.shared) {
            named.extend(parse::definitions(text)?.into_iter().map(|it| ((it.name, it.params.len()), it)));
        }
        let rows = (ingot_targets::FIRST_TARGET_OP..).zip(own.rows).filter(|(_, text)| !text.is_empty());
        let rows = rows.map(|(op, text)| Ok((Op(op), parse::body(text)?))).collect::<Result<_, String>>()?;
        let choices = own.choices.iter().map(|(number, name, text)| Ok((*number, *name, parse::body(text)?)));
        let choices = choices.collect::<Result<_, String>>()?;
        Ok(Self { vocabulary, ops, family, level, is_selection, named, rows, choices })
    }

    pub(crate) fn variant(&self) -> &'static Variant {
        &self.family.variants[self.level]
    }

    pub(crate) fn target(&self) -> &'static dyn Target {
        self.variant().back_end
    }

    pub(crate) fn row(&self, op: Op) -> Option<&'static InstDef> {
        self.target().machine().def(op)
    }

    pub(crate) fn has_trait(&self, op: Op, traits: Traits) -> bool {
        self.row(op).is_some_and(|row| row.traits.intersects(traits))
    }

    pub(crate) fn is_folded(&self, op: Op) -> bool {
        op == WHEN || self.has_trait(op, Traits::FOLDED)
    }

    pub(crate) fn named(&self, name: Ustr, params: usize) -> Option<&Definition> {
        self.named.get(&(name, params))
    }

    #[cfg(test)]
    pub(crate) fn names(&self) -> std::collections::BTreeSet<Ustr> {
        self.named.keys().map(|key| key.0).collect()
    }

    pub(crate) fn definition_of(&self, op: Op) -> Option<&Expr> {
        match self.row(op) {
            Some(_) => self.rows.get(&op),
            None => self.named(self.ops.info(op).name.into(), 0).map(|definition| &definition.body),
        }
    }

    /// The types that values can have here.
    pub(crate) fn types(&self) -> TypeSet {
        let lacking: &[Ty] = match self.target().vector_unit().map(|unit| unit.widest()) {
            _ if !self.is_selection => &[Ty::Flags, Ty::Tuple],
            Some(Ty::V256) => &[],
            Some(_) => &[Ty::V256],
            None => &[Ty::V128, Ty::V256],
        };
        TypeSet::of(Ty::WITH_VECTORS).without(TypeSet::of(lacking))
    }

    /// A constant of the rules, or a fact about the target.
    pub(crate) fn constant(&self, name: Ustr) -> Option<Datum> {
        Some(Datum::Boolean(match name.as_str() {
            "in_selection" => self.is_selection,
            "has_float_select" => !self.is_selection || self.variant().features.float_select,
            "has_byte_atomics" => !self.is_selection || self.target().has_runtime_operations(),
            _ => return self.vocabulary.constant_named(name),
        }))
    }
}
