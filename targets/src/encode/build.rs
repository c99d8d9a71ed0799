//! Turns scheduled SSA into a [`Program`], deciding which constants, addresses and loads become operands.

use ingot_ssa::{Aux, BlockId, Function, Op, Ty, Value, ValueId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::extensions::find_sources;
use super::order::Order;
use super::program::{Base, Block, Def, Home, Need, Node, Program, Shape, Use, Var, VarInfo};
use super::schedule::{Entry, Schedule, flags_source, writes_flags};
use crate::abi::Assignment;
use crate::table::{BARRIER, BARRIER_END, BULK_BARRIER};
use crate::{Accepts, Fault, Input, InstDef, Machine, Reg, RegSet, Traits};

const NONE: u32 = u32::MAX;

struct Builder<'a> {
    func: &'a Function,
    machine: &'a Machine,
    abi: &'a Assignment,
    out: Program,
    /// By value, like the next four.
    sources: Vec<ValueId>,
    vars: Vec<Var>,
    use_counts: Vec<u32>,
    /// For a plain load: its node.
    load_nodes: Vec<u32>,
    /// A tuple's first pick, and a pick's next sibling.
    next_pick: Vec<u32>,
    remade: FxHashMap<(Ty, Home), Var>,
    saved_carries: FxHashMap<ValueId, Var>,
    /// No load above this node can move down to here.
    last_write: u32,
    /// The node being built has a fused load.
    has_memory_operand: bool,
}

pub(super) fn build(
    func: &Function,
    order: &Order,
    schedule: &Schedule,
    abi: &Assignment,
    machine: &Machine,
) -> Result<Program, Fault> {
    let count = func.values.len();
    let mut builder = Builder {
        func,
        machine,
        abi,
        out: Program::default(),
        sources: find_sources(func, order, machine),
        vars: vec![Var::NONE; count],
        use_counts: vec![0; count],
        load_nodes: vec![NONE; count],
        next_pick: vec![NONE; count],
        remade: FxHashMap::default(),
        saved_carries: FxHashMap::default(),
        last_write: 0,
        has_memory_operand: false,
    };
    builder.out.nodes.reserve(schedule.entries.len() + order.blocks.len());
    builder.out.uses.reserve(2 * schedule.entries.len());
    builder.count_uses(order, schedule);
    let pred_numbers = pred_numbers(func);
    let mut start = 0;
    for (&block, &end) in order.blocks.iter().zip(&schedule.ends) {
        let first = builder.out.nodes.len() as u32;
        builder.last_write = first;
        builder.head(block);
        for &entry in &schedule.entries[start..end as usize] {
            match entry {
                Entry::RestoreCarry(tuple) => builder.restore_carry(tuple),
                Entry::Value(id) if builder.sources[id.index()] != id => {}
                Entry::Value(id) => {
                    builder.instruction(id, pred_numbers[block.index()])?;
                    if schedule.saves_carry[id.index()] {
                        builder.save_carry(id);
                    }
                }
            }
        }
        start = end as usize;
        builder.out.blocks.push(describe(func, order, block, first..builder.out.nodes.len() as u32));
    }
    let blocks = &mut builder.out.blocks;
    for index in (0..blocks.len()).rev() {
        let is_header = blocks[index].header == Some(index as u32);
        blocks[index].loop_end = blocks[index].loop_end.max(index as u32 + 1);
        if let Some(around) = if is_header { blocks[index].outer } else { blocks[index].header } {
            blocks[around as usize].loop_end = blocks[around as usize].loop_end.max(blocks[index].loop_end);
        }
    }
    Ok(Program { sources: builder.sources, var_of: builder.vars, ..builder.out })
}

/// For each block with one successor, its place among that block's predecessors.
fn pred_numbers(func: &Function) -> Vec<u32> {
    let mut numbers = vec![0; func.blocks.len()];
    for block in &func.blocks {
        block.preds.iter().zip(0..).for_each(|(pred, number)| numbers[pred.index()] = number);
    }
    numbers
}

fn describe(func: &Function, order: &Order, block: BlockId, nodes: std::ops::Range<u32>) -> Block {
    let place = |block: BlockId| order.place[block.index()];
    Block {
        nodes,
        preds: func[block].preds.iter().copied().map(place).collect(),
        succs: func[block].succs.iter().copied().map(place).collect(),
        frequency: order.frequency[block.index()],
        is_cold: order.is_cold[block.index()],
        header: order.loops.header(block).map(place),
        outer: order.loops.outer(block).map(place),
        loop_end: 0,
    }
}

fn is_data(value: &Value) -> bool {
    value.ty.size() != 0
}

impl Builder<'_> {
    fn folded_def(&self, id: ValueId) -> Option<&'static InstDef> {
        self.machine.def(self.func[id].op).filter(|def| def.has(Traits::FOLDED))
    }

    fn count_uses(&mut self, order: &Order, schedule: &Schedule) {
        let func = self.func;
        for &id in order.blocks.iter().flat_map(|&block| &func[block].values) {
            match func[id].op {
                Op::Phi => self.count_operands(id),
                Op::Pick => {
                    let tuple = func[id].args[0].index();
                    self.next_pick[id.index()] = std::mem::replace(&mut self.next_pick[tuple], id.0);
                }
                _ => {}
            }
        }
        for entry in &schedule.entries {
            if let Entry::Value(id) = *entry
                && self.sources[id.index()] == id
            {
                self.count_operands(id);
            }
        }
    }

    fn count_operands(&mut self, id: ValueId) {
        for &arg in &self.func[id].args {
            match self.folded_def(arg) {
                Some(_) => self.count_operands(arg),
                None => self.use_counts[self.sources[arg.index()].index()] += 1,
            }
        }
    }

    fn new_var(&mut self, ty: Ty, home: Home) -> Var {
        if ty.is_vector() {
            self.out.vector_size = self.out.vector_size.max(ty.size());
        }
        self.out.vars.push(VarInfo { ty, home });
        Var(self.out.vars.len() as u32 - 1)
    }

    fn var(&mut self, id: ValueId) -> Var {
        let id = self.sources[id.index()];
        if self.vars[id.index()] == Var::NONE {
            let value = &self.func[id];
            let (ty, home) = match (value.op, value.aux) {
                (Op::Const, _) if value.ty.is_float() || value.imm < 0 => (value.ty, Home::Const(value.imm)),
                (Op::Const, _) => (Ty::I64, Home::Const(value.imm)),
                (Op::Addr, Aux::Symbol(symbol)) => (Ty::I64, Home::Symbol(symbol, value.imm)),
                (Op::SlotAddr, Aux::Slot(slot)) => (Ty::I64, Home::Slot(slot, value.imm)),
                (Op::Arg, _) => (value.ty, Home::Argument(self.abi.params.scalars[value.imm as usize].offset as u32)),
                _ => (value.ty, Home::Spill),
            };
            self.vars[id.index()] = match (home, self.remade.get(&(ty, home))) {
                (Home::Spill, _) => self.new_var(ty, home),
                (_, Some(&var)) => var,
                (_, None) => {
                    let var = self.new_var(ty, home);
                    self.remade.insert((ty, home), var);
                    var
                }
            };
        }
        self.vars[id.index()]
    }

    fn add_use(&mut self, id: ValueId, allowed: RegSet, need: Need) {
        let var = self.var(id);
        self.use_var(var, allowed, need);
    }

    fn use_var(&mut self, var: Var, allowed: RegSet, need: Need) {
        let allowed = allowed & self.machine.regs_for(self.out.var(var).ty);
        self.out.uses.push(Use { var, allowed, need, is_last: false, reg: Reg::NONE });
    }

    fn use_anywhere(&mut self, ids: &[ValueId]) {
        let func = self.func;
        ids.iter().filter(|&&id| is_data(&func[id])).for_each(|&id| self.add_use(id, RegSet(!0), Need::Anywhere));
    }

    fn add_def(&mut self, var: Var, allowed: RegSet) {
        let class = match var {
            Var::NONE => self.machine.int_regs | self.machine.float_regs,
            _ => self.machine.regs_for(self.out.var(var).ty),
        };
        self.out.defs.push(Def { var, allowed: allowed & class, is_temp: false, reg: Reg::NONE });
    }

    fn add_temp(&mut self, allowed: RegSet) {
        let allowed = allowed & (self.machine.int_regs | self.machine.float_regs);
        self.out.defs.push(Def { var: Var::NONE, allowed, is_temp: true, reg: Reg::NONE });
    }

    fn start(&mut self, op: Op, id: ValueId) -> Node {
        let (value, out) = (&self.func[id], &self.out);
        let empty_at = |length: usize| length as u32..length as u32;
        self.has_memory_operand = false;
        Node {
            op,
            traits: Traits::empty(),
            value: id,
            pos: value.pos,
            ty: value.ty,
            from: Ty::I64,
            imm: value.imm,
            shapes: empty_at(out.shapes.len()),
            uses: empty_at(out.uses.len()),
            defs: empty_at(out.defs.len()),
            clobbers: RegSet::EMPTY,
            is_call: false,
            has_effect: false,
            reads_flags: false,
            writes_flags: false,
            flags_live: false,
        }
    }

    fn finish(&mut self, mut node: Node) {
        node.shapes.end = self.out.shapes.len() as u32;
        node.uses.end = self.out.uses.len() as u32;
        node.defs.end = self.out.defs.len() as u32;
        if self.has_memory_operand {
            node.traits |= Traits::MEMORY | Traits::FAULTS_ON_NIL;
        }
        if node.has(Traits::MEMORY) {
            let uses = self.out.uses[node.uses.start as usize..].iter_mut();
            uses.filter(|used| used.need == Need::RegOrMemory).for_each(|used| used.need = Need::Reg);
        }
        if node.ty.size() == 0 {
            node.ty = node.from;
        }
        self.out.nodes.push(node);
    }

    fn head(&mut self, block: BlockId) {
        let func = self.func;
        let mut node = self.start(Op::Phi, func[block].values[0]);
        if block == BlockId::ENTRY {
            node.pos = func.pos;
            let mut in_regs: SmallVec<[(Reg, Var); 16]> = SmallVec::new();
            for &id in &func[block].values {
                let reg = match func[id].op {
                    Op::Arg => self.abi.params.scalars[func[id].imm as usize].reg,
                    Op::Context => self.machine.context,
                    _ => continue,
                };
                // A parameter may be named twice.
                if let Some(&(_, twin)) = in_regs.iter().find(|&&(other, _)| other == reg) {
                    self.vars[id.index()] = twin;
                } else {
                    let var = self.var(id);
                    self.add_def(var, reg.into());
                    in_regs.extend(reg.is_some().then_some((reg, var)));
                }
            }
        }
        for &phi in func.phis(block).iter().filter(|&&phi| is_data(&func[phi])) {
            let var = self.var(phi);
            self.add_def(var, RegSet(!0));
        }
        self.finish(node);
    }

    /// The variable of a tuple's result, shared by all the picks of it.
    fn picked(&mut self, tuple: ValueId, number: usize) -> Var {
        let (mut var, mut next) = (Var::NONE, self.next_pick[tuple.index()]);
        while next != NONE {
            let pick = ValueId(next);
            if self.func[pick].imm == number as i64 {
                var = if var == Var::NONE { self.var(pick) } else { var };
                self.vars[pick.index()] = var;
            }
            next = self.next_pick[pick.index()];
        }
        var
    }

    fn instruction(&mut self, id: ValueId, pred_number: u32) -> Result<(), Fault> {
        let (func, machine) = (self.func, self.machine);
        let value = &func[id];
        let mut node = self.start(value.op, id);
        node.has_effect = matches!(value.ty, Ty::Mem | Ty::Void) && !matches!(value.op, Op::SlotDef | Op::KeepAlive);
        node.reads_flags = flags_source(func, id, machine).is_some();
        node.writes_flags = writes_flags(func, id, machine);
        match (value.op, machine.def(value.op)) {
            (_, Some(def)) => self.machine_instruction(&mut node, def),
            (Op::If | Op::Check | Op::CheckBounds, _) => {
                let condition = value.args[0];
                let def = self.folded_def(condition).ok_or_else(|| self.unselected(condition))?;
                node.from = self.operands(condition, def);
                self.use_anywhere(&value.args[1..]);
            }
            (Op::Call | Op::CallClosure | Op::CallCode | BULK_BARRIER, _) => self.call(&mut node),
            (Op::Return, _) => {
                let regs = self.abi.results.regs();
                regs.zip(&value.args).for_each(|(reg, &arg)| self.add_use(arg, reg.into(), Need::Reg));
            }
            (Op::Jump, _) => {
                for &phi in func.phis(func[value.block].succs[0]) {
                    self.use_anywhere(&[func[phi].args[pred_number as usize]]);
                }
            }
            (Op::JumpTable, _) => {
                self.add_use(value.args[0], machine.int_regs, Need::Reg);
                self.add_temp(machine.int_regs);
            }
            (Op::PtrToInt | Op::IntToPtr, _) => {
                node.op = Op::Copy;
                self.add_use(value.args[0], machine.int_regs, Need::Reg);
                let var = self.var(id);
                self.add_def(var, machine.int_regs);
            }
            (Op::Goroutine, _) => {
                let var = self.var(id);
                self.add_def(var, machine.int_regs);
            }
            (Op::Prefetch, _) => self.add_use(value.args[0], machine.int_regs, Need::Reg),
            (Op::HashWord, _) => {
                for &arg in &value.args[..3] {
                    self.add_use(arg, machine.int_regs, Need::Reg);
                }
                let var = self.var(id);
                self.add_def(var, machine.int_regs);
                self.add_temp(machine.float_regs);
            }
            (BARRIER, _) => {
                let clobbers = machine.barrier_clobbers | machine.barrier_buffer | machine.scratch;
                node.clobbers = clobbers & (machine.int_regs | machine.float_regs);
                self.use_anywhere(&value.args);
            }
            (Op::Statement | Op::Waypoint, _) => {}
            (Op::KeepAlive | Op::SlotDef | Op::Publish | Op::Exit | Op::Recoverable | BARRIER_END, _) => {
                self.use_anywhere(&value.args);
            }
            _ => return Err(self.unselected(id)),
        }
        if value.ty == Ty::Mem {
            self.last_write = self.out.nodes.len() as u32;
        }
        self.finish(node);
        Ok(())
    }

    fn unselected(&self, id: ValueId) -> Fault {
        let value = &self.func[id];
        let name = value.op.generic_info().map_or("When", |info| info.name);
        let operands: Vec<_> = value.args.iter().map(|&arg| self.func[arg].ty).collect();
        Fault::Internal(format!("no rule selects an instruction for {name} <{:?}> of {operands:?}", value.ty))
    }

    fn call(&mut self, node: &mut Node) {
        let (machine, value) = (self.machine, &self.func[node.value]);
        let Aux::Call(info) = value.aux else { unreachable!("a call has a signature") };
        let abi = Assignment::of_call(&info, machine);
        let callee = match value.op {
            Op::CallClosure => Some(machine.context),
            Op::CallCode => Some(machine.scratch),
            _ => None,
        };
        for (reg, &arg) in callee.into_iter().chain(abi.params.regs()).zip(&value.args) {
            self.add_use(arg, reg.into(), Need::Reg);
        }
        for (number, reg) in abi.results.regs().enumerate() {
            let var = self.picked(node.value, number);
            self.add_def(var, reg.into());
        }
        (node.is_call, node.clobbers) = (true, machine.int_regs | machine.float_regs);
    }

    fn machine_instruction(&mut self, node: &mut Node, def: &InstDef) {
        let id = node.value;
        node.traits = def.traits;
        node.clobbers = def.clobbers & (self.machine.int_regs | self.machine.float_regs);
        node.from = self.operands(id, def);
        for (number, &allowed) in def.results.iter().enumerate() {
            let var = if is_data(&self.func[id]) && number == 0 { self.var(id) } else { self.picked(id, number) };
            self.add_def(var, allowed);
        }
        def.temps.iter().for_each(|&allowed| self.add_temp(allowed));
        if def.has(Traits::PLAIN_LOAD) {
            self.load_nodes[id.index()] = self.out.nodes.len() as u32;
        }
    }

    fn immediate(&self, id: ValueId, input: &Input) -> Option<i64> {
        let value = &self.func[id];
        (value.op == Op::Const && input.immediate?(value.imm, value.ty)).then_some(value.imm)
    }

    fn accepts_memory(&self, id: ValueId, input: &Input) -> bool {
        matches!(input.accepts, Accepts::Memory | Accepts::UnindexedMemory)
            || input.accepts == Accepts::WideMemory && self.func[id].ty.size() >= 4
    }

    fn can_fuse(&self, id: ValueId, input: &Input) -> bool {
        let node = self.load_nodes[id.index()];
        let is_unindexed = || self.func[self.func[id].args[0]].op == self.machine.address;
        node != NONE
            && node > self.last_write
            && self.use_counts[id.index()] == 1
            && self.accepts_memory(id, input)
            && (input.accepts != Accepts::UnindexedMemory || is_unindexed())
    }

    /// Adds the shapes and uses of a value's operands, and gives [`Inst::from`](crate::Inst).
    fn operands(&mut self, id: ValueId, def: &InstDef) -> Ty {
        let func = self.func;
        let mut args: SmallVec<[ValueId; 4]> = SmallVec::from_slice(&func[id].args[..def.inputs.len()]);
        if def.has(Traits::COMMUTES) {
            let saving = |arg| match self.immediate(arg, &def.inputs[1]) {
                Some(_) => 2,
                None => u8::from(self.can_fuse(arg, &def.inputs[1]) || self.folded_def(arg).is_some()),
            };
            if saving(args[0]) > saving(args[1]) {
                args.swap(0, 1);
            }
        }
        let mut from = None;
        for (number, (&arg, input)) in args.iter().zip(def.inputs).enumerate() {
            if let Some(folded) = self.folded_def(arg) {
                self.folded(arg, folded, input);
                continue;
            }
            if func[arg].ty == Ty::Flags {
                continue;
            }
            from.get_or_insert(func[arg].ty);
            let is_tied = number == 0 && def.has(Traits::TWO_ADDRESS);
            let can_be_memory = !is_tied && !input.destroyed && !def.has(Traits::MEMORY);
            if let Some(imm) = self.immediate(arg, input).filter(|_| !is_tied) {
                self.out.shapes.push(Shape::Imm(imm));
            } else if can_be_memory && !self.has_memory_operand && self.can_fuse(arg, input) {
                self.has_memory_operand = true;
                self.out.nodes[self.load_nodes[arg.index()] as usize].drop();
                let address = func[arg].args[0];
                self.folded(address, self.folded_def(address).expect("a plain load has a folded address"), input);
            } else {
                let need = match can_be_memory && self.accepts_memory(arg, input) {
                    _ if input.destroyed => Need::Destroyed,
                    true => Need::RegOrMemory,
                    false => Need::Reg,
                };
                self.out.shapes.push(Shape::Use);
                self.add_use(arg, input.regs, need);
            }
        }
        from.unwrap_or(Ty::I64)
    }

    fn folded(&mut self, id: ValueId, def: &InstDef, outer: &Input) {
        let value = &self.func[id];
        let (mut imm, mut base, mut uses) = (value.imm, Base::Use, 0);
        // Leaves room to add a frame offset within 32 bits.
        let is_near = |offset: i64| offset.unsigned_abs() < 1 << 29;
        for (&arg, input) in value.args.iter().zip(def.inputs) {
            let operand = &self.func[arg];
            let fits = uses == 0 && base == Base::Use && is_near(operand.imm) && is_near(imm);
            match (operand.op, operand.aux, input.accepts) {
                _ if operand.ty == Ty::Flags => {}
                (Op::SlotAddr, Aux::Slot(slot), Accepts::Slot | Accepts::SlotOrSymbol) if fits => {
                    (base, imm) = (Base::Slot(slot), imm + operand.imm);
                }
                (Op::Addr, Aux::Symbol(symbol), Accepts::SlotOrSymbol) if fits => {
                    (base, imm) = (Base::Symbol(symbol), imm + operand.imm);
                }
                _ => {
                    // An operand that must stay out of some registers must not be read through them either.
                    let allowed = input.regs & outer.regs & self.machine.int_regs;
                    self.add_use(arg, if allowed.len() > 4 { allowed } else { input.regs }, Need::Reg);
                    uses += 1;
                }
            }
        }
        self.out.shapes.push(Shape::Folded {
            op: value.op,
            imm,
            base,
            uses,
            is_address: value.op == self.machine.address,
        });
    }

    fn carry_op(&mut self, tuple: ValueId, pick: fn((Op, Op)) -> Op) -> (Node, &'static InstDef) {
        let op = pick(self.machine.carry.expect("a machine with flags can save its carry"));
        let def = self.machine.def(op).expect("it is in the table");
        let mut node = self.start(op, tuple);
        (node.ty, node.imm, node.traits) = (Ty::I64, 0, def.traits);
        (node, def)
    }

    fn save_carry(&mut self, tuple: ValueId) {
        let (mut node, def) = self.carry_op(tuple, |ops| ops.0);
        node.reads_flags = true;
        let var = self.new_var(Ty::I64, Home::Spill);
        self.saved_carries.insert(tuple, var);
        self.add_def(var, def.results[0]);
        def.temps.iter().for_each(|&allowed| self.add_temp(allowed));
        self.finish(node);
    }

    fn restore_carry(&mut self, tuple: ValueId) {
        let (mut node, def) = self.carry_op(tuple, |ops| ops.1);
        node.writes_flags = true;
        let need = if def.inputs[0].destroyed { Need::Destroyed } else { Need::Reg };
        self.out.shapes.push(Shape::Use);
        self.use_var(self.saved_carries[&tuple], def.inputs[0].regs, need);
        def.temps.iter().for_each(|&allowed| self.add_temp(allowed));
        self.finish(node);
    }
}
