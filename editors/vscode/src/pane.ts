/**
 * The side pane: a read-only text document with the listing of the function at the cursor.
 *
 * It is plain text rather than a web page, so nothing in the source can become markup.
 */

import * as vscode from "vscode";
import { LSPErrorCodes, ResponseError } from "vscode-languageclient/node";

import type { Listing, Row, Side, View } from "./protocol";
import type { Server } from "./server";

/** A row with this much of the profile stands out. */
const HOT_SHARE = 0.03;

const address = vscode.Uri.parse("ingot-asm:/assembly.ingot-asm");

function decoration(options: vscode.DecorationRenderOptions): vscode.TextEditorDecorationType {
  return vscode.window.createTextEditorDecorationType({ isWholeLine: true, ...options });
}

function notice(text: string): Listing {
  return { stale: false, rows: text.split(/[\r\n]+/).map((text) => ({ kind: "warning", text })), rules: [] };
}

function isPane(document: vscode.TextDocument): boolean {
  return document.uri.scheme === address.scheme;
}

function isSource(document: vscode.TextDocument): boolean {
  return document.languageId === "go" && document.uri.scheme === "file";
}

function lineRange(line: number): vscode.Range {
  return new vscode.Range(line, 0, line, 0);
}

/** Which of a row's instructions a column is in. */
function sideAt(row: Row, column: number): number {
  return row.split !== undefined && column >= row.split ? 1 : 0;
}

export class Pane implements vscode.TextDocumentContentProvider, vscode.DefinitionProvider, vscode.HoverProvider {
  private readonly changes = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changes.event;
  private readonly styles = {
    linked: decoration({ backgroundColor: new vscode.ThemeColor("editor.selectionHighlightBackground") }),
    title: decoration({ fontWeight: "bold" }),
    warning: decoration({ color: new vscode.ThemeColor("editorWarning.foreground") }),
    hot: decoration({ color: new vscode.ThemeColor("charts.orange"), isWholeLine: false, fontWeight: "bold" }),
    changed: decoration({ backgroundColor: new vscode.ThemeColor("diffEditor.insertedLineBackground") }),
    stale: decoration({ opacity: "0.55" }),
  };
  private listing = notice("Put the cursor in a Go file.");
  private source: { document: vscode.TextDocument; position: vscode.Position } | undefined;
  private sides: Side[] = [];
  private view: View = "code";
  private isAsking = false;
  private isOutdated = false;

  constructor(private readonly server: Server) {}

  register(): vscode.Disposable[] {
    return [
      ...Object.values(this.styles),
      vscode.workspace.registerTextDocumentContentProvider(address.scheme, this),
      vscode.languages.registerDefinitionProvider({ scheme: address.scheme }, this),
      vscode.languages.registerHoverProvider({ scheme: address.scheme }, this),
      this.server.onDidChange(() => this.update()),
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (isPane(document)) {
          this.paint();
        } else if (isSource(document) || document.languageId === "ingot-rules") {
          this.update();
        }
      }),
      vscode.workspace.onDidCloseTextDocument((document) => {
        if (document === this.source?.document) {
          this.source = undefined;
          this.update();
        }
      }),
      vscode.window.onDidChangeVisibleTextEditors(() => this.update()),
      vscode.window.onDidChangeActiveTextEditor((editor) => this.followSource(editor)),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor, kind }) => {
        if (!isPane(textEditor.document)) {
          this.followSource(textEditor);
        } else if (
          kind === vscode.TextEditorSelectionChangeKind.Keyboard ||
          kind === vscode.TextEditorSelectionChangeKind.Mouse
        ) {
          this.followPane(textEditor);
        }
      }),
    ];
  }

  /** Opens the pane, on the function at a place or else at the cursor. */
  async show(place?: vscode.Location): Promise<void> {
    if (place !== undefined) {
      await vscode.window.showTextDocument(place.uri, { selection: place.range });
    }
    this.followSource(vscode.window.activeTextEditor);
    const viewColumn = this.editor()?.viewColumn ?? vscode.ViewColumn.Beside;
    await vscode.window.showTextDocument(address, { viewColumn, preserveFocus: true, preview: false });
    this.update();
  }

  /** No sides for the settings' own. */
  async compare(sides: Side[]): Promise<void> {
    [this.sides, this.view] = [sides, "code"];
    await this.show();
  }

  async toggleLoops(): Promise<void> {
    this.view = this.view === "loops" ? "code" : "loops";
    await this.show();
  }

  provideTextDocumentContent(): string {
    return this.listing.rows.map((row) => row.text).join("\n");
  }

  provideDefinition(_: vscode.TextDocument, { line, character }: vscode.Position): vscode.Location[] {
    const row = this.listing.rows[line];
    const own = row?.rules?.[sideAt(row, character)] ?? [];
    const rules = own.flatMap((index) => this.listing.rules[index] ?? []);
    return rules.map(({ uri, range }) => new vscode.Location(vscode.Uri.parse(uri), lineRange(range.start.line)));
  }

  provideHover(document: vscode.TextDocument, position: vscode.Position): vscode.Hover | undefined {
    const [row, word] = [this.listing.rows[position.line], document.getWordRangeAtPosition(position, /[A-Z][\w.]*/)];
    const meaning = this.listing.meanings?.[row?.meanings?.[sideAt(row, position.character)] ?? -1];
    return word !== undefined && meaning?.startsWith(`${document.getText(word)}:`)
      ? new vscode.Hover(new vscode.MarkdownString().appendText(meaning), word)
      : undefined;
  }

  private editor(): vscode.TextEditor | undefined {
    return vscode.window.visibleTextEditors.find((editor) => isPane(editor.document));
  }

  private followSource(editor: vscode.TextEditor | undefined): void {
    if (editor === undefined || !isSource(editor.document) || editor !== vscode.window.activeTextEditor) {
      return;
    }
    const position = editor.selection.active;
    const isSameLine = editor.document === this.source?.document && position.line === this.source.position.line;
    this.source = { document: editor.document, position };
    if (!isSameLine) {
      this.update();
    }
  }

  private followPane(pane: vscode.TextEditor): void {
    const line = this.listing.rows[pane.selection.active.line]?.line;
    if (line === undefined || this.source === undefined) {
      return;
    }
    const { document } = this.source;
    const position = new vscode.Position(line, document.lineAt(line).firstNonWhitespaceCharacterIndex);
    this.source = { document, position };
    for (const editor of vscode.window.visibleTextEditors.filter((editor) => editor.document === document)) {
      editor.selection = new vscode.Selection(position, position);
      editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    }
    this.paint();
  }

  /** One request is under way at a time. Whatever happens meanwhile leads to one more. */
  private update(): void {
    this.isOutdated = true;
    if (this.editor() === undefined) {
      this.paint();
    } else if (!this.isAsking) {
      this.isAsking = true;
      void this.ask().finally(() => {
        this.isAsking = false;
        if (this.isOutdated) {
          this.update();
        }
      });
    }
  }

  private async ask(): Promise<void> {
    // The language client hears of an edit in the same turn, and must send it first.
    await new Promise((resume) => setImmediate(resume));
    this.isOutdated = false;
    try {
      this.listing =
        this.source === undefined
          ? notice("Put the cursor in a Go file.")
          : await this.server.listing(this.source.document, this.source.position, this.sides, this.view);
    } catch (error) {
      if (error instanceof ResponseError && error.code === LSPErrorCodes.ContentModified) {
        return;
      }
      this.listing = notice(error instanceof Error ? error.message : String(error));
    }
    this.changes.fire(address);
    this.paint();
  }

  private paint(): void {
    const pane = this.editor();
    const line = pane === undefined ? undefined : this.source?.position.line;
    const isInPane = pane !== undefined && pane === vscode.window.activeTextEditor;
    for (const editor of vscode.window.visibleTextEditors.filter((editor) => isSource(editor.document))) {
      const isLinked = line !== undefined && editor.document === this.source?.document;
      editor.setDecorations(this.styles.linked, isLinked ? [lineRange(line)] : []);
    }
    // Until the editor has the new text, the rows would fall on the wrong lines.
    if (pane?.document.getText() !== this.provideTextDocumentContent()) {
      return;
    }
    const where = (test: (row: Row) => boolean): vscode.Range[] =>
      this.listing.rows.flatMap((row, index) => (test(row) ? [pane.document.lineAt(index).range] : []));
    const linked = where((row) => line !== undefined && row.line === line);
    pane.setDecorations(this.styles.linked, linked);
    pane.setDecorations(
      this.styles.title,
      where((row) => row.kind === "title"),
    );
    pane.setDecorations(
      this.styles.warning,
      where((row) => row.kind === "warning" || row.kind === "mark"),
    );
    pane.setDecorations(
      this.styles.stale,
      where((row) => this.listing.stale && row.line !== undefined),
    );
    pane.setDecorations(
      this.styles.changed,
      where((row) => row.changed === true),
    );
    const hot = where((row) => row.kind === "instruction" && (row.share ?? 0) >= HOT_SHARE);
    pane.setDecorations(
      this.styles.hot,
      hot.map((range) => range.with({ end: range.start.translate(0, 6) })),
    );
    if (linked[0] !== undefined && !isInPane) {
      pane.revealRange(linked[0], vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    }
  }
}
