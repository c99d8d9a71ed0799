//! A module with a build server of its own.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, ChildStderr, Command, Stdio};

use crate::support::{Finished, Project, finish};

/// A process of ingot's whose standard error is read line by line. It is killed when the test ends.
pub(crate) struct Running {
    pub child: Child,
    stderr: BufReader<ChildStderr>,
}

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        Self { stderr: BufReader::new(child.stderr.take().unwrap()), child }
    }

    /// Gives the lines that came before.
    pub(crate) fn wait_for(&mut self, words: &str) -> Vec<String> {
        let mut earlier = Vec::new();
        for line in (&mut self.stderr).lines().map(Result::unwrap) {
            if line.contains(words) {
                return earlier;
            }
            earlier.push(line);
        }
        panic!("it ended without {words:?}, after {earlier:#?}");
    }

    pub(crate) fn terminate(&mut self) -> Option<i32> {
        finish(Command::new("sh").arg("-c").arg(format!("kill {}", self.child.id()))).expect(0, &[]);
        self.child.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// A module with its server up. The socket is the test's own, so plain [`Project::ingot`] does not find it.
pub(crate) struct Served {
    pub server: Running,
    pub project: Project,
}

pub(crate) fn client(project: &Project, arguments: &str) -> Command {
    let mut command = project.command(arguments);
    command.env("XDG_RUNTIME_DIR", project.path(".run"));
    command
}

pub(crate) fn serve(project: &Project) -> Running {
    let mut server = Running::start(&mut client(project, "serve"));
    server.wait_for("serving");
    server
}

impl Served {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let project = Project::module(files);
        fs::create_dir(project.path(".run")).unwrap();
        Self { server: serve(&project), project }
    }

    pub(crate) fn ingot(&self, arguments: &str) -> Finished {
        finish(&mut client(&self.project, arguments))
    }

    pub(crate) fn edit(&self, name: &str, old: &str, new: &str) {
        self.project.edit(name, old, new);
    }

    /// What the server says that it recompiled for a build now.
    pub(crate) fn rebuild(&self) -> Vec<String> {
        self.assert_equals_clean_build("");
        let status = self.ingot("serve --status").expect(0, &["memory: "]).stdout;
        let own = status.lines().skip(3).filter(|line| !line.contains("library packages"));
        own.map(|line| line.trim().replace("example.com/p", "p")).collect()
    }

    /// Gives whether the build succeeds. The server's objects reach no cache that the clean build reads.
    #[track_caller]
    pub(crate) fn assert_equals_clean_build(&self, flags: &str) -> bool {
        let served = self.ingot(&format!("build -o served {flags}"));
        let mut clean = self.project.command(&format!("build -o clean {flags}"));
        let clean = finish(clean.env("INGOT_CACHE", self.project.cache(".cache")));
        assert_eq!((served.status, &served.stderr), (clean.status, &clean.stderr));
        assert!(served.status < Some(2), "{}", served.stderr);
        assert!(fs::read(self.project.path("served")).ok() == fs::read(self.project.path("clean")).ok());
        served.status == Some(0)
    }

    pub(crate) fn socket(&self) -> PathBuf {
        let entries = |folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        entries(self.project.path(".run")).flat_map(entries).find(|path| path.extension().unwrap() == "sock").unwrap()
    }
}
