//! Reads `-ldflags` for ingot's own linker.

use ingot_abi::names::linker;
use ingot_toolchain::{Failure, Result, split_words};

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum LinkMode {
    #[default]
    Auto,
    Internal,
    External,
}

#[derive(Default)]
pub(crate) struct LinkFlags<'a> {
    /// Values by the name of their variable.
    pub strings: Vec<(String, &'a [u8])>,
    /// No symbol table.
    pub strips: bool,
    pub omits_debugging: bool,
    pub mode: LinkMode,
    /// The system's linker, with its flags, and its archiver.
    pub linker: Option<&'a str>,
    pub for_linker: Vec<&'a str>,
    pub archiver: Option<&'a str>,
    /// What loads the executable, and where that looks for libraries.
    pub loader: Option<&'a str>,
    pub search_path: Option<&'a str>,
}

impl<'a> LinkFlags<'a> {
    pub(crate) fn read(words: &[&'a str]) -> Result<Self> {
        let (mut flags, mut words, mut omits_debugging) = (Self::default(), words.iter().copied(), None);
        while let Some(flag) = words.next() {
            let word = flag.trim_start_matches('-');
            let (name, given) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
            let is_on = !matches!(given, Some("false" | "0"));
            let mut value = || given.or_else(|| words.next()).unwrap_or_default();
            match (name, given) {
                ("X", _) => flags.strings.push(definition(value())?),
                ("buildid", _) => flags.strings.push((linker::BUILD_ID.to_owned(), value().as_bytes())),
                ("s", None | Some("true" | "1" | "false" | "0")) => flags.strips = is_on,
                ("w", _) => omits_debugging = Some(is_on),
                // It lets linknames reach everything anyway.
                ("checklinkname", Some("0")) => {}
                ("extld", _) => flags.linker = Some(value()),
                ("extar", _) => flags.archiver = Some(value()),
                ("extldflags", _) => flags.for_linker = in_ldflags(split_words(value()))?,
                ("I", _) => flags.loader = Some(value()),
                ("r", _) => flags.search_path = Some(value()),
                ("linkmode", _) => flags.mode = link_mode(value())?,
                _ => return Err(needs_go(&format!("the flag {flag}"))),
            }
        }
        Ok(Self { omits_debugging: omits_debugging.unwrap_or(flags.strips), ..flags })
    }
}

fn link_mode(name: &str) -> Result<LinkMode> {
    match name {
        "auto" => Ok(LinkMode::Auto),
        "internal" => Ok(LinkMode::Internal),
        "external" => Ok(LinkMode::External),
        _ => Err(Failure::setup(format!("-linkmode takes auto, internal or external, not `{name}`"))),
    }
}

pub(crate) fn needs_go(what: &str) -> Failure {
    Failure::lacking(format!("ingot's linker does not know {what}"), "use --linker=go")
}

/// The symbol and the value of `-X path.name=value`.
fn definition(text: &str) -> Result<(String, &[u8])> {
    let parts = text.split_once('=').and_then(|(variable, value)| Some((variable.rsplit_once('.')?, value)));
    let ((path, name), value) =
        parts.ok_or_else(|| Failure::setup(format!("-X needs `path.name=value`, not `{text}`")))?;
    Ok((format!("{}.{name}", ingot_lower::path_prefix(path.into())), value.as_bytes()))
}

/// The words of `-ldflags`, which may start with a pattern for the programs that they are for.
pub(crate) fn split_flags(flags: &str) -> Result<Vec<&str>> {
    let flags = flags.strip_prefix("all=").unwrap_or(flags).trim();
    if !flags.is_empty() && !flags.starts_with(['-', '"', '\'']) {
        return Err(Failure::setup(format!("-ldflags takes flags, after no pattern but `all=`, not `{flags}`")));
    }
    in_ldflags(split_words(flags))
}

fn in_ldflags<T>(result: Result<T>) -> Result<T> {
    result.map_err(|failure| Failure::setup(format!("in -ldflags, {failure}")))
}
