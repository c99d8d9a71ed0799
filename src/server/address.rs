//! Where a module's build server listens: a socket in a folder that only this user can enter.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use ingot_db::{Failure, Result, module_root};

pub(crate) struct Address {
    pub module: PathBuf,
    socket: PathBuf,
}

fn user() -> u32 {
    // SAFETY: `geteuid` takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}

impl Address {
    /// For the module that `folder` is in.
    pub(crate) fn of(folder: &Path) -> Result<Self> {
        let no_module = || {
            Failure::setup(format!(
                "a build server serves one module, and there is no go.mod in or above {}",
                folder.display()
            ))
        };
        let module = module_root(folder).ok_or_else(no_module)?;
        // One server, by whichever links its module is reached.
        let module = module.canonicalize().map_err(|error| Failure::io("find", module, &error))?;
        let base =
            std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from).filter(|base| base.is_absolute() && base.is_dir());
        let name = xxhash_rust::xxh3::xxh3_64(module.as_os_str().as_encoded_bytes());
        Ok(Self {
            socket: base.unwrap_or_else(|| "/tmp".into()).join(format!("ingot-{}/{name:016x}.sock", user())),
            module,
        })
    }

    fn folder(&self) -> &Path {
        self.socket.parent().unwrap_or(&self.socket)
    }

    pub(crate) fn exists(&self) -> bool {
        self.socket.exists()
    }

    /// Someone else could have made the folder first, in order to pose as the server or as a client.
    fn require_private_folder(&self) -> io::Result<()> {
        let folder = fs::symlink_metadata(self.folder())?;
        if folder.is_dir() && folder.uid() == user() && folder.mode() & 0o077 == 0 {
            return Ok(());
        }
        Err(io::Error::other("its folder is not this user's alone"))
    }

    pub(super) fn connect(&self) -> io::Result<UnixStream> {
        self.require_private_folder()?;
        UnixStream::connect(&self.socket)
    }

    /// The listener, and a lock that is held for as long as the server lives, however it dies.
    pub(super) fn listen(&self) -> Result<(UnixListener, File)> {
        let refuse = |error| Failure::io("listen at", &self.socket, &error);
        DirBuilder::new().mode(0o700).recursive(true).create(self.folder()).map_err(refuse)?;
        self.require_private_folder().map_err(refuse)?;
        let lock = File::create(self.socket.with_extension("lock")).map_err(refuse)?;
        if lock.try_lock().is_err() {
            let module = self.module.display();
            return Err(Failure::setup(format!(
                "a build server for {module} is already up; `ingot serve --stop` stops it"
            )));
        }
        self.remove();
        Ok((UnixListener::bind(&self.socket).map_err(refuse)?, lock))
    }

    pub(super) fn remove(&self) {
        _ = fs::remove_file(&self.socket);
    }
}
