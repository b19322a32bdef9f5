//! What the server holds: the watches of the list, and those of each job whose page is open.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::{followed::Followed, stories::Stories};
use crate::{
    api::{Labels, keys, object::Key},
    cli::plugin::lookup::Lookup,
    cluster::{client::Cluster, watch::Watches},
};

/// A watch is renewed this often, without a list. It is how soon a connection that died silently is noticed.
const WATCH_TIMEOUT: Duration = Duration::from_secs(20);
/// A job is still watched for this long after its page was last drawn, so that coming back to it costs no list.
const LINGER: Duration = Duration::from_secs(120);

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
    lookup: Mutex<Lookup>,
    fleet: Mutex<Fleet>,
    followed: Mutex<HashMap<Key, (Arc<Followed>, Instant)>>,
}

impl App {
    /// It waits for no request, so that the page can say so if the cluster does not answer.
    pub fn start(cluster: Cluster, namespace: String, operator_namespace: Option<String>, scope: Scope) -> Arc<Self> {
        let fleet = Fleet::start(&cluster, (scope == Scope::Own).then(|| namespace.clone()));
        let lookup =
            Lookup { cluster, namespace, operator_namespace: keys::KUBEFLOW_NAMESPACE.into(), public: Labels::new() };
        let app = Arc::new(Self { lookup: lookup.into(), fleet: fleet.into(), followed: Mutex::default() });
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
        let start = || Followed::start(&watches(&self.lookup().cluster, &key.namespace), key.clone());
        let mut all = self.followed.lock();
        let (followed, used) = all.entry(key.clone()).or_insert_with(|| (start().into(), Instant::now()));
        *used = Instant::now();
        followed.clone()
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
