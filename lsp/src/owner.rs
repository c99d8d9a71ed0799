//! The thread that owns the database. It alone writes; whatever reads gets a snapshot and a worker.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use crossbeam::channel::{self, Receiver, Sender};
use ingot_db::{Database, Options, Pool, Result, RuleFiles, choose_go_among, module_root};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;
use tower_lsp::lsp_types::PublishDiagnosticsParams;

use crate::context::{Context, Document, Named, Session, Shared, is_rule_file};
use crate::cycles::Cycles;
use crate::features::diagnostics;
use crate::gc::Gc;
use crate::proofs::Proofs;
use crate::settings::{self, Abilities, Settings};

/// Diagnostics wait for a pause in typing, which leaves the processors to a request that follows an edit.
const PAUSE: Duration = Duration::from_millis(40);
/// How often an idle server looks at the disk. Not every client reports changes, and none does outside its folders.
const POLL: Duration = Duration::from_millis(700);
/// A file can change again within this long and keep its time.
const CLOCK_TICK: Duration = Duration::from_millis(50);

pub(crate) enum Message {
    Text(Document),
    Closed(PathBuf),
    Settings(Settings),
    Folders {
        added: Vec<PathBuf>,
        removed: Vec<PathBuf>,
    },
    /// Something may have changed on disk.
    Refresh,
    /// gc, llvm-mca or the prover has something new.
    ToolHasRun,
    Profile(Option<PathBuf>, oneshot::Sender<Result<()>>),
    /// The type arguments to show of a generic declaration, or `None` for all.
    Instance(Named, Option<String>),
    /// What a benchmark's lens is to say.
    Benchmark(Named, Option<String>),
    Read(Box<dyn FnOnce(&Context) + Send>),
    Stop,
}

/// What the owner has to tell the client.
pub(crate) enum Event {
    Diagnostics(PublishDiagnosticsParams),
    /// Answers may have changed for a reason other than an edit of their own document.
    Changed,
    Complaint(String),
    News(String),
}

struct Owner {
    db: Database,
    pool: Pool,
    session: Arc<Session>,
    shared: Arc<Shared>,
    events: UnboundedSender<Event>,
    folders: Vec<PathBuf>,
    last_edited: Option<PathBuf>,
    /// Whether [`Event::Changed`] is due at the next pause.
    owes_notice: bool,
    /// The time of the latest change on disk that has been taken in.
    disk_time: SystemTime,
    /// Why the folders of rules cannot be read, which is said only once.
    rules_failure: Option<String>,
}

pub(crate) fn spawn(abilities: Abilities, events: UnboundedSender<Event>) -> Sender<Message> {
    let (sender, messages) = channel::unbounded();
    let own = sender.clone();
    std::thread::spawn(move || {
        let announce = move || _ = own.send(Message::ToolHasRun);
        let (gc, cycles) = (Gc::spawn(announce.clone()), Cycles::spawn(announce.clone()));
        let mut db = Database::new(Options { editable: true, ..Options::default() });
        db.keep_to_budget();
        let owner = Owner {
            db,
            pool: Pool::default(),
            session: Session { abilities, ..Session::default() }.into(),
            shared: Shared::new(gc, cycles, Proofs::spawn(announce)).into(),
            events,
            folders: Vec::new(),
            last_edited: None,
            owes_notice: false,
            disk_time: SystemTime::now(),
            rules_failure: None,
        };
        owner.run(&messages);
    });
    sender
}

fn set(map: &mut BTreeMap<Named, String>, key: Named, value: Option<String>) {
    map.remove(&key);
    map.extend(value.map(|value| (key, value)));
}

impl Owner {
    fn run(mut self, messages: &Receiver<Message>) {
        let (mut deadline, mut has_written) = (Instant::now() + POLL, false);
        loop {
            let message = match messages.recv_deadline(deadline) {
                Ok(Message::Read(read)) => {
                    self.read(read);
                    continue;
                }
                Ok(Message::Stop) => return,
                Ok(message) => message,
                Err(error) if error.is_disconnected() => return,
                Err(_) if !has_written && self.has_disk_changed() => Message::Refresh,
                Err(_) => {
                    if std::mem::take(&mut has_written) {
                        self.report();
                    }
                    deadline = Instant::now() + POLL;
                    continue;
                }
            };
            if catch_unwind(AssertUnwindSafe(|| self.write(message))).is_err() {
                _ = self.events.send(Event::Complaint("internal error while taking in a change".into()));
            }
            (deadline, has_written) = (Instant::now() + PAUSE, true);
        }
    }

    fn read(&self, read: impl FnOnce(&Context) + Send + 'static) {
        let context = Context { db: self.db.clone(), session: self.session.clone(), shared: self.shared.clone() };
        self.pool.run(move || read(&context));
    }

    fn write(&mut self, message: Message) {
        let session = Arc::make_mut(&mut self.session);
        session.revision += 1;
        self.owes_notice |= !matches!(message, Message::Text(_)) || session.open.len() > 1;
        match message {
            Message::Text(document) => self.edit(document),
            Message::Closed(path) => {
                let closed = session.open.remove(&path);
                self.db.forget_text(&path);
                self.refresh();
                self.shared.memory.forget(&path);
                self.shared.assertions.remove(&path);
                self.shared.proofs.forget(&path);
                // After the write, which has waited for any job that could still publish.
                let cleared = closed.map(|document| PublishDiagnosticsParams::new(document.uri, Vec::new(), None));
                cleared.into_iter().for_each(|cleared| _ = self.events.send(Event::Diagnostics(cleared)));
            }
            Message::Settings(settings) => {
                if settings.profile != session.settings.profile {
                    let path = settings.profile.as_ref().map(|path| settings::resolve(path, &self.folders));
                    let failure = session.profile.choose(path).err();
                    failure.into_iter().for_each(|it| _ = self.events.send(Event::Complaint(it.message)));
                }
                session.settings = settings;
                self.refresh();
            }
            Message::Folders { added, removed } => {
                self.folders.retain(|folder| !removed.contains(folder));
                self.folders.extend(added);
                self.refresh();
            }
            Message::Refresh => self.refresh(),
            Message::ToolHasRun => self.db.interrupt(),
            Message::Profile(path, reply) => {
                _ = reply.send(session.profile.choose(path.map(|path| settings::resolve(&path, &self.folders))));
            }
            Message::Instance(name, arguments) => set(&mut session.instances, name, arguments),
            Message::Benchmark(name, status) => set(&mut session.benchmarks, name, status),
            Message::Read(_) | Message::Stop => {}
        }
    }

    fn edit(&mut self, document: Document) {
        self.db.keep_to_budget();
        let session = Arc::make_mut(&mut self.session);
        let is_new = session.open.insert(document.path.clone(), document.clone()).is_none();
        if is_rule_file(&document.path) {
            // A file that is not in effect is no input, but its review is out of date all the same.
            self.db.interrupt();
            self.load_rules();
        } else {
            session.source_revision += 1;
            self.db.set_text(&document.path, document.text.clone().into());
            if is_new {
                self.shared.memory.note_sound(&document.path, &document.text);
            }
        }
        self.last_edited = Some(document.path);
        if is_new && self.choose_go() {
            self.refresh();
        }
    }

    fn refresh(&mut self) {
        let session = Arc::make_mut(&mut self.session);
        session.source_revision += 1;
        session.profile.refresh();
        self.disk_time = self.disk_time.max(SystemTime::now() - CLOCK_TICK);
        self.choose_go();
        self.db.refresh();
        self.db.set_workspace(&self.session.settings.tags, &self.folders_in_use());
        self.load_rules();
    }

    /// The workspace's folders, and the modules of the open files.
    fn folders_in_use(&self) -> Vec<PathBuf> {
        let mut folders = self.folders.clone();
        for root in self.session.open.keys().filter_map(|path| module_root(path.parent()?)) {
            if !folders.iter().any(|known| known == root) {
                folders.push(root.into());
            }
        }
        folders
    }

    /// Gives whether the next refresh may find another Go.
    fn choose_go(&self) -> bool {
        choose_go_among(&self.folders_in_use())
    }

    fn load_rules(&mut self) {
        Arc::make_mut(&mut self.session).rule_folders = self.session.settings.rule_folders(&self.folders);
        let open = self.session.open.values().filter(|document| is_rule_file(&document.path));
        let unsaved: Vec<_> = open.map(|document| (&*document.path, document.text.clone())).collect();
        let files = RuleFiles::read(&self.session.rule_folders, &unsaved);
        let failure = files.as_ref().err().map(|failure| format!("{failure}; only the built-in rules are used"));
        if failure != self.rules_failure {
            failure.iter().for_each(|message| _ = self.events.send(Event::Complaint(message.clone())));
            self.rules_failure = failure;
        }
        self.db.set_live_rules(files.unwrap_or_default());
    }

    fn has_disk_changed(&mut self) -> bool {
        let latest = self.db.latest_change().filter(|&latest| latest > self.disk_time);
        // A file server's clock may be ahead of ours, and its files should not count as new for ever.
        self.disk_time = latest.filter(|&latest| latest > SystemTime::now()).unwrap_or(self.disk_time);
        latest.is_some() || self.session.profile.has_changed()
    }

    /// One job does all files, which leaves the other workers to requests. It publishes while it still holds its
    /// snapshot, so its result cannot overtake that of a later edit.
    fn report(&mut self) {
        if std::mem::take(&mut self.owes_notice) {
            _ = self.events.send(Event::Changed);
        }
        let (events, first) = (self.events.clone(), self.last_edited.clone());
        self.read(move |cx| {
            let mut documents: Vec<&Document> = cx.session.open.values().collect();
            documents.sort_by_key(|document| Some(&document.path) != first.as_ref());
            let reports = documents.into_iter().map_while(|document| diagnostics::report(cx, document));
            reports.for_each(|report| _ = events.send(Event::Diagnostics(report)));
        });
    }
}
