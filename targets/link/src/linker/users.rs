//! For each symbol, those that refer to it.

use rustc_hash::FxHashMap;

use super::symbols::Sym;

/// It forgets nothing, so it may also name a former user, or one twice.
pub(super) struct Users {
    /// By symbol: where its users start. One more entry ends the last.
    starts: Vec<u32>,
    users: Vec<Sym>,
    later: FxHashMap<Sym, Vec<Sym>>,
}

impl Users {
    /// `uses` are pairs of a user and a target, among `count` symbols.
    pub(super) fn new(count: usize, uses: impl Iterator<Item = (Sym, Sym)> + Clone) -> Self {
        let mut starts = vec![0; count + 1];
        for (_, target) in uses.clone() {
            starts[target.index()] += 1;
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut users = vec![Sym(0); total as usize];
        for (user, target) in uses {
            starts[target.index()] -= 1;
            users[starts[target.index()] as usize] = user;
        }
        Self { starts, users, later: FxHashMap::default() }
    }

    pub(super) fn add(&mut self, user: Sym, target: Sym) {
        let later = self.later.entry(target).or_default();
        later.extend((later.last() != Some(&user)).then_some(user));
    }

    pub(super) fn of(&self, target: Sym) -> impl Iterator<Item = Sym> {
        let first = match self.starts.get(target.index()..target.index() + 2) {
            Some(&[start, end]) => &self.users[start as usize..end as usize],
            _ => &[],
        };
        first.iter().chain(self.later.get(&target).into_iter().flatten()).copied()
    }
}
