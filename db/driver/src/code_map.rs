//! What a test's executable is made of, and which of that a run of it can have depended on.
//!
//! A run depends on the functions that it entered, with all that is inlined in them, and on whatever these and the
//! program's start refer to, in turn. A function that it did not enter leads no further.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use ingot_link::resident::{Linker, Piece, Platform};
use ingot_queries::inputs::Db;
use ingot_queries::treatment::{EARLY_READ, MARKS, READERS, mark_of};
use ingot_ssa::Symbol;
use ingot_toolchain::Key;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// What tells a program of files and lines.
const POSITIONS: &[&str] = &[
    "runtime.Caller",
    "runtime.CallersFrames",
    "runtime.(*Frames).Next",
    "runtime.FuncForPC",
    "runtime.(*Func).FileLine",
    "runtime.Stack",
    "runtime.StartTrace",
];
/// What `syscall` calls before it starts a program.
const PROCESSES: &[&str] = &["syscall.runtime_BeforeFork", "syscall.runtime_BeforeExec"];

#[derive(Serialize, Deserialize)]
struct Node<'a> {
    id: u64,
    name: &'a str,
    is_function: bool,
    /// Digests, without its lines and with them.
    content: [u64; 2],
    /// Where it notes that it has run, if it does.
    mark: Option<u32>,
    targets: Vec<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct CodeMap<'a> {
    /// Of the values that the linker gives to variables, and of the order of initialization.
    settings: Key,
    /// How many of the first nodes the program starts from.
    roots: usize,
    #[serde(borrow)]
    nodes: Vec<Node<'a>>,
}

/// All that one run can have depended on.
#[derive(Serialize, Deserialize)]
pub struct Footprint {
    settings: Key,
    /// Sorted.
    marks: Vec<u32>,
    /// By node, sorted.
    digests: Vec<(u64, u64)>,
    /// The function that asked for positions, or else an empty name if they are printed.
    positions: Option<String>,
    /// What the run did that no record follows. It continues a sentence.
    doubt: Option<String>,
}

impl<'a> CodeMap<'a> {
    /// Of what a run writes of its marks.
    pub const MARKS_SIZE: usize = ingot_queries::treatment::MARKS_SIZE as usize;

    /// Where a build leaves the map of an executable.
    pub fn path(executable: &Path) -> PathBuf {
        executable.with_added_extension("map")
    }

    pub(crate) fn of(db: &dyn Db, linker: &'a Linker, platform: &Platform, settings: Key) -> Self {
        let (live, roots) = linker.live();
        let id = |piece: &Piece| xxh3_64(&piece.key().bytes());
        let order: Vec<u64> = live[..roots].iter().filter(|it| !it.name().is_empty()).map(|it| id(it)).collect();
        let pieces: Vec<&Piece> = live.into_iter().filter(|piece| !piece.is_place()).collect();
        let numbers: FxHashMap<_, u32> = pieces.iter().map(|piece| piece.key()).zip(0..).collect();
        let table = platform.key(Symbol::variable(MARKS));
        let node = |piece: &&'a Piece| {
            let (mut targets, mut placed, mut mark) = (Vec::new(), xxh3_64(piece.bytes()), None);
            for (key, _) in piece.targets() {
                match numbers.get(&key) {
                    Some(&number) => targets.push(number),
                    None => {
                        let anchor = linker.piece(key).filter(|it| it.is_place());
                        placed = anchor.map_or(placed, |anchor| xxh3_64_with_seed(anchor.bytes(), placed));
                    }
                }
                mark = mark.or((key == table && piece.is_function()).then(|| mark_of(piece.name())));
            }
            let (name, content) =
                (str::from_utf8(piece.name()).unwrap_or_default(), [piece.digest_without_lines(), placed]);
            Node { id: id(piece), name, is_function: piece.is_function(), content, mark, targets }
        };
        let shares: Vec<_> = pieces.chunks(1024).collect();
        let nodes = db.map(&shares, |_, share| share.iter().map(node).collect::<Vec<_>>());
        Self { settings: Key::of(&(settings, order)), roots, nodes: nodes.into_iter().flatten().collect() }
    }

    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }

    /// The nodes that a run with these marks reaches, nearest first. Each has whether it may have run, and the nearest
    /// one with a name that leads to it.
    fn reached(&self, marks: &[u32]) -> Vec<(&Node<'a>, bool, &'a str)> {
        let has_run = |node: &Node| node.mark.map(|mark| marks.binary_search(&mark).is_ok());
        let entered = self.nodes.iter().enumerate().filter(|(_, node)| has_run(node) == Some(true)).map(|it| it.0);
        let mut pending: VecDeque<(usize, &str)> = entered.chain(0..self.roots).map(|number| (number, "")).collect();
        let (mut is_seen, mut reached) = (vec![false; self.nodes.len()], Vec::new());
        while let Some((number, user)) = pending.pop_front() {
            if !std::mem::replace(&mut is_seen[number], true) {
                let node = &self.nodes[number];
                let (counts, name) =
                    (has_run(node) != Some(false), if node.name.is_empty() { user } else { node.name });
                pending.extend(node.targets.iter().filter(|_| counts).map(|&target| (target as usize, name)));
                reached.push((node, counts, name));
            }
        }
        reached
    }

    /// The first function that may have run and that uses one of these. `testing` asks for positions in every run,
    /// but only to print them.
    fn user(&self, reached: &[(&Node<'a>, bool, &str)], wanted: &[&str]) -> Option<String> {
        let is_own = |name: &str| !["runtime", "testing"].iter().any(|package| is_in(package, name));
        let uses = |node: &Node| {
            let mut names = node.targets.iter().map(|&target| self.nodes[target as usize].name);
            names.any(|name| {
                name.strip_suffix("·f").map_or(node.is_function && wanted.contains(&name), |it| wanted.contains(&it))
            })
        };
        reached.iter().find(|(node, counts, _)| *counts && is_own(node.name) && uses(node)).map(|it| it.2.into())
    }

    /// `table` is what the run has written of its marks.
    pub fn footprint(&self, table: &[u8], prints_positions: bool) -> Footprint {
        let marks: Vec<u32> = (0..).zip(table).filter(|(_, byte)| **byte != 0).map(|it| it.0).collect();
        let reached = self.reached(&marks);
        let positions = self.user(&reached, POSITIONS).or(prints_positions.then(String::new));
        let mut digests: Vec<_> = reached.iter().filter_map(|it| digest(it, positions.is_some())).collect();
        digests.sort_unstable();
        let starts = self.user(&reached, PROCESSES).map(|name| format!("they start another program, in {name}"));
        let reads = || self.early_reader(&marks).map(|reader| format!("{reader} reads files before any log is kept"));
        Footprint { settings: self.settings, doubt: starts.or_else(reads), marks, digests, positions }
    }

    /// `testing` logs no reads until the tests start. What a `TestMain` reads later counts too, for lack of a way to tell.
    fn early_reader(&self, marks: &[u32]) -> Option<&'static str> {
        if marks.contains(&EARLY_READ) {
            return Some("an initializer");
        }
        let leads_on = |node: &&Node| {
            let has_run = node.mark.is_none_or(|mark| marks.binary_search(&mark).is_ok());
            (node.is_function && has_run || node.name.ends_with("·f")) && !is_in("testing", node.name)
        };
        let mut pending: Vec<&Node> = self.nodes.iter().filter(|node| node.name.ends_with(".TestMain")).collect();
        let mut is_seen = vec![false; self.nodes.len()];
        while let Some(node) = pending.pop() {
            if READERS.contains(&node.name) {
                return Some("TestMain");
            }
            let new = node.targets.iter().filter(|&&target| !std::mem::replace(&mut is_seen[target as usize], true));
            pending.extend(new.map(|&target| &self.nodes[target as usize]).filter(leads_on));
        }
        None
    }

    /// Why this executable might not do as the one did that left the footprint. It continues a sentence.
    pub fn difference(&self, old: &Footprint) -> Option<String> {
        if old.doubt.is_some() {
            return old.doubt.clone();
        }
        let (reached, mut count) = (self.reached(&old.marks), 0);
        for node in &reached {
            let Some((id, digest)) = digest(node, old.positions.is_some()) else { continue };
            count += 1;
            let name = node.2;
            match (old.digests.binary_search_by_key(&id, |it| it.0).map(|at| old.digests[at].1), &old.positions) {
                (Ok(before), _) if before == digest => {}
                (Err(_), _) => return Some(format!("{name} is new to them")),
                (_, None) => return Some(format!("{name} changed")),
                (_, Some(asker)) if asker.is_empty() => {
                    return Some(format!("{name} changed or moved, and lines are printed"));
                }
                (_, Some(asker)) => return Some(format!("{name} changed or moved, and {asker} asks for positions")),
            }
        }
        let is_same = count == old.digests.len() && self.settings == old.settings;
        (!is_same).then(|| "what they are linked with changed".into())
    }
}

/// The path of another package may start the same way, as `runtime.link/api` does.
fn is_in(package: &str, symbol: &str) -> bool {
    let rest = symbol.strip_prefix(package).and_then(|rest| rest.strip_prefix('.'));
    rest.is_some_and(|rest| !rest.chars().take_while(|&it| it != '[').any(|it| it == '/'))
}

/// A program can ask where a function stands without running it.
fn digest(&(node, counts, _): &(&Node, bool, &str), with_lines: bool) -> Option<(u64, u64)> {
    (counts || with_lines).then_some((node.id, node.content[usize::from(with_lines)]))
}
