//! The record's findings, recoveries and progress, in the shape that `-o json` promises and the screens draw.

use jiff::Timestamp;
use serde::Serialize;

use super::{text::duration, verdict};
use crate::api::{
    finding::Finding,
    record::{Record, State},
    recovery::{Decision, Recovery},
    stack::Stack,
    training::{Split, Training},
    wording::capitalised,
};

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ToldFinding {
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rank: Option<u32>,
    pub pod: Option<String>,
    pub node: Option<String>,
    pub location: Option<String>,
    pub message: String,
    pub fix: Option<String>,
    pub since: Timestamp,
    pub until: Option<Timestamp>,
    pub attempt: u32,
    pub step: Option<u64>,
    pub consequence: bool,
    pub survived: bool,
    pub stacks: Vec<Stack>,
    /// The verdict or the lines under it tell of it.
    #[serde(skip)]
    pub is_in_verdict: bool,
}

impl ToldFinding {
    /// In the record's order, which has the likeliest root cause first, but that the headline leads.
    pub fn all(record: &Record, headline: Option<&Finding>, now: Timestamp) -> Vec<Self> {
        let others = record.findings.iter().filter(|finding| headline != Some(finding));
        let told = |finding: &Finding| {
            let cause = headline.filter(|cause| verdict::follows(finding, cause));
            Self {
                kind: finding.kind.clone(),
                rank: finding.named_rank(),
                pod: finding.pod.clone(),
                node: finding.node.clone(),
                location: finding.location.clone(),
                message: cause
                    .map_or_else(|| verdict::sentence(record, finding, now), |cause| finding.aftermath(cause)),
                fix: finding.fix.clone(),
                since: finding.since,
                until: finding.until,
                attempt: finding.attempt,
                step: finding.step,
                consequence: finding.consequence,
                survived: finding.survived,
                stacks: finding.stacks.clone(),
                is_in_verdict: cause.is_some() || headline == Some(finding),
            }
        };
        headline.into_iter().chain(others).map(told).collect()
    }
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ToldRecovery {
    pub time: Timestamp,
    pub attempt: u32,
    pub trigger: String,
    pub cause: String,
    pub decision: String,
    pub node: Option<String>,
    pub counted: bool,
    pub seconds_to_next_step: Option<f64>,
    pub steps_lost: Option<u64>,
    pub message: String,
}

impl ToldRecovery {
    pub fn is_restart(&self) -> bool {
        self.decision.parse().is_ok_and(Decision::is_restart)
    }
}

impl From<&Recovery> for ToldRecovery {
    fn from(recovery: &Recovery) -> Self {
        let next_step = recovery.steps_lost.and(recovery.until);
        let sentences = [recovery.sentence()].into_iter().chain(recovery.outcome());
        Self {
            time: recovery.time,
            attempt: recovery.attempt,
            trigger: recovery.trigger.clone(),
            cause: recovery.cause.clone(),
            decision: recovery.decision.clone(),
            node: recovery.node.clone(),
            counted: recovery.counted,
            seconds_to_next_step: next_step.map(|time| time.duration_since(recovery.time).as_millis() as f64 / 1e3),
            steps_lost: recovery.steps_lost,
            message: Vec::from_iter(sentences.map(|it| capitalised(it.trim_end_matches('.')) + ".")).join(" "),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ToldProgress {
    pub step: u64,
    pub total_steps: Option<u64>,
    pub step_seconds: Option<f64>,
    pub loss: Option<f64>,
    /// Only of a job that is running.
    pub remaining_seconds: Option<f64>,
    #[serde(skip)]
    percentage: Option<u64>,
}

impl ToldProgress {
    pub fn of(record: &Record) -> Option<Self> {
        let progress = Some(record.training.as_ref()?.progress).filter(|progress| progress.step > 0)?;
        let is_moving = record.state == State::Running && record.culprit().is_none_or(|it| it.until.is_some());
        Some(Self {
            step: progress.step,
            total_steps: progress.total_steps,
            step_seconds: progress.step_seconds,
            loss: progress.loss,
            remaining_seconds: progress.remaining_seconds().filter(|_| is_moving),
            percentage: progress.percentage(),
        })
    }

    /// As in "step 30/100 (30%), loss 0.25, 35s left".
    pub fn brief(&self) -> String {
        let total = self.total_steps.zip(self.percentage).map(|(total, share)| format!("/{total} ({share}%)"));
        let parts = [
            Some(format!("step {}{}", self.step, total.unwrap_or_default())),
            self.loss.map(|loss| format!("loss {}", significant(loss))),
            self.remaining_seconds.map(|seconds| format!("{} left", duration(seconds))),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join(", ")
    }

    pub fn full(&self) -> String {
        self.brief() + &self.step_time().map(|time| format!("; {time} a step")).unwrap_or_default()
    }

    pub fn step_time(&self) -> Option<String> {
        let seconds = self.step_seconds?;
        Some(if seconds < 1.0 {
            format!("{} ms", significant(seconds * 1e3))
        } else {
            format!("{} s", significant(seconds))
        })
    }
}

/// How many steps went into the split. The step's number says that only of a job that has run once, from the start: a
/// framework counts on from its checkpoint, and plain PyTorch starts again at 0. Otherwise it is reckoned from their pace.
pub(super) fn steps_in(split: &Split, training: &Training) -> Option<u64> {
    let Training { run, progress, .. } = training;
    let is_offset = run.resumed && run.from_step == 0 && progress.total_steps.is_some();
    let own = Some(run.step.saturating_sub(run.from_step)).filter(|steps| *steps > 0 && !is_offset);
    // A running job's time goes on past its last stored step.
    let is_ahead = split.in_steps() > run.seconds.in_steps() + 0.5;
    let steps = match own {
        Some(own) if !is_ahead && !training.interrupted && training.kept.in_steps() == 0.0 => own,
        _ => {
            let pace = own.map(|own| run.seconds.in_steps() / own as f64).or(progress.step_seconds);
            (split.in_steps() / pace.filter(|seconds| *seconds > 0.0)?).round() as u64
        }
    };
    (steps > 0).then_some(steps)
}

/// To four significant digits.
pub(super) fn significant(value: f64) -> String {
    let rounded: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e6).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::from;

    #[test]
    fn the_steps_in_a_split_are_those_whose_time_it_holds() {
        let split = Split { compute: 50.0, ..Split::default() };
        let run = |step, from_step| json!({"step": step, "fromStep": from_step, "seconds": {"compute": 20}});
        let resumed = json!({"step": 1100, "resumed": true, "seconds": {"compute": 50}});
        let cases = [
            ("one run", json!({"run": {"step": 97, "seconds": {"compute": 52}}}), Some(97)),
            ("one that has gone on since", json!({"run": run(40, 0)}), Some(100)),
            ("no step", json!({"run": run(0, 0)}), None),
            ("plain PyTorch, restarted", json!({"run": run(40, 0), "interrupted": true}), Some(100)),
            ("a framework, restarted", json!({"run": run(100, 60), "interrupted": true}), Some(100)),
            ("a second script", json!({"run": run(40, 0), "kept": {"compute": 30}}), Some(100)),
            (
                "from another job's checkpoint",
                json!({"run": resumed, "progress": {"totalSteps": 1100, "stepSeconds": 0.5}}),
                Some(100),
            ),
        ];
        for (case, training, expected) in cases {
            assert_eq!(steps_in(&split, &from(training)), expected, "{case}");
        }
    }
}
