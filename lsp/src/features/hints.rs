//! Inlay hints: each line's instructions, and marks for checks, allocations and calls, and its share of the profile.

use std::collections::BTreeMap;

use ingot_db::tuning::{Fit, Share, Shares, with_short_paths};
use ingot_db::{Compiler, MarkKind, RemarkKind, Result};
use tower_lsp::lsp_types::{InlayHint, InlayHintLabel, InlayHintTooltip, Range};

use crate::context::{Context, Document};
use crate::markup::on_one_line;
use crate::view::{Depth, Lack, View};

/// In characters. The tooltip has the rest.
const WIDEST_LABEL: usize = 64;

/// A line with less of the profile gets no hint.
const LEAST_SHARE: f64 = 0.005;

/// A label and a tooltip, on a line of the present text.
type Hint = (u32, String, Option<String>);

pub(crate) fn within(cx: &Context, document: &Document, range: Range) -> Result<Vec<InlayHint>> {
    let (settings, lines) = (&cx.session.settings, cx.lines(document));
    if !settings.instruction_hints && !settings.mark_hints && cx.session.profile.samples.is_none() {
        return Ok(Vec::new());
    }
    let [first, last] = [range.start, range.end].map(|position| lines.line_at(lines.offset(position)));
    let sides = cx.sides(&cx.units(&document.path)?);
    let depth = if settings.mark_hints { Depth::Reasons } else { Depth::Code };
    let mut hints: Vec<Hint> = Vec::new();
    let declarations = cx.db.declarations(&document.path);
    for declaration in declarations.iter().filter(|it| *it.lines.start() <= last && first <= *it.lines.end()) {
        for side in &sides {
            let view = View::new(cx, document, declaration, side, depth);
            let mut own = Vec::new();
            if view.lack == Some(Lack::NoInstance) && !view.is_stale {
                own.push((*declaration.lines.start(), "no instance".into(), view.warning()));
            }
            own.extend(shares(&view));
            own.extend((settings.mark_hints && !view.is_stale).then(|| marks(&view)).into_iter().flatten());
            own.extend(settings.instruction_hints.then(|| instructions(&view)).into_iter().flatten());
            let is_labelled = sides.len() > 1 || side.compiler == Compiler::Gc;
            let whose = if is_labelled { format!("{}: ", side.label()) } else { String::new() };
            hints.extend(own.into_iter().map(|(line, label, tooltip)| (line, format!("{whose}{label}"), tooltip)));
        }
    }
    hints.retain(|hint| (first..=last).contains(&hint.0));
    hints.sort_by_key(|hint| hint.0);
    let convert = |(line, label, tooltip): Hint| InlayHint {
        position: lines.position(lines.end(line)),
        label: InlayHintLabel::String(on_one_line(&label)),
        kind: None,
        text_edits: None,
        tooltip: tooltip.map(InlayHintTooltip::String),
        padding_left: Some(true),
        padding_right: Some(true),
        data: None,
    };
    Ok(hints.into_iter().map(convert).collect())
}

fn shares(view: &View) -> Vec<Hint> {
    let mut by_line: BTreeMap<u32, (f64, Option<&Shares>)> = BTreeMap::new();
    for shares in view.code.functions.iter().filter_map(|function| view.shares(function)) {
        for (&line, share) in &shares.lines {
            let (sum, doubted) = by_line.entry(line).or_default();
            (*sum, *doubted) = (*sum + share.0, doubted.or(shares.warning().map(|_| shares)));
        }
    }
    let last = view.code.first_line + view.code.source.lines().count() as u32;
    by_line.retain(|line, it| it.0 >= LEAST_SHARE && (view.code.first_line..last).contains(line));
    let hint = |(line, (sum, doubted)): (u32, (f64, Option<&Shares>))| {
        let doubt =
            doubted.map_or("", |it| if it.fit == Fit::OtherCode { " (of other code)" } else { " (before an edit)" });
        let tooltip = doubted.and_then(|it| it.warning()).unwrap_or("of the profile, with what the line calls");
        (line, format!("◔ {}{doubt}", Share(sum)), Some(tooltip.into()))
    };
    by_line.into_iter().map(hint).collect()
}

/// Of several instances or closures on one line, the first.
fn instructions(view: &View) -> Vec<Hint> {
    let mut by_line: BTreeMap<u32, Vec<Vec<String>>> = BTreeMap::new();
    for function in &view.code.functions {
        let (labels, mut own) = (function.body.labels(), BTreeMap::<u32, Vec<String>>::new());
        for instruction in function.body.instructions.iter().filter(|instruction| instruction.size > 0) {
            own.entry(view.present_line(instruction.line))
                .or_default()
                .push(with_short_paths(&labels.text(instruction)).into());
        }
        own.into_iter().for_each(|(line, texts)| by_line.entry(line).or_default().push(texts));
    }
    let hint = |(line, functions): (u32, Vec<Vec<String>>)| {
        let (texts, mut width) = (&functions[0], 0);
        let fits = |text: &&String| {
            width += text.len() + 2;
            width <= WIDEST_LABEL
        };
        let shown = texts.iter().take_while(fits).count().max(1);
        let mut label = format!("{}{}", if view.is_stale { "stale: " } else { "" }, texts[..shown].join("; "));
        if shown < texts.len() {
            label += &format!("; +{}", texts.len() - shown);
        }
        if functions.len() > 1 {
            label += &format!(" (1 of {} functions)", functions.len());
        }
        (line, label, (shown < texts.len()).then(|| texts.join("\n")))
    };
    by_line.into_iter().map(hint).collect()
}

fn marks(view: &View) -> Vec<Hint> {
    let mut groups: BTreeMap<(u32, &str), Vec<String>> = BTreeMap::new();
    let mut add = |line, name, message: &String, reasons: &[String]| {
        groups.entry((line, name)).or_default().push([std::slice::from_ref(message), reasons].concat().join("\n  "))
    };
    for body in view.code.functions.iter().map(|function| &function.body) {
        for mark in &body.marks {
            let name = match mark.kind {
                MarkKind::BoundsCheck => "bounds check",
                MarkKind::Allocation => "allocation",
                MarkKind::Call => "call",
                MarkKind::Spill => continue,
            };
            add(mark.line, name, &mark.message, &mark.reasons);
        }
        let nil_checks = body.remarks().iter().filter(|it| it.kind == RemarkKind::NilCheck);
        nil_checks.for_each(|it| add(it.line, "nil check", &it.message, &it.reasons));
    }
    let hint = |((line, name), mut reasons): ((u32, &str), Vec<String>)| {
        reasons.dedup();
        (line, format!("⚑ {name}"), Some(reasons.join("\n")))
    };
    // Most loops stay scalar, so only a hover says why.
    let loops = view.code.functions.iter().flat_map(|function| function.body.loops()).filter(|it| it.vectorized);
    let vectorized: BTreeMap<u32, &String> = loops.map(|it| (it.line, &it.message)).collect();
    let vectorized = vectorized.into_iter().map(|(line, message)| (line, "vectorized".into(), Some(message.clone())));
    groups.into_iter().map(hint).chain(vectorized).collect()
}
