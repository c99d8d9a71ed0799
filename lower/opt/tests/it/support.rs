//! Runs the whole pipeline on functions in the text form, as the database does on real ones.

use std::collections::HashMap;
use std::sync::LazyLock;

use ingot_opt::{
    GENERIC_RULES, InlineBody, Machine, Options, Program, Summaries, Summary, flow_graph, inline, inline_body,
    load_rules, optimize, prepare, solve_component,
};
use ingot_ssa::{Dice, Function, Op, OpTable, RuleSet, Symbol, Ty, Value, parse, print, verify};

const MACHINE: Machine = Machine {
    unaligned_access: true,
    conditional_select: true,
    select_delays_loads: true,
    byte_swap: true,
    ..Machine::BASELINE
};

pub(crate) static RULES: LazyLock<RuleSet> = LazyLock::new(|| load_rules(GENERIC_RULES, MACHINE).unwrap());

pub(crate) fn show(func: &Function) -> String {
    print(func, OpTable::GENERIC)
}

/// Each function starts at a line that starts with `func`.
pub(crate) fn parse_all(text: &str) -> Vec<Function> {
    let read = |text: &str| {
        let func =
            parse(&format!("func {text}"), OpTable::GENERIC).unwrap_or_else(|error| panic!("{error} in\n{text}"));
        verify(&func, OpTable::GENERIC).unwrap_or_else(|error| panic!("{error} in\n{}", show(&func)));
        func
    };
    format!("\n{text}").split("\nfunc ").skip(1).map(read).collect()
}

#[derive(Default)]
pub(crate) struct World {
    bodies: HashMap<Symbol, InlineBody>,
    pub summaries: HashMap<Symbol, Summary>,
}

impl Program for World {
    fn inline_body(&self, callee: Symbol) -> Option<&InlineBody> {
        self.bodies.get(&callee)
    }

    /// The word at offset 24 of `itab.f`, and the first of `f·f`, is `f`.
    fn static_word(&self, symbol: Symbol, offset: u64) -> Option<Symbol> {
        let method = symbol.name().strip_prefix("itab.").filter(|_| offset == 24);
        method.or(symbol.name().strip_suffix("·f").filter(|_| offset == 0)).map(Symbol::func)
    }
}

impl Summaries for World {
    fn leaks(&self, callee: Symbol) -> Option<&Summary> {
        self.summaries.get(&callee)
    }
}

pub(crate) fn compile(functions: &[Function]) -> (Vec<Function>, World) {
    let options = Options { machine: MACHINE, rules: &RULES, verify: true, poll: &|| (), observe: None };
    let stage = |functions: &[Function], run: &dyn Fn(Function) -> Result<Function, ingot_opt::Fault>| -> Vec<_> {
        functions
            .iter()
            .map(|func| run(func.clone()).unwrap_or_else(|fault| panic!("{fault} in\n{}", show(func))))
            .collect()
    };
    let prepared = stage(functions, &|func| prepare(func, &options));
    let bodies = prepared.iter().filter_map(|func| Some((func.symbol, inline_body(func)?))).collect();
    let mut world = World { bodies, ..World::default() };
    let inlined = stage(&prepared, &|func| inline(func, &world, &options));
    let graphs: Vec<_> = inlined.iter().map(flow_graph).collect();
    let members: Vec<_> = inlined.iter().map(|func| func.symbol).zip(&graphs).collect();
    world.summaries = inlined.iter().map(|func| func.symbol).zip(solve_component(&members, &world)).collect();
    (stage(&inlined, &|func| optimize(func, &world, &world, &options)), world)
}

/// The operations left in the last function of `text`, without those that cost nothing, each with its type or callee.
pub(crate) fn remains(text: &str) -> String {
    let func = compile(&parse_all(text)).0.pop().unwrap();
    let describe = |value: &Value| match (value.op, value.call_info().and_then(|call| call.callee)) {
        (Op::EntryMemory | Op::Arg | Op::Const | Op::Pick | Op::Phi | Op::Jump | Op::Return | Op::SlotDef, _) => None,
        (Op::Addr | Op::SlotAddr | Op::OffPtr, _) => None,
        (_, Some(callee)) => Some(format!("{callee}()")),
        (Op::Load, _) => Some(format!("Load{}", value.ty.bits())),
        (Op::Store, _) => Some(format!("Store{}", func[value.args[1]].ty.bits())),
        (op, _) => Some(OpTable::GENERIC.info(op).name.into()),
    };
    func.values.iter().filter_map(describe).collect::<Vec<_>>().join(" ")
}

pub(crate) struct Random(pub fastrand::Rng);

impl Dice for Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0.usize(..limit)
    }

    /// Mostly numbers at which behaviour changes.
    fn constant(&mut self, ty: Ty) -> i64 {
        let random = &mut self.0;
        if ty.is_float() && random.bool() {
            let edges = [
                0.0,
                1.0,
                2.0,
                0.5,
                1.5,
                2.5,
                8.0,
                3e9,
                1e19,
                1e-40,
                2f64.powi(127),
                2f64.powi(1023),
                f64::INFINITY,
                f64::NAN,
            ];
            let number = edges[random.usize(..edges.len())] * if random.bool() { 1.0 } else { -1.0 };
            return if ty == Ty::F32 { (number as f32).to_bits().into() } else { number.to_bits() as i64 };
        }
        let power = 1i64 << random.u32(..ty.bits());
        ty.normalize(match random.u8(..9) {
            0 => random.i64(-1..=2),
            1 => random.i64(-20..=70),
            2 => 8 * random.i64(0..=8),
            3 => power.wrapping_add(random.i64(-1..=1)),
            4 => power.wrapping_neg(),
            5 => (1i64 << (ty.bits() - 1)).wrapping_add(random.i64(-2..=2)),
            6 => random.i64(..) & power.wrapping_sub(1),
            7 => random.u32(..ty.bits()).into(),
            _ => random.i64(..),
        })
    }
}
