//! Collects a function's instructions and labels, and turns them into bytes once every branch reaches.

use ingot_ssa::{Pos, Symbol};

use crate::code::{Listing, PcTable, PcTables};
use crate::{Inst, Label, Operand, Reloc, RelocKind, STACK_GUARD, Target};

/// What the runtime's tables say at one instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Notes {
    pub pos: Pos,
    pub frame_depth: u32,
    /// How many uninterruptible ranges are open.
    pub unsafe_depth: u16,
    pub stack_map: i32,
    pub bounds: i32,
}

#[derive(Clone, Copy)]
enum Item {
    Label(Label),
    Inst(u32),
    /// The start of a hot loop, which reaches to `end`. Until all branches are settled, its padding is only a number.
    Loop {
        end: Label,
        most_blocks: u32,
        padding: u32,
    },
}

struct Emitted {
    inst: Inst,
    notes: Notes,
    step: Option<u32>,
}

/// The instructions emitted so far.
pub struct Asm {
    items: Vec<Item>,
    emitted: Vec<Emitted>,
    labels: u32,
    pub(crate) notes: Notes,
    pub(crate) flags_live: bool,
    pub(crate) stack_guard: i64,
    /// The allocator's step that the next instructions carry out. `None` for stubs and the frame.
    pub(crate) step: Option<u32>,
}

/// A function's bytes, with everything that is indexed by offset.
pub(crate) struct Assembled {
    pub bytes: Vec<u8>,
    pub align: u32,
    pub relocs: Vec<Reloc>,
    pub listing: Listing,
    pub tables: PcTables,
    pub label_offsets: Vec<u32>,
    /// By instruction.
    pub steps: Vec<Option<u32>>,
}

impl Default for Asm {
    fn default() -> Self {
        let notes = Notes { pos: Pos::default(), frame_depth: 0, unsafe_depth: 0, stack_map: -1, bounds: -1 };
        Self {
            items: Vec::new(),
            emitted: Vec::new(),
            labels: 0,
            notes,
            flags_live: false,
            stack_guard: STACK_GUARD,
            step: None,
        }
    }
}

impl Asm {
    pub(crate) fn with_room(instructions: usize, labels: usize) -> Self {
        let (items, emitted) = (Vec::with_capacity(instructions + 2 * labels), Vec::with_capacity(instructions));
        Self { items, emitted, ..Self::default() }
    }

    pub fn emit(&mut self, inst: Inst) {
        self.items.push(Item::Inst(self.emitted.len() as u32));
        self.emitted.push(Emitted { inst, notes: self.notes, step: self.step });
    }

    /// The last instruction, to be merged with the next: `None` if a label stands between them, or if the
    /// runtime's tables would tell them apart by more than their line.
    pub fn previous(&mut self) -> Option<&mut Inst> {
        let Item::Inst(index) = *self.items.last()? else { return None };
        let last = &mut self.emitted[index as usize];
        let pos = Pos { node: self.notes.pos.node, ..last.notes.pos };
        (Notes { pos, ..last.notes } == self.notes).then_some(&mut last.inst)
    }

    pub fn new_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.items.push(Item::Label(label));
    }

    /// What is emitted from here to the label that this gives is a loop that is worth aligning, if it fits in so many
    /// of the blocks in which code is fetched.
    pub(crate) fn start_loop(&mut self, most_blocks: u32) -> Label {
        let end = self.new_label();
        self.items.push(Item::Loop { end, most_blocks, padding: 0 });
        end
    }

    /// The offset in `g` of the guard that the function's stack check reads.
    pub fn stack_guard(&self) -> i64 {
        self.stack_guard
    }

    /// Whether the flags hold something that a later instruction reads.
    pub fn flags_live(&self) -> bool {
        self.flags_live
    }

    /// From the next instruction on, the stack pointer is this far below where it was on entry.
    pub fn set_frame_depth(&mut self, depth: u32) {
        self.notes.frame_depth = depth;
    }

    /// The goroutine is not preempted before any of the instructions that `emit` makes.
    pub fn uninterruptible(&mut self, emit: impl FnOnce(&mut Self)) {
        self.notes.unsafe_depth += 1;
        emit(self);
        self.notes.unsafe_depth -= 1;
    }

    /// The instructions in the order in which they were emitted.
    pub fn instructions(&self) -> impl Iterator<Item = &Inst> {
        self.emitted.iter().map(|emitted| &emitted.inst)
    }

    pub(crate) fn positions(&self) -> impl Iterator<Item = Pos> {
        self.emitted.iter().map(|emitted| emitted.notes.pos)
    }

    pub(crate) fn assemble(mut self, target: &dyn Target) -> Assembled {
        let mut draft = Draft::default();
        draft.encoder.bytes.reserve(6 * self.emitted.len());
        draft.encoder.relocs.reserve(self.emitted.len() / 4);
        let (label_offsets, align) = loop {
            draft.extend(&self.emitted, target);
            let (label_offsets, align) = self.lay_out(&draft, target.fetch_width());
            if !self.widen_short_branches(&draft, &label_offsets, target) && !self.pad_at_boundaries(&draft, target) {
                break (label_offsets, align);
            }
        };
        if align != 0 {
            self.pad_loops(target);
            draft.extend(&self.emitted, target);
        }

        let mut out = Encoder::default();
        out.bytes.reserve(draft.encoder.bytes.len());
        out.relocs.reserve_exact(draft.encoder.relocs.len());
        let (mut listing, mut tables) = (Listing::with_room(self.emitted.len()), PcTables::default());
        let mut steps = Vec::with_capacity(self.emitted.len());
        for item in &self.items {
            let Item::Inst(index) = *item else { continue };
            let Emitted { inst, notes, step } = &mut self.emitted[index as usize];
            steps.push(*step);
            let offset = out.bytes.len() as u32;
            match draft.pieces[index as usize].label {
                None => draft.copy(index as usize, &mut out),
                Some(label) => {
                    let destination = label_offsets[label.0 as usize];
                    out.distance = i64::from(destination) - i64::from(offset);
                    target.encode(inst, &mut out);
                    let operand = inst.operands.iter_mut().find(|operand| matches!(operand, Operand::Label(_)));
                    *operand.expect("the piece has a label") = Label(destination).into();
                }
            }
            listing.push(inst, out.bytes.len() as u32 - offset, notes.pos);
            note(&mut tables.frame_depth, offset, notes.frame_depth as i32);
            note(&mut tables.unsafe_points, offset, if notes.unsafe_depth > 0 { -2 } else { -1 });
            note(&mut tables.stack_map, offset, notes.stack_map);
            note(&mut tables.panic_bounds, offset, notes.bounds);
        }
        for table in [&mut tables.unsafe_points, &mut tables.stack_map, &mut tables.panic_bounds] {
            if table[..] == [(0, -1)] {
                *table = PcTable::new();
            }
        }
        listing.shrink();
        Assembled { bytes: out.bytes, align, relocs: out.relocs, listing, tables, label_offsets, steps }
    }

    /// Decides each loop's padding. Gives the offsets of the labels, and the alignment that the loops rely on, or 0.
    fn lay_out(&mut self, draft: &Draft, fetch_width: Option<u32>) -> (Vec<u32>, u32) {
        let mut offsets = vec![0; self.labels as usize];
        let (mut offset, mut align) = (0, 0);
        for place in 0..self.items.len() {
            match self.items[place] {
                Item::Label(label) => offsets[label.0 as usize] = offset,
                Item::Inst(index) => offset += draft.pieces[index as usize].size,
                Item::Loop { end, most_blocks, .. } => {
                    let (size, mut padding) = (self.size_up_to(place, end, draft), 0);
                    if let Some(width) = fetch_width.filter(|width| (1..=most_blocks * width).contains(&size)) {
                        align = width;
                        if (offset % width + size).div_ceil(width) > size.div_ceil(width) {
                            padding = width - offset % width;
                        }
                    }
                    self.items[place] = Item::Loop { end, most_blocks, padding };
                    offset += padding;
                }
            }
        }
        (offsets, align)
    }

    fn size_up_to(&self, start: usize, end: Label, draft: &Draft) -> u32 {
        let items = self.items[start..].iter().take_while(|item| !matches!(item, Item::Label(label) if *label == end));
        items.map(|item| if let Item::Inst(index) = *item { draft.pieces[index as usize].size } else { 0 }).sum()
    }

    /// The runtime's tables say of padding what they say of the instruction after it.
    fn pad_loops(&mut self, target: &dyn Target) {
        let items = std::mem::take(&mut self.items);
        self.items.reserve(items.len());
        self.step = None;
        for (place, &item) in items.iter().enumerate() {
            if let Item::Loop { padding: padding @ 1.., .. } = item
                && let Some(&Item::Inst(next)) = items[place..].iter().find(|item| matches!(item, Item::Inst(_)))
            {
                self.notes = self.emitted[next as usize].notes;
                target.pad(self, padding);
            }
            self.items.push(item);
        }
    }

    /// Returns whether there were any.
    fn widen_short_branches(&mut self, draft: &Draft, label_offsets: &[u32], target: &dyn Target) -> bool {
        let items = std::mem::take(&mut self.items);
        self.items.reserve(items.len());
        let (mut offset, mut widened) = (0, false);
        for item in items {
            if let Item::Loop { padding, .. } = item {
                offset += i64::from(padding);
            } else if let Item::Inst(index) = item {
                let piece = &draft.pieces[index as usize];
                let distance = piece.label.map(|label| i64::from(label_offsets[label.0 as usize]) - offset);
                offset += i64::from(piece.size);
                let emitted = &self.emitted[index as usize];
                if distance.is_some_and(|distance| !target.reaches(&emitted.inst, distance)) {
                    let inst = emitted.inst.clone();
                    (self.notes, self.step) = (emitted.notes, emitted.step);
                    target.widen(self, &inst);
                    widened = true;
                    continue;
                }
            }
            self.items.push(item);
        }
        widened
    }

    /// Puts a filler before each instruction that would cross a [`Target::boundary`]. Returns whether there were any.
    fn pad_at_boundaries(&mut self, draft: &Draft, target: &dyn Target) -> bool {
        let Some(boundary) = target.boundary() else { return false };
        let (items, count) = (std::mem::take(&mut self.items), self.emitted.len());
        let mut offset = 0;
        for item in items {
            if let Item::Inst(index) = item {
                let size = draft.pieces[index as usize].size;
                if offset % boundary + size > boundary {
                    (self.notes, self.step) = (self.emitted[index as usize].notes, self.emitted[index as usize].step);
                    target.filler(self);
                    offset = offset.next_multiple_of(boundary);
                }
                offset += size;
            }
            self.items.push(item);
        }
        self.emitted.len() > count
    }
}

fn note(table: &mut PcTable, offset: u32, value: i32) {
    if table.last().is_none_or(|last| last.1 != value) {
        table.push((offset, value));
    }
}

struct Piece {
    start: u32,
    size: u32,
    relocs: std::ops::Range<u32>,
    label: Option<Label>,
}

/// Every instruction, encoded once before its offset is known.
#[derive(Default)]
struct Draft {
    encoder: Encoder,
    pieces: Vec<Piece>,
}

impl Draft {
    fn extend(&mut self, emitted: &[Emitted], target: &dyn Target) {
        self.pieces.reserve(emitted.len() - self.pieces.len());
        for Emitted { inst, .. } in &emitted[self.pieces.len()..] {
            let (start, first_reloc) = (self.encoder.bytes.len() as u32, self.encoder.relocs.len() as u32);
            target.encode(inst, &mut self.encoder);
            let size = self.encoder.bytes.len() as u32 - start;
            let relocs = first_reloc..self.encoder.relocs.len() as u32;
            self.pieces.push(Piece { start, size, relocs, label: inst.label() });
        }
    }

    fn copy(&self, index: usize, out: &mut Encoder) {
        let piece = &self.pieces[index];
        for reloc in &self.encoder.relocs[piece.relocs.start as usize..piece.relocs.end as usize] {
            out.relocs.push(Reloc { offset: reloc.offset - piece.start + out.bytes.len() as u32, ..*reloc });
        }
        out.bytes.extend_from_slice(&self.encoder.bytes[piece.start as usize..][..piece.size as usize]);
    }
}

/// Receives the bytes of instructions.
#[derive(Default)]
pub struct Encoder {
    pub bytes: Vec<u8>,
    pub relocs: Vec<Reloc>,
    /// From the start of the instruction being encoded to its label.
    pub distance: i64,
}

impl Encoder {
    /// Records a relocation of the next `size` bytes, which may reach into the following instruction.
    pub fn reloc(&mut self, kind: RelocKind, size: u8, target: Option<Symbol>, addend: i64) {
        self.relocs.push(Reloc { offset: self.bytes.len() as u32, size, kind, target, addend });
    }
}
