//! Errors that we know by their words: what to do about them, and which are the hardware's.

use crate::api::finding::{Finding, Kind};

const SHARED_MEMORY: &str = "/dev/shm is too small for the DataLoader's workers. Mount an emptyDir with medium Memory at /dev/shm, or use fewer workers";

/// Any of the words, in lower case, and the fix. The first that matches is given.
const KNOWN: [(&[&str], &str); 7] = [
    (&["/dev/shm", "shared memory", "</torch_", "dataloader worker killed by sigbus"], SHARED_MEMORY),
    (
        &["no space left on device", "disk quota exceeded"],
        "The disk is full. Write to a larger volume, or keep fewer checkpoints",
    ),
    (&["no module named"], "Check the module's spelling, or install it in the image"),
    (
        &["cuda out of memory", "cuda error: out of memory", "hip out of memory"],
        "Use a smaller batch, gradient accumulation, mixed precision or activation checkpointing",
    ),
    (&["ephemeral"], "Raise the pod's ephemeral-storage, or write to a volume"),
    (&["executable file not found"], "Check the command's spelling, and that the image has it on its PATH"),
    (&HARDWARE, "This points to the node's hardware. Tell whoever runs the cluster"),
];

const HARDWARE: [&str; 6] = [
    "uncorrectable ecc error",
    "uncorrectable nvlink error",
    "fallen off the bus",
    "gpu is lost",
    "peer gpu memory over nvlink or a hardware error",
    "devices are busy or unavailable",
];

pub fn of(finding: &Finding) -> Option<String> {
    let fix = match finding.kind() {
        Kind::OOMKilled => "Raise the container's memory limit, or hold less in memory: fewer loader workers, say",
        _ if finding.lost_peer => return None,
        _ => KNOWN.iter().find(|(words, _)| mentions(finding, words))?.1,
    };
    Some(fix.into())
}

pub fn is_hardware_error(finding: &Finding) -> bool {
    mentions(finding, &HARDWARE)
}

fn mentions(finding: &Finding, words: &[&str]) -> bool {
    let detail = finding.detail.to_lowercase();
    words.iter().any(|word| detail.contains(word))
}
