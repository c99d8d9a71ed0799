//! Turns the objects of gc and of the assembler into pieces.

use ingot_abi::Field;
use ingot_abi::layout::tables::{INLINE_FUNCDATA, INLINE_PCDATA};
use rustc_hash::FxHashMap;

use super::compiled::is_sealed;
use super::function::{InlinedCall, set_at};
use super::{
    Area, Draft, Funcdata, Function, Home, Piece, Place, Platform, Position, Reloc, TYPE_OF_VARIABLE, own_flag,
    own_kind,
};
use crate::format::{Block, FuncInfo, InlineNode, abi, aux, flag, kind, reloc, table, word_at};
use crate::unit::{self, Key, Reference, Scope, Symbol, Unit};
use crate::{Error, Library};

struct Loaded<'a> {
    unit: &'a Unit,
    path: &'a str,
    /// Its place in its archive.
    member: usize,
    /// The unit behind each of its package numbers.
    packages: Vec<Option<usize>>,
    files: Vec<&'a [u8]>,
}

/// A unit's number, and an index among its symbols.
type Found = (usize, u32);

struct Converter<'a> {
    platform: &'a Platform,
    units: Vec<Loaded<'a>>,
    functions: FxHashMap<Key, Found>,
    builtins: Vec<(&'static str, u16)>,
    /// They are the assembly of a package that ingot compiles.
    is_assembly: bool,
}

impl Platform {
    /// `libraries` must hold all that they import, each once.
    pub fn archives(&self, libraries: &[&Library]) -> Result<Vec<Piece>, Error> {
        Converter::new(self, libraries, false)?.pieces()
    }

    /// For what the assembler made of the `.s` files of the package at `path`.
    pub fn assembly(&self, path: &str, objects: &[Vec<u8>]) -> Result<Vec<Piece>, Error> {
        let units = objects.iter().map(|object| Unit::of_object(object)).collect::<Result<_, _>>()?;
        Converter::new(self, &[&Library { path: path.to_owned(), units }], true)?.pieces()
    }
}

/// The four bytes from a field on.
fn word_from(record: &[u8], field: Field) -> u32 {
    word_at(record, field.offset as usize)
}

impl<'a> Converter<'a> {
    /// Numbers the units, and sees that they belong together.
    fn new(platform: &'a Platform, libraries: &[&'a Library], is_assembly: bool) -> Result<Self, Error> {
        let (mut by_path, mut count) = (FxHashMap::default(), 0);
        for library in libraries.iter().filter(|library| !library.units.is_empty()) {
            by_path.insert(library.path.as_bytes(), (count, library.units[0].fingerprint()));
            count += library.units.len();
        }
        let (mut units, mut functions) = (Vec::with_capacity(count), FxHashMap::default());
        for Library { path, units: members } in libraries {
            let mismatch = |other: &[u8]| Error::Mismatch {
                package: path.clone(),
                other: String::from_utf8_lossy(other).into_owned(),
            };
            for (member, unit) in members.iter().enumerate() {
                // The assembler has just been run for the platform, whose header line may not be whole.
                if !is_assembly && unit.header != platform.header {
                    return Err(mismatch(libraries[0].path.as_bytes()));
                }
                for (import, fingerprint) in unit.imports() {
                    let name = || format!("package {}", String::from_utf8_lossy(import));
                    match by_path.get(import) {
                        Some(&(_, actual)) if actual == fingerprint => {}
                        Some(_) => return Err(mismatch(import)),
                        None => return Err(Error::Undefined { name: name(), user: format!("package {path}") }),
                    }
                }
                for (index, symbol) in (0..).zip(&unit.symbols) {
                    if symbol.scope == Scope::Named && symbol.is_text() {
                        functions.entry(symbol.key).or_insert((units.len(), index));
                    }
                }
                let packages = unit.strings(Block::Packages).map(|path| Some(by_path.get(path)?.0)).collect();
                units.push(Loaded { unit, path, member, packages, files: unit.strings(Block::Files).collect() });
            }
        }
        Ok(Self { platform, units, functions, builtins: platform.release.builtins().collect(), is_assembly })
    }

    fn pieces(&self) -> Result<Vec<Piece>, Error> {
        let mut pieces = Vec::new();
        for (number, Loaded { unit, .. }) in self.units.iter().enumerate() {
            // What has no name, and is the target of nothing, is part of some function's tables.
            let mut is_needed: Vec<bool> = unit.symbols.iter().map(|it| !unit.name(it).is_empty()).collect();
            let relocs = (0..unit.symbols.len() as u32).flat_map(|index| unit.relocs(index));
            for index in relocs.filter_map(|reloc| unit.local(reloc.target)) {
                is_needed[index as usize] = true;
            }
            for (index, symbol) in (0..).zip(&unit.symbols) {
                if is_needed[index as usize] && symbol.scope != Scope::Reference && symbol.kind <= kind::THREAD_LOCAL {
                    pieces.push(self.piece((number, index))?);
                }
            }
            if !unit.in_interface.is_empty() {
                pieces.push(self.marks(number));
            }
        }
        Ok(pieces)
    }

    fn symbol(&self, (number, index): Found) -> &'a Symbol {
        &self.units[number].unit.symbols[index as usize]
    }

    fn name(&self, found: Found) -> &'a [u8] {
        self.units[found.0].unit.name(self.symbol(found))
    }

    fn key(&self, found: Found) -> Key {
        let (symbol, Loaded { path, member, .. }) = (self.symbol(found), &self.units[found.0]);
        match symbol.scope {
            Scope::Private => Key::new(path.as_bytes(), abi::PRIVATE).child(*member).child(found.1 as usize),
            // ingot's own copy has only its name.
            Scope::Hashed if symbol.flags & flag::ITAB != 0 => Key::new(self.name(found), abi::STACK),
            _ => symbol.key,
        }
    }

    /// `None` for the reference to nothing, and for one of the runtime's builtins.
    fn follow(&self, from: usize, reference: Reference) -> Option<Found> {
        let (number, reference) = match reference {
            Reference(table::OWN.., _) => (from, reference),
            Reference(0, _) => return None,
            Reference(package, index) => {
                ((*self.units[from].packages.get(package as usize)?)?, Reference(table::OWN, index))
            }
        };
        Some((number, self.units[number].unit.local(reference)?))
    }

    /// With its name, if another package may have to define it.
    fn target(&self, from: usize, reference: Reference) -> Option<(Key, &'a [u8])> {
        if let Reference(table::BUILTIN, index) = reference {
            let &(name, abi) = self.builtins.get(index as usize)?;
            return Some((self.platform.key_of(name, abi), name.as_bytes()));
        }
        let found = self.follow(from, reference)?;
        Some((self.key(found), if self.symbol(found).scope == Scope::Reference { self.name(found) } else { &[] }))
    }

    fn refer(&self, draft: &mut Draft<'a>, from: usize, reference: Reference, is_strong: bool) -> Option<u32> {
        self.target(from, reference).map(|(key, name)| draft.target(key, is_strong, || name))
    }

    fn marks(&self, number: usize) -> Piece {
        let Loaded { unit, path, member, .. } = self.units[number];
        let key = Key::new(path.as_bytes(), abi::PRIVATE).child(member);
        let mut draft = Draft::new(key, &[], own_kind::MARKS, &[]);
        for &reference in &unit.in_interface {
            let (kind, target) = (reloc::USE_INTERFACE, self.refer(&mut draft, number, reference, false));
            draft.relocs.push(Reloc { offset: 0, size: 0, kind, is_weak: false, addend: 0, target });
        }
        draft.finish_small()
    }

    fn piece(&self, found @ (number, index): Found) -> Result<Piece, Error> {
        let (symbol, name, Loaded { unit, path, .. }) = (self.symbol(found), self.name(found), &self.units[number]);
        let kind = match symbol.kind {
            kind::FIPS_TEXT => kind::TEXT,
            kind::FIPS_READ_ONLY => kind::READ_ONLY,
            kind::FIPS_SCALAR_DATA => kind::SCALAR_DATA,
            kind::FIPS_DATA => kind::DATA,
            other => other,
        };
        let mut draft = Draft::new(self.key(found), name, kind, unit.data(index));
        (draft.size, draft.align) = (symbol.size, symbol.align);
        if draft.data.len() > symbol.size as usize {
            return Err(Error::Malformed("a symbol has more bytes than its size"));
        }
        let has_twin = symbol.is_text()
            && symbol.abi == abi::STACK
            && self.platform.has_twins()
            && (self.is_assembly || self.functions.contains_key(&Key::new(name, abi::INTERNAL)));
        let flags = [
            (true, own_flag::FOREIGN | u32::from(symbol.flags)),
            (symbol.scope == Scope::Hashed, flag::DUPLICATE_OK.into()),
            (symbol.is_text() || !unit::is_hidden(name), own_flag::LISTED),
            (has_twin, own_flag::HAS_TWIN),
        ];
        draft.flags = flags.iter().filter(|choice| choice.0).fold(0, |all, choice| all | choice.1);
        if self.is_assembly {
            Home::Package { path, file: "" }.settle(&mut draft);
        } else {
            draft.area = if is_sealed(path) { Area::Sealed } else { Area::Runtime };
            draft.rank = (number as u64) << 32 | u64::from(index);
        }

        let go_type = unit.aux(index).find(|entry| entry.0 == aux::GO_TYPE).filter(|_| kind >= kind::SCALAR_DATA);
        if let Some((_, reference)) = go_type {
            let target = self.refer(&mut draft, number, reference, false);
            draft.relocs.push(Reloc { offset: 0, size: 0, kind: TYPE_OF_VARIABLE, is_weak: false, addend: 0, target });
        }
        for from in unit.relocs(index).filter(|reloc| reloc.kind != reloc::USE_TYPE) {
            let unit::Reloc { offset, size, kind, is_weak, addend, target: reference } = from;
            let reloc = Reloc { offset, size, kind, is_weak, addend, target: None };
            let target = self.refer(&mut draft, number, reference, reloc.is_strong());
            // Only thread-local storage need not be named.
            if target.is_none() && size != 0 && !matches!(reference, Reference(0, 0)) {
                return Err(Error::Relocation { user: String::from_utf8_lossy(name).into_owned(), kind });
            }
            draft.relocs.push(Reloc { target, ..reloc });
        }
        if symbol.is_text() { self.function(found, draft) } else { draft.finish(None) }
    }

    fn in_role(&self, (number, index): Found, role: u8) -> impl Iterator<Item = Reference> + use<'a> {
        self.units[number].unit.aux(index).filter(move |entry| entry.0 == role).map(|entry| entry.1)
    }

    fn content(&self, from: usize, reference: Option<Reference>) -> &'a [u8] {
        let found = reference.and_then(|reference| self.follow(from, reference));
        found.map_or(&[], |(number, index)| self.units[number].unit.data(index))
    }

    fn first_in_role(&self, function: Found, role: u8) -> &'a [u8] {
        self.content(function.0, self.in_role(function, role).next())
    }

    fn function(&self, found @ (number, index): Found, mut draft: Draft<'a>) -> Result<Piece, Error> {
        let Loaded { unit, files, .. } = &self.units[number];
        let info = self.first_in_role(found, aux::FUNC_INFO);
        let mut pcdata: Vec<_> = self.in_role(found, aux::PCDATA).map(|it| self.content(number, Some(it))).collect();
        let funcdata = self.in_role(found, aux::FUNCDATA).map(|reference| self.funcdata(number, reference, &mut draft));
        let mut funcdata = funcdata.collect::<Result<Vec<_>, _>>()?;
        let file_count = word_from(info, FuncInfo::FILE_COUNT) as usize;
        let (own_files, tree) = (info.get(FuncInfo::BYTES as usize..).unwrap_or_default())
            .split_at_checked(4 * file_count)
            .ok_or(Error::Malformed("a function's list of files is cut short"))?;
        if let Some(nodes @ [_, ..]) = tree.get(4..) {
            let calls = nodes.chunks_exact(InlineNode::BYTES as usize).map(|node| self.inlined_call(number, node));
            let undefined = || Error::Undefined {
                name: "an inlined function".to_owned(),
                user: String::from_utf8_lossy(self.name(found)).into_owned(),
            };
            let tree = Funcdata::InlineTree(calls.collect::<Option<_>>().ok_or_else(undefined)?);
            set_at(&mut funcdata, INLINE_FUNCDATA, tree, || Funcdata::Absent);
            set_at(&mut pcdata, INLINE_PCDATA, self.first_in_role(found, aux::PC_INLINE), || &[]);
        }
        let path = |file: &[u8; 4]| {
            let path = files.get(u32::from_le_bytes(*file) as usize).copied().unwrap_or_default();
            (u32::from_le_bytes(*file), Place::File(path.strip_prefix(b"gofile..").unwrap_or(path)))
        };
        let (numbers, places): (Vec<u32>, Vec<Place>) = own_files.as_chunks().0.iter().map(path).unzip();
        let calls = unit.relocs(index).filter_map(|it| Some((it.kind, it.offset, self.target(number, it.target)?.0)));
        draft.finish(Some(&Function {
            args_size: word_from(info, FuncInfo::ARGS_SIZE),
            resume: self.platform.resume(calls),
            id_and_flags: word_from(info, FuncInfo::ID) as u16,
            start: Position { anchor: None, line: word_from(info, FuncInfo::START_LINE) },
            places,
            frame_depth: self.first_in_role(found, aux::PC_SP),
            files: &self.renumbered(self.first_in_role(found, aux::PC_FILE), &numbers),
            lines: self.first_in_role(found, aux::PC_LINE),
            pcdata,
            funcdata,
        }))
    }

    /// The table of files, with indices into the function's own list in place of the unit's numbers.
    fn renumbered(&self, table: &[u8], numbers: &[u32]) -> Vec<u8> {
        let quantum = self.platform.arch.pc_quantum;
        let (mut changes, mut start) = (Vec::new(), 0);
        for (file, end) in crate::tables::decode_pc_table(table, quantum) {
            let index = numbers.iter().position(|&number| number as i32 == file);
            changes.push((std::mem::replace(&mut start, end), index.map_or(-1, |index| index as i32)));
        }
        let mut bytes = Vec::new();
        crate::tables::encode_pc_table(&changes, start, quantum, &mut bytes);
        bytes
    }

    fn funcdata(&self, from: usize, reference: Reference, draft: &mut Draft<'a>) -> Result<Funcdata<'a>, Error> {
        let Some(found @ (number, index)) = self.follow(from, reference) else { return Ok(Funcdata::Absent) };
        let (unit, symbol) = (self.units[number].unit, self.symbol(found));
        if symbol.scope == Scope::Reference || unit.data(index).len() != symbol.size as usize {
            return Ok(Funcdata::Borrowed(draft.target(self.key(found), false, || &[])));
        }
        let offset = |reloc: unit::Reloc| {
            let target = self.refer(draft, number, reloc.target, true).filter(|_| reloc.kind == reloc::ADDR_OFF);
            Ok((reloc.offset, target.ok_or(Error::Malformed("a function's funcdata holds an address"))?))
        };
        let offsets = unit.relocs(index).filter(|reloc| reloc.size != 0).map(offset).collect::<Result<_, _>>()?;
        Ok(Funcdata::Bytes { bytes: unit.data(index), align: symbol.align, offsets })
    }

    fn inlined_call(&self, from: usize, node: &[u8]) -> Option<InlinedCall<'a>> {
        let reference = Reference::at(node, InlineNode::CALLEE_TABLE.offset as usize);
        let own = self.follow(from, reference).filter(|&found| self.symbol(found).scope != Scope::Reference);
        let callee = own.or_else(|| self.functions.get(&self.target(from, reference)?.0).copied())?;
        let info = self.content(callee.0, Some(self.in_role(callee, aux::FUNC_INFO).next()?));
        Some(InlinedCall {
            name: self.name(callee),
            id: word_from(info, FuncInfo::ID) as u8,
            caller_offset: word_from(node, InlineNode::CALL_OFFSET),
            start: Position { anchor: None, line: word_from(info, FuncInfo::START_LINE) },
        })
    }
}
