//! How the operator was told to run.

use std::{net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    delivery::{config::ExportConfig, transport},
    inject::settings::Defaults,
};

pub(crate) const HEARTBEAT_ROUTE: &str = "/heartbeats/v1";

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Run TrainJobs as plain Jobs
    #[default]
    Standalone,
    /// Only trace: Kubeflow Trainer and JobSet run the jobs
    Observe,
}

pub struct Config {
    pub mode: Mode,
    /// This replica's name.
    pub identity: String,
    pub namespace: String,
    /// Empty for the whole cluster.
    pub watch_namespace: String,
    pub cluster_runtimes: bool,
    pub leader_elect: bool,
    pub concurrency: usize,
    pub watch_timeout: Duration,
    /// 0 if there is no `export`.
    pub span_budget: u32,
    pub export: Option<ExportConfig>,
    pub pods: PodDefaults,
    pub admin_addr: Option<SocketAddr>,
    pub https: Option<HttpsConfig>,
}

#[derive(Clone, Debug)]
pub struct HttpsConfig {
    pub address: SocketAddr,
    /// The certificate's DNS names and IP addresses.
    pub names: Vec<String>,
    pub ca_lifetime: Duration,
    /// The MutatingWebhookConfiguration that points to us.
    pub webhook_configuration: Option<String>,
    /// Where pods are told to report progress.
    pub progress_url: Option<String>,
    /// Where pods are told to send heartbeats, without the route. `None` takes none.
    pub heartbeat_url: Option<String>,
}

/// The weakest layer of settings, whose CA file may change while we run.
#[derive(Clone, Debug, Default)]
pub struct PodDefaults {
    pub defaults: Arc<Defaults>,
    pub ca_file: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
#[error("pods get no CA bundle from {}: {fault}", .path.display())]
pub(crate) struct CaBundleError {
    path: PathBuf,
    fault: Fault,
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Unreadable(std::io::Error),
    #[error("it holds no PEM certificate")]
    NoCertificate,
    #[error("it is over 64 KiB; use a ConfigMap in each namespace")]
    TooLarge,
}

impl PodDefaults {
    pub fn current(&self) -> Arc<Defaults> {
        match self.read_ca_bundle() {
            Ok(ca_bundle @ Some(_)) => Arc::new(Defaults { ca_bundle, ..Defaults::clone(&self.defaults) }),
            _ => self.defaults.clone(),
        }
    }

    /// Only the certificates are passed on, in case the file holds a key as well.
    pub(crate) fn read_ca_bundle(&self) -> Result<Option<String>, CaBundleError> {
        /// It travels in a pod annotation, and those may add up to 256 KiB.
        const MAX_BUNDLE: usize = 64 << 10;
        let Some(path) = &self.ca_file else { return Ok(None) };
        let unusable = |fault| CaBundleError { path: path.clone(), fault };
        let text = std::fs::read_to_string(path).map_err(|error| unusable(Fault::Unreadable(error)))?;
        let bundle = transport::certificate_blocks(&text);
        match bundle.len() {
            0 => Err(unusable(Fault::NoCertificate)),
            1..=MAX_BUNDLE => Ok(Some(bundle)),
            _ => Err(unusable(Fault::TooLarge)),
        }
    }
}
