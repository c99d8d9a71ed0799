//! A [`Program`] in memory, and everything that one of its packages defines.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use ingot_lower::*;
use ingot_ssa::{Aux, Data, Function, Intern, Marker, OnHeap, OpTable, Symbol, SymbolKind};
use ingot_syntax::{NodeId, Tree, Ustr};
use ingot_types::testing::MemoryEnv;
use ingot_types::{AliasReceiver, Checked, DeclKey, Env, FileScope, Header, HeaderKey, Type};

#[derive(Default)]
pub(crate) struct Memory {
    pub env: MemoryEnv,
    reprs: RefCell<HashMap<Type, Intern<Repr>>>,
    callees: RefCell<HashMap<Instance, Intern<Callee>>>,
}

/// What a package's object would hold, before optimization.
#[derive(Default)]
pub(crate) struct Lowered {
    pub functions: Vec<Function>,
    pub data: Vec<Data>,
}

impl Lowered {
    pub(crate) fn of(source: &str) -> Self {
        let program = Memory { env: MemoryEnv::with_package("main", source), ..Memory::default() };
        assert_eq!(program.env.errors("main"), []);
        program.lower("main")
    }

    pub(crate) fn function(&self, name: &str) -> &Function {
        self.functions.iter().find(|func| func.symbol.name() == name).unwrap_or_else(|| panic!("no function {name}"))
    }

    pub(crate) fn datum(&self, name: &str) -> &Data {
        self.data.iter().find(|data| data.symbol.name() == name).unwrap_or_else(|| panic!("no datum {name}"))
    }
}

impl Memory {
    /// Verifies each function, and that no two definitions share a name.
    pub(crate) fn lower(&self, path: &str) -> Lowered {
        let decls = self.env.decls(path);
        let mut pending: Vec<_> = decls.iter().flat_map(|&decl| declared_symbols(self, decl)).collect();
        let (mut seen, mut lowered) = (HashMap::new(), Lowered::default());
        lowered.data.push(init_task(self, path.into(), &decls, &[]));
        while let Some(symbol) = pending.pop().map(root_of) {
            let is_ours = [Definer::AnyObject, Definer::Package(path.into())].contains(&definer(self, symbol));
            if !is_ours || symbol.content().is_some() {
                continue;
            }
            if let Some(earlier) = seen.insert((symbol.name(), symbol.kind()), symbol) {
                assert!(earlier == symbol || symbol.name().ends_with("·f"), "two things are called {symbol}");
            } else if matches!(symbol.kind(), SymbolKind::Func(_)) {
                for mut func in lower_function(self, symbol).unwrap_or_else(|error| panic!("{symbol}: {error}")) {
                    ingot_ssa::remove_unreachable(&mut func);
                    ingot_ssa::eliminate_copies(&mut func);
                    ingot_ssa::remove_dead_code(&mut func, OpTable::GENERIC);
                    ingot_ssa::compact(&mut func);
                    if let Err(error) = ingot_ssa::verify(&func, OpTable::GENERIC) {
                        panic!("{error}\n{}", ingot_ssa::print(&func, OpTable::GENERIC));
                    }
                    pending.extend(references(&func));
                    lowered.functions.push(func);
                }
            } else {
                let data = define_data(self, symbol).unwrap_or_else(|error| panic!("{symbol}: {error}"));
                pending.extend(data.relocs.iter().map(|reloc| reloc.target).chain(data.go_type));
                lowered.data.push(data);
            }
        }
        lowered
    }
}

pub(crate) fn references(func: &Function) -> Vec<Symbol> {
    let in_values = func.values.iter().filter_map(|value| match value.aux {
        Aux::Symbol(symbol) => Some(symbol),
        Aux::Call(call) => call.callee,
        Aux::Layout(layout) => layout.descriptor,
        Aux::Allocation(allocation) => match allocation.on_heap {
            OnHeap::New(symbol) | OnHeap::Array { elem: symbol, .. } | OnHeap::Boxed(symbol) => Some(symbol),
            OnHeap::Scratch { .. } => None,
        },
        Aux::None | Aux::Slot(_) => None,
    });
    let in_markers = func.markers.iter().filter_map(|marker| match *marker {
        Marker::UsesInInterface(symbol) | Marker::CallsMethod { interface: symbol, .. } => Some(symbol),
        Marker::CallsNamed(_) | Marker::CallsByReflection => None,
    });
    in_values.chain(in_markers).collect()
}

macro_rules! forward {
    ($(fn $name:ident($($param:ident: $ty:ty),*) -> $result:ty;)*) => {
        $(fn $name(&self, $($param: $ty),*) -> $result { self.env.$name($($param),*) })*
    };
}

impl Env for Memory {
    forward! {
        fn lookup(package: Ustr, name: Ustr) -> Option<DeclKey>;
        fn methods(package: Ustr, receiver: Ustr) -> Arc<[DeclKey]>;
        fn method(package: Ustr, receiver: Ustr, name: Ustr) -> Option<DeclKey>;
        fn receivers(package: Ustr) -> Arc<[Ustr]>;
        fn alias_receivers(package: Ustr) -> Arc<[AliasReceiver]>;
        fn file_scope(decl: DeclKey) -> Arc<FileScope>;
        fn tree(decl: DeclKey) -> Arc<Tree>;
        fn header(key: HeaderKey) -> Header;
        fn checked(decl: DeclKey) -> Arc<Checked>;
    }
}

impl Program for Memory {
    fn target(&self) -> Target {
        Target { integer_registers: 9, float_registers: 15, count_zeros: true, ..Target::BASELINE }
    }

    fn package(&self, path: Ustr) -> PackageFacts {
        PackageFacts { name: path.rsplit('/').next().unwrap_or_default().into(), built_by_gc: path == "runtime" }
    }

    fn linkname(&self, _: Ustr, _: Ustr) -> Option<Ustr> {
        None
    }

    fn assembly(&self, _: Ustr, _: Ustr) -> AssemblyUse {
        AssemblyUse::default()
    }

    fn embedded_files(&self, _: DeclKey, _: NodeId) -> Arc<[EmbeddedFile]> {
        Arc::default()
    }

    fn earlier_local_types(&self, decl: DeclKey) -> u32 {
        let earlier = self.env.decls(&decl.package).into_iter().take_while(|&earlier| earlier != decl);
        earlier.map(|earlier| count_local_types(&self.tree(earlier))).sum()
    }

    fn repr(&self, ty: Type) -> Intern<Repr> {
        let known = self.reprs.borrow().get(&ty).copied();
        let repr = known.unwrap_or_else(|| compute_repr(self, ty));
        *self.reprs.borrow_mut().entry(ty).or_insert(repr)
    }

    fn callee(&self, instance: Instance) -> Intern<Callee> {
        let known = self.callees.borrow().get(&instance).copied();
        let callee = known.unwrap_or_else(|| compute_callee(self, instance));
        *self.callees.borrow_mut().entry(instance).or_insert(callee)
    }
}
