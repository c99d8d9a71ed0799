//! Type-checks the command for macOS. That is all that is done for it: nothing here runs on a Mac.

use std::process::Command;

use anyhow::Result;

use crate::install::{Tools, conda, provide};
use crate::process::{root, run, text};

const TARGET: &str = "aarch64-apple-darwin";

pub(crate) fn check() -> Result<()> {
    let tools = Tools::inherited().with_conda(&["conda-rust"])?;
    let has_library = || {
        let folder = text(tools.command("rustc").args(["--print", "target-libdir", "--target", TARGET]));
        folder.is_ok_and(|folder| std::path::Path::new(&folder).is_dir())
    };
    provide(
        &format!("Rust's library for {TARGET}"),
        has_library,
        &[&|home| conda(home, "conda-rust", &format!("rust=1.96 rust-std-{TARGET}")), &|_| {
            run(Command::new("rustup").args(["target", "add", TARGET]))
        }],
    )?;
    let mut cargo = tools.command("cargo");
    cargo.args(["check", "--locked", "--quiet", "--bin", "ingot", "--target", TARGET, "--target-dir", "target/macos"]);
    // Naming a library stands in for mimalloc's build script, which needs Apple's C compiler.
    cargo.arg("--config").arg(format!("target.{TARGET}.mimalloc.rustc-link-lib=['mimalloc']"));
    run(cargo.env("RUSTFLAGS", "-D warnings").current_dir(root()))
}
