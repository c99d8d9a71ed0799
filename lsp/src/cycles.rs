//! Runs llvm-mca on a thread of its own, so that the loop view never waits for it.

use std::sync::Arc;
use std::time::Duration;

use crossbeam::channel::{self, Sender};
use dashmap::DashMap;
use ingot_db::Result;
use ingot_db::tuning::{Estimate, Simulator, Trip};

/// Beyond this many, all are forgotten.
const MOST_KEPT: usize = 4096;
/// Orders that come this close together are announced once.
const PAUSE: Duration = Duration::from_millis(20);

/// With the processor.
type Question = (Trip, Option<String>);

pub(crate) struct Cycles {
    /// `None` while it is being worked out, and for ever without llvm-mca.
    answers: Arc<DashMap<Question, Option<Result<Estimate>>>>,
    orders: Sender<Question>,
}

impl Cycles {
    pub(crate) fn spawn(announce: impl Fn() + Send + 'static) -> Self {
        let (orders, queue) = channel::unbounded::<Question>();
        let answers = Arc::<DashMap<_, _>>::default();
        let own = answers.clone();
        std::thread::spawn(move || {
            while let Ok(first) = queue.recv() {
                let Some(simulator) = Simulator::find() else { continue };
                for question in [first].into_iter().chain(std::iter::from_fn(|| queue.recv_timeout(PAUSE).ok())) {
                    let answer = simulator.estimate(&question.0, question.1.as_deref());
                    own.insert(question, Some(answer));
                }
                announce();
            }
        });
        Self { answers, orders }
    }

    pub(crate) fn of(&self, trip: &Trip, cpu: &Option<String>) -> Option<Result<Estimate>> {
        if self.answers.len() > MOST_KEPT {
            self.answers.clear();
        }
        let question = (trip.clone(), cpu.clone());
        let order = || {
            _ = self.orders.send(question.clone());
            None
        };
        self.answers.entry(question.clone()).or_insert_with(order).clone()
    }
}
