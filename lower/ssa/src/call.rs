//! Signatures and calls, before registers and stack offsets are assigned.

use bitflags::bitflags;
use internment::Intern;

use crate::{Layout, Symbol, Ty};

/// One scalar of a Go value.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Part {
    pub offset: u32,
    pub ty: Ty,
}

/// One receiver, parameter or result.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Param {
    pub layout: Intern<Layout>,
    /// The scalars that the value travels as, in the order in which Go's ABI assigns registers.
    /// `None` if no target could pass it in registers: it then travels by address.
    pub parts: Option<Box<[Part]>>,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct Signature {
    pub params: Vec<Param>,
    pub results: Vec<Param>,
}

/// Where a call may let an argument flow.
///
/// `derefs` counts loads on the way: at 0 the pointer itself flows, at 1 only the pointers stored behind it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Leak {
    /// An index into [`Signature::params`]. All of the parameter's parts flow.
    pub param: u16,
    /// An index into [`Signature::results`], or `None` for the heap.
    pub result: Option<u16>,
    pub derefs: u8,
}

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
    pub struct CallFlags: u8 {
        /// The callee never returns. An `Exit` follows.
        const NO_RETURN = 1;
        /// The callee must keep a frame of its own.
        const NO_INLINE = 1 << 1;
        /// `runtime.deferproc` outside any loop: the closure is called before the frame ends, so only what
        /// that call leaks escapes.
        const DEFER = 1 << 2;
        /// No function, but a question for the inliner. From the descriptors of a concrete type and of an interface
        /// to their itab, and whether that is known.
        const ASKS_ITAB = 1 << 3;
        /// A profile has many samples in this call.
        const HOT = 1 << 4;
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct CallInfo {
    /// The target of a [`Call`](crate::Op::Call); its kind gives the ABI. Other calls use the register ABI.
    pub callee: Option<Symbol>,
    pub signature: Intern<Signature>,
    /// All that the callee leaks, where that is known without its body: runtime helpers and `go:noescape`.
    pub leaks: Option<Box<[Leak]>>,
    pub flags: CallFlags,
}
