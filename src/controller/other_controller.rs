//! Standalone mode stands aside while Kubeflow's controller is active, or its CRDs are in place of ours. It also reports a
//! CRD of ours that is out of date.

use std::{sync::Arc, time::Duration};

use k8s_openapi::api::coordination::v1::Lease;

use super::{
    events,
    operator::{CRD_PRUNES, Operator},
};
use crate::{
    api::{
        installed_crd::{Fit, InstalledCrd},
        keys, kind,
    },
    cluster::{
        client::{self, unless},
        lease,
    },
};

const CHECK_EVERY: Duration = Duration::from_secs(5);

pub struct Lookout {
    operator: Arc<Operator>,
    /// The CRD's UID and generation, and how it suited us then. It is large, so it is read only when it changes.
    crd: Option<((String, i64), Fit)>,
}

impl Lookout {
    /// Returns after the first answer, and goes on checking in the background.
    pub async fn start(operator: Arc<Operator>) {
        let mut lookout = Self { operator, crd: None };
        while let Err(error) = lookout.check().await {
            tracing::warn!(%error, "cannot tell whether Kubeflow Trainer is active; retrying");
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(CHECK_EVERY).await;
                // On a failure the last answer stands.
                lookout.check().await.ok();
            }
        });
    }

    async fn check(&mut self) -> client::Result<()> {
        let fit = self.crd_fit().await?;
        let prunes = fit == Fit::Prunes;
        if !std::mem::replace(&mut self.operator.standing.lock().crd_prunes, prunes) && prunes {
            events::about_operator(&self.operator, "CRDOutOfDate", CRD_PRUNES.into());
        }
        let finding = if fit == Fit::Kubeflows {
            Some(
                "the TrainJob CRD is Kubeflow's and cannot hold our status. Apply ours (traintrace crds), or use --mode observe",
            )
        } else if self.kubeflow_is_leading().await? {
            Some("Kubeflow Trainer's controller is active. Stop it, or use --mode observe")
        } else {
            None
        };
        let finding = finding.map(|why| format!("leaving TrainJobs alone: {why}"));
        if std::mem::replace(&mut self.operator.standing.lock().other_controller, finding.clone()) != finding {
            match finding {
                Some(message) => events::about_operator(&self.operator, "StandingAside", message),
                None => tracing::info!("no other controller is in charge any more"),
            }
            self.operator.update(|cache| cache.touch_all());
        }
        Ok(())
    }

    /// An install with Roles alone may not look, and then takes it on trust.
    async fn crd_fit(&mut self) -> client::Result<Fit> {
        let (cluster, name) = (&self.operator.cluster, kind::TRAIN_JOB.crd_name());
        let Some(meta) = unless(&[403], cluster.metadata(kind::CRD, "", &name).await)?.flatten() else {
            return Ok(Fit::Whole);
        };
        let version = (meta.uid, meta.generation);
        if self.crd.as_ref().is_none_or(|(known, _)| *known != version) {
            let crd = cluster.get::<InstalledCrd>(kind::CRD, "", &name).await?;
            self.crd = Some((version, crd.map_or(Fit::Whole, |crd| crd.fit())));
        }
        Ok(self.crd.as_ref().map_or(Fit::Whole, |(_, fit)| *fit))
    }

    async fn kubeflow_is_leading(&self) -> client::Result<bool> {
        let named = format!("metadata.name={}", keys::TRAINER_GROUP);
        let leases =
            unless(&[403], self.operator.cluster.list::<Lease>(kind::LEASE, "", &[("fieldSelector", &named)]).await)?;
        // Any tenant can make a Lease of that name in a namespace of their own.
        let trusted = [keys::KUBEFLOW_NAMESPACE, &self.operator.config.namespace];
        let is_trusted =
            |lease: &&Lease| lease.metadata.namespace.as_deref().is_some_and(|namespace| trusted.contains(&namespace));
        Ok(leases.iter().flatten().filter(is_trusted).any(|lease| lease::live_holder(lease).is_some()))
    }
}
