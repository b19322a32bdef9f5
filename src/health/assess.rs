//! Heartbeats, pods, settings and the time in; the findings about living ranks out.
//!
//! A finding begins and ends only on the ranks' own reports. Where they are missing, whatever was found stays as it is:
//! the silence may be our own fault.

use jiff::{SignedDuration, Timestamp};

use super::{
    failures::id_of,
    hang, pace,
    picture::{self, Rank, World},
};
use crate::{
    api::{
        finding::{Class, Finding, Kind},
        record::Record,
        training::Pause,
    },
    observed::family::Family,
};

/// A slow rank shows before its window of steps has filled, so the figures are let settle before they are announced.
const SETTLING: SignedDuration = SignedDuration::from_secs(15);
/// Long enough for every rank to say whether its loss is finite.
const NAN_SETTLING: SignedDuration = SignedDuration::from_secs(5);
/// The jitter of a report's arrival.
const SLACK: SignedDuration = SignedDuration::from_secs(2);

pub struct Assessment {
    /// All of the record's findings, with those about living ranks brought up to date.
    pub findings: Vec<Finding>,
    /// Where the job stood still, if it has just gone on.
    pub pause: Option<Pause>,
    /// Since when every rank stands still, if that has just been heard. Only then may a hang be acted on.
    pub hung_since: Option<Timestamp>,
}

/// What the reports say of one kind of finding.
enum Seen {
    Present(Box<Finding>),
    Absent,
    Unknown,
}

pub fn assess(record: &Record, family: &Family, now: Timestamp) -> Assessment {
    let mut assessment = Assessment { findings: record.findings.clone(), pause: None, hung_since: None };
    let Some(period) = record.open_period() else { return assessment };
    let is_restarting = record.in_place.is_some_and(|restart| restart.started.is_none());
    let worlds = if is_restarting { Vec::new() } else { picture::worlds(record, family, now) };
    // Ranks that wait for one that has died made their last progress just before its death, and must not pass for its cause.
    let deaths = record.findings.iter().filter(|it| it.is_failure() && it.is_cause() && !it.sidecar && it.since < now);
    let earliest = deaths.map(|death| now.min(death.since + SLACK)).fold(period.from, Timestamp::max);
    let stamp = |finding: Finding| {
        let since = if finding.class() == Class::Hang { finding.since.max(earliest) } else { now };
        let id = id_of(format_args!("{}/{}/{:?}/{since}", period.index, finding.kind, finding.rank));
        Finding { id, attempt: period.attempt, period: period.index, since, ..finding }
    };

    let pauses = record.training.as_ref().map_or(&[][..], |training| &training.pauses);
    let hang = worlds.iter().find_map(|world| hang::of(world, &record.watchdog, pauses));
    assessment.hung_since = hang.as_ref().map(|hang| hang.since);
    assessment.follow_hang(hang.map(stamp), &worlds, now);

    let paces: Vec<_> = worlds.iter().filter_map(pace::paces).collect();
    let judge = |found: Option<Finding>| match found {
        Some(finding) => Seen::Present(stamp(finding).into()),
        None if paces.is_empty() || paces.len() < worlds.len() => Seen::Unknown,
        None => Seen::Absent,
    };
    let known = assessment.open(&Kind::Straggler).and_then(|at| assessment.findings[at].rank);
    assessment.follow(&Kind::Straggler, judge(paces.iter().find_map(|paces| pace::straggler(paces, known))), now);
    let is_known = assessment.open(&Kind::SlowData).is_some();
    assessment.follow(&Kind::SlowData, judge(paces.iter().find_map(|paces| pace::slow_data(paces, is_known))), now);
    let non_finite = match non_finite(record, family, &worlds) {
        Seen::Present(finding) => Seen::Present(stamp(*finding).into()),
        other => other,
    };
    assessment.follow(&Kind::NonFiniteLoss, non_finite, now);

    for finding in
        assessment.findings.iter_mut().filter(|finding| finding.announced.is_none() && finding.until.is_none())
    {
        let wait = match finding.kind() {
            Kind::NoProgress if assessment.hung_since.is_none() => continue,
            Kind::NoProgress => SignedDuration::from_secs(record.watchdog.stuck_after().into()),
            Kind::Straggler | Kind::SlowData => SETTLING,
            Kind::NonFiniteLoss => NAN_SETTLING,
            _ => SignedDuration::ZERO,
        };
        finding.announced = (now.duration_since(finding.since) >= wait).then_some(now);
    }
    assessment
}

impl Assessment {
    fn open(&self, kind: &Kind) -> Option<usize> {
        self.findings.iter().position(|finding| finding.kind() == *kind && finding.until.is_none())
    }

    fn follow(&mut self, kind: &Kind, seen: Seen, now: Timestamp) {
        match (self.open(kind), seen) {
            (None, Seen::Present(finding)) => self.findings.push(*finding),
            (Some(at), Seen::Present(finding)) if self.findings[at].announced.is_none() => {
                let known = &mut self.findings[at];
                if known.rank != finding.rank || known.percent.abs_diff(finding.percent) >= 3 {
                    let since =
                        if known.rank.is_none_or(|rank| Some(rank) == finding.rank) { known.since } else { now };
                    *known = Finding { id: known.id.clone(), since, ..*finding };
                }
            }
            (Some(at), Seen::Present(finding))
                if *kind == Kind::Straggler && self.findings[at].rank != finding.rank =>
            {
                self.end(at, now);
                self.findings.push(*finding);
            }
            (Some(at), Seen::Absent) => self.end(at, now),
            (Some(_), Seen::Present(_)) | (_, Seen::Unknown) | (None, Seen::Absent) => {}
        }
    }

    /// The words of a hang are those of its first sight, so a rank that spins from line to line costs no write.
    fn follow_hang(&mut self, seen: Option<Finding>, worlds: &[World], now: Timestamp) {
        let open = self.findings.iter().position(|finding| finding.class() == Class::Hang && finding.until.is_none());
        let Some(at) = open else { return self.findings.extend(seen) };
        let known = self.findings[at].clone();
        // Its peers move too when their collective times out, so it is the rank that was named which must move.
        // One that has since exited cannot, and then it is up to the rest.
        let alive = || worlds.iter().flat_map(World::alive);
        let named = known.rank.filter(|rank| alive().any(|it| it.report.rank == *rank));
        let witnesses = || alive().filter(|it| named.is_none_or(|rank| rank == it.report.rank));
        let is_later = |time: Timestamp| time.duration_since(known.since) > SLACK;
        let has_moved = |rank: &Rank| is_later(rank.idle_since());
        let is_heard = worlds.iter().any(World::is_whole) && witnesses().next().is_some();
        if is_heard && witnesses().all(has_moved) {
            let has_failed = self.findings.iter().any(|other| other.is_failure() && other.since > known.since);
            if has_failed || witnesses().any(|rank| is_later(rank.at_age(0.0))) && known.step.is_some() {
                // It did not come back, but was started again. The hang is why.
                (self.findings[at].until, self.findings[at].announced) = (Some(now), known.announced.or(Some(now)));
            } else {
                let seconds = now.duration_since(known.since).as_secs().try_into().unwrap_or(0);
                self.pause = known.location.map(|location| Pause { location, seconds });
                self.end(at, now);
            }
            self.findings.extend(seen);
        } else if let Some(better) = seen.filter(|seen| known.stacks.is_empty() && !seen.stacks.is_empty()) {
            self.findings[at] = better;
        }
    }

    fn end(&mut self, at: usize, now: Timestamp) {
        match self.findings[at].announced {
            Some(_) => (self.findings[at].until, self.findings[at].passed) = (Some(now), true),
            None => drop(self.findings.remove(at)),
        }
    }
}

/// A NaN spreads to every rank within a step or two. The one that had it first is named, if all have had their say.
fn non_finite(record: &Record, family: &Family, worlds: &[World]) -> Seen {
    let mut ranks: Vec<Rank> = worlds.iter().flat_map(|world| world.ranks.iter().copied()).collect();
    let is_whole = !worlds.is_empty() && worlds.iter().all(World::is_whole);
    if !is_whole {
        // A short job can end between two heartbeats.
        let has_ended =
            |rank: &Rank| rank.pod.terminal && record.period_of(rank.pod).is_some_and(|it| it.until.is_none());
        ranks.extend(picture::all_reports(family).into_iter().filter(has_ended));
    }
    let struck = || ranks.iter().filter_map(|rank| Some((rank.report.non_finite_step?, rank)));
    let Some((step, first)) = struck().min_by_key(|(step, _)| *step) else {
        let has_stepped = ranks.iter().all(|rank| rank.report.first_step_age_seconds.is_some());
        return if is_whole && has_stepped { Seen::Absent } else { Seen::Unknown };
    };
    let is_cleared =
        |other: &&Rank| other.report.non_finite_step.map_or(other.report.step >= first.report.step, |own| own > step);
    let cleared: std::collections::HashSet<_> = ranks.iter().filter(is_cleared).map(|rank| rank.report.rank).collect();
    let finding = if cleared.len() + 1 == first.report.world_size as usize {
        let detail =
            format!("the loss has been NaN or infinite since step {step}, first on rank {}", first.report.rank);
        first.finding(&Kind::NonFiniteLoss, detail)
    } else {
        let detail = format!("the loss has been NaN or infinite since step {step}");
        Finding { kind: Kind::NonFiniteLoss.to_string(), detail, ..Finding::default() }
    };
    let fix =
        Some("Look at that step's batch, and at the learning rate. What was saved since then may be of no use".into());
    Seen::Present(Finding { step: Some(step), fix, ..finding }.into())
}

#[cfg(test)]
mod tests;
