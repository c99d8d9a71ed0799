//! The package clause and the imports.

use super::Parser;
use crate::lexer::Token;
use crate::{ImportSpec, Literal, Outline, Ustr, directive};

/// Fills in the outline's header, and returns the offset after it.
pub(crate) fn parse_header(text: &[u8], outline: &mut Outline) -> usize {
    let mut parser = Parser::new(text);
    let package_keyword = parser.offset();
    if !parser.eat(Token::Package) {
        parser.expected("the package clause");
    } else if !parser.at(Token::Name) {
        parser.expected("the package's name");
    } else {
        outline.package = parser.lexer.name();
        outline.package_range = parser.bump() as u32..parser.previous_end as u32;
        parser.end_header_line();
        parser.imports(&mut outline.imports);
    }
    let end = parser.previous_end;
    for comment in parser.lexer.directives.iter().filter(|comment| comment.range.start < end) {
        let body = &text[comment.range.clone()];
        let is_build_line = comment.next_token == package_keyword && body.starts_with(b"//go:build");
        if directive::needs_declaration(body) && !is_build_line {
            outline.errors.push(directive::misplaced(comment.range.clone()));
        }
    }
    let is_ours = |error: &crate::SyntaxError| error.fatal || error.range.start as usize <= end;
    outline.errors.extend(parser.lexer.errors.into_iter().filter(is_ours));
    end
}

impl Parser<'_> {
    pub(super) fn imports(&mut self, imports: &mut Vec<ImportSpec>) {
        while self.eat(Token::Import) {
            if self.eat(Token::OpenParen) {
                self.delimited(Token::Semicolon, Token::CloseParen, |parser| parser.import(imports));
            } else {
                self.import(imports);
            }
            self.end_header_line();
        }
    }

    fn end_header_line(&mut self) {
        if !self.eat(Token::Semicolon) && !self.at(Token::End) {
            self.expected("a new line");
            self.skip_to(&[Token::Import, Token::Const, Token::Type, Token::Var, Token::Func]);
        }
    }

    fn import(&mut self, imports: &mut Vec<ImportSpec>) {
        let start = self.offset() as u32;
        let name = matches!(self.token(), Token::Name | Token::Dot).then(|| self.lexer.name());
        if name.is_some() {
            self.bump();
        }
        let path_range = self.lexer.start as u32..self.lexer.end as u32;
        if !self.at(Token::Literal) {
            self.report(path_range, "the import needs a quoted path", false);
            return self.skip_to(&[Token::Semicolon, Token::CloseParen]);
        }
        match self.lexer.literal {
            Some(Literal::String(text)) => {
                let path = &self.lexer.literal_bytes[text.start as usize..];
                match import_path(path) {
                    Ok(path) => imports.push(ImportSpec { name, path, range: start..path_range.end, path_range }),
                    Err(message) => self.report(path_range, message, false),
                }
            }
            Some(_) => self.report(path_range, "the import path must be a string", false),
            None => {}
        }
        self.bump();
    }
}

fn import_path(bytes: &[u8]) -> Result<Ustr, &'static str> {
    let is_forbidden =
        |char: char| char.is_control() || char.is_whitespace() || "!\"#$%&'()*,:;<=>?[\\]^`{|}\u{fffd}".contains(char);
    match std::str::from_utf8(bytes) {
        Ok("") => Err("the import path is empty"),
        Ok(path) if path.starts_with('/') => Err("the import path cannot be absolute"),
        Ok(path) if path.split('/').any(str::is_empty) => Err("the import path has an empty element"),
        Ok(path) if !path.contains(is_forbidden) => Ok(path.into()),
        _ => Err("the import path holds a character that paths cannot have"),
    }
}
