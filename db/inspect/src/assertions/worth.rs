//! Tells the instructions that do a line's work from those that an assertion should not ask for.

use crate::flow::Flow;
use crate::listing::{Body, Instruction};
use crate::reading::stack_pointer;

/// From most to least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) enum Worth {
    Work,
    /// A plain load or store.
    Access,
    /// A copy or a constant.
    Move,
    /// A jump, a spill or the frame, which change with the code around.
    Incidental,
    /// A check, cold code or padding.
    None,
}

/// A line's instructions that take room. If some are in a loop, the others are incidental.
pub(super) fn of_line<'a>(body: &'a Body, arch: &str, line: u32) -> Vec<(Worth, &'a Instruction)> {
    let flow = Flow::new(body);
    let places: Vec<usize> = (0..flow.instructions.len()).filter(|&it| flow.instructions[it].line == line).collect();
    let mut tests = Vec::new();
    for &check in places.iter().filter(|&&place| flow.is_check(place)) {
        let is_between = |&place: &usize| is_move(flow.instructions[place]) || flow.instructions[place].is_padding();
        tests.extend((0..check).rev().find(|place| !is_between(place)).filter(|&it| is_test(flow.instructions[it])));
    }
    let has_loop = places.iter().any(|&place| flow.is_in_loop(place));
    let judge = |&place: &usize| {
        let (instruction, note) = (flow.instructions[place], body.note(flow.instructions[place]));
        let (accesses, operands) = (instruction.accesses(arch), instruction.operands());
        // gc's nil check reads through the pointer, into nothing or into the assembler's own register.
        let discards = accesses.loads > 0
            && operands.last().is_some_and(|it| {
                ["R27", "ZR", "X0", "R0", "R30", "R31"].contains(it)
                    && (*it != "R0" || arch != "arm64")
                    && (*it != "X0" || arch != "amd64")
            });
        let is_nil_check = note.map_or(discards || instruction.text.starts_with("TESTB AL, ("), |it| it.is_nil_check);
        let is_frame = accesses.is_in_frame || operands.iter().any(|it| [stack_pointer(arch), "BP"].contains(it));
        let worth = match () {
            _ if flow.cold(place).is_some() || flow.is_check(place) || tests.contains(&place) => Worth::None,
            _ if is_nil_check || instruction.is_padding() || instruction.text.contains("writeBarrier") => Worth::None,
            _ if instruction.jump.is_some()
                || instruction.always_leaves()
                || is_frame && (is_move(instruction) || !accesses.is_in_frame) =>
            {
                Worth::Incidental
            }
            _ if has_loop && !flow.is_in_loop(place) => Worth::Incidental,
            _ if !is_move(instruction) => Worth::Work,
            _ if accesses.loads + accesses.stores > 0 => Worth::Access,
            _ => Worth::Move,
        };
        (worth, instruction)
    };
    places.iter().map(judge).collect()
}

fn is_move(instruction: &Instruction) -> bool {
    let is_clear = || matches!(instruction.operands()[..], [a, b] if a == b) && instruction.text.starts_with("XOR");
    ["MOV", "VMOV", "FMOV", "LDP", "STP"].iter().any(|start| instruction.text.starts_with(start)) || is_clear()
}

fn is_test(instruction: &Instruction) -> bool {
    ["CMP", "CMN", "TEST", "TST", "SGT", "SLT"].iter().any(|start| instruction.text.starts_with(start))
}
