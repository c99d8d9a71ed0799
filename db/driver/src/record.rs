//! What an object read of other packages, and whether that still holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use ingot_queries::facts::{Aspect, Fact};
use ingot_queries::inputs::Db;
use ingot_queries::package::Package;
use ingot_queries::readings::Reading;
use ingot_toolchain::{Key, Result};
use ingot_types::DeclKey;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use ustr::Ustr;

/// By path, the key that each package had when it was last compiled. Its facts change only with that.
pub(crate) type Versions = FxHashMap<Ustr, Key>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Record(Vec<Witness>);

#[derive(Clone, Serialize, Deserialize)]
struct Witness {
    package: Ustr,
    version: Key,
    /// Facts with their digests, serialized, since most builds never look. `None` if any change may matter.
    facts: Option<Arc<[u8]>>,
}

/// Why an object is out of date although its own sources are not.
pub(crate) struct Change {
    pub package: Ustr,
    pub fact: Option<Fact>,
}

/// A record that holds for newer versions of some packages.
pub(crate) struct Renewed {
    pub record: Record,
    /// A declaration whose code is in the object, and whose lines have changed.
    pub moved: Option<DeclKey>,
}

fn serialized(facts: &[(Fact, Key)]) -> Arc<[u8]> {
    postcard::to_stdvec(facts).expect("facts always serialize").into()
}

impl Record {
    /// A package without a version is gc's, which every key covers.
    pub(crate) fn new(readings: BTreeMap<Ustr, Reading>, versions: &Versions) -> Self {
        let witness = |(package, reading): (Ustr, Reading)| {
            Some(Witness { package, version: *versions.get(&package)?, facts: reading.as_deref().map(serialized) })
        };
        Self(readings.into_iter().filter_map(witness).collect())
    }

    /// `None` if no package that it read has been compiled since. Only then does it ask the database nothing.
    pub(crate) fn review(&self, db: &dyn Db, reader: Package, versions: &Versions) -> Result<Option<Renewed>, Change> {
        let is_newer = |witness: &Witness| versions.get(&witness.package) != Some(&witness.version);
        if !self.0.iter().any(is_newer) {
            return Ok(None);
        }
        let mut renewed = Renewed { record: self.clone(), moved: None };
        for witness in renewed.record.0.iter_mut().filter(|witness| is_newer(witness)) {
            let whole = || Change { package: witness.package, fact: None };
            let version = *versions.get(&witness.package).ok_or_else(whole)?;
            let facts = witness.facts.as_ref().and_then(|bytes| postcard::from_bytes(bytes).ok());
            let mut facts: Vec<(Fact, Key)> = facts.ok_or_else(whole)?;
            let package = reader.sibling(db, witness.package);
            for (fact, digest) in &mut facts {
                let now = fact.digest(db, package);
                match *fact {
                    _ if std::mem::replace(digest, now) == now => {}
                    Fact::Of(Aspect::Placement, decl) => renewed.moved = renewed.moved.or(Some(decl)),
                    fact => return Err(Change { package: witness.package, fact: Some(fact) }),
                }
            }
            (witness.version, witness.facts) = (version, Some(serialized(&facts)));
        }
        Ok(Some(renewed))
    }
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.fact {
            Some(Fact::Of(Aspect::Text | Aspect::InlineBody, decl)) => write!(f, "the body of {} changed", name(decl)),
            Some(Fact::Of(Aspect::Summary, decl)) => write!(f, "what escapes in {} changed", name(decl)),
            Some(Fact::Of(Aspect::Placement, decl)) => write!(f, "{} moved", name(decl)),
            _ => write!(f, "what it can see of {} changed", self.package),
        }
    }
}

fn name(decl: DeclKey) -> String {
    let receiver = decl.receiver.map(|receiver| format!("{receiver}.")).unwrap_or_default();
    format!("{}.{receiver}{}", decl.package, decl.name)
}
