//! Turns a function's code into a symbol, with the tables through which the runtime walks its frames.
//!
//! This is where positions become files and lines.

use ingot_abi::names;
use ingot_ssa::{FuncFlags, InlineFrame, Marker, Pos, Symbol};
use ingot_targets::{Code, RelocKind, StackObject};
use rustc_hash::FxHashMap;

use crate::format::{WRAPPER_ID, aux, flag, kind, put_varint, put_words, reloc};
use crate::object::{Entry, Id, Linkage, Reloc};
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
        let has = |flags| code.flags.contains(flags);
        let Some(id) = self.vacancy(code.symbol, has(FuncFlags::DUPLICATE_OK))? else { return Ok(()) };
        let entry = Entry {
            flags: flag::when([
                (has(FuncFlags::DUPLICATE_OK), flag::DUPLICATE_OK),
                (has(FuncFlags::PACKAGE_INIT), flag::PACKAGE_INIT),
                (has(FuncFlags::ABI_WRAPPER), flag::ABI_WRAPPER),
                (code.frame.is_leaf, flag::LEAF),
                (!code.frame.checks_stack, flag::NO_SPLIT),
                (code.markers.contains(&Marker::CallsByReflection), flag::REFLECT_METHOD),
            ]),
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
        for marker in &code.markers {
            let (kind, symbol, addend) = match *marker {
                Marker::UsesInInterface(descriptor) => (reloc::USE_INTERFACE, descriptor, 0),
                Marker::CallsMethod { interface, offset } => (reloc::USE_INTERFACE_METHOD, interface, offset.into()),
                Marker::CallsNamed(name) => (reloc::USE_NAMED_METHOD, name, 0),
                Marker::CallsByReflection => continue,
            };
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
        let info = func_info(code.frame.args_size, code.frame.size, code.flags, source.start_line(0), &places);
        tables.push((aux::FUNC_INFO, Some(self.push(info))));

        // Funcdata and pcdata are known by position. The linker fills in those of the inline tree.
        let mut blob = |bytes: &[u8], align| (!bytes.is_empty()).then(|| self.table(bytes, align));
        let (args, locals) = (blob(&code.args_maps, 4), blob(&code.locals_maps, 4));
        let (arg_info, arg_liveness) = (blob(&code.arg_info, 1), blob(&code.arg_liveness, 1));
        let defers = blob(&code.open_defers, 1);
        let funcdata = [args, locals, self.stack_objects(&code.stack_objects), None, defers, arg_info, arg_liveness];
        let used = funcdata.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        tables.extend(funcdata[..used].iter().map(|&id| (aux::FUNCDATA, id)));

        // The linker crashes on a function without this.
        tables.push((aux::DWARF_INFO, Some(self.push(Entry::new(kind::DWARF_FUNCTION, Vec::new())))));

        let own = &code.tables;
        let liveness: &[_] = if arg_liveness.is_some() { &[(0, 1)] } else { &[] };
        let pcdata: [&[_]; 5] = [&own.unsafe_points, &own.stack_map, &[], liveness, &own.panic_bounds];
        let used = pcdata.iter().rposition(|table| !table.is_empty()).map_or(0, |last| last + 1);
        let fixed: [(u8, &[_]); 4] = [
            (aux::PC_SP, &own.frame_depth),
            (aux::PC_FILE, &places.files),
            (aux::PC_LINE, &places.lines),
            (aux::PC_INLINE, if places.tree.is_empty() { &[] } else { &places.inlined }),
        ];
        let mut bytes = Vec::new();
        for (role, table) in fixed.into_iter().chain(pcdata[..used].iter().map(|&table| (aux::PCDATA, table))) {
            encode_pc_table(table, code.bytes.len() as u32, self.arch.pc_quantum, &mut bytes);
            tables.push((role, Some(self.table(&bytes, 1))));
        }
        tables
    }

    fn places(&mut self, code: &Code, source: &dyn SourceMap) -> Places {
        let room = || Vec::with_capacity(code.bytes.len() / 8);
        let mut places = Places { lines: room(), inlined: room(), ..Places::default() };
        let nodes = self.inline_tree(code, source, &mut places.tree);
        let mut last_file = None;
        for (offset, pos) in code.positions() {
            let (path, line) = source.place(pos);
            if last_file.replace(path).is_none_or(|last| !std::ptr::eq(last, path) && last != path) {
                places.files.push((offset, self.file_number(path) as i32));
            }
            places.lines.push((offset, line as i32));
            places.inlined.push((offset, nodes[pos.frame as usize]));
        }
        places
    }

    /// Fills `tree` with the inlined calls of which any code is left. Gives each frame's index in it, or -1.
    fn inline_tree(&mut self, code: &Code, source: &dyn SourceMap, tree: &mut Vec<InlineNode>) -> Vec<i32> {
        let mut nodes = vec![-1; code.inlined.len() + 1];
        if code.inlined.is_empty() {
            return nodes;
        }
        let offsets: FxHashMap<Pos, u32> = code.positions().map(|(offset, pos)| (pos, offset)).collect();
        let mut used = vec![false; nodes.len()];
        code.positions().for_each(|(_, pos)| used[pos.frame as usize] = true);
        // A used frame's call has an instruction, so the frames around it are used too.
        for (number, frame) in (1..).zip(&code.inlined).filter(|&(number, _)| used[number]) {
            let (path, line) = source.place(frame.call);
            nodes[number] = tree.len() as i32;
            tree.push(InlineNode {
                parent: nodes[frame.call.frame as usize],
                file: self.file_number(path),
                line,
                callee: self.inlined_callee(frame, source, source.start_line(number as u32)),
                parent_pc: *offsets.get(&frame.call).expect("the back end keeps an instruction for each inlined call"),
            });
        }
        nodes
    }

    /// The linker reads an inlined callee's name, kind and first line from its symbol, but no object need define
    /// that: every call may have been inlined. So it gets a stand-in that has those three and no code.
    fn inlined_callee(&mut self, frame: &InlineFrame, source: &dyn SourceMap, start_line: u32) -> Id {
        let name = source.runtime_name(frame.callee).unwrap_or(frame.callee.name());
        let key = (frame.callee, func_id(frame.flags), start_line);
        if let Some(&id) = self.stand_ins.get(&key) {
            return id;
        }
        let identity = [b"inlined".as_slice(), &[func_id(frame.flags)], &start_line.to_le_bytes(), name.as_bytes()];
        let id = self.shared(&identity, |object| {
            let info = object.push(func_info(0, 0, frame.flags, start_line, &Places::default()));
            Entry { name, aux: vec![(aux::FUNC_INFO, Some(info))], ..Entry::new(kind::TEXT, Vec::new()) }
        });
        self.stand_ins.insert(key, id);
        id
    }

    /// A count, then for each object its offset, its size, the size of its part with pointers, and its mask.
    fn stack_objects(&mut self, objects: &[StackObject]) -> Option<Id> {
        if objects.is_empty() {
            return None;
        }
        let mut bytes = self.arch.order.long(objects.len() as u64).to_vec();
        let mut relocs = Vec::with_capacity(objects.len());
        for StackObject { offset, layout } in objects {
            self.arch.order.put_words(&mut bytes, [*offset as u32, layout.size as u32, layout.pointer_bytes as u32, 0]);
            let mask = self.shared(&[b"mask", &layout.pointer_mask], |_| {
                // The collector reads masks a word at a time.
                let mut words = layout.pointer_mask.to_vec();
                words.resize(words.len().next_multiple_of(8), 0);
                Entry { name: names::FRAME_MASK, align: 8, ..Entry::new(kind::READ_ONLY, words) }
            });
            let offset = bytes.len() as u32 - 4;
            relocs.push(Reloc { offset, size: 4, kind: reloc::ADDR_OFF, addend: 0, target: Some(mask) });
        }
        Some(self.push(Entry { align: 8, relocs, ..Entry::new(kind::READ_ONLY, bytes) }))
    }
}

fn func_id(flags: FuncFlags) -> u8 {
    if flags.intersects(FuncFlags::WRAPPER | FuncFlags::ABI_WRAPPER) { WRAPPER_ID } else { 0 }
}

fn func_info(args_size: u32, frame_size: u32, flags: FuncFlags, start_line: u32, places: &Places) -> Entry<'static> {
    let mut files: Vec<u32> = places.files.iter().map(|&(_, file)| file as u32).collect();
    files.sort_unstable();
    files.dedup();
    let mut bytes = Vec::with_capacity(24 + 4 * files.len() + 24 * places.tree.len());
    put_words(&mut bytes, [args_size, frame_size, func_id(flags).into(), start_line, files.len() as u32]);
    put_words(&mut bytes, files.into_iter().chain([places.tree.len() as u32]));
    let mut embedded = Vec::with_capacity(places.tree.len());
    for node in &places.tree {
        embedded.push((bytes.len() + 12, node.callee));
        put_words(&mut bytes, [node.parent as u32, node.file, node.line, 0, 0, node.parent_pc]);
    }
    Entry { embedded, ..Entry::new(kind::DATA, bytes) }
}

/// Writes runs as pairs of varints: the change in value from the last run (at first from -1), and the length.
fn encode_pc_table(table: &[(u32, i32)], code_size: u32, quantum: u32, out: &mut Vec<u8>) {
    out.clear();
    let ends = table.iter().skip(1).map(|&(offset, _)| offset).chain([code_size]);
    let mut runs = table.iter().zip(ends).filter(|&(&(start, _), end)| start < end).peekable();
    let (mut last_value, mut last_end) = (-1i32, 0);
    while let Some((&(_, value), end)) = runs.next() {
        // A change of zero would end the table.
        if runs.peek().is_some_and(|&(&(_, next), _)| next == value) {
            continue;
        }
        let change = value.wrapping_sub(last_value);
        put_varint(out, u64::from((change << 1 ^ change >> 31) as u32));
        put_varint(out, u64::from((end - last_end) / quantum));
        (last_value, last_end) = (value, end);
    }
    if last_end > 0 {
        out.push(0);
    }
}

fn reloc_kind(kind: RelocKind) -> u16 {
    match kind {
        RelocKind::Call => reloc::CALL,
        RelocKind::CallIndirect => reloc::CALL_INDIRECT,
        RelocKind::PcRelative => reloc::PC_RELATIVE,
        RelocKind::ThreadLocal => reloc::TLS_LOCAL_EXEC,
        RelocKind::Machine(number) => number,
    }
}
