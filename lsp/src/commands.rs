//! The commands that load a profile, run a benchmark or pick an instance. Their long work has a thread of its own.

use std::path::PathBuf;

use ingot_db::{Failure, on_deep_stack, unless_cancelled};
use tokio::sync::oneshot;
use tower_lsp::jsonrpc::{Error, Result};

use crate::benchmarks::Run;
use crate::context::{Context, Document};
use crate::markup::as_message;
use crate::owner::Message;
use crate::requests::{Requests, refusal};

/// It takes a path, or nothing to drop the profile.
pub(crate) const LOAD_PROFILE: &str = "ingot.loadProfile";
/// It takes a URI and a benchmark's name.
pub(crate) const PROFILE_BENCHMARK: &str = "ingot.profileBenchmark";
/// It takes those, and `gc` or a revision.
pub(crate) const COMPARE_BENCHMARK: &str = "ingot.compareBenchmark";
/// It takes a URI, a declaration's name, and type arguments or null for all.
pub(crate) const PICK_INSTANCE: &str = "ingot.pickInstance";

/// `work` is given a test of whether its result is still awaited.
pub(crate) async fn aside<T: Send + 'static>(
    work: impl FnOnce(&dyn Fn() -> bool) -> ingot_db::Result<T> + Send + 'static,
) -> Result<T> {
    let (reply, answer) = oneshot::channel();
    std::thread::spawn(move || {
        let outcome = on_deep_stack(|| unless_cancelled(|| work(&|| !reply.is_closed())));
        _ = reply.send(outcome);
    });
    answer.await.ok().flatten().ok_or_else(Error::internal_error)?.flatten().map_err(refusal)
}

impl Requests {
    pub(crate) async fn load_profile(&self, path: Option<PathBuf>) -> Result<()> {
        let (reply, answer) = oneshot::channel();
        self.send(Message::Profile(path, reply));
        answer
            .await
            .map_err(|_| Error::internal_error())?
            .map_err(|it| refusal(Failure { message: as_message(&it.message), ..it }))
    }

    /// Gives a sentence for the user.
    pub(crate) async fn profile_benchmark(&self, document: Document, name: String) -> Result<String> {
        let folder =
            tempfile::tempdir().map_err(|error| refusal(Failure::io("write to", &std::env::temp_dir(), &error)))?;
        let output = folder.path().join("cpu.pprof");
        let (own, written) = (name.clone(), output.clone());
        let run = move |cx: &Context, document: &Document| Run::profile(cx, document, &own, &written);
        let (_, caveat) = self.run(document, &name, run, |_| "profiled".into()).await?;
        self.load_profile(Some(output)).await?;
        Ok(format!("the profile of {name} is loaded{caveat}"))
    }

    pub(crate) async fn compare_benchmark(&self, document: Document, name: String, against: String) -> Result<String> {
        let (own, other) = (name.clone(), against.clone());
        let run = move |cx: &Context, document: &Document| Run::comparison(cx, document, &own, &other);
        let conclude = |printed: &str| {
            let conclusions: Vec<&str> = printed.lines().filter_map(|line| line.strip_prefix("# ")).skip(1).collect();
            format!("against {against}: {}", conclusions.join(" | "))
        };
        let (conclusion, caveat) = self.run(document, &name, run, conclude).await?;
        Ok(format!("{conclusion}{caveat}"))
    }

    /// The benchmark's lens says that it runs, and then what `conclude` makes of its output.
    async fn run(
        &self,
        document: Document,
        name: &str,
        prepare: impl Fn(&Context, &Document) -> ingot_db::Result<Run> + Clone + Send + 'static,
        conclude: impl Fn(&str) -> String,
    ) -> Result<(String, &'static str)> {
        let mut status = Status { requests: self, key: (document.path.clone(), name.into()), last: None };
        let run = self.read_document(document, prepare).await?;
        self.send(Message::Benchmark(status.key.clone(), Some("running".into())));
        let caveat = run.caveat;
        let printed = aside(|_| run.finish().map_err(|it| Failure { message: as_message(&it.message), ..it })).await?;
        Ok((status.last.insert(conclude(&printed)).clone(), caveat))
    }
}

/// Sets a benchmark's lens however its run ends.
struct Status<'a> {
    requests: &'a Requests,
    key: (PathBuf, String),
    last: Option<String>,
}

impl Drop for Status<'_> {
    fn drop(&mut self) {
        self.requests.send(Message::Benchmark(self.key.clone(), self.last.take()));
    }
}
