//! Holds each definition against what it defines: the interpreter, the processor, or a helper's code.
//!
//! Instructions are run as the built-in rules make them, which gives operands and numbers that can be encoded.

use std::collections::BTreeSet;

use fastrand::Rng;
use ingot_ssa::checked::{Datum, Kind, TypeSet};
use ingot_ssa::{BlockId, Function, Intern, Op, OpFlags, Pos, Signature, Symbol, Ty};

use super::sampling::{REACH, add, draw, quietly, solve, stands_alone, tree, variations};
use super::{SETS, built_in};
use crate::case::Case;
use crate::decide::Sampler;
use crate::example::{layout, observe};
use crate::run::{Bench, Experiment, Layout, bytes_of};
use crate::symbolic::{Choices, Id, Item, Run, State, Upper};
use crate::term::{Model, Role};

/// What the definitions say that an experiment leaves, with a mask of the bits that they leave open.
struct Forecast {
    experiment: Experiment,
    layout: Layout,
    bytes: Vec<(u8, u8)>,
    text: String,
}

impl Forecast {
    fn new(
        state: &mut State,
        root: Id,
        layout: Layout,
        name: &str,
        random: &mut Rng,
        insists: bool,
    ) -> Option<(Self, Model)> {
        let (model, mut written) = (draw(state, layout, random, insists)?, Vec::new());
        for access in state.accesses.clone().into_iter().filter(|access| access.writes) {
            let [start, size] = [access.address, access.size].map(|term| state.terms.evaluate(term, &model) as u64);
            for at in start..start + size {
                let address = state.terms.word(at as i64);
                written.push(((at - layout.base) as usize, state.byte_at(state[root].memory?, address)));
            }
        }
        let experiment = Experiment::new(state, &model, root, layout, name)?;
        let is_big_endian = state.theory.is_selection && state.theory.variant().features.big_endian;
        let outcome = |model: &Model| {
            let mut bytes = experiment.bytes[..layout.reach].to_vec();
            written.iter().for_each(|&(at, byte)| bytes[at] = state.terms.evaluate(byte, model) as u8);
            bytes.extend(
                experiment
                    .results
                    .iter()
                    .flat_map(|(_, size, words)| bytes_of(state, model, words, *size, is_big_endian)),
            );
            bytes
        };
        let mut bytes: Vec<(u8, u8)> = outcome(&model).into_iter().map(|byte| (byte, 0)).collect();
        for other in variations(state, &model, random) {
            bytes.iter_mut().zip(outcome(&other)).for_each(|(byte, other)| byte.1 |= byte.0 ^ other);
        }
        let text = spell(state, root, &model);
        Some((Self { experiment, layout, bytes, text }, model))
    }

    fn mismatch(&self, outcome: &[u8]) -> Option<String> {
        let at = self.bytes.iter().zip(outcome).position(|(&(byte, open), found)| (byte ^ found) & !open != 0)?;
        let (expected, found) = (
            self.bytes[at..].iter().take(8).map(|it| it.0).collect::<Vec<_>>(),
            &outcome[at..outcome.len().min(at + 8)],
        );
        Some(format!(
            "{}: from byte {} of its result, {expected:x?} by definition but {found:x?}",
            self.text,
            at as isize - self.layout.reach as isize
        ))
    }
}

fn spell(state: &State, id: Id, model: &Model) -> String {
    let (value, ty) = (&state[id], state.example_type(id).name());
    if value.op.is_none() {
        return format!(
            "{:x?}:{ty}",
            value.parts.iter().map(|&part| state.terms.evaluate(part, model)).collect::<Vec<_>>()
        );
    }
    let operands: String = value.operands.iter().map(|&operand| format!(" {}", spell(state, operand, model))).collect();
    format!("({} <{ty}> [{}]{operands})", state.name_of(id), state.terms.evaluate(value.imm, model) as i64)
}

/// An operation of any types and `imm`, whose operands are unknown, but for one that may be given.
fn apply(state: &mut State, op: Op, given: Option<(usize, Id)>) -> Run<Id> {
    let (info, types) = (state.theory.ops.info(op), state.theory.types());
    let mut operands = Vec::new();
    for index in 0..usize::from(info.arity.unwrap_or(0)) {
        let ty = state.new_type(types);
        operands.push(given.filter(|it| it.0 == index).map_or_else(|| state.add(None, ty, &[]), |it| it.1));
    }
    let ty = state.new_type(types);
    let id = state.add(Some(op), ty, &operands);
    if info.flags.contains(OpFlags::IMM) {
        state[id].imm = state.terms.variable(64, Role::Constant);
    }
    state.check_types(id)?;
    state.run(id, Upper::Natural)?;
    state.assume(state[id].defined)?;
    for &operand in &operands {
        state.type_of(operand);
        state.check_result(operand, false)?;
    }
    state.type_of(id);
    state.check_result(id, false).map(|()| id)
}

#[test]
fn generic_operations_are_as_the_interpreter_has_them() {
    let (subject, random) = (built_in("generic"), &mut Rng::with_seed(1));
    let (theory, mut faults, mut untried) = (&subject.theory, Vec::new(), Vec::new());
    for op in theory.ops.ops().filter(|&op| theory.definition_of(op).is_some()) {
        let mut tried = 0;
        for round in 0..700 {
            let mut choices = Choices::at_random(random.fork());
            let state = &mut State::new(theory, &mut choices);
            let layout = Layout { reach: REACH, ..layout(state) };
            let Ok(root) = apply(state, op, None) else { continue };
            // The interpreter would make a truth value of any byte that an atomic operation finds.
            if state[root].is_ordered && state[root].operands.iter().any(|&it| state.example_type(it) == Ty::Bool) {
                continue;
            }
            let Some((forecast, model)) =
                Forecast::new(state, root, layout, "experiment", random, round > 600 && tried < 5)
            else {
                continue;
            };
            let fails = theory.ops.info(op).flags.contains(OpFlags::CHECK)
                && state.terms.evaluate(state[root].parts[0], &model) != 0;
            let fault = match observe(state, &forecast.experiment, layout).unwrap() {
                Ok(outcome) if !fails => forecast.mismatch(&outcome),
                Err(_) if fails => None,
                other => Some(format!("{}: {:?}", forecast.text, other.err())),
            };
            tried += 1;
            faults.extend(fault.clone());
            if fault.is_some() || tried == 60 {
                break;
            }
        }
        untried.extend((tried == 0).then(|| theory.ops.info(op).name));
    }
    assert!(faults.is_empty(), "{}\nuntried: {untried:?}", faults.join("\n"));
    assert_eq!(untried.join(" "), "");
}

/// The value, or a random user of it whose result can be stored.
fn observable(state: &mut State, id: Id, random: &mut Rng) -> Option<Id> {
    let (theory, ty) = (state.theory, state.example_type(id));
    let is_flags = |op: Op| theory.row(op).is_some_and(|row| row.inputs.last().is_some_and(|it| it.regs.is_empty()));
    let rows = theory.ops.ops().filter(|&op| theory.row(op).is_some() && theory.definition_of(op).is_some());
    let user = if ty == Ty::Tuple {
        apply(state, Op::Pick, Some((0, id)))
    } else if ty == Ty::Flags {
        let op = random.choice(rows.filter(|&op| is_flags(op)).collect::<Vec<_>>())?;
        apply(state, op, Some((theory.row(op)?.inputs.len() - 1, id)))
    } else {
        return Some(id);
    };
    observable(state, user.ok()?, random)
}

/// Gives the faults, and the rows and chosen instructions that have been run.
fn run_instructions(set: &str, done: &mut BTreeSet<(u64, bool)>) -> (Vec<String>, BTreeSet<&'static str>) {
    const RUNS: usize = 6;
    let (subject, random) = (built_in(set), &mut Rng::with_seed(1));
    let theory = &subject.theory;
    let (mut bench, mut forecasts, mut seen) =
        (Bench::new(theory.family, theory.level).unwrap(), Vec::new(), BTreeSet::new());
    for (rule, &fingerprint) in subject.rules.checked().iter().zip(&subject.fingerprints) {
        if rule.steps.iter().all(|step| step.op.is_generic())
            || !done.insert((fingerprint, theory.variant().features.big_endian))
        {
            continue;
        }
        let mut runs = 0;
        for round in 0..RUNS * 6 {
            let mut choices = Choices::at_random(random.fork());
            let Ok(Case { mut state, result: Some(result), .. }) = Case::new(theory, rule, &mut choices) else {
                continue;
            };
            let (state, obligations) = (&mut state, &mut Vec::new());
            obligations.extend(state.obligations.iter().map(|it| it.holds));
            let Some(root) = obligations
                .iter()
                .try_for_each(|&it| state.assume(it))
                .ok()
                .and_then(|()| observable(state, result, random))
            else {
                continue;
            };
            // qemu has LoongArch's vector instructions only from release 8.1.
            let can_run = stands_alone(state, root)
                && tree(state, root).into_iter().all(|id| !state.name_of(id).starts_with("VPCNT"));
            let is_new = tree(state, root).into_iter().any(|id| !seen.contains(state.name_of(id)));
            let insists = is_new && round >= RUNS * 4;
            let forecast =
                can_run.then(|| Forecast::new(state, root, bench.layout(REACH), &bench.next_name(), random, insists));
            let Some((forecast, _)) = forecast.flatten() else { continue };
            let Some(start) = add(&mut bench, &forecast.experiment) else { continue };
            seen.extend(tree(state, root).into_iter().map(|id| state.name_of(id)));
            seen.extend(theory.choices.iter().filter(|it| state.chosen.contains(&it.0)).map(|it| it.1));
            forecasts.push((rule.name, start, forecast));
            runs += 1;
            if runs == RUNS * if rule.nodes[0].op.is_some_and(Op::is_vector) { 3 } else { 1 } {
                break;
            }
        }
    }
    let after =
        bench.run().unwrap_or_else(|error| panic!("{set}: {error}, in {}", forecasts[bench.first_that_fails()].2.text));
    let mut faults: Vec<_> = forecasts
        .iter()
        .filter_map(|(name, start, it)| Some((name, it.mismatch(&it.experiment.outcome(&after[*start..], it.layout))?)))
        .collect();
    faults.dedup_by_key(|fault| fault.0);
    (faults.into_iter().map(|(name, fault)| format!("{set}, {}:{}: {fault}", name.file, name.line)).collect(), seen)
}

/// `unrun` names the rows with definitions that no experiment has held.
fn check_instructions(sets: &[&str], unrun: &str) {
    let mut done = BTreeSet::new();
    let (faults, seen): (Vec<_>, Vec<_>) = sets.iter().map(|set| run_instructions(set, &mut done)).unzip();
    let theory = &built_in(sets[0]).theory;
    let rows = theory.ops.ops().filter(|&op| theory.row(op).is_some() && theory.definition_of(op).is_some());
    let names = rows.map(|op| theory.ops.info(op).name).chain(theory.choices.iter().map(|choice| choice.1));
    let missed: Vec<_> = names.filter(|name| !seen.iter().any(|seen| seen.contains(name))).collect();
    assert!(faults.concat().is_empty(), "{}\nunrun: {}", faults.concat().join("\n"), missed.join(" "));
    assert_eq!(missed.join(" "), unrun);
}

#[test]
fn instructions_of_amd64() {
    let unrun = "Probe ZEROloop ZEROrep MOVEloop MOVErep ANDlocked ORlocked PMASKMOVQ PBROADCASTB";
    check_instructions(&["amd64/v3", "amd64/v1"], unrun);
}

#[test]
fn instructions_of_arm64() {
    check_instructions(&["arm64/v8.1", "arm64"], "Probe ClearLoop CopyLoop");
}

#[test]
fn instructions_of_riscv64() {
    check_instructions(&["riscv64/rva22u64", "riscv64"], "Probe");
}

#[test]
fn instructions_of_loong64() {
    check_instructions(&["loong64"], "Probe VPCNT VPCNTW VPCNTH");
}

#[test]
fn instructions_of_mips64() {
    check_instructions(&["mips64"], "Probe");
}

#[test]
fn instructions_of_ppc64() {
    check_instructions(&["ppc64le/power10", "ppc64"], "GetCarry Probe");
}

#[test]
fn instructions_of_s390x() {
    check_instructions(&["s390x"], "GetCarry Probe");
}

#[test]
fn helpers_are_as_their_code() {
    let mut func = Function::new(Symbol::func(""), Intern::new(Signature::default()), Pos::default());
    let root = func.append(BlockId::ENTRY, Pos::default(), Op::Const, Ty::I64, &[]);
    let (random, mut faults) = (&mut Rng::with_seed(1), BTreeSet::new());
    for set in SETS {
        let theory = &built_in(set).theory;
        let helpers = theory.names().into_iter().filter_map(|name| theory.vocabulary.helper_named(name));
        let is_plain = |kind: &Kind| matches!(kind, Kind::Number | Kind::Type | Kind::Boolean);
        let helpers: Vec<_> = helpers.filter(|it| !it.reads_site && it.params.iter().all(is_plain)).collect();
        // Many take what others have packed.
        let (mut answers, mut tried) = (vec![0], BTreeSet::new());
        for helper in helpers.iter().cycle().take(helpers.len() * 600) {
            let mut datum = |kind: &Kind| match (kind, random.u8(..3)) {
                (Kind::Type, _) => {
                    Datum::Type(random.choice(TypeSet::INT.or(TypeSet::FLOAT).members().collect::<Vec<_>>()).unwrap())
                }
                (Kind::Boolean, _) => Datum::Boolean(random.bool()),
                (_, 0) => Datum::Number(answers[random.usize(..answers.len())]),
                (_, 1) => Datum::Number(random.i64(0..=64)),
                _ => Datum::Number(Sampler::number(random, 64) as i64),
            };
            let (args, mut choices) = (helper.params.iter().map(&mut datum).collect::<Vec<_>>(), Choices::default());
            let state = &mut State::new(theory, &mut choices);
            let items = args.iter().map(|&arg| state.of_datum(arg)).collect();
            let Ok(Item::Word(defined)) = state.call_helper(helper.name, items) else { continue };
            // What has not been packed can make a helper's arithmetic overflow.
            let Some(answer) = state
                .terms
                .value(defined)
                .is_some()
                .then(|| helper.call(&func, root, &args))
                .or_else(|| quietly(|| helper.call(&func, root, &args)))
            else {
                continue;
            };
            let Item::Word(answer) = state.of_datum(answer) else { unreachable!() };
            // Where the definition has unknowns, the answer must be among those that it allows.
            let allows = state.terms.eq(defined, answer);
            let allows = state.terms.and(state.premise, allows);
            let answer = state.terms.value(answer).unwrap() as i64;
            if solve(&mut state.terms, allows).is_none() {
                faults.insert(format!("{}{args:?} is {answer}", helper.name));
            }
            tried.insert(helper.name);
            answers.extend((answer > 256).then_some(answer));
        }
        faults.extend(
            helpers.iter().filter(|it| !tried.contains(&it.name)).map(|it| format!("{} was not tried", it.name)),
        );
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
