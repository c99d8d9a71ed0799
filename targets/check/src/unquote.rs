//! Reads the Go string literal that holds a pattern.

/// The length of the literal that `text` starts with, or `None` if it is not closed.
pub fn literal_len(text: &str) -> Option<usize> {
    let quote = text.as_bytes()[0];
    let mut bytes = text.bytes().enumerate().skip(1);
    while let Some((at, byte)) = bytes.next() {
        if byte == quote {
            return Some(at + 1);
        }
        if byte == b'\\' && quote == b'"' {
            bytes.next();
        }
    }
    None
}

/// The value of a whole literal, quotes included.
pub fn unquote(literal: &str) -> Result<String, String> {
    let mut rest = &literal[1..literal.len() - 1];
    if literal.starts_with('`') {
        return Ok(rest.to_owned());
    }
    let mut value = Vec::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        value.extend_from_slice(plain.as_bytes());
        let Some(len) = push_escape(escape, &mut value) else {
            let letter = escape.chars().next().unwrap_or(' ');
            return Err(format!(
                "`\\{letter}` is not an escape of a Go string; double the backslash or use backquotes"
            ));
        };
        rest = &escape[len..];
    }
    value.extend_from_slice(rest.as_bytes());
    String::from_utf8(value).map_err(|_| "the pattern is not valid UTF-8".to_owned())
}

/// Decodes the escape whose backslash came just before `text`, and gives its length.
fn push_escape(text: &str, value: &mut Vec<u8>) -> Option<usize> {
    let number = |from: usize, to: usize, radix| {
        let digits = text.get(from..to).filter(|digits| !digits.starts_with('+'))?;
        u32::from_str_radix(digits, radix).ok()
    };
    let (byte, len) = match text.chars().next()? {
        letter @ ('\\' | '"') => (letter as u8, 1),
        'b' => (8, 1),
        'x' => (number(1, 3, 16)? as u8, 3),
        '0'..='7' => (u8::try_from(number(0, 3, 8)?).ok()?, 3),
        letter @ ('u' | 'U') => {
            let len = if letter == 'u' { 5 } else { 9 };
            value.extend_from_slice(char::from_u32(number(1, len, 16)?)?.encode_utf8(&mut [0; 4]).as_bytes());
            return Some(len);
        }
        letter => (control_character(letter)? as u8, 1),
    };
    value.push(byte);
    Some(len)
}

/// The escapes that Go's strings and Go's regexps share.
pub fn control_character(letter: char) -> Option<char> {
    match letter {
        'a' => Some('\x07'),
        'f' => Some('\x0c'),
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        'v' => Some('\x0b'),
        _ => None,
    }
}
