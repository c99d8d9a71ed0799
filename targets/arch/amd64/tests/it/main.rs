//! Tests of the shared back end and of the amd64 target, from SSA text.

mod allocation;
mod frames;
mod selection;

use ingot_ssa::{Function, OpTable, parse, verify};
use ingot_targets::{Code, Fault, Options, Selector, encode, select};

struct Compiler {
    level: u8,
    selector: Selector,
}

impl Compiler {
    fn new(level: u8) -> Self {
        let target = ingot_amd64::target(level);
        Self { level, selector: Selector::new(target, target.rules().1).unwrap_or_else(|error| panic!("{error}")) }
    }

    /// Verifies the function and checks its allocation too.
    fn try_compile(&self, text: &str) -> Result<Code, Fault> {
        let func = parse(text, OpTable::GENERIC).unwrap_or_else(|error| panic!("{error}\n{text}"));
        verify(&func, OpTable::GENERIC).unwrap_or_else(|error| panic!("{error}\n{text}"));
        self.compile_function(func)
    }

    fn compile_function(&self, func: Function) -> Result<Code, Fault> {
        let options = Options { verify: true, poll: &|| {} };
        encode(&select(func, &self.selector, &options)?, ingot_amd64::target(self.level), &options)
    }
}

fn compile(text: &str) -> Code {
    Compiler::new(1).try_compile(text).unwrap()
}

fn listing(code: &Code) -> String {
    code.instructions(ingot_amd64::target(1)).iter().map(|line| format!("{}\n", line.text)).collect()
}
