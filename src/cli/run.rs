//! The operator's life: start, lead, work, and stop in good order.
//!
//! It has two threads. One does the work. The other holds the lease and answers the probes, so that nothing which a tenant
//! gives the first to do can cost us either.

use std::{future::pending, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, bail};
use futures::future::OptionFuture;
use tokio::{
    net::TcpListener,
    runtime::{self, Handle},
    signal::unix::{SignalKind, signal},
    sync::watch,
    task::JoinSet,
    time::timeout,
};

use crate::{
    cluster::{client::Cluster, lease::Election, time::now},
    controller::{
        config::{Config, Mode},
        events,
        kueue::Neighbour,
        mounted_code,
        operator::Operator,
        other_controller::Lookout,
        public, reconcile, watches,
    },
    delivery::{courier::Courier, exporter::Exporter},
    inject::job::INVALID_SETTINGS,
    server::{self, admin},
    telemetry::passes::Passes,
};

const DRAIN_PASSES: Duration = Duration::from_secs(1);
const FLUSH_SPANS: Duration = Duration::from_secs(3);

struct Replica {
    operator: Arc<Operator>,
    election: Option<Arc<Election>>,
    lease_thread: Handle,
    courier: Option<Courier<Operator>>,
    /// The `Controller`, and the task that holds the lease.
    controller: JoinSet<()>,
    lease: JoinSet<()>,
    stopping: watch::Sender<bool>,
}

/// Runs until SIGTERM or SIGINT. `faults` are problems with the tracing settings, which stop nothing.
///
/// A client's connections are driven by the thread that made it, so `connect` is called once for each.
pub async fn run(
    connect: impl Fn() -> kube::Result<kube::Client>,
    config: Config,
    passes: Passes,
    faults: Vec<String>,
) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut stop_signal = async || tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} };

    let mut replica = Replica::new(connect, config, passes)?;
    if let Some(address) = replica.operator.config.admin_addr {
        replica.serve_admin(address).await.with_context(|| format!("cannot listen on --admin-addr {address}"))?;
    }
    if !faults.is_empty() {
        events::about_operator(&replica.operator, INVALID_SETTINGS, faults.join(" "));
    }
    tokio::select! {
        ended = replica.serve() => return ended,
        () = stop_signal() => tracing::info!("stopping"),
    }
    tokio::select! { () = replica.wind_down() => {}, () = stop_signal() => {} }
    Ok(())
}

impl Replica {
    fn new(connect: impl Fn() -> kube::Result<kube::Client>, config: Config, passes: Passes) -> anyhow::Result<Self> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        let lease_thread = runtime.handle().clone();
        std::thread::Builder::new().name("lease".into()).spawn(move || runtime.block_on(pending::<()>()))?;

        let (mut cluster, mut election) = (Cluster::new(connect()?), None);
        if config.leader_elect {
            let _on_the_lease_thread = lease_thread.enter();
            let (namespace, identity, fence) = (config.namespace.clone(), config.identity.clone(), Arc::default());
            cluster = cluster.fenced(Arc::clone(&fence));
            election = Some(Arc::new(Election { cluster: Cluster::new(connect()?), namespace, identity, fence }));
        }
        let operator = Arc::new(Operator::new(config, cluster, passes));
        let courier = operator.config.export.clone().map(|it| Courier::new(operator.clone(), Exporter::new(it)));
        let (controller, lease, stopping) = Default::default();
        Ok(Self { operator, election, lease_thread, courier, controller, lease, stopping })
    }

    async fn serve_admin(&self, address: SocketAddr) -> anyhow::Result<()> {
        let listener = self.lease_thread.spawn(TcpListener::bind(address)).await??;
        self.lease_thread.spawn(axum::serve(listener, admin::router(self.operator.clone())).into_future());
        Ok(())
    }

    /// Returns only with an error.
    async fn serve(&mut self) -> anyhow::Result<()> {
        let (operator, config) = (&self.operator, &self.operator.config);
        let endpoint = config.export.as_ref().map(|export| export.endpoint());
        tracing::info!(version = env!("CARGO_PKG_VERSION"), mode = ?config.mode, endpoint, "starting");
        tokio::spawn(Neighbour::follow(operator.clone()));
        let store = watches::start(operator).await;
        if config.mode == Mode::Standalone {
            Lookout::start(operator.clone()).await;
        }
        if let Some(https) = &config.https {
            server::start(operator.clone(), https).await?;
        }
        operator.standing.lock().is_up = true;

        let mut handover = None;
        if let Some(election) = self.election.clone() {
            handover = election.win_at(own_address(config), |leader| operator.standing.lock().leader = leader).await;
            self.lease.spawn_on(async move { election.hold().await }, &self.lease_thread);
        }
        tracing::info!("reconciling");
        operator.take_the_lead(handover.unwrap_or_else(now));
        let mut stopping = self.stopping.subscribe();
        let stop = async move { drop(stopping.wait_for(|stopping| *stopping).await) };
        self.controller.spawn(reconcile::run(operator.clone(), store, stop));
        let deliver = OptionFuture::from(self.courier.as_mut().map(Courier::run));
        tokio::select! {
            Some(_) = self.lease.join_next() => bail!("lost the lease; exiting so as to start again as a standby"),
            _ = self.controller.join_next() => bail!("the controller has stopped"),
            _ = async { tokio::join!(deliver, public::keep_current(operator.clone()), mounted_code::rounds::keep(operator)) } => bail!("reporting has stopped"),
        }
    }

    async fn wind_down(&mut self) {
        self.operator.standing.lock().is_up = false;
        self.stopping.send_replace(true);
        timeout(DRAIN_PASSES, self.controller.join_next()).await.ok();
        self.controller.shutdown().await;
        self.lease.shutdown().await;
        // The next leader can start while we flush: a span that both of us send is the same span.
        if let Some(election) = &self.election {
            election.release().await;
        }
        if let Some(courier) = &mut self.courier {
            timeout(FLUSH_SPANS, courier.flush()).await.ok();
        }
    }
}

/// Where the other replicas can pass heartbeats to this one.
fn own_address(config: &Config) -> Option<SocketAddr> {
    let listening = config.https.as_ref().filter(|https| https.heartbeat_url.is_some())?.address;
    if !listening.ip().is_unspecified() {
        return Some(listening);
    }
    let ip = std::env::var("POD_IP").ok().and_then(|ip| ip.parse().ok());
    if ip.is_none() {
        tracing::warn!("a standby cannot pass heartbeats to this replica: set POD_IP to its address");
    }
    Some(SocketAddr::new(ip?, listening.port()))
}
