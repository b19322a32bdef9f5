//! Reads each failure off the pods of the open run period, and off their last words. `blame` weighs them.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use super::{fixes, log_tail};
use crate::{
    api::{
        death::Death,
        finding::{Finding, Kind},
        reason::Cause,
        record::{Record, RunPeriod},
        redact,
        wording::A_PEER,
    },
    observed::{
        cause,
        family::Family,
        heartbeat::Heard,
        pod::{Run, SeenContainer, SeenPod},
    },
    trace::ids,
};

const MAX_NAME: usize = 120;
const MAX_DETAIL: usize = 400;
const MAX_LOG: usize = 2500;
const MAX_RANKS_A_POD: u32 = 64;
/// The kubelet forgets a container's crashes once it has run for this long.
pub(super) const STEADY: SignedDuration = SignedDuration::from_mins(10);

pub fn of(record: &Record, family: &Family) -> Vec<Finding> {
    let Some(period) = record.open_period() else { return Vec::new() };
    let mut heard: HashMap<&str, Vec<&Heard>> = HashMap::new();
    for news in family.heartbeats.iter().filter(|it| !it.heartbeat.deaths.is_empty()) {
        heard.entry(&news.heartbeat.pod).or_default().push(news);
    }
    let mut findings = Vec::new();
    for pod in record.current_pods(family) {
        let site = Site { period, pod };
        findings.extend(site.blow().filter(|blow| blow.kind() != Kind::Deleted || !is_dismissed(pod, record, family)));
        findings.extend(cause::failed_runs(pod).flat_map(|(container, run, cause)| site.exits(container, run, &cause)));
        findings.extend(heard.get(pod.uid.as_str()).into_iter().flatten().flat_map(|heard| site.reported(heard)));
    }
    findings.into_iter().map(completed).collect()
}

/// Whether a pod is deleted by our own decision or its Job's, and not for a fault.
fn is_dismissed(pod: &SeenPod, record: &Record, family: &Family) -> bool {
    // Kueue suspends an evicted job's Jobs itself, and can do so before the TrainJob shows it.
    record.given_up.contains(&pod.uid) || family.job_of(pod).is_some_and(|job| job.suspended || job.overdue)
}

/// Where a failure happened.
#[derive(Clone, Copy)]
struct Site<'a> {
    period: &'a RunPeriod,
    pod: &'a SeenPod,
}

impl Site<'_> {
    fn finding(self, kind: &Kind, since: Timestamp, detail: String) -> Finding {
        Finding {
            kind: redact::line(&kind.to_string(), MAX_NAME),
            attempt: self.period.attempt,
            period: self.period.index,
            detail,
            pod: Some(self.pod.name.clone()),
            node: self.pod.node.clone(),
            slot: self.pod.slot(),
            since,
            ..Finding::default()
        }
    }

    /// What struck the whole pod from outside.
    fn blow(self) -> Option<Finding> {
        let (since, cause) =
            self.pod.node_lost.map(|since| (since, Cause::named("NodeLost"))).or(cause::blow(self.pod))?;
        let kind = Kind::named(&cause.to_string());
        let words = self.pod.disruption.as_ref().map(|disruption| redact::line(&disruption.message, MAX_DETAIL));
        let with_words =
            |what: &str| words.iter().filter(|it| !it.is_empty()).fold(what.into(), |a, b| format!("{a}: {b}"));
        let detail = match &kind {
            Kind::NodeLost => "stopped answering".into(),
            Kind::Deleted => "was deleted".into(),
            Kind::Evicted => with_words("was evicted"),
            Kind::Preempted => with_words("was preempted"),
            other => with_words(&format!("was stopped by the kubelet ({other})")),
        };
        let exit_code = self.pod.main_container().and_then(|container| container.runs.last()?.exit_code);
        Some(Finding { exit_code, order: self.pod.troubled_at.unwrap_or(0), ..self.finding(&kind, since, detail) })
    }

    /// What a container's run failed of by itself.
    fn exits(self, container: &SeenContainer, run: &Run, cause: &Cause) -> Vec<Finding> {
        let was_struck = *cause == Cause::Deleted
            || self.pod.disruption.as_ref().is_some_and(|it| Cause::named(&it.reason) == *cause);
        let Some(ended) = run.finished.or(run.started).filter(|_| !was_struck) else { return Vec::new() };
        let base = Finding { exit_code: run.exit_code, ..self.in_container(container, run, ended) };
        let is_out_of_memory = run.reason == Kind::OOMKilled.to_string();
        let (deaths, traceback) = run.last_words().map_or((&[][..], ""), |words| (&words.deaths, &words.traceback));
        let mut findings = self.deaths(&base, container, deaths, traceback, is_out_of_memory);
        // The reporter's clock is the kubelet's, so a time outside the run is forged.
        let latest = ended.checked_add(SignedDuration::from_secs(1)).unwrap_or(ended);
        findings.iter_mut().for_each(|it| it.since = it.since.min(latest).max(run.started.unwrap_or(ended).min(ended)));
        if findings.is_empty() || is_out_of_memory && findings.iter().all(|finding| finding.lost_peer) {
            findings.push(bare_exit(base, container, run, cause));
        }
        findings
    }

    /// Deaths that have not ended their container: the launcher has restarted its ranks, or the reporter waits for us.
    fn reported(self, heard: &Heard) -> Vec<Finding> {
        let heartbeat = &heard.heartbeat;
        let container = self.pod.containers.iter().find(|container| container.name == heartbeat.container);
        let running = container.and_then(|container| Some((container, container.runs.last()?)));
        let Some((container, run)) = running.filter(|(_, run)| run.exit_code.is_none() && self.pod.is_live()) else {
            return Vec::new();
        };
        let base = self.in_container(container, run, run.started.unwrap_or(self.pod.created));
        let mut findings = self.deaths(&base, container, &heartbeat.deaths, &heartbeat.traceback, false);
        // The last heartbeat of a run that has ended can outlast the start of the next.
        findings.retain(|finding| finding.since >= base.since);
        if heartbeat
            .ranks
            .iter()
            .any(|rank| rank.is_alive() && heartbeat.deaths.iter().any(|it| it.rank == Some(rank.rank)))
        {
            findings.iter_mut().for_each(|finding| finding.until = Some(finding.since));
        }
        findings
    }

    fn in_container(self, container: &SeenContainer, run: &Run, since: Timestamp) -> Finding {
        let was_brief = run.started.zip(run.finished).is_none_or(|(start, end)| end.duration_since(start) < STEADY);
        let is_init = self.pod.init_containers.iter().any(|init| init.name == container.name);
        let is_native_sidecar = self.pod.sidecars.iter().any(|sidecar| sidecar.name == container.name);
        Finding {
            container: Some(container.name.clone()),
            sidecar: is_native_sidecar
                || !is_init && self.pod.main_container().is_some_and(|main| main.name != container.name),
            restarts: run.restart,
            looping: run.restart >= 2 && run.exit_code.is_some() && was_brief,
            order: self.pod.troubled_at.unwrap_or(0),
            ..self.finding(&Kind::Exit, since, String::new())
        }
    }

    fn deaths(
        self,
        base: &Finding,
        container: &SeenContainer,
        deaths: &[Death],
        traceback: &str,
        oom: bool,
    ) -> Vec<Finding> {
        let mut findings: Vec<_> = deaths.iter().filter_map(|death| died(base, container, death, oom)).collect();
        findings.iter_mut().take(1).for_each(|first| first.log = redact::lines(traceback, MAX_LOG));
        findings
    }
}

/// `None` if it does not say how.
fn died(base: &Finding, container: &SeenContainer, death: &Death, container_ran_out: bool) -> Option<Finding> {
    let name = |text: &String| redact::line(text, MAX_NAME);
    let (message, signal) = (redact::line(&death.message, MAX_DETAIL), death.signal.as_ref().map(name));
    let victim =
        |how: String| if death.in_loader { format!("had a DataLoader worker {how}") } else { format!("was {how}") };
    let lost_peer = death.exception.is_some() && (death.lost_peer || log_tail::is_lost_peer(&message));
    let (kind, error, detail) = match (death.exception.as_ref().map(name), signal, death.code) {
        (Some(exception), ..) if lost_peer => (Kind::Exception, exception, lost(&message)),
        (_, Some(signal), _) if death.out_of_memory || container_ran_out && signal == "SIGKILL" => {
            (Kind::OOMKilled, signal, victim(out_of_memory(container)))
        }
        (_, Some(signal), _) => (Kind::Signal, signal.clone(), victim(format!("killed by {signal}"))),
        (Some(exception), ..) => {
            let place = if death.in_loader { " in a DataLoader worker" } else { "" };
            let colon = if message.is_empty() { "" } else { ": " };
            (Kind::Exception, exception.clone(), format!("raised {exception}{place}{colon}{message}"))
        }
        (None, None, code) => (Kind::Exit, code?.to_string(), format!("exited with code {}", code?)),
    };
    let rank = death.rank.filter(|rank| death.world_size.is_none_or(|size| *rank < size));
    Some(Finding {
        kind: kind.to_string(),
        error,
        detail,
        lost_peer,
        rank,
        world_size: rank.and(death.world_size),
        beside: death.others.min(MAX_RANKS_A_POD - 1),
        span: rank.and(death.span.as_deref()).and_then(span_id),
        location: death.location.as_ref().map(name),
        step: death.step.filter(|step| i64::try_from(*step).is_ok()),
        since: death.time.unwrap_or(base.since),
        ..base.clone()
    })
}

/// A run with no last words, of which we know what the kubelet says.
fn bare_exit(base: Finding, container: &SeenContainer, run: &Run, cause: &Cause) -> Finding {
    let (code, text) = (run.exit_code.unwrap_or(0), run.message.as_ref().map_or("", |message| &message.text));
    let error = log_tail::last_error(text).map(|error| redact::line(error, MAX_DETAIL));
    let with_error = |what: String| error.iter().fold(what, |what, error| format!("{what}: {error}"));
    let kind = Kind::named(&cause.to_string());
    let lost_peer = *cause == Cause::Error && error.as_deref().is_some_and(log_tail::is_lost_peer);
    let (kind, detail) = match fatal_signal(code) {
        _ if kind == Kind::OOMKilled => (kind, format!("was {}", out_of_memory(container))),
        _ if lost_peer => (Kind::Exit, lost(error.as_deref().unwrap_or_default())),
        _ if *cause != Cause::Error => {
            let words = redact::line(&cause::without_command(text), MAX_DETAIL);
            return Finding { detail: format!("could not run ({kind}): {words}"), kind: kind.to_string(), ..base };
        }
        Some(signal) => (Kind::Signal, with_error(format!("was killed by {signal}"))),
        None => (Kind::Exit, with_error(format!("exited with code {code}"))),
    };
    Finding {
        kind: kind.to_string(),
        error: code.to_string(),
        detail,
        lost_peer,
        log: redact::lines(text, MAX_LOG),
        ..base
    }
}

/// The signals that a program brings on itself. SIGKILL and SIGTERM are as often a launcher's answer to a peer's failure.
fn fatal_signal(exit_code: i32) -> Option<&'static str> {
    let signals = [(4, "SIGILL"), (6, "SIGABRT"), (7, "SIGBUS"), (8, "SIGFPE"), (11, "SIGSEGV")];
    signals.into_iter().find(|(number, _)| 128 + number == exit_code).map(|(_, name)| name)
}

fn out_of_memory(container: &SeenContainer) -> String {
    match &container.memory_limit {
        Some(limit) => format!("OOMKilled, with a memory limit of {limit}"),
        None => "OOMKilled, with no memory limit of its own".into(),
    }
}

fn lost(error: &str) -> String {
    let timed_out = ["timed out", "timeout"].iter().any(|words| error.to_lowercase().contains(words));
    format!("{} {A_PEER}", if timed_out { "timed out waiting for" } else { "lost its connection to" })
}

pub(super) fn span_id(text: &str) -> Option<String> {
    opentelemetry::SpanId::from_hex(text)
        .ok()
        .filter(|id| *id != opentelemetry::SpanId::INVALID)
        .map(|id| id.to_string())
}

fn completed(finding: Finding) -> Finding {
    let Finding { period, slot, container, kind, rank, error, location, lost_peer, .. } = &finding;
    let (place, container) =
        (format!("{}/{}/{}", slot.replicated_job, slot.job_index, slot.node_rank), container.as_deref());
    let id = id_of(format_args!("{period}/{place}/{container:?}/{kind}/{rank:?}/{error}/{location:?}/{lost_peer}"));
    Finding { id, fix: fixes::of(&finding), announced: Some(finding.since), ..finding }
}

pub(super) fn id_of(key: impl std::fmt::Display) -> String {
    ids::span_id("", "finding", key).to_string()
}
