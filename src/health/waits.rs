//! Who waits for whom, across all of a job's process groups.

use std::collections::HashMap;

use super::picture::{Rank, World};
use crate::api::heartbeat::{Collective, Phase, ProcessState, RankReport};

/// A collective, and the ranks that are in it.
pub type Side<'a> = (&'a Collective, Vec<&'a Rank<'a>>);

pub enum Verdict<'a> {
    /// These wait for nobody, and others wait for them.
    Awaited(Vec<&'a Rank<'a>>),
    /// Members of one group are in different collectives at one number. The larger side comes last.
    Mismatch(Vec<Side<'a>>),
    /// Every rank waits: in one collective, or in a circle.
    AllWait,
    NoneWaits,
}

pub fn verdict<'a>(world: &'a World<'a>) -> Verdict<'a> {
    if let Some(sides) = mismatch(world) {
        return Verdict::Mismatch(sides);
    }
    let (waiting, others): (Vec<&Rank>, Vec<&Rank>) = world.alive().partition(|rank| waits(rank.report));
    if waiting.is_empty() {
        return Verdict::NoneWaits;
    }
    // The highest number that is waited for in each group.
    let mut awaited: HashMap<&str, u64> = HashMap::new();
    for (group, collective) in waiting.iter().flat_map(|rank| pending(rank.report)) {
        let number = awaited.entry(group).or_default();
        *number = collective.number.max(*number);
    }
    // A receive or a rendezvous does not say for whom it waits.
    let is_anyone_awaited = waiting.iter().any(|rank| pending(rank.report).next().is_none());
    let is_awaited = |rank: &&Rank| {
        let mut groups = rank.report.groups.iter();
        is_anyone_awaited
            || rank.report.state != ProcessState::Running
            || rank.report.groups.is_empty()
            || groups.any(|group| awaited.get(group.name.as_str()).is_some_and(|number| group.issued < *number))
    };
    let culprits: Vec<_> = others.into_iter().filter(is_awaited).collect();
    let exited: Vec<_> = world.ranks.iter().filter(|rank| !rank.report.is_alive()).collect();
    [culprits, exited].into_iter().find(|ranks| !ranks.is_empty()).map_or(Verdict::AllWait, Verdict::Awaited)
}

/// Whether it is held up by other ranks. What a stopped process was doing makes no difference.
pub fn waits(report: &RankReport) -> bool {
    match report.state {
        ProcessState::Running => {
            report.phase == Phase::Joining || report.communicating || pending(report).next().is_some()
        }
        ProcessState::HoldsGil => report.communicating,
        ProcessState::Stopped | ProcessState::Exiting | ProcessState::Exited => false,
    }
}

/// Each group's name, and the collective that the rank is in there.
pub fn pending(report: &RankReport) -> impl Iterator<Item = (&str, &Collective)> {
    let groups = report.groups.iter().filter(|_| report.state == ProcessState::Running);
    groups.filter_map(|group| Some((group.name.as_str(), group.pending.as_ref()?)))
}

fn mismatch<'a>(world: &'a World<'a>) -> Option<Vec<Side<'a>>> {
    let mut meetings: HashMap<_, HashMap<_, Side>> = HashMap::new();
    for rank in &world.ranks {
        for (group, collective) in pending(rank.report).filter(|(_, collective)| !collective.operation.is_empty()) {
            let sides = meetings.entry((group, collective.number)).or_default();
            sides
                .entry((&collective.operation, &collective.arguments))
                .or_insert((collective, Vec::new()))
                .1
                .push(rank);
        }
    }
    let (_, sides) = meetings.into_iter().filter(|(_, sides)| sides.len() > 1).min_by_key(|(meeting, _)| *meeting)?;
    let mut sides: Vec<_> = sides.into_values().collect();
    sides.sort_by_key(|(_, ranks)| (ranks.len(), ranks.first().map(|rank| rank.report.rank)));
    Some(sides)
}
