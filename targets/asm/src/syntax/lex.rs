//! Cuts a file into tokens. Comments are dropped, and the ends of lines are kept.

use ustr::Ustr;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Kind {
    Name,
    Integer,
    Float,
    /// With its quotes, as is a character.
    String,
    Character,
    /// One of [`MARKS`], or the end of a line.
    Mark,
    /// Its text says what is wrong.
    Invalid,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub text: &'static str,
    pub start: u32,
    pub end: u32,
    pub line: u32,
}

impl Token {
    pub(super) fn is(&self, mark: &str) -> bool {
        self.kind == Kind::Mark && self.text == mark
    }
}

/// The longer ones first.
const MARKS: &[&str] = &[
    "<<", ">>", "->", "@>", ",", "(", ")", "$", "+", "-", "*", "/", ".", ";", ":", "\\", "#", "[", "]", "<", ">", "|",
    "&", "^", "~", "%", "=", "!", "{", "}", "@", "?",
];

/// The last token always ends a line.
pub(super) fn tokens(text: &[u8]) -> Vec<Token> {
    let (mut all, mut line) = (Vec::with_capacity(text.len() / 4), 1);
    let mut at = if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    while at < text.len() {
        let (length, found) = next(&text[at..]);
        let [start, end] = [at, at + length].map(|offset| offset as u32);
        all.extend(found.map(|(kind, text)| Token { kind, text, start, end, line }));
        line += text[at..at + length].iter().filter(|&&byte| byte == b'\n').count() as u32;
        at += length;
    }
    all.push(Token { kind: Kind::Mark, text: "\n", start: at as u32, end: at as u32, line });
    all
}

/// How many bytes to pass, and the token that they are.
fn next(rest: &[u8]) -> (usize, Option<(Kind, &'static str)>) {
    let line_length = || rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len());
    let whole = |kind, length: usize| (length, Some((kind, intern(&String::from_utf8_lossy(&rest[..length])))));
    match *rest {
        [b' ' | b'\t' | b'\r', ..] => (1, None),
        [b'\n', ..] => (1, Some((Kind::Mark, "\n"))),
        [b'/', b'/', ..] => (line_length(), None),
        [b'/', b'*', ..] => match rest[2..].windows(2).position(|pair| pair == b"*/") {
            Some(length) => (length + 4, None),
            None => (rest.len(), Some((Kind::Invalid, "this comment has no end"))),
        },
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let (kind, length) = number(rest);
            whole(kind, length)
        }
        [quote @ (b'"' | b'\''), ..] => match quoted_length(rest) {
            Some(length) => whole(if quote == b'"' { Kind::String } else { Kind::Character }, length),
            None => (line_length(), Some((Kind::Invalid, "this quote is not closed"))),
        },
        _ => {
            let length = name_length(rest);
            if length > 0 {
                let name = String::from_utf8_lossy(&rest[..length]);
                let name = if name.is_ascii() { name } else { with_ascii_separators(&name).into() };
                return (length, Some((Kind::Name, intern(&name))));
            }
            match MARKS.iter().find(|mark| rest.starts_with(mark.as_bytes())) {
                Some(mark) => (mark.len(), Some((Kind::Mark, mark))),
                None => (letter(rest).map_or(1, char::len_utf8), Some((Kind::Invalid, "invalid character"))),
            }
        }
    }
}

fn intern(text: &str) -> &'static str {
    Ustr::from(text).as_str()
}

fn letter(rest: &[u8]) -> Option<char> {
    match *rest {
        [byte @ ..0x80, ..] => Some(byte.into()),
        _ => rest[..rest.len().min(4)].utf8_chunks().next()?.valid().chars().next(),
    }
}

fn name_length(rest: &[u8]) -> usize {
    let mut length = 0;
    while let Some(next) = letter(&rest[length..]).filter(|&it| it.is_alphanumeric() || matches!(it, '_' | '·' | '∕'))
    {
        length += next.len_utf8();
    }
    length
}

fn number(rest: &[u8]) -> (Kind, usize) {
    let is_hex = rest.len() > 1 && rest[..2].eq_ignore_ascii_case(b"0x");
    let (mut kind, mut length) = (Kind::Integer, 0);
    while let Some(byte) = rest.get(length).map(u8::to_ascii_lowercase) {
        if byte == if is_hex { b'p' } else { b'e' } {
            kind = Kind::Float;
            length += usize::from(matches!(rest.get(length + 1), Some(b'+' | b'-')));
        } else if byte == b'.' && kind == Kind::Integer {
            kind = Kind::Float;
        } else if !byte.is_ascii_alphanumeric() && byte != b'_' {
            break;
        }
        length += 1;
    }
    (kind, length)
}

fn quoted_length(rest: &[u8]) -> Option<usize> {
    let mut length = 1;
    loop {
        match *rest.get(length)? {
            b'\n' => return None,
            b'\\' if rest.get(length + 1) != Some(&b'\n') => length += 2,
            byte if byte == rest[0] => return Some(length + 1),
            _ => length += 1,
        }
    }
}

/// Go's assembler does this to names, and also to the strings and characters of operands.
pub(super) fn with_ascii_separators(text: &str) -> String {
    text.replace('·', ".").replace('∕', "/")
}

/// The bytes of a string or a character, with Go's escapes.
pub(super) fn unquote(quoted: &str) -> Option<Vec<u8>> {
    let (mut bytes, mut rest) = (Vec::new(), &quoted[1..quoted.len() - 1]);
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let digits = |range: std::ops::Range<usize>, radix| {
            let digits = escape.get(range).filter(|digits| !digits.starts_with('+'))?;
            u32::from_str_radix(digits, radix).ok()
        };
        let length = match escape.chars().next()? {
            'x' => {
                bytes.push(digits(1..3, 16)? as u8);
                3
            }
            '0'..='7' => {
                bytes.push(u8::try_from(digits(0..3, 8)?).ok()?);
                3
            }
            letter @ ('u' | 'U') => {
                let length = if letter == 'u' { 5 } else { 9 };
                bytes.extend(char::from_u32(digits(1..length, 16)?)?.to_string().bytes());
                length
            }
            letter => {
                bytes.push(b"\x07\x08\x0c\n\r\t\x0b\\'\""["abfnrtv\\'\"".find(letter)?]);
                1
            }
        };
        rest = &escape[length..];
    }
    bytes.extend(rest.bytes());
    Some(bytes)
}
