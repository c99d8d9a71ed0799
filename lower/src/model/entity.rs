//! What each symbol stands for, what it is called, and which object defines it.
//!
//! Invariant: a symbol carries its entity, so anything that code refers to can be defined from the symbol alone.

use std::fmt::Write;

use ingot_abi::names;
use ingot_ssa::{Abi, Intern, Origin, Symbol, SymbolKind};
use ingot_syntax::{NodeId, Ustr};
use ingot_types::{DeclKey, MemberName, Object, Type, TypeKind};

use super::names::{decl_label, quote};
use super::{Context, digest, link_name, path_prefix};
use crate::Program;
use crate::debug::Described;

/// A declaration with its type arguments, if it has type parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instance {
    pub(crate) decl: DeclKey,
    args: Option<Type>,
}

impl Instance {
    /// A declaration that has no type parameters.
    pub fn plain(decl: DeclKey) -> Self {
        Self { decl, args: None }
    }

    /// Its declaration, unless it has type arguments.
    pub fn as_plain(self) -> Option<DeclKey> {
        self.args.is_none().then_some(self.decl)
    }

    pub(crate) fn new(decl: DeclKey, args: &[Type]) -> Self {
        Self { decl, args: tuple_of(args) }
    }

    pub(crate) fn args(self) -> &'static [Type] {
        parts_of(self.args)
    }

    /// The arguments as names spell them, without brackets.
    pub(crate) fn spelled_args(self) -> String {
        self.args.map(link_name).unwrap_or_default()
    }
}

/// The arguments for the type parameters that a method has beside those of its receiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct OwnArgs(Option<Type>);

impl OwnArgs {
    pub(crate) const NONE: Self = Self(None);

    pub(crate) fn new(args: &[Type]) -> Self {
        Self(tuple_of(args))
    }

    pub(crate) fn list(self) -> &'static [Type] {
        parts_of(self.0)
    }

    /// With their brackets.
    pub(super) fn spelled(self) -> String {
        self.0.map(|args| format!("[{}]", link_name(args))).unwrap_or_default()
    }
}

fn tuple_of(types: &[Type]) -> Option<Type> {
    (!types.is_empty()).then(|| Type::new(TypeKind::Tuple(types.into())))
}

fn parts_of(tuple: Option<Type>) -> &'static [Type] {
    if let Some(TypeKind::Tuple(parts)) = tuple.map(Type::kind) { parts } else { &[] }
}

/// An instance, as one call in static data reaches it. Each call makes objects of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub instance: Instance,
    /// Where it is called from, unless it stands for itself.
    pub call: Option<Intern<(Site, NodeId)>>,
}

impl Site {
    /// A word that tells one of its nodes from all others in the program.
    fn label(self, node: NodeId) -> String {
        let Instance { decl, .. } = self.instance;
        let own = format!("{}[{}]{}", decl_label(decl), self.instance.spelled_args(), node.0);
        match self.call.as_deref() {
            Some(&(caller, call)) => format!("{}>{own}", caller.label(call)),
            None => format!("{}..stmp_{own}", path_prefix(decl.package)),
        }
    }
}

/// Which initial value of a `var` declaration: the number of its spec, and its own number there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct InitialPlace {
    pub spec: u32,
    pub position: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Func {
    Declared(Instance),
    /// A second compilation of a function, under the stack ABI. It looks at its caller, so no bridge may come between.
    StackEntry(Instance),
    /// A copy of a declared function, for calls in which this scalar argument is a closure of this code.
    Specialized(Symbol, u16, Symbol),
    /// A function literal, a range body or a `go` or `defer` wrapper, which is lowered with its root.
    Closure(Symbol),
    /// Evaluates an initial value of package-level variables.
    Initializer(DeclKey, InitialPlace),
    /// Adapts a receiver of this type to a method that is promoted or declared on another.
    Forwarder(Type, MemberName, OwnArgs),
    /// Takes an interface's data word, for a receiver that is one pointer and yet is boxed, or travels on the stack.
    Unboxer(Type, MemberName),
    /// The code of a method value, which takes the receiver from its closure.
    Bound(Type, MemberName, OwnArgs),
    /// Calls the declared function, which has the other ABI.
    AbiBridge(Instance),
    Equal(Type),
    Hash(Type),
}

/// What a piece of static data holds of an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    /// Its value, never changed.
    Template,
    /// The variable that `&T{...}` makes, or the array behind a slice.
    Object,
    /// The array behind a slice literal that leaves out `&[]T`.
    Backing,
    /// A literal's elements, never changed.
    Contents,
    /// An array of a map literal's keys.
    Keys,
    Elements,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Entity {
    Func(Func),
    /// A closure with no variables.
    FuncValue(Symbol),
    /// A closure whose one variable is a size.
    SizedFuncValue(Symbol, u64),
    Global(Object),
    Static(Site, NodeId, Role),
    /// The list of files in an `embed.FS`, or the bytes of an embedded slice.
    Embedded(Object),
    /// The bytes of all its files. They are no string constants, which would stay interned after an edit.
    EmbeddedText(Object),
    /// A string constant in the form that an interface points to.
    StringHeader(Symbol),
    /// This many zero bytes: the missing element of a map.
    Zeros(u64),
    Descriptor(Type),
    /// A descriptor with only the size, alignment and pointers.
    Shape(Type),
    /// Where the runtime keeps the pointer mask that it builds for a very large type.
    MaskCell(Type),
    /// The name of an unexported method, with its package.
    QualifiedName(MemberName),
    /// The concrete type and the interface.
    Itab(Type, Type),
    /// The runtime's cache for assertions to an interface.
    AssertCache {
        interface: Type,
        can_fail: bool,
    },
    /// Its cache for a switch among this tuple of interfaces.
    SwitchCache(Type),
    /// For a debugger.
    Description(Described),
}

impl Entity {
    pub(crate) fn of(symbol: Symbol) -> Option<Entity> {
        symbol.origin()?.0.downcast_ref().copied()
    }

    pub(crate) fn named(self, name: &str, kind: SymbolKind) -> Symbol {
        Symbol::with_origin(name, kind, Origin(Intern::new(self).as_ref()))
    }

    /// The symbol of an entity whose name needs nothing but the entity.
    pub(crate) fn symbol(self) -> Symbol {
        use SymbolKind::{ReadOnly, Variable};
        const CODE: SymbolKind = SymbolKind::Func(Abi::Internal);
        let (name, kind) = match self {
            Entity::Func(Func::Forwarder(receiver, name, args)) => {
                (method_name(receiver, name) + &args.spelled(), CODE)
            }
            Entity::Func(Func::Unboxer(receiver, name)) => (method_name(receiver, name) + "-word", CODE),
            Entity::Func(Func::Bound(receiver, name, args)) => {
                (method_name(receiver, name) + &args.spelled() + "-fm", CODE)
            }
            Entity::Func(Func::Equal(ty)) => (format!("type:.eq.{}", link_name(ty)), CODE),
            Entity::Func(Func::Hash(ty)) => (format!("type:.hash.{}", link_name(ty)), CODE),
            Entity::FuncValue(code) => (format!("{code}·f"), ReadOnly),
            Entity::SizedFuncValue(code, size) => (format!("{code}·{size}·f"), ReadOnly),
            Entity::Static(site, node, role) => {
                let name = format!("{}_{}", site.label(node), role as u8);
                (name, if matches!(role, Role::Object | Role::Backing) { Variable } else { ReadOnly })
            }
            Entity::Embedded(var) => (format!("{}.{}.files", path_prefix(var.decl.package), var.name), Variable),
            Entity::EmbeddedText(var) => (format!("{}.{}.text", path_prefix(var.decl.package), var.name), ReadOnly),
            Entity::StringHeader(bytes) => (format!("go:header.{}", &bytes.name()[names::STRING.len()..]), ReadOnly),
            Entity::Zeros(size) => (format!("go:map.zero{size}"), Variable),
            Entity::Descriptor(ty) => (format!("{}{}", names::DESCRIPTOR, link_name(ty)), ReadOnly),
            Entity::Shape(ty) => (format!("type:.shape.{}", link_name(ty)), ReadOnly),
            Entity::MaskCell(ty) => (format!("go:maskcell.{}", link_name(ty)), Variable),
            Entity::QualifiedName(MemberName { name, package }) => {
                (format!("type:.namedata.{name}/{}", package.unwrap_or_default()), ReadOnly)
            }
            Entity::Itab(ty, interface) => {
                (format!("{}{},{}", names::ITAB, link_name(ty), link_name(interface)), ReadOnly)
            }
            Entity::AssertCache { interface, can_fail } => {
                (format!("go:typeassert.{}.{}", u8::from(can_fail), link_name(interface)), Variable)
            }
            Entity::SwitchCache(cases) => (format!("go:interfaceswitch.{}", link_name(cases)), Variable),
            Entity::Description(described) => return described.symbol(),
            Entity::Func(_) | Entity::Global(_) => unreachable!("the name of {self:?} depends on its package"),
        };
        self.named(&name, kind)
    }
}

impl Context<'_> {
    pub(crate) fn global(&self, var: Object) -> Symbol {
        let name = match self.program.linkname(var.decl.package, var.name) {
            Some(name) => name.to_string(),
            None => format!("{}.{}", path_prefix(var.decl.package), var.name),
        };
        Entity::Global(var).named(&name, SymbolKind::Variable)
    }

    /// Where code finds a variable. All of size zero share one address, unless they stand for another symbol.
    pub(crate) fn global_address(&self, var: Object) -> Symbol {
        let is_empty = self.size(self.types.type_of(var)) == 0;
        // The linker gives these two their addresses.
        let bounds_counters = || names::linker::FUZZ_COUNTERS.contains(&self.global(var).name());
        if is_empty && self.program.linkname(var.decl.package, var.name).is_none() && !bounds_counters() {
            Symbol::variable(names::ZERO_BASE)
        } else {
            self.global(var)
        }
    }

    /// The first word of an interface that holds a `concrete`.
    pub(crate) fn interface_word(&self, concrete: Type, interface: Type) -> Symbol {
        if self.has_itab(interface) {
            Entity::Itab(concrete, interface).symbol()
        } else {
            self.repr(concrete).descriptor
        }
    }
}

pub(crate) fn func_value(code: Symbol) -> Symbol {
    Entity::FuncValue(code).symbol()
}

/// `pkg.T.M`, `pkg.(*T).M`, or `go:struct {...}.M` for a receiver without a name.
pub(super) fn method_name(receiver: Type, method: MemberName) -> String {
    let base = receiver.as_pointer().unwrap_or(receiver);
    let package = base.as_named().map(|named| named.name.package).filter(|package| !package.is_empty());
    let (prefix, spelled) = (package.map_or("go:".into(), |package| path_prefix(package) + "."), link_name(base));
    let bare = spelled.strip_prefix(&prefix).unwrap_or(&spelled);
    let mut name = if base == receiver { format!("{prefix}{bare}.") } else { format!("{prefix}(*{bare}).") };
    if let Some(other) = method.package.filter(|&other| Some(other) != package) {
        name = name + &path_prefix(other) + ".";
    }
    name + &method.name
}

/// Read-only bytes, named for their content after `prefix`.
pub(crate) fn bytes_symbol(prefix: &str, bytes: &[u8]) -> Symbol {
    const LONGEST_SPELLED: usize = 100;
    let mut name = String::from(prefix);
    quote(&mut name, &bytes[..bytes.len().min(LONGEST_SPELLED)]);
    if bytes.len() > LONGEST_SPELLED {
        for byte in &digest(bytes)[..16] {
            let _ = write!(name, "{byte:02x}");
        }
    }
    Symbol::constant(&name, bytes)
}

pub(crate) fn string_symbol(bytes: &[u8]) -> Symbol {
    bytes_symbol(names::STRING, bytes)
}

/// Which object file defines a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definer {
    Package(Ustr),
    /// Every object that refers to it; the linker keeps one.
    AnyObject,
    /// gc, the assembler, the linker, or another package under another name.
    Elsewhere,
}

pub fn definer(program: &dyn Program, symbol: Symbol) -> Definer {
    let package = |path| if program.package(path).built_by_gc { Definer::Elsewhere } else { Definer::Package(path) };
    match Entity::of(symbol) {
        None if symbol.content().is_some() => Definer::AnyObject,
        None => Definer::Elsewhere,
        Some(Entity::Func(Func::Declared(instance) | Func::AbiBridge(instance) | Func::StackEntry(instance)))
            if instance.args.is_none() =>
        {
            package(instance.decl.package)
        }
        Some(Entity::Func(Func::Initializer(decl, _))) => package(decl.package),
        Some(Entity::Global(var) | Entity::Embedded(var) | Entity::EmbeddedText(var)) => package(var.decl.package),
        Some(Entity::Descriptor(ty)) => home(ty).map_or(Definer::AnyObject, package),
        Some(Entity::Description(Described::Constants(decl))) => package(decl.package),
        // gc's packages have no descriptions of their own.
        Some(Entity::Description(Described::Type(ty))) if ty.as_named().is_some() => {
            home(ty).map(package).filter(|&it| it != Definer::Elsewhere).unwrap_or(Definer::AnyObject)
        }
        Some(_) => Definer::AnyObject,
    }
}

/// Whether it holds embedded files. Their package defines those, although no declaration names them.
#[doc(hidden)]
pub fn holds_files(symbol: Symbol) -> bool {
    matches!(Entity::of(symbol), Some(Entity::Embedded(_) | Entity::EmbeddedText(_)))
}

/// The package that declares a type or what it points to, if that is one type for the whole program.
fn home(ty: Type) -> Option<Ustr> {
    let named = ty.as_pointer().unwrap_or(ty).as_named()?;
    (named.args.is_empty() && named.name.local.is_none() && !named.name.package.is_empty())
        .then_some(named.name.package)
}

/// Whether the code that runs under this symbol is compiled from SSA that lowering can give.
pub fn has_visible_body(program: &dyn Program, symbol: Symbol) -> bool {
    match Entity::of(symbol) {
        Some(Entity::Func(Func::Declared(instance))) => program.callee(instance).visible,
        Some(Entity::Func(Func::AbiBridge(_) | Func::StackEntry(_))) => false,
        Some(Entity::Func(_)) => true,
        _ => false,
    }
}

/// A copy of a declared function, for calls in which the scalar `parameter` is a closure of `target`.
pub fn specialized(function: Symbol, parameter: u16, target: Symbol) -> Option<Symbol> {
    let Entity::Func(Func::Declared(_)) = Entity::of(function)? else { return None };
    let entity = Entity::Func(Func::Specialized(function, parameter, target));
    Some(entity.named(&format!("{function}·{parameter}·{target}"), function.kind()))
}

/// What [`specialized`] made it from.
pub fn specialization(symbol: Symbol) -> Option<(Symbol, u16, Symbol)> {
    let Entity::Func(Func::Specialized(function, parameter, target)) = Entity::of(symbol)? else { return None };
    Some((function, parameter, target))
}

/// The function whose name programs see.
pub fn unspecialized(symbol: Symbol) -> Symbol {
    specialization(symbol).map_or(symbol, |it| it.0)
}

/// The function to lower in order to get this one.
pub fn root_of(symbol: Symbol) -> Symbol {
    if let Some(Entity::Func(Func::Closure(root))) = Entity::of(symbol) { root } else { symbol }
}

/// The declaration whose nodes a function's positions name. `None` for generated code and for data.
pub fn declaration_of(symbol: Symbol) -> Option<DeclKey> {
    instance_of(symbol).map(|instance| instance.decl)
}

/// The same, with its type arguments.
pub(crate) fn instance_of(symbol: Symbol) -> Option<Instance> {
    match Entity::of(root_of(symbol))? {
        Entity::Func(Func::Declared(instance) | Func::StackEntry(instance)) => Some(instance),
        Entity::Func(Func::Specialized(original, ..)) => instance_of(original),
        Entity::Func(Func::Initializer(decl, _)) => Some(Instance::plain(decl)),
        _ => None,
    }
}

/// As [`declaration_of`], but `None` for an instance and its closures, which their type arguments decide too.
pub fn plain_declaration_of(symbol: Symbol) -> Option<DeclKey> {
    match Entity::of(root_of(symbol))? {
        Entity::Func(Func::Declared(instance) | Func::StackEntry(instance)) => instance.as_plain(),
        Entity::Func(Func::Initializer(decl, _)) => Some(decl),
        _ => None,
    }
}
