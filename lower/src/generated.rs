//! Functions that have no source: method and ABI wrappers, equality and hashing.

use ingot_abi::Runtime;
use ingot_ssa::{FuncFlags, Function, Likely, Op, Pos, Symbol, ValueId};
use ingot_types::{Basic, Member, MemberName, MethodTarget, Type, TypeKind};

use crate::emit::{Builder, Emit};
use crate::model::OwnArgs;
use crate::model::{Context, Entity, Func, record};
use crate::values::{Lowerer, Place, Target, Val};
use crate::{Error, Instance};

fn generate(
    cx: &Context,
    symbol: Symbol,
    ty: Type,
    flags: FuncFlags,
    body: impl FnOnce(&mut Lowerer, Vec<Val>),
) -> Function {
    let mut func = Function::new(symbol, cx.signature(ty), Pos::default());
    func.flags = flags | FuncFlags::DUPLICATE_OK;
    let mut lowerer = Lowerer { cx, b: Builder::new(func), s: () };
    let params = lowerer.parameters(&cx.func(ty).params);
    body(&mut lowerer, params);
    lowerer.b.finish()
}

impl Lowerer<'_> {
    /// The race detector treats a wrapper as it does the package of the receiver's type.
    fn watch_method_of(&mut self, receiver: Type) {
        let named = receiver.as_pointer().unwrap_or(receiver).as_named();
        self.b.start_watching(self.cx.race_entry(named.map_or("", |named| &named.name.package)));
    }

    fn return_call(&mut self, target: Target, ty: Type, args: &[Val]) {
        let results = self.call(target, ty, args);
        self.return_values(&self.cx.func(ty).results, &results);
    }

    fn return_method_call(&mut self, member: &Member, own: OwnArgs, receiver_ty: Type, receiver: Val, args: &[Val]) {
        let (target, ty, receiver) = self.method_target(member, own, receiver_ty, receiver);
        self.return_call(target, ty, &[&[receiver], args].concat());
    }
}

fn find_method(cx: &Context, symbol: Symbol, receiver: Type, name: MemberName) -> Result<Member, Error> {
    cx.types
        .member(receiver, name)
        .filter(|member| member.method.is_some())
        .ok_or(Error::Undefined(symbol.interned_name()))
}

pub(crate) fn forwarder(
    cx: &Context,
    symbol: Symbol,
    outer: Type,
    name: MemberName,
    own: OwnArgs,
) -> Result<Function, Error> {
    let member = find_method(cx, symbol, outer, name)?;
    Ok(generate(
        cx,
        symbol,
        cx.with_receiver(outer, cx.method_type(&member, own)),
        FuncFlags::WRAPPER,
        |this, params| {
            this.watch_method_of(outer);
            if member.path.is_empty()
                && own == OwnArgs::NONE
                && matches!(member.method, Some(MethodTarget::Declared { .. }))
            {
                let is_nil = this.b.compare_imm(Op::Eq, params[0].scalar(), 0);
                this.when(is_nil, Likely::Second, |this| drop(this.b.runtime(Runtime::PanicWrap, &[])));
            }
            let (ty, receiver) = this.receiver(outer, params[0].clone().into(), &member);
            this.return_method_call(&member, own, ty, receiver, &params[1..]);
        },
    ))
}

pub(crate) fn unboxer(cx: &Context, symbol: Symbol, concrete: Type, name: MemberName) -> Result<Function, Error> {
    let member = find_method(cx, symbol, concrete, name)?;
    Ok(generate(cx, symbol, cx.with_receiver(Type::UNSAFE_POINTER, member.ty), FuncFlags::WRAPPER, |this, params| {
        this.watch_method_of(concrete);
        let value = this.unbox(concrete, params[0].scalar());
        let (ty, receiver) = this.receiver(concrete, value.into(), &member);
        this.return_method_call(&member, OwnArgs::NONE, ty, receiver, &params[1..]);
    }))
}

/// The type of a method value's closure.
pub(crate) fn bound_closure(receiver: Type) -> Type {
    record(&[Type::UINTPTR, receiver])
}

pub(crate) fn bound_method(
    cx: &Context,
    symbol: Symbol,
    receiver: Type,
    name: MemberName,
    own: OwnArgs,
) -> Result<Function, Error> {
    let member = find_method(cx, symbol, receiver, name)?;
    Ok(generate(cx, symbol, cx.method_type(&member, own), FuncFlags::WRAPPER, |this, params| {
        this.watch_method_of(receiver);
        let closure = Place::Memory(this.b.context());
        let (_, place) = this.follow(bound_closure(receiver), closure, &[1]);
        let value = this.read(receiver, &place);
        this.return_method_call(&member, own, receiver, value, &params);
    }))
}

pub(crate) fn abi_bridge(cx: &Context, symbol: Symbol, instance: Instance) -> Function {
    let callee = cx.callee(instance);
    let flags = FuncFlags::WRAPPER | FuncFlags::ABI_WRAPPER | FuncFlags::NO_SPLIT | FuncFlags::NO_INLINE;
    generate(cx, symbol, callee.ty, flags, |this, params| {
        let call = ingot_ssa::CallInfo { flags: ingot_ssa::CallFlags::NO_INLINE, ..(*callee.call).clone() };
        let opaque = crate::Callee { call: ingot_ssa::Intern::new(call), ..callee.clone() };
        this.return_call(Target::Declared(ingot_ssa::Intern::new(opaque).as_ref()), callee.ty, &params);
    })
}

pub(crate) fn equality(cx: &Context, symbol: Symbol, ty: Type) -> Function {
    let signature = Type::func(&[Type::UNSAFE_POINTER; 2], &[Type::BOOL], false);
    generate(cx, symbol, signature, FuncFlags::NO_INLINE, |this, params| {
        let (x, y) = (Val::At(params[0].scalar()), Val::At(params[1].scalar()));
        let equal = this.boolean_from_jumps(|this, yes, no| {
            this.unless_parts_equal_jump(ty, &x, &y, no);
            this.b.jump(yes);
        });
        this.b.ret(&[equal]);
    })
}

pub(crate) fn hashing(cx: &Context, symbol: Symbol, ty: Type) -> Function {
    generate(cx, symbol, hash_signature(), FuncFlags::NO_INLINE, |this, params| {
        let hash = this.hash_parts(ty, params[0].scalar(), params[1].scalar());
        this.b.ret(&[hash]);
    })
}

fn hash_signature() -> Type {
    Type::func(&[Type::UNSAFE_POINTER, Type::UINTPTR], &[Type::UINTPTR], false)
}

// The steps are those of the runtime's hash for types made by `reflect`, since a map can pass from one to the other.
impl Lowerer<'_> {
    fn hash_parts(&mut self, ty: Type, address: ValueId, seed: ValueId) -> ValueId {
        let (cx, hash) = (self.cx, self.b.var_holding(seed));
        let mix = |this: &mut Self, part, address| {
            let seed = this.b.read(hash);
            let mixed = this.hash(part, address, seed);
            this.b.write(hash, mixed);
        };
        if let TypeKind::Array(len, elem) = *cx.kind(ty) {
            let len = self.b.int(len as i64);
            self.repeat(len, |this, index| {
                let address = this.b.element(address, index, cx.size(elem));
                mix(this, elem, address);
            });
        }
        let fields = cx.repr(ty).underlying.as_struct().unwrap_or_default().iter().zip(&cx.repr(ty).fields);
        for (_, &(part, offset)) in fields.filter(|(field, _)| field.name.name != "_") {
            let address = self.b.offset(address, offset);
            mix(self, part, address);
        }
        self.b.read(hash)
    }

    fn hash(&mut self, ty: Type, address: ValueId, seed: ValueId) -> ValueId {
        let function = match (self.cx.kind(ty), self.cx.repr(ty).plain.then(|| self.cx.size(ty))) {
            (_, Some(4)) => Runtime::Hash32,
            (_, Some(8)) => Runtime::Hash64,
            (_, Some(size)) => {
                let size = self.b.int(size as i64);
                return self.b.runtime(Runtime::HashMemory, &[address, seed, size])[0];
            }
            (TypeKind::Basic(Basic::Float32), _) => Runtime::HashFloat32,
            (TypeKind::Basic(Basic::Float64), _) => Runtime::HashFloat64,
            (TypeKind::Basic(Basic::Complex64), _) => Runtime::HashComplex64,
            (TypeKind::Basic(Basic::Complex128), _) => Runtime::HashComplex128,
            (TypeKind::Basic(_), _) => Runtime::HashString,
            (TypeKind::Interface(_), _) if self.cx.has_itab(ty) => Runtime::HashInterface,
            (TypeKind::Interface(_), _) => Runtime::HashEmptyInterface,
            _ => {
                let own = Target::Generated(Entity::Func(Func::Hash(ty)).symbol());
                return self.call(own, hash_signature(), &[Val::one(address), Val::one(seed)])[0].scalar();
            }
        };
        self.b.runtime(function, &[address, seed])[0]
    }
}
