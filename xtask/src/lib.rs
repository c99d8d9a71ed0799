//! What the project's tasks share with its tests: a client for `ingot lsp`.

use std::collections::{HashSet, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

/// Only there so that a server that hangs is an error.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Client {
    server: Child,
    input: ChildStdin,
    output: Receiver<Value>,
    /// Messages that came while something else was awaited.
    unread: VecDeque<Value>,
    ignored: HashSet<i64>,
    last_id: i64,
    version: i64,
}

impl Client {
    /// Starts `ingot lsp` with the settings of `ingot`, and gives the client with the result of `initialize`.
    pub fn start(ingot: Command, capabilities: Value) -> Result<(Self, Value)> {
        Self::start_with(ingot, json!({"capabilities": capabilities}))
    }

    /// The same, with all the parameters of `initialize`.
    pub fn start_with(mut ingot: Command, params: Value) -> Result<(Self, Value)> {
        let mut server =
            ingot.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().context("starting ingot")?;
        let (input, stdout) = server.stdin.take().zip(server.stdout.take()).context("the server has no pipes")?;
        let (sender, output) = channel();
        std::thread::spawn(move || {
            let mut stdout = BufReader::new(stdout);
            std::iter::from_fn(|| read_message(&mut stdout)).try_for_each(|message| sender.send(message))
        });
        let (unread, ignored) = Default::default();
        let mut client = Self { server, input, output, unread, ignored, last_id: 0, version: 0 };
        let result = client.request("initialize", params)?;
        client.notify("initialized", json!({}))?;
        Ok((client, result))
    }

    /// Sends any bytes as a message's body.
    pub fn send_raw(&mut self, body: &[u8]) -> Result<()> {
        Ok(self.input.write_all(&[format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat())?)
    }

    pub fn notify(&mut self, method: &str, params: Value) -> Result<()> {
        self.send_raw(json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string().as_bytes())
    }

    /// Sends a request without waiting, and gives its id.
    pub fn ask(&mut self, method: &str, params: Value) -> Result<i64> {
        self.last_id += 1;
        let request = json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params});
        self.send_raw(request.to_string().as_bytes())?;
        Ok(self.last_id)
    }

    /// The first message, old or new, that is `wanted`.
    pub fn wait_for(&mut self, wanted: impl Fn(&Value) -> bool) -> Result<Value> {
        loop {
            if let Some(message) = self.unread.iter().position(&wanted).and_then(|index| self.unread.remove(index)) {
                return Ok(message);
            }
            self.unread.push_back(self.output.recv_timeout(PATIENCE).context("the server ended or hangs")?);
        }
    }

    /// Drops the responses with these ids, and those of earlier calls that have come since.
    pub fn ignore(&mut self, ids: impl IntoIterator<Item = i64>) {
        self.ignored.extend(ids);
        let is_ignored = |message: &Value| message["id"].as_i64().is_some_and(|id| self.ignored.contains(&id));
        self.unread.retain(|message| message.get("method").is_some() || !is_ignored(message));
    }

    /// The whole response with this id.
    pub fn response(&mut self, id: impl Into<Value>) -> Result<Value> {
        let id = id.into();
        self.wait_for(|message| message.get("method").is_none() && message["id"] == id)
    }

    pub fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        let id = self.ask(method, params)?;
        let mut response = self.response(id)?;
        if let Some(error) = response.get("error") {
            bail!("{method}: {error}");
        }
        Ok(response["result"].take())
    }

    pub fn open(&mut self, path: &Path, text: &str) -> Result<()> {
        self.version += 1;
        let document = json!({"uri": uri(path), "languageId": "go", "version": self.version, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}))
    }

    /// Replaces the text between two pairs of a line and a column, both from 0.
    pub fn edit(&mut self, path: &Path, [from, to]: [(usize, usize); 2], text: &str) -> Result<()> {
        self.version += 1;
        let change = json!({"range": {"start": position(from), "end": position(to)}, "text": text});
        let document = json!({"uri": uri(path), "version": self.version});
        self.notify("textDocument/didChange", json!({"textDocument": document, "contentChanges": [change]}))
    }

    /// The functions of the declaration on a line, counted from 0, or else of the whole file.
    pub fn assembly(&mut self, path: &Path, target: &str, line: Option<usize>) -> Result<Value> {
        let position = line.map(|line| position((line, 0)));
        let params = json!({"textDocument": {"uri": uri(path)}, "target": target, "position": position});
        Ok(self.request("ingot/assembly", params)?["functions"].take())
    }

    /// The diagnostics for the text that was sent last.
    pub fn diagnostics(&mut self) -> Result<Value> {
        let version = self.version;
        Ok(self.wait_for(|message| message["params"]["version"] == version)?["params"]["diagnostics"].take())
    }

    /// Waits for the server to end, with its input still open.
    pub fn exit_status(&mut self) -> Result<Option<i32>> {
        Ok(self.server.wait()?.code())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}

pub fn uri(path: &Path) -> String {
    let escape = |&byte: &u8| match byte {
        b'/' | b'.' | b'-' | b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    format!("file://{}", path.as_os_str().as_encoded_bytes().iter().map(escape).collect::<String>())
}

pub fn position((line, character): (usize, usize)) -> Value {
    json!({"line": line, "character": character})
}

fn read_message(output: &mut impl BufRead) -> Option<Value> {
    let headers: Vec<String> = output.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = headers.iter().find_map(|header| header.strip_prefix("Content-Length: ")?.parse().ok())?;
    let mut body = vec![0; length];
    Read::read_exact(output, &mut body).ok()?;
    serde_json::from_slice(&body).ok()
}
