//! Notes which variable holds each value, for listings that name registers.

use ingot_ssa::{RuleName, ValueId};
use ingot_types::{LocalId, Type, TypeKind};

use super::Body;
use crate::emit::Var;

impl Body<'_> {
    /// Call it just before the variable's SSA variables are made, if it has any.
    pub(super) fn name_scalars(&mut self, local: LocalId, scalars: &[ValueId]) {
        let (name, mut names) = (self.s.view.checked.local(local).name, Vec::new());
        if matches!(name.as_str(), "" | "_") {
            return;
        }
        self.spell_scalars(self.s.view.local_type(local), name.to_string(), &mut names);
        for ((var, &value), name) in (self.b.next_var().0..).zip(scalars).zip(names) {
            let name = RuleName::of_variable(&name);
            self.b.func.fired.push((value, name));
            self.b.var_names.extend(self.s.usage.var(local).reassigned.then_some((Var(var), name)));
        }
    }

    /// For a variable in memory, which inlining may yet bring into registers.
    pub(super) fn name_stored_scalars(&mut self, local: LocalId, address: ValueId) {
        let (ty, mut names) = (self.s.view.local_type(local), Vec::new());
        let Some(parts) = &self.cx.repr(ty).param.parts else { return };
        self.spell_scalars(ty, self.s.view.checked.local(local).name.to_string(), &mut names);
        let named = parts.iter().zip(names).map(|(part, name)| RuleName::of_stored_variable(&name, part.offset as u16));
        self.b.func.fired.extend(named.map(|name| (address, name)));
    }

    fn spell_scalars(&self, ty: Type, whole: String, names: &mut Vec<String>) {
        let of = |part: &str| format!("{part}({whole})");
        match *self.cx.kind(ty) {
            _ if self.cx.size(ty) == 0 => {}
            TypeKind::Struct(ref fields) => {
                fields.iter().for_each(|it| self.spell_scalars(it.ty, format!("{whole}.{}", it.name.name), names));
            }
            TypeKind::Array(_, elem) => self.spell_scalars(elem, format!("{whole}[0]"), names),
            TypeKind::Basic(basic) if basic.is_string() => names.extend([whole.clone(), of("len")]),
            TypeKind::Basic(basic) if basic.is_complex() => names.extend([of("real"), of("imag")]),
            TypeKind::Slice(_) => names.extend([whole.clone(), of("len"), of("cap")]),
            TypeKind::Interface(_) => names.extend([format!("{whole}.(type)"), whole]),
            _ => names.push(whole),
        }
    }
}
