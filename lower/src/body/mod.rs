//! Lowers the statements and expressions of one declaration, with all of its closures.

mod aliasing;
mod assign;
mod benchmarks;
mod buffers;
mod builtins;
mod calls;
mod cgo;
mod closures;
mod debugging;
mod defers;
mod expr;
mod functions;
mod hashers;
mod idioms;
mod literals;
mod naming;
mod open_defers;
mod operators;
mod order;
mod range;
mod range_func;
mod select;
mod stmt;
mod switch;
mod uintptrs;
mod usage;
mod value_names;

use std::ops::RangeInclusive;

use buffers::Buffers;
use closures::Closure;
use ingot_abi::runtime;
use ingot_ssa::{BlockId, FuncFlags, Function, Pos, SlotId, Symbol, ValueId};
use ingot_syntax::{NodeId, Pragmas};
use ingot_types::{DeclKey, LocalId, Type};
use naming::Namer;
use range_func::RangeBody;
use rustc_hash::FxHashMap;
use usage::{Owner, Usage};

use crate::emit::Builder;
use crate::model::{Context, InitialPlace};
use crate::source::{Source, View};
use crate::values::{Lowerer, Place, Val};
use crate::{Definer, Error, Instance, definer};

type Body<'a> = Lowerer<'a, State<'a>>;

/// What lasts for the whole declaration.
struct State<'a> {
    view: View<'a>,
    usage: &'a Usage,
    root: Symbol,
    /// Where each local lives, in the function that declares it.
    homes: Vec<Option<Place>>,
    /// Values that were computed ahead of the expression that they stand in.
    hoisted: FxHashMap<NodeId, Val>,
    buffers: Buffers,
    frame: Frame,
    namer: Namer,
    closures: Vec<Function>,
    /// The build writes debug information.
    describes: bool,
    /// It is compiled with `-N`.
    keeps_variables: bool,
}

/// What lasts for one function, literal or range body.
#[derive(Default)]
struct Frame {
    owner: Owner,
    /// It initializes package-level variables, so each expression runs once at most.
    runs_once: bool,
    /// What is being lowered stands in a `for b.Loop()`.
    in_benchmark: bool,
    /// Those of the function that a `return` leaves, which for a range body is further out.
    results: Vec<LocalId>,
    /// In a function that defers: the block that runs the deferred calls, and a slot for each result or its address.
    deferring: Option<(BlockId, Vec<Option<SlotId>>)>,
    open_defers: Option<open_defers::OpenDefers>,
    /// The enclosing loops, switches and selects.
    enclosing: Vec<Enclosing>,
    labels: FxHashMap<NodeId, BlockId>,
    closure: Closure,
    range: Option<RangeBody>,
    /// For a debugger: the nodes at which each variable can be seen, and the slot with the function's closure.
    visible: FxHashMap<LocalId, RangeInclusive<u32>>,
    kept_closure: Option<ValueId>,
}

#[derive(Clone, Copy)]
struct Enclosing {
    node: NodeId,
    done: BlockId,
    /// Where `continue` goes, in a loop.
    next: Option<BlockId>,
}

impl<'a> Body<'a> {
    fn start(view: View<'a>, usage: &'a Usage, func: Function, frame: Frame, namer: Namer) -> Self {
        // Such a function counts on a small frame, on no allocation, or on where its arguments lie.
        let delicate = Pragmas::NOSPLIT | Pragmas::NORACE | Pragmas::UINTPTRKEEPALIVE | Pragmas::CGO_UNSAFE_ARGS;
        let is_delicate = view.tree.func().is_some_and(|func| func.pragmas.intersects(delicate));
        let state = State {
            view,
            usage,
            root: func.symbol,
            homes: vec![None; view.checked.locals.len()],
            hoisted: FxHashMap::default(),
            buffers: Buffers::default(),
            frame,
            namer,
            closures: Vec::new(),
            describes: view.cx.program.describes(),
            keeps_variables: !is_delicate && view.cx.program.keeps_variables(view.instance.decl.package),
        };
        let mut b = Builder::new(func);
        let decl = crate::declaration_of(b.func.symbol);
        b.counts_branches = decl.is_some_and(|decl| view.cx.program.counts_branches(decl.package));
        if view.tree.func().is_some_and(|func| func.pragmas.contains(Pragmas::NORACE)) {
            // In another's frame, the accesses of what it has inlined would be reported.
            b.func.flags.extend(view.cx.program.detects_races().then_some(FuncFlags::NO_INLINE));
        } else {
            b.start_watching(view.cx.race_entry(&view.instance.decl.package));
        }
        Lowerer { cx: view.cx, b, s: state }
    }

    fn into_functions(self) -> Vec<Function> {
        std::iter::once(self.b.finish()).chain(self.s.closures).collect()
    }

    /// Gives what is emitted next to this node's line.
    fn at(&mut self, node: NodeId) {
        self.b.pos.node = node.0;
    }

    fn ty(&self, node: NodeId) -> Type {
        self.s.view.ty(node)
    }
}

fn new_function(cx: &Context, symbol: Symbol, ty: Type, node: NodeId, flags: FuncFlags) -> Function {
    let mut func = Function::new(symbol, cx.signature(ty), Pos { node: node.0, frame: 0 });
    func.flags = flags;
    func.flags.set(FuncFlags::DUPLICATE_OK, definer(cx.program, symbol) == Definer::AnyObject);
    func
}

pub(crate) fn lower_declared(cx: &Context, symbol: Symbol, instance: Instance) -> Result<Vec<Function>, Error> {
    let source = Source::load(cx.program, instance)?;
    let view = source.view(cx);
    let header = view.tree.func().ok_or(Error::Invalid(instance.decl))?;
    let block = header.body.ok_or(Error::Undefined(symbol.interned_name()))?;
    let usage = Usage::of_function(view, header.receiver, header.ty, block);

    let needs_frame =
        Pragmas::NOINLINE | Pragmas::UINTPTRESCAPES | Pragmas::UINTPTRKEEPALIVE | Pragmas::CGO_UNSAFE_ARGS;
    let mut flags = runtime_flags(instance, symbol, header.pragmas);
    flags |= if header.pragmas.intersects(needs_frame) { FuncFlags::NO_INLINE } else { FuncFlags::empty() };
    flags.set(FuncFlags::NO_SPLIT, header.pragmas.contains(Pragmas::NOSPLIT));
    // The others mark code that runs where the frame must stay small, or without a goroutine's usual state.
    let stays_scalar = Pragmas::NOVECTORIZE | Pragmas::NOSPLIT | Pragmas::SYSTEMSTACK | Pragmas::NORACE;
    flags.set(FuncFlags::NO_VECTORS, header.pragmas.intersects(stays_scalar));
    flags.set(FuncFlags::PACKAGE_INIT, header.receiver.is_none() && instance.decl.name == "init");
    flags.set(FuncFlags::ONE_ACCESS, cx.target.unaligned_access && is_byte_order_access(instance.decl));
    if matches!(symbol.name(), "reflect.callReflect" | "reflect.callMethod") {
        // They stand between a deferred call and the function that it reaches, where `recover` must see through them.
        flags |= FuncFlags::WRAPPER | FuncFlags::NO_INLINE;
    }
    let ty = cx.callee(instance).ty;
    let func = new_function(cx, symbol, ty, header.name, flags);
    let mut body = Body::start(view, &usage, func, Frame::default(), Namer::of_function(symbol, block));
    let params = body.parameters(&cx.func(ty).params);
    body.function_body(header.receiver, header.ty, block, params);
    Ok(body.into_functions())
}

/// What the runtime asks of its own functions.
fn runtime_flags(instance: Instance, symbol: Symbol, pragmas: Pragmas) -> FuncFlags {
    if !runtime::is_runtime_package(&instance.decl.package) {
        return FuncFlags::empty();
    }
    let asked = [
        (Pragmas::SYSTEMSTACK, FuncFlags::SYSTEM_STACK),
        (Pragmas::NOWRITEBARRIER, FuncFlags::NO_BARRIER),
        (Pragmas::NOWRITEBARRIERREC, FuncFlags::NO_BARRIER | FuncFlags::NO_BARRIER_BELOW),
        (Pragmas::YESWRITEBARRIERREC, FuncFlags::ALLOWS_BARRIERS | FuncFlags::NO_INLINE),
    ];
    let asked = asked.into_iter().filter(|pair| pragmas.contains(pair.0)).map(|pair| pair.1);
    let has_own_id = runtime::function_id(symbol.name()).map(|_| FuncFlags::NO_INLINE);
    asked.chain(has_own_id).chain([FuncFlags::RUNTIME]).collect()
}

/// gc counts these as cheap, and the standard library is written to be just cheap enough with that.
fn is_byte_order_access(decl: DeclKey) -> bool {
    let is_method = decl.receiver.is_some_and(|receiver| receiver == "littleEndian" || receiver == "bigEndian");
    (decl.package == "internal/byteorder" || decl.package == "encoding/binary" && is_method)
        && decl.name.contains("Uint")
}

pub(crate) fn lower_initializer(
    cx: &Context,
    symbol: Symbol,
    decl: DeclKey,
    place: InitialPlace,
) -> Result<Vec<Function>, Error> {
    let source = Source::load(cx.program, Instance::new(decl, &[]))?;
    let view = source.view(cx);
    let initial = view.initial(place).ok_or(Error::Undefined(symbol.interned_name()))?;
    let usage = Usage::of_expression(view, initial.value);
    let flags = FuncFlags::PACKAGE_INIT | runtime_flags(view.instance, symbol, Pragmas::empty());
    let func = new_function(cx, symbol, Type::func(&[], &[], false), initial.names[0], flags);
    let frame = Frame { runs_once: true, ..Frame::default() };
    let mut body = Body::start(view, &usage, func, frame, Namer::of_initializer(symbol, initial.literals));
    if !view.is_static_initial(initial) {
        body.assignment(initial.names, &[initial.value]);
    }
    body.lower_static_literals(initial.value);
    body.b.ret(&[]);
    Ok(body.into_functions())
}
