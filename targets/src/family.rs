//! All that the rest of ingot knows of a `GOARCH`. A target's crate exports one, and `db` lists them.

use ingot_abi::Architecture;
use ingot_ssa::Features;

use crate::Target;

pub struct Family {
    pub arch: &'static str,
    /// The environment variable through which `go` picks a variant, if there is one.
    pub variable: Option<&'static str>,
    /// The processor as qemu calls it.
    pub processor: &'static str,
    /// Lowest first.
    pub variants: &'static [Variant],
}

pub struct Variant {
    /// The variable's value; empty if there is no variable.
    pub name: &'static str,
    pub back_end: &'static dyn Target,
    pub features: Features,
    /// The macros by which `go` tells assembly files of the variant.
    pub defines: &'static [&'static str],
    /// The value of qemu's `-cpu`, where its default processor lacks some of the instructions.
    pub emulated_cpu: Option<&'static str>,
}

impl Family {
    /// `variants` are the architecture's lowest ones. One that the table contradicts does not compile.
    pub const fn new(architecture: Architecture, variants: &'static [Variant]) -> Self {
        assert!(architecture.has_back_end);
        let mut level = 0;
        while level < variants.len() {
            assert!(variants[level].name.eq_ignore_ascii_case(architecture.variants[level]));
            assert!(variants[level].features.big_endian == architecture.big_endian);
            level += 1;
        }
        Self { arch: architecture.name, variable: architecture.variable, processor: architecture.processor, variants }
    }

    /// The program that runs this family's executables here, if they cannot run by themselves.
    pub fn emulator(&self) -> Option<String> {
        (self.processor != std::env::consts::ARCH).then(|| format!("qemu-{}", self.processor))
    }
}
