//! The language server: assembly on hover, and errors and failed assertions as you type.
//!
//! ```text
//! stdin -> transport -> guard -> tower-lsp -> server -> (one channel) -> owner -> worker pool
//! ```
//!
//! Invariants: edits and requests reach the database in the order they were sent; nothing a client sends, and no
//! panic, ends the server; unsaved text stays in this process.
//!
//! The only crate that speaks the protocol.

mod guard;
mod hover;
mod owner;
mod positions;
mod server;
mod transport;

use tower_lsp::{LspService, Server};

use guard::Guard;
use server::Backend;

/// So many that busy requests never hold back a cancellation.
const CONCURRENCY: usize = 1024;

/// Serves one client on standard input and output, then ends the process.
pub fn serve() -> std::io::Result<std::convert::Infallible> {
    tokio::runtime::Builder::new_current_thread().build()?.block_on(async {
        let (service, socket) = LspService::build(Backend::new)
            .custom_method("ingot/assembly", Backend::assembly)
            .custom_method("ingot/stats", Backend::stats)
            .finish();
        let server = Server::new(transport::Input::from_stdin(), transport::Output::default(), socket);
        let (guard, ending) = Guard::new(service);
        server.concurrency_level(CONCURRENCY).serve(guard).await;
        ending.exit()
    })
}
