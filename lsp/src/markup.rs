//! Builds the text of a hover, as Markdown or as plain text.
//!
//! Invariant: whatever is passed in shows as it is. Names and messages quote the source, which may hold any markup.

use tower_lsp::lsp_types::{MarkupContent, MarkupKind};

pub(crate) struct Markup {
    is_markdown: bool,
    text: String,
    is_in_list: bool,
}

/// Without anything that an editor would take for a line's end, or a terminal for a command.
pub(crate) fn on_one_line(text: &str) -> String {
    let mend = |character: char| match character {
        '\t' | '\n' | '\r' => ' ',
        '\u{2028}' | '\u{2029}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    text.chars().map(mend).collect()
}

/// For a message or a lens. VS Code makes links of `[x](y)` in the one, and icons of `$(x)` in the other.
pub(crate) fn as_message(text: &str) -> String {
    on_one_line(text).replace("](", "] (").replace("$(", "$ (")
}

/// A run of backticks that is longer than any in `text`.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|character| character != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

impl Markup {
    pub(crate) fn new(is_markdown: bool) -> Self {
        Self { is_markdown, text: String::new(), is_in_list: false }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub(crate) fn paragraph(&mut self) -> &mut Self {
        self.is_in_list = false;
        self.text += if self.text.is_empty() { "" } else { "\n\n" };
        self
    }

    pub(crate) fn item(&mut self) -> &mut Self {
        self.text += if std::mem::replace(&mut self.is_in_list, true) { "\n- " } else { "\n\n- " };
        self
    }

    pub(crate) fn words(&mut self, words: &str) -> &mut Self {
        let words = on_one_line(words);
        for (at, character) in words.char_indices() {
            // An address would become a link by itself.
            let starts_link = character == ':' && words[at..].starts_with("://") || words[..at].ends_with("www");
            if self.is_markdown && ("\\`*_[]<>&~|#!$@".contains(character) || starts_link && ":.".contains(character)) {
                self.text.push('\\');
            }
            self.text.push(character);
        }
        self
    }

    /// A message of ingot's own, in which backticks enclose code.
    pub(crate) fn prose(&mut self, prose: &str) -> &mut Self {
        let parts: Vec<&str> = prose.split('`').collect();
        // Otherwise some of the backticks are the source's.
        if !self.is_markdown || parts.len().is_multiple_of(2) || prose.contains("``") {
            return self.words(prose);
        }
        for pair in parts.chunks(2) {
            self.words(pair[0]);
            pair.get(1).into_iter().for_each(|code| _ = self.code(code));
        }
        self
    }

    pub(crate) fn code(&mut self, code: &str) -> &mut Self {
        let code = on_one_line(code);
        let fence = if self.is_markdown { fence(&code, 1) } else { String::new() };
        let gap = if fence.len() > 1 { " " } else { "" };
        self.text += &format!("{fence}{gap}{code}{gap}{fence}");
        self
    }

    pub(crate) fn link(&mut self, words: &str, address: Option<&str>) -> &mut Self {
        let Some(address) = address.filter(|_| self.is_markdown) else { return self.words(words) };
        self.text.push('[');
        self.words(words).text += &format!("]({})", address.replace('(', "%28").replace(')', "%29"));
        self
    }

    pub(crate) fn block(&mut self, language: &str, rows: &[String]) -> &mut Self {
        let body = rows.iter().map(|row| on_one_line(row)).collect::<Vec<_>>().join("\n");
        let fence = fence(&body, 3);
        self.text +=
            &if self.is_markdown { format!("\n{fence}{language}\n{body}\n{fence}") } else { format!("\n{body}") };
        self.is_in_list = false;
        self
    }

    pub(crate) fn finish(self) -> MarkupContent {
        MarkupContent {
            kind: if self.is_markdown { MarkupKind::Markdown } else { MarkupKind::PlainText },
            value: self.text,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_in_the_source_stays_text() {
        let mut text = Markup::new(true);
        text.code("a`b").words(" [x](https://y) <b>\n# z").block("asm", &["```\n\u{1b}".into()]);
        assert_eq!(text.finish().value, "`` a`b `` \\[x\\](https\\://y) \\<b\\> \\# z\n````asm\n``` \u{fffd}\n````");
    }
}
