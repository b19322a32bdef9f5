//! Pods, last words and heartbeats, for the tables of examples here and in `lifecycle`.
//!
//! Pod N is on node gpu-N and has run since second 3. Its ranks began at second 4, and took their first step at second 6.

use std::sync::Arc;

use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::{
    api::{
        heartbeat::{Collective, Group, Heartbeat, Pace, Phase, RankReport},
        record::{Record, RunPeriod},
        stack::Frame,
        watching::Watching,
    },
    observed::{
        heartbeat::Heard,
        pod::{Disruption, SeenPod},
    },
    testing::{at, pod},
};

pub fn open_record() -> Record {
    Record {
        stints: vec![RunPeriod { index: 0, attempt: 0, from: at(0), until: None, end: None }],
        ..Record::default()
    }
}

pub fn with_status(rank: u32, status: Value) -> SeenPod {
    SeenPod {
        job_uid: "mnist-node-0".into(),
        watching: Some(Watching::On),
        grace_seconds: 30,
        ..pod(rank, Some(2), status)
    }
}

pub fn live(rank: u32) -> SeenPod {
    with_status(rank, json!({"state": {"running": {"startedAt": at(3)}}}))
}

/// A container's state once it has ended.
pub fn exit(started: i64, finished: i64, code: i32, message: &str) -> Value {
    json!({"terminated": {"startedAt": at(started), "finishedAt": at(finished), "exitCode": code, "message": message}})
}

pub fn exited(rank: u32, finished: i64, code: i32, message: &str) -> SeenPod {
    with_status(rank, json!({"state": exit(3, finished, code, message)}))
}

/// Its container has ended like that, and has run again since `started`.
pub fn restarted(rank: u32, last: Value, started: i64) -> SeenPod {
    with_status(rank, json!({"restartCount": 1, "lastState": last, "state": {"running": {"startedAt": at(started)}}}))
}

pub fn struck(pod: SeenPod, seconds: i64, reason: &str, message: &str) -> SeenPod {
    SeenPod {
        disruption: Some(Disruption { reason: reason.into(), time: Some(at(seconds)), message: message.into() }),
        ..pod
    }
}

pub fn lost(rank: u32, seconds: i64) -> SeenPod {
    SeenPod { node_lost: Some(at(seconds)), ..live(rank) }
}

/// A death in a world of two.
pub fn raised(rank: u32, seconds: i64, message: &str, step: u64) -> Value {
    json!({"rank": rank, "worldSize": 2, "time": at(seconds), "exception": "ValueError", "message": message, "location": "train.py:42", "step": step})
}

pub fn lost_peer(rank: u32, seconds: i64) -> Value {
    json!({"rank": rank, "worldSize": 2, "time": at(seconds), "exception": "RuntimeError", "lostPeer": true, "location": "train.py:61"})
}

pub fn last_words(death: Value) -> String {
    format!("traintrace/1 {}\nTraceback", json!({"deaths": [death]}))
}

/// It ends a second after its rank's death.
pub fn died(rank: u32, death: Value) -> SeenPod {
    let time: jiff::Timestamp = death["time"].as_str().unwrap().parse().unwrap();
    exited(rank, time.duration_since(at(0)).as_secs() + 1, 1, &last_words(death))
}

/// A rank that takes ten steps a second, at that second.
pub fn moving(rank: u32, world_size: u32, seconds: i64) -> RankReport {
    RankReport {
        rank,
        world_size,
        run: 1,
        phase: Phase::Training,
        age_seconds: (seconds - 4) as f64,
        first_step_age_seconds: Some(2.0),
        step: 10 * (seconds - 6) as u64,
        slow_step_seconds: 0.1,
        pace: Some(Pace { steps: 200, seconds: 0.1, data: 0.005, collectives: 0.01, spread: 0.005, ..Pace::default() }),
        ..RankReport::default()
    }
}

/// One that has stood still at data.py:88 since second 20, without issuing collective 7.
pub fn stuck(rank: u32, world_size: u32, seconds: i64) -> RankReport {
    RankReport {
        idle_seconds: (seconds - 20) as f32,
        step: 140,
        stack: vec![own("data.py", 88, "load_batch")],
        groups: vec![Group { name: "all".into(), size: world_size, issued: 6, pending: None }],
        ..moving(rank, world_size, seconds)
    }
}

/// One that waits in that collective.
pub fn waiting(rank: u32, world_size: u32, seconds: i64) -> RankReport {
    RankReport {
        stack: vec![own("train.py", 61, "main")],
        groups: vec![inside("all", "all_reduce")],
        ..stuck(rank, world_size, seconds)
    }
}

pub fn inside(group: &str, operation: &str) -> Group {
    let pending = Some(Collective { number: 7, operation: operation.into(), arguments: String::new() });
    Group { name: group.into(), size: 2, issued: 7, pending }
}

fn own(file: &str, line: u32, function: &str) -> Frame {
    Frame { file: file.into(), line, function: function.into(), own: true }
}

pub fn heard(pod: u32, ranks: Vec<RankReport>, seconds: i64) -> Heard {
    let heartbeat = Heartbeat {
        pod: format!("pod-{pod}"),
        container: "node".into(),
        detailed: true,
        ranks,
        ..Heartbeat::default()
    };
    Heard { heartbeat, at: at(seconds), expires: at(seconds) + SignedDuration::from_secs(6) }
}

/// One heartbeat for each, from the pod of its own number.
pub fn one_a_pod(ranks: Vec<RankReport>, seconds: i64) -> Vec<Arc<Heard>> {
    ranks.into_iter().map(|report| Arc::new(heard(report.rank, vec![report], seconds))).collect()
}
