//! Targets as users and the `go` command name them.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use ingot_abi::{LINUX, OTHER_PORTS};
use ingot_targets::{Family, Variant};

use crate::failure::{Failure, Result};

static FAMILIES: &[&Family] = &[
    &ingot_amd64::AMD64,
    &ingot_arm64::ARM64,
    &ingot_riscv64::RISCV64,
    &ingot_loong64::LOONG64,
    &ingot_ppc64::PPC64LE,
    &ingot_ppc64::PPC64,
    &ingot_s390x::S390X,
    &ingot_mips64::MIPS64,
    &ingot_mips64::MIPS64LE,
];

/// An architecture and one of its variants on a system, such as `amd64/v3`, which is Linux, or `darwin/arm64/v8.0`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    /// An index into `FAMILIES`.
    family: u8,
    level: u8,
    os: &'static str,
}

/// What the compiler's stages need to know of a target.
pub struct Parts {
    pub lowering: ingot_ssa::Features,
    pub optimizer: ingot_ssa::Features,
    pub back_end: &'static dyn ingot_targets::Target,
}

impl Target {
    /// The default on a host that is none of the targets.
    pub const FALLBACK: Self = Self { family: 0, level: 0, os: LINUX };

    /// Those on Linux, for which ingot builds programs.
    pub fn all() -> impl Iterator<Item = Self> {
        let levels = |family: u8| 0..FAMILIES[usize::from(family)].variants.len() as u8;
        (0..FAMILIES.len() as u8)
            .flat_map(move |family| levels(family).map(move |level| Self { family, level, os: LINUX }))
    }

    /// The lowest variant of each architecture.
    pub fn baselines() -> impl Iterator<Item = Self> {
        Self::all().filter(|target| target.level == 0)
    }

    /// [All](Self::all), and then those on the other systems, which have only listings.
    pub fn on_every_system() -> impl Iterator<Item = Self> {
        let on_port = |os, arch| Self::all().filter(move |it| it.arch() == arch).map(move |it| Self { os, ..it });
        let others =
            OTHER_PORTS.iter().flat_map(move |&(os, arches)| arches.iter().flat_map(move |&arch| on_port(os, arch)));
        Self::all().chain(others)
    }

    pub(crate) fn on_system(self, os: &str) -> Result<Self> {
        let found = Self::on_every_system().find(|other| other.os == os && Self { os: self.os, ..*other } == self);
        found.ok_or_else(|| Failure::setup(format!("Go has no port to {os}/{}", self.arch())))
    }

    /// An error unless ingot builds programs for it.
    #[doc(hidden)]
    pub fn require_linux(self) -> Result<()> {
        match self.os {
            LINUX => Ok(()),
            os => Err(Failure::lacking(format!("ingot builds only for Linux, not for {os}"), "set GOOS=linux")),
        }
    }

    pub fn family(self) -> &'static Family {
        FAMILIES[usize::from(self.family)]
    }

    fn description(self) -> &'static Variant {
        &self.family().variants[usize::from(self.level)]
    }

    #[doc(hidden)]
    pub fn parts(self) -> Parts {
        let Variant { features, back_end, .. } = *self.description();
        Parts { lowering: features, optimizer: features, back_end }
    }

    pub fn os(self) -> &'static str {
        self.os
    }

    pub fn arch(self) -> &'static str {
        self.family().arch
    }

    /// Empty for an architecture that has no variants.
    pub fn variant(self) -> &'static str {
        self.description().name
    }

    /// Whether `variant` is this one or one below it.
    pub fn includes(self, variant: &str) -> bool {
        self.family().variants[..=usize::from(self.level)].iter().any(|included| included.name == variant)
    }

    /// The settings that make Go's tools work for this target.
    #[doc(hidden)]
    pub fn environment<'a>(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let variant = self.family().variable.map(|variable| (variable, self.variant()));
        [("GOARCH", self.arch()), ("GOOS", self.os)].into_iter().chain(variant)
    }

    /// The macros that `go` defines for assembly files.
    pub fn assembler_macros(self) -> impl Iterator<Item = String> {
        let of_variant = self.description().defines.iter().map(|&name| name.to_owned());
        [format!("GOARCH_{}", self.arch()), format!("GOOS_{}", self.os)].into_iter().chain(of_variant)
    }

    /// The program that runs this target's executables here, if they cannot run by themselves.
    pub fn emulator(self) -> Option<String> {
        self.family().emulator()
    }

    /// The processor that the emulator must be told to be, if its default lacks some of the instructions.
    pub fn emulated_cpu(self) -> Option<&'static str> {
        self.description().emulated_cpu
    }
}

impl FromStr for Target {
    type Err = Failure;

    /// Reads `arm64`, `amd64/v3` or `darwin/amd64/v3`.
    fn from_str(text: &str) -> Result<Self> {
        let is_arch = |name: &str| FAMILIES.iter().any(|family| family.arch == name);
        let mut parts: Vec<&str> = text.split('/').collect();
        let os = if parts.len() > 1 && is_arch(parts[1]) { parts.remove(0) } else { LINUX };
        let found = match parts[..] {
            [arch] => Self::baselines().find(|target| target.arch() == arch),
            [arch, variant] => Self::all().find(|target| target.arch() == arch && target.variant() == variant),
            _ => None,
        };
        let on_linux = found.ok_or_else(|| {
            let known: Vec<String> = Self::all().map(|target| target.to_string()).collect();
            Failure::setup(format!("ingot has no target `{text}`; it has {}", known.join(", ")))
        })?;
        on_linux.on_system(os)
    }
}

impl serde::Serialize for Target {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Target {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.os != LINUX {
            write!(f, "{}/", self.os)?;
        }
        match self.variant() {
            "" => f.write_str(self.arch()),
            variant => write!(f, "{}/{variant}", self.arch()),
        }
    }
}

/// By name, since keys on disk outlive the order of `FAMILIES`.
impl Hash for Target {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.os, self.arch(), self.variant()).hash(state);
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_names_a_variant() {
        let read = |text: &str| text.parse::<Target>().map(|target| target.to_string());
        assert_eq!(read("arm64").unwrap(), "arm64/v8.0");
        assert_eq!(read("linux/amd64").unwrap(), "amd64/v1");
        assert_eq!(read("linux/amd64/v3").unwrap(), "amd64/v3");
        assert!(read("amd64/v5").unwrap_err().message.contains("amd64/v4"));
        assert_eq!(read("darwin/arm64").unwrap(), "darwin/arm64/v8.0");
        assert_eq!(read("windows/s390x").unwrap_err().message, "Go has no port to windows/s390x");
        assert!(Target::on_every_system().all(|target| target.to_string().parse() == Ok(target)));
    }
}
