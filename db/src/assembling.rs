//! The methods about `.s` files.

use std::path::Path;

use crate::{Checking, Database, Diagnostic, Listing, Outcome, Platform, Target, Unit};

#[doc(hidden)]
impl Database {
    /// What the file's name or build constraint asks for, if that is not `usual`.
    pub fn assembly_platform(&self, path: &Path, usual: Target) -> Platform {
        ingot_inspect::assembly_platform(self, path, usual)
    }

    /// The file's functions, or those called `name`, and its errors. A function is listed without the lines that have one.
    pub fn list_assembly(
        &self,
        path: &Path,
        platform: Platform,
        name: Option<&str>,
    ) -> (Vec<Listing>, Vec<Diagnostic>) {
        ingot_inspect::list_assembly(self, path, platform, name)
    }

    /// As [`Database::list_assembly`], for all `.s` files of a unit.
    pub fn list_unit_assembly(&self, unit: &Unit, name: Option<&str>) -> (Vec<Listing>, Vec<Diagnostic>) {
        ingot_inspect::list_unit_assembly(self, unit, name)
    }

    /// The file's errors, assertions and encodings. Unless `is_sure`, comments count as encodings only if one is right.
    pub fn check_assembly(&self, path: &Path, checking: &Checking, is_sure: bool) -> Outcome {
        ingot_inspect::check_assembly(self, path, checking, is_sure)
    }

    /// For each file that the unit's last build left to `go tool asm`: the place that ingot could not assemble, and why.
    pub fn assembled_by_go(&self, unit: &Unit) -> Vec<String> {
        self.builds.assembled_by_go(unit)
    }
}
