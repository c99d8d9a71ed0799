//! Makes the release archive, and tests it as a user would meet it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::editors;
use crate::install::Tools;
use crate::process::{Profile, build_ingot, root, run, text};

/// Each shell, and the name by which it looks for a command's completions.
const SHELLS: [(&str, &str); 3] = [("bash", "ingot.bash"), ("zsh", "_ingot"), ("fish", "ingot.fish")];

fn name() -> String {
    format!("ingot-{}-{}-{}", env!("CARGO_PKG_VERSION"), std::env::consts::OS, std::env::consts::ARCH)
}

pub(crate) fn make() -> Result<()> {
    println!("{}", pack(Profile::Release, &root().join("target/dist"))?.display());
    Ok(())
}

fn pack(profile: Profile, folder: &Path) -> Result<PathBuf> {
    let (ingot, extension) = (build_ingot(profile)?, editors::package()?);
    fs::create_dir_all(folder)?;
    let scratch = tempfile::tempdir_in(folder)?;
    let top = scratch.path().join(name());
    for part in ["bin", "completions", "nvim"] {
        fs::create_dir_all(top.join(part))?;
    }
    fs::copy(&ingot, top.join("bin/ingot"))?;
    fs::copy(extension, top.join("ingot.vsix"))?;
    for (shell, file) in SHELLS {
        fs::write(top.join("completions").join(file), text(Command::new(&ingot).args(["completions", shell]))? + "\n")?;
    }
    let copy = |parts: &[&str], to: &Path| run(Command::new("cp").arg("-R").args(parts).arg(to).current_dir(root()));
    copy(&["editors/nvim/lua", "editors/nvim/syntax"], &top.join("nvim"))?;
    copy(&["README.md", "LICENSE", "docs", "examples"], &top)?;

    let file = format!("{}.tar.gz", name());
    run(Command::new("tar").args(["-czf", &file, &name()]).current_dir(&scratch))?;
    fs::rename(scratch.path().join(&file), folder.join(&file))?;
    Ok(folder.join(file))
}

pub(crate) fn test() -> Result<()> {
    let (tools, scratch) = (Tools::go()?, tempfile::tempdir()?);
    let archive = pack(Profile::Dev, scratch.path())?;
    run(Command::new("tar").arg("-xzf").arg(archive).current_dir(&scratch))?;
    let top = scratch.path().join(name());
    let expect = |command: &mut Command, wanted: &str| {
        command.env("INGOT_CACHE", scratch.path().join("cache")).env_remove("INGOT_RULES");
        let output = text(command.current_dir(top.join("examples")))?;
        ensure!(output.contains(wanted), "the release archive: {command:?} does not print `{wanted}`:\n{output}");
        Ok(())
    };
    let ingot = || tools.command(top.join("bin/ingot"));
    expect(ingot().args(["asm", "--target", "arm64", "./limbs"]), "ADCS")?;
    expect(ingot().args(["codegen-test", "./..."]), " passed")?;
    fs::write(
        top.join("examples/hello.go"),
        "package main\nimport \"os\"\nfunc main() { os.Stdout.WriteString(\"hello\") }\n",
    )?;
    expect(ingot().args(["run", "hello.go"]), "hello")?;

    let complete = "source ../completions/ingot.bash; COMP_WORDS=(ingot cod); COMP_CWORD=1; _ingot ingot cod ingot; \
                    echo ${COMPREPLY[@]}";
    expect(Command::new("bash").args(["-c", complete]), "codegen-test")?;
    let load = "lua require('ingot').setup({}); io.write(vim.fn.exists(':IngotTarget'))";
    expect(editors::nvim()?.args(["--clean", "--headless", "--cmd", "set rtp+=../nvim", "-c", load, "-c", "q"]), "2")?;
    let entry = b"extension/package.json";
    let has_manifest = fs::read(top.join("ingot.vsix"))?.windows(entry.len()).any(|bytes| bytes == entry);
    ensure!(has_manifest, "the release archive: ingot.vsix has no manifest");
    Ok(())
}
