//! The database itself: making one, and telling it of edits and settings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use ingot_driver::Builds;
use ingot_queries::inputs::{self, Db, World};
use ingot_queries::{budget, lifetime, pipeline, rules, runs, survey, workspace};
use ingot_toolchain::{Staleness, Watch};

use crate::{GoFlag, Options, Result, RuleFiles, Target};

static AFTER_RENEWAL: OnceLock<fn()> = OnceLock::new();

/// The compiler's memory. A clone is a snapshot for another thread; a write cancels all snapshots and waits for them.
#[salsa::db]
#[derive(Clone)]
pub struct Database {
    storage: salsa::Storage<Self>,
    world: Arc<World>,
    pub(crate) builds: Arc<Builds>,
    /// It keeps the forms between source and code only for the functions that were used last.
    is_thrifty: bool,
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl Db for Database {
    fn world(&self) -> &World {
        &self.world
    }

    fn snapshot(&self) -> Box<dyn Db> {
        Box::new(self.clone())
    }

    fn create(&self, world: World) -> Box<dyn Db> {
        Box::new(Self::empty(world))
    }
}

impl Database {
    pub fn new(options: Options) -> Self {
        Self::started(World::new(options), RuleFiles::on_disk())
    }

    fn empty(world: World) -> Self {
        let storage = salsa::Storage::new(world.listener());
        Self { storage, world: world.into(), builds: Arc::default(), is_thrifty: false }
    }

    fn started(world: World, rules: Result<RuleFiles>) -> Self {
        let db = Self::empty(world);
        lifetime::start(&db, rules);
        db
    }

    /// A database for one piece of work, which sees what this one does but for the file at `path`.
    pub fn with_other_text(&self, path: &Path, text: Arc<[u8]>) -> Self {
        Self::started(lifetime::scratch_world(self, Some((path, text))), rules::rule_files(self).clone())
    }

    /// A database for one piece of work, which sees what this one does but has only the built-in rules.
    #[doc(hidden)]
    pub fn with_built_in_rules(&self) -> Self {
        let mut plain = Self::started(lifetime::editable_world(self), Ok(RuleFiles::default()));
        workspace::copy_workspace(self, &mut plain);
        plain
    }

    /// Forgets all but what the editor has said.
    pub(crate) fn start_over(&mut self) {
        self.interrupt();
        self.builds.save(self);
        let mut new = Self::started(lifetime::next_world(self), RuleFiles::on_disk());
        lifetime::hand_over(self, &mut new);
        if self.is_thrifty {
            new.become_thrifty();
        }
        *self = new;
        AFTER_RENEWAL.get().inspect(|give_back| give_back());
    }

    /// Names what the process does when a database has dropped everything: have its allocator give that memory back.
    #[doc(hidden)]
    pub fn after_renewal(give_back: fn()) {
        _ = AFTER_RENEWAL.set(give_back);
    }

    fn become_thrifty(&mut self) {
        pipeline::limit_intermediates(self);
        self.is_thrifty = true;
    }

    /// Frees what an editor is unlikely to need again. Call it before each edit: it may be a write itself.
    ///
    /// No answer changes. The next ones take longer if it has had to drop everything.
    pub fn keep_to_budget(&mut self) {
        if !self.is_thrifty {
            self.become_thrifty();
        } else if budget::is_due_for_renewal(self) {
            self.start_over();
        }
    }

    /// A digest of what results depend on in this process's environment, apart from the target.
    pub fn settings(&self) -> String {
        lifetime::settings_key(self).to_string()
    }

    /// As [`Target::from_environment`], without asking `go` again.
    pub fn default_target(&self) -> Result<Target> {
        Target::from_settings(&self.world.loader)
    }

    /// The flags in GOFLAGS that `go COMMAND` would take.
    pub fn go_flags(&self, command: &str) -> Result<Vec<GoFlag>> {
        self.world.loader.go_flags(command)
    }

    /// Empties the disk cache.
    pub fn clean(&self) -> Result<()> {
        self.world.loader.cache.clear()
    }

    /// A read-only file in the disk cache, for the editor to open.
    pub fn exhibit(&self, name: &str, text: &str) -> Option<PathBuf> {
        self.world.loader.cache.exhibit(name, text.as_bytes())
    }

    /// Whether the embedded library stands in for Go's. An error if the installed Go is unfit.
    pub fn uses_embedded_library(&self) -> Result<bool> {
        Ok(self.world.loader.toolchain()?.is_none())
    }

    /// Why listings may differ from a build with a supported Go, if they may. An error if the installed Go is unfit.
    pub fn caveat(&self) -> Result<Option<String>> {
        self.world.loader.caveat()
    }

    /// How often each stage has run since the start. Only an editable database counts.
    pub fn executed(&self) -> BTreeMap<&'static str, u64> {
        runs::executed(self)
    }

    /// For each stage, the names of what it has worked on since the last call. The first call starts the record.
    #[doc(hidden)]
    pub fn take_runs(&self) -> BTreeMap<&'static str, Vec<&'static str>> {
        runs::take_names(self)
    }

    /// Cancels what runs on this snapshot.
    pub fn cancellation_token(&self) -> salsa::CancellationToken {
        salsa::Database::cancellation_token(self)
    }

    /// Cancels what runs on all snapshots, and waits for them, as any write does.
    pub fn interrupt(&mut self) {
        salsa::Database::synthetic_write(self, salsa::Durability::LOW);
    }

    /// Puts an editor's text in place of the file at the absolute `path`. The database must be editable.
    pub fn set_text(&mut self, path: &Path, text: Arc<[u8]>) {
        inputs::set_text(self, path, text);
    }

    /// Goes back to what the disk holds at `path`, from the next [`Database::refresh`] on.
    pub fn forget_text(&mut self, path: &Path) {
        inputs::forget_text(self, path);
    }

    /// Sets the build tags of open files, and the folders that the user works in. The database must be editable.
    pub fn set_workspace(&mut self, tags: &[String], folders: &[PathBuf]) {
        workspace::set_workspace(self, tags, folders);
    }

    /// Puts rules that are being edited over the built-in ones. The database must be editable.
    pub fn set_live_rules(&mut self, files: RuleFiles) {
        rules::set_live_rules(self, files);
    }

    /// Reads again whatever has changed on disk, go.mod files that have appeared included. The database must be editable.
    pub fn refresh(&mut self) {
        let mut changes = survey::survey(self, &mut Watch::default());
        changes.staleness = changes.staleness.max(Staleness::Listings);
        match changes.staleness {
            // Queries take it as fixed.
            Staleness::Toolchain => self.start_over(),
            _ => survey::apply_changes(self, changes),
        }
    }

    /// When the last of the user's files that were read, their folders, or the module files above them changed.
    pub fn latest_change(&self) -> Option<SystemTime> {
        survey::latest_change(self)
    }
}

#[cfg(test)]
mod tests {
    use std::panic;

    use ingot_queries::fault::contain;
    use salsa::Cancelled;

    use crate::{Blame, Database, Options, unless_cancelled};

    #[test]
    fn a_panic_becomes_an_error_but_cancellation_does_not() {
        let db = Database::new(Options::default());
        let failure = contain(&db, "folding", || panic!("no such value")).unwrap_err();
        assert_eq!(failure.blame, Blame::Ingot);
        assert!(failure.message.starts_with("internal error in folding: no such value ("), "{failure}");

        let cancel = || panic::resume_unwind(Box::new(Cancelled::PendingWrite));
        assert!(unless_cancelled(|| contain(&db, "folding", cancel)).is_none());
    }

    #[test]
    fn waiting_for_a_query_that_a_write_cancels_is_a_cancellation() {
        let mut db = Database::new(Options { editable: true, ..Options::default() });
        let snapshot = db.clone();
        let reader = std::thread::spawn(move || {
            let wait = || {
                while unless_cancelled(|| salsa::Database::unwind_if_revision_cancelled(&snapshot)).is_some() {
                    std::thread::yield_now();
                }
                panic::resume_unwind(Box::new(Cancelled::PropagatedPanic))
            };
            [unless_cancelled(|| contain(&snapshot, "folding", wait)).is_none(), unless_cancelled(wait).is_none()]
        });
        db.interrupt();
        assert_eq!(reader.join().unwrap(), [true, true]);
    }
}
