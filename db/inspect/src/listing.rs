//! A function's instructions with their lines, from either compiler, as clients get them.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use ingot_check::Platform;
use ingot_toolchain::{Diagnostic, Result};
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize};

use crate::marks::{Hidden, Inlined, Loop, Mark, Note, Remark, Rule};
use crate::reading::with_short_paths;

/// Whose code a result is about.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Compiler {
    Ingot,
    Gc,
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Ingot { "ingot" } else { "gc" })
    }
}

/// One function, closure, instance or initializer. It serializes as `ingot asm --json` prints it.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Listing {
    pub name: String,
    pub file: PathBuf,
    pub target: Platform,
    pub compiler: Compiler,
    /// The errors are never empty.
    pub body: Result<Body, Vec<Diagnostic>>,
    /// The whole file as it was compiled.
    pub source: Arc<[u8]>,
}

#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Body {
    /// Before relocation.
    pub code: Vec<u8>,
    pub instructions: Vec<Instruction>,
    /// In bytes, with the saved registers.
    pub frame: u32,
    /// In order of line. Empty unless reasons were asked for.
    pub marks: Vec<Mark>,
    pub(crate) hidden: Hidden,
}

#[derive(Clone, PartialEq, Eq, Debug, Default, Serialize)]
pub struct Instruction {
    pub offset: u32,
    pub size: u32,
    /// 0 for code of gc's that stands on no line of the file.
    pub line: u32,
    pub text: String,
    /// The offset that it may jump to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jump: Option<u32>,
    /// The callees that it was inlined from, outermost first. gc names only the innermost.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inlined: Vec<Inlined>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rule>,
}

impl Serialize for Listing {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("name", &self.name)?;
        object.serialize_entry("file", &self.file.to_string_lossy())?;
        object.serialize_entry("target", &format_args!("{}", self.target))?;
        object.serialize_entry("compiler", &self.compiler)?;
        match &self.body {
            Ok(body) => {
                object.serialize_entry("code", &hex(&body.code))?;
                object.serialize_entry("instructions", &body.instructions)?;
            }
            Err(errors) => object.serialize_entry("error", &errors[0].message)?,
        }
        object.end()
    }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

impl Instruction {
    /// Whether it is one of gc's notes to the linker, which take no room.
    pub fn is_bookkeeping(&self) -> bool {
        self.size == 0
            && (self.text == "NOP" || ["PCDATA ", "FUNCDATA ", "NOP "].iter().any(|it| self.text.starts_with(it)))
    }

    /// Such as `bits.Len at bits.go:12`, for the innermost inlined callee, with those around it.
    #[doc(hidden)]
    pub fn origin(&self) -> Option<String> {
        let short = |inlined: &Inlined| {
            let path_end = inlined.function.split('[').next().and_then(|name| name.rfind('/'));
            with_short_paths(&inlined.function[path_end.map_or(0, |slash| slash + 1)..]).into_owned()
        };
        let (Inlined { file, line, .. }, names) = (self.inlined.last()?, self.inlined.iter().map(short));
        let name = file.file_name().unwrap_or_default().display();
        Some(format!("{} at {name}:{line}", names.collect::<Vec<_>>().join(" > ")))
    }

    /// Its mnemonic and all but the last of its operands, then `last`.
    fn ending_with(&self, last: &str) -> String {
        format!("{} {last}", self.text.rsplit_once(' ').map_or(self.text.as_str(), |(start, _)| start))
    }
}

/// Names for the offsets that a function jumps to: `L1`, `L2` and so on, in order.
pub struct Labels(Vec<u32>);

impl Labels {
    pub(crate) fn name(&self, offset: u32) -> Option<String> {
        self.0.binary_search(&offset).ok().map(|index| format!("L{}", index + 1))
    }

    pub fn before(&self, instruction: &Instruction) -> Option<String> {
        self.name(instruction.offset).filter(|_| instruction.size > 0)
    }

    pub fn jumped_to(&self, instruction: &Instruction) -> Option<String> {
        self.name(instruction.jump?)
    }

    /// The instruction's text, with a label in place of the offset that it jumps to.
    pub fn text(&self, instruction: &Instruction) -> String {
        self.jumped_to(instruction).map_or_else(|| instruction.text.clone(), |label| instruction.ending_with(&label))
    }
}

impl Body {
    pub fn labels(&self) -> Labels {
        let mut offsets: Vec<u32> = self.instructions.iter().filter_map(|instruction| instruction.jump).collect();
        offsets.sort_unstable();
        offsets.dedup();
        Labels(offsets)
    }

    pub fn bytes(&self, instruction: &Instruction) -> &[u8] {
        self.code
            .get(instruction.offset as usize..)
            .and_then(|rest| rest.get(..instruction.size as usize))
            .unwrap_or(&[])
    }

    /// Some of its instructions in columns: offset, bytes, label if the function has any, and text.
    pub fn rows<'a>(&self, instructions: impl IntoIterator<Item = &'a Instruction>) -> Vec<String> {
        let width = self.instructions.iter().map(|instruction| 2 * instruction.size as usize).max().unwrap_or_default();
        let labels = self.labels();
        let label_width = labels.0.len().checked_ilog10().map_or(0, |digits| digits as usize + 4);
        let row = |it: &Instruction| {
            let label = labels.before(it).map(|label| label + ":").unwrap_or_default();
            format!("{:04x}  {:width$}  {label:label_width$}{}", it.offset, hex(self.bytes(it)), labels.text(it))
        };
        instructions.into_iter().map(row).collect()
    }
}

impl Body {
    /// The objects that move to the heap, and the parameters that leak. Empty unless reasons were asked for.
    pub fn escapes(&self) -> &[Mark] {
        &self.hidden.escapes
    }

    /// The innermost loops, in order of line. Empty unless reasons were asked of ingot.
    pub fn loops(&self) -> &[Loop] {
        &self.hidden.loops
    }

    /// The nil checks and branches, in order of line. Empty unless reasons were asked for.
    pub fn remarks(&self) -> &[Remark] {
        &self.hidden.remarks
    }

    /// Such as `AX=sum, CX=k → x`: the variables that an instruction reads and makes. Only with ingot's reasons.
    pub fn names(&self, instruction: &Instruction) -> Option<&str> {
        Some(&*self.note(instruction)?.names).filter(|names| !names.is_empty())
    }

    pub(crate) fn note(&self, instruction: &Instruction) -> Option<&Note> {
        let notes = &self.hidden.notes;
        notes
            .binary_search_by_key(&instruction.offset, |it| it.offset)
            .ok()
            .filter(|_| instruction.size > 0)
            .map(|at| &notes[at])
    }

    /// Keeps the instructions and their names, and drops all that finds fault with them.
    #[doc(hidden)]
    pub fn drop_marks(&mut self) {
        self.marks.clear();
        self.hidden = Hidden { notes: std::mem::take(&mut self.hidden.notes), ..Hidden::default() };
    }
}

/// A symbol's name without what is in brackets: a receiver's type arguments, and a function's or a method's own.
pub(crate) fn without_arguments(name: &str) -> String {
    let mut depth = 0;
    let is_outside = |&letter: &char| {
        depth += i32::from(letter == '[') - i32::from(letter == ']');
        depth == 0 && letter != ']'
    };
    name.chars().filter(is_outside).collect()
}
