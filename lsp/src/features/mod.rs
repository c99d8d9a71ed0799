//! What each request answers. Each is a plain function of a [`Context`](crate::context::Context) and a document.

pub(crate) mod actions;
pub(crate) mod definition;
pub(crate) mod diagnostics;
pub(crate) mod handwritten;
pub(crate) mod hints;
pub(crate) mod hover;
pub(crate) mod lens;
pub(crate) mod pane;
pub(crate) mod rules;
