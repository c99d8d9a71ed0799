//! The top of a Go file, which is all that package loading reads: constraints, package name and imports.

use crate::Target;

#[derive(Default)]
pub(crate) struct Header<'a> {
    /// Everything before the first declaration that is not an import.
    pub text: &'a [u8],
    /// The expression of the `//go:build` line.
    pub constraint: Option<&'a str>,
    pub package: &'a str,
    pub imports: Vec<&'a str>,
}

/// Never fails: the parser reports what is wrong with a file.
pub(crate) fn scan(file: &[u8]) -> Header<'_> {
    let mut header = Header { text: file, ..Header::default() };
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
                {
                    header.constraint = Some(text(expression).trim());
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

const SYSTEMS: &str = "aix android darwin dragonfly freebsd hurd illumos ios js linux nacl netbsd openbsd plan9 solaris wasip1 windows zos";
const ARCHITECTURES: &str = "386 amd64 arm arm64 loong64 mips mipsle mips64 mips64le ppc64 ppc64le riscv64 s390x wasm";

/// Whether a file is part of its package on `target`. Only used where `go list` cannot be asked.
pub(crate) fn is_built(name: &str, header: &Header, target: Target, tags: &[String]) -> bool {
    let holds = |tag: &str| {
        let release = tag.strip_prefix("go1.").and_then(|minor| minor.parse::<u32>().ok());
        let variant = tag.strip_prefix(target.arch()).and_then(|rest| rest.strip_prefix('.'));
        ["linux", "unix", "gc", target.arch()].contains(&tag)
            || release.is_some_and(|minor| minor <= super::GO_MINOR)
            || variant.is_some_and(|variant| target.includes(variant))
            || tags.iter().any(|given| given == tag)
    };
    let stem = name.trim_end_matches(".go").trim_end_matches("_test");
    let mut suffixes = stem.split('_').skip(1).collect::<Vec<_>>().into_iter().rev().peekable();
    let arch = suffixes.next_if(|suffix| ARCHITECTURES.split(' ').any(|arch| arch == *suffix));
    let system = suffixes.next_if(|suffix| SYSTEMS.split(' ').any(|system| system == *suffix));
    !name.starts_with(['.', '_'])
        && arch.into_iter().chain(system).all(holds)
        && header.constraint.is_none_or(|expression| evaluate(expression, &holds))
}

/// Evaluates a `//go:build` expression.
fn evaluate(expression: &str, holds: &dyn Fn(&str) -> bool) -> bool {
    /// An open parenthesis: whether an earlier alternative held, whether this one does so far, and a pending `!`.
    #[derive(Clone, Copy)]
    struct Group {
        any: bool,
        all: bool,
        negate: bool,
    }
    const OPEN: Group = Group { any: false, all: true, negate: false };
    let spaced =
        ["(", ")", "!", "&&", "||"].iter().fold(expression.to_owned(), |text, op| text.replace(op, &format!(" {op} ")));
    let (mut outer, mut group) = (Vec::new(), OPEN);
    for token in spaced.split_whitespace() {
        match token {
            "&&" => {}
            "!" => group.negate ^= true,
            "||" => group = Group { any: group.any || group.all, ..OPEN },
            "(" => outer.push(std::mem::replace(&mut group, OPEN)),
            _ => {
                let value = if token == ")" { group.any || group.all } else { holds(token) };
                if token == ")" {
                    group = outer.pop().unwrap_or(OPEN);
                }
                group.all &= value != std::mem::take(&mut group.negate);
            }
        }
    }
    group.any || group.all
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
            is_built(name, &Header { constraint, ..Header::default() }, "amd64/v2".parse().unwrap(), &["mine".into()])
        };
        assert!(built("a_linux_amd64_test.go", None) && built("arm64.go", None) && built("a_b.go", None));
        assert!(!built("a_arm64.go", None) && !built("a_darwin_amd64.go", None) && !built("_a.go", None));
        assert!(built("a.go", Some("!(arm64 || cgo) && mine && go1.21 && amd64.v2")));
        assert!(built("a.go", Some("arm64 && mine || linux")));
        assert!(!built("a.go", Some("amd64.v3 || !linux || go1.27")));
    }
}
