//! What pinning and `--bless` write.

use serde_json::json;

use super::module;
use crate::editing::Editor;

const GATHER: &str = "func Gather(out []uint32, table []uint16, at int) {
	for i := range out {
		// MARK
		out[i] = uint32(table[at]) * 77
		at ^= int(out[i])
	}
}";

#[test]
fn a_pin_asks_for_the_work_alone_and_survives_the_removal_of_a_check() {
    let text = format!("package p\n\n{}\n", GATHER.replace("\t\t// MARK\n", ""));
    for (target, written) in [
        ("amd64", "amd64/v1:\"MOVWLZX \" \"IMUL3L \" \"MOVL \""),
        ("arm64", "arm64/v8.0:\"MOVHU \" \"MULW \" \"MOVW \""),
    ] {
        let mut editor = Editor::with(&[("p.go", &text)], json!({"targets": [target]}));
        assert_eq!(editor.act("p.go", 4, "Pin"), format!("\t\t// {written}\n"));
        editor.set_line("p.go", 2, "func Gather(out []uint32, table *[256]uint16, at uint8) {");
        editor.set_line("p.go", 6, "\t\tat ^= uint8(out[i])");
        assert_eq!(editor.problems(), "");
        // What is new is added, and nothing twice.
        assert_eq!(editor.act("p.go", 5, "Pin"), "\t\t// ingot:nobounds\n");
        assert!(!editor.ask("textDocument/codeAction", "p.go", 6).to_string().contains("Pin"));
    }
}

#[test]
fn blessing_fills_in_a_pin_and_never_asks_for_a_check() {
    let blessed = |comment: &str, flags: &str, status| {
        let project = module(&GATHER.replace("MARK", comment));
        project.ingot(&format!("codegen-test --bless --target {flags}")).expect(status, &[]);
        project.ingot(&format!("codegen-test --target {flags}")).expect(status, &[]);
        project.read("p.go").lines().nth(4).unwrap().trim().to_owned()
    };
    assert_eq!(
        blessed("ingot:pin", "amd64/v1,arm64/v8.0 --compiler both", 0),
        "// amd64/v1:\"MOVWLZX \" \"IMUL3L \" \"MOVL \" arm64/v8.0:\"MOVHU \" \"MULW \" \"MOVW \""
    );
    for refused in ["amd64/v1:-\".*panicBounds\"", "amd64/v1:-\"CMP\""] {
        assert_eq!(blessed(refused, "amd64/v1", 1), format!("// {refused}"));
    }
    assert!(!blessed("amd64/v1:\"CMPL\" \"JCS\"", "amd64/v1", 0).contains(['C', 'J']));
    let repeated = blessed("amd64/v1:\"IMUL3L\" \"SHL\" \"MOV\" \"DIV\"", "amd64/v1", 0);
    assert_eq!(repeated, "// amd64/v1:\"IMUL3L\" \"MOV\"");
    module(&GATHER.replace("MARK", "ingot:pin")).ingot("codegen-test").expect(1, &["still to be filled in"]);
    module(&GATHER.replace("MARK", "ingot:nocall in here, so pin it")).ingot("codegen-test").expect(0, &["1 passed"]);
}
