//! The disk cache: plain bytes under keys that follow from content.
//!
//! Invariants: an entry appears whole or not at all, so any number of processes may share the folder;
//! an entry that is damaged, or is another key's, reads as missing; a cache that cannot be written only makes ingot slower.

use std::fs::{self, File};
use std::hash::Hash;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use crate::failure::{Failure, Result};
use crate::remote::{self, Remote};

const DEFAULT_LIMIT_MB: u64 = 1024;
/// How stale an entry's time of last use may be, which saves a write on most reads.
const USE_PRECISION: Duration = Duration::from_secs(600);
const CHECKSUM_SIZE: usize = 8;

/// A 128-bit digest.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, serde::Serialize, serde::Deserialize)]
pub struct Key(u128);

impl Key {
    /// `value` must hash by content: no addresses and no salsa ids.
    pub fn of(value: &impl Hash) -> Self {
        let mut hasher = Xxh3Default::new();
        value.hash(&mut hasher);
        Self(hasher.digest128())
    }

    /// Quicker than [`Key::of`] for short text.
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Self(xxhash_rust::xxh3::xxh3_128(bytes))
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// Tells this build of ingot from every other.
pub fn own_identity() -> &'static str {
    static IDENTITY: OnceLock<String> = OnceLock::new();
    // A build that cannot find its own file shares nothing with another run.
    let unknown = || (std::process::id().into(), Some(SystemTime::now()));
    let file = || crate::system::own_file().map_or_else(unknown, |file| (file.len(), file.modified().ok()));
    IDENTITY.get_or_init(|| Key::of(&(env!("CARGO_PKG_VERSION"), file())).to_string())
}

/// Set by `-a`.
static SINCE: OnceLock<SystemTime> = OnceLock::new();

pub struct Cache {
    folder: Option<PathBuf>,
    limit: u64,
}

/// The content of an entry, if that is whole and is the one for `key`.
fn checked(key: Key, mut bytes: Vec<u8>) -> Option<Vec<u8>> {
    let (content, checksum) = bytes.split_last_chunk::<CHECKSUM_SIZE>()?;
    let (size, is_right) = (content.len(), xxh3_64(content) ^ key.0 as u64 == u64::from_le_bytes(*checksum));
    bytes.truncate(size);
    is_right.then_some(bytes)
}

impl Cache {
    pub fn from_environment() -> Self {
        let setting = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let folder = setting("INGOT_CACHE")
            .or_else(|| setting("XDG_CACHE_HOME").map(|base| base.join("ingot")))
            .or_else(|| setting("HOME").map(|home| home.join(".cache/ingot")));
        let megabytes = std::env::var("INGOT_CACHE_MB").ok().and_then(|text| text.parse().ok());
        Self::new(folder, megabytes.unwrap_or(DEFAULT_LIMIT_MB).saturating_mul(1 << 20))
    }

    fn new(folder: Option<PathBuf>, limit: u64) -> Self {
        // A subfolder of our own, so that trimming never meets a file that someone else put there.
        let folder = folder.and_then(|folder| std::path::absolute(folder.join("entries")).ok());
        Self { folder, limit }
    }

    fn path(&self, key: Key) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(key.to_string()))
    }

    /// From now on, this process finds no code that was compiled before.
    pub fn distrust_code() {
        SINCE.get_or_init(SystemTime::now);
    }

    /// Whether other machines may use its code.
    pub fn is_shared(&self) -> bool {
        remote::command().is_some()
    }

    /// Tells this build of ingot from every other, and among machines that share code, from no copy of it.
    pub fn compiler_identity(&self) -> Key {
        static IDENTITY: OnceLock<Key> = OnceLock::new();
        let own = Key::of(&("compiler", own_identity()));
        let by_content = || {
            let known = self.get(own).and_then(|bytes| postcard::from_bytes(&bytes).ok());
            known.or_else(|| {
                let key = Key::of_bytes(&fs::read(crate::system::own_path()?).ok()?);
                postcard::to_stdvec(&key).inspect(|bytes| self.put(own, bytes)).ok().map(|_| key)
            })
        };
        *IDENTITY.get_or_init(|| self.is_shared().then(by_content).flatten().unwrap_or(own))
    }

    /// As [`Cache::get`], for compiled code.
    pub fn get_code(&self, key: Key) -> Option<Vec<u8>> {
        let written = || self.path(key)?.metadata().ok()?.modified().ok();
        SINCE.get().is_none_or(|&since| written() >= Some(since)).then(|| self.get(key))?
    }

    /// As [`Cache::get_code`], under a key that means the same on every machine.
    pub fn get_shared(&self, key: Key) -> Option<Vec<u8>> {
        self.get_code(key).or_else(|| {
            let content = checked(key, SINCE.get().is_none().then(Remote::get)??.fetch(key)?)?;
            self.put(key, &content);
            Some(content)
        })
    }

    /// Offers an entry to other machines.
    pub fn share(&self, key: Key) {
        if let Some((remote, path)) = Remote::get().zip(self.path(key).filter(|path| path.is_file())) {
            remote.offer(key, &path);
        }
    }

    pub fn get(&self, key: Key) -> Option<Vec<u8>> {
        let path = self.path(key)?;
        let bytes = checked(key, fs::read(&path).ok()?)?;
        if age(&path).is_some_and(|age| age > USE_PRECISION) {
            _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        }
        Some(bytes)
    }

    pub fn put(&self, key: Key, content: &[u8]) {
        self.put_parts(key, [content].into_iter());
    }

    /// The content is all `parts` together.
    pub fn put_parts<'a>(&self, key: Key, parts: impl Iterator<Item = &'a [u8]>) {
        let mut size = 0;
        let write = |folder: &Path| -> io::Result<()> {
            fs::create_dir_all(folder)?;
            let mut file = BufWriter::with_capacity(1 << 16, tempfile::NamedTempFile::new_in(folder)?);
            let mut checksum = Xxh3Default::new();
            for part in parts {
                checksum.update(part);
                file.write_all(part)?;
                size += part.len() as u64;
            }
            file.write_all(&(checksum.digest() ^ key.0 as u64).to_le_bytes())?;
            file.into_inner()?.persist(folder.join(key.to_string()))?;
            Ok(())
        };
        _ = self.folder.as_deref().map(write);
        // Measuring the folder costs a call per entry, so do it about once per twentieth of the limit written.
        let weight = size.max(4096);
        if (key.0 as u64) % (self.limit / 20).max(1) < weight {
            self.trim();
        }
    }

    /// A read-only file called `name` that holds `content`, for another program to open.
    pub fn exhibit(&self, name: &str, content: &[u8]) -> Option<PathBuf> {
        use std::os::unix::fs::PermissionsExt;
        let folder = self.path(Key::of(&("exhibit", content)))?;
        let path = folder.join(name);
        let write = || -> io::Result<()> {
            fs::create_dir_all(&folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(content)?;
            file.persist(&path)?.set_permissions(fs::Permissions::from_mode(0o444))
        };
        (path.is_file() || write().is_ok()).then_some(path)
    }

    pub fn clear(&self) -> Result<()> {
        let Some(folder) = self.folder.as_ref().filter(|folder| folder.exists()) else { return Ok(()) };
        fs::remove_dir_all(folder).map_err(|error| Failure::io("remove", folder, &error))
    }

    /// Removes the entries that have gone unused for longest until the rest fit the limit.
    fn trim(&self) {
        let Some(Ok(listing)) = self.folder.as_ref().map(fs::read_dir) else { return };
        let mut entries: Vec<(SystemTime, u64, PathBuf)> = listing
            .filter_map(|entry| {
                let entry = entry.ok()?;
                let metadata = entry.metadata().ok()?;
                Some((metadata.modified().ok()?, metadata.len(), entry.path()))
            })
            .collect();
        entries.sort_unstable();
        let mut total: u64 = entries.iter().map(|entry| entry.1).sum();
        for (_, size, path) in entries {
            if total <= self.limit {
                break;
            }
            _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
            total -= size;
        }
    }
}

fn age(path: &Path) -> Option<Duration> {
    fs::metadata(path).ok()?.modified().ok()?.elapsed().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_entry_reads_as_missing() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(Some(folder.path().into()), 1 << 20);
        let key = Key::of(&"a");
        cache.put(key, b"content");
        assert_eq!(cache.get(key).unwrap(), b"content");

        let mut bytes = fs::read(cache.path(key).unwrap()).unwrap();
        bytes[0] ^= 1;
        fs::write(cache.path(key).unwrap(), bytes).unwrap();
        assert_eq!(cache.get(key), None);
    }

    #[test]
    fn the_folder_stays_within_its_limit() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(Some(folder.path().into()), 50_000);
        for number in 0..40 {
            cache.put(Key::of(&number), &[0; 9000]);
        }
        assert_eq!((0..40).filter(|number| cache.get(Key::of(number)).is_some()).count(), 5);
    }
}
