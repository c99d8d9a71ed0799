//! Statements.

use super::Parser;
use crate::lexer::Token;
use crate::{Clause, Expr, List, Node, NodeId, Stmt};

/// What stands between `if`, `for` or `switch` and the body.
#[derive(Default)]
struct Header {
    init: Option<NodeId>,
    subject: Option<NodeId>,
    post: Option<NodeId>,
    /// The targets, `:=` and subject of a range clause, and its offset.
    range: Option<(List, bool, NodeId, usize)>,
}

impl Parser<'_> {
    fn add_stmt(&mut self, stmt: Stmt, start: usize) -> NodeId {
        self.add(Node::Stmt(stmt), start, start)
    }

    pub(super) fn func_body(&mut self) -> NodeId {
        let in_function = std::mem::replace(&mut self.in_function, true);
        let body = self.bracketed(Self::block);
        self.in_function = in_function;
        body
    }

    fn block(&mut self) -> NodeId {
        let start = self.offset();
        if !self.eat(Token::OpenBrace) {
            self.expected("'{'");
            self.skip_to(&[Token::Name, Token::CloseBrace]);
        }
        let stmts = self.stmts();
        let close = self.close_brace();
        self.add_stmt(Stmt::Block { stmts, close }, start)
    }

    fn close_brace(&mut self) -> NodeId {
        let offset = self.offset();
        self.expect(Token::CloseBrace, "'}'");
        self.add(Node::Brace, offset, offset)
    }

    fn stmts(&mut self) -> List {
        let mark = self.pending.len();
        while let Some(stmt) = self.nested(Self::stmt) {
            self.pending.push(stmt);
            if !self.eat(Token::Semicolon) && !self.at(Token::CloseBrace) {
                self.expected("the end of the statement");
                self.skip_to(&[Token::Semicolon, Token::CloseBrace, Token::Case, Token::Default]);
                self.eat(Token::Semicolon);
            }
        }
        self.finish_list(mark)
    }

    /// `None` if no statement starts here.
    fn stmt(&mut self) -> Option<NodeId> {
        use Token::*;
        let (start, token) = (self.offset(), self.token());
        let stmt = match token {
            Name | Literal | Operator(_) | Not | Arrow | Func | OpenParen | OpenBracket | Struct | Map | Chan
            | Interface => {
                let targets = self.expr_list();
                if token != Name
                    || !self.at(Colon)
                    || targets.len() > 1
                    || self.tree.name(self.tree[targets][0]).is_none()
                {
                    return Some(self.simple_stmt(targets, None));
                }
                self.labeled(self.tree[targets][0])?
            }
            OpenBrace => return Some(self.block()),
            If => return Some(self.if_stmt()),
            For => return Some(self.for_stmt()),
            Var | Const | Type => Stmt::Decl(self.specs()),
            Semicolon => Stmt::Empty,
            Switch => self.switch_stmt(),
            Select => {
                self.bump();
                let (clauses, close) = self.clauses(Self::communication);
                Stmt::Select { clauses, close }
            }
            Go => Stmt::Go(self.delayed_call()),
            Defer => Stmt::Defer(self.delayed_call()),
            Fallthrough | Break | Continue | Goto | Return => {
                self.bump();
                match token {
                    Fallthrough => Stmt::Fallthrough,
                    Break => Stmt::Break(self.at(Name).then(|| self.name())),
                    Continue => Stmt::Continue(self.at(Name).then(|| self.name())),
                    Goto => Stmt::Goto(self.name()),
                    _ if self.at(Semicolon) || self.at(CloseBrace) => Stmt::Return(List::default()),
                    _ => Stmt::Return(self.expr_list()),
                }
            }
            _ => return None,
        };
        Some(self.add_stmt(stmt, start))
    }

    fn labeled(&mut self, label: NodeId) -> Option<Stmt> {
        self.bump();
        let stmt = if self.at(Token::CloseBrace) {
            Some(self.add_stmt(Stmt::Empty, self.offset()))
        } else {
            self.nested(Self::stmt)
        };
        if stmt.is_none() {
            self.fail_at(label, "a statement must follow the label");
        }
        Some(Stmt::Labeled { label, stmt: stmt? })
    }

    fn delayed_call(&mut self) -> NodeId {
        self.bump();
        let call = self.expr();
        if matches!(self.tree.expr(call), Expr::Paren(_)) {
            self.complain(call, "the call after 'go' or 'defer' cannot be in parentheses");
        }
        self.tree.unparen(call)
    }

    /// The rest of a statement that starts with `targets`. A range clause goes to `header`, if there is one.
    fn simple_stmt(&mut self, targets: List, header: Option<&mut Header>) -> NodeId {
        let (target, anchor) = (self.tree[targets][0], self.offset());
        let start = self.start_of(target);
        let token = self.token();
        let stmt = match token {
            Token::Assign | Token::Define => {
                self.bump();
                let define = token == Token::Define;
                if let Some(header) = header.filter(|_| self.at(Token::Range)) {
                    self.range_clause(targets, define, header);
                    return target;
                }
                Stmt::Assign { targets, values: self.expr_list(), define }
            }
            _ if targets.len() > 1 => {
                self.expected("':=', '=' or ','");
                self.skip_to(&[Token::Semicolon, Token::CloseBrace]);
                Stmt::Expr(target)
            }
            Token::OpAssign(op) => {
                self.bump();
                Stmt::OpAssign { op, target, value: self.expr() }
            }
            Token::IncDec(op) => {
                self.bump();
                Stmt::IncDec { op, target }
            }
            Token::Arrow => {
                self.bump();
                Stmt::Send { channel: target, value: self.expr() }
            }
            _ => return self.add(Node::Stmt(Stmt::Expr(target)), start, self.spans[target.index()].anchor as usize),
        };
        self.add(Node::Stmt(stmt), start, anchor)
    }

    fn range_clause(&mut self, targets: List, define: bool, header: &mut Header) {
        let keyword = self.bump();
        header.range = Some((targets, define, self.expr(), keyword));
    }

    fn header_stmt(&mut self, header: Option<&mut Header>) -> NodeId {
        let targets = self.expr_list();
        self.simple_stmt(targets, header)
    }

    fn header(&mut self) -> Header {
        let is_for = self.at(Token::For);
        self.bump();
        let in_header = std::mem::replace(&mut self.in_header, true);
        let mut header = Header::default();
        if is_for && self.at(Token::Range) {
            self.range_clause(List::default(), false, &mut header);
        } else if !self.at(Token::OpenBrace) && !self.at(Token::Semicolon) {
            if self.at(Token::Var) {
                self.fail("'var' cannot be used here; use ':='");
                self.bump();
            }
            header.subject = Some(self.header_stmt(is_for.then_some(&mut header)));
        }
        if header.range.is_none() && !self.at(Token::OpenBrace) {
            header.init = header.subject.take();
            if !self.eat(Token::Semicolon) {
                self.expected("'{'");
                self.skip_to(&[Token::OpenBrace, Token::Semicolon]);
                self.eat(Token::Semicolon);
            }
            if !(self.at(Token::OpenBrace) || is_for && self.at(Token::Semicolon)) {
                header.subject = Some(self.header_stmt(None));
            }
            if is_for {
                self.post_stmt(&mut header);
            }
        }
        self.in_header = in_header;
        header
    }

    fn post_stmt(&mut self, header: &mut Header) {
        if self.at(Token::OpenBrace) {
            return self.expected("the rest of the loop's header");
        }
        self.expect(Token::Semicolon, "';'");
        if !self.at(Token::OpenBrace) {
            let post = self.header_stmt(None);
            if matches!(self.tree.stmt(post), Stmt::Assign { define: true, .. }) {
                self.fail_at(post, "the last part of a loop's header cannot declare variables");
            }
            header.post = Some(post);
        }
    }

    /// The expression that `stmt` must consist of.
    fn condition(&mut self, stmt: NodeId) -> NodeId {
        if let Stmt::Expr(expr) = self.tree.stmt(stmt) {
            return expr;
        }
        self.fail_at(stmt, "expected a condition, found a statement");
        self.bad()
    }

    fn if_stmt(&mut self) -> NodeId {
        let start = self.offset();
        let Header { init, subject, .. } = self.header();
        let cond = subject.map(|subject| self.condition(subject)).unwrap_or_else(|| {
            let end = if init.is_some() { self.previous_end } else { self.offset() } as u32;
            self.report(end..end, "'if' needs a condition, and then '{' on the same line", true);
            self.bad()
        });
        let then = self.block();
        let mut otherwise = None;
        if self.eat(Token::Else) {
            match self.token() {
                Token::If => otherwise = Some(self.deeper(1, Self::if_stmt)),
                Token::OpenBrace => otherwise = Some(self.block()),
                _ => {
                    self.expected("'if' or '{' after 'else'");
                    self.skip_to(&[Token::Name, Token::CloseBrace]);
                }
            }
        }
        self.add_stmt(Stmt::If { init, cond, then, otherwise }, start)
    }

    fn for_stmt(&mut self) -> NodeId {
        let start = self.offset();
        let Header { init, subject, post, range } = self.header();
        if let Some((targets, define, subject, keyword)) = range {
            let body = self.block();
            return self.add(Node::Stmt(Stmt::Range { targets, define, subject, body }), start, keyword);
        }
        let cond = subject.map(|subject| self.condition(subject));
        let body = self.block();
        self.add_stmt(Stmt::For { init, cond, post, body }, start)
    }

    fn switch_stmt(&mut self) -> Stmt {
        let Header { init, subject, .. } = self.header();
        let guard = subject.and_then(|subject| self.type_guard(subject));
        let tag = subject.filter(|_| guard.is_none()).map(|subject| self.condition(subject));
        let (clauses, close) = self.clauses(Self::expr_list);
        match guard {
            Some((binding, subject)) => Stmt::TypeSwitch { init, binding, subject, clauses, close },
            None => Stmt::Switch { init, tag, clauses, close },
        }
    }

    /// The binding and subject, if `stmt` is `x := y.(type)` or `y.(type)`.
    fn type_guard(&self, stmt: NodeId) -> Option<(Option<NodeId>, NodeId)> {
        let (binding, guard) = match self.tree.stmt(stmt) {
            Stmt::Expr(guard) => (None, guard),
            Stmt::Assign { targets, values, define: true } => match (&self.tree[targets], &self.tree[values]) {
                (&[binding], &[guard]) if self.tree.name(binding).is_some() => (Some(binding), guard),
                _ => return None,
            },
            _ => return None,
        };
        match self.tree.expr(guard) {
            Expr::Assert { base, ty: None } => Some((binding, base)),
            _ => None,
        }
    }

    fn communication(&mut self) -> List {
        let stmt = self.header_stmt(None);
        self.list_of(&[stmt])
    }

    fn clauses(&mut self, cases: fn(&mut Self) -> List) -> (List, NodeId) {
        if !self.eat(Token::OpenBrace) {
            self.expected("'{'");
            self.skip_to(&[Token::Case, Token::Default, Token::CloseBrace]);
        }
        let mark = self.pending.len();
        while !self.at(Token::End) && !self.at(Token::CloseBrace) {
            let start = self.offset();
            let cases = if self.eat(Token::Case) {
                cases(self)
            } else {
                if !self.eat(Token::Default) {
                    self.expected("'case', 'default' or '}'");
                    self.skip_to(&[Token::Colon, Token::Case, Token::Default, Token::CloseBrace]);
                }
                List::default()
            };
            self.expect(Token::Colon, "':'");
            let body = self.stmts();
            let clause = self.add(Node::Clause(Clause { cases, body }), start, start);
            self.pending.push(clause);
        }
        (self.finish_list(mark), self.close_brace())
    }
}
