//! What the plugin has to say about Kueue. A user who may not read Workloads gets less, and no error.

use std::collections::HashMap;

use crate::{
    api::{kind, object::Key, seen_workload::SeenWorkload},
    cluster::client::{self, Cluster, SELECTOR_VALUES, unless},
};

/// The Workloads of these jobs, by the job's UID.
pub async fn workloads(
    cluster: &Cluster,
    namespace: &str,
    uids: &[&str],
) -> client::Result<HashMap<String, SeenWorkload>> {
    let mut found = of_jobs(cluster, namespace, uids).await?;
    let preemptors: Vec<_> = found.values().filter_map(|workload| workload.preemptor_uid.as_deref()).collect();
    let mut others = of_jobs(cluster, "", &preemptors).await?;
    if others.is_empty() && !namespace.is_empty() {
        others = of_jobs(cluster, namespace, &preemptors).await?;
    }
    for workload in found.values_mut() {
        if let Some(other) = workload.preemptor_uid.as_ref().and_then(|uid| others.get(uid)) {
            workload.name_preemptor(&other.owner_kind, &Key::new(&other.namespace, &other.owner_name));
        }
    }
    Ok(found)
}

async fn of_jobs(cluster: &Cluster, namespace: &str, uids: &[&str]) -> client::Result<HashMap<String, SeenWorkload>> {
    let mut found = HashMap::new();
    for uids in uids.chunks(SELECTOR_VALUES) {
        let selector = SeenWorkload::selector(uids.iter().copied());
        let listed = cluster.list::<SeenWorkload>(kind::WORKLOAD, namespace, &[("labelSelector", &selector)]).await;
        let Some(listed) = unless(&[403, 404], listed)? else { break };
        found.extend(listed.into_iter().map(|workload| (workload.owner_uid.clone(), workload)));
    }
    Ok(found)
}
