//! Fetches a trace from Jaeger's query API, version 3, which answers in OTLP's JSON.

use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use bytes::Bytes;
use http::{StatusCode, Uri, header};
use http_body_util::{BodyExt, Empty, LengthLimitError, Limited};
use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use opentelemetry::TraceId;
use rustls::{ClientConfig, RootCertStore};

use super::document::{MAX_BYTES, TOO_LARGE};
use crate::{api::redact, cli::plugin::lookup, cluster::errors::chain, delivery::transport};

const VARIABLE: &str = "TRAINTRACE_JAEGER_URL";
const TRACE_PATH: &str = "/trace/{traceId}";
const CONNECTING: Duration = Duration::from_secs(5);
const FETCHING: Duration = Duration::from_secs(60);
const OR_A_FILE: &str = "or download the trace as JSON, and give that file in place of its ID";

#[derive(Clone, Debug, clap::Args)]
pub struct JaegerAddress {
    /// The address of Jaeger's UI, for a trace ID [default: from the chart's traceUrlTemplate]
    #[arg(long = "jaeger", env = VARIABLE, hide_env_values = true, value_name = "URL")]
    url: Option<String>,
}

impl JaegerAddress {
    fn given(&self) -> Option<&str> {
        self.url.as_deref().filter(|url| !url.is_empty())
    }

    /// Whether the cluster need not be asked for it.
    pub(super) fn is_given(&self) -> bool {
        self.given().is_some() || lookup::template_from_env().is_some_and(|template| !template.is_empty())
    }

    pub(super) fn or_from(&self, template: Option<&str>) -> anyhow::Result<String> {
        let why = match (self.given(), template.map(|template| template.split_once(TRACE_PATH))) {
            (Some(address), _) | (None, Some(Some((address, _)))) => return Ok(address.trim_end_matches('/').into()),
            (None, Some(None)) => "the trace URL template is not a link to Jaeger",
            (None, None) => "the chart's traceUrlTemplate is not set, or cannot be read",
        };
        bail!("{why}; give Jaeger's address with --jaeger or {VARIABLE}, {OR_A_FILE}")
    }
}

/// For links to the traces at that address.
pub fn template(address: &str) -> String {
    redact::message(address) + TRACE_PATH
}

pub async fn fetch(address: &str, id: TraceId) -> anyhow::Result<Vec<u8>> {
    let shown = redact::line(address, 200);
    let uri = format!("{address}/api/v3/traces/{id}").parse::<Uri>().ok();
    let uri = uri
        .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")))
        .with_context(|| format!("Jaeger's address must be an http:// or https:// URL, and {shown} is not"))?;
    let advice = match uri.host() {
        Some("127.0.0.1" | "localhost") => {
            let port = uri.port_u16().unwrap_or(80);
            format!(
                "for the chart's own Jaeger, run: kubectl -n NAMESPACE port-forward svc/traintrace-jaeger {port}:16686; "
            )
        }
        _ => String::new(),
    };
    let answer = tokio::time::timeout(FETCHING, get(uri)).await;
    let answer = answer.unwrap_or_else(|_| Err(format!("no answer in {} s", FETCHING.as_secs()).into()));
    let (status, is_page, body) = answer.map_err(|error| match error.downcast_ref::<LengthLimitError>() {
        Some(_) => anyhow!("trace {id} {TOO_LARGE}"),
        None => anyhow!(
            "cannot reach Jaeger at {shown} ({}); {advice}give another address with --jaeger, {OR_A_FILE}",
            chain(error.as_ref())
        ),
    })?;
    match status {
        StatusCode::OK if !is_page => Ok(body.into()),
        StatusCode::NOT_FOUND if body.starts_with(b"{") => {
            bail!("Jaeger at {shown} has no trace {id}: it has expired, was not sampled, or has not arrived yet")
        }
        _ if status.is_redirection() || matches!(status.as_u16(), 401 | 403) => {
            bail!(
                "{shown} answered {status}, so it may want you to sign in; give an address that does not, {OR_A_FILE}"
            )
        }
        _ if status.is_server_error() => {
            bail!("Jaeger at {shown} answered {status}: {}", redact::line(&String::from_utf8_lossy(&body), 300))
        }
        _ => bail!("{shown} is not Jaeger's query API (it answered {status}); give that with --jaeger, {OR_A_FILE}"),
    }
}

/// The status, whether the body is a web page, and the body.
async fn get(uri: Uri) -> Result<(StatusCode, bool, Bytes), Box<dyn std::error::Error + Send + Sync>> {
    let mut roots = RootCertStore::empty();
    if uri.scheme_str() == Some("https") {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    let tls = ClientConfig::builder_with_provider(transport::crypto()).with_safe_default_protocol_versions()?;
    let tls = tls.with_root_certificates(roots).with_no_client_auth();
    let mut tcp = transport::tcp();
    tcp.set_connect_timeout(Some(CONNECTING));
    let connector =
        HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1().wrap_connector(tcp);
    let client = Client::builder(TokioExecutor::new()).build::<_, Empty<Bytes>>(connector);
    let (head, body) = client.get(uri).await?.into_parts();
    let is_page = head.headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    Ok((head.status, is_page, Limited::new(body, MAX_BYTES).collect().await?.to_bytes()))
}
