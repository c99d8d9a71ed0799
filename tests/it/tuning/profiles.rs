//! `ingot asm --profile`.

use std::io::Write;

use super::HOT_FILES;
use crate::editing::shows;
use crate::support::Project;

const TAKE: &str = "test -run=^$ -bench=Churn -benchtime=20000x -cpuprofile=cpu.pprof";

fn profile_of(project: &Project, flags: &str) -> serde_json::Value {
    project.ingot(&format!("asm --json --func Churn --profile cpu.pprof {flags}")).expect(0, &[]).json_lines()[0]["profile"].clone()
}

#[test]
fn shares_fall_on_the_lines_and_instructions_that_ran_until_the_code_changes() {
    let project = Project::module(&HOT_FILES);
    project.ingot(TAKE).expect(0, &[]);
    let profile = profile_of(&project, "");
    let sum =
        |shares: &serde_json::Value| shares.as_object().unwrap().values().map(|it| it.as_f64().unwrap()).sum::<f64>();
    assert_eq!(profile["fit"], "instructions");
    assert!(
        sum(&profile["lines"]) > 0.5 && (sum(&profile["instructions"]) - sum(&profile["lines"])).abs() < 1e-6,
        "{profile}"
    );
    let listed = project.ingot("asm --loops --profile cpu.pprof").expect(0, &[]).stdout;
    shows(&listed, &["p.Churn", "% of the profile", "loop L", "% of the profile", "a trip:", "!Idle", "!other code"]);
    shows(&project.ingot("asm --func Idle --profile cpu.pprof").expect(0, &[]).stdout, &["no samples in it"]);
    let page = project.ingot("asm --html --loops --profile cpu.pprof").expect(0, &[]).stdout;
    shows(&page, &["&lt;b&gt;&amp;amp;", "% of the profile", "class=\"heading\"", "<abbr title=\"Divides", "!<b>"]);

    // Moving a function changes nothing.
    project.edit("p.go", "package p\n", "package p\n\n// Two\n// more lines.\n");
    assert_eq!(profile_of(&project, "")["fit"], "instructions");
    // The sizes stay, so only the executable's bytes tell.
    project.edit("p.go", "by | 1", "by | 5");
    let profile = profile_of(&project, "");
    assert!(profile["fit"] == "other-code" && sum(&profile["instructions"]) == 0.0 && sum(&profile["lines"]) > 0.5);
    project.ingot("asm --profile cpu.pprof").expect(0, &["the profile is of other code than this"]);
    std::fs::remove_file(project.path("p.test")).unwrap();
    assert_ne!(profile_of(&project, "")["fit"], "instructions");
}

#[test]
fn a_function_that_was_inlined_has_shares_by_line_and_names_its_caller() {
    let project = Project::module(&HOT_FILES);
    project.edit("p.go", "//go:noinline\n", "\n");
    project.ingot(TAKE).expect(0, &[]);
    assert_eq!(profile_of(&project, "")["fit"], "lines");
    let listed = project.ingot("asm --func Churn --profile cpu.pprof").expect(0, &[]).stdout;
    shows(&listed, &["all inlined: its instructions are in p.BenchmarkChurn", "%     7  sum +="]);
    project.ingot("asm --json --func BenchmarkChurn --profile cpu.pprof").expect(0, &["\"fit\":\"instructions\""]);
}

#[test]
fn a_profile_of_gcs_code_fits_only_gcs_listing() {
    let project = Project::module(&HOT_FILES);
    project.go(TAKE).expect(0, &[]);
    assert_eq!(profile_of(&project, "--compiler gc")["fit"], "instructions");
    assert_eq!(profile_of(&project, "")["fit"], "other-code");

    let other = Project::loose(&[("go.mod", "module example.com/other\n"), ("o.go", super::HOT)]);
    other.write("cpu.pprof", std::fs::read(project.path("cpu.pprof")).unwrap());
    other.ingot("asm --profile cpu.pprof").expect(2, &["no samples in example.com/other", "another program (p.test)"]);

    let whole = std::fs::read(project.path("cpu.pprof")).unwrap();
    project.write("cut", &whole[..whole.len() / 2]);
    project.ingot("asm --profile cut").expect(2, &["cannot use the profile", "cut: it is damaged"]);
    project.go("test -run=^$ -bench=Churn -benchtime=1x -memprofile=heap").expect(0, &[]);
    project.ingot("asm --profile heap").expect(2, &["it is no CPU profile"]);
}

#[test]
fn what_is_no_profile_is_refused() {
    let project = Project::module(&HOT_FILES);
    project.write("empty", "");
    let mut huge = std::fs::File::create(project.path("huge")).unwrap();
    huge.write_all(b"\n").and_then(|()| huge.set_len(1 << 33)).unwrap();
    for (name, cause) in [
        ("p.go", "not in pprof's format"),
        ("empty", "no CPU profile"),
        ("huge", "more than 64 MiB"),
        (".", "no regular file"),
        ("absent", "cannot read the profile"),
    ] {
        assert_eq!(project.ingot(&format!("asm --profile {name}")).expect(2, &[cause]).stdout, "");
    }
}
