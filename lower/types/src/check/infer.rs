//! Infers type arguments by unification, as the language specification describes.
//!
//! The unknowns are fresh type parameters without a package, so a function that calls itself needs no special care.

use ingot_syntax::{NodeId, Ustr};

use super::generic::GenericFunc;
use super::operand::wider_untyped;
use super::{Checker, Mode, Operand};
use crate::*;

/// Equations such as `P = []P` would otherwise unfold for ever.
const MAX_DEPTH: u32 = 200;

#[derive(Clone, Copy, PartialEq)]
enum Match {
    Exact,
    /// A defined type may stand for its underlying type, at any depth.
    Loose,
    /// Loose at the top, and exact inside.
    Assignable,
}

struct Unknown {
    ty: Type,
    constraint: Type,
    /// The index of the unknown that holds the solution for all that are joined with this one.
    leader: usize,
    solution: Option<Type>,
}

struct Solver<'a, 'e> {
    types: &'a Types<'e>,
    unknowns: Vec<Unknown>,
    /// Before Go 1.21, interfaces unified like any other type.
    uses_methods: bool,
    depth: u32,
}

fn unknown_index(ty: Type) -> Option<usize> {
    ty.as_param().filter(|param| param.owner.package.is_empty()).map(|param| param.index as usize)
}

fn has_unknowns(ty: Type) -> bool {
    let mut found = unknown_index(ty).is_some();
    if ty.has_params() {
        ty.kind().for_each_part(|part| found = found || has_unknowns(part));
    }
    found
}

impl Checker<'_> {
    /// Infers the type arguments of `callee`, and instantiates the generic functions among `args`.
    pub(super) fn infer(
        &mut self,
        node: NodeId,
        callee: Option<&GenericFunc>,
        params: &[Type],
        args: &mut [Operand],
    ) -> Option<Vec<Type>> {
        let mut solver =
            Solver { types: &self.types, unknowns: Vec::new(), uses_methods: self.file.version >= 21, depth: 0 };
        let own = match callee {
            Some(func) => solver.add_unknowns(&self.params_of(&func.generic)?, &func.given),
            None => Vec::new(),
        };
        let mut equations = Vec::with_capacity(args.len());
        for (param, arg) in params.iter().zip(&*args) {
            let unknowns = match &arg.mode {
                Mode::GenericFunc(func) => solver.add_unknowns(&self.params_of(&func.generic)?, &func.given),
                _ => Vec::new(),
            };
            equations.push((param.substitute(&own), arg.ty.substitute(&unknowns)));
        }
        let mut solutions = match solver.solve(&equations) {
            Ok(solutions) => solutions.into_iter(),
            Err(_) if equations.iter().any(|&(param, arg)| param.has_invalid() || self.types.is_invalid(arg)) => {
                return None;
            }
            Err((position, message)) => {
                self.error(position.map_or(node, |position| args[position].node), message);
                return None;
            }
        };
        let own = solutions.by_ref().take(own.len()).collect();
        for arg in args {
            if let Mode::GenericFunc(func) = arg.mode.clone() {
                self.require_version(arg.node, 21, "inferring the type arguments of a function value");
                let type_args: Vec<Type> = solutions.by_ref().take(func.generic.count).collect();
                *arg = self.instantiate_func(arg.node, &func, &type_args);
            }
        }
        Some(own)
    }
}

/// The argument at fault, if there is one, and the message.
type Failure = (Option<usize>, String);

impl Solver<'_, '_> {
    /// Returns what stands for each parameter.
    fn add_unknowns(&mut self, params: &[(Type, Type)], given: &[Type]) -> Vec<Type> {
        let first = self.unknowns.len();
        let owner = TypeName { package: Ustr::default(), name: Ustr::default(), local: None };
        let fresh = |(index, (param, _)): (usize, &(Type, Type))| {
            let name = param.as_param().map(|param| param.name).unwrap_or_default();
            Type::new(TypeKind::Param(TypeParam { owner, index: (first + index) as u32, name }))
        };
        let mut stand_ins: Vec<Type> = params.iter().enumerate().map(fresh).collect();
        for (index, (_, constraint)) in params.iter().enumerate() {
            let (ty, constraint) = (stand_ins[index], constraint.substitute(&stand_ins));
            self.unknowns.push(Unknown { ty, constraint, leader: first + index, solution: given.get(index).copied() });
        }
        stand_ins[..given.len()].copy_from_slice(given);
        stand_ins
    }

    fn solution(&self, index: usize) -> Option<Type> {
        self.unknowns[self.unknowns[index].leader].solution
    }

    fn set(&mut self, index: usize, ty: Type) {
        let leader = self.unknowns[index].leader;
        self.unknowns[leader].solution = Some(ty);
    }

    fn apply(&self, ty: Type) -> Type {
        ty.replace_params(&|param, _| unknown_index(param).and_then(|index| self.solution(index)).unwrap_or(param))
    }

    /// Each equation pairs a parameter's type with its argument's.
    fn solve(&mut self, equations: &[(Type, Type)]) -> Result<Vec<Type>, Failure> {
        for (position, &(param, arg)) in equations.iter().enumerate().filter(|(_, (_, arg))| !arg.is_untyped()) {
            if (has_unknowns(param) || has_unknowns(arg)) && !self.unify(param, arg, Match::Assignable) {
                return Err((Some(position), format!("the type {arg} does not match {}", self.apply(param))));
            }
        }
        self.use_constraints()?;
        let mut kinds: Vec<Option<Type>> = vec![None; self.unknowns.len()];
        for (position, &(param, arg)) in equations.iter().enumerate() {
            let open = unknown_index(param).filter(|&index| self.solution(index).is_none());
            if let Some(index) = open.filter(|_| arg.is_untyped() && arg != Type::UNTYPED_NIL) {
                let known = kinds[index].unwrap_or(arg);
                let conflict = || (Some(position), format!("cannot infer {param} from both {known} and {arg}"));
                kinds[index] = Some(wider_untyped(known, arg).ok_or_else(conflict)?);
            }
        }
        for (index, kind) in kinds.into_iter().enumerate() {
            kind.into_iter().for_each(|kind| self.set(index, kind.defaulted()));
        }
        // Each round finishes the solutions that mention only finished ones; what is left is open or circular.
        let mut finished: Vec<Option<Type>> = vec![None; self.unknowns.len()];
        while let Some(open) = finished.iter().position(Option::is_none) {
            let mut progressed = false;
            for index in open..finished.len() {
                let replace =
                    |param, _: &TypeParam| unknown_index(param).and_then(|index| finished[index]).unwrap_or(param);
                let solution = self.solution(index).filter(|_| finished[index].is_none());
                if let Some(ty) = solution.map(|ty| ty.replace_params(&replace)).filter(|&ty| !has_unknowns(ty)) {
                    (finished[index], progressed) = (Some(ty), true);
                }
            }
            if !progressed {
                return Err((None, format!("cannot infer the type argument {}", self.unknowns[open].ty)));
            }
        }
        Ok(finished.into_iter().flatten().collect())
    }

    fn use_constraints(&mut self) -> Result<(), Failure> {
        let open_count =
            |solver: &Self| (0..solver.unknowns.len()).filter(|&index| solver.solution(index).is_none()).count();
        loop {
            let before = open_count(self);
            for index in 0..self.unknowns.len() {
                let constraint = self.unknowns[index].constraint;
                let Some(interface) = self.types.underlying(constraint).as_interface() else { continue };
                let terms = interface.terms.as_deref().unwrap_or_default();
                match (self.solution(index), terms) {
                    (None, [Term { tilde: false, ty }]) => self.set(index, *ty),
                    (None, _) => {}
                    (Some(ty), _) => {
                        let types = self.types;
                        let same = |solver: &mut Self, found, wanted| solver.unify(found, wanted, Match::Exact);
                        let mut fits = self.core_term(terms).is_none_or(|core| self.unify(ty, core, Match::Loose));
                        // `*P` has no methods to go by until `P` is known.
                        let ty = self.apply(ty);
                        if fits && unknown_index(ty.as_pointer().unwrap_or(ty)).is_none() {
                            fits = types
                                .missing_method(ty, interface, |found, wanted| same(self, found, wanted))
                                .is_none();
                        }
                        if !fits && !types.is_invalid(ty) {
                            return Err((None, format!("{ty} does not satisfy {}", self.apply(constraint))));
                        }
                    }
                }
            }
            if open_count(self) == before {
                return Ok(());
            }
        }
    }

    /// The type that anything which satisfies `terms` must unify with.
    fn core_term(&self, terms: &[Term]) -> Option<Type> {
        match terms {
            [term] => Some(term.ty),
            _ => self.types.common_of(terms.iter().map(|term| self.types.underlying(term.ty))),
        }
    }

    fn unify(&mut self, first: Type, second: Type, mode: Match) -> bool {
        if first == second || self.depth > MAX_DEPTH {
            return first == second;
        }
        self.depth += 1;
        let unified = match (unknown_index(first), unknown_index(second)) {
            (Some(first), Some(second)) => self.join(first, second, mode),
            (Some(index), None) => self.bind(index, second, mode),
            (None, Some(index)) => self.bind(index, first, mode),
            (None, None) => self.unify_known(first, second, mode),
        };
        self.depth -= 1;
        unified
    }

    fn join(&mut self, first: usize, second: usize, mode: Match) -> bool {
        let (kept, dropped) = match (self.solution(first), self.solution(second)) {
            (Some(first), Some(second)) => return self.unify(first, second, mode),
            (None, _) => (self.unknowns[second].leader, self.unknowns[first].leader),
            (_, None) => (self.unknowns[first].leader, self.unknowns[second].leader),
        };
        self.unknowns.iter_mut().filter(|unknown| unknown.leader == dropped).for_each(|unknown| unknown.leader = kept);
        true
    }

    fn bind(&mut self, index: usize, ty: Type, mode: Match) -> bool {
        let Some(known) = self.solution(index) else {
            self.set(index, ty);
            return true;
        };
        if !self.unify(known, ty, mode) {
            return false;
        }
        // The answer must not depend on the order of the arguments.
        let (known_is_named, is_named) = (known.as_named().is_some(), ty.as_named().is_some());
        let agree = match (self.types.underlying(known).as_interface(), self.types.underlying(ty).as_interface()) {
            (Some(_), Some(_)) if known_is_named && is_named => known == ty || has_unknowns(known) || has_unknowns(ty),
            (Some(first), Some(second)) => first.methods.len() == second.methods.len(),
            (first, second) => first.is_none() && second.is_none() || unknown_index(known).is_some(),
        };
        let is_directed = matches!(ty.kind(), TypeKind::Chan(ChanDir::Send | ChanDir::Receive, _));
        if mode != Match::Exact && !known_is_named && (is_named || is_directed) {
            self.set(index, ty);
        }
        agree
    }

    fn unify_known(&mut self, mut first: Type, mut second: Type, mode: Match) -> bool {
        let types = self.types;
        if mode != Match::Exact {
            let is_literal = |ty: Type| match ty.kind() {
                TypeKind::Named(_) | TypeKind::Param(_) => false,
                kind => !(self.uses_methods && matches!(kind, TypeKind::Interface(_))),
            };
            if is_literal(first) || is_literal(second) {
                let open = |ty: Type, other: Type| if is_literal(other) { types.underlying(ty) } else { ty };
                (first, second) = (open(first, second), open(second, first));
            }
            if self.uses_methods
                && let Some(unified) = self.unify_methods(first, second)
            {
                return unified;
            }
        }
        let inner = if mode == Match::Assignable { Match::Exact } else { mode };
        use TypeKind::*;
        let same_shape = match (first.kind(), second.kind()) {
            _ if first == second => return true,
            (Param(_), _) => return types.core(first).is_some_and(|core| self.unify(core, second, Match::Assignable)),
            (_, Param(_)) => return self.unify_known(second, first, mode),
            (Named(a), Named(b)) => {
                return a.name == b.name && a.args.iter().zip(&b.args).all(|(&a, &b)| self.unify(a, b, mode));
            }
            (Chan(a, _), Chan(b, _)) => mode != Match::Exact || a == b,
            (Pointer(_), Pointer(_)) | (Slice(_), Slice(_)) | (Map(..), Map(..)) => true,
            (a, b) => a.map_parts(|_| Type::INVALID) == b.map_parts(|_| Type::INVALID),
        };
        let parts = |ty: Type| {
            let mut parts = smallvec::SmallVec::<[Type; 8]>::new();
            ty.kind().for_each_part(|part| parts.push(part));
            parts
        };
        same_shape && parts(first).into_iter().zip(parts(second)).all(|(a, b)| self.unify(a, b, inner))
    }

    /// If either type is an interface, whether the other has the methods of the smaller one.
    fn unify_methods(&mut self, first: Type, second: Type) -> Option<bool> {
        let types = self.types;
        let (interface, other) = match (types.underlying(first).as_interface(), types.underlying(second).as_interface())
        {
            (None, None) => return None,

            (Some(a), Some(b)) if a.methods.len() > b.methods.len() => (b, first),
            (Some(interface), _) => (interface, second),
            (None, Some(interface)) => (interface, first),
        };
        Some(interface.methods.iter().all(|method| {
            let found = types.listed_method(other, method.name);
            found.is_some_and(|found| self.unify(found.ty, method.signature, Match::Exact))
        }))
    }
}
