//! A package's sources with coverage counters in them, as `go tool cover` writes them.

use std::path::{Path, PathBuf};

use ingot_toolchain::{Failure, Key, Result, Toolchain, output, scratch_folder, write_file};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::inputs::{Db, File, file, generated_file};
use crate::package::{Package, listed, trimmed_folder};
use crate::source::is_test_file;

/// By the numbers that the runtime has for them, from 1.
const MODES: [&str; 3] = ["set", "count", "atomic"];

#[derive(PartialEq, Eq)]
pub struct Covered {
    /// They stand in for all but the test files.
    pub files: Vec<File>,
    /// What coverage tools must know of the package if nothing runs it. Empty if it has no statements.
    pub description: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Rewritten {
    /// The variables come first.
    texts: Vec<String>,
    description: Vec<u8>,
}

/// What the tool leaves for the compiler to do.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Remainder {
    meta_var: String,
    meta_len: u32,
    meta_hash: String,
    pkg_id_var: String,
}

/// The mode, if the package is covered.
pub fn mode_of<'db>(db: &'db dyn Db, package: Package<'db>) -> Option<&'db str> {
    let config = package.config(db);
    let (cover, listed) = (config.recipe(db).cover.as_ref()?, listed(db, package));
    let is_covered = match &cover.packages {
        Some(paths) => paths.contains(&listed.import_path),
        None => config.subject(db).as_ref().is_some_and(|it| it.has_main && it.path == package.path(db)),
    };
    (is_covered && listed.go_files.iter().any(|name| !is_test_file(name))).then_some(&cover.mode)
}

/// `None` if the package is not covered.
#[salsa::tracked]
pub fn covered<'db>(db: &'db dyn Db, package: Package<'db>) -> Result<Option<Covered>> {
    let Some(mode) = mode_of(db, package) else { return Ok(None) };
    let (listed, loader) = (listed(db, package), &db.world().loader);
    let (go, trimmed) = (loader.required_toolchain()?, trimmed_folder(db, package));
    let names = listed.go_files.iter().filter(|name| !is_test_file(name));
    let sources: Vec<File> = names.map(|name| file(db, &listed.dir.join(name))).collect();
    let name = |source: &File| PathBuf::from(source.path(db).file_name().unwrap_or_default());
    let texts = sources.iter().map(|source| Ok((name(source), source.content(db).clone()?)));
    let texts = texts.collect::<Result<Vec<_>>>()?;
    let job = Job {
        mode,
        path: &listed.import_path,
        name: &listed.name,
        module: listed.module.as_ref().map_or("", |module| &module.path),
        folder: trimmed.as_ref().map_or(&listed.dir, |folder| folder.as_ref()),
        is_program: package.path(db) == "main",
        texts: &texts,
    };
    let key = Key::of(&("cover", loader.cache.compiler_identity(), go.code_identity, &job));
    let known = loader.cache.get_shared(key).and_then(|bytes| postcard::from_bytes(&bytes).ok());
    let rewrite = || {
        let rewritten = job.run(go, package.config(db).setup(db).target)?;
        loader.cache.put(key, &postcard::to_stdvec(&rewritten).expect("texts always serialize"));
        loader.cache.share(key);
        Ok(rewritten)
    };
    let Rewritten { texts: rewritten, description } = known.map_or_else(rewrite, Result::Ok)?;
    let names = [Path::new("_covervars.go")].into_iter().chain(texts.iter().map(|it| it.0.as_path()));
    let generate = |(name, text): (&Path, String)| {
        generated_file(db, &Path::new("/ingot-cover").join(Key::of(&(job.path, &text)).to_string()).join(name), &text)
    };
    Ok(Some(Covered { files: names.zip(rewritten).map(generate).collect(), description }))
}

#[derive(Hash)]
struct Job<'a> {
    mode: &'a str,
    path: &'a str,
    name: &'a str,
    module: &'a str,
    /// As tracebacks give it.
    folder: &'a Path,
    /// It writes the counters when it ends. For a test, the generated package sees to that.
    is_program: bool,
    texts: &'a [(PathBuf, std::sync::Arc<[u8]>)],
}

impl Job<'_> {
    fn run(&self, go: &Toolchain, target: ingot_toolchain::Target) -> Result<Rewritten> {
        let scratch = scratch_folder()?;
        let at = |name: &str| scratch.path().join(format!(".{name}"));
        let outputs: Vec<PathBuf> = (0..=self.texts.len()).map(|number| at(&number.to_string())).collect();
        write_file(
            &at("outputs"),
            outputs.iter().map(|it| format!("{}\n", it.display())).collect::<String>().as_bytes(),
        )?;
        // Files outside any module are known by their whole path.
        let is_local = self.path == crate::source::LOOSE || self.path.starts_with("_/");
        let settings = json!({
            "OutConfig": at("remainder"), "EmitMetaFile": at("description"), "Granularity": "perblock",
            "PkgPath": if is_local { self.folder.to_string_lossy() } else { self.path.into() },
            "PkgName": self.name, "ModulePath": self.module,
        });
        write_file(&at("settings"), settings.to_string().as_bytes())?;
        let variable = format!("{}{}_", ingot_abi::names::linker::COVER_PREFIX, &Key::of(&self.path).to_string()[..12]);
        let mut command = go.tool("cover", target);
        command.arg("-pkgcfg").arg(at("settings")).arg("-outfilelist").arg(at("outputs"));
        command.args(["-mode", self.mode, "-var", &variable]);
        for (name, text) in self.texts {
            write_file(&scratch.path().join(name), text)?;
            command.arg(scratch.path().join(name));
        }
        output(&mut command).map_err(|failure| Failure::code(format!("cannot cover {}: {failure}", self.path)))?;

        let read = |path: &PathBuf| std::fs::read_to_string(path).map_err(|error| Failure::io("read", path, &error));
        let [copies, originals] = [scratch.path(), self.folder].map(|it| format!("//line {}/", it.display()));
        // A byte order mark may stand only at the start, where that directive now is.
        let restore = |text: String| text.replacen(&copies, &originals, 1).replacen("\n\u{feff}", "\n", 1);
        let mut texts = outputs.iter().map(|path| read(path).map(restore)).collect::<Result<Vec<_>>>()?;
        let remainder = serde_json::from_str(&read(&at("remainder"))?).ok();
        texts[0] = remainder
            .and_then(|remainder| self.registering(&texts[0], &remainder))
            .ok_or_else(|| Failure::setup("cannot understand what `go tool cover` writes"))?;
        Ok(Rewritten { texts, description: std::fs::read(at("description")).unwrap_or_default() })
    }

    /// Has the package's number come from the runtime, which so learns of the package before any of its code runs.
    fn registering(
        &self,
        variables: &str,
        Remainder { meta_var, meta_len, meta_hash, pkg_id_var }: &Remainder,
    ) -> Option<String> {
        let (start, rest) = variables.split_once(&format!("var {pkg_id_var} uint32\n"))?;
        let hash: String = meta_hash.as_bytes().chunks(2).map(|it| format!("0x{}, ", it.escape_ascii())).collect();
        let (path, mode) = (crate::test_main::quote(self.path), MODES.iter().position(|&it| it == self.mode)? + 1);
        let (imports, hook) = match self.is_program {
            true => (
                "import _ \"runtime/coverage\"",
                format!(
                    "//go:linkname {meta_var}Hook runtime/coverage.initHook\nfunc {meta_var}Hook(bool)\n\
                     func init() {{ {meta_var}Hook(false) }}\n"
                ),
            ),
            false => ("", String::new()),
        };
        Some(format!(
            "{start}import _ \"unsafe\"\n{imports}\n{rest}\n\
             //go:linkname {meta_var}Add runtime.addCovMeta\n\
             func {meta_var}Add(*byte, uint32, [16]byte, string, int, byte, byte) uint32\n\
             var {pkg_id_var} = {meta_var}Add(&{meta_var}[0], {meta_len}, [16]byte{{{hash}}}, {path}, -1, {mode}, 1)\n{hook}"
        ))
    }
}
