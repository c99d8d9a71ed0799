//! Proves every built-in rule. No other test runs meanwhile, so that the solver keeps well within its time for a question.

use std::process::Command;

use serde_json::Value;

#[test]
fn the_built_in_rules_are_proved_but_for_those_on_the_list() {
    let output = Command::new(env!("CARGO_BIN_EXE_ingot")).args(["prove", "--json"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let lines: Vec<Value> =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect();
    let text = |line: &Value, key: &str| line[key].as_str().unwrap().to_owned();
    let unproved = lines.iter().filter(|line| line["status"].as_str().is_some_and(|status| status != "proved"));
    let found: String = unproved
        .map(|it| format!("{}: {}\n    {}\n", text(it, "file"), text(it, "rule"), text(it, "reason")))
        .collect();
    let listed = include_str!("../targets/prove/unproved.txt").split_once("\n\n").unwrap().1;
    // On a busy machine a reason may be the limit on time, and not that on steps.
    let is_same = found.lines().step_by(2).eq(listed.lines().step_by(2));
    assert!(is_same, "targets/prove/unproved.txt may only shrink. These are unproved now:\n{found}");
    let sets: Vec<_> = lines.iter().filter(|line| line["set"].is_string()).collect();
    assert_eq!(sets.len(), 8);
    for set in sets {
        let least = match set["set"].as_str().unwrap() {
            "generic" => 98,
            "amd64" | "arm64" => 95,
            _ => 85,
        };
        assert!(set["proved"].as_u64().unwrap() * 100 >= set["rules"].as_u64().unwrap() * least, "{set}");
    }
}
