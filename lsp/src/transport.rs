//! Standard input and output. tower-lsp quits on a frame that it cannot decode, so only sound ones reach it.

use std::io::{self, BufRead, Read, Write};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tower_lsp::jsonrpc::{Error, Request, Response};
use tower_lsp::lsp_types::DidChangeTextDocumentParams;

/// What a `didChange` with unsound parameters is turned into.
pub(crate) const LOST_EDIT: &str = "$/ingot/lostEdit";

pub(crate) struct Input {
    frames: UnboundedReceiver<Vec<u8>>,
    current: io::Cursor<Vec<u8>>,
    /// Whether other tasks have had a turn since the last frame.
    has_paused: bool,
}

impl Input {
    pub(crate) fn from_stdin() -> Self {
        let (sender, frames) = unbounded_channel();
        std::thread::spawn(move || {
            let mut stdin = io::stdin().lock();
            while let Some(body) = read_frame(&mut stdin) {
                match filter(&body) {
                    Ok(message) => _ = sender.send(frame(&message)),
                    Err((id, error)) => _ = write_whole(&frame(&json!({"jsonrpc": "2.0", "id": id, "error": error}))),
                }
            }
        });
        Self { frames, current: io::Cursor::default(), has_paused: false }
    }
}

impl AsyncRead for Input {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, out: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        if self.current.fill_buf()?.is_empty() {
            // A task that awaits the client's settings must take them in before the client's next message.
            if !std::mem::replace(&mut self.has_paused, true) {
                context.waker().wake_by_ref();
                return Poll::Pending;
            }
            self.current = io::Cursor::new(ready!(self.frames.poll_recv(context)).unwrap_or_default());
            self.has_paused = false;
        }
        let waiting = self.current.fill_buf()?;
        let count = waiting.len().min(out.remaining());
        out.put_slice(&waiting[..count]);
        self.current.consume(count);
        Poll::Ready(Ok(()))
    }
}

/// Holds bytes back until they are whole frames, since the filter writes replies too.
#[derive(Default)]
pub(crate) struct Output(Vec<u8>);

impl AsyncWrite for Output {
    fn poll_write(mut self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.0.extend_from_slice(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(write_whole(&std::mem::take(&mut self.0)))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(context)
    }
}

fn write_whole(frames: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(frames)?;
    stdout.flush()
}

fn frame(message: &Value) -> Vec<u8> {
    let body = message.to_string();
    format!("Content-Length: {}\r\n\r\n{body}", body.len()).into_bytes()
}

/// The next body, or `None` at the end of input. Whatever precedes a `Content-Length` header is skipped.
fn read_frame(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut length: Option<u64> = None;
    let mut bytes = Vec::new();
    loop {
        bytes.clear();
        input.read_until(b'\n', &mut bytes).ok().filter(|&count| count > 0)?;
        let line = String::from_utf8_lossy(&bytes).to_ascii_lowercase();
        if let Some((_, number)) = line.rsplit_once("content-length:") {
            length = number.trim().parse().ok();
        } else if let Some(length) = length.filter(|_| line.trim().is_empty()) {
            bytes.clear();
            input.take(length).read_to_end(&mut bytes).ok().filter(|&count| count as u64 == length)?;
            return Some(bytes);
        }
    }
}

/// The message as tower-lsp can take it, or the id and error to answer with.
fn filter(body: &[u8]) -> Result<Value, (Value, Error)> {
    // Dropping an edit would leave the server with other text than the editor's, so bad characters are replaced.
    let text = String::from_utf8_lossy(body);
    let parsed = serde_json::from_str(&text).or_else(|_| serde_json::from_str(&replace_lone_surrogates(&text)));
    let mut message: Value = parsed.map_err(|_| (Value::Null, Error::parse_error()))?;
    let Some(fields) = message.as_object_mut() else { return Err((Value::Null, Error::invalid_request())) };
    let has_no_params =
        ["shutdown", "exit"].iter().any(|method| fields.get("method").is_some_and(|name| name == method));
    if has_no_params || fields.get("params").is_some_and(Value::is_null) {
        fields.remove("params");
    }
    if fields.get("method").is_some_and(|name| name == "ingot/stats") {
        fields.insert("params".into(), json!({}));
    }
    let is_edit = fields.get("method").is_some_and(|name| name == "textDocument/didChange");
    if let Some(params) = fields.get("params").filter(|_| is_edit && !fields.contains_key("id"))
        && DidChangeTextDocumentParams::deserialize(params).is_err()
    {
        // tower-lsp would drop it without a word, and the server would go on with text that the editor has not.
        return Ok(json!({"jsonrpc": "2.0", "method": LOST_EDIT, "params": {"uri": params["textDocument"]["uri"]}}));
    }
    let is_sound = match fields.contains_key("method") {
        true => Request::deserialize(&message).is_ok(),
        false => Response::deserialize(&message).is_ok(),
    };
    if is_sound { Ok(message) } else { Err((message["id"].take(), Error::invalid_request())) }
}

/// Turns each `\uD800`-like escape that lacks its other half into U+FFFD, which is as long in UTF-16.
fn replace_lone_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::new(), json);
    while let Some(at) = rest.find('\\') {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let (length, keep) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => (12, true),
            (Some(0xd800..=0xdfff), _) => (6, false),
            _ => (if rest.starts_with("\\\\") { 2 } else { 1 }, true),
        };
        mended.push_str(if keep { &rest[..length] } else { "\\ufffd" });
        rest = &rest[length..];
    }
    mended + rest
}
