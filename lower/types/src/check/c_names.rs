//! `C.name`, which stands for one of the declarations that cgo has added to the package.

use ingot_abi::cgo;
use ingot_syntax::NodeId;

use super::{Checker, Entity, Mode, Operand};
use crate::*;

impl Checker<'_> {
    /// The meaning of a C variable is its pointer, and that of a macro its function. Lowering knows them by name.
    pub(super) fn c_name(&mut self, node: NodeId, name_node: NodeId) -> Operand {
        let name = self.name(name_node);
        let mut prefixes = [cgo::TYPE, cgo::VARIABLE, cgo::MACRO].into_iter().chain(cgo::CONSTANTS);
        let found = prefixes.find_map(|prefix| self.generated(prefix, &name)).or_else(|| {
            let uses = self.c_uses.get_or_init(|| c_uses(self.tree));
            match uses[uses.binary_search_by_key(&node, |it| it.0).ok()?].2 {
                CUse::Plain => self.generated(cgo::FUNCTION_ADDRESS, &name),
                CUse::Call(_) => self.generated(cgo::FUNCTION, cgo::declared_name(&name)),
                CUse::CallWithErrno(_) => self.generated(cgo::FUNCTION_WITH_ERRNO, &name),
            }
        });
        let Some((prefix, object)) = found else { return self.invalid(name_node, format!("undefined: C.{name}")) };
        self.mention(object);
        let entity = self.object_entity(object);
        let value_type = match (prefix, &entity) {
            (cgo::MACRO, Entity::Func(_, signature)) => signature.as_func().and_then(|it| it.results.first().copied()),
            (cgo::FUNCTION_ADDRESS, &Entity::Global(_, ty)) => Some(ty),
            _ => None,
        };
        let operand = self.entity_operand(node, entity);
        match (value_type, operand.ty.as_pointer()) {
            (Some(ty), _) => Operand::value(ty, node),
            (_, Some(ty)) if prefix == cgo::VARIABLE => Operand::new(Mode::Variable, ty, node),
            _ => operand,
        }
    }

    fn generated(&self, prefix: &'static str, name: &str) -> Option<(&'static str, Object)> {
        let name = [prefix, name].concat().as_str().into();
        Some((prefix, Object { decl: self.types.env.lookup(self.decl.package, name)?, name }))
    }
}
