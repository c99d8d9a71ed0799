//! Targets as users and the `go` command name them.

use std::fmt;
use std::str::FromStr;

use crate::{Failure, Result};

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
struct Family {
    arch: &'static str,
    /// The environment variable through which `go` picks a variant.
    variable: &'static str,
    /// Lowest first.
    variants: &'static [&'static str],
    /// The processor as `uname` and qemu call it.
    machine: &'static str,
}

/// What the compiler's stages need to know of a target.
pub(crate) struct Parts {
    pub lowering: ingot_lower::Target,
    pub optimizer: ingot_opt::Machine,
    pub back_end: &'static dyn ingot_targets::Target,
}

const FAMILIES: &[Family] = &[
    Family { arch: "amd64", variable: "GOAMD64", variants: &["v1", "v2", "v3", "v4"], machine: "x86_64" },
    Family { arch: "arm64", variable: "GOARM64", variants: &["v8.0", "v8.1"], machine: "aarch64" },
];

/// A Linux architecture and one of its variants, such as `amd64/v3`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Target {
    family: &'static Family,
    level: u8,
}

impl Target {
    pub fn all() -> impl Iterator<Item = Self> {
        FAMILIES.iter().flat_map(|family| (0..family.variants.len() as u8).map(move |level| Self { family, level }))
    }

    /// The lowest variant of each architecture.
    pub fn baselines() -> impl Iterator<Item = Self> {
        Self::all().filter(|target| target.level == 0)
    }

    /// What `GOARCH`, `GOAMD64` and their kin select, or else the host's architecture at its lowest variant.
    pub fn from_environment() -> Result<Self> {
        let setting = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        if let Some(os) = setting("GOOS") {
            require_linux(&os)?;
        }
        let base: Self = match setting("GOARCH") {
            Some(arch) => arch.parse()?,
            None => {
                Self::baselines().find(|target| target.is_host()).unwrap_or(Self { family: &FAMILIES[0], level: 0 })
            }
        };
        setting(base.family.variable).map_or(Ok(base), |variant| format!("{}/{variant}", base.arch()).parse())
    }

    pub(crate) fn parts(self) -> Parts {
        match self.arch() {
            "amd64" => Parts {
                lowering: ingot_lower::Target::amd64(self.level + 1),
                optimizer: ingot_opt::Machine::AMD64,
                back_end: ingot_amd64::target(self.level + 1),
            },
            _ => Parts {
                lowering: ingot_lower::Target::arm64(),
                optimizer: ingot_opt::Machine::ARM64,
                back_end: ingot_arm64::target(self.level),
            },
        }
    }

    pub fn arch(self) -> &'static str {
        self.family.arch
    }

    pub fn variant(self) -> &'static str {
        self.family.variants[usize::from(self.level)]
    }

    /// This variant and those below it.
    pub(crate) fn included_variants(self) -> &'static [&'static str] {
        &self.family.variants[..=usize::from(self.level)]
    }

    /// The settings that make Go's tools work for this target.
    pub(crate) fn environment(self) -> [(&'static str, &'static str); 3] {
        [("GOARCH", self.arch()), ("GOOS", "linux"), (self.family.variable, self.variant())]
    }

    fn is_host(self) -> bool {
        self.family.machine == std::env::consts::ARCH
    }

    /// The program that runs this target's executables here, if they cannot run by themselves.
    pub fn emulator(self) -> Option<String> {
        (!self.is_host()).then(|| format!("qemu-{}", self.family.machine))
    }
}

fn require_linux(os: &str) -> Result<()> {
    match os {
        "linux" => Ok(()),
        _ => Err(Failure::setup(format!(
            "ingot compiles only for Linux, not for {os}: set GOOS=linux, or use `go build`"
        ))),
    }
}

impl FromStr for Target {
    type Err = Failure;

    /// Reads `arm64`, `amd64/v3` or `linux/amd64/v3`.
    fn from_str(text: &str) -> Result<Self> {
        let is_arch = |name: &str| FAMILIES.iter().any(|family| family.arch == name);
        let mut parts: Vec<&str> = text.split('/').collect();
        if parts.len() > 1 && is_arch(parts[1]) {
            require_linux(parts.remove(0))?;
        }
        let found = match parts[..] {
            [arch] => Self::baselines().find(|target| target.arch() == arch),
            [arch, variant] => Self::all().find(|target| target.arch() == arch && target.variant() == variant),
            _ => None,
        };
        found.ok_or_else(|| {
            let known: Vec<String> = Self::all().map(|target| target.to_string()).collect();
            Failure::setup(format!("ingot has no target `{text}`; it has {}", known.join(", ")))
        })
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
        write!(f, "{}/{}", self.arch(), self.variant())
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
        assert!(read("darwin/arm64").unwrap_err().message.contains("only for Linux"));
    }
}
