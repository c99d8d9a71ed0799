//! The names that rules may use: operations, types, constants and typed helpers.

use std::sync::Arc;

use ustr::{Ustr, UstrMap};

use super::Site;
use super::result_types::Classes;
use crate::typing::TypeSet;
use crate::{Aux, Function, Layout, Op, OpTable, Ty, ValueId, known_zeros};

/// What an expression gives.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Datum {
    Number(i64),
    Boolean(bool),
    Type(Ty),
    Value(ValueId),
    Aux(Aux),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Number,
    Boolean,
    Type,
    Value,
    Aux,
}

impl Kind {
    pub(super) fn noun(self) -> &'static str {
        ["a number", "a boolean", "a type", "a value", "an aux"][self as usize]
    }
}

/// A Rust type that stands for one [`Kind`].
pub trait Term: Copy + 'static {
    const KIND: Kind;
    fn wrap(self) -> Datum;
    fn unwrap(datum: Datum) -> Self;
}

macro_rules! terms {
    ($($rust:ty => $kind:ident),*) => {$(
        impl Term for $rust {
            const KIND: Kind = Kind::$kind;

            #[inline]
            fn wrap(self) -> Datum {
                Datum::$kind(self)
            }

            #[inline]
            fn unwrap(datum: Datum) -> Self {
                if let Datum::$kind(inner) = datum { inner } else { unreachable!("rules are type-checked") }
            }
        }
    )*};
}

terms!(i64 => Number, bool => Boolean, Ty => Type, ValueId => Value, Aux => Aux);

pub(super) const MOST_PARAMS: usize = 6;

type Body = dyn Fn(&Site, &[Datum]) -> Datum + Send + Sync;

pub struct Helper {
    pub name: Ustr,
    pub params: &'static [Kind],
    pub result: Kind,
    pub reads_site: bool,
    pub(super) body: Box<Body>,
}

impl Helper {
    /// Calls it outside a rewrite, where uses are not counted.
    pub fn call(&self, func: &Function, root: ValueId, args: &[Datum]) -> Datum {
        (self.body)(&Site::unlinked(func, root), args)
    }
}

/// A function of terms. `Params` only tells the implementations apart.
pub trait PlainFn<Params> {
    fn into_helper(self) -> Helper;
}

/// A function of a [`Site`] and terms.
pub trait SiteFn<Params> {
    fn into_helper(self) -> Helper;
}

macro_rules! helper_fns {
    ($(($($param:ident $index:literal),*))*) => {$(
        impl<Func, Out: Term, $($param: Term),*> PlainFn<($($param,)*)> for Func
        where
            Func: Fn($($param),*) -> Out + Send + Sync + 'static,
        {
            fn into_helper(self) -> Helper {
                let body = move |_: &Site, _args: &[Datum]| self($($param::unwrap(_args[$index])),*).wrap();
                let params = const { &[$($param::KIND),*] };
                Helper { name: Ustr::default(), params, result: Out::KIND, reads_site: false, body: Box::new(body) }
            }
        }

        impl<Func, Out: Term, $($param: Term),*> SiteFn<($($param,)*)> for Func
        where
            Func: Fn(&Site, $($param),*) -> Out + Send + Sync + 'static,
        {
            fn into_helper(self) -> Helper {
                let body = move |site: &Site, _args: &[Datum]| self(site, $($param::unwrap(_args[$index])),*).wrap();
                let params = const { &[$($param::KIND),*] };
                Helper { name: Ustr::default(), params, result: Out::KIND, reads_site: true, body: Box::new(body) }
            }
        }
    )*};
}

helper_fns!(() (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

pub struct Vocabulary {
    pub(super) ops: OpTable,
    pub(super) op_names: UstrMap<Op>,
    pub(super) type_sets: UstrMap<TypeSet>,
    pub(super) constants: UstrMap<(Datum, Kind)>,
    pub(super) helpers: UstrMap<Arc<Helper>>,
    /// By machine operation.
    pub(super) classes: Vec<Option<Classes>>,
}

impl Vocabulary {
    /// These operations, with the built-in types and helpers.
    pub fn new(ops: OpTable) -> Self {
        let sets = [
            ("Int", TypeSet::INT),
            ("Narrow", TypeSet::NARROW),
            ("Word", TypeSet::WORD),
            ("Float", TypeSet::FLOAT),
            ("Vector", TypeSet::VECTOR),
        ];
        let types = Ty::WITH_VECTORS.iter().copied().map(|ty| (ty.name(), TypeSet::of(&[ty])));
        let mut vocabulary = Self {
            ops,
            op_names: ops.ops().map(|op| (ops.info(op).name.into(), op)).collect(),
            type_sets: types.chain(sets).map(|(name, set)| (name.into(), set)).collect(),
            constants: UstrMap::default(),
            helpers: UstrMap::default(),
            classes: Vec::new(),
        };
        for &ty in Ty::WITH_VECTORS {
            vocabulary.constant(ty.name(), ty);
        }
        vocabulary.constant("true", true);
        vocabulary.constant("false", false);
        vocabulary.constant("none", Aux::None);
        vocabulary.add_arithmetic();
        vocabulary.add_questions();
        vocabulary
    }

    pub fn constant<T: Term>(&mut self, name: &str, value: T) {
        self.constants.insert(name.into(), (value.wrap(), T::KIND));
    }

    /// Names a function of `i64`s, `bool`s, `Ty`s, `ValueId`s and `Aux`es that gives one of those.
    pub fn helper<Params>(&mut self, name: &str, helper: impl PlainFn<Params>) {
        self.helpers.insert(name.into(), Arc::new(Helper { name: name.into(), ..helper.into_helper() }));
    }

    /// As [`helper`](Self::helper), for a function that takes the [`Site`] of the match first.
    pub fn site_helper<Params>(&mut self, name: &str, helper: impl SiteFn<Params>) {
        self.helpers.insert(name.into(), Arc::new(Helper { name: name.into(), ..helper.into_helper() }));
    }

    /// Says what each machine operation takes and gives, so that results can be checked.
    #[doc(hidden)]
    pub fn classify(&mut self, classes: impl Fn(Op) -> Option<Classes>) {
        self.classes = self.ops.ops().skip(Op::FIRST_MACHINE.into()).map(classes).collect();
    }

    #[doc(hidden)]
    pub fn classes_of(&self, op: Op) -> Option<&Classes> {
        self.classes.get(op.index().checked_sub(Op::FIRST_MACHINE.into())?)?.as_ref()
    }

    #[doc(hidden)]
    pub fn constant_named(&self, name: Ustr) -> Option<Datum> {
        self.constants.get(&name).map(|constant| constant.0)
    }

    #[doc(hidden)]
    pub fn helper_named(&self, name: Ustr) -> Option<&Arc<Helper>> {
        self.helpers.get(&name)
    }

    fn add_arithmetic(&mut self) {
        let mask = |n: i64| !u64::MAX.unbounded_shl(n.clamp(0, 64) as u32) as i64;
        let is_mask = |c: i64| c != 0 && c & c.wrapping_add(1) == 0;
        self.helper("bits", |t: Ty| i64::from(t.bits()));
        self.helper("size", |t: Ty| i64::from(t.size()));
        self.helper("is_int", Ty::is_int);
        self.helper("is_float", Ty::is_float);
        self.helper("unsigned", |t: Ty, c: i64| t.unsigned(c) as i64);
        self.helper("signed", |t: Ty, c: i64| {
            let above = 64u32.saturating_sub(t.bits());
            c.unbounded_shl(above).unbounded_shr(above)
        });
        self.helper("fits_signed", |c: i64, n: i64| matches!(c >> (n.clamp(1, 64) - 1), 0 | -1));
        self.helper("fits_unsigned", move |c: i64, n: i64| c & !mask(n) == 0);
        self.helper("ult", |a: i64, b: i64| (a as u64) < b as u64);
        self.helper("ule", |a: i64, b: i64| a as u64 <= b as u64);
        self.helper("min", |a: i64, b: i64| a.min(b));
        self.helper("max", |a: i64, b: i64| a.max(b));
        self.helper("is_pow2", |c: i64| c.count_ones() == 1);
        self.helper("log2", |c: i64| 63 - i64::from(c.leading_zeros()));
        self.helper("ctz", |c: i64| i64::from(c.trailing_zeros()));
        self.helper("clz", |c: i64| i64::from(c.leading_zeros()));
        self.helper("popcount", |c: i64| i64::from(c.count_ones()));
        self.helper("mask", mask);
        self.helper("is_mask", is_mask);
        self.helper("is_run", move |c: i64| is_mask((c as u64).unbounded_shr(c.trailing_zeros()) as i64));
    }

    fn add_questions(&mut self) {
        fn layout(site: &Site, aux: Aux) -> Option<&'static Layout> {
            match aux {
                Aux::Layout(layout) => Some(layout.as_ref()),
                Aux::Slot(slot) => Some(site.func[slot].layout.as_ref()),
                _ => None,
            }
        }
        self.site_helper("type", |site: &Site, x: ValueId| site.func[x].ty);
        self.site_helper("one_use", |site: &Site, x: ValueId| site.uses(x) == 1);
        self.site_helper("uses", |site: &Site, x: ValueId| i64::from(site.uses(x)));
        self.site_helper("is_const", |site: &Site, x: ValueId| site.func[x].op == Op::Const);
        self.site_helper("same_block", |site: &Site, x: ValueId| site.func[x].block == site.func[site.root].block);
        self.site_helper("can_fuse", |site: &Site, x: ValueId| site.can_fuse(x));
        self.site_helper("known_zeros", |site: &Site, x: ValueId| known_zeros(site.func, x) as i64);
        self.helper("is_symbol", |aux: Aux| matches!(aux, Aux::Symbol(_)));
        self.helper("is_slot", |aux: Aux| matches!(aux, Aux::Slot(_)));
        self.site_helper("layout_size", |site: &Site, aux: Aux| layout(site, aux).map_or(0, |it| it.size as i64));
        self.site_helper("layout_align", |site: &Site, aux: Aux| layout(site, aux).map_or(0, |it| i64::from(it.align)));
        self.site_helper("has_pointers", |site: &Site, aux: Aux| layout(site, aux).is_some_and(Layout::has_pointers));
    }
}
