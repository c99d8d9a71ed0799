//! Follows `#include`, `#define`, `#ifdef` and the other directives, and expands macros.
//!
//! Invariant: whatever comes out of a macro stands where the outermost macro was used.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use ustr::Ustr;

use super::lex::{self, Kind, Token};
use super::{Error, Origin, Source};

/// How deep macros and includes may nest.
const MAX_DEPTH: usize = 100;
/// How many tokens they may add to a file.
const MAX_GROWTH: usize = 4_000_000;

struct Macro {
    parameters: Option<Vec<&'static str>>,
    body: Rc<[Token]>,
}

/// A file or an expansion that is being read.
struct Frame {
    tokens: Rc<[Token]>,
    next: usize,
    /// `None` for an expansion.
    file: Option<OpenFile>,
}

struct OpenFile {
    source: usize,
    /// What `#line` has made of its name, and adds to its lines.
    reported: (Ustr, i64),
}

/// Whether the file can be read any further.
enum Failure {
    Line(String),
    Fatal(String),
}

pub(super) struct Preprocessor<'a> {
    pub sources: Vec<Source>,
    pub errors: Vec<Error>,
    include: &'a mut dyn FnMut(&str) -> Option<Source>,
    macros: FxHashMap<&'static str, Macro>,
    frames: Vec<Frame>,
    /// For each open `#ifdef`: whether its current arm is taken, and where it stands.
    conditions: Vec<(bool, Origin)>,
    /// The last token that was read from a file, or all of a macro's use.
    origin: Origin,
    growth: usize,
}

impl<'a> Preprocessor<'a> {
    pub(super) fn new(source: Source, defined: &[String], include: &'a mut dyn FnMut(&str) -> Option<Source>) -> Self {
        let one: Rc<[Token]> = lex::tokens(b"1")[..1].into();
        let define = |name: &String| (Ustr::from(name).as_str(), Macro { parameters: None, body: one.clone() });
        let mut this = Self {
            sources: Vec::new(),
            errors: Vec::new(),
            include,
            macros: defined.iter().map(define).collect(),
            frames: Vec::new(),
            conditions: Vec::new(),
            origin: Origin::default(),
            growth: 0,
        };
        let frame = this.open(source);
        this.frames.push(frame);
        this
    }

    fn open(&mut self, source: Source) -> Frame {
        let file = OpenFile { source: self.sources.len(), reported: (Ustr::from(&source.path.to_string_lossy()), 0) };
        let tokens = lex::tokens(&source.text).into();
        self.sources.push(source);
        Frame { tokens, next: 0, file: Some(file) }
    }

    /// The next statement's tokens, which are never none, and where it stands.
    pub(super) fn statement(&mut self) -> Option<(Vec<Token>, Origin)> {
        let (mut tokens, mut origin) = (Vec::new(), self.origin.clone());
        while let Some(token) = self.read() {
            let outcome = if token.is("#") && tokens.is_empty() {
                self.directive()
            } else if !self.is_active() {
                Ok(())
            } else if token.is("\n") || token.is(";") {
                if tokens.is_empty() { Ok(()) } else { return Some((tokens, origin)) }
            } else {
                if tokens.is_empty() {
                    origin = self.origin.clone();
                }
                let outcome = self.expand(token).map(|is_macro| tokens.extend((!is_macro).then_some(token)));
                if origin.source == self.origin.source {
                    origin.range.end = origin.range.end.max(self.origin.range.end);
                }
                outcome
            };
            match outcome {
                Ok(()) => {}
                Err(Failure::Line(message)) => self.errors.push(Error { origin: self.origin.clone(), message }),
                Err(Failure::Fatal(message)) => {
                    self.errors.push(Error { origin: self.origin.clone(), message });
                    self.frames.clear();
                    self.conditions.clear();
                }
            }
        }
        let unclosed = self.conditions.drain(..).map(|(_, origin)| origin);
        self.errors.extend(unclosed.map(|origin| Error { origin, message: "this condition has no #endif".into() }));
        None
    }

    fn is_active(&self) -> bool {
        self.conditions.last().is_none_or(|condition| condition.0)
    }

    fn peek(&self) -> Option<Token> {
        self.frames.iter().rev().find_map(|frame| frame.tokens.get(frame.next).copied())
    }

    fn read(&mut self) -> Option<Token> {
        // A frame stays until it is read past, so a macro that ends in itself grows ever deeper.
        while self.frames.pop_if(|frame| frame.next == frame.tokens.len()).is_some() {}
        let frame = self.frames.last_mut()?;
        let token = frame.tokens[frame.next];
        frame.next += 1;
        if let Some(OpenFile { source, reported: (name, shift) }) = frame.file {
            let (range, reported) = (token.start as usize..token.end as usize, i64::from(token.line) + shift);
            self.origin = Origin { source, range, line: token.line, reported: (name, reported as u32) };
        }
        Some(token)
    }

    fn push(&mut self, frame: Frame, what: std::fmt::Arguments) -> Result<(), Failure> {
        self.growth += frame.tokens.len() + 1;
        if self.frames.len() > MAX_DEPTH || self.growth > MAX_GROWTH {
            return Err(Failure::Fatal(format!("{what} without end")));
        }
        self.frames.push(frame);
        Ok(())
    }

    /// Gives whether the token was a macro's name.
    fn expand(&mut self, name: Token) -> Result<bool, Failure> {
        let Some(found) = self.macros.get(name.text).filter(|_| name.kind == Kind::Name) else { return Ok(false) };
        let mut tokens = found.body.clone();
        if let Some(parameters) = found.parameters.clone() {
            if !self.peek().is_some_and(|next| next.is("(")) {
                return Ok(false);
            }
            let arguments = self.arguments(name.text, parameters.len())?;
            let mut replaced = Vec::with_capacity(tokens.len());
            for &token in tokens.iter() {
                match parameters.iter().position(|&it| it == token.text && token.kind == Kind::Name) {
                    Some(_) if replaced.len() > MAX_GROWTH => break,
                    Some(number) => replaced.extend(&arguments[number]),
                    None => replaced.push(token),
                }
            }
            tokens = replaced.into();
        }
        self.push(Frame { tokens, next: 0, file: None }, format_args!("macro {} expands", name.text))?;
        Ok(true)
    }

    fn arguments(&mut self, name: &str, count: usize) -> Result<Vec<Vec<Token>>, Failure> {
        let (start, mut arguments, mut depth) = (self.origin.range.start, vec![Vec::new()], 0);
        self.read();
        loop {
            let Some(token) = self.peek().filter(|token| !token.is("\n")) else {
                self.origin.range.start = start.min(self.origin.range.end);
                return Err(Failure::Line(format!("the arguments of macro {name} have no `)`")));
            };
            self.read();
            depth += i32::from(token.is("(")) - i32::from(token.is(")"));
            match arguments.last_mut() {
                _ if depth < 0 => break,
                Some(last) if depth > 0 || !token.is(",") => last.push(token),
                _ => arguments.push(Vec::new()),
            }
        }
        self.origin.range.start = start.min(self.origin.range.end);
        if count == 0 && arguments.len() == 1 && arguments[0].is_empty() {
            arguments.clear();
        }
        if arguments.len() != count {
            return Err(Failure::Line(format!("macro {name} takes {count} arguments, not {}", arguments.len())));
        }
        Ok(arguments)
    }

    /// The rest of a directive. A backslash keeps the end of a line in it.
    fn rest_of_line(&mut self) -> Vec<Token> {
        let (start, mut tokens) = (self.origin.clone(), Vec::<Token>::new());
        let mut end = start.range.end;
        while let Some(token) = self.read().filter(|token| !token.is("\n")) {
            if self.origin.line == start.line && self.origin.source == start.source {
                end = end.max(self.origin.range.end);
            }
            let escaped = self.peek().filter(|next| token.is("\\") && (next.is("\n") || next.is("\\")));
            tokens.extend(if escaped.is_some() { self.read() } else { Some(token) });
        }
        self.origin = Origin { range: start.range.start..end, ..start };
        tokens
    }

    fn directive(&mut self) -> Result<(), Failure> {
        let (line, is_active) = (self.rest_of_line(), self.is_active());
        let fail = |message: &str| Err(Failure::Line(message.to_owned()));
        let Some((verb, rest)) = line.split_first() else { return fail("a directive must follow `#`") };
        match (verb.text, rest) {
            ("ifdef" | "ifndef", _) => {
                let is_defined = rest.first().is_some_and(|name| self.macros.contains_key(name.text));
                self.conditions.push((is_active && is_defined == (verb.text == "ifdef"), self.origin.clone()));
                if !matches!(rest, [Token { kind: Kind::Name, .. }]) {
                    return fail("#ifdef and #ifndef take one name");
                }
            }
            ("else", []) => {
                let Some((was_taken, origin)) = self.conditions.pop() else { return fail("#else without #ifdef") };
                self.conditions.push((self.is_active() && !was_taken, origin));
            }
            ("endif", []) if self.conditions.is_empty() => return fail("#endif without #ifdef"),
            ("endif", []) => self.conditions.truncate(self.conditions.len() - 1),
            ("else" | "endif", _) => return fail("nothing may follow #else or #endif on its line"),
            _ if !is_active => {}
            ("define", [name @ Token { kind: Kind::Name, .. }, rest @ ..]) => return self.define(name, rest),
            ("undef", [name]) => {
                self.macros.remove(name.text).ok_or(Failure::Line(format!("{} is no macro", name.text)))?;
            }
            ("include", [name @ Token { kind: Kind::String, .. }]) => {
                let name = String::from_utf8_lossy(&lex::unquote(name.text).unwrap_or_default()).into_owned();
                let source = (self.include)(&name).ok_or(Failure::Fatal(format!("cannot find {name} to include")))?;
                let frame = self.open(source);
                self.push(frame, format_args!("{name} is included"))?;
            }
            ("line", [number, name @ Token { kind: Kind::String, .. }]) => {
                let Ok(number) = number.text.parse::<u32>() else { return fail("#line takes a line and a file") };
                let name = String::from_utf8_lossy(&lex::unquote(name.text).unwrap_or_default()).into_owned();
                let name = Ustr::from(&self.sources[0].path.with_file_name(name).to_string_lossy());
                if let Some(file) = self.frames.iter_mut().rev().find_map(|frame| frame.file.as_mut()) {
                    // For Go's assembler it is the second line from here that has this number.
                    file.reported = (name, i64::from(number) - i64::from(self.origin.line) - 2);
                }
            }
            ("pragma", _) => {}
            ("define" | "undef", _) => return fail("#define and #undef take a name"),
            ("include", _) => return fail("#include takes a file's name in double quotes"),
            ("line", _) => return fail("#line takes a line and a file"),
            (other, _) => return fail(&format!("unknown directive #{other}")),
        }
        Ok(())
    }

    fn define(&mut self, name: &Token, mut body: &[Token]) -> Result<(), Failure> {
        let mut parameters = None;
        // With a space before it, a parenthesis starts the body.
        if body.first().is_some_and(|open| open.is("(") && open.start == name.end) {
            let wrong = || Failure::Line(format!("the parameters of macro {} must be distinct names", name.text));
            let close = body.iter().position(|token| token.is(")")).ok_or_else(wrong)?;
            let names = parameters.insert(Vec::new());
            for part in body[1..close].split(|token| token.is(",")).filter(|_| close > 1) {
                match part {
                    [Token { kind: Kind::Name, text, .. }] if !names.contains(text) => names.push(text),
                    _ => return Err(wrong()),
                }
            }
            body = &body[close + 1..];
        }
        match self.macros.insert(name.text, Macro { parameters, body: body.into() }) {
            Some(_) => Err(Failure::Line(format!("macro {} is defined twice", name.text))),
            None => Ok(()),
        }
    }
}
