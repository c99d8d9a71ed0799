//! Why a function or a datum has no definition.

use ingot_toolchain::Failure;
use ingot_types::DeclKey;

use crate::fault::internal;

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Stop {
    /// This declaration, or something that it uses, has errors.
    Invalid(DeclKey),
    Failed(Failure),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<&Stop> for Stop {
    fn from(stop: &Stop) -> Self {
        stop.clone()
    }
}

impl From<ingot_lower::Error> for Stop {
    fn from(error: ingot_lower::Error) -> Self {
        match error {
            ingot_lower::Error::Invalid(decl) => Self::Invalid(decl),
            other => internal("lowering", &other).into(),
        }
    }
}

impl Stop {
    pub(super) fn undefined(symbol: ingot_ssa::Symbol) -> Self {
        ingot_lower::Error::Undefined(symbol.interned_name()).into()
    }
}
