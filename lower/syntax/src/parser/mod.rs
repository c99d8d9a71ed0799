//! A recursive-descent parser that reports an error and carries on, so that there is always a tree.
//!
//! This file holds the machinery: tokens, nodes, lists, recovery and the nesting limit.

mod decl;
mod expr;
mod header;
mod stmt;
mod types;

pub use decl::parse;
pub(crate) use header::parse_header;

use crate::lexer::{Lexer, Token};
use crate::tree::Span;
use crate::{Expr, List, MAX_CHAIN, MAX_NESTING, Node, NodeId, SyntaxError, Tree};

/// Depth is counted in links of a chain; one level of nesting costs this many.
const NESTING_COST: u32 = MAX_CHAIN / MAX_NESTING;

struct Parser<'a> {
    lexer: Lexer<'a>,
    tree: Tree,
    spans: Vec<Span>,
    /// The elements of the lists under construction, innermost last.
    pending: Vec<NodeId>,
    previous_end: usize,
    /// In the header of an `if`, `for` or `switch`, where `T {` opens the body and not a literal.
    in_header: bool,
    in_function: bool,
    depth: u32,
    /// The greatest depth of any node in the expression being parsed.
    peak: u32,
    too_deep: bool,
}

impl<'a> Parser<'a> {
    fn new(text: &'a [u8]) -> Self {
        let expected_nodes = text.len().min(1 << 16) / 6;
        Self {
            lexer: Lexer::new(text),
            tree: Tree { nodes: Vec::with_capacity(expected_nodes), ..Tree::default() },
            spans: Vec::with_capacity(expected_nodes),
            pending: Vec::new(),
            previous_end: 0,
            in_header: false,
            in_function: false,
            depth: 0,
            peak: 0,
            too_deep: false,
        }
    }

    fn token(&self) -> Token {
        self.lexer.token
    }

    fn at(&self, token: Token) -> bool {
        self.lexer.token == token
    }

    fn offset(&self) -> usize {
        self.lexer.start
    }

    /// Moves past the current token, and returns where it started.
    fn bump(&mut self) -> usize {
        let start = self.lexer.start;
        self.previous_end = self.lexer.end;
        self.lexer.advance();
        start
    }

    fn eat(&mut self, token: Token) -> bool {
        let found = self.at(token);
        if found {
            self.bump();
        }
        found
    }

    /// Takes the current token in place of the expected one if need be, so that parsing moves on.
    fn expect(&mut self, token: Token, spelling: &str) {
        if !self.at(token) {
            self.expected(spelling);
        }
        self.bump();
    }

    fn expected(&mut self, wanted: &str) {
        let found = match self.token() {
            Token::End if self.tree.broken => return,
            Token::End => "the end of the declaration".into(),
            Token::Semicolon if self.lexer.spelling().is_empty() => "the end of the line".into(),
            _ => format!("'{:.40}'", String::from_utf8_lossy(self.lexer.spelling())),
        };
        self.fail(&format!("expected {wanted}, found {found}"));
    }

    /// Reports broken grammar at the current token.
    fn fail(&mut self, message: &str) {
        self.report(self.lexer.start as u32..self.lexer.end as u32, message, true);
    }

    fn fail_at(&mut self, node: NodeId, message: &str) {
        let span = self.spans[node.index()];
        self.report(span.anchor..span.end, message, true);
    }

    /// Reports an error that leaves the structure clear.
    fn complain(&mut self, node: NodeId, message: &str) {
        let span = self.spans[node.index()];
        self.report(span.start..span.end, message, false);
    }

    fn report(&mut self, range: std::ops::Range<u32>, message: &str, fatal: bool) {
        self.tree.broken |= fatal;
        // A second error on a line is nearly always an echo of the first.
        let echoes = |last: &SyntaxError| {
            let between = self.lexer.text.get(last.range.start as usize..range.start as usize);
            last.fatal && between.is_some_and(|between| memchr::memchr(b'\n', between).is_none())
        };
        if !self.too_deep && !self.lexer.errors.last().is_some_and(echoes) {
            let message = if fatal { format!("syntax error: {message}") } else { message.into() };
            self.lexer.errors.push(SyntaxError { range, message, fatal });
        }
    }

    /// Skips to one of `stops`, or to the next statement.
    fn skip_to(&mut self, stops: &[Token]) {
        use Token::*;
        loop {
            let token = self.token();
            let starts_statement = matches!(
                token,
                Break
                    | Const
                    | Continue
                    | Defer
                    | Fallthrough
                    | For
                    | Go
                    | Goto
                    | If
                    | Return
                    | Select
                    | Switch
                    | Type
                    | Var
            );
            if token == End || stops.contains(&token) || (starts_statement && self.in_function) {
                return;
            }
            self.bump();
        }
    }

    /// Adds a node that ends with the previous token.
    fn add(&mut self, node: Node, start: usize, anchor: usize) -> NodeId {
        let end = self.previous_end.max(anchor);
        self.spans.push(Span { start: start as u32, anchor: anchor as u32, end: end as u32 });
        self.tree.nodes.push(node);
        NodeId(self.tree.nodes.len() as u32 - 1)
    }

    fn add_expr(&mut self, expr: Expr, start: usize) -> NodeId {
        self.add(Node::Expr(expr), start, start)
    }

    fn bad(&mut self) -> NodeId {
        self.add_expr(Expr::Bad, self.offset())
    }

    fn start_of(&self, node: NodeId) -> usize {
        self.spans[node.index()].start as usize
    }

    /// Makes a list of what was pushed on `pending` since it had `mark` elements.
    fn finish_list(&mut self, mark: usize) -> List {
        let list = List { start: self.tree.lists.len() as u32, len: (self.pending.len() - mark) as u32 };
        self.tree.lists.extend(self.pending.drain(mark..));
        list
    }

    fn list_of(&mut self, nodes: &[NodeId]) -> List {
        self.pending.extend(nodes);
        self.finish_list(self.pending.len() - nodes.len())
    }

    /// Parses elements up to and including `close`, and returns the offset of that token.
    fn delimited(&mut self, separator: Token, close: Token, mut element: impl FnMut(&mut Self)) -> usize {
        let closer = match close {
            Token::CloseParen => "')'",
            Token::CloseBracket => "']'",
            _ => "'}'",
        };
        while !self.at(Token::End) && !self.at(close) {
            element(self);
            if !self.eat(separator) && !self.at(close) {
                self.expected(&format!("{} or {closer}", if separator == Token::Comma { "','" } else { "a new line" }));
                self.skip_to(&[Token::CloseParen, Token::CloseBracket, Token::CloseBrace]);
                if !self.at(close) {
                    return self.offset();
                }
            }
        }
        let offset = self.offset();
        self.expect(close, closer);
        offset
    }

    /// Runs `parse` inside brackets, where a composite literal is unambiguous.
    fn bracketed<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        let in_header = std::mem::replace(&mut self.in_header, false);
        let result = parse(self);
        self.in_header = in_header;
        result
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        self.deeper(NESTING_COST, parse)
    }

    fn deeper<T>(&mut self, cost: u32, parse: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += cost;
        self.reach(self.depth);
        let result = parse(self);
        self.depth -= cost;
        result
    }

    /// Gives up on the rest of the text if `depth` is past the limit.
    fn reach(&mut self, depth: u32) {
        self.peak = self.peak.max(depth);
        if depth > MAX_CHAIN && !self.too_deep {
            self.fail(&format!(
                "the code nests too deeply: the limit is {MAX_NESTING} levels, or a chain of {MAX_CHAIN}"
            ));
            self.too_deep = true;
            self.lexer.seek(self.lexer.text.len());
        }
    }

    fn name(&mut self) -> NodeId {
        if !self.at(Token::Name) {
            self.expected("a name");
            let placeholder = self.add_expr(Expr::Name("_".into()), self.offset());
            self.bump();
            return placeholder;
        }
        let name = self.lexer.name();
        let start = self.bump();
        self.add_expr(Expr::Name(name), start)
    }

    fn comma_list(&mut self, first: NodeId, mut element: impl FnMut(&mut Self) -> NodeId) -> List {
        let mark = self.pending.len();
        self.pending.push(first);
        while self.eat(Token::Comma) {
            let next = element(self);
            self.pending.push(next);
        }
        self.finish_list(mark)
    }
}
