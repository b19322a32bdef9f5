//! Digests that tell whether a Job was made from today's template.

use ring::digest::{SHA256, digest};

use super::workload::{Group, Workload};
use crate::api::to_json;

/// Changes when a patch changes what a replicated job's Jobs would look like.
pub fn of_template(workload: &Workload, group: &Group) -> String {
    let template = to_json(&(&workload.metadata, &group.job_meta, &group.pod_meta, &group.pod));
    hex(&digest(&SHA256, template.as_bytes()).as_ref()[..8])
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
