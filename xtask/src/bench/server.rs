//! A build server that runs while a measurement does.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::process::text;

pub(super) struct Server {
    child: Child,
    status: Command,
    stop: Command,
}

impl Server {
    /// `ingot` makes the command, in the module's folder.
    pub(super) fn start(ingot: &dyn Fn() -> Command) -> Result<Self> {
        let serve = |arguments: &[&str]| {
            let mut command = ingot();
            command.arg("serve").args(arguments);
            command
        };
        let mut child = serve(&[]).stderr(Stdio::piped()).spawn()?;
        let greeting = BufReader::new(child.stderr.as_mut().context("the server has no pipe")?).lines().next();
        ensure!(greeting.transpose()?.is_some_and(|line| line.starts_with("serving")), "the server did not start");
        Ok(Self { child, status: serve(&["--status"]), stop: serve(&["--stop"]) })
    }

    /// What it says of its memory.
    pub(super) fn memory(&mut self) -> Result<String> {
        let status = text(&mut self.status)?;
        Ok(status.lines().find_map(|line| line.strip_prefix("memory: ")).context("it tells no memory")?.into())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if text(&mut self.stop).is_ok() {
            _ = self.child.wait();
        }
    }
}
