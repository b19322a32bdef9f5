//! Groups the ranks by what they do, so that each distinct stack is shown once.

use std::collections::HashMap;

use super::{picture::Rank, waits};
use crate::api::{
    heartbeat::{Phase, ProcessState, RankReport},
    redact,
    stack::{Frame, Stack},
};

const MAX_FRAMES: usize = 20;
const MAX_NAME: usize = 100;
const MAX_RANGES: usize = 12;

/// At most `most` of them. The rarest come first, since the odd one out is the likeliest cause.
pub fn grouped(ranks: &[Rank], most: usize) -> Vec<Stack> {
    let mut groups: HashMap<_, Vec<u32>> = HashMap::new();
    for Rank { report, .. } in ranks {
        groups
            .entry((waits::waits(report), doing(report), &report.stack, &report.loader_stack))
            .or_default()
            .push(report.rank);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|((waits, ..), ranks)| (*waits, ranks.len(), ranks[0]));
    if groups.len() > most {
        // What most ranks do is worth a place too.
        groups.drain(most.saturating_sub(1)..groups.len() - 1);
    }
    let stack = |((_, doing, frames, loader), ranks): ((_, _, &Vec<Frame>, &Vec<Frame>), Vec<u32>)| Stack {
        ranks: ranges(&ranks),
        count: ranks.len() as u32,
        doing,
        frames: shortened(frames),
        loader_frames: shortened(loader),
    };
    groups.into_iter().map(stack).collect()
}

/// What a rank does, beyond what its stack shows.
fn doing(report: &RankReport) -> String {
    match (report.state, report.phase) {
        (ProcessState::Stopped, _) => "is stopped".into(),
        (ProcessState::Exiting, _) => "is exiting".into(),
        (ProcessState::Exited, _) => "has exited".into(),
        _ if report.unanswered => "has not answered in time".into(),
        _ if waits::waits(report) => format!("waits {}", wait(report)),
        (ProcessState::HoldsGil, _) => "holds the GIL".into(),
        (_, Phase::Data) => "waits for its DataLoader".into(),
        (_, Phase::Saving) => "saves a checkpoint".into(),
        (_, Phase::Loading) => "loads a checkpoint".into(),
        (_, Phase::Compiling) => "compiles".into(),
        (_, Phase::Starting | Phase::Joining | Phase::Training) => String::new(),
    }
}

/// As in "in all_reduce 2020".
pub fn wait(report: &RankReport) -> String {
    match waits::pending(report).next() {
        Some((_, collective)) if collective.operation.is_empty() => format!("in collective {}", collective.number),
        Some((_, collective)) => format!("in {} {}", name(&collective.operation), collective.number),
        None if report.phase == Phase::Joining => "in init_process_group".into(),
        None => "in a call of torch.distributed".into(),
    }
}

/// The innermost frame of the user's own code: in the DataLoader's worker, if the rank waits for one.
pub fn own_frame(report: &RankReport) -> Option<Frame> {
    let frames = report.loader_stack.iter().chain(&report.stack);
    frames.filter(|_| report.is_alive() && report.state != ProcessState::Stopped).find(|frame| frame.own).map(cleaned)
}

/// As in 0-4,6. `ranks` is in order.
pub fn ranges(ranks: &[u32]) -> String {
    let runs = ranks.chunk_by(|a, b| a.checked_add(1) == Some(*b));
    let mut runs: Vec<_> = runs
        .take(MAX_RANGES + 1)
        .map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        })
        .collect();
    runs.iter_mut().skip(MAX_RANGES).for_each(|more| *more = "…".into());
    runs.join(",")
}

/// Keeps the innermost few frames, and after those the user's own.
fn shortened(frames: &[Frame]) -> Vec<Frame> {
    let is_kept = |(at, frame): &(usize, &Frame)| frames.len() <= MAX_FRAMES || *at < MAX_FRAMES / 2 || frame.own;
    frames.iter().enumerate().filter(is_kept).take(MAX_FRAMES).map(|(_, frame)| cleaned(frame)).collect()
}

fn cleaned(frame: &Frame) -> Frame {
    Frame { file: name(&frame.file), function: name(&frame.function), ..*frame }
}

pub fn name(text: &str) -> String {
    redact::line(text, MAX_NAME)
}
