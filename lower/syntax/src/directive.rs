//! Reads the comments that speak to the compiler: `//go:` and `//line`.

use std::ops::Range;

use crate::{Constraint, Directive, LineDirective, Outline, Pragmas, SyntaxError, Ustr};

/// gc refuses greater line and column numbers.
const MAX_POSITION: u64 = 1 << 30;

/// The verb and arguments of a `//go:` comment.
pub(crate) fn split(comment: &[u8]) -> Option<(&str, &str)> {
    let text = std::str::from_utf8(comment.strip_prefix(b"//go:")?).ok()?.trim_end();
    Some(text.split_once([' ', '\t']).map_or((text, ""), |(verb, arguments)| (verb, arguments.trim_start())))
}

pub(crate) fn pragma(verb: &str) -> Option<Pragmas> {
    if verb.bytes().any(|byte| byte.is_ascii_uppercase()) {
        return None;
    }
    Pragmas::from_name(&verb.to_ascii_uppercase())
}

/// Whether the comment is an error unless the right kind of declaration follows.
pub(crate) fn needs_declaration(comment: &[u8]) -> bool {
    split(comment).is_some_and(|(verb, _)| matches!(verb, "embed" | "build") || pragma(verb).is_some())
}

pub(crate) fn misplaced(comment: Range<usize>) -> SyntaxError {
    error(comment, "this compiler directive is misplaced")
}

fn error(comment: Range<usize>, message: &str) -> SyntaxError {
    SyntaxError { range: comment.start as u32..comment.end as u32, message: message.into(), fatal: false }
}

/// Adds what a comment says about the whole file to its outline.
pub(crate) fn record(text: &[u8], comment: Range<usize>, outline: &mut Outline) {
    let before = text[..comment.start].strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text[..comment.start]);
    let body = &text[comment.clone()];
    if let Some((verb, arguments)) = split(body) {
        if !before.iter().rev().take_while(|&&byte| byte != b'\n').all(u8::is_ascii_whitespace) {
            return outline.errors.push(misplaced(comment));
        }
        if verb == "build" && comment.start < outline.package_range.start as usize {
            outline.build_version = Constraint::parse(arguments).and_then(|constraint| constraint.least_version());
        }
        let range = comment.start as u32..comment.end as u32;
        outline.directives.push(Directive { verb: verb.into(), arguments: arguments.into(), range });
        return;
    }
    let (position, offset) = match body {
        [b'/', b'*', inner @ .., b'*', b'/'] => (inner, comment.end),
        _ if matches!(before.last(), None | Some(b'\n')) => (body[2..].trim_ascii_end(), comment.end + 1),
        _ => return,
    };
    let Some(position) = position.strip_prefix(b"line ") else { return };
    let previous_file = outline.line_directives.last().and_then(|previous| previous.file);
    match line_position(&String::from_utf8_lossy(position), previous_file) {
        Ok(Some((file, line))) => outline.line_directives.push(LineDirective { offset: offset as u32, file, line }),
        Ok(None) => {}
        Err(message) => outline.errors.push(error(comment, message)),
    }
}

/// Reads `file:line` or `file:line:column`. Text without a colon is an ordinary comment.
fn line_position(text: &str, previous_file: Option<Ustr>) -> Result<Option<(Option<Ustr>, u32)>, &'static str> {
    let number = |digits: &str| digits.parse::<u64>().ok().filter(|_| !digits.starts_with('+'));
    let in_range = |number: u64| (1..=MAX_POSITION).contains(&number);
    let Some((front, last)) = text.rsplit_once(':') else { return Ok(None) };
    let last = number(last).ok_or("the line directive does not end in a number")?;
    let (file, line) = match front.rsplit_once(':').and_then(|(file, line)| Some((file, number(line)?))) {
        Some(_) if !in_range(last) => return Err("the line directive's column is out of range"),
        Some(("", line)) => (previous_file, line),
        Some((file, line)) => (Some(file.into()), line),
        None => (Some(front.into()), last),
    };
    if in_range(line) { Ok(Some((file, line as u32))) } else { Err("the line directive's line is out of range") }
}

/// The patterns of a `//go:embed` line, which may be quoted.
pub(crate) fn embed_patterns(mut arguments: &str) -> Result<Vec<String>, &'static str> {
    const BAD_QUOTES: &str = "a quoted pattern in //go:embed is malformed";
    let mut patterns = Vec::new();
    while !arguments.is_empty() {
        let len = if arguments.starts_with(['"', '`']) {
            let mut bytes = Vec::new();
            let len = crate::literal::string(arguments.as_bytes(), &mut bytes).map_err(|_| BAD_QUOTES)?;
            patterns.push(String::from_utf8(bytes).map_err(|_| BAD_QUOTES)?);
            len
        } else {
            let len = arguments.find(char::is_whitespace).unwrap_or(arguments.len());
            patterns.push(arguments[..len].to_owned());
            len
        };
        if arguments[len..].starts_with(|next: char| !next.is_whitespace()) {
            return Err(BAD_QUOTES);
        }
        arguments = arguments[len..].trim_start();
    }
    if patterns.is_empty() { Err("//go:embed needs a pattern") } else { Ok(patterns) }
}
