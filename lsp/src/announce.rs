//! What the server says of itself, and what it says unasked. Cancelling a handler that awaits the client would
//! crash tower-lsp, so that happens in tasks of its own.

use ingot_db::Target;
use serde_json::{Value, json};
use tokio::sync::mpsc::{self, UnboundedSender};
use tower_lsp::Client;
use tower_lsp::lsp_types::notification::{Notification, PublishDiagnostics};
use tower_lsp::lsp_types::*;

use crate::commands::{COMPARE_BENCHMARK, LOAD_PROFILE, PICK_INSTANCE, PROFILE_BENCHMARK};
use crate::features::actions::{APPLY_EDIT, OPEN_LISTING};
use crate::markup::as_message;
use crate::owner::Event;
use crate::settings::Abilities;

enum Changed {}

impl Notification for Changed {
    type Params = Value;
    const METHOD: &'static str = "ingot/changed";
}

pub(crate) fn capabilities(abilities: Abilities) -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        save: Some(true.into()),
        ..TextDocumentSyncOptions::default()
    };
    let folders =
        WorkspaceFoldersServerCapabilities { supported: Some(true), change_notifications: Some(OneOf::Left(true)) };
    let edits_by_command = abilities.applies_edits && !abilities.takes_action_literals;
    let always = [OPEN_LISTING, LOAD_PROFILE, PROFILE_BENCHMARK, COMPARE_BENCHMARK, PICK_INSTANCE];
    let names = always.into_iter().chain(edits_by_command.then_some(APPLY_EDIT));
    let commands =
        ExecuteCommandOptions { commands: names.map(String::from).collect(), ..ExecuteCommandOptions::default() };
    ServerCapabilities {
        position_encoding: Some(abilities.encoding.kind()),
        text_document_sync: Some(sync.into()),
        hover_provider: Some(true.into()),
        definition_provider: Some(OneOf::Left(true)),
        inlay_hint_provider: Some(OneOf::Left(true)),
        code_lens_provider: Some(CodeLensOptions { resolve_provider: Some(true) }),
        code_action_provider: Some(true.into()),
        execute_command_provider: Some(commands),
        workspace: Some(WorkspaceServerCapabilities { workspace_folders: Some(folders), file_operations: None }),
        experimental: Some(json!({"ingotTargets": Target::on_every_system().collect::<Vec<_>>()})),
        ..ServerCapabilities::default()
    }
}

pub(crate) fn spawn(client: Client, abilities: Abilities) -> UnboundedSender<Event> {
    let (sender, mut events) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        let say = |kind, message: String| client.show_message(kind, format!("ingot: {}", as_message(&message)));
        while let Some(event) = events.recv().await {
            match event {
                Event::Diagnostics(params) => client.send_notification::<PublishDiagnostics>(params).await,
                Event::Complaint(message) => say(MessageType::ERROR, message).await,
                Event::News(message) => say(MessageType::INFO, message).await,
                Event::Changed => refresh(&client, abilities).await,
            }
        }
    });
    sender
}

async fn refresh(client: &Client, abilities: Abilities) {
    if abilities.has_pane {
        client.send_notification::<Changed>(json!({})).await;
    }
    if abilities.refreshes_hints {
        let client = client.clone();
        tokio::spawn(async move { client.inlay_hint_refresh().await });
    }
    if abilities.refreshes_lenses {
        let client = client.clone();
        tokio::spawn(async move { client.code_lens_refresh().await });
    }
}

pub(crate) fn watch_files(client: Client) {
    let registration = Registration {
        id: "sources".into(),
        method: "workspace/didChangeWatchedFiles".into(),
        register_options: Some(json!({"watchers": [{"globPattern": "**/*.{go,s,mod,sum,work,rules}"}]})),
    };
    tokio::spawn(async move { client.register_capability(vec![registration]).await });
}

pub(crate) fn watch_settings(client: Client) {
    let registration = Registration {
        id: "settings".into(),
        method: "workspace/didChangeConfiguration".into(),
        register_options: Some(json!({"section": "ingot"})),
    };
    tokio::spawn(async move { client.register_capability(vec![registration]).await });
}

pub(crate) fn apply_edit(client: Client, edit: WorkspaceEdit) {
    tokio::spawn(async move { client.apply_edit(edit).await });
}

pub(crate) fn show_listing(client: Client, abilities: Abilities, uri: Url) {
    tokio::spawn(async move {
        if !abilities.shows_documents {
            client.show_message(MessageType::INFO, format!("The listing is in {uri}")).await;
        }
        if abilities.shows_documents || abilities.may_show_documents {
            let params = ShowDocumentParams { uri, external: None, take_focus: Some(true), selection: None };
            _ = client.show_document(params).await;
        }
    });
}
