//! A decision tree per root operation, which narrows the rules to those whose patterns have the right shape.
//!
//! Each fork asks one question about the value at one path below the root. A value follows every fork of the branches
//! that it reaches, so no rule is stored twice and the trees stay linear in the size of the rules.

use smallvec::SmallVec;

use super::compile::Rule;
use super::expr::Expr;
use super::vocabulary::Datum;
use crate::typing::TypeSet;
use crate::{Function, Op, OpTable, ValueId};

/// A rule, with one choice of which operands to exchange. They sort in the order in which to try them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    pub rule: u32,
    pub swaps: u64,
}

/// Operand numbers, from the root down.
type Path = SmallVec<[u8; 16]>;

/// Its answer is a number, which is 1 for yes.
#[derive(Clone, PartialEq)]
enum Question {
    Op,
    Imm,
    HasType(TypeSet),
    IsAlsoAt(Path),
}

struct Fork {
    path: Path,
    question: Question,
    /// Sorted answers, each with the index of a branch.
    cases: Vec<(i64, u32)>,
    /// Has a bit for each case, so that most answers are turned away without a search.
    filter: u128,
}

fn bit_of(answer: i64) -> u128 {
    1 << (answer & 127)
}

/// The answers that a rule needs about each path, but for the root's operation.
/// Operations come first, since rules share those most.
fn demands(rule: &Rule, swaps: u64) -> Vec<(Path, Question, i64)> {
    let mut paths: SmallVec<[Path; 8]> = smallvec::smallvec![Path::new()];
    let mut demands = Vec::with_capacity(8);
    for node in &rule.nodes[1..] {
        let mut path = Path::from_slice(&paths[usize::from(node.parent)]);
        path.push(node.operand(swaps) as u8);
        demands.extend(node.op.map(|op| (path.clone(), Question::Op, op.0.into())));
        paths.push(path);
    }
    demands.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    let path = |node: &u8| Path::from_slice(&paths[usize::from(*node)]);
    for condition in &rule.conditions {
        let Expr::Equal(sides) = condition else { continue };
        match &**sides {
            [Expr::ImmOf(node), Expr::Constant(Datum::Number(imm))] => demands.push((path(node), Question::Imm, *imm)),
            [Expr::Node(a), Expr::Node(b)] => demands.push((path(a), Question::IsAlsoAt(path(b)), 1)),
            _ => {}
        }
    }
    let typed = rule.nodes.iter().zip(paths).filter(|(node, _)| node.types != TypeSet::ANY);
    demands.extend(typed.map(|(node, path)| (path, Question::HasType(node.types), 1)));
    demands
}

#[inline]
fn value_at(func: &Function, root: ValueId, path: &[u8]) -> Option<ValueId> {
    path.iter().try_fold(root, |value, &index| Some(func.resolve(*func[value].args.get(usize::from(index))?)))
}

#[derive(Default)]
struct Branch {
    candidates: Vec<Candidate>,
    forks: Vec<Fork>,
}

/// The first branches are the roots, by operation.
pub(super) struct Forest(Vec<Branch>);

impl Forest {
    pub(super) fn new(rules: &[Rule], ops: OpTable) -> Self {
        let mut forest = Self(ops.ops().map(|_| Branch::default()).collect());
        for (rule, number) in rules.iter().zip(0..) {
            let root = rule.nodes[0].op.expect("a rule starts with an operation").index();
            let mut swaps = 0u64;
            loop {
                let leaf = demands(rule, swaps).into_iter().fold(root, |at, demand| forest.grow(at, demand));
                forest.0[leaf].candidates.push(Candidate { rule: number, swaps });
                // The next subset of the commuting nodes.
                swaps = swaps.wrapping_sub(rule.commuting) & rule.commuting;
                if swaps == 0 {
                    break;
                }
            }
        }
        forest
    }

    /// The branch below `branch` for getting that answer.
    fn grow(&mut self, branch: usize, (path, question, answer): (Path, Question, i64)) -> usize {
        let fresh = self.0.len();
        let forks = &mut self.0[branch].forks;
        let fork = forks.iter().position(|fork| fork.path == path && fork.question == question).unwrap_or_else(|| {
            forks.push(Fork { path, question, cases: Vec::new(), filter: 0 });
            forks.len() - 1
        });
        forks[fork].filter |= bit_of(answer);
        let cases = &mut forks[fork].cases;
        match cases.binary_search_by_key(&answer, |case| case.0) {
            Ok(found) => cases[found].1 as usize,
            Err(place) => {
                cases.insert(place, (answer, fresh as u32));
                self.0.push(Branch::default());
                fresh
            }
        }
    }

    /// Whether any rule starts with this operation.
    #[inline]
    pub(super) fn has_root(&self, op: Op) -> bool {
        let branch = &self.0[op.index()];
        !branch.forks.is_empty() || !branch.candidates.is_empty()
    }

    /// Replaces `found` with the candidates for `root`, in order.
    #[inline]
    pub(super) fn candidates(&self, func: &Function, root: ValueId, found: &mut Vec<Candidate>) {
        found.clear();
        if self.collect(&self.0[func[root].op.index()], func, root, found) {
            found.sort_unstable();
        }
    }

    /// Says whether it went into any other branch.
    fn collect(&self, branch: &Branch, func: &Function, root: ValueId, found: &mut Vec<Candidate>) -> bool {
        for &candidate in &branch.candidates {
            found.push(candidate);
        }
        let mut has_forked = false;
        for fork in &branch.forks {
            let Some(value) = value_at(func, root, &fork.path) else { continue };
            let answer = match &fork.question {
                Question::Op => func[value].op.0.into(),
                Question::Imm => func[value].imm,
                Question::HasType(types) => types.contains(func[value].ty).into(),
                Question::IsAlsoAt(path) => (value_at(func, root, path) == Some(value)).into(),
            };
            if fork.filter & bit_of(answer) != 0
                && let Ok(case) = fork.cases.binary_search_by_key(&answer, |case| case.0)
            {
                self.collect(&self.0[fork.cases[case].1 as usize], func, root, found);
                has_forked = true;
            }
        }
        has_forked
    }
}
