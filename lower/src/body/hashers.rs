//! The runtime's functions for maps with one kind of key need not ask a descriptor how to hash it.

use ingot_abi::{Runtime, runtime};
use ingot_ssa::{Likely, Symbol, Ty, ValueId};
use ingot_syntax::NodeId;
use ingot_types::Meaning;

use super::Body;
use crate::emit::Emit;

impl Body<'_> {
    /// The function that `callee` is sure to be, if it is the hasher in a map's descriptor.
    pub(super) fn known_hasher(&self, callee: NodeId) -> Option<Runtime> {
        let (decl, meaning) = (self.s.view.instance.decl, self.s.view.checked.meaning(callee));
        let is_hasher = matches!(meaning, Meaning::Member(field) if field.name.name == runtime::HASHER);
        (is_hasher && decl.package == runtime::MAPS).then(|| runtime::hasher_in(&decl.name))?
    }

    /// The call `node` of a hasher, whose arguments are a key's address and a seed.
    pub(super) fn hash_key(&mut self, node: NodeId, hasher: Runtime, args: &[NodeId]) -> ValueId {
        self.hoist_children(node);
        let [address, seed] = [args[0], args[1]].map(|arg| self.expr(arg).scalar());
        self.at(node);
        let call = |this: &mut Self| this.b.runtime(hasher, &[address, seed])[0];
        let hash = &self.cx.program.release().word_hash;
        if hasher == Runtime::HashString || hash.package != runtime::PACKAGE || !self.cx.program.hashes_words() {
            return call(self);
        }
        let flag = self.b.address(Symbol::variable(runtime::HASHES_WITH_AES));
        let has_aes = self.b.load(Ty::Bool, flag, 0);
        let in_line = |this: &mut Self| {
            let key = this.b.load(if hasher == Runtime::Hash32 { Ty::I32 } else { Ty::I64 }, address, 0);
            this.b.hash_word(key, seed, hash.keys)
        };
        self.choose_one(has_aes, Likely::First, in_line, call)
    }
}
