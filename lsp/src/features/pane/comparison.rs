//! Two listings of a declaration in columns, in the order of the source.

use std::collections::BTreeMap;

use ingot_db::Instruction;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{Kind, WIDEST_COLUMN, Writer, labelled, summary};
use crate::markup::on_one_line;
use crate::memory::Function;
use crate::view::View;

/// An instruction, with its text.
type Cell<'a> = (String, &'a Instruction);

/// The cells of one row, and whether they differ.
type Pair<'a> = ([Option<&'a Cell<'a>>; 2], bool);

/// Code for two targets or of two compilers has little in common, and stands side by side as it comes.
fn align<'a>([left, right]: &'a [Vec<Cell>; 2], is_history: bool) -> Vec<Pair<'a>> {
    let rows = |old: &'a [Cell], new: &'a [Cell], differs| {
        (0..old.len().max(new.len())).map(move |at| ([old.get(at), new.get(at)], differs))
    };
    if !is_history {
        return rows(left, right, false).collect();
    }
    // Where a jump goes changes with any code between.
    let key = |(_, it): &'a Cell| it.text.rsplit_once(' ').filter(|_| it.jump.is_some()).map_or(&*it.text, |it| it.0);
    let [old, new] = [left, right].map(|cells| cells.iter().map(key).collect::<Vec<_>>());
    let steps = capture_diff_slices(Algorithm::Myers, &old, &new).into_iter().map(|step| step.as_tag_tuple());
    steps.flat_map(|(tag, old, new)| rows(&left[old], &right[new], tag != DiffTag::Equal)).collect()
}

impl Writer<'_> {
    /// Functions are paired by name, so gc's shapes stand apart from ingot's instances.
    pub(super) fn comparison(&mut self, views: [&View; 2]) {
        let (mut names, is_history) = (Vec::<&str>::new(), views.iter().any(|view| view.title.is_some()));
        for function in views.iter().flat_map(|view| &view.code.functions) {
            names.extend((!names.contains(&&*function.name)).then_some(&*function.name));
        }
        for name in names {
            let functions = views.map(|view| view.code.functions.iter().find(|function| function.name == name));
            let mut by_line: BTreeMap<u32, [Vec<Cell>; 2]> = BTreeMap::new();
            for (side, Function { body, .. }) in (0..2).filter_map(|side| Some((side, functions[side]?))) {
                let labels = body.labels();
                for it in body.instructions.iter().filter(|it| it.size > 0) {
                    by_line.entry(views[side].present_line(it.line)).or_default()[side]
                        .push((labelled(&labels, it), it));
                }
            }
            let summaries = [0, 1].map(|side| summary(views[side], functions[side]));
            let widths = by_line.values().flat_map(|sides| &sides[0]).map(|cell| cell.0.chars().count());
            let width = widths.max().unwrap_or(0).min(WIDEST_COLUMN).max(summaries[0].len());
            self.title(name);
            self.row(Kind::Title, &format!("      {:width$} | {}", summaries[0], summaries[1]), None);
            let shares =
                (0..2).find_map(|side| views[side].shares(functions[side]?).filter(|it| it.warning().is_none()));
            for (&line, sides) in &by_line {
                self.source(self.lines.text(line), line, shares.and_then(|it| it.lines.get(&line)).copied());
                for ([left, right], differs) in align(sides, is_history) {
                    if left.is_some_and(|cell| cell.0.chars().count() > width) && right.is_some() {
                        self.pair(views, ([left, None], differs), width, line);
                        self.pair(views, ([None, right], differs), width, line);
                    } else {
                        self.pair(views, ([left, right], differs), width, line);
                    }
                }
            }
        }
    }

    fn pair(&mut self, views: [&View; 2], (cells, differs): Pair, width: usize, line: u32) {
        let [left, right] = cells.map(|cell| cell.map_or("", |cell| &cell.0));
        let start = on_one_line(&format!("{:>5} {left:width$} |", if differs { "*" } else { "" }));
        let (split, instructions) = (self.lines.width(&start), cells.map(|cell| cell.map(|cell| cell.1)));
        let rules = [0, 1].map(|side| self.cite(views[side], instructions[side]));
        let meanings = [0, 1].map(|side| self.explain(views[side], instructions[side]));
        let row = self.row(Kind::Instruction, &format!("{start} {right}"), Some(line));
        (row.split, row.rules, row.meanings, row.changed) = (Some(split), rules.into(), meanings.into(), differs);
    }
}
