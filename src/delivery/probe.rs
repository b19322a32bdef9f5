//! Sends a test span, to learn whether a collector can be reached.

use std::time::Duration;

use jiff::Timestamp;
use opentelemetry::SpanId;
use opentelemetry_sdk::trace::SpanData;

use super::{
    config::ExportConfig,
    diagnosis::{Cause, ExportError},
    exporter::Exporter,
};
use crate::{
    inject::protocol::Protocol,
    telemetry::span_data::span_data,
    trace::{context::TraceContext, ids, span::Span},
};

const PROBE_TIMEOUT: Duration = Duration::from_secs(4);

const SECOND_OPINION_TIMEOUT: Duration = Duration::from_millis(1500);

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
