//! `--diff`: two listings of each function side by side, one source line at a time.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use ingot_db::{Body, Listing};
use serde::Serialize;
use serde_json::json;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{Source, shown};
use crate::console::Console;

const WIDEST_COLUMN: usize = 60;

/// One function on one side.
struct Code<'a> {
    listing: &'a Listing,
    body: &'a Body,
    /// Each line's instructions: as they are shown, and as they are compared, without the numbers of labels.
    lines: BTreeMap<u32, (Vec<String>, Vec<String>)>,
}

#[derive(Serialize)]
struct Line {
    left_line: Option<u32>,
    right_line: Option<u32>,
    source: String,
    rows: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    left: Option<String>,
    right: Option<String>,
    same: bool,
}

impl<'a> Code<'a> {
    fn new(listing: &'a Listing) -> Option<Self> {
        let (body, mut lines) = (listing.body.as_ref().ok()?, BTreeMap::<_, (Vec<_>, Vec<_>)>::new());
        let labels = body.labels();
        for instruction in shown(body) {
            let (text, (texts, keys)) = (labels.text(instruction), lines.entry(instruction.line).or_default());
            let is_jump = instruction.jump.is_some();
            keys.push(text.trim_end_matches(|c: char| is_jump && c.is_ascii_digit()).to_owned());
            texts.push(labels.before(instruction).map(|label| label + ": ").unwrap_or_default() + &text);
        }
        Some(Self { listing, body, lines })
    }

    fn size(&self) -> String {
        format!("{} instructions, {} bytes", shown(self.body).count() - 1, self.body.code.len())
    }

    /// From its first line to its last.
    fn span(&self) -> Vec<u32> {
        let mut lines = self.lines.keys().copied().filter(|&line| line != 0);
        lines.next().map(|first| (first..=lines.next_back().unwrap_or(first)).collect()).unwrap_or_default()
    }
}

/// Each column has a title and its functions.
pub(super) fn print(columns: &[(String, Vec<Listing>); 2], as_json: bool, console: &mut Console) {
    let titles = [&columns[0].0, &columns[1].0];
    let (pairs, mut differing) = (pair(&columns[0].1, &columns[1].1), 0);
    for sides in &pairs {
        let name = &sides.iter().flatten().next().expect("a pair has a side").listing.name;
        let lines = compare(sides);
        let is_same = lines.iter().flat_map(|line| &line.rows).all(|row| row.same)
            && matches!(sides, [Some(left), Some(right)] if shown(left.body).map(|it| it.size).eq(shown(right.body).map(|it| it.size)));
        differing += usize::from(!is_same);
        if as_json {
            let [left, right] = [0, 1].map(|index| {
                let Code { listing: Listing { name, compiler, target, .. }, body, .. } = sides[index].as_ref()?;
                let (title, target, bytes) = (titles[index], target.to_string(), body.code.len());
                Some(json!({"title": title, "name": name, "compiler": compiler, "target": target, "bytes": bytes}))
            });
            console.print(json!({"name": name, "same": is_same, "left": left, "right": right, "lines": lines}));
        } else if !is_same {
            console.print(name);
            let [left, right] =
                [0, 1].map(|at| format!("{}: {}", titles[at], sides[at].as_ref().map_or("none".into(), Code::size)));
            print_lines(&left, &right, &lines, console);
        }
    }
    if !as_json {
        console.print(format_args!(
            "{differing} of {} functions differ between {} and {}",
            pairs.len(),
            titles[0],
            titles[1]
        ));
    }
}

fn print_lines(left: &str, right: &str, lines: &[Line], console: &mut Console) {
    let widths = lines.iter().flat_map(|line| &line.rows).filter_map(|row| Some(row.left.as_ref()?.chars().count()));
    let width = widths.filter(|&width| width <= WIDEST_COLUMN).chain([left.len()]).max().unwrap_or_default();
    console.print(format_args!("{:9}{left:width$}   {right}", ""));
    for line in lines {
        let number = line.right_line.or(line.left_line).unwrap_or_default();
        console.print(format_args!("{number:>5}  {}", line.source));
        for Row { left, right, same } in &line.rows {
            let sign = match (left, right) {
                (_, None) => '<',
                (None, _) => '>',
                _ if *same => ' ',
                _ => '|',
            };
            let [left, right] = [left, right].map(|text| text.as_deref().unwrap_or_default());
            console.print(format!("{:9}{left:width$} {sign} {right}", "").trim_end());
        }
    }
    console.print("");
}

/// By name. gc's code for an instance is in the function for its shape, if there is one of the same type.
fn pair<'a>(left: &'a [Listing], right: &'a [Listing]) -> Vec<[Option<Code<'a>>; 2]> {
    let keyed = |listings: &'a [Listing]| {
        let key = |listing: &Listing| listing.name.replace("go.shape.", "");
        let shapes: BTreeSet<String> = listings.iter().filter(|it| it.name.contains("go.shape.")).map(key).collect();
        let codes = listings.iter().filter(move |listing| !shapes.contains(&listing.name)).filter_map(Code::new);
        codes.map(move |code| (key(code.listing), code))
    };
    let (mut pairs, mut unpaired) = (Vec::new(), BTreeMap::<String, VecDeque<usize>>::new());
    for (key, code) in keyed(left) {
        unpaired.entry(key).or_default().push_back(pairs.len());
        pairs.push([Some(code), None]);
    }
    for (key, code) in keyed(right) {
        match unpaired.get_mut(&key).and_then(VecDeque::pop_front) {
            Some(index) => pairs[index][1] = Some(code),
            None => pairs.push([None, Some(code)]),
        }
    }
    pairs
}

/// The places of two lists side by side, each with whether the two items are equal.
fn align(left: &[String], right: &[String]) -> Vec<(Option<usize>, Option<usize>, bool)> {
    let mut rows = Vec::new();
    for (tag, old, new) in capture_diff_slices(Algorithm::Myers, left, right).iter().map(|step| step.as_tag_tuple()) {
        let row = |at| (old.clone().nth(at), new.clone().nth(at), tag == DiffTag::Equal);
        rows.extend((0..old.len().max(new.len())).map(row));
    }
    rows
}

fn compare(sides: &[Option<Code>; 2]) -> Vec<Line> {
    let sources = sides.each_ref().map(|side| Source::new(side.as_ref().map_or(&[], |code| &code.listing.source)));
    let numbers: Vec<[Option<u32>; 2]> = match sides {
        // An edit has moved the lines, so their text says which belong together.
        [Some(left), Some(right)] if left.listing.source != right.listing.source => {
            let spans = [left.span(), right.span()];
            let [old, new] =
                [0, 1].map(|at| spans[at].iter().map(|&it| sources[at].line(it).trim().into()).collect::<Vec<_>>());
            let moved = align(&old, &new)
                .into_iter()
                .map(|(old, new, _)| [old.map(|at| spans[0][at]), new.map(|at| spans[1][at])]);
            moved.chain([[Some(0); 2]]).collect()
        }
        _ => {
            let all: BTreeSet<u32> = sides.iter().flatten().flat_map(|code| code.lines.keys().copied()).collect();
            all.into_iter().map(|line| sides.each_ref().map(|side| side.as_ref().map(|_| line))).collect()
        }
    };
    let none = Default::default();
    let describe = |numbers: [Option<u32>; 2]| {
        let [left, right] =
            [0, 1].map(|at| numbers[at].and_then(|it| sides[at].as_ref()?.lines.get(&it)).unwrap_or(&none));
        let row = |(old, new, same): (Option<usize>, Option<usize>, bool)| Row {
            left: old.map(|at| left.0[at].clone()),
            right: new.map(|at| right.0[at].clone()),
            same,
        };
        let source = [1, 0].into_iter().find_map(|at| Some(sources[at].line(numbers[at]?).trim().to_owned()))?;
        let rows: Vec<Row> = align(&left.1, &right.1).into_iter().map(row).collect();
        (!rows.is_empty()).then_some(Line { left_line: numbers[0], right_line: numbers[1], source, rows })
    };
    numbers.into_iter().filter_map(describe).collect()
}
