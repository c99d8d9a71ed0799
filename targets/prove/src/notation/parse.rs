//! Reads definitions.

use std::sync::Arc;

use ustr::Ustr;

#[derive(Debug)]
pub(crate) enum Expr {
    Number(i64),
    Name(Ustr),
    /// With the text between its parentheses, for messages.
    Call(Ustr, Vec<Expr>, Arc<str>),
    Unary(&'static str, Box<Expr>),
    Binary(&'static str, Box<[Expr; 2]>),
    List(Vec<Expr>),
    /// Each step may give its value a name. The last one's is the whole's.
    Steps(Vec<(Option<Ustr>, Expr)>),
}

pub(crate) struct Definition {
    pub name: Ustr,
    pub params: Vec<Ustr>,
    pub body: Expr,
}

/// The longer of two that start alike comes first.
const MARKS: [&str; 28] = [
    ">>>", "&&", "||", "==", "!=", "<=", ">=", "<<", ">>", "&^", "(", ")", "[", "]", "<", ">", ",", ";", "=", "+", "-",
    "*", "/", "%", "&", "|", "^", "!",
];

struct Parser<'a> {
    rest: &'a str,
}

pub(crate) fn body(text: &str) -> Result<Expr, String> {
    let mut parser = Parser { rest: text.trim() };
    let body = parser.steps().filter(|_| parser.rest.is_empty());
    body.ok_or_else(|| format!("cannot read the definition `{text}` at `{}`", parser.rest))
}

/// Each takes a line, and the indented lines after it.
pub(crate) fn definitions(text: &str) -> Result<Vec<Definition>, String> {
    let mut items: Vec<String> = Vec::new();
    for line in text.lines().filter_map(|line| line.split("//").next()).filter(|line| !line.trim().is_empty()) {
        match items.last_mut() {
            Some(item) if line.starts_with(' ') => *item += line,
            _ => items.push(line.into()),
        }
    }
    let read = |item: &String| {
        let (head, text) = item.split_once('=').ok_or_else(|| format!("`{item}` defines nothing"))?;
        let mut names = head.split(['(', ')', ',', ' ']).filter(|name| !name.is_empty()).map(Ustr::from);
        Ok(Definition { name: names.next().unwrap_or_default(), params: names.collect(), body: body(text)? })
    };
    items.iter().map(read).collect()
}

/// Go's.
fn precedence(mark: &str) -> u8 {
    match mark {
        "||" => 1,
        "&&" => 2,
        "==" | "!=" | "<" | "<=" | ">" | ">=" => 3,
        "+" | "-" | "|" | "^" => 4,
        "*" | "/" | "%" | "<<" | ">>" | ">>>" | "&" | "&^" => 5,
        _ => 0,
    }
}

impl<'a> Parser<'a> {
    fn mark(&self) -> Option<&'static str> {
        MARKS.into_iter().find(|mark| self.rest.starts_with(mark))
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn eat(&mut self, mark: &str) -> bool {
        self.mark() == Some(mark) && !self.take(mark.len()).is_empty()
    }

    fn word(&mut self) -> &'a str {
        self.take(self.rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(self.rest.len()))
    }

    fn steps(&mut self) -> Option<Expr> {
        let mut steps = Vec::new();
        while steps.is_empty() || self.eat(";") {
            let (start, word) = (self.rest, self.word());
            let name = self.eat("=").then(|| word.into());
            self.rest = if name.is_some() { self.rest } else { start };
            steps.push((name, self.expression(1)?));
        }
        Some(Expr::Steps(steps))
    }

    fn expression(&mut self, lowest: u8) -> Option<Expr> {
        let mut left = self.unary()?;
        while let Some(mark) = self.mark().filter(|mark| precedence(mark) >= lowest) {
            self.eat(mark);
            left = Expr::Binary(mark, Box::new([left, self.expression(precedence(mark) + 1)?]));
        }
        Some(left)
    }

    fn list(&mut self, end: &str) -> Option<Vec<Expr>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            (items.is_empty() || self.eat(",")).then_some(())?;
            items.push(self.expression(1)?);
        }
        Some(items)
    }

    fn unary(&mut self) -> Option<Expr> {
        if let Some(mark) = self.mark() {
            self.eat(mark);
            return match mark {
                "-" | "^" | "!" => Some(Expr::Unary(mark, Box::new(self.unary()?))),
                "(" => self.steps().filter(|_| self.eat(")")),
                "[" => self.list("]").map(Expr::List),
                _ => None,
            };
        }
        let word = self.word();
        if word.chars().next()?.is_ascii_digit() {
            let number = word.strip_prefix("0x").map_or_else(|| word.parse(), |hex| u64::from_str_radix(hex, 16));
            return Some(Expr::Number(number.ok()? as i64));
        }
        if !self.eat("(") {
            return Some(Expr::Name(word.into()));
        }
        let (start, args) = (self.rest, self.list(")")?);
        let text = start[..start.len() - self.rest.len()].trim_end().strip_suffix(')')?;
        Some(Expr::Call(word.into(), args, text.into()))
    }
}
