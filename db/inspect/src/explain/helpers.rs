//! What a call that a compiler makes to the runtime amounts to.
//!
//! Invariant: a name that is not listed here may allocate. So a helper that is new, or has been renamed, makes an
//! assertion fail rather than pass.

use ingot_abi::{Runtime, names};

use crate::marks::{Mark, MarkKind};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Helper {
    /// Reports a failed bounds check.
    Bounds,
    /// Runs only to panic, to grow the stack, or while the collector marks.
    Aside,
    Quiet,
    /// Makes an object each time.
    Allocates,
    MayAllocate,
}

/// The starts of names, after `runtime.`. The first that fits counts.
const KNOWN: &[(Helper, &str)] = &[
    (Helper::Bounds, "panicBounds panicExtend panicIndex panicSlice goPanicIndex goPanicSlice goPanicExtend"),
    (Helper::Aside, "panic goPanic gopanic sigpanic throw morestack gcWriteBarrier wbMove wbZero"),
    (Helper::Allocates, "newobject mallocgc convT makeslice makechan makemap"),
    (
        Helper::Quiet,
        "memmove memclr memequal memhash typedmem typedslicecopy slicecopy duff cmpstring strequal strhash \
         decoderune countrunes efaceeq ifaceeq interequal interhash nilinter typeAssert interfaceSwitch assertE2I \
         mapaccess mapdelete mapclear mapIter chansend chanrecv chanlen chancap closechan select block print \
         deferproc deferreturn deferrangefunc gorecover rand complex128div f32 f64 c64 c128 fadd fmul fdiv feq fge \
         fgt fint fuint float int64 uint32 uint64 udiv wasm race checkptr unsafeslice unsafestring retpoline",
    ),
];

impl Helper {
    pub(crate) fn named(symbol: &str) -> Self {
        let name = symbol.strip_prefix(names::RUNTIME).unwrap_or(symbol);
        let fits = |(_, starts): &&(Helper, &str)| starts.split_whitespace().any(|start| name.starts_with(start));
        KNOWN.iter().find(fits).map_or(Self::MayAllocate, |known| known.0)
    }

    /// The mark for a call of the helper with this name, if it deserves one.
    pub(crate) fn mark(symbol: &str, line: u32) -> Option<Mark> {
        let (kind, message) = match Self::named(symbol) {
            Self::Aside => return None,
            Self::Bounds => (MarkKind::BoundsCheck, "a bounds check remains".to_owned()),
            Self::Quiet => (MarkKind::Call, format!("{symbol} is called")),
            Self::Allocates => (MarkKind::Allocation, format!("{symbol} allocates")),
            Self::MayAllocate => (MarkKind::Allocation, format!("{symbol} may allocate")),
        };
        let causes = [
            (Runtime::GrowSlice.name(), "`append` allocates whenever the capacity runs out"),
            (Runtime::MapPut.name(), "a map grows as keys are added"),
            (names::BOXING, "an interface holds a pointer to a copy of the value"),
            (
                Runtime::MakeSlice.name(),
                "only a slice that does not escape, and whose capacity is a small constant, is sure to stay in the frame",
            ),
        ];
        let cause = causes.iter().filter(|cause| symbol.starts_with(cause.0)).map(|cause| cause.1.to_owned());
        Some(Mark { reasons: cause.collect(), ..Mark::new(kind, line, message) })
    }
}
