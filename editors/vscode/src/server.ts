/** Runs `ingot lsp`, and keeps its settings in step with the user's. */

import * as vscode from "vscode";
import { DidChangeConfigurationNotification, LanguageClient, State } from "vscode-languageclient/node";
import type { ClientCapabilities, FeatureState, StaticFeature } from "vscode-languageclient/node";

import { changedNotification, paneRequest } from "./protocol";
import type { Listing, Side, View } from "./protocol";

const hasPane: StaticFeature = {
  fillClientCapabilities(capabilities: ClientCapabilities): void {
    capabilities.experimental = { ingotPane: true };
  },
  initialize: () => undefined,
  getState: (): FeatureState => ({ kind: "static" }),
  clear: () => undefined,
};

/** VS Code's own padding is so thin that instructions would read as part of the line. */
function setApart(hints: vscode.InlayHint[] | null | undefined): vscode.InlayHint[] {
  for (const hint of hints ?? []) {
    hint.label = typeof hint.label === "string" ? `  ${hint.label}` : hint.label;
  }
  return hints ?? [];
}

export class Server {
  private readonly changes = new vscode.EventEmitter<void>();
  /** Fires when the answers may have changed. */
  readonly onDidChange = this.changes.event;
  private readonly log = vscode.window.createOutputChannel("ingot");
  private client: LanguageClient | undefined;
  /** Stands in for the setting `targets` until that changes or the window closes. */
  private picked: string | undefined;

  async restart(): Promise<void> {
    await this.stop();
    const command = vscode.workspace.getConfiguration("ingot").get("path", "ingot");
    const client = new LanguageClient(
      "ingot",
      { command, args: ["lsp"] },
      {
        documentSelector: [
          ...["go", "ingot-rules"].map((language) => ({ scheme: "file", language })),
          { scheme: "file", pattern: "**/*.s" },
        ],
        outputChannel: this.log,
        initializationOptions: () => this.settings(),
        middleware: {
          provideInlayHints: async (document, range, token, next) => setApart(await next(document, range, token)),
        },
      },
    );
    this.client = client;
    client.registerFeature(hasPane);
    client.onNotification(changedNotification, () => this.changes.fire());
    client.onDidChangeState(() => this.changes.fire());
    await client.start().catch(() => {
      void vscode.window.showErrorMessage(`Cannot run "${command} lsp". Put ingot on PATH, or set ingot.path.`);
    });
  }

  async stop(): Promise<void> {
    await this.running()?.stop();
    this.client = undefined;
  }

  /** All that this ingot can compile for. */
  targets(): string[] {
    const additions = this.client?.initializeResult?.capabilities.experimental as
      { ingotTargets?: string[] } | undefined;
    return additions?.ingotTargets ?? [];
  }

  /** The one that the pane shows, unless it is the default. */
  target(): string | undefined {
    return this.picked ?? vscode.workspace.getConfiguration("ingot").get<string[]>("targets", [])[0];
  }

  async pick(target: string | undefined): Promise<void> {
    this.picked = target;
    await this.sendSettings();
  }

  async sendSettings(): Promise<void> {
    await this.running()?.sendNotification(DidChangeConfigurationNotification.type, { settings: this.settings() });
    this.changes.fire();
  }

  async listing(document: vscode.TextDocument, position: vscode.Position, sides: Side[], view: View): Promise<Listing> {
    const client = this.running();
    if (client === undefined) {
      throw new Error("The language server is not running.");
    }
    const place = client.code2ProtocolConverter.asTextDocumentPositionParams(document, position);
    return client.sendRequest(paneRequest, { ...place, sides, view });
  }

  private running(): LanguageClient | undefined {
    return this.client?.state === State.Running ? this.client : undefined;
  }

  private settings(): object {
    const settings = vscode.workspace.getConfiguration().get<object>("ingot");
    return this.picked === undefined ? { ...settings } : { ...settings, targets: [this.picked] };
  }
}
