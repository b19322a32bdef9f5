//! What to ask of a reporter next. It takes only that reporter's heartbeat and what is stored, so it is cheap.

use crate::{
    api::{
        heartbeat::{Heartbeat, Order, ProgramState, RankReport, Reply},
        keys,
        record::Record,
        seen_train_job::SeenTrainJob,
    },
    observed::pod::SeenPod,
};

/// Well before a gap becomes a finding, so that the stacks are here by then.
const SUSPICIOUS_SECONDS: f32 = 4.0;
const SUSPICIOUS_SLOW_STEPS: f32 = 4.0;
const WAITING_SECONDS: f32 = 2.0;
/// The plugin's requests are much shorter.
pub const MAX_REQUEST: usize = 128;

/// `interval_seconds` is what the operator's load allows.
pub fn to(
    heartbeat: &Heartbeat,
    pod: &SeenPod,
    job: &SeenTrainJob,
    record: Option<&Record>,
    interval_seconds: f32,
) -> Reply {
    let request = stacks_request(job, record).cloned();
    let detail = request.is_some() || heartbeat.ranks.iter().any(is_suspicious);
    // One that waits for an order would otherwise take a long interval for our silence, and go ahead by itself.
    let is_waiting = heartbeat.program.is_some_and(|program| program.state != ProgramState::Running);
    let interval_seconds = if is_waiting { interval_seconds.min(WAITING_SECONDS) } else { interval_seconds };
    Reply { interval_seconds, detail, request, order: heartbeat.program.and_then(|_| order(pod, job, record)) }
}

/// The value of traintrace.dev/stacks, unless it has been answered.
pub fn stacks_request<'a>(job: &'a SeenTrainJob, record: Option<&Record>) -> Option<&'a String> {
    let answered = record.and_then(|record| record.stacks.as_ref()).map(|dump| &dump.request);
    job.annotations.get(keys::STACKS).filter(|request| request.len() <= MAX_REQUEST && Some(*request) != answered)
}

/// `None` tells a reporter that holds its container open to let go.
fn order(pod: &SeenPod, job: &SeenTrainJob, record: Option<&Record>) -> Option<Order> {
    match record {
        Some(record) if !record.is_current_pod(pod, job) || record.given_up.contains(&pod.uid) => None,
        Some(Record { in_place: Some(restart), .. }) => {
            Some(Order { round: restart.round, start: restart.started.is_some() })
        }
        Some(_) | None => Some(Order { round: 0, start: true }),
    }
}

/// Whether the job should be assessed now, and not at its next routine turn.
pub fn is_news(heartbeat: &Heartbeat, previous: Option<&Heartbeat>) -> bool {
    let gist = |it: &Heartbeat| (it.restarts, it.program, it.detailed, it.deaths.len());
    heartbeat.detailed || previous.is_none_or(|previous| gist(previous) != gist(heartbeat))
}

fn is_suspicious(rank: &RankReport) -> bool {
    rank.is_alive() && rank.idle_seconds >= SUSPICIOUS_SECONDS.max(SUSPICIOUS_SLOW_STEPS * rank.slow_step_seconds)
}
