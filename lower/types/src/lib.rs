//! The Go type checker, as plain functions over one declaration at a time.
//!
//! Outside facts come through [`Env`], one name at a time. Its implementor memoizes [`compute_header`] and [`check`].
//! [`Types`] answers questions about types for the checker and for lowering.
//!
//! Invariant: no result holds a position, only node ids within a declaration.
//!
//! Knows nothing of salsa, files or targets, except that all targets have 64-bit words.

mod c_uses;
mod check;
mod checked;
mod constant;
mod display;
mod env;
mod package;
mod query;
#[cfg(feature = "testing")]
pub mod testing;
mod ty;

#[doc(hidden)]
pub use c_uses::{CUse, c_uses};
pub use check::{check, compute_header};
pub use checked::*;
pub use constant::Constant;
pub use env::*;
pub use package::{
    FileOutline, Initializer, PackageError, PackageOutline, Place, check_package, check_package_with, init_order,
    instantiates_forever,
};
pub use query::{Layout, Member, MethodTarget, Types};
pub use ty::*;
