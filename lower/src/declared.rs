//! What a package's object file must define for each declaration, and what its assembly needs of them.

use ingot_abi::runtime;
use ingot_ssa::{Abi, Intern, Signature, Symbol, SymbolKind};
use ingot_syntax::{DeclKind, NodeId, Spec};
use ingot_types::{DeclKey, Header, HeaderKey, HeaderPart, Meaning, Object, Type};

use crate::data::initializers;
use crate::debug::Described;
use crate::model::{Context, Entity, Func};
use crate::source::Source;
use crate::{Instance, Program};

/// The names that a `const`, `var` or `type` declaration gives to its package, with what each means.
pub(crate) fn objects(program: &dyn Program, decl: DeclKey, with_aliases: bool) -> Vec<(Object, Header)> {
    let header = |object| program.header(HeaderKey { object, part: HeaderPart::Meaning });
    let tree = program.tree(decl);
    let is_alias = |spec| matches!(tree.spec(spec), Spec::Type { alias: true, .. });
    let names = tree.declared_names().iter().filter(|declared| with_aliases || !is_alias(declared.spec));
    names.map(|declared| Object { decl, name: declared.name }).map(|object| (object, header(object))).collect()
}

/// Whether values can have the type: it is not generic, a constraint or in error.
fn is_value_type(cx: &Context, ty: Type, type_params: u32) -> bool {
    let underlying = cx.types.underlying(ty);
    let is_constraint =
        underlying.as_interface().is_some_and(|interface| interface.terms.is_some() || interface.comparable);
    type_params == 0 && !underlying.has_invalid() && !is_constraint
}

/// A declaration's functions, variables and descriptors. Generic ones have none: whoever uses them defines them.
pub fn declared_symbols(program: &dyn Program, decl: DeclKey) -> Vec<Symbol> {
    let cx = Context::new(program);
    let mut symbols = Vec::new();
    match decl.kind {
        DeclKind::Func | DeclKind::Method if decl.name != "_" && cx.types.type_param_count(decl) == 0 => {
            let instance = Instance::new(decl, &[]);
            let symbol = cx.callee(instance).symbol;
            let has_body = program.tree(decl).func().is_none_or(|func| func.body.is_some());
            let is_bridge = matches!(Entity::of(symbol), Some(Entity::Func(Func::AbiBridge(_))));
            if has_body || is_bridge {
                symbols.push(symbol);
            }
            let assembly = program.assembly(decl.package, symbol.interned_name());
            // Other packages' assembly is out of sight, so whatever they may name gets a bridge.
            let is_offered = decl.kind == DeclKind::Func
                && (has_body || assembly.defined.is_some())
                && cx.target.integer_registers > 0
                && program.is_linknamed(decl.package, decl.name);
            if (assembly.called_with_stack_abi || is_offered) && assembly.defined != Some(Abi::Stack) {
                let entry = if saves_caller(&cx, instance) { Func::StackEntry } else { Func::AbiBridge };
                symbols.push(Entity::Func(entry(instance)).named(symbol.name(), SymbolKind::Func(Abi::Stack)));
            }
        }
        DeclKind::Const if program.describes() => symbols.push(Described::Constants(decl).symbol()),
        DeclKind::Var => {
            symbols.extend(objects(program, decl, false).into_iter().map(|(var, _)| cx.global(var)));
            symbols.extend(initializers(&cx, decl).into_iter().map(|initializer| initializer.symbol));
        }
        DeclKind::Type => {
            for (_, header) in objects(program, decl, false) {
                if let Header::Type { ty, type_params } = header
                    && is_value_type(&cx, ty, type_params)
                {
                    symbols.extend([ty, Type::pointer(ty)].map(|ty| Entity::Descriptor(ty).symbol()));
                    symbols.extend(program.describes().then(|| Described::Type(ty).symbol()));
                }
            }
        }
        _ => {}
    }
    symbols
}

/// Whether it is one of the runtime's functions that may note where their caller is, for use after they have returned.
/// The frame of a bridge would be gone by then. Such a function has no parameters and no results.
fn saves_caller(cx: &Context, instance: Instance) -> bool {
    let signature = cx.func(cx.callee(instance).ty);
    if instance.decl.package != runtime::PACKAGE || !signature.params.is_empty() || !signature.results.is_empty() {
        return false;
    }
    let Ok(source) = Source::load(cx.program, instance) else { return false };
    let view = source.view(cx);
    let asks = |node| matches!(view.checked.meaning(node), Meaning::Func(func, args) if view.callee(func, args).looks_at_caller());
    (0..view.tree.node_count() as u32).map(NodeId).any(asks)
}

/// A function that the package's assembly defines. The assembler expects the compiler to describe its arguments.
pub fn assembly_function(program: &dyn Program, decl: DeclKey) -> Option<(Symbol, Intern<Signature>)> {
    program.tree(decl).func().filter(|func| func.body.is_none())?;
    let call = program.callee(Instance::new(decl, &[])).call;
    let symbol = call.callee?;
    program.assembly(decl.package, symbol.interned_name()).defined.map(|_| (symbol, call.signature))
}

/// The text of `go_asm.h`: a package's integer, boolean and string constants, and its structs' sizes and offsets.
pub fn assembly_header(program: &dyn Program, decls: &[DeclKey]) -> String {
    let (cx, mut text) = (Context::new(program), String::new());
    let mut define = |name: String, value: String| text += &format!("#define {name} {value}\n");
    let decls = decls.iter().filter(|decl| matches!(decl.kind, DeclKind::Const | DeclKind::Type));
    let all = decls.flat_map(|&decl| objects(program, decl, true));
    for (Object { name, .. }, header) in all.filter(|it| it.0.name != "_") {
        match header {
            Header::Const(ty, value) if cx.types.underlying(ty).as_basic().is_some_and(|basic| basic.is_integer()) => {
                let number = value.to_i64().map_or_else(|| format!("{value:#}"), |number| number.to_string());
                define(format!("const_{name}"), number);
            }
            Header::Const(_, value) => {
                let string = value.as_bytes().map(crate::model::quoted);
                if let Some(spelled) = string.or(value.as_bool().map(|truth| truth.to_string())) {
                    define(format!("const_{name}"), spelled);
                }
            }
            Header::Type { ty, type_params: 0 } => {
                let Some(fields) = cx.types.underlying(ty).as_struct() else { continue };
                define(format!("{name}__size"), cx.size(ty).to_string());
                for (field, (_, offset)) in
                    fields.iter().zip(&cx.repr(ty).fields).filter(|(field, _)| field.name.name != "_")
                {
                    define(format!("{name}_{}", field.name.name), offset.to_string());
                }
            }
            _ => {}
        }
    }
    text
}
