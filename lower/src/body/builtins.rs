//! The predeclared functions, and those of package `unsafe`.

use ingot_abi::{Runtime, runtime};
use ingot_ssa::{FuncFlags, Op, Ty, ValueId};
use ingot_syntax::NodeId;
use ingot_types::{Basic, Builtin, Meaning, Type, TypeKind};

use super::{Body, Val};
use crate::values::{Added, Growth};

impl Body<'_> {
    pub(super) fn builtin(&mut self, node: NodeId, builtin: Builtin, args: &[NodeId], spread: bool) -> Option<Val> {
        let (view, ty) = (self.s.view, self.ty(node));
        match builtin {
            Builtin::New => return Some(Val::one(self.new_variable(node, args[0]))),
            Builtin::Make => return Some(self.make(node, &args[1..])),
            Builtin::Append if spread => return Some(self.append_spread(node, args[0], args[1])),
            Builtin::Sizeof | Builtin::Alignof | Builtin::Offsetof => {
                return Some(Val::one(self.measure(builtin, args[0])));
            }
            Builtin::Len => {
                let is_runes =
                    matches!(*self.cx.kind(self.ty(args[0])), TypeKind::Slice(elem) if self.cx.size(elem) == 4);
                let text = is_runes.then(|| view.converted(view.unparen(args[0]))).flatten();
                if let Some(text) = text.filter(|&text| self.cx.is_string(self.ty(text))) {
                    let text = self.evaluate(text);
                    self.at(node);
                    return Some(Val::Scalars(self.b.runtime(Runtime::CountRunes, text.scalars())));
                }
            }
            _ => {}
        }
        let operands = match (builtin, args) {
            (Builtin::Panic, &[arg]) => vec![(Type::any(), self.evaluate_as(&[arg], &[Type::any()]).remove(0))],
            // Those of `unsafe` are not hoisted, so their operands have been already.
            (_, [_, _, ..]) if builtin >= Builtin::Add => {
                args.iter().map(|&arg| (self.ty(arg), self.expr(arg))).collect()
            }
            (_, &[arg]) if builtin >= Builtin::Add && !self.has_several_values(arg) => {
                vec![(self.ty(arg), self.expr(arg))]
            }
            _ => self.evaluate_all(args),
        };
        self.at(node);
        self.builtin_on(builtin, &operands, ty)
    }

    /// A builtin that takes only values, and gives one of type `result` or none.
    pub(super) fn builtin_on(&mut self, builtin: Builtin, operands: &[(Type, Val)], result: Type) -> Option<Val> {
        let cx = self.cx;
        let Some((&(ty, ref first), rest)) =
            operands.split_first().filter(|_| !matches!(builtin, Builtin::Print | Builtin::Println))
        else {
            if builtin != Builtin::Recover {
                self.print(operands, builtin == Builtin::Println);
                return None;
            }
            // The runtime counts frames to tell whether a deferred call is asking.
            self.b.func.flags |= FuncFlags::NO_INLINE;
            return Some(Val::Scalars(self.b.runtime(Runtime::Recover, &[])));
        };
        let second = || rest[0].1.clone();
        let mut second_as_word = || self.b.resize(second().scalar(), cx.is_signed(rest[0].0), Ty::I64);
        Some(match builtin {
            Builtin::Len | Builtin::Cap => Val::one(self.length(builtin == Builtin::Cap, ty, first)),
            Builtin::Append => {
                let elem = cx.elem(result);
                let mut convert = |(ty, value): &(Type, Val)| {
                    let value = self.assignable_result(value.clone(), *ty, elem);
                    if rest.len() > 1 { self.detach(elem, value) } else { value }
                };
                let values: Vec<_> = rest.iter().map(&mut convert).collect();
                self.append(elem, first, Added::Values(&values), Growth::Plain)
            }
            Builtin::Copy => Val::one(self.copy_slice(cx.elem(ty), first, &second())),
            Builtin::Min | Builtin::Max => rest
                .iter()
                .fold(first.clone(), |best, (_, next)| self.extreme(result, builtin == Builtin::Max, &best, next)),
            Builtin::Complex => Val::of(&[first.scalar(), second().scalar()]),
            Builtin::Real | Builtin::Imag => Val::one(first.scalars()[usize::from(builtin == Builtin::Imag)]),
            Builtin::SliceData | Builtin::StringData => Val::one(first.scalar()),
            Builtin::Add => {
                let offset = second_as_word();
                self.b.func.flags |= FuncFlags::RAW_POINTERS;
                Val::one(self.b.binary(Op::AddPtr, first.scalar(), offset))
            }
            Builtin::Slice => {
                let (len, panics) = (second_as_word(), [Runtime::PanicUnsafeSliceLen, Runtime::PanicUnsafeSliceNil]);
                self.check_unsafe_extent(first.scalar(), len, cx.size(cx.elem(result)), panics);
                Val::of(&[first.scalar(), len, len])
            }
            Builtin::String => {
                let (len, panics) = (second_as_word(), [Runtime::PanicUnsafeStringLen, Runtime::PanicUnsafeStringNil]);
                self.check_unsafe_extent(first.scalar(), len, 1, panics);
                Val::of(&[first.scalar(), len])
            }
            _ => {
                self.builtin_effect(builtin, ty, first, rest);
                return None;
            }
        })
    }

    fn builtin_effect(&mut self, builtin: Builtin, ty: Type, first: &Val, rest: &[(Type, Val)]) {
        match (builtin, self.cx.kind(ty)) {
            (Builtin::Clear, &TypeKind::Slice(elem)) => self.clear_slice(elem, first.scalar(), first.scalars()[1]),
            (Builtin::Clear, _) => self.map_clear(ty, first.scalar()),
            (Builtin::Close, _) => drop(self.b.runtime(Runtime::Close, first.scalars())),
            (Builtin::Delete, _) => {
                let key = self.assignable_result(rest[0].1.clone(), rest[0].0, self.cx.key(ty));
                self.map_delete(ty, first.scalar(), &key);
            }
            (Builtin::Panic, _) => {
                let value = self.assignable(first.clone(), ty, Type::any());
                self.b.runtime(Runtime::Panic, value.scalars());
            }
            _ => unreachable!("{builtin:?} takes more than values"),
        }
    }

    pub(super) fn length(&mut self, capacity: bool, ty: Type, value: &Val) -> ValueId {
        match *self.cx.kind(ty) {
            TypeKind::Pointer(array) => self.length(capacity, array, value),
            TypeKind::Array(len, _) => self.b.int(len as i64),
            TypeKind::Map(..) => self.map_len(value.scalar()),
            TypeKind::Chan(..) => {
                self.b.runtime(if capacity { Runtime::ChanCap } else { Runtime::ChanLen }, value.scalars())[0]
            }
            _ => {
                self.b.note_length(value.scalars());
                value.scalars()[1 + usize::from(capacity)]
            }
        }
    }

    fn new_variable(&mut self, node: NodeId, arg: NodeId) -> ValueId {
        let (ty, has_value) = (self.cx.elem(self.ty(node)), self.s.view.checked.meaning(arg) != Meaning::Type);
        self.hoist(arg);
        self.at(node);
        let address = self.allocate(ty, true);
        if has_value {
            self.fill(address, arg, ty);
        }
        address
    }

    fn make(&mut self, node: NodeId, sizes: &[NodeId]) -> Val {
        self.hoist_children(node);
        let sizes: Vec<_> = sizes.iter().map(|&size| self.index(size).0).collect();
        self.at(node);
        let (ty, first) = (self.ty(node), sizes.first().copied().unwrap_or_else(|| self.b.int(0)));
        match *self.cx.kind(ty) {
            TypeKind::Slice(elem) => self.make_slice(elem, first, sizes[sizes.len() - 1]),
            TypeKind::Map(..) => Val::one(self.make_map(ty, first)),
            _ => {
                let descriptor = self.descriptor(ty);
                Val::Scalars(self.b.runtime(Runtime::MakeChan, &[descriptor, first]))
            }
        }
    }

    /// `append(slice, more...)`
    fn append_spread(&mut self, node: NodeId, slice: NodeId, more: NodeId) -> Val {
        let (ty, elem) = (self.ty(node), self.cx.elem(self.ty(node)));
        self.hoist(slice);
        self.hoist(self.made_count(more).unwrap_or(more));
        let slice = self.expr_as(slice, ty);
        let added = self.spread(more);
        self.at(node);
        self.append(elem, &slice, added, Growth::Plain)
    }

    /// The `n` of `make([]T, n)`.
    pub(super) fn made_count(&self, node: NodeId) -> Option<NodeId> {
        self.s.view.builtin_args(node, Builtin::Make).filter(|args| args.len() == 2).map(|args| args[1])
    }

    /// What `more...` appends. A `make` adds zeros without making anything, so only its count has been hoisted.
    pub(super) fn spread(&mut self, more: NodeId) -> Added<'static> {
        match self.made_count(more) {
            Some(count) => {
                let count = self.index(count).0;
                self.check_not_negative(count, Runtime::PanicMakeSliceLen);
                Added::Zeros(count)
            }
            None if self.s.view.is_nil(more) => Added::Values(&[]),
            None => {
                let more = self.expr(more);
                Added::Copies(more.scalar(), more.scalars()[1])
            }
        }
    }

    /// `Sizeof`, `Alignof` or `Offsetof`, where the answer depends on type arguments.
    fn measure(&mut self, builtin: Builtin, arg: NodeId) -> ValueId {
        let (view, cx, arg) = (self.s.view, self.cx, self.s.view.tree.unparen(arg));
        let layout = cx.repr(self.ty(arg)).layout();
        let answer = match (builtin, view.checked.meaning(arg), view.tree.expr(arg)) {
            (Builtin::Offsetof, Meaning::Member(member), ingot_syntax::Expr::Selector { base, .. }) => {
                let base = self.ty(base);
                let outer = if matches!(cx.kind(base), TypeKind::Pointer(_)) { cx.elem(base) } else { base };
                cx.path_offset(outer, &member.path)
            }
            (Builtin::Sizeof, ..) => layout.size,
            _ => layout.align.into(),
        };
        self.b.int(answer as i64)
    }

    fn print(&mut self, operands: &[(Type, Val)], line: bool) {
        self.b.runtime(Runtime::PrintLock, &[]);
        // Each call is a write, so constant text is joined.
        let mut text = Vec::new();
        for (index, (ty, value)) in operands.iter().enumerate() {
            text.extend((line && index > 0).then_some(b' '));
            let own_name =
                ty.as_named().filter(|it| it.name.package == runtime::PACKAGE).map(|it| it.name.name.as_str());
            if let Some(bytes) = self.constant_text(*ty, value).filter(|_| own_name.is_none()) {
                text.extend_from_slice(bytes);
                continue;
            }
            self.print_text(&std::mem::take(&mut text));
            let function = match *self.cx.kind(*ty) {
                TypeKind::Basic(Basic::Uint64) if own_name == Some("hex") => Runtime::PrintHex,
                TypeKind::Basic(Basic::String) if own_name == Some("quoted") => Runtime::PrintQuoted,
                TypeKind::Pointer(_) if self.b.ty(value.scalar()) == Ty::I64 => Runtime::PrintAddress,
                TypeKind::Basic(basic) if basic.is_integer() => {
                    let wide = self.b.resize(value.scalar(), !basic.is_unsigned(), Ty::I64);
                    self.b.runtime(if basic.is_unsigned() { Runtime::PrintUint } else { Runtime::PrintInt }, &[wide]);
                    continue;
                }
                TypeKind::Basic(Basic::Bool) => Runtime::PrintBool,
                TypeKind::Basic(Basic::Float32) => Runtime::PrintFloat32,
                TypeKind::Basic(Basic::Float64) => Runtime::PrintFloat64,
                TypeKind::Basic(Basic::Complex64) => Runtime::PrintComplex64,
                TypeKind::Basic(Basic::Complex128) => Runtime::PrintComplex128,
                TypeKind::Basic(Basic::String) => Runtime::PrintString,
                TypeKind::Slice(_) => Runtime::PrintSlice,
                TypeKind::Interface(_) => Runtime::PrintInterface,
                TypeKind::Struct(_) | TypeKind::Array(..) => unreachable!("a struct or array cannot be printed"),
                _ => Runtime::PrintPointer,
            };
            self.b.runtime(function, value.scalars());
        }
        text.extend(line.then_some(b'\n'));
        self.print_text(&text);
        self.b.runtime(Runtime::PrintUnlock, &[]);
    }

    fn constant_text(&self, ty: Type, value: &Val) -> Option<&'static [u8]> {
        let [start, len] = *self.cx.is_string(ty).then(|| value.scalars())? else { return None };
        let start = Some(&self.b.func[start]).filter(|start| start.op == Op::Addr && start.imm == 0)?;
        start.symbol()?.content()?.get(..self.b.known(len)? as usize)
    }

    fn print_text(&mut self, text: &[u8]) {
        match text {
            b"" => {}
            b" " => _ = self.b.runtime(Runtime::PrintSpace, &[]),
            b"\n" => _ = self.b.runtime(Runtime::PrintNewline, &[]),
            _ => {
                let text = self.string(text);
                self.b.runtime(Runtime::PrintString, text.scalars());
            }
        }
    }
}
