//! Whether one rank keeps the others waiting, or all of them wait for their data.
//!
//! In synchronous training every rank's step takes equally long. What differs is the part of it that a rank works.

use super::picture::{Rank, World};
use crate::api::{
    finding::{Finding, Kind},
    heartbeat::Pace,
    wording::short_duration,
};

const FEWEST_STEPS: u32 = 8;
/// A straggler works this much longer than its peers, and costs that share of each step.
const SLOWER: f32 = 0.10;
const COSTLY: f32 = 0.05;
/// Standard errors. Among 16,000 ranks, chance alone makes one four or five slower than the rest.
const SIGNIFICANT: f32 = 6.0;
const STARVED: f32 = 0.30;

/// Reads one part of a step.
type Part = fn(&Pace) -> f32;

/// Every rank with its pace, if all have one.
pub fn paces<'a>(world: &'a World<'a>) -> Option<Vec<(&'a Rank<'a>, Pace)>> {
    let usable = |pace: &Pace| pace.steps >= FEWEST_STEPS && pace.seconds > 0.0;
    let pace = |rank: &'a Rank| Some((rank, rank.report.pace.filter(|pace| usable(pace) && rank.report.is_alive())?));
    world.is_whole().then(|| world.ranks.iter().map(pace).collect())?
}

/// `known` is the rank that has been named already. It takes less to stay named, so that the finding does not flicker.
pub fn straggler(paces: &[(&Rank, Pace)], known: Option<u32>) -> Option<Finding> {
    let work = |pace: &Pace| pace.seconds - pace.collectives;
    let (slowest, own) = paces.iter().max_by(|(_, a), (_, b)| work(a).total_cmp(&work(b)))?;
    let peers: Vec<_> =
        paces.iter().filter(|(rank, _)| rank.report.rank != slowest.report.rank).map(|(_, pace)| pace).collect();
    let usual = |part: &dyn Fn(&Pace) -> f32| median(peers.iter().map(|pace| part(pace)).collect());
    let (usual_work, variance) = (usual(&work)?, |pace: &Pace| pace.spread.powi(2) / pace.steps as f32);
    let (excess, error) = (work(own) - usual_work, (variance(own) + usual(&variance)?).sqrt());
    let least = (SLOWER * usual_work).max(COSTLY * own.seconds).max(SIGNIFICANT * error);
    let is_waited_for = usual(&|pace| pace.collectives)? - own.collectives >= excess / 2.0;
    if excess < least * if known == Some(slowest.report.rank) { 0.5 } else { 1.0 } || !is_waited_for {
        return None;
    }
    let parts: [(&str, &str, Part); 3] = [
        ("waiting for data", "Look at that rank's data, and at its node's disk and network", |pace| pace.data),
        ("garbage collection", "Call gc.freeze(), or collect on all ranks at the same step", |pace| {
            pace.garbage_collection
        }),
        ("CPU throttling", "Raise the container's CPU limit", |pace| pace.throttled),
    ];
    let mut reasons =
        parts.iter().filter(|(.., part)| usual(part).is_some_and(|usual| part(own) - usual >= excess / 2.0));
    let (why, fix) = reasons.next().map_or(("compute", None), |(why, fix, _)| (why, Some(fix.to_string())));
    let detail = format!(
        "rank {} keeps the others waiting: it works {} a step, against their {}, and the difference is {why}",
        slowest.report.rank,
        short_duration(work(own).into()),
        short_duration(usual_work.into())
    );
    Some(Finding { percent: percent(excess / own.seconds), fix, ..slowest.finding(&Kind::Straggler, detail) })
}

pub fn slow_data(paces: &[(&Rank, Pace)], is_known: bool) -> Option<Finding> {
    let share = paces.iter().map(|(_, pace)| pace.data / pace.seconds).reduce(f32::min)?;
    (share >= STARVED * if is_known { 0.75 } else { 1.0 }).then(|| Finding {
        kind: Kind::SlowData.to_string(),
        detail: format!("every rank waits for its DataLoader for {}% of each step", percent(share)),
        fix: Some("Give the DataLoader more workers and the pod more CPUs, or read from faster storage".into()),
        percent: percent(share),
        ..Finding::default()
    })
}

fn median(mut values: Vec<f32>) -> Option<f32> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f32::total_cmp).1)
}

fn percent(share: f32) -> u32 {
    (100.0 * share).round().clamp(0.0, 100.0) as u32
}
