//! Puts what the back end says of each instruction into words: its variables, its spills and its nil checks.

use ingot_opt::explain::Trail;
use ingot_queries::pipeline::trace::Traced;
use ingot_queries::places::physical_lines;
use ingot_queries::view::View;
use ingot_syntax::{Expr, Node};
use ingot_targets::{Role, register_name};
use rustc_hash::FxHashMap;

use super::remarks::{self, NIL_CHECK_REASON};
use super::spot::Spot;
use crate::listing::{Body, Instruction};
use crate::marks::{Note, Remark, RemarkKind};
use crate::reading::stack_pointer;

pub(super) fn notes(view: View, body: &Body, traced: &Traced) -> Vec<Note> {
    let (target, line) = (view.config.setup(view.db).target, physical_lines(view, &traced.code));
    let (mut registers, base) = (FxHashMap::default(), format!("({})", stack_pointer(target.arch())));
    let describe = |(instruction, note): (&Instruction, &ingot_targets::Note)| {
        let mut pairs = Vec::new();
        for &(reg, name) in &note.inputs {
            let place = match reg.is_some() {
                true => &**registers.entry(reg).or_insert_with(|| register_name(target.parts().back_end, reg)),
                false => instruction
                    .operands()
                    .into_iter()
                    .find(|it| it.ends_with(&base) || it.ends_with("(SP)"))
                    .unwrap_or("frame"),
            };
            pairs.push(format!("{place}={name}"));
        }
        let mut names = pairs.join(", ");
        let result = note.result.filter(|result| note.inputs.iter().all(|input| input.1 != result.1));
        names.extend(result.map(|(_, name)| format!(" → {name}")));
        let role = match (note.role, note.across) {
            (Role::Spill, Some(call)) => format!("spilled for the call on line {}", line(call)),
            (Role::Spill, None) => "spilled for want of registers".into(),
            (Role::Reload, _) => "reloaded".into(),
            (Role::NilCheck, _) => "nil check".into(),
            _ => String::new(),
        };
        let gap = if names.is_empty() || role.is_empty() { "" } else { ", " };
        Note {
            offset: instruction.offset,
            names: format!("{}{gap}{role}", names.trim_start()),
            is_reload: note.role == Role::Reload,
            is_nil_check: note.role == Role::NilCheck,
            is_vector: note.is_vector,
        }
    };
    body.instructions[1..].iter().zip(&traced.notes).filter(|(it, _)| it.size > 0).map(describe).collect()
}

pub(super) fn remarks(view: View, body: &Body, traced: &Traced) -> Vec<Remark> {
    let (code, all) = (&traced.code, || body.instructions[1..].iter().zip(&traced.notes));
    let Some(own) = Spot::of(view, (code.symbol, code.pos.node)) else { return Vec::new() };
    let (file, trail) = (own.chunk.file(view.db).path(view.db), |pos| Trail::new(code.symbol, &code.inlined, pos));
    let kept: FxHashMap<&Trail, _> = traced.control.branches.iter().map(|(trail, kept)| (trail, *kept)).collect();
    let places: FxHashMap<u32, _> =
        all().filter(|it| it.0.jump.is_some()).map(|(it, note)| (it.offset, note.pos)).collect();
    let why = |it: &Instruction| Some(remarks::in_words(*kept.get(&trail(*places.get(&it.offset)?))?));
    let mut found = remarks::branches(body, file, why);
    for (instruction, note) in all().filter(|(_, note)| note.role == Role::NilCheck) {
        let trail = trail(note.pos);
        let spelled = Spot::last(view, &trail).and_then(|spot| match spot.excerpt().tree.node(spot.node) {
            Node::Expr(
                Expr::Selector { .. }
                | Expr::Index { .. }
                | Expr::Slice { .. }
                | Expr::Unary { .. }
                | Expr::Call { .. },
            ) => Some(format!(" for `{}`", spot.excerpt().quote(spot.node))),
            _ => None,
        });
        let (mut message, mut reasons) = (format!("a nil check remains{}", spelled.unwrap_or_default()), Vec::new());
        super::renamings(view, &trail).for_each(|renaming| renaming.apply(&mut message, &mut reasons));
        reasons.extend(instruction.origin().map(|origin| format!("it is in {origin}")));
        reasons.push(NIL_CHECK_REASON.into());
        found.push(Remark::at(instruction, file, RemarkKind::NilCheck, message, reasons));
    }
    Remark::sort(&mut found);
    found
}
