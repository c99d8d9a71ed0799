//! What each request answers. Each is a plain function of a [`Context`](crate::context::Context) and a document.

pub mod actions;
pub mod definition;
pub mod diagnostics;
pub mod hints;
pub mod hover;
pub mod lens;
pub mod pane;
