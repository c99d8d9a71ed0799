//! Lays out the listings as the flags ask: with shares of a profile, by loops, and with cycles.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use ingot_db::tuning::{Estimate, Samples, Shares, Sheet, Simulator, Trip};
use ingot_db::{Body, Failure, Listing, Result};

use crate::cli::{Asm, Syntax};
use crate::console::Console;

/// One function that has code.
pub(super) struct Table<'a> {
    pub listing: &'a Listing,
    pub body: &'a Body,
    pub sheet: Sheet<'a>,
    pub shares: Option<Shares>,
    /// What to say under its heading.
    pub notes: Vec<String>,
    pub is_by_loops: bool,
    pub is_native: bool,
}

pub(super) struct Tabulator<'a> {
    arguments: &'a Asm,
    samples: Option<Samples>,
    simulator: Option<Simulator>,
    estimates: RefCell<HashMap<Trip, Result<Estimate>>>,
    has_loops: bool,
    /// Until a package is met of which the profile has something: what to say if none is.
    lack: Option<Option<String>>,
}

impl<'a> Tabulator<'a> {
    pub(super) fn new(arguments: &'a Asm, folder: &Path) -> Result<Self> {
        let samples = arguments.profile.as_ref().map(|path| Samples::load(&folder.join(path))).transpose()?;
        let simulator = arguments.loops.then(Simulator::find).flatten();
        if arguments.cpu.is_some() && simulator.is_none() {
            return Err(Failure::setup("--cpu needs llvm-mca and llvm-mc on PATH: install LLVM"));
        }
        Ok(Self { arguments, samples, simulator, estimates: RefCell::default(), has_loops: false, lack: Some(None) })
    }

    /// Without `--func`, a profile leaves out the functions that it lacks, and `--loops` those without one.
    pub(super) fn all<'b>(&mut self, listings: &'b [Listing], console: &mut Console) -> Result<Vec<Table<'b>>> {
        if let (Some(samples), Some(first), Some(known)) = (&self.samples, listings.first(), &self.lack) {
            self.lack = samples.lack_of(first).map(|lack| known.clone().or(Some(lack)));
        }
        let mut tables: Vec<Table> = listings.iter().filter_map(|listing| self.one(listing)).collect();
        tables.retain(|table| !self.arguments.loops || self.arguments.func.is_some() || !table.sheet.loops.is_empty());
        self.has_loops |= tables.iter().any(|table| !table.sheet.loops.is_empty());
        // With a chosen processor, a run in which every estimate fails has the wrong name.
        let estimates = self.estimates.borrow();
        if let Some(Err(failure)) =
            estimates.values().next().filter(|_| self.arguments.cpu.is_some() && estimates.values().all(Result::is_err))
        {
            return Err(failure.clone());
        }
        for table in tables.iter().filter(|_| self.arguments.json) {
            let warning = table.shares.as_ref().and_then(Shares::warning);
            warning
                .into_iter()
                .for_each(|warning| console.say(format_args!("note: {}: {warning}", table.listing.name)));
        }
        Ok(tables)
    }

    fn one<'b>(&self, listing: &'b Listing) -> Option<Table<'b>> {
        let body = listing.body.as_ref().ok()?;
        let shares = self.samples.as_ref().and_then(|samples| samples.shares(listing, body));
        let notes = match (&shares, &self.samples) {
            (Some(shares), _) => [shares.summary()].into_iter().chain(shares.warning().map(str::to_owned)).collect(),
            (None, Some(_)) => self.arguments.func.as_ref().map(|_| vec!["the profile has no samples in it".into()])?,
            (None, None) => Vec::new(),
        };
        let estimator = |trip: &Trip| {
            let (simulator, mut known) = (self.simulator.as_ref()?, self.estimates.borrow_mut());
            Some(
                known
                    .entry(trip.clone())
                    .or_insert_with(|| simulator.estimate(trip, self.arguments.cpu.as_deref()))
                    .clone(),
            )
        };
        let sheet = match self.arguments.loops {
            true => Sheet::by_loops(body, listing.target.arch, shares.as_ref(), &estimator),
            false => Sheet::plain(body, shares.as_ref()),
        };
        let (is_by_loops, is_native) = (self.arguments.loops, self.arguments.syntax == Syntax::Native);
        Some(Table { listing, body, sheet, shares, notes, is_by_loops, is_native })
    }

    pub(super) fn finish(self, console: &mut Console) -> Result<()> {
        if self.has_loops && self.simulator.is_none() {
            console.say("note: with llvm-mca on PATH, each loop would have an estimate of its cycles");
        }
        self.lack.flatten().map_or(Ok(()), |lack| Err(Failure::setup(lack)))
    }
}
