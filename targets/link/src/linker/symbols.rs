//! Numbers the keys, and decides which piece each stands for.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::users::Users;
use crate::Error;
use crate::piece::{Piece, own_flag, own_kind};
use crate::unit::Key;

/// A key's number. It depends on history, so nothing in the executable may follow from it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Sym(pub u32);

impl Sym {
    #[inline]
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// One target of a piece.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Edge(u32);

impl Edge {
    const STRONG: u32 = 1 << 31;

    #[inline]
    pub(super) fn sym(self) -> Sym {
        Sym(self.0 & !Self::STRONG)
    }

    /// The target, if it is live whenever the piece is.
    #[inline]
    pub(super) fn strong(self) -> Option<Sym> {
        (self.0 & Self::STRONG != 0).then(|| self.sym())
    }
}

/// A symbol that has another piece than before, or another size.
pub(super) struct Change {
    pub sym: Sym,
    pub old: Option<Piece>,
}

#[derive(Default)]
pub(super) struct Symbols {
    numbers: FxHashMap<Key, Sym>,
    keys: Vec<Key>,
    winners: Vec<Option<Piece>>,
    /// All definitions of the symbols that have several.
    copies: FxHashMap<Sym, Vec<Piece>>,
    /// Those that may have two definitions of a kind that allows one.
    suspects: FxHashSet<Sym>,
    marks: FxHashSet<Sym>,
    /// By symbol: where its edges start and end, once it has been [resolved](Self::resolve).
    spans: Vec<Option<(u32, u32)>>,
    edges: Vec<Edge>,
    /// From the second link on.
    users: Option<Users>,
    /// How many edges and pieces are left over from earlier links.
    waste: usize,
}

/// Content beats a declaration, and gc's copy beats ingot's, which only some builds have. Among gc's the larger wins.
fn precedence(piece: &Piece) -> impl Ord {
    let is_real = piece.kind() != own_kind::BOUND;
    (is_real, !piece.is_declaration(), piece.has(own_flag::FOREIGN), piece.size(), Reverse(piece.order()))
}

/// For data that states none: the largest power of two within its size, up to 32.
pub(super) fn natural_alignment(size: u32) -> u32 {
    1 << size.clamp(1, 32).ilog2()
}

impl Symbols {
    pub(super) fn count(&self) -> usize {
        self.keys.len()
    }

    fn intern(&mut self, key: Key) -> Sym {
        *self.numbers.entry(key).or_insert_with(|| {
            self.keys.push(key);
            self.winners.push(None);
            self.spans.push(None);
            Sym(self.keys.len() as u32 - 1)
        })
    }

    /// Gives those that had a number before, and are now different.
    pub(super) fn change<'p>(
        &mut self,
        added: impl Iterator<Item = &'p Piece> + Clone,
        removed: impl Iterator<Item = &'p Piece>,
    ) -> Vec<Change> {
        // Most pieces of a group that is replaced are in its successor too.
        let mut leaving: FxHashMap<usize, Vec<&Piece>> = FxHashMap::default();
        for piece in removed {
            leaving.entry(piece.bytes().as_ptr().addr()).or_default().push(piece);
        }
        let known = self.count();
        if leaving.is_empty() {
            let count = added.clone().count();
            self.numbers.reserve(count);
            self.keys.reserve(count);
            self.winners.reserve(count);
            self.spans.reserve(count);
        }
        let mut before: FxHashMap<Sym, Option<Piece>> = FxHashMap::default();
        for piece in added {
            if leaving.get_mut(&piece.bytes().as_ptr().addr()).and_then(Vec::pop).is_none() {
                let sym = self.intern(piece.key());
                if sym.index() < known {
                    before.entry(sym).or_insert_with(|| self.winners[sym.index()].clone());
                }
                self.add(sym, piece);
            }
        }
        for piece in leaving.into_values().flatten() {
            let sym = self.intern(piece.key());
            before.entry(sym).or_insert_with(|| self.winners[sym.index()].clone());
            self.remove(sym, piece);
        }
        // A variable takes its size from all its declarations.
        before.retain(|&sym, old| old.as_ref() != self.get(sym) || old.as_ref().is_some_and(Piece::is_variable));
        for sym in before.keys() {
            let span = self.spans[sym.index()].take();
            self.waste += span.map_or(0, |(start, end)| (end - start) as usize);
        }
        before.into_iter().map(|(sym, old)| Change { sym, old }).collect()
    }

    fn add(&mut self, sym: Sym, piece: &Piece) {
        let Some(winner) = &mut self.winners[sym.index()] else {
            self.marks.extend((piece.kind() == own_kind::MARKS || piece.has(own_flag::ALWAYS_LIVE)).then_some(sym));
            self.winners[sym.index()] = Some(piece.clone());
            return;
        };
        self.copies.entry(sym).or_insert_with(|| vec![winner.clone()]).push(piece.clone());
        self.suspects.extend((!piece.may_repeat()).then_some(sym));
        if precedence(piece) > precedence(winner) {
            *winner = piece.clone();
        }
    }

    fn remove(&mut self, sym: Sym, piece: &Piece) {
        let Some(mut copies) = self.copies.remove(&sym) else {
            self.marks.remove(&sym);
            self.winners[sym.index()] = None;
            self.waste += 32;
            return;
        };
        copies.iter().position(|copy| copy.is(piece)).map(|at| copies.swap_remove(at));
        self.winners[sym.index()] = copies.iter().max_by_key(|copy| precedence(copy)).cloned();
        self.copies.extend((copies.len() > 1).then_some((sym, copies)));
    }

    pub(super) fn refuse_duplicates(&mut self) -> Result<(), Error> {
        let second = |sym| self.copies.get(&sym)?.iter().filter(|copy| !copy.may_repeat()).nth(1);
        let first_name = self.suspects.drain().filter_map(second).map(Piece::name).min();
        first_name.map_or(Ok(()), |name| Err(Error::Duplicate(String::from_utf8_lossy(name).into_owned())))
    }

    pub(super) fn is_worn(&self) -> bool {
        self.waste > self.edges.len() / 2
    }

    /// The pieces that are live in any program.
    pub(super) fn marks(&self) -> impl Iterator<Item = Sym> {
        self.marks.iter().copied()
    }

    pub(super) fn key(&self, sym: Sym) -> Key {
        self.keys[sym.index()]
    }

    pub(super) fn number(&self, key: Key) -> Option<Sym> {
        self.numbers.get(&key).copied()
    }

    /// Only if a piece defines it.
    pub(super) fn find(&self, key: Key) -> Option<Sym> {
        self.number(key).filter(|&sym| self.get(sym).is_some())
    }

    #[inline]
    pub(super) fn get(&self, sym: Sym) -> Option<&Piece> {
        self.winners[sym.index()].as_ref()
    }

    #[inline]
    pub(super) fn piece(&self, live: Sym) -> &Piece {
        self.get(live).expect("all that is live is defined")
    }

    pub(super) fn name(&self, live: Sym) -> String {
        String::from_utf8_lossy(self.piece(live).name()).into_owned()
    }

    /// Numbers its targets, so that it has [edges](Self::edges).
    pub(super) fn resolve(&mut self, sym: Sym) {
        let Some(piece) = self.winners[sym.index()].take_if(|_| self.spans[sym.index()].is_none()) else { return };
        let start = self.edges.len() as u32;
        for (key, is_strong) in piece.targets() {
            let target = self.intern(key);
            self.edges.push(Edge(target.0 | if is_strong { Edge::STRONG } else { 0 }));
            if let Some(users) = &mut self.users {
                users.add(sym, target);
            }
        }
        self.spans[sym.index()] = Some((start, self.edges.len() as u32));
        self.winners[sym.index()] = Some(piece);
    }

    /// In the order of its piece's targets.
    #[inline]
    pub(super) fn edges(&self, sym: Sym) -> &[Edge] {
        self.spans[sym.index()].map_or(&[], |(start, end)| &self.edges[start as usize..end as usize])
    }

    pub(super) fn index_users(&mut self) {
        if self.users.is_none() {
            let all = (0..self.count() as u32).map(Sym);
            let uses = all.flat_map(|user| self.edges(user).iter().map(move |edge| (user, edge.sym())));
            self.users = Some(Users::new(self.count(), uses));
        }
    }

    /// Whether [`Symbols::users`] can answer.
    pub(super) fn knows_users(&self) -> bool {
        self.users.is_some()
    }

    /// All live symbols that refer to it, and perhaps others.
    pub(super) fn users(&self, sym: Sym) -> impl Iterator<Item = Sym> {
        self.users.iter().flat_map(move |users| users.of(sym))
    }

    /// The size and the alignment of data, enough for the users of any of its copies.
    pub(super) fn extent(&self, sym: Sym) -> (u32, u32) {
        let of = |piece: &Piece| match piece.align() {
            0 => (piece.size(), natural_alignment(piece.size())),
            align => (piece.size(), align),
        };
        let may_differ = |piece: &&Piece| piece.is_variable() || piece.has(own_flag::FOREIGN);
        let winner = self.piece(sym);
        let copies = Some(winner).filter(may_differ).and_then(|_| self.copies.get(&sym));
        let extents = copies.into_iter().flatten().filter(may_differ).map(of);
        extents.fold(of(winner), |most, own| (most.0.max(own.0), most.1.max(own.1)))
    }

    /// What the field at this offset points to, and how far into it. Neither need be live.
    pub(super) fn pointee(&self, piece: &Piece, offset: u32) -> Option<(Sym, usize)> {
        let reloc = piece.reloc_at(offset)?;
        Some((self.number(piece.target(reloc.target?))?, usize::try_from(reloc.addend).ok()?))
    }

    /// The bytes from there on.
    pub(super) fn bytes_behind(&self, piece: &Piece, offset: u32) -> Option<&[u8]> {
        let (target, start) = self.pointee(piece, offset)?;
        self.get(target)?.data().get(start..)
    }
}
