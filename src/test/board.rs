//! Puts what packages print on standard output in their order, however they finish.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ingot_db::internal::Toolchain;
use ingot_db::{Failure, Result};

use super::flags::TestFlags;
use super::json::{self, Converter};

pub(super) struct Board {
    /// The program that turns a test's output into events, under `-json`.
    converter: Option<PathBuf>,
    /// Output is passed on as it comes.
    is_live: bool,
    fails_fast: bool,
    marks_frames: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The number of the first package that has not been printed.
    next: usize,
    waiting: BTreeMap<usize, Vec<u8>>,
    has_failed: bool,
    has_stopped: bool,
    failure: Option<Failure>,
}

impl Board {
    pub(super) fn new(go: &Toolchain, flags: &TestFlags, threads: usize) -> Result<Self> {
        let converter = flags.arguments.building.json.then(|| go.tool_path("test2json")).transpose()?;
        let is_live = flags.is_direct() || flags.shows_passes() && threads == 1;
        let (fails_fast, marks_frames) = (flags.get("failfast").is_some(), go.supported_release()?.marks_test_frames);
        Ok(Self { converter, is_live, fails_fast, marks_frames, state: Mutex::default() })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// No further test starts.
    pub(super) fn stop(&self) {
        self.state().has_stopped = true;
    }

    pub(super) fn has_stopped(&self) -> bool {
        self.state().has_stopped
    }

    /// Ends the command with this failure.
    pub(super) fn abort(&self, failure: Failure) {
        self.state().failure.get_or_insert(failure);
        self.stop();
    }

    /// A reader that closed the pipe early has not made the command fail.
    fn print(state: &mut State, bytes: &[u8]) {
        let mut out = io::stdout().lock();
        if let Err(error) = out.write_all(bytes).and_then(|()| out.flush())
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            state.failure.get_or_insert(Failure::io("write to", "standard output".as_ref(), &error));
        }
    }

    /// Each number must have one, or later packages wait until the end.
    pub(super) fn sheet(&self, number: usize, package: &str) -> Sheet<'_> {
        Sheet { board: self, number, package: package.into(), held: Vec::new(), converter: None, has_begun: false }
    }

    /// Gives whether any package has failed.
    pub(super) fn finish(&self) -> Result<bool> {
        let state = &mut *self.state();
        std::mem::take(&mut state.waiting).values().for_each(|bytes| Self::print(state, bytes));
        state.failure.take().map_or(Ok(state.has_failed), Err)
    }
}

/// One package's output.
pub(super) struct Sheet<'a> {
    board: &'a Board,
    number: usize,
    package: String,
    held: Vec<u8>,
    converter: Option<Converter>,
    has_begun: bool,
}

impl Sheet<'_> {
    /// Adds what a test has printed.
    pub(super) fn write(&mut self, bytes: &[u8]) {
        let Some(program) = &self.board.converter else { return self.write_as_it_is(bytes) };
        if !std::mem::replace(&mut self.has_begun, true) {
            self.converter = Converter::start(program, &self.package).map_err(|it| self.board.abort(it)).ok();
        }
        self.converter.iter_mut().for_each(|converter| converter.feed(bytes));
    }

    /// Under `-json`, these must be whole lines.
    pub(super) fn write_as_it_is(&mut self, bytes: &[u8]) {
        self.held.extend(bytes);
        let state = &mut *self.board.state();
        if self.board.converter.is_some() || self.board.is_live && state.next == self.number {
            Board::print(state, &std::mem::take(&mut self.held));
        }
    }

    pub(super) fn note_failure(&self) {
        let state = &mut *self.board.state();
        (state.has_failed, state.has_stopped) = (true, state.has_stopped || self.board.fails_fast);
    }

    /// `stage` is `build` or `setup`, and `culprit` the name in the events that say why.
    pub(super) fn fail_before_running(self, stage: &str, culprit: &str) {
        self.board.state().has_failed = true;
        let line = format!("FAIL\t{} [{stage} failed]\n", self.package);
        self.conclude(&line, "fail", 0.0, Some(culprit));
    }

    /// Adds the package's last line, and under `-json` its last event.
    pub(super) fn conclude(mut self, line: &str, action: &str, seconds: f64, failed_build: Option<&str>) {
        if self.board.converter.is_none() {
            return self.write_as_it_is(line.as_bytes());
        }
        self.converter.take().into_iter().for_each(Converter::finish);
        let start = if self.has_begun { String::new() } else { json::start(&self.package) };
        let is_frame = self.board.marks_frames && action == "fail";
        let events = start + &json::conclusion(&self.package, (line, is_frame), action, seconds, failed_build);
        self.write_as_it_is(events.as_bytes());
    }
}

impl Drop for Sheet<'_> {
    fn drop(&mut self) {
        let state = &mut *self.board.state();
        state.waiting.insert(self.number, std::mem::take(&mut self.held));
        while let Some(bytes) = state.waiting.remove(&state.next) {
            Board::print(state, &bytes);
            state.next += 1;
        }
    }
}
