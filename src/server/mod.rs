//! The build server, which keeps a module's database in memory between commands.
//!
//! A connection carries one exchange of JSON lines: a [`Greeting`], for a job its [`Order`], and then [`Event`]s
//! back. Programs and tests always run in the client, and the client puts executables in place, so a server that
//! dies leaves no damaged output.

mod address;
mod client;
mod launch;
mod listener;

use std::io::{self, BufRead, BufWriter, Write};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, PoisonError};

use ingot_db::{Blame, Progress, Result, Setup};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) use address::Address;
pub(crate) use client::Outcome;
pub(crate) use launch::find;
pub(crate) use listener::serve;

use crate::console::Relay;
use crate::jobs::{Job, Reply};

/// Its form never changes, so that any version of ingot can ask after or stop any other.
#[derive(Serialize, Deserialize)]
enum Greeting {
    Status,
    Stop,
    Job { ingot: String },
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Order {
    pub job: Job,
    pub setup: Setup,
    /// Look at the disk first.
    pub refresh: bool,
    pub may_hand_over: bool,
    pub coloured: bool,
    pub is_terse: bool,
    /// A digest of all else in the client's environment that results depend on.
    pub settings: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Finished {
    pub result: Result<Reply>,
    blame: Option<Blame>,
    pub generation: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Event {
    Print(String),
    Say(String),
    Progress(Progress),
    Declined(String),
    Finished(Finished),
}

/// The sending end of a connection.
#[derive(Clone)]
pub(crate) struct Outbox(Arc<Mutex<BufWriter<UnixStream>>>);

impl Outbox {
    fn new(stream: UnixStream) -> Self {
        Self(Arc::new(Mutex::new(BufWriter::new(stream))))
    }

    /// Adds a message to those that the next [`Outbox::send`] sends.
    fn queue(&self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.0.lock().unwrap_or_else(PoisonError::into_inner).write_all(&line)
    }

    fn send(&self, message: &impl Serialize) -> io::Result<()> {
        self.queue(message)?;
        self.0.lock().unwrap_or_else(PoisonError::into_inner).flush()
    }
}

impl Relay for Outbox {
    fn print(&self, line: String) {
        _ = self.queue(&Event::Print(line));
    }

    fn say(&self, line: String) {
        _ = self.queue(&Event::Say(line));
    }
}

/// `None` at the end of the stream, or if what comes is no `T`.
fn receive<T: DeserializeOwned>(input: &mut impl BufRead) -> Option<T> {
    let mut line = String::new();
    input.read_line(&mut line).ok()?;
    serde_json::from_str(&line).ok()
}
