//! The rule files that users put over the built-in ones, and which of them make up each set of rules.
//!
//! A file with a built-in file's name replaces that file. Any other adds rules that are tried first: to selection
//! if a word of its name is an architecture or a built-in selection file, and else to the generic rules.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use dashmap::DashMap;
use ingot_ssa::{RuleError, RuleFile, RuleSet, Vocabulary};
use ingot_targets::Selector;
use ingot_toolchain::{Failure, Result, Target};

const GENERIC: RuleFile = ("generic.rules", ingot_opt::GENERIC_RULES);
/// Far above any built-in file.
const MAX_SIZE: u64 = 4 << 20;

static CHOSEN: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Which of a target's two sets of rules.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Stage {
    Generic,
    Selection,
}

impl Stage {
    pub(crate) fn built_in(self, target: Target) -> Vec<RuleFile<'static>> {
        let back_end = target.parts().back_end;
        match self {
            Self::Generic => vec![GENERIC],
            Self::Selection => [&[back_end.rules()], back_end.shared_rules()].concat(),
        }
    }
}

/// The text of the built-in file with this name.
pub(crate) fn built_in(name: &str) -> Option<&'static str> {
    let mut all = Target::baselines().flat_map(|target| Stage::Selection.built_in(target)).chain([GENERIC]);
    all.find(|file| file.0 == name).map(|file| file.1)
}

/// The sets that the file with this name is part of, each by its architecture's lowest variant. Never empty.
pub(crate) fn sets_of(name: &str) -> (Stage, Vec<Target>) {
    let is_built_in = built_in(name).is_some();
    let has_word = |word: &str| name.split(['.', '-', '_']).any(|own| own == word);
    let belongs = |target: &Target| {
        let mut files = Stage::Selection.built_in(*target).into_iter().map(|file| file.0);
        match is_built_in {
            true => files.any(|file| file == name),
            false => has_word(target.arch()) || files.any(|file| has_word(file.trim_end_matches(".rules"))),
        }
    };
    match Target::baselines().filter(belongs).collect::<Vec<_>>() {
        none if none.is_empty() => (Stage::Generic, Target::baselines().collect()),
        targets => (Stage::Selection, targets),
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Text {
    pub path: PathBuf,
    pub text: Arc<str>,
}

/// The `.rules` files of some folders, as they were at one time.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default)]
pub struct RuleFiles {
    pub(crate) folders: Vec<PathBuf>,
    /// By file name.
    pub(crate) texts: BTreeMap<String, Text>,
}

impl RuleFiles {
    /// Those in the default folders.
    #[doc(hidden)]
    pub fn on_disk() -> Result<Self> {
        Self::read(&Self::default_folders(), &[])
    }

    /// Makes every later database of this process use these folders, rather than those of `INGOT_RULES`.
    pub fn choose(folders: &[PathBuf]) -> Result<()> {
        if !folders.is_empty() {
            let files = Self::read(folders, &[])?;
            CHOSEN.get_or_init(|| files.folders);
        }
        Ok(())
    }

    /// The [chosen](Self::choose) folders, or else those that `INGOT_RULES` lists as `PATH` does.
    pub fn default_folders() -> Vec<PathBuf> {
        let listed = || {
            let list = std::env::var_os("INGOT_RULES").unwrap_or_default();
            std::env::split_paths(&list).filter(|folder| !folder.as_os_str().is_empty()).collect()
        };
        CHOSEN.get().cloned().unwrap_or_else(listed)
    }

    /// Of two files with one name, that of the later folder counts. `unsaved` texts count in place of the disk's.
    pub fn read(folders: &[PathBuf], unsaved: &[(&Path, Arc<str>)]) -> Result<Self> {
        let mut files = Self::default();
        for folder in folders {
            let refuse = |error| Failure::io("read the rules in", folder, &error);
            let folder = folder.canonicalize().map_err(refuse)?;
            for entry in fs::read_dir(&folder).map_err(refuse)? {
                let path = entry.map_err(refuse)?.path();
                if name_of(&path).is_some() {
                    files.put(&path, read_text(&path)?);
                }
            }
            for (path, text) in unsaved.iter().filter(|(path, _)| is_in(path, &folder)) {
                files.put(path, text.clone());
            }
            files.folders.push(folder);
        }
        Ok(files)
    }

    pub(crate) fn put(&mut self, path: &Path, text: Arc<str>) {
        self.texts.extend(name_of(path).map(|name| (name.into(), Text { path: path.into(), text })));
    }

    /// Whether the file at `path` is one of them.
    pub(crate) fn has(&self, path: &Path) -> bool {
        let own = name_of(path).and_then(|name| self.texts.get(name)).and_then(|own| own.path.parent());
        own.is_some_and(|folder| is_in(path, folder))
    }

    /// The files of one set: those that load as one, and those whose rules go before theirs.
    pub(crate) fn layers(&self, stage: Stage, target: Target) -> (Vec<RuleFile<'_>>, Vec<RuleFile<'_>>) {
        let replace = |(name, text): RuleFile<'static>| (name, self.texts.get(name).map_or(text, |own| &*own.text));
        let is_extra = |name: &str| {
            let (own, targets) = sets_of(name);
            built_in(name).is_none() && own == stage && targets.iter().any(|own| own.arch() == target.arch())
        };
        let all = self.texts.iter().map(|(name, own)| (name.as_str(), &*own.text));
        (stage.built_in(target).into_iter().map(replace).collect(), all.filter(|file| is_extra(file.0)).collect())
    }

    /// The folders and the files.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.folders.iter().chain(self.texts.values().map(|own| &own.path))
    }
}

/// `None` for what is no rule file. Editors keep their locks and drafts under names that start with a dot.
pub(crate) fn name_of(path: &Path) -> Option<&str> {
    path.file_name()?.to_str().filter(|name| name.ends_with(".rules") && !name.starts_with('.'))
}

fn is_in(path: &Path, folder: &Path) -> bool {
    path.parent().is_some_and(|parent| parent == folder || parent.canonicalize().ok() == folder.canonicalize().ok())
}

fn read_text(path: &Path) -> Result<Arc<str>> {
    let refuse = |error| Failure::io("read", path, &error);
    let file = fs::metadata(path).map_err(refuse)?;
    if !file.is_file() || file.len() > MAX_SIZE {
        return Err(Failure::setup(format!("{} is not a file of at most {} MiB", path.display(), MAX_SIZE >> 20)));
    }
    Ok(String::from_utf8_lossy(&fs::read(path).map_err(refuse)?).into())
}

pub(crate) fn vocabulary(stage: Stage, target: Target) -> Vocabulary {
    match stage {
        Stage::Generic => ingot_opt::vocabulary(target.parts().optimizer),
        Stage::Selection => Selector::vocabulary(target.parts().back_end),
    }
}

impl RuleFiles {
    pub(crate) fn load(&self, stage: Stage, target: Target) -> (RuleSet, Vec<RuleError>) {
        let (base, extras) = self.layers(stage, target);
        RuleSet::load_layers(&base, &extras, &vocabulary(stage, target))
    }

    pub(crate) fn describe(&self, error: &RuleError) -> String {
        let file = self.texts.get(&error.file).map_or_else(|| error.file.clone(), |own| own.path.display().to_string());
        RuleError { file, ..error.clone() }.to_string()
    }
}

/// The rules that are being edited. Each set is loaded when it is first needed.
#[derive(Default)]
pub struct LiveRules {
    files: RuleFiles,
    sets: DashMap<(Stage, Target), (RuleSet, Vec<RuleError>)>,
}

impl LiveRules {
    pub(crate) fn new(files: RuleFiles) -> Self {
        Self { files, sets: DashMap::new() }
    }

    /// With the mistakes for which rules were left out.
    pub(crate) fn set(&self, stage: Stage, target: Target) -> (RuleSet, Vec<RuleError>) {
        self.sets.entry((stage, target)).or_insert_with(|| self.files.load(stage, target)).clone()
    }
}
