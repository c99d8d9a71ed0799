//! Parses one operand. Families differ here only in the names of their registers, and in SVE's addresses.

use ingot_isa::{Address, Base, Modified, Operand, Register, Registers, Scope, Symbol};
use ustr::{Ustr, ustr};

use super::expression::{Cursor, undefined};
use super::lex::{Kind, Token, unquote, with_ascii_separators};
use crate::emitter::Outcome;

#[derive(Clone, Copy)]
pub(super) struct OperandParser<'a> {
    pub registers: &'static Registers,
    /// Whether these are the operands of one of SVE's instructions.
    pub is_scalable: bool,
    /// What a leading `·` stands after.
    pub prefix: &'a str,
}

impl OperandParser<'_> {
    pub(super) fn parse(self, tokens: &[Token]) -> Outcome<Operand> {
        let mut cursor = Cursor::new(tokens);
        let operand = match cursor.eat_one_of(&["$", "*", "["]) {
            Some("$") => self.immediate(&mut cursor)?,
            Some("*") => match self.plain(&mut cursor)? {
                Operand::Memory(address @ Address { base: Base::Static(_), .. }) => Operand::Indirect(address),
                other => other,
            },
            Some(_) => self.list(&mut cursor)?,
            None if self.is_scalable && tokens.first().is_some_and(|first| first.kind != Kind::Name) => {
                self.scalable_address(&mut cursor)?
            }
            None => self.plain(&mut cursor)?,
        };
        cursor.finish(operand)
    }

    fn immediate(self, cursor: &mut Cursor) -> Outcome<Operand> {
        if let [Token { kind: Kind::String, text, .. }] = cursor.rest {
            cursor.next();
            return unquote(&with_ascii_separators(text))
                .map(Operand::String)
                .ok_or(format!("invalid escape in {text}"));
        }
        if cursor.rest.iter().any(|token| token.kind == Kind::Float) {
            return Ok(Operand::Float(cursor.float()?.to_bits()));
        }
        match self.plain(cursor)? {
            Operand::Memory(Address { base: Base::Absolute, offset, index: None }) => Ok(Operand::Integer(offset)),
            Operand::Memory(address) => Ok(Operand::AddressOf(address)),
            Operand::Word(name) => Err(undefined(name)),
            _ => Err("only a constant or an address can follow `$`".into()),
        }
    }

    fn list(self, cursor: &mut Cursor) -> Outcome<Operand> {
        let mut all = vec![self.modified(cursor)?];
        if cursor.eat("-") {
            let (first, last) = (all[0], self.modified(cursor)?);
            cursor.expect("]")?;
            return match first.suffix {
                _ if first.operation.or(last.operation).is_some() => Err("a range takes no lane or shift".into()),
                suffix if suffix != last.suffix => Err("both ends of a range must have one arrangement".into()),
                "" => Ok(Operand::Range(first.register, last.register)),
                suffix => Ok(Operand::ArrangedRange(first.register, last.register, suffix)),
            };
        }
        while cursor.eat(",") {
            all.push(self.modified(cursor)?);
        }
        cursor.expect("]").map(|()| Operand::List(all))
    }

    fn plain(self, cursor: &mut Cursor) -> Outcome<Operand> {
        if self.starts_with_register(cursor.rest) {
            let modified = self.modified(cursor)?;
            return Ok(if modified == modified.register.into() { modified.register.into() } else { modified.into() });
        }
        if let [name @ Token { kind: Kind::Name, .. }, ..] = cursor.rest {
            cursor.next();
            return self.named(name.text, cursor);
        }
        let is_base = |tokens: &[Token]| self.starts_with_register(tokens) || is_pseudo_register(tokens);
        let offset = if cursor.at("(") && is_base(&cursor.rest[1..]) { 0 } else { cursor.expression()? };
        if !cursor.eat("(") {
            return Ok(Operand::Memory(Address { base: Base::Absolute, offset, index: None }));
        }
        if is_pseudo_register(cursor.rest) && !self.starts_with_register(cursor.rest) {
            return match cursor.next().map_or("", |token| token.text) {
                "PC" => cursor.expect(")").map(|()| Operand::Relative(offset)),
                name => Err(format!("an offset from {name} needs a name before it, as in x+8({name})")),
            };
        }
        let first = self.modified(cursor)?;
        let second = cursor.eat_one_of(&[",", "+"]).map(|mark| Ok::<_, String>((mark, self.register(cursor)?)));
        let second = second.transpose()?;
        cursor.expect(")")?;
        let base = Base::Register(first.register);
        Ok(match second {
            None if first.operation.is_some() => Address { base: Base::Absolute, offset, index: Some(first) }.into(),
            _ if first != first.register.into() => return Err("a base must be a plain register".into()),
            Some((",", second)) if offset == 0 => Operand::Pair(first.register, second),
            Some((",", _)) => return Err("a pair of registers takes no offset".into()),
            Some((_, index)) => Address { base, offset, index: Some(index.into()) }.into(),
            None => Address { base, offset, index: self.index(cursor)? }.into(),
        })
    }

    fn index(self, cursor: &mut Cursor) -> Outcome<Option<Modified>> {
        cursor.at("(").then(|| self.in_parentheses(cursor)).transpose()
    }

    pub(super) fn in_parentheses(self, cursor: &mut Cursor) -> Outcome<Modified> {
        cursor.expect("(")?;
        let modified = self.modified(cursor)?;
        cursor.expect(")").map(|()| modified)
    }

    /// A label, a word of the family's, or an address from a pseudo-register.
    fn named(self, name: &str, cursor: &mut Cursor) -> Outcome<Operand> {
        if cursor.rest.is_empty() {
            return Ok(ustr(name).as_str().into());
        }
        let mut scope = Scope::Stack;
        if cursor.eat("<") {
            scope = match cursor.rest.first().map(|token| token.text) {
                Some("ABIInternal") => Scope::Internal,
                Some("ABI0") => Scope::Stack,
                _ => Scope::File,
            };
            cursor.rest = &cursor.rest[usize::from(scope != Scope::File)..];
            cursor.expect(">")?;
        }
        let offset = if cursor.at("+") || cursor.at("-") { cursor.expression()? } else { 0 };
        let base = match cursor.rest {
            [open, Token { text: base @ ("SB" | "FP" | "SP"), .. }, close, ..] if open.is("(") && close.is(")") => {
                match *base {
                    "SB" if name.starts_with('.') => {
                        Base::Static(Symbol { name: Ustr::from(&format!("{}{name}", self.prefix)), scope })
                    }
                    "SB" => Base::Static(Symbol { name: name.into(), scope }),
                    "FP" => Base::Arguments,
                    _ => Base::Locals,
                }
            }
            [] if offset == 0 && scope == Scope::Stack => return Ok(ustr(name).as_str().into()),
            _ => return Err(undefined(name)),
        };
        cursor.rest = &cursor.rest[3..];
        Ok(Address { base, offset, index: self.index(cursor)? }.into())
    }

    pub(super) fn starts_with_register(self, tokens: &[Token]) -> bool {
        self.register(&mut Cursor::new(tokens)).is_ok()
    }

    /// `R1`, or `R(1)`, which a macro can number.
    fn register(self, cursor: &mut Cursor) -> Outcome<Register> {
        let (found, length) = match cursor.rest {
            [
                Token { kind: Kind::Name, text: prefix, .. },
                open,
                number @ Token { kind: Kind::Integer, .. },
                close,
                ..,
            ] if open.is("(") && close.is(")") => (self.registers.named(&format!("{prefix}{}", number.text)), 4),
            [Token { kind: Kind::Name, text, .. }, ..] => (self.registers.named(text), 1),
            _ => (None, 0),
        };
        let register = found.ok_or_else(|| cursor.expected("a register"))?;
        cursor.rest = &cursor.rest[length..];
        Ok(register)
    }

    fn modified(self, cursor: &mut Cursor) -> Outcome<Modified> {
        let mut modified = Modified::from(self.register(cursor)?);
        if cursor.eat(".") {
            modified.suffix = ustr(suffix(cursor)?).as_str();
        }
        // An index of SVE may have both an arrangement and an extension.
        if self.is_scalable && cursor.eat(".") {
            modified.suffix = ustr(&format!("{}.{}", modified.suffix, suffix(cursor)?)).as_str();
        }
        modified.operation = match cursor.eat_one_of(&["<<", ">>", "->", "@>", "*", "["]) {
            Some("[") => Some(("[", cursor.expression().and_then(|lane| cursor.expect("]").map(|()| lane))?)),
            Some(operator) => Some((operator, cursor.factor()?)),
            None => None,
        };
        Ok(modified)
    }
}

fn suffix(cursor: &mut Cursor) -> Outcome<&'static str> {
    let name = cursor.next().filter(|token| token.kind == Kind::Name);
    Ok(name.ok_or("a name must follow the dot after a register")?.text)
}

fn is_pseudo_register(tokens: &[Token]) -> bool {
    matches!(tokens, [Token { kind: Kind::Name, text: "SB" | "FP" | "SP" | "PC", .. }, ..])
}
