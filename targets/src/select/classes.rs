//! The types that each row of a table takes and gives, as its registers tell them.
//!
//! A rule that never keeps to them does not load. One that breaks them only on some matches is named here, before the
//! register allocator would fail on it.

use ingot_ssa::checked::{Classes, InputClass, TypeSet};
use ingot_ssa::{Function, Op, Ty, ValueId};

use crate::{Fault, Input, Machine, RegSet, Traits, WHEN};

pub(super) fn of(op: Op, machine: &Machine) -> Option<Classes> {
    let only = |ty| TypeSet::of(&[ty]);
    let plain = |ty| InputClass { types: only(ty), takes_constants: false };
    if op == WHEN {
        return Some(Classes { inputs: [plain(Ty::Bool)][..].into(), result: only(Ty::Bool), is_folded: true });
    }
    let def = machine.def(op)?;
    let held_in = |regs: RegSet| {
        let class = |own: RegSet, types| if (regs & own).is_empty() { TypeSet::EMPTY } else { types };
        class(machine.int_regs, TypeSet::IN_INT_REGISTERS).or(class(machine.float_regs, TypeSet::IN_FLOAT_REGISTERS))
    };
    let input = |input: &Input| match input.regs.is_empty() {
        true => plain(Ty::Flags),
        false => InputClass { types: held_in(input.regs), takes_constants: input.immediate.is_some() },
    };
    let memory = def.has(Traits::MEMORY).then_some(Ty::Mem);
    let result = match def.results.first() {
        _ if def.has(Traits::FOLDED) => TypeSet::DATA,
        Some(&regs) => held_in(regs).or(only(Ty::Tuple)).or(memory.map_or(TypeSet::EMPTY, only)),
        None => TypeSet::of(&[Ty::Mem, Ty::Flags, Ty::Void]),
    };
    let inputs = def.inputs.iter().map(input).chain(memory.map(plain)).collect();
    Some(Classes { inputs, result, is_folded: def.has(Traits::FOLDED) })
}

pub(super) fn check(func: &Function, machine: &Machine) -> Result<(), Fault> {
    let misfit = |id: ValueId| {
        let (value, def) = (&func[id], machine.def(func[id].op)?);
        let classes = of(value.op, machine)?;
        if !classes.result.contains(value.ty) {
            return Some(format!("{} cannot give <{}>", def.name, value.ty.name()));
        }
        let fits = |index: usize, class: InputClass| {
            let operand = &func[value.args[index]];
            let takes_constant = def.inputs.get(index).and_then(|input| input.immediate);
            class.types.contains(operand.ty)
                || operand.op == WHEN
                || machine.def(operand.op).is_some_and(|def| def.has(Traits::FOLDED))
                || operand.constant().zip(takes_constant).is_some_and(|(bits, takes)| takes(bits, operand.ty))
        };
        let index = (0..value.args.len().min(classes.inputs.len())).find(|&at| !fits(at, classes.inputs[at]))?;
        Some(format!("{} cannot take <{}> as operand {}", def.name, func[value.args[index]].ty.name(), index + 1))
    };
    let Some((id, message)) = func.listed().find_map(|id| Some((id, misfit(id)?))) else { return Ok(()) };
    let makers = func.fired.iter().filter(|(value, name)| *value == id && name.is_rule());
    let makers: Vec<_> = makers.map(|(_, name)| format!("{name} `{}`", name.text)).collect();
    Err(Fault::Internal(format!("{message}; it was made by the rule {}", makers.join(", then "))))
}
