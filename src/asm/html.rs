//! `--html`: one page that needs no other file and no script. A source line and its instructions share a colour,
//! and pointing at either marks both.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use ingot_db::Listing;
use ingot_db::tuning::{Row, Share, meaning_of, with_short_paths};

use super::tables::Table;
use super::{Source, native, shown};

const STYLE: &str = include_str!("page.css");
/// A longer stretch of lines without code is left out.
const LONGEST_GAP: u32 = 20;
/// Hues this far apart stay distinct for many lines.
const HUE_STEP: usize = 137;

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Listings of one function from several compilers or targets stand side by side.
pub(super) fn page(tables: &[Table], folder: &Path) -> String {
    let (mut functions, mut numbers) = (Vec::<Vec<&Table>>::new(), BTreeMap::new());
    for table in tables {
        let number = *numbers.entry((&table.listing.file, &table.listing.name)).or_insert(functions.len());
        functions.resize(functions.len().max(number + 1), Vec::new());
        functions[number].push(table);
    }
    let (mut contents, mut sections, mut colours) = (String::new(), String::new(), 0);
    let mut sources = BTreeMap::new();
    for (number, columns) in functions.iter().enumerate() {
        let Listing { name, file, source, .. } = columns[0].listing;
        let (name, path) = (escape(name), escape(&file.strip_prefix(folder).unwrap_or(file).to_string_lossy()));
        let lines: BTreeSet<u32> =
            columns.iter().flat_map(|table| shown(table.body)).map(|it| it.line).filter(|&it| it != 0).collect();
        let classes: BTreeMap<u32, usize> = lines.into_iter().zip(0..).collect();
        colours = colours.max(classes.len());
        _ = write!(contents, "<a href=\"#f{number}\">{name}</a> ");
        _ = write!(sections, "<section id=\"f{number}\"><h2>{name}</h2><div class=\"columns\">");
        sections +=
            &source_column(&path, sources.entry(file).or_insert_with(|| Source::new(source)), &classes, columns);
        for (column, table) in columns.iter().enumerate() {
            sections += &code_column(&format!("f{number}-{column}"), table, &classes);
        }
        sections += "</div></section>\n";
    }
    let rule = |class: usize| {
        let hue = class * HUE_STEP % 360;
        format!(".c{class}{{--hue:{hue}}}section:has(.c{class}:hover) .c{class}{{--strength:.55}}\n")
    };
    let (rules, title) = ((0..colours).map(rule).collect::<String>(), escape(&tables[0].listing.name));
    let contents = if functions.len() > 1 { format!("<nav>{contents}</nav>\n") } else { String::new() };
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"><title>Assembly of {title}</title>\n\
         <style>\n{STYLE}{rules}</style></head>\n<body>{contents}{sections}</body></html>"
    )
}

/// `share` is `None` in a column without any.
fn row(class: Option<&usize>, share: Option<Option<Share>>, margin: &str, content: &str) -> String {
    let class = class.map(|class| format!(" class=\"linked c{class}\"")).unwrap_or_default();
    let share = share.map(|share| match share {
        Some(share) => format!(
            "<span class=\"share\" style=\"--share:{:.0}%\">{}</span>",
            100.0 * share.0.sqrt(),
            escape(&share.to_string())
        ),
        None => "<span class=\"share\"></span>".into(),
    });
    format!("<div{class}>{}<span class=\"margin\">{margin}</span>{content}</div>", share.unwrap_or_default())
}

fn source_column(path: &str, source: &Source, classes: &BTreeMap<u32, usize>, columns: &[&Table]) -> String {
    let (mut rows, mut previous) = (String::new(), None);
    let shares = columns.iter().find_map(|table| table.shares.as_ref());
    for &line in classes.keys() {
        let first = previous.replace(line).map_or(line, |previous| previous + 1);
        let is_far = line - first > LONGEST_GAP;
        rows.extend(is_far.then(|| row(None, shares.map(|_| None), "", "...")));
        for line in if is_far { line } else { first }..=line {
            let (share, text) =
                (shares.map(|it| it.lines.get(&line).copied()), source.line(line).replace('\t', "    "));
            rows += &row(classes.get(&line), share, &line.to_string(), &escape(&text));
        }
    }
    format!("<div class=\"source\"><h3>{path}</h3><div class=\"rows\">{rows}</div></div>")
}

fn code_column(id: &str, table: &Table, classes: &BTreeMap<u32, usize>) -> String {
    let (Listing { compiler, target, .. }, body) = (table.listing, table.body);
    let (labels, mut rows) = (body.labels(), String::new());
    let label_width = shown(body).filter_map(|it| labels.before(it)).map(|label| label.len() + 2).max().unwrap_or(0);
    for each in &table.sheet.rows {
        let (whole, mut share, arrows, mut comment) = match each {
            Row::Heading(text) => {
                _ = write!(
                    rows,
                    "<div class=\"{}\">{}</div>",
                    if text.starts_with(' ') { "cost" } else { "heading" },
                    escape(text)
                );
                continue;
            }
            Row::Source { .. } => continue,
            Row::Instruction { instruction, share, arrows, comment } => {
                (*instruction, *share, arrows, comment.as_str())
            }
        };
        let meaning = whole.text.split(' ').next().and_then(|mnemonic| meaning_of(target.arch, mnemonic));
        for instruction in &if table.is_native { native::pieces(target.arch, body, whole) } else { vec![whole.clone()] }
        {
            let text = escape(&with_short_paths(&labels.text(instruction)));
            let (mnemonic, mut operands) = text.split_at(text.find(' ').unwrap_or(text.len()));
            let link = labels.jumped_to(instruction).map(|label| {
                operands = &operands[..operands.len() - label.len()];
                format!("<a href=\"#{id}-{label}\">{label}</a>")
            });
            let mut content =
                format!("<span class=\"arrows\">{}</span>{}", escape(arrows), if arrows.is_empty() { "" } else { " " });
            content += &match labels.before(instruction) {
                Some(label) => {
                    format!("<span class=\"label\" id=\"{id}-{label}\">{:label_width$}</span>", label.clone() + ":")
                }
                None => " ".repeat(label_width),
            };
            content += &meaning
                .as_ref()
                .map_or(mnemonic.into(), |it| format!("<abbr title=\"{}\">{mnemonic}</abbr>", escape(it)));
            content.extend([operands.into(), link.unwrap_or_default()]);
            content.extend((!comment.is_empty()).then(|| format!("  <i>{}</i>", escape(std::mem::take(&mut comment)))));
            let share = table.shares.as_ref().map(|_| share.take());
            rows += &row(classes.get(&instruction.line), share, &format!("{:04x}", instruction.offset), &content);
        }
    }
    let notes: String = table.notes.iter().map(|note| format!("<p>{}</p>", escape(note))).collect();
    let (size, frame) = (body.code.len(), body.frame);
    format!(
        "<div><h3>{compiler} for {target}: {size} bytes, frame of {frame}</h3>{notes}<div class=\"rows\">{rows}</div></div>"
    )
}
