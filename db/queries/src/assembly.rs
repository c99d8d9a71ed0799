//! What a package's `.s` files define, and their objects. The assembler's results are kept in the disk cache.

use ingot_lower::AssemblyUse;
use ingot_ssa::Abi;
use ingot_toolchain::{Assembler, Failure, Key, Result, Toolchain};
use rustc_hash::FxHashMap;
use ustr::Ustr;

use crate::includes::assembly_inputs;
use crate::inputs::{Db, file_key};
use crate::package::{Package, listed, trimmed_folder};

/// What the package's `.s` files define and call. The package's diagnostics report an error here.
#[salsa::tracked]
pub fn assembly_uses<'db>(db: &'db dyn Db, package: Package<'db>) -> Result<FxHashMap<Ustr, AssemblyUse>> {
    let mut uses: FxHashMap<Ustr, AssemblyUse> = FxHashMap::default();
    // Without argument registers the two ABIs are one, and need no bridges.
    let has_registers = package.config(db).setup(db).target.parts().lowering.integer_registers > 0;
    for line in symbol_abis(db, package)?.lines() {
        let Some(((verb, name), abi)) =
            line.rsplit_once(' ').and_then(|(start, abi)| Some((start.split_once(' ')?, abi)))
        else {
            continue;
        };
        let (entry, is_stack) = (uses.entry(name.into()).or_default(), has_registers && abi == "ABI0");
        match verb {
            "def" => entry.defined = Some(if is_stack { Abi::Stack } else { Abi::Internal }),
            _ => entry.called_with_stack_abi |= is_stack,
        }
    }
    Ok(uses)
}

fn symbol_abis(db: &dyn Db, package: Package) -> Result<String> {
    let has_files = !listed(db, package).s_files.is_empty();
    let Some(go) = db.world().loader.toolchain()?.filter(|_| has_files) else { return Ok(String::new()) };
    let text = cached(db, go, package, None, |assembler| Ok(vec![assembler.symbol_abis()?]))?;
    Ok(String::from_utf8_lossy(&text.concat()).into_owned())
}

/// One object for each file. `go_asm` is the header that tells them the package's constants and layouts.
pub fn assemble(db: &dyn Db, go: &Toolchain, package: Package, go_asm: &str) -> Result<Vec<Vec<u8>>> {
    cached(db, go, package, Some(go_asm), |assembler| assembler.objects())
}

fn cached(
    db: &dyn Db,
    go: &Toolchain,
    package: Package,
    go_asm: Option<&str>,
    work: impl FnOnce(&Assembler) -> Result<Vec<Vec<u8>>>,
) -> Result<Vec<Vec<u8>>> {
    let (listed, cache) = (listed(db, package), &db.world().loader.cache);
    let (target, path) = (package.config(db).setup(db).target, package.path(db).as_str());
    let (sources, trimmed) = (assembly_inputs(db, package), trimmed_folder(db, package));
    let digests: Vec<Key> = sources.iter().map(|&source| file_key(db, source)).collect();
    let key = Key::of(&("asm", go.identity, target, path, &trimmed, digests, go_asm));
    if let Some(results) = cache.get(key).and_then(|bytes| postcard::from_bytes(&bytes).ok()) {
        return Ok(results);
    }
    let assembler = Assembler::new(go, target, (path, listed, trimmed), go_asm.unwrap_or_default())?;
    let results = work(&assembler)?;
    // The assembler read the disk for itself.
    if let Some(changed) = sources.iter().find(|it| std::fs::read(it.path(db)).is_ok_and(|now| now != it.text(db))) {
        db.report_untracked_read();
        return Err(Failure::setup(format!(
            "{} changed while it was assembled; try again",
            changed.path(db).display()
        )));
    }
    cache.put(key, &postcard::to_stdvec(&results).expect("lists of bytes always serialize"));
    Ok(results)
}
