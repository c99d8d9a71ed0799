//! The top of a Go file, which is all that package loading reads: constraints, package name and imports.

use ingot_abi::{Architecture, SYSTEMS, UNPORTED_ARCHITECTURES, UNPORTED_SYSTEMS, implied_system_tags};
use ingot_syntax::Constraint;

use crate::target::Target;

#[derive(Default)]
pub struct Header<'a> {
    /// Everything before the first declaration that is not an import.
    pub text: &'a [u8],
    /// The expression of the `//go:build` line.
    pub constraint: Option<&'a str>,
    /// There is more than one such line.
    pub is_ambiguous: bool,
    /// The `// +build` lines, which count if there is no other constraint.
    pub old_constraints: Vec<&'a str>,
    pub package: &'a str,
    pub imports: Vec<&'a str>,
}

/// Never fails: the parser reports what is wrong with a file.
pub fn scan(file: &[u8]) -> Header<'_> {
    let mut header = Header { text: file, old_constraints: old_constraints(file), ..Header::default() };
    let text = |bytes| std::str::from_utf8(bytes).unwrap_or_default();
    let mut at = if file.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    let mut after_package_keyword = false;
    while at < file.len() {
        let rest = &file[at..];
        let until = |from: usize, end: &[u8]| memchr::memmem::find(&rest[from..], end).map_or(rest.len(), |n| from + n);
        let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
        at += match rest {
            [b'/', b'/', ..] => {
                let line = &rest[..until(2, b"\n")];
                if header.package.is_empty()
                    && let Some(expression) = line.strip_prefix(b"//go:build")
                    && expression.first().is_none_or(u8::is_ascii_whitespace)
                {
                    header.is_ambiguous |= header.constraint.replace(text(expression).trim()).is_some();
                }
                line.len()
            }
            [b'/', b'*', ..] => until(2, b"*/") + 2,
            [b'"' | b'`', ..] => {
                let end = until(1, &rest[..1]);
                header.imports.push(text(&rest[1..end]));
                end + 1
            }
            [first, ..] if in_word(first) => {
                let word = &rest[..rest.iter().take_while(|byte| in_word(byte)).count()];
                if matches!(word, b"func" | b"type" | b"var" | b"const") {
                    header.text = &file[..at];
                    break;
                }
                if std::mem::replace(&mut after_package_keyword, word == b"package") {
                    header.package = text(word);
                }
                word.len()
            }
            _ => 1,
        };
    }
    header
}

/// They stand in the line comments at the very top, before a blank line.
fn old_constraints(file: &[u8]) -> Vec<&str> {
    let (mut found, mut settled) = (Vec::new(), 0);
    for line in file.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii) {
        match line {
            [] => settled = found.len(),
            [b'/', b'/', comment @ ..] => {
                let options = comment.trim_ascii_start().strip_prefix(b"+build");
                let options = options.filter(|rest| rest.first().is_none_or(u8::is_ascii_whitespace));
                found.extend(options.and_then(|options| std::str::from_utf8(options).ok()));
            }
            _ => break,
        }
    }
    found.truncate(settled);
    found
}

impl Header<'_> {
    /// Why `go` would refuse the file's constraint.
    pub fn fault(&self) -> Option<&'static str> {
        match self.constraint {
            Some(_) if self.is_ambiguous => Some("there is more than one //go:build line"),
            Some(expression) if Constraint::parse(expression).is_none() => Some("the //go:build line is malformed"),
            _ => None,
        }
    }
}

/// Whether a file is part of its package on `target`, with `go1.newest`. Only used where `go list` cannot be asked.
pub fn is_built(name: &str, header: &Header, target: Target, tags: &[String], newest: u32) -> bool {
    let holds = |tag: &str| {
        let release = tag.strip_prefix("go1.").and_then(|minor| minor.parse::<u32>().ok());
        let variant = tag.strip_prefix(target.arch()).and_then(|rest| rest.strip_prefix('.'));
        [target.os(), "gc", target.arch()].contains(&tag)
            || implied_system_tags(target.os()).contains(&tag)
            || release.is_some_and(|minor| minor <= newest)
            || variant.is_some_and(|variant| target.includes(variant))
            || tags.iter().any(|given| given == tag)
    };
    let stem = name.split('.').next().unwrap_or(name).trim_end_matches("_test");
    let mut suffixes = stem.split('_').skip(1).collect::<Vec<_>>().into_iter().rev().peekable();
    let arch =
        suffixes.next_if(|suffix| Architecture::named(suffix).is_some() || UNPORTED_ARCHITECTURES.contains(suffix));
    let system = suffixes.next_if(|suffix| SYSTEMS.contains(suffix) || UNPORTED_SYSTEMS.contains(suffix));
    // Every line must hold, in one of its words, by all of that word's terms.
    let term_holds = |term: &str| term.strip_prefix('!').map_or_else(|| holds(term), |tag| !holds(tag));
    let line_holds = |line: &&str| line.split_whitespace().any(|word| word.split(',').all(term_holds));
    !name.starts_with(['.', '_'])
        && arch.into_iter().chain(system).all(holds)
        && match header.constraint {
            Some(expression) => Constraint::parse(expression).is_some_and(|constraint| constraint.holds(holds)),
            None => header.old_constraints.iter().all(line_holds),
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_header_ends_at_the_first_real_declaration() {
        let header = scan(b"//go:build x\n/*\nfunc f()\n*/\npackage p\nimport (\n_ \"a\"\n`b/c`)\nvar s = \"d\"");
        assert_eq!((header.constraint, header.package, &header.imports[..]), (Some("x"), "p", &["a", "b/c"][..]));
        assert!(header.text.ends_with(b")\n"));
    }

    #[test]
    fn names_and_constraints_select_files() {
        let built = |name: &str, constraint| {
            is_built(
                name,
                &Header { constraint, ..Header::default() },
                "amd64/v2".parse().unwrap(),
                &["mine".into()],
                26,
            )
        };
        assert!(built("a_linux_amd64_test.go", None) && built("arm64.go", None) && built("a_b.go", None));
        assert!(!built("a_arm64.go", None) && !built("a_darwin_amd64.go", None) && !built("_a.go", None));
        assert!(built("a.go", Some("!(arm64 || cgo) && mine && go1.21 && amd64.v2")));
        assert!(built("a.go", Some("arm64 && mine || linux")));
        assert!(!built("a.go", Some("amd64.v3 || !linux || go1.27")));
    }

    #[test]
    fn old_constraints_count_only_above_a_blank_line_and_without_a_new_one() {
        let built = |top: &str| {
            is_built("a.go", &scan(format!("{top}package p").as_bytes()), "amd64".parse().unwrap(), &[], 26)
        };
        assert!(built("// +build darwin linux,!cgo\n\n") && built("// +build darwin\n"));
        assert!(built("//go:build linux\n// +build darwin\n\n"));
        assert!(!built("// +build linux,arm64\n\n") && !built("// +build linux\n//+build !go1.9\n\n"));
    }
}
