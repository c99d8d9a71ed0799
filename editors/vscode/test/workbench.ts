/** A real VS Code, served by code-server on loopback and driven through Chromium, with the packaged extension. */

import { execFileSync, spawn } from "node:child_process";
import type { ChildProcess } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  readdirSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";
import type { Browser, Locator, Page } from "playwright-core";

/** Only there so that a failure ends. */
const PATIENCE_MS = 120_000;

/** An editor has only the lines that it shows, so this is tall enough for a whole listing. */
const WINDOW = { width: 1500, height: 2400 };

function program(...names: string[]): string {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  const found = names.flatMap((name) => folders.map((folder) => path.join(folder, name))).find(existsSync);
  if (found === undefined) {
    throw new Error(`${names.join(" or ")} is not on PATH: run these tests with \`cargo xtask editors\``);
  }
  return found;
}

/** Waits until what `read` gives matches. */
export async function until(read: () => Promise<string>, wanted: RegExp): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  for (let found = await read(); !wanted.test(found); found = await read()) {
    if (Date.now() > deadline) {
      throw new Error(`${String(wanted)} is not in:\n${found}`);
    }
    await sleep(100);
  }
}

export class Workbench {
  private readonly home = realpathSync(mkdtempSync(path.join(tmpdir(), "ingot-vscode-")));
  private server: ChildProcess | undefined;
  private browser: Browser | undefined;
  private openPage: Page | undefined;

  get page(): Page {
    if (this.openPage === undefined) {
      throw new Error("the workbench did not start");
    }
    return this.openPage;
  }

  /** Writes a file of the project. */
  write(name: string, text: string): void {
    const file = path.join(this.home, "project", name);
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, text);
  }

  async start(): Promise<void> {
    const port = await this.serve();
    this.browser = await chromium.launch({
      executablePath: program("chromium", "chromium-browser"),
      args: [
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      ],
    });
    this.openPage = await this.browser.newPage({ viewport: WINDOW, colorScheme: "dark" });
    this.page.setDefaultTimeout(PATIENCE_MS);
    await this.page.goto(`http://127.0.0.1:${port}/?folder=${path.join(this.home, "project")}`);
    await this.page.locator(".explorer-item").first().waitFor();
  }

  private async serve(): Promise<string> {
    const settings = {
      "workbench.startupEditor": "none",
      "workbench.secondarySideBar.defaultVisibility": "hidden",
      "chat.disableAIFeatures": true,
      "breadcrumbs.enabled": false,
      "editor.minimap.enabled": false,
      "editor.autoClosingBrackets": "never",
      "editor.quickSuggestions": { other: false },
      "editor.inlayHints.maximumLength": 0,
      "extensions.autoCheckUpdates": false,
      "files.autoSave": "off",
      "telemetry.telemetryLevel": "off",
      "window.autoDetectColorScheme": true,
    };
    // A remote window takes a path from the machine's settings, and from the user's only until it knows the extension.
    const scopes = { User: settings, Machine: { "ingot.path": process.env.INGOT ?? program("ingot") } };
    for (const [scope, own] of Object.entries(scopes)) {
      mkdirSync(path.join(this.home, "data", scope), { recursive: true });
      writeFileSync(path.join(this.home, "data", scope, "settings.json"), JSON.stringify(own));
    }
    writeFileSync(path.join(this.home, "config.yaml"), "auth: none\nbind-addr: 127.0.0.1:0\n");
    const own = ["--config", "config.yaml", "--user-data-dir", "data", "--extensions-dir", "extensions"];
    const common = own.map((word) => (word.startsWith("-") ? word : path.join(this.home, word)));
    // Without VSCODE_CLI, extensions get the PATH of a login shell, which lacks the Go that was installed for the tests.
    const env = { ...process.env, EXTENSIONS_GALLERY: "{}", XDG_DATA_HOME: this.home, VSCODE_CLI: "1" };
    execFileSync(program("code-server"), [...common, "--install-extension", path.resolve("ingot.vsix")], { env });

    const quiet = ["telemetry", "update-check", "workspace-trust", "proxy"].map((name) => `--disable-${name}`);
    const server = spawn(program("code-server"), [...common, ...quiet], {
      env,
      detached: true,
      stdio: ["ignore", "pipe", "ignore"],
    });
    this.server = server;
    // It has a process group of its own, which an interrupt would not reach.
    for (const signal of ["SIGINT", "SIGTERM"]) {
      process.once(signal, () => {
        this.endServer();
        process.exit(1);
      });
    }
    for await (const line of createInterface(server.stdout)) {
      const port = /listening on http:\/\/127\.0\.0\.1:(\d+)/.exec(line)?.[1];
      if (port !== undefined) {
        server.stdout.resume();
        return port;
      }
    }
    throw new Error("code-server ended before it listened");
  }

  /** Its whole group: the extension host and the language server too. */
  private endServer(): void {
    if (this.server?.pid !== undefined && this.server.exitCode === null) {
      process.kill(-this.server.pid, "SIGKILL");
    }
  }

  /** The window's messages, and the ends of the logs of the extension and its host. */
  async account(): Promise<string> {
    const logs = path.join(this.home, "data/logs");
    const names = readdirSync(logs, { recursive: true, encoding: "utf8" });
    const ends = names
      .filter((name) => /(remoteexthost|ingot)\.log$/.test(name))
      .map((name) => `${name}:\n${readFileSync(path.join(logs, name), "utf8").slice(-3000)}`);
    return [...(await this.page.locator(".notification-list-item-message").allInnerTexts()), ...ends].join("\n");
  }

  /** Saves a picture of the window in the folder that INGOT_PICTURES names, if it names one. */
  async photograph(name: string): Promise<void> {
    const folder = process.env.INGOT_PICTURES;
    if (folder !== undefined) {
      await this.command("Notifications: Clear All Notifications");
      await this.page.setViewportSize({ ...WINDOW, height: 860 });
      await sleep(1500);
      await this.page.screenshot({ path: path.join(folder, `${name}.png`) });
      await this.page.setViewportSize(WINDOW);
    }
  }

  async stop(): Promise<void> {
    await this.browser?.close();
    this.endServer();
    rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }

  /** Picks the entry with this label from the list that is open, after typing `typed`. */
  async choose(label: string, typed: string = label): Promise<void> {
    await this.page.locator(".quick-input-box input").fill(typed);
    await this.page.locator(".quick-input-list .label-name").getByText(label, { exact: true }).first().click();
  }

  async command(title: string): Promise<void> {
    await this.page.keyboard.press("F1");
    await this.choose(title, `>${title}`);
  }

  async open(name: string): Promise<void> {
    await this.page.keyboard.press("Control+p");
    await this.choose(name);
    await this.editor(name).locator(".view-line").first().waitFor();
  }

  editor(name: string): Locator {
    return this.page.locator(`.editor-instance > .monaco-editor[data-uri$="${name}"]`);
  }

  /** The visible lines of an editor, hints included. With `onlyLinked`, those that the cursor has lit up. */
  async text(name: string, onlyLinked = false): Promise<string> {
    const read = (editors: Element[], onlyLinked: boolean): string => {
      const top = (element: Element | null): number => parseFloat((element as HTMLElement | null)?.style.top ?? "");
      const all = (selector: string): Element[] => editors.flatMap((it) => [...it.querySelectorAll(selector)]);
      const marks = all(".view-overlays .cdr").filter((mark) => {
        return (
          mark.className.includes("TextEditorDecorationType") &&
          getComputedStyle(mark).backgroundColor !== "rgba(0, 0, 0, 0)"
        );
      });
      const linked = marks.map((mark) => top(mark.parentElement));
      const lines = all(".view-line").filter((line) => !onlyLinked || linked.includes(top(line)));
      return lines
        .sort((a, b) => top(a) - top(b))
        .map((line) => line.textContent)
        .join("\n");
    };
    return (await this.editor(name).evaluateAll(read, onlyLinked)).replaceAll("\u00a0", " ").replaceAll("\u200c", "");
  }

  /** Puts the cursor at the start of a line, counted from 1, of the editor that has the focus. */
  async goToLine(line: number): Promise<void> {
    await this.page.keyboard.press("Control+Home");
    for (let at = 1; at < line; at++) {
      await this.page.keyboard.press("ArrowDown");
    }
  }
}
