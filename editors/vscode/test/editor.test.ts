/** One session in VS Code. Each test goes on where the last one ended. */

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { Workbench, until } from "./workbench";

const SOURCE = `package hot

import "math/bits"

func Mix(a, b uint64) uint64 {
\t// arm64:"EOR"
\tx := a ^ b
\treturn bits.RotateLeft64(x, 13) + b
}

func Sum(table []uint32, keys []byte) uint32 {
\tvar sum uint32
\tfor _, k := range keys {
\t\tsum += table[k] // <b>bold</b>
\t}
\treturn sum
}

func Larger[T int | float64](a, b T) T {
\treturn max(a, b)
}
`;

const BENCHMARK = `package hot

import "testing"

var sum, table, keys = Sum, make([]uint32, 256), make([]byte, 4096)

func BenchmarkSum(b *testing.B) {
\tfor range b.N {
\t\tsum(table, keys)
\t}
}
`;

const code = new Workbench();
const pane = (): Promise<string> => code.text(".ingot-asm");
const source = (): Promise<string> => code.text("hot.go");
const lenses = async (): Promise<string> =>
  (await code.page.locator(".codelens-decoration").allInnerTexts()).join("\n");
const settings = (own: object): void =>
  code.write(".vscode/settings.json", JSON.stringify({ "ingot.targets": ["amd64"], ...own }));

before(async () => {
  code.write("go.mod", "module hot\n\ngo 1.26\n");
  code.write("hot.go", SOURCE);
  code.write("hot_test.go", BENCHMARK);
  code.write("rules/arm64-mine.rules", "// Tried first.\n");
  settings({});
  await code.start();
  await code.open("hot.go");
  await code.page.keyboard.press("Control+b");
});

after(() => code.stop());

let unfinished: string | undefined;

/** After a failure the window is in no known state, so later steps fail at once rather than wait for it. */
function step(name: string, body: () => Promise<void>): void {
  void test(name, async () => {
    assert.ok(unfinished === undefined, `an earlier step failed: ${unfinished ?? ""}`);
    unfinished = name;
    await body().catch(async (error: unknown) => {
      console.error(await code.account());
      throw error;
    });
    unfinished = undefined;
  });
}

step("hints, marks and lenses appear in the source", async () => {
  await until(source, /x := a \^ b.*XORQ[^]*table\[k\].*bounds check[^]*no instance/);
  await until(lenses, /amd64\/v1: \d+ bytes, frame 0 \| checks: 2 passed/);
});

step("a lens opens the pane, which follows the cursor", async () => {
  await code.page.locator(".codelens-decoration a").first().click();
  await until(pane, /hot\.Mix[^]*ROLQ \$13/);
  await code.goToLine(14);
  await until(pane, /hot\.Sum/);
  await until(() => code.text(".ingot-asm", true), /^ {2}14 {2}sum \+= table\[k\] \/\/ <b>bold<\/b>\n[^]*ADDL/);
  assert.doesNotMatch(await code.text(".ingot-asm", true), /RET/);
});

step("the source follows the cursor in the pane", async () => {
  await code.editor(".ingot-asm").getByText("RET", { exact: true }).click();
  await until(() => code.text("hot.go", true), /^ *return sum[^\n]*$/);
  await code.page.keyboard.press("Control+1");
  await until(() => code.page.locator("#status\\.editor\\.selection").innerText(), /Ln 16,/);
});

step("the loop view shows a trip, and says what a mnemonic does", async () => {
  await code.command("ingot: Toggle Loop View");
  await until(pane, /loop L\d+, lines 13 to 14\n {2}a trip: \d+ instructions[^]*cycles on skylake[^]*╭[^]*=k[^]*cold:/);
  await code.editor(".ingot-asm").getByText("MOVBLZX", { exact: true }).first().hover();
  await code.page.locator(".monaco-hover").getByText("Widens a byte").waitFor();
});

step("the lenses of a benchmark profile it, and compare it with gc", async () => {
  await code.open("hot_test.go");
  await code.page.locator(".codelens-decoration a").getByText("compare with gc").click();
  await until(lenses, /against\sgc:\sBenchmarkSum.*95%\swithin/);
  await code.page.locator(".codelens-decoration a").getByText("profile", { exact: true }).click();
  await until(lenses, /profiled/);
  await code.open("hot.go");
  await code.goToLine(14);
  await until(source, /table\[k\].*◔ \d+\.\d%/);
  await until(pane, /^hot\.Sum[^]*% of the profile[^]*\n *\d+\.\d% [0-9a-f]{4} /);
  await code.photograph("profile");
  await code.command("ingot: Drop Profile");
  await code.command("ingot: Toggle Loop View");
  await until(pane, /^hot\.Sum(?![^]*profile)/);
  await code.goToLine(16);
});

step("the pane changes with each key, and is marked stale while the function is broken", async () => {
  await code.page.keyboard.press("Home");
  await code.page.keyboard.press("Shift+End");
  await code.page.keyboard.type("return sum ^ 4321");
  await until(pane, /XORL \$4321/);
  await code.page.keyboard.type(" +");
  await until(pane, /stale[^]*XORL \$4321/);
  await code.page.keyboard.type(" 77");
  await until(pane, /^hot\.Sum[^]*LEAL 77/);
  await code.command("ingot: Compare With...");
  await code.choose("Before the last edit");
  await until(pane, /before the last edit[^]*\* .*\| +XORL \$4321/);
  await code.command("ingot: Compare With...");
  await code.choose("Nothing");
});

step("the picker changes the target of the pane and the hints", async () => {
  await code.goToLine(7);
  await code.command("ingot: Pick Target");
  await code.choose("arm64/v8.0");
  await until(pane, /arm64\/v8\.0[^]*EOR/);
  await until(source, /x := a \^ b.*EOR/);
});

step("two targets are compared, and ingot with gc", async () => {
  await code.command("ingot: Compare With...");
  await code.choose("amd64/v3");
  await until(pane, /arm64\/v8\.0.*\| amd64\/v3[^]*EOR.*\| +XORQ/);
  await code.command("ingot: Compare With...");
  await code.choose("gc");
  await until(pane, /\| gc arm64\/v8\.0: \d+ B[^]*EOR.*\| +EOR/);
  await code.command("ingot: Compare With...");
  await code.choose("Nothing");
});

step("an unsaved rule changes the assembly, and the instruction leads back to it", async () => {
  settings({ "ingot.rules": ["rules"] });
  await code.open("arm64-mine.rules");
  await code.page.keyboard.press("Control+End");
  await code.page.keyboard.type("(Xor x y) => (ORR x z");
  await code.editor(".rules").locator(".squiggly-error").waitFor({ state: "attached" });
  await code.page.keyboard.press("Backspace");
  await code.page.keyboard.type("y)");
  await until(pane, /^hot\.Mix[^]*ORR R/);

  await code.open("hot.go");
  await code.editor(".ingot-asm").getByText("ORR", { exact: true }).click();
  await code.page.keyboard.press("F12");
  await until(() => code.text(".rules"), /\(Xor x y\) => \(ORR x y\)/);
  await until(() => code.page.locator("#status\\.editor\\.selection").innerText(), /Ln 2,/);
});
