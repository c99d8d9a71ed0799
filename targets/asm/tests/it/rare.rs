//! Instructions and registers that neither Go's library nor its tests cover agree with `go tool asm`.

use crate::support::*;

/// The line in a function without a frame, in a leaf with one, and after a call.
fn in_each_frame(line: &str) -> String {
    format!("TEXT ·a(SB), 4, $0\n{line}\nTEXT ·b(SB), 4, $16\n{line}\nTEXT ·c(SB), 4, $16\nCALL ·a(SB)\n{line}\n")
}

fn function(lines: impl IntoIterator<Item = String>) -> String {
    format!("TEXT ·f(SB), 4, $0\n{}\nRET\n", lines.into_iter().collect::<Vec<_>>().join("\n"))
}

/// The first quoted word of each line that has `mark`, in one of the sources of Go's assembler.
fn names_in(source: &str, mark: &str) -> Vec<String> {
    let text = std::fs::read_to_string(GOROOT.join("src/cmd/internal/obj").join(source)).unwrap();
    let lines = text.lines().filter(|line| line.contains(mark));
    let names: Vec<String> = lines.filter_map(|line| Some(line.split('"').nth(1)?.to_owned())).collect();
    assert!(names.len() > 100, "{names:?}");
    names
}

const LINKED: &[(Target, &str)] =
    &[(ARM64, "R5"), (MIPS64, "R5"), (MIPS, "R5"), (LOONG64, "R5"), (RISCV64, "X6"), (PPC64LE, "R5"), (S390X, "R5")];

#[test]
fn ret_goes_to_the_register_that_it_names() {
    for &(target, register) in LINKED {
        let bytes = |line: &str| Assembled::of(&in_each_frame(line), target).bytes_by_line();
        let [plain, in_parentheses] = [format!("RET {register}"), format!("RET ({register})")];
        assert_eq!(bytes(&plain), bytes(&in_parentheses));
        assert_ne!(bytes(&plain), bytes("RET"));
        // Go 1.26 ignores the register.
        if RELEASE.minor >= 27 {
            agrees_on_text(target, &in_each_frame(&format!("{in_parentheses}\nUNDEF")));
        }
    }
}

#[test]
fn getcallerpc_finds_the_return_address() {
    for &(target, register) in LINKED {
        agrees_on_text(target, &in_each_frame(&format!("GETCALLERPC {register}\nRET")));
    }
}

#[test]
fn arm64_has_every_system_register() {
    // Go's assembler has a wrong number for this one.
    let readable = names_in("arm64/sysRegEnc.go", "SR_READ").into_iter().filter(|name| name != "GMID_EL1");
    let reads = readable.map(|name| format!("MRS {name}, R1"));
    let writes = names_in("arm64/sysRegEnc.go", "SR_WRITE").into_iter().map(|name| format!("MSR R2, {name}"));
    agrees_on_text(ARM64, &function(reads.chain(writes)));
}

#[test]
fn arm64() {
    let lines = [
        "AT $0x7800, R1; IC $0x7500; MOVD $1, DIT; MOVD $1, SPSel",
        "AESE V5, V4; SHA1SU1 V1, V2; SHA512SU0 V3, V4; SHA256H V1, V2, V3; SHA512H2 V4, V5, V6",
    ];
    agrees_on_text(ARM64, &function(lines.map(String::from)));
}

/// The bytes are those of `llvm-mc`.
#[test]
fn where_go_errs_the_line_is_encoded_as_written() {
    let cases = [
        (ARM64, "MRS GMID_EL1, R1", "810039d5"),
        (ARM64, "VFCVTN V1.S4, V2.H4", "2268210e"),
        (LOONG64, "MOVWP 0x100000004(R4), R5", "1e1080033e000016de931000c5030024"),
        (PPC64LE, "SUBC R3, $0x80000001, R4", "00801f640100ff6310f8837c"),
    ];
    for (target, line, bytes) in cases {
        assert_eq!(Assembled::of(&function([line.into()]), target).bytes_by_line()[&2], bytes, "{line}");
    }
}

#[test]
fn riscv64_has_every_control_register() {
    let uses = |name: String| format!("CSRRW X5, {name}, X6\nCSRRS $3, {name}, X7");
    agrees_on_text(RISCV64, &function(names_in("riscv/inst.go", ": \"").into_iter().map(uses)));
}

#[test]
fn loong64_prefetches_blocks() {
    let blocks = ["0x1020", "0x1fffe01021", "0x100800", "0x80001021"];
    let lines = ["0", "-1", "2047", "-2048"].iter().zip(blocks).map(|it| format!("PRELDX {}(R7), ${}, $8", it.0, it.1));
    agrees_on_text(LOONG64, &function(lines));
    let errors = Assembled::of(&function(["PRELDX (R7), $0x20, $0".into()]), LOONG64).errors();
    assert_eq!(errors, ["2: PRELDX takes 1 to 256 blocks of 16 to 1024 bytes"]);
}

#[test]
fn ppc64() {
    let lines = [
        "REMU R3, R4",
        "SUBC R3, $32768, R4; SUBC R3, $-32769, R4; SUBC R3, $0x7fffffff, R3; SUBC R3, $-0x80000000, R4",
        "HASHST R2, -512(R1); HASHSTP R31, -264(R3); HASHCHK -256(R1), R2; HASHCHKP -8(R4), R0",
        "DCBI (R4)(R5); RFI; RFID; RFCI",
    ];
    agrees_on_text(Target("ppc64", "GOPPC64", "power10"), &function(lines.map(String::from)));
}

/// Runs this module's other tests again.
#[test]
fn the_same_holds_with_go_1_27() {
    pass_with_go_1_27(&["rare::"], 8);
}
