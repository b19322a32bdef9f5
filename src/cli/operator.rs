//! The `traintrace` command line.

use std::{net::SocketAddr, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::Context;
use clap::{Parser, value_parser};

use super::{
    connect::Connection,
    inject,
    manifests::{self, Files, Format},
    probe, render,
    run::run,
    runtimes,
    settings::{PodFlags, Tracing},
};
use crate::{
    api::crd,
    cluster::{client::Cluster, time::now},
    controller::config::{Config, HttpsConfig, Mode},
    delivery::config::Environment,
    telemetry::{logs, passes::Passes},
    trace::budget,
};

const TEN_YEARS: u64 = 10 * 365 * 24 * 3600;

/// Runs Kubeflow TrainJobs inside one OpenTelemetry trace
#[derive(Debug, Parser)]
#[command(name = "traintrace", version)]
pub enum Command {
    /// Run the operator. Its own exporter follows the standard OTEL_* variables
    Run(Box<Run>),
    /// Print the objects that TrainJobs and their runtimes would give, with no cluster
    Render(Box<Offline>),
    /// Add tracing to the Pods, Deployments, StatefulSets and Jobs in manifests
    Inject(Box<Offline>),
    /// Print the CRDs
    Crds {
        /// Write one file for each into this folder instead
        #[arg(long, value_name = "DIR")]
        dir: Option<PathBuf>,
    },
    /// Apply runtimes once their CRD is served; the chart uses this
    ApplyRuntimes {
        #[command(flatten)]
        files: Files,
        #[command(flatten)]
        connection: Connection,
    },
    /// Send one test span as the OTEL_* variables say, and try the heartbeat endpoint; `kubectl traintrace doctor` runs this in a pod
    Probe,
}

#[derive(Debug, clap::Args)]
pub struct Offline {
    #[command(flatten)]
    files: Files,
    /// Output format
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    pods: PodFlags,
}

#[derive(Debug, clap::Args)]
pub struct Run {
    /// Whether to run TrainJobs, or only to trace them
    #[arg(long, value_enum, default_value_t)]
    mode: Mode,
    /// Serve /healthz, /readyz and /metrics here
    #[arg(long, value_name = "ADDR", value_parser = address)]
    admin_addr: Option<SocketAddr>,
    /// Take turns with other replicas, on a Lease
    #[arg(long)]
    leader_elect: bool,
    /// Where the Lease and the operator's other objects live [default: the kubeconfig's or service account's]
    #[arg(long, value_name = "NAMESPACE")]
    operator_namespace: Option<String>,
    /// Watch this namespace alone
    #[arg(long, value_name = "NAMESPACE")]
    watch_namespace: Option<String>,
    /// Never read ClusterTrainingRuntimes, and refuse the jobs that name one
    #[arg(long)]
    no_cluster_runtimes: bool,
    /// How many jobs to reconcile at once
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = value_parser!(u16).range(1..))]
    concurrency: u16,
    /// The most spans to send for one job
    #[arg(long, value_name = "N", default_value_t = budget::DEFAULT, value_parser = value_parser!(u32).range(i64::from(budget::MINIMUM)..=1_000_000))]
    span_budget: u32,
    /// How often each watch is reopened, which bounds how long a dead one goes unnoticed
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = value_parser!(u64).range(1..=290))]
    watch_timeout: u64,
    /// A file of key=value headers for the operator's own exporter, read again when it changes
    #[arg(long, value_name = "FILE")]
    otlp_headers_file: Option<PathBuf>,
    /// error, warn, info, debug or trace
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: tracing::Level,
    #[command(flatten)]
    https: Https,
    #[command(flatten)]
    pods: PodFlags,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Webhook, progress and heartbeats")]
struct Https {
    /// Serve them here, over TLS
    #[arg(long, value_name = "ADDR", value_parser = address, requires = "https_name")]
    https_addr: Option<SocketAddr>,
    /// A DNS name or IP address for the certificate; repeatable
    #[arg(long, value_name = "HOST", requires = "https_addr")]
    https_name: Vec<String>,
    /// How long each of our certificate authorities lasts
    #[arg(long, value_name = "SECONDS", default_value_t = TEN_YEARS, value_parser = value_parser!(u64).range(4..=10 * TEN_YEARS))]
    ca_lifetime: u64,
    /// Serve /mutate, and keep the caBundle of this MutatingWebhookConfiguration current
    #[arg(long, value_name = "NAME", requires = "https_addr")]
    webhook_configuration: Option<String>,
    /// Serve the progress endpoint, and tell pods that it is at this URL
    #[arg(long, value_name = "URL", requires = "https_addr")]
    progress_url: Option<String>,
    /// Take heartbeats, and tell pods that this server is at this URL. It needs the right to create TokenReviews
    #[arg(long, value_name = "URL", requires = "https_addr", value_parser = https_url)]
    heartbeat_url: Option<String>,
}

impl Command {
    pub async fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(run) => return Ok(run.execute().await),
            Self::Render(offline) => offline.print(render::render)?,
            Self::Inject(offline) => offline.print(inject::inject)?,
            Self::Crds { dir: None } => manifests::print_all(crd::all(), Format::Yaml)?,
            Self::Crds { dir: Some(dir) } => {
                std::fs::create_dir_all(&dir)?;
                for crd in crd::all() {
                    let path = dir.join(format!("{}.yaml", crd["metadata"]["name"].as_str().unwrap_or_default()));
                    std::fs::write(&path, manifests::to_yaml(&crd)?).with_context(|| path.display().to_string())?;
                }
            }
            Self::ApplyRuntimes { files, connection } => {
                runtimes::apply(&Cluster::new(connection.client(Duration::from_secs(30)).await?), &files.read()?)
                    .await?;
            }
            Self::Probe => return probe::execute().await,
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Offline {
    fn print<Objects: IntoIterator<Item = serde_json::Value>>(
        self,
        produce: fn(&[manifests::Manifest], &Files, &Tracing) -> anyhow::Result<Objects>,
    ) -> anyhow::Result<()> {
        let tracing = self.pods.resolve(&Environment::current());
        tracing.faults.iter().for_each(|fault| eprintln!("warning: {fault}"));
        manifests::print_all(produce(&self.files.read()?, &self.files, &tracing)?, self.output)
    }
}

impl Run {
    async fn execute(self) -> ExitCode {
        let passes = Passes::default();
        logs::init(self.log_level, &passes);
        self.operate(passes).await.map_or_else(
            |error| {
                tracing::error!("{error:#}");
                ExitCode::FAILURE
            },
            |()| ExitCode::SUCCESS,
        )
    }

    async fn operate(self, passes: Passes) -> anyhow::Result<()> {
        let watch_timeout = Duration::from_secs(self.watch_timeout);
        let connection = self.connection.config(watch_timeout + Duration::from_secs(30)).await?;
        let Tracing { mut export, pods, faults } = self.pods.resolve(&Environment::current());
        export.iter_mut().for_each(|export| export.headers_file.clone_from(&self.otlp_headers_file));
        let Https { https_addr, https_name: names, ca_lifetime, webhook_configuration, progress_url, heartbeat_url } =
            self.https;
        let ca_lifetime = Duration::from_secs(ca_lifetime);
        let unique = || format!("traintrace-{}-{:x}", std::process::id(), now().as_microsecond());
        let config = Config {
            mode: self.mode,
            identity: std::env::var("POD_NAME").ok().filter(|name| !name.is_empty()).unwrap_or_else(unique),
            namespace: self.operator_namespace.unwrap_or_else(|| connection.default_namespace.clone()),
            watch_namespace: self.watch_namespace.unwrap_or_default(),
            cluster_runtimes: !self.no_cluster_runtimes,
            leader_elect: self.leader_elect,
            concurrency: self.concurrency.into(),
            watch_timeout,
            span_budget: if export.is_some() { self.span_budget } else { 0 },
            export,
            pods,
            admin_addr: self.admin_addr,
            https: https_addr.map(|address| HttpsConfig {
                address,
                names,
                ca_lifetime,
                webhook_configuration,
                progress_url,
                heartbeat_url,
            }),
        };
        run(|| connection.clone().try_into(), config, passes, faults).await
    }
}

fn https_url(text: &str) -> anyhow::Result<String> {
    let url: http::Uri = text.parse()?;
    anyhow::ensure!(url.scheme_str() == Some("https") && url.query().is_none(), "it must be like https://HOST:PORT");
    Ok(text.into())
}

/// `:8080` means every interface, as it does for Go programs.
fn address(text: &str) -> Result<SocketAddr, std::net::AddrParseError> {
    if text.starts_with(':') { format!("0.0.0.0{text}").parse() } else { text.parse() }
}
