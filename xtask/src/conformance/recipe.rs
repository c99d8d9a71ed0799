//! The comment at the top of a file in GOROOT/test, which says what to do with it.

pub(super) struct Recipe<'a> {
    pub action: &'a str,
    /// Files beside it that are part of its program.
    pub files: Vec<&'a str>,
    /// Each file of its folder is a package, even where two have the same package clause.
    pub splits_packages: bool,
    /// The `go` line of its module.
    pub go_version: &'a str,
}

impl<'a> Recipe<'a> {
    /// `None` if the comment has flags for gc, or there is none.
    pub(super) fn of(source: &'a str) -> Option<Self> {
        let first = source.lines().find(|line| !line.trim().is_empty() && !line.starts_with("//go:build"))?;
        let mut words = first.strip_prefix("// ")?.split_whitespace();
        let action = words.next()?;
        let go_version = if action == "runindir" { "1.14" } else { "1.26" };
        let mut recipe = Self { action, files: Vec::new(), splits_packages: false, go_version };
        while let Some(word) = words.next() {
            match word {
                "-s" if action.ends_with("dir") => recipe.splits_packages = true,
                "-gomodversion" => recipe.go_version = words.next()?.trim_matches('"'),
                _ if action == "runoutput" => recipe.files.push(word.strip_prefix("./")?),
                _ => return None,
            }
        }
        Some(recipe)
    }
}
