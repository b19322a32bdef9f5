//! What a job's GPU time went on. The metrics and `kubectl traintrace report` both take it from here.
//!
//! The meter says how much was held, exactly. The ranks say what the running part of that went on, in shares.

use std::{collections::BTreeMap, ops::AddAssign};

use jiff::Timestamp;
use serde::Serialize;
use strum::{Display, EnumCount, EnumIter, EnumString, IntoEnumIterator, IntoStaticStr};

use crate::{
    api::{
        finding::{Class, Kind},
        meter::{Held, Meter},
        record::{Record, State},
        recovery::REQUESTED,
        training::Split,
    },
    observed::family::Family,
};

/// The ranks' figures are stored once a minute, and not within a step or a save. For this long, more of the same is assumed.
const STALE_AFTER: f64 = 600.0;

#[derive(Clone, Copy, Debug, EnumCount, EnumIter, EnumString, IntoStaticStr, PartialEq)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Activity {
    Scheduling,
    Initializing,
    Restarting,
    Startup,
    Compile,
    Data,
    Compute,
    Collectives,
    Checkpoint,
    Stalled,
    Other,
    /// The program ran, and its ranks were not watched or reported no step.
    Unknown,
}

#[derive(Clone, Copy, Debug, Display, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Unit {
    Gpu,
    Pod,
}

/// In GPU seconds, or in pod seconds.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Usage {
    seconds: [f64; Activity::COUNT],
    /// The part of the time in steps that was later thrown away, by cause.
    pub lost: BTreeMap<String, f64>,
}

impl Record {
    /// By the record alone.
    pub(crate) fn usage(&self, unit: Unit, now: Timestamp) -> Usage {
        self.meter.as_ref().map(|meter| self.usage_by(&meter.projected(now), unit)).unwrap_or_default()
    }

    /// With what the pods show and the record does not yet.
    pub(crate) fn usage_seen(&self, family: &Family, unit: Unit, until: Timestamp) -> Usage {
        self.read_meter(family, until).map(|meter| self.usage_by(&meter, unit)).unwrap_or_default()
    }

    fn usage_by(&self, meter: &Meter, unit: Unit) -> Usage {
        let amount =
            |held: Held| (if unit == Unit::Gpu { held.gpu_millis } else { held.pod_millis }).max(0) as f64 / 1e3;
        let running = meter.running.millis.max(1) as f64 / 1e3;
        let width = amount(meter.running) / running;
        let known = self.split_of(running, meter.at).times(width);
        let seconds = Activity::iter().map(|activity| match activity {
            Activity::Scheduling => amount(meter.scheduling),
            Activity::Initializing => amount(meter.initializing),
            Activity::Restarting => amount(meter.restarting),
            Activity::Startup => known.startup,
            Activity::Compile => known.compile,
            Activity::Data => known.data,
            Activity::Compute => known.compute,
            Activity::Collectives => known.collectives,
            Activity::Checkpoint => known.checkpoint,
            Activity::Stalled => known.stalled,
            Activity::Other => known.other,
            Activity::Unknown => (width * running - known.total()).max(0.0),
        });
        let mut usage = Usage::default();
        // Anything below a millisecond is what is left of rounding.
        usage.seconds.iter_mut().zip(seconds).filter(|(_, seconds)| *seconds >= 1e-3).for_each(|(slot, it)| *slot = it);
        let mut steps = usage.in_steps();
        for loss in &meter.lost {
            let seconds = (loss.millis as f64 / 1e3 * width).min(steps);
            if seconds > 0.0 {
                *usage.lost.entry(known_cause(&loss.reason).into()).or_default() += seconds;
                steps -= seconds;
            }
        }
        usage
    }

    /// What is known of that many seconds of running.
    fn split_of(&self, running: f64, now: Timestamp) -> Split {
        let run_began = self.training.as_ref().map_or(Timestamp::MIN, |training| training.run.from);
        let mut hangs =
            self.findings.iter().filter(|it| it.class() == Class::Hang && !it.passed && it.since >= run_began);
        // The ranks count a stall only once it is over.
        let stalled =
            hangs.next().map_or(0.0, |hang| hang.until.unwrap_or(now).duration_since(hang.since).as_secs_f64());
        let stalled = stalled.clamp(0.0, running);

        let reported =
            self.training.as_ref().map(|training| training.all_runs()).filter(|split| split.in_steps() > 0.0);
        let split = match reported {
            Some(split) => split.times((running - stalled).min(split.total() + STALE_AFTER) / split.total()),
            // A framework that reports no steps looks like one that is still starting, but only for so long.
            None if self.state != State::Complete && self.watching().is_some_and(|it| it.is_on()) => {
                Split { startup: (running - stalled).min(self.watchdog.startup_allowance().into()), ..Split::default() }
            }
            None => Split::default(),
        };
        Split { stalled: split.stalled + stalled, ..split }
    }
}

/// The causes become labels, so they are kept to a fixed set.
fn known_cause(reason: &str) -> &str {
    let is_known = !matches!(Kind::named(reason), Kind::Other(_))
        || [REQUESTED, State::Suspended.name(), "DeadlineExceeded"].contains(&reason);
    if is_known { reason } else { "Other" }
}

impl Activity {
    pub fn is_step(self) -> bool {
        matches!(self, Self::Data | Self::Compute | Self::Collectives)
    }
}

impl Usage {
    pub fn of(&self, activity: Activity) -> f64 {
        self.seconds[activity as usize]
    }

    pub fn parts(&self) -> impl Iterator<Item = (Activity, f64)> + use<> {
        Activity::iter().zip(self.seconds)
    }

    pub fn total(&self) -> f64 {
        self.seconds.iter().sum()
    }

    pub fn in_steps(&self) -> f64 {
        self.parts().filter(|(activity, _)| activity.is_step()).map(|(_, seconds)| seconds).sum()
    }

    /// The share of the time that is known which went into steps that were kept.
    pub fn goodput(&self) -> Option<f64> {
        let (steps, unknown) = (self.in_steps(), self.of(Activity::Unknown));
        let kept = steps - self.lost.values().sum::<f64>();
        (steps > 0.0 || unknown == 0.0 && self.total() > 0.0).then(|| (kept / (self.total() - unknown)).clamp(0.0, 1.0))
    }

    pub fn times(mut self, factor: f64) -> Self {
        self.seconds.iter_mut().chain(self.lost.values_mut()).for_each(|seconds| *seconds *= factor);
        self
    }

    /// What a counter that stands at `counted` is to add.
    ///
    /// New reports can move past time from one activity to another, and a counter cannot go down. So the growth of the total
    /// goes to the activities that are behind: the sum is always right, and the parts catch up.
    pub fn beyond(&self, counted: &Self) -> Self {
        let mut behind = Self::default();
        for (activity, seconds) in self.parts() {
            behind.seconds[activity as usize] = (seconds - counted.of(activity)).max(0.0);
        }
        let growth = self.total() - counted.total();
        let share = if growth > 0.0 { growth / behind.total() } else { 0.0 };
        let more = |(cause, seconds): (&String, &f64)| {
            (cause.clone(), (seconds - counted.lost.get(cause).unwrap_or(&0.0)).max(0.0))
        };
        Self { lost: self.lost.iter().map(more).collect(), ..behind.times(share) }
    }
}

impl AddAssign<&Self> for Usage {
    fn add_assign(&mut self, other: &Self) {
        self.seconds.iter_mut().zip(other.seconds).for_each(|(ours, theirs)| *ours += theirs);
        other.lost.iter().for_each(|(cause, seconds)| *self.lost.entry(cause.clone()).or_default() += seconds);
    }
}

#[cfg(test)]
mod tests;
