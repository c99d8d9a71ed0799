use ingot_opt::{GENERIC_RULES, Machine, load_rules};

#[test]
fn the_rules_load() {
    load_rules(GENERIC_RULES, Machine::AMD64).unwrap();
}
