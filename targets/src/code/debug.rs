//! What a debugger needs of a function's code: where it may stop, and where the variables are.
//!
//! Offsets in the frame count from the stack pointer as it was before the call, which is DWARF's frame address.

use std::ops::Range;

use ingot_ssa::Pos;
use ingot_ssa::debug::Subject;
use smallvec::SmallVec;

use crate::Reg;

#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Facts {
    /// Past the stack check, which runs again if the stack grows. Under `-N`, the parameters are in their slots too.
    pub prologue_end: u32,
    /// Where the code that grows the stack starts.
    pub body_end: u32,
    /// The instructions from here on only hold the positions of inlined calls.
    pub code_end: u32,
    /// In order of offset.
    pub stops: Vec<Stop>,
    /// Where each parameter is up to `arrival_end`.
    pub arrivals: Vec<SmallVec<[Location; 2]>>,
    pub arrival_end: u32,
    /// Where each result is after the return.
    pub departures: Vec<SmallVec<[Location; 2]>>,
    /// The variables that never move.
    pub fixed: Vec<(Subject, Location)>,
    /// The others, by frame and subject. No two for one part overlap.
    pub sightings: Vec<Sighting>,
    /// With their offsets in the function's closure.
    pub captured: Vec<(Subject, u32)>,
}

/// An instruction that does work of the source's, and has another position than the last that did.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Stop {
    pub offset: u32,
    pub pos: Pos,
    /// It is there only to start a statement.
    pub is_marked: bool,
    pub block: u32,
    pub loop_depth: u32,
    /// The position of the last such instruction on each way here.
    pub after: SmallVec<[Pos; 2]>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Sighting {
    /// As [`Pos::frame`].
    pub frame: u32,
    pub subject: Subject,
    pub range: Range<u32>,
    pub location: Location,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Location {
    /// Of the scalar at this offset in the variable.
    Part(u32, Scalar),
    /// All of it is in the frame.
    Frame(i64),
    /// All of it lies so many bytes from the pointer in a register.
    AtRegister(Reg, i32),
    /// The same for a pointer in the frame.
    AtPointer(i64, i32),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Scalar {
    Register(Reg),
    Frame(i64),
    Constant(i64),
    /// It is the address of this place in the frame.
    FrameAddress(i64),
}

impl Facts {
    /// All that has a location, or a place in the closure, in a frame.
    pub fn subjects(&self, frame: u32) -> Vec<Subject> {
        let own = self.fixed.iter().map(|it| it.0).chain(self.captured.iter().map(|it| it.0)).filter(|_| frame == 0);
        let mut subjects: Vec<_> = own.chain(self.sightings_in(frame).iter().map(|it| it.subject)).collect();
        subjects.sort_unstable();
        subjects.dedup();
        subjects
    }

    pub fn sightings_in(&self, frame: u32) -> &[Sighting] {
        let before = |frame| self.sightings.partition_point(|it| it.frame < frame);
        &self.sightings[before(frame)..before(frame + 1)]
    }
}
