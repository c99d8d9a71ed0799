//! Writes the text form.

use std::fmt::{Result, Write};

use crate::{
    Abi, Aux, CallInfo, Function, Layout, Likely, OnHeap, OpFlags, OpTable, Param, RuleName, Signature, SlotKind,
    Symbol, SymbolKind, Ty, ValueId,
};

pub fn print(func: &Function, ops: OpTable) -> String {
    let mut rules = vec![Vec::new(); func.values.len()];
    for &(value, rule) in func.fired.iter().filter(|(_, note)| note.bound_frame().is_none()) {
        rules[value.index()].push(rule);
    }
    let mut printer = Printer { func, ops, rules, out: String::new() };
    printer.function().expect("writing to a string cannot fail");
    printer.out
}

struct Printer<'a> {
    func: &'a Function,
    ops: OpTable,
    rules: Vec<Vec<RuleName>>,
    out: String,
}

impl Printer<'_> {
    fn function(&mut self) -> Result {
        let func = self.func;
        self.symbol(func.symbol)?;
        self.signature(&func.signature)?;
        func.flags.iter_names().try_for_each(|(name, _)| write!(self.out, " {name}"))?;
        for (index, slot) in func.slots.iter().enumerate() {
            write!(self.out, "\n  slot s{index} ")?;
            match slot.kind {
                SlotKind::Local => write!(self.out, "local ")?,
                SlotKind::Pinned => write!(self.out, "pinned ")?,
                SlotKind::Param(index) => write!(self.out, "param {index} ")?,
                SlotKind::Result(index) => write!(self.out, "result {index} ")?,
            }
            self.layout(&slot.layout)?;
            if !slot.name.is_empty() {
                self.quoted(" ", slot.name)?;
            }
        }
        for block in func.block_ids().filter(|&block| !func[block].values.is_empty()) {
            write!(self.out, "\nb{}:{}", block.0, if func[block].preds.is_empty() { "" } else { " <-" })?;
            func[block].preds.iter().try_for_each(|pred| write!(self.out, " b{}", pred.0))?;
            func[block].values.iter().try_for_each(|&value| self.value(value))?;
        }
        writeln!(self.out)
    }

    fn value(&mut self, id: ValueId) -> Result {
        let value = &self.func[id];
        let info = self.ops.info(value.op);
        match value.ty {
            Ty::Void => write!(self.out, "\n  {}", info.name)?,
            ty => write!(self.out, "\n  v{} = {} <{}>", id.0, info.name, ty.name())?,
        }
        if value.imm != 0 || info.flags.contains(OpFlags::IMM) {
            write!(self.out, " [{}]", value.imm)?;
        }
        if value.aux != Aux::None {
            self.out.push_str(" {");
            self.aux(value.aux)?;
            self.out.push('}');
        }
        value.args.iter().try_for_each(|arg| write!(self.out, " v{}", arg.0))?;
        let block = &self.func[value.block];
        if info.flags.contains(OpFlags::TERMINATOR) && !block.succs.is_empty() {
            self.out.push_str(" ->");
            block.succs.iter().try_for_each(|succ| write!(self.out, " b{}", succ.0))?;
            self.out.push_str(match block.likely {
                Likely::Unknown => "",
                Likely::First => " likely",
                Likely::Second => " unlikely",
            });
        }
        let frame = (value.pos.frame as usize).checked_sub(1).and_then(|index| self.func.inlined.get(index));
        if frame.is_some() || !self.rules[id.index()].is_empty() {
            self.out.push_str("  //");
            frame.iter().try_for_each(|frame| write!(self.out, " in {}", frame.callee))?;
            self.rules[id.index()].iter().try_for_each(|rule| write!(self.out, " {rule}"))?;
        }
        Ok(())
    }

    fn aux(&mut self, aux: Aux) -> Result {
        match aux {
            Aux::None => Ok(()),
            Aux::Symbol(symbol) => self.symbol(symbol),
            Aux::Slot(slot) => write!(self.out, "s{}", slot.0),
            Aux::Layout(layout) => self.layout(&layout),
            Aux::Call(call) => self.call(&call),
            Aux::Allocation(allocation) => {
                self.layout(&allocation.layout)?;
                self.out.push_str(if allocation.implicit { " implicit " } else { " declared " });
                match allocation.on_heap {
                    OnHeap::New(symbol) => write!(self.out, "new ").and_then(|()| self.symbol(symbol)),
                    OnHeap::Array { elem, count } => {
                        write!(self.out, "array {count} ").and_then(|()| self.symbol(elem))
                    }
                    OnHeap::Boxed(symbol) => write!(self.out, "boxed ").and_then(|()| self.symbol(symbol)),
                    OnHeap::Scratch { zeroed } => write!(self.out, "scratch{}", if zeroed { " zeroed" } else { "" }),
                }
            }
        }
    }

    fn call(&mut self, call: &CallInfo) -> Result {
        match call.callee {
            Some(callee) => self.symbol(callee)?,
            None => self.out.push_str("indirect"),
        }
        self.signature(&call.signature)?;
        call.flags.iter_names().try_for_each(|(name, _)| write!(self.out, " {name}"))?;
        if let Some(leaks) = &call.leaks {
            self.out.push_str(" leaks");
            for leak in leaks {
                let sink = leak.result.map_or("heap".into(), |result| result.to_string());
                write!(self.out, " {}/{}/{sink}", leak.param, leak.derefs)?;
            }
        }
        Ok(())
    }

    fn symbol(&mut self, symbol: Symbol) -> Result {
        let kind = match symbol.kind() {
            SymbolKind::Func(Abi::Internal) => "func ",
            SymbolKind::Func(Abi::Stack) => "asm ",
            SymbolKind::Variable => "var ",
            SymbolKind::ReadOnly if symbol.content().is_some() => "bytes ",
            SymbolKind::ReadOnly => "readonly ",
        };
        self.quoted(kind, symbol.name())?;
        if let Some(content) = symbol.content() {
            self.out.push_str(" x");
            content.iter().try_for_each(|byte| write!(self.out, "{byte:02x}"))?;
        }
        Ok(())
    }

    fn quoted(&mut self, before: &str, text: &str) -> Result {
        write!(self.out, "{before}\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
    }

    fn signature(&mut self, signature: &Signature) -> Result {
        for list in [&signature.params, &signature.results] {
            self.out.push_str(" (");
            for (index, param) in list.iter().enumerate() {
                self.out.push_str(if index == 0 { "" } else { ", " });
                self.param(param)?;
            }
            self.out.push(')');
        }
        Ok(())
    }

    fn param(&mut self, param: &Param) -> Result {
        match param.parts.as_deref() {
            None => self.layout(&param.layout),
            Some([]) => write!(self.out, "none"),
            Some(parts) => {
                write!(self.out, "{}", parts.iter().map(|part| part.ty.name()).collect::<Vec<_>>().join("+"))
            }
        }
    }

    fn layout(&mut self, layout: &Layout) -> Result {
        write!(self.out, "{}/{}{}", layout.size, layout.align, if layout.has_pointers() { "/" } else { "" })?;
        let words = (0..layout.pointer_bytes).step_by(8);
        self.out.extend(words.map(|offset| if layout.is_pointer_at(offset) { '1' } else { '0' }));
        Ok(())
    }
}
