/** ingot's additions to the language server protocol. docs/language-server.md describes them. */

import { NotificationType, RequestType } from "vscode-languageclient/node";
import type { Location, Position, TextDocumentIdentifier } from "vscode-languageclient/node";

/** What is left out comes from the settings. */
export interface Side {
  target?: string;
  compiler?: "ingot" | "gc";
  /** Other code than the present. */
  state?: "beforeEdit" | "builtInRules";
}

export type View = "code" | "loops";

export interface Row {
  kind: "title" | "warning" | "source" | "mark" | "instruction";
  text: string;
  line?: number;
  /** Places in `Listing.rules`: for the row's instruction, or for each of its two. */
  rules?: number[][];
  /** The column at which the second instruction starts. */
  split?: number;
  /** Places in `Listing.meanings`, as for the rules. */
  meanings?: (number | null)[];
  /** Of the profile, from 0 to 1. */
  share?: number;
  changed?: boolean;
}

export interface Listing {
  stale: boolean;
  rows: Row[];
  rules: Location[];
  meanings?: string[];
}

export const paneRequest = new RequestType<
  { textDocument: TextDocumentIdentifier; position: Position; sides: Side[]; view: View },
  Listing,
  void
>("ingot/pane");

export const changedNotification = new NotificationType<object>("ingot/changed");
