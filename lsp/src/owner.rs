//! The thread that owns the database. It alone writes; whatever reads gets a snapshot and a worker.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam::channel::{self, Receiver, Sender};
use ingot_db::{Database, Diagnostic, Options, Pool, Result, Target, unless_cancelled};
use tokio::sync::mpsc::UnboundedSender;
use tower_lsp::lsp_types::{self as lsp, DiagnosticSeverity, PublishDiagnosticsParams, Url};

use crate::positions::{Encoding, Positions};

/// Diagnostics wait for a pause in typing, which leaves the processors to a request that follows an edit.
const PAUSE: Duration = Duration::from_millis(40);

#[derive(Clone)]
pub struct Document {
    pub uri: Url,
    pub path: PathBuf,
    pub version: i32,
    pub text: Arc<str>,
}

/// What the client chose at the start.
#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub encoding: Encoding,
    pub target: Option<Target>,
}

pub enum Message {
    Text(Document),
    Closed(PathBuf),
    /// Something may have changed on disk.
    Refresh,
    Read(Box<dyn FnOnce(&Database) + Send>),
}

struct Owner {
    db: Database,
    pool: Pool,
    settings: Settings,
    open: BTreeMap<PathBuf, Document>,
    publish: UnboundedSender<PublishDiagnosticsParams>,
}

pub fn spawn(settings: Settings, publish: UnboundedSender<PublishDiagnosticsParams>) -> Sender<Message> {
    let (sender, messages) = channel::unbounded();
    std::thread::spawn(move || {
        let db = Database::new(Options { editable: true, ..Options::default() });
        Owner { db, pool: Pool::default(), settings, open: BTreeMap::new(), publish }.run(&messages);
    });
    sender
}

impl Owner {
    fn run(mut self, messages: &Receiver<Message>) {
        let mut due = None;
        loop {
            let message = match due {
                Some(deadline) => messages.recv_deadline(deadline),
                None => messages.recv().map_err(Into::into),
            };
            match message {
                Ok(Message::Read(read)) => {
                    self.read(read);
                    continue;
                }
                Ok(Message::Text(document)) => {
                    self.db.set_text(&document.path, document.text.clone().into());
                    self.open.insert(document.path.clone(), document);
                }
                Ok(Message::Closed(path)) => {
                    self.db.forget_text(&path);
                    self.db.refresh();
                    if let Some(document) = self.open.remove(&path) {
                        _ = self.publish.send(PublishDiagnosticsParams::new(document.uri, Vec::new(), None));
                    }
                }
                Ok(Message::Refresh) => self.db.refresh(),
                Err(error) if error.is_disconnected() => return,
                Err(_) => {
                    due = None;
                    self.open.values().for_each(|document| self.diagnose(document.clone()));
                    continue;
                }
            }
            due = Some(Instant::now() + PAUSE);
        }
    }

    fn read(&self, read: impl FnOnce(&Database) + Send + 'static) {
        let snapshot = self.db.clone();
        self.pool.run(move || read(&snapshot));
    }

    /// The job publishes while it still holds its snapshot, so its result cannot overtake that of a later edit.
    fn diagnose(&self, document: Document) {
        let (settings, publish) = (self.settings, self.publish.clone());
        self.read(move |db| {
            let gather = || -> Result<Vec<Diagnostic>> {
                let errors = db.check_file(&db.unit_of(&document.path, settings.target)?, &document.path);
                Ok([errors, db.check_assertions_in(&document.path)].concat())
            };
            let Some(found) = unless_cancelled(gather) else { return };
            let positions = Positions::new(&document.text, settings.encoding);
            let found = found.flatten().unwrap_or_else(|failure| vec![failure.into()]);
            let diagnostics = found.iter().map(|diagnostic| convert(diagnostic, &positions)).collect();
            _ = publish.send(PublishDiagnosticsParams::new(document.uri, diagnostics, Some(document.version)));
        });
    }
}

fn convert(diagnostic: &Diagnostic, positions: &Positions) -> lsp::Diagnostic {
    let lines: Vec<&str> = [&diagnostic.message].into_iter().chain(&diagnostic.notes).map(String::as_str).collect();
    lsp::Diagnostic {
        range: diagnostic.place.as_ref().map(|place| positions.range(&place.range)).unwrap_or_default(),
        severity: Some(DiagnosticSeverity::ERROR),
        source: Some("ingot".into()),
        message: lines.join("\n"),
        ..lsp::Diagnostic::default()
    }
}
