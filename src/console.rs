//! What the command prints, and the exit status that follows from it.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use ingot_db::{Blame, Diagnostic, Failure, Place};

/// Excerpts of generated code would otherwise be megabytes wide.
const MAX_EXCERPT: usize = 2000;

/// The way from the build server to its client's own console.
pub(crate) trait Relay {
    fn print(&self, line: String);
    fn say(&self, line: String);
}

pub(crate) struct Console {
    out: BufWriter<Stdout>,
    /// The first error in writing. Work goes on after it, so that the exit status stays true.
    out_error: Option<io::Error>,
    worst: Option<Blame>,
    folder: PathBuf,
    pub coloured: bool,
    /// It reports an error in one line, as tools expect of `go`.
    pub is_terse: bool,
    relay: Option<Box<dyn Relay + Send + Sync>>,
}

impl Console {
    pub(crate) fn new() -> Self {
        let folder = ingot_db::current_folder().unwrap_or_default();
        let coloured =
            io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|setting| setting.is_empty());
        Self {
            out: BufWriter::new(io::stdout()),
            out_error: None,
            worst: None,
            folder,
            coloured,
            is_terse: false,
            relay: None,
        }
    }

    /// For a client that works in `folder`.
    pub(crate) fn relayed(relay: impl Relay + Send + Sync + 'static, folder: PathBuf, coloured: bool) -> Self {
        Self { folder, coloured, relay: Some(Box::new(relay)), ..Self::new() }
    }

    pub(crate) fn print(&mut self, line: impl Display) {
        if let Some(relay) = &self.relay {
            relay.print(line.to_string());
        } else if self.out_error.is_none() {
            self.out_error = writeln!(self.out, "{line}").err();
        }
    }

    pub(crate) fn flush(&mut self) {
        if self.out_error.is_none() {
            self.out_error = self.out.flush().err();
        }
    }

    /// Writes to standard error, after all that was printed so far.
    pub(crate) fn say(&mut self, line: impl Display) {
        self.flush();
        match &self.relay {
            Some(relay) => relay.say(line.to_string()),
            None => _ = writeln!(io::stderr(), "{line}"),
        }
    }

    /// Gives the worst error so far, and starts afresh.
    pub(crate) fn forgive(&mut self) -> Option<Blame> {
        self.worst.take()
    }

    pub(crate) fn blame(&mut self, blame: Blame) {
        self.worst = self.worst.max(Some(blame));
    }

    /// Prints an error with its excerpt.
    pub(crate) fn report(&mut self, diagnostic: &Diagnostic) {
        if self.is_terse {
            return self.report_short(diagnostic);
        }
        self.blame(diagnostic.blame);
        self.show(Level::ERROR, diagnostic);
    }

    /// As [`Console::report`], for what leaves the exit status alone.
    pub(crate) fn warn(&mut self, diagnostic: &Diagnostic) {
        self.show(Level::WARNING, diagnostic);
    }

    fn show(&mut self, level: Level, diagnostic: &Diagnostic) {
        let mut group = Group::with_title(level.primary_title(&diagnostic.message));
        if let Some(place) = &diagnostic.place {
            let path = self.shorten(&place.path).display().to_string();
            group = match excerpt(place) {
                Some((line, marked)) => {
                    let snippet = Snippet::source(line).line_start(place.line as usize).path(path);
                    group.element(snippet.annotation(AnnotationKind::Primary.span(marked)))
                }
                None => group.element(Level::NOTE.message(format!("at {path}:{}:{}", place.line, place.column))),
            };
        }
        let group = group.elements(diagnostic.notes.iter().map(|note| Level::NOTE.message(note)));
        let text = if self.coloured { Renderer::styled() } else { Renderer::plain() }.render(&[group]);
        self.say(format_args!("{text}{}", if diagnostic.place.is_some() { "\n" } else { "" }));
    }

    /// Prints an error as one line.
    pub(crate) fn report_short(&mut self, diagnostic: &Diagnostic) {
        self.blame(diagnostic.blame);
        let message = diagnostic.message.lines().map(str::trim).collect::<Vec<_>>().join("; ");
        match &diagnostic.place {
            Some(Place { path, line, column, .. }) => {
                let path = self.shorten(path);
                self.print(format_args!("{}:{line}:{column}: {message}", path.display()));
            }
            None => self.print(message),
        }
    }

    pub(crate) fn shorten<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.folder).unwrap_or(path)
    }

    /// The exit status. A reader that closed the pipe early has not made the command fail.
    pub(crate) fn finish(mut self) -> i32 {
        self.flush();
        if let Some(error) = self.out_error.as_ref().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            self.report(&Failure::io("write to", "standard output".as_ref(), error).into());
        }
        self.worst.map_or(0, |blame| blame as i32)
    }
}

/// The line on which a place starts, and the part of it to mark.
fn excerpt(place: &Place) -> Option<(String, std::ops::Range<usize>)> {
    let Place { text, range, column, .. } = place;
    let before = &text[range.start + 1 - *column as usize..range.start];
    let rest = text[range.start..].split(|&byte| byte == b'\n').next().unwrap_or_default();
    let rest = rest.strip_suffix(b"\r").unwrap_or(rest);
    if before.len() + rest.len() > MAX_EXCERPT {
        return None;
    }
    let (marked, after) = rest.split_at(range.len().min(rest.len()));
    let [before, marked, after] = [before, marked, after].map(String::from_utf8_lossy);
    Some((format!("{before}{marked}{after}"), before.len()..before.len() + marked.len()))
}
