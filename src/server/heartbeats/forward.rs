//! A standby passes a heartbeat to the address in the Lease, and the leader's answer back.

use std::time::Duration;

use axum::{body::Body, response::Response};
use bytes::Bytes;
use http::{HeaderMap, Request, header};
use parking_lot::Mutex;
use tokio::{sync::Semaphore, time::timeout};

use super::{
    client::{self, Client},
    refusal::Refusal,
};
use crate::controller::{config::HEARTBEAT_ROUTE, operator::Operator};

/// A heartbeat that carries it is not passed on again.
pub const FORWARDED: &str = "traintrace-forwarded";
/// Each takes a connection to the leader.
const AT_ONCE: usize = 32;
const WAIT_FOR_A_TURN: Duration = Duration::from_secs(1);

pub struct Forwarder {
    /// A name that every replica's certificate has.
    name: String,
    /// With the bundle that it trusts.
    client: Mutex<Option<(String, Client)>>,
    turns: Semaphore,
}

impl Forwarder {
    pub fn new(name: String) -> Self {
        Self { name, client: Mutex::default(), turns: Semaphore::new(AT_ONCE) }
    }

    pub async fn pass_on(&self, operator: &Operator, headers: &HeaderMap, body: Bytes) -> Result<Response, Refusal> {
        let leader = operator.standing.lock().leader.filter(|_| !headers.contains_key(FORWARDED));
        let (leader, token) = leader.zip(headers.get(header::AUTHORIZATION)).ok_or(Refusal::NoLeader)?;
        let _turn = timeout(WAIT_FOR_A_TURN, self.turns.acquire()).await.or(Err(Refusal::Busy))?;
        let request = Request::post(format!("https://{leader}{HEARTBEAT_ROUTE}"))
            .header(header::AUTHORIZATION, token)
            .header(FORWARDED, "1");
        let sent = async { self.client(operator.authority.bundle())?.send(request, body).await };
        let mut answer = sent.await.map_err(|error| {
            tracing::debug!(%leader, %error, "cannot pass a heartbeat on");
            Refusal::NoLeader
        })?;
        // That is about our own connection to the leader.
        answer.headers_mut().remove(header::CONNECTION);
        Ok(answer.map(Body::from))
    }

    fn client(&self, bundle: String) -> Result<Client, client::Error> {
        let mut held = self.client.lock();
        let client = match held.take().filter(|(trusted, _)| *trusted == bundle) {
            Some((_, client)) => client,
            None => Client::new(&bundle, &self.name)?,
        };
        *held = Some((bundle, client.clone()));
        Ok(client)
    }
}
