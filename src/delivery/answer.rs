//! What a collector's answer means for the spans that were sent, by OTLP's rules for HTTP and gRPC.

use std::{
    error::Error,
    time::{Duration, SystemTime},
};

use bytes::Bytes;
use http::{Response, header};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceResponse;
use prost::Message;
use tonic::{Code, Status};
use tonic_types::StatusExt;

use crate::cluster::errors::chain;

/// The longest pause that a collector may ask for, so that one wrong header cannot end all export.
const MAX_THROTTLE: Duration = Duration::from_secs(300);
const THROTTLE_JITTER: f64 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    /// Never to be sent again, though the collector may have rejected some of the spans.
    Accepted {
        rejected: usize,
    },
    /// Worth retrying, after the delay that the collector asked for, if any.
    Transient {
        after: Option<Duration>,
    },
    /// About our credentials, address or protocol. OTLP would drop the spans; ours wait for the fix.
    SetUp,
    BadData,
    TooLarge,
    /// A server's error, which may be a proxy's passing trouble or an old collector's way to refuse data.
    Unclear,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Answer {
    pub verdict: Verdict,
    /// The status, or why there was none.
    pub summary: String,
    /// The collector's own words, which may be none.
    pub message: String,
}

impl Answer {
    pub fn missing(why: String) -> Self {
        Self { verdict: Verdict::Transient { after: None }, summary: why, message: String::new() }
    }

    pub fn of_http(response: &Response<Bytes>, now: SystemTime) -> Self {
        let text = |name| response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let (status, body) = (response.status().as_u16(), response.body().as_ref());
        let summary = format!("status code: {status}");
        let verdict = match status {
            // A backend's UI or a login page answers any path like this.
            200..=299 if text(header::CONTENT_TYPE).starts_with("text/html") && !body.is_empty() => {
                return Self { verdict: Verdict::SetUp, summary, message: "the answer is a web page".into() };
            }
            200..=299 => return Self::accepted(ExportTraceServiceResponse::decode(body).unwrap_or_default()),
            408 | 429 | 502..=504 => Verdict::Transient { after: retry_after(text(header::RETRY_AFTER), now) },
            300..=399 | 401..=407 | 415 | 501 | 505 => Verdict::SetUp,
            413 => Verdict::TooLarge,
            400..=499 => Verdict::BadData,
            _ => Verdict::Unclear,
        };
        let message = match text(header::CONTENT_TYPE).split(';').next() {
            Some("text/plain" | "application/json") => String::from_utf8_lossy(body).trim().into(),
            _ => tonic_types::Status::decode(body).unwrap_or_default().message,
        };
        Self { verdict, summary, message }
    }

    pub fn of_grpc(result: Result<ExportTraceServiceResponse, Status>) -> Self {
        let status = match result {
            Ok(response) => return Self::accepted(response),
            Err(status) => status,
        };
        // Only a status that tonic made up from a transport error has a source.
        if let Some(error) = status.source() {
            return Self::missing(chain(error));
        }
        let retry = status.get_details_retry_info();
        let verdict = match status.code() {
            // OTLP retries OUT_OF_RANGE, but it is also how servers built on tonic say that a message is too large.
            Code::ResourceExhausted | Code::OutOfRange if retry.is_none() => Verdict::TooLarge,
            Code::ResourceExhausted
            | Code::OutOfRange
            | Code::Cancelled
            | Code::DeadlineExceeded
            | Code::Aborted
            | Code::Unavailable
            | Code::DataLoss => Verdict::Transient { after: retry.and_then(|retry| retry.retry_delay) },
            Code::Unauthenticated | Code::PermissionDenied | Code::NotFound | Code::Unimplemented => Verdict::SetUp,
            Code::InvalidArgument | Code::FailedPrecondition | Code::AlreadyExists => Verdict::BadData,
            Code::Ok | Code::Unknown | Code::Internal => Verdict::Unclear,
        };
        Self { verdict, summary: format!("gRPC code: {:?}", status.code()), message: status.message().into() }
    }

    fn accepted(response: ExportTraceServiceResponse) -> Self {
        let partial = response.partial_success.unwrap_or_default();
        let rejected = usize::try_from(partial.rejected_spans).unwrap_or(0);
        let summary = if rejected == 0 { "took every span".into() } else { format!("rejected {rejected} span(s)") };
        Self { verdict: Verdict::Accepted { rejected }, summary, message: partial.error_message }
    }
}

/// Seconds, or an HTTP date.
fn retry_after(text: &str, now: SystemTime) -> Option<Duration> {
    let date = || httpdate::parse_http_date(text).ok()?.duration_since(now).ok();
    text.parse().ok().map(Duration::from_secs).or_else(date)
}

/// How long to wait before the next request. `chance` is a random number from 0 to 1.
pub(crate) fn pause(asked: Option<Duration>, backoff: Duration, chance: f64) -> Duration {
    let throttle = asked.unwrap_or_default().min(MAX_THROTTLE);
    throttle.mul_f64(1.0 + THROTTLE_JITTER * chance).max(backoff.mul_f64(0.5 + chance / 2.0))
}

#[cfg(test)]
mod tests {
    use opentelemetry_proto::tonic::collector::trace::v1::ExportTracePartialSuccess;
    use tonic_types::ErrorDetails;

    use super::{Verdict::*, *};

    const RETRY: Verdict = Transient { after: None };

    fn http(status: u16, headers: &[(&str, &str)], body: impl Into<Bytes>) -> Answer {
        let head = headers.iter().fold(Response::builder(), |head, (name, value)| head.header(*name, *value));
        let now = httpdate::parse_http_date("Sun, 06 Nov 1994 08:49:00 GMT").unwrap();
        Answer::of_http(&head.status(status).body(body.into()).unwrap(), now)
    }

    #[test]
    fn each_http_status_has_its_verdict() {
        let table: [(Verdict, &[u16]); 6] = [
            (Accepted { rejected: 0 }, &[200, 202, 204]),
            (RETRY, &[408, 429, 502, 503, 504]),
            (SetUp, &[301, 308, 401, 403, 404, 405, 407, 415, 501]),
            (BadData, &[400, 409, 422]),
            (TooLarge, &[413]),
            (Unclear, &[500, 507, 520]),
        ];
        for (verdict, statuses) in table {
            statuses.iter().for_each(|status| assert_eq!(http(*status, &[], "").verdict, verdict, "{status}"));
        }
        assert_eq!(http(200, &[("content-type", "text/html; charset=utf-8")], "<html>").verdict, SetUp);
        assert_eq!(http(200, &[("content-type", "application/json")], "{}").verdict, Accepted { rejected: 0 });
    }

    #[test]
    fn each_grpc_code_has_its_verdict_without_and_with_retry_info() {
        use Code::*;
        let delay = Some(Duration::from_millis(1500));
        let later = Transient { after: delay };
        let table: [(Verdict, Verdict, &[Code]); 5] = [
            (RETRY, later, &[Cancelled, DeadlineExceeded, Aborted, Unavailable, DataLoss]),
            (TooLarge, later, &[ResourceExhausted, OutOfRange]),
            (SetUp, SetUp, &[Unauthenticated, PermissionDenied, NotFound, Unimplemented]),
            (BadData, BadData, &[InvalidArgument, FailedPrecondition, AlreadyExists]),
            (Unclear, Unclear, &[Unknown, Internal]),
        ];
        for (without, with, codes) in table {
            for code in codes {
                let throttled = Status::with_error_details(*code, "", ErrorDetails::with_retry_info(delay));
                let verdicts = [Status::new(*code, ""), throttled].map(|status| Answer::of_grpc(Err(status)).verdict);
                assert_eq!(verdicts, [without, with], "{code:?}");
            }
        }
        let broken = Status::from_error(std::io::Error::other("connection reset").into());
        assert_eq!(Answer::of_grpc(Err(broken)), Answer::missing("connection reset".into()));
    }

    #[test]
    fn the_collectors_count_and_words_are_read() {
        for (rejected_spans, rejected) in [(3, 3), (0, 0), (-1, 0)] {
            let partial_success = Some(ExportTracePartialSuccess { rejected_spans, error_message: "too old".into() });
            let response = ExportTraceServiceResponse { partial_success };
            let answer = http(200, &[], response.encode_to_vec());
            assert_eq!((answer.verdict, &*answer.message), (Accepted { rejected }, "too old"));
            assert_eq!(Answer::of_grpc(Ok(response)), answer);
        }
        let status = tonic_types::Status { message: "bad span".into(), ..Default::default() };
        assert_eq!(http(400, &[], status.encode_to_vec()).message, "bad span");
        assert_eq!(http(400, &[("content-type", "text/plain; charset=utf-8")], "no tenant\n").message, "no tenant");
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let table = [
            ("7", Some(7)),
            ("Sun, 06 Nov 1994 08:49:37 GMT", Some(37)),
            ("Sunday, 06-Nov-94 08:49:37 GMT", Some(37)),
            ("Sun, 06 Nov 1994 08:00:00 GMT", None),
            ("-1", None),
            ("soon", None),
        ];
        for (text, seconds) in table {
            let after = seconds.map(Duration::from_secs);
            assert_eq!(http(429, &[("retry-after", text)], "").verdict, Transient { after }, "{text}");
        }
    }

    #[test]
    fn a_pause_is_jittered_bounded_and_no_shorter_than_asked() {
        for (asked, range) in [(None, [2, 4]), (Some(0), [2, 4]), (Some(30), [30, 36]), (Some(u64::MAX), [300, 360])] {
            let seconds = |chance| pause(asked.map(Duration::from_secs), Duration::from_secs(4), chance).as_secs();
            assert_eq!([0.0, 1.0].map(seconds), range, "{asked:?}");
        }
    }
}
