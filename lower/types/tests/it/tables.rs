//! What lowering reads: final types, members, layouts and the order of initialization.

use ingot_syntax::{Expr, Literal, Node, NodeId};
use ingot_types::{Env, Layout, Meaning, Type, Types, init_order};

use crate::{object, valid_package};

#[test]
fn untyped_values_get_the_type_of_their_context() {
    let env = valid_package(
        "func f(s uint, x any) (int8, []int) { x = 1; _ = 2<<s == s; _ = float32(s) * 3; return 4 << s, nil }",
    );
    let decl = object(&env, "f").decl;
    let (tree, checked) = (env.tree(decl), env.checked(decl));
    let is_untyped = |&node: &NodeId| {
        matches!(tree.node(node), Node::Expr(Expr::Literal(Literal::Int(_)))) || checked.meaning(node) == Meaning::Nil
    };
    let types =
        (0..tree.node_count() as u32).map(NodeId).filter(is_untyped).map(|node| checked.type_of(node).to_string());
    assert_eq!(types.collect::<Vec<_>>(), ["int", "uint", "float32", "int8", "[]int"]);
}

#[test]
fn identical_types_are_equal() {
    let env = valid_package(
        "type R interface{ Read(p []byte) }; type Text = string
        var a func(x interface{ R; Close() }, y ...Text)
        var b func(interface{ Close(); Read([]uint8) }, ...string)
        var c func(interface{ Close(); Read([]uint8) }, []string)",
    );
    let [a, b, c] = ["a", "b", "c"].map(|name| Types::new(&env).type_of(object(&env, name)));
    assert_eq!(a, b);
    assert_ne!(b, c);
}

#[test]
fn method_sets_follow_embedding() {
    let env = valid_package(
        "type A struct{}; func (A) Value() {}; func (*A) Pointer() {}; func (A) Both() {}
        type B[T any] struct{}; func (*B[U]) get() U { panic(0) }; func (B[_]) Both() {}
        type Outer struct{ n int; A; *B[string] }",
    );
    let types = Types::new(&env);
    let outer = types.type_of(object(&env, "Outer"));
    let spell =
        |ty| types.method_set(ty).iter().map(|m| format!("{} {:?} {}", m.name.name, m.path, m.ty)).collect::<Vec<_>>();
    assert_eq!(spell(outer), ["Value [1] func()", "get [2] func() string"]);
    assert_eq!(spell(Type::pointer(outer)), ["Pointer [1] func()", "Value [1] func()", "get [2] func() string"]);
}

#[test]
fn layout_pads_an_empty_last_field() {
    let env = valid_package("type T struct{ a byte; s [2]string; c complex64; end struct{} }");
    let types = Types::new(&env);
    let ty = types.type_of(object(&env, "T"));
    assert_eq!(types.layout(ty), Layout { size: 56, align: 8, pointer_bytes: 32 });
    assert_eq!(*types.field_offsets(ty), [0, 8, 40, 48]);
}

#[test]
fn a_local_type_differs_by_instance() {
    let env = valid_package("func f[T any]() { type L[U any] struct{ t T; u U }; var x L[bool]; _ = x }");
    let local = env.checked(object(&env, "f").decl).locals[0].ty;
    let underlying = |arg| Types::new(&env).underlying(local.substitute(&[arg])).to_string();
    assert_eq!(
        [underlying(Type::INT), underlying(Type::STRING)],
        ["struct{t int; u bool}", "struct{t string; u bool}"]
    );
}

#[test]
fn variables_wait_for_what_they_mention_and_otherwise_keep_their_order() {
    let env = valid_package(
        "var a = T.m; var b, c = pair(); var d = 1; var _ = d; var e = 2
        type T int; func (T) m() { even() }; func even() { odd() }; func odd() { even(); _ = e }
        func pair() (int, int) { return d, d }",
    );
    let order = init_order(&env, &env.decls("p"));
    let names = order.iter().map(|step| env.tree(step.decl).name(step.names[0]).unwrap().as_str());
    assert_eq!(names.collect::<Vec<_>>(), ["d", "b", "_", "e", "a"]);
}
