//! What `ingot serve --status` says of each package that a build has compiled.

use ingot_queries::facts::{Aspect, Fact};
use ingot_types::DeclKey;

use crate::entry::Entry;
use crate::review::Review;

pub(super) const LACK_OF_MEMORY: &str = "compiled into the disk cache, for lack of memory";

/// The functions that were compiled anew, and why.
pub(super) fn explain(old: &Entry, review: &Review, mut functions: Vec<&str>) -> String {
    const MOST_NAMES: usize = 5;
    if old.version.is_none() {
        return format!("all {} functions, because the server had not compiled it", functions.len());
    }
    functions.sort_unstable();
    let what = match functions.len() {
        0 => "no function".into(),
        1..=MOST_NAMES => functions.join(", "),
        count => format!("{count} functions"),
    };
    let mut files = review.sources.iter().flat_map(|sources| &sources.files);
    let edited = files.find(|new| !old.files.iter().any(|old| old.content == new.content));
    let name = |decl: DeclKey| {
        format!("{}.{}{}", decl.package, decl.receiver.map(|it| format!("{it}.")).unwrap_or_default(), decl.name)
    };
    let why = match (edited.and_then(|file| file.path.file_name()), review.cause) {
        (Some(file), _) => format!("{} changed", file.display()),
        (_, Some((_, Some(Fact::Of(Aspect::Text | Aspect::InlineBody, decl))))) => {
            format!("the body of {} changed", name(decl))
        }
        (_, Some((_, Some(Fact::Of(Aspect::Summary | Aspect::Flow | Aspect::Component, decl))))) => {
            format!("what escapes in {} changed", name(decl))
        }
        (_, Some((_, Some(Fact::Of(Aspect::Placement, decl))))) => format!("the lines of {} changed", name(decl)),
        (_, Some((package, _))) => format!("what it can see of {package} changed"),
        (None, None) => "its files or its imports changed".into(),
    };
    format!("{what}, because {why}")
}
