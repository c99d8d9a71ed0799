//! What a single function of the runtime's may not do. The linker checks the rules that follow calls.

use ingot_ssa::{FuncFlags, Function};
use ingot_targets::Code;
use ingot_toolchain::{Failure, Result};

use crate::fault::contain;
use crate::places::physical_line;
use crate::view::View;

/// The runtime allocates only where its source says so. What an instance does is up to the package that makes it.
pub(super) fn check_allocations(view: View, inlined: &Function) -> Result<()> {
    if !inlined.flags.contains(FuncFlags::RUNTIME) || ingot_lower::plain_declaration_of(inlined.symbol).is_none() {
        return Ok(());
    }
    let found = contain(view.db, "escape analysis", || ingot_opt::unwritten_allocation(inlined, &view))?;
    let Some((pos, is_closure)) = found else { return Ok(()) };
    let what = if is_closure { "closure" } else { "variable" };
    let line = physical_line(view, inlined.symbol, &inlined.inlined, pos);
    Err(Failure::code(format!("a {what} on line {line} escapes to the heap, which the runtime does not allow")))
}

pub(super) fn check_barriers(view: View, code: &Code) -> Result<()> {
    let Some(pos) = code.barrier_facts.first.filter(|_| code.flags.contains(FuncFlags::NO_BARRIER)) else {
        return Ok(());
    };
    let line = physical_line(view, code.symbol, &code.inlined, pos);
    let suffix = if code.flags.contains(FuncFlags::NO_BARRIER_BELOW) { "rec" } else { "" };
    Err(Failure::code(format!("line {line} needs a write barrier, which //go:nowritebarrier{suffix} forbids")))
}
