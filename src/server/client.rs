//! Asking the build server.

use std::io::{self, BufReader};
use std::os::unix::net::UnixStream;

use ingot_db::{Failure, Progress, Result, own_identity};

use super::{Address, Event, Finished, Greeting, Order, Outbox, receive};
use crate::console::Console;

pub(crate) enum Outcome {
    Done(Finished),
    /// It would not give the results that this process gives, for this reason.
    Declined(String),
    /// None is up, or it died before it had printed anything.
    Absent,
}

impl Address {
    fn greet(&self, greeting: &Greeting, order: Option<&Order>) -> io::Result<BufReader<UnixStream>> {
        let stream = self.connect()?;
        let outbox = Outbox::new(stream.try_clone()?);
        outbox.send(greeting)?;
        // A server of another version answers the greeting at once, and may not stay to read this.
        if let Some(Err(error)) = order.map(|order| outbox.send(order))
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            return Err(error);
        }
        Ok(BufReader::new(stream))
    }

    pub(crate) fn order(&self, order: &Order, console: &mut Console, progress: &dyn Fn(Progress)) -> Result<Outcome> {
        let Ok(mut input) = self.greet(&Greeting::Job { ingot: own_identity().into() }, Some(order)) else {
            return Ok(Outcome::Absent);
        };
        let mut has_printed = false;
        while let Some(event) = receive(&mut input) {
            has_printed |= matches!(event, Event::Print(_) | Event::Say(_));
            match event {
                Event::Print(line) => console.print(line),
                Event::Say(line) => console.say(line),
                Event::Progress(step) => progress(step),
                Event::Declined(reason) => return Ok(Outcome::Declined(reason)),
                Event::Finished(finished) => {
                    finished.blame.into_iter().for_each(|blame| console.blame(blame));
                    return Ok(Outcome::Done(finished));
                }
            }
        }
        if has_printed {
            Err(Failure::setup("the build server went away in mid-answer; run the command again"))
        } else {
            Ok(Outcome::Absent)
        }
    }

    pub(crate) fn print_status(&self, console: &mut Console) -> Result<()> {
        self.relay(&Greeting::Status, console).ok_or_else(|| Failure::code(self.none_is_up()))
    }

    /// Returns when the server has ended.
    pub(crate) fn stop(&self, console: &mut Console) {
        if self.relay(&Greeting::Stop, console).is_none() {
            console.say(self.none_is_up());
        }
    }

    fn none_is_up(&self) -> String {
        format!("no build server is up for {}", self.module.display())
    }

    /// Prints the server's answer. `None` if there is none.
    fn relay(&self, greeting: &Greeting, console: &mut Console) -> Option<()> {
        let mut input = self.greet(greeting, None).ok()?;
        std::iter::from_fn(|| receive::<String>(&mut input)).map(|line| console.print(line)).last()
    }
}
