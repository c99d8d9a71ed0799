//! Random programs through the whole pipeline: they must do what they did before it.

use std::fmt::Write;

use ingot_ssa::{Dice, Function, Interpreter, Stop, Ty};

use crate::support::{Random, compile, parse_all, show};

const SIGNATURE: &str = "(Ptr, I64, I64, I64) (I64)";
const BUFFER: i64 = 48;
const VARIABLES: usize = 4;

/// Writes a function of a buffer, its length and two numbers, as lowering would: variables are in memory.
struct Writer<'a> {
    random: &'a mut Random,
    text: String,
    names: u32,
    memory: String,
    /// How many earlier functions there are to call.
    callees: usize,
    /// Values from this statement and the conditions around it, so that comparisons and checks meet again.
    recent: Vec<String>,
}

impl Writer<'_> {
    fn name(&mut self) -> String {
        self.names += 1;
        format!("n{}", self.names)
    }

    fn line(&mut self, line: String) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn value(&mut self, definition: String) -> String {
        let name = self.name();
        self.line(format!("{name} = {definition}"));
        name
    }

    fn effect(&mut self, operation: String) {
        self.memory = self.value(format!("{operation} {}", self.memory));
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.below(choices.len())]
    }

    fn int(&mut self, number: i64) -> String {
        self.value(format!("Const <I64> [{number}]"))
    }

    fn constant(&mut self) -> String {
        let number = if self.random.below(4) == 0 { self.random.constant(Ty::I64) } else { self.random.0.i64(-2..10) };
        self.int(number)
    }

    fn variable(&mut self) -> String {
        let (object, offset) = (self.pick(&["local", "local", "object"]), 8 * self.random.below(VARIABLES));
        self.value(format!("OffPtr <Ptr> [{offset}] {object}"))
    }

    fn load(&mut self, ty: &str, address: &str) -> String {
        self.value(format!("Load <{ty}> {address} {}", self.memory))
    }

    /// The address of a checked byte of the buffer, which has room for a word after its length.
    fn element(&mut self, index: &str) -> String {
        let ok = self.value(format!("ULt <Bool> {index} len"));
        self.line(format!("CheckBounds [1] {ok} {index} len {}", self.memory));
        self.value(format!("AddPtr <Ptr> p {index}"))
    }

    fn number(&mut self, depth: u32) -> String {
        let number = match self.random.below(if depth == 0 { 5 } else { 13 }) {
            0 => return self.constant(),
            1 => self.pick(&["x", "y", "len"]).into(),
            2 | 3 if !self.recent.is_empty() => return self.recent[self.random.below(self.recent.len())].clone(),
            2..=4 => {
                let address = self.variable();
                self.load("I64", &address)
            }
            5..=7 => {
                let op =
                    self.pick(&["Add", "Add", "Add", "Sub", "Sub", "Mul", "And", "Or", "Xor", "Shl", "UShr", "SShr"]);
                let (x, y) = (
                    self.number(depth - 1),
                    if self.random.0.bool() { self.constant() } else { self.number(depth - 1) },
                );
                self.value(format!("{op} <I64> {x} {y}"))
            }
            8 => {
                let (op, x, y, zero) =
                    (self.pick(&["SDiv", "UDiv", "SRem", "URem"]), self.number(depth - 1), self.number(0), self.int(0));
                let ok = self.value(format!("Ne <Bool> {y} {zero}"));
                self.line(format!("Check {{func \"divide\"}} {ok} {}", self.memory));
                self.value(format!("{op} <I64> {x} {y}"))
            }
            9 => {
                let (ty, x, y) = (self.pick(&["I8", "I16", "I32"]), self.number(depth - 1), self.number(0));
                let [x, y] = [x, y].map(|wide| self.value(format!("Trunc <{ty}> {wide}")));
                let (op, widen) =
                    (self.pick(&["Add", "Sub", "Mul", "And"]), self.pick(&["ZExt", "SExt", "BitLen", "TrailingZeros"]));
                let narrow = self.value(format!("{op} <{ty}> {x} {y}"));
                self.value(format!("{widen} <I64> {narrow}"))
            }
            10 => {
                let mut sum = self.int(0);
                for (address, shift) in self.bytes(depth) {
                    let byte = self.load("I8", &address);
                    let (wide, count) = (self.value(format!("ZExt <I64> {byte}")), self.int(shift));
                    let part = self.value(format!("Shl <I64> {wide} {count}"));
                    sum = self.value(format!("Or <I64> {sum} {part}"));
                }
                sum
            }
            11 if self.callees > 0 => {
                let (callee, x, y) = (self.random.below(self.callees), self.number(depth - 1), self.number(0));
                self.effect(format!("Call <Mem> {{func \"f{callee}\" {SIGNATURE}}} p len {x} {y}"));
                self.value(format!("Pick <I64> [0] {}", self.memory))
            }
            _ => {
                let (condition, x, y) = (self.comparison(), self.number(0), self.number(0));
                self.value(format!("Select <I64> {condition} {x} {y}"))
            }
        };
        self.recent.push(number.clone());
        number
    }

    /// Addresses in the buffer with a shift for each: usually those of a whole number, in one byte order or the other.
    fn bytes(&mut self, depth: u32) -> Vec<(String, i64)> {
        let index = if self.random.0.bool() { self.number(depth - 1) } else { self.int(0) };
        let (start, count, is_swapped, lowest) =
            (self.element(&index), self.pick(&[1, 2, 3, 4, 8]), self.random.0.bool(), self.pick(&[0, 0, 8, 3]));
        let byte = |at: i64| {
            let shift = lowest + 8 * if is_swapped { count - 1 - at } else { at };
            let at = if self.random.below(30) == 0 { 1 } else { at };
            (self.value(format!("OffPtr <Ptr> [{at}] {start}")), shift)
        };
        (0..count).map(byte).collect()
    }

    fn comparison(&mut self) -> String {
        let (op, x, y) = (self.pick(&["Eq", "Ne", "SLt", "SLt", "SLe", "ULt", "ULe"]), self.number(1), self.number(0));
        let (x, y) = if self.random.0.bool() { (x, y) } else { (y, x) };
        self.value(format!("{op} <Bool> {x} {y}"))
    }

    /// Runs each arm under its side of the condition, and gives the phi of what they give.
    fn branch(&mut self, condition: &str, ty: &str, arm: &mut dyn FnMut(&mut Self, bool) -> String) -> String {
        let (blocks, join, memory, known) =
            ([self.name(), self.name()], self.name(), self.memory.clone(), self.recent.len());
        self.line(format!("If {condition} -> {} {}", blocks[0], blocks[1]));
        let [(first, first_memory), (second, second_memory)] = [0, 1].map(|side| {
            self.line(format!("{}:", blocks[side]));
            let result = arm(self, side == 0);
            self.line(format!("Jump -> {join}"));
            self.recent.truncate(known);
            (result, std::mem::replace(&mut self.memory, memory.clone()))
        });
        self.line(format!("{join}:"));
        self.memory = self.value(format!("Phi <Mem> {first_memory} {second_memory}"));
        self.value(format!("Phi <{ty}> {first} {second}"))
    }

    /// A comparison, or two joined by `&&` or `||`, which often test a range.
    fn condition(&mut self) -> String {
        let ops = self.pick(&[["SLt", "SLe"], ["ULt", "ULe"], ["Eq", "Ne"]]);
        let (subject, is_and) = (self.number(0), self.random.0.bool());
        let bound = move |this: &mut Self| {
            let (limit, op) = (this.constant(), this.pick(&ops));
            let (x, y) = if this.random.0.bool() { (&subject, &limit) } else { (&limit, &subject) };
            if this.random.0.bool() { this.comparison() } else { this.value(format!("{op} <Bool> {x} {y}")) }
        };
        let first = bound(self);
        if self.random.0.bool() {
            return first;
        }
        self.branch(&first, "Bool", &mut |this, holds| {
            if holds == is_and { bound(this) } else { this.value(format!("Const <Bool> [{}]", u8::from(holds))) }
        })
    }

    fn repeat(&mut self, depth: u32) {
        let (start, limit, step) = (self.number(0), self.number(0), self.pick(&[1, 1, 1, -1, -1, 2, -3, 1 << 62]));
        let [head, body, done, next, latch_memory] = [(); 5].map(|()| self.name());
        self.line(format!("Jump -> {head}\n{head}:"));
        let (counter, memory) = (
            self.value(format!("Phi <I64> {start} {next}")),
            self.value(format!("Phi <Mem> {} {latch_memory}", self.memory)),
        );
        let (op, (low, high)) =
            (self.pick(&["SLt", "SLt", "SLe", "ULt"]), if step > 0 { (&counter, &limit) } else { (&limit, &counter) });
        let more = self.value(format!("{op} <Bool> {low} {high}"));
        self.line(format!("If {more} -> {body} {done}\n{body}:"));
        self.recent.push(counter.clone());
        let known = self.recent.len();
        self.memory.clone_from(&memory);
        if self.random.0.bool() {
            self.element(&counter);
        }
        self.statements(depth - 1);
        let step = self.int(step);
        self.line(format!(
            "{next} = Add <I64> {counter} {step}\n{latch_memory} = Copy <Mem> {}\nJump -> {head}\n{done}:",
            self.memory
        ));
        self.recent.truncate(known);
        self.memory = memory;
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.random.below(4) {
            match self.random.below(if depth == 0 { 6 } else { 10 }) {
                0..=2 => {
                    let (number, address) = (self.number(2), self.variable());
                    self.effect(format!("Store <Mem> {address} {number}"));
                }
                3 => {
                    let number = self.number(1);
                    for (address, shift) in self.bytes(1) {
                        let count = self.int(shift);
                        let part = self.value(format!("UShr <I64> {number} {count}"));
                        let byte = self.value(format!("Trunc <I8> {part}"));
                        self.effect(format!("Store <Mem> {address} {byte}"));
                    }
                }
                4 => {
                    let ((to, from), size) = (
                        self.pick(&[("local", "object"), ("object", "local"), ("p", "local"), ("object", "p")]),
                        self.pick(&[4, 8, 16, 32]),
                    );
                    let operation = if self.random.below(3) == 0 {
                        format!("Zero <Mem> {{{size}/4}} {to}")
                    } else {
                        format!("Move <Mem> {{{size}/4}} {to} {from}")
                    };
                    self.effect(operation);
                }
                5 => {
                    let (from, size) = (self.random.below(9), self.random.0.i64(0..34));
                    let (from, size) = (self.value(format!("OffPtr <Ptr> [{from}] p")), self.int(size));
                    let callee = self.pick(&[
                        "\"runtime.memmove\" (Ptr, Ptr, I64) ()",
                        "\"runtime.memequal\" (Ptr, Ptr, I64) (Bool)",
                    ]);
                    self.effect(format!("Call <Mem> {{func {callee} NO_INLINE leaks}} p {from} {size}"));
                    if callee.contains("equal") {
                        let answer = self.value(format!("Pick <Bool> [0] {}", self.memory));
                        self.effect(format!("Store <Mem> p {answer}"));
                    }
                }
                6..=8 => {
                    let condition = self.condition();
                    let merged = self.branch(&condition, "I64", &mut |this, _| {
                        if this.random.0.bool() {
                            this.statements(depth - 1);
                        }
                        this.number(0)
                    });
                    self.recent.push(merged);
                }
                _ => self.repeat(depth),
            }
        }
    }
}

fn function(random: &mut Random, number: usize, depth: u32) -> String {
    let text = format!(
        "func \"f{number}\" {SIGNATURE}\nslot s local 32/8\nb0:\nm = EntryMemory <Mem>\np = Arg <Ptr> [0]\nlen = Arg <I64> [1]
x = Arg <I64> [2]\ny = Arg <I64> [3]\nlocal = SlotAddr <Ptr> {{s}}\nm1 = SlotDef <Mem> {{s}} m\nm2 = Zero <Mem> {{32/8}} local m1
m3 = Alloc <Mem> {{32/8 declared new readonly \"type\"}} m2\nobject = Pick <Ptr> [0] m3\nLength len len\n"
    );
    let mut writer = Writer { random, text, names: 0, memory: "m3".into(), callees: number, recent: Vec::new() };
    (0..depth).for_each(|_| writer.statements(depth));
    let mut result = writer.number(2);
    for _ in 0..depth {
        let more = writer.number(0);
        result = writer.value(format!("Xor <I64> {result} {more}"));
    }
    writer.text + &format!("Return {result} {}\n", writer.memory)
}

fn outcome(functions: &[Function], steps: u64, [length, x, y]: [i64; 3]) -> (Result<Vec<i64>, Stop>, Vec<u8>) {
    let mut interpreter = Interpreter::new(functions);
    interpreter.steps = steps;
    let buffer = interpreter.allocate((0..BUFFER as u8 + 8).map(|at| at.wrapping_mul(at) ^ at >> 2).collect());
    let result = interpreter.call(&functions[functions.len() - 1], &[buffer, length, x, y]);
    (result, interpreter.bytes(buffer, BUFFER as u64 + 8).unwrap().to_vec())
}

#[test]
fn optimized_programs_do_the_same() {
    let mut returns = 0;
    for seed in 0..3000 {
        let mut random = Random(fastrand::Rng::with_seed(seed));
        let text: String = [0, 1, 1 + seed as u32 % 3]
            .into_iter()
            .enumerate()
            .map(|(number, depth)| function(&mut random, number, depth))
            .collect();
        let before = parse_all(&text);
        let after = compile(&before).0;
        for _ in 0..12 {
            let mut number = || if random.0.bool() { random.0.i64(-2..12) } else { random.constant(Ty::I64) };
            let args = [number().rem_euclid(BUFFER), number(), number()];
            let expected = outcome(&before, 5_000, args);
            assert!(!matches!(expected.0, Err(Stop::Undefined(_))), "seed {seed}: {expected:?}");
            if expected.0 != Err(Stop::OutOfSteps) {
                let listing = || after.iter().map(show).collect::<String>();
                assert_eq!(
                    outcome(&after, 50_000, args),
                    expected,
                    "seed {seed} on {args:?}:\n{text}\nbecame\n{}",
                    listing()
                );
                returns += u32::from(expected.0.is_ok());
            }
        }
    }
    assert!(returns > 5000, "only {returns} runs got past their checks");
}
