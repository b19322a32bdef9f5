//! What the server holds: the watches of the list, and those of each job whose page is open.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::{
    followed::{Followed, Sight},
    notice::Notice,
    stories::Stories,
};
use crate::{
    api::{Labels, keys, object::Key},
    cli::plugin::{explanation::Explanation, lookup::Lookup, traced::JaegerAddress},
    cluster::{client::Cluster, watch::Watches},
};

/// A watch is renewed this often, without a list. It is how soon a connection that died silently is noticed.
const WATCH_TIMEOUT: Duration = Duration::from_secs(20);
/// A job is still watched for this long after its page was last drawn, so that coming back to it costs no list.
const LINGER: Duration = Duration::from_secs(120);

/// Each job takes eight connections, and a process may have as few as 256 files open.
const MAX_FOLLOWED: usize = 12;
const MAX_REMEMBERED: usize = 50;

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    All,
    Own,
    /// All, unless the user may not.
    AllOrOwn,
}

#[derive(Clone)]
pub struct Fleet {
    pub stories: Arc<Stories>,
    /// `None` for all.
    pub namespace: Option<String>,
}

pub struct App {
    pub jaeger: JaegerAddress,
    lookup: Mutex<Lookup>,
    fleet: Mutex<Fleet>,
    followed: Mutex<HashMap<Key, (Arc<Followed>, Instant)>>,
    /// Each job as it was last drawn, the latest first. It stays on its page when the job or the cluster has gone.
    remembered: Mutex<VecDeque<Arc<Explanation>>>,
}

impl App {
    /// It waits for no request, so that the page can say so if the cluster does not answer.
    pub fn start(
        cluster: Cluster,
        namespace: String,
        operator_namespace: Option<String>,
        scope: Scope,
        jaeger: JaegerAddress,
    ) -> Arc<Self> {
        let fleet = Fleet::start(&cluster, (scope == Scope::Own).then(|| namespace.clone()));
        let lookup =
            Lookup { cluster, namespace, operator_namespace: keys::KUBEFLOW_NAMESPACE.into(), public: Labels::new() };
        let app = Arc::new(Self {
            lookup: lookup.into(),
            fleet: fleet.into(),
            followed: Mutex::default(),
            remembered: Mutex::default(),
            jaeger,
        });
        if scope == Scope::AllOrOwn {
            tokio::spawn(app.clone().narrow_if_refused());
        }
        tokio::spawn(app.clone().find_operator(operator_namespace));
        tokio::spawn(app.clone().forget_closed_pages());
        app
    }

    pub fn lookup(&self) -> Lookup {
        self.lookup.lock().clone()
    }

    pub fn fleet(&self) -> Fleet {
        self.fleet.lock().clone()
    }

    pub fn follow(&self, key: &Key) -> Arc<Followed> {
        let start = || {
            let fleet = self.fleet();
            let is_covered = fleet.namespace.as_ref().is_none_or(|namespace| **namespace == *key.namespace);
            let watches = watches(&self.lookup().cluster, &key.namespace);
            Followed::start(&watches, key.clone(), is_covered.then_some(&fleet.stories))
        };
        let mut all = self.followed.lock();
        let (followed, used) = all.entry(key.clone()).or_insert_with(|| (start().into(), Instant::now()));
        *used = Instant::now();
        let followed = followed.clone();
        let oldest = all.iter().min_by_key(|(_, (_, used))| *used).map(|(key, _)| key.clone());
        if let Some(oldest) = oldest.filter(|_| all.len() > MAX_FOLLOWED) {
            all.remove(&oldest);
        }
        followed
    }

    pub fn look(&self, key: &Key) -> Sight {
        let (mut sight, mut remembered) = (self.follow(key).look(&self.lookup()), self.remembered.lock());
        let known = remembered.iter().position(|job| *job.namespace == *key.namespace && *job.name == *key.name);
        let earlier = known.and_then(|index| remembered.remove(index));
        if sight.is_loading && earlier.is_some() {
            sight.notices.push(Notice::mild("Catching up with the cluster", "The job is shown as it was last seen."));
        }
        sight.job = sight.job.or(earlier);
        sight.job.iter().for_each(|job| remembered.push_front(job.clone()));
        remembered.truncate(MAX_REMEMBERED);
        sight
    }

    async fn narrow_if_refused(self: Arc<Self>) {
        self.fleet().stories.jobs.feed.pulse.refused(&[403]).await;
        let lookup = self.lookup();
        *self.fleet.lock() = Fleet::start(&lookup.cluster, Some(lookup.namespace));
    }

    /// Its ConfigMap has the address of the trace backend.
    async fn find_operator(self: Arc<Self>, operator_namespace: Option<String>) {
        loop {
            let Lookup { cluster, namespace, .. } = self.lookup();
            let lookup = Lookup::new(cluster, namespace, operator_namespace.clone()).await;
            let is_found = !lookup.public.is_empty();
            *self.lookup.lock() = lookup;
            if is_found {
                return;
            }
            sleep(WATCH_TIMEOUT).await;
        }
    }

    async fn forget_closed_pages(self: Arc<Self>) {
        loop {
            sleep(LINGER / 4).await;
            self.followed.lock().retain(|_, (_, used)| used.elapsed() < LINGER);
        }
    }
}

impl Fleet {
    fn start(cluster: &Cluster, namespace: Option<String>) -> Self {
        Self { stories: Stories::all(&watches(cluster, namespace.as_deref().unwrap_or_default())).into(), namespace }
    }
}

fn watches(cluster: &Cluster, namespace: &str) -> Watches {
    Watches::new(cluster.clone(), namespace.into(), WATCH_TIMEOUT)
}
