//! What the user has chosen, and what the client can do.

use std::path::{Path, PathBuf};

use ingot_db::{Compiler, Failure, RuleFiles, Target};
use serde_json::{Map, Value};
use tower_lsp::lsp_types::{InitializeParams, MarkupKind};

use crate::positions::Encoding;

#[derive(Clone, PartialEq, Debug)]
pub(crate) struct Settings {
    /// Empty for the first target that each file is built for.
    pub targets: Vec<Target>,
    pub tags: Vec<String>,
    /// Never empty.
    pub compilers: &'static [Compiler],
    /// Folders as they were written.
    pub rules: Vec<PathBuf>,
    /// A CPU profile, as it was written.
    pub profile: Option<PathBuf>,
    /// For llvm-mca.
    pub cpu: Option<String>,
    pub type_errors: bool,
    pub instruction_hints: bool,
    pub mark_hints: bool,
    pub code_lens: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            targets: Vec::new(),
            tags: Vec::new(),
            compilers: &[Compiler::Ingot],
            rules: Vec::new(),
            profile: None,
            cpu: None,
            type_errors: true,
            instruction_hints: true,
            mark_hints: true,
            code_lens: true,
        }
    }
}

/// What a value holds for ingot, itself or under `ingot`. `None` if it is about other things only.
pub(crate) fn section(value: &Value) -> Option<&Value> {
    // Null is wrong for each of our settings, and only for them.
    let is_ours = |name: &String| Settings::default().set(name, &Value::Null).is_err();
    let is_bare = value.as_object().is_some_and(|fields| fields.is_empty() || fields.keys().any(is_ours));
    value.get("ingot").or(is_bare.then_some(value))
}

/// Lua has one empty table, which arrives as a list.
pub(crate) fn is_empty(section: &Value) -> bool {
    section.is_null() || section.as_object().is_some_and(Map::is_empty) || section.as_array().is_some_and(Vec::is_empty)
}

impl Settings {
    /// Takes each sound setting, and says what is wrong with the others.
    pub(crate) fn update(&mut self, section: &Value) -> Vec<String> {
        let fields = match section {
            Value::Object(fields) => fields,
            _ if is_empty(section) => return Vec::new(),
            _ => return vec![format!("the settings must be an object, not {section}")],
        };
        let given = fields.iter().filter(|(_, value)| !value.is_null());
        given
            .filter_map(|(name, value)| Some(format!("the setting `{name}`: {}", self.set(name, value).err()?)))
            .collect()
    }

    fn set(&mut self, name: &str, value: &Value) -> Result<(), String> {
        let flag = || value.as_bool().ok_or(format!("{value} is not true or false"));
        let text =
            || value.as_str().map(|it| Some(it).filter(|it| !it.is_empty())).ok_or(format!("{value} is not a string"));
        match name {
            "target" | "targets" => {
                let targets: Result<Vec<Target>, Failure> = words(value)?.into_iter().map(str::parse).collect();
                self.targets = targets.map_err(|failure| failure.message)?;
                let mut seen = std::collections::BTreeSet::new();
                self.targets.retain(|&target| seen.insert(target));
            }
            "tags" => self.tags = words(value)?.into_iter().map(str::to_owned).collect(),
            "compiler" => {
                self.compilers = match value.as_str() {
                    Some("ingot") => &[Compiler::Ingot],
                    Some("gc") => &[Compiler::Gc],
                    Some("both") => &[Compiler::Ingot, Compiler::Gc],
                    _ => return Err(format!("{value} is not \"ingot\", \"gc\" or \"both\"")),
                }
            }
            "rules" => self.rules = strings(value)?.into_iter().map(PathBuf::from).collect(),
            "profile" => self.profile = text()?.map(PathBuf::from),
            "cpu" => self.cpu = text()?.map(str::to_owned),
            "typeErrors" => self.type_errors = flag()?,
            "instructionHints" => self.instruction_hints = flag()?,
            "markHints" => self.mark_hints = flag()?,
            "codeLens" => self.code_lens = flag()?,
            // Clients keep their own settings in the same section.
            _ => {}
        }
        Ok(())
    }

    /// Without any, those of `--rules` count.
    pub(crate) fn rule_folders(&self, workspace: &[PathBuf]) -> Vec<PathBuf> {
        let own = self.rules.iter().map(|folder| resolve(folder, workspace));
        if self.rules.is_empty() { RuleFiles::default_folders() } else { own.collect() }
    }
}

/// A relative path is looked for in each folder of the `workspace`.
pub(crate) fn resolve(path: &Path, workspace: &[PathBuf]) -> PathBuf {
    let at_home = path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    at_home
        .or_else(|| workspace.iter().map(|base| base.join(path)).find(|it| it.exists()))
        .unwrap_or_else(|| path.into())
}

/// One string, or a list of them.
fn strings(value: &Value) -> Result<Vec<&str>, String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let strings = items.iter().map(|item| item.as_str().ok_or(format!("{value} is not a string or a list of strings")));
    strings.filter(|item| *item != Ok("")).collect()
}

fn words(value: &Value) -> Result<Vec<&str>, String> {
    Ok(strings(value)?.into_iter().flat_map(|text| text.split([',', ' '])).filter(|word| !word.is_empty()).collect())
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Abilities {
    pub encoding: Encoding,
    pub reads_markdown: bool,
    pub watches_files: bool,
    pub gives_settings: bool,
    /// It may not tell of changes to the settings until it is asked to.
    pub watches_settings: bool,
    pub refreshes_hints: bool,
    pub refreshes_lenses: bool,
    pub shows_documents: bool,
    /// It obeys `window/showDocument` without saying that it can, as Helix does.
    pub may_show_documents: bool,
    pub checks_versions: bool,
    /// Otherwise a code action must be a bare command.
    pub takes_action_literals: bool,
    pub applies_edits: bool,
    /// It is one of ingot's own clients: it has the command `ingot.showAssembly`, and wants `ingot/changed`.
    pub has_pane: bool,
}

impl Abilities {
    pub(crate) fn of(InitializeParams { capabilities: client, client_info, .. }: &InitializeParams) -> Self {
        let all = serde_json::to_value(client).unwrap_or_default();
        let has = |path: &str| all.pointer(path) == Some(&Value::Bool(true));
        let formats = client.text_document.as_ref().and_then(|it| it.hover.as_ref()?.content_format.as_ref());
        Self {
            encoding: Encoding::negotiate(client),
            // The first is the one preferred. Before clients named formats, all hovers were Markdown.
            reads_markdown: formats.is_none_or(|formats| formats.first() == Some(&MarkupKind::Markdown)),
            watches_files: has("/workspace/didChangeWatchedFiles/dynamicRegistration"),
            gives_settings: has("/workspace/configuration"),
            watches_settings: has("/workspace/didChangeConfiguration/dynamicRegistration"),
            refreshes_hints: has("/workspace/inlayHint/refreshSupport"),
            refreshes_lenses: has("/workspace/codeLens/refreshSupport"),
            shows_documents: has("/window/showDocument/support"),
            checks_versions: has("/workspace/workspaceEdit/documentChanges"),
            may_show_documents: client_info.as_ref().is_some_and(|info| info.name == "helix"),
            takes_action_literals: all.pointer("/textDocument/codeAction/codeActionLiteralSupport").is_some(),
            applies_edits: has("/workspace/applyEdit"),
            has_pane: has("/experimental/ingotPane"),
        }
    }
}
