//! The tests need z3 and qemu on PATH.

mod definitions;
mod mutants;
mod sampling;
mod terms;
mod verdicts;

use std::sync::LazyLock;

use ingot_ssa::RuleSet;
use ingot_targets::Selector;
use ingot_toolchain::{Target, find_program};

use crate::decide::Solvers;
use crate::{Prover, Subject};

static PROVER: LazyLock<Prover> = LazyLock::new(|| Prover::new(Some(solver())));
static SOLVERS: LazyLock<Solvers> = LazyLock::new(|| Solvers::new(Some(solver())));

const SETS: [&str; 8] =
    ["generic", "amd64/v3", "arm64", "riscv64/rva22u64", "loong64", "mips64", "ppc64le/power10", "s390x"];

fn solver() -> std::path::PathBuf {
    find_program("z3").expect("z3 is on PATH")
}

/// `set` is `generic` or a target. `extra` goes before its built-in rules.
fn subject(set: &str, extra: &str) -> Result<Subject, String> {
    let target: Target =
        set.strip_prefix("generic").map_or(set, |rest| rest.strip_prefix('/').unwrap_or("amd64")).parse().unwrap();
    let (family, back_end) = (target.family(), target.parts().back_end);
    let (files, vocabulary) = match set.starts_with("generic") {
        true => (vec![("generic.rules", ingot_opt::GENERIC_RULES)], ingot_opt::vocabulary(target.parts().optimizer)),
        false => ([&[back_end.rules()], back_end.shared_rules()].concat(), Selector::vocabulary(back_end)),
    };
    let (rules, errors) = RuleSet::load_layers(&files, &[("mine.rules", extra)], &vocabulary);
    let built_in = RuleSet::load_all(&files, &vocabulary).unwrap();
    let level = family.variants.iter().position(|variant| variant.name == target.variant()).unwrap();
    errors
        .first()
        .map_or_else(|| Subject::new(rules, &built_in, vocabulary, (family, level)), |error| Err(error.to_string()))
}

fn built_in(set: &str) -> Subject {
    subject(set, "").unwrap()
}
