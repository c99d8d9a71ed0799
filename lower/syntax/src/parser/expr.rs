//! Expressions. Chains such as `a + b + c` and `a.b().c` are built in loops.

use super::Parser;
use crate::lexer::Token;
use crate::{BinaryOp, ChanDir, Expr, List, Node, NodeId, UnaryOp};

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> NodeId {
        self.nested(|parser| parser.binary(0))
    }

    pub(super) fn expr_list(&mut self) -> List {
        let first = self.expr();
        self.comma_list(first, Self::expr)
    }

    /// An expression whose operators all bind tighter than `precedence`.
    fn binary(&mut self, precedence: u8) -> NodeId {
        let outer_peak = std::mem::replace(&mut self.peak, self.depth);
        let mut left = self.unary();
        while let Token::Operator(op) = self.token()
            && op.precedence() > precedence
        {
            let operator = self.bump();
            let right = self.binary(op.precedence());
            left = self.add(Node::Expr(Expr::Binary { op, left, right }), self.start_of(left), operator);
            self.reach(self.peak + 1);
        }
        self.peak = self.peak.max(outer_peak);
        left
    }

    fn unary(&mut self) -> NodeId {
        let op = match self.token() {
            Token::Operator(BinaryOp::Add) => UnaryOp::Plus,
            Token::Operator(BinaryOp::Sub) => UnaryOp::Neg,
            Token::Operator(BinaryOp::Xor) => UnaryOp::Complement,
            Token::Operator(BinaryOp::Mul) => UnaryOp::Deref,
            Token::Operator(BinaryOp::And) => UnaryOp::Address,
            Token::Not => UnaryOp::Not,
            Token::Tilde => UnaryOp::Tilde,
            Token::Arrow => UnaryOp::Receive,
            _ => return self.primary(),
        };
        let start = self.bump();
        let operand = self.nested(Self::unary);
        if op == UnaryOp::Receive && matches!(self.tree.expr(operand), Expr::ChanType { .. }) {
            self.shift_arrows(operand);
            self.spans[operand.index()].start = start as u32;
            return operand;
        }
        self.add_expr(Expr::Unary { op, operand }, start)
    }

    /// Turns `<-(chan<- chan T)` into `<-chan (<-chan T)`: each arrow belongs to the `chan` after it.
    fn shift_arrows(&mut self, mut channel: NodeId) {
        loop {
            let Expr::ChanType { dir: dir @ (ChanDir::Both | ChanDir::Send), elem } = self.tree.expr(channel) else {
                return self.fail("'<-' in a type must be followed by 'chan'");
            };
            self.tree.nodes[channel.index()] = Node::Expr(Expr::ChanType { dir: ChanDir::Receive, elem });
            if dir == ChanDir::Both {
                return;
            }
            channel = elem;
        }
    }

    pub(super) fn literal(&mut self) -> NodeId {
        let expr = self.lexer.literal.map_or(Expr::Bad, Expr::Literal);
        let is_modern = match self.lexer.text[self.lexer.start..self.lexer.end] {
            [b'0', b'b' | b'B' | b'o' | b'O', ..] => true,
            [b'0', b'x' | b'X', ref digits @ ..] => !digits.iter().all(u8::is_ascii_hexdigit),
            [b'0'..=b'9' | b'.', ref digits @ ..] => digits.contains(&b'_'),
            _ => false,
        };
        let start = self.bump();
        let node = self.add_expr(expr, start);
        self.tree.modern_numbers.extend(is_modern.then_some(node));
        node
    }

    fn operand(&mut self) -> NodeId {
        match self.token() {
            Token::Name => self.name(),
            Token::Literal => self.literal(),
            Token::OpenParen => {
                let start = self.bump();
                let inner = self.bracketed(Self::expr);
                self.expect(Token::CloseParen, "')'");
                self.add_expr(Expr::Paren(inner), start)
            }
            Token::Func => {
                let start = self.bump();
                let ty = self.func_type(start);
                if !self.at(Token::OpenBrace) {
                    return ty;
                }
                let body = self.func_body();
                self.add_expr(Expr::FuncLit { ty, body }, start)
            }
            Token::OpenBracket | Token::Chan | Token::Map | Token::Struct | Token::Interface => self.ty(),
            _ => {
                self.expected("an expression");
                let bad = self.bad();
                self.skip_to(&[Token::CloseParen, Token::CloseBracket, Token::CloseBrace]);
                bad
            }
        }
    }

    fn primary(&mut self) -> NodeId {
        let start = self.offset();
        let mut base = self.operand();
        loop {
            let anchor = self.offset();
            let expr = match self.token() {
                Token::Dot => self.selector(base),
                Token::OpenBracket => self.bracketed(|parser| parser.index(base)),
                Token::OpenParen => self.bracketed(|parser| parser.call(base)),
                Token::OpenBrace if self.starts_literal(base) => {
                    if matches!(self.tree.expr(base), Expr::Paren(_)) {
                        self.fail("the type of a composite literal cannot be in parentheses");
                    }
                    self.composite(Some(base))
                }
                _ => return base,
            };
            base = self.add(Node::Expr(expr), start, anchor);
            self.reach(self.peak + 1);
        }
    }

    fn starts_literal(&self, ty: NodeId) -> bool {
        match self.tree.expr(self.tree.unparen(ty)) {
            Expr::Name(_) | Expr::Selector { .. } | Expr::Index { .. } => !self.in_header,
            Expr::ArrayType { .. } | Expr::SliceType(_) | Expr::StructType(_) | Expr::MapType { .. } => true,
            _ => false,
        }
    }

    fn selector(&mut self, base: NodeId) -> Expr {
        self.bump();
        if self.at(Token::Name) {
            return Expr::Selector { base, name: self.name() };
        }
        if !self.eat(Token::OpenParen) {
            self.expected("a name or '('");
            self.skip_to(&[Token::Semicolon, Token::CloseParen]);
            return Expr::Bad;
        }
        let ty = (!self.eat(Token::Type)).then(|| self.ty());
        self.expect(Token::CloseParen, "')'");
        Expr::Assert { base, ty }
    }

    fn index(&mut self, base: NodeId) -> Expr {
        self.bump();
        let low = (!self.at(Token::Colon)).then(|| self.expr());
        if let Some(first) = low.filter(|_| !self.at(Token::Colon)) {
            let mark = self.pending.len();
            self.pending.push(first);
            while self.eat(Token::Comma) && !self.at(Token::CloseBracket) {
                let argument = self.ty();
                self.pending.push(argument);
            }
            if !self.at(Token::CloseBracket) {
                self.expected("',', ':' or ']'");
                self.skip_to(&[Token::Comma, Token::Colon, Token::CloseBracket]);
            }
            self.bump();
            return Expr::Index { base, indices: self.finish_list(mark) };
        }
        self.bump();
        let bound =
            |parser: &mut Self| (!matches!(parser.token(), Token::Colon | Token::CloseBracket)).then(|| parser.expr());
        let (mut high, mut max) = (bound(self), None);
        if self.eat(Token::Colon) {
            max = bound(self);
            if high.is_none() || max.is_none() {
                let missing = self.bad();
                self.complain(missing, "a slice with two colons needs its second and third index");
                (high, max) = (high.or(Some(missing)), max.or(Some(missing)));
            }
        }
        self.expect(Token::CloseBracket, "']'");
        Expr::Slice { base, low, high, max }
    }

    fn call(&mut self, callee: NodeId) -> Expr {
        self.bump();
        let (mark, mut spread) = (self.pending.len(), false);
        self.delimited(Token::Comma, Token::CloseParen, |parser| {
            if spread {
                parser.expected("')' after '...'");
            }
            let argument = parser.expr();
            parser.pending.push(argument);
            spread = parser.eat(Token::Ellipsis);
        });
        Expr::Call { callee, args: self.finish_list(mark), spread }
    }

    fn composite(&mut self, ty: Option<NodeId>) -> Expr {
        self.bump();
        let mark = self.pending.len();
        let close = self.bracketed(|parser| {
            parser.delimited(Token::Comma, Token::CloseBrace, |parser| {
                let mut element = parser.element();
                if parser.at(Token::Colon) {
                    let colon = parser.bump();
                    let pair = Expr::KeyValue { key: element, value: parser.element() };
                    element = parser.add(Node::Expr(pair), parser.start_of(element), colon);
                }
                parser.pending.push(element);
            })
        });
        Expr::Composite { ty, elements: self.finish_list(mark), close: self.add(Node::Brace, close, close) }
    }

    fn element(&mut self) -> NodeId {
        if !self.at(Token::OpenBrace) {
            return self.expr();
        }
        let start = self.offset();
        let literal = self.nested(|parser| parser.composite(None));
        self.add_expr(literal, start)
    }
}
