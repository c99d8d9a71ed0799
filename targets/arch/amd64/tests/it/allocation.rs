//! Random control flow under register pressure, judged by the allocation checker.

use std::fmt::Write;

use crate::Compiler;

const TYPES: [&str; 4] = ["I64", "I64", "Ptr", "F64"];

/// Each block has a phi for every variable, and may jump anywhere, so loops can have several ways in.
struct Generator {
    random: fastrand::Rng,
    next: usize,
    text: String,
    /// The current value of each variable, then the memory state.
    state: Vec<usize>,
}

impl Generator {
    fn add(&mut self, definition: &str) -> usize {
        self.next += 1;
        writeln!(self.text, "  v{} = {definition}", self.next).unwrap();
        self.next
    }

    fn variable(&mut self, ty: &str) -> usize {
        let count = self.state.len() - 1;
        std::iter::repeat_with(|| self.random.usize(..count)).find(|index| TYPES[index % 4] == ty).unwrap()
    }

    fn value(&mut self, ty: &str) -> String {
        let variable = self.variable(ty);
        format!("v{}", self.state[variable])
    }

    fn assign(&mut self, ty: &str, definition: &str) {
        let variable = self.variable(ty);
        self.state[variable] = self.add(definition);
    }

    fn write(&mut self, definition: &str) -> usize {
        let memory = self.state.len() - 1;
        self.state[memory] = self.add(&format!("{definition} v{}", self.state[memory]));
        self.state[memory]
    }

    fn statement(&mut self) {
        let [x, y, z, p, q, f, g] = ["I64", "I64", "I64", "Ptr", "Ptr", "F64", "F64"].map(|ty| self.value(ty));
        let memory = self.state[self.state.len() - 1];
        match self.random.u8(..14) {
            0..4 => {
                let ops = ["Add", "Sub", "Mul", "Xor", "SDiv", "URem", "UMulHigh", "Shl", "SShrBounded", "Rotl"];
                let op = ops[self.random.usize(..ops.len())];
                self.assign("I64", &format!("{op} <I64> {x} {y}"));
            }
            4 => {
                let bits = self.random.i64(..) >> self.random.u8(..64);
                self.assign("I64", &format!("Const <I64> [{bits}]"));
            }
            5 => self.assign("F64", &format!("FMin <F64> {f} {g}")),
            6 => self.assign("Ptr", &format!("Load <Ptr> {p} v{memory}")),
            7 => drop(self.write(&format!("Store <Mem> {p} {q}"))),
            8 => {
                let call = self.write(&format!("Call <Mem> {{func \"g\" (I64, Ptr, F64, I64) (Ptr)}} {x} {p} {f} {y}"));
                self.assign("Ptr", &format!("Pick <Ptr> [0] v{call}"));
            }
            9 => {
                let zero = self.add("Const <I64> [0]");
                let carry = self.add(&format!("CarryOut <I64> {x} {y} v{zero}"));
                self.assign("I64", &format!("AddCarry <I64> {x} {y} v{zero}"));
                self.statement();
                self.assign("I64", &format!("AddCarry <I64> {z} {y} v{carry}"));
            }
            10 => {
                let less = self.add(&format!("ULt <Bool> {x} {y}"));
                writeln!(self.text, "  CheckBounds [0] v{less} {x} {y} v{memory}").unwrap();
                self.assign("I64", &format!("Select <I64> v{less} {z} {x}"));
            }
            11 => drop(self.write(&format!("Move <Mem> {{4000/8}} {p} {q}"))),
            12 => drop(self.write(&format!("AtomicCas <Mem> [8] {p} {x} {y}"))),
            _ => {
                let (to, from) = (self.variable("I64"), self.variable("I64"));
                self.state.swap(to, from);
            }
        }
    }
}

fn random_function(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let (blocks, variables) = (random.usize(2..9), random.usize(4..70));
    let succs = |block: usize| match block {
        0 => vec![1],
        _ if block == blocks - 1 => vec![],
        _ => [block + 1, random.usize(1..blocks)][..random.usize(1..3)].to_vec(),
    };
    let succs: Vec<Vec<usize>> = (0..blocks).map(succs).collect();
    let types = || (0..variables).map(|index| TYPES[index % 4]);
    let phi = |block: usize, variable: usize| block * (variables + 1) + variable;
    let mut generator = Generator { random, next: phi(blocks, 0), text: String::new(), state: Vec::new() };
    let (mut bodies, mut ends) = (Vec::new(), Vec::new());
    for (block, succs) in succs.iter().enumerate() {
        generator.state = (0..=variables).map(|variable| phi(block, variable)).collect();
        (0..generator.random.usize(..12)).for_each(|_| generator.statement());
        let terminator = match succs[..] {
            [next] => format!("Jump -> b{next}"),
            [first, second] => {
                let (x, y) = (generator.value("I64"), generator.value("I64"));
                format!("If v{} -> b{first} b{second}", generator.add(&format!("SLt <Bool> {x} {y}")))
            }
            _ => generator.state.iter().fold("Return".to_owned(), |text, value| format!("{text} v{value}")),
        };
        bodies.push(format!("{}  {terminator}\n", std::mem::take(&mut generator.text)));
        ends.push(generator.state.clone());
    }

    let list = types().collect::<Vec<_>>().join(", ");
    let mut text = format!("func \"f\" ({list}) ({list})\nb0:\n  v{variables} = EntryMemory <Mem>\n");
    types().enumerate().for_each(|(index, ty)| writeln!(text, "  v{index} = Arg <{ty}> [{index}]").unwrap());
    text += &bodies[0];
    for (block, body) in bodies.iter().enumerate().skip(1) {
        let edges = |pred: usize| succs[pred].iter().filter(move |&&succ| succ == block).map(move |_| pred);
        let preds: Vec<usize> = (0..blocks).flat_map(edges).collect();
        text += &preds.iter().fold(format!("b{block}: <-"), |text, pred| format!("{text} b{pred}"));
        for (variable, ty) in types().chain(["Mem"]).enumerate() {
            let head = format!("\n  v{} = Phi <{ty}>", phi(block, variable));
            text += &preds.iter().fold(head, |text, &pred| format!("{text} v{}", ends[pred][variable]));
        }
        write!(text, "\n{body}").unwrap();
    }
    text
}

#[test]
fn random_functions_pass_the_checker() {
    for compiler in [1, 3].map(Compiler::new) {
        for seed in 0..1500 {
            let text = random_function(seed);
            let code = compiler.try_compile(&text).unwrap_or_else(|fault| panic!("seed {seed}: {fault}\n{text}"));
            assert!(code.bytes.contains(&0xc3));
        }
    }
}
