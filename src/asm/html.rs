//! `--html`: one page that needs no other file and no script. A source line and its instructions share a colour,
//! and pointing at either marks both.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use ingot_db::{Body, Listing};

use super::{Source, origin, shown};

const STYLE: &str = include_str!("page.css");
/// A longer stretch of lines without code is left out.
const LONGEST_GAP: u32 = 20;
/// Hues this far apart stay distinct for many lines.
const HUE_STEP: usize = 137;

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Listings of one function from several compilers or targets stand side by side.
pub(super) fn page(listings: &[Listing], folder: &Path) -> String {
    let (mut functions, mut numbers) = (Vec::<Vec<(&Listing, &Body)>>::new(), BTreeMap::new());
    for (listing, body) in listings.iter().filter_map(|listing| Some((listing, listing.body.as_ref().ok()?))) {
        let number = *numbers.entry((&listing.file, &listing.name)).or_insert(functions.len());
        functions.resize(functions.len().max(number + 1), Vec::new());
        functions[number].push((listing, body));
    }
    let (mut contents, mut sections, mut colours) = (String::new(), String::new(), 0);
    let mut sources = BTreeMap::new();
    for (number, columns) in functions.iter().enumerate() {
        let Listing { name, file, source, .. } = columns[0].0;
        let (name, path) = (escape(name), escape(&file.strip_prefix(folder).unwrap_or(file).to_string_lossy()));
        let lines: BTreeSet<u32> =
            columns.iter().flat_map(|(_, body)| shown(body)).map(|it| it.line).filter(|&it| it != 0).collect();
        let classes: BTreeMap<u32, usize> = lines.into_iter().zip(0..).collect();
        colours = colours.max(classes.len());
        _ = write!(contents, "<a href=\"#f{number}\">{name}</a> ");
        _ = write!(sections, "<section id=\"f{number}\"><h2>{name}</h2><div class=\"columns\">");
        sections += &source_column(&path, sources.entry(file).or_insert_with(|| Source::new(source)), &classes);
        for (column, (listing, body)) in columns.iter().enumerate() {
            sections += &code_column(&format!("f{number}-{column}"), listing, body, &classes);
        }
        sections += "</div></section>\n";
    }
    let rule = |class: usize| {
        let hue = class * HUE_STEP % 360;
        format!(".c{class}{{--hue:{hue}}}section:has(.c{class}:hover) .c{class}{{--strength:.55}}\n")
    };
    let (rules, title) = ((0..colours).map(rule).collect::<String>(), escape(&listings[0].name));
    let contents = if functions.len() > 1 { format!("<nav>{contents}</nav>\n") } else { String::new() };
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"><title>Assembly of {title}</title>\n\
         <style>\n{STYLE}{rules}</style></head>\n<body>{contents}{sections}</body></html>"
    )
}

fn row(class: Option<&usize>, margin: &str, content: &str) -> String {
    let class = class.map(|class| format!(" class=\"linked c{class}\"")).unwrap_or_default();
    format!("<div{class}><span class=\"margin\">{margin}</span>{content}</div>")
}

fn source_column(path: &str, source: &Source, classes: &BTreeMap<u32, usize>) -> String {
    let (mut rows, mut previous) = (String::new(), None);
    for &line in classes.keys() {
        let first = previous.replace(line).map_or(line, |previous| previous + 1);
        let is_far = line - first > LONGEST_GAP;
        rows.extend(is_far.then(|| row(None, "", "...")));
        for line in if is_far { line } else { first }..=line {
            rows += &row(classes.get(&line), &line.to_string(), &escape(&source.line(line).replace('\t', "    ")));
        }
    }
    format!("<div class=\"source\"><h3>{path}</h3><div class=\"rows\">{rows}</div></div>")
}

fn code_column(id: &str, listing: &Listing, body: &Body, classes: &BTreeMap<u32, usize>) -> String {
    let (labels, mut rows) = (body.labels(), String::new());
    for instruction in shown(body) {
        rows.extend(
            labels.before(instruction).map(|label| format!("<div class=\"label\" id=\"{id}-{label}\">{label}:</div>")),
        );
        let mut text = escape(&labels.text(instruction));
        if let Some(label) = labels.jumped_to(instruction) {
            text = format!("{}<a href=\"#{id}-{label}\">{label}</a>", &text[..text.len() - label.len()]);
        }
        text.extend(origin(instruction).map(|origin| format!("  <i>{}</i>", escape(&origin))));
        rows += &row(classes.get(&instruction.line), &format!("{:04x}", instruction.offset), &text);
    }
    let (Listing { compiler, target, .. }, size, frame) = (listing, body.code.len(), body.frame);
    format!(
        "<div><h3>{compiler} for {target}: {size} bytes, frame of {frame}</h3><div class=\"rows\">{rows}</div></div>"
    )
}
