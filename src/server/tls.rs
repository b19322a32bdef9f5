//! Serves a router over TLS, with whichever certificate is current.
//!
//! There can be far more reporters than connections that we could hold. So a fixed number keep theirs, the rest connect for
//! each heartbeat, and there is always room left for the API server to call the webhook.

use std::{
    net::IpAddr,
    sync::{Arc, OnceLock},
    time::Duration,
};

use axum::Router;
use http::Request;
use hyper::{body::Incoming, server::conn::http1};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use rustls::ServerConfig;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{Notify, OwnedSemaphorePermit, Semaphore},
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tower::ServiceExt;

use crate::{controller::authority::Current, delivery::transport};

/// A handshake costs several times what a report does, and a kept connection only memory.
const MOST_KEPT_BY_REPORTERS: usize = 2048;
pub const KEPT_BY_STANDBYS: usize = 64;
/// For the webhook, and for reporters that connect each time.
const NOT_KEPT: usize = 256;
/// Open files for the lease, the probes and the watches.
const OTHER_FILES: usize = 192;
/// What a container is usually allowed until it asks for more.
const USUAL_FILE_LIMIT: usize = 1024;
/// Bounds a request's headers, and so what an idle connection can hold on to.
const MAX_BUFFER: usize = 32 << 10;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// Longer than the API server keeps an idle connection, so that it is never the one caught out by a close.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
/// While every slot is taken, a connection of this age is closed, unless it is kept.
const CROWDED_TIMEOUT: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_millis(100);

/// The other end of a connection. Each request carries it as an extension.
pub struct Peer {
    pub address: IpAddr,
    place: OnceLock<OwnedSemaphorePermit>,
}

impl Peer {
    /// Takes one of `places` for as long as the connection lasts, if one is free.
    pub fn keep(&self, places: &Arc<Semaphore>) {
        if !self.is_kept() {
            places.clone().try_acquire_owned().map(|place| self.place.set(place)).ok();
        }
    }

    pub fn is_kept(&self) -> bool {
        self.place.get().is_some()
    }
}

/// How many connections reporters may keep. It raises this process's limit on open files, as far as it needs and may.
pub fn make_room_for_reporters() -> usize {
    let rest = KEPT_BY_STANDBYS + NOT_KEPT + OTHER_FILES;
    let limit = rlimit::increase_nofile_limit((MOST_KEPT_BY_REPORTERS + rest) as u64);
    let limit = limit.map_or(USUAL_FILE_LIMIT, |limit| limit.try_into().unwrap_or(usize::MAX));
    limit.saturating_sub(rest).min(MOST_KEPT_BY_REPORTERS)
}

pub fn acceptor(certificate: Current) -> Result<TlsAcceptor, rustls::Error> {
    let builder = ServerConfig::builder_with_provider(transport::crypto()).with_safe_default_protocol_versions()?;
    let mut config = builder.with_no_client_auth().with_cert_resolver(Arc::new(certificate));
    // Resuming would save only the signature, and the Service may lead the next connection to another replica.
    config.send_tls13_tickets = 0;
    Ok(Arc::new(config).into())
}

pub async fn serve(listener: TcpListener, acceptor: TlsAcceptor, router: Router, kept_by_reporters: usize) {
    let slots = Arc::new(Semaphore::new(kept_by_reporters + KEPT_BY_STANDBYS + NOT_KEPT));
    let crowded = Arc::new(Notify::new());
    loop {
        if slots.available_permits() == 0 {
            crowded.notify_waiters();
        }
        let Ok(Ok(slot)) = timeout(RETRY, slots.clone().acquire_owned()).await else { continue };
        let Ok((stream, address)) = listener.accept().await else {
            // Most likely out of file descriptors.
            sleep(RETRY).await;
            continue;
        };
        let peer = Arc::new(Peer { address: address.ip(), place: OnceLock::new() });
        let (acceptor, router, crowded) = (acceptor.clone(), router.clone(), crowded.clone());
        tokio::spawn(async move {
            let pushed_out = async {
                sleep(CROWDED_TIMEOUT).await;
                crowded.notified().await;
            };
            tokio::select! {
                () = converse(stream, acceptor, router, peer.clone()) => {}
                false = async { pushed_out.await; peer.is_kept() } => {}
            }
            drop(slot);
        });
    }
}

async fn converse(stream: TcpStream, acceptor: TlsAcceptor, router: Router, peer: Arc<Peer>) {
    stream.set_nodelay(true).ok();
    let Ok(Ok(stream)) = timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream)).await else { return };
    let service = router.map_request(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(peer.clone());
        request
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(MAX_BUFFER);
    http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(service)).await.ok();
}
