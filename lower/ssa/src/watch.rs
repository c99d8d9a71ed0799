//! What code tells the race detector.

/// The `imm` of an [`Op::Watch`](crate::Op::Watch).
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Watch {
    /// Of a number, a pointer, a string, a slice or an interface. Its first byte stands for it.
    Read,
    Write,
    ReadRange,
    WriteRange,
    /// The start of a function that reports show. One without this or the next tells the detector nothing.
    Enter,
    /// The start of one that they show only if code that is inlined into it has accesses.
    EnterQuietly,
}

impl Watch {
    pub fn of(imm: i64) -> Self {
        [Self::Read, Self::Write, Self::ReadRange, Self::WriteRange, Self::Enter, Self::EnterQuietly][imm as usize]
    }
}
