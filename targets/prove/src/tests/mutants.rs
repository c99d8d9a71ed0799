//! Breaks built-in rules, and runs each mutant that is proved all the same: the real engine rewrites instances of its
//! pattern, and the interpreter or the processor runs them before and after.

use fastrand::Rng;
use ingot_ssa::Op;

use super::sampling::{REACH, add, draw, stands_alone, variations};
use super::{PROVER, built_in, subject};
use crate::case::Case;
use crate::example::{layout, observe};
use crate::run::{Bench, Experiment, Layout};
use crate::symbolic::Choices;
use crate::{Subject, Verdict};

/// Swaps an operation, puts a number off by one, drops a condition, or swaps two names.
fn mutate(text: &str, original: &Subject, random: &mut Rng) -> Option<String> {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let starts = text.char_indices().filter(|&(at, c)| is_in_word(c) && !text[..at].ends_with(is_in_word));
    let words: Vec<_> =
        starts.map(|(at, _)| at..text[at..].find(|c| !is_in_word(c)).map_or(text.len(), |end| at + end)).collect();
    let (word, ops) = (random.choice(&words)?.clone(), original.theory.ops);
    let (spelled, arrow) = (&text[word.clone()], text.find("=>")?);
    let with = |new: &str| Some(format!("{}{new}{}", &text[..word.start], &text[word.end..]));
    if let Ok(number) = spelled.parse::<i64>() {
        with(&(number + if number == 0 || random.bool() { 1 } else { -1 }).to_string())
    } else if let Some(op) = ops.ops().find(|&op| ops.info(op).name == spelled) {
        let near = (op.0.saturating_sub(4)..op.0 + 5)
            .map(Op)
            .filter(|&other| other != op && usize::from(other.0) < ops.ops().len());
        with(
            ops.info(random.choice(near.filter(|&it| ops.info(it).arity == ops.info(op).arity).collect::<Vec<_>>())?)
                .name,
        )
    } else if word.start < arrow {
        let start = text[..word.start].rfind(" && ")?;
        let end = text[word.start..arrow].find(" && ").map_or(arrow - 1, |end| word.start + end);
        Some(format!("{}{}", &text[..start], &text[end..]))
    } else {
        let other = &text[random.choice(&words)?.clone()];
        with(other).filter(|_| spelled.len() == 1 && other.len() == 1 && other != spelled)
    }
}

/// How many instances were rewritten and run, and how many of them changed.
fn execute(mutant: &Subject, random: &mut Rng) -> (usize, usize) {
    let (theory, rules) = (&mutant.theory, mutant.rules.checked());
    let own: Vec<usize> = (0..rules.len()).filter(|&index| rules[index].name.file == "mine.rules").collect();
    let mut benches = theory.is_selection.then(|| [(); 2].map(|()| Bench::new(theory.family, theory.level).unwrap()));
    let (mut outcomes, mut waiting) = (Vec::new(), Vec::new());
    for (round, &index) in own.iter().cycle().take(120).enumerate() {
        let mut choices = Choices::at_random(random.fork());
        let Ok(mut case) = Case::new(theory, &rules[index], &mut choices) else { continue };
        let (root, state) = (case.root(), &mut case.state);
        let alone = (Layout { reach: REACH, ..layout(state) }, "experiment".into());
        let (layout, name) = benches.as_ref().map_or(alone, |it| (it[0].layout(REACH), it[0].next_name()));
        let Some(model) = draw(state, layout, random, round >= 116 && outcomes.is_empty() && waiting.is_empty())
            .filter(|_| stands_alone(state, root))
        else {
            continue;
        };
        let [Some(before), Some(mut after)] = [(); 2].map(|()| Experiment::new(state, &model, root, layout, &name))
        else {
            continue;
        };
        // A result that is open, such as a NaN, may change.
        let result = |model| -> Vec<u128> {
            let words =
                before.results.iter().flat_map(|(_, size, words)| words.iter().map(move |&word| (word, size * 8)));
            words
                .map(|(word, bits)| state.terms.evaluate(word, model) & crate::term::ones(bits.min(64) as u32))
                .collect()
        };
        let others = variations(state, &model, random);
        let is_open = others.iter().any(|other| result(other) != result(&model));
        if is_open
            || !(0..4).any(|phase| own.iter().any(|&it| mutant.rules.fire(it, &mut after.func, after.root, phase)))
        {
            continue;
        }
        match &mut benches {
            None => outcomes.push([before, after].map(|it| observe(state, &it, layout).unwrap().ok())),
            Some([first, second]) => {
                let Some(start) = add(first, &before) else { continue };
                let Some(_) = add(second, &after) else { return (1, 1) };
                waiting.push((start, before, layout));
            }
        }
    }
    if let Some([Ok(before), after]) = benches.map(|benches| benches.map(|bench| bench.run())) {
        let Ok(after) = after else { return (1, 1) };
        outcomes.extend(
            waiting
                .iter()
                .map(|(start, it, layout)| [&before, &after].map(|all| Some(it.outcome(&all[*start..], *layout)))),
        );
    }
    (outcomes.len(), outcomes.iter().filter(|[before, after]| before != after).count())
}

fn check(set: &str, count: usize) {
    let (original, random) = (built_in(set), &mut Rng::with_seed(1));
    let mut names = original.written().to_vec();
    random.shuffle(&mut names);
    let (mut faults, [mut all, mut refuted, mut confirmed, mut proved, mut run]) = (Vec::new(), [0; 5]);
    for name in names {
        let texts: Vec<String> = (0..12).filter_map(|_| mutate(name.text.as_str(), &original, random)).collect();
        let loaded = texts.iter().find_map(|text| Some((text, subject(set, text).ok()?)));
        let is_proved = matches!(Verdict::of_built_in(&name.file, &name.text), Verdict::Proved { .. });
        let Some((text, mutant)) = loaded.filter(|_| is_proved) else { continue };
        let name = *mutant.written().iter().find(|it| it.file == "mine.rules").unwrap();
        match PROVER.prove(&[&mutant], name, &|| true) {
            Verdict::Refuted(example) => {
                (refuted, confirmed) = (refuted + 1, confirmed + usize::from(example.confirmation.is_ok()))
            }
            Verdict::Proved { .. } => {
                let (instances, changed) = execute(&mutant, random);
                faults.extend((changed > 0).then_some(text.clone()));
                (proved, run) = (proved + 1, run + usize::from(instances > 0));
            }
            _ => {}
        }
        all += 1;
        if all == count {
            break;
        }
    }
    println!("{set}: {all} mutants, {refuted} refuted ({confirmed} confirmed), {proved} proved ({run} of them run)");
    assert_eq!((all, faults), (count, Vec::new()));
    assert!(refuted * 2 > count, "most changes break a rule");
}

#[test]
fn no_wrong_mutant_of_a_generic_rule_is_proved() {
    check("generic", 60);
}

#[test]
fn no_wrong_mutant_of_amd64_or_arm64_is_proved() {
    check("amd64/v3", 45);
    check("arm64", 45);
}

#[test]
fn no_wrong_mutant_of_another_family_is_proved() {
    for set in ["riscv64/rva22u64", "loong64", "mips64", "ppc64le/power10", "s390x"] {
        check(set, 10);
    }
}

#[test]
fn execution_tells_a_wrong_rule_from_a_right_one() {
    for set in ["generic", "amd64", "s390x"] {
        let run = |text| execute(&subject(set, text).unwrap(), &mut Rng::with_seed(1));
        assert!(matches!(run("(Sub <I32> x y) => (Add x (Neg y))"), (20.., 0)), "{set}");
        assert!(matches!(run("(Sub <I32> x y) => (Add x (Not y))"), (20.., 20..)), "{set}");
    }
}
