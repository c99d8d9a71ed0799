//! Where a command's jobs run: in the module's build server if there is one that would give the same results,
//! and else here.

use std::io::IsTerminal;
use std::mem::ManuallyDrop;

use ingot_db::{Database, Keeper, Result, Setup};

use crate::console::Console;
use crate::jobs::{Job, Reply};
use crate::progress;
use crate::server::{self, Address, Order, Outcome};

pub(crate) struct Compiler {
    pub setup: Setup,
    pub db: Database,
    /// Stands in for `db` in a command that runs again and again.
    keeper: Option<ManuallyDrop<Keeper>>,
    server: Option<Address>,
    /// Whether the command's first job has run, which looks at the disk for all of them.
    is_fresh: bool,
    /// How many changes on disk the server or the keeper had seen when the command started.
    generation: u64,
    /// Names each package that is compiled.
    pub verbose: bool,
    /// What ingot lacks and `go` has ends a job with a failure that says so, and is not reported.
    pub may_hand_over: bool,
}

impl Compiler {
    pub(crate) fn new(db: &Database, setup: Setup, watches: bool) -> Result<Self> {
        Ok(Self {
            server: server::find(&setup.folder)?,
            setup,
            db: db.clone(),
            keeper: watches.then(ManuallyDrop::default),
            is_fresh: false,
            generation: 0,
            verbose: false,
            may_hand_over: false,
        })
    }

    pub(crate) fn work_alone(&mut self) {
        self.server = None;
    }

    /// Whether any file has changed since the command started. If so, the next job starts it anew.
    pub(crate) fn has_changed(&mut self, console: &mut Console) -> bool {
        let before = (self.generation, self.server.is_some());
        self.is_fresh = false;
        _ = self.perform(&Job::Poll, console);
        before != (self.generation, self.server.is_some())
    }

    pub(crate) fn perform(&mut self, job: &Job, console: &mut Console) -> Result<Reply> {
        let refresh = !std::mem::replace(&mut self.is_fresh, true);
        progress::shown(self.verbose, |progress| {
            let mut refresh = refresh;
            if let Some(server) = &self.server {
                let order = Order {
                    job: job.clone(),
                    setup: self.setup.clone(),
                    refresh,
                    may_hand_over: self.may_hand_over,
                    coloured: console.coloured,
                    is_terse: console.is_terse,
                    settings: self.db.settings(),
                };
                match server.order(&order, console, progress)? {
                    Outcome::Done(reply) => {
                        self.generation = if refresh { reply.generation } else { self.generation };
                        return reply.result;
                    }
                    Outcome::Declined(reason) if std::io::stderr().is_terminal() => {
                        console.say(format_args!("note: the build server is not used, because {reason}"));
                    }
                    Outcome::Declined(_) | Outcome::Absent => {}
                }
                (self.server, refresh) = (None, true);
            }
            match &self.keeper {
                Some(keeper) => {
                    self.generation = if refresh { keeper.refresh() } else { self.generation };
                    let reply = keeper.read(|db| job.run(db, &self.setup, self.may_hand_over, console, progress));
                    if matches!(job, Job::Poll) {
                        keeper.save();
                    }
                    reply
                }
                None => job.run(&self.db, &self.setup, self.may_hand_over, console, progress),
            }
        })
    }
}
