//! What the editor shows of proofs: a lens above each rule, an error on one that is refuted, and a word in hovers.

use std::path::Path;

use ingot_db::proofs::{Claim, Verdict};
use ingot_db::{Diagnostic, Finding, Gravity, Result, Rule};
use tower_lsp::lsp_types::{CodeLens, Command, DiagnosticSeverity as Severity, Position, Range};

use crate::context::{Context, Document};
use crate::markup::as_message;

fn verdicts(cx: &Context, document: &Document) -> Result<Vec<(Claim, Option<Verdict>)>> {
    let claims = cx.db.claims_in(&document.path, document.text.clone())?;
    let verdicts = cx.shared.proofs.of(&document.path, &claims);
    Ok(claims.into_iter().zip(verdicts).collect())
}

fn words(verdict: Option<&Verdict>) -> String {
    match verdict {
        None => "being proved".into(),
        Some(Verdict::Proved { leans_on_order: false }) => "proved".into(),
        Some(Verdict::Proved { .. }) => "proved, for what the rules before it leave".into(),
        Some(Verdict::Refuted(_)) => "refuted".into(),
        Some(Verdict::Unproved(reason)) => format!("unproved: {reason}"),
        Some(_) => "unproved: it never applies".into(),
    }
}

pub(crate) fn lenses(cx: &Context, document: &Document) -> Result<Vec<CodeLens>> {
    let lens = |(claim, verdict): (Claim, Option<Verdict>)| {
        let (start, title) = (Position::new(claim.line() - 1, 0), as_message(&words(verdict.as_ref())).to_string());
        CodeLens {
            range: Range::new(start, start),
            command: Some(Command::new(title, String::new(), None)),
            data: None,
        }
    };
    Ok(if cx.session.settings.code_lens { verdicts(cx, document)?.into_iter().map(lens).collect() } else { Vec::new() })
}

/// The mistakes, what the search by samples finds at once, and what the proofs have found so far.
pub(crate) fn diagnostics(cx: &Context, document: &Document) -> Result<Vec<(Severity, Diagnostic)>> {
    let mut findings = cx.db.review_rule_file(&document.path, document.text.clone())?;
    for (claim, verdict) in verdicts(cx, document)? {
        let Some(verdict) = verdict else { continue };
        let place = claim.diagnostic(ingot_db::Failure::code("")).place;
        // A proof has looked at samples of any rule.
        findings.retain(|finding| finding.gravity != Gravity::Remark || finding.diagnostic.place != place);
        let is_reported = findings.iter().any(|finding| finding.diagnostic.place == place);
        let never = || claim.diagnostic(ingot_db::Failure::code("this rule never applies: its conditions cannot hold"));
        findings.extend(match verdict {
            Verdict::Refuted(example) if !is_reported => {
                Some(Finding { gravity: Gravity::Unsound, diagnostic: claim.refutation(&example) })
            }
            Verdict::NeverApplies => Some(Finding { gravity: Gravity::Remark, diagnostic: never() }),
            _ => None,
        });
    }
    let rank = |Finding { gravity, diagnostic }| {
        (if gravity == Gravity::Remark { Severity::INFORMATION } else { Severity::ERROR }, diagnostic)
    };
    Ok(findings.into_iter().map(rank).collect())
}

/// Whether each of these rules, which have fired, is proved.
pub(crate) fn standings(cx: &Context, rules: &[&Rule]) -> Vec<String> {
    let mut verdicts: Vec<Option<Verdict>> =
        rules.iter().map(|it| Some(Verdict::of_built_in(&it.file, &it.text))).collect();
    for (first, rule) in
        rules.iter().enumerate().filter(|(at, rule)| rules[..*at].iter().all(|it| it.file != rule.file))
    {
        let Some(mut claims) = cx.db.claims_of_file(&rule.file).unwrap_or_else(|_| Some(Vec::new())) else { continue };
        claims.retain(|claim| rules.iter().any(|it| it.file == rule.file && it.line == claim.line()));
        let found = cx.shared.proofs.of(Path::new(&rule.file), &claims);
        for (own, verdict) in rules.iter().zip(&mut verdicts).skip(first).filter(|(own, _)| own.file == rule.file) {
            *verdict = claims.iter().position(|claim| claim.line() == own.line).and_then(|index| found[index].clone());
        }
    }
    verdicts.iter().map(|verdict| words(verdict.as_ref())).collect()
}
