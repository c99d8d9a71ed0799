//! A code lens above each function: its size, its frame and the state of its assertions. A benchmark gets more.

use std::collections::BTreeSet;

use ingot_db::tuning::{Fit, Share};
use ingot_db::{Compiler, Declaration, Result, Status};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tower_lsp::lsp_types::{CodeLens, Command, Range, Url};

use super::actions::open_listing;
use crate::benchmarks::is_benchmark;
use crate::commands::{COMPARE_BENCHMARK, PROFILE_BENCHMARK};
use crate::context::{Context, Document};
use crate::markup::as_message;
use crate::view::{Depth, Lack, View};

/// In a file with more functions, each is compiled only when the editor shows its lens.
const MOST_AT_ONCE: usize = 50;

/// What an unresolved lens is about. A name outlasts edits, where a line would not.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Subject {
    pub uri: Url,
    name: String,
    ordinal: u32,
}

pub(crate) fn all(cx: &Context, document: &Document) -> Result<Vec<CodeLens>> {
    let mut declarations = cx.db.declarations(&document.path);
    let has_closure = |it: &Declaration| document.text.get(it.bytes.clone()).is_some_and(|it| it.contains("func("));
    declarations.retain(|it| cx.session.settings.code_lens && (it.is_function || has_closure(it)));
    let lines = cx.lines(document);
    let lens = |declaration: &Declaration| -> Result<CodeLens> {
        let start = lines.position(declaration.bytes.start);
        let Declaration { name, ordinal, .. } = declaration.clone();
        Ok(CodeLens {
            range: Range::new(start, start),
            command: (declarations.len() <= MOST_AT_ONCE).then(|| command(cx, document, declaration)).transpose()?,
            data: serde_json::to_value(Subject { uri: document.uri.clone(), name, ordinal }).ok(),
        })
    };
    let mut lenses = Vec::new();
    for declaration in &declarations {
        let own = lens(declaration)?;
        let range = own.range;
        lenses.push(own);
        let more = is_benchmark(document, declaration).then(|| of_benchmark(cx, document, &declaration.name));
        lenses.extend(more.into_iter().flatten().map(|command| CodeLens { range, command: Some(command), data: None }));
    }
    Ok(lenses)
}

fn of_benchmark(cx: &Context, document: &Document, name: &str) -> Vec<Command> {
    let command = |title: &str, id: &str, against: Option<&str>| {
        let arguments = [json!(document.uri), json!(name)].into_iter().chain(against.map(|it| json!(it)));
        Command::new(title.into(), id.into(), Some(arguments.collect()))
    };
    let status = cx.session.benchmarks.get(&(document.path.clone(), name.into()));
    let all = [
        command("profile", PROFILE_BENCHMARK, None),
        command("compare with gc", COMPARE_BENCHMARK, Some("gc")),
        command("compare with HEAD", COMPARE_BENCHMARK, Some("HEAD")),
    ];
    all.into_iter()
        .chain(status.map(|it| Command::new(format!("{:.300}", as_message(it)), String::new(), None)))
        .collect()
}

/// `None` if the function is gone.
pub(crate) fn resolve(cx: &Context, document: &Document, subject: &Subject) -> Result<Option<Command>> {
    let mut declarations = cx.db.declarations(&document.path).into_iter();
    let found = declarations.find(|it| it.name == subject.name && it.ordinal == subject.ordinal);
    found.map(|declaration| command(cx, document, &declaration)).transpose()
}

fn command(cx: &Context, document: &Document, declaration: &Declaration) -> Result<Command> {
    let mut parts = Vec::new();
    for side in cx.sides(&cx.units(&document.path)?) {
        parts.push(format!("{}: {}", side.label(), measure(&View::new(cx, document, declaration, &side, Depth::Code))));
    }
    let outcome = cx.assertions(&document.path)?;
    let verdicts: Vec<_> = outcome.verdicts.iter().filter(|it| declaration.lines.contains(&it.line)).collect();
    for compiler in verdicts.iter().map(|verdict| verdict.compiler).collect::<BTreeSet<_>>() {
        let count = |(status, word)| {
            let count = verdicts.iter().filter(|it| it.compiler == compiler && it.status == status).count();
            (count > 0).then(|| format!("{count} {word}"))
        };
        let counts = [(Status::Failed, "failed"), (Status::Passed, "passed"), (Status::Skipped, "skipped")];
        let whose = if compiler == Compiler::Gc { "gc's " } else { "" };
        parts.push(format!("{whose}checks: {}", counts.into_iter().filter_map(count).collect::<Vec<_>>().join(", ")));
    }
    let position = cx.lines(document).position(declaration.bytes.start);
    Ok(open_listing(cx, document, position, parts.join(" | ")))
}

fn measure(view: &View) -> String {
    let bodies = || view.code.functions.iter().map(|function| &function.body);
    let Some(frame) = bodies().map(|body| body.frame).max() else {
        return match view.lack {
            Some(Lack::NoInstance) => "generic, no instance",
            Some(Lack::Waiting) => "compiling",
            _ => "no code",
        }
        .into();
    };
    let size: usize = bodies().map(|body| body.code.len()).sum();
    let among = if bodies().len() > 1 { format!(" in {} functions", bodies().len()) } else { String::new() };
    let state = match (view.is_stale, &view.lack) {
        (true, _) => " (stale)",
        (false, Some(_)) => " (incomplete)",
        (false, None) => "",
    };
    let shares: Vec<_> = view.code.functions.iter().filter_map(|function| view.shares(function)).collect();
    let doubt = if shares.iter().any(|it| it.fit == Fit::OtherCode) { ", which is of other code" } else { "" };
    let share = Share(shares.iter().map(|it| it.function.0 + it.inlined.0).fold(0.0, f64::max));
    let share = if shares.is_empty() { String::new() } else { format!(", {share} of the profile{doubt}") };
    format!("{size} bytes{among}, frame {frame}{state}{share}")
}
