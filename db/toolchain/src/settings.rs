//! What `go env` says, so that variables, `go env -w`, go.env and a toolchain's own defaults all count.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::c::CSettings;
use crate::cache::Key;
use crate::failure::{Failure, Result};
use crate::flags::{FlagRole, GoFlag};
use crate::overlay::Overlay;
use crate::setup::Setup;
use crate::system;
use crate::target::Target;

/// These change what `go list` answers or what gc builds. Every later run of `go` or a tool is given them.
const BUILDING: &[&str] = &["GOROOT", "GOPATH", "GOMODCACHE", "GOCACHE", "GO111MODULE", "GOEXPERIMENT", "GOFIPS140"];
/// These change only where modules come from. They may hold passwords, so no answer with them is cached.
pub(super) const FETCHING: &[&str] =
    &["GOPROXY", "GONOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE", "GOINSECURE", "GOVCS", "GOAUTH"];
const OTHERS: &[&str] = &[
    "GOBIN",
    "GOHOSTARCH",
    "GOHOSTOS",
    "GOVERSION",
    "GOTOOLDIR",
    "GOENV",
    "GOFLAGS",
    "GODEBUG",
    "GOOS",
    "GOARCH",
    "GO386",
    "GOARM",
    "GOMIPS",
    "CGO_ENABLED",
    "CC",
    "CXX",
    "AR",
];

/// The experiments that change what a compiler must do, beside those that only choose among the library's files.
const LACKING_EXPERIMENTS: &[&str] = &[
    "boringcrypto",
    "cgocheck2",
    "fieldtrack",
    "loopvar",
    "mapsplitgroup",
    "none",
    "noregabi",
    "noregabiargs",
    "noregabiwrappers",
    "preemptibleloops",
    "simd",
];

/// What to ask `go env` for.
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    let variants = Target::baselines().filter_map(|target| target.family().variable);
    BUILDING.iter().chain(OTHERS).copied().chain(variants)
}

/// The answer of `go env -json`.
#[derive(PartialEq, serde::Deserialize)]
pub(crate) struct Answer(BTreeMap<String, String>);

impl Answer {
    pub(crate) fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub(crate) fn path(&self, name: &str) -> &Path {
        self.get(name).as_ref()
    }
}

#[derive(PartialEq)]
pub struct Settings {
    pub(super) answer: Answer,
    /// The flags that the database obeys, by name: those of GOFLAGS, and over them those of the command line.
    flags: BTreeMap<&'static str, String>,
    pub overlay: Overlay,
    /// The user has set CGO_ENABLED. Its default only says whether a C compiler is installed.
    has_chosen_cgo: bool,
    /// `None` if cgo is off.
    pub c: Option<CSettings>,
}

impl Settings {
    /// An error if ingot cannot obey one of them.
    pub(super) fn new(answer: Answer) -> Result<Self> {
        if !["", "off"].contains(&answer.get("GOFIPS140")) {
            let lack = "code compiled by ingot is not the validated FIPS 140 module";
            return Err(Failure::lacking(lack, "set GOFIPS140=off"));
        }
        refuse_experiments(answer.get("GOEXPERIMENT"))?;
        let given = GoFlag::read_goflags("build", answer.get("GOFLAGS"))?.into_iter().chain(GoFlag::chosen().to_vec());
        let settled = GoFlag::settle(given.filter(|flag| flag.role() == FlagRole::Database || flag.name() == "tags"))?;
        let mut flags: BTreeMap<_, _> = settled
            .iter()
            .filter(|flag| flag.has_effect())
            .map(|flag| (flag.name(), flag.value().to_owned()))
            .collect();
        // `go` may run in another folder.
        for (_, file) in flags.iter_mut().filter(|(name, _)| ["modfile", "overlay"].contains(name)) {
            *file = std::path::absolute(&file).unwrap_or_default().to_string_lossy().into_owned();
        }
        let overlay = flags.get("overlay").map(|file| Overlay::read(file.as_ref())).transpose()?.unwrap_or_default();
        let c = (answer.get("CGO_ENABLED") == "1").then(|| CSettings::new(&answer)).transpose()?;
        if c.is_none() && flags.contains_key("race") {
            return Err(Failure::setup("-race needs cgo: install a C compiler, and set CGO_ENABLED=1"));
        }
        let has_chosen_cgo = c.is_some() && user_setting("CGO_ENABLED").is_some();
        Ok(Self { answer, flags, overlay, has_chosen_cgo, c })
    }

    /// Covers all that code depends on, apart from its sources and the target.
    pub(super) fn code_digest(&self) -> Key {
        Key::of(&(self.get("GOVERSION"), self.get("GOEXPERIMENT"), self.trims_paths(), self.detects_races()))
    }

    /// Covers all that results depend on, apart from the target.
    pub(super) fn digest(&self) -> Key {
        let values: Vec<&str> = BUILDING.iter().map(|name| self.get(name)).collect();
        let workspace = std::env::var_os("GOWORK").filter(|file| !file.is_empty());
        let cgo = self.c.as_ref().map(|c| (c, self.has_chosen_cgo, self.get("GOOS"), self.get("GOARCH")));
        Key::of(&(values, workspace, &self.flags, self.overlay.digest, cgo, self.embeds_links()))
    }

    /// Empty if it has no value.
    pub fn get(&self, name: &str) -> &str {
        self.answer.get(name)
    }

    pub fn flag(&self, name: &str) -> Option<&str> {
        self.flags.get(name).map(String::as_str)
    }

    pub fn trims_paths(&self) -> bool {
        self.flag("trimpath").is_some()
    }

    pub fn detects_races(&self) -> bool {
        self.flag("race").is_some()
    }

    /// `go` turns cgo on by default only for the machine's own architecture.
    pub fn uses_cgo(&self, target: Target) -> bool {
        let is_as_asked = || (target.os(), target.arch()) == (self.get("GOOS"), self.get("GOARCH"));
        self.c.is_some() && (self.has_chosen_cgo || is_as_asked())
    }

    /// Whether `net` and `os/user` stay pure Go although cgo is on, so that an executable can stay static.
    pub fn spares_c_library(&self, target: Target) -> bool {
        self.uses_cgo(target) && !self.has_chosen_cgo && !self.detects_races()
    }

    /// The build tags in force: the set-up's, or else those of GOFLAGS.
    pub(super) fn tags(&self, setup: &Setup) -> Vec<String> {
        match self.flag("tags").filter(|_| setup.tags.is_empty()) {
            Some(tags) => tags.split([',', ' ']).filter(|tag| !tag.is_empty()).map(str::to_owned).collect(),
            None => setup.tags.clone(),
        }
    }

    pub fn embeds_links(&self) -> bool {
        self.get("GODEBUG").rsplit(',').find_map(|it| it.strip_prefix("embedfollowsymlinks=")) == Some("1")
    }

    /// The variables that make `go` or a tool agree with this answer, wherever it runs.
    pub(super) fn environment(&self) -> impl Iterator<Item = (&str, &str)> {
        BUILDING.iter().chain(FETCHING).map(|&name| (name, self.get(name))).filter(|(_, value)| !value.is_empty())
    }

    /// GOFLAGS for ingot's own runs of `go`: those of the flags that are `wanted`.
    pub(super) fn goflags(&self, wanted: impl Fn(&str) -> bool) -> String {
        let quote = |value: &str| if value.contains('"') { '\'' } else { '"' };
        let flags = self.flags.iter().filter(|(name, _)| wanted(name));
        // Never empty, or `go` would fall back on what `go env -w` wrote.
        flags.fold("-buildvcs=false".into(), |all, (name, value)| format!("{all} {0}-{name}={value}{0}", quote(value)))
    }
}

fn refuse_experiments(experiments: &str) -> Result<()> {
    let mut names = experiments.split(',');
    while let Some(name) = names.next() {
        let is_undone = |later: &str| later.strip_prefix("no") == Some(name) || name.strip_prefix("no") == Some(later);
        if LACKING_EXPERIMENTS.contains(&name) && !names.clone().any(is_undone) {
            return Err(Failure::lacking(format!("GOEXPERIMENT holds {name}, which ingot lacks"), "remove it"));
        }
    }
    Ok(())
}

/// The file that `go env -w` writes.
pub(crate) fn user_file() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("GOENV").or_else(|| Some(system::config_folder()?.join("go/env"))).filter(|file| file != Path::new("off"))
}

/// What the user has set, in a variable or with `go env -w`, without Go's defaults.
pub(crate) fn user_setting(name: &str) -> Option<String> {
    let written = || {
        let text = std::fs::read_to_string(user_file()?).ok()?;
        text.lines().rev().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
    };
    std::env::var(name).ok().filter(|value| !value.is_empty()).or_else(written).filter(|value| !value.is_empty())
}
