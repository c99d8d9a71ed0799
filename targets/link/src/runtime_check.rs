//! Holds a toolchain's runtime against what ingot expects of its release.

use ingot_abi::layout::Descriptor;
use ingot_abi::{Release, WORD, names};
use rustc_hash::FxHashMap;

use crate::Error;
use crate::arch::Arch;
use crate::format::{FuncInfo, abi, aux, reloc, word_at};
use crate::unit::{Scope, Unit};

/// What an assembly function states if it leaves the size of its arguments out.
const UNSTATED: u64 = 1 << 31;

/// Each way in which `archives`, those of the runtime and all that it imports, differ from `release`.
pub fn check_runtime(archives: &[&[u8]], release: &Release) -> Result<Vec<String>, Error> {
    let units: Vec<Unit> = archives
        .iter()
        .map(|bytes| Unit::all_in(bytes))
        .collect::<Result<Vec<_>, _>>()?
        .into_iter()
        .flatten()
        .collect();
    let order = Arch::of(&units.first().ok_or(Error::Malformed("there is no runtime"))?.header)?.order;
    let mut defined: FxHashMap<&[u8], (&Unit, u32)> = FxHashMap::default();
    for unit in &units {
        for (index, symbol) in (0..).zip(&unit.symbols).filter(|(_, symbol)| symbol.scope == Scope::Named) {
            // Compiled code calls the register entry of a function that has two.
            if symbol.abi == abi::INTERNAL || !defined.contains_key(unit.name(symbol)) {
                defined.insert(unit.name(symbol), (unit, index));
            }
        }
    }
    let mut faults = Vec::new();
    let mut check = |name: &str, fault: &dyn Fn(&Unit, u32) -> Option<String>| {
        let found = defined.get(name.as_bytes());
        let fault = found.map_or_else(|| Some("is missing".into()), |&(unit, index)| fault(unit, index));
        faults.extend(fault.map(|fault| format!("{name} {fault}")));
    };
    for name in release.expected_symbols() {
        check(&name, &|_, _| None);
    }
    for (name, prototype) in release.expected_functions() {
        check(name, &|unit, index| {
            let (size, expected) = (arguments_size(unit, index)?, prototype.argument_sizes());
            (size != UNSTATED && !expected.contains(&size.next_multiple_of(WORD)))
                .then(|| format!("takes {size} bytes of arguments, not {}", expected[0]))
        });
    }
    for (name, expected) in release.expected_types() {
        check(&format!("{}{name}", names::DESCRIPTOR), &|unit, index| {
            let size = order.long_at(unit.data(index), Descriptor::SIZE.offset as usize);
            (size != expected).then(|| format!("has {size} bytes, not {expected}"))
        });
    }
    // The kind that orders tasks has one of the highest numbers, so any new kind moves it.
    check(&names::init_task("runtime"), &|unit, index| {
        let mut kinds = unit.relocs(index).map(|reloc| reloc.kind);
        kinds
            .any(|kind| ![reloc::ADDR, reloc::INIT_ORDER].contains(&kind))
            .then(|| "has relocations with other numbers".into())
    });
    faults.dedup();
    Ok(faults)
}

fn arguments_size(unit: &Unit, function: u32) -> Option<u64> {
    let info = unit.local(unit.aux(function).find(|entry| entry.0 == aux::FUNC_INFO)?.1)?;
    Some(word_at(unit.data(info), FuncInfo::ARGS_SIZE.offset as usize).into())
}
