//! No other system's events are known to come before a save returns, so there are none.

use std::path::Path;

pub(super) type Source = i32;

pub(super) enum Events {}

impl Events {
    pub(super) fn new() -> Option<Self> {
        None
    }

    pub(super) fn of_folder(&mut self, _: &Path) -> Option<Source> {
        match *self {}
    }

    pub(super) fn of_file(&mut self, _: &Path) -> Option<Source> {
        match *self {}
    }

    pub(super) fn take(&mut self) -> Option<Vec<(Source, bool)>> {
        match *self {}
    }
}
