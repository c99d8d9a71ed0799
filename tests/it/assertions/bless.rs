//! `--bless`: what it rewrites, and all that it leaves alone.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::Project;

/// Blesses a file, and gives what it has become.
fn blessed(text: &str, flags: &str, status: i32) -> String {
    let project = Project::loose(&[("p.go", text)]);
    project.ingot(&format!("codegen-test --bless {flags} p.go")).expect(status, &[]);
    project.ingot(&format!("codegen-test {flags} p.go")).expect(status, &[]);
    fs::read_to_string(project.path("p.go")).unwrap()
}

#[test]
fn only_the_failed_checks_change() {
    let file = |checks: [&str; 4]| {
        let [mnemonic, operands, count, negative] = checks;
        format!(
            "\u{feff}package p\r\n\r\n// é  \r\nfunc f(a, b, c int) int {{\r\n\t/* arm64:\"EOR\",{mnemonic} */ a = (a + b) ^ c\r\n  \
             a -= c   // arm64: {operands}  (why)\r\n\t// arm64:{count} {negative} -\"CALL\"\r\n\treturn a * b * c\r\n}}"
        )
    };
    let before = file(["\"ORR\"", "\"SUB R9, R9\"", "3\"MUL\"", "-`RET`"]);
    let after = blessed(&before, "", 0);
    let operands = &after[after.find("\"SUB R").unwrap()..after.find("  (why)").unwrap()];
    assert_eq!(after, file(["\"ADD \"", operands, "2\"MUL\"", "1`RET`"]));
    assert!(operands.starts_with("\"SUB R2, R"), "{operands}");
}

#[test]
fn a_new_check_holds_on_every_variant_instance_and_compiler() {
    let shift = "package p\n\nfunc f(a, n uint) uint {\n\treturn a << (n & 63) // amd64:\"SHRQ\"\n}\n";
    assert_eq!(blessed(shift, "--compiler both --target amd64/v3", 0), shift.replace("SHRQ", "SHLQ |SHLXQ "));
    let generic = "package p\n\nfunc f[T int | float64](a, b T) T {\n\ta -= b // arm64:\"MUL\"\n\treturn a\n}\n\nvar g, h = f[int], f[float64]\n";
    assert_eq!(blessed(generic, "", 0), generic.replace("MUL", "FSUBD |SUB "));
}

#[test]
fn a_check_line_becomes_the_nearest_instruction() {
    let file = "package p\n\n// ingot:filecheck arm64\n// CHECK: TEXT\n// CHECK-NEXT:  SUB R1, R0, R0\n// CHECK: RET\nfunc f(a, b int) int { return a + b }\n";
    assert_eq!(blessed(file, "", 0), file.replace("SUB", "ADD"));
}

#[test]
fn what_no_text_can_mend_stays_and_still_fails() {
    for code in [
        "func f(s []int) int { return s[0] } // ingot:nobounds",
        "// CHECK-NOT: TEXT\nfunc f() {}",
        "func f[T any]() {} // arm64:\"RET\"",
        "func f() int { return x } // arm64:\"RET\"",
        "func f(a int) int {\n\tb := a // arm64:\"ADD\"\n\treturn b\n}",
    ] {
        let file = format!("package p\n\n{code}\n");
        assert_eq!(blessed(&file, "", 1), file);
    }
}

#[test]
fn links_and_modes_are_kept() {
    let text = "package p\n\nfunc f(a, b int) int {\n\treturn a + b // arm64:\"SUB\"\n}\n";
    let project = Project::loose(&[("real.txt", text)]);
    let (real, set_mode) = (project.path("real.txt"), |mode| {
        fs::set_permissions(project.path("real.txt"), PermissionsExt::from_mode(mode))
    });
    std::os::unix::fs::symlink(&real, project.path("p.go")).unwrap();
    set_mode(0o444).unwrap();
    project.ingot("codegen-test --bless p.go").expect(2, &["it is read-only", "2 failed"]);
    set_mode(0o640).unwrap();
    project.ingot("codegen-test --bless p.go").expect(0, &["blessed p.go:4: \"SUB\" is now \"ADD \"", "2 passed"]);
    assert_eq!(fs::read_to_string(&real).unwrap(), text.replace("SUB", "ADD "));
    assert!(project.path("p.go").is_symlink() && real.metadata().unwrap().permissions().mode() & 0o777 == 0o640);
}
