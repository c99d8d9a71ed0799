//! Packages, tests and lints the VS Code extension and the Neovim plugin, and installs what that needs.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::install::{Tools, apt, conda, provide};
use crate::process::{Profile, build_ingot, root, run, text};

/// Where conda puts each, below target/tools.
const FOLDERS: [&str; 5] = ["conda-node", "conda-nvim", "conda-code", "conda-luals", "conda-stylua"];

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Editor {
    Nvim,
    Vscode,
}

struct Kit(Tools);

impl Kit {
    fn new(tools: Tools) -> Result<Self> {
        tools.with_conda(&FOLDERS).map(Self)
    }

    fn succeeds(&self, program: &str, arguments: &[&str]) -> bool {
        text(self.0.command(program).args(arguments)).is_ok()
    }

    fn nvim(&self) -> Result<Command> {
        let check = ["--clean", "--headless", "-c", "if has('nvim-0.12') | quit | else | cquit | endif"];
        provide("Neovim 0.12", || self.succeeds("nvim", &check), &[&|home| conda(home, "conda-nvim", "nvim>=0.12")])?;
        Ok(self.in_plugin("nvim"))
    }

    fn in_plugin(&self, program: &str) -> Command {
        let mut command = self.0.command(program);
        command.current_dir(root().join("editors/nvim"));
        command
    }

    /// In the extension's folder, whose packages are then as its lock file says.
    fn npm(&self) -> Result<Command> {
        let check = ["-e", "process.exit(parseInt(process.versions.node) >= 20 ? 0 : 1)"];
        let has_node = || self.succeeds("node", &check) && self.succeeds("npm", &["--version"]);
        provide("Node.js 20", has_node, &[&|home| conda(home, "conda-node", "nodejs=22")])?;
        let npm = || {
            let mut command = self.0.command("npm");
            command.current_dir(extension());
            command
        };
        let (lock, installed) = (extension().join("package-lock.json"), extension().join("node_modules/.installed"));
        if fs::read(&installed).ok() != Some(fs::read(&lock)?) {
            run(npm().args(["ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]))?;
            fs::copy(lock, installed)?;
        }
        Ok(npm())
    }
}

fn extension() -> PathBuf {
    root().join("editors/vscode")
}

/// Gives the .vsix.
pub(crate) fn package() -> Result<PathBuf> {
    run(Kit::new(Tools::inherited())?.npm()?.args(["run", "package"]))?;
    Ok(extension().join("ingot.vsix"))
}

pub(crate) fn nvim() -> Result<Command> {
    Kit::new(Tools::go()?)?.nvim()
}

pub(crate) fn test(editors: &[Editor]) -> Result<()> {
    let (kit, ingot) = (Kit::new(Tools::all()?)?, build_ingot(Profile::Dev)?);
    for editor in editors {
        let mut command = match editor {
            Editor::Nvim => {
                let mut nvim = kit.nvim()?;
                nvim.args(["--clean", "-l", "test/session.lua"]);
                nvim
            }
            Editor::Vscode => {
                // Even `--version` would write a configuration file in the user's home.
                let has_code = || kit.succeeds("sh", &["-c", "command -v code-server"]);
                provide("code-server", has_code, &[&|home| conda(home, "conda-code", "code-server")])?;
                let has_browser = || ["chromium", "chromium-browser"].iter().any(|it| kit.succeeds(it, &["--version"]));
                provide("Chromium", has_browser, &[&|_| apt("chromium")])?;
                let mut npm = kit.npm()?;
                npm.arg("test");
                npm
            }
        };
        let settings = [("INGOT", ingot.clone()), ("INGOT_CACHE", root().join("target/tmp/cache"))];
        run(command.envs(settings).env("INGOT_VERIFY", "1").env_remove("INGOT_RULES"))?;
    }
    Ok(())
}

pub(crate) fn lint() -> Result<()> {
    let kit = Kit::new(Tools::inherited())?;
    run(kit.npm()?.args(["run", "lint"]))?;

    provide("StyLua", || kit.succeeds("stylua", &["--version"]), &[&|home| conda(home, "conda-stylua", "stylua")])?;
    run(kit.in_plugin("stylua").args(["--check", "."]))?;

    const CHECKER: &str = "lua-language-server";
    provide(CHECKER, || kit.succeeds(CHECKER, &["--version"]), &[&|home| conda(home, "conda-luals", CHECKER)])?;
    let runtime =
        text(kit.nvim()?.args(["--clean", "--headless", "-c", "lua io.write(vim.env.VIMRUNTIME)", "-c", "q"]))?;
    let scratch = tempfile::tempdir()?;
    let mut checker = kit.in_plugin(CHECKER);
    checker.args(["--check", ".", "--checklevel=Information", "--logpath"]).arg(scratch.path());
    run(checker.env("VIMRUNTIME", runtime))
}
