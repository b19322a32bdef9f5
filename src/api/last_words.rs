//! What a container's reporter leaves in its termination message.
//!
//! After whatever the program wrote there comes one line, `traintrace/1 {JSON}`, and then a traceback in plain text. The
//! kubelet cuts a long message at its end, which therefore costs only the traceback.

use serde::Deserialize;

use super::{death::Death, heartbeat::RankReport};

const MARK: &str = "traintrace/";
const VERSION: &str = "1";
/// The kubelet's own limit, which a forged status need not keep to.
const MAX_MESSAGE: usize = 4096;
const MAX_DEATHS: usize = 8;

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct LastWords {
    /// The likeliest cause first. A rank that its launcher stopped because another had failed is not among them.
    pub deaths: Vec<Death>,
    /// As in `Heartbeat`.
    pub restarts: u32,
    /// The final report of the container's lowest rank, with no detail.
    pub report: Option<RankReport>,
    /// That of the first death, with no source lines.
    #[serde(skip)]
    pub traceback: String,
}

/// A container's termination message, taken apart. It is a tenant's text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TerminationMessage {
    /// What the program wrote, or the end of its log, or the runtime's reason for not starting it.
    pub text: String,
    /// Absent if there are none, or they are cut short, malformed or of another version.
    pub last_words: Option<LastWords>,
}

impl TerminationMessage {
    pub fn read(message: &str) -> Self {
        let message = &message[..message.floor_char_boundary(MAX_MESSAGE)];
        let starts_line = |(at, _): &(usize, &str)| *at == 0 || message[..*at].ends_with('\n');
        let Some((at, _)) = message.match_indices(MARK).find(starts_line) else {
            return Self { text: message.into(), last_words: None };
        };
        let (line, traceback) =
            message[at + MARK.len()..].split_once('\n').unwrap_or((&message[at + MARK.len()..], ""));
        let json = line.split_once(' ').filter(|(version, _)| *version == VERSION);
        match json.and_then(|(_, json)| serde_json::from_str::<LastWords>(json).ok()) {
            Some(mut words) => {
                words.deaths.truncate(MAX_DEATHS);
                words.traceback = traceback.into();
                Self { text: message[..at].into(), last_words: Some(words) }
            }
            None => Self { text: format!("{}{traceback}", &message[..at]), last_words: None },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_of_our_version_count() {
        let words = r#"{"deaths": [{"rank": 1, "later": true}]}"#;
        let cases = [
            (format!("own\ntraintrace/1 {words}\nTraceback"), "own\n", Some((1, "Traceback"))),
            (format!("traintrace/1 {words}"), "", Some((1, ""))),
            (format!("traintrace/1 {}", &words[..20]), "", None),
            (format!("traintrace/2 {words}\nValueError: x"), "ValueError: x", None),
            (r#"traintrace/1 {"deaths": [{"rank": -1}]}"#.into(), "", None),
            ("see /opt/traintrace/1 {}".into(), "see /opt/traintrace/1 {}", None),
        ];
        for (message, text, expected) in cases {
            let read = TerminationMessage::read(&message);
            let words = read.last_words.as_ref().map(|words| (words.deaths.len(), words.traceback.as_str()));
            assert_eq!((read.text.as_str(), words), (text, expected), "{message}");
        }
    }
}
