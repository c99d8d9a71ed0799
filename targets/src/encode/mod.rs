//! The second stage: from machine SSA to bytes and the runtime's tables.

mod allocate;
mod build;
mod check;
mod debug;
mod emit;
mod extensions;
mod frame;
mod layout;
mod liveness;
mod maps;
mod nil_checks;
mod notes;
mod order;
mod program;
mod schedule;
mod stubs;
mod trace;
mod vectors;

pub use notes::{Note, Role, register_name};
pub(crate) use schedule::{flags_source, writes_flags};
pub use trace::{Annotated, Spill, Trace, annotate, trace};

use crate::abi::{Assignment, abi_of};
use crate::{Code, Fault, Options, Selected, Target, funcdata};

pub fn encode(selected: &Selected, target: &dyn Target, options: &Options) -> Result<Code, Fault> {
    encode_observed(selected, target, options, false, |_, _| {})
}

/// The same code, with its [`Code::debug_facts`].
pub fn encode_for_debugger(selected: &Selected, target: &dyn Target, options: &Options) -> Result<Code, Fault> {
    encode_observed(selected, target, options, true, |_, _| {})
}

/// `observe` is shown the allocation, and the step behind each instruction.
fn encode_observed(
    selected: &Selected,
    target: &dyn Target,
    options: &Options,
    is_for_debugger: bool,
    observe: impl FnOnce((emit::Allocated, &liveness::Liveness), &[Option<u32>]),
) -> Result<Code, Fault> {
    let (func, machine) = (&selected.func, target.machine());
    let abi = Assignment::new(&func.signature, abi_of(func.symbol), machine);
    let order = order::Order::new(func);
    let schedule = schedule::Schedule::new(func, &order, machine);
    let mut program = build::build(func, &order, &schedule, &abi, machine)?;
    nil_checks::make_implicit(&mut program);
    (options.poll)();

    let liveness = liveness::Liveness::new(&mut program, machine);
    let allocation = allocate::allocate(&mut program, &liveness, machine);
    (options.poll)();

    let frame = frame::FrameLayout::new(selected, &program, &liveness, &allocation, &abi, machine)?;
    if options.verify {
        check::check(&program, &liveness, &allocation, &frame).map_err(Fault::Internal)?;
    }
    let maps = maps::StackMaps::new(func, &program, &liveness, &frame, &abi, machine);
    (options.poll)();

    let vectors = &vectors::LiveVectors::new(&program, &liveness)?;
    let function =
        emit::Allocated { selected, program: &program, allocation: &allocation, frame: &frame, maps: &maps, vectors };
    let emit::Emitted { assembled, jump_tables, tail } = emit::emit(function, &abi, target);
    let debug_facts = is_for_debugger.then(|| debug::facts(function, &assembled, tail, &abi, machine).into());
    observe((function, &liveness), &assembled.steps);
    Ok(Code {
        symbol: func.symbol,
        flags: func.flags,
        pos: func.pos,
        frame: frame.frame,
        bytes: assembled.bytes.into(),
        align: assembled.align,
        relocs: assembled.relocs.into(),
        tables: assembled.tables,
        args_maps: maps.args.into(),
        locals_maps: maps.locals.into(),
        open_defers: frame.open_defers(func).into(),
        arg_info: funcdata::arg_info(&func.signature, &abi).into(),
        arg_liveness: funcdata::arg_liveness(&abi).into(),
        stack_objects: maps.objects.into(),
        jump_tables: jump_tables.into(),
        inlined: func.inlined[..].into(),
        markers: func.markers[..].into(),
        barrier_facts: selected.barrier_facts.clone(),
        variables: frame.variables(func).collect(),
        listing: assembled.listing,
        debug_facts,
    })
}
