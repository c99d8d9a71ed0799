#[test]
fn rules_load() {
    for level in 1..=4 {
        let target = ingot_amd64::target(level);
        if let Err(error) = ingot_targets::Selector::new(target, target.rules().1) {
            panic!("{error}");
        }
    }
}
