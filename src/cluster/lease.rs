//! Leader election on a Lease.
//!
//! Every change to the Lease is conditional on its version, expiry is judged by our own clock alone, and writes stop
//! well before another replica may take over. The published crates do not expose that margin.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use jiff::Timestamp;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta},
};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use super::{
    client::{self, Cluster},
    fence::Fence,
    time::now,
};
use crate::api::{keys, kind};

/// How long others wait after the last renewal that they saw.
const DURATION: Duration = Duration::from_secs(15);
/// How long after a renewal we may still begin a write.
const VALIDITY: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(2);
const POLL_EVERY: Duration = Duration::from_millis(500);
const CALL_TIMEOUT: Duration = Duration::from_secs(3);
/// `HOLDER ADDRESS`. An earlier release leaves it as it is when it takes the lease, so it says whose it is.
const ADDRESS: &str = "traintrace.dev/leader-address";

pub struct Election {
    pub cluster: Cluster,
    pub namespace: String,
    pub identity: String,
    pub fence: Arc<Fence>,
}

impl Election {
    pub async fn win(&self) {
        self.win_at(None, |_| {}).await;
    }

    /// `address` goes into the Lease with our name. Until then, `follow` is told the holder's.
    ///
    /// Returns when the last holder last renewed it, if that is known.
    pub(crate) async fn win_at(
        &self,
        address: Option<SocketAddr>,
        follow: impl Fn(Option<SocketAddr>),
    ) -> Option<Timestamp> {
        let mut seen = (None, Instant::now());
        let mut complained = false;
        loop {
            match timeout(CALL_TIMEOUT, self.try_to_win(&mut seen, address, &follow)).await {
                Ok(Ok(true)) => return Some(seen.0?.renew_time?.0),
                Ok(Err(error)) if error.code() != Some(409) && !std::mem::replace(&mut complained, true) => {
                    tracing::warn!(%error, "cannot contend for the lease");
                }
                _ => {}
            }
            sleep(POLL_EVERY).await;
        }
    }

    /// Returns once the lease is lost.
    pub async fn hold(&self) {
        let mut pause = RENEW_EVERY;
        while self.fence.is_open() {
            sleep(pause).await;
            match timeout(CALL_TIMEOUT, self.renew()).await {
                Ok(Ok(true)) => pause = RENEW_EVERY,
                Ok(Ok(false)) => break,
                _ => pause = POLL_EVERY,
            }
        }
        self.fence.close();
    }

    pub async fn release(&self) {
        self.fence.close();
        let release = async {
            // A renewal that was cut off may still land first.
            while let Some(mut lease) = self.read().await?.filter(|lease| holder(lease) == Some(&self.identity)) {
                lease.spec.get_or_insert_default().holder_identity = None;
                client::unless(&[409], self.write(&lease).await)?;
            }
            client::Result::Ok(())
        };
        if !matches!(timeout(CALL_TIMEOUT, release).await, Ok(Ok(()))) {
            tracing::warn!("could not release the lease; it will expire");
        }
    }

    async fn try_to_win(
        &self,
        seen: &mut (Option<LeaseSpec>, Instant),
        address: Option<SocketAddr>,
        follow: &impl Fn(Option<SocketAddr>),
    ) -> client::Result<bool> {
        let metadata = ObjectMeta { name: Some(keys::LEASE.into()), ..ObjectMeta::default() };
        let mut lease = self.read().await?.unwrap_or(Lease { metadata, spec: None });
        // A Lease that was deleted under its holder is waited out like any other.
        let vanished = lease.spec.is_none() && seen.0.as_ref().is_some_and(|spec| spec.holder_identity.is_some());
        // A claim of ours whose reply was lost must not hide when the last holder stopped.
        let claimed = seen.0.is_some() && holder(&lease) == Some(&self.identity);
        if lease.spec != seen.0 && !vanished && !claimed {
            *seen = (lease.spec.clone(), Instant::now());
        }
        let taken = vanished || holder(&lease).is_some_and(|holder| *holder != self.identity);
        if taken && seen.1.elapsed() < DURATION {
            follow(holders_address(&lease));
            return Ok(false);
        }
        follow(None);
        let annotations = lease.metadata.annotations.get_or_insert_default();
        annotations.remove(ADDRESS);
        annotations.extend(address.map(|address| (ADDRESS.into(), format!("{} {address}", self.identity))));
        let spec = lease.spec.get_or_insert_default();
        spec.acquire_time = Some(MicroTime(now()));
        spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.wrapping_add(1)));
        self.claim(lease).await
    }

    async fn renew(&self) -> client::Result<bool> {
        match self.read().await? {
            Some(lease) if holder(&lease) == Some(&self.identity) && self.fence.is_open() => self.claim(lease).await,
            _ => Ok(false),
        }
    }

    async fn claim(&self, mut lease: Lease) -> client::Result<bool> {
        let (began, renewed) = (Instant::now(), now());
        let spec = lease.spec.get_or_insert_default();
        spec.holder_identity = Some(self.identity.clone());
        spec.renew_time = Some(MicroTime(renewed));
        spec.lease_duration_seconds = Some(DURATION.as_secs() as i32);
        self.write(&lease).await?;
        self.fence.open_until(began + VALIDITY, renewed);
        Ok(true)
    }

    async fn read(&self) -> client::Result<Option<Lease>> {
        self.cluster.get(kind::LEASE, &self.namespace, keys::LEASE).await
    }

    async fn write(&self, lease: &Lease) -> client::Result<Lease> {
        match lease.metadata.resource_version {
            Some(_) => self.cluster.replace(kind::LEASE, &self.namespace, keys::LEASE, &json!(lease)).await,
            None => self.cluster.create(kind::LEASE, &self.namespace, &json!(lease)).await,
        }
    }
}

fn holder(lease: &Lease) -> Option<&String> {
    lease.spec.as_ref()?.holder_identity.as_ref().filter(|holder| !holder.is_empty())
}

fn holders_address(lease: &Lease) -> Option<SocketAddr> {
    let (whose, address) = lease.metadata.annotations.as_ref()?.get(ADDRESS)?.rsplit_once(' ')?;
    holder(lease).filter(|holder| *holder == whose).and(address.parse().ok())
}

/// The holder, if it has renewed lately. This trusts its clock, so it is for reports and not for elections.
pub fn live_holder(lease: &Lease) -> Option<&String> {
    let spec = lease.spec.as_ref()?;
    let age = now().as_second() - spec.renew_time.as_ref()?.0.as_second();
    holder(lease).filter(|_| age <= 2 * i64::from(spec.lease_duration_seconds.unwrap_or(15)))
}
