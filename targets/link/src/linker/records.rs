//! One unit's share of the runtime's function tables, with offsets that count from the share's own start.
//!
//! It follows from the unit, from which of its functions are live, and from the few symbols that it reads in other
//! units. While those stay the same, the next link takes it as it is.

use std::sync::{Arc, PoisonError};

use ingot_abi::layout::tables::{INLINE_FUNCDATA, INLINE_PCDATA, NO_FUNCDATA};
use ingot_abi::{Field, Runtime};
use rustc_hash::FxHashMap;

use super::symbols::{Sym, Symbols, View, natural_alignment};
use crate::Error;
use crate::arch::Arch;
use crate::format::{FuncInfo, InlineNode, abi, aux, word_at};
use crate::unit::Reference;

/// The table that a word of a record is an offset into.
#[derive(Clone, Copy)]
pub(super) enum Base {
    None,
    Entry,
    Names,
    Files,
    PcTables,
    Funcdata,
}

/// A unit's serial number, and an index among its symbols.
type Identity = (u64, u32);

#[derive(Default)]
pub(super) struct Records {
    functions: Vec<u32>,
    borrowed: Vec<(Reference, Option<Identity>)>,
    deferreturn: Option<Identity>,

    /// Each record is a whole number of pairs of words.
    pub words: Vec<(u32, Base)>,
    pub names: Vec<u8>,
    pub pc_tables: Vec<u8>,
    pub funcdata: Vec<u8>,
    /// The places in `funcdata` that hold the offset of a name.
    pub name_fields: Vec<u32>,
    /// The funcdata that holds addresses: where it goes, and its index among the unit's symbols.
    pub relocated: Vec<(u32, u32)>,
}

impl Records {
    /// `functions` are the live ones of one unit, in order.
    pub(super) fn of(symbols: &Symbols, functions: &[Sym], arch: Arch) -> Result<Arc<Self>, Error> {
        let (digest, unit) = (symbols.home(functions[0]).0, symbols.view(functions[0]));
        let deferreturn = symbols.find(Runtime::DeferReturn.name(), abi::INTERNAL);
        let indices = || functions.iter().map(|&function| symbols.home(function).1);
        let mut kept = digest.records.lock().unwrap_or_else(PoisonError::into_inner);
        let still_holds = |kept: &&Arc<Self>| {
            kept.functions.iter().copied().eq(indices())
                && kept.deferreturn == identity(symbols, deferreturn)
                && kept.borrowed.iter().all(|&(reference, was)| identity(symbols, unit.follow(reference)) == was)
        };
        if let Some(records) = kept.as_ref().filter(still_holds) {
            return Ok(records.clone());
        }
        let out =
            Self { functions: indices().collect(), deferreturn: identity(symbols, deferreturn), ..Self::default() };
        let mut builder = Builder { symbols, unit, arch, deferreturn, out, placed: FxHashMap::default() };
        functions.iter().try_for_each(|&function| builder.record(symbols.view(function)))?;
        Ok(kept.insert(Arc::new(builder.out)).clone())
    }
}

/// The four bytes from a field on.
fn word_from(record: &[u8], field: Field) -> u32 {
    word_at(record, field.offset as usize)
}

fn identity(symbols: &Symbols, sym: Option<Sym>) -> Option<Identity> {
    sym.map(|sym| symbols.home(sym)).map(|(digest, index)| (digest.serial, index))
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Name,
    PcTable,
    Funcdata,
}

struct Builder<'s, 'a> {
    symbols: &'s Symbols<'a>,
    /// Any symbol of the unit.
    unit: View<'s, 'a>,
    arch: Arch,
    deferreturn: Option<Sym>,
    out: Records,
    /// Where each symbol has been written, by its unit's number and its index.
    placed: FxHashMap<(Role, u32, u32), u32>,
}

impl<'s, 'a> Builder<'s, 'a> {
    fn record(&mut self, function: View<'s, 'a>) -> Result<(), Error> {
        let info = function.info().unwrap_or_default();
        let in_role = |role| function.unit.aux(function.index).filter(move |entry| entry.0 == role).map(|it| it.1);
        let [frame_depth, file, line, inlined] =
            [aux::PC_SP, aux::PC_FILE, aux::PC_LINE, aux::PC_INLINE].map(|role| in_role(role).next());
        let mut pcdata: Vec<_> = in_role(aux::PCDATA).map(|table| self.pc_table(Some(table))).collect();
        let mut funcdata: Vec<_> =
            in_role(aux::FUNCDATA).map(|table| self.funcdata(table)).collect::<Result<_, _>>()?;
        if let Some(tree) = self.inline_tree(function, info)? {
            pcdata.resize(pcdata.len().max(INLINE_PCDATA + 1), (0, Base::None));
            funcdata.resize(funcdata.len().max(INLINE_FUNCDATA + 1), (NO_FUNCDATA, Base::None));
            (pcdata[INLINE_PCDATA], funcdata[INLINE_FUNCDATA]) = (self.pc_table(inlined), (tree, Base::Funcdata));
        }
        // After a recovered panic, the runtime resumes at the first call of `deferreturn`.
        let mut calls = function.relocs().filter(|reloc| self.arch.calls.contains(&reloc.kind));
        let resume = calls.find(|call| function.follow(call.target) == self.deferreturn);
        let plain = |word| (word, Base::None);
        let fixed = [
            (0, Base::Entry),
            (self.name(function), Base::Names),
            plain(word_from(info, FuncInfo::ARGS_SIZE)),
            plain(resume.map_or(0, |call| call.offset.saturating_sub(self.arch.call_operand))),
            self.pc_table(frame_depth),
            self.pc_table(file),
            self.pc_table(line),
            plain(pcdata.len() as u32),
            (0, Base::Files),
            plain(word_from(info, FuncInfo::START_LINE)),
            plain(self.arch.order.packed(word_from(info, FuncInfo::ID) & 0xffff | (funcdata.len() as u32) << 24)),
        ];
        let words = &mut self.out.words;
        words.extend(fixed.into_iter().chain(pcdata).chain(funcdata));
        words.resize(words.len().next_multiple_of(2), plain(0));
        Ok(())
    }

    /// The unit's own copy if it has one, so that little depends on other units.
    fn read(&mut self, reference: Reference) -> Option<View<'s, 'a>> {
        self.unit.own(reference).or_else(|| {
            let found = self.unit.follow(reference);
            self.out.borrowed.extend((reference.0 != 0).then(|| (reference, identity(self.symbols, found))));
            Some(self.symbols.view(found?))
        })
    }

    fn place(&mut self, role: Role, view: View, write: impl FnOnce(&mut Records) -> usize) -> u32 {
        *self.placed.entry((role, view.unit_number as u32, view.index)).or_insert_with(|| write(&mut self.out) as u32)
    }

    fn name(&mut self, function: View) -> u32 {
        self.place(Role::Name, function, |Records { names, .. }| {
            names.extend_from_slice(function.name());
            names.push(0);
            names.len() - function.name().len() - 1
        })
    }

    fn pc_table(&mut self, table: Option<Reference>) -> (u32, Base) {
        let Some(table) = table.and_then(|table| self.read(table)).filter(|table| !table.data().is_empty()) else {
            return (0, Base::None);
        };
        let write = |Records { pc_tables, .. }: &mut Records| {
            pc_tables.extend_from_slice(table.data());
            pc_tables.len() - table.data().len()
        };
        (self.place(Role::PcTable, table, write), Base::PcTables)
    }

    fn funcdata(&mut self, table: Reference) -> Result<(u32, Base), Error> {
        // Assembly names the maps of its arguments whether or not the compiler has made any.
        let Some(table) = self.read(table).filter(|table| table.symbol.size != 0) else {
            return Ok((NO_FUNCDATA, Base::None));
        };
        let (size, has_relocs) = (table.symbol.size, table.relocs().next().is_some());
        if has_relocs && table.unit_number != self.unit.unit_number || table.data().len() > size as usize {
            return Err(Error::Malformed("a function's funcdata is not its own"));
        }
        let align = if table.symbol.align == 0 { natural_alignment(size) } else { table.symbol.align };
        let write = |Records { funcdata, relocated, .. }: &mut Records| {
            let offset = funcdata.len().next_multiple_of(align.min(8) as usize);
            funcdata.resize(offset, 0);
            funcdata.extend_from_slice(table.data());
            funcdata.resize(offset + size as usize, 0);
            relocated.extend(has_relocs.then_some((offset as u32, table.index)));
            offset
        };
        Ok((self.place(Role::Funcdata, table, write), Base::Funcdata))
    }

    /// Writes the function's inline tree, if it has one, and gives its offset among the funcdata.
    fn inline_tree(&mut self, function: View, info: &[u8]) -> Result<Option<u32>, Error> {
        let count_at = FuncInfo::BYTES as usize + 4 * word_from(info, FuncInfo::FILE_COUNT) as usize;
        let Some(nodes @ [_, ..]) = info.get(count_at + 4..) else { return Ok(None) };
        let offset = self.out.funcdata.len().next_multiple_of(4);
        self.out.funcdata.resize(offset, 0);
        for node in nodes.chunks_exact(InlineNode::BYTES as usize) {
            let callee = self.read(Reference::at(node, InlineNode::CALLEE_TABLE.offset as usize));
            let Some((callee, info)) = callee.and_then(|callee| Some((callee, callee.info()?))) else {
                return Err(Error::Undefined { name: "an inlined function".to_owned(), user: function.to_string() });
            };
            let id = self.arch.order.packed(word_from(info, FuncInfo::ID) & 0xff);
            let fields = [
                id,
                self.name(callee),
                word_from(node, InlineNode::CALL_OFFSET),
                word_from(info, FuncInfo::START_LINE),
            ];
            self.out.name_fields.push(self.out.funcdata.len() as u32 + 4);
            self.arch.order.put_words(&mut self.out.funcdata, fields);
        }
        Ok(Some(offset as u32))
    }
}
