//! What code owes the race detector.

/// It brings the detector's library into a program.
pub const PACKAGE: &str = "runtime/race";

/// Takes the function's own return address.
pub const ENTER: &str = "runtime.racefuncenter";
pub const EXIT: &str = "runtime.racefuncexit";
/// For a read and for a write. They take an address.
pub const ACCESS: [&str; 2] = ["runtime.raceread", "runtime.racewrite"];
/// These also take a size.
pub const RANGE_ACCESS: [&str; 2] = ["runtime.racereadrange", "runtime.racewriterange"];

/// Whether the detector must not see a package's own accesses. Those outside the runtime tell it what they mean.
pub fn is_exempt(path: &str) -> bool {
    crate::runtime::is_runtime_package(path) || matches!(path, PACKAGE | "sync" | "sync/atomic" | "internal/sync")
}
