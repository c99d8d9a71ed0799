//! What a build says of itself while it runs.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Progress {
    At {
        phase: String,
        done: usize,
        total: usize,
    },
    /// This package's object was made anew.
    Compiled(String),
    Done,
}

pub type Reporter<'a> = &'a (dyn Fn(Progress) + Sync);
