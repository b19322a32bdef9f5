//! The blame rule. Every screen, Event, span and recovery goes by the order that it gives.
//!
//! When one rank dies, the others follow, and Kubernetes may restart them all several times. So the rule asks of each
//! finding whether the job got past it, and whether it only follows from another. Of those that remain, the earliest is the
//! root cause. The answer depends on the set of findings and on the time, and not on the order in which we saw them.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap, HashSet},
};

use jiff::{SignedDuration, Timestamp};

use super::failures::{STEADY, id_of};
use crate::{
    api::{
        finding::{Class, Finding, Kind, Occurrence, PodSlot, UNORDERED},
        record::Failure,
        wording::counted,
    },
    observed::pod::SeenPod,
};

/// Peers notice a failure within this long. What comes later is a failure of their own.
const ECHO: SignedDuration = SignedDuration::from_secs(30);
/// A container that has run again for this long has got past its failure.
const SETTLED: SignedDuration = SignedDuration::from_secs(120);
/// We may hear of the last step before a failure this much later.
const STEP_LAG: SignedDuration = SignedDuration::from_secs(10);
/// By the time that a node is marked as lost, it may have been silent for this long.
const NODE_GRACE: SignedDuration = SignedDuration::from_secs(90);
/// A failure this soon after the last progress is why the job stood still, even if it is told later, as after a slow exit.
const ONSET: SignedDuration = SignedDuration::from_secs(3);
/// No program can be started again, and fail again, this quickly.
const JITTER: SignedDuration = SignedDuration::from_millis(20);

const MAX_CAUSES: usize = 5;
const MAX_CONSEQUENCES: usize = 2;
const MAX_SURVIVED: usize = 5;
/// How many findings keep their log or their stacks.
const MAX_EVIDENCE: usize = 3;
const MAX_TIES: usize = 4;

/// Weighs the findings on record together with the failures that the `pods` of the open run period show now.
/// `last_step` is when the job last took one, if its ranks send heartbeats.
///
/// The result is bounded. The root cause comes first, then other causes, consequences, and what the job survived.
pub fn weigh(
    stored: &[Finding],
    fresh: Vec<Finding>,
    pods: &[&SeenPod],
    period: Option<u32>,
    last_step: Option<Timestamp>,
    now: Timestamp,
) -> Vec<Finding> {
    let stored = stored.iter().filter(|finding| finding.kind() != Kind::CrashLoop || Some(finding.period) != period);
    let (mut current, earlier): (Vec<_>, Vec<_>) =
        merge(stored.cloned(), fresh).partition(|finding| Some(finding.period) == period);
    end_those_that_ran_again(&mut current, pods);
    drop_interrupted_pause(&mut current);
    forget_partial_orders(&mut current);
    mark_survived(&mut current, last_step, now);
    current.sort_by_cached_key(precedence);
    mark_consequences(&mut current);
    current.sort_by_cached_key(precedence);
    note_ties(&mut current);
    let mut findings = collapse(current);
    add_crash_loop(&mut findings);
    findings.extend(earlier);
    bounded(findings)
}

/// When time alone will turn a failure into one that the job survived.
pub fn next_change(findings: &[Finding], now: Timestamp) -> Option<Timestamp> {
    let unsettled = findings.iter().filter(|finding| !finding.survived);
    unsettled.filter_map(|finding| Some(later(finding.until?, SETTLED))).filter(|time| *time > now).min()
}

/// A failure that recurs is one finding, which tells of the latest time.
fn merge(stored: impl Iterator<Item = Finding>, fresh: Vec<Finding>) -> impl Iterator<Item = Finding> {
    let mut merged = BTreeMap::from_iter(stored.map(|finding| (finding.id.clone(), finding)));
    for seen in fresh {
        let finding = merged.remove(&seen.id).into_iter().fold(seen, |seen, known| recurred(known, seen));
        merged.insert(finding.id.clone(), finding);
    }
    merged.into_values()
}

fn recurred(known: Finding, seen: Finding) -> Finding {
    // A heartbeat and the last words can tell of one death with times that differ a little.
    let is_same_run = (&known.pod, known.restarts) == (&seen.pod, seen.restarts);
    if known.since == seen.since || is_same_run && known.since.duration_since(seen.since).abs() < JITTER {
        let (exit_code, log) = (seen.exit_code, if known.log.is_empty() { seen.log } else { known.log.clone() });
        return Finding {
            until: known.until.or(seen.until),
            exit_code: known.exit_code.or(exit_code),
            log,
            looping: known.looping || seen.looping,
            ..known
        };
    }
    let (older, newer) = if known.since < seen.since { (known, seen) } else { (seen, known) };
    let occurrence = Occurrence { time: older.since, step: older.step };
    let previous = newer.previous.into_iter().chain([occurrence]).max_by_key(|occurrence| occurrence.time);
    let is_one_streak = newer.since.duration_since(older.since) < STEADY;
    let first = if is_one_streak { Some(older.first_time().min(newer.first_time())) } else { newer.first };
    Finding { first, previous, ..newer }
}

/// A failure ends when its container, or the pod that replaces its pod, has started. A lost node's ends when it answers.
fn end_those_that_ran_again(findings: &mut [Finding], pods: &[&SeenPod]) {
    let mut by_slot: HashMap<PodSlot, Vec<&SeenPod>> = HashMap::new();
    if findings.iter().any(|finding| finding.until.is_none() && finding.is_failure()) {
        pods.iter().for_each(|pod| by_slot.entry(pod.slot()).or_default().push(pod));
    }
    for finding in findings.iter_mut().filter(|finding| finding.until.is_none() && finding.is_failure()) {
        let start = |pod: &&SeenPod| {
            if finding.pod.as_ref() != Some(&pod.name) {
                return pod.started().filter(|started| started.as_second() >= finding.since.as_second());
            }
            if finding.kind() == Kind::NodeLost {
                return (pod.node_lost.is_none() && pod.is_live()).then_some(finding.since);
            }
            let container =
                pod.all_containers().find(|container| finding.container.as_ref() == Some(&container.name))?;
            container.runs.iter().filter(|run| run.restart > finding.restarts).find_map(|run| run.started)
        };
        let started = by_slot.get(&finding.slot).into_iter().flatten().filter_map(start).min();
        finding.until = started.map(|started| started.max(finding.since));
    }
}

/// Versions order the failures of one second only if we saw all of them happen.
fn forget_partial_orders(findings: &mut [Finding]) {
    let unordered = findings.iter().filter(|finding| finding.is_failure() && finding.order == UNORDERED);
    let seconds: HashSet<_> = unordered.map(|finding| instant(finding).0).collect();
    findings.iter_mut().filter(|finding| seconds.contains(&instant(finding).0)).for_each(|it| it.order = UNORDERED);
}

/// A standstill too short to be announced may have been an upload. It is not why a rank then raised, or was killed.
fn drop_interrupted_pause(findings: &mut Vec<Finding>) {
    let is_own_fault = |it: &&Finding| it.is_failure() && !it.sidecar && !is_vague(it) && !may_be_victim(it);
    let latest = findings.iter().filter(is_own_fault).map(|failure| failure.since).max();
    findings.retain(|it| it.class() != Class::Hang || it.announced.is_some() || latest <= Some(it.since));
}

fn mark_survived(findings: &mut [Finding], last_step: Option<Timestamp>, now: Timestamp) {
    // Only the latest few can show that an earlier one was survived, which keeps a thousand failures cheap.
    let mut latest: Vec<_> =
        findings.iter().filter(|it| it.class() != Class::Symptom && !it.passed && !it.restarted).cloned().collect();
    latest.sort_by_cached_key(|finding| (Reverse(began(finding)), finding.id.clone()));
    latest.dedup_by(|a, b| likeness(a) == likeness(b));
    latest.truncate(16);
    for finding in findings {
        finding.survived = finding.passed || finding.restarted || is_survived(finding, &latest, last_step, now);
    }
}

fn is_survived(finding: &Finding, latest: &[Finding], last_step: Option<Timestamp>, now: Timestamp) -> bool {
    let others = || latest.iter().filter(|other| other.id != finding.id);
    let Some(until) = finding.until else {
        // The trainer went on without its sidecar.
        let outlasted =
            |other: &Finding| !other.sidecar && other.is_failure() && began(other) > later(finding.first_time(), ECHO);
        return finding.sidecar && others().any(outlasted);
    };
    // A peer can take ten minutes to notice a death, so only a step since then shows that the job has got past it.
    let has_stepped = last_step.map(|time| time > later(until, STEP_LAG));
    let is_new_trouble = |other: &Finding| match other.class() {
        _ if may_be_victim(other) && has_stepped == Some(false) => false,
        _ if likeness(other) == likeness(finding) => other.since >= later(until, SETTLED),
        _ if other.lost_peer => other.step.is_some() && other.since > later(until, ECHO),
        Class::Hang => other.step.is_some() && other.since > until,
        _ if is_vague(other) || other.kind() == Kind::NodeLost => other.since > later(until, ECHO),
        _ => other.since.as_second() >= until.as_second() && other.since > finding.since,
    };
    // Ranks that never get as far as a step again are still suffering from it.
    let lingers = |other: &Finding| {
        (other.lost_peer || other.class() == Class::Hang)
            && other.step.is_none()
            && other.since > finding.since
            && !finding.lost_peer
            && other.until.is_none_or(|until| now < later(until, SETTLED))
    };
    others().any(is_new_trouble)
        || now >= later(until, SETTLED) && has_stepped.unwrap_or_else(|| !others().any(lingers))
}

/// Takes them in order of precedence, so that whatever could be the cause of one comes before it.
fn mark_consequences(findings: &mut [Finding]) {
    let mut first: Option<Finding> = None;
    let victims: Vec<_> = findings.iter().filter(|it| it.lost_peer && !it.survived).map(instant).collect();
    for finding in findings.iter_mut().filter(|finding| !finding.survived && finding.class() != Class::Symptom) {
        let follows = |cause: &Finding| match finding.kind() {
            _ if may_be_victim(finding) => finding.kind() != Kind::CollectiveMismatch,
            Kind::Deleted => true,
            Kind::Exit => !is_vague(cause) || instant(cause).0 < instant(finding).0 || cause.kind() == Kind::Deleted,
            _ => false,
        };
        // The Job controller deletes the peers of a pod that has failed, even of one that was only a victim.
        let is_clean_up = finding.kind() == Kind::Deleted && victims.iter().any(|victim| *victim <= instant(finding));
        finding.consequence = finding.lost_peer || is_clean_up || first.as_ref().is_some_and(follows);
        if first.is_none() && !finding.consequence && !finding.sidecar {
            first = Some(finding.clone());
        }
    }
}

/// Plain exits within one second cannot be put in order.
fn note_ties(findings: &mut [Finding]) {
    findings.iter_mut().skip(1).for_each(|finding| finding.tied_with.clear());
    let Some((root, others)) =
        findings.split_first_mut().filter(|(root, _)| root.is_cause() && root.kind() == Kind::Exit)
    else {
        return;
    };
    let rivals = others.iter().filter(|other| other.is_cause() && other.kind() == Kind::Exit && !other.sidecar);
    let rivals = rivals.filter(|other| other.pod != root.pod && instant(other).0 == instant(root).0);
    let mut names: Vec<_> = rivals.filter_map(|rival| rival.pod.clone()).chain(root.tied_with.clone()).collect();
    names.sort();
    names.dedup();
    names.truncate(MAX_TIES);
    root.tied_with = names;
}

/// The same failure on many ranks is told once, of the first.
fn collapse(findings: Vec<Finding>) -> Vec<Finding> {
    let mut kept: Vec<(Finding, u32)> = Vec::new();
    let mut positions = HashMap::new();
    for finding in findings {
        let at = *positions.entry((likeness(&finding), finding.survived, finding.consequence)).or_insert(kept.len());
        match kept.get_mut(at) {
            Some((first, count)) => {
                *count = count.saturating_add(1 + finding.beside);
                first.others = first.others.max(finding.others);
            }
            None => kept.push((finding.clone(), finding.beside)),
        }
    }
    // Pods that are gone cannot be counted again.
    kept.into_iter().map(|(finding, count)| Finding { others: finding.others.max(count), ..finding }).collect()
}

/// A plain exit says less than that it keeps happening. Any other cause says more.
fn add_crash_loop(findings: &mut Vec<Finding>) {
    let Some((at, cause)) = findings.iter().enumerate().find(|(_, finding)| finding.looping) else { return };
    let who = cause.rank.map_or("it".into(), |rank| format!("rank {rank}"));
    let place = cause.location.as_ref().map(|location| format!(", at {location}")).unwrap_or_default();
    let crash_loop = Finding {
        id: id_of(format_args!("{}/{}/{:?}", cause.period, Kind::CrashLoop, cause.pod)),
        kind: Kind::CrashLoop.to_string(),
        detail: format!(
            "has crashed {}, and last time {who} {}{place}",
            counted(cause.restarts + 1, "time"),
            cause.detail
        ),
        since: cause.first_time(),
        announced: Some(cause.first_time()),
        attempt: cause.attempt,
        period: cause.period,
        pod: cause.pod.clone(),
        node: cause.node.clone(),
        slot: cause.slot.clone(),
        container: cause.container.clone(),
        exit_code: cause.exit_code,
        until: cause.until.filter(|_| cause.survived),
        survived: cause.survived,
        consequence: cause.consequence,
        log: if is_vague(cause) && cause.rank.is_none() { cause.log.clone() } else { String::new() },
        ..Finding::default()
    };
    findings.insert(at + usize::from(!is_vague(cause) || cause.rank.is_some()), crash_loop);
}

fn bounded(findings: Vec<Finding>) -> Vec<Finding> {
    let (mut survived, open): (Vec<_>, Vec<_>) = findings.into_iter().partition(|finding| finding.survived);
    let (consequences, causes): (Vec<_>, Vec<_>) = open.into_iter().partition(|finding| finding.consequence);
    survived.retain(|finding| !finding.consequence && !finding.lost_peer);
    survived.sort_by_cached_key(|finding| {
        (Reverse(finding.period), finding.class() == Class::Symptom, Reverse(finding.since), finding.id.clone())
    });
    let mut findings: Vec<_> = [(causes, MAX_CAUSES), (consequences, MAX_CONSEQUENCES), (survived, MAX_SURVIVED)]
        .into_iter()
        .flat_map(|(findings, most)| findings.into_iter().take(most))
        .collect();
    let with_evidence = findings.iter_mut().filter(|finding| !finding.log.is_empty() || !finding.stacks.is_empty());
    with_evidence.skip(MAX_EVIDENCE).for_each(|finding| (finding.log, finding.stacks) = Default::default());
    findings
}

/// Sorts what ended the job first. Within one second, what cannot be a consequence goes before what may be one.
fn precedence(finding: &Finding) -> impl Ord + use<> {
    let certainty = match finding.kind() {
        Kind::Exception => 1,
        Kind::Exit | Kind::Deleted => 2,
        _ => 0,
    };
    let began = match finding.class() {
        _ if finding.kind() == Kind::NodeLost => began(finding),
        Class::Hang => later(finding.first_time(), ONSET),
        _ => finding.first_time(),
    };
    let is_minor =
        (finding.class() == Class::Symptom, finding.class() == Class::Symptom && finding.kind() != Kind::NonFiniteLoss);
    let within_second = if is_vague(finding) { (finding.order, finding.kind() == Kind::Deleted) } else { (0, false) };
    let who = (finding.slot.clone(), finding.rank, finding.id.clone());
    (
        finding.survived,
        finding.consequence || finding.lost_peer,
        is_minor,
        began.as_second(),
        certainty,
        within_second,
        began,
        who,
    )
}

/// What a rank does when its peer has gone: it waits, loses its connection, or is aborted by NCCL's watchdog.
fn may_be_victim(finding: &Finding) -> bool {
    finding.lost_peer || finding.class() == Class::Hang || finding.error == "SIGABRT"
}

/// It does not say whether the pod was at fault, or was reacting to another.
fn is_vague(finding: &Finding) -> bool {
    matches!(finding.kind(), Kind::Exit | Kind::Deleted)
}

fn began(finding: &Finding) -> Timestamp {
    if finding.kind() == Kind::NodeLost { later(finding.since, -NODE_GRACE) } else { finding.since }
}

fn instant(finding: &Finding) -> (i64, u64) {
    (finding.first_time().as_second(), finding.order)
}

/// What is equal for the same failure on different ranks.
fn likeness(finding: &Finding) -> String {
    let Finding { kind, error, detail, location, sidecar, .. } = finding;
    match finding.kind() {
        _ if !finding.is_failure() => finding.id.clone(),
        _ if finding.lost_peer => detail.clone(),
        Kind::NodeLost => format!("{kind}/{:?}", finding.node),
        _ if finding.container.is_none() => kind.clone(),
        // A message may well name the rank.
        _ => format!("{kind}/{error}/{sidecar}/{}/{}", finding.rank.is_some(), location.as_ref().unwrap_or(detail)),
    }
}

fn later(time: Timestamp, by: SignedDuration) -> Timestamp {
    time.checked_add(by).unwrap_or(time)
}

/// The root cause in the older form of `failures`, which gives Kubernetes' view of it.
pub fn as_failure(finding: &Finding) -> Option<Failure> {
    let reason = match finding.kind() {
        Kind::Exception | Kind::Signal | Kind::Exit | Kind::CrashLoop => "Error".into(),
        _ => finding.kind.clone(),
    };
    Some(Failure {
        attempt: finding.attempt,
        time: Timestamp::from_second(finding.since.as_second()).ok()?,
        pod: finding.pod.clone().filter(|_| finding.is_failure())?,
        rank: finding.slot.node_rank,
        reason,
        node: finding.node.clone(),
        container: finding.container.clone(),
        exit_code: finding.exit_code,
        tied_with: finding.tied_with.clone(),
    })
}

#[cfg(test)]
mod tests;
