//! Reads a heartbeat, which is a tenant's text. What comes out is within the bounds below, and the rest of the crate relies on that.

use serde::Deserialize;

use crate::api::{
    death::Death,
    heartbeat::{Group, Heartbeat, Pace, RankReport, VERSION},
    redact,
    stack::Frame,
    training::Split,
};

pub const MAX_BYTES: usize = 256 << 10;
/// An empty object takes three bytes to send and hundreds to hold, so they are counted before any is read.
const MAX_OBJECTS: usize = 16 << 10;
const MAX_RANKS: usize = 64;
const MAX_FRAMES: usize = 48;
const MAX_GROUPS: usize = 64;
const MAX_DEATHS: usize = 8;
/// In bytes.
const MAX_NAME: usize = 256;
const MAX_MESSAGE: usize = 2 << 10;
const MAX_TRACEBACK: usize = 4 << 10;
const MAX_WORLD_SIZE: u32 = 1 << 20;
/// Steps and collectives. Thousands of these can be added up in an `i64`.
const MAX_COUNT: u64 = 1 << 48;
/// About thirty years.
const MAX_SECONDS: f64 = 1e9;
/// A difference of two clock readings can round to just below zero.
const ROUNDING: f64 = 1e-3;
/// The year 2200.
const LATEST_SECOND: i64 = 7_258_118_400;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("a heartbeat may be at most 256 KiB, with at most {MAX_RANKS} ranks")]
    TooLarge,
    #[error("it is of version {0}, and this operator reads version {VERSION}; upgrade the operator")]
    NewerVersion(u32),
    #[error("it is not a heartbeat: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("its {0} is out of range")]
    OutOfRange(&'static str),
}

/// Long lists and texts are cut, and control characters dropped. A number that cannot be true refuses the whole report.
pub fn parse(body: &[u8]) -> Result<Heartbeat, Error> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    if body.len() > MAX_BYTES || body.iter().filter(|byte| matches!(byte, b'{' | b'[')).count() > MAX_OBJECTS {
        return Err(Error::TooLarge);
    }
    let parsed = serde_json::from_slice::<Heartbeat>(body);
    // A later version may have any shape.
    let version = match &parsed {
        Ok(heartbeat) => heartbeat.version,
        Err(_) => serde_json::from_slice(body).map_or(VERSION, |it: Versioned| it.version),
    };
    if version > VERSION {
        return Err(Error::NewerVersion(version));
    }
    let mut heartbeat = parsed?;
    bound(&mut heartbeat)?;
    Ok(heartbeat)
}

fn bound(heartbeat: &mut Heartbeat) -> Result<(), Error> {
    within("version", heartbeat.version == VERSION)?;
    if heartbeat.ranks.len() > MAX_RANKS {
        return Err(Error::TooLarge);
    }
    [&mut heartbeat.pod, &mut heartbeat.container].into_iter().chain(&mut heartbeat.request).for_each(name);
    text(&mut heartbeat.traceback, MAX_TRACEBACK, '\n');
    short_seconds("rendezvousSeconds", &mut heartbeat.rendezvous_seconds)?;
    within("restarts", heartbeat.restarts <= MAX_WORLD_SIZE)?;
    within("program", heartbeat.program.and_then(|program| program.round).unwrap_or(0) <= i32::MAX as u32)?;
    cut(&mut heartbeat.deaths, MAX_DEATHS).try_for_each(death)?;
    cut(&mut heartbeat.ranks, MAX_RANKS).try_for_each(rank)
}

impl RankReport {
    /// Whether its numbers are within a heartbeat's bounds. One in a termination message has not been through `parse`.
    pub(crate) fn is_plausible(&self) -> bool {
        rank(&mut self.clone()).is_ok()
    }
}

fn rank(rank: &mut RankReport) -> Result<(), Error> {
    within("rank", rank.rank < MAX_WORLD_SIZE)?;
    within("worldSize", rank.world_size <= MAX_WORLD_SIZE)?;
    counts("step", [Some(rank.step), rank.non_finite_step, rank.checkpoint.map(|saved| saved.step)])?;
    counts("totalSteps", [rank.total_steps])?;
    span(&mut rank.span);
    let saved = rank.checkpoint.as_mut().map(|saved| &mut saved.age_seconds);
    seconds("ageSeconds", [&mut rank.age_seconds].into_iter().chain(&mut rank.first_step_age_seconds).chain(saved))?;
    short_seconds("idleSeconds", [&mut rank.idle_seconds])?;
    short_seconds("slowStepSeconds", [&mut rank.slow_step_seconds])?;
    if let Some(Pace { steps: _, seconds, data, collectives, garbage_collection, throttled, spread }) = &mut rank.pace {
        short_seconds("pace", [seconds, data, collectives, garbage_collection, throttled, spread])?;
    }
    let Split { startup, compile, data, compute, collectives, checkpoint, stalled, other } = &mut rank.seconds;
    seconds("seconds", [startup, compile, data, compute, collectives, checkpoint, stalled, other])?;
    cut(&mut rank.stack, MAX_FRAMES).chain(cut(&mut rank.loader_stack, MAX_FRAMES)).try_for_each(frame)?;
    cut(&mut rank.groups, MAX_GROUPS).try_for_each(group)
}

fn frame(Frame { file, line, function, own: _ }: &mut Frame) -> Result<(), Error> {
    [file, function].into_iter().for_each(name);
    within("line", *line <= i32::MAX as u32)
}

fn group(group: &mut Group) -> Result<(), Error> {
    name(&mut group.name);
    group.pending.iter_mut().flat_map(|it| [&mut it.operation, &mut it.arguments]).for_each(name);
    within("group size", group.size <= MAX_WORLD_SIZE)?;
    counts("collective number", [Some(group.issued), group.pending.as_ref().map(|pending| pending.number)])
}

fn death(death: &mut Death) -> Result<(), Error> {
    [&mut death.exception, &mut death.signal, &mut death.location].into_iter().flatten().for_each(name);
    text(&mut death.message, MAX_MESSAGE, ' ');
    span(&mut death.span);
    // A node whose clock is wrong still has something to tell.
    death.time.take_if(|time| !(0..LATEST_SECOND).contains(&time.as_second()));
    within("rank", death.rank.unwrap_or(0) < MAX_WORLD_SIZE && death.others < MAX_WORLD_SIZE)?;
    within("worldSize", death.world_size.unwrap_or(0) <= MAX_WORLD_SIZE)?;
    counts("step", [death.step])
}

fn within(field: &'static str, is_within: bool) -> Result<(), Error> {
    is_within.then_some(()).ok_or(Error::OutOfRange(field))
}

fn counts<const N: usize>(field: &'static str, values: [Option<u64>; N]) -> Result<(), Error> {
    within(field, values.into_iter().flatten().all(|count| count <= MAX_COUNT))
}

fn seconds<'a>(field: &'static str, values: impl IntoIterator<Item = &'a mut f64>) -> Result<(), Error> {
    values.into_iter().try_for_each(|value| {
        within(field, (-ROUNDING..=MAX_SECONDS).contains(value))?;
        *value = value.max(0.0);
        Ok(())
    })
}

fn short_seconds<'a>(field: &'static str, values: impl IntoIterator<Item = &'a mut f32>) -> Result<(), Error> {
    values.into_iter().try_for_each(|value| {
        seconds(field, [&mut f64::from(*value)])?;
        *value = value.max(0.0);
        Ok(())
    })
}

/// It is held for a while, so it gives back its spare room too.
fn cut<T>(list: &mut Vec<T>, most: usize) -> impl Iterator<Item = &mut T> {
    list.truncate(most);
    list.shrink_to_fit();
    list.iter_mut()
}

fn span(id: &mut Option<String>) {
    id.take_if(|id| id.len() != 16 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()));
}

fn name(name: &mut String) {
    text(name, MAX_NAME, ' ');
}

fn text(text: &mut String, most: usize, line_break: char) {
    if text.len() > most || text.contains(redact::is_control) {
        let kept = text[..text.floor_char_boundary(most)].chars().filter_map(|character| match character {
            '\n' => Some(line_break),
            '\t' => Some(' '),
            other => Some(other).filter(|other| !redact::is_control(*other)),
        });
        *text = kept.collect();
    }
}

/// Panics unless these bytes are refused, or read into a heartbeat that is within bounds.
#[cfg(any(test, feature = "fuzz"))]
pub fn check(body: &[u8]) {
    let Ok(heartbeat) = parse(body) else { return };
    let mut again = heartbeat.clone();
    assert!(bound(&mut again).is_ok() && again == heartbeat, "bounding twice changed {heartbeat:?}");
    // The derived `Debug` reaches every field, those that `bound` has forgotten among them.
    let printed = format!("{:?}", Heartbeat { traceback: heartbeat.traceback.replace('\n', ""), ..heartbeat });
    let printed = printed.replace(r"\\", "").replace("\\\"", "");
    for (index, part) in printed.split('"').enumerate() {
        let banned: &[&str] =
            if index % 2 == 0 { &["inf,", "inf ", "inf)", "NaN"] } else { &[r"\n", r"\r", r"\u{1b}"] };
        assert!(!banned.iter().any(|it| part.contains(it)), "{part} in {printed}");
    }
}

#[cfg(test)]
mod tests;
