//! Machines share code through the program that GOCACHEPROG names, and a bad one costs only time.

use std::fs;

use crate::support::{Finished, Project, finish};

/// It takes a folder, and a way to misbehave.
const CACHE_PROGRAM: &str = r#"package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

func main() {
	folder, fault := os.Args[1], os.Args[2]
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	out.Encode(map[string]any{"ID": 0, "KnownCommands": []string{"get", "put", "close"}})
	for {
		var request struct {
			ID, BodySize       int64
			Command            string
			ActionID, OutputID []byte
		}
		if in.Decode(&request) != nil || fault == "dies" && request.ID == 2 {
			return
		}
		var body []byte
		path := filepath.Join(folder, fmt.Sprintf("%x", request.ActionID))
		if request.BodySize > 0 {
			in.Decode(&body)
		}
		switch sum := sha256.Sum256(body); {
		case fault == "hangs":
			os.Stderr.Close()
			time.Sleep(20 * time.Second)
		case fault == "mixes":
			all, _ := filepath.Glob(folder + "/*")
			path = all[int(request.ID)%len(all)]
		case request.Command == "put" && string(sum[:]) == string(request.OutputID):
			os.WriteFile(path, body, 0o600)
		}
		body, err := os.ReadFile(path)
		sum := sha256.Sum256(body)
		out.Encode(map[string]any{"ID": request.ID, "Miss": err != nil, "DiskPath": path, "OutputID": sum[:], "Size": len(body)})
	}
}
"#;

#[test]
fn a_second_machine_compiles_nothing_and_a_bad_cache_changes_nothing() {
    let server = Project::module(&[("main.go", CACHE_PROGRAM), ("store/.keep", "")]);
    server.go("build -o program .").expect(0, &[]);
    let program =
        |fault: &str| format!("{} {} {fault}", server.path("program").display(), server.path("store").display());
    let files = [
        (
            "lib/lib.go",
            "package lib\n\nimport \"strings\"\n\nfunc Loud(s string) string { return strings.ToUpper(s) }\n",
        ),
        ("main.go", "package main\n\nimport \"example.com/p/lib\"\n\nfunc main() { println(lib.Loud(\"a\")) }\n"),
        ("tiny/tiny.go", "package tiny\n"),
    ];
    let on_a_new_machine = |program: &str| -> (Finished, Vec<u8>, Project) {
        let project = Project::module(&files);
        let mut command = project.command("build -v -trimpath");
        // Most of these machines compile the runtime, which the verifier would make slow.
        command.env_remove("INGOT_VERIFY");
        let finished =
            finish(command.env("INGOT_CACHE", project.path(".cache")).env("GOCACHEPROG", program)).expect(0, &[]);
        (finished, fs::read(project.path("p")).unwrap(), project)
    };
    let (first, wanted, project) = on_a_new_machine(&program("none"));
    assert!(first.stderr.contains("strings\n") && first.stderr.contains("example.com/p/lib\n"));
    let stored = || fs::read_dir(server.path("store")).unwrap().count();
    let before = stored();
    finish(project.go_command("build ./tiny").env("GOCACHEPROG", program("none"))).expect(0, &[]);
    assert!(stored() > before, "`go` should use the program too");

    let (second, executable, project) = on_a_new_machine(&program("none"));
    assert_eq!((&*second.stderr, executable == wanted), ("", true));
    project.edit("lib/lib.go", "ToUpper(s)", "ToUpper(s + s)");
    let mut command = project.command("run -trimpath .");
    command.env_remove("INGOT_VERIFY");
    finish(command.env("INGOT_CACHE", project.path(".cache")).env("GOCACHEPROG", program("none"))).expect(0, &["AA\n"]);

    for (program, note) in [
        (program("mixes"), ""),
        (program("dies"), "has ended"),
        (program("hangs"), "too slow"),
        ("/absent".into(), "cannot start"),
    ] {
        let (finished, executable, _) = on_a_new_machine(&program);
        assert!(executable == wanted && finished.stderr.contains(note), "{program}: {}", finished.stderr);
    }
}
