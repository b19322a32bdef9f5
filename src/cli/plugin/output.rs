//! The formats that `-o` chooses from.

use clap::ValueEnum;
use serde::Serialize;

use crate::api::redact::is_control;

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub enum Output {
    #[default]
    Text,
    Json,
}

/// For what has a page too.
#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub(super) enum Drawn {
    #[default]
    Text,
    Json,
    /// One file that loads nothing from anywhere
    Html,
}

/// JSON itself escapes only the first 32 control characters, and a terminal obeys more than those.
pub(super) fn json(value: &impl Serialize) -> serde_json::Result<String> {
    let mut escaped = String::new();
    for character in serde_json::to_string_pretty(value)?.chars().chain(['\n']) {
        if character != '\n' && is_control(character) {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    Ok(escaped)
}
