//! Names the cause of a failed export, and its fix.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{
    answer::{Answer, Verdict},
    config::ExportConfig,
};
use crate::api::redact;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Config,
    Dns,
    Connect,
    Timeout,
    Tls,
    Unauthorized,
    ProtocolMismatch,
    Rejected,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct ExportError {
    pub cause: Cause,
    pub message: String,
}

impl Cause {
    pub fn fix(self) -> &'static str {
        match self {
            Self::Config => {
                "Check the exporter's settings, and that its Secret or ConfigMap exists and holds the expected keys."
            }
            Self::Dns => {
                "Check the endpoint's host name. A Service needs its namespace, and resolves only inside the cluster."
            }
            Self::Connect => "Check the endpoint's port, and that the collector is running.",
            Self::Timeout => {
                "Check for a NetworkPolicy or firewall on the way, and that the collector is not overloaded."
            }
            Self::Tls => {
                "Check http:// against https://, the CA bundle, and whether the collector wants a client certificate."
            }
            Self::Unauthorized => "Check that the headers Secret exists, and that its token is current.",
            Self::ProtocolMismatch => {
                "Use grpc with the collector's gRPC port (4317), or http/protobuf with its HTTP port (4318)."
            }
            Self::Rejected => "Check the collector's log, and that this is its OTLP endpoint.",
        }
    }
}

impl ExportError {
    pub(crate) fn of_config(why: impl fmt::Display) -> Self {
        Self { cause: Cause::Config, message: why.to_string() }
    }

    /// `None` if the collector took every span without a word.
    pub(crate) fn from_answer(answer: &Answer, config: &ExportConfig) -> Option<Self> {
        let mut error = match answer.verdict {
            Verdict::Accepted { rejected: 0 } if answer.message.is_empty() => return None,
            Verdict::Accepted { .. } => {
                Self { cause: Cause::Rejected, message: format!("{} {}", config.endpoint(), answer.summary) }
            }
            _ => Self::from_report(&answer.summary, config),
        };
        if !answer.message.is_empty() {
            error.message = redact::message(&format!("{}: {}", error.message, answer.message));
        }
        Some(error)
    }

    /// Reads the cause off a status or a transport error. The layers beneath the client give theirs as text alone.
    pub fn from_report(report: &str, config: &ExportConfig) -> Self {
        let signs: [(Cause, &[&str]); 5] = [
            (Cause::Dns, &["dns error", "failed to lookup"]),
            (Cause::Tls, &["certificate", "tls", "fatal alert", "corrupt message", "handshake"]),
            (Cause::Connect, &["connection refused", "unreachable", "no route"]),
            (Cause::Timeout, &["timed out", "timeout", "deadline"]),
            (Cause::Unauthorized, &["unauthenticated", "permissiondenied", "code: 401", "code: 403"]),
        ];
        let lower = report.to_lowercase();
        let known =
            signs.iter().find(|(_, words)| words.iter().any(|word| lower.contains(word))).map(|(cause, _)| *cause);
        let (cause, hint) = match (known, config.protocol.mix_up(&config.url)) {
            (None, Some(mix_up)) => (Cause::ProtocolMismatch, format!("; {mix_up}")),
            // TLS 1.3 refuses a client's certificate after the client thinks that the handshake is over.
            (None, _)
                if config.url.starts_with("https")
                    && ["closed", "reset", "broken pipe"].iter().any(|word| lower.contains(word)) =>
            {
                (Cause::Tls, String::new())
            }
            _ => (known.unwrap_or(Cause::Rejected), String::new()),
        };
        Self {
            cause,
            message: redact::message(&format!(
                "cannot export to {} over {}: {report}{hint}",
                config.endpoint(),
                config.protocol
            )),
        }
    }
}

impl fmt::Display for ExportError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}", self.message, self.cause.fix())
    }
}
