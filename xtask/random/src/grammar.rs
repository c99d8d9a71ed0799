//! Reads `grammar.txt`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

pub(crate) struct Alternative {
    /// Its line in the file.
    pub id: usize,
    pub weight: u32,
    pub can_panic: bool,
    /// Go does not say whether its effects come before a panic in the same statement.
    pub forbids_panics: bool,
    pub template: String,
}

static SECTIONS: LazyLock<BTreeMap<&str, Vec<Alternative>>> = LazyLock::new(|| {
    let (mut sections, mut current) = (BTreeMap::<_, Vec<_>>::new(), "");
    for (id, line) in include_str!("grammar.txt").lines().enumerate() {
        if let Some(name) =
            line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).filter(|_| !line.contains('`'))
        {
            current = name;
        } else if !line.is_empty() && !line.starts_with('#') {
            let weighted = line.split_once(": ").and_then(|(weight, rest)| Some((weight.parse().ok()?, rest)));
            let (weight, rest) = weighted.unwrap_or((1, line));
            let template = rest.trim_start_matches(['!', '?']).replace("\\n", "\n");
            sections.entry(current).or_default().push(Alternative {
                id,
                weight,
                can_panic: rest.starts_with('!'),
                forbids_panics: rest.starts_with('?'),
                template,
            });
        }
    }
    sections
});

pub(crate) fn section(name: &str) -> &'static [Alternative] {
    SECTIONS.get(name).unwrap_or_else(|| panic!("grammar.txt has no section [{name}]"))
}
