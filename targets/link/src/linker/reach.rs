//! Finds the symbols that a program can reach.
//!
//! A descriptor does not keep its methods. One is kept only if its type may be stored in an interface, and some live
//! code calls an interface method of its name and type, or could find it through `reflect`.

use ingot_abi::layout::Itab;
use ingot_abi::names::linker;
use rustc_hash::FxHashSet;

use super::digest::is_edge;
use super::symbols::{Sym, Symbols, View};
use crate::Error;
use crate::format::{abi, flag, reloc, take_varint};
use crate::unit::Reloc;

pub(super) struct Live {
    reached: Vec<bool>,
    /// The live references that no object defines, each with a user. The linker may yet provide them.
    pub undefined: Vec<(Sym, Sym)>,
    /// What a weak address, and a weak call, lead to if their target is dead.
    pub dead_method: Sym,
    pub dead_initializer: Sym,
}

impl Live {
    pub(super) fn contains(&self, sym: Sym) -> bool {
        self.reached[sym.index()]
    }

    /// What a relocation in code leads to: a weak one whose target is dead, to a function that does nothing.
    #[inline]
    pub(super) fn callee(&self, reloc: &Reloc, target: Option<Sym>) -> Option<Sym> {
        if reloc.is_weak && !target.is_some_and(|sym| self.contains(sym)) {
            Some(self.dead_initializer)
        } else {
            target
        }
    }

    /// In the order of the input.
    pub(super) fn iter(&self) -> impl Iterator<Item = Sym> {
        (0..).zip(&self.reached).filter(|(_, reached)| **reached).map(|(number, _)| Sym(number))
    }
}

/// A method's name and the descriptor of its type without the receiver.
type Signature<'a> = (&'a [u8], Option<Sym>);

struct Method<'a> {
    signature: Signature<'a>,
    is_exported: bool,
    owner: Sym,
    /// Its type and its two entry points.
    parts: [Option<Sym>; 3],
}

struct Walk<'s, 'a> {
    symbols: &'s Symbols<'a>,
    live: Live,
    in_interface: Vec<bool>,
    /// Each with a user.
    pending: Vec<(Sym, Sym)>,
    candidates: Vec<Method<'a>>,
    called: FxHashSet<Signature<'a>>,
    called_by_name: FxHashSet<&'a [u8]>,
    reflects: bool,
}

pub(super) fn find(symbols: &Symbols, roots: impl Iterator<Item = Sym>) -> Result<Live, Error> {
    let dead_method = symbols.require(linker::DEAD_METHOD, abi::INTERNAL)?;
    let dead_initializer = symbols.require(linker::DEAD_INITIALIZER, abi::INTERNAL)?;
    let mut walk = Walk {
        symbols,
        live: Live { reached: vec![false; symbols.count()], undefined: Vec::new(), dead_method, dead_initializer },
        in_interface: vec![false; symbols.count()],
        pending: Vec::new(),
        candidates: Vec::new(),
        called: FxHashSet::default(),
        called_by_name: FxHashSet::default(),
        reflects: false,
    };
    symbols.marked_in_interface().for_each(|descriptor| walk.in_interface[descriptor.index()] = true);
    roots.chain([dead_method, dead_initializer]).for_each(|root| walk.reach(root, root));
    while !walk.pending.is_empty() {
        while !walk.pending.is_empty() {
            walk.visit_pending();
        }
        walk.keep_called_methods();
    }
    Ok(walk.live)
}

impl<'a> Walk<'_, 'a> {
    /// Nearly all the time goes in waiting for memory. In order of number, and one step at a time for all symbols,
    /// the processor can wait for many at once.
    fn visit_pending(&mut self) {
        let (symbols, mut batch) = (self.symbols, std::mem::take(&mut self.pending));
        batch.sort_unstable();
        let lists: Vec<_> = batch.iter().map(|&(sym, _)| symbols.edges(sym)).collect();
        let mut edges = Vec::with_capacity(8 * batch.len());
        for (list, &(sym, _)) in lists.into_iter().zip(&batch) {
            list.for_each(|target| edges.push((target, sym)));
        }
        edges.into_iter().for_each(|(target, user)| self.reach(target, user));
        batch.retain(|&(sym, _)| {
            let (digest, index) = symbols.home(sym);
            digest.is_notable(index)
        });
        batch.into_iter().for_each(|(sym, user)| self.study(sym, user));
    }

    fn reach(&mut self, sym: Sym, user: Sym) {
        if !std::mem::replace(&mut self.live.reached[sym.index()], true) {
            self.pending.push((sym, user));
        }
    }

    /// A descriptor that was visited before it was known to be in an interface is visited again.
    fn put_in_interface(&mut self, descriptor: Sym) {
        if !std::mem::replace(&mut self.in_interface[descriptor.index()], true) && self.live.contains(descriptor) {
            self.pending.push((descriptor, descriptor));
        }
    }

    /// Notes what a live symbol says of interfaces and methods.
    fn study(&mut self, sym: Sym, user: Sym) {
        let (symbols, view) = (self.symbols, self.symbols.view(sym));
        if view.is_undefined() && sym != user {
            self.live.undefined.push((sym, user));
        }
        self.reflects |= view.has(flag::REFLECT_METHOD);
        let is_exposed = view.has(flag::GO_TYPE) && self.in_interface[sym.index()];
        if view.has(flag::GO_TYPE) && !is_exposed {
            return;
        }
        let mut relocs = view.relocs();
        while let Some(reloc) = relocs.next() {
            if reloc.is_weak || is_edge(&reloc) && !is_exposed {
                continue;
            }
            if reloc.kind == reloc::METHOD_OFF {
                let parts = [Some(reloc), relocs.next(), relocs.next()];
                if is_exposed {
                    let parts = parts.map(|part| view.follow(part?.target));
                    // `reflect` can make a value of any type that the method mentions.
                    parts[0].inspect(|&method_type| self.put_in_interface(method_type));
                    let (name, is_exported) = self.name_at(view, reloc.offset.wrapping_sub(4));
                    self.candidates.push(Method { signature: (name, parts[0]), is_exported, owner: sym, parts });
                }
                continue;
            }
            let Some(target) = view.follow(reloc.target) else { continue };
            match reloc.kind {
                reloc::USE_INTERFACE => {
                    let used = symbols.view(target);
                    let concrete = used.has(flag::ITAB).then(|| used.pointee(Itab::TYPE.offset as u32)).flatten();
                    self.put_in_interface(concrete.map_or(target, |found| found.0));
                }
                reloc::USE_INTERFACE_METHOD => {
                    let (interface, entry) = (symbols.view(target), reloc.addend as u32);
                    if interface.is_undefined() {
                        self.reach(target, sym);
                    }
                    let method_type = interface.pointee(entry.wrapping_add(4)).map(|found| found.0);
                    self.called.insert((self.name_at(interface, entry).0, method_type));
                }
                reloc::USE_NAMED_METHOD => _ = self.called_by_name.insert(symbols.view(target).data()),
                // And of any type that a descriptor mentions.
                _ if is_edge(&reloc) && symbols.view(target).has(flag::GO_TYPE) => self.put_in_interface(target),
                _ => {}
            }
        }
    }

    /// The name that a field of a descriptor points to, and whether it is exported.
    fn name_at(&self, descriptor: View<'_, 'a>, offset: u32) -> (&'a [u8], bool) {
        let decode = || {
            let (name, start) = descriptor.pointee(offset)?;
            let (flags, mut rest) = self.symbols.view(name).data().get(start..)?.split_first()?;
            let len = take_varint(&mut rest)?;
            Some((rest.get(..len as usize)?, flags & 1 != 0))
        };
        decode().unwrap_or_default()
    }

    fn keep_called_methods(&mut self) {
        let mut candidates = std::mem::take(&mut self.candidates);
        candidates.retain(|method| {
            let is_called = self.reflects && method.is_exported
                || self.called.contains(&method.signature)
                || self.called_by_name.contains(method.signature.0);
            if is_called {
                method.parts.into_iter().flatten().for_each(|part| self.reach(part, method.owner));
            }
            !is_called
        });
        self.candidates = candidates;
    }
}
