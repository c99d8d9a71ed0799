//! The names before a check's colon, and the platforms that they stand for.

use std::fmt;

use ingot_abi::{Architecture, LINUX, SYSTEMS};
use ingot_toolchain::{Failure, Target};

/// One variant of one architecture on one operating system.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Platform {
    pub os: &'static str,
    pub arch: &'static str,
    /// Empty for an architecture without variants.
    pub variant: &'static str,
}

/// Spelled as `--target` takes it (`amd64/v3`, `s390x`); the system comes first unless it is Linux.
impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.os != LINUX {
            write!(f, "{}/", self.os)?;
        }
        f.write_str(self.arch)?;
        if !self.variant.is_empty() {
            write!(f, "/{}", self.variant)?;
        }
        Ok(())
    }
}

/// Reads one platform as `--target` takes it. An architecture alone means its lowest variant.
impl std::str::FromStr for Platform {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Ok(Self::named(name)?[0])
    }
}

impl From<Target> for Platform {
    fn from(target: Target) -> Self {
        target.to_string().parse().expect("each of ingot's targets is one of Go's")
    }
}

impl TryFrom<Platform> for Target {
    type Error = Failure;

    fn try_from(platform: Platform) -> Result<Self, Failure> {
        platform.to_string().parse()
    }
}

impl Platform {
    /// All that a name stands for in an assertion. Never empty.
    pub fn named(name: &str) -> Result<Vec<Self>, String> {
        expand(name).unwrap_or_else(|| {
            Err(format!("Go has no target `{name}`; it has {}", names().collect::<Vec<_>>().join(", ")))
        })
    }
}

/// Stands for both byte orders of ppc64.
const BOTH_POWERS: &str = "ppc64x";

/// What other toolchains call Go's architectures, and their names cut short.
const FOREIGN_NAMES: &[(&str, &str)] = &[
    ("aarch64", "arm64"),
    ("amd", "amd64"),
    ("arm32", "arm"),
    ("armv7", "arm"),
    ("armv8", "arm64"),
    ("i386", "386"),
    ("loong", "loong64"),
    ("loongarch64", "loong64"),
    ("powerpc64", "ppc64"),
    ("ppc", "ppc64x"),
    ("riscv", "riscv64"),
    ("rv64", "riscv64"),
    ("x64", "amd64"),
    ("x86", "amd64"),
    ("x86_64", "amd64"),
];

fn names() -> impl Iterator<Item = &'static str> {
    Architecture::ALL.iter().map(|known| known.name).chain([BOTH_POWERS])
}

/// The platforms that `name` stands for, or what is wrong with it. `None` if it is an ordinary word.
pub(crate) fn expand(name: &str) -> Option<Result<Vec<Platform>, String>> {
    let parts: Vec<&str> = name.split('/').collect();
    let meant = |word: &str| names().any(|known| known == word) || near_miss(word).is_some();
    let (os, arch, variant) = match parts[..] {
        [arch] => (None, arch, ""),
        [arch, variant] if meant(arch) => (None, arch, variant),
        [os, arch] if SYSTEMS.contains(&os) => (Some(os), arch, ""),
        [os, arch, variant] if SYSTEMS.contains(&os) || meant(arch) => (Some(os), arch, variant),
        [arch, ..] if meant(arch) => return Some(Err(format!("`{name}` has too many parts; write OS/ARCH/VARIANT"))),
        _ => return None,
    };
    meant(arch).then(|| variants(os, arch, variant))
}

fn variants(os: Option<&str>, arch: &str, variant: &str) -> Result<Vec<Platform>, String> {
    let os = os.unwrap_or(if arch == "wasm" { "js" } else { LINUX });
    let Some(&os) = SYSTEMS.iter().find(|&&known| known == os) else {
        return Err(format!("unknown operating system `{os}`"));
    };
    let family: Vec<_> = Architecture::ALL
        .iter()
        .filter(|known| known.name == arch || arch == BOTH_POWERS && known.name.starts_with("ppc64"))
        .map(|known| (known.name, known.variants))
        .collect();
    let Some((_, known)) = family.first() else {
        let hint = near_miss(arch).map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
        return Err(format!("unknown target `{arch}`{hint}"));
    };
    if !variant.is_empty() && !known.contains(&variant) {
        let choice = if known[0].is_empty() { "none".to_owned() } else { known.join(", ") };
        return Err(format!("unknown variant `{variant}` of {arch}, which has {choice}"));
    }
    let all = family.iter().flat_map(|&(arch, known)| known.iter().map(move |&variant| Platform { os, arch, variant }));
    Ok(all.filter(|platform| variant.is_empty() || platform.variant == variant).collect())
}

/// The architecture that `word` is probably a slip for.
fn near_miss(word: &str) -> Option<&'static str> {
    let word = word.to_ascii_lowercase();
    if let Some(&(_, name)) = FOREIGN_NAMES.iter().find(|(foreign, _)| *foreign == word) {
        return Some(name);
    }
    // Plain words and plain numbers are too often one letter away from a short name: `was`, `tips`, `384`.
    let mixed = word.bytes().any(|byte| byte.is_ascii_digit()) && word.bytes().any(|byte| byte.is_ascii_alphabetic());
    let tolerance = |name: &str| match name.len() {
        _ if !mixed => 0,
        ..=5 => 1,
        _ => 2,
    };
    names()
        .filter(|name| name.len().abs_diff(word.len()) <= tolerance(name))
        .map(|name| (strsim::osa_distance(&word, name), name))
        .filter(|&(distance, name)| distance <= tolerance(name))
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, name)| name)
}
