//! Whether the ranks of a world have stopped moving, and who is holding up the others.

use std::collections::HashMap;

use jiff::Timestamp;

use super::{
    picture::{Rank, World, before},
    stacks::{self, own_frame},
    waits::{self, Verdict},
};
use crate::api::{
    finding::{Finding, Kind},
    heartbeat::{Collective, Phase, ProcessState, RankReport},
    stack::Frame,
    training::Pause,
    watchdog::Watchdog,
    wording::counted,
};

const PATIENCE: f32 = 10.0;
const PATIENCE_IN_SLOW_STEPS: f32 = 10.0;
/// A save, a load or a compile may take a long time, but a dead file server must not hold the GPUs for ever.
const BUSY_PATIENCE: f32 = 1800.0;
/// How much longer we wait for stacks that have been asked for.
const DETAIL_PATIENCE: f32 = 10.0;
const MAX_STACKS: usize = 4;

/// `None` while the world moves, or if we have not heard enough to say.
pub fn of(world: &World, watchdog: &Watchdog, pauses: &[Pause]) -> Option<Finding> {
    let launchers =
        || world.rankless.iter().filter_map(|(_, heard)| Some((heard.at, heard.heartbeat.rendezvous_seconds?)));
    let idle = world.alive().map(|rank| (rank.at, rank.report.idle_seconds)).chain(launchers());
    let seconds = idle.clone().map(|(_, seconds)| seconds).reduce(f32::min)?;
    let has_stepped = |rank: &Rank| rank.report.first_step_age_seconds.is_some();
    let has_begun = world.alive().any(has_stepped);
    let patience = patience(world, watchdog, has_begun);
    let is_detailed = world.alive().all(|rank| rank.detailed);
    if seconds < patience + if is_detailed { 0.0 } else { DETAIL_PATIENCE } {
        return None;
    }
    let is_joining = launchers().next().is_some() || world.alive().any(|rank| rank.report.phase == Phase::Joining);
    let finding = match waits::verdict(world) {
        _ if !world.is_whole() && is_joining && !has_begun => not_joined(world)?,
        // A rank that we cannot hear may be saving a checkpoint.
        _ if !world.is_whole() => return None,
        // Nothing says that such a program is one that takes steps.
        Verdict::NoneWaits if !has_begun && world.alive().all(|rank| rank.report.phase != Phase::Data) => return None,
        _ if !is_detailed => {
            unnamed(Kind::NoProgress, "no rank has ended a step, and not all have sent their stacks".into())
        }
        Verdict::Awaited(culprits) => awaited(world, &culprits),
        Verdict::Mismatch(sides) => mismatch(&sides),
        Verdict::AllWait => all_wait(world),
        Verdict::NoneWaits => none_waits(world),
    };
    let pause = pauses.iter().find(|pause| Some(&pause.location) == finding.location.as_ref());
    if pause.is_some_and(|pause| seconds < 2.0 * pause.seconds as f32) {
        return None;
    }
    Some(Finding {
        since: idle.map(|(at, seconds)| before(at, seconds.into())).max().unwrap_or(Timestamp::UNIX_EPOCH),
        step: world.alive().map(|rank| rank.report.step).min().filter(|_| world.alive().all(has_stepped)),
        stacks: if is_detailed { stacks::grouped(&world.ranks, MAX_STACKS) } else { Vec::new() },
        ..finding
    })
}

fn patience(world: &World, watchdog: &Watchdog, has_begun: bool) -> f32 {
    let reports = || world.alive().map(|rank| rank.report);
    let is_busy = |report: &RankReport| {
        report.state != ProcessState::Stopped
            && matches!(report.phase, Phase::Saving | Phase::Loading | Phase::Compiling)
    };
    let slow_steps = PATIENCE_IN_SLOW_STEPS * reports().map(|report| report.slow_step_seconds).fold(0.0, f32::max);
    // An interpreter that is shutting down takes no steps, and PyTorch can take its time over that.
    let is_exiting = reports().all(|report| report.state == ProcessState::Exiting);
    let usual = if has_begun && !is_exiting { PATIENCE.max(slow_steps) } else { watchdog.startup_allowance() as f32 };
    if reports().any(is_busy) { usual.max(BUSY_PATIENCE) } else { usual }
}

fn awaited(world: &World, culprits: &[&Rank]) -> Finding {
    let waiting: Vec<_> = world.alive().filter(|rank| waits::waits(rank.report)).collect();
    let everyone_else = waiting.len() + culprits.len() == world.ranks.len();
    let who = match waiting[..] {
        [only] => format!("Rank {} waits", only.report.rank),
        _ if everyone_else => format!("The other {} ranks wait", waiting.len()),
        _ => format!("{} other ranks wait", waiting.len()),
    };
    let whom = if culprits.len() == 1 { "it" } else { "them" };
    let others = format!("{who} for {whom} {}", commonest_wait(&waiting));
    match culprits {
        [culprit] => {
            named(culprit, format!("rank {} {}. {others}", culprit.report.rank, plight(culprit.report, false)))
        }
        _ => several(culprits, &format!(". {others}")),
    }
}

fn none_waits(world: &World) -> Finding {
    let alive: Vec<_> = world.alive().collect();
    let stopped: Vec<_> = alive.iter().copied().filter(|rank| rank.report.state == ProcessState::Stopped).collect();
    match (&alive[..], &stopped[..]) {
        ([only], _) | (_, [only]) => named(only, format!("rank {} {}", only.report.rank, plight(only.report, false))),
        _ => several(&alive, ". No rank is seen to wait for another"),
    }
}

/// Ranks among which the evidence does not single one out.
fn several(ranks: &[&Rank], then: &str) -> Finding {
    let places = by_commonest(ranks, |report| plight(report, true));
    let tell =
        |(_, ranks): &(String, Vec<&Rank>)| format!("{} {}", list(ranks), plight(ranks[0].report, ranks.len() > 1));
    let told: Vec<_> = places.iter().take(3).map(tell).collect();
    let more = if places.len() > told.len() { "; others are elsewhere" } else { "" };
    let location = own_frame(places[0].1[0].report).map(|frame| frame.location());
    Finding { location, ..unnamed(Kind::NoProgress, format!("{}{more}{then}", told.join("; "))) }
}

fn all_wait(world: &World) -> Finding {
    let ranks: Vec<_> = world.alive().collect();
    let meetings = by_commonest(&ranks, |report| {
        format!("{:?}", waits::pending(report).map(|(group, it)| (group, it.number)).next())
    });
    let (count, wait) = (ranks.len(), commonest_wait(&ranks));
    let is_one_collective = meetings.len() == 1 && waits::pending(ranks[0].report).next().is_some();
    let detail = match is_one_collective {
        true => {
            format!("all {count} ranks wait {wait}. None is missing from it, so look at the network and the devices")
        }
        false => format!("all {count} ranks wait for one another, {wait}"),
    };
    Finding {
        location: own_frame(meetings[0].1[0].report).map(|frame| frame.location()),
        ..unnamed(Kind::NoProgress, detail)
    }
}

fn mismatch(sides: &[(&Collective, Vec<&Rank>)]) -> Finding {
    let same_operation = sides.windows(2).all(|pair| pair[0].0.operation == pair[1].0.operation);
    let tell = |(collective, ranks): &(&Collective, Vec<&Rank>)| {
        let arguments =
            if same_operation { format!(" of {}", stacks::name(&collective.arguments)) } else { String::new() };
        let (verb, operation) = (if ranks.len() == 1 { "is" } else { "are" }, stacks::name(&collective.operation));
        format!("{} {verb} in {operation}{arguments}{}", list(ranks), at(own_frame(ranks[0].report).as_ref()))
    };
    let told: Vec<_> = sides.iter().take(3).map(tell).collect();
    let detail = format!("the ranks disagree on collective {}: {}", sides[0].0.number, told.join(", but "));
    let finding = match sides {
        // One against many.
        [(_, odd), (_, rest)] if odd.len() == 1 && rest.len() > 1 => named(odd[0], detail),
        _ => unnamed(Kind::CollectiveMismatch, detail),
    };
    let fix = Some("Every rank of a group must make the same collective calls, in the same order".into());
    Finding { kind: Kind::CollectiveMismatch.to_string(), fix, ..finding }
}

/// Some wait to begin, and not every rank exists. That rests on their reports, and not on anyone's silence.
fn not_joined(world: &World) -> Option<Finding> {
    // A pod that has not started is stuck in a way of its own.
    world.silent.iter().all(|pod| pod.started().is_some()).then_some(())?;
    let late: Vec<_> =
        world.rankless.iter().filter(|(_, heard)| heard.heartbeat.rendezvous_seconds.is_none()).collect();
    Some(match (&late[..], &world.silent[..]) {
        ([(pod, _)], []) => Finding {
            pod: Some(pod.name.clone()),
            node: pod.node.clone(),
            slot: pod.slot(),
            ..unnamed(
                Kind::NoProgress,
                format!("pod {} has not joined. The others wait for it to start its ranks", pod.name),
            )
        },
        ([], []) => unnamed(
            Kind::NoProgress,
            "every pod waits for the others to join. Check that they can reach each other".into(),
        ),
        _ => {
            let mut missing = late.iter().map(|(pod, _)| pod).chain(&world.silent).map(|pod| pod.name.as_str());
            let (first, more) = (missing.next()?, missing.count() as u64);
            let more = if more == 0 { String::new() } else { format!(" and {}", counted(more, "other pod")) };
            unnamed(
                Kind::NoProgress,
                format!("not every rank has joined. No rank has been heard of from pod {first}{more}"),
            )
        }
    })
}

/// As in "is in load_batch, at data.py:88".
fn plight(report: &RankReport, plural: bool) -> String {
    let [is, has, holds, waits] =
        if plural { ["are", "have", "hold", "wait"] } else { ["is", "has", "holds", "waits"] };
    let frame = own_frame(report);
    let place = frame.as_ref().map(|frame| format!("in {}{}", frame.function, at(Some(frame))));
    let place = place.unwrap_or("outside the program's own code".into());
    match (report.state, report.phase) {
        (ProcessState::Stopped, _) => format!("{is} stopped, by a signal or a debugger"),
        (ProcessState::Exiting, _) => format!("{is} exiting"),
        (ProcessState::Exited, _) => format!("{has} exited"),
        (ProcessState::HoldsGil, _) => format!("{holds} the GIL {place}"),
        (_, Phase::Starting) if report.world_size > 1 => format!("{has} not joined, and {is} {place}"),
        (_, Phase::Data) if report.loader_stack.iter().any(|frame| frame.own) => {
            format!("{waits} for a DataLoader worker that is {place}")
        }
        _ => format!("{is} {place}"),
    }
}

fn commonest_wait(ranks: &[&Rank]) -> String {
    let waits = by_commonest(ranks, |report| format!("{}{}", stacks::wait(report), at(own_frame(report).as_ref())));
    let elsewhere = ranks.len() - waits[0].1.len();
    format!(
        "{}{}",
        waits[0].0,
        if elsewhere == 0 { String::new() } else { format!(" ({elsewhere} of them elsewhere)") }
    )
}

/// Groups them by a description, the largest group first.
fn by_commonest<'a>(
    ranks: &[&'a Rank<'a>],
    describe: impl Fn(&RankReport) -> String,
) -> Vec<(String, Vec<&'a Rank<'a>>)> {
    let mut groups: HashMap<String, Vec<&Rank>> = HashMap::new();
    ranks.iter().for_each(|rank| groups.entry(describe(rank.report)).or_default().push(rank));
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, ranks)| (std::cmp::Reverse(ranks.len()), ranks[0].report.rank));
    groups
}

fn list(ranks: &[&Rank]) -> String {
    let numbers: Vec<_> = ranks.iter().map(|rank| rank.report.rank).collect();
    format!("rank{} {}", if ranks.len() == 1 { "" } else { "s" }, stacks::ranges(&numbers))
}

fn at(frame: Option<&Frame>) -> String {
    frame.map(|frame| format!(", at {}", frame.location())).unwrap_or_default()
}

fn named(culprit: &Rank, detail: String) -> Finding {
    Finding {
        location: own_frame(culprit.report).map(|frame| frame.location()),
        ..culprit.finding(&Kind::NoProgress, detail)
    }
}

fn unnamed(kind: Kind, detail: String) -> Finding {
    Finding { kind: kind.to_string(), detail, ..Finding::default() }
}
