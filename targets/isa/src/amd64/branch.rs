//! The instructions that take a distance, whose size their user chooses.

use arrayvec::ArrayVec;

use super::CONDITIONS;

type Bytes = ArrayVec<u8, 10>;

/// What comes before the distance in the short form, if there is one, and in the long form.
pub struct Branch {
    short: Bytes,
    long: Bytes,
}

impl Branch {
    fn new(short: &[u8], long: &[u8]) -> Self {
        Self { short: short.iter().copied().collect(), long: long.iter().copied().collect() }
    }

    /// These have only a short form, so they jump to a long jump, which is otherwise jumped over.
    fn counted(opcode: &[u8]) -> Self {
        Self::new(opcode, &[opcode, &[2, 0xeb, 5, 0xe9]].concat())
    }

    pub fn named(mnemonic: &str) -> Option<Self> {
        Some(match mnemonic {
            "JMP" => Self::new(&[0xeb], &[0xe9]),
            "CALL" => Self::new(&[], &[0xe8]),
            "XBEGIN" => Self::new(&[], &[0xc7, 0xf8]),
            "LOOPNE" => Self::counted(&[0xe0]),
            "LOOPEQ" => Self::counted(&[0xe1]),
            "LOOP" => Self::counted(&[0xe2]),
            "JCXZQ" => Self::counted(&[0xe3]),
            "JCXZL" => Self::counted(&[0x67, 0xe3]),
            _ => {
                let name = mnemonic.strip_prefix('J')?;
                let usual = CONDITIONS.iter().position(|it| it.0 == name);
                Self::on(usual.or_else(|| CONDITIONS.iter().position(|it| it.1 == name || it.2.contains(&name)))?)
            }
        })
    }

    /// The jump on one of the [`CONDITIONS`].
    pub fn on(condition: usize) -> Self {
        Self::new(&[0x70 + condition as u8], &[0x0f, 0x80 + condition as u8])
    }

    /// Of the short form, if there is one.
    pub fn reach(&self) -> Option<std::ops::RangeInclusive<i64>> {
        let end = self.short.len() as i64 + 1;
        (end > 1).then_some(end - 128..=end + 127)
    }

    /// `distance` counts from the instruction's start. Without one, the linker fills in the last four bytes.
    pub fn bytes(self, is_short: bool, distance: Option<i64>) -> impl Iterator<Item = u8> {
        let (opcode, size) = if is_short { (self.short, 1) } else { (self.long, 4) };
        let rest = distance.map_or(0, |distance| distance - (opcode.len() + size) as i64);
        opcode.into_iter().chain(rest.to_le_bytes().into_iter().take(size))
    }
}
