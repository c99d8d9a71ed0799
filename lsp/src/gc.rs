//! Runs Go's own compiler on a thread that holds no snapshot, so that its seconds never delay an edit.
//!
//! Invariant: an output is given only for the sources that it was made from.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use crossbeam::channel::{self, Receiver, Sender};
use dashmap::DashMap;
use ingot_db::{Failure, GcJob, GcOutput, Result, Unit, unless_cancelled};

use crate::context::{Context, is_rule_file};

/// gc starts after this long without a new order, since the next key would make its work useless.
const PAUSE: Duration = Duration::from_millis(200);

/// The revision of the sources that was last asked for, and its output once there is one.
type Runs = DashMap<Unit, (u64, Option<Result<Arc<GcOutput>>>)>;

type Order = (Unit, (u64, GcJob));

pub(crate) struct Gc {
    runs: Arc<Runs>,
    orders: Sender<Order>,
}

impl Gc {
    /// `announce` is called after each run.
    pub(crate) fn spawn(announce: impl Fn() + Send + 'static) -> Self {
        let (orders, queue) = channel::unbounded();
        let runs = Arc::<Runs>::default();
        let own = runs.clone();
        std::thread::spawn(move || work(&queue, &own, &announce));
        Self { runs, orders }
    }

    /// `None` until gc has compiled the present sources, which this sets going.
    pub(crate) fn output(&self, cx: &Context, unit: &Unit) -> Option<Result<Arc<GcOutput>>> {
        let revision = cx.session.source_revision;
        if let Some(run) = self.runs.get(unit).filter(|run| run.0 >= revision) {
            return run.1.clone().filter(|_| run.0 == revision);
        }
        let sources = cx.session.open.values().filter(|document| !is_rule_file(&document.path));
        let unsaved: Vec<_> = sources.map(|document| (document.path.clone(), document.text.clone().into())).collect();
        match cx.db.gc_job(unit, unit.target().into(), &unsaved) {
            Ok(job) => {
                self.runs.retain(|_, run| run.0 >= revision);
                self.runs.entry(unit.clone()).or_insert_with(|| {
                    _ = self.orders.send((unit.clone(), (revision, job)));
                    (revision, None)
                });
                None
            }
            Err(failure) => Some(Err(failure)),
        }
    }
}

fn work(queue: &Receiver<Order>, runs: &Runs, announce: &dyn Fn()) {
    while let Ok(first) = queue.recv() {
        let later = std::iter::from_fn(|| queue.recv_timeout(PAUSE).ok());
        let latest: HashMap<Unit, (u64, GcJob)> = [first].into_iter().chain(later).collect();
        for (unit, (revision, job)) in latest {
            if runs.get(&unit).is_none_or(|run| run.0 != revision) {
                continue;
            }
            let output = unless_cancelled(|| job.run()).unwrap_or_else(|| Err(Failure::ingot("gc was cancelled")));
            if let Some(mut run) = runs.get_mut(&unit).filter(|run| run.0 == revision) {
                run.1 = Some(output.flatten().map(Arc::new));
            }
            announce();
        }
    }
}
