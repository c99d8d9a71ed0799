//! Typed Go to SSA and static data.
//!
//! Everything is asked for by symbol: [`lower_function`] for code and [`define_data`] for the rest.
//! Generic code is lowered once for each set of type arguments.
//!
//! Invariant: results hold node ids, never positions, and depend on other declarations only
//! through [`Program`], whose answers are small.
//!
//! Knows nothing of salsa, files or instructions. The layers, from the bottom: `emit` (scalars), `model` (layouts
//! and symbols), `values` (typed operations), and then `body`, `generated`, `data` and `debug`.

mod body;
mod data;
mod debug;
mod declared;
mod emit;
mod expected;
mod generated;
mod model;
mod program;
mod source;
mod values;
mod walk;

pub use data::{Initialization, define_data, early_initials, init_task, itab, static_number, static_word, string_box};
#[doc(hidden)]
pub use debug::{describe, description_of, outline};
pub use declared::{assembly_function, assembly_header, declared_symbols};
#[doc(hidden)]
pub use emit::FUZZ_COUNTERS;
#[doc(hidden)]
pub use expected::runtime_faults;
pub use ingot_ssa::{Features as Target, Support};
use ingot_ssa::{FuncFlags, Function, Symbol};
pub use model::{
    Callee, Definer, Instance, Repr, compute_callee, compute_repr, count_local_types, declaration_of, definer,
    has_visible_body, holds_files, path_prefix, plain_declaration_of, root_of,
};
use model::{Context, Entity, Func};
#[doc(hidden)]
pub use model::{indirect_entry, specialization, specialized, unspecialized};
pub use program::{AssemblyUse, EmbeddedFile, Error, PackageFacts, Program};

/// The SSA of a function, followed by that of its closures. It still has needless phis and unreachable blocks.
pub fn lower_function(program: &dyn Program, root: Symbol) -> Result<Vec<Function>, Error> {
    lower_in(Context::new(program), root)
}

/// As [`lower_function`], with the [variables](ingot_ssa::RuleName::of_variable) that hold each value.
#[doc(hidden)]
pub fn lower_with_names(program: &dyn Program, root: Symbol) -> Result<Vec<Function>, Error> {
    let mut cx = Context::new(program);
    cx.names_values = true;
    lower_in(cx, root)
}

fn lower_in(cx: Context, root: Symbol) -> Result<Vec<Function>, Error> {
    let undefined = Error::Undefined(root.interned_name());
    let Some(Entity::Func(func)) = Entity::of(root) else { return Err(undefined) };
    Ok(match func {
        Func::Declared(instance) => body::lower_declared(&cx, root, instance)?,
        Func::StackEntry(instance) => {
            let symbol = cx.callee(instance).symbol;
            let own = lower_in(cx, symbol)?.swap_remove(0);
            vec![Function { symbol: root, ..own }]
        }
        Func::Initializer(decl, place) => body::lower_initializer(&cx, root, decl, place)?,
        Func::Specialized(original, ..) => {
            // Its closures stay the original's.
            let own = lower_in(cx, original)?.swap_remove(0);
            vec![Function { symbol: root, flags: own.flags | FuncFlags::DUPLICATE_OK, ..own }]
        }
        Func::Closure(_) => return Err(undefined),
        Func::Forwarder(receiver, name, own) => vec![generated::forwarder(&cx, root, receiver, name, own)?],
        Func::Unboxer(receiver, name) => vec![generated::unboxer(&cx, root, receiver, name)?],
        Func::Bound(receiver, name, own) => vec![generated::bound_method(&cx, root, receiver, name, own)?],
        Func::AbiBridge(instance) => vec![generated::abi_bridge(&cx, root, instance)],
        Func::Equal(ty) => vec![generated::equality(&cx, root, ty)],
        Func::Hash(ty) => vec![generated::hashing(&cx, root, ty)],
    })
}
