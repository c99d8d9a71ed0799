//! The protocol's handlers. They share one task, so none of them computes: each hands its work to the owner
//! before its first `await`, which keeps edits and requests in order.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use crossbeam::channel::Sender;
use dashmap::DashMap;
use ingot_db::{Blame, CancellationToken, Database, Failure, Listing, Target, unless_cancelled};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tower_lsp::jsonrpc::{Error, ErrorCode, Result};
use tower_lsp::lsp_types::*;
use tower_lsp::{Client, LanguageServer};

use crate::hover;
use crate::owner::{self, Document, Message, Settings};
use crate::positions::{Encoding, Positions};

/// The protocol's code for a sound request that could not be carried out.
const REQUEST_FAILED: ErrorCode = ErrorCode::ServerError(-32803);

/// A request has a token once a worker has taken it up.
type InFlight = DashMap<u64, Option<CancellationToken>>;

pub struct Backend {
    client: Client,
    session: OnceLock<(Settings, Sender<Message>)>,
    documents: DashMap<Url, Document>,
    in_flight: Arc<InFlight>,
    next_ticket: AtomicU64,
    can_watch_files: AtomicBool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AssemblyParams {
    text_document: TextDocumentIdentifier,
    target: Option<String>,
    position: Option<Position>,
}

#[derive(Serialize)]
pub struct Assembly {
    functions: Vec<Listing>,
}

/// A cancellation only drops the handler's future, so this stops the query behind it.
struct Ticket<'a> {
    number: u64,
    in_flight: &'a InFlight,
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        if let Some((_, Some(token))) = self.in_flight.remove(&self.number) {
            token.cancel();
        }
    }
}

impl Backend {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            session: OnceLock::new(),
            documents: DashMap::new(),
            in_flight: Arc::default(),
            next_ticket: AtomicU64::new(0),
            can_watch_files: AtomicBool::new(false),
        }
    }

    fn settings(&self) -> Settings {
        self.session.get().map(|session| session.0).unwrap_or_default()
    }

    fn send(&self, message: Message) {
        if let Some((_, owner)) = self.session.get() {
            _ = owner.send(message);
        }
    }

    fn store(&self, document: Document) {
        self.send(Message::Text(document.clone()));
        self.documents.insert(document.uri.clone(), document);
    }

    /// Runs `query` on a snapshot that has every edit so far. `None` if a later write cancelled it.
    async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Database) -> ingot_db::Result<T> + Send + 'static,
    ) -> Option<Result<T>> {
        let (number, in_flight) = (self.next_ticket.fetch_add(1, Ordering::Relaxed), self.in_flight.clone());
        in_flight.insert(number, None);
        let _ticket = Ticket { number, in_flight: &self.in_flight };
        let (reply, answer) = oneshot::channel();
        self.send(Message::Read(Box::new(move |db| {
            let is_wanted =
                in_flight.get_mut(&number).map(|mut token| *token = Some(db.cancellation_token())).is_some();
            if is_wanted {
                _ = reply.send(unless_cancelled(|| query(db)));
            }
        })));
        match answer.await {
            Ok(outcome) => Some(outcome?.flatten().map_err(refusal)),
            Err(_) => Some(Err(Error::internal_error())),
        }
    }

    /// Runs `query` on a document, and on the offset of `position` in it. It starts again after any write but
    /// an edit of this document, which makes the question out of date.
    async fn read_document<T: Send + 'static>(
        &self,
        uri: &Url,
        position: Option<Position>,
        query: impl Fn(&Database, &Path, Option<usize>) -> ingot_db::Result<T> + Copy + Send + 'static,
    ) -> Result<T> {
        let current = || self.documents.get(uri).map(|document| document.clone());
        let document = current().ok_or_else(|| Error::invalid_params(format!("{uri} is not an open Go file")))?;
        let encoding = self.settings().encoding;
        loop {
            let Document { path, text, .. } = document.clone();
            let offset = move || position.map(|position| Positions::new(&text, encoding).offset(position));
            if let Some(answer) = self.read(move |db| query(db, &path, offset())).await {
                return answer;
            }
            if current().is_none_or(|now| !Arc::ptr_eq(&now.text, &document.text)) {
                return Err(Error::content_modified());
            }
        }
    }

    pub async fn assembly(&self, params: AssemblyParams) -> Result<Assembly> {
        let target = parse_target(params.target.as_deref())?.or(self.settings().target);
        let list = move |db: &Database, path: &Path, offset: Option<usize>| {
            Ok(db.list_file(&db.unit_of(path, target)?, path, offset.map(|offset| db.line_at(path, offset))))
        };
        Ok(Assembly { functions: self.read_document(&params.text_document.uri, params.position, list).await? })
    }

    pub async fn stats(&self, _: Value) -> Result<Value> {
        self.read(|db| Ok(json!({"executed": db.executed()}))).await.unwrap_or_else(|| Err(Error::content_modified()))
    }
}

fn parse_target(name: Option<&str>) -> Result<Option<Target>> {
    name.map(str::parse).transpose().map_err(|failure: Failure| Error::invalid_params(failure.message))
}

fn refusal(failure: Failure) -> Error {
    let code = if failure.blame == Blame::Ingot { ErrorCode::InternalError } else { REQUEST_FAILED };
    Error { code, message: failure.message.into(), data: None }
}

#[tower_lsp::async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let encoding = Encoding::negotiate(&params.capabilities);
        let target =
            parse_target(params.initialization_options.as_ref().and_then(|options| options["target"].as_str()))?;
        let watching = params.capabilities.workspace.and_then(|workspace| workspace.did_change_watched_files);
        self.can_watch_files.store(watching.is_some_and(|it| it.dynamic_registration == Some(true)), Ordering::Relaxed);

        let (publish, mut published) = mpsc::unbounded_channel();
        let settings = Settings { encoding, target };
        self.session.get_or_init(|| (settings, owner::spawn(settings, publish)));
        let client = self.client.clone();
        tokio::spawn(async move {
            while let Some(params) = published.recv().await {
                client.send_notification::<notification::PublishDiagnostics>(params).await;
            }
        });

        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            save: Some(true.into()),
            ..TextDocumentSyncOptions::default()
        };
        Ok(InitializeResult {
            capabilities: ServerCapabilities {
                position_encoding: Some(encoding.kind()),
                text_document_sync: Some(sync.into()),
                hover_provider: Some(true.into()),
                ..ServerCapabilities::default()
            },
            server_info: Some(ServerInfo { name: "ingot".into(), version: Some(env!("CARGO_PKG_VERSION").into()) }),
        })
    }

    async fn initialized(&self, _: InitializedParams) {
        if self.can_watch_files.load(Ordering::Relaxed) {
            let registration = Registration {
                id: "sources".into(),
                method: "workspace/didChangeWatchedFiles".into(),
                register_options: Some(json!({"watchers": [{"globPattern": "**/*.{go,s,mod,sum,work}"}]})),
            };
            // Cancelling a handler that awaits the client would crash tower-lsp.
            let client = self.client.clone();
            tokio::spawn(async move { client.register_capability(vec![registration]).await });
        }
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        let TextDocumentItem { uri, version, text, .. } = params.text_document;
        if let Some(path) = uri.to_file_path().ok().filter(|path| path.extension().is_some_and(|end| end == "go")) {
            self.store(Document { uri, path, version, text: text.into() });
            self.send(Message::Refresh);
        }
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        let Some(mut document) = self.documents.get(&params.text_document.uri).map(|open| open.clone()) else { return };
        for change in params.content_changes {
            let old = &document.text;
            document.text = match change.range {
                Some(range) => {
                    let positions = Positions::new(old, self.settings().encoding);
                    let (start, end) = (positions.offset(range.start), positions.offset(range.end));
                    [&old[..start.min(end)], &change.text, &old[start.max(end)..]].concat().into()
                }
                None => change.text.into(),
            };
        }
        self.store(Document { version: params.text_document.version, ..document });
    }

    async fn did_save(&self, _: DidSaveTextDocumentParams) {
        self.send(Message::Refresh);
    }

    async fn did_change_watched_files(&self, _: DidChangeWatchedFilesParams) {
        self.send(Message::Refresh);
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        if let Some((_, document)) = self.documents.remove(&params.text_document.uri) {
            self.send(Message::Closed(document.path));
        }
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let TextDocumentPositionParams { text_document, position } = params.text_document_position_params;
        if !self.documents.contains_key(&text_document.uri) {
            return Ok(None);
        }
        let target = self.settings().target;
        let describe = move |db: &Database, path: &Path, offset: Option<usize>| {
            hover::describe(db, path, offset.unwrap_or_default(), target)
        };
        let markdown = self.read_document(&text_document.uri, Some(position), describe).await?;
        let contents = |value| HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value });
        Ok(markdown.map(|value| Hover { contents: contents(value), range: None }))
    }
}
