//! Reads the text form. Values, blocks and slots may have any names; they are numbered as they are defined.
//! A block without `<-` gets its predecessors in the order of the edges in the text.

use std::fmt;
use std::str::FromStr;

use internment::Intern;
use rustc_hash::FxHashMap;

use crate::{
    Abi, Allocation, Aux, AuxKind, BlockId, CallFlags, CallInfo, FuncFlags, Function, Layout, Leak, Likely, OnHeap,
    OpTable, Param, Part, Pos, Signature, Slot, SlotId, SlotKind, Symbol, SymbolKind, Ty, ValueId,
};

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct ParseError {
    pub line: usize,
    pub message: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for ParseError {}

type Parsed<T> = Result<T, String>;

pub fn parse(text: &str, ops: OpTable) -> Result<Function, ParseError> {
    let at = |line: usize| move |message| ParseError { line, message };
    let mut lines = text.lines().zip(1..).map(|(text, line)| (Words::of(text), line)).filter(|(w, _)| !w.0.is_empty());
    let (mut header, line) = lines.next().ok_or_else(|| at(1)("expected a function".into()))?;
    let func = header.header().map_err(at(line))?;
    let mut parser = Parser { func, ops, names: FxHashMap::default(), block: None, preds: Vec::new() };
    let lines: Vec<_> = lines.collect();
    parser.number(&lines)?;
    for (mut words, line) in lines {
        parser.line(&mut words, line as u32).and_then(|()| words.finish()).map_err(at(line))?;
    }
    for (block, preds) in parser.preds {
        parser.func[block].preds = preds.into();
    }
    Ok(parser.func)
}

#[derive(Clone, Copy)]
enum Named {
    Value(ValueId),
    Block(BlockId),
    Slot(SlotId),
}

struct Parser<'a> {
    func: Function,
    ops: OpTable,
    names: FxHashMap<&'a str, Named>,
    block: Option<BlockId>,
    preds: Vec<(BlockId, Vec<BlockId>)>,
}

impl<'a> Parser<'a> {
    /// Gives every name its number, so that it can be used above its definition.
    fn number(&mut self, lines: &[(Words<'a>, usize)]) -> Result<(), ParseError> {
        let (mut values, mut blocks, mut slots) = (0, 0, 0);
        let next = |count: &mut u32| std::mem::replace(count, *count + 1);
        for (words, line) in lines {
            let (name, named) = match words.0[..] {
                [.., name, "slot"] => (name, Named::Slot(SlotId(next(&mut slots)))),
                [.., ":", name] => (name, Named::Block(BlockId(next(&mut blocks)))),
                [.., "=", name] => (name, Named::Value(ValueId(next(&mut values)))),
                _ => {
                    values += 1;
                    continue;
                }
            };
            if self.names.insert(name, named).is_some() {
                return Err(ParseError { line: *line, message: format!("{name} is defined twice") });
            }
        }
        self.func.blocks.resize_with(blocks.max(1) as usize, Default::default);
        Ok(())
    }

    fn line(&mut self, words: &mut Words<'a>, line: u32) -> Parsed<()> {
        let first = words.next()?;
        if first == "slot" {
            self.func.add_slot(words.slot()?);
        } else if words.eat(":") {
            let block = self.block_named(first)?;
            self.block = Some(block);
            if words.eat("<-") {
                let preds = self.blocks(words);
                self.preds.push((block, preds));
            }
        } else {
            let name = if words.eat("=") { words.next()? } else { first };
            self.value(name, words, Pos { node: line, frame: 0 })?;
        }
        Ok(())
    }

    fn block_named(&self, name: &str) -> Parsed<BlockId> {
        match self.names.get(name) {
            Some(&Named::Block(block)) => Ok(block),
            _ => Err(format!("{name} is not a block")),
        }
    }

    fn blocks(&self, words: &mut Words) -> Vec<BlockId> {
        std::iter::from_fn(|| words.take(|name| self.block_named(name).ok())).collect()
    }

    fn value(&mut self, name: &str, words: &mut Words, pos: Pos) -> Parsed<()> {
        let block = self.block.ok_or("a value must stand in a block")?;
        let op = self.ops.lookup(name).ok_or_else(|| format!("no operation is named {name}"))?;
        let ty = words.within("<", ">", |words| type_named(words.next()?))?.unwrap_or(Ty::Void);
        let imm = words.within("[", "]", |words| number(words.next()?))?.unwrap_or(0);
        let aux = words.within("{", "}", |words| self.aux(self.ops.info(op).aux, words))?.unwrap_or_default();
        let value_named = |name: &str| match self.names.get(name) {
            Some(&Named::Value(value)) => Some(value),
            _ => None,
        };
        let args: Vec<_> = std::iter::from_fn(|| words.take(value_named)).collect();
        let value = self.func.append(block, pos, op, ty, &args);
        (self.func[value].imm, self.func[value].aux) = (imm, aux);
        if words.eat("->") {
            for succ in self.blocks(words) {
                self.func.add_edge(block, succ);
            }
            if words.eat("likely") {
                self.func[block].likely = Likely::First;
            } else if words.eat("unlikely") {
                self.func[block].likely = Likely::Second;
            }
        }
        Ok(())
    }

    fn aux(&self, kind: AuxKind, words: &mut Words) -> Parsed<Aux> {
        let slot_named = |name: &str| match self.names.get(name) {
            Some(&Named::Slot(slot)) => Some(slot),
            _ => None,
        };
        if let Some(slot) = words.take(slot_named) {
            return Ok(Aux::Slot(slot));
        }
        Ok(match kind {
            AuxKind::Layout => Aux::Layout(layout(words.next()?)?),
            AuxKind::Call => Aux::Call(Intern::new(words.call()?)),
            AuxKind::Allocation => Aux::Allocation(Intern::new(words.allocation()?)),
            _ => Aux::Symbol(words.symbol()?),
        })
    }
}

/// What is left of a line, last word first.
struct Words<'a>(Vec<&'a str>);

impl<'a> Words<'a> {
    fn of(mut text: &'a str) -> Self {
        const MARKS: &str = "<>[]{}(),:=";
        let mut words = Vec::new();
        loop {
            text = text.trim_start();
            let length = match text.as_bytes() {
                [] | [b'/', b'/', ..] => break,
                [b'<', b'-', ..] | [b'-', b'>', ..] => 2,
                [b'"', rest @ ..] => {
                    let mut escaped = false;
                    let is_end = |&byte: &u8| {
                        !std::mem::replace(&mut escaped, false) && {
                            escaped = byte == b'\\';
                            byte == b'"'
                        }
                    };
                    rest.iter().position(is_end).map_or(text.len(), |end| end + 2)
                }
                _ => text.find(|c: char| c.is_whitespace() || MARKS.contains(c)).unwrap_or(text.len()).max(1),
            };
            words.push(&text[..length]);
            text = &text[length..];
        }
        words.reverse();
        Self(words)
    }

    fn next(&mut self) -> Parsed<&'a str> {
        self.0.pop().ok_or_else(|| "the line ends too soon".into())
    }

    /// Takes the next word if `read` makes sense of it.
    fn take<T>(&mut self, read: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let item = read(self.0.last()?)?;
        self.0.pop();
        Some(item)
    }

    fn eat(&mut self, word: &str) -> bool {
        self.take(|next| (next == word).then_some(())).is_some()
    }

    fn expect(&mut self, word: &str) -> Parsed<()> {
        if self.eat(word) { Ok(()) } else { Err(format!("expected {word}")) }
    }

    fn finish(&self) -> Parsed<()> {
        self.0.last().map_or(Ok(()), |word| Err(format!("{word} is undefined or out of place")))
    }

    fn within<T>(&mut self, open: &str, close: &str, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        if !self.eat(open) {
            return Ok(None);
        }
        let item = read(self)?;
        self.expect(close).map(|()| Some(item))
    }

    fn quoted(&mut self) -> Option<String> {
        let mut chars = self.take(|word| word.strip_prefix('"')?.strip_suffix('"'))?.chars();
        let unescape = |c| if c == 'n' { '\n' } else { c };
        let next = || chars.next().and_then(|c| if c == '\\' { chars.next().map(unescape) } else { Some(c) });
        Some(std::iter::from_fn(next).collect())
    }

    fn header(&mut self) -> Parsed<Function> {
        let mut func = Function::new(self.symbol()?, self.signature()?, Pos::default());
        func.flags = std::iter::from_fn(|| self.take(FuncFlags::from_name)).collect();
        self.finish().map(|()| func)
    }

    fn slot(&mut self) -> Parsed<Slot> {
        self.next()?;
        let kind = match self.next()? {
            "local" => SlotKind::Local,
            "pinned" => SlotKind::Pinned,
            "param" => SlotKind::Param(number(self.next()?)?),
            "result" => SlotKind::Result(number(self.next()?)?),
            other => return Err(format!("{other} is not a kind of slot")),
        };
        let layout = layout(self.next()?)?;
        Ok(Slot { layout, kind, name: self.quoted().map_or("", |name| ustr::ustr(&name).as_str()) })
    }

    fn symbol(&mut self) -> Parsed<Symbol> {
        let (kind, name) = (self.next()?, self.quoted().ok_or("expected a symbol's kind and quoted name")?);
        let kind = match kind {
            "func" => SymbolKind::Func(Abi::Internal),
            "asm" => SymbolKind::Func(Abi::Stack),
            "var" => SymbolKind::Variable,
            "readonly" => SymbolKind::ReadOnly,
            "bytes" => {
                let digits = self.next()?;
                let byte = |at: usize| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
                let content: Option<Vec<u8>> = (1..digits.len()).step_by(2).map(byte).collect();
                return Ok(Symbol::constant(&name, &content.ok_or("expected x and pairs of hexadecimal digits")?));
            }
            other => return Err(format!("{other} is not a kind of symbol")),
        };
        Ok(Symbol::external(&name, kind))
    }

    fn signature(&mut self) -> Parsed<Intern<Signature>> {
        Ok(Intern::new(Signature { params: self.params()?, results: self.params()? }))
    }

    fn params(&mut self) -> Parsed<Vec<Param>> {
        self.expect("(")?;
        let mut params = Vec::new();
        while !self.eat(")") {
            params.push(param(self.next()?)?);
            self.eat(",");
        }
        Ok(params)
    }

    fn call(&mut self) -> Parsed<CallInfo> {
        let callee = if self.eat("indirect") { None } else { Some(self.symbol()?) };
        let signature = self.signature()?;
        let flags = std::iter::from_fn(|| self.take(CallFlags::from_name)).collect();
        let leak = |word: &str| {
            let [param, derefs, sink] = word.split('/').collect::<Vec<_>>()[..] else { return None };
            let result = if sink == "heap" { None } else { Some(sink.parse().ok()?) };
            Some(Leak { param: param.parse().ok()?, result, derefs: derefs.parse().ok()? })
        };
        let leaks = self.eat("leaks").then(|| std::iter::from_fn(|| self.take(leak)).collect());
        Ok(CallInfo { callee, signature, leaks, flags })
    }

    fn allocation(&mut self) -> Parsed<Allocation> {
        let layout = layout(self.next()?)?;
        let implicit = self.eat("implicit");
        if !implicit {
            self.expect("declared")?;
        }
        let on_heap = match self.next()? {
            "new" => OnHeap::New(self.symbol()?),
            "array" => OnHeap::Array { count: number(self.next()?)?, elem: self.symbol()? },
            "boxed" => OnHeap::Boxed(self.symbol()?),
            "scratch" => OnHeap::Scratch { zeroed: self.eat("zeroed") },
            other => return Err(format!("{other} is not a kind of allocation")),
        };
        Ok(Allocation { layout, on_heap, implicit })
    }
}

fn number<T: FromStr>(word: &str) -> Parsed<T> {
    word.parse().map_err(|_| format!("{word} is not a number in range"))
}

fn type_named(word: &str) -> Parsed<Ty> {
    Ty::named(word).ok_or_else(|| format!("{word} is not a type"))
}

fn layout(word: &str) -> Parsed<Intern<Layout>> {
    let mut fields = word.split('/');
    let (size, align) = (number(fields.next().unwrap_or(word))?, number(fields.next().unwrap_or("8"))?);
    let pointers: Vec<u64> = fields.next().unwrap_or("").match_indices('1').map(|(word, _)| word as u64 * 8).collect();
    Ok(layout_with(size, align, &pointers))
}

fn layout_with(size: u64, align: u8, pointers: &[u64]) -> Intern<Layout> {
    let pointer_bytes = pointers.last().map_or(0, |last| last + 8);
    let mut pointer_mask = vec![0; pointer_bytes.div_ceil(64) as usize].into_boxed_slice();
    pointers.iter().for_each(|offset| pointer_mask[(offset / 64) as usize] |= 1 << (offset / 8 % 8));
    let descriptor = (pointer_bytes != 0).then(|| Symbol::external("type:unnamed", SymbolKind::ReadOnly));
    Intern::new(Layout { size, align, pointer_bytes, pointer_mask, descriptor })
}

fn param(word: &str) -> Parsed<Param> {
    if word.starts_with(|c: char| c.is_ascii_digit()) {
        return Ok(Param { layout: layout(word)?, parts: None });
    }
    let (mut parts, mut size, mut align) = (Vec::new(), 0u32, 1);
    for name in word.split('+').filter(|&name| name != "none") {
        let ty = type_named(name)?;
        let offset = size.next_multiple_of(ty.size().max(1));
        parts.push(Part { offset, ty });
        (size, align) = (offset + ty.size(), align.max(ty.size()));
    }
    let pointers: Vec<_> = parts.iter().filter(|part| part.ty == Ty::Ptr).map(|part| u64::from(part.offset)).collect();
    Ok(Param {
        layout: layout_with(size.next_multiple_of(align).into(), align as u8, &pointers),
        parts: Some(parts.into()),
    })
}
