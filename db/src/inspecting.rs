//! The methods that give errors, listings, reasons and the verdicts of assertions.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ingot_queries::{errors, rules, workspace};

use crate::{
    Checking, Database, Declaration, Diagnostic, Edit, Finding, GcJob, GcOutput, Listing, Outcome, Platform, Result,
    Target, Unit,
};

impl Database {
    /// The errors of the units' own packages, in source order. If they have none but use something that has, those.
    pub fn check(&self, units: &[Unit]) -> Vec<Diagnostic> {
        errors::check_units(self, units)
    }

    /// The errors in one open file. A syntax error in one declaration does not hide the type errors of others.
    pub fn check_file(&self, unit: &Unit, path: &Path) -> Vec<Diagnostic> {
        errors::check_file(self, unit, path)
    }

    /// The package that an open file is part of. Without a `target`, the first that it is built for.
    pub fn unit_of(&self, path: &Path, target: Option<Target>) -> Result<Unit> {
        workspace::unit_of(self, path, target)
    }

    #[doc(hidden)]
    pub fn other_system_of(&self, path: &Path, usual: Target) -> Option<Target> {
        workspace::other_system_of(self, path, usual)
    }

    /// The file's package on those of the `wanted` targets that it is built for, or else on the first that it is.
    pub fn units_of(&self, path: &Path, wanted: &[Target]) -> Result<Vec<Unit>> {
        workspace::units_of(self, path, wanted)
    }

    /// Whether the file belongs to a package, but its name or constraints keep it out on all of ingot's targets.
    pub fn is_left_out(&self, path: &Path) -> bool {
        workspace::is_left_out(self, path)
    }

    /// In order.
    pub fn declarations(&self, path: &Path) -> Vec<Declaration> {
        ingot_inspect::declarations(self, path)
    }

    pub fn is_generic_at(&self, unit: &Unit, path: &Path, line: u32) -> bool {
        ingot_inspect::is_generic_at(self, unit, path, line)
    }

    /// The physical line, from 1, of an offset in a file.
    pub fn line_at(&self, path: &Path, offset: usize) -> u32 {
        ingot_inspect::line_at(self, path, offset)
    }

    /// The unit in which to look for the functions called `name`: with its tests, if they may declare one.
    pub fn unit_for(&self, unit: &Unit, name: &str) -> Unit {
        ingot_inspect::unit_for(self, unit, name)
    }

    /// The unit's functions, or those called `name`, and its errors. With a name, errors count only if they matter.
    pub fn list(&self, unit: &Unit, name: Option<&str>) -> (Vec<Listing>, Vec<Diagnostic>) {
        self.list_among(unit, &[], name)
    }

    /// As [`Database::list`], with the instances that the `others` make of the unit's generic code.
    pub fn list_among(&self, unit: &Unit, others: &[Unit], name: Option<&str>) -> (Vec<Listing>, Vec<Diagnostic>) {
        ingot_inspect::list_among(self, unit, others, name)
    }

    /// The functions of an open file, or of the declarations on one of its lines.
    pub fn list_file(&self, unit: &Unit, path: &Path, line: Option<u32>) -> Vec<Listing> {
        ingot_inspect::list_file(self, unit, path, line)
    }

    /// As [`Database::list_file`], with each instruction's origin and rules, and with marks.
    pub fn explain_file(&self, unit: &Unit, path: &Path, line: Option<u32>) -> Vec<Listing> {
        ingot_inspect::explain_file(self, unit, path, line)
    }

    /// As [`Database::list_among`], with all that [`Database::explain_file`] gives.
    #[doc(hidden)]
    pub fn explain_among(&self, unit: &Unit, others: &[Unit], name: Option<&str>) -> (Vec<Listing>, Vec<Diagnostic>) {
        ingot_inspect::explain_among(self, unit, others, name)
    }

    /// The name of a function with errors that the declaration on a line calls, directly or not.
    #[doc(hidden)]
    pub fn broken_callee(&self, unit: &Unit, path: &Path, line: u32) -> Option<String> {
        ingot_inspect::broken_callee(self, unit, path, line)
    }

    /// The edits that may remove the bounds checks of a line, or of a whole file.
    #[doc(hidden)]
    pub fn bounds_trial(&self, unit: &Unit, path: &Path, line: Option<u32>) -> Option<crate::tuning::Trial> {
        ingot_inspect::bounds_trial(self, unit, path, line)
    }

    /// As [`pin`](crate::pin), for ingot's code of an open file, and with the claims that hold.
    pub fn pin_line(&self, unit: &Unit, path: &Path, line: u32) -> Option<Edit> {
        ingot_inspect::pin_line(self, unit, path, line)
    }

    /// The functions called `name` after the last run of the pass `after`, or else before instruction selection.
    pub fn ssa_text(&self, unit: &Unit, name: &str, after: Option<&str>) -> Result<(Vec<String>, Vec<Diagnostic>)> {
        self.ssa_text_among(unit, &[], name, after)
    }

    /// As [`Database::ssa_text`], with the instances that the `others` make of the unit's generic code.
    pub fn ssa_text_among(
        &self,
        unit: &Unit,
        others: &[Unit],
        name: &str,
        after: Option<&str>,
    ) -> Result<(Vec<String>, Vec<Diagnostic>)> {
        ingot_inspect::ssa_text_among(self, unit, others, name, after)
    }

    /// Prepares to compile a unit with gc. `unsaved` has the texts that stand in for files, by absolute path.
    pub fn gc_job(&self, unit: &Unit, platform: Platform, unsaved: &[(PathBuf, Arc<[u8]>)]) -> Result<GcJob> {
        ingot_inspect::gc_job(self, unit, platform, unsaved)
    }

    /// As [`Database::gc_job`], with the instances that the `others` make of the unit's generic code.
    pub fn gc_job_among(&self, unit: &Unit, others: &[Unit], platform: Platform) -> Result<GcJob> {
        ingot_inspect::gc_job_among(self, unit, others, platform)
    }

    /// Checks all files of the units, tests and other architectures' included.
    pub fn check_assertions(&self, units: &[Unit], checking: &Checking) -> Outcome {
        ingot_inspect::check_assertions(self, units, checking)
    }

    /// Checks one file of a unit on ingot's code. `selected` is for the assertions that name no target.
    pub fn check_file_assertions(&self, unit: &Unit, path: &Path, selected: &[Target]) -> Outcome {
        ingot_inspect::check_file_assertions(self, unit, path, selected)
    }

    /// Checks one file on gc's code for one platform. The file's text must be what gc was given.
    pub fn check_gc_assertions(&self, unit: &Unit, path: &Path, output: &GcOutput) -> Outcome {
        ingot_inspect::check_gc_assertions(self, unit, path, output)
    }

    /// The lowest variant that each check on a line names.
    pub fn asserted_targets(&self, path: &Path, line: u32) -> Vec<Target> {
        ingot_inspect::asserted_targets(self, path, line)
    }

    /// What is wrong with the files that are put over the built-in rules.
    pub fn review_rules(&self) -> Result<Vec<Finding>> {
        rules::review::review_rules(self)
    }

    /// What is wrong with an open rule file, or would be if it were in a folder of rules.
    pub fn review_rule_file(&self, path: &Path, text: Arc<str>) -> Result<Vec<Finding>> {
        rules::review::review_rule_file(self, path, text)
    }

    /// The rules that `ingot prove` proves: those that are put over the built-in ones, or else the built-in ones.
    #[doc(hidden)]
    pub fn claims(&self, target: Option<Target>) -> Result<Vec<rules::proofs::Claim>> {
        rules::proofs::claims(self, target)
    }

    /// Those of an open rule file.
    #[doc(hidden)]
    pub fn claims_in(&self, path: &Path, text: Arc<str>) -> Result<Vec<rules::proofs::Claim>> {
        rules::proofs::claims_in(self, path, text)
    }

    /// Those of the rule file with this name. `None` if the proof of the built-in rules holds for all of them.
    #[doc(hidden)]
    pub fn claims_of_file(&self, name: &str) -> Result<Option<Vec<rules::proofs::Claim>>> {
        rules::proofs::claims_of_file(self, name)
    }

    /// The mistakes for which live rules are left out on `target`, each with its place.
    pub fn rule_mistakes(&self, target: Target) -> Vec<String> {
        rules::rule_mistakes(self, target)
    }

    /// Where an editor can open the rule file with this name. A built-in one is written out for that.
    pub fn rule_path(&self, name: &str) -> Option<PathBuf> {
        rules::rule_path(self, name)
    }
}
