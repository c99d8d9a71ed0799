//! Cuts a file into its header and declarations, so that an edit reaches only the one it touched.
//!
//! This runs on every keystroke, so it looks at brackets, strings and comments and makes no tokens.

use std::ops::Range;

use crate::lexer::{Lexer, Token};
use crate::outliner::Edit;
use crate::{LineDirective, SyntaxError, Ustr, directive, parser};

/// All offsets count from the start of the file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    /// Empty if the package clause is broken.
    pub package: Ustr,
    pub package_range: Range<u32>,
    pub imports: Vec<ImportSpec>,
    pub chunks: Vec<Chunk>,
    /// Every `//go:` comment that has a line to itself, such as `linkname`, `debug` and `cgo_import_dynamic`.
    pub directives: Vec<Directive>,
    pub line_directives: Vec<LineDirective>,
    /// The `N` of the least `go1.N` that the file's `//go:build` line implies.
    pub build_version: Option<u32>,
    /// Errors outside chunks, and bytes that no Go file may hold.
    pub errors: Vec<SyntaxError>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImportSpec {
    /// A name, `.` or `_`.
    pub name: Option<Ustr>,
    pub path: Ustr,
    pub range: Range<u32>,
    pub path_range: Range<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DeclKind {
    Const,
    Var,
    Type,
    Func,
    Method,
    /// Text that starts no declaration. Parsing it gives the error.
    Bad,
}

/// One top-level declaration, with the directives before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk {
    pub kind: DeclKind,
    /// The name of a method's receiver type as written, without `*` or type parameters. It may be an alias.
    pub receiver: Option<Ustr>,
    /// The first name declared, or `_` if there is none.
    pub name: Ustr,
    /// It may declare more names: see [`Tree::declared_names`](crate::Tree::declared_names).
    pub grouped: bool,
    pub range: Range<u32>,
}

/// `//go:verb arguments`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directive {
    pub verb: String,
    pub arguments: String,
    pub range: Range<u32>,
}

impl Directive {
    /// `//go:linknamestd` differs only in whom Go's linker lets use the name.
    pub fn is_linkname(&self) -> bool {
        matches!(&*self.verb, "linkname" | "linknamestd")
    }
}

impl Outline {
    /// Each `//go:linkname local [target]`.
    pub fn linknames(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.directives.iter().filter(|directive| directive.is_linkname()).filter_map(|directive| {
            let mut words = directive.arguments.split_whitespace();
            Some((words.next()?, words.next()))
        })
    }
}

/// Offsets are 32 bits wide.
const MAX_FILE_BYTES: usize = 1 << 30;
/// After this many declarations that never close, the scan stops looking for their ends.
const PATIENCE: u32 = 8;

/// Finds the header and the declarations of a file.
pub fn outline(text: &[u8]) -> Outline {
    scan(text, None).0
}

/// Also says whether it is tidy: no part of it depends on text that is far from that part.
pub(crate) fn scan(text: &[u8], edit: Option<Edit>) -> (Outline, bool) {
    let mut outline = Outline::default();
    if text.len() > MAX_FILE_BYTES {
        outline.errors.push(SyntaxError { range: 0..0, message: "the file is larger than 1 GiB".into(), fatal: true });
        return (outline, false);
    }
    report_forbidden_bytes(text, &mut outline.errors);
    let body_start = parser::parse_header(text, &mut outline);
    let mut scanner = Scanner { text, at: 0, comments: Vec::new(), open: Vec::new(), failures: 0, is_tidy: true };
    let mut rest = None;
    if let Some(Edit { old, first, .. }) = edit {
        scanner.at = old.chunks[first].range.start as usize;
        outline.chunks = old.chunks[..first].to_vec();
        outline.directives =
            old.directives.iter().filter(|it| (it.range.start as usize) < scanner.at).cloned().collect();
        outline.build_version = old.build_version;
        rest = scanner.cut_chunks(&mut outline, edit);
    } else if !outline.package.is_empty() {
        scanner.skip_header(body_start);
        scanner.cut_chunks(&mut outline, None);
    }
    for comment in scanner.comments {
        directive::record(text, comment, &mut outline);
    }
    if let Some((edit, rest)) = edit.zip(rest) {
        outline.chunks.extend(rest.iter().map(|it| Chunk { range: edit.moved(&it.range), ..*it }));
        let later = edit.old.directives.iter().filter(|it| it.range.start >= rest[0].range.start);
        outline.directives.extend(later.map(|it| Directive { range: edit.moved(&it.range), ..it.clone() }));
    }
    outline.errors.sort_by_key(|error| error.range.start);
    let is_tidy = scanner.is_tidy && outline.errors.is_empty() && outline.line_directives.is_empty();
    (outline, is_tidy)
}

fn report_forbidden_bytes(text: &[u8], errors: &mut Vec<SyntaxError>) {
    let invalid = std::str::from_utf8(text).err().map(|error| (error.valid_up_to(), "the file is not valid UTF-8"));
    let zeros = memchr::memchr_iter(0, text).map(|at| (at, "a Go file cannot hold a NUL byte"));
    let marks = memchr::memmem::find_iter(text, "\u{feff}").filter(|&at| at > 0);
    let marks = marks.map(|at| (at, "a byte order mark may only start the file"));
    for (at, message) in invalid.into_iter().chain(zeros.take(10)).chain(marks.take(10)) {
        errors.push(SyntaxError { range: at as u32..at as u32 + 1, message: message.into(), fatal: false });
    }
}

/// The bytes at which the scan of a declaration has something to do.
static NOTABLE: [bool; 256] = {
    let (mut table, bytes, mut index) = ([false; 256], b"\n;()[]{}\"'`/", 0);
    while index < bytes.len() {
        table[bytes[index] as usize] = true;
        index += 1;
    }
    table
};

struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
    /// Those that may be directives.
    comments: Vec<Range<usize>>,
    /// The brackets that are open.
    open: Vec<u8>,
    failures: u32,
    is_tidy: bool,
}

impl Scanner<'_> {
    fn skip_header(&mut self, end: usize) {
        while self.at < end {
            let byte = self.text[self.at];
            match byte {
                b'"' | b'`' => self.skip_quoted(),
                _ if self.skip_comment() => {}
                _ => self.at += 1,
            }
        }
    }

    /// Gives the old chunks that follow, if it has come to where an edit makes no more difference.
    fn cut_chunks<'e>(&mut self, outline: &mut Outline, edit: Option<Edit<'e>>) -> Option<&'e [Chunk]> {
        loop {
            let known_comments = self.comments.len();
            self.skip_blanks();
            let is_pragma = |comment: &&Range<usize>| directive::needs_declaration(&self.text[(*comment).clone()]);
            let mut pragmas = self.comments[known_comments..].iter().filter(is_pragma);
            if self.at == self.text.len() {
                outline.errors.extend(pragmas.map(|comment| directive::misplaced(comment.clone())));
                return None;
            }
            let keyword = self.at;
            let start = pragmas.next().map_or(keyword, |comment| comment.start);
            if let Some(rest) = edit.and_then(|edit| edit.rest(self.text, start)) {
                self.comments.retain(|comment| comment.start < start);
                return Some(rest);
            }
            let end = self.find_end();
            let mut chunk = describe(&self.text[keyword..end]);
            chunk.range = start as u32..end as u32;
            self.is_tidy &= chunk.kind != DeclKind::Bad;
            // A run of misplaced imports is one error.
            let is_import = |chunk: &Chunk| {
                chunk.kind == DeclKind::Bad && self.text[chunk.range.start as usize..].starts_with(b"import")
            };
            match outline.chunks.last_mut() {
                Some(last) if is_import(&chunk) && is_import(last) => last.range.end = chunk.range.end,
                _ => outline.chunks.push(chunk),
            }
        }
    }

    fn skip_blanks(&mut self) {
        while let Some(byte) = self.text.get(self.at) {
            match byte {
                b' ' | b'\t' | b'\r' | b'\n' => self.at += 1,
                _ if self.skip_comment() => {}
                _ => return,
            }
        }
    }

    /// Skips a comment if one starts here. One that never closes is left for the parser to report.
    fn skip_comment(&mut self) -> bool {
        let rest = &self.text[self.at..];
        let len = match rest {
            [b'/', b'/', ..] => memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
            [b'/', b'*', body @ ..] => match memchr::memmem::find(body, b"*/") {
                Some(len) => len + 4,
                None => return false,
            },
            _ => return false,
        };
        if rest.starts_with(b"//go:") || rest[2..].starts_with(b"line ") {
            self.comments.push(self.at..self.at + len);
        }
        self.at += len;
        true
    }

    fn skip_quoted(&mut self) {
        let quote = self.text[self.at];
        self.at += 1;
        if quote == b'`' {
            self.at = memchr::memchr(quote, &self.text[self.at..]).map_or(self.text.len(), |len| self.at + len + 1);
            return;
        }
        while let Some(&byte) = self.text.get(self.at).filter(|&&byte| byte != b'\n') {
            let escapes = byte == b'\\' && self.text.get(self.at + 1).is_some_and(|&next| next != b'\n');
            self.at += 1 + usize::from(escapes);
            if byte == quote {
                return;
            }
        }
    }

    /// Moves past the declaration that starts here, and returns the end of its last token.
    fn find_end(&mut self) -> usize {
        let (text, start) = (self.text, self.at);
        let mut last_end = start + 1;
        self.open.clear();
        // Where the declaration would end if a keyword at column 0 turned out to start the next one.
        let mut fallback: Option<usize> = None;
        let closed = loop {
            let run = self.at;
            self.at += text[run..].iter().position(|&byte| NOTABLE[byte as usize]).unwrap_or(text.len() - run);
            if let Some(last) = text[run..self.at].iter().rposition(|&byte| byte > b' ') {
                last_end = run + last + 1;
            }
            let Some(&byte) = text.get(self.at) else { break self.open.is_empty() };
            match byte {
                b'\n' => {
                    self.at += 1;
                    let ends_statement = self.open.is_empty() && ends_statement(&text[start..last_end]);
                    if self.at_keyword() && ends_statement {
                        break true;
                    } else if self.at_keyword() {
                        fallback.get_or_insert(last_end);
                        if self.failures > PATIENCE || self.at_named_func() {
                            break false;
                        }
                    } else if ends_statement && !self.stray_brace_follows() {
                        break true;
                    }
                    continue;
                }
                b'/' if self.skip_comment() => {
                    let spans_lines = || text[last_end..self.at].contains(&b'\n');
                    if self.open.is_empty() && spans_lines() && ends_statement(&text[start..last_end]) {
                        break true;
                    }
                    continue;
                }
                b'/' if text[self.at..].starts_with(b"/*") => self.at = text.len(),
                b'"' | b'\'' | b'`' => self.skip_quoted(),
                _ => self.at += 1,
            }
            last_end = self.at;
            match byte {
                b'(' | b'[' | b'{' => self.open.push(byte),
                // Braces outrank the other brackets, so a slip inside a body does not move its end.
                b')' | b']' => _ = self.open.pop_if(|open| *open != b'{'),
                b'}' => self.open.truncate(self.open.iter().rposition(|&open| open == b'{').unwrap_or(0)),
                b';' if self.open.is_empty() => break true,
                _ => {}
            }
        };
        self.is_tidy &= closed && fallback.is_none();
        match fallback {
            Some(end) if !closed || parser::parse(&text[start..last_end]).tree.broken => {
                self.failures += u32::from(self.at == text.len());
                self.comments.truncate(self.comments.partition_point(|comment| comment.start < end));
                self.at = end;
                end
            }
            _ => last_end,
        }
    }

    fn at_keyword(&self) -> bool {
        let rest = &self.text[self.at..];
        matches!(rest.first(), Some(b'f' | b'v' | b't' | b'c'))
            && ["func ", "var ", "type ", "const "].iter().any(|keyword| rest.starts_with(keyword.as_bytes()))
    }

    /// `func name` is valid nowhere but at the top level.
    fn at_named_func(&self) -> bool {
        self.text[self.at..].strip_prefix(b"func ").and_then(<[u8]>::first).is_some_and(u8::is_ascii_alphabetic)
    }

    /// A body whose brace is on the next line is an error of the function before it.
    fn stray_brace_follows(&self) -> bool {
        self.text.get(self.at) == Some(&b'{')
    }
}

/// Whether a line break after `text` stands for a semicolon.
fn ends_statement(text: &[u8]) -> bool {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    match text {
        [.., b')' | b']' | b'}' | b'"' | b'\'' | b'`'] | [.., b'+', b'+'] | [.., b'-', b'-'] => true,
        [.., last] if is_word(last) || *last == b'.' => {
            // The last token may be a keyword, or a number such as `1.`.
            let len = text.iter().rev().take_while(|byte| is_word(byte) || **byte == b'.').count();
            let mut lexer = Lexer::new(&text[text.len() - len..]);
            while !matches!(lexer.token, Token::Semicolon | Token::End) {
                lexer.advance();
            }
            lexer.token == Token::Semicolon
        }
        _ => false,
    }
}

/// Reads the first few tokens of a declaration.
fn describe(text: &[u8]) -> Chunk {
    let mut lexer = Lexer::new(text);
    let mut kind = match lexer.token {
        Token::Const => DeclKind::Const,
        Token::Var => DeclKind::Var,
        Token::Type => DeclKind::Type,
        Token::Func => DeclKind::Func,
        _ => DeclKind::Bad,
    };
    lexer.advance();
    let (mut receiver, mut grouped) = (None, false);
    if lexer.token == Token::OpenParen && kind == DeclKind::Func {
        kind = DeclKind::Method;
        receiver = Some(receiver_name(&mut lexer).unwrap_or_else(|| "_".into()));
    } else if lexer.token == Token::OpenParen {
        grouped = true;
        lexer.advance();
    }
    let name = if lexer.token == Token::Name && kind != DeclKind::Bad { lexer.name() } else { "_".into() };
    lexer.advance();
    grouped |= lexer.token == Token::Comma && matches!(kind, DeclKind::Const | DeclKind::Var);
    Chunk { kind, receiver, name, grouped, range: 0..0 }
}

/// Moves past a receiver, and returns its last name outside square brackets.
fn receiver_name(lexer: &mut Lexer) -> Option<Ustr> {
    let (mut parens, mut brackets, mut name) = (0, 0, None);
    loop {
        match lexer.token {
            Token::OpenParen => parens += 1,
            Token::CloseParen => parens -= 1,
            Token::OpenBracket => brackets += 1,
            Token::CloseBracket => brackets -= 1,
            Token::Name if brackets == 0 => name = Some(lexer.name()),
            Token::End => return name,
            _ => {}
        }
        lexer.advance();
        if parens == 0 {
            return name;
        }
    }
}
