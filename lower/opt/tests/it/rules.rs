//! Every generic rule against the interpreter, on instances of its own pattern.

use std::collections::{BTreeMap, BTreeSet};

use ingot_ssa::{Dice, Function, Interpreter, Op, OpTable, Order, RuleName, Ty, Verdict, verify};

use crate::support::{RULES, Random, compile, parse_all, show};

const PHASES: i64 = 4;
const HITS_PER_TYPE: u32 = 25;
const LEAST_ATTEMPTS: u32 = 100;
const MOST_ATTEMPTS: u32 = 4000;

/// Any NaN is as good as another.
fn result(func: &Function, args: &[i64]) -> Option<i64> {
    let bits = Interpreter::new(&[]).call(func, args).ok()?[0];
    let is_nan = match func.signature.results[0].parts.as_ref()?[0].ty {
        Ty::F32 => f32::from_bits(bits as u32).is_nan(),
        Ty::F64 => f64::from_bits(bits as u64).is_nan(),
        _ => false,
    };
    Some(if is_nan { -1 } else { bits })
}

/// Says whether any run was defined.
fn compare(before: &Function, after: &Function, random: &mut Random) -> bool {
    let mut is_compared = false;
    let constants: Vec<_> = before.values.iter().filter_map(|value| value.constant()).collect();
    for _ in 0..24 {
        let arg = |ty: Ty| match random.below(3) {
            // Near a constant of the pattern, or near a multiple of one.
            0 if ty.is_int() && !constants.is_empty() => {
                let factor = if random.0.bool() { 1 } else { random.constant(ty) >> random.below(64) };
                ty.normalize(
                    constants[random.below(constants.len())].wrapping_mul(factor).wrapping_add(random.0.i64(-1..=1)),
                )
            }
            _ => random.constant(ty),
        };
        let args: Vec<_> =
            before.signature.params.iter().map(|param| param.parts.as_ref().unwrap()[0].ty).map(arg).collect();
        if let Some(expected) = result(before, &args) {
            assert_eq!(result(after, &args), Some(expected), "on {args:?}:\n{}became\n{}", show(before), show(after));
            is_compared = true;
        }
    }
    is_compared
}

/// For the rules that instances do not reach: mostly those about memory and addresses.
const ADDRESSES: &str = r#"
func "f" (Ptr, I64, Bool) (I64, Bool, Bool, Bool, Bool, Ptr, Ptr, Ptr, Ptr, I64, F64, I64, Ptr, I64)
  slot s local 16/8
b0:
  m = EntryMemory <Mem>
  p = Arg <Ptr> [0]
  n = Arg <I64> [1]
  c = Arg <Bool> [2]
  yes = Const <Bool> [1]
  nil = Const <Ptr> [0]
  two = Const <I64> [2]
  Check {func "panic"} yes m
  CheckBounds [0] yes n n m
  text = Addr <Ptr> {bytes "text" x0102030405060708090a}
  NilCheck text m
  t0 = OffPtr <Ptr> [0] text
  t2 = AddPtr <Ptr> t0 two
  word = Load <I64> t2 m
  is_nil = Eq <Bool> text nil
  is_same = Ne <Bool> text t2
  a = Addr <I64> {readonly "type:a"}
  b = Addr <I64> {readonly "type:b"}
  is_a = Eq <Bool> a b
  s0 = SlotAddr <Ptr> {s}
  s8 = OffPtr <Ptr> [8] s0
  is_start = Eq <Bool> s0 s8
  p4 = OffPtr <Ptr> [4] p
  p8 = OffPtr <Ptr> [4] p4
  number = PtrToInt <I64> p8 m
  again = IntToPtr <Ptr> number m
  sum = Add <I64> number n
  further = IntToPtr <Ptr> sum m
  less = Sub <I64> number n
  nearer = IntToPtr <Ptr> less m
  once = Add <I64> number n
  twice = Add <I64> once n
  farthest = IntToPtr <Ptr> twice m
  first = Const <I64> [0]
  any = Ne <Bool> n first
  CheckBounds [0] any first n m
  zero = PtrToInt <I64> nil m
  place = PtrToInt <I64> text m
  descriptor = IntToPtr <Ptr> a m
  made = IntToPtr <Ptr> n m
  unmade = PtrToInt <I64> made m
  old = Load <F64> p m
  rounded = FRounded <F64> old
  m1 = Store <Mem> p old m
  not = Not <Bool> c
  bit = ZExt <I64> c
  none = And <I64> bit two
  next = Add <I64> n two
  If not -> b1 b2
b1:
  Return word is_nil is_same is_a is_start again further nearer farthest zero rounded place descriptor unmade m1
b2:
  is_two = Eq <Bool> next two
  Return none is_two c c c p p p p n old n p n m1
"#;

/// Tries one alternative of a rule until it has held at each type. Gives the types of its instances' first operands,
/// each with how often the rule fired.
fn try_at_each_type(index: usize, name: RuleName, random: &mut Random) -> BTreeMap<&'static str, u32> {
    let mut hits = BTreeMap::new();
    for attempt in 0..MOST_ATTEMPTS {
        let is_done = hits.values().all(|&count| count == HITS_PER_TYPE || count > 0 && attempt > MOST_ATTEMPTS / 8);
        if attempt >= LEAST_ATTEMPTS && is_done {
            break;
        }
        let Some(before) = RULES.instance(index, random) else { continue };
        let leaves = before.values.iter().filter(|value| matches!(value.op, Op::Arg | Op::Const));
        let count = hits.entry(leaves.map(|leaf| leaf.ty).next().unwrap().name()).or_insert(0);
        if *count == HITS_PER_TYPE {
            continue;
        }
        let mut after = before.clone();
        for phase in random.0.i64(0..PHASES)..PHASES {
            RULES.rewrite_in_phase(&mut after, Order::OperandsFirst, phase).unwrap();
        }
        if after.fired.iter().any(|&(_, rule)| rule == name) {
            verify(&after, OpTable::GENERIC).unwrap_or_else(|error| panic!("{error}:\n{}", show(&after)));
            *count += u32::from(compare(&before, &after, random));
        }
    }
    hits
}

#[test]
fn every_rule_fires_and_keeps_the_meaning() {
    let (mut fired, mut unproven) = (BTreeSet::new(), BTreeSet::new());
    let mut random = Random(fastrand::Rng::with_seed(4));
    for (index, name) in RULES.names().enumerate() {
        let hits = try_at_each_type(index, name, &mut random);
        fired.extend(hits.values().any(|&count| count > 0).then_some(name));
        // At some types the conditions cannot hold, or an earlier rule always comes first. Then it is tried by itself.
        if hits.is_empty() || hits.values().any(|&count| count == 0) {
            match RULES.trial(index, PHASES, &|| {}) {
                Verdict::Refuted(example) => panic!("{name}: {example}"),
                Verdict::Untried => _ = unproven.insert(name),
                Verdict::Held => {}
            }
        }
    }
    fired.retain(|name| !unproven.contains(name));

    let before = &parse_all(ADDRESSES)[0];
    let mut after = before.clone();
    RULES.rewrite_in_phase(&mut after, Order::OperandsFirst, PHASES - 1).unwrap();
    fired.extend(after.fired.iter().map(|&(_, rule)| rule));
    for choice in [0, 1] {
        let run = |func| {
            let mut interpreter = Interpreter::new(&[]);
            let buffer = interpreter.allocate((0..32).collect());
            (interpreter.call(func, &[buffer, 3, choice]).unwrap(), interpreter.bytes(buffer, 32).unwrap().to_vec())
        };
        assert_eq!(run(before), run(&after));
    }

    let all: BTreeSet<_> = RULES.names().collect();
    println!("generic.rules: {} of {} rules ran", fired.len(), all.len());
    let idle: String = all.difference(&fired).map(|name| format!("{name}: {}\n", name.text)).collect();
    assert!(idle.is_empty(), "no test fires these rules:\n{idle}");
}

#[test]
fn every_byte_divides_by_every_constant() {
    for op in ["SDiv", "UDiv", "SRem", "URem"] {
        for divisor in (i8::MIN..=i8::MAX).filter(|&divisor| divisor != 0) {
            let head =
                format!("b0:\nm = EntryMemory <Mem>\nx = Arg <I8> [0]\nc = Const <I8> [{divisor}]\nq = {op} <I8> x c");
            let functions = parse_all(&format!(
                "func \"f\" (I8) (I8)\n{head}\nReturn q m\nfunc \"g\" (I8) (Bool)\n{head}\nz = Const <I8>\ne = Eq <Bool> q z\nReturn e m"
            ));
            for (before, after) in functions.iter().zip(compile(&functions).0) {
                assert!(!show(&after).contains("Div") && !show(&after).contains("Rem"), "{}", show(&after));
                (-128..128)
                    .for_each(|x| assert_eq!(result(&after, &[x]), result(before, &[x]), "{x}: {}", show(&after)));
            }
        }
    }
}
