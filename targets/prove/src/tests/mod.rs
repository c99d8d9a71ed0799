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
use crate::{Prover, Subject, Verdict};

static PROVER: LazyLock<Prover> = LazyLock::new(|| Prover::new(Some(solver())));
static SOLVERS: LazyLock<Solvers> = LazyLock::new(|| Solvers::new(Some(solver())));

const SETS: [&str; 8] = ["generic", "amd64/v3", "arm64", "riscv64/rva22u64", "loong64", "mips64", "ppc64le/power10", "s390x"];

fn solver() -> std::path::PathBuf {
    find_program("z3").expect("z3 is on PATH")
}

/// `set` is `generic` or a target. `edit` gives the text of each built-in file, and `extra` goes before them.
fn subject(set: &str, edit: &dyn Fn(&str, &str) -> String, extra: &str) -> Result<Subject, String> {
    let target: Target = set.strip_prefix("generic").map_or(set, |rest| rest.strip_prefix('/').unwrap_or("amd64")).parse().unwrap();
    let (family, back_end) = (target.family(), target.parts().back_end);
    let (files, vocabulary) = match set.starts_with("generic") {
        true => (vec![("generic.rules", ingot_opt::GENERIC_RULES)], ingot_opt::vocabulary(target.parts().optimizer)),
        false => ([&[back_end.rules()], back_end.shared_rules()].concat(), Selector::vocabulary(back_end)),
    };
    let texts: Vec<String> = files.iter().map(|&(name, text)| edit(name, text)).collect();
    let edited: Vec<_> = files.iter().zip(&texts).map(|(file, text)| (file.0, text.as_str())).collect();
    let (rules, errors) = RuleSet::load_layers(&edited, &[("mine.rules", extra)], &vocabulary);
    let built_in = RuleSet::load_all(&files, &vocabulary).unwrap();
    let level = family.variants.iter().position(|variant| variant.name == target.variant()).unwrap();
    errors.first().map_or_else(|| Subject::new(rules, &built_in, vocabulary, (family, level)), |error| Err(error.to_string()))
}

fn built_in(set: &str) -> Subject {
    subject(set, &|_, text| text.into(), "").unwrap()
}

#[test]
#[ignore]
fn dbg() {
    for sets in std::env::var("SETS").unwrap().split(' ') {
    let subjects: Vec<_> = sets.split(',').map(built_in).collect();
    let refs: Vec<_> = subjects.iter().collect();
    let only = std::env::var("ONLY").unwrap_or_default();
    let (t, mut n, mut ok, mut q) = (std::time::Instant::now(), 0, 0, (0, 0.0));
    for &name in subjects[0].written() {
        let id = format!("{}:{}", name.file.trim_end_matches(".rules"), name.line);
        if !only.is_empty() && !only.split(' ').any(|it| it == id) { continue }
        let t0 = std::time::Instant::now();
        crate::dbg::S.set((0, 0.0, id.replace(':', "-")));
        let verdict = PROVER.prove(&refs, name, &|| t0.elapsed().as_secs() < std::env::var("CAP").map_or(10, |s| s.parse().unwrap()));
        let (count, secs, _) = crate::dbg::S.take();
        n += 1; q.0 += count; q.1 += secs;
        let good = matches!(verdict, Verdict::Proved { .. });
        ok += good as u32;
        if !good || t0.elapsed().as_secs_f64() > 1.0 {
            let v = match verdict { Verdict::Refuted(e) => format!("REFUTED {e} {:?}", e.confirmation), Verdict::Proved {..} => "ok".into(), v => format!("{v:?}") };
            println!("{id} {:.1}s q={count}/{secs:.1}s {v} :: {}", t0.elapsed().as_secs_f64(), name.text.chars().take(70).collect::<String>());
        }
    }
    println!("== {sets}: {ok}/{n} {:.1}s queries {q:?}", t.elapsed().as_secs_f64());
    }
}
