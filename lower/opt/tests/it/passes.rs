//! That each pass does its job. `programs` checks that none does harm.

use crate::support::remains;

/// What is left of a function of a slice `p, len` and two numbers.
fn left_of(body: &str) -> String {
    let constants: String = [0, 1, 8, 9, 64].map(|c| format!("c{c} = Const <I64> [{c}]\n")).concat();
    remains(&format!(
        "func \"f\" (Ptr+I64, I64, I64) (I64)\nb0:\nm = EntryMemory <Mem>\np = Arg <Ptr> [0]\nlen = Arg <I64> [1]
        x = Arg <I64> [2]\ny = Arg <I64> [3]\n{constants}Length len len\n{body}"
    ))
}

#[test]
fn a_counter_needs_no_bounds_check_unless_it_can_overshoot() {
    let counting = |start: &str, test: &str, step: i64| {
        let left = left_of(&format!(
            "last = Sub <I64> len c1\nJump -> head\nhead:\ni = Phi <I64> {start} next\nmore = {test}\nIf more -> body done
            body:\nok = ULt <Bool> i len\nCheckBounds [1] ok i len m\nstep = Const <I64> [{step}]
            next = Add <I64> i step\nJump -> head\ndone:\nReturn i m"
        ));
        left.contains("CheckBounds")
    };
    assert!(!counting("c0", "SLt <Bool> i len", 1));
    assert!(!counting("c1", "SLt <Bool> i last", 2));
    assert!(!counting("last", "SLe <Bool> c0 i", -1));
    assert!(counting("c0", "SLe <Bool> i len", 1));
    assert!(counting("x", "SLt <Bool> i len", 1));
    assert!(counting("len", "SLe <Bool> c0 i", -1));
}

#[test]
fn a_branch_bounds_shifts_and_divisions() {
    let under = |test: &str, op: &str| {
        left_of(&format!("c = {test}\nIf c -> yes no likely\nyes:\nr = {op}\nReturn r m\nno:\nReturn y m"))
    };
    assert_eq!(under("ULt <Bool> x c64", "Shl <I64> y x"), "ULt If ShlBounded");
    assert_eq!(under("ULe <Bool> x c64", "Shl <I64> y x"), "ULe If Shl");
    assert_eq!(under("SLe <Bool> c0 x", "SDiv <I64> x c8"), "SLe If UShrBounded");
}

#[test]
fn a_check_is_made_once() {
    let checks = "a = ULt <Bool> c8 len\nCheckBounds [1] a c8 len m\nNilCheck p m\nm1 = Store <Mem> p x m
        b = ULt <Bool> c1 len\nCheckBounds [1] b c1 len m1\nNilCheck p m1\nReturn x m1";
    assert_eq!(left_of(checks), "ULt CheckBounds NilCheck Store64");
}

#[test]
fn a_short_arm_becomes_a_choice() {
    let arm = |op: &str| {
        left_of(&format!(
            "c = SLt <Bool> x y\nIf c -> arm join\narm:\nz = {op}\nJump -> join\njoin:\nr = Phi <I64> x z\nReturn r m"
        ))
    };
    assert_eq!(arm("Neg <I64> y"), "SLt Neg Select");
    assert_eq!(arm("Load <I64> p m"), "SLt If Load64");
}

#[test]
fn two_tests_of_a_range_become_one() {
    let text = "a = SLe <Bool> c8 x\nIf a -> second join\nsecond:\nb = SLt <Bool> x c64\nJump -> join
        join:\nboth = Phi <Bool> a b\nIf both -> yes no\nyes:\nReturn y m\nno:\nReturn len m";
    assert_eq!(left_of(text), "Add ULt If");
}

#[test]
fn stores_reach_loads_and_cover_stores() {
    let text = |between: &str| {
        format!(
            "q = OffPtr <Ptr> [8] p\nm1 = Store <Mem> p x m\nm2 = Store <Mem> q y m1\nr = Load <I64> p m2
            {between}m3 = Store <Mem> p y m2\nReturn r m3"
        )
    };
    assert_eq!(left_of(&text("")), "Store64 Store64");
    assert_eq!(left_of(&text("NilCheck q m2\n")), "Store64 Store64 NilCheck Store64");
}

#[test]
fn bytes_merge_in_either_order() {
    let load = |low: &str, high: &str| {
        left_of(&format!(
            "q = OffPtr <Ptr> [1] p\na = Load <I8> {low} m\nb = Load <I8> {high} m\nwa = ZExt <I64> a\nwb = ZExt <I64> b
            high = Shl <I64> wb c8\nr = Or <I64> wa high\nReturn r m"
        ))
    };
    assert_eq!([load("p", "q"), load("q", "p")], ["Load16 ZExt", "Load16 ByteSwap ZExt"]);
    let store = |low: &str, high: &str, shift: &str| {
        left_of(&format!(
            "q = OffPtr <Ptr> [1] p\na = Trunc <I8> x\nhigh = UShr <I64> x {shift}\nb = Trunc <I8> high
            m1 = Store <Mem> {low} a m\nm2 = Store <Mem> {high} b m1\nReturn y m2"
        ))
    };
    assert_eq!([store("p", "q", "c8"), store("q", "p", "c8")], ["Trunc Store16", "Trunc ByteSwap Store16"]);
    assert_eq!(store("p", "q", "c9").matches("Store8").count(), 2);
}

#[test]
fn a_short_comparison_with_a_constant_needs_no_call() {
    let text = r#"text = Addr <Ptr> {bytes "text" x0102030405060708}
        m1 = Call <Mem> {func "runtime.memequal" (Ptr, Ptr, I64) (Bool) leaks} p text c8 m
        same = Pick <Bool> [0] m1
        r = ZExt <I64> same
        Return r m1"#;
    assert_eq!(left_of(text), "Load64 Eq ZExt");
}

#[test]
fn a_flag_set_on_each_path_is_not_tested_again() {
    let text = "no = Const <Bool>\nyes = Const <Bool> [1]\nc = SLt <Bool> x y\nIf c -> arm join\narm:\nz = Load <I64> p m\nJump -> join
        join:\nok = Phi <Bool> no yes\nr = Phi <I64> x z\nIf ok -> good bad\ngood:\ns = Mul <I64> r r\nReturn s m\nbad:\nReturn r m";
    assert_eq!(left_of(text), "SLt If Load64 Mul");
}

#[test]
fn a_copy_skips_a_temporary_unless_the_original_changes() {
    let copy = |between: &str| {
        remains(&format!(
            "func \"f\" (I64) ()\nslot s local 80/8\nb0:\nm = EntryMemory <Mem>\nx = Arg <I64> [0]\nt = SlotAddr <Ptr> {{s}}
            a = Addr <Ptr> {{var \"a\"}}\nb = Addr <Ptr> {{var \"b\"}}\nc = Addr <Ptr> {{var \"c\"}}\nm1 = Move <Mem> {{80/8}} t a m
            m2 = Store <Mem> {between} x m1\nm3 = Move <Mem> {{80/8}} b t m2\nReturn m3"
        ))
    };
    assert_eq!([copy("c"), copy("a")], ["Store64 Move", "Move Store64 Move"]);
}
