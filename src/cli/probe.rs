//! `traintrace probe`, which `doctor` runs in its test pod. It prints a line of JSON for each thing that it tries.

use std::process::ExitCode;

use anyhow::ensure;
use futures::future::OptionFuture;
use serde::{Deserialize, Serialize};

use super::print;
use crate::{
    api::{from_json, to_json},
    delivery::{config::Environment, probe::probe},
    inject::watch::HeartbeatEndpoint,
    server::heartbeats::client::reach,
};

/// A `HeartbeatEndpoint` to try, in JSON.
pub const HEARTBEATS: &str = "TRAINTRACE_PROBE_HEARTBEATS";

#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", tag = "heartbeats")]
pub enum Reach {
    Reached,
    Unreachable { why: String },
}

pub async fn execute() -> anyhow::Result<ExitCode> {
    let export = Environment::current().export_config()?;
    let endpoint = std::env::var(HEARTBEATS).ok().map(|text| from_json::<HeartbeatEndpoint>(&text)).transpose()?;
    ensure!(export.is_some() || endpoint.is_some(), "OTEL_EXPORTER_OTLP_ENDPOINT is not set");
    let (span, heartbeats) =
        tokio::join!(OptionFuture::from(export.as_ref().map(probe)), OptionFuture::from(endpoint.as_ref().map(reach)));
    let has_failed = matches!(span, Some(Err(_))) || matches!(heartbeats, Some(Err(_)));
    let heartbeats =
        heartbeats.map(|it| it.map_or_else(|why| Reach::Unreachable { why: why.to_string() }, |()| Reach::Reached));
    for line in [span.map(|it| to_json(&it)), heartbeats.map(|it| to_json(&it))].into_iter().flatten() {
        print(&(line + "\n"))?;
    }
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
