//! The cache that machines share: the program that GOCACHEPROG names, in Go's protocol of JSON lines.
//!
//! Nothing that it gives is trusted, and nothing waits for it longer than [`PATIENCE`] in all.

use std::collections::HashMap;
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::cache::Key;
use crate::flags::split_words;
use crate::settings::user_setting;

const PATIENCE: Duration = Duration::from_secs(60);
const PATIENCE_FOR_ONE: Duration = Duration::from_secs(10);
/// After it has been given up on, a server tries it again.
const PAUSE: Duration = Duration::from_secs(600);

static REMOTE: OnceLock<Option<Remote>> = OnceLock::new();

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Response {
    #[serde(rename = "ID")]
    id: u64,
    miss: bool,
    disk_path: Option<PathBuf>,
}

enum Request {
    Get(Key),
    /// With the file that holds the entry.
    Put(Key, PathBuf),
    Close,
}

#[derive(Default)]
struct State {
    last_id: u64,
    /// By the number of their request.
    waiting: HashMap<u64, Sender<Response>>,
    /// The answers to what has been put.
    pending: Vec<Receiver<Response>>,
    waited: Duration,
    given_up: Option<Instant>,
    has_ended: bool,
}

pub(crate) struct Remote {
    requests: Sender<(u64, Request)>,
    state: Arc<Mutex<State>>,
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn command() -> Option<&'static str> {
    static COMMAND: OnceLock<Option<String>> = OnceLock::new();
    COMMAND.get_or_init(|| user_setting("GOCACHEPROG")).as_deref()
}

fn give_up(cause: impl std::fmt::Display) {
    _ = writeln!(io::stderr(), "note: the cache of GOCACHEPROG is not used, because {cause}");
}

impl Remote {
    /// Starts the program when it is first needed.
    pub(crate) fn get() -> Option<&'static Self> {
        let start = |command| Self::start(command).inspect_err(|error| give_up(format!("it cannot start: {error}")));
        REMOTE.get_or_init(|| start(command()?).ok()).as_ref()
    }

    fn start(command: &str) -> io::Result<Self> {
        let words = split_words(command).map_err(io::Error::other)?;
        let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut child = Command::new(program).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are pipes");
        let ((requests, queue), state) = (mpsc::channel(), Arc::<Mutex<State>>::default());
        let shared = state.clone();
        std::thread::Builder::new().spawn(move || write_requests(input, &queue))?;
        std::thread::Builder::new().spawn(move || {
            read_responses(output, &shared);
            _ = child.kill();
            child.wait()
        })?;
        Ok(Self { requests, state })
    }

    fn send(&self, request: Request) -> Option<Receiver<Response>> {
        let mut state = lock(&self.state);
        if state.given_up.take_if(|since| since.elapsed() > PAUSE).is_some() {
            state.waited = Duration::ZERO;
        }
        if state.has_ended || state.given_up.is_some() {
            return None;
        }
        let (answer, answered) = mpsc::channel();
        state.last_id += 1;
        let id = state.last_id;
        state.waiting.insert(id, answer);
        self.requests.send((id, request)).ok().map(|()| answered)
    }

    fn wait(&self, answered: &Receiver<Response>) -> Option<Response> {
        let started = Instant::now();
        let response = answered.recv_timeout(PATIENCE_FOR_ONE);
        let mut state = lock(&self.state);
        state.waited += started.elapsed();
        let is_slow = state.waited > PATIENCE || matches!(response, Err(mpsc::RecvTimeoutError::Timeout));
        if is_slow && state.given_up.replace(Instant::now()).is_none() {
            give_up("it is too slow");
        }
        response.ok()
    }

    /// Whatever it holds for the key.
    pub(crate) fn fetch(&self, key: Key) -> Option<Vec<u8>> {
        let response = self.wait(&self.send(Request::Get(key))?).filter(|response| !response.miss)?;
        std::fs::read(response.disk_path.filter(|path| path.is_file())?).ok()
    }

    /// It does not wait.
    pub(crate) fn offer(&self, key: Key, file: &Path) {
        let answered = self.send(Request::Put(key, file.into()));
        let pending = &mut lock(&self.state).pending;
        pending.retain(|it| matches!(it.try_recv(), Err(mpsc::TryRecvError::Empty)));
        pending.extend(answered);
    }
}

/// Lets the program store all that it has been offered. Call it before the process ends.
pub fn finish_sharing() {
    let Some(Some(remote)) = REMOTE.get() else { return };
    let pending = std::mem::take(&mut lock(&remote.state).pending);
    for answered in pending.iter().take_while(|_| lock(&remote.state).given_up.is_none()) {
        remote.wait(answered);
    }
    remote.send(Request::Close).and_then(|answered| remote.wait(&answered));
}

fn write_requests(input: ChildStdin, queue: &Receiver<(u64, Request)>) -> io::Result<()> {
    let mut input = BufWriter::new(input);
    let digest = |bytes: &[u8]| BASE64_STANDARD.encode(Sha256::digest(bytes));
    let action = |key: Key| digest(format!("ingot {key}").as_bytes());
    for (id, request) in queue {
        match request {
            Request::Get(key) => writeln!(input, "{}", json!({"ID": id, "Command": "get", "ActionID": action(key)}))?,
            Request::Put(key, file) => {
                // One that has been trimmed away meanwhile reads as damaged.
                let body = std::fs::read(file).unwrap_or_else(|_| vec![0]);
                let (action, output, size) = (action(key), digest(&body), body.len());
                let head =
                    json!({"ID": id, "Command": "put", "ActionID": action, "OutputID": output, "BodySize": size});
                writeln!(input, "{head}\n\n\"{}\"", BASE64_STANDARD.encode(body))?;
            }
            Request::Close => return writeln!(input, "{}", json!({"ID": id, "Command": "close"})).and(input.flush()),
        }
        input.flush()?;
    }
    Ok(())
}

/// The first one, which has the number 0, only greets.
fn read_responses(output: ChildStdout, state: &Mutex<State>) {
    let output = BufReader::new(output);
    for response in serde_json::Deserializer::from_reader(output).into_iter::<Response>().map_while(Result::ok) {
        lock(state).waiting.remove(&response.id).map(|answer| answer.send(response));
    }
    let mut state = lock(state);
    if !std::mem::take(&mut state.waiting).is_empty() {
        give_up("it has ended, or makes no sense");
    }
    state.has_ended = true;
}
