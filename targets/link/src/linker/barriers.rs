//! Checks that no `//go:nowritebarrierrec` function of the runtime's leads to a write barrier.

use std::collections::VecDeque;

use ingot_abi::{Role, Runtime};
use rustc_hash::FxHashMap;

use super::Program;
use super::symbols::Sym;
use crate::piece::{CALL_ON_SYSTEM_STACK, Place, own_flag};

/// What is wrong, and where. It looks only if some of the runtime's code is among the `touched`.
pub(super) fn check(program: Program, touched: &[Sym]) -> Option<String> {
    let Program { symbols, reach, platform } = program;
    let has = |sym: Sym, flag: u32| reach.contains(sym) && symbols.piece(sym).has(flag);
    if !touched.iter().any(|&sym| has(sym, own_flag::RUNTIME)) {
        return None;
    }
    let mut roots: Vec<Sym> = reach.live().filter(|&sym| has(sym, own_flag::NO_BARRIER_BELOW)).collect();
    // Every link must name the same chain.
    roots.sort_by_key(|&sym| (symbols.piece(sym).name(), symbols.key(sym)));
    let mut callers: FxHashMap<Sym, Option<Sym>> = roots.iter().map(|&root| (root, None)).collect();
    let mut pending = VecDeque::from(roots);
    while let Some(sym) = pending.pop_front() {
        if has(sym, own_flag::HAS_BARRIER) {
            let mut chain: Vec<_> =
                std::iter::successors(Some(sym), |it| callers[it]).map(|it| symbols.name(it)).collect();
            chain.reverse();
            let (place, name, root) = (start_of(program, sym), symbols.name(sym), &chain[0]);
            let calls = chain.join(" calls ");
            return Some(format!("{place}{name} needs a write barrier, but {root} is //go:nowritebarrierrec: {calls}"));
        }
        let is_call = |kind| kind == CALL_ON_SYSTEM_STACK || platform.arch.calls.contains(&kind);
        for target in symbols.piece(sym).relocs().filter(|it| is_call(it.kind)).filter_map(|it| it.target) {
            let callee = symbols.edges(sym)[target as usize].sym();
            let is_exempt =
                || has(callee, own_flag::ALLOWS_BARRIERS) || reports_failed_check(symbols.piece(callee).name());
            if has(callee, own_flag::RUNTIME) && !is_exempt() {
                callers.entry(callee).or_insert_with(|| {
                    pending.push_back(callee);
                    Some(sym)
                });
            }
        }
    }
    None
}

/// Whether it is called only when one of the compiler's checks fails. Inlining brings such calls from other packages.
fn reports_failed_check(name: &[u8]) -> bool {
    let function = str::from_utf8(name).ok().and_then(Runtime::named);
    function.is_some_and(|it| {
        it.prototype().role == Some(Role::NeverReturns) && ![Runtime::Panic, Runtime::Block].contains(&it)
    })
}

/// The file and the line of a function, as they start a message.
fn start_of(program: Program, sym: Sym) -> String {
    let function = program.symbols.piece(sym).function();
    let anchor = |target: u32| program.symbols.piece(program.symbols.edges(sym)[target as usize].sym());
    let (file, first) = match (function.start.anchor.map(anchor), function.places.first()) {
        (Some(anchor), _) => (anchor.name(), anchor.size()),
        (None, Some(&Place::File(file))) => (file, 0),
        _ => return String::new(),
    };
    format!("{}:{}: ", String::from_utf8_lossy(file), first + function.start.line)
}
