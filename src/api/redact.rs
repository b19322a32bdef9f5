//! Makes other components' messages fit for a span, a log, an Event or a status.

use std::{cmp::Reverse, sync::LazyLock};

use regex_lite::Regex;
use serde_json::Value;

const MAX_MESSAGE: usize = 1000;

/// A value after a name that says it is secret, and tokens that can be told by their looks.
static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let named = r#"(?i:((?:passw(?:or)?d|secret|[_-]token|\btoken|(?:api|access|secret)[_-]?key)['"]?(?:=|['"]: ?)['"]?|password: |bearer )[^\s'",]{4,})"#;
    let shaped =
        r"\b(?:(?:hf_|gh[pousr]_|sk-|xox[bp]-|glpat-)[\w-]{16,}|A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w.-]{16,})";
    Regex::new(&format!("{named}|{shaped}")).unwrap()
});

/// A program's own text as one line, with no secret that we can tell. What is over `limit` bytes is cut from the middle.
pub(crate) fn line(text: &str, limit: usize) -> String {
    cut(&text.lines().map(plain).collect::<Vec<_>>().join(" ").split_whitespace().collect::<Vec<_>>().join(" "), limit)
}

/// The same for a traceback or the end of a log, whose lines are kept apart.
pub(crate) fn lines(text: &str, limit: usize) -> String {
    cut(text.lines().map(plain).collect::<Vec<_>>().join("\n").trim_matches('\n'), limit)
}

/// Those that reorder or break a line on a screen count too.
pub(crate) fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn plain(line: &str) -> String {
    let line = anstream::adapter::strip_str(line).to_string().replace(is_control, " ");
    SECRET.replace_all(&without_credentials(&line), "${1}[redacted]").trim_end().into()
}

fn cut(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.into();
    }
    let half = limit.saturating_sub(" … ".len()) / 2;
    format!("{} … {}", &text[..text.floor_char_boundary(half)], &text[text.ceil_char_boundary(text.len() - half)..])
}

fn without_credentials(text: &str) -> String {
    let words = text.split_inclusive(char::is_whitespace);
    words.map(|word| if word.contains("://") { uri(word) } else { word.into() }).collect()
}

/// Removes the credentials and query of each URI, and bounds the length.
pub fn message(text: &str) -> String {
    let mut clean = without_credentials(text);
    if clean.len() > MAX_MESSAGE {
        clean.truncate(clean.floor_char_boundary(MAX_MESSAGE - '…'.len_utf8()));
        clean.push('…');
    }
    clean
}

/// Removes whatever `text` quotes from the commands and env values in `object`, as an admission webhook might.
pub fn quotations(text: &str, object: &Value) -> String {
    let mut secrets = Vec::new();
    sensitive(object, false, &mut secrets);
    secrets.sort_by_key(|secret| Reverse(secret.len()));
    secrets.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"))
}

/// Keeps who denied a pod, but not their words: a policy may quote the env values that it objects to.
pub fn denial(text: &str) -> String {
    match [" denied the request", " denied request"].into_iter().find_map(|words| text.split_once(words)) {
        Some((denier, _)) => format!("{denier} denied it; the Job's Events say why"),
        None => text.into(),
    }
}

fn sensitive<'a>(value: &'a Value, within: bool, found: &mut Vec<&'a str>) {
    match value {
        // Shorter strings are more likely to be ordinary words of the message.
        Value::String(text) if within && text.len() >= 8 => found.push(text),
        Value::Array(items) => items.iter().for_each(|item| sensitive(item, within, found)),
        Value::Object(fields) => {
            for (key, field) in fields {
                sensitive(field, within || matches!(key.as_str(), "value" | "command" | "args" | "stringData"), found);
            }
        }
        _ => {}
    }
}

fn uri(word: &str) -> String {
    let body = word.trim_end_matches(|c: char| c.is_whitespace() || "\"'):,;.".contains(c));
    let (scheme, rest) = body.split_once("://").unwrap_or(("", body));
    let rest = rest.split_once('?').map_or(rest, |(path, _)| path);
    // An image digest also follows an @.
    let host = rest.rsplit_once('@').filter(|(_, host)| !host.starts_with("sha256:")).map_or(rest, |(_, host)| host);
    let separator = if body.contains("://") { "://" } else { "" };
    format!("{scheme}{separator}{host}{}", &word[body.len()..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uris_lose_their_secrets() {
        let text = "Get \"https://me:p@ss@store.test/a?sig=s3cret\": denied, see s3://key:x/y@bucket and file://";
        assert_eq!(message(text), "Get \"https://store.test/a\": denied, see s3://bucket and file://");
    }

    #[test]
    fn a_refusal_cannot_quote_env_or_command() {
        let pod =
            serde_json::json!({"name": "training-container", "env": [{"value": "hf_s3cr3t"}], "args": ["--key=abc"]});
        assert_eq!(
            quotations("training-container has hf_s3cr3t, --key=abc", &pod),
            "training-container has [redacted], [redacted]"
        );
    }

    #[test]
    fn a_denial_keeps_only_who_denied() {
        let text = "admission webhook \"guard\" denied the request: HF_TOKEN=hf_s3cr3t is not allowed";
        assert_eq!(denial(text), "admission webhook \"guard\" denied it; the Job's Events say why");
    }

    #[test]
    fn a_programs_text_loses_its_secrets_and_its_middle() {
        let cases = [
            ("a\u{1b}[2Jb\r\nc\u{7}\u{202e}d", "ab c d"),
            ("+ HF_TOKEN=abcd1234 python x.py", "+ HF_TOKEN=[redacted] python x.py"),
            ("{'api_key': 'abcd1234', 'n': 1}", "{'api_key': '[redacted]', 'n': 1}"),
            ("Authorization: Bearer abc.def", "Authorization: Bearer [redacted]"),
            ("401 for hf_abcdefghijklmnopqrstu at s3://k:s@b/x", "401 for [redacted] at s3://b/x"),
            ("unexpected token: label, max_tokens=4096", "unexpected token: label, max_tokens=4096"),
        ];
        for (text, clean) in cases {
            assert_eq!(line(text, 100), clean);
        }
        assert_eq!(line(&format!("start {} end", "€".repeat(99)), 27), "start € … €€ end");
        assert_eq!(lines("\n  a\n  b\u{0}\n", 100), "  a\n  b");
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(message(&"€".repeat(400)), format!("{}…", "€".repeat(332)));
    }
}
