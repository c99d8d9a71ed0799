//! Wraps tower-lsp's service, which would stop serving after a panic, leave some requests unanswered, and
//! not leave on `exit`.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};

use futures::FutureExt;
use futures::future::BoxFuture;
use tower_lsp::jsonrpc::{Error, Request, Response};
use tower_service::Service;

/// Whether the client has asked for a shutdown, which decides the exit status.
#[derive(Clone, Default)]
pub(crate) struct Ending(Arc<AtomicBool>);

impl Ending {
    pub(crate) fn exit(&self) -> ! {
        std::process::exit(if self.0.load(Ordering::Relaxed) { 0 } else { 1 })
    }
}

pub(crate) struct Guard<S> {
    inner: S,
    ending: Ending,
    /// Before that, `shutdown` is refused like any request.
    has_started: bool,
}

impl<S> Guard<S> {
    pub(crate) fn new(inner: S) -> (Self, Ending) {
        let ending = Ending::default();
        (Self { inner, ending: ending.clone(), has_started: false }, ending)
    }
}

impl<S> Service<Request> for Guard<S>
where
    S: Service<Request, Response = Option<Response>>,
    S::Future: Send + 'static,
    S::Error: 'static,
{
    type Response = Option<Response>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Option<Response>, S::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        match request.method() {
            "initialize" => self.has_started = true,
            "shutdown" if self.has_started && request.id().is_some() => self.ending.0.store(true, Ordering::Relaxed),
            "exit" if request.id().is_none() => {
                let ending = self.ending.clone();
                return Box::pin(async move {
                    // A client that did not wait for the reply to `shutdown` should still get it.
                    tokio::task::yield_now().await;
                    tokio::task::yield_now().await;
                    ending.exit()
                });
            }
            _ => {}
        }
        let id = request.id().cloned();
        let answer = |reply: Result<Result<Option<Response>, S::Error>, _>| match reply {
            // tower-lsp ignores all that it does not know under `$/`, but only a notification may go unanswered.
            Ok(Ok(None)) => Ok(id.map(|id| Response::from_error(id, Error::method_not_found()))),
            Ok(reply) => reply,
            Err(_) => Ok(id.map(|id| Response::from_error(id, Error::internal_error()))),
        };
        AssertUnwindSafe(self.inner.call(request)).catch_unwind().map(answer).boxed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Panicking;

    impl Service<Request> for Panicking {
        type Response = Option<Response>;
        type Error = ();
        type Future = BoxFuture<'static, Result<Option<Response>, ()>>;

        fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), ()>> {
            Poll::Ready(Ok(()))
        }

        fn call(&mut self, _: Request) -> Self::Future {
            Box::pin(async { panic!("a handler's fault") })
        }
    }

    #[test]
    fn a_panic_is_answered_with_an_internal_error() {
        let reply = Guard::new(Panicking).0.call(Request::build("any").id(7).finish()).now_or_never();
        assert_eq!(reply, Some(Ok(Some(Response::from_error(7.into(), Error::internal_error())))));
    }
}
