//! Package-level variables that depend on each other in many ways, and are declared in another order.
//!
//! Go fixes the order in which they are initialized. Initializers log their turns, so that any other order shows.

use fastrand::Rng;

use crate::source::OWN;

struct Writer<'a> {
    random: &'a mut Rng,
    /// Ends each name.
    suffix: String,
    /// Those so far. Only these are used, so there is no cycle.
    variables: Vec<String>,
    /// Of the package that is being written.
    declarations: Vec<String>,
    names: usize,
}

/// A statement that notes the variables and the log, and lifts their declarations. `id` is unique in the case.
pub(crate) fn statement(random: &mut Rng, id: usize) -> String {
    let suffix = format!("_{id}{OWN}");
    let mut writer = Writer { random, suffix, variables: Vec::new(), declarations: Vec::new(), names: 0 };
    let log = writer.name("log");
    writer.declarations.push(format!("var {log} uint64"));
    let mut text = String::new();
    for package in ["@library", "@main"] {
        for _ in 0..writer.random.usize(1..7) {
            writer.declare(&log);
        }
        let mut declarations = std::mem::take(&mut writer.declarations);
        writer.random.shuffle(&mut declarations);
        text += &format!("{package}\n{}\n@end\n", declarations.join("\n"));
    }
    text + &format!("noteAll({log}, {})", writer.variables.join(", "))
}

impl Writer<'_> {
    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}{}", self.names, self.suffix)
    }

    fn declare(&mut self, log: &str) {
        let (first, second) = (self.name("v"), self.name("v"));
        let (value, other) = (self.value(log), self.value(log));
        let earlier = self.random.choice(&self.variables).map_or(log, String::as_str);
        let (declaration, count) = match self.random.u8(..10) {
            0 => (format!("var {first}, {second} = {value}, {other}"), 2),
            1 => (format!("var {first}, {second} = {value}, {first}+1"), 2),
            2 => (format!("var {first}, {second} = {second}*3, {value}"), 2),
            // Only one is used later: gc frees the users of the two in two steps, where Go has one.
            3 => (format!("var {second}, {first} = swapped({value}, {other})"), 1),
            4 => (format!("var {first}, _ = map[int]uint64{{1: {value}}}[1]"), 1),
            5 => (format!("var _, {first} = {value}, {other}"), 1),
            // A later copy of the earlier variable must see this change.
            6 => (format!("var {first} = exchange(&{earlier}, {})", self.random.u8(..)), 1),
            7 => (format!("var {first} uint64\nfunc init() {{ {first} = {value} }}"), 1),
            _ => (format!("var {first} = {value}"), 1),
        };
        self.declarations.push(declaration);
        self.variables.extend([first, second].into_iter().take(count));
    }

    fn value(&mut self, log: &str) -> String {
        let operand = self.operand();
        self.names += 1;
        let number = self.names;
        match self.random.u8(..3) {
            0 => operand,
            1 => format!("logged(&{log}, {number}, {operand})"),
            _ => format!("logged(&{log}, {number}, {operand}+{})", self.operand()),
        }
    }

    /// A constant, or an earlier variable that may be reached through a function, a method or another variable.
    fn operand(&mut self) -> String {
        let Some(variable) = self.random.choice(&self.variables).cloned().filter(|_| self.random.u8(..4) > 0) else {
            return format!("uint64({})", self.random.u8(..));
        };
        let name = self.name("way");
        let method = format!("type {name} struct{{}}\nfunc ({name}) get() uint64 {{ return {variable} }}");
        let (declaration, operand) = match self.random.u8(..12) {
            0 => (format!("func {name}() uint64 {{ return {variable} }}"), format!("{name}()")),
            1 => (format!("func {name}[E any]() uint64 {{ return {variable} }}"), format!("{name}[int]()")),
            2 => (method, format!("({name}{{}}).get()")),
            3 => (method, format!("same({name}.get)({name}{{}})")),
            4 => (format!("var {name} = func() uint64 {{ return {variable} }}"), format!("{name}()")),
            5 => (format!("var {name} = &{variable}"), format!("(*{name})")),
            6 => (format!("var {name} = []pair[uint64]{{{{b: {variable}}}}}"), format!("{name}[0].b")),
            7 => (format!("var {name} any = {variable}"), format!("{name}.(uint64)")),
            _ => return variable,
        };
        self.declarations.push(declaration);
        operand
    }
}
