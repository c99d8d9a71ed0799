//! What a package runs at start-up, in which order, and under which names.

use ingot_abi::layout::InitTask;
use ingot_abi::names;
use ingot_ssa::{Data, DataRelocKind, Section, Symbol};
use ingot_syntax::{DeclKind, Expr, NodeId, Stmt, UnaryOp, Ustr};
use ingot_types::{Builtin, CallKind, DeclKey, init_order};
use rustc_hash::FxHashMap;

use super::{Lifetime, Writer, initializers};
use crate::model::{Context, path_prefix};
use crate::source::{Source, View};
use crate::{Instance, Program, root_of};

#[derive(PartialEq, Eq)]
pub struct Initialization {
    task: Data,
    /// `pkg.init`
    shared_name: String,
    /// For each initializer, how many function literals those before it have.
    earlier_literals: FxHashMap<Symbol, usize>,
}

impl Initialization {
    /// `decls` are the package's declarations in source order.
    pub fn of(program: &dyn Program, package: Ustr, decls: &[DeclKey], imports: &[Ustr]) -> Self {
        let cx = Context::new(program);
        let mut by_value = FxHashMap::default();
        for &decl in decls.iter().filter(|decl| decl.kind == DeclKind::Var) {
            by_value.extend(initializers(&cx, decl).into_iter().map(|found| ((decl, found.value), found)));
        }
        let (mut functions, mut earlier_literals, mut literal_count) = (Vec::new(), FxHashMap::default(), 0);
        for step in init_order(program, decls) {
            let Some(initializer) = by_value.remove(&(step.decl, step.value)) else { continue };
            functions.extend(initializer.runs.then_some(initializer.symbol));
            earlier_literals.insert(initializer.symbol, literal_count);
            literal_count += initializer.literal_count;
        }
        let inits = decls.iter().filter(|decl| decl.kind == DeclKind::Func && decl.name == "init");
        let instances = inits.map(|&decl| Instance::new(decl, &[])).filter(|&init| !is_empty_function(&cx, init));
        functions.extend(instances.map(|init| cx.callee(init).symbol));
        let task = write_task(&cx, package, imports, &functions);
        Self { task, shared_name: format!("{}.init", path_prefix(package)), earlier_literals }
    }

    /// The record through which the runtime runs the initializers and `init` functions, after those of the imports.
    pub fn task(&self) -> &Data {
        &self.task
    }

    /// All that the [names](Self::runtime_name) of an initializer's functions depend on.
    #[doc(hidden)]
    pub fn earlier_literals(&self, initializer: Symbol) -> Option<usize> {
        self.earlier_literals.get(&initializer).copied()
    }

    /// The name that programs see for an initializer, or for a function in one. To gc all initializers are one
    /// function, `pkg.init`, whose literals are numbered through the package.
    pub fn runtime_name(&self, function: Symbol) -> Option<Ustr> {
        let root = root_of(function);
        let earlier = self.earlier_literals.get(&root)?;
        let Some(rest) = function.name()[root.name().len()..].strip_prefix(".func") else {
            return Some(self.shared_name.as_str().into());
        };
        let inner = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let number: usize = rest[..rest.len() - inner.len()].parse().ok()?;
        Some(format!("{}.func{}{inner}", self.shared_name, earlier + number).as_str().into())
    }
}

/// [`Initialization::task`] alone.
pub fn init_task(program: &dyn Program, package: Ustr, decls: &[DeclKey], imports: &[Ustr]) -> Data {
    Initialization::of(program, package, decls, imports).task
}

fn task_symbol(package: Ustr) -> Symbol {
    Symbol::variable(&names::init_task(&path_prefix(package)))
}

fn write_task(cx: &Context, package: Ustr, imports: &[Ustr], functions: &[Symbol]) -> Data {
    let mut w = Writer::new(task_symbol(package), cx);
    w.data.section = Section::Scalars;
    for &import in imports {
        w.push_reloc(DataRelocKind::InitOrder, task_symbol(import), 0);
    }
    w.push_record(InitTask::BYTES);
    w.set(InitTask::COUNT, functions.len() as u64);
    for &code in functions {
        w.push_address(code);
    }
    w.finish()
}

fn is_empty_function(cx: &Context, function: Instance) -> bool {
    let Ok(source) = Source::load(cx.program, function) else { return false };
    let view = source.view(cx);
    view.tree.func().and_then(|func| func.body).is_some_and(|body| view.does_nothing(body))
}

/// The initial values that are evaluated before any code that could change a variable, each with its declaration.
/// These may copy the static values of others.
pub fn early_initials(program: &dyn Program, decls: &[DeclKey]) -> Vec<(DeclKey, NodeId)> {
    let cx = Context::new(program);
    let is_harmless = |&(decl, value): &(DeclKey, NodeId)| {
        Source::load(program, Instance::new(decl, &[])).is_ok_and(|source| {
            let view = source.view(&cx);
            !view.may_write(value) || view.is_static(value, Lifetime::Start)
        })
    };
    init_order(program, decls).into_iter().map(|step| (step.decl, step.value)).take_while(is_harmless).collect()
}

impl View<'_> {
    fn may_write(&self, expression: NodeId) -> bool {
        self.any_part(expression, &mut |part| match self.tree.expr(part) {
            Expr::Call { callee, .. } => matches!(
                self.checked.call_kind(self.tree.unparen(callee)),
                CallKind::Call | CallKind::Builtin(Builtin::Append | Builtin::Copy)
            ),
            Expr::Unary { op, .. } => op == UnaryOp::Receive,
            _ => false,
        })
    }

    fn does_nothing(&self, stmt: NodeId) -> bool {
        let truth = |cond| self.checked.constant(cond).and_then(|constant| constant.as_bool());
        match self.tree.stmt(stmt) {
            Stmt::Empty => true,
            Stmt::Block { stmts, .. } => self.tree[stmts].iter().all(|&stmt| self.does_nothing(stmt)),
            Stmt::If { init: None, cond, then, otherwise } => match truth(cond) {
                Some(true) => self.does_nothing(then),
                Some(false) => otherwise.is_none_or(|otherwise| self.does_nothing(otherwise)),
                None => false,
            },
            Stmt::For { init: None, cond: Some(cond), .. } => truth(cond) == Some(false),
            _ => false,
        }
    }
}
