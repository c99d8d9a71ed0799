//! Every selection rule of every target fires in a function that runs, and gives what its operations define.

use ingot_db::Target;
use ingot_targets_testing::{RuleCoverage, Tested};

/// `cargo xtask rules` shows what this prints. `INGOT_ARCHES` narrows it to some architectures, with commas between.
#[test]
fn every_rule_of_each_target_runs() {
    let chosen = std::env::var("INGOT_ARCHES").unwrap_or_default();
    let named = chosen.split(',').filter(|arch| !arch.is_empty()).map(|arch| arch.parse().unwrap());
    let targets: Vec<Target> = if chosen.is_empty() { Target::baselines().collect() } else { named.collect() };
    let mut coverage = RuleCoverage::default();
    targets.iter().for_each(|target| coverage.run(target.family()));

    // One target's own rules may hide a shared one, which another target then reaches.
    let is_own = |file: &str| {
        let own = |target: &Target| target.family().variants[0].back_end.rules().0.trim_end_matches(".rules");
        targets.iter().any(|target| file.starts_with(own(target)))
    };
    let rules: Vec<_> = coverage.rules().filter(|(name, _)| chosen.is_empty() || is_own(&name.file)).collect();
    for file in rules.chunk_by(|a, b| a.0.file == b.0.file) {
        let [ran, compiled] =
            [Tested::Run, Tested::Compiled].map(|how| file.iter().filter(|rule| rule.1 == how).count());
        let rest =
            if compiled == 0 { String::new() } else { format!(", and {compiled} more fired that qemu cannot run") };
        println!("{}: {ran} of {} rules ran{rest}", file[0].0.file, file.len());
    }
    let idle = rules.iter().filter(|rule| rule.1 == Tested::Never);
    let idle: String = idle.map(|(name, _)| format!("{name}: {}\n", name.text)).collect();
    assert!(idle.is_empty(), "no test fires these rules; add patterns to targets/testing/src/shapes.rules\n{idle}");
}
