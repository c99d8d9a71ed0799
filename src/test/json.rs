//! The events of `go test -json`. Go's own converter makes those of tests, and this file those of packages.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread::JoinHandle;
use std::time::SystemTime;

use ingot_db::{Failure, Result};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Event {
    time: String,
    action: String,
    package: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    test: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    elapsed: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failed_build: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_type: Option<String>,
}

impl Event {
    fn now(action: &str, package: &str) -> Self {
        let time = humantime::format_rfc3339_nanos(SystemTime::now()).to_string();
        Self { time, action: action.into(), package: package.into(), ..Self::default() }
    }

    fn line(&self) -> String {
        serde_json::to_string(self).expect("text and numbers always serialize") + "\n"
    }
}

pub(super) fn start(package: &str) -> String {
    Event::now("start", package).line()
}

/// The events for a package's last `line` and for its verdict.
pub(super) fn conclusion(
    package: &str,
    (line, is_frame): (&str, bool),
    action: &str,
    seconds: f64,
    failed_build: Option<&str>,
) -> String {
    let (elapsed, failed_build) = (Some((seconds * 1e3).round() / 1e3), failed_build.map(str::to_owned));
    Event { output: Some(line.into()), output_type: is_frame.then(|| "frame".into()), ..Event::now("output", package) }
        .line()
        + &Event { elapsed, failed_build, ..Event::now(action, package) }.line()
}

/// It prints the events of what it is fed, but for the package's verdict: only the exit status tells that.
pub(super) struct Converter {
    child: Child,
    printer: JoinHandle<()>,
}

impl Converter {
    pub(super) fn start(program: &Path, package: &str) -> Result<Self> {
        let mut command = Command::new(program);
        command.args(["-t", "-p", package]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().map_err(|error| Failure::io("run", program, &error))?;
        let events = child.stdout.take().expect("it is a pipe");
        Ok(Self { child, printer: std::thread::spawn(|| print(events)) })
    }

    pub(super) fn feed(&mut self, bytes: &[u8]) {
        _ = self.child.stdin.as_mut().map(|input| input.write_all(bytes));
    }

    pub(super) fn finish(mut self) {
        // The line that `go test` gives it here has it report the tests that a crash left open.
        self.feed(format!("\x16{END}").as_bytes());
        _ = self.child.wait();
        _ = self.printer.join();
    }
}

const END: &str = "FAIL\t(the end)\n";

fn print(events: ChildStdout) {
    let is_ours = |event: Event| {
        event.output.is_some_and(|it| it.ends_with(END))
            || event.test.is_none() && ["pass", "fail", "skip"].contains(&&*event.action)
    };
    for line in BufReader::new(events).lines().map_while(io::Result::ok) {
        if !serde_json::from_str(&line).is_ok_and(is_ours) {
            _ = writeln!(io::stdout(), "{line}");
        }
    }
}
