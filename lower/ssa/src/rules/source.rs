//! Cuts a rule file into rules, and expands alternation and macros until each rule is a plain list of tokens.

use std::ops::Range;

use ustr::{Ustr, UstrMap};

use super::Mistake;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) enum Word {
    Name(Ustr),
    Number(i64),
    Mark(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub word: Word,
    pub offset: u32,
    /// Tells apart the names that each use of a macro brings in; 0 in the rule's own text.
    pub scope: u32,
}

impl Token {
    #[inline]
    pub(super) fn is(&self, mark: &str) -> bool {
        matches!(self.word, Word::Mark(own) if own == mark)
    }

    pub(super) fn mistake(&self, message: impl Into<String>) -> Mistake {
        Mistake { offset: self.offset, message: message.into() }
    }

    /// How the token changes the depth of brackets.
    fn nesting(&self) -> i32 {
        match self.word {
            Word::Mark("(" | "[" | "{") => 1,
            Word::Mark(")" | "]" | "}") => -1,
            _ => 0,
        }
    }
}

#[derive(Clone)]
struct Macro {
    /// It comes from a file that this one is put over, so a definition here takes its place.
    is_inherited: bool,
    params: Vec<Ustr>,
    body: Vec<Token>,
}

/// Each macro's choices.
#[derive(Clone, Default)]
pub(super) struct Macros(UstrMap<Vec<Macro>>);

const MOST_MACRO_USES: u32 = 64;
const MOST_TOKENS: usize = 2000;
const MOST_EXPANSIONS: u32 = 10_000;

/// One rule or macro as it is written.
pub(super) struct Item {
    pub line: u32,
    pub start: usize,
    /// With comments blanked.
    text: String,
}

pub(super) fn items(text: &str) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    let body = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut offset = text.len() - body.len();
    for (line, number) in body.split_inclusive('\n').zip(1..) {
        let code = line.split("//").next().unwrap_or(line).trim_end();
        match items.last_mut() {
            _ if code.is_empty() => {}
            Some(item) if code.starts_with([' ', '\t']) => {
                item.text.extend(std::iter::repeat_n(' ', offset - item.start - item.text.len()));
                item.text.push_str(code);
            }
            _ => items.push(Item { line: number, start: offset, text: code.into() }),
        }
        offset += line.len();
    }
    items
}

impl Item {
    pub(super) fn on_one_line(&self) -> Ustr {
        match self.text.contains("  ") {
            true => self.text.split_whitespace().collect::<Vec<_>>().join(" ").into(),
            false => self.text.as_str().into(),
        }
    }

    /// Defines the macro, or visits each rule that the item stands for.
    pub(super) fn expand(
        &self,
        macros: &mut Macros,
        mut visit: impl FnMut(&[Token]) -> Result<(), Mistake>,
    ) -> Result<(), Mistake> {
        let Self { start, text, .. } = self;
        let mistake = |message| Mistake { offset: *start as u32, message };
        let mut visits = 0;
        let mut visit = |tokens: &[Token]| {
            visits += 1;
            match tokens {
                [] => Err(mistake("expected a rule".into())),
                _ if visits > MOST_EXPANSIONS => {
                    Err(mistake(format!("this stands for more than {MOST_EXPANSIONS} rules")))
                }
                _ => visit(tokens),
            }
        };
        let (groups, mut tokens) = (groups(text, *start)?, Vec::with_capacity(64));
        let count = |open| groups.iter().find(|group| group.open == open).map_or(1, |group| group.choices.len());
        for outer in 0..count(b'{') {
            for inner in 0..count(b'(') {
                let mut pieces = Vec::with_capacity(2 * groups.len() + 1);
                let mut at = 0;
                for group in &groups {
                    pieces.push(at..group.span.start);
                    pieces.push(group.choices[if group.open == b'{' { outer } else { inner }].clone());
                    at = group.span.end;
                }
                pieces.push(at..text.len());
                tokenize(text, *start, &pieces, &mut tokens)?;
                match tokens.first() {
                    Some(first) if matches!(first.word, Word::Name(name) if name == "macro") => {
                        macros.define(&tokens)?
                    }
                    Some(_) => macros.expand(&tokens, 0, &mut visit)?,
                    None => {}
                }
            }
        }
        Ok(())
    }
}

/// One `(A|B)` or `{A|B}`.
struct Group {
    open: u8,
    span: Range<usize>,
    choices: Vec<Range<usize>>,
}

fn groups(item: &str, start: usize) -> Result<Vec<Group>, Mistake> {
    let bytes = item.as_bytes();
    let mut groups: Vec<Group> = Vec::new();
    let mut brackets: Vec<(usize, Vec<usize>)> = Vec::new();
    for (at, &byte) in bytes.iter().enumerate() {
        let is_tight = |at: usize| bytes.get(at).is_some_and(|byte| !b" \t|".contains(byte));
        match (byte, brackets.last_mut()) {
            (b'(' | b'{' | b'[', _) => brackets.push((at, Vec::new())),
            (b'|', Some((_, bars))) if is_tight(at - 1) && is_tight(at + 1) => bars.push(at),
            (b')' | b'}' | b']', _) => {
                let Some((first, bars)) = brackets.pop() else { continue };
                if bars.is_empty() || bytes[first] == b'[' {
                    continue;
                }
                let starts = std::iter::once(first).chain(bars.iter().copied());
                let choices: Vec<_> = starts.zip(bars.iter().chain([&at])).map(|(from, &to)| from + 1..to).collect();
                let mistake = |message: String| Mistake { offset: (start + first) as u32, message };
                if groups.last().is_some_and(|inner| inner.span.start > first) {
                    return Err(mistake("one alternation cannot hold another".into()));
                }
                let wanted = groups.iter().find(|group| group.open == bytes[first]).map(|group| group.choices.len());
                if let Some(wanted) = wanted.filter(|&wanted| wanted != choices.len()) {
                    return Err(mistake(format!("{} choices cannot go in step with {wanted}", choices.len())));
                }
                groups.push(Group { open: bytes[first], span: first..at + 1, choices });
            }
            _ => {}
        }
    }
    Ok(groups)
}

fn mark_at(text: &[u8]) -> Option<&'static str> {
    const LONG: [&str; 12] = ["...", ">>>", "=>", "&&", "||", "==", "!=", "<=", ">=", "<<", ">>", "&^"];
    const SHORT: &str = "()[]{}<>,:=@+-*/%&|^!";
    let short = || SHORT.bytes().position(|mark| mark == text[0]).map(|at| &SHORT[at..=at]);
    if matches!(text[0], b'(' | b')' | b'[' | b']') {
        return short();
    }
    LONG.into_iter().find(|mark| text.starts_with(mark.as_bytes())).or_else(short)
}

/// Reads the text made of these pieces of `item`, which starts at offset `start`.
fn tokenize(item: &str, start: usize, pieces: &[Range<usize>], tokens: &mut Vec<Token>) -> Result<(), Mistake> {
    let text: String = pieces.iter().map(|piece| &item[piece.clone()]).collect();
    let bytes = text.as_bytes();
    let (mut at, mut piece, mut piece_start) = (0, 0, 0);
    tokens.clear();
    while at < bytes.len() {
        if bytes[at].is_ascii_whitespace() {
            at += 1;
            continue;
        }
        while at >= piece_start + pieces[piece].len() {
            piece_start += pieces[piece].len();
            piece += 1;
        }
        let offset = (start + pieces[piece].start + at - piece_start) as u32;
        let mistake = |message: &str| Mistake { offset, message: message.into() };
        let name_length = bytes[at..].iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
        let name = &text[at..at + name_length];
        let (word, length) = if name.is_empty() {
            let mark = mark_at(&bytes[at..]).ok_or_else(|| mistake("this character has no meaning in a rule"))?;
            (Word::Mark(mark), mark.len())
        } else if bytes[at].is_ascii_digit() {
            let digits = name.replace('_', "");
            let number = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
            (Word::Number(number.map_err(|_| mistake("not a 64-bit number"))? as i64), name_length)
        } else {
            (Word::Name(name.into()), name_length)
        };
        tokens.push(Token { word, offset, scope: 0 });
        at += length;
    }
    Ok(())
}

/// The index of the first of these marks outside all brackets, or else the length.
fn find_outside(tokens: &[Token], marks: &[&str]) -> usize {
    let mut depth = 0;
    let is_wanted = |token: &Token| {
        let found = depth == 0 && marks.iter().any(|mark| token.is(mark));
        depth += token.nesting();
        found
    };
    tokens.iter().position(is_wanted).unwrap_or(tokens.len())
}

/// The arguments in the parentheses that `tokens` starts with, and how many tokens the whole takes.
fn arguments<'a>(name: &Token, tokens: &'a [Token]) -> Result<(Vec<&'a [Token]>, usize), Mistake> {
    let (mut arguments, mut at) = (Vec::new(), 1);
    while tokens.first().is_some_and(|open| open.is("(")) && at < tokens.len() {
        let end = at + find_outside(&tokens[at..], &[",", ")"]);
        arguments.extend((end > at).then_some(&tokens[at..end]));
        if tokens.get(end).is_some_and(|token| token.is(")")) {
            return Ok((arguments, end + 1));
        }
        at = end + 1;
    }
    Err(name.mistake("expected the macro's arguments in parentheses"))
}

impl Macros {
    /// The same, for a file that is put over the ones that defined them.
    pub(super) fn inherited(&self) -> Self {
        let mut macros = self.clone();
        macros.0.values_mut().flatten().for_each(|choice| choice.is_inherited = true);
        macros
    }

    fn define(&mut self, tokens: &[Token]) -> Result<(), Mistake> {
        let malformed = || tokens[0].mistake("expected `macro name(parameters) = text`");
        let equals = find_outside(tokens, &["="]);
        let (Some(&Token { word: Word::Name(name), .. }), Some(body)) = (tokens.get(1), tokens.get(equals + 1..))
        else {
            return Err(malformed());
        };
        let list = if equals > 2 { arguments(&tokens[1], &tokens[2..equals])?.0 } else { Vec::new() };
        let param =
            |tokens: &&[Token]| if let [Token { word: Word::Name(name), .. }] = tokens { Some(*name) } else { None };
        let params: Vec<_> = list.iter().map(param).collect::<Option<_>>().ok_or_else(malformed)?;
        let choices = self.0.entry(name).or_default();
        choices.retain(|choice| !choice.is_inherited);
        if choices.first().is_some_and(|first| first.params.len() != params.len()) {
            return Err(tokens[1].mistake(format!("{name} was defined with another number of parameters")));
        }
        choices.push(Macro { is_inherited: false, params, body: body.to_vec() });
        Ok(())
    }

    /// Calls `visit` for each way to expand the macros in `tokens`. `used` counts the uses expanded so far.
    fn expand(
        &self,
        tokens: &[Token],
        used: u32,
        visit: &mut dyn FnMut(&[Token]) -> Result<(), Mistake>,
    ) -> Result<(), Mistake> {
        let found = tokens.iter().enumerate().find_map(|(at, token)| match token.word {
            Word::Name(name) => Some((at, name, self.0.get(&name)?)),
            _ => None,
        });
        if used > MOST_MACRO_USES || tokens.len() > MOST_TOKENS {
            let message = "this rule is too long, or one of its macros uses itself".into();
            return Err(Mistake { offset: tokens.first().map_or(0, |first| first.offset), message });
        }
        let Some((at, name, choices)) = found else { return visit(tokens) };
        let (wanted, rest) = (choices[0].params.len(), &tokens[at + 1..]);
        let takes_list = wanted > 0 || rest.len() > 1 && rest[0].is("(") && rest[1].is(")");
        let (args, length) = if takes_list { arguments(&tokens[at], rest)? } else { (Vec::new(), 0) };
        if args.len() != wanted {
            return Err(tokens[at].mistake(format!("{name} takes {wanted} arguments")));
        }
        let is_expression = !name.starts_with(|c: char| c.is_ascii_uppercase());
        let mark = |mark| is_expression.then_some(Token { word: Word::Mark(mark), ..tokens[at] });
        for choice in choices {
            let mut body: Vec<Token> = mark("(").into_iter().collect();
            for token in &choice.body {
                match choice.params.iter().position(|&param| token.word == Word::Name(param)) {
                    Some(index) => {
                        body.extend(mark("(").into_iter().chain(args[index].iter().copied()).chain(mark(")")))
                    }
                    None => body.push(Token { word: token.word, offset: tokens[at].offset, scope: used + 1 }),
                }
            }
            body.extend(mark(")"));
            let (head, conditions) = body.split_at(find_outside(&body, &["&&"]));
            let mut expanded = [&tokens[..at], head, &rest[length..]].concat();
            let is_in_result = find_outside(&expanded, &["=>"]) < at;
            let place = find_outside(&expanded, if is_in_result { &["=>"] } else { &["&&", "=>"] });
            expanded.splice(place..place, conditions.iter().copied());
            self.expand(&expanded, used + 1, visit)?;
        }
        Ok(())
    }
}
