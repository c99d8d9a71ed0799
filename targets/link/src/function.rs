//! Turns a function's code into a symbol, with the tables through which the runtime walks its frames.
//!
//! This is where positions become files and lines.

use ingot_abi::names;
use ingot_ssa::{FuncFlags, InlineFrame, Pos, Symbol};
use ingot_targets::{Code, StackObject};
use rustc_hash::FxHashMap;

use crate::format::{aux, kind, put_words, reloc};
use crate::object::{Entry, Id, Linkage, Reloc};
use crate::tables::{
    InlineTree, STACK_OBJECTS, encode_pc_table, flags, frame_mask, func_id, funcdata, marker_reloc, mask_fields,
    pcdata, reloc_kind, stack_objects,
};
use crate::{Error, Object};

/// Where one function's positions are in the source, as the runtime should report them.
pub trait SourceMap {
    /// The file and the line.
    fn place(&self, pos: Pos) -> (&str, u32);
    /// The line on which the function of a [`Pos::frame`] starts.
    fn start_line(&self, frame: u32) -> u32;
    /// The name to report, if it is not the symbol's. Other objects cannot refer to such a function.
    fn runtime_name(&self, _function: Symbol) -> Option<&'static str> {
        None
    }
}

/// The tables that follow from positions, each as pairs of an offset and the value from there on.
#[derive(Default)]
struct Places {
    files: Vec<(u32, i32)>,
    lines: Vec<(u32, i32)>,
    inlined: Vec<(u32, i32)>,
    tree: Vec<InlineNode>,
}

struct InlineNode {
    parent: i32,
    file: u32,
    line: u32,
    callee: Id,
    /// An instruction that stands in the parent, on the call's line.
    parent_pc: u32,
}

impl<'a> Object<'a> {
    /// Defines a function. Adding one again does nothing, if several objects may define it.
    pub fn add_function(&mut self, code: &'a Code, source: &dyn SourceMap) -> Result<(), Error> {
        let may_repeat = code.flags.contains(FuncFlags::DUPLICATE_OK);
        let Some(id) = self.vacancy(code.symbol, may_repeat)? else { return Ok(()) };
        let entry = Entry {
            flags: flags(code),
            align: code.align,
            relocs: self.code_relocs(code, id),
            aux: self.runtime_tables(code, source),
            ..Entry::new(kind::TEXT, &code.bytes[..])
        };
        match source.runtime_name(code.symbol) {
            Some(name) => self.entries[id.0 as usize] = Entry { name, ..entry },
            None => self.define(id, Linkage::Named, entry),
        }
        Ok(())
    }

    fn code_relocs(&mut self, code: &Code, function: Id) -> Vec<Reloc> {
        let mut relocs = Vec::with_capacity(code.markers.len() + code.relocs.len());
        for (kind, symbol, addend) in code.markers.iter().filter_map(marker_reloc) {
            relocs.push(Reloc { offset: 0, size: 0, kind, addend, target: Some(self.reference(symbol)) });
        }
        // Private, so that whichever copy of the function the linker keeps has its own tables.
        let mut jump_tables = FxHashMap::default();
        for table in &code.jump_tables {
            let entry = |(offset, &to): (u32, &u32)| Reloc {
                offset,
                size: 8,
                kind: reloc::ADDR,
                addend: to.into(),
                target: Some(function),
            };
            let relocs = (0..).step_by(8).zip(&table.targets).map(entry).collect();
            let blank = Entry::new(kind::READ_ONLY, vec![0; 8 * table.targets.len()]);
            jump_tables.insert(table.symbol, self.push(Entry { name: table.symbol.name(), align: 8, relocs, ..blank }));
        }
        for from in &code.relocs {
            let target = from.target.map(|to| jump_tables.get(&to).copied().unwrap_or_else(|| self.reference(to)));
            let kind = reloc_kind(from.kind);
            relocs.push(Reloc { offset: from.offset, size: from.size, kind, addend: from.addend, target });
        }
        relocs
    }

    fn runtime_tables(&mut self, code: &Code, source: &dyn SourceMap) -> Vec<(u8, Option<Id>)> {
        let places = self.places(code, source);
        let mut tables = Vec::with_capacity(18);
        let info = func_info(
            code.frame.args_size,
            code.frame.size,
            func_id(code.symbol, code.flags),
            source.start_line(0),
            &places,
        );
        tables.push((aux::FUNC_INFO, Some(self.push(info))));

        // Funcdata and pcdata are known by position. The linker fills in those of the inline tree.
        let objects = stack_objects(&code.stack_objects, self.arch.order);
        let mut funcdata = Vec::new();
        for (index, (bytes, align)) in self::funcdata(code, &objects).into_iter().enumerate() {
            funcdata.push((!bytes.is_empty()).then(|| match index {
                STACK_OBJECTS => self.with_masks(bytes, &code.stack_objects),
                _ => self.table(bytes, align),
            }));
        }
        let used = funcdata.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        tables.extend(funcdata[..used].iter().map(|&id| (aux::FUNCDATA, id)));

        // The linker crashes on a function without this.
        tables.push((aux::DWARF_INFO, Some(self.push(Entry::new(kind::DWARF_FUNCTION, Vec::new())))));

        let fixed: [(u8, &[_]); 4] = [
            (aux::PC_SP, &code.tables.frame_depth),
            (aux::PC_FILE, &places.files),
            (aux::PC_LINE, &places.lines),
            (aux::PC_INLINE, if places.tree.is_empty() { &[] } else { &places.inlined }),
        ];
        let mut bytes = Vec::new();
        for (role, table) in fixed.into_iter().chain(pcdata(code).into_iter().map(|table| (aux::PCDATA, table))) {
            encode_pc_table(table, code.bytes.len() as u32, self.arch.pc_quantum, &mut bytes);
            tables.push((role, Some(self.table(&bytes, 1))));
        }
        tables
    }

    fn places(&mut self, code: &Code, source: &dyn SourceMap) -> Places {
        let tree = InlineTree::of(code);
        let mut places = Places { inlined: tree.table(code), ..Places::default() };
        for &(number, parent_pc) in &tree.calls {
            let frame = &code.inlined[number as usize - 1];
            let (path, line) = source.place(frame.call);
            places.tree.push(InlineNode {
                parent: tree.nodes[frame.call.frame as usize],
                file: self.file_number(path),
                line,
                callee: self.inlined_callee(frame, source, source.start_line(number)),
                parent_pc,
            });
        }
        let mut last_file = None;
        for (offset, pos) in code.positions() {
            let (path, line) = source.place(pos);
            if last_file.replace(path).is_none_or(|last| !std::ptr::eq(last, path) && last != path) {
                places.files.push((offset, self.file_number(path) as i32));
            }
            places.lines.push((offset, line as i32));
        }
        places
    }

    /// The linker reads an inlined callee's name, kind and first line from its symbol, but no object need define
    /// that: every call may have been inlined. So it gets a stand-in that has those three and no code.
    fn inlined_callee(&mut self, frame: &InlineFrame, source: &dyn SourceMap, start_line: u32) -> Id {
        let name = source.runtime_name(frame.callee).unwrap_or(frame.callee.name());
        let kind = func_id(frame.callee, frame.flags);
        let key = (frame.callee, kind, start_line);
        if let Some(&id) = self.stand_ins.get(&key) {
            return id;
        }
        let identity = [b"inlined".as_slice(), &[kind], &start_line.to_le_bytes(), name.as_bytes()];
        let id = self.shared(&identity, |object| {
            let info = object.push(func_info(0, 0, kind, start_line, &Places::default()));
            Entry { name, aux: vec![(aux::FUNC_INFO, Some(info))], ..Entry::new(kind::TEXT, Vec::new()) }
        });
        self.stand_ins.insert(key, id);
        id
    }

    /// `bytes` describe the `objects` of a frame.
    fn with_masks(&mut self, bytes: &[u8], objects: &[StackObject]) -> Id {
        let mut relocs = Vec::with_capacity(objects.len());
        for (offset, StackObject { layout, .. }) in mask_fields().zip(objects) {
            let mask = self.shared(&[b"mask", &layout.pointer_mask], |_| Entry {
                name: names::FRAME_MASK,
                align: 8,
                ..Entry::new(kind::READ_ONLY, frame_mask(layout))
            });
            relocs.push(Reloc { offset, size: 4, kind: reloc::ADDR_OFF, addend: 0, target: Some(mask) });
        }
        self.push(Entry { align: 8, relocs, ..Entry::new(kind::READ_ONLY, bytes.to_vec()) })
    }
}

fn func_info(args_size: u32, frame_size: u32, id: u8, start_line: u32, places: &Places) -> Entry<'static> {
    let mut files: Vec<u32> = places.files.iter().map(|&(_, file)| file as u32).collect();
    files.sort_unstable();
    files.dedup();
    let mut bytes = Vec::with_capacity(24 + 4 * files.len() + 24 * places.tree.len());
    put_words(&mut bytes, [args_size, frame_size, id.into(), start_line, files.len() as u32]);
    put_words(&mut bytes, files.into_iter().chain([places.tree.len() as u32]));
    let mut embedded = Vec::with_capacity(places.tree.len());
    for node in &places.tree {
        embedded.push((bytes.len() + 12, node.callee));
        put_words(&mut bytes, [node.parent as u32, node.file, node.line, 0, 0, node.parent_pc]);
    }
    Entry { embedded, ..Entry::new(kind::DATA, bytes) }
}
