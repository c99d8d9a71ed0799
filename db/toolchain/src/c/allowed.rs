//! Which flags a package's source may give to the C toolchain. Others could run the package's own code during a build.
//!
//! Invariant: these are the flags that `go` lets through, which a test checks against its own samples.

use std::sync::LazyLock;

use regex::Regex;

use crate::failure::{Failure, Result};

/// Patterns for whole flags, separated by white space. `VALUE` cannot be taken for a flag or for a file of flags, and
/// `PART` is such a value that holds no comma either.
struct Patterns {
    alone: &'static str,
    /// These take the next word.
    leading: &'static [&'static str],
}

/// For the compiler and for the linker.
const SHARED: &str = r"
    -[FO]VALUE  -O  -g(VALUE)?  -v  -pthread  --?stdlib=VALUE  -f(no-)?(pic|PIC|pie|PIE|openmp|openmp-simd)
    -m(abi|arch|cpu|float-abi|fpu|simd|tls-dialect|tune)=VALUE  -mcmodel=[-0-9a-z]+  -m(soft|single|double)-float
    -m(no-)?(div32|frecipe|lam-bh|lamcas|lasx|ld-seq-sa|lsx|relax|strict-align)  -m(threads|windows)
    -m(macosx-|ios-simulator-version-min=|iphoneos-version-min=).+";

const COMPILER: Patterns = Patterns {
    alone: r"
    -DNAME(=[^@-]*)?  -Wp,-DNAME(=[^@,-]*)?  (-Wp,)?-UNAME  -[Ix]VALUE  -W[^@,]*  -Wa,-mbig-obj  -w  -ansi  -pipe
    -pedantic(-errors)?  -no-canonical-prefixes  --static  (--?std|--sysroot|-finput-charset)=VALUE
    --param=ssp-buffer-size=[0-9]*
    -f(no-)?(asynchronous-unwind-tables|blocks|common|constant-cfstrings|eliminate-unused-debug-types|exceptions)
    -f(no-)?(fast-math|fat-lto-objects|inline-functions|keep-inline-dllexport|lto|modules|omit-frame-pointer)
    -f(no-)?(objc-(arc|legacy-dispatch|nonfragile-abi)|permissive|plt|rtti|split-stack|stack-.+|strict-aliasing)
    -f(no-)?(use-linker-plugin|visibility-inlines-hidden)  -fno-builtin-[0-9A-Z_a-z]*  -fno-canonical-system-headers
    -f(diagnostics-show-note-include-stack|function-sections|tree-vectorize|unsigned-char)
    -f(debug|file)-prefix-map=[^@]+=[^@]+  -f(macro-backtrace-limit=|message-length=|sanitize=|template-depth-|visibility=).+
    -fsanitize-undefined-strip-path-components=-?[0-9]+  -ftls-model=((global|local)-dynamic|(initial|local)-exec)
    -m(32|64|arm|nop-fun-dllimport|thumb|thumb-interwork)  -mfpmath=[+,0-9a-z]*  -mlarge-data-threshold=[0-9]+
    -m(no-)?(v?aes|avx[.0-9a-z]*|ms-bitfields|sse[.0-9]*|ssse3|stack-.+)  -m(tv|watch)os(-simulator)?-version-min=.+",
    leading: &[
        "-D",
        "-F",
        "-I",
        "-U",
        "-arch",
        "-framework",
        "-include",
        "-isysroot",
        "-isystem",
        "--sysroot",
        "-target",
        "-x",
    ],
};

const LINKER: Patterns = Patterns {
    alone: r"
    -[Ll]VALUE  -fsanitize=VALUE  -(flat_namespace|headerpad_max_install_names|pic|PIC|pie|PIE|rdynamic|shared)
    --?static[-+0-9a-z]*  (\./|[/0-9A-Z_a-z]).*\.(a|dll|dylib|o|obj|so|tbd)
    -Wl,--(no-)?(allow-multiple-definition|allow-shlib-undefined|as-needed|export-dynamic|warn-[^,]+)
    -Wl,--((en|dis)able-new-dtags|(start|end)-group|(push|pop)-state|hash-style=(both|gnu|sysv)|no-undefined)
    -Wl,-(B(dynamic|static|symbolic-functions)|E|O[0-9]+|berok|d[ny]|headerpad_max_install_names|s|search_paths_first)
    -Wl,--?(static|subsystem,(console|native|posix|windows|xbox)|unresolved-symbols=[^,]+|wrap[,=]PART)
    -Wl,-(rpath|rpath-link|syslibroot|undefined)[,=]PART  -Wl,-(framework|sectcreate,PART,PART),PART
    -Wl,(-R,?|--just-symbols[,=])[^,@-][^,@]*  -Wl,-e[,=][0-9A-Za-z]+  -Wl(,-z,(execstack|noexecstack|now|relro))+",
    leading: &[
        "-F",
        "-L",
        "-l",
        "-arch",
        "-framework",
        "-isysroot",
        "--sysroot",
        "-target",
        "-Wl,-R",
        "-Wl,-framework",
        "-Wl,--just-symbols",
        "-Wl,-rpath",
        "-Wl,-undefined",
    ],
};
/// It looks like a library, but makes Apple's linker load code.
const NO_LIBRARY: &str = "-lto_library";

const PKG_CONFIG: &str = r"
    --(atleast|atleast-pkgconfig|exact|max)-version=[0-9]+\.[0-9]+\.[0-9]+  --maximum-traverse-depth=[0-9]+
    --(fragment-filter|prefix-variable|variable)=NAME  --define-variable=NAME=[^@-]*  --with-path=VALUE
    --(cflags|cflags-only-I|internal-cflags|libs|libs-only-[Ll]|keep-system-(cflags|libs))
    --((dont-)?define-prefix|digraph|dont-relocate-paths|dump-personality|env-only|errors-to-stdout|exists)
    --(ignore-conflicts|list-all|list-package-names|modversion|msvc-syntax|no-(cache|provides|uninstalled)|path)
    --personality=(filename|triplet)  --print-(errors|provides|requires|requires-private|variables)
    --(pure|shared|(short|silence)-errors|simulate|static|uninstalled|validate)";

fn any_of(lists: &[&str]) -> Regex {
    let patterns: Vec<&str> = lists.iter().flat_map(|list| list.split_whitespace()).collect();
    let all = patterns.join("|").replace("VALUE", "[^@-].*").replace("PART", "[^,@-][^,]*");
    Regex::new(&format!("^({})$", all.replace("NAME", "[A-Z_a-z][0-9A-Z_a-z]*"))).expect("the patterns are well formed")
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tool {
    Compiler,
    Linker,
    PkgConfig,
}

/// What the user's `_ALLOW` and `_DISALLOW` variables say.
#[derive(Default)]
pub(super) struct Exceptions {
    pub allowed: Option<Regex>,
    pub refused: Option<Regex>,
}

/// Whether no program would take the word for a flag, or for a file of flags.
pub(super) fn is_plain(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_alphanumeric() || "./_".contains(first) || !first.is_ascii())
}

impl Tool {
    fn takes_alone(self, flag: &str) -> bool {
        static ALONE: [LazyLock<Regex>; 3] = [
            LazyLock::new(|| any_of(&[SHARED, COMPILER.alone])),
            LazyLock::new(|| any_of(&[SHARED, LINKER.alone])),
            LazyLock::new(|| any_of(&[PKG_CONFIG])),
        ];
        match flag.strip_prefix("-Wl,--push-state,").filter(|_| self == Tool::Linker) {
            Some(parts) => parts.split(',').all(|part| self.takes_alone(&format!("-Wl,{part}"))),
            None => flag != NO_LIBRARY && ALONE[self as usize].is_match(flag),
        }
    }

    fn leads(self, flag: &str) -> bool {
        [COMPILER.leading, LINKER.leading, &[]][self as usize].contains(&flag)
    }

    /// `source` says where the flags are from. The message is `go`'s, for which people search.
    pub(super) fn check(self, flags: &[String], source: &str, exceptions: &Exceptions) -> Result<()> {
        let refuse = |what: String| {
            Failure::code(format!("invalid flag in {source}: {what} (see https://go.dev/s/invalidflag)"))
        };
        let mut rest = flags.iter();
        while let Some(flag) = rest.next() {
            let is_matched_by = |pattern: &Regex| pattern.find(flag).is_some_and(|found| found.as_str() == flag);
            if exceptions.refused.as_ref().is_some_and(is_matched_by) {
                return Err(refuse(flag.clone()));
            } else if exceptions.allowed.as_ref().is_some_and(is_matched_by) || self.takes_alone(flag) {
                continue;
            } else if !self.leads(flag) {
                return Err(refuse(flag.clone()));
            }
            let value = rest.next().ok_or_else(|| refuse(format!("{flag} without argument")))?;
            let bare = match flag.as_str() {
                "-I" if value.starts_with('=') || value.starts_with("$SYSROOT") => &value[1..],
                _ if flag.starts_with("-Wl,") => {
                    value.strip_prefix("-Wl,").filter(|it| !it.contains(',')).unwrap_or(value)
                }
                _ => value,
            };
            if !is_plain(bare) {
                return Err(refuse(format!("{flag} {value}")));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Loader;

    #[test]
    fn flags_are_judged_as_gos_own_samples_say() {
        let loader = Loader::new(true);
        let path = loader.required_toolchain().unwrap().root().join("src/cmd/go/internal/work/security_test.go");
        let text = std::fs::read_to_string(path).unwrap();
        for (tool, name) in [(Tool::Compiler, "Compiler"), (Tool::Linker, "Linker")] {
            for verdict in ["good", "bad"] {
                let table = text.split_once(&format!("var {verdict}{name}Flags = [][]string{{\n")).unwrap().1;
                let rows = table.lines().take_while(|&line| line != "}").filter_map(|it| it.trim().strip_prefix('{'));
                let read = |row: &str| serde_json::from_str(&format!("[{}]", row.rsplit_once('}').unwrap().0)).unwrap();
                let samples: Vec<Vec<String>> = rows.map(read).collect();
                assert!(samples.len() > 30);
                for flags in samples {
                    let found = tool.check(&flags, "a test", &Exceptions::default());
                    assert_eq!(found.is_ok(), verdict == "good", "{flags:?}");
                }
            }
        }
    }
}
