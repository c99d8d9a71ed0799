//! Finds the symbols that a program can reach, and keeps that up to date.
//!
//! A descriptor does not keep its methods. One is kept only if its type may be stored in an interface, and some live
//! code calls an interface method of its name and type, or could find it through `reflect`.
//!
//! Invariant: each live symbol owes that only to symbols that were found before it. So when it loses the reference
//! through which it was found, any earlier user can take over. What is said of methods is never taken back: where
//! that would be needed, the search starts again.

use ingot_abi::layout::{Descriptor, Itab, kind};
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::globals::byte_of;
use super::symbols::{Change, Sym, Symbols};
use crate::format::{flag, reloc, take_blob};
use crate::piece::{Piece, Reloc, own_flag};
use crate::unit::Key;

#[derive(Clone, Copy, Default)]
struct State {
    /// How many had been found with it. Zero if it is dead.
    turn: u32,
    user: u32,
    /// It is a root, or part of a method that is called.
    is_pinned: bool,
    is_in_interface: bool,
}

/// A digest of a method's name, and the descriptor of its type without the receiver.
type Signature = (u64, Option<Sym>);

struct Method {
    signature: Signature,
    is_exported: bool,
    owner: Sym,
    /// Its type and its two entry points.
    parts: [Option<Sym>; 3],
}

#[derive(Default)]
pub(super) struct Reach {
    states: Vec<State>,
    turns: u32,
    roots: Vec<Sym>,
    pending: Vec<Sym>,
    missing: Vec<Sym>,
    /// They wait until all that they refer to is defined.
    unstudied: Vec<Sym>,
    candidates: Vec<Method>,
    called: FxHashSet<Signature>,
    called_by_name: FxHashSet<u64>,
    reflects: bool,
    /// Those that may have come to life or died.
    flipped: Vec<Sym>,
    /// The states before the search started again.
    former: Option<Vec<State>>,
}

impl Reach {
    #[inline]
    pub(super) fn contains(&self, sym: Sym) -> bool {
        self.states.get(sym.index()).is_some_and(|state| state.turn != 0)
    }

    pub(super) fn live(&self) -> impl Iterator<Item = Sym> {
        (0..self.states.len() as u32).map(Sym).filter(|&sym| self.contains(sym))
    }

    pub(super) fn missing(&self) -> &[Sym] {
        &self.missing
    }

    pub(super) fn user(&self, sym: Sym) -> Option<Sym> {
        self.contains(sym).then(|| Sym(self.states[sym.index()].user)).filter(|&user| user != sym)
    }

    pub(super) fn take_flipped(&mut self) -> Vec<Sym> {
        let flipped = std::mem::take(&mut self.flipped);
        let Some(former) = self.former.take() else { return flipped };
        let was_live = |sym: Sym| former.get(sym.index()).is_some_and(|state| state.turn != 0);
        let all = (0..self.states.len().max(former.len()) as u32).map(Sym);
        all.filter(|&sym| was_live(sym) != self.contains(sym)).chain(flipped).collect()
    }

    pub(super) fn update(&mut self, symbols: &mut Symbols, mut roots: Vec<Sym>, changes: &[Change]) {
        roots.sort_unstable();
        let has_lost_root = self.roots.iter().any(|root| roots.binary_search(root).is_err());
        if has_lost_root || self.withdraw(symbols, changes).is_none() {
            let former = self.former.take().or(Some(std::mem::take(&mut self.states)));
            *self = Self { former, flipped: std::mem::take(&mut self.flipped), ..Self::default() };
        }
        self.states.resize(symbols.count(), State::default());
        for &root in &roots {
            self.pin(root, root);
        }
        self.roots = roots;
        self.pending.append(&mut self.missing);
        while !self.pending.is_empty() || !self.unstudied.is_empty() {
            self.follow_references(symbols);
            if !self.missing.is_empty() {
                self.missing.sort_unstable();
                self.missing.dedup();
                return;
            }
            while let Some(sym) = self.unstudied.pop() {
                self.study(symbols, sym);
            }
            self.keep_called_methods();
        }
    }

    /// Lets go of what only the old pieces reached. `None` if the search must start again.
    fn withdraw(&mut self, symbols: &mut Symbols, changes: &[Change]) -> Option<()> {
        let mut lost = Vec::new();
        for &Change { sym, ref old } in changes {
            let Some(old) = old.as_ref().filter(|_| self.contains(sym)) else { continue };
            (says_no_less(symbols.get(sym), old) || self.is_reshaped_struct(symbols, sym, old)).then_some(())?;
            symbols.resolve(sym);
            self.pending.push(sym);
            let kept: FxHashSet<Sym> = symbols.edges(sym).iter().filter_map(|edge| edge.strong()).collect();
            let targets = old.targets().filter(|target| target.1).filter_map(|(key, _)| symbols.number(key));
            lost.extend(targets.filter(|target| self.user(*target) == Some(sym) && !kept.contains(target)));
        }
        (lost.is_empty() || symbols.knows_users()).then_some(())?;
        self.states.resize(symbols.count(), State::default());
        let mut dead = Vec::new();
        while let Some(sym) = lost.pop() {
            let state = self.states[sym.index()];
            if state.turn == 0 {
                continue;
            }
            if let Some(user) = self.live_user(symbols, sym, state.turn) {
                self.states[sym.index()].user = user.0;
                continue;
            }
            let has_effects = symbols.get(sym).is_some_and(|piece| match piece.has(flag::GO_TYPE) {
                true => state.is_in_interface,
                false => piece.has(own_flag::NOTABLE),
            });
            (!state.is_pinned && !has_effects).then_some(())?;
            self.states[sym.index()].turn = 0;
            dead.push(sym);
            // At once: if the search starts again, the former states have it as dead already.
            self.flipped.push(sym);
            let targets = symbols.edges(sym).iter().filter_map(|edge| edge.strong());
            lost.extend(targets.filter(|&target| self.user(target) == Some(sym)));
        }
        for &sym in &dead {
            self.live_user(symbols, sym, u32::MAX).inspect(|&user| self.reach(sym, user));
        }
        Some(())
    }

    /// Whether a struct's descriptor has other fields than the `old` one, but takes back nothing that was said of it.
    fn is_reshaped_struct(&self, symbols: &Symbols, sym: Sym, old: &Piece) -> bool {
        let is_struct = |piece: &Piece| piece.has(flag::GO_TYPE) && byte_of(piece, Descriptor::KIND) == kind::STRUCT;
        let Some(new) = symbols.get(sym).filter(|new| is_struct(old) && is_struct(new)) else { return false };
        let is_in_interface = |sym: Sym| self.states.get(sym.index()).is_some_and(|state| state.is_in_interface);
        if !is_in_interface(sym) {
            return true;
        }
        let kept: FxHashSet<Key> = mentions(new).collect();
        let mut dropped = mentions(old).filter(|key| !kept.contains(key)).filter_map(|key| symbols.number(key));
        methods(old).eq(methods(new)) && !dropped.any(is_in_interface)
    }

    /// One that keeps it alive, and was found before `turn`.
    fn live_user(&self, symbols: &Symbols, sym: Sym, turn: u32) -> Option<Sym> {
        symbols.users(sym).find(|&user| {
            (1..turn).contains(&self.states[user.index()].turn)
                && symbols.edges(user).iter().any(|edge| edge.strong() == Some(sym))
        })
    }

    #[inline]
    fn reach(&mut self, sym: Sym, user: Sym) {
        let state = &mut self.states[sym.index()];
        if state.turn == 0 {
            self.turns += 1;
            (state.turn, state.user) = (self.turns, user.0);
            self.pending.push(sym);
            self.flipped.extend(self.former.is_none().then_some(sym));
        }
    }

    fn pin(&mut self, sym: Sym, user: Sym) {
        self.reach(sym, user);
        self.states[sym.index()].is_pinned = true;
    }

    /// In order of number, pieces are met much as they lie in memory.
    fn follow_references(&mut self, symbols: &mut Symbols) {
        while !self.pending.is_empty() {
            let mut batch = std::mem::take(&mut self.pending);
            batch.retain(|&sym| self.contains(sym));
            batch.sort_unstable();
            for &sym in &batch {
                symbols.resolve(sym);
            }
            self.states.resize(symbols.count(), State::default());
            for sym in batch {
                match symbols.get(sym) {
                    None => self.missing.push(sym),
                    Some(piece) if piece.has(own_flag::NOTABLE | u32::from(flag::GO_TYPE)) => self.unstudied.push(sym),
                    Some(_) => {}
                }
                for target in symbols.edges(sym).iter().filter_map(|edge| edge.strong()) {
                    self.reach(target, sym);
                }
            }
        }
    }

    /// A descriptor that was studied before it was known to be in an interface is studied again.
    fn put_in_interface(&mut self, descriptor: Sym) {
        if !std::mem::replace(&mut self.states[descriptor.index()].is_in_interface, true) {
            self.unstudied.extend(self.contains(descriptor).then_some(descriptor));
        }
    }

    /// Notes what a live symbol says of interfaces and methods.
    fn study(&mut self, symbols: &Symbols, sym: Sym) {
        let Some(piece) = symbols.get(sym).filter(|_| self.contains(sym)) else { return };
        self.reflects |= piece.has(flag::REFLECT_METHOD);
        let is_exposed = piece.has(flag::GO_TYPE) && self.states[sym.index()].is_in_interface;
        if piece.has(flag::GO_TYPE) && !is_exposed {
            return;
        }
        let target_of = |reloc: Reloc| Some(symbols.edges(sym)[reloc.target? as usize].sym());
        let mut relocs = piece.relocs();
        while let Some(reloc) = relocs.next() {
            if reloc.is_weak || !reloc.is_notable() && !is_exposed {
                continue;
            }
            if reloc.kind == reloc::METHOD_OFF {
                let parts = [Some(reloc), relocs.next(), relocs.next()].map(|part| target_of(part?));
                if is_exposed {
                    // `reflect` can make a value of any type that the method mentions.
                    parts[0].inspect(|&method_type| self.put_in_interface(method_type));
                    let (name, is_exported) = name_at(symbols, piece, reloc.offset.wrapping_sub(4));
                    self.candidates.push(Method { signature: (name, parts[0]), is_exported, owner: sym, parts });
                }
                continue;
            }
            let Some(target) = target_of(reloc) else { continue };
            match (reloc.kind, symbols.get(target)) {
                (reloc::USE_INTERFACE, used) => {
                    let itab = used.filter(|used| used.has(flag::ITAB));
                    let concrete = itab.and_then(|itab| symbols.pointee(itab, Itab::TYPE.offset as u32));
                    self.put_in_interface(concrete.map_or(target, |found| found.0));
                }
                (reloc::USE_INTERFACE_METHOD, Some(interface)) => {
                    let entry = reloc.addend as u32;
                    let method_type = symbols.pointee(interface, entry.wrapping_add(4)).map(|found| found.0);
                    self.called.insert((name_at(symbols, interface, entry).0, method_type));
                }
                (reloc::USE_NAMED_METHOD, Some(name)) => _ = self.called_by_name.insert(xxh3_64(name.data())),
                // And of any type that a descriptor mentions.
                (_, Some(used)) if reloc.is_strong() && used.has(flag::GO_TYPE) => self.put_in_interface(target),
                _ => {}
            }
        }
    }

    fn keep_called_methods(&mut self) {
        let mut candidates = std::mem::take(&mut self.candidates);
        candidates.retain(|method| {
            let is_called = self.reflects && method.is_exported
                || self.called.contains(&method.signature)
                || self.called_by_name.contains(&method.signature.0);
            for part in method.parts.into_iter().flatten().filter(|_| is_called) {
                self.pin(part, method.owner);
            }
            !is_called
        });
        self.candidates = candidates;
    }
}

/// Whether `new` says of interfaces and methods all that `old` did.
fn says_no_less(new: Option<&Piece>, old: &Piece) -> bool {
    fn described(piece: &Piece) -> impl Iterator<Item = (Reloc, Option<Key>)> {
        piece.relocs().map(|reloc| (Reloc { target: None, ..reloc }, reloc.target.map(|number| piece.target(number))))
    }
    // Others read these for themselves.
    if old.has(flag::GO_TYPE | flag::ITAB) {
        return new.is_some_and(|new| described(new).eq(described(old)));
    }
    let said = |piece| described(piece).filter(|said| said.0.is_notable()).map(|(it, key)| (it.kind, it.addend, key));
    !old.has(own_flag::NOTABLE)
        || new.is_some_and(|new| {
            let now: FxHashSet<_> = said(new).collect();
            new.has(flag::REFLECT_METHOD) >= old.has(flag::REFLECT_METHOD) && said(old).all(|it| now.contains(&it))
        })
}

/// The targets of a descriptor that are in an interface if it is, as far as they are types.
fn mentions(descriptor: &Piece) -> impl Iterator<Item = Key> {
    descriptor.relocs().filter(Reloc::is_strong).filter_map(|reloc| Some(descriptor.target(reloc.target?)))
}

/// What a descriptor says of methods, wherever it does: each such relocation, with what the field before it points to.
fn methods(descriptor: &Piece) -> impl Iterator<Item = [Option<(Reloc, Option<Key>)>; 2]> {
    let placeless = |reloc: Reloc| {
        (Reloc { offset: 0, target: None, ..reloc }, reloc.target.map(|number| descriptor.target(number)))
    };
    let with_name = |reloc: Reloc| [Some(reloc), descriptor.reloc_at(reloc.offset.wrapping_sub(4))];
    descriptor.relocs().filter(Reloc::is_notable).map(with_name).map(move |pair| pair.map(|it| it.map(placeless)))
}

/// A digest of the name that a field of a descriptor points to, and whether it is exported.
fn name_at(symbols: &Symbols, descriptor: &Piece, offset: u32) -> (u64, bool) {
    let decode = || {
        let (flags, mut rest) = symbols.bytes_behind(descriptor, offset)?.split_first()?;
        Some((xxh3_64(take_blob(&mut rest)?), flags & 1 != 0))
    };
    decode().unwrap_or_default()
}
