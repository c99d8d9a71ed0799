//! Reads a file's statements, and deals them out to functions and variables.

use std::sync::Arc;

use ingot_isa::{Address, Base, Operand, Scope, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use super::data::Data;
use super::expression::Cursor;
use super::lex::{Kind, Token};
use super::operands::OperandParser;
use super::preprocess::Preprocessor;
use super::{Error, File, Function, Options, Origin, Source, SymbolUse, labels};
use crate::dialect::Dialect;
use crate::emitter::Outcome;
use crate::text::{Statement, Text, flag};

/// Offsets within a larger frame would not fit 32 bits.
const MAX_FRAME: i64 = 1 << 30;

/// A function whose labels are still names.
struct Draft {
    text: Text,
    origins: Vec<Origin>,
    labels: FxHashMap<&'static str, usize>,
}

struct Parser<'a> {
    dialect: Dialect,
    operands: OperandParser<'a>,
    drafts: Vec<Draft>,
    /// After a `TEXT` with an error, whose statements have no function to go to.
    is_adrift: bool,
    data: Data,
    defined: FxHashSet<Symbol>,
    uses: Vec<SymbolUse>,
}

/// `include` finds the file that an `#include` names. A statement with an error is left out, and the rest are kept.
pub fn parse(source: Source, options: &Options, include: &mut dyn FnMut(&str) -> Option<Source>) -> File {
    let mut preprocessor = Preprocessor::new(source, options.defined, include);
    let mut parser = Parser {
        dialect: options.dialect,
        operands: OperandParser {
            registers: options.dialect.family().registers,
            is_scalable: false,
            prefix: options.prefix,
        },
        drafts: Vec::new(),
        is_adrift: false,
        data: Data::default(),
        defined: FxHashSet::default(),
        uses: Vec::new(),
    };
    let mut errors = Vec::new();
    while let Some((tokens, origin)) = preprocessor.statement() {
        errors.extend(parser.line(&tokens, &origin).err().map(|message| Error { origin, message }));
    }
    let variables = parser.data.finish(&mut errors);
    let by_symbol: FxHashMap<_, _> = variables.iter().map(|it| (it.symbol, (it.symbol, it.flags, it.size))).collect();
    let mut functions = Vec::new();
    for Draft { mut text, origins, labels } in parser.drafts {
        let named = text.statements.iter().flat_map(|statement| &statement.operands).filter_map(symbol_in);
        let mut seen = FxHashSet::default();
        text.variables = named.filter(|&it| seen.insert(it)).filter_map(|it| by_symbol.get(&it).copied()).collect();
        let unresolved = labels::resolve(&mut text, &labels).into_iter();
        errors.extend(unresolved.map(|(statement, message)| Error { origin: origins[statement].clone(), message }));
        functions.push(Function { text: Arc::new(text), origins });
    }
    let (sources, prefix) = (preprocessor.sources, options.prefix.to_owned());
    File { sources, functions, uses: parser.uses, errors, malformations: preprocessor.errors, variables, prefix }
}

/// Cuts at the commas outside brackets. In `SHLQ $1, AX:DX`, what follows the colon goes before what precedes it.
fn split(tokens: &[Token]) -> Vec<&[Token]> {
    let mut depth = 0;
    let is_comma = |token: &Token| {
        depth += i32::from(token.is("(") || token.is("[")) - i32::from(token.is(")") || token.is("]"));
        depth == 0 && token.is(",")
    };
    let parts = tokens.split(is_comma).filter(|_| !tokens.is_empty());
    parts.flat_map(|part| part.rsplitn(2, |token| token.is(":"))).collect()
}

fn symbol_in(operand: &Operand) -> Option<Symbol> {
    let (Operand::Memory(address) | Operand::AddressOf(address) | Operand::Indirect(address)) = operand else {
        return None;
    };
    if let Base::Static(symbol) = address.base { Some(symbol) } else { None }
}

fn evaluate(tokens: &[Token]) -> Outcome<i64> {
    let mut cursor = Cursor::new(tokens);
    cursor.expression().and_then(|value| cursor.finish(value))
}

impl Parser<'_> {
    fn line(&mut self, mut tokens: &[Token], origin: &Origin) -> Outcome {
        while let [label @ Token { kind: Kind::Name, .. }, colon, rest @ ..] = tokens
            && colon.is(":")
        {
            if let Some(Draft { text, labels, .. }) = self.drafts.last_mut().filter(|_| !self.is_adrift)
                && labels.insert(label.text, text.statements.len()).is_some()
            {
                return Err(format!("label {} is defined twice", label.text));
            }
            tokens = rest;
        }
        let mut mnemonic = match tokens.first() {
            None => return Ok(()),
            Some(Token { kind: Kind::Name, text, .. }) => (*text).to_owned(),
            Some(_) => return Err(Cursor::new(tokens).expected("an instruction or a label")),
        };
        tokens = &tokens[1..];
        while let [dot, suffix @ Token { kind: Kind::Name, .. }, rest @ ..] = tokens
            && dot.is(".")
        {
            mnemonic.extend([".", suffix.text]);
            tokens = rest;
        }
        let parts = split(tokens);
        match mnemonic.as_str() {
            "TEXT" => self.text(&parts, origin),
            "GLOBL" => self.globl(&parts, origin),
            "DATA" => self.data(&parts),
            _ => self.instruction(&mnemonic, &parts, origin),
        }
    }

    /// Parses an operand, and notes the symbol in it.
    fn operand(&mut self, mnemonic: &str, tokens: &[Token]) -> Outcome<Operand> {
        let (registers, is_scalable) = (self.dialect.registers(mnemonic), self.dialect.is_scalable(mnemonic));
        let operand = OperandParser { registers, is_scalable, ..self.operands }.parse(tokens)?;
        if let Some(symbol) = symbol_in(&operand) {
            self.note(symbol, false);
        }
        Ok(operand)
    }

    fn note(&mut self, symbol: Symbol, is_defined: bool) {
        self.uses.extend((symbol.scope != Scope::File).then_some(SymbolUse { symbol, is_defined }));
    }

    fn place(&self, tokens: &[Token]) -> Outcome<(Symbol, i64)> {
        match self.operands.parse(tokens)? {
            Operand::Memory(Address { base: Base::Static(symbol), offset, index: None }) => Ok((symbol, offset)),
            _ => Err("expected a symbol, such as ·name(SB)".into()),
        }
    }

    fn define(&mut self, tokens: &[Token]) -> Outcome<Symbol> {
        match self.place(tokens)? {
            (symbol, 0) if self.defined.insert(symbol) => Ok(symbol),
            (symbol, 0) => Err(format!("{} is defined twice", symbol.name)),
            (symbol, _) => Err(format!("the definition of {} takes no offset", symbol.name)),
        }
    }

    fn instruction(&mut self, mnemonic: &str, parts: &[&[Token]], origin: &Origin) -> Outcome {
        let each: Vec<Outcome<Operand>> = parts.iter().map(|part| self.operand(mnemonic, part)).collect();
        let operands: Outcome<Vec<Operand>> = each.into_iter().collect();
        if self.is_adrift {
            return operands.map(drop);
        }
        let draft = self.drafts.last_mut().ok_or(format!("{mnemonic} stands before any TEXT"))?;
        draft.origins.push(origin.clone());
        draft.text.statements.push(Statement::nothing());
        let last = draft.text.statements.len() - 1;
        draft.text.statements[last] = Statement { mnemonic: mnemonic.into(), operands: operands? };
        Ok(())
    }

    fn text(&mut self, parts: &[&[Token]], origin: &Origin) -> Outcome {
        self.is_adrift = true;
        let ([name, sizes] | [name, _, sizes]) = parts else {
            return Err("TEXT takes a symbol, flags if it has any, and $frame-arguments".into());
        };
        let symbol = self.define(name)?;
        self.note(symbol, true);
        let flags = if let [_, flags, _] = parts { evaluate(flags)? } else { 0 };
        if symbol.scope == Scope::Internal && flags & flag::NO_SPLIT == 0 {
            return Err("an ABIInternal function must be NOSPLIT".into());
        }
        let mut cursor = Cursor::new(sizes);
        cursor.expect("$")?;
        let frame_size = cursor.factor()?;
        let args_size = cursor.eat("-").then(|| cursor.factor()).transpose()?;
        cursor.finish(())?;
        if !(-8..=MAX_FRAME).contains(&frame_size) || args_size.is_some_and(|size| !(0..=MAX_FRAME).contains(&size)) {
            return Err(format!("a frame and its arguments may each have up to {MAX_FRAME} bytes"));
        }
        let (dialect, args_size, statements) =
            (self.dialect, args_size.map(|size| size as u32), vec![Statement::nothing()]);
        let text = Text { dialect, symbol, flags, frame_size, args_size, statements, variables: Vec::new() };
        self.drafts.push(Draft { text, origins: vec![origin.clone()], labels: FxHashMap::default() });
        self.is_adrift = false;
        Ok(())
    }

    fn globl(&mut self, parts: &[&[Token]], origin: &Origin) -> Outcome {
        let usage = "GLOBL takes a symbol, flags if it has any, and $size";
        let ([name, size] | [name, _, size]) = parts else { return Err(usage.into()) };
        let symbol = self.define(name)?;
        let flags = if let [_, flags, _] = parts { evaluate(flags)? } else { 0 };
        let Operand::Integer(size) = self.operands.parse(size)? else { return Err(usage.into()) };
        self.data.declare(symbol, flags, size, origin.clone())
    }

    fn data(&mut self, parts: &[&[Token]]) -> Outcome {
        match parts {
            [[place @ .., slash, size], value] if slash.is("/") => {
                let value = self.operand("DATA", value)?;
                self.data.write(self.dialect, self.place(place)?, evaluate(&[*size])?, &value)
            }
            _ => Err("DATA takes symbol+offset(SB)/size, and a value".into()),
        }
    }
}
