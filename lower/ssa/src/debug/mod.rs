//! What lowering tells a debugger, as plain data: where variables are, how they are scoped, and what types are made of.

mod binding;
mod description;
mod outline;

pub use binding::{Binding, Relation, Subject, stretches};
pub use description::{DESCRIPTION_PREFIX, Description, Field, Number, Shape, TypeEntry, TypeRef};
pub use outline::{Outline, Role, Scope, Variable};
