//! A decision tree per root operation, which narrows the rules to those whose operations all match.
//!
//! Each fork asks for the operation at one path below the root. A value follows every fork of the branches that it
//! reaches, so no rule is stored twice and the trees stay linear in the size of the rules.

use smallvec::SmallVec;

use super::compile::Rule;
use crate::{Function, Op, OpTable, ValueId};

/// A rule, with one choice of which operands to exchange. They sort in the order in which to try them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    pub rule: u32,
    pub swaps: u64,
}

/// Operand numbers, from the root down.
type Path = SmallVec<[u8; 16]>;

struct Fork {
    path: Path,
    /// Sorted, each with the index of a branch.
    cases: Vec<(Op, u32)>,
    /// Has a bit for each case, so that most operations are turned away without a search.
    filter: u128,
}

fn bit_of(op: Op) -> u128 {
    1 << (op.0 % 128)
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
        let mut tests: Vec<(Path, Option<Op>)> = Vec::new();
        for (rule, number) in rules.iter().zip(0..) {
            let mut swaps = 0u64;
            loop {
                tests.clear();
                tests.push((Path::new(), rule.nodes[0].op));
                for node in &rule.nodes[1..] {
                    let mut path = Path::from_slice(&tests[usize::from(node.parent)].0);
                    path.push(node.operand(swaps) as u8);
                    tests.push((path, node.op));
                }
                tests.retain(|(_, op)| op.is_some());
                tests.sort_unstable();
                let tests = tests.iter().filter_map(|(path, op)| Some((path, (*op)?)));
                let leaf = tests
                    .fold(0, |at, (path, op)| if path.is_empty() { op.index() } else { forest.grow(at, path, op) });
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

    /// The branch below `branch` for finding `op` at `path`.
    fn grow(&mut self, branch: usize, path: &Path, op: Op) -> usize {
        let fresh = self.0.len();
        let forks = &mut self.0[branch].forks;
        let fork = forks.iter().position(|fork| fork.path == *path).unwrap_or_else(|| {
            forks.push(Fork { path: path.clone(), cases: Vec::new(), filter: 0 });
            forks.len() - 1
        });
        forks[fork].filter |= bit_of(op);
        let cases = &mut forks[fork].cases;
        match cases.binary_search_by_key(&op, |case| case.0) {
            Ok(found) => cases[found].1 as usize,
            Err(place) => {
                cases.insert(place, (op, fresh as u32));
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
        'forks: for fork in &branch.forks {
            let mut value = root;
            for &index in &fork.path {
                let Some(&operand) = func[value].args.get(usize::from(index)) else { continue 'forks };
                value = func.resolve(operand);
            }
            let op = func[value].op;
            if fork.filter & bit_of(op) != 0
                && let Ok(case) = fork.cases.binary_search_by_key(&op, |case| case.0)
            {
                self.collect(&self.0[fork.cases[case].1 as usize], func, root, found);
                has_forked = true;
            }
        }
        has_forked
    }
}
