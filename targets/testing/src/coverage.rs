//! Tests selection rules by running what they make, and tells which no such test reaches.
//!
//! Functions are drawn from the rules' own patterns, from `shapes.rules` and at random. Those in which a rule fires
//! that still lacks examples are kept, and run.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use ingot_ssa::{OpTable, RuleName, RuleSet, Vocabulary, verify};
use ingot_targets::{Family, Options, Selector, select};

use crate::generate::{Case, Patterns, number, vector_operations};
use crate::program::compile;
use crate::run::{check, could_be_lowered};

/// How many functions each rule should be run in.
const EXAMPLES: u32 = 6;
/// How often each pattern is tried until its rule has fired, and each of `shapes.rules` in any case.
const TRIES: usize = 6;
const TRIES_OF_SHAPE: usize = 16;
/// The search ends after this many rounds, or once every rule has fired.
const MOST_ROUNDS: usize = 12;
const RANDOM_PER_ROUND: u32 = 600;

const SHAPES: &str = "shapes.rules";
const EDGE_INPUTS: [[i64; 3]; 6] =
    [[0, 0, 0], [1, 1, 1], [-1, -1, -1], [1, 2, 3], [i64::MIN, -1, i64::MAX], [0x8000_8080, 0x7fff_7f7f, 64]];

/// How many functions each selection rule has been run in.
#[derive(Default)]
pub struct RuleCoverage {
    examples: BTreeMap<RuleName, u32>,
    /// Those that fired in a function with an optional instruction, which an emulator may lack.
    compiled: BTreeSet<RuleName>,
}

/// How far the tests got with one rule.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Tested {
    Never,
    /// It fired, and the function was encoded, but cannot run here.
    Compiled,
    Run,
}

struct Search<'a> {
    coverage: &'a mut RuleCoverage,
    family: &'static Family,
    level: usize,
    selector: Selector,
    inputs: Vec<[i64; 3]>,
    kept: Vec<Case>,
}

impl RuleCoverage {
    /// Runs the rules of each variant of the family, and panics if any gives a wrong result. `INGOT_SEED` picks
    /// other functions.
    pub fn run(&mut self, family: &'static Family) {
        let as_rule = |line: &str| format!("{line}{}\n", if line.starts_with('(') { " => (Const)" } else { "" });
        let shapes: String = include_str!("shapes.rules").lines().map(as_rule).collect();
        let shapes = RuleSet::load(SHAPES, &shapes, &Vocabulary::new(OpTable::GENERIC));
        let shapes = shapes.unwrap_or_else(|error| panic!("{error}"));
        let mut random = Rng::with_seed(std::env::var("INGOT_SEED").map_or(1, |seed| seed.parse().unwrap()));
        let mut searched = BTreeSet::new();
        let mut vector_units = BTreeSet::new();
        for (level, variant) in family.variants.iter().enumerate() {
            let target = variant.back_end;
            let files = [&[target.rules()], target.shared_rules()].concat();
            let rules =
                RuleSet::load_all(&files, &Selector::vocabulary(target)).unwrap_or_else(|error| panic!("{error}"));
            if target.vector_unit().is_some_and(|unit| vector_units.insert(vector_operations(unit))) {
                self.run_vectors(family, level, &rules);
            }
            // A variant without a rule of its own would mostly repeat another's functions.
            if rules.names().filter(|&name| searched.insert(name)).count() == 0 {
                continue;
            }
            rules.names().for_each(|name| _ = self.examples.entry(name).or_default());
            let inputs = (0..10).map(|_| [(); 3].map(|()| number(&mut random))).chain(EDGE_INPUTS).collect();
            let selector = Selector::with_rules(target, rules.clone());
            let mut search = Search { coverage: self, family, level, selector, inputs, kept: Vec::new() };
            search.run(&rules, &Patterns::of(&[rules.clone(), shapes.clone()], &mut random), &mut random);
            check(family, level, &search.kept, &search.inputs);
        }
    }

    /// Runs every vector operation that the variant has.
    fn run_vectors(&mut self, family: &'static Family, level: usize, rules: &RuleSet) {
        let (target, mut random) = (family.variants[level].back_end, Rng::with_seed(level as u64));
        let cases = target.vector_unit().map(|unit| Case::of_vectors(unit, &mut random)).unwrap_or_default();
        let selector = Selector::with_rules(target, rules.clone());
        let inputs: Vec<_> = (0..6).map(|_| [(); 3].map(|()| number(&mut random))).chain(EDGE_INPUTS).collect();
        for case in &cases {
            let describe = || ingot_ssa::print(&case.function, OpTable::GENERIC);
            verify(&case.function, OpTable::GENERIC).unwrap_or_else(|error| panic!("{error}\n{}", describe()));
            assert!(inputs.iter().all(|&input| case.expected(input, family).is_some()), "undefined:\n{}", describe());
            let selected = select(case.function.clone(), &selector, &Options { verify: false, poll: &|| {} });
            for &(_, name) in &selected.unwrap_or_else(|fault| panic!("{fault}\n{}", describe())).function().fired {
                // The scalar rules are to get their examples from the search.
                *self.examples.entry(name).or_default() += u32::from(name.file != target.rules().0);
            }
        }
        check(family, level, &cases, &inputs);
    }

    /// Each rule of the families run so far.
    pub fn rules(&self) -> impl Iterator<Item = (RuleName, Tested)> {
        self.examples.keys().map(|&name| (name, self.tested(name)))
    }

    fn tested(&self, name: RuleName) -> Tested {
        match self.examples[&name] {
            0 if self.compiled.contains(&name) => Tested::Compiled,
            0 => Tested::Never,
            _ => Tested::Run,
        }
    }
}

impl Search<'_> {
    fn run(&mut self, rules: &RuleSet, patterns: &Patterns, random: &mut Rng) {
        // Shared rules that this target's own hide are for other targets to reach.
        let own_file = self.family.variants[self.level].back_end.rules().0;
        let mut waiting: Vec<(usize, RuleName)> = patterns.names().into_iter().enumerate().collect();
        for round in 0..MOST_ROUNDS {
            waiting.retain(|&(pattern, name)| {
                let tries = if name.file == SHAPES { TRIES_OF_SHAPE } else { TRIES };
                !(0..tries).any(|_| {
                    let case = Case::shaped(&self.next_name(), patterns, pattern, random);
                    case.is_some_and(|case| self.consider(case, Some(name)))
                })
            });
            for _ in 0..RANDOM_PER_ROUND {
                self.consider(Case::random(self.kept.len() as u32, random), None);
                self.consider(Case::with_accesses(&self.next_name(), random), None);
            }
            let is_idle =
                |name: RuleName| self.coverage.tested(name) == Tested::Never && (round < 2 || name.file == own_file);
            if !rules.names().any(is_idle) {
                break;
            }
        }
    }

    fn next_name(&self) -> String {
        format!("main.f{}", self.kept.len())
    }

    /// Keeps the case if it fires the rule that it was made for, and says so; or if it fires one that lacks examples.
    fn consider(&mut self, case: Case, aim: Option<RuleName>) -> bool {
        let variant = &self.family.variants[self.level];
        if !could_be_lowered(&case, &variant.features, true) {
            return false;
        }
        let describe = || ingot_ssa::print(&case.function, OpTable::GENERIC);
        let selected = select(case.function.clone(), &self.selector, &Options { verify: false, poll: &|| {} });
        let selected = selected.unwrap_or_else(|fault| panic!("{fault}\n{}", describe()));
        let fired: BTreeSet<RuleName> = selected.function().fired.iter().map(|&(_, name)| name).collect();
        if !could_be_lowered(&case, &variant.features, self.family.emulator().is_none()) {
            let is_new = |&name: &RuleName| self.coverage.examples[&name] == 0 && self.coverage.compiled.insert(name);
            if fired.iter().copied().filter(is_new).count() > 0 {
                compile([case.function], variant.back_end);
            }
            return false;
        }
        let is_hit = aim.is_some_and(|aim| fired.contains(&aim));
        if !is_hit && fired.iter().all(|name| self.coverage.examples[name] >= EXAMPLES) {
            return false;
        }
        let is_defined = |&&input: &&[i64; 3]| case.expected(input, self.family).is_some();
        if self.inputs.iter().filter(is_defined).nth(self.inputs.len() / 3).is_none() {
            return false;
        }
        verify(&case.function, OpTable::GENERIC).unwrap_or_else(|error| panic!("{error}\n{}", describe()));
        fired.into_iter().for_each(|name| *self.coverage.examples.entry(name).or_default() += 1);
        self.kept.push(case);
        is_hit
    }
}
