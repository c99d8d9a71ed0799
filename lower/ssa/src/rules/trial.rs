//! Searches for a counterexample to one generic rule, by running instances of its pattern before and after it.
//!
//! The search is seeded, so a rule always gets the same verdict. It starts with small numbers, which read best.

use super::{Dice, RuleSet};
use crate::{BlockId, Function, Interpreter, Op, OpFlags, OpTable, Ty, ValueId, verify};

/// How many instances to make, and after how many that match to stop.
const INSTANCES: u32 = 3000;
const MATCHES: u32 = 150;
const RUNS_PER_MATCH: u32 = 24;
const SMALL_MATCHES: u32 = 15;
/// Of so many counterexamples, the shortest is given.
const EXAMPLES: usize = 10;

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Verdict {
    /// It kept the result in every run.
    Held,
    /// It matched no instance. Patterns that touch memory or addresses have none.
    Untried,
    /// With a sentence that gives the counterexample.
    Refuted(String),
}

struct Numbers {
    random: fastrand::Rng,
    are_small: bool,
    /// Those that the rule spells. It is likeliest to go wrong beside them.
    landmarks: Vec<i64>,
}

impl Dice for Numbers {
    fn below(&mut self, limit: usize) -> usize {
        self.random.usize(..limit)
    }

    fn constant(&mut self, ty: Ty) -> i64 {
        let random = &mut self.random;
        if ty.is_float() {
            const EDGES: [f64; 10] = [0.0, 1.0, 2.0, 0.1, 3.0, 0.5, 1e19, 1e-40, f64::INFINITY, f64::NAN];
            let size = match random.u8(..3) {
                0 if !self.are_small => f64::from_bits(random.u64(..)),
                _ => EDGES[random.usize(..if self.are_small { 5 } else { EDGES.len() })],
            };
            let number = if random.bool() { size } else { -size };
            return if ty == Ty::F32 { (number as f32).to_bits().into() } else { number.to_bits() as i64 };
        }
        let (step, bit) = (random.i64(-1..=1), 1i64 << random.u32(..ty.bits()));
        ty.normalize(match random.u8(..if self.are_small { 2 } else { 9 }) {
            0 | 2 if !self.landmarks.is_empty() => {
                self.landmarks[random.usize(..self.landmarks.len())].wrapping_add(step)
            }
            0 | 1 => random.i64(-3..=9),
            2 | 3 => random.i64(0..=66),
            4 => bit.wrapping_add(step),
            5 => bit.wrapping_neg(),
            6 => (ty.mask() as i64 >> 1 & i64::MAX).wrapping_add(1 + step),
            7 => random.i64(..) >> random.u32(..64),
            _ => random.i64(..),
        })
    }
}

impl RuleSet {
    /// Tries rule number `index` by itself, in each of the first `phases`. `poll` may unwind, to cancel the search.
    pub fn trial(&self, index: usize, phases: i64, poll: &dyn Fn()) -> Verdict {
        let landmarks = spelled_numbers(&self.rules[index].name.text);
        let mut numbers = Numbers { random: fastrand::Rng::with_seed(1), are_small: true, landmarks };
        let (mut matches, mut verdict, mut examples) = (0, Verdict::Untried, Vec::new());
        for attempt in 0..INSTANCES {
            poll();
            numbers.are_small = matches < SMALL_MATCHES && attempt < INSTANCES / 10;
            let Some(before) = self.instance(index, &mut numbers) else { continue };
            let mut after = before.clone();
            if !self.fire(index, &mut after, result(&before), numbers.random.i64(0..phases)) {
                continue;
            }
            let params: Vec<Ty> = before.signature.params.iter().flat_map(|it| &it.parts).map(|it| it[0].ty).collect();
            for _ in 0..RUNS_PER_MATCH {
                let args: Vec<i64> = params.iter().map(|&ty| numbers.constant(ty)).collect();
                match compare(&before, &after, &args) {
                    Verdict::Held => verdict = Verdict::Held,
                    Verdict::Untried => {}
                    Verdict::Refuted(example) => {
                        examples.push(example);
                        break;
                    }
                }
            }
            matches += 1;
            if matches == MATCHES || examples.len() == EXAMPLES {
                break;
            }
        }
        examples.into_iter().min_by_key(String::len).map_or(verdict, Verdict::Refuted)
    }
}

fn spelled_numbers(rule: &str) -> Vec<i64> {
    let number = |word: &str| match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => word.parse().ok(),
    };
    let words = rule.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words
        .filter_map(|word| number(&word.replace('_', "")))
        .flat_map(|it| [it as i64, it.wrapping_neg() as i64])
        .collect()
}

fn result(func: &Function) -> ValueId {
    func.arg(func.terminator(BlockId::ENTRY), 0)
}

fn compare(before: &Function, after: &Function, args: &[i64]) -> Verdict {
    let ty = before[result(before)].ty;
    // As text, one NaN is as good as another, and the two zeros differ.
    let run = |func| Interpreter::new(&[]).call(func, args).ok().map(|results| number(ty, results[0]));
    let Some(right) = run(before) else { return Verdict::Untried };
    let outcome = match verify(after, OpTable::GENERIC).map(|()| run(after)) {
        Ok(Some(found)) if found == right => return Verdict::Held,
        Ok(Some(found)) => found,
        Ok(None) => "undefined".into(),
        Err(_) => "not well typed".into(),
    };
    let [old, new] = [before, after].map(|func| spell(func, result(func), args));
    Verdict::Refuted(match new == outcome {
        true => format!("{old} is {right}, but the rule makes it {new}"),
        false => format!("{old} is {right}, but the rule makes it {new}, which is {outcome}"),
    })
}

fn number(ty: Ty, bits: i64) -> String {
    match ty {
        Ty::F32 => format!("{:?}", f32::from_bits(bits as u32)),
        Ty::F64 => format!("{:?}", f64::from_bits(bits as u64)),
        Ty::Bool => (bits != 0).to_string(),
        _ => ty.normalize(bits).to_string(),
    }
}

/// A value in the notation of the rules, with numbers in place of the parameters.
fn spell(func: &Function, id: ValueId, args: &[i64]) -> String {
    let value = &func[func.resolve(id)];
    let info = OpTable::GENERIC.info(value.op);
    let operands = value.args.iter().map(|&arg| {
        // A bare number has its user's type.
        let (text, operand) = (spell(func, arg, args), &func[func.resolve(arg)]);
        let is_bare = !text.starts_with('(') && operand.ty != value.ty && operand.ty != Ty::Bool;
        if is_bare { format!(" {text}:<{}>", operand.ty.name()) } else { format!(" {text}") }
    });
    let imm = if info.flags.contains(OpFlags::IMM) { format!(" [{}]", value.imm) } else { String::new() };
    match (value.op, args.get(value.imm as usize)) {
        (Op::Const, _) => number(value.ty, value.imm),
        (Op::Arg, Some(&bits)) => number(value.ty, bits),
        _ => format!("({} <{}>{imm}{})", info.name, value.ty.name(), operands.collect::<String>()),
    }
}
