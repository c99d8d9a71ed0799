//! What is inlined, and what goes to registers afterward.

use crate::support::remains;

const HEAD: &str = "b0:\nm = EntryMemory <Mem>\nx = Arg <I64> [0]\n";

/// A function that squares its argument this many times, and then passes it to each callee.
fn function(name: &str, squarings: usize, callees: &[&str]) -> String {
    let mut text = format!("func \"{name}\" (I64) (I64)\n{HEAD}v0 = Copy <I64> x\nm0 = Copy <Mem> m\n");
    for step in 0..squarings {
        text += &format!("v{} = Mul <I64> v{step} v{step}\n", step + 1);
    }
    for (step, callee) in callees.iter().enumerate() {
        text += &format!("m{} = Call <Mem> {{func \"{callee}\" (I64) (I64)}} v{squarings} m{step}\n", step + 1);
    }
    text + &format!("Return v{squarings} m{}\n", callees.len())
}

#[test]
fn the_budget_counts_what_a_callee_inlines() {
    let chain = |inner, outer| {
        remains(&[function("a", inner, &[]), function("b", outer, &["a"]), function("c", 0, &["b"])].concat())
    };
    assert_eq!(chain(10, 10), "");
    assert_eq!(chain(30, 30), "b()");
    assert_eq!(chain(40, 1), "Mul a()");
}

#[test]
fn recursion_is_inlined_at_most_once() {
    assert_eq!(remains(&function("a", 0, &["a"])), "a()");
    assert_eq!(
        remains(&[function("a", 0, &["b"]), function("b", 0, &["a"]), function("c", 0, &["a"])].concat()),
        "a()"
    );
}

#[test]
fn calls_through_func_values_and_itabs_become_direct() {
    let text = format!(
        r#"func "f" (I64) (I64)
        {HEAD}value = Addr <Ptr> {{readonly "g·f"}}
        m1 = CallClosure <Mem> {{indirect (I64) ()}} value x m
        itab = Addr <I64> {{readonly "itab.h"}}
        entry = OffPtr <I64> [24] itab
        code = Load <I64> entry m1
        m2 = CallCode <Mem> {{indirect (I64) ()}} code x m1
        Return x m2"#
    );
    assert_eq!(remains(&text), "g() h()");
}

#[test]
fn a_closure_passed_to_an_iterator_vanishes_with_its_captures() {
    let text = format!(
        r#"func "body" (I64) () LITERAL NEEDS_CONTEXT
        {HEAD}closure = Context <Ptr>
        field = OffPtr <Ptr> [8] closure
        variable = Load <Ptr> field m
        old = Load <I64> variable m
        new = Mul <I64> old x
        m1 = Store <Mem> variable new m
        Return m1
func "each" (I64, Ptr) ()
        {HEAD}yield = Arg <Ptr> [1]
        m1 = CallClosure <Mem> {{indirect (I64) ()}} yield x m
        Return m1
func "f" (I64) (I64)
        {HEAD}m1 = Alloc <Mem> {{8/8 declared boxed func "box"}} x m
        variable = Pick <Ptr> [0] m1
        m2 = Alloc <Mem> {{16/8/01 implicit new readonly "closure"}} m1
        closure = Pick <Ptr> [0] m2
        code = Addr <I64> {{func "body"}}
        m3 = Store <Mem> closure code m2
        field = OffPtr <Ptr> [8] closure
        m4 = Store <Mem> field variable m3
        m5 = Call <Mem> {{func "each" (I64, Ptr) ()}} x closure m4
        result = Load <I64> variable m5
        Return result m5"#
    );
    assert_eq!(remains(&text), "Mul");
}

#[test]
fn arrays_pass_through_an_inlined_call_in_registers() {
    let text = format!(
        r#"func "same" (16/8) (16/8)
        slot in param 0 16/8
        slot out result 0 16/8
        b0:
        m = EntryMemory <Mem>
        from = SlotAddr <Ptr> {{in}}
        to = SlotAddr <Ptr> {{out}}
        m1 = Move <Mem> {{16/8}} to from m
        Return m1
func "f" (I64) (I64)
        slot a local 16/8
        slot b local 16/8
        {HEAD}start = SlotAddr <Ptr> {{a}}
        second = SlotAddr <Ptr> [8] {{a}}
        copy = SlotAddr <Ptr> {{b}}
        m1 = Zero <Mem> {{16/8}} start m
        m2 = Store <Mem> second x m1
        m3 = Call <Mem> {{func "same" (16/8) (16/8)}} start copy m2
        last = OffPtr <Ptr> [8] copy
        y = Load <I64> last m3
        square = Mul <I64> y x
        Return square m3"#
    );
    assert_eq!(remains(&text), "Mul");
}
