//! Random loops of the kinds that a compiler may vectorize. `loops.go` runs each on many slices.
//!
//! Results are fully defined, but for which NaN a float is. So no NaN that arithmetic made is looked at as bits.

use std::ops::Range;

use fastrand::Rng;

const INTEGERS: [&str; 8] = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"];
const FLOATS: [&str; 2] = ["float32", "float64"];
const COMPARISONS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];

/// A `main` package that prints, on standard error, each case's index and a hash of its results.
pub fn loop_program(seeds: Range<u64>) -> String {
    let cases: String = seeds.clone().map(|seed| format!("\tprepare(loop{seed}),\n")).collect();
    let functions: String = seeds.map(loop_function).collect();
    format!("{}\nvar cases = []func(*bench){{\n{cases}}}\n{functions}", include_str!("loops.go"))
}

/// The function `loop{seed}`, which writes `d` and mostly reads `a` and `b`.
pub fn loop_function(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let usual = any_type(&mut random);
    let types = [(); 3].map(|()| if random.u8(..4) == 0 { any_type(&mut random) } else { usual });
    let mut writer = Writer {
        random,
        types,
        index: "i",
        strides: [1; 3],
        before: String::new(),
        body: String::new(),
        variables: 0,
        results: Vec::new(),
    };
    let (header, footer) = writer.header();
    for _ in 0..[1, 1, 1, 2, 2, 3][writer.random.usize(..6)] {
        writer.statement();
    }
    let Writer { types: [d, a, b], before, body, results, .. } = writer;
    let results: String = results.iter().map(|name| format!("\tr = mix(r, bitsOf({name}))\n")).collect();
    format!(
        "\n//go:noinline\nfunc loop{seed}(d []{d}, a []{a}, b []{b}, k int64) (r uint64) {{\n\
         {before}\t{header} {{\n{body}{footer}\t}}\n{results}\treturn r\n}}\n"
    )
}

fn any_type(random: &mut Rng) -> &'static str {
    match random.u8(..10) {
        0 | 1 => FLOATS[random.usize(..2)],
        2 | 3 => "uint8",
        _ => INTEGERS[random.usize(..8)],
    }
}

fn is_float(ty: &str) -> bool {
    FLOATS.contains(&ty)
}

fn bits_of(ty: &str) -> u32 {
    ty.trim_start_matches(char::is_alphabetic).parse().expect("a type's name ends in its size")
}

fn range_of(ty: &str) -> (i128, i128) {
    let count = 1 << bits_of(ty);
    if ty.starts_with('u') { (0, count - 1) } else { (-count / 2, count / 2 - 1) }
}

fn convert(text: &str, from: &str, to: &str) -> String {
    match (from, to) {
        _ if from == to => text.into(),
        // Out of range, only these two are the machine's own conversions.
        _ if is_float(from) && !is_float(to) => format!("{to}(int{}({text}))", bits_of(to).max(32)),
        _ => format!("{to}({text})"),
    }
}

struct Writer {
    random: Rng,
    /// Those of the elements of `d`, `a` and `b`.
    types: [&'static str; 3],
    /// What stands for the trip's element.
    index: &'static str,
    /// How many elements of `d`, `a` and `b` a trip takes.
    strides: [usize; 3],
    before: String,
    body: String,
    variables: u32,
    results: Vec<String>,
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.random.u8(..count) == 0
    }

    fn line(&mut self, text: String) {
        self.body += &format!("\t\t{text}\n");
    }

    /// What opens the loop, and what ends its body.
    fn header(&mut self) -> (String, &'static str) {
        if self.one_in(4) {
            self.before += "\td, b = d[:len(a)], b[:len(a)]\n";
        }
        let header = match self.random.u8(..16) {
            0 => "for i := 1; i < len(a)-1; i++",
            1 | 2 => "for i := len(a) - 1; i >= 0; i--",
            3 => "for i := int(k & 3); i != len(a)+3; i++",
            4 => "for i := int32(0); i <= int32(len(a))-1; i++",
            5 => "for i := uint32(len(a)); i-1 < uint32(len(a)); i--",
            6 => {
                self.index = "0";
                let header = "for i := 0; len(a) > 0 && len(b) > 0; i++";
                return (header.into(), "\t\td, a, b = d[1:], a[1:], b[1:]\n\t\t_ = i\n");
            }
            7 => "for i, j := uint8(k), 0; j < len(a)/2; i, j = i+1, j+1",
            8 => {
                self.before += "\tif len(a) < 100 {\n\t\treturn 0\n\t}\n";
                return (
                    format!("for i := range (*[{}]{})(a)", self.pick(&[16, 40, 100]), self.types[1]),
                    "\t\t_ = i\n",
                );
            }
            9 if self.types[1] == "uint8" => {
                self.before += "\tvar runes int32\n";
                self.results.push("runes".into());
                return ("for i, c := range string(a)".into(), "\t\trunes += c\n\t\t_ = i\n");
            }
            11 | 12 => {
                self.strides = self.types.map(|ty| self.pick(&[1, 2, 2, 4, 8]).min(64 / bits_of(ty) as usize));
                let [d, a, b] = self.strides;
                let count = format!("min(len(d)/{d}, (len(a)+{})/{a}, len(b)/{b})", self.random.usize(..a));
                let header = if self.one_in(5) {
                    format!("for i := {count} - 1; i >= 0; i--")
                } else {
                    format!("for i := range {count}")
                };
                return (header, "\t\t_ = i\n");
            }
            10 => "for i := 0; i+2 <= len(b) && i < len(a); i++",
            _ => "for i := range a",
        };
        if header.contains("uint32") {
            self.index = "i-1";
        }
        (header.into(), "\t\t_ = i\n")
    }

    /// Its text and its type.
    fn element(&mut self, slice: usize) -> (String, &'static str) {
        let (name, index) = (["d", "a", "b"][slice], self.index);
        let stride = self.strides[slice];
        let index = match self.random.u8(..60) {
            _ if stride > 1 => format!("{stride}*i+{}", self.random.usize(..stride)),
            0 => format!("{index}+1"),
            1 => format!("{index}+{}", self.pick(&[2, 4, 8, 16, 17, 32])),
            2 if index != "0" => format!("{index}-1"),
            3 | 4 => format!("len({name})-1-int({index})"),
            5 => self.pick(&["0", "k&15"]).into(),
            _ => index.into(),
        };
        (format!("{name}[{index}]"), self.types[slice])
    }

    fn constant(&mut self, ty: &str) -> String {
        if is_float(ty) {
            return self.pick(&["0", "1", "0.5", "3", "100", "1e30", "(-2.5)"]).into();
        }
        let (low, high) = range_of(ty);
        let edges = [0, 1, 2, 3, 7, 32, 100, 127, 128, 255, 256, 32767, 65535, -1, -128, -32768, low, high, high / 3];
        format!("({})", self.pick(&edges).clamp(low, high))
    }

    fn operand(&mut self, ty: &'static str, depth: u32) -> String {
        if self.one_in(3) { self.constant(ty) } else { self.value(ty, depth) }
    }

    /// Never a constant.
    fn value(&mut self, ty: &'static str, depth: u32) -> String {
        if depth == 0 || self.one_in(6) {
            let (text, from) = match self.random.u8(..20) {
                0 | 1 => ("k".into(), "int64"),
                2 => ("int32(i)".into(), "int32"),
                3 | 4 => self.element(0),
                5..13 => self.element(1),
                _ => self.element(2),
            };
            return convert(&text, from, ty);
        }
        let depth = depth - 1;
        match self.random.u8(..12) {
            0 | 1 => {
                let other = any_type(&mut self.random);
                convert(&self.value(other, depth + 1), other, ty)
            }
            2 => format!("{}({}, {})", self.pick(&["min", "max"]), self.value(ty, depth), self.operand(ty, depth)),
            3 | 4 => self.choice(ty, depth),
            _ if is_float(ty) => self.float(ty, depth),
            _ => self.integer(ty, depth),
        }
    }

    fn float(&mut self, ty: &'static str, depth: u32) -> String {
        let x = self.value(ty, depth);
        match self.random.u8(..8) {
            0 => format!("(-{x})"),
            1 => format!(
                "{ty}(math.{}(float64({x})))",
                self.pick(&["Abs", "Sqrt", "Floor", "Ceil", "Trunc", "RoundToEven"])
            ),
            2 => format!("({x} / {})", self.value(ty, depth)),
            // The conversion keeps a product from being fused.
            _ => format!("{ty}({x} {} {})", self.pick(&["+", "-", "*"]), self.operand(ty, depth)),
        }
    }

    fn integer(&mut self, ty: &'static str, depth: u32) -> String {
        let (x, bits) = (self.value(ty, depth), bits_of(ty));
        match self.random.u8(..16) {
            0 => format!("({}{x})", self.pick(&["-", "^"])),
            1 | 2 => format!("({x} {} {})", self.pick(&["<<", ">>", ">>"]), self.random.u32(..bits)),
            3 => format!("({x} {} {})", self.pick(&["<<", ">>"]), self.pick(&["(k & 7)", "(k & 127)"])),
            4 => format!("({x} {} {})", self.pick(&["/", "%"]), self.pick(&[2, 3, 7, 10, 16])),
            5 => format!("{ty}(bits.OnesCount{bits}(uint{bits}({x})))"),
            6 if bits > 8 && self.one_in(2) => format!("{ty}(bits.ReverseBytes{bits}(uint{bits}({x})))"),
            6 => format!("{ty}(bits.RotateLeft{bits}(uint{bits}({x}), {}))", self.random.i32(-9..9)),
            7 | 8 if bits < 64 => self.saturated(ty, x, depth),
            _ => format!(
                "({x} {} {})",
                self.pick(&["+", "+", "-", "*", "*", "&", "|", "^", "&^"]),
                self.operand(ty, depth)
            ),
        }
    }

    /// Arithmetic in a wider type, held within limits that are mostly those of `ty`.
    fn saturated(&mut self, ty: &'static str, x: String, depth: u32) -> String {
        let wide = if bits_of(ty) < 32 { self.pick(&["int32", "int64", "int64"]) } else { "int64" };
        let (low, high) = range_of(ty);
        let (low, high) = (low + i128::from(self.one_in(8)), high - i128::from(self.one_in(8)));
        let wide = if low >= 0 && self.one_in(4) { "uint64" } else { wide };
        let sum = format!("{wide}({x}) {} {wide}({})", self.pick(&["+", "+", "-", "*"]), self.value(ty, depth));
        match self.random.u8(..6) {
            4 | 5 => {
                format!("{ty}(({sum}) {} {})", self.pick(&["/", "/", "%"]), self.pick(&[3, 5, 7, 14, 100, 255, 1000]))
            }
            0 => format!("{ty}(min({sum}, {high}))"),
            1 => format!("{ty}(max(min({sum}, {high}), {low}))"),
            2 => format!("{ty}(({sum} + 1) >> {})", self.random.u32(1..9)),
            _ => {
                let name = self.name("t");
                self.line(format!("{name} := {sum}"));
                self.line(format!(
                    "if {name} > {high} {{ {name} = {high} }} else if {name} < {low} {{ {name} = {low} }}"
                ));
                format!("{ty}({name})")
            }
        }
    }

    fn name(&mut self, stem: &str) -> String {
        self.variables += 1;
        format!("{stem}{}", self.variables)
    }

    fn choice(&mut self, ty: &'static str, depth: u32) -> String {
        let (name, first, condition) = (self.name("t"), self.value(ty, depth), self.condition(depth));
        self.line(format!("{name} := {first}"));
        let change = |this: &mut Self| {
            let operator = if is_float(ty) { "=" } else { this.pick(&["=", "=", "+=", "-=", "^="]) };
            format!("{{ {name} {operator} {} }}", this.operand(ty, depth))
        };
        let mut text = format!("if {condition} {}", change(self));
        if self.one_in(3) {
            text += &format!(" else if {name} {} {} {}", self.pick(&COMPARISONS), self.operand(ty, 0), change(self));
        }
        self.line(text);
        name
    }

    fn condition(&mut self, depth: u32) -> String {
        let ty = if self.one_in(6) { any_type(&mut self.random) } else { self.types[1] };
        let (x, comparison) = (self.value(ty, depth), self.pick(&COMPARISONS));
        match self.random.u8(..10) {
            0 => format!("{x} {comparison} {} {} {}", self.constant(ty), self.pick(&["&&", "||"]), self.condition(0)),
            1 => format!("{x} >= {} && {x} <= {}", self.constant(ty), self.constant(ty)),
            2 => format!("{x} {comparison} {} || k&1 == 0", self.constant(ty)),
            3..7 => format!("{x} {comparison} {}", self.constant(ty)),
            _ => format!("{x} {comparison} {}", self.value(ty, depth)),
        }
    }

    fn statement(&mut self) {
        let depth = self.random.u32(..4).min(2);
        let text = match self.random.u8(..18) {
            0..6 if self.strides[0] > 1 => {
                let stride = self.strides[0];
                let mut fields: Vec<usize> = (usize::from(self.one_in(8))..stride).collect();
                self.random.shuffle(&mut fields);
                let stores = fields
                    .iter()
                    .map(|field| format!("d[{stride}*i+{field}] = {}", self.value(self.types[0], depth.min(1))));
                stores.collect::<Vec<_>>().join("; ")
            }
            16 => {
                let ((place, ty), condition) = (self.element(0), self.condition(0));
                let first = format!("if {condition} {{ {place} = {} }}", self.operand(ty, depth));
                if self.one_in(3) { format!("{first} else if {} {{ {place} = 1 }}", self.condition(0)) } else { first }
            }
            0..6 => {
                let slice = if self.one_in(8) { 2 } else { 0 };
                let (place, ty) = self.element(slice);
                format!("{place} = {}", self.value(ty, depth))
            }
            6 => {
                let ((place, ty), condition) = (self.element(0), self.condition(0));
                let (first, second) = (self.operand(ty, depth), self.operand(ty, 0));
                let other = if self.one_in(5) { String::new() } else { format!("{place} = {second}") };
                format!("if {condition} {{ {place} = {first} }} else {{ _ = {ty}({second}); {other} }}")
            }
            7..10 => {
                let action = self.pick(&[
                    "return mix(r, uint64(i))",
                    "r = uint64(i); break",
                    "r = uint64(i); break",
                    "continue",
                ]);
                let action = if self.index == "0" { "return uint64(len(a))" } else { action };
                format!("if {} {{ {action} }}", self.condition(depth.min(1)))
            }
            _ => self.reduction(depth),
        };
        self.line(text);
    }

    fn reduction(&mut self, depth: u32) -> String {
        let ty = if self.one_in(2) { self.types[1] } else { self.pick(&INTEGERS) };
        let (name, share) = (self.name("total"), self.value(ty, depth));
        let shift = self.pick(&[0, 40, 60]);
        self.before += &format!("\t{name} := {ty}(k >> {shift})\n");
        self.results.push(name.clone());
        let update = match self.random.u8(..12) {
            0 | 1 => format!("{name} = {}({name}, {share})", self.pick(&["min", "max"])),
            2 => {
                let more = self.pick(&["", "; r = uint64(i)", "; r += uint64(i) * uint64(i) / 3"]);
                format!("if v := {share}; v {} {name} {{ {name} = v{more} }}", self.pick(&COMPARISONS[2..]))
            }
            _ if is_float(ty) => format!("{name} = max({share}, {name})"),
            3 | 4 => format!("{name} {}= {share}", self.pick(&["&", "|", "^", "*"])),
            5 | 6 => format!("if {} {{ {name}++ }} else if k == 7 {{ {name} -= {share} }}", self.condition(0)),
            7 => {
                let (flag, start) = (self.name("flag"), self.random.bool());
                self.before += &format!("\t{flag} := {start}\n");
                self.results.push(format!("number({flag})"));
                format!("if {} {{ {flag} = {} }}; _ = {share}", self.condition(0), !start)
            }
            8 => format!("if {} {{ {name}{} }}; _ = {share}", self.condition(0), self.pick(&["++", "++", "--"])),
            _ => format!("{name} {}= {share}", self.pick(&["+", "+", "+", "-"])),
        };
        if self.one_in(5) { format!("if {} {{ {update} }}", self.condition(0)) } else { update }
    }
}
