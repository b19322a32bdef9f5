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
        // Otherwise the time that a connection lay idle in the pool would count against its next request.
        config.reset_reader_on_write = true;
        // We retry ourselves, because a retry must check the lease first.
        config.default_retry = false;
        config.headers.push((
            http::header::USER_AGENT,
            http::HeaderValue::from_static(concat!("traintrace/", env!("CARGO_PKG_VERSION"))),
        ));
        Ok(config)
    }
}

#[cfg(test)]
mod tests {
    use axum::{Router, routing::get};
    use serde_json::json;
    use tokio::{net::TcpListener, task::spawn_blocking, time::advance};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_time_that_a_connection_lay_idle_is_not_held_against_its_next_request() {
        // While a blocking task lasts, the clock moves only when it is told to.
        let (_hold, held) = std::sync::mpsc::channel::<()>();
        spawn_blocking(move || held.recv());
        let slow = get(|| async {
            advance(Duration::from_secs(20)).await;
            tokio::task::yield_now().await;
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let kubeconfig = json!({
            "clusters": [{"name": "it", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
            "contexts": [{"name": "it", "context": {"cluster": "it"}}],
            "current-context": "it",
        });
        tokio::spawn(axum::serve(listener, Router::new().route("/", slow)).into_future());
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, kubeconfig.to_string()).unwrap();
        let kubeconfig = Some(file.path().into());
        let connection = Connection { kubeconfig, context: None, cluster: None, user: None, impersonate: None };
        let mut config = connection.config(Duration::from_secs(30)).await.unwrap();
        config.proxy_url = None;
        let client = Client::try_from(config).unwrap();
        for _ in 0..2 {
            client.request_text(http::Request::get("/").body(Vec::new()).unwrap()).await.unwrap();
            advance(Duration::from_secs(20)).await;
        }
    }
}
