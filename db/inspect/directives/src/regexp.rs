//! Rewrites a regexp from Go's syntax into the `regex` crate's.
//!
//! The two disagree on punctuation (`\<`, `&&`, `{`) and on whether `\w` is Unicode. So the pattern is read in
//! full, refused where Go refuses it, and written out with every literal as a code point.
//!
//! A literal tab becomes a space, which is how listings spell the gap after a mnemonic.

/// The largest count that Go allows between braces.
const MAX_REPEAT: u32 = 1000;

pub(crate) fn translate(source: &str) -> Result<String, String> {
    let mut translator = Translator { rest: source, out: String::new(), depth: 0, last: Last::Nothing };
    while let Some(next) = translator.bump() {
        translator.last = translator.element(next)?;
    }
    if translator.depth > 0 {
        return Err("a `(` is never closed".to_owned());
    }
    Ok(translator.out)
}

/// What a repetition operator would apply to.
#[derive(Clone, Copy)]
enum Last {
    Nothing,
    Operand,
    Repetition,
}

enum Item {
    Literal(char),
    /// Already in the output's syntax, and valid inside a class or outside one.
    Set(String),
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
    depth: u32,
    last: Last,
}

impl<'a> Translator<'a> {
    fn bump(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// Takes the text before `end`, and `end` itself.
    fn take_until(&mut self, end: &str) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(taken)
    }

    fn code_point(&mut self, value: char) {
        self.out.push_str(&format!("\\x{{{:x}}}", u32::from(value)));
    }

    fn push(&mut self, item: Item) {
        match item {
            Item::Literal('\t') => self.code_point(' '),
            Item::Literal(value) => self.code_point(value),
            Item::Set(set) => self.out.push_str(&set),
        }
    }

    fn element(&mut self, first: char) -> Result<Last, String> {
        match first {
            '(' => return self.group(),
            ')' => {
                self.depth = self.depth.checked_sub(1).ok_or("a `)` closes nothing")?;
                self.out.push(')');
            }
            '|' => {
                self.out.push('|');
                return Ok(Last::Nothing);
            }
            '*' | '+' | '?' => return self.repetition(&first.to_string()),
            '{' => match self.counts()? {
                Some(operator) => return self.repetition(&operator),
                None => self.push(Item::Literal('{')),
            },
            '.' | '^' | '$' => self.out.push(first),
            '[' => self.class()?,
            '\\' if self.eat("Q") => {
                let quoted = self.take_until("\\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
                quoted.chars().for_each(|value| self.push(Item::Literal(value)));
                if quoted.is_empty() {
                    return Ok(self.last);
                }
            }
            '\\' => {
                let anchors = [("A", "\\A"), ("z", "\\z"), ("b", "(?-u:\\b)"), ("B", "(?-u:\\B)")];
                match anchors.into_iter().find(|(letter, _)| self.eat(letter)) {
                    Some((_, anchor)) => self.out.push_str(anchor),
                    None => self.escape().map(|item| self.push(item))?,
                }
            }
            _ => self.push(Item::Literal(first)),
        }
        Ok(Last::Operand)
    }

    fn repetition(&mut self, operator: &str) -> Result<Last, String> {
        match self.last {
            Last::Nothing => return Err(format!("`{operator}` has nothing to repeat")),
            Last::Repetition => return Err(format!("`{operator}` follows another repetition")),
            Last::Operand => self.out.push_str(operator),
        }
        if self.eat("?") {
            self.out.push('?');
        }
        Ok(Last::Repetition)
    }

    /// After a `{`: the whole operator, or `None` if the brace is a literal.
    fn counts(&mut self) -> Result<Option<String>, String> {
        let len = self.rest.find(|c: char| !c.is_ascii_digit() && c != ',').unwrap_or(self.rest.len());
        let (inside, after) = self.rest.split_at(len);
        let (low, high) = inside.split_once(',').unwrap_or((inside, ""));
        let number = |digits: &str| {
            let plain = !digits.is_empty() && !digits.contains(',') && (digits == "0" || !digits.starts_with('0'));
            plain.then(|| digits.parse().unwrap_or(u32::MAX))
        };
        let high = if high.is_empty() { low } else { high };
        let (Some(low), Some(high), Some(rest)) = (number(low), number(high), after.strip_prefix('}')) else {
            return Ok(None);
        };
        if low > high || high > MAX_REPEAT {
            return Err(format!("`{{{inside}}}` needs counts in rising order, up to {MAX_REPEAT}"));
        }
        self.rest = rest;
        Ok(Some(format!("{{{inside}}}")))
    }

    fn group(&mut self) -> Result<Last, String> {
        let mut opening = "(?:".to_owned();
        if self.eat("?P<") || self.eat("?<") {
            let is_name =
                |name: &&str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
            self.take_until(">").filter(is_name).ok_or("a group's name is malformed; Go has no look-behind")?;
        } else if self.eat("?") {
            let len = self.rest.find(|c| !"imsU-".contains(c)).unwrap_or(self.rest.len());
            let flags;
            (flags, self.rest) = self.rest.split_at(len);
            let (on, off) = flags.split_once('-').unwrap_or((flags, ""));
            let valid = !flags.ends_with('-') && !off.contains('-');
            // Go lets a flag appear twice; `regex` does not.
            let on: String = "imsU".chars().filter(|&flag| on.contains(flag) && !off.contains(flag)).collect();
            let off: String = "imsU".chars().filter(|&flag| off.contains(flag)).collect();
            let flags = if off.is_empty() { on } else { format!("{on}-{off}") };
            match self.bump() {
                Some(':') if valid => opening = format!("(?{flags}:"),
                Some(')') if valid && flags.is_empty() => return Ok(self.last),
                Some(')') if valid => {
                    self.out.push_str(&format!("(?{flags})"));
                    return Ok(Last::Nothing);
                }
                _ => return Err("`(?` must go on with flags or a name; Go has no look-ahead".to_owned()),
            }
        }
        self.out.push_str(&opening);
        self.depth += 1;
        Ok(Last::Nothing)
    }

    fn class(&mut self) -> Result<(), String> {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        // A bracket in first place is a member.
        loop {
            match self.member()? {
                Item::Literal(low) if !self.rest.starts_with("-]") && self.eat("-") => {
                    let high = if self.eat("[") { Item::Literal('[') } else { self.member()? };
                    match high {
                        Item::Literal(high) if low <= high => {
                            self.code_point(low);
                            self.out.push('-');
                            self.code_point(high);
                        }
                        _ => return Err(format!("the range that starts at `{low}` does not end above it")),
                    }
                }
                item => self.push(item),
            }
            if self.eat("]") {
                self.out.push(']');
                return Ok(());
            }
        }
    }

    fn member(&mut self) -> Result<Item, String> {
        match self.bump().ok_or("a `[` is never closed")? {
            '\\' => self.escape(),
            '[' if self.rest.starts_with(':') && self.rest[1..].contains(":]") => {
                self.bump();
                let name = self.take_until(":]").unwrap_or_default();
                let known = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
                if known.split(' ').any(|class| class == name.strip_prefix('^').unwrap_or(name)) {
                    Ok(Item::Set(format!("[:{name}:]")))
                } else {
                    Err(format!("`[:{name}:]` is not a class"))
                }
            }
            value => Ok(Item::Literal(value)),
        }
    }

    /// After a backslash.
    fn escape(&mut self) -> Result<Item, String> {
        let letter = self.bump().ok_or("it ends in a backslash")?;
        let negation = if letter.is_ascii_uppercase() { "^" } else { "" };
        let octal = |c: char| c.is_digit(8);
        let item = match letter {
            'd' | 'D' => Some(Item::Set(format!("[{negation}0-9]"))),
            's' | 'S' => Some(Item::Set(format!("[{negation}\\t\\n\\f\\r ]"))),
            'w' | 'W' => Some(Item::Set(format!("[{negation}0-9A-Za-z_]"))),
            'p' | 'P' => self.unicode_class(letter == 'P'),
            'x' => self.hexadecimal().map(Item::Literal),
            // A lone digit other than zero would be a back-reference.
            '0'..='7' if letter == '0' || self.rest.starts_with(octal) => {
                let len = self.rest.chars().take(2).take_while(|&c| octal(c)).count();
                let digits = format!("{letter}{}", &self.rest[..len]);
                self.rest = &self.rest[len..];
                u32::from_str_radix(&digits, 8).ok().and_then(char::from_u32).map(Item::Literal)
            }
            _ if letter.is_ascii() && !letter.is_ascii_alphanumeric() => Some(Item::Literal(letter)),
            _ => control_character(letter).map(Item::Literal),
        };
        item.ok_or_else(|| format!("`\\{letter}` does not start a valid escape"))
    }

    fn hexadecimal(&mut self) -> Option<char> {
        let digits = if self.eat("{") {
            self.take_until("}")?
        } else {
            let digits;
            (digits, self.rest) = self.rest.split_at_checked(2)?;
            digits
        };
        char::from_u32(u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))?)
    }

    fn unicode_class(&mut self, negated: bool) -> Option<Item> {
        let name = if self.eat("{") { self.take_until("}")?.to_owned() } else { self.bump()?.to_string() };
        let (negated, name) = name.strip_prefix('^').map_or((negated, &*name), |name| (!negated, name));
        let letter = if negated { 'P' } else { 'p' };
        name.chars().all(|c| c.is_ascii_alphabetic() || c == '_').then(|| Item::Set(format!("\\{letter}{{{name}}}")))
    }
}

fn control_character(letter: char) -> Option<char> {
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
