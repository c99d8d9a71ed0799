//! Talks to a z3 process.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::Question;
use crate::term::{Model, Terms};

/// The limit on a question is counted in the solver's own steps, so that a verdict does not depend on the machine's
/// speed. This one is for a solver that does not keep to it.
const PATIENCE: Duration = Duration::from_secs(60);
/// How often to ask whether the answer is still wanted.
const POLL: Duration = Duration::from_millis(50);
const END: &str = "end of the answer";
pub(crate) const TIMED_OUT: &str = "the solver timed out";

pub(crate) enum Answer {
    No,
    Yes(Model),
    OutOfSteps,
}

pub(crate) struct Solver {
    process: Child,
    /// Threads do the writing and the reading, so that a process that is stuck holds up nobody.
    input: Sender<String>,
    output: Receiver<String>,
}

impl Solver {
    pub(crate) fn start(program: &Path) -> io::Result<Self> {
        let mut command = Command::new(program);
        let mut process =
            command.arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (mut stdin, stdout) = process.stdin.take().zip(process.stdout.take()).expect("it has pipes");
        let ((input, texts), (lines, output)) = (mpsc::channel::<String>(), mpsc::channel());
        std::thread::spawn(move || texts.iter().try_for_each(|text| stdin.write_all(text.as_bytes())));
        std::thread::spawn(move || {
            BufReader::new(stdout).lines().map_while(Result::ok).try_for_each(|it| lines.send(it))
        });
        Ok(Self { process, input, output })
    }

    /// After an error the solver is of no more use.
    pub(crate) fn ask(
        &mut self,
        terms: &Terms,
        question: &Question,
        steps: u64,
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<Answer, String> {
        // Without a reset, the time that a question takes would depend on those before it.
        let reply = self.exchange(format!("(reset)\n(set-option :rlimit {steps})\n{}", question.text()), is_wanted)?;
        match reply.trim() {
            "unsat" => Ok(Answer::No),
            "sat" if question.variables.is_empty() => Ok(Answer::Yes(Model::default())),
            "sat" => {
                let names: Vec<&str> = question.variables.iter().map(|(_, name)| &**name).collect();
                let request = format!("(set-option :rlimit 0)\n(get-value ({}))\n", names.join(" "));
                let reply = self.exchange(request, is_wanted)?;
                let mut words = reply.split(['(', ')', ' ', '\n']).filter(|word| !word.is_empty());
                let mut model = Model::default();
                for (variable, name) in &question.variables {
                    let value = words.next().filter(|word| word == name).and(words.next()).and_then(number);
                    model.set(terms, *variable, value.ok_or_else(|| unexpected(&reply))?);
                }
                Ok(Answer::Yes(model))
            }
            other if other == "unknown" || other.contains("resource limit") || other.contains("canceled") => {
                Ok(Answer::OutOfSteps)
            }
            other => Err(unexpected(other)),
        }
    }

    fn exchange(&mut self, commands: String, is_wanted: &dyn Fn() -> bool) -> Result<String, String> {
        _ = self.input.send(format!("{commands}(echo \"{END}\")\n"));
        let (mut reply, start) = (String::new(), Instant::now());
        while start.elapsed() < PATIENCE {
            match self.output.recv_timeout(POLL) {
                Ok(line) if line.contains(END) => return Ok(reply),
                Ok(line) => reply += &(line + "\n"),
                Err(RecvTimeoutError::Disconnected) => return Err("the solver ended without an answer".into()),
                Err(RecvTimeoutError::Timeout) if is_wanted() => {}
                Err(RecvTimeoutError::Timeout) => return Err("the proof was called off".into()),
            }
        }
        Err(format!("{TIMED_OUT}, after {} seconds", PATIENCE.as_secs()))
    }
}

impl Drop for Solver {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

fn unexpected(reply: &str) -> String {
    format!("the solver answered `{}`", reply.lines().next().unwrap_or_default())
}

fn number(word: &str) -> Option<u128> {
    match word.split_at_checked(2) {
        Some(("#x", digits)) => u128::from_str_radix(digits, 16).ok(),
        Some(("#b", digits)) => u128::from_str_radix(digits, 2).ok(),
        _ => word.parse().ok().or_else(|| word.parse::<bool>().ok().map(u128::from)),
    }
}
