//! Types, parameter lists and constraints.

use super::Parser;
use crate::lexer::Token;
use crate::{BinaryOp, ChanDir, Expr, Field, List, Literal, Node, NodeId, UnaryOp};

const STAR: Token = Token::Operator(BinaryOp::Mul);
const BAR: Token = Token::Operator(BinaryOp::Or);

/// A parameter before it is known whether a lone name is its name or its type.
#[derive(Clone, Copy)]
enum Parameter {
    Lone(NodeId),
    Named(NodeId, NodeId),
}

impl Parser<'_> {
    pub(super) fn ty(&mut self) -> NodeId {
        self.optional_type().unwrap_or_else(|| {
            self.expected("a type");
            use Token::*;
            self.skip_to(&[Comma, Colon, Semicolon, CloseParen, CloseBracket, CloseBrace]);
            self.bad()
        })
    }

    fn at_type(&self) -> bool {
        use Token::*;
        matches!(self.token(), Name | STAR | Arrow | Func | OpenBracket | Chan | Map | Struct | Interface | OpenParen)
    }

    pub(super) fn optional_type(&mut self) -> Option<NodeId> {
        if self.at(Token::Name) {
            let name = self.name();
            return Some(self.named_type(name));
        }
        self.at_type().then(|| self.nested(Self::type_literal))
    }

    fn type_literal(&mut self) -> NodeId {
        let token = self.token();
        let start = self.bump();
        let expr = match token {
            STAR => Expr::Unary { op: UnaryOp::Deref, operand: self.ty() },
            Token::Func => return self.func_type(start),
            Token::Arrow => {
                self.expect(Token::Chan, "'chan'");
                Expr::ChanType { dir: ChanDir::Receive, elem: self.ty() }
            }
            Token::Chan => {
                let dir = if self.eat(Token::Arrow) { ChanDir::Send } else { ChanDir::Both };
                Expr::ChanType { dir, elem: self.ty() }
            }
            Token::OpenBracket if self.eat(Token::CloseBracket) => Expr::SliceType(self.ty()),
            Token::OpenBracket => {
                let len = (!self.eat(Token::Ellipsis)).then(|| self.bracketed(Self::expr));
                if self.at(Token::Comma) {
                    self.expected("']'");
                    self.bump();
                }
                self.expect(Token::CloseBracket, "']'");
                Expr::ArrayType { len, elem: self.ty() }
            }
            Token::Map => {
                self.expect(Token::OpenBracket, "'['");
                let key = self.ty();
                self.expect(Token::CloseBracket, "']'");
                Expr::MapType { key, value: self.ty() }
            }
            Token::Struct => Expr::StructType(self.members(Self::struct_fields)),
            Token::Interface => Expr::InterfaceType(self.members(Self::interface_element)),
            Token::OpenParen => {
                let inner = self.ty();
                self.expect(Token::CloseParen, "')'");
                Expr::Paren(inner)
            }
            _ => Expr::Bad,
        };
        self.add_expr(expr, start)
    }

    /// The rest of `name`, `name.T`, `name[A]` or `name.T[A]`.
    fn named_type(&mut self, mut base: NodeId) -> NodeId {
        let start = self.start_of(base);
        if self.at(Token::Dot) {
            let dot = self.bump();
            let name = self.name();
            base = self.add(Node::Expr(Expr::Selector { base, name }), start, dot);
        }
        if !self.at(Token::OpenBracket) {
            return base;
        }
        let (bracket, mark) = (self.bump(), self.pending.len());
        if self.at(Token::CloseBracket) {
            self.expected("a type argument");
        }
        self.delimited(Token::Comma, Token::CloseBracket, |parser| {
            let argument = parser.nested(Self::ty);
            parser.pending.push(argument);
        });
        let indices = self.finish_list(mark);
        self.add(Node::Expr(Expr::Index { base, indices }), start, bracket)
    }

    /// At the `[` of either `name [N]E` or `name[A]`.
    fn array_or_instance(&mut self, name: NodeId) -> Parameter {
        let bracket = self.bump();
        if self.at(Token::CloseBracket) || self.at(Token::Ellipsis) {
            self.lexer.seek(bracket);
            return Parameter::Named(name, self.ty());
        }
        let mark = self.pending.len();
        let mut trailing_comma = false;
        self.delimited(Token::Comma, Token::CloseBracket, |parser| {
            let argument = parser.bracketed(Self::expr);
            parser.pending.push(argument);
            trailing_comma = parser.at(Token::Comma);
        });
        if self.pending.len() == mark + 1 && self.at_type() {
            if trailing_comma {
                self.fail("an array's length cannot end in a comma");
            }
            let (len, elem) = (self.pending.pop(), self.ty());
            return Parameter::Named(name, self.add_expr(Expr::ArrayType { len, elem }, bracket));
        }
        let indices = self.finish_list(mark);
        Parameter::Lone(self.add(Node::Expr(Expr::Index { base: name, indices }), self.start_of(name), bracket))
    }

    fn members(&mut self, member: fn(&mut Self)) -> List {
        self.expect(Token::OpenBrace, "'{'");
        let mark = self.pending.len();
        self.delimited(Token::Semicolon, Token::CloseBrace, member);
        self.finish_list(mark)
    }

    fn push_field(&mut self, name: Option<NodeId>, ty: NodeId, tag: Option<NodeId>) {
        let start = self.start_of(name.unwrap_or(ty));
        let field = self.add(Node::Field(Field { name, ty, tag }), start, start);
        self.spans[field.index()].end = self.spans[tag.unwrap_or(ty).index()].end.max(start as u32);
        self.pending.push(field);
    }

    fn struct_fields(&mut self) {
        let parenthesized = self.at(Token::OpenParen);
        if parenthesized {
            self.fail("an embedded type cannot be in parentheses");
        }
        let field = match self.token() {
            Token::Name => {
                let name = self.name();
                match self.token() {
                    Token::Dot | Token::Literal | Token::Semicolon | Token::CloseBrace => {
                        Parameter::Lone(self.named_type(name))
                    }
                    Token::OpenBracket => self.array_or_instance(name),
                    Token::Comma => {
                        let names = self.comma_list(name, Self::name);
                        let (ty, tag) = (self.ty(), self.tag());
                        return (0..names.len())
                            .for_each(|index| self.push_field(Some(self.tree[names][index]), ty, tag));
                    }
                    _ => Parameter::Named(name, self.ty()),
                }
            }
            STAR | Token::OpenParen => {
                let ty = self.ty();
                if let Expr::Unary { operand, .. } = self.tree.expr(ty)
                    && !matches!(self.tree.expr(operand), Expr::Name(_) | Expr::Selector { .. } | Expr::Index { .. })
                {
                    self.fail_at(operand, "an embedded type must be a name or a pointer to one");
                }
                Parameter::Lone(ty)
            }
            _ => {
                self.expected("a field's name or an embedded type");
                return self.skip_to(&[Token::Semicolon, Token::CloseBrace]);
            }
        };
        let tag = self.tag();
        match field {
            Parameter::Lone(ty) => self.push_field(None, ty, tag),
            Parameter::Named(name, ty) => self.push_field(Some(name), ty, tag),
        }
    }

    fn tag(&mut self) -> Option<NodeId> {
        if self.at(Token::Literal) && !matches!(self.lexer.literal, None | Some(Literal::String(_))) {
            self.fail("a field's tag must be a string");
        }
        self.at(Token::Literal).then(|| self.literal())
    }

    fn interface_element(&mut self) {
        let first = if self.at(Token::Name) {
            let name = self.name();
            if self.at(Token::OpenParen) {
                let ty = self.func_type(self.offset());
                return self.push_field(Some(name), ty, None);
            }
            self.named_type(name)
        } else {
            self.term()
        };
        let union = self.union(first);
        self.push_field(None, union, None);
    }

    fn term(&mut self) -> NodeId {
        if !self.at(Token::Tilde) {
            return self.ty();
        }
        let start = self.bump();
        let operand = self.ty();
        self.add_expr(Expr::Unary { op: UnaryOp::Tilde, operand }, start)
    }

    fn union(&mut self, mut left: NodeId) -> NodeId {
        let mut depth = self.depth;
        while self.at(BAR) {
            let bar = self.bump();
            let right = self.term();
            left = self.add(Node::Expr(Expr::Binary { op: BinaryOp::Or, left, right }), self.start_of(left), bar);
            depth += 1;
            self.reach(depth);
        }
        left
    }

    /// Parameters and results, for a type that started at `start`.
    pub(super) fn func_type(&mut self, start: usize) -> NodeId {
        if self.at(Token::OpenBracket) {
            self.fail("only a declared function can have type parameters");
            self.type_params();
        }
        let params = self.params();
        let results = if self.at(Token::OpenParen) {
            self.params()
        } else {
            let mark = self.pending.len();
            if let Some(ty) = self.optional_type() {
                self.push_field(None, ty, None);
            }
            self.finish_list(mark)
        };
        self.add_expr(Expr::FuncType { params, results }, start)
    }

    pub(super) fn params(&mut self) -> List {
        self.expect(Token::OpenParen, "'('");
        self.parameter_list(Token::CloseParen)
    }

    pub(super) fn type_params(&mut self) -> List {
        self.bump();
        if self.at(Token::CloseBracket) {
            self.fail("the list of type parameters is empty");
        }
        self.parameter_list(Token::CloseBracket)
    }

    fn parameter_list(&mut self, close: Token) -> List {
        let constraints = close == Token::CloseBracket;
        let mut parameters = Vec::new();
        self.delimited(Token::Comma, close, |parser| parameters.extend(parser.parameter(close)));
        let named = constraints || parameters.iter().any(|parameter| matches!(parameter, Parameter::Named(..)));
        let mark = self.pending.len();
        let mut untyped = Vec::new();
        for parameter in parameters {
            match parameter {
                Parameter::Lone(ty) if !named => self.push_field(None, ty, None),
                Parameter::Lone(name) if self.tree.name(name).is_some() => untyped.push(name),
                Parameter::Lone(ty) => {
                    untyped.clear();
                    self.fail_at(ty, "the parameter needs a name, as the others have");
                }
                Parameter::Named(name, ty) => {
                    untyped.drain(..).chain([name]).for_each(|name| self.push_field(Some(name), ty, None));
                }
            }
        }
        if let Some(&name) = untyped.last() {
            self.fail_at(
                name,
                if constraints { "the type parameter needs a constraint" } else { "the parameter needs a type" },
            );
        }
        self.finish_list(mark)
    }

    fn parameter(&mut self, close: Token) -> Option<Parameter> {
        let constraints = close == Token::CloseBracket;
        let at_type =
            |parser: &Self| parser.at_type() || parser.at(Token::Ellipsis) || (constraints && parser.at(Token::Tilde));
        let parameter = if self.at(Token::Name) {
            let name = self.name();
            match self.token() {
                Token::OpenBracket => self.array_or_instance(name),
                _ if at_type(self) => Parameter::Named(name, self.parameter_type()),
                _ => Parameter::Lone(self.named_type(name)),
            }
        } else if at_type(self) {
            Parameter::Lone(self.parameter_type())
        } else {
            self.expected("a parameter");
            self.skip_to(&[Token::Comma, close]);
            return None;
        };
        Some(match parameter {
            Parameter::Lone(ty) if constraints => Parameter::Lone(self.union(ty)),
            Parameter::Named(name, ty) if constraints => Parameter::Named(name, self.union(ty)),
            _ => parameter,
        })
    }

    fn parameter_type(&mut self) -> NodeId {
        if !self.at(Token::Ellipsis) {
            return self.term();
        }
        let start = self.bump();
        let elem = self.ty();
        self.add_expr(Expr::Variadic(elem), start)
    }
}
