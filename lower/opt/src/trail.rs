//! Positions that outlast the passes.

use ingot_ssa::{Function, InlineFrame, Pos, Symbol};

/// A position as a function and one of its nodes, for the function itself and then each inlined callee on the way.
/// Unlike a [`Pos`], it means the same after every pass.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Trail(pub Vec<(Symbol, u32)>);

impl Trail {
    pub fn new(function: Symbol, frames: &[InlineFrame], mut pos: Pos) -> Self {
        let mut steps = Vec::new();
        while let Some(frame) = pos.frame.checked_sub(1).map(|index| frames[index as usize]) {
            steps.push((frame.callee, pos.node));
            pos = frame.call;
        }
        steps.push((function, pos.node));
        steps.reverse();
        Self(steps)
    }

    pub fn of(func: &Function, pos: Pos) -> Self {
        Self::new(func.symbol, &func.inlined, pos)
    }
}
