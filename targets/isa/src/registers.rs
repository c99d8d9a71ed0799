//! The names of a family's registers.

use crate::Register;

pub struct Registers {
    /// Registers that are a prefix and a number: the prefix, their class, and how many there are.
    pub(crate) banks: &'static [(&'static str, char, u16)],
    /// Those with names of their own. The first for a register is how it is printed.
    pub(crate) names: &'static [(&'static str, Register)],
    /// Further names for all registers of a class, in order.
    pub(crate) aliases: &'static [(char, &'static str)],
    /// Names in a bank that are refused, so that nobody overwrites the goroutine's register by mistake.
    pub(crate) reserved: &'static [&'static str],
}

impl Registers {
    pub fn named(&self, name: &str) -> Option<Register> {
        let in_bank = |&(prefix, class, count): &(&str, char, u16)| {
            let digits = name.strip_prefix(prefix).filter(|digits| *digits == "0" || !digits.starts_with('0'))?;
            Some(Register { class, number: digits.parse().ok().filter(|&number| number < count)? })
        };
        let numbered = self.banks.iter().find_map(in_bank).filter(|_| !self.reserved.contains(&name));
        let aliased = |&(class, all): &(char, &str)| {
            Some(Register { class, number: all.split_whitespace().position(|alias| alias == name)? as u16 })
        };
        let named = || self.names.iter().find(|entry| entry.0 == name).map(|entry| entry.1);
        numbered.or_else(named).or_else(|| self.aliases.iter().find_map(aliased))
    }

    pub fn name(&self, register: Register) -> String {
        if let Some((name, _)) = self.names.iter().find(|entry| entry.1 == register) {
            return (*name).to_owned();
        }
        let numbered = self
            .banks
            .iter()
            .find(|bank| bank.1 == register.class)
            .map(|bank| format!("{}{}", bank.0, register.number));
        let aliases = self.aliases.iter().find(|all| all.0 == register.class);
        numbered.or_else(|| Some(aliases?.1.split_whitespace().nth(register.number.into())?.into())).unwrap_or_default()
    }
}
