//! arm64's SVE agrees with Go 1.27's assembler: on the lines of its tests, and on variations of them.

use crate::support::*;

const ARRANGEMENTS: &[&str] = &["B", "H", "S", "D", "Q"];
const EDGES: &[i64] = &[0, 1, 2, 3, 4, 7, 8, 15, 16, 24, 31, 32, 63, 64, 90, 127, 128, 180, 255, 256, 270, 0x7f00];
const VARIATIONS_OF_EACH: usize = 8;
/// Go's assembler is slow on a file with many errors.
const LINES_IN_A_FILE: usize = 1000;

/// Each instruction in one of Go's files of tests, and its comment.
pub(crate) fn samples(name: &str) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(GOROOT_1_27.join("src/cmd/asm/internal/asm/testdata").join(name)).unwrap();
    let parts = text.lines().filter_map(|line| line.split_once("//")).map(|it| (it.0.trim(), it.1.trim()));
    let all: Vec<_> = parts.filter(|it| !it.0.is_empty()).map(|it| (it.0.to_owned(), it.1.to_owned())).collect();
    assert!(all.len() > 1300, "{name} has only {} lines", all.len());
    all
}

/// Names, numbers, and each mark between them.
pub(crate) fn tokens(line: &str) -> Vec<String> {
    let runs = line.as_bytes().chunk_by(|one, next| one.is_ascii_alphanumeric() && next.is_ascii_alphanumeric());
    runs.map(|run| String::from_utf8_lossy(run).into()).collect()
}

/// The first of the lines is the file's second.
fn function(lines: &[&str]) -> String {
    format!("TEXT f(SB), 4, $0\n{}\n", lines.join("\n"))
}

/// The bytes of each line, unless it is refused.
fn by_ingot(lines: &[&str]) -> Vec<Option<String>> {
    let mut bytes = Assembled::of(&function(lines), ARM64).bytes_by_line();
    (2..).take(lines.len()).map(|number| bytes.remove(&number)).collect()
}

/// What Go's assembler prints: as an error if it refuses a line.
fn run_go(lines: &[&str], flag: &str) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("case.s"), function(lines)).unwrap();
    let mut command = ARM64.command(GOROOT_1_27.join("bin/go"));
    command.env("GOROOT", &*GOROOT_1_27).env("GOEXPERIMENT", "simd").current_dir(folder.path());
    let output = command.args(["tool", "asm", "-p=p", flag, "-o=case.o", "case.s"]).output().unwrap();
    let report = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    if output.status.success() { Ok(report) } else { Err(report) }
}

/// As `by_ingot`. Go's assembler encodes nothing while a line has an error, so it is asked again without those.
fn by_go(lines: &[&str]) -> Vec<Option<String>> {
    let mut lines = lines.to_vec();
    while let Err(report) = run_go(&lines, "-e") {
        let number = |row: &str| row.split_once("case.s:")?.1.split([':', ')']).next()?.parse().ok();
        let refused: Vec<usize> = report.lines().filter_map(number).collect();
        assert!(!refused.is_empty(), "{report}");
        for number in refused {
            lines[number - 2] = "";
        }
    }
    let listing = run_go(&lines, "-S").unwrap();
    let dump = listing.lines().filter(|row| row.starts_with("\t0x") && !row.contains("case.s"));
    let bytes: Vec<&str> = dump.flat_map(|row| row.split(' ').skip(1).take_while(|it| it.len() == 2)).collect();
    let mut words = bytes.chunks(4).map(<[&str]>::concat);
    lines.iter().map(|line| (!line.is_empty()).then(|| words.next().unwrap())).collect()
}

/// The line with another register, number or arrangement, in one place or wherever the old one stands.
fn vary(line: &str, random: &mut fastrand::Rng) -> String {
    let mut tokens = tokens(line);
    let places = (1..tokens.len()).filter(|&place| tokens[place].starts_with(char::is_alphanumeric));
    let Some(place) = random.choice(places.collect::<Vec<_>>()) else { return line.into() };
    let old = tokens[place].clone();
    let new = match old.trim_end_matches(char::is_numeric) {
        "" if tokens[place - 1] == "$" && random.bool() => format!("-{}", EDGES[random.usize(..EDGES.len())]),
        "" if tokens[place - 1] == "<" => random.u8(..5).to_string(),
        "" if !line.contains("$(") => EDGES[random.usize(..EDGES.len())].to_string(),
        "M" | "Z" if old.len() == 1 => ["M", "Z"][random.usize(..2)].into(),
        "UXTW" | "SXTW" => ["UXTW", "SXTW"][random.usize(..2)].into(),
        bank @ ("P" | "PN") => format!("{bank}{}", random.u8(..16)),
        bank @ ("Z" | "V" | "R") => format!("{bank}{}", random.u8(..32)),
        _ if ARRANGEMENTS.contains(&old.as_str()) => ARRANGEMENTS[random.usize(..ARRANGEMENTS.len())].into(),
        _ => return line.into(),
    };
    let is_everywhere = random.bool() && !old.starts_with(char::is_numeric);
    for (number, token) in tokens.iter_mut().enumerate() {
        if number == place || is_everywhere && *token == old {
            token.clone_from(&new);
        }
    }
    tokens.concat()
}

/// Go's assembler crashes on one.
fn has_backward_range(line: &str) -> bool {
    let number = |register: &str| register.strip_prefix('Z')?.parse::<u8>().ok();
    tokens(line).windows(5).any(|range| range[3] == "-" && number(&range[0]) > number(&range[4]))
}

/// Whether the line has a general register for an element, whose size Go's assembler takes from the mnemonic.
fn moves_general(mnemonic: &str) -> bool {
    ["ZDUP", "ZCPY", "ZINSR", "ZINDEX", "ZLASTA", "ZLASTB", "ZCLASTA", "ZCLASTB"].contains(&mnemonic)
}

fn has_mask(mnemonic: &str, line: &str) -> bool {
    ["ZAND", "ZORR", "ZEOR", "ZDUPM"].contains(&mnemonic) && line.contains('$')
}

/// Whether Go's assembler may give another instruction than the one that is written.
fn go_errs(line: &str) -> bool {
    let (mnemonic, operands) = line.split_once(' ').unwrap_or_default();
    moves_general(mnemonic) && operands.contains('R') && !operands.contains(".D")
        || has_mask(mnemonic, line) && operands.contains("$-") && operands.ends_with(".S")
        || mnemonic.contains("QRSHR") && operands.contains(".H-")
}

/// Whether Go's assembler may take the line though no instruction has its operands.
fn go_is_lax(line: &str) -> bool {
    let (mnemonic, operands) = line.split_once(' ').unwrap_or_default();
    let has_scalar = operands.split(", ").any(|it| it.starts_with('V') && !it.contains(['.', 'L']));
    let has_size_in_name = has_scalar || mnemonic.strip_suffix('W').is_some_and(moves_general);
    let narrows = ["SHRNB", "SHRNT", "SHRUNB", "SHRUNT"].iter().any(|end| mnemonic.ends_with(end));
    let shifts_byte = operands.starts_with('$') && operands.ends_with(".B") && operands.find(',') >= Some(4);
    has_size_in_name || narrows || shifts_byte || has_mask(mnemonic, line) || mnemonic == "ZSPLICE"
}

#[test]
fn go_s_samples_get_their_bytes() {
    let samples = samples("arm64sveenc.s");
    let lines: Vec<&str> = samples.iter().map(|it| it.0.as_str()).collect();
    let wrong: Vec<_> =
        samples.iter().zip(by_ingot(&lines)).filter(|(it, ours)| ours.as_ref() != Some(&it.1)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn go_s_bad_samples_are_refused() {
    let samples = samples("arm64sveerror.s");
    let lines: Vec<&str> = samples.iter().map(|it| it.0.as_str()).collect();
    let taken: Vec<_> = lines.iter().zip(by_ingot(&lines)).filter(|it| it.1.is_some()).collect();
    assert!(taken.is_empty(), "{taken:#?}");
}

#[test]
fn a_listing_spells_a_line_as_it_is_written() {
    let samples = samples("arm64sveenc.s");
    let lines: Vec<&str> = samples.iter().map(|it| it.0.as_str()).collect();
    let assembled = Assembled::of(&function(&lines), ARM64);
    assert_eq!(assembled.codes[0].rows.iter().map(|row| row.text.as_str()).collect::<Vec<_>>(), lines);
}

#[test]
fn variations_are_taken_and_refused_as_go_does() {
    let mut random = seeded();
    let mut varied = Vec::new();
    for (line, _) in samples("arm64sveenc.s") {
        varied.extend((0..VARIATIONS_OF_EACH).map(|_| vary(&vary(&line, &mut random), &mut random)));
    }
    let lines: Vec<&str> = varied.iter().map(String::as_str).filter(|line| !has_backward_range(line)).collect();
    let (mut taken, mut refused, mut wrong) = (0, 0, Vec::new());
    for ((line, ours), theirs) in lines.iter().zip(by_ingot(&lines)).zip(lines.chunks(LINES_IN_A_FILE).flat_map(by_go))
    {
        match (&ours, &theirs) {
            (None, None) => refused += 1,
            _ if ours == theirs => taken += 1,
            (Some(_), Some(_)) if go_errs(line) => {}
            (None, Some(_)) if go_is_lax(line) => {}
            _ => wrong.push(format!("{line}: ingot gives {ours:?}, and Go {theirs:?}")),
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(taken > 3000 && refused > 3000, "{taken} taken, {refused} refused");
}

/// The bytes are those of `llvm-mc`.
#[test]
fn where_go_errs_the_line_is_encoded_as_written() {
    let cases = [
        ("ZDUP R1, Z31.H", Some("3f386005")),
        ("ZLASTB Z5.H, P5, R3", Some("a3b46105")),
        ("ZEOR $-4, Z4.S, Z4.S", Some("a4f34005")),
        ("ZSQRSHRN $2, [Z4.H-Z5.H], Z5.B", Some("8528ae45")),
        ("ZLD1RB x+8(FP), P0.Z, [Z0.B]", Some("e0835084")),
        ("ZUMAXVD Z7.B, P3, V0", None),
        ("ZSHRNB $9, Z2.H, Z3.B", None),
        ("ZSUB $512, Z3.B, Z3.B", None),
        ("ZAND $257, Z6.B, Z6.B", None),
        ("ZSPLICE Z7.D, Z5.D, P8, Z5.D", None),
        ("ZLD1SB (ZR)(R3), P4.Z, [Z4.S]", None),
        ("PPFALSE PN9.B", None),
    ];
    assert_eq!(by_ingot(&cases.map(|it| it.0)), cases.map(|it| it.1.map(String::from)));
}

#[test]
fn other_instructions_may_use_its_registers_names() {
    let assembled = Assembled::of(&function(&["P1: MOVD Z0+0(FP), R0", "CBZ R0, P1"]), ARM64);
    assert_eq!(assembled.errors(), [""; 0]);
}

#[test]
fn a_bad_operand_is_named() {
    let lines = ["ZADD Z1.B, Z2.H, Z3.B", "ZFROB Z1", "ZLDR (VL+1)(R0), Z1", "ZSQCVTN [Z2.S-Z3.H], Z1.H"];
    let mut errors = Assembled::of(&function(&lines), ARM64).errors();
    errors.sort();
    let expected = [
        "2: ZADD cannot take `Z1.B, Z2.H, Z3.B`",
        "3: unknown instruction ZFROB on arm64",
        "4: expected `*`, found `+`",
        "5: both ends of a range must have one arrangement",
    ];
    assert_eq!(errors, expected);
}
