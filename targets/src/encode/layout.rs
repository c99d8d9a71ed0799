//! The final order of blocks: those that only jump are skipped, cold ones go last, and a loop that tests at
//! the top is turned so that it tests at the bottom.

use ingot_ssa::Op;

use super::allocate::Allocation;
use super::program::{Program, span};

pub(super) struct Layout {
    pub blocks: Vec<u32>,
    /// By block: where a jump to it really goes.
    pub destination: Vec<u32>,
    /// By block: its loop, if the block is not cold and the loop has no other inside.
    pub tight_loop: Vec<Option<TightLoop>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct TightLoop {
    header: u32,
    /// In how many of the blocks in which code is fetched it may lie, and still gain from alignment.
    pub most_blocks: u32,
}

impl Layout {
    pub(super) fn new(program: &Program, allocation: &Allocation) -> Self {
        let count = program.blocks.len();
        let mut destination: Vec<u32> = (0..count as u32).collect();
        // A header is never skipped, so a loop of empty blocks stays a loop.
        let is_merge_from_below =
            |number: usize| program.blocks[number].preds.iter().any(|&pred| pred as usize >= number);
        for number in (1..count).rev() {
            let only_jumps = allocation.block_steps[number].len() == 2 && program.terminator(number).op == Op::Jump;
            if only_jumps && !is_merge_from_below(number) {
                destination[number] = destination[program.blocks[number].succs[0] as usize];
            }
        }
        let is_kept = |number: usize| destination[number] as usize == number;
        let mut keys: Vec<_> = (0..count).map(|number| (program.blocks[number].is_cold, number, false)).collect();
        for (number, header) in program.blocks.iter().enumerate().filter(|&(n, block)| block.header == Some(n as u32)) {
            let inside = number..header.loop_end as usize;
            let last =
                inside.clone().rev().find(|&other| is_kept(other) && program.blocks[other].is_cold == header.is_cold);
            let Some(last) = last.filter(|&last| last != number) else { continue };
            let jumps_back = program.terminator(last).op == Op::Jump
                && destination[program.blocks[last].succs[0] as usize] as usize == number;
            let leaves = header.succs.iter().any(|&succ| !inside.contains(&(succ as usize)));
            if jumps_back && leaves && program.terminator(number).op == Op::If {
                keys[number] = (header.is_cold, last, true);
            }
        }
        let mut blocks: Vec<u32> = (0..count as u32).filter(|&number| is_kept(number as usize)).collect();
        blocks.sort_by_key(|&number| keys[number as usize]);
        Self { blocks, destination, tight_loop: tight_loops(program) }
    }
}

fn tight_loops(program: &Program) -> Vec<Option<TightLoop>> {
    let mut holds_loop = vec![false; program.blocks.len()];
    let mut calls = vec![0; program.blocks.len()];
    for block in &program.blocks {
        let Some(header) = block.header else { continue };
        if !block.is_cold {
            calls[header as usize] += program.nodes[span(&block.nodes)].iter().filter(|node| node.is_call).count();
        }
        if let Some(outer) = program.blocks[header as usize].outer {
            holds_loop[outer as usize] = true;
        }
    }
    let tight = |header: u32| match calls[header as usize] {
        _ if holds_loop[header as usize] => None,
        0 => Some(TightLoop { header, most_blocks: 2 }),
        // The callee may be as short as the loop.
        1 => Some(TightLoop { header, most_blocks: 1 }),
        _ => None,
    };
    program.blocks.iter().map(|block| block.header.filter(|_| !block.is_cold).and_then(tight)).collect()
}
