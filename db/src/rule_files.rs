//! The rule files that `INGOT_RULES` puts in place of the built-in ones.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::{Failure, Result};

/// Texts by name, without `.rules`.
#[derive(Clone, Default, Hash)]
pub(crate) struct RuleFiles(BTreeMap<String, String>);

impl RuleFiles {
    pub fn from_environment() -> Result<Self> {
        std::env::var_os("INGOT_RULES").map_or_else(|| Ok(Self::default()), |folder| Self::read(folder.as_ref()))
    }

    fn read(folder: &Path) -> Result<Self> {
        let mut texts = BTreeMap::new();
        for entry in fs::read_dir(folder).map_err(|error| Failure::io("read", folder, &error))? {
            let path = entry.map_err(|error| Failure::io("read", folder, &error))?.path();
            if let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".rules")) {
                let text = fs::read_to_string(&path).map_err(|error| Failure::io("read", &path, &error))?;
                texts.insert(name.into(), text);
            }
        }
        Ok(Self(texts))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }
}
