//! Expands the grammar at random into the body of one case.
//!
//! Each case uses a few integer types and a random share of the grammar, so that its parts meet each other often.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;

use crate::case::{Body, Part, Variable};
use crate::grammar::{Alternative, section};
use crate::initialization;
use crate::source::OWN;

const INTEGERS: [&str; 10] = ["int8", "int16", "int32", "int64", "int", "uint8", "uint16", "uint32", "uint64", "uint"];
const FLOATS: [&str; 2] = ["float32", "float64"];
const MAX_BLOCK_DEPTH: u32 = 3;

/// A type as the grammar writes it, such as `[]T`, and what `T` is.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Type {
    pattern: String,
    elem: &'static str,
}

impl Type {
    fn spelling(&self) -> String {
        self.pattern.replace('T', self.elem)
    }

    fn section(&self) -> &str {
        match self.pattern.as_str() {
            "T" if FLOATS.contains(&self.elem) => "float",
            "T" => "integer",
            pattern => pattern,
        }
    }
}

/// What the holes of one line refer to.
struct Bindings<'a> {
    own: &'static str,
    integer: &'static str,
    float: &'static str,
    id: usize,
    it: &'a str,
}

impl Bindings<'_> {
    fn resolve(&self, written: &str) -> Type {
        let plain = INTEGERS.iter().chain(&FLOATS).find(|&&name| name == written);
        let letters = [('T', self.own), ('J', self.integer), ('F', self.float)];
        match (plain, letters.into_iter().find(|(letter, _)| written.contains(*letter))) {
            (Some(elem), _) => Type { pattern: "T".into(), elem },
            (_, Some((letter, elem))) => Type { pattern: written.replace(letter, "T"), elem },
            _ => Type { pattern: written.into(), elem: "int" },
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Context {
    block_depth: u32,
    /// How many more levels an expression may have.
    fuel: u32,
    in_loop: bool,
    may_panic: bool,
}

struct Generator {
    random: Rng,
    integers: Vec<&'static str>,
    variables_per_type: usize,
    expression_depth: u32,
    /// The chance, in percent, that a line of the grammar is in use; and the lines decided so far.
    share: u32,
    in_use: BTreeMap<usize, bool>,
    /// The chance, in percent, that a variable is one of the package; and the variables decided so far.
    global_share: u32,
    is_global: BTreeMap<String, bool>,
    variables: BTreeMap<String, Type>,
    text: String,
    parts: Vec<Part>,
}

pub(crate) fn body(seed: u64) -> Body {
    let mut random = Rng::with_seed(seed);
    let mut generator = Generator {
        integers: (0..random.usize(1..4)).map(|_| INTEGERS[random.usize(..INTEGERS.len())]).collect(),
        variables_per_type: [1, 2, 3, 12][random.usize(..4)],
        expression_depth: random.u32(1..4),
        share: [15, 30, 60][random.usize(..3)],
        in_use: BTreeMap::new(),
        global_share: [0, 0, 20, 60][random.usize(..4)],
        is_global: BTreeMap::new(),
        variables: BTreeMap::new(),
        text: String::new(),
        parts: Vec::new(),
        random,
    };
    let context = Context { may_panic: generator.random.u8(..8) == 0, ..Context::default() };
    for _ in 0..generator.random.usize(3..14) {
        generator.statement(context);
    }
    if generator.random.u8(..4) == 0 {
        let statement = initialization::statement(&mut generator.random, generator.parts.len());
        generator.part(String::new(), |generator| generator.text += &statement);
        generator.text.push('\n');
    }
    generator.finish()
}

impl Generator {
    fn finish(mut self) -> Body {
        let mut variables = Vec::new();
        for (name, ty) in std::mem::take(&mut self.variables) {
            self.part(String::new(), |generator| {
                generator.expand(&format!("last {}", ty.section()), ty.elem, &name, Context::default())
            });
            self.text.push('\n');
            let start = self.text.len();
            self.expand(&format!("first {}", ty.section()), ty.elem, &name, Context { fuel: 1, ..Context::default() });
            variables.push(Variable { name, ty: ty.spelling(), first_value: self.text.split_off(start) });
        }
        Body { text: self.text, parts: self.parts, variables }
    }

    /// Marks what `write` adds as replaceable by `stand_in`.
    fn part(&mut self, stand_in: String, write: impl FnOnce(&mut Self)) {
        let index = self.parts.len();
        self.parts.push(Part { range: self.text.len()..0, stand_in });
        write(self);
        self.parts[index].range.end = self.text.len();
    }

    fn statement(&mut self, context: Context) {
        let section = if context.in_loop && self.random.u8(..8) == 0 { "jump" } else { "statement" };
        let (own, context) = (self.integer_type(), Context { fuel: self.expression_depth + 1, ..context });
        self.part(String::new(), |generator| generator.expand(section, own, "", context));
        self.text.push('\n');
    }

    fn integer_type(&mut self) -> &'static str {
        let choices = if self.random.u8(..12) == 0 { &INTEGERS[..] } else { &self.integers };
        choices[self.random.usize(..choices.len())]
    }

    fn choose(&mut self, alternatives: &'static [Alternative], context: Context) -> &'static Alternative {
        let (mut chosen, mut total) = (&alternatives[0], alternatives[0].weight);
        for alternative in alternatives[1..].iter().filter(|_| context.fuel > 0) {
            let nests = || {
                ["`block`", "`loop`", "`closure`", "`guarded`"].iter().any(|hole| alternative.template.contains(hole))
            };
            let in_use = *self
                .in_use
                .entry(alternative.id)
                .or_insert_with(|| self.random.u32(..100) < self.share + 4 * alternative.weight);
            if in_use
                && !(if context.may_panic { alternative.forbids_panics } else { alternative.can_panic })
                && (context.block_depth < MAX_BLOCK_DEPTH || !nests())
            {
                total += alternative.weight;
                if self.random.u32(..total) < alternative.weight {
                    chosen = alternative;
                }
            }
        }
        chosen
    }

    fn expand(&mut self, name: &str, own: &'static str, it: &str, context: Context) {
        let alternative = self.choose(section(name), context);
        let (integer, float) = (self.integer_type(), FLOATS[self.random.usize(..FLOATS.len())]);
        let bindings = Bindings { own, integer, float, id: self.parts.len(), it };
        let mut filled: Vec<Range<usize>> = Vec::new();
        for (index, piece) in alternative.template.split('`').enumerate() {
            let start = self.text.len();
            if index % 2 == 0 {
                self.text.push_str(piece);
            } else if let Some(number) = piece.strip_prefix("again ").and_then(|it| it.parse::<usize>().ok()) {
                self.text.extend_from_within(filled[number - 1].clone());
            } else {
                self.fill(piece, &bindings, Context { fuel: context.fuel.saturating_sub(1), ..context });
                filled.push(start..self.text.len());
            }
        }
    }

    fn fill(&mut self, hole: &str, bindings: &Bindings, context: Context) {
        let text = match hole.split_once(' ').unwrap_or((hole, "")) {
            ("id", _) => bindings.id.to_string(),
            ("it", _) => bindings.it.into(),
            ("any", words) if !words.is_empty() => {
                self.random.choice(words.split(' ').collect::<Vec<_>>()).unwrap_or_default().into()
            }
            ("below", limit) => self.random.u32(..limit.parse().unwrap_or(1)).to_string(),
            ("name", ty) => bindings.resolve(ty).spelling(),
            ("var", ty) => self.variable(bindings.resolve(ty)),
            ("const", ty) => self.constant(bindings.resolve(ty).elem),
            ("idiom", _) => return self.idiom(bindings.own, context),
            ("block", _) => return self.block(context),
            ("loop", _) => return self.block(Context { in_loop: true, ..context }),
            ("closure", _) => return self.block(Context { in_loop: false, ..context }),
            ("guarded", _) => return self.block(Context { in_loop: false, may_panic: true, ..context }),
            ("place", ty) => return self.expression("place ", bindings.resolve(ty), context),
            (ty, _) => return self.expression("", bindings.resolve(ty), context),
        };
        self.text.push_str(&text);
    }

    fn idiom(&mut self, own: &'static str, context: Context) {
        self.expand("idiom", own, "", Context { fuel: context.fuel + 1, ..context });
    }

    fn block(&mut self, context: Context) {
        for _ in 0..self.random.usize(1..4) {
            self.statement(Context { block_depth: context.block_depth + 1, ..context });
        }
    }

    fn expression(&mut self, prefix: &str, ty: Type, mut context: Context) {
        if self.random.u8(..6) == 0 {
            context.fuel = 0;
        }
        let stand_in = self.variable(ty.clone());
        self.part(stand_in, |generator| generator.expand(&format!("{prefix}{}", ty.section()), ty.elem, "", context));
    }

    fn variable(&mut self, ty: Type) -> String {
        let stem = ty.spelling().replace("[]", "slice_").replace("[4]", "array_").replace('*', "to_");
        let words: Vec<&str> =
            stem.split(|char: char| !char.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let count = if ty.pattern == "T" { self.variables_per_type } else { self.variables_per_type.min(2) };
        let mut name = format!("{}_{}", char::from(b'a' + self.random.usize(..count) as u8), words.join("_"));
        if *self.is_global.entry(name.clone()).or_insert_with(|| self.random.u32(..100) < self.global_share) {
            name += OWN;
        }
        self.variables.insert(name.clone(), ty);
        name
    }

    /// Mostly values at which instruction selection changes its mind.
    fn constant(&mut self, ty: &str) -> String {
        if FLOATS.contains(&ty) {
            let values = ["1", "-1", "2", "0.5", "0.1", "3", "-2.5", "1e10", "1e-30", "16777217"];
            return format!("{ty}({})", values[self.random.usize(..values.len())]);
        }
        let width: u32 = ty.trim_start_matches(char::is_alphabetic).parse().unwrap_or(64);
        let power = 1u64 << self.random.u32(..width);
        let magnitude = match self.random.u8(..8) {
            0 | 1 => self.random.u64(..10),
            2 => power,
            3 => power - 1,
            4 => power + 1,
            5 => (1 << (width - 1)) - self.random.u64(..2),
            6 => (power - 1) << self.random.u32(..width),
            _ => self.random.u64(..) >> self.random.u32(..64),
        };
        let bits = (if self.random.u8(..4) == 0 { magnitude.wrapping_neg() } else { magnitude }) << (64 - width);
        if ty.starts_with('u') {
            format!("{ty}({})", bits >> (64 - width))
        } else {
            format!("{ty}({})", bits as i64 >> (64 - width))
        }
    }
}
