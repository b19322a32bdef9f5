//! What the operator tells every user about itself, in the `traintrace-public` ConfigMap.

use std::{sync::Arc, time::Duration};

use jiff::SignedDuration;
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::json;

use super::{config::Mode, operator::Operator};
use crate::{
    api::{keys, kind, object::SeenObject, to_json},
    cluster::{
        client::{self, Patch, unless},
        time::now,
    },
    delivery::{courier::Rejections, diagnosis::ExportError},
    inject::{protocol::Protocol, settings::Defaults, watch::HeartbeatEndpoint},
};

pub const KEY: &str = "operator";
const CHECK_EVERY: Duration = Duration::from_secs(5);
const REPORT_REJECTIONS_FOR: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Report {
    pub version: String,
    pub mode: Mode,
    pub leader_elect: bool,
    pub standing_aside: Option<String>,
    pub endpoint: Option<String>,
    /// The endpoint is the whole URL for spans, and not a base.
    pub per_signal: bool,
    pub protocol: Protocol,
    pub export_error: Option<ExportError>,
    /// Present for an hour after the latest.
    pub rejections: Option<Rejections>,
    pub pod_defaults: Defaults,
    /// Absent if it takes none.
    pub heartbeats: Option<HeartbeatEndpoint>,
    pub may_not_review_tokens: bool,
}

/// Writes the report whenever it differs from what is there. Without the ConfigMap, which the chart ships, it writes nothing.
pub async fn keep_current(operator: Arc<Operator>) {
    let (config, cluster) = (&operator.config, &operator.cluster);
    let mut export_error = operator.export.error.subscribe();
    loop {
        let is_recent = |rejections: &Rejections| now().duration_since(rejections.latest) < REPORT_REJECTIONS_FOR;
        let rejections = operator.export.rejections.lock().clone().filter(is_recent);
        let may_not_review_tokens = operator.standing.lock().may_not_review_tokens;
        let report = to_json(&Report {
            version: env!("CARGO_PKG_VERSION").into(),
            mode: config.mode,
            leader_elect: config.leader_elect,
            standing_aside: operator.standing.lock().other_controller.clone(),
            endpoint: config.export.as_ref().map(|export| export.endpoint()),
            per_signal: config.export.as_ref().is_some_and(|export| export.is_per_signal()),
            protocol: config.export.as_ref().map(|export| export.protocol).unwrap_or_default(),
            export_error: export_error.borrow_and_update().clone(),
            rejections,
            pod_defaults: Defaults::clone(&config.pods.current()),
            heartbeats: operator.heartbeat_endpoint(),
            may_not_review_tokens,
        });
        let publish = async {
            let stored = unless(
                &[403],
                cluster.get::<SeenObject>(kind::CONFIG_MAP, &config.namespace, keys::PUBLIC_CONFIG_MAP).await,
            )?
            .flatten();
            if stored.is_some_and(|stored| stored.data.get(KEY) != Some(&report)) {
                let patch = json!({"data": {KEY: report}});
                cluster
                    .patch::<IgnoredAny>(
                        kind::CONFIG_MAP,
                        &config.namespace,
                        keys::PUBLIC_CONFIG_MAP,
                        Patch::Merge,
                        &patch,
                    )
                    .await?;
            }
            client::Result::Ok(())
        };
        if let Err(error) = publish.await {
            tracing::debug!(%error, "could not publish the operator's report");
        }
        tokio::time::timeout(CHECK_EVERY, export_error.changed()).await.ok();
    }
}
