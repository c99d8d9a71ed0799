//! A listing as rows for people to read. The command, the page and the editor's pane all show these.

mod arrows;

use ingot_toolchain::Result;
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::cycles::Estimate;
use crate::flow::{Cost, Flow, MachineLoop, Trip};
use crate::listing::{Body, Instruction, Labels};
use crate::samples::{Share, Shares};

/// `None` if no estimate is to be had, or not yet.
pub type Estimator<'a> = &'a dyn Fn(&Trip) -> Option<Result<Estimate>>;

pub enum Row<'a> {
    /// Of a loop, or of cold code.
    Heading(String),
    /// The source line of the instructions below. Only its first row has its share.
    Source { line: u32, share: Option<Share> },
    Instruction {
        instruction: &'a Instruction,
        share: Option<Share>,
        /// Of one width in all rows.
        arrows: String,
        comment: String,
    },
}

/// What a loop costs, as `ingot asm --loops --json` prints it.
#[derive(Serialize)]
#[non_exhaustive]
pub struct LoopCost {
    /// The offset at which a trip starts.
    pub header: u32,
    /// That of the loop around it.
    pub outer: Option<u32>,
    pub lines: [u32; 2],
    pub vector: bool,
    #[serde(flatten)]
    pub cost: Cost,
    pub cycles: Option<f64>,
    pub cpu: Option<String>,
    /// Why there are no cycles, if the simulator has failed.
    pub cycles_error: Option<String>,
    pub share: Option<Share>,
}

pub struct Sheet<'a> {
    pub rows: Vec<Row<'a>>,
    /// Empty unless the sheet is by loops.
    pub loops: Vec<LoopCost>,
}

struct Writer<'a, 'b> {
    body: &'a Body,
    shares: Option<&'b Shares>,
    rows: Vec<Row<'a>>,
    last: Option<&'a Instruction>,
    lines_shown: FxHashSet<u32>,
}

impl<'a> Sheet<'a> {
    /// In the order of the code.
    pub fn plain(body: &'a Body, shares: Option<&Shares>) -> Self {
        let mut writer = Writer::new(body, shares);
        body.instructions.iter().filter(|it| !it.is_bookkeeping()).for_each(|it| writer.add(it, String::new(), None));
        Self { rows: writer.rows, loops: Vec::new() }
    }

    /// The hot code with arrows for its jumps and a heading for each loop, and then the cold code.
    pub fn by_loops(body: &'a Body, arch: &'static str, shares: Option<&Shares>, estimator: Estimator) -> Self {
        let (flow, labels, mut writer) = (Flow::new(body), body.labels(), Writer::new(body, shares));
        let loops: Vec<LoopCost> = flow.loops.iter().map(|it| measure(&flow, it, arch, shares, estimator)).collect();
        let (hot, mut cold): (Vec<usize>, Vec<usize>) =
            (0..flow.instructions.len()).partition(|&it| flow.cold(it).is_none());
        let row_of = |place: usize| hot.binary_search(&place).ok();
        // A jump to padding arrives at what follows that.
        let arrival = |to: usize| {
            (to..flow.instructions.len()).find(|&it| row_of(it).is_some() || !flow.instructions[it].is_padding())
        };
        let jumps =
            hot.iter().zip(0..).filter_map(|(&from, row)| Some((row, row_of(arrival(flow.destination(from)?)?)?)));
        let arrows = arrows::draw(hot.len(), jumps.collect());
        let blank = " ".repeat(arrows.first().map_or(0, |row| row.chars().count()));

        let mut headings = flow.loops.iter().map(|it| flow.places_in(it).next()).zip(&loops).peekable();
        let mut was_in_loop = false;
        for (&place, arrows) in hot.iter().zip(arrows) {
            let rows_before = writer.rows.len();
            while let Some((_, each)) = headings.next_if(|(first, _)| *first <= Some(place)) {
                each.headings(&labels).into_iter().for_each(|text| writer.heading(text));
            }
            let is_in_loop = flow.is_in_loop(place);
            if std::mem::replace(&mut was_in_loop, is_in_loop) != is_in_loop && writer.rows.len() == rows_before {
                writer.heading(if is_in_loop { "in a loop again" } else { "outside loops" }.into());
            }
            let guarded = flow.guarded(place).map(|cold| format!("to {}", cold.words()));
            writer.add(flow.instructions[place], arrows, guarded);
        }
        cold.sort_by_key(|&place| flow.cold(place));
        for run in cold.chunk_by(|&a, &b| flow.cold(a) == flow.cold(b)) {
            writer.heading(format!("cold: {}", flow.cold(run[0]).map_or("", |cold| cold.words())));
            run.iter().for_each(|&place| writer.add(flow.instructions[place], blank.clone(), None));
        }
        Self { rows: writer.rows, loops }
    }
}

fn measure(
    flow: &Flow,
    own: &MachineLoop,
    arch: &'static str,
    shares: Option<&Shares>,
    estimator: Estimator,
) -> LoopCost {
    let ((cost, trip), all) = (flow.cost(own, arch), || flow.places_in(own).map(|place| flow.instructions[place]));
    let lines = || all().map(|it| it.line).filter(|&line| line != 0);
    let (estimate, header) =
        (own.is_innermost.then(|| estimator(&trip)).flatten(), |it| flow.instructions[flow.header(it)].offset);
    let share =
        |shares: &Shares| Share(all().filter_map(|it| shares.instructions.get(&it.offset)).map(|it| it.0).sum());
    LoopCost {
        header: header(own),
        outer: own.outer.map(|outer| header(&flow.loops[outer])),
        lines: [lines().min(), lines().max()].map(Option::unwrap_or_default),
        vector: own.is_innermost && all().any(|it| flow.body.note(it).is_some_and(|note| note.is_vector)),
        cost,
        cycles: estimate.iter().flatten().map(|it| it.cycles).next(),
        cpu: estimate.iter().flatten().map(|it| it.cpu.clone()).next(),
        cycles_error: estimate.and_then(Result::err).map(|failure| failure.message),
        share: shares.map(share).filter(|share| share.0 > 0.0),
    }
}

impl LoopCost {
    fn headings(&self, labels: &Labels) -> Vec<String> {
        let name = |offset: u32| labels.name(offset).unwrap_or_else(|| format!("{offset:04x}"));
        let mut title = format!("{}loop {}", if self.vector { "vector " } else { "" }, name(self.header));
        title.extend(self.outer.map(|outer| format!(" in {}", name(outer))));
        title += &match self.lines {
            [first, last] if first == last => format!(", line {first}"),
            [first, last] => format!(", lines {first} to {last}"),
        };
        title.extend(self.share.map(|share| format!(": {share} of the profile")));
        let besides = if self.cost.calls.1 > 0 { ", besides its calls" } else { "" };
        let cycles = self
            .cycles
            .zip(self.cpu.as_ref())
            .map(|(cycles, cpu)| format!("  about {cycles:.1} cycles on {cpu}{besides}"));
        let error = self.cycles_error.as_ref().map(|error| format!("  no cycles: {error}"));
        [title, format!("  a trip: {}", self.cost)].into_iter().chain(cycles).chain(error).collect()
    }
}

impl<'a, 'b> Writer<'a, 'b> {
    fn new(body: &'a Body, shares: Option<&'b Shares>) -> Self {
        Self { body, shares, rows: Vec::new(), last: None, lines_shown: FxHashSet::default() }
    }

    fn heading(&mut self, text: String) {
        self.rows.push(Row::Heading(text));
        self.last = None;
    }

    fn add(&mut self, instruction: &'a Instruction, arrows: String, remark: Option<String>) {
        let (line, last) = (instruction.line, self.last.replace(instruction).filter(|it| it.line == instruction.line));
        if last.is_none() {
            let share = self.shares.and_then(|it| it.lines.get(&line)).filter(|_| self.lines_shown.insert(line));
            self.rows.push(Row::Source { line, share: share.copied() });
        }
        let callees =
            |it: &'a Instruction| it.inlined.iter().filter(|_| !it.is_padding()).map(|origin| &origin.function);
        let origin = instruction
            .origin()
            .filter(|_| !instruction.is_padding())
            .filter(|_| last.is_none_or(|last| !callees(last).eq(callees(instruction))));
        let names = self.body.names(instruction).map(str::to_owned);
        let comment =
            [names, remark, origin.map(|it| format!("in {it}"))].into_iter().flatten().collect::<Vec<_>>().join("; ");
        let share =
            self.shares.filter(|_| instruction.size > 0).and_then(|it| it.instructions.get(&instruction.offset));
        self.rows.push(Row::Instruction { instruction, share: share.copied(), arrows, comment });
    }
}
