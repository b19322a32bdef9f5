//! The words for a finding and for a recovery. The status, Events, spans and every screen share them.

use jiff::Timestamp;

use super::{
    finding::{Class, Finding, Kind},
    recovery::{Decision, Recovery},
};

/// How a victim's detail ends. Where only one peer is possible, that is named instead.
pub const A_PEER: &str = "a peer";

/// For a step, or a part of one.
pub(crate) fn short_duration(seconds: f64) -> String {
    match seconds {
        ..0.01 => format!("{:.1} ms", seconds * 1e3),
        0.01..1.0 => format!("{:.0} ms", seconds * 1e3),
        _ => format!("{seconds:.2} s"),
    }
}

impl Finding {
    /// All that is known, without a full stop. With `now`, it says how long something has lasted.
    pub fn sentence(&self, now: Option<Timestamp>) -> String {
        let lasted = self.until.or(now).map(|end| end.duration_since(self.since).as_secs_f64());
        match (self.kind(), lasted) {
            (Kind::NoProgress, Some(seconds)) => format!("No progress for {}: {}", span_of(seconds), self.detail),
            (Kind::NoProgress, None) => format!("No progress: {}", self.detail),
            (Kind::Straggler | Kind::SlowData, Some(seconds)) if seconds * f64::from(self.percent) >= 100.0 => {
                format!("{}. That has cost {}", self.detail, span_of(seconds * f64::from(self.percent) / 100.0))
            }
            _ if self.is_failure() => self.failure(),
            _ => self.detail.clone(),
        }
    }

    /// The sentence as it stood when the finding was announced. A span must be the same whenever it is built.
    pub fn announcement(&self) -> String {
        let detail = if self.kind() == Kind::CrashLoop { "keeps restarting".into() } else { self.detail.clone() };
        Self { detail, others: 0, tied_with: Vec::new(), until: None, ..self.clone() }
            .sentence(self.announced.filter(|_| self.class() == Class::Hang))
    }

    /// A consequence, told after its cause.
    pub fn aftermath(&self, cause: &Self) -> String {
        let mut detail = self.detail.clone();
        if let (Some(start), Some(rank), Some(2)) = (self.detail.strip_suffix(A_PEER), cause.rank, self.world_size)
            && self.rank != Some(rank)
        {
            detail = format!("{start}rank {rank}");
        }
        let subject = self.rank.map_or(format!("pod {}", self.pod_name()), |rank| format!("rank {rank}"));
        match detail.strip_prefix("was ") {
            _ if !self.is_failure() => self.sentence(None),
            Some(rest) => format!("{subject} was then {rest}{}", self.company()),
            None => format!("{subject} then {detail}{}", self.company()),
        }
    }

    fn failure(&self) -> String {
        let (pod, node) = (format!("pod {}", self.pod_name()), self.node.as_ref().map(|node| format!("node {node}")));
        let (subject, place) = match (self.rank, &self.container) {
            _ if self.kind() == Kind::NodeLost => (node.unwrap_or("its node".into()), vec![pod]),
            _ if self.is_on_all_ranks() => ("the program".into(), Vec::new()),
            (Some(rank), _) => (format!("rank {rank}"), [Some(pod), node].into_iter().flatten().collect()),
            (None, Some(container)) => (format!("container {container} of {pod}"), Vec::from_iter(node)),
            (None, None) => (pod, Vec::from_iter(node)),
        };
        let mut text = format!("{subject} {}", self.detail.trim_end_matches('.'));
        text.extend(self.location.as_ref().map(|location| format!(", at {location}")));
        text.extend(self.step.map(|step| format!(", in step {step}")));
        if !place.is_empty() {
            text += &format!(" ({})", place.join(", "));
        }
        match self.world_size.filter(|_| self.is_on_all_ranks()) {
            Some(size) => text += &format!(", on all {size} ranks"),
            None if self.kind() == Kind::NodeLost => {}
            None => text += &self.company(),
        }
        if !self.tied_with.is_empty() {
            let rivals = self.tied_with.join(", ");
            text += &format!("; {rivals} failed in the same second, so the timestamps cannot tell which was first");
        }
        text
    }

    fn company(&self) -> String {
        let unit = if self.rank.is_some() { "other rank" } else { "other pod" };
        if self.others == 0 { String::new() } else { format!(", like {}", counted(self.others, unit)) }
    }

    fn pod_name(&self) -> &str {
        self.pod.as_deref().unwrap_or_default()
    }
}

impl Recovery {
    /// The decision and its cause, without a full stop.
    pub fn sentence(&self) -> String {
        let decision = match self.decision() {
            Some(Decision::Recreate) => format!("Starting attempt {}", self.attempt),
            Some(Decision::RecreateJob) => format!("Restarting Job {}", self.job),
            Some(Decision::InPlace) => "Restarting in place".into(),
            Some(Decision::GiveUp) => "Giving up on pods".into(),
            Some(Decision::Fail) => "Failing the job".into(),
            Some(Decision::Launcher) => "The launcher restarted its ranks".into(),
            Some(Decision::Kubernetes) => "Kubernetes restarted the program".into(),
            None => self.decision.clone(),
        };
        let is_free = self.decision().is_some_and(Decision::is_our_restart) && !self.counted;
        format!("{decision}{}: {}", if is_free { ", not counted against maxRestarts" } else { "" }, self.cause)
    }

    /// What came of it, once that is known.
    pub fn outcome(&self) -> Option<String> {
        let took = span_of(self.until?.duration_since(self.time).as_secs_f64());
        let lost = self.steps_lost?;
        Some(format!("The next step came after {took}, and {} lost", were(lost, "step")))
    }
}

/// As in "12 s".
pub fn span_of(seconds: f64) -> String {
    match seconds.max(0.0) as u64 {
        seconds @ 0..120 => format!("{seconds} s"),
        seconds @ 120..7200 => format!("{} min", seconds / 60),
        seconds => format!("{} h", seconds / 3600),
    }
}

/// As in "1 rank" and "2 ranks".
pub fn counted(count: impl Into<u64>, unit: &str) -> String {
    let count = count.into();
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}

fn were(count: u64, unit: &str) -> String {
    format!("{} {}", counted(count, unit), if count == 1 { "was" } else { "were" })
}

pub fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}
