//! Finds the cluster as kubectl would.

use std::{path::PathBuf, time::Duration};

use anyhow::Context;
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct Connection {
    /// Path to a kubeconfig file
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context to use
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// The kubeconfig cluster to use
    #[arg(long, global = true, value_name = "NAME")]
    cluster: Option<String>,
    /// The kubeconfig user to use
    #[arg(long, global = true, value_name = "NAME")]
    user: Option<String>,
    /// A user to impersonate
    #[arg(long = "as", global = true, value_name = "USER")]
    impersonate: Option<String>,
}

impl Connection {
    pub async fn client(&self, read_timeout: Duration) -> anyhow::Result<Client> {
        Ok(self.config(read_timeout).await?.try_into()?)
    }

    /// A connection that is silent for `read_timeout` is given up.
    pub(super) async fn config(&self, read_timeout: Duration) -> anyhow::Result<Config> {
        let options =
            KubeConfigOptions { context: self.context.clone(), cluster: self.cluster.clone(), user: self.user.clone() };
        let chosen = options.context.is_some() || options.cluster.is_some() || options.user.is_some();
        let mut config = match &self.kubeconfig {
            Some(path) => Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?,
            None if chosen => Config::from_kubeconfig(&options).await?,
            None => Config::infer()
                .await
                .context("found neither a kubeconfig nor a service account; set KUBECONFIG or --kubeconfig")?,
        };
        config.auth_info.impersonate = self.impersonate.clone().or(config.auth_info.impersonate);
        (config.connect_timeout, config.read_timeout) = (Some(Duration::from_secs(5)), Some(read_timeout));
        // We retry ourselves, because a retry must check the lease first.
        config.default_retry = false;
        config.headers.push((
            http::header::USER_AGENT,
            http::HeaderValue::from_static(concat!("traintrace/", env!("CARGO_PKG_VERSION"))),
        ));
        Ok(config)
    }
}
