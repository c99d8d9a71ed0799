//! Runs generic SSA. It is the reference that passes, rules and generated code are tested against.

use ingot_abi::Runtime;
use rustc_hash::FxHashMap;

use crate::lanes::{evaluate_vector, lanes};
use crate::{BlockId, Function, Op, Param, SlotKind, Symbol, Ty, Value, ValueId, evaluate};

/// Why a function did not return.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Stop {
    Nil,
    /// With the `imm` of the check, and the two numbers that it reports.
    Bounds(i64, i64, i64),
    /// A `Check` failed, and would call this.
    Panic(Symbol),
    /// This operation has no meaning on its operands, or cannot be interpreted.
    Undefined(Op),
    OutOfSteps,
}

/// Each object gets this much address space, so that an address names its object.
const OBJECT_BITS: u32 = 32;
/// What memory holds before it is written.
const GARBAGE: u8 = 0xa5;
const DEEPEST_CALL: u32 = 100;

/// A little-endian machine. A call of a function that it was not given is recorded, and gives zeros.
pub struct Interpreter<'a> {
    functions: &'a [Function],
    objects: Vec<Vec<u8>>,
    symbols: FxHashMap<Symbol, i64>,
    /// The bytes of each vector so far. A value of a vector type is an index into them.
    vectors: Vec<Vec<u8>>,
    depth: u32,
    /// How many more values may be computed.
    pub steps: u64,
    pub outside_calls: Vec<(Symbol, Vec<i64>)>,
}

struct Frame<'a> {
    func: &'a Function,
    /// `None` for the result of an operation outside its domain. Using that in an effect is undefined.
    values: Vec<Option<i64>>,
    results: FxHashMap<ValueId, Vec<i64>>,
    slots: Vec<i64>,
    scalars: Vec<i64>,
    context: i64,
}

impl<'a> Interpreter<'a> {
    pub fn new(functions: &'a [Function]) -> Self {
        Self {
            functions,
            objects: vec![Vec::new()],
            symbols: FxHashMap::default(),
            vectors: Vec::new(),
            depth: 0,
            steps: 1 << 20,
            outside_calls: Vec::new(),
        }
    }

    /// Makes an object, and gives its address.
    pub fn allocate(&mut self, bytes: Vec<u8>) -> i64 {
        self.objects.push(bytes);
        (self.objects.len() as i64 - 1) << OBJECT_BITS
    }

    /// `None` unless all the bytes are in one object. A frame's slots vanish when it returns.
    pub fn bytes(&mut self, address: i64, size: u64) -> Option<&mut [u8]> {
        let object = self.objects.get_mut(usize::try_from(address >> OBJECT_BITS).ok()?)?;
        object.get_mut(address as u32 as usize..)?.get_mut(..size as usize)
    }

    /// Calls `func` with operands as for [`Op::Call`], and gives the scalars of its results.
    pub fn call(&mut self, func: &Function, operands: &[i64]) -> Result<Vec<i64>, Stop> {
        self.enter(func, 0, operands)
    }

    fn enter(&mut self, func: &Function, context: i64, operands: &[i64]) -> Result<Vec<i64>, Stop> {
        if self.depth == DEEPEST_CALL {
            return Err(Stop::OutOfSteps);
        }
        let slots = func.slots.iter().map(|slot| {
            let fill = if slot.kind == SlotKind::Pinned { 0 } else { GARBAGE };
            self.allocate(vec![fill; slot.layout.size as usize])
        });
        let (slots, values) = (slots.collect(), vec![None; func.values.len()]);
        let mut frame = Frame { func, values, results: FxHashMap::default(), slots, scalars: Vec::new(), context };
        let mut operands = operands.iter().copied();
        for (param, index) in func.signature.params.iter().zip(0..) {
            match &param.parts {
                Some(parts) => frame.scalars.extend(operands.by_ref().take(parts.len())),
                None => self.pass(frame.slot(SlotKind::Param(index)), operands.next(), param)?,
            }
        }
        self.depth += 1;
        let results = self.run(&mut frame);
        self.depth -= 1;
        let results = results?;
        for (result, index) in func.signature.results.iter().zip(0..).filter(|(result, _)| result.parts.is_none()) {
            self.pass(operands.next(), frame.slot(SlotKind::Result(index)), result)?;
        }
        frame.slots.iter().for_each(|slot| self.objects[(slot >> OBJECT_BITS) as usize].clear());
        Ok(results)
    }

    fn pass(&mut self, to: Option<i64>, from: Option<i64>, param: &Param) -> Result<(), Stop> {
        to.zip(from)
            .map_or(Some(()), |(to, from)| self.copy(to, from, param.layout.size))
            .ok_or(Stop::Undefined(Op::Call))
    }

    fn run(&mut self, frame: &mut Frame) -> Result<Vec<i64>, Stop> {
        let func = frame.func;
        let (mut block, mut pred) = (BlockId::ENTRY, 0);
        loop {
            let phis = func[block].values.iter().filter(|&&value| func[value].op == Op::Phi);
            let incoming: Vec<_> = phis.map(|&phi| (phi, frame.values[func[phi].args[pred].index()])).collect();
            incoming.into_iter().for_each(|(phi, bits)| frame.values[phi.index()] = bits);
            let end = func.terminator(block);
            for &id in func[block].values.iter().filter(|&&id| id != end && func[id].op != Op::Phi) {
                frame.values[id.index()] = self.step(frame, id)?;
            }
            self.steps = self.steps.checked_sub(func[block].values.len() as u64).ok_or(Stop::OutOfSteps)?;
            let undefined = Stop::Undefined(func[end].op);
            let args = frame.operands(&func[end]).ok_or(undefined.clone())?;
            let succ = match func[end].op {
                Op::Return => return Ok(args),
                Op::Jump | Op::Recoverable => 0,
                Op::If => usize::from(args[0] == 0),
                Op::JumpTable if (args[0] as u64) < func[block].succs.len() as u64 => args[0] as usize,
                _ => return Err(undefined),
            };
            (block, pred) = (func[block].succs[succ], func.pred_index(block, succ));
        }
    }

    fn step(&mut self, frame: &mut Frame, id: ValueId) -> Result<Option<i64>, Stop> {
        let (func, value) = (frame.func, &frame.func[id]);
        let operand = |index: usize| frame.values[value.args[index].index()];
        match value.op {
            Op::Select => return Ok(operand(0).and_then(|holds| operand(if holds != 0 { 1 } else { 2 }))),
            // Like `Select`, these ignore an undefined operand if the other decides.
            Op::And | Op::Or
                if value.ty == Ty::Bool && [operand(0), operand(1)].contains(&Some((value.op == Op::Or).into())) =>
            {
                return Ok(Some((value.op == Op::Or).into()));
            }
            Op::Copy | Op::Hide | Op::PtrToInt | Op::IntToPtr => return Ok(operand(0)),
            _ => {}
        }
        let args = frame.operands(value);
        if matches!(value.ty, Ty::Mem | Ty::Void) {
            let results = self.effect(frame, value, &args.ok_or(Stop::Undefined(value.op))?)?;
            frame.results.insert(id, results);
            return Ok(None);
        }
        let Some(args) = args else { return Ok(None) };
        Ok(match value.op {
            Op::Const => Some(value.imm),
            Op::Arg => frame.scalars.get(value.imm as usize).copied(),
            Op::Context => Some(frame.context),
            Op::Pick => frame.results.get(&value.args[0]).and_then(|results| results.get(value.imm as usize)).copied(),
            Op::Addr => value.symbol().map(|symbol| self.address_of(symbol) + value.imm),
            Op::SlotAddr => value.slot().map(|slot| frame.slots[slot.index()] + value.imm),
            Op::OffPtr => Some(args[0].wrapping_add(value.imm)),
            Op::Load => Some(self.load(args[0], value.ty).ok_or(Stop::Undefined(Op::Load))?),
            Op::MustYield => Some(0),
            op if op.is_vector() => {
                let bytes = value.args.iter().zip(args).map(|(&arg, bits)| self.bytes_of(func[arg].ty, bits));
                let result = evaluate_vector(op, value.ty, value.imm, &bytes.collect::<Vec<_>>());
                result.and_then(|bytes| self.value_of(value.ty, bytes))
            }
            op => value.args.first().and_then(|&first| evaluate(op, value.ty, func[first].ty, &args)),
        })
    }

    /// Gives what `Pick` can read.
    fn effect(&mut self, frame: &Frame, value: &Value, args: &[i64]) -> Result<Vec<i64>, Stop> {
        let stop = match (value.op, value.symbol()) {
            (Op::NilCheck, _) if args[0] == 0 => Stop::Nil,
            (Op::CheckBounds, _) if args[0] == 0 => Stop::Bounds(value.imm, args[1], args[2]),
            (Op::Check, Some(panic)) if args[0] == 0 => Stop::Panic(panic),
            (Op::Call | Op::CallClosure | Op::CallCode, _) => return self.dispatch(value, args),
            _ => return self.access(frame, value, args).ok_or(Stop::Undefined(value.op)),
        };
        Err(stop)
    }

    fn access(&mut self, frame: &Frame, value: &Value, args: &[i64]) -> Option<Vec<i64>> {
        let size = value.layout().map_or(0, |layout| layout.size);
        let type_of = |index: usize| frame.func[value.args[index]].ty;
        match value.op {
            Op::Store | Op::AtomicStore => self.store(args[0], type_of(1), args[1])?,
            Op::VStoreIf => {
                let lane = Ty::int_of_size(value.imm as u64)?;
                let [content, mask] = [1, 2].map(|index| self.bytes_of(type_of(index), args[index]));
                for (number, (bits, mask)) in (0..).zip(lanes(&content, lane).zip(lanes(&mask, lane))) {
                    match mask {
                        0 => {}
                        -1 => self.store(args[0] + number * value.imm, lane, bits)?,
                        _ => return None,
                    }
                }
            }
            Op::Zero => self.bytes(args[0], size)?.fill(0),
            Op::Move => self.copy(args[0], args[1], size)?,
            Op::SlotDef => self.objects[(frame.slots[value.slot()?.index()] >> OBJECT_BITS) as usize].fill(GARBAGE),
            Op::Length => (0..=args[1]).contains(&args[0]).then_some(())?,
            Op::Alloc => {
                let object = self.allocate(vec![0; size as usize]);
                (0..args.len())
                    .try_for_each(|index| self.store(object + 8 * index as i64, type_of(index), args[index]))?;
                return Some(vec![object]);
            }
            Op::AtomicLoad => return Some(vec![self.load(args[0], Ty::int_of_size(value.imm as u64)?)?]),
            Op::AtomicSwap | Op::AtomicAdd | Op::AtomicAnd | Op::AtomicOr | Op::AtomicCas => {
                let (ty, old) = (type_of(1), self.load(args[0], type_of(1))?);
                let sum = ty.normalize(old.wrapping_add(args[1]));
                let (new, result) = match value.op {
                    Op::AtomicSwap => (args[1], old),
                    Op::AtomicAdd => (sum, sum),
                    Op::AtomicAnd => (old & args[1], old),
                    Op::AtomicOr => (old | args[1], old),
                    _ => (if old == args[1] { args[2] } else { old }, (old == args[1]).into()),
                };
                return self.store(args[0], ty, new).map(|()| vec![result]);
            }
            Op::EntryMemory | Op::KeepAlive | Op::Leak | Op::NilCheck | Op::CheckBounds | Op::Check | Op::VEnd => {}
            Op::Prefetch | Op::Publish | Op::Watch | Op::Statement | Op::Waypoint => {}
            _ => return None,
        }
        Some(Vec::new())
    }

    fn dispatch(&mut self, call: &Value, args: &[i64]) -> Result<Vec<i64>, Stop> {
        let undefined = || Stop::Undefined(call.op);
        let info = call.call_info().ok_or_else(undefined)?;
        let code = match call.op {
            Op::Call => None,
            Op::CallCode => Some(args[0]),
            _ => Some(self.load(args[0], Ty::I64).ok_or_else(undefined)?),
        };
        let named = |code| self.symbols.iter().find(|&(_, &address)| address == code).map(|(&symbol, _)| symbol);
        let callee = code.map_or(info.callee, named).ok_or_else(undefined)?;
        let (context, args) = if code.is_some() { (args[0], &args[1..]) } else { (0, args) };
        if let Some(func) = self.functions.iter().find(|func| func.symbol == callee) {
            return self.enter(func, context, args);
        }
        let results = match (Runtime::named(callee.name()), args) {
            // The descriptor is only a name here, so every object gets ample room.
            (Some(Runtime::NewObject), _) => Some(vec![self.allocate(vec![0; 1024])]),
            (Some(Runtime::MoveScalars), &[to, from, size]) => self.copy(to, from, size as u64).map(|()| Vec::new()),
            (Some(Runtime::ClearScalars), &[at, size]) => {
                self.bytes(at, size as u64).map(|bytes| bytes.fill(0)).map(|()| Vec::new())
            }
            (Some(Runtime::MemoryEqual), &[a, b, size]) => {
                let first = self.bytes(a, size as u64).map(|bytes| bytes.to_vec());
                first.zip(self.bytes(b, size as u64)).map(|(a, b)| vec![(a == b).into()])
            }
            _ => {
                self.outside_calls.push((callee, args.to_vec()));
                Some(
                    info.signature.results.iter().flat_map(|result| result.parts.iter().flatten()).map(|_| 0).collect(),
                )
            }
        };
        results.ok_or_else(undefined)
    }

    /// A symbol that is not a constant starts as zeros.
    fn address_of(&mut self, symbol: Symbol) -> i64 {
        if !self.symbols.contains_key(&symbol) {
            let address = self.allocate(symbol.content().map_or_else(|| vec![0; 1024], <[u8]>::to_vec));
            self.symbols.insert(symbol, address);
        }
        self.symbols[&symbol]
    }

    fn load(&mut self, address: i64, ty: Ty) -> Option<i64> {
        let bytes = self.bytes(address, ty.size().into())?.to_vec();
        self.value_of(ty, bytes)
    }

    fn value_of(&mut self, ty: Ty, bytes: Vec<u8>) -> Option<i64> {
        if !ty.is_vector() {
            return lanes(&bytes, ty).next();
        }
        self.vectors.push(bytes);
        Some(self.vectors.len() as i64 - 1)
    }

    fn bytes_of(&self, ty: Ty, bits: i64) -> Vec<u8> {
        if ty.is_vector() {
            self.vectors[bits as usize].clone()
        } else {
            bits.to_le_bytes()[..ty.size() as usize].to_vec()
        }
    }

    fn store(&mut self, address: i64, ty: Ty, bits: i64) -> Option<()> {
        let content = self.bytes_of(ty, bits);
        self.bytes(address, ty.size().into())?.copy_from_slice(&content);
        Some(())
    }

    fn copy(&mut self, to: i64, from: i64, size: u64) -> Option<()> {
        let content = self.bytes(from, size)?.to_vec();
        self.bytes(to, size)?.copy_from_slice(&content);
        Some(())
    }
}

impl Frame<'_> {
    fn slot(&self, kind: SlotKind) -> Option<i64> {
        self.func.slots.iter().position(|slot| slot.kind == kind).map(|index| self.slots[index])
    }

    /// All but the memory. `None` if one is undefined.
    fn operands(&self, value: &Value) -> Option<Vec<i64>> {
        value.args.iter().filter(|&&arg| self.func[arg].ty != Ty::Mem).map(|arg| self.values[arg.index()]).collect()
    }
}
