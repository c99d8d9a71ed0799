//! Which objects go to the heap, and what summaries say.

use ingot_ssa::Symbol;

use crate::support::{compile, parse_all, remains};

const CALLEES: &str = r#"
func "same" (Ptr) (Ptr) NO_INLINE
b0:
  m = EntryMemory <Mem>
  p = Arg <Ptr> [0]
  Return p m
func "first" (Ptr) (Ptr) NO_INLINE
b0:
  m = EntryMemory <Mem>
  p = Arg <Ptr> [0]
  q = Load <Ptr> p m
  Return q m
func "keep" (Ptr) (Ptr) NO_INLINE
b0:
  m = EntryMemory <Mem>
  p = Arg <Ptr> [0]
  global = Addr <Ptr> {var "global"}
  m1 = Store <Mem> global p m
  Return global m1
func "advance" (Ptr) (Ptr) NO_INLINE
b0:
  m = EntryMemory <Mem>
  p = Arg <Ptr> [0]
  old = Load <Ptr> p m
  new = OffPtr <Ptr> [1] old
  m1 = Store <Mem> p new m
  nil = Const <Ptr>
  Return nil m1
func "ping" (Ptr) (Ptr) NO_INLINE
b0:
  m = EntryMemory <Mem>
  p = Arg <Ptr> [0]
  q = Load <Ptr> p m
  m1 = Call <Mem> {func "pong" (Ptr) (Ptr)} q m
  r = Pick <Ptr> [0] m1
  Return r m1
func "pong" (Ptr) (Ptr) NO_INLINE
b0:
  m = EntryMemory <Mem>
  p = Arg <Ptr> [0]
  m1 = Call <Mem> {func "ping" (Ptr) (Ptr)} p m
  m2 = Call <Mem> {func "keep" (Ptr) (Ptr)} p m1
  r = Pick <Ptr> [0] m2
  Return r m2
func "boxes" (Ptr) (Ptr) NO_INLINE
b0:
  m = EntryMemory <Mem>
  p = Arg <Ptr> [0]
  m1 = Alloc <Mem> {8/8/1 implicit new readonly "T"} m
  box = Pick <Ptr> [0] m1
  m2 = Store <Mem> box p m1
  Return box m2
func "reads" () () NO_INLINE NEEDS_CONTEXT
b0:
  m = EntryMemory <Mem>
  Return m
func "publishes" () (Ptr) NO_INLINE NEEDS_CONTEXT
b0:
  m = EntryMemory <Mem>
  closure = Context <Ptr>
  field = OffPtr <Ptr> [8] closure
  captured = Load <Ptr> field m
  Return captured m
"#;

#[test]
fn summaries_count_dereferences_and_cross_recursion() {
    let world = compile(&parse_all(CALLEES)).1;
    let leaks = |name: &str| -> Vec<_> {
        world.summaries[&Symbol::func(name)].leaks().iter().map(|leak| (leak.derefs, leak.result)).collect()
    };
    assert_eq!(leaks("same"), [(0, Some(0))]);
    assert_eq!(leaks("first"), [(1, Some(0))]);
    assert_eq!(leaks("keep"), [(0, None)]);
    assert_eq!(leaks("advance"), []);
    assert_eq!(leaks("ping"), [(1, None)]);
    assert_eq!(leaks("pong"), [(0, None)]);
    assert_eq!(leaks("boxes"), [(0, None)]);
}

/// How many objects escape from a function that has made `outer`, which holds `inner`, and has memory `m`.
fn escaping(body: &str) -> usize {
    let text = format!(
        r#"{CALLEES}func "f" (Ptr, Bool) (Ptr)
        b0:
        m0 = EntryMemory <Mem>
        param = Arg <Ptr> [0]
        again = Arg <Bool> [1]
        nil = Const <Ptr>
        m1 = Alloc <Mem> {{8/8/1 declared new readonly "T"}} m0
        inner = Pick <Ptr> [0] m1
        m2 = Alloc <Mem> {{16/8/01 declared new readonly "U"}} m1
        outer = Pick <Ptr> [0] m2
        field = OffPtr <Ptr> [8] outer
        m3 = Store <Mem> field inner m2
        m = KeepAlive <Mem> outer m3
        {body}"#
    );
    let text = remains(&text);
    text.matches("runtime.newobject").count() + text.matches("runtime.mallocgc").count()
}

#[test]
fn objects_escape_as_far_as_their_pointers_flow() {
    let call = |callee: &str, result: &str| {
        escaping(&format!(
            "n = Call <Mem> {{func \"{callee}\" (Ptr) (Ptr)}} outer m\nr = Pick <Ptr> [0] n\nReturn {result} n"
        ))
    };
    assert_eq!([call("same", "nil"), call("first", "nil"), call("advance", "r")], [0, 0, 0]);
    assert_eq!([call("first", "r"), call("ping", "nil")], [1, 1]);
    assert_eq!([call("same", "r"), call("keep", "nil"), call("unknown", "nil"), call("boxes", "nil")], [2; 4]);
    assert_eq!(escaping("n = Store <Mem> param inner m\nReturn nil n"), 1);
    assert_eq!(escaping("n = Move <Mem> {16/8/01} param outer m\nReturn nil n"), 1);
    assert_eq!(escaping("n = AtomicStore <Mem> [8] param outer m\nReturn nil n"), 2);
    assert_eq!(escaping("n = Leak <Mem> inner m\nReturn nil n"), 1);
    assert_eq!(escaping("hidden = Hide <Ptr> outer\nReturn hidden m"), 0);
}

#[test]
fn pointers_flow_through_arithmetic() {
    let through = |op: &str| {
        escaping(&format!(
            "i = PtrToInt <I64> inner m\nz = Const <I64>\nj = {op} <I64> i z\np = IntToPtr <Ptr> j m\nReturn p m"
        ))
    };
    assert_eq!([through("Add"), through("Xor")], [1, 1]);
}

#[test]
fn a_closure_leaks_what_its_code_leaks() {
    let closure = |code: &str| {
        escaping(&format!(
            "code = Addr <I64> {{func \"{code}\"}}\nn = Store <Mem> outer code m
            o = Call <Mem> {{func \"same\" (Ptr) (Ptr)}} outer n\nf = Pick <Ptr> [0] o
            c = CallClosure <Mem> {{indirect () ()}} f o\nReturn nil c"
        ))
    };
    assert_eq!([closure("reads"), closure("publishes"), closure("unknown")], [0, 1, 1]);
}

#[test]
fn an_object_that_outlives_its_iteration_escapes() {
    let in_loop = |carried: &str, holder: &str| {
        escaping(&format!(
            r#"Jump -> head
            head:
            before = Phi <Mem> m after
            last = Phi <Ptr> nil {carried}
            a = Alloc <Mem> {{8/8 declared new readonly "V"}} before
            fresh = Pick <Ptr> [0] a
            b = Alloc <Mem> {{8/8/1 declared new readonly "T"}} a
            peer = Pick <Ptr> [0] b
            c = Store <Mem> {holder} fresh b
            d = KeepAlive <Mem> peer c
            after = KeepAlive <Mem> last d
            If again -> head done
            done:
            Return nil after"#
        ))
    };
    assert_eq!(in_loop("param", "peer"), 0);
    assert_eq!([in_loop("fresh", "peer"), in_loop("param", "inner")], [1, 1]);
    assert_eq!(in_loop("peer", "peer"), 2);
}

#[test]
fn a_large_object_takes_its_contents_to_the_heap() {
    let sized = |size: u32| {
        escaping(&format!(
            "a = Alloc <Mem> {{{size}/8/1 implicit new readonly \"V\"}} m\nbig = Pick <Ptr> [0] a
            b = Store <Mem> big inner a\nc = KeepAlive <Mem> big b\nReturn nil c"
        ))
    };
    assert_eq!([sized(65536), sized(65544)], [0, 2]);
}
