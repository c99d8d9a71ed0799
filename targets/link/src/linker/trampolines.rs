//! Spreads trampolines through a program whose code is longer than a call can reach.
//!
//! The functions are cut into stretches of half that reach. An island follows each stretch, with one trampoline
//! for each callee that some call in the stretch cannot reach. A shorter program costs nothing here.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::reach::Live;
use super::symbols::{Sym, Symbols};
use crate::Error;
use crate::arch::{Arch, Site, Trampoline};

/// A function, and an offset from its entry.
type Callee = (Sym, i64);

#[derive(Default)]
struct Island {
    /// The stretch before it, as indices among the program's functions.
    functions: Range<usize>,
    address: u64,
    /// Each trampoline's place in the island.
    numbers: FxHashMap<Callee, u32>,
}

#[derive(Default)]
pub(super) struct Trampolines {
    /// `None` if no call needs one.
    shape: Option<Trampoline>,
    islands: Vec<Island>,
}

/// The program's code, as it is without trampolines.
pub(super) struct Text<'t, 'a> {
    pub symbols: &'t Symbols<'a>,
    pub live: &'t Live,
    pub functions: &'t [Sym],
    pub span: Range<u64>,
}

impl Trampolines {
    /// Moves the functions apart to make room, and gives the new end of the code too.
    pub(super) fn plan(text: &Text, addresses: &mut [u64], arch: &Arch) -> (Self, u64) {
        let Some(shape) = arch.trampoline.filter(|shape| text.span.end - text.span.start >= shape.reach) else {
            return (Self::default(), text.span.end);
        };
        let mut islands: Vec<Island> = Vec::new();
        for (index, &function) in text.functions.iter().enumerate() {
            let end = addresses[function.index()] + u64::from(text.symbols.extent(function).0);
            match islands.last_mut() {
                Some(last) if end - addresses[text.functions[last.functions.start].index()] <= shape.reach / 2 => {
                    last.functions.end += 1;
                }
                _ => islands.push(Island { functions: index..index + 1, ..Island::default() }),
            }
        }
        // Each new trampoline may push other calls out of reach. Islands only grow, so this ends.
        let mut plan = Self { shape: Some(shape), islands };
        loop {
            let end = plan.place(text, addresses, arch, shape);
            if !plan.add_missing(text, addresses, shape) {
                plan.islands.retain(|island| !island.numbers.is_empty());
                return (plan, end);
            }
        }
    }

    fn place(&mut self, text: &Text, addresses: &mut [u64], arch: &Arch, shape: Trampoline) -> u64 {
        let mut next = text.span.start;
        for island in &mut self.islands {
            for &function in &text.functions[island.functions.clone()] {
                let (size, align) = arch.code_extent(text.symbols.extent(function));
                addresses[function.index()] = next.next_multiple_of(align.into());
                next = addresses[function.index()] + u64::from(size);
            }
            island.address = next.next_multiple_of(arch.function_align.into());
            next = island.address + island.numbers.len() as u64 * u64::from(shape.size);
        }
        next
    }

    /// Returns whether there were any.
    fn add_missing(&mut self, text: &Text, addresses: &[u64], shape: Trampoline) -> bool {
        let mut added = false;
        for Island { functions, numbers, .. } in &mut self.islands {
            let before = numbers.len();
            for &caller in &text.functions[functions.clone()] {
                let view = text.symbols.view(caller);
                for call in view.relocs().filter(|reloc| shape.kinds.contains(&reloc.kind)) {
                    let Some(callee) = text.live.callee(&call, view.follow(call.target)) else { continue };
                    let target = addresses[callee.index()].wrapping_add_signed(call.addend);
                    if target.abs_diff(addresses[caller.index()] + u64::from(call.offset)) >= shape.reach {
                        let number = numbers.len() as u32;
                        numbers.entry((callee, call.addend)).or_insert(number);
                    }
                }
            }
            added |= numbers.len() > before;
        }
        added
    }

    /// The trampoline that a relocation must lead to in place of its callee, if it needs one.
    #[inline]
    pub(super) fn detour(&self, site: &Site, callee: Callee) -> Option<u64> {
        let shape = self.shape.as_ref()?;
        if !shape.kinds.contains(&site.kind) || site.distance().unsigned_abs() < shape.reach {
            return None;
        }
        let island = self.islands.get(self.islands.partition_point(|island| island.address <= site.address as u64))?;
        Some(island.address + u64::from(island.numbers.get(&callee)? * shape.size))
    }

    /// For each island: how many functions stand before it, and its address.
    pub(super) fn islands(&self) -> impl ExactSizeIterator<Item = (usize, u64)> {
        self.islands.iter().map(|island| (island.functions.end, island.address))
    }

    /// `image` starts at the base address.
    pub(super) fn write(&self, image: &mut [u8], address_of: impl Fn(Sym) -> u64, arch: &Arch) -> Result<(), Error> {
        let Some(shape) = self.shape else { return Ok(()) };
        for island in &self.islands {
            for (&(callee, addend), number) in &island.numbers {
                let (kind, address) = (shape.kinds[0], island.address + u64::from(number * shape.size));
                let field = &mut image[(address - arch.base_address) as usize..][..shape.size as usize];
                let target = (address_of(callee) as i64).wrapping_add(addend);
                (shape.write)(&mut Site { kind, field, address: address as i64, target, order: arch.order })
                    .ok_or_else(|| Error::Relocation { user: "a trampoline".to_owned(), kind })?;
            }
        }
        Ok(())
    }
}
