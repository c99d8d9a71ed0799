//! The way from a handler to the database and back, and what happens to a request that something cancels.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use crossbeam::channel::Sender;
use dashmap::DashMap;
use ingot_db::{Blame, CancellationToken, Failure, unless_cancelled};
use tokio::sync::oneshot;
use tower_lsp::jsonrpc::{Error, ErrorCode, Result};
use tower_lsp::lsp_types::Url;

use crate::context::{Context, Document};
use crate::owner::Message;

/// The protocol's code for a sound request that could not be carried out.
const REQUEST_FAILED: ErrorCode = ErrorCode::ServerError(-32803);

/// A request has a token once a worker has taken it up.
type InFlight = DashMap<u64, Option<CancellationToken>>;

#[derive(Default)]
pub(crate) struct Requests {
    pub owner: OnceLock<Sender<Message>>,
    pub documents: DashMap<Url, Document>,
    in_flight: Arc<InFlight>,
    next_ticket: AtomicU64,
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

impl Requests {
    pub(crate) fn send(&self, message: Message) {
        if let Some(owner) = self.owner.get() {
            _ = owner.send(message);
        }
    }

    pub(crate) fn document(&self, uri: &Url) -> Option<Document> {
        self.documents.get(uri).map(|document| document.clone())
    }

    /// An error if the document has been edited or closed since, which makes a question about it out of date.
    pub(crate) fn require_unchanged(&self, document: &Document) -> Result<()> {
        let is_same = self.document(&document.uri).is_some_and(|now| Arc::ptr_eq(&now.text, &document.text));
        if is_same { Ok(()) } else { Err(Error::content_modified()) }
    }

    /// Runs `query` on a snapshot that has every edit so far. `None` if a later write cancelled it.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Context) -> ingot_db::Result<T> + Send + 'static,
    ) -> Option<Result<T>> {
        let (number, in_flight) = (self.next_ticket.fetch_add(1, Ordering::Relaxed), self.in_flight.clone());
        in_flight.insert(number, None);
        let _ticket = Ticket { number, in_flight: &self.in_flight };
        let (reply, answer) = oneshot::channel();
        self.send(Message::Read(Box::new(move |cx| {
            let is_wanted =
                in_flight.get_mut(&number).map(|mut token| *token = Some(cx.db.cancellation_token())).is_some();
            if is_wanted {
                _ = reply.send(unless_cancelled(|| query(cx)));
            }
        })));
        match answer.await {
            Ok(outcome) => Some(outcome?.flatten().map_err(refusal)),
            Err(_) => Some(Err(Error::internal_error())),
        }
    }

    /// Runs `query` on a document. It starts again after any write but an edit of this document.
    pub(crate) async fn read_document<T: Send + 'static>(
        &self,
        document: Document,
        query: impl Fn(&Context, &Document) -> ingot_db::Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        loop {
            self.require_unchanged(&document)?;
            let (own, query) = (document.clone(), query.clone());
            if let Some(answer) = self.read(move |cx| query(cx, &own)).await {
                return answer;
            }
        }
    }
}

pub(crate) fn refusal(failure: Failure) -> Error {
    let code = if failure.blame == Blame::Ingot { ErrorCode::InternalError } else { REQUEST_FAILED };
    Error { code, message: failure.message.into(), data: None }
}
