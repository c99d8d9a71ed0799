//! The names by which Go code reaches C: those that `go tool cgo` declares, and those that ingot adds to them.

/// What a file imports in order to use C.
pub const IMPORT: &str = "C";
/// Lets the runtime share its threads with C.
pub const SUPPORT: &str = "runtime/cgo";
/// The file that holds the declarations.
pub const DECLARATIONS: &str = "_cgo_gotypes.go";

// Each of these is followed by the `name` of `C.name`.
pub const FUNCTION: &str = "_Cfunc_";
/// It also gives `errno`, as an `error`.
pub const FUNCTION_WITH_ERRNO: &str = "_C2func_";
/// An `unsafe.Pointer`.
pub const FUNCTION_ADDRESS: &str = "_Cfpvar_fp_";
/// A pointer to the variable.
pub const VARIABLE: &str = "_Cvar_";
/// A function that gives the macro's value.
pub const MACRO: &str = "_Cmacro_";
pub const CONSTANTS: [&str; 3] = ["_Ciconst_", "_Cfconst_", "_Csconst_"];
/// ingot's: an alias, since cgo does not declare every type.
pub const TYPE: &str = "_Calias_";
/// ingot's: a string with the numbers of the arguments that [`CHECK_POINTER`] must see, separated by spaces.
pub const CHECKED_ARGUMENTS: &str = "_Cchecked_";

/// Panics if its first argument leads to a Go pointer that is not pinned. The second says how far to look.
pub const CHECK_POINTER: &str = "_cgoCheckPointer";

/// Starts the names of the types that cgo declares, which messages show as `C.name`.
pub const DECLARED_TYPE: &str = "_Ctype_";

/// The name under which cgo declares a function. Its own `malloc` never gives nil.
pub fn declared_name(function: &str) -> &str {
    if function == "malloc" { "_CMalloc" } else { function }
}

/// The standard packages that use C if they can, and otherwise do the same in Go, each with the tag that says so.
pub const OPTIONAL_USERS: [(&str, &str); 2] = [("net", "netgo"), ("os/user", "osusergo")];
/// It loads code that gc has made for gc's runtime.
pub const OPEN_PLUGIN: &str = "plugin.open";

/// The thread-local word that holds `g` on amd64. Code for a shared library reads its offset from here.
pub const THREAD_G: &str = "runtime.tlsg";
/// The same on the other architectures, where the runtime's assembly defines it.
pub const THREAD_G_IN_ASSEMBLY: &str = "runtime.tls_g";
/// Booleans that the linker sets for `-buildmode=c-archive` and `c-shared`.
pub const IS_ARCHIVE: &str = "runtime.isarchive";
pub const IS_LIBRARY: &str = "runtime.islibrary";

/// Starts the runtime on a thread of its own, as a library is loaded.
pub fn library_entry(arch: &str) -> String {
    format!("{}_lib", crate::names::entry_point(arch, crate::LINUX))
}
