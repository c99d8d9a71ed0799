//! `-buildvcs`: what git says of a program's sources.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use ingot_db::internal::{Listed, Provenance, output};
use ingot_db::{Failure, Result, find_program};
use semver::Version;

const OTHER_SYSTEMS: [&str; 5] = [".hg", ".svn", ".bzr", ".fslckout", "_FOSSIL_"];

/// As with `go`, the package, its module and the current `folder` must lie in one repository.
pub(super) fn stamp(provenance: &mut Provenance, package: &Listed, folder: &Path, is_demanded: bool) -> Result<()> {
    let Some(module) = package.module.as_ref().filter(|it| it.version.is_empty() && !package.standard) else {
        return Ok(());
    };
    let repository = |of: &Path| of.ancestors().find(|it| it.join(".git").exists()).map(Path::to_owned);
    let Some(root) = repository(&package.dir) else {
        let has_other = || package.dir.ancestors().any(|it| OTHER_SYSTEMS.iter().any(|name| it.join(name).exists()));
        let lack = || Failure::lacking("ingot has version control stamps only for git", "set -buildvcs=false");
        return if is_demanded && has_other() { Err(lack()) } else { Ok(()) };
    };
    let refuse = |cause: &str| {
        Failure::code(format!("cannot stamp {}: {cause}; -buildvcs=false does without", package.import_path))
    };
    let obstacle = match [module.dir.as_path(), folder].iter().any(|it| repository(it).as_ref() != Some(&root)) {
        true => Some("its module or the current folder lies outside its repository"),
        false => find_program("git").is_none().then_some("git is not on PATH"),
    };
    if let Some(obstacle) = obstacle {
        return if is_demanded { Err(refuse(obstacle)) } else { Ok(()) };
    }
    let git = |arguments: &&[&str]| {
        let printed = output(Command::new("git").args(*arguments).current_dir(&root).env("GIT_OPTIONAL_LOCKS", "0"));
        printed.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    };
    let questions: [&[&str]; 3] = [
        &["status", "--porcelain"],
        &["-c", "log.showsignature=false", "log", "-1", "--format=%H %ct"],
        &["for-each-ref", "--merged=HEAD", "--format=%(refname:strip=2) %(objectname) %(*objectname)", "refs/tags"],
    ];
    let [status, commit, tags] = std::thread::scope(|scope| {
        questions.each_ref().map(|it| scope.spawn(|| git(it))).map(|it| it.join().expect("running git does not panic"))
    });
    let is_modified = !status.map_err(|failure| refuse(&failure.message))?.is_empty();
    let mut stamps = vec![("vcs", "git".to_owned())];
    // A new repository has no commit.
    if let Some((revision, seconds)) = commit.unwrap_or_default().trim().split_once(' ') {
        let time = UNIX_EPOCH + Duration::from_secs(seconds.parse().unwrap_or_default());
        let time = humantime::format_rfc3339_seconds(time).to_string();
        let within = module.dir.strip_prefix(&root).unwrap_or(&root).to_string_lossy();
        let version = version(&module.path, &within, &tags.unwrap_or_default(), revision, &time);
        let version = if is_modified { version + "+dirty" } else { version };
        provenance.version = root.join("go.mod").is_file().then_some(version);
        stamps.extend([("vcs.revision", revision.to_owned()), ("vcs.time", time)]);
    }
    stamps.push(("vcs.modified", is_modified.to_string()));
    provenance.stamps = stamps.into_iter().map(|(name, value)| (name.into(), value)).collect();
    Ok(())
}

/// The revision's own tag, or a pseudo-version that follows the last one. The module lies `within` the repository.
fn version(module: &str, within: &str, tags: &str, revision: &str, time: &str) -> String {
    let separator = if module.starts_with("gopkg.in/") { ".v" } else { "/v" };
    let major: Option<u64> = module.rsplit_once(separator).and_then(|it| it.1.parse().ok());
    let within =
        major.and_then(|major| within.strip_suffix(&format!("v{major}"))).unwrap_or(within).trim_end_matches('/');
    let prefix = if within.is_empty() { "v".into() } else { format!("{within}/v") };
    let read = |line: &str| {
        let (name, commits) = line.strip_prefix(&prefix)?.split_once(' ')?;
        let version = Version::parse(name).ok().filter(|it| major.map_or(it.major < 2, |major| it.major == major))?;
        Some((commits.contains(revision) && version.build.is_empty(), version))
    };
    let own = format!("{}-{revision:.12}", time.replace(|c: char| !c.is_ascii_digit(), ""));
    match tags.lines().filter_map(read).max() {
        Some((true, version)) => format!("v{version}"),
        Some((_, Version { major, minor, patch, pre, .. })) if pre.is_empty() => {
            format!("v{major}.{minor}.{}-0.{own}", patch + 1)
        }
        Some((_, Version { major, minor, patch, pre, .. })) => format!("v{major}.{minor}.{patch}-{pre}.0.{own}"),
        None => format!("v{}.0.0-{own}", major.unwrap_or(0)),
    }
}
