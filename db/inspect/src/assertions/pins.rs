//! What is worth asserting of a line: the few instructions that do its work, and the claims that hold.
//!
//! Invariant: what it writes changes only comments, holds on the present code, and asks for no check.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use ingot_check::{Demand, Expect, Platform, Subject};
use ingot_queries::inputs::{Db, file};
use ingot_queries::unit::Unit;
use ingot_toolchain::{Recipe, Selector, Tuning};

use super::claims;
use super::edit::Edit;
use super::evidence::{Compiled, Evidence, GcOutputs};
use super::scope::{Declaration, chunk_on};
use super::worth::{self, Worth};
use crate::list::Detail;
use crate::listing::{Body, Compiler, Listing};
use crate::marks::MarkKind;

const MOST_PATTERNS: usize = 4;

/// For one target.
#[derive(Clone, Default)]
pub(super) struct Pin {
    /// For each copy of the line: the instructions to ask for.
    copies: Vec<Vec<String>>,
    claims: Vec<Demand>,
}

impl Pin {
    /// Of each copy: its bodies. `unchecked` has the mnemonics that are left without bounds checks, if that is known.
    fn new(copies: &[Vec<&Body>], arch: &str, line: u32, unchecked: Option<&[String]>) -> Self {
        let choose = |bodies: &Vec<&Body>| {
            let mut all: Vec<_> = bodies.iter().flat_map(|body| worth::of_line(body, arch, line)).collect();
            let has_checks = all.iter().any(|it| it.0 == Worth::None);
            all.retain(|(_, it)| match unchecked {
                Some(left) => left.iter().any(|mnemonic| mnemonic == it.mnemonic()),
                // It may compute an index that only a check needs.
                None => !has_checks || !it.text.starts_with("LEA"),
            });
            let least = all.iter().map(|it| it.0).min().unwrap_or(Worth::None).clamp(Worth::Access, Worth::Move);
            let mut ranked: Vec<usize> = (0..all.len()).filter(|&at| all[at].0 <= least).collect();
            ranked.sort_by_key(|&at| all[at].0);
            let mut chosen: Vec<usize> = Vec::new();
            for at in ranked {
                let is_new = chosen.iter().all(|&other| all[other].1.mnemonic() != all[at].1.mnemonic());
                chosen.extend((is_new && chosen.len() < MOST_PATTERNS).then_some(at));
            }
            chosen.sort_unstable();
            chosen.into_iter().map(|at| all[at].1.text.clone()).collect()
        };
        Self { copies: copies.iter().map(choose).collect(), claims: Vec::new() }
    }

    pub(super) fn of_compiled(
        db: &dyn Db,
        evidence: Evidence,
        (unit, path): (&Unit, &Path),
        line: u32,
        compiled: &Compiled,
    ) -> Self {
        let copies: Vec<Vec<&Body>> =
            compiled.copies.iter().map(|copy| copy.iter().map(|it| &it.1).collect()).collect();
        let marks = || compiled.bodies().flat_map(|it| &it.1.marks);
        let has_checks = evidence.compiler == Compiler::Ingot
            && marks().any(|it| it.kind == MarkKind::BoundsCheck && it.touches(line));
        let unchecked = has_checks.then(|| mnemonics_without_checks(db, evidence, (unit, path), line)).flatten();
        let mut pin = Self::new(&copies, evidence.platform.arch, line, unchecked.as_deref());

        let Some(declaration) = chunk_on(db, file(db, path), line).map(|chunk| Declaration::new(db, chunk)) else {
            return pin;
        };
        let Ok(scope) = declaration.scope(line, false) else { return pin };
        let (indexes, calls, chooses) = declaration.temptations(scope.lines);
        let wanted = [
            (Demand::NoBounds, indexes),
            (Demand::Inline, calls),
            (Demand::NoAlloc, calls),
            (Demand::NoBranch, chooses),
            (Demand::Vectorized, true),
        ];
        let holds = |demand| {
            let judgement = claims::judge(db, evidence, (unit, path), demand, Subject { line, offset: 0 }, compiled);
            judgement.is_ok_and(|it| !it.is_skipped && it.warnings.is_empty())
        };
        pin.claims = wanted.into_iter().filter(|&(demand, is_apt)| is_apt && holds(demand)).map(|it| it.0).collect();
        pin
    }

    /// The text of a comment that holds for all the `pins`, without what `source` asserts of the line already.
    pub(super) fn spell(pins: &[(Platform, &Pin)], source: &str, line: u32) -> Option<String> {
        let ((found, claimed), is_here) =
            (ingot_check::scan_all(source), |it: Option<Subject>| it.is_some_and(|it| it.line == line));
        let mut by_platform: BTreeMap<Platform, Vec<Vec<&str>>> = BTreeMap::new();
        for &(platform, pin) in pins {
            let checks = || found.checks.iter().filter(|it| is_here(it.subject) && it.platforms.contains(&platform));
            let is_new = |text: &&str| !checks().any(|it| it.expect != Expect::None && it.pattern.matches(text));
            let copies = pin.copies.iter().map(|texts| texts.iter().map(String::as_str).filter(is_new).collect());
            by_platform.entry(platform).or_default().extend(copies);
        }
        let spell = |(platform, copies): (Platform, Vec<Vec<&str>>)| {
            Some(format!("{platform}:{}", ingot_check::pinning(&copies)?))
        };
        let mut parts: Vec<String> = by_platform.into_iter().filter_map(spell).collect();
        let is_wanted = |demand: &&Demand| {
            pins.iter().all(|(_, pin)| pin.claims.contains(demand))
                && !claimed.iter().any(|it| is_here(it.subject) && it.demand == **demand)
        };
        let names: Vec<&str> = pins.first()?.1.claims.iter().filter(is_wanted).map(|demand| demand.name()).collect();
        parts.extend((!names.is_empty()).then(|| format!("ingot:{}", names.join(","))));
        (!parts.is_empty()).then(|| parts.join(" "))
    }

    /// As a new line above `line`.
    fn edit(&self, platform: Platform, path: &Path, source: &[u8], line: u32) -> Option<Edit> {
        let source = std::str::from_utf8(source).ok()?;
        let comment = Self::spell(&[(platform, self)], source, line)?;
        let start: usize = source.split_inclusive('\n').take(line.checked_sub(1)? as usize).map(str::len).sum();
        let code = source[start..].split_inclusive('\n').next()?;
        let indent = &code[..code.len() - code.trim_start_matches([' ', '\t']).len()];
        let ending = if code.ends_with("\r\n") || source[..start].ends_with("\r\n") { "\r\n" } else { "\n" };
        let text = format!("{indent}// {comment}{ending}");
        // Inside a raw string it would be no comment, and would change the program.
        let (found, claims) = ingot_check::scan_all(&[&source[..start], &text, code].concat());
        let mut starts = found.checks.iter().map(|it| it.range.start).chain(claims.iter().map(|it| it.range.start));
        starts.any(|at| (start..start + text.len()).contains(&at)).then(|| Edit {
            path: path.into(),
            range: start..start,
            text,
        })
    }
}

/// Those of the line's that every copy has when it is compiled as with `-gcflags=-B`.
fn mnemonics_without_checks(
    db: &dyn Db,
    evidence: Evidence,
    (unit, path): (&Unit, &Path),
    line: u32,
) -> Option<Vec<String>> {
    let (mut recipe, mut tuning) = (Recipe::default(), Tuning::default());
    tuning.no_bounds_checks = true;
    recipe.tunings.push((Selector::Paths("all".into()), tuning));
    let unit = Unit { recipe: Arc::new(recipe), ..unit.clone() };
    let compiled = Evidence { units: &[], ..evidence }.compiled(db, &unit, path, line, Detail::Instructions).ok()?;
    let of_copy = |copy: &Vec<(String, Body)>| -> Vec<String> {
        let own = copy.iter().flat_map(|it| &it.1.instructions).filter(|it| it.line == line);
        own.map(|it| it.mnemonic().into()).collect()
    };
    compiled.copies.iter().map(of_copy).reduce(|a, b| a.into_iter().filter(|it| b.contains(it)).collect())
}

/// Puts a comment above a line that asserts the mnemonics of its work. The listings are of one file, target and
/// compiler. `None` if the line has no such instruction that all its instances share, or no comment can stand above it.
pub fn pin(listings: &[Listing], line: u32) -> Option<Edit> {
    let (first, mut copies) = (listings.first()?, BTreeMap::<&str, Vec<&Body>>::new());
    let has_shapes = listings.iter().any(|listing| listing.name.contains("go.shape"));
    for (listing, body) in listings.iter().filter_map(|listing| Some((listing, listing.body.as_ref().ok()?))) {
        let arguments = listing.name.split_once('[').and_then(|(_, rest)| rest.rsplit_once(']')).map_or("", |it| it.0);
        let has_line = body.instructions.iter().any(|it| it.line == line && it.size > 0);
        if has_line && (!has_shapes || arguments.is_empty() || arguments.contains("go.shape")) {
            copies.entry(arguments).or_default().push(body);
        }
    }
    let pin = Pin::new(&copies.into_values().collect::<Vec<_>>(), first.target.arch, line, None);
    pin.edit(first.target, &first.file, &first.source, line)
}

/// As [`pin`], for ingot's code of an open file, and with the claims that hold.
pub fn pin_line(db: &dyn Db, unit: &Unit, path: &Path, line: u32) -> Option<Edit> {
    let (platform, units) = (unit.target().into(), super::surroundings(db, unit, path, Some(line)));
    let evidence = Evidence { compiler: Compiler::Ingot, platform, units: &units, gc: &GcOutputs::default() };
    let compiled = evidence.compiled(db, unit, path, line, Detail::Reasons).ok()?;
    compiled.bodies().flat_map(|it| &it.1.instructions).find(|it| it.line == line && it.size > 0)?;
    Pin::of_compiled(db, evidence, (unit, path), line, &compiled).edit(platform, path, file(db, path).text(db), line)
}
