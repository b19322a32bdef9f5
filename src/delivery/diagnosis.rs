//! Names the cause of a failed export, and its fix.

use std::{fmt, time::Duration};

use jiff::Timestamp;
use opentelemetry::SpanId;
use opentelemetry_sdk::trace::SpanData;
use serde::{Deserialize, Serialize};

use super::{
    answer::{Answer, Verdict},
    config::ExportConfig,
    exporter::Exporter,
};
use crate::{
    api::redact,
    inject::protocol::Protocol,
    telemetry::span_data::span_data,
    trace::{context::TraceContext, ids, span::Span},
};

const PROBE_TIMEOUT: Duration = Duration::from_secs(4);
const SECOND_OPINION_TIMEOUT: Duration = Duration::from_millis(1500);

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

/// Sends a test span and returns its trace ID. If the failure is unclear, tries what else the port might speak.
pub async fn probe(config: &ExportConfig) -> Result<String, ExportError> {
    let mut error = match send_test_span(config.clone(), PROBE_TIMEOUT).await {
        Err(error) if matches!(error.cause, Cause::Rejected | Cause::ProtocolMismatch | Cause::Tls) => error,
        clear => return clear,
    };
    let other = if config.protocol == Protocol::Grpc { Protocol::Http } else { Protocol::Grpc };
    let answer = async |config| send_test_span(config, SECOND_OPINION_TIMEOUT).await.err().map(|error| error.cause);
    let over_tls = config
        .url
        .strip_prefix("http://")
        .map(|rest| ExportConfig { url: format!("https://{rest}"), ..config.clone() });
    if matches!(answer(config.speaking(other)).await, None | Some(Cause::Unauthorized)) {
        error = ExportError {
            cause: Cause::ProtocolMismatch,
            message: format!("{} speaks {other}, not {}", config.endpoint(), config.protocol),
        };
    } else if let Some(over_tls) = over_tls {
        let outcome = send_test_span(over_tls, SECOND_OPINION_TIMEOUT).await;
        if outcome.err().is_none_or(|error| error.cause == Cause::Unauthorized || error.message.contains("certificate"))
        {
            error =
                ExportError { cause: Cause::Tls, message: format!("{} expects TLS; use https://", config.endpoint()) };
        }
    }
    Err(error)
}

async fn send_test_span(config: ExportConfig, timeout: Duration) -> Result<String, ExportError> {
    let span = test_span("traintrace.doctor");
    let trace_id = span.span_context.trace_id().to_string();
    let timeout = timeout.min(config.timeout);
    Exporter::new(ExportConfig { timeout, ..config }).send(vec![span]).await?;
    Ok(trace_id)
}

/// A span in a trace of its own, with nothing in it for a collector to object to.
pub(crate) fn test_span(name: &'static str) -> SpanData {
    let now = Timestamp::now();
    let seed = format!("{now}/{}", std::process::id());
    let trace = TraceContext::new(ids::trace_id(&seed), ids::span_id(&seed, name, ""), true);
    span_data(Span::instant(name, trace.span_id, SpanId::INVALID, now), trace, "")
}
