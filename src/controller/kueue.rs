//! Living beside Kueue, which may be installed or removed at any time.

use std::{sync::Arc, time::Duration};

use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::task::JoinHandle;

use super::{config::Mode, events, operator::Operator, watches};
use crate::{
    api::{kind, seen_workload::SeenWorkload},
    cluster::{
        client::{self, unless},
        watch::{Pulse, Source},
    },
};

/// Kueue exits two minutes after it finds the TrainJob CRD without JobSet's.
const CHECK_EVERY: Duration = Duration::from_secs(5);
const STAND_IN: &str = include_str!("../../charts/traintrace/files/jobset-stand-in.json");

pub struct Neighbour {
    operator: Arc<Operator>,
    watch: Option<JoinHandle<()>>,
    has_warned: bool,
}

impl Neighbour {
    /// Watches Workloads for as long as Kueue's API is served. Readiness never waits for this.
    pub async fn follow(operator: Arc<Operator>) {
        let mut neighbour = Self { operator, watch: None, has_warned: false };
        loop {
            if let Err(error) = neighbour.check().await {
                tracing::debug!(%error, "could not check on Kueue");
            }
            tokio::time::sleep(CHECK_EVERY).await;
        }
    }

    async fn check(&mut self) -> client::Result<()> {
        let cluster = &self.operator.cluster;
        if !cluster.serves(kind::WORKLOAD).await? {
            self.watch.take().iter().for_each(JoinHandle::abort);
            return Ok(());
        }
        self.watch.get_or_insert_with(|| {
            let feed = watches::feed::<SeenWorkload>(self.operator.clone());
            tokio::spawn(self.operator.watches.clone().watch(Source::all(kind::WORKLOAD), Pulse::default(), feed))
        });
        if self.operator.config.mode == Mode::Standalone && !cluster.serves(kind::JOB_SET).await? {
            self.add_stand_in().await?;
        }
        Ok(())
    }

    /// The apply is not forced, so it can never replace JobSet's own CRD.
    async fn add_stand_in(&mut self) -> client::Result<()> {
        let mut crd: Value = serde_json::from_str(STAND_IN).unwrap_or_default();
        // With this annotation, `kubectl apply --server-side` puts JobSet's own CRD in its place without a conflict.
        crd["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] = crd.to_string().into();
        let name = kind::JOB_SET.crd_name();
        match unless(&[403], self.operator.cluster.apply_unforced::<IgnoredAny>(kind::CRD, &name, &crd).await)? {
            Some(_) => tracing::info!("added a stand-in for the CRD {name}, which Kueue needs"),
            None if std::mem::replace(&mut self.has_warned, true) => {}
            None => events::about_operator(
                &self.operator,
                "JobSetCRDMissing",
                format!("Kueue needs the CRD {name}, and this install may not add it; run kubectl traintrace doctor"),
            ),
        }
        Ok(())
    }
}
