//! The lines that show why something failed: from the pod's log while that has them, and else from the record.

use std::{collections::VecDeque, pin::pin, time::Duration};

use futures::StreamExt;
use jiff::SignedDuration;

use super::{
    logs::{
        feed::{self, Query},
        lines::{Reader, printable},
    },
    lookup::Lookup,
    traceback,
};
use crate::{
    api::{
        finding::{Finding, Kind},
        keys,
        record::Record,
    },
    observed::family::Family,
};

/// The culprit's traceback comes before those of its peers, and before the launcher's.
const SEARCHED_LINES: usize = 2000;
const SEARCHED_BYTES: usize = 4 << 20;
/// The stored lines will do, so a node that does not answer is not waited for.
const PATIENCE: Duration = Duration::from_secs(3);
/// A pod's status has whole seconds.
const SLACK: SignedDuration = SignedDuration::from_secs(2);

/// The failure to show: what ended the job, or else the latest that is no consequence. Or the latest of one rank.
pub(super) fn culprit(record: &Record, rank: Option<u32>) -> Option<Finding> {
    let fits = |finding: &&Finding| {
        finding.is_failure() && if rank.is_some() { finding.rank == rank } else { !finding.consequence }
    };
    let latest = || record.findings.iter().rev().filter(fits).max_by_key(|finding| finding.since);
    // The first release kept no findings.
    let older =
        record.failures.last().filter(|_| record.findings.is_empty() && rank.is_none()).map(|failure| Finding {
            kind: failure.reason.clone(),
            detail: failure.to_string(),
            pod: Some(failure.pod.clone()),
            container: failure.container.clone(),
            since: failure.time,
            ..Finding::default()
        });
    record.root_cause().filter(fits).or_else(latest).cloned().or(older)
}

/// The last `max_lines` of the finding's traceback, or else of its container's log. They are safe to print.
pub(super) async fn excerpt(lookup: &Lookup, family: &Family, finding: &Finding, max_lines: usize) -> Vec<String> {
    let log = tokio::time::timeout(PATIENCE, log(lookup, family, finding)).await.ok().flatten().unwrap_or_default();
    last(choose(finding, &log), max_lines)
}

/// The same from the record alone, which takes no request.
pub(super) fn stored(finding: &Finding, max_lines: usize) -> Vec<String> {
    last(choose(finding, &[]), max_lines)
}

fn last(mut lines: Vec<String>, most: usize) -> Vec<String> {
    lines.split_off(lines.len().saturating_sub(most))
}

fn choose(finding: &Finding, log: &[String]) -> Vec<String> {
    let stored: Vec<_> = finding.log.lines().map(printable).collect();
    let (own, before_footer) = (traceback::without_footer(&stored), traceback::without_footer(log));
    if (stored.is_empty() || own.len() < stored.len()) && !before_footer.is_empty() {
        return before_footer.into();
    }
    traceback::fuller(own, log, finding.rank).unwrap_or_else(|| own.into())
}

/// The end of the log of the run that failed, if Kubernetes still has that.
async fn log(lookup: &Lookup, family: &Family, finding: &Finding) -> Option<Vec<String>> {
    let pod = family.pods.iter().find(|pod| Some(&pod.name) == finding.pod.as_ref())?;
    let name = finding.container.as_deref().unwrap_or(keys::NODE);
    let container = pod.all_containers().find(|container| container.name == name)?;
    let (from, until) = (finding.since.checked_sub(SLACK).ok()?, finding.since.checked_add(SLACK).ok()?);
    let failed = container.runs.iter().position(|run| {
        run.finished.is_none_or(|end| end >= from) && (finding.kind() == Kind::CrashLoop || run.started <= Some(until))
    })?;
    let query = Query { previous: failed + 1 < container.runs.len(), tail: Some(SEARCHED_LINES), ..Query::default() };
    // A container that runs on, as when torchrun restarts its ranks, has later lines that are not the failure's.
    let has_ended = container.runs[failed].finished.is_some();

    let (mut chunks, mut reader) = (pin!(feed::fetch(lookup, &pod.name, name, query)), Reader::default());
    let (mut lines, mut bytes) = (VecDeque::new(), 0);
    while let Some(chunk) = chunks.next().await {
        for line in reader.feed(&chunk.ok()?) {
            bytes += line.text.len();
            lines.push_back(line);
        }
        while bytes > SEARCHED_BYTES {
            bytes -= lines.pop_front()?.text.len();
        }
    }
    let lines = lines.into_iter().chain(reader.finish());
    Some(lines.filter(|line| has_ended || line.time <= until).map(|line| line.text).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{at, from};

    #[test]
    fn the_culprit_is_the_root_cause_or_else_the_latest_failure_of_its_own() {
        let finding = |id: &str, kind: &str, second, flag: &str| json!({"id": id, "kind": kind, "since": at(second), "rank": second, flag: true});
        let (root, peer) = (finding("root", "Exception", 1, ""), finding("peer", "Exception", 9, "consequence"));
        let (old, new) = (finding("old", "Signal", 2, "survived"), finding("new", "OOMKilled", 3, "survived"));
        let slow = finding("slow", "Straggler", 4, "");
        let cases = [
            (json!([root, peer, new]), None, Some("root")),
            (json!([old, new, peer]), None, Some("new")),
            (json!([slow, old]), None, Some("old")),
            (json!([slow, peer]), None, None),
            (json!([root, peer]), Some(9), Some("peer")),
            (json!([root, peer]), Some(5), None),
        ];
        for (findings, rank, expected) in cases {
            let found = culprit(&from(json!({"findings": findings})), rank);
            assert_eq!(found.map(|finding| finding.id).as_deref(), expected, "{findings}");
        }
    }

    #[test]
    fn the_stored_lines_win_unless_they_are_none_or_the_launchers() {
        let footer = "Traceback (most recent call last):\nerrors.ChildFailedError:";
        let cases = [
            ("disk \x1b[2Jfull", "step 1".to_owned(), "disk full"),
            ("", "step 1".into(), "step 1"),
            (footer, format!("ValueError\n{footer}"), "ValueError"),
            (footer, String::new(), ""),
        ];
        for (stored, log, expected) in cases {
            let finding = Finding { log: stored.into(), ..Finding::default() };
            assert_eq!(choose(&finding, &Vec::from_iter(log.lines().map(Into::into))).join("\n"), expected);
        }
    }
}
