//! Patterns are accepted, refused and matched as Go's `regexp` package does it.

use std::process::Command;

use ingot_check::Pattern;

/// Prints a line for each pattern: `bad`, or one digit for each text.
const ORACLE: &str = r#"package main

import ("fmt"; "os"; "regexp"; "strings")

func lines(path string) []string {
	data, err := os.ReadFile(path)
	if err != nil { panic(err) }
	return strings.Split(string(data), "\n")
}

func main() {
	texts := lines("texts")
	for _, pattern := range lines("patterns") {
		re, err := regexp.Compile(pattern)
		if err != nil { fmt.Println("bad"); continue }
		verdict := ""
		for _, text := range texts {
			if at := re.FindStringIndex(text); at != nil && at[0] == 0 && at[1] > 0 { verdict += "1" } else { verdict += "0" }
		}
		fmt.Println(verdict)
	}
}
"#;

const TEXTS: &[&str] = &[
    "A",
    "a",
    "AA",
    "Aa1",
    "A A",
    "x << 3",
    "interface{}",
    "[",
    "]",
    "-",
    "&",
    "~",
    "é",
    "Aé",
    "٣",
    "A{",
    "A{,2}",
    "1.5",
];

const KNOWN_TRAPS: &str = r"\QA{\E interface{} [[] [\w-.] \101 x\ \<\<\ 3 [a&&b] [A~~B] \d \w A\b A\B [^\W] []] [^]] A{,2}
    A{2} A{1001} A{2,1} A{01} (?i)a (?i:a)A (?ii)a (?i-i)a (?P<n>A) (?<n>A) (?=A) (?<=A) \1 \8 \x41 \x{e9} \xg \pL \p{^L}
    \P{Greek} \p{Nonsense} [[:alpha:]] [[:^alpha:]] [[:nope:]] [a-\d] [z-a] [A-[] A** A*? A+?+ \C \Z \z A\z [\b] (?U)A+ \é";

const PIECES: &str = r"A a 1 é . - & ~ [ ] [^ ( ) (?: | * + ? { } {2} , ^ $ \ \d \W \s \b \< \Q \E \0 : #";

#[test]
fn patterns_behave_as_in_go() {
    let mut patterns: Vec<String> = KNOWN_TRAPS.replace(r"\ ", r"\x20").split_whitespace().map(str::to_owned).collect();
    let pieces: Vec<&str> = PIECES.split(' ').collect();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..5000 {
        patterns.push((0..random.usize(1..7)).map(|_| pieces[random.usize(..pieces.len())]).collect());
    }

    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("main.go", ORACLE), ("patterns", &patterns.join("\n")), ("texts", &TEXTS.join("\n"))] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let output = Command::new("go").args(["run", "main.go"]).current_dir(&folder).output().expect("go is on PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let verdicts = String::from_utf8(output.stdout).unwrap();

    assert_eq!(verdicts.lines().count(), patterns.len());
    for (source, expected) in patterns.iter().zip(verdicts.lines()) {
        let actual: String = match Pattern::new(source) {
            Ok(pattern) => TEXTS.iter().map(|text| if pattern.matches(text) { '1' } else { '0' }).collect(),
            Err(_) => "bad".to_owned(),
        };
        assert_eq!(actual, expected, "{source}");
    }
}
