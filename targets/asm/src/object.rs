//! Puts a file's code and data together as an object, with lines in place of statement numbers.

use std::path::Path;

use ingot_abi::object::{WRAPPER_ID, flag as symbol_flag, function_flag, kind};
use ingot_isa::{Scope, Symbol};
use ingot_link::described::{self, Definition, Relocation};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::code::{self, Code};
use crate::syntax::{File, Function, Variable};
use crate::text::{Text, flag};

/// What the runtime takes for arguments of a size that nobody has stated.
const UNKNOWN_ARGS_SIZE: u32 = 1 << 31;
const ARGS_MAP: usize = 0;
const ARGS_INFO: usize = 5;

/// `codes` has the code of each function, and none has an error. `header` is the first line of the release's objects.
/// `reported` gives the name that tracebacks show for a file.
pub fn object(
    file: &File,
    codes: &[&Code],
    header: &str,
    reported: &dyn Fn(&Path) -> String,
) -> Result<Vec<u8>, ingot_link::Error> {
    let mut paths: FxHashMap<&str, String> = FxHashMap::default();
    for origin in file.functions.iter().flat_map(|function| &function.origins) {
        paths.entry(origin.reported.0.as_str()).or_insert_with(|| reported(origin.reported.0.as_str().as_ref()));
    }
    let functions = file.functions.iter().zip(codes).map(|(it, code)| function(it, code, &file.prefix, &paths));
    let mut definitions: Vec<Definition> = functions.chain(file.variables.iter().map(variable)).collect();
    let mut seen = FxHashSet::default();
    for (symbol, bytes) in codes.iter().flat_map(|code| &code.constants).filter(|it| seen.insert(it.0)) {
        let size = bytes.len() as u32;
        definitions.push(Definition {
            name: symbol.in_object(),
            kind: kind::READ_ONLY,
            flags: symbol_flag::LOCAL,
            size,
            align: size,
            bytes,
            relocations: Vec::new(),
            function: None,
        });
    }
    described::object(header, &definitions)
}

fn relocations(all: &[code::Relocation]) -> Vec<Relocation<'static>> {
    let convert = |&code::Relocation { offset, size, kind, addend, target }: &code::Relocation| Relocation {
        offset,
        size,
        kind,
        addend,
        target: target.map(Symbol::in_object),
    };
    all.iter().map(convert).collect()
}

fn function<'a>(
    Function { text, origins }: &Function,
    code: &'a Code,
    prefix: &str,
    paths: &'a FxHashMap<&str, String>,
) -> Definition<'a> {
    let place = |row: &code::Row| {
        let (path, line) = origins[row.statement].reported;
        (row.offset, paths[path.as_str()].as_str(), line)
    };
    let when = |holds: bool, flag: u8| if holds { flag } else { 0 };
    let tables = described::Function {
        args_size: text.args_size.unwrap_or(UNKNOWN_ARGS_SIZE),
        frame_size: code.frame_size as u32,
        id: function_id(text),
        flags: function_flag::ASSEMBLY
            | when(text.has(flag::TOP_FRAME), function_flag::TOP_FRAME)
            | when(code.writes_sp, function_flag::WRITES_SP),
        start_line: origins[0].reported.1,
        frame_depth: &code.frame_depth,
        places: code.rows.iter().map(place).collect(),
        pcdata: &code.pcdata,
        funcdata: funcdata(text, code, prefix).into_iter().map(|symbol| symbol.map(Symbol::in_object)).collect(),
    };
    Definition {
        name: text.symbol.in_object(),
        kind: kind::TEXT,
        flags: symbol_flag::when([
            (text.has(flag::DUPLICATE_OK), symbol_flag::DUPLICATE_OK),
            (text.has(flag::REFLECT_METHOD), symbol_flag::REFLECT_METHOD),
            (text.has(flag::ABI_WRAPPER), symbol_flag::ABI_WRAPPER),
            (code.is_leaf, symbol_flag::LEAF),
            (code.is_nosplit, symbol_flag::NO_SPLIT),
        ]),
        size: code.bytes.len() as u32,
        align: code.align,
        bytes: &code.bytes,
        relocations: relocations(&code.relocations),
        function: Some(tables),
    }
}

fn function_id(text: &Text) -> u8 {
    if text.has(flag::WRAPPER | flag::ABI_WRAPPER) {
        return WRAPPER_ID;
    }
    ingot_abi::runtime::function_id(&text.symbol.name).unwrap_or(0)
}

/// A function of the package itself borrows what the compiler says of the arguments in its declaration.
fn funcdata(text: &Text, code: &Code, prefix: &str) -> Vec<Option<Symbol>> {
    let mut all = code.funcdata.clone();
    let is_own = text.symbol.name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with('.'));
    // The dynamic linker calls the one that is left out, and it has no declaration.
    if is_own && text.symbol.scope == Scope::Stack && text.symbol.name != "runtime.addmoduledata" {
        all.resize(all.len().max(ARGS_INFO + 1), None);
        all[ARGS_MAP].get_or_insert(text.derived(".args_stackmap"));
        all[ARGS_INFO].get_or_insert(text.derived(".arginfo0"));
    }
    all
}

fn variable(variable: &Variable) -> Definition<'_> {
    let (has, is_blank) = (|flag: i64| variable.flags & flag != 0, variable.bytes.is_empty());
    let kind = match () {
        () if has(flag::READ_ONLY) => kind::READ_ONLY,
        () if has(flag::NO_POINTERS) && is_blank => kind::SCALAR_BSS,
        () if has(flag::NO_POINTERS) => kind::SCALAR_DATA,
        () if has(flag::THREAD_LOCAL) => kind::THREAD_LOCAL,
        () if is_blank => kind::BSS,
        () => kind::DATA,
    };
    Definition {
        name: variable.symbol.in_object(),
        kind,
        flags: symbol_flag::when([(has(flag::DUPLICATE_OK), symbol_flag::DUPLICATE_OK)]),
        size: variable.size,
        align: 0,
        bytes: &variable.bytes,
        relocations: relocations(&variable.relocations),
        function: None,
    }
}
