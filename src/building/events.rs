//! What a build says, as the events of `go build -json`.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use ingot_db::Unit;
use serde_json::json;

use crate::console::{Console, Relay};

#[derive(Clone, Default)]
pub(crate) struct Events(Arc<Mutex<Vec<String>>>);

impl Relay for Events {
    fn print(&self, line: String) {
        self.say(line);
    }

    fn say(&self, text: String) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).extend(text.lines().map(str::to_owned));
    }
}

impl Events {
    /// As `go` calls a package, or its form with tests.
    pub(crate) fn name_of(unit: &Unit) -> String {
        let path = unit.import_path();
        if unit.tests { format!("{path} [{path}.test]") } else { path.into() }
    }

    /// With a console that leads here.
    pub(crate) fn capturing(folder: &Path) -> (Self, Console) {
        let events = Self::default();
        let mut console = Console::relayed(events.clone(), folder.into(), false);
        console.is_terse = true;
        (events, console)
    }

    pub(crate) fn print(self, name: &str, has_failed: bool, console: &mut Console) {
        let lines = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        for line in (!lines.is_empty()).then(|| format!("# {name}")).into_iter().chain(lines) {
            console.print(json!({"ImportPath": name, "Action": "build-output", "Output": format!("{line}\n")}));
            console.flush();
        }
        if has_failed {
            console.print(json!({"ImportPath": name, "Action": "build-fail"}));
            console.flush();
        }
    }
}
