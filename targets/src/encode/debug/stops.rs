//! Finds the instructions at which a statement may start. Whether one does depends on lines, which are not known here.

use ingot_ssa::{Op, Pos};
use smallvec::{SmallVec, smallvec};

use super::Extent;
use crate::code::debug::Stop;
use crate::encode::allocate::Step;
use crate::encode::emit::Allocated;
use crate::encode::program::{Program, span};

pub(super) fn find(
    Allocated { program, allocation, selected, .. }: Allocated,
    extents: &[Option<Extent>],
) -> Vec<Stop> {
    let (mut stops, mut ends) = (Vec::new(), vec![None; program.blocks.len()]);
    for (block, steps) in allocation.block_steps.iter().enumerate() {
        let headers = std::iter::successors(program.blocks[block].header, |&it| program.blocks[it as usize].outer);
        let loop_depth = headers.count() as u32;
        // The moves that lead up to an instruction are part of its statement.
        let mut moves_start = None;
        for (step, extent) in allocation.steps[span(steps)].iter().zip(&extents[span(steps)]) {
            let Some(Extent { offsets, pos, .. }) = extent.clone() else { continue };
            let Step::Node(place) = *step else {
                moves_start = moves_start.filter(|&(_, earlier)| earlier == pos).or(Some((offsets.start, pos)));
                continue;
            };
            let op = program.nodes[place as usize].op;
            let moves_start = moves_start.take().filter(|start| start.1 == pos && op != Op::Statement);
            // A jump has whatever position came before it in the source.
            if matches!(op, Op::Jump | Op::Recoverable | Op::Exit) || ends[block] == Some(pos) && op != Op::Statement {
                continue;
            }
            let after = ends[block].replace(pos).into_iter().collect();
            if op == Op::Waypoint {
                continue;
            }
            let offset = moves_start.map_or(offsets.start, |start| start.0);
            stops.push(Stop { offset, pos, is_marked: op == Op::Statement, block: block as u32, loop_depth, after });
        }
    }
    let mut seen = vec![u32::MAX; program.blocks.len()];
    for stop in stops.iter_mut().filter(|stop| stop.after.is_empty()) {
        stop.after = ways_into(program, stop.block, &ends, selected.func.pos, &mut seen);
    }
    stops.sort_unstable_by_key(|stop| stop.offset);
    stops
}

/// `ends` has the last position in each block that has any, and `seen` the last search that passed each.
fn ways_into(program: &Program, block: u32, ends: &[Option<Pos>], start: Pos, seen: &mut [u32]) -> SmallVec<[Pos; 2]> {
    let (mut found, mut pending): (SmallVec<_>, SmallVec<[u32; 8]>) = (SmallVec::new(), smallvec![block]);
    while let Some(next) = pending.pop() {
        found.extend((next == 0).then_some(start));
        for &pred in &program.blocks[next as usize].preds {
            if std::mem::replace(&mut seen[pred as usize], block) != block {
                match ends[pred as usize] {
                    Some(pos) => found.push(pos),
                    None => pending.push(pred),
                }
            }
        }
    }
    found
}
