//! The protocol's handlers. They share one task, so none of them computes: each hands its work to the owner
//! before its first `await`, which keeps edits and requests in order.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use dashmap::DashMap;
use ingot_db::{Failure, Listing, Target};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::*;
use tower_lsp::{Client, LanguageServer};

use crate::context::{Context, Document, is_rule_file};
use crate::features::pane::{self, Choice, Order, Pane};
use crate::features::{actions, definition, handwritten, hints, hover, lens, rules};
use crate::owner::{self, Event, Message};
use crate::positions::Positions;
use crate::requests::Requests;
use crate::settings::{self, Abilities, Settings};
use crate::{announce, commands};

/// Some editors ask for the hints and lenses of a whole file after every key. More lines than this wait for a pause.
const MOST_URGENT_LINES: u32 = 600;
const TYPING_PAUSE: Duration = Duration::from_millis(250);

/// What `initialize` has fixed.
struct Start {
    abilities: Abilities,
    /// Its options, which stand where later settings are silent.
    settings: Settings,
    events: UnboundedSender<Event>,
}

/// A clone is for a task.
#[derive(Clone)]
pub(crate) struct Backend {
    client: Client,
    start: Arc<OnceLock<Start>>,
    requests: Arc<Requests>,
    /// What was wrong with the last settings, which some clients send again and again.
    complaints: Arc<Mutex<Vec<String>>>,
    /// Counts the times that settings were asked for, so that a late answer cannot undo a newer one.
    settings_turn: Arc<AtomicU64>,
    /// The listings that were written to files.
    listings: Arc<DashMap<Url, Pane>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AssemblyParams {
    text_document: TextDocumentIdentifier,
    target: Option<String>,
    position: Option<Position>,
}

#[derive(Serialize)]
pub(crate) struct Assembly {
    functions: Vec<Listing>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PaneParams {
    text_document: TextDocumentIdentifier,
    position: Position,
    #[serde(default)]
    sides: Vec<Choice>,
    #[serde(default)]
    view: Order,
}

impl Backend {
    pub(crate) fn new(client: Client) -> Self {
        let (start, requests, complaints, settings_turn, listings) = Default::default();
        Self { client, start, requests, complaints, settings_turn, listings }
    }

    fn abilities(&self) -> Abilities {
        self.start.get().map(|start| start.abilities).unwrap_or_default()
    }

    fn complain(&self, message: String) {
        self.tell(Event::Complaint(message));
    }

    fn tell(&self, event: Event) {
        if let Some(start) = self.start.get() {
            _ = start.events.send(event);
        }
    }

    /// Shows a command's result, and gives it.
    fn report(&self, message: String) -> Option<Value> {
        self.tell(Event::News(message.clone()));
        Some(json!({"message": message}))
    }

    fn store(&self, document: Document) {
        self.requests.send(Message::Text(document.clone()));
        self.requests.documents.insert(document.uri.clone(), document);
    }

    fn open(&self, uri: Url, version: i32, text: String) {
        let is_ours =
            |path: &PathBuf| is_rule_file(path) || path.extension().is_some_and(|end| end == "go" || end == "s");
        if let Some(path) = uri.to_file_path().ok().filter(|path| uri.scheme() == "file" && is_ours(path)) {
            self.store(Document { uri, path, version, text: text.into() });
            self.requests.send(Message::Refresh);
        }
    }

    fn close(&self, uri: &Url) -> bool {
        let closed = self.requests.documents.remove(uri);
        closed.map(|(_, document)| self.requests.send(Message::Closed(document.path))).is_some()
    }

    fn source(&self, uri: &Url) -> Result<Document> {
        let document =
            self.requests.document(uri).filter(|document| document.path.extension().is_some_and(|end| end == "go"));
        document.ok_or_else(|| Error::invalid_params(format!("{uri} is not an open Go file")))
    }

    fn handwritten(&self, uri: &Url) -> Option<Document> {
        self.requests.document(uri).filter(|document| handwritten::is_assembly(&document.path))
    }

    /// For the standard requests, which clients send about any document. `None` unless it is an open Go file.
    async fn ask<T: Send + 'static>(
        &self,
        uri: &Url,
        query: impl Fn(&Context, &Document) -> ingot_db::Result<T> + Clone + Send + 'static,
    ) -> Result<Option<T>> {
        let Ok(document) = self.source(uri) else { return Ok(None) };
        self.requests.read_document(document, query).await.map(Some)
    }

    fn configure(&self, section: &Value) {
        let Some(start) = self.start.get() else { return };
        let mut settings = start.settings.clone();
        let complaints = settings.update(section);
        self.requests.send(Message::Settings(settings));
        let mut earlier = self.complaints.lock().unwrap_or_else(PoisonError::into_inner);
        complaints.iter().filter(|it| !earlier.contains(it)).for_each(|it| self.complain(it.clone()));
        *earlier = complaints;
    }

    fn fetch_settings(&self) {
        let (backend, turn) = (self.clone(), self.settings_turn.fetch_add(1, Ordering::Relaxed) + 1);
        tokio::spawn(async move {
            let item = ConfigurationItem { scope_uri: None, section: Some("ingot".into()) };
            let answers = backend.client.configuration(vec![item]).await.unwrap_or_default();
            if let Some(answer) = answers.first().filter(|_| backend.settings_turn.load(Ordering::Relaxed) == turn) {
                backend.configure(answer.get("ingot").unwrap_or(answer));
            }
        });
    }

    pub(crate) async fn assembly(&self, params: AssemblyParams) -> Result<Assembly> {
        let target: Option<Target> = params.target.as_deref().map(str::parse).transpose().map_err(invalid)?;
        if let Some(document) = self.handwritten(&params.text_document.uri) {
            let list = move |cx: &Context, document: &Document| {
                let lines = cx.lines(document);
                handwritten::list(cx, &document.path, target, params.position.map(|at| lines.line_at(lines.offset(at))))
            };
            return Ok(Assembly { functions: self.requests.read_document(document, list).await? });
        }
        let list = move |Context { db, session, .. }: &Context, Document { path, text, .. }: &Document| {
            let unit = match target {
                Some(_) => db.unit_of(path, target)?,
                None => db.units_of(path, &session.settings.targets)?.swap_remove(0),
            };
            let offset = params.position.map(|at| Positions::new(text, session.abilities.encoding).offset(at));
            Ok(db.list_file(&unit, path, offset.map(|offset| db.line_at(path, offset))))
        };
        Ok(Assembly { functions: self.requests.read_document(self.source(&params.text_document.uri)?, list).await? })
    }

    pub(crate) async fn pane(&self, PaneParams { text_document, position, sides, view }: PaneParams) -> Result<Pane> {
        if sides.len() > 2 {
            return Err(Error::invalid_params("a pane has at most two sides"));
        }
        let show = move |cx: &Context, document: &Document| pane::show(cx, document, position, &sides, view);
        self.requests.read_document(self.source(&text_document.uri)?, show).await
    }

    pub(crate) async fn stats(&self, _: Value) -> Result<Value> {
        let counts = self.requests.read(|cx| Ok(json!({"executed": cx.db.executed()}))).await;
        counts.unwrap_or_else(|| Err(Error::content_modified()))
    }

    /// Stands for a `didChange` that could not be read. The server's copy of the text is wrong from then on.
    pub(crate) async fn lost_edit(&self, TextDocumentIdentifier { uri }: TextDocumentIdentifier) {
        if self.close(&uri) {
            self.complain(format!("an edit of {uri} could not be read; reopen the file to see its assembly"));
        }
    }
}

/// Holds back a request about this many lines of a document, if that is a lot. The next key would only void it.
async fn let_typing_pass(document: &Document, lines: u32) {
    let is_long = || memchr::memchr_iter(b'\n', document.text.as_bytes()).nth(MOST_URGENT_LINES as usize).is_some();
    if lines > MOST_URGENT_LINES && is_long() {
        tokio::time::sleep(TYPING_PAUSE).await;
    }
}

fn invalid(failure: Failure) -> Error {
    Error::invalid_params(failure.message)
}

fn paths(folders: Vec<WorkspaceFolder>) -> Vec<PathBuf> {
    folders.into_iter().filter_map(|folder| folder.uri.to_file_path().ok()).collect()
}

#[tower_lsp::async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let (abilities, mut settings) = (Abilities::of(&params), Settings::default());
        let options = params.initialization_options.unwrap_or_default();
        options["target"].as_str().map(str::parse::<Target>).transpose().map_err(invalid)?;
        let complaints = settings::section(&options).map(|section| settings.update(section)).unwrap_or_default();

        let events = announce::spawn(self.client.clone(), abilities);
        self.requests.owner.get_or_init(|| owner::spawn(abilities, events.clone()));
        let root = params.root_uri.and_then(|root| root.to_file_path().ok());
        let added = params.workspace_folders.map_or_else(|| root.into_iter().collect(), paths);
        self.requests.send(Message::Folders { added, removed: Vec::new() });
        self.requests.send(Message::Settings(settings.clone()));
        self.start.get_or_init(|| Start { abilities, settings, events });
        complaints.iter().for_each(|complaint| self.complain(complaint.clone()));
        *self.complaints.lock().unwrap_or_else(PoisonError::into_inner) = complaints;

        let server_info = ServerInfo { name: "ingot".into(), version: Some(env!("CARGO_PKG_VERSION").into()) };
        Ok(InitializeResult { capabilities: announce::capabilities(abilities), server_info: Some(server_info) })
    }

    async fn initialized(&self, _: InitializedParams) {
        if self.abilities().watches_files {
            announce::watch_files(self.client.clone());
        }
        // ingot's own clients send theirs, with what the user has picked in the pane.
        if self.abilities().watches_settings && !self.abilities().has_pane {
            announce::watch_settings(self.client.clone());
        }
        if self.abilities().gives_settings && !self.abilities().has_pane {
            self.fetch_settings();
        }
    }

    async fn shutdown(&self) -> Result<()> {
        self.requests.send(Message::Stop);
        Ok(())
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        let section = settings::section(&params.settings);
        if self.abilities().gives_settings && section.is_none_or(settings::is_empty) {
            self.fetch_settings();
        } else if let Some(section) = section {
            self.configure(section);
        }
    }

    async fn did_change_workspace_folders(
        &self,
        DidChangeWorkspaceFoldersParams { event }: DidChangeWorkspaceFoldersParams,
    ) {
        self.requests.send(Message::Folders { added: paths(event.added), removed: paths(event.removed) });
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        let TextDocumentItem { uri, version, text, .. } = params.text_document;
        self.open(uri, version, text);
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        let (VersionedTextDocumentIdentifier { uri, version }, mut changes) =
            (params.text_document, params.content_changes);
        let Some(mut document) = self.requests.document(&uri) else {
            // A whole text makes up for a lost edit.
            let whole = changes.pop().filter(|change| change.range.is_none());
            return whole.into_iter().for_each(|change| self.open(uri.clone(), version, change.text));
        };
        for change in changes {
            let old = &document.text;
            document.text = match change.range {
                Some(range) => {
                    let positions = Positions::new(old, self.abilities().encoding);
                    let (start, end) = (positions.offset(range.start), positions.offset(range.end));
                    [&old[..start.min(end)], &change.text, &old[start.max(end)..]].concat().into()
                }
                None => change.text.into(),
            };
        }
        self.store(Document { version, ..document });
    }

    async fn did_save(&self, _: DidSaveTextDocumentParams) {
        self.requests.send(Message::Refresh);
    }

    async fn did_change_watched_files(&self, _: DidChangeWatchedFilesParams) {
        self.requests.send(Message::Refresh);
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.close(&params.text_document.uri);
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let TextDocumentPositionParams { text_document, position } = params.text_document_position_params;
        if let Some(document) = self.handwritten(&text_document.uri) {
            return self.requests.read_document(document, move |cx, it| handwritten::hover(cx, it, position)).await;
        }
        if let Some(listing) = self.listings.get(&text_document.uri) {
            let value = listing.meaning_at(position).map(str::to_owned);
            let contents =
                value.map(|value| HoverContents::Markup(MarkupContent { kind: MarkupKind::PlainText, value }));
            return Ok(contents.map(|contents| Hover { contents, range: None }));
        }
        self.ask(&text_document.uri, move |cx, document| hover::describe(cx, document, position))
            .await
            .map(Option::flatten)
    }

    async fn goto_definition(&self, params: GotoDefinitionParams) -> Result<Option<GotoDefinitionResponse>> {
        let TextDocumentPositionParams { text_document: TextDocumentIdentifier { uri }, position } =
            params.text_document_position_params;
        let in_listing = self.listings.get(&uri).map(|listing| listing.rules_at(position));
        let found = match in_listing {
            None => self.ask(&uri, move |cx, document| definition::of_source(cx, document, position)).await?,
            found => found,
        };
        Ok(found.filter(|found| !found.is_empty()).map(GotoDefinitionResponse::Array))
    }

    async fn inlay_hint(
        &self,
        InlayHintParams { text_document, range, .. }: InlayHintParams,
    ) -> Result<Option<Vec<InlayHint>>> {
        let Ok(document) = self.source(&text_document.uri) else { return Ok(None) };
        let_typing_pass(&document, range.end.line.saturating_sub(range.start.line)).await;
        self.requests.read_document(document, move |cx, document| hints::within(cx, document, range)).await.map(Some)
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        if let Some(document) = self.requests.document(&params.text_document.uri).filter(|it| is_rule_file(&it.path)) {
            return self.requests.read_document(document, rules::lenses).await.map(Some);
        }
        let Ok(document) = self.source(&params.text_document.uri) else { return Ok(None) };
        let_typing_pass(&document, u32::MAX).await;
        self.requests.read_document(document, lens::all).await.map(Some)
    }

    async fn code_lens_resolve(&self, lens: CodeLens) -> Result<CodeLens> {
        let subject: lens::Subject = serde_json::from_value(lens.data.clone().unwrap_or_default())
            .map_err(|_| Error::invalid_params("this is not one of ingot's lenses"))?;
        let uri = subject.uri.clone();
        let command = self.ask(&uri, move |cx, document| lens::resolve(cx, document, &subject)).await?;
        Ok(CodeLens { command: Some(command.flatten().ok_or_else(Error::content_modified)?), ..lens })
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let CodeActionParams { text_document, range, context: CodeActionContext { only, .. }, .. } = params;
        let (Ok(document), abilities) = (self.source(&text_document.uri), self.abilities()) else { return Ok(None) };
        let find = move |cx: &Context, document: &Document| actions::at(cx, document, range);
        let (mut found, trial) = self.requests.read_document(document.clone(), find).await?;
        if let Some(trial) = trial {
            let fixes = commands::aside(|is_wanted| Ok(trial.run(is_wanted))).await?;
            self.requests.require_unchanged(&document)?;
            found.splice(0..0, fixes.iter().map(|fix| actions::of_fix(abilities, &document, fix)));
        }
        found.retain(|action| only.as_ref().is_none_or(|only| actions::is_among(action, only)));
        Ok(Some(found.into_iter().filter_map(|action| actions::offer(abilities, &document, action)).collect()))
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        let ExecuteCommandParams { command, arguments, .. } = params;
        let wrong = |error| Error::invalid_params(format!("wrong arguments for {command}: {error}"));
        match command.as_str() {
            actions::OPEN_LISTING => {
                let (uri, position) = serde_json::from_value(arguments.into()).map_err(wrong)?;
                let write = move |cx: &Context, document: &Document| pane::write_out(cx, document, position);
                let (file, listing) = self.requests.read_document(self.source(&uri)?, write).await?;
                self.listings.insert(file.clone(), listing);
                announce::show_listing(self.client.clone(), self.abilities(), file.clone());
                Ok(Some(json!({"uri": file})))
            }
            actions::APPLY_EDIT if self.abilities().applies_edits => {
                let (uri, version, edit): (_, i32, _) = serde_json::from_value(arguments.into()).map_err(wrong)?;
                if self.source(&uri)?.version != version {
                    return Err(Error::content_modified());
                }
                announce::apply_edit(self.client.clone(), edit);
                Ok(None)
            }
            commands::LOAD_PROFILE => {
                let path = serde_json::from_value(arguments.into_iter().next().into()).map_err(wrong)?;
                self.requests.load_profile(path).await.map(|()| None)
            }
            commands::PROFILE_BENCHMARK => {
                let (uri, name) = serde_json::from_value(arguments.into()).map_err(wrong)?;
                Ok(self.report(self.requests.profile_benchmark(self.source(&uri)?, name).await?))
            }
            commands::COMPARE_BENCHMARK => {
                let (uri, name, against) = serde_json::from_value(arguments.into()).map_err(wrong)?;
                Ok(self.report(self.requests.compare_benchmark(self.source(&uri)?, name, against).await?))
            }
            commands::PICK_INSTANCE => {
                let (uri, name, picked) = serde_json::from_value(arguments.into()).map_err(wrong)?;
                self.requests.send(Message::Instance((self.source(&uri)?.path, name), picked));
                Ok(None)
            }
            _ => Err(Error::invalid_params(format!("there is no command {command}"))),
        }
    }
}
