//! Makes tokens one at a time, with Go's automatic semicolons.
//!
//! Bytes that no Go file may hold are skipped silently: the outline reports them.

use std::ops::Range;

use unicode_general_category::{GeneralCategory, get_general_category};

use crate::literal::{self, Malformed, Number};
use crate::{BinaryOp, Literal, SyntaxError, Text, Ustr};

/// Longer number literals would make arithmetic on constants slow.
const MAX_NUMBER_LEN: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Token {
    End,
    Name,
    /// Its value is in [`Lexer::literal`].
    Literal,
    Operator(BinaryOp),
    OpAssign(BinaryOp),
    IncDec(BinaryOp),
    Not,
    Tilde,
    Assign,
    Define,
    Arrow,
    OpenParen,
    OpenBracket,
    OpenBrace,
    CloseParen,
    CloseBracket,
    CloseBrace,
    Comma,
    Semicolon,
    Colon,
    Dot,
    Ellipsis,
    Break,
    Case,
    Chan,
    Const,
    Continue,
    Default,
    Defer,
    Else,
    Fallthrough,
    For,
    Func,
    Go,
    Goto,
    If,
    Import,
    Interface,
    Map,
    Package,
    Range,
    Return,
    Select,
    Struct,
    Switch,
    Type,
    Var,
}

fn keyword(word: &[u8]) -> Token {
    match word {
        b"break" => Token::Break,
        b"case" => Token::Case,
        b"chan" => Token::Chan,
        b"const" => Token::Const,
        b"continue" => Token::Continue,
        b"default" => Token::Default,
        b"defer" => Token::Defer,
        b"else" => Token::Else,
        b"fallthrough" => Token::Fallthrough,
        b"for" => Token::For,
        b"func" => Token::Func,
        b"go" => Token::Go,
        b"goto" => Token::Goto,
        b"if" => Token::If,
        b"import" => Token::Import,
        b"interface" => Token::Interface,
        b"map" => Token::Map,
        b"package" => Token::Package,
        b"range" => Token::Range,
        b"return" => Token::Return,
        b"select" => Token::Select,
        b"struct" => Token::Struct,
        b"switch" => Token::Switch,
        b"type" => Token::Type,
        b"var" => Token::Var,
        _ => Token::Name,
    }
}

/// The operator or punctuation that starts `text`, and its length.
fn symbol(text: &[u8]) -> Option<(Token, usize)> {
    use BinaryOp::*;
    let arithmetic = |op, len: usize| match text.get(len) {
        Some(b'=') => (Token::OpAssign(op), len + 1),
        _ => (Token::Operator(op), len),
    };
    Some(match text {
        [b'(', ..] => (Token::OpenParen, 1),
        [b')', ..] => (Token::CloseParen, 1),
        [b'[', ..] => (Token::OpenBracket, 1),
        [b']', ..] => (Token::CloseBracket, 1),
        [b'{', ..] => (Token::OpenBrace, 1),
        [b'}', ..] => (Token::CloseBrace, 1),
        [b',', ..] => (Token::Comma, 1),
        [b';', ..] => (Token::Semicolon, 1),
        [b'~', ..] => (Token::Tilde, 1),
        [b'.', b'.', b'.', ..] => (Token::Ellipsis, 3),
        [b'.', ..] => (Token::Dot, 1),
        [b':', b'=', ..] => (Token::Define, 2),
        [b':', ..] => (Token::Colon, 1),
        [b'=', b'=', ..] => (Token::Operator(Eq), 2),
        [b'=', ..] => (Token::Assign, 1),
        [b'!', b'=', ..] => (Token::Operator(Ne), 2),
        [b'!', ..] => (Token::Not, 1),
        [b'<', b'-', ..] => (Token::Arrow, 2),
        [b'<', b'=', ..] => (Token::Operator(Le), 2),
        [b'<', b'<', ..] => arithmetic(Shl, 2),
        [b'<', ..] => (Token::Operator(Lt), 1),
        [b'>', b'=', ..] => (Token::Operator(Ge), 2),
        [b'>', b'>', ..] => arithmetic(Shr, 2),
        [b'>', ..] => (Token::Operator(Gt), 1),
        [b'&', b'&', ..] => (Token::Operator(LogicalAnd), 2),
        [b'&', b'^', ..] => arithmetic(AndNot, 2),
        [b'&', ..] => arithmetic(And, 1),
        [b'|', b'|', ..] => (Token::Operator(LogicalOr), 2),
        [b'|', ..] => arithmetic(Or, 1),
        [b'+', b'+', ..] => (Token::IncDec(Add), 2),
        [b'+', ..] => arithmetic(Add, 1),
        [b'-', b'-', ..] => (Token::IncDec(Sub), 2),
        [b'-', ..] => arithmetic(Sub, 1),
        [b'*', ..] => arithmetic(Mul, 1),
        [b'/', ..] => arithmetic(Div, 1),
        [b'%', ..] => arithmetic(Rem, 1),
        [b'^', ..] => arithmetic(Xor, 1),
        _ => return None,
    })
}

/// A `//go:` comment, and the start of the token after it.
pub(crate) struct DirectiveComment {
    pub range: Range<usize>,
    pub next_token: usize,
}

pub(crate) struct Lexer<'a> {
    pub text: &'a [u8],
    pub token: Token,
    pub start: usize,
    pub end: usize,
    /// `None` if the literal is malformed.
    pub literal: Option<Literal>,
    /// What [`Text`] indexes.
    pub literal_bytes: Vec<u8>,
    pub directives: Vec<DirectiveComment>,
    pub errors: Vec<SyntaxError>,
}

impl<'a> Lexer<'a> {
    pub(crate) fn new(text: &'a [u8]) -> Self {
        let (literal_bytes, directives, errors) = Default::default();
        let mut lexer =
            Self { text, token: Token::End, start: 0, end: 0, literal: None, literal_bytes, directives, errors };
        lexer.advance();
        lexer
    }

    pub(crate) fn spelling(&self) -> &'a [u8] {
        &self.text[self.start..self.end]
    }

    pub(crate) fn name(&self) -> Ustr {
        Ustr::from(std::str::from_utf8(self.spelling()).unwrap_or("_"))
    }

    /// Makes the token that starts at `offset` the current one.
    pub(crate) fn seek(&mut self, offset: usize) {
        (self.token, self.end) = (Token::End, offset);
        self.errors.retain(|error| (error.range.start as usize) < offset);
        self.directives.retain(|directive| directive.range.start < offset);
        self.advance();
    }

    fn error(&mut self, range: Range<usize>, message: impl Into<String>) {
        let range = range.start as u32..range.end as u32;
        self.errors.push(SyntaxError { range, message: message.into(), fatal: false });
    }

    pub(crate) fn advance(&mut self) {
        use Token::*;
        let line_ends_statement = matches!(
            self.token,
            Name | Literal
                | IncDec(_)
                | CloseParen
                | CloseBracket
                | CloseBrace
                | Break
                | Continue
                | Fallthrough
                | Return
        );
        let known_directives = self.directives.len();
        let mut at = self.end;
        let (token, len) = loop {
            self.start = at;
            let rest = &self.text[at..];
            match rest {
                [b' ' | b'\t' | b'\r' | 0, ..] => at += 1,
                [] | [b'\n', ..] | [b'/', b'/', ..] if line_ends_statement => break (Semicolon, 0),
                [] => break (End, 0),
                [b'\n', ..] => at += 1,
                [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => break self.word(rest),
                [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] | [b'"' | b'`' | b'\'', ..] => {
                    break (Literal, self.read_literal(rest));
                }
                [b'/', b'/', ..] => {
                    at += memchr::memchr(b'\n', rest).unwrap_or(rest.len());
                    if rest.starts_with(b"//go:") {
                        self.directives.push(DirectiveComment { range: self.start..at, next_token: at });
                    }
                }
                [b'/', b'*', body @ ..] => match memchr::memmem::find(body, b"*/") {
                    Some(len) if line_ends_statement && body[..len].contains(&b'\n') => break (Semicolon, 0),
                    Some(len) => at += len + 4,
                    None => {
                        self.error(at..at + 2, "the comment is never closed");
                        at = self.text.len();
                    }
                },
                _ => match (symbol(rest), rest[0].is_ascii()) {
                    (Some(symbol), _) => break symbol,
                    (None, true) => {
                        self.error(at..at + 1, format!("the character {:?} is not allowed here", char::from(rest[0])));
                        at += 1;
                    }
                    (None, false) => match literal::first_char(rest) {
                        None => at += 1,
                        Some('\u{feff}') => at += 3,
                        Some(_) => break self.word(rest),
                    },
                },
            }
        };
        (self.token, self.end) = (token, self.start + len);
        for directive in &mut self.directives[known_directives..] {
            directive.next_token = self.start;
        }
    }

    fn word(&mut self, rest: &[u8]) -> (Token, usize) {
        use GeneralCategory::*;
        let mut len = 0;
        loop {
            len += rest[len..].iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
            let wide = rest.get(len).filter(|byte| !byte.is_ascii()).and_then(|_| literal::first_char(&rest[len..]));
            let Some(char) = wide else { return (keyword(&rest[..len]), len) };
            match get_general_category(char) {
                UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter => {}
                DecimalNumber if len > 0 => {}
                _ => {
                    let at = self.start + len;
                    self.error(at..at + char.len_utf8(), format!("the character {char:?} is not allowed in a name"));
                }
            }
            len += char.len_utf8();
        }
    }

    fn read_literal(&mut self, rest: &[u8]) -> usize {
        let start = self.literal_bytes.len();
        let text = |bytes: &[u8]| Text { start: start as u32, len: (bytes.len() - start) as u32 };
        let bytes = &mut self.literal_bytes;
        let result = match rest[0] {
            b'\'' => literal::rune(rest).map(|(len, value)| (len, Literal::Rune(value))),
            b'"' | b'`' => literal::string(rest, bytes).map(|len| (len, Literal::String(text(bytes)))),
            _ => literal::number(rest).and_then(|(len, number)| {
                let kind = match number {
                    _ if len > MAX_NUMBER_LEN => return Err(Malformed::new(len, "the number is too long")),
                    Number::Int(value) => return Ok((len, Literal::Int(value))),
                    Number::BigInt => Literal::BigInt,
                    Number::Float => Literal::Float,
                    Number::Imaginary => Literal::Imaginary,
                };
                bytes.extend(rest[..len].iter().filter(|byte| !b"_i".contains(byte)).map(u8::to_ascii_lowercase));
                Ok((len, kind(text(bytes))))
            }),
        };
        self.literal = result.as_ref().ok().map(|&(_, literal)| literal);
        result.map(|(len, _)| len).unwrap_or_else(|Malformed { len, message, .. }| {
            self.error(self.start..self.start + len, message);
            len
        })
    }
}
