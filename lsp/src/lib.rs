//! The language server: each line's assembly, and errors and failed assertions, as you type.
//!
//! ```text
//! stdin -> transport -> guard -> tower-lsp -> server -> requests -> (one channel) -> owner -> worker pool
//!                                                                                               |
//!                                                              memory, gc <- view <- features <-'
//! ```
//!
//! Invariants: edits and requests reach the database in the order they were sent; nothing a client sends, and no
//! panic, ends the server; unsaved text reaches no build.
//!
//! The only crate that speaks the protocol.

mod announce;
mod benchmarks;
mod commands;
mod context;
mod cycles;
mod features;
mod gc;
mod guard;
mod markup;
mod memory;
mod owner;
mod positions;
mod profile;
mod proofs;
mod requests;
mod server;
mod settings;
mod transport;
mod view;

use tower_lsp::{LspService, Server};

use guard::Guard;
use server::Backend;

/// So many that busy requests never hold back a cancellation.
const CONCURRENCY: usize = 1024;

/// Serves one client on standard input and output, then ends the process.
pub fn serve() -> std::io::Result<std::convert::Infallible> {
    tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
        let (service, socket) = LspService::build(Backend::new)
            .custom_method("ingot/assembly", Backend::assembly)
            .custom_method("ingot/pane", Backend::pane)
            .custom_method("ingot/stats", Backend::stats)
            .custom_method(transport::LOST_EDIT, Backend::lost_edit)
            .finish();
        let server = Server::new(transport::Input::from_stdin(), transport::Output::default(), socket);
        let (guard, ending) = Guard::new(service);
        server.concurrency_level(CONCURRENCY).serve(guard).await;
        ending.exit()
    })
}
