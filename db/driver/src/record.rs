//! The tasks of one package: what each read, and what it made.

use std::sync::OnceLock;

use ingot_link::resident;
use ingot_queries::facts::{Fact, Task};
use ingot_queries::readings::Reading;
use ingot_toolchain::Key;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use ustr::Ustr;

/// A version is the key that a package had when something in it was last worked on. While that stays, so do the facts
/// that the work decided.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    /// Of the facts that no task decides.
    pub outline_version: Option<Key>,
    witnesses: Vec<Witness>,
    /// By the numbers that the pieces know them by.
    tasks: Vec<Option<Done>>,
    #[serde(skip)]
    lookup: OnceLock<Lookup>,
}

/// A fact as some task saw it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Witness {
    pub reading: Reading,
    pub digest: Key,
    /// Of the task that decides it, when it had that digest.
    pub version: Key,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Done {
    pub task: Task,
    pub version: Key,
    /// The numbers of witnesses, sorted.
    pub reads: Box<[u32]>,
    pub pieces: Box<[[u8; resident::Key::BYTES]]>,
    /// The names of its escape summaries.
    pub summaries: Box<[u128]>,
    pub declared: Option<Declared>,
}

/// What the work on the rest of a package needs to know of a declaration.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Declared {
    pub source: Key,
    /// Of its text.
    pub size: usize,
    pub local_types: u32,
    /// Those that it uses, unless the checks of the package must know more than that.
    pub imports: Option<Box<[u32]>>,
}

#[derive(Clone, Default)]
struct Lookup {
    tasks: FxHashMap<Task, u32>,
    vacant: Vec<u32>,
    witnesses: FxHashMap<Reading, u32>,
    by_package: FxHashMap<Ustr, Vec<u32>>,
    /// By their package, and the task there that decides them.
    by_task: FxHashMap<(Ustr, Option<Task>), Vec<u32>>,
    /// By witness. A task may have stopped reading it.
    readers: Vec<Vec<u32>>,
}

impl Lookup {
    fn add_witness(&mut self, reading @ (package, fact): Reading) {
        let number = self.readers.len() as u32;
        self.witnesses.insert(reading, number);
        self.by_package.entry(package).or_default().push(number);
        self.by_task.entry((package, fact.and_then(Fact::task))).or_default().push(number);
        self.readers.push(Vec::new());
    }
}

impl Done {
    pub(crate) fn keys(&self) -> impl Iterator<Item = resident::Key> {
        self.pieces.iter().map(|bytes| resident::Key::at(bytes))
    }
}

impl Record {
    fn lookup(&self) -> &Lookup {
        self.lookup.get_or_init(|| {
            let mut lookup = Lookup::default();
            for witness in &self.witnesses {
                lookup.add_witness(witness.reading);
            }
            for (number, done) in (0..).zip(&self.tasks) {
                let Some(done) = done else {
                    lookup.vacant.push(number);
                    continue;
                };
                lookup.tasks.insert(done.task, number);
                for &read in &done.reads {
                    lookup.readers[read as usize].push(number);
                }
            }
            lookup
        })
    }

    fn parts(&mut self) -> (&mut Vec<Witness>, &mut Vec<Option<Done>>, &mut Lookup) {
        self.lookup();
        (&mut self.witnesses, &mut self.tasks, self.lookup.get_mut().expect("it has just been made"))
    }

    pub(crate) fn number(&self, task: Task) -> Option<u32> {
        self.lookup().tasks.get(&task).copied()
    }

    pub(crate) fn numbered(&self, number: u32) -> Option<&Done> {
        self.tasks.get(number as usize)?.as_ref()
    }

    pub(crate) fn done(&self, task: Task) -> Option<&Done> {
        self.numbered(self.number(task)?)
    }

    pub(crate) fn tasks(&self) -> impl Iterator<Item = (u32, &Done)> {
        (0..).zip(&self.tasks).filter_map(|(number, done)| Some((number, done.as_ref()?)))
    }

    pub(crate) fn witness(&self, number: u32) -> &Witness {
        &self.witnesses[number as usize]
    }

    /// The packages that it has witnesses of.
    pub(crate) fn packages(&self) -> impl Iterator<Item = Ustr> {
        self.lookup().by_package.keys().copied()
    }

    pub(crate) fn witnesses_of(&self, package: Ustr) -> &[u32] {
        self.lookup().by_package.get(&package).map_or(&[], Vec::as_slice)
    }

    /// Those whose facts this task of a package decides. `None` gives the rest.
    pub(crate) fn decided_by(&self, package: Ustr, task: Option<Task>) -> &[u32] {
        self.lookup().by_task.get(&(package, task)).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn readers(&self, witness: u32) -> impl Iterator<Item = Task> {
        let all = self.lookup().readers[witness as usize].iter().filter_map(|&number| self.numbered(number));
        all.filter(move |done| done.reads.binary_search(&witness).is_ok()).map(|done| done.task)
    }

    /// Adds it, or brings it up to date. Gives its number.
    pub(crate) fn note(&mut self, witness: Witness) -> u32 {
        let (witnesses, _, lookup) = self.parts();
        if let Some(&number) = lookup.witnesses.get(&witness.reading) {
            witnesses[number as usize] = witness;
            return number;
        }
        lookup.add_witness(witness.reading);
        witnesses.push(witness);
        witnesses.len() as u32 - 1
    }

    /// Gives its number, and what it takes the place of.
    pub(crate) fn insert(&mut self, done: Done) -> (u32, Option<Done>) {
        let (_, tasks, lookup) = self.parts();
        let number =
            *lookup.tasks.entry(done.task).or_insert_with(|| lookup.vacant.pop().unwrap_or(tasks.len() as u32));
        tasks.resize(tasks.len().max(number as usize + 1), None);
        let old = &mut tasks[number as usize];
        for read in
            done.reads.iter().filter(|read| old.as_ref().is_none_or(|old| old.reads.binary_search(read).is_err()))
        {
            lookup.readers[*read as usize].push(number);
        }
        (number, old.replace(done))
    }

    pub(crate) fn remove(&mut self, task: Task) -> Option<(u32, Done)> {
        let (_, tasks, lookup) = self.parts();
        let number = lookup.tasks.remove(&task)?;
        lookup.vacant.push(number);
        Some((number, tasks[number as usize].take()?))
    }

    /// Drops the witnesses that no task reads any more.
    pub(crate) fn compact(&mut self) {
        let mut is_read = vec![false; self.witnesses.len()];
        for &read in self.tasks.iter().flatten().flat_map(|done| &done.reads) {
            is_read[read as usize] = true;
        }
        let count_before =
            |total: &mut u32, &is_read: &bool| Some(std::mem::replace(total, *total + u32::from(is_read)));
        let numbers: Vec<u32> = is_read.iter().scan(0, count_before).collect();
        for read in self.tasks.iter_mut().flatten().flat_map(|done| &mut done.reads) {
            *read = numbers[*read as usize];
        }
        let mut is_read = is_read.into_iter();
        self.witnesses.retain(|_| is_read.next() == Some(true));
        self.lookup = OnceLock::new();
    }
}
