//! The profile that is shown: the setting's, or the one that a command has loaded since.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use ingot_db::Result;
use ingot_db::tuning::Samples;

#[derive(Clone, Default)]
pub(crate) struct Profile {
    pub samples: Option<Arc<Samples>>,
    /// The file that is followed, with its time when it was last read.
    file: Option<(PathBuf, Option<SystemTime>)>,
}

fn written(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|it| it.modified()).ok()
}

impl Profile {
    /// After an error there is none, until the file is written again.
    pub(crate) fn choose(&mut self, path: Option<PathBuf>) -> Result<()> {
        *self = Self { samples: None, file: path.map(|path| (path.clone(), written(&path))) };
        self.samples = self.file.as_ref().map(|(path, _)| Samples::load(path).map(Arc::new)).transpose()?;
        Ok(())
    }

    pub(crate) fn has_changed(&self) -> bool {
        self.file.as_ref().is_some_and(|(path, time)| written(path).is_some_and(|now| Some(now) != *time))
    }

    /// A profile is empty while it is being taken, so the old one stays until the new one can be read.
    pub(crate) fn refresh(&mut self) {
        if self.has_changed() {
            let old = self.samples.take();
            _ = self.choose(self.file.clone().map(|file| file.0));
            self.samples = self.samples.take().or(old);
        }
    }
}
