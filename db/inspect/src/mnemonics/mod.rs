//! What each mnemonic does, in a line.
//!
//! A table's line is names and then, after two spaces, their meaning. `<x> A=words | B=words` defines endings: a name
//! with `<x>` in it stands for one with each, and the meaning gets their words.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

const COMMON: &str = include_str!("common.txt");
/// By the start of an architecture's name.
const TABLES: [(&str, &str); 8] = [
    ("amd64", include_str!("amd64.txt")),
    ("386", include_str!("amd64.txt")),
    ("arm64", include_str!("arm64.txt")),
    ("riscv64", include_str!("riscv64.txt")),
    ("loong64", include_str!("mips.txt")),
    ("mips", include_str!("mips.txt")),
    ("ppc64", include_str!("ppc64.txt")),
    ("s390x", include_str!("s390x.txt")),
];

/// Of two lines for one name, the first counts.
fn read(table: &'static str) -> FxHashMap<String, String> {
    let (mut endings, mut meanings) = (Vec::<(&str, Vec<(&str, &str)>)>::new(), FxHashMap::default());
    for line in table.lines().chain(COMMON.lines()) {
        if let Some((name, choices)) = line.split_once(' ').filter(|_| line.starts_with('<') && line.contains('=')) {
            endings.push((name, choices.split(" | ").filter_map(|choice| choice.split_once('=')).collect()));
        } else if let Some((names, meaning)) = line.split_once("  ") {
            let mut all: Vec<(String, String)> =
                names.split(' ').map(|name| (name.into(), meaning.trim().into())).collect();
            for (hole, choices) in &endings {
                let fill = |(name, meaning): (String, String)| match name.contains(hole) {
                    true => choices.iter().map(|it| (name.replace(hole, it.0), meaning.replace(hole, it.1))).collect(),
                    false => vec![(name, meaning)],
                };
                all = all.into_iter().flat_map(fill).collect();
            }
            all.into_iter().for_each(|(name, meaning)| _ = meanings.entry(name).or_insert(meaning));
        }
    }
    meanings
}

/// For a mnemonic in Go's syntax. `None` for one that only assembly files use.
pub fn meaning_of(arch: &str, mnemonic: &str) -> Option<String> {
    static READ: [OnceLock<FxHashMap<String, String>>; TABLES.len()] = [const { OnceLock::new() }; TABLES.len()];
    let number = TABLES.iter().position(|table| arch.starts_with(table.0))?;
    let (name, after) = match mnemonic.rsplit_once('.') {
        Some((name, "P")) => (name, ", and then steps the address"),
        Some((name, "W")) => (name, ", after stepping the address"),
        _ => (mnemonic, ""),
    };
    READ[number].get_or_init(|| read(TABLES[number].1)).get(name).map(|meaning| format!("{meaning}{after}"))
}
