//! `ingot prove`: proves rules on all processors, and reports them in the order of their files.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use ingot_db::proofs::{Claim, Confirmation, Prover, Verdict, find_solver, thread_count};
use ingot_db::{Blame, Database, Failure, Result, on_deep_stack};
use serde::Serialize;
use serde_json::{Value, json};

use crate::console::Console;

const NO_SOLVER: &str = "the rules were only tried on samples, since there is no solver: put z3 on PATH \
                         (`pip install z3-solver` has it), or name it in INGOT_Z3";
const NEVER_APPLIES: &str = "its conditions hold of nothing that its pattern matches";

#[derive(clap::Args)]
pub(crate) struct Prove {
    /// Only the rules of this target's architecture, on all its variants, and the generic ones
    #[arg(long)]
    target: Option<String>,
    /// Print an object for each rule, one for each set of rules, and then the totals
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Default, Serialize)]
struct Counts {
    rules: u32,
    proved: u32,
    refuted: u32,
    unproved: u32,
}

impl Counts {
    fn add(&mut self, verdict: &Verdict) {
        self.rules += 1;
        match verdict {
            Verdict::Proved { .. } => self.proved += 1,
            Verdict::Refuted(_) => self.refuted += 1,
            _ => self.unproved += 1,
        }
    }

    fn sentence(self) -> String {
        let Self { rules, proved, refuted, unproved } = self;
        format!(
            "{rules} rule{}: {proved} proved, {refuted} refuted, {unproved} unproved",
            if rules == 1 { "" } else { "s" }
        )
    }
}

pub(crate) fn run(db: &Database, options: &Prove, console: &mut Console) -> Result<()> {
    let claims = db.claims(options.target.as_deref().map(str::parse).transpose()?)?;
    if claims.is_empty() {
        let scope = options.target.as_ref().map(|target| format!(" for {target}")).unwrap_or_default();
        return Err(Failure::setup(format!("the folders of --rules have no rules{scope}")));
    }
    let prover = Prover::new(find_solver());
    if prover.has_solver() {
        prover.check_solver().map_err(|reason| Failure::setup(format!("z3 does not work: {reason}")))?;
    }
    let (mut total, mut sets) = (Counts::default(), Vec::<(&str, Counts)>::new());
    prove_all(&claims, &prover, |claim, (verdict, in_sets)| {
        report(claim, &verdict, options.json, prover.has_solver(), console);
        total.add(&verdict);
        // A shared file may have rules that are for other families only.
        for (set, own) in in_sets.iter().filter(|(_, own)| *own != Verdict::NeverApplies || *own == verdict) {
            sets.extend(sets.iter().all(|known| known.0 != *set).then_some((*set, Counts::default())));
            sets.iter_mut().filter(|known| known.0 == *set).for_each(|known| known.1.add(own));
        }
    });
    for (set, counts @ Counts { rules, proved, refuted, unproved }) in sets {
        match options.json {
            true => console
                .print(json!({"set": set, "rules": rules, "proved": proved, "refuted": refuted, "unproved": unproved})),
            false => console.print(format_args!("{set:8} {}", counts.sentence())),
        }
    }
    match options.json {
        true => console.print(json!(total)),
        false => console.print(format_args!("{:8} {}", "in all", total.sentence())),
    }
    if !prover.has_solver() {
        let warning = Failure::setup(NO_SOLVER);
        if total.refuted == 0 {
            return Err(warning);
        }
        console.warn(&warning.into());
    }
    Ok(())
}

type Outcome = (Verdict, Vec<(&'static str, Verdict)>);

/// Hands over the outcomes in order, each as soon as it can.
fn prove_all(claims: &[Claim], prover: &Prover, mut take: impl FnMut(&Claim, Outcome)) {
    let (next, (sender, outcomes)) = (&AtomicUsize::new(0), mpsc::channel());
    std::thread::scope(|scope| {
        for sender in vec![sender; thread_count().min(claims.len())] {
            let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            let mut work = taken.map_while(|index| Some((index, claims.get(index)?.prove(prover, &|| true))));
            scope.spawn(|| on_deep_stack(move || work.try_for_each(|outcome| sender.send(outcome)).is_ok()));
        }
        let (mut waiting, mut due) = (BTreeMap::new(), 0);
        for (index, outcome) in outcomes {
            waiting.insert(index, outcome);
            while let Some(outcome) = waiting.remove(&due) {
                take(&claims[due], outcome);
                due += 1;
            }
        }
    });
}

fn report(claim: &Claim, verdict: &Verdict, is_json: bool, has_solver: bool, console: &mut Console) {
    let warning = |message: String| claim.diagnostic(Failure::code(message));
    match verdict {
        _ if is_json => console.print(to_json(claim, verdict)),
        Verdict::Refuted(example) => console.report(&claim.refutation(example)),
        Verdict::Unproved(reason) if has_solver => console.warn(&warning(format!("this rule is unproved: {reason}"))),
        Verdict::NeverApplies => console.warn(&warning(format!("this rule never applies: {NEVER_APPLIES}"))),
        _ => {}
    }
    if matches!(verdict, Verdict::Refuted(_)) {
        console.blame(Blame::Code);
    }
}

fn to_json(claim: &Claim, verdict: &Verdict) -> Value {
    let mut object = json!({"file": claim.file(), "line": claim.line(), "rule": claim.text(), "status": "unproved"});
    match verdict {
        Verdict::Proved { leans_on_order } => {
            object["status"] = "proved".into();
            object["leansOnOrder"] = (*leans_on_order).into();
        }
        Verdict::Refuted(example) => {
            let by = example
                .confirmation
                .as_ref()
                .ok()
                .map(|&by| if by == Confirmation::Interpreter { "interpreter" } else { "execution" });
            object["status"] = "refuted".into();
            object["reason"] = example.to_string().into();
            object["counterexample"] = json!({
                "pattern": example.matched,
                "operands": example.operands,
                "expected": example.right,
                "result": example.made,
                "found": example.wrong,
                "confirmedBy": by,
            });
        }
        Verdict::Unproved(reason) => object["reason"] = reason.as_str().into(),
        _ => object["reason"] = format!("it never applies: {NEVER_APPLIES}").into(),
    }
    object
}
