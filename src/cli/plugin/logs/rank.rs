//! Which logs, and which of their lines, may be one global rank's.

use super::{
    layout::Layout,
    pod::{LogPod, hostname},
};
use crate::api::{finding::Finding, keys};

/// What to show for `--rank`.
#[derive(Clone, Debug, PartialEq)]
pub struct RankLogs {
    rank: u32,
    /// Pods by their host names, so that a replacement is among them.
    hosts: Vec<String>,
    /// Says where the rank is, and who else writes there.
    pub note: String,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum RankError {
    #[error("cannot tell which pod has rank {0}: the job has no pod that trains. Try --failed, or leave out --rank")]
    NoPods(u32),
    #[error("cannot tell which pod has rank {0}: {1}. Leave out --rank to see every pod")]
    Unknown(u32, &'static str),
    #[error("there is no rank {rank}: the job has ranks 0 to {last}, going by {basis}")]
    OutOfRange { rank: u32, last: u64, basis: String },
}

impl RankLogs {
    /// `findings` are those of the current attempt.
    pub fn find(rank: u32, pods: &[&LogPod], findings: &[&Finding], hostfile: Option<&str>) -> Result<Self, RankError> {
        let named = findings.iter().filter(|finding| finding.rank == Some(rank)).find_map(|it| it.pod.as_deref());
        let named = named.map(|pod| hostname(pod).to_owned());
        let trainer = pods.iter().find_map(|pod| Some((*pod, pod.layout.as_ref()?)));
        let others = "Lines that begin with another rank's [rankN]: are left out; the rest may be any rank's.";
        let alone = |host: String, note: String| Ok(Self { rank, hosts: vec![host], note });
        let spread = |each: u32| trainer.map(|(pod, _)| format!("{}-{}", pod.job, rank / each));
        match (trainer, named) {
            (Some((launcher, Layout::Mpi { by_slot })), named) => {
                let slotted = hostfile.filter(|_| *by_slot && named.is_none()).map(|text| slot(rank, text));
                let host = named.or(slotted.transpose()?);
                let place = host.as_ref().map(|host| format!("Rank {rank} is in {host}. ")).unwrap_or_default();
                let note = format!("{place}mpirun sends every rank's output to the launcher's log. {others}");
                Ok(Self { rank, hosts: host.into_iter().chain([hostname(&launcher.name).into()]).collect(), note })
            }
            (Some((_, Layout::Even { each, pods, source })), named) if named.is_none() || named == spread(*each) => {
                let ranks = pods.map_or(u64::MAX, |pods| u64::from(pods) * u64::from(*each));
                if u64::from(rank) >= ranks {
                    return Err(RankError::OutOfRange { rank, last: ranks.saturating_sub(1), basis: source.clone() });
                }
                let (host, first) = (spread(*each).unwrap_or_default(), rank - rank % each);
                let shared = match each {
                    1 => String::new(),
                    _ => format!(" Ranks {first} to {} share its log. {others}", first.saturating_add(each - 1)),
                };
                alone(host.clone(), format!("Rank {rank} is in {host}, going by {source}.{shared}"))
            }
            (_, Some(host)) => alone(
                host.clone(),
                format!("Rank {rank} is in {host}, going by a finding. Other ranks may share its log. {others}"),
            ),
            (Some((pod, Layout::Unknown { pods: Some(1), .. })), None) => {
                let host = hostname(&pod.name);
                alone(host.into(), format!("All ranks share the log of {host}. {others}"))
            }
            (Some((_, Layout::Unknown { why, .. })), None) => Err(RankError::Unknown(rank, why)),
            (_, None) => Err(RankError::NoPods(rank)),
        }
    }

    pub fn has_container(&self, pod: &LogPod, container: &str) -> bool {
        container == keys::NODE && self.hosts.iter().any(|host| host == hostname(&pod.name))
    }

    /// Two ranks' writes can end up in one line, so one that mentions this rank anywhere is kept.
    pub fn has_line(&self, text: &str) -> bool {
        split_prefix(text).is_none() || text.contains(&format!("[rank{}]:", self.rank))
    }
}

/// The rank in the prefix that torch gives a traceback or a warning, and the rest of the line.
pub fn split_prefix(text: &str) -> Option<(u32, &str)> {
    let (rank, rest) = text.strip_prefix("[rank")?.split_once("]:")?;
    Some((rank.parse().ok()?, rest.strip_prefix(' ').unwrap_or(rest)))
}

fn slot(rank: u32, hostfile: &str) -> Result<String, RankError> {
    let mut slots = 0;
    for (address, count) in hostfile.lines().filter_map(|line| line.split_once(" slots=")) {
        slots += u64::from(count.trim().parse::<u32>().unwrap_or(1));
        if u64::from(rank) < slots {
            return Ok(address.split('.').next().unwrap_or(address).into());
        }
    }
    Err(RankError::OutOfRange { rank, last: slots.saturating_sub(1), basis: "the hostfile's slots".into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(rank: u32, layout: Option<Layout>, named: Option<&str>) -> Result<RankLogs, RankError> {
        let mut pod = LogPod::default();
        pod.job = if matches!(layout, Some(Layout::Mpi { .. })) { "t-launcher-0" } else { "t-node-0" }.into();
        (pod.name, pod.layout) = (format!("{}-0-abcde", pod.job), layout);
        let finding = Finding { rank: Some(rank), pod: named.map(Into::into), ..Finding::default() };
        RankLogs::find(rank, &[&pod], &[&finding], Some("t-node-0-0.t slots=2\nt-node-0-1.t slots=2\n"))
    }

    #[test]
    fn a_rank_is_found_or_the_reason_is_given() {
        let even = |each| Some(Layout::Even { each, pods: Some(3), source: "the spec".into() });
        let unknown = |pods| Some(Layout::Unknown { pods: Some(pods), why: "it is elastic" });
        let mpi = |by_slot| Some(Layout::Mpi { by_slot });
        let cases = [
            (2, even(1), None, "t-node-0-2", "going by the spec."),
            (2, even(4), None, "t-node-0-0", "Ranks 0 to 3 share its log"),
            (11, even(4), Some("t-node-0-2-zzzzz"), "t-node-0-2", "Ranks 8 to 11 share its log"),
            (2, even(4), Some("t-node-0-1-zzzzz"), "t-node-0-1", "going by a finding"),
            (12, even(4), None, "", "the job has ranks 0 to 11"),
            (1, unknown(2), None, "", "cannot tell which pod has rank 1: it is elastic"),
            (1, unknown(2), Some("t-node-0-0-zzzzz"), "t-node-0-0", "going by a finding"),
            (5, unknown(1), None, "t-node-0-0", "All ranks share"),
            (2, mpi(true), None, "t-node-0-1 t-launcher-0-0", "Rank 2 is in t-node-0-1. mpirun sends"),
            (2, mpi(false), None, "t-launcher-0-0", "mpirun sends"),
            (4, mpi(true), None, "", "the job has ranks 0 to 3"),
            (0, None, None, "", "no pod that trains"),
        ];
        for (rank, layout, named, hosts, words) in cases {
            let (found, said) = match find(rank, layout, named) {
                Ok(logs) => (logs.hosts.join(" "), logs.note),
                Err(error) => (String::new(), error.to_string()),
            };
            assert!(found == hosts && said.contains(words), "{rank}: {found}: {said}");
        }
    }

    #[test]
    fn only_what_is_surely_another_ranks_is_left_out() {
        let logs = find(1, None, Some("t-node-0-0-abcde")).unwrap();
        let cases = [
            ("[rank1]: ValueError", true),
            ("step 30", true),
            ("[rank0]: Trace[rank1]: Traceback", true),
            ("[ranking]: top", true),
            ("[rank0]: RuntimeError", false),
            ("[rank11]:[W1226 reducer.cpp] slow", false),
        ];
        for (line, is_kept) in cases {
            assert_eq!(logs.has_line(line), is_kept, "{line}");
        }
    }
}
