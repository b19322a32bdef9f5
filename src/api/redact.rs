//! Makes other components' messages fit for a span, a log, an Event or a status.

use std::cmp::Reverse;

use serde_json::Value;

const MAX_MESSAGE: usize = 1000;

/// Removes the credentials and query of each URI, and bounds the length.
pub fn message(text: &str) -> String {
    let words = text.split_inclusive(char::is_whitespace);
    let mut clean: String = words.map(|word| if word.contains("://") { uri(word) } else { word.into() }).collect();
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
    fn long_text_is_cut_between_characters() {
        assert_eq!(message(&"€".repeat(400)), format!("{}…", "€".repeat(332)));
    }
}
