//! Proves rules on a thread of its own, so that no request waits for the solver.
//!
//! A verdict is kept by all that it depends on. So typing in one rule proves again only that one, and those that
//! come after it at the same root.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam::channel::{self, Sender};
use dashmap::DashMap;
use ingot_db::on_deep_stack;
use ingot_db::proofs::{Claim, Prover, Verdict, find_solver};

/// Beyond this many, all verdicts are forgotten.
const MOST_KEPT: usize = 8192;
/// While more rules wait, verdicts are announced this often.
const PAUSE: Duration = Duration::from_millis(500);

#[derive(Default)]
struct Board {
    /// By a claim's key. `None` while it waits or is being proved.
    verdicts: DashMap<u64, Option<Verdict>>,
    /// The keys of what was last asked about each file. The proof of any other is called off.
    wanted: DashMap<PathBuf, Vec<u64>>,
}

pub(crate) struct Proofs {
    board: Arc<Board>,
    orders: Sender<(u64, Claim)>,
}

impl Proofs {
    pub(crate) fn spawn(announce: impl Fn() + Send + 'static) -> Self {
        let (orders, queue) = channel::unbounded::<(u64, Claim)>();
        let board = Arc::<Board>::default();
        let own = board.clone();
        let work = move || {
            let (prover, mut announced) = (Prover::new(find_solver()), Instant::now());
            for (key, claim) in &queue {
                let is_called_off = std::cell::Cell::new(false);
                let is_wanted = || {
                    is_called_off.set(is_called_off.get() || !own.wanted.iter().any(|keys| keys.contains(&key)));
                    !is_called_off.get()
                };
                let verdict = claim.prove(&prover, &is_wanted).0;
                match is_called_off.get() {
                    true => _ = own.verdicts.remove(&key),
                    false => _ = own.verdicts.insert(key, Some(verdict)),
                }
                if queue.is_empty() || announced.elapsed() > PAUSE {
                    announce();
                    announced = Instant::now();
                }
            }
        };
        std::thread::spawn(|| on_deep_stack(work));
        Self { board, orders }
    }

    /// The verdicts that are there. The other proofs are started, and those of the file's earlier rules called off.
    pub(crate) fn of(&self, file: &Path, claims: &[Claim]) -> Vec<Option<Verdict>> {
        if self.board.verdicts.len() > MOST_KEPT {
            self.board.verdicts.retain(|_, verdict| verdict.is_none());
        }
        let keys: Vec<u64> = claims.iter().map(Claim::key).collect();
        self.board.wanted.insert(file.into(), keys.clone());
        let verdict = |(claim, key): (&Claim, u64)| {
            let order = || claim.known().or_else(|| self.orders.send((key, claim.clone())).ok().and(None));
            self.board.verdicts.entry(key).or_insert_with(order).clone()
        };
        claims.iter().zip(keys).map(verdict).collect()
    }

    pub(crate) fn forget(&self, file: &Path) {
        self.board.wanted.remove(file);
    }
}
