//! Finds the end and the value of number, rune and string literals.

/// A malformed literal: how long it is, and what is wrong.
pub(crate) struct Malformed {
    pub len: usize,
    pub message: &'static str,
    /// Where the first wrong escape starts, if nothing else is wrong.
    pub escape: Option<usize>,
}

impl Malformed {
    pub(crate) fn new(len: usize, message: &'static str) -> Self {
        Self { len, message, escape: None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Number {
    Int(u64),
    BigInt,
    Float,
    Imaginary,
}

/// Reads the number that starts `text`, and returns its length.
pub(crate) fn number(text: &[u8]) -> Result<(usize, Number), Malformed> {
    let lower = |at: usize| text.get(at).map_or(0, u8::to_ascii_lowercase);
    let (radix, digits_start) = match (text[0], lower(1)) {
        (b'0', b'x') => (16, 2),
        (b'0', b'o') => (8, 2),
        (b'0', b'b') => (2, 2),
        _ => (10, 0),
    };
    let is_digit = |byte: u8, hex: bool| if hex { byte.is_ascii_hexdigit() } else { byte.is_ascii_digit() };
    let run = |from: usize, hex| from + text[from..].iter().take_while(|&&b| b == b'_' || is_digit(b, hex)).count();
    let whole_end = run(digits_start, radix == 16);
    let has_point = lower(whole_end) == b'.';
    let mantissa_end = if has_point { run(whole_end + 1, radix == 16) } else { whole_end };
    let exponent = Some(lower(mantissa_end)).filter(|letter| matches!(letter, b'e' | b'p'));
    let mut len = mantissa_end;
    if exponent.is_some() {
        len = run(len + 1 + usize::from(matches!(lower(len + 1), b'+' | b'-')), false);
    }
    let has_exponent_digits = text[mantissa_end..len].iter().any(u8::is_ascii_digit);
    let imaginary = text.get(len) == Some(&b'i');
    len += usize::from(imaginary);

    let malformed = |message| Err(Malformed::new(len, message));
    let separates = |at: usize| {
        (at == digits_start || is_digit(text[at - 1], radix == 16))
            && at + 1 < len
            && is_digit(text[at + 1], radix == 16)
    };
    if !text[digits_start..mantissa_end].iter().any(u8::is_ascii_hexdigit) {
        return malformed("the number has no digits");
    } else if (0..len).any(|at| text[at] == b'_' && !separates(at)) {
        return malformed("'_' must stand between digits");
    } else if exponent.is_some() && !has_exponent_digits {
        return malformed("the exponent has no digits");
    } else if has_point || exponent.is_some() {
        return match (radix, exponent) {
            (10, None | Some(b'e')) | (16, Some(b'p')) => {
                Ok((len, if imaginary { Number::Imaginary } else { Number::Float }))
            }
            (16, _) => malformed("a hexadecimal fraction needs a 'p' exponent"),
            (10, _) => malformed("a 'p' exponent needs a hexadecimal number"),
            _ => malformed("a binary or octal number cannot have a fraction or exponent"),
        };
    }
    let radix = if radix == 10 && text[0] == b'0' && !imaginary { 8 } else { radix };
    let mut value = Some(0u64);
    for &byte in text[digits_start..whole_end].iter().filter(|&&byte| byte != b'_') {
        let Some(digit) = char::from(byte).to_digit(radix) else {
            return malformed("the number has a digit too great for its base");
        };
        value = value.and_then(|value| value.checked_mul(radix.into())?.checked_add(digit.into()));
    }
    Ok((len, if imaginary { Number::Imaginary } else { value.map_or(Number::BigInt, Number::Int) }))
}

enum Unit {
    Byte(u8),
    Char(char),
}

/// Reads what follows a backslash, and returns its length.
fn escape(text: &[u8], quote: u8) -> Result<(usize, Unit), &'static str> {
    let digits = |range: std::ops::Range<usize>, radix: u32| {
        let add = |value: u32, &byte: &u8| Some(value * radix + char::from(byte).to_digit(radix)?);
        text.get(range).and_then(|digits| digits.iter().try_fold(0, add)).ok_or("the escape has too few digits")
    };
    let code_point = |value| char::from_u32(value).map(Unit::Char).ok_or("the escape is not a Unicode code point");
    Ok(match text.first().copied().unwrap_or(0) {
        b'0'..=b'7' => (3, Unit::Byte(digits(0..3, 8)?.try_into().map_err(|_| "the octal escape is above 255")?)),
        b'x' => (3, Unit::Byte(digits(1..3, 16)? as u8)),
        b'u' => (5, code_point(digits(1..5, 16)?)?),
        b'U' => (9, code_point(digits(1..9, 16)?)?),
        byte if byte == quote || byte == b'\\' => (1, Unit::Byte(byte)),
        byte => (1, Unit::Byte(7 + b"abtnvfr".iter().position(|&known| known == byte).ok_or("unknown escape")? as u8)),
    })
}

/// Reads a one-line quoted literal, and returns its length. Unescaped text goes to `emit` byte by byte.
fn quoted(text: &[u8], mut emit: impl FnMut(Unit, bool)) -> Result<usize, Malformed> {
    let (quote, mut at, mut fault) = (text[0], 1, None);
    loop {
        at += 1;
        match text.get(at - 1) {
            None | Some(b'\n') => return Err(Malformed::new(at - 1, "the closing quote is missing")),
            Some(&byte) if byte == quote => {
                return fault
                    .map_or(Ok(at), |(escape, message)| Err(Malformed { len: at, message, escape: Some(escape) }));
            }
            Some(b'\\') => match escape(&text[at..], quote) {
                Ok((len, unit)) => {
                    at += len;
                    emit(unit, true);
                }
                Err(message) => fault = fault.or(Some((at - 1, message))),
            },
            Some(&byte) => emit(Unit::Byte(byte), false),
        }
    }
}

/// Appends the value of the string literal that starts `text`, and returns the literal's length.
pub(crate) fn string(text: &[u8], value: &mut Vec<u8>) -> Result<usize, Malformed> {
    if text[0] == b'`' {
        let unclosed = Malformed::new(text.len(), "the closing backquote is missing");
        let len = memchr::memchr(b'`', &text[1..]).ok_or(unclosed)?;
        value.extend(text[1..=len].iter().filter(|&&byte| byte != b'\r'));
        return Ok(len + 2);
    }
    quoted(text, |unit, _| match unit {
        Unit::Byte(byte) => value.push(byte),
        Unit::Char(char) => value.extend(char.encode_utf8(&mut [0; 4]).bytes()),
    })
}

/// A string literal that is closed.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct StringLiteral {
    /// With both quotes.
    pub len: usize,
    /// Its bytes, or else the offset of the backslash of its first wrong escape.
    pub value: Result<Vec<u8>, usize>,
}

/// The string literal that `text` starts with, if one is opened there and closed.
pub fn string_literal(text: &[u8]) -> Option<StringLiteral> {
    text.first().filter(|quote| b"\"`".contains(quote))?;
    let mut value = Vec::new();
    Some(match string(text, &mut value) {
        Ok(len) => StringLiteral { len, value: Ok(value) },
        Err(Malformed { len, escape, .. }) => StringLiteral { len, value: Err(escape?) },
    })
}

/// The length and value of the rune literal that starts `text`.
pub(crate) fn rune(text: &[u8]) -> Result<(usize, u32), Malformed> {
    let (mut count, mut escaped_value) = (0, None);
    let len = quoted(text, |unit, escaped| match unit {
        Unit::Byte(byte) if !escaped => count += usize::from(byte & 0xc0 != 0x80),
        Unit::Byte(byte) => (count, escaped_value) = (count + 1, Some(byte.into())),
        Unit::Char(char) => (count, escaped_value) = (count + 1, Some(char)),
    })?;
    match escaped_value.or_else(|| first_char(&text[1..])) {
        Some(char) if count == 1 => Ok((len, char.into())),
        _ => Err(Malformed::new(len, "a rune literal must hold exactly one character")),
    }
}

pub(crate) fn first_char(text: &[u8]) -> Option<char> {
    text[..text.len().min(4)].utf8_chunks().next()?.valid().chars().next()
}
