//! Declarations, and the directives that belong to them.

use super::Parser;
use crate::lexer::Token;
use crate::tree::Span;
use crate::{
    BinaryOp, Decl, DeclaredName, Embed, Expr, FuncDecl, List, Node, NodeId, Parsed, Pragmas, SourceMap, Spec, UnaryOp,
    directive,
};

/// Parses the text of one [`Chunk`](crate::Chunk). Always yields a tree.
pub fn parse(chunk: &[u8]) -> Parsed {
    let mut parser = Parser::new(chunk);
    let keyword = parser.offset();
    parser.tree.decl = parser.top_level();
    if parser.too_deep {
        parser.tree.decl = Decl::Bad;
    }
    parser.attach_directives(keyword);
    parser.index_names();
    let Parser { mut tree, spans, mut lexer, .. } = parser;
    tree.text = lexer.literal_bytes;
    // Shrinking in place would keep up to twice the room.
    (tree.nodes, tree.lists) = (tree.nodes.clone(), tree.lists.clone());
    lexer.errors.sort_by_key(|error| error.range.start);
    Parsed { tree, source_map: SourceMap { spans: spans.clone() }, errors: lexer.errors }
}

impl Parser<'_> {
    fn top_level(&mut self) -> Decl {
        let decl = match self.token() {
            Token::Const | Token::Var | Token::Type => Decl::Specs(self.specs()),
            Token::Func => Decl::Func(self.func_decl()),
            Token::Import => {
                self.fail("imports must come before other declarations");
                self.imports(&mut Vec::new());
                return Decl::Bad;
            }
            // Only characters that the lexer has reported.
            Token::End => return Decl::Bad,
            _ => {
                self.expected("a declaration");
                return Decl::Bad;
            }
        };
        self.eat(Token::Semicolon);
        if self.at(Token::OpenBrace) && matches!(decl, Decl::Func(FuncDecl { body: None, .. })) {
            self.fail("the '{' of a function's body must be on the line of its signature");
        } else if !self.at(Token::End) {
            self.expected("the end of the declaration");
        }
        decl
    }

    /// A `const`, `var` or `type` declaration, from its keyword on.
    pub(super) fn specs(&mut self) -> List {
        let keyword = self.token();
        self.bump();
        let mark = self.pending.len();
        let mut previous_values = (None, List::default());
        let mut one = |parser: &mut Self| {
            let start = parser.offset();
            let spec = match keyword {
                Token::Const => parser.const_spec((parser.pending.len() - mark) as u32, &mut previous_values),
                Token::Var => parser.var_spec(),
                _ => parser.type_spec(),
            };
            let spec = parser.add(Node::Spec(spec), start, start);
            parser.pending.push(spec);
        };
        if self.eat(Token::OpenParen) {
            self.delimited(Token::Semicolon, Token::CloseParen, one);
        } else {
            one(self);
        }
        self.finish_list(mark)
    }

    fn names(&mut self) -> List {
        let first = self.name();
        self.comma_list(first, Self::name)
    }

    fn initial_values(&mut self) -> List {
        if self.at(Token::Define) {
            self.expected("'='");
        }
        if self.eat(Token::Assign) || self.eat(Token::Define) { self.expr_list() } else { List::default() }
    }

    fn const_spec(&mut self, iota: u32, previous: &mut (Option<NodeId>, List)) -> Spec {
        let names = self.names();
        let ty = self.optional_type();
        let values = self.initial_values();
        let repeated = ty.is_none() && values.is_empty();
        if !repeated {
            *previous = (ty, values);
        }
        Spec::Const { names, ty: previous.0, values: previous.1, iota, repeated }
    }

    fn var_spec(&mut self) -> Spec {
        let names = self.names();
        let ty = (!matches!(self.token(), Token::Assign | Token::Define)).then(|| self.ty());
        Spec::Var { names, ty, values: self.initial_values() }
    }

    fn type_spec(&mut self) -> Spec {
        let name = self.name();
        let mut type_params = List::default();
        if self.at(Token::OpenBracket) && self.type_params_follow() {
            type_params = self.type_params();
        }
        let alias = self.eat(Token::Assign);
        let ty = self.optional_type().unwrap_or_else(|| {
            self.expected("a type");
            self.skip_to(&[Token::Semicolon, Token::CloseParen]);
            self.bad()
        });
        Spec::Type { name, type_params, alias, ty }
    }

    /// Looks past the `[` after a type's name to tell `T[P C]` from `T [N]E`.
    fn type_params_follow(&mut self) -> bool {
        let (previous_end, broken) = (self.previous_end, self.tree.broken);
        let (node_count, list_count) = (self.tree.nodes.len(), self.tree.lists.len());
        let bracket = self.bump();
        let mut follow = false;
        if self.at(Token::Name) {
            let name_start = self.bump();
            follow = match self.token() {
                // `P *C` and `P (C)` are array lengths unless they cannot be.
                Token::Operator(BinaryOp::Mul) | Token::OpenParen => {
                    self.lexer.seek(name_start);
                    let length = self.bracketed(Self::expr);
                    self.at(Token::Comma) || self.holds_type_literal(length)
                }
                Token::CloseBracket | Token::Dot | Token::Operator(_) | Token::OpenBrace => false,
                _ => true,
            };
        }
        if !self.too_deep {
            self.tree.nodes.truncate(node_count);
            self.spans.truncate(node_count);
            self.tree.lists.truncate(list_count);
            self.lexer.seek(bracket);
            (self.previous_end, self.tree.broken) = (previous_end, broken);
        }
        follow
    }

    fn holds_type_literal(&self, node: NodeId) -> bool {
        match self.tree.expr(node) {
            Expr::Unary { op: UnaryOp::Tilde, .. } => true,
            Expr::Unary { operand: inner, .. } | Expr::Paren(inner) => self.holds_type_literal(inner),
            Expr::Binary { left, right, .. } => self.holds_type_literal(right) || self.holds_type_literal(left),
            Expr::Call { callee, args, .. } if args.len() == 1 && self.tree.name(callee).is_some() => {
                self.holds_type_literal(self.tree[args][0])
            }
            Expr::ArrayType { .. } | Expr::SliceType(_) | Expr::MapType { .. } | Expr::ChanType { .. } => true,
            Expr::FuncType { .. } | Expr::StructType(_) | Expr::InterfaceType(_) => true,
            _ => false,
        }
    }

    fn func_decl(&mut self) -> FuncDecl {
        let keyword = self.bump();
        let anchor = self.offset();
        let mut receiver = None;
        let is_method = self.at(Token::OpenParen);
        if is_method {
            let receivers = self.params();
            receiver = self.tree[receivers].first().copied();
            if receivers.len() != 1 {
                self.report(anchor as u32..self.previous_end as u32, "a method needs exactly one receiver", false);
            }
        }
        let name = if self.at(Token::Name) {
            self.name()
        } else {
            self.expected("the function's name");
            self.skip_to(&[Token::OpenBrace, Token::Semicolon]);
            self.add_expr(Expr::Name("_".into()), self.offset())
        };
        self.spans[name.index()].anchor = anchor as u32;
        let mut type_params = List::default();
        if self.at(Token::OpenBracket) {
            type_params = self.type_params();
        }
        let ty = self.func_type(keyword);
        let body = self.at(Token::OpenBrace).then(|| self.func_body());
        FuncDecl { name, receiver, type_params, ty, body, pragmas: Pragmas::empty() }
    }

    fn attach_directives(&mut self, keyword: usize) {
        for comment in std::mem::take(&mut self.lexer.directives) {
            let text = &self.lexer.text[comment.range.clone()];
            let Some((verb, arguments)) = directive::split(text) else { continue };
            let span = comment.range.start as u32..comment.range.end as u32;
            if let (Some(pragma), Decl::Func(func)) = (directive::pragma(verb), &mut self.tree.decl)
                && comment.next_token == keyword
            {
                func.pragmas |= pragma;
            } else if let Some(spec) = self.var_spec_at(comment.next_token, keyword).filter(|_| verb == "embed") {
                match directive::embed_patterns(arguments) {
                    Ok(patterns) => {
                        let comment = self.bad();
                        self.spans[comment.index()] = Span { start: span.start, anchor: span.start, end: span.end };
                        self.tree.embeds.push(Embed { spec, comment, patterns });
                    }
                    Err(message) => self.report(span, message, false),
                }
            } else if directive::needs_declaration(text) {
                self.lexer.errors.push(directive::misplaced(comment.range));
            }
        }
    }

    /// The top-level variable whose declaration starts at `offset`.
    fn var_spec_at(&self, offset: usize, keyword: usize) -> Option<NodeId> {
        let Decl::Specs(specs) = self.tree.decl else { return None };
        let specs = &self.tree[specs];
        let spec = *specs.get(specs.partition_point(|&spec| self.start_of(spec) < offset))?;
        let ungrouped = || offset == keyword && !self.lexer.text[keyword..self.start_of(spec)].contains(&b'(');
        (matches!(self.tree.spec(spec), Spec::Var { .. }) && (self.start_of(spec) == offset || ungrouped()))
            .then_some(spec)
    }

    fn index_names(&mut self) {
        let Decl::Specs(specs) = self.tree.decl else { return };
        let mut declared = Vec::new();
        for &spec in &self.tree[specs] {
            let nodes = match &self.tree.nodes[spec.index()] {
                Node::Spec(Spec::Const { names, .. } | Spec::Var { names, .. }) => &self.tree[*names],
                Node::Spec(Spec::Type { name, .. }) => std::slice::from_ref(name),
                _ => &[],
            };
            for (position, &node) in (0..).zip(nodes) {
                let name = self.tree.name(node).filter(|&name| name != "_");
                declared.extend(name.map(|name| DeclaredName { name, node, spec, position }));
            }
        }
        declared.sort_by_key(|declared| declared.name);
        self.tree.names = declared;
    }
}
