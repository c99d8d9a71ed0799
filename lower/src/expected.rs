//! Holds the source of a toolchain's runtime against what ingot expects of its release.

use ingot_abi::{WORD, names, runtime};
use ingot_ssa::Param;
use ingot_syntax::DeclKind;
use ingot_types::{DeclKey, Header, HeaderKey, HeaderPart, Object};

use crate::model::Context;
use crate::{Instance, Program};

/// Each way in which the runtime and its imports differ from [`Program::release`]. `renamed` finds what an import
/// declares under a symbol of the runtime's.
pub fn runtime_faults(program: &dyn Program, renamed: &dyn Fn(&str) -> Option<DeclKey>) -> Vec<String> {
    let (cx, release) = (Context::new(program), program.release());
    let own = |symbol: &str| program.lookup(runtime::PACKAGE.into(), symbol.strip_prefix(names::RUNTIME)?.into());
    let declared = |symbol: &str| own(symbol).or_else(|| renamed(symbol));
    let missing = |name: &str| format!("{name} is missing");
    let is_in_assembly = |name: &str| program.assembly(runtime::PACKAGE.into(), name.into()).defined.is_some();
    let absent = release.expected_symbols().filter(|name| declared(name).is_none() && !is_in_assembly(name));
    let mut faults: Vec<String> = absent.map(|name| missing(&name)).collect();
    for (name, prototype) in release.expected_functions() {
        let expected = prototype.argument_sizes();
        match declared(name).filter(|decl| decl.kind == DeclKind::Func).map(|decl| argument_sizes(&cx, decl)) {
            None => faults.push(missing(name)),
            Some([size, _]) if size != expected[0] => {
                faults.push(format!("{name} takes {size} bytes of arguments, not {}", expected[0]));
            }
            Some(sizes) if sizes != expected => faults.push(format!("{name} has other results")),
            Some(_) => {}
        }
    }
    for (name, expected) in release.expected_types() {
        match size_of_type(&cx, name) {
            None => faults.push(missing(name)),
            Some(size) if size != expected => faults.push(format!("{name} has {size} bytes, not {expected}")),
            Some(_) => {}
        }
    }
    faults.dedup();
    faults
}

/// As [`Prototype::argument_sizes`](ingot_abi::Prototype::argument_sizes).
fn argument_sizes(cx: &Context, function: DeclKey) -> [u64; 2] {
    let signature = cx.callee(Instance::plain(function)).call.signature;
    let after = |start: u64, params: &[Param]| {
        let add = |end: u64, param: &Param| end.next_multiple_of(param.layout.align.into()) + param.layout.size;
        params.iter().fold(start, add).next_multiple_of(WORD)
    };
    let params = after(0, &signature.params);
    [params, after(params, &signature.results)]
}

fn size_of_type(cx: &Context, qualified: &str) -> Option<u64> {
    let (package, name) = qualified.rsplit_once('.')?;
    let object = Object { decl: cx.program.lookup(package.into(), name.into())?, name: name.into() };
    match cx.program.header(HeaderKey { object, part: HeaderPart::Meaning }) {
        Header::Type { ty, .. } => Some(cx.size(ty)),
        _ => None,
    }
}
