//! FileCheck's regexps, which are POSIX's extended ones over bytes, in the syntax of the `regex` crates.

use std::fmt::Write;

use regex_automata::MatchKind;
use regex_automata::nfa::thompson::{self, pikevm::PikeVM};
use regex_automata::util::syntax;

/// Searches find the longest match, as POSIX asks.
pub(super) fn compile(source: &str) -> Result<PikeVM, String> {
    let syntax = syntax::Config::new().unicode(false).utf8(false).multi_line(true);
    let built = PikeVM::builder()
        .configure(PikeVM::config().match_kind(MatchKind::All))
        .syntax(syntax)
        .thompson(thompson::Config::new().utf8(false).nfa_size_limit(Some(1 << 20)))
        .build(&translate(source.as_bytes())?);
    built.map_err(|error| match std::error::Error::source(&error) {
        Some(cause) => cause.to_string().rsplit("error: ").next().unwrap_or_default().to_owned(),
        None => "it is too large".to_owned(),
    })
}

fn literal(out: &mut String, byte: u8) {
    _ = write!(out, "\\x{byte:02x}");
}

fn translate(mut rest: &[u8]) -> Result<String, String> {
    let mut out = String::new();
    // An alternative that is empty would let a pattern match without checking anything.
    let mut is_empty = true;
    while let Some(&byte) = rest.split_off_first() {
        if is_empty && b"|)".contains(&byte) {
            return Err("an alternative is empty".into());
        }
        is_empty = b"|(".contains(&byte);
        match (byte, rest.first()) {
            (b'\\', None) => return Err("it ends with a backslash".into()),
            (b'\\', Some(&next)) if next.is_ascii_alphanumeric() => {
                let letter = char::from(next);
                return Err(format!(
                    "FileCheck's regexps have no `\\{letter}`; write a class, such as [0-9] or [[:alnum:]]"
                ));
            }
            (b'\\', Some(&next)) => {
                literal(&mut out, next);
                rest = &rest[1..];
            }
            (b'(', _) => out += "(?:",
            (b'[', _) => class(&mut rest, &mut out)?,
            (b'{', Some(b'0'..=b'9')) => {
                let end = rest.iter().position(|&byte| byte == b'}').ok_or("a `{` is never closed")?;
                out += &format!("{{{}", String::from_utf8_lossy(&rest[..=end]));
                rest = &rest[end + 1..];
            }
            (b'*' | b'+' | b'?', Some(b'*' | b'+' | b'?')) => return Err("two repetitions stand in a row".into()),
            (b'*' | b'+' | b'?' | b'|' | b')' | b'^' | b'$' | b'.', _) => out.push(byte.into()),
            _ => literal(&mut out, byte),
        }
    }
    if is_empty { Err("it is empty, or an alternative is".into()) } else { Ok(out) }
}

/// After the `[`. A backslash is an ordinary byte here, and so is a `]` that comes first.
fn class(rest: &mut &[u8], out: &mut String) -> Result<(), String> {
    let is_negated = rest.first() == Some(&b'^');
    *rest = &rest[usize::from(is_negated)..];
    *out += if is_negated { "[^\\n" } else { "[" };
    let mut is_first = true;
    loop {
        let taken = match **rest {
            [] => return Err("a `[` is never closed".into()),
            [b']', ..] if !is_first => break,
            [b'[', b':', ..] => {
                let end = rest.windows(2).skip(2).position(|pair| pair == b":]").ok_or("a `[:` is never closed")?;
                *out += &String::from_utf8_lossy(&rest[..end + 4]);
                end + 4
            }
            [b'\\', letter @ (b'd' | b's' | b'w'), ..] => {
                return Err(format!("FileCheck's regexps have no `\\{}`", char::from(letter)));
            }
            [low, b'-', high, ..] if high != b']' => {
                literal(out, low);
                out.push('-');
                literal(out, high);
                3
            }
            [byte, ..] => {
                literal(out, byte);
                1
            }
        };
        (*rest, is_first) = (&rest[taken..], false);
    }
    *rest = &rest[1..];
    out.push(']');
    Ok(())
}
