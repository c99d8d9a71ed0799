/** The extension's commands and its item in the status bar. */

import * as vscode from "vscode";

import { Pane } from "./pane";
import type { Side } from "./protocol";
import { Server } from "./server";

let server: Server | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const own = (server = new Server());
  const pane = new Pane(own);
  const status = vscode.window.createStatusBarItem(vscode.StatusBarAlignment.Right);
  status.command = "ingot.pickTarget";
  status.tooltip = "The target that ingot shows";
  const showStatus = (): void => {
    status.text = `$(chip) ${own.target() ?? "default target"}`;
    status.show();
  };
  context.subscriptions.push(
    status,
    ...pane.register(),
    own.onDidChange(showStatus),
    vscode.workspace.onDidChangeConfiguration((change) => reconfigure(own, change)),
    vscode.commands.registerCommand("ingot.restart", () => own.restart()),
    vscode.commands.registerCommand("ingot.pickTarget", () => pickTarget(own)),
    vscode.commands.registerCommand("ingot.compare", () => pickComparison(own, pane)),
    vscode.commands.registerCommand("ingot.toggleLoops", () => pane.toggleLoops()),
    vscode.commands.registerCommand("ingot.pickProfile", pickProfile),
    vscode.commands.registerCommand("ingot.dropProfile", () => vscode.commands.executeCommand("ingot.loadProfile")),
    // A lens or a code action names a place. The button above the editor passes only a URI.
    vscode.commands.registerCommand("ingot.showAssembly", (uri?: unknown, at?: { line: number; character: number }) =>
      pane.show(
        typeof uri === "string" && at !== undefined
          ? new vscode.Location(vscode.Uri.parse(uri), new vscode.Position(at.line, at.character))
          : undefined,
      ),
    ),
  );
  await own.restart();
}

export async function deactivate(): Promise<void> {
  await server?.stop();
}

async function reconfigure(server: Server, change: vscode.ConfigurationChangeEvent): Promise<void> {
  if (change.affectsConfiguration("ingot.path")) {
    await server.restart();
  } else if (change.affectsConfiguration("ingot.targets")) {
    await server.pick(undefined);
  } else if (change.affectsConfiguration("ingot")) {
    await server.sendSettings();
  }
}

async function pickTarget(server: Server): Promise<void> {
  const items = [
    ...server.targets().map((target) => ({ label: target, target })),
    { label: "As the settings say", target: undefined },
  ];
  const picked = await vscode.window.showQuickPick(items, { placeHolder: "Target" });
  if (picked !== undefined) {
    await server.pick(picked.target);
  }
}

async function pickProfile(): Promise<void> {
  const found = await vscode.workspace.findFiles("**/*.{pprof,prof,pgo,out,pb.gz}", undefined, 100);
  const items = found.map((uri) => ({ label: vscode.workspace.asRelativePath(uri), uri }));
  const picked = await vscode.window.showQuickPick([...items, { label: "Another file...", uri: undefined }], {
    placeHolder: "CPU profile",
  });
  const uri = picked && (picked.uri ?? (await vscode.window.showOpenDialog({ title: "CPU profile" }))?.[0]);
  if (uri !== undefined) {
    await vscode.commands.executeCommand("ingot.loadProfile", uri.fsPath);
  }
}

async function pickComparison(server: Server, pane: Pane): Promise<void> {
  const items: { label: string; sides: Side[] }[] = [
    { label: "gc", sides: [{ compiler: "ingot" }, { compiler: "gc" }] },
    { label: "Before the last edit", sides: [{ state: "beforeEdit" }, {}] },
    { label: "Built-in rules", sides: [{ compiler: "ingot", state: "builtInRules" }, { compiler: "ingot" }] },
    ...server.targets().map((target) => ({ label: target, sides: [{}, { target }] })),
    { label: "Nothing", sides: [{}] },
  ];
  const picked = await vscode.window.showQuickPick(items, { placeHolder: "Compare with" });
  if (picked !== undefined) {
    await pane.compare(picked.sides);
  }
}
