//! All that a caller knows of a declared function, and the code behind each method of a type.

use ingot_abi::runtime::{self, is_runtime_package};
use ingot_ssa::{Abi, CallFlags, CallInfo, Intern, Leak, Op, Signature, Symbol, SymbolKind};
use ingot_syntax::{DeclKind, Pragmas};
use ingot_types::{DeclKey, Member, MemberName, MethodTarget, Type};

use super::entity::method_name;
use super::{Context, Entity, Func, Instance, path_prefix};
use crate::Program;
use crate::emit::Intrinsic;
use crate::model::OwnArgs;

/// Functions that only a compiler can provide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Special {
    /// The address of a function's code under this ABI.
    CodeAddress(Abi),
    /// Makes every pointer in its argument escape, except those of strings.
    EscapeNonString,
    /// The descriptor of its type argument.
    TypeFor,
}

/// What becomes of a pointer that is converted to `uintptr` in the argument list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum UintptrArgs {
    Plain,
    KeepAlive,
    Escape,
}

/// Re-made when the function is edited, but equal unless its signature or directives changed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Callee {
    /// Takes the receiver as its first parameter.
    pub(crate) ty: Type,
    /// Its entry under the register ABI.
    pub(crate) symbol: Symbol,
    /// How to call it directly, which may be through another symbol.
    pub(crate) call: Intern<CallInfo>,
    pub(crate) visible: bool,
    pub(crate) intrinsic: Option<Intrinsic>,
    pub(crate) special: Option<Special>,
    pub(crate) uintptr_args: UintptrArgs,
}

impl Callee {
    /// Whether it gives the place or the stack pointer from which its caller was called.
    pub(crate) fn looks_at_caller(&self) -> bool {
        matches!(self.intrinsic, Some(Intrinsic::Pure(Op::CallerPc) | Intrinsic::CallerSp))
    }

    /// Whether a function that calls it needs a frame of its own, though no operation shows that to the inliner.
    pub(crate) fn reads_frame(&self) -> bool {
        self.intrinsic == Some(Intrinsic::ClosureAddress) || runtime::READ_FRAME_POINTER.contains(&self.symbol.name())
    }

    /// The function's own symbol, under the register ABI.
    pub fn symbol(&self) -> Symbol {
        self.symbol
    }
}

pub fn compute_callee(program: &dyn Program, instance: Instance) -> Intern<Callee> {
    let (cx, decl) = (Context::new(program), instance.decl);
    let header = program.tree(decl).func();
    let (pragmas, has_body) = header.map_or((Pragmas::empty(), false), |func| (func.pragmas, func.body.is_some()));
    let receiver = cx.types.receiver(decl).map(|(base, by_pointer)| {
        let base = base.substitute(instance.args());
        if by_pointer { Type::pointer(base) } else { base }
    });
    let ty = cx.types.type_of(decl.into()).substitute(instance.args());
    let ty = if ty.as_func().is_some() { ty } else { Type::func(&[], &[], false) };
    let ty = receiver.map_or(ty, |receiver| cx.with_receiver(receiver, ty));

    let (by_gc, generic) = (program.package(decl.package).built_by_gc, !instance.args().is_empty());
    let name = symbol_name(program, instance, receiver, by_gc);
    let declared = |abi| Entity::Func(Func::Declared(instance)).named(&name, SymbolKind::Func(abi));
    let in_assembly = (!has_body && !by_gc).then(|| program.assembly(decl.package, name.as_str().into()).defined);
    let (symbol, direct) = match in_assembly {
        None => (declared(Abi::Internal), declared(Abi::Internal)),
        Some(Some(Abi::Stack)) => {
            let bridge = Entity::Func(Func::AbiBridge(instance)).named(&name, SymbolKind::Func(Abi::Internal));
            (bridge, Symbol::external(&name, SymbolKind::Func(Abi::Stack)))
        }
        Some(_) => (Symbol::func(&name), Symbol::func(&name)),
    };

    let plain_name = if receiver.is_none() { decl.name.as_str() } else { "" };
    let leaks = (!has_body && pragmas.contains(Pragmas::NOESCAPE)).then(Box::<[Leak]>::default);
    let never_returns = plain_name == runtime::THROW && is_runtime_package(&decl.package);
    let flags = if never_returns { CallFlags::NO_RETURN } else { CallFlags::empty() };
    let call = CallInfo { callee: Some(direct), signature: cx.signature(ty), leaks, flags };
    Intern::new(Callee {
        ty,
        symbol,
        call: Intern::new(call),
        // math/bits passes no pointers, so it does not matter whose compilation of it runs.
        visible: has_body && (!by_gc || generic || decl.package == "math/bits"),
        intrinsic: Intrinsic::find(&decl.package, plain_name, program),
        special: match (decl.package.as_str(), plain_name) {
            ("internal/abi", "FuncPCABI0") => Some(Special::CodeAddress(Abi::Stack)),
            ("internal/abi", "FuncPCABIInternal") => Some(Special::CodeAddress(Abi::Internal)),
            ("internal/abi", "EscapeNonString") => Some(Special::EscapeNonString),
            ("internal/abi", "TypeFor") => Some(Special::TypeFor),
            _ => None,
        },
        uintptr_args: match pragmas {
            _ if pragmas.contains(Pragmas::UINTPTRESCAPES) => UintptrArgs::Escape,
            _ if pragmas.contains(Pragmas::UINTPTRKEEPALIVE) || !has_body => UintptrArgs::KeepAlive,
            _ => UintptrArgs::Plain,
        },
    })
}

/// The code that a func value or an itab holds for a function or a method that is not generic, and its declared signature.
pub fn indirect_entry(program: &dyn Program, decl: DeclKey) -> Option<(Symbol, Intern<Signature>)> {
    let cx = Context::new(program);
    let callee = Some(cx.callee(Instance::plain(decl))).filter(|it| it.visible && it.call.callee == Some(it.symbol))?;
    let receiver = cx.func(callee.ty).params.first().filter(|_| decl.kind == DeclKind::Method);
    let code = match receiver.map(|&receiver| (receiver, cx.repr(receiver))) {
        Some((receiver, repr)) if !repr.is_direct() => {
            let name = MemberName::new(decl.name, decl.package);
            Entity::Func(Func::Forwarder(Type::pointer(receiver), name, OwnArgs::NONE)).symbol()
        }
        Some((_, repr)) if repr.param.parts.is_none() => return None,
        _ => callee.symbol,
    };
    Some((code, callee.call.signature))
}

fn symbol_name(program: &dyn Program, instance: Instance, receiver: Option<Type>, by_gc: bool) -> String {
    let (decl, generic) = (instance.decl, !instance.args().is_empty());
    let package = path_prefix(decl.package);
    let mut name = match receiver {
        Some(receiver) => {
            let shared = receiver.as_pointer().unwrap_or(receiver).as_named().map_or(0, |named| named.args.len());
            let own = OwnArgs::new(instance.args().get(shared..).unwrap_or_default());
            method_name(receiver, MemberName::new(decl.name, decl.package)) + &own.spelled()
        }
        None if generic => format!("{package}.{}[{}]", decl.name, instance.spelled_args()),
        None if decl.name == "init" && decl.kind == DeclKind::Func => format!("{package}.init.{}", decl.ordinal),
        None => match program.linkname(decl.package, decl.name) {
            Some(name) => name.to_string(),
            None => format!("{package}.{}", decl.name),
        },
    };
    // gc may have its own instance, with other leaks. Tracebacks leave out what is in brackets.
    if let Some(bracket) = name.find('[').filter(|_| generic && by_gc) {
        name.insert(bracket + 1, '·');
    }
    name
}

impl Context<'_> {
    pub(crate) fn callee(&self, instance: Instance) -> &'static Callee {
        self.program.callee(instance).as_ref()
    }

    /// The declared method that a member is, unless it is an interface's.
    pub(crate) fn declared_method(&self, member: &Member, own: OwnArgs) -> Option<&'static Callee> {
        let MethodTarget::Declared { decl, receiver, .. } = member.method? else { return None };
        let shared = receiver.as_named().map_or(&[][..], |named| &named.args);
        Some(self.callee(Instance::new(decl, &[shared, own.list()].concat())))
    }

    /// The method's signature without its receiver.
    pub(crate) fn method_type(&self, member: &Member, own: OwnArgs) -> Type {
        let Some(callee) = (own != OwnArgs::NONE).then(|| self.declared_method(member, own)).flatten() else {
            return member.ty;
        };
        let whole = self.func(callee.ty);
        Type::func(&whole.params[1..], &whole.results, whole.variadic)
    }

    /// The code that runs the method with a receiver of exactly this type.
    pub(crate) fn method_code(&self, receiver: Type, member: &Member, own: OwnArgs) -> Symbol {
        match self.declared_method(member, own).filter(|callee| self.func(callee.ty).params[0] == receiver) {
            Some(callee) => callee.symbol,
            None => Entity::Func(Func::Forwarder(receiver, member.name, own)).symbol(),
        }
    }

    /// The code that runs the method on the data word of an interface that holds this type.
    pub(crate) fn interface_code(&self, concrete: Type, member: &Member) -> Symbol {
        let repr = self.repr(concrete);
        match (repr.is_direct(), &repr.param.parts) {
            // A pointer that the collector must not see is boxed, and a pointer to it has no methods.
            (false, _) if concrete.as_pointer().is_some() => {
                Entity::Func(Func::Unboxer(concrete, member.name)).symbol()
            }
            (false, _) => self.method_code(Type::pointer(concrete), member, OwnArgs::NONE),
            (true, Some(_)) => self.method_code(concrete, member, OwnArgs::NONE),
            (true, None) => Entity::Func(Func::Unboxer(concrete, member.name)).symbol(),
        }
    }
}
