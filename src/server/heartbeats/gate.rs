//! Lets a heartbeat in. Each token is reviewed once, and only if it claims to be of a pod that may report.

use std::{
    net::IpAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use http::HeaderMap;
use parking_lot::Mutex;
use ring::digest::{SHA256, digest};
use tokio::{
    sync::Semaphore,
    time::{sleep, timeout},
};

use super::{
    refusal::Refusal,
    roster::{Digest, Roster},
};
use crate::{
    api::keys,
    cluster::time::now,
    controller::{cache::reporters::Unheard, operator::Operator},
    server::token::{self, Claims},
};

const REVIEWS_AT_ONCE: usize = 8;
const WAIT_FOR_A_TURN: Duration = Duration::from_secs(1);
const SWEEP_EVERY: Duration = Duration::from_secs(10);

pub struct Gate {
    operator: Arc<Operator>,
    pub roster: Mutex<Roster>,
    reviews: Semaphore,
}

impl Gate {
    pub fn start(operator: Arc<Operator>) -> Arc<Self> {
        let gate = Arc::new(Self { operator, roster: Mutex::default(), reviews: Semaphore::new(REVIEWS_AT_ONCE) });
        tokio::spawn(gate.clone().keep_sweeping());
        gate
    }

    /// Returns the UID of the pod that the token is bound to.
    pub async fn admit(self: &Arc<Self>, headers: &HeaderMap, from: IpAddr, bytes: usize) -> Result<String, Refusal> {
        let token = token::bearer(headers).ok_or(Refusal::BadToken)?;
        let claims = Claims::of(token).filter(|claims| now().as_second() < claims.expires);
        let Claims { pod, .. } = claims.ok_or(Refusal::BadToken)?;
        if self.operator.read(|cache| cache.reporting_pod(&pod).is_none()) {
            return Err(Unheard::NotReporting.into());
        }
        if !self.roster.lock().knows(&pod, &fingerprint(token)) {
            self.may_review(&pod, from)?;
            // A task of its own, so that a sender who hangs up is charged all the same.
            let review = tokio::spawn(self.clone().review(token.into(), pod.clone(), from));
            review.await.or(Err(Refusal::CannotReview))??;
        }
        let is_allowed = self.roster.lock().take_report(&pod, bytes, Instant::now());
        is_allowed.then_some(pod).ok_or(Refusal::TooFrequent)
    }

    async fn review(self: Arc<Self>, token: String, pod: String, from: IpAddr) -> Result<(), Refusal> {
        let _turn = timeout(WAIT_FOR_A_TURN, self.reviews.acquire()).await.or(Err(Refusal::Busy))?;
        // Those ahead in the line may have used the allowance up.
        self.may_review(&pod, from)?;
        let review = token::review(&self.operator.cluster, &token, keys::HEARTBEAT_AUDIENCE).await;
        let is_denied = review.as_ref().is_err_and(|error| error.code() == Some(403));
        if !std::mem::replace(&mut self.operator.standing.lock().may_not_review_tokens, is_denied) && is_denied {
            tracing::warn!("refusing heartbeats: the operator may not create TokenReviews");
        }
        let mut roster = self.roster.lock();
        let refusal = match review {
            Ok(Some(holder)) if holder.pod.as_ref() == Some(&pod) => {
                roster.note_valid(&pod, fingerprint(&token), Instant::now());
                return Ok(());
            }
            Ok(_) => Refusal::BadToken,
            Err(_) => Refusal::CannotReview,
        };
        roster.note_failure(from, Instant::now());
        Err(refusal)
    }

    fn may_review(&self, pod: &str, from: IpAddr) -> Result<(), Refusal> {
        self.roster.lock().may_review(pod, from, Instant::now()).then_some(()).ok_or(Refusal::TooFrequent)
    }

    async fn keep_sweeping(self: Arc<Self>) {
        loop {
            sleep(SWEEP_EVERY).await;
            self.operator.read(|cache| self.roster.lock().sweep(|pod| cache.holds_live_pod(pod), Instant::now()));
        }
    }
}

fn fingerprint(token: &str) -> Digest {
    let mut bytes = Digest::default();
    bytes.copy_from_slice(digest(&SHA256, token.as_bytes()).as_ref());
    bytes
}
