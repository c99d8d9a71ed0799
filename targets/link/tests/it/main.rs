//! Objects are linked by `go tool link` and by ingot's linker, and run on Go's runtime.

mod linker;

use ingot_link::{Archive, Error};
use ingot_ssa::{DataFlags, FuncFlags, Function, InlineFrame, Op, OpTable, Pos, Section, Symbol, SymbolKind};
use ingot_targets_testing::{Driver, addresses, compile};

fn parse(text: &str) -> Function {
    ingot_ssa::parse(text, OpTable::GENERIC).unwrap_or_else(|error| panic!("{error}"))
}

fn driver(declarations: &str) -> Driver {
    let imports = "import (\"runtime\"; \"unsafe\")\nvar _ = runtime.GC\nvar _ unsafe.Pointer";
    Driver::new(
        &ingot_arm64::ARM64,
        0,
        &format!("package driver\n{imports}\n//go:linkname run main.main\n{declarations}\n"),
    )
}

#[test]
fn tracebacks_pass_through_inlined_functions_that_nothing_defines() {
    let mut outer = parse(
        r#"func "main.outer" () ()
b0:
  v0 = EntryMemory <Mem>
  v1 = Call <Mem> {func "driver.trace" () ()} v0
  Return v1
"#,
    );
    let inlined =
        |name, flags, node, frame| InlineFrame { callee: Symbol::func(name), flags, call: Pos { node, frame } };
    outer.inlined =
        vec![inlined("main.wrapper", FuncFlags::WRAPPER, 10, 0), inlined("main.inner[int]", FuncFlags::empty(), 20, 1)];
    outer.values.iter_mut().find(|value| value.op == Op::Call).unwrap().pos = Pos { node: 30, frame: 2 };
    let driver = driver(
        "func run() { outer() }
//go:linkname outer main.outer
func outer()
func trace() {
	for skip := 1; skip <= 2; skip++ {
		pc, file, line, _ := runtime.Caller(skip)
		println(runtime.FuncForPC(pc).Name(), file, line)
	}
}",
    );

    let output = driver.run(&compile([outer], ingot_arm64::target(0)), &[]);

    assert_eq!(output, "main.inner[...] /second.go 30\nmain.outer /own.go 10\n");
}

#[test]
fn a_frame_keeps_its_pointers_through_collections_and_stack_growth() {
    // One object is held by a spilled value, the other only by a variable whose address is taken.
    let hold = parse(
        r#"func "main.hold" () (I64)
  slot s0 local 16/8/01 "box"
b0:
  v0 = EntryMemory <Mem>
  v1 = Call <Mem> {func "driver.fresh" () (Ptr)} v0
  v2 = Pick <Ptr> [0] v1
  v3 = Call <Mem> {func "driver.fresh" () (Ptr)} v1
  v4 = Pick <Ptr> [0] v3
  v5 = SlotDef <Mem> {s0} v3
  v6 = SlotAddr <Ptr> [8] {s0}
  v7 = Store <Mem> v6 v4 v5
  v8 = Call <Mem> {func "driver.churn" (Ptr) (I64)} v6 v7
  v9 = Pick <I64> [0] v8
  v10 = Load <I64> v2 v8
  v11 = Add <I64> v9 v10
  Return v11 v8
"#,
    );
    let driver = driver(
        "func run() { println(hold()) }
//go:linkname hold main.hold
func hold() int
func fresh() *[8]int { return &[8]int{21} }
func deep(n int) { if n > 0 { deep(n - 1) } else { runtime.GC(); runtime.GC() } }
func churn(box **int) int { deep(10000); return **box }",
    );

    assert_eq!(driver.run(&compile([hold], ingot_arm64::target(0)), &[]), "42\n");
}

#[test]
fn itabs_merge_with_gcs_and_constants_define_themselves() {
    let driver = driver(
        "type T struct{}
func (*T) Error() string { return \"\" }
var boxed error = (*T)(nil)
//go:linkname words main.words
var words struct { itab uintptr; text *byte }
func run() { println(*(*uintptr)(unsafe.Pointer(&boxed)) == words.itab, unsafe.String(words.text, 5)) }",
    );
    let parts = ["type:error", "type:*driver.T"].map(|name| Symbol::external(name, SymbolKind::ReadOnly));
    let mut itab = addresses("go:itab.*driver.T,error", Section::ReadOnly, &parts);
    (itab.size, itab.flags) = (32, DataFlags::ITAB | DataFlags::DUPLICATE_OK);
    let text = Symbol::constant("go:string.\"hello\"", b"hello");
    let data = [addresses("main.words", Section::Scalars, &[itab.symbol, text]), itab.clone(), itab.clone()];

    assert_eq!(driver.run(&[], &data), "true hello\n");
    assert_eq!(driver.main_archive(&[], &data), driver.main_archive(&[], &data));
    assert_eq!(driver.main_archive(&[], &data[..1]), Err(Error::MissingItab(itab.symbol.to_string())));
    let twice = [data[0].clone(), data[0].clone()];
    assert_eq!(driver.main_archive(&[], &twice), Err(Error::Duplicate("main.words".to_owned())));
    itab.size = 1 << 32;
    assert!(matches!(driver.main_archive(&[], &[itab]), Err(Error::TooLarge(_))));
}

#[test]
fn archives_tell_what_they_define_and_damage_is_an_error() {
    let driver = driver("var Count int\nfunc run() {}");
    let kind_of = |name| driver.archive.definitions.iter().find(|found| found.name == name).map(|found| found.kind);
    assert!(driver.archive.header.starts_with("go object linux arm64 go1.26"));
    assert_eq!(kind_of("driver.Count"), Some(SymbolKind::Variable));
    assert_eq!(kind_of("main.main"), Some(Symbol::func("main.main").kind()));

    let own =
        driver.main_archive(&[], &[addresses("main.table", Section::ReadOnly, &[Symbol::func("main.main")])]).unwrap();
    assert_eq!(Archive::parse(&own).unwrap().definitions[0].name, "main.table");
    for at in 0..own.len() - 1 {
        assert!(Archive::parse(&own[..at]).is_err());
        let mut damaged = own.clone();
        damaged[at] ^= 0xf0;
        // Most bytes can be anything; none may cause a panic.
        _ = Archive::parse(&damaged);
    }
}
