//! Adds ELF objects that need no C library to an executable, as a `.syso` file asks.

use ingot_abi::WORD;
use object::read::elf::ElfFile64;
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionIndex, SectionKind,
};
use rustc_hash::FxHashMap;

use super::loadable::Output;
use crate::Error;
use crate::arch::{Host, Order, Site};

type File<'a> = ElfFile64<'a, LittleEndian>;

const UNKNOWN: Error = Error::Malformed("an ELF object is damaged, or needs more than plain code and data");

/// The names that an object offers. `None` if it is no ELF object, as a resource file for Windows is not.
pub fn defined_symbols(object: &[u8]) -> Option<Vec<String>> {
    let file = File::parse(object).ok()?;
    let offered = file.symbols().filter(|symbol| symbol.is_global() && !symbol.is_undefined());
    Some(offered.filter_map(|symbol| Some(symbol.name().ok()?.to_owned())).collect())
}

pub(super) struct Objects<'a> {
    host: &'static Host,
    files: Vec<File<'a>>,
    /// By file and section.
    addresses: FxHashMap<(usize, SectionIndex), u64>,
}

impl<'a> Objects<'a> {
    pub(super) fn parse(objects: &[&'a [u8]], host: &'static Host) -> Result<Self, Error> {
        let parse = |&bytes: &&'a [u8]| File::parse(bytes).ok().filter(|file| file.architecture() == host.architecture);
        let files = objects.iter().map(parse).collect::<Option<_>>().ok_or(UNKNOWN)?;
        Ok(Self { host, files, addresses: FxHashMap::default() })
    }

    /// Adds their code, or else their data.
    pub(super) fn place(&mut self, out: &mut Output, is_code: bool) {
        use SectionKind::{Data, ReadOnlyData, ReadOnlyString, Text, UninitializedData};
        let kinds: &[SectionKind] =
            if is_code { &[Text] } else { &[Data, ReadOnlyData, ReadOnlyString, UninitializedData] };
        for (number, file) in self.files.iter().enumerate() {
            for section in file.sections().filter(|it| kinds.contains(&it.kind()) && it.name() != Ok(".eh_frame")) {
                let mut bytes = section.data().unwrap_or_default().to_vec();
                bytes.resize(section.size().min(crate::format::MAX_SIZE) as usize, 0);
                self.addresses.insert((number, section.index()), out.add(&bytes, section.align().clamp(1, 1 << 16)));
            }
        }
    }

    fn address_of(&self, file: usize, symbol: impl ObjectSymbol<'a>) -> Option<u64> {
        self.addresses.get(&(file, symbol.section_index()?))?.checked_add(symbol.address())
    }

    pub(super) fn address(&self, name: &[u8]) -> Option<u64> {
        self.files.iter().enumerate().find_map(|(number, file)| {
            let mut named = file.symbols().filter(|symbol| symbol.is_global() && symbol.name_bytes() == Ok(name));
            named.find_map(|symbol| self.address_of(number, symbol))
        })
    }

    /// Gives the words that hold an address, each with that.
    pub(super) fn relocate(&self, out: &mut Output) -> Result<Vec<(u64, i64)>, Error> {
        let mut words = Vec::new();
        for (number, file) in self.files.iter().enumerate() {
            for section in file.sections() {
                let Some(&start) = self.addresses.get(&(number, section.index())) else { continue };
                for (offset, relocation) in section.relocations() {
                    let (RelocationTarget::Symbol(index), RelocationFlags::Elf { r_type }) =
                        (relocation.target(), relocation.flags())
                    else {
                        return Err(UNKNOWN);
                    };
                    let symbol = file.symbol_by_index(index).map_err(|_| UNKNOWN)?;
                    let name = symbol.name_bytes().unwrap_or_default();
                    let target = self.address_of(number, symbol).or_else(|| self.address(name)).ok_or_else(|| {
                        Error::Undefined { name: String::from_utf8_lossy(name).into(), user: "an ELF object".into() }
                    })?;
                    let (address, target) =
                        (start + offset.min(section.size()), (target as i64).wrapping_add(relocation.addend()));
                    let field = out.added(address..(address + WORD).min(start + section.size()));
                    let site = &mut Site { kind: 0, field, address: address as i64, target, order: Order::Little };
                    let is_word = r_type == self.host.absolute;
                    if is_word { site.put_signed(target) } else { (self.host.apply)(r_type, site) }.ok_or(UNKNOWN)?;
                    words.extend(is_word.then_some((address, target)));
                }
            }
        }
        Ok(words)
    }
}
