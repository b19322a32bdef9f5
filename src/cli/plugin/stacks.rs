//! `kubectl traintrace stacks`.

use anyhow::{Context, bail};
use jiff::Timestamp;
use serde::Serialize;

use super::{
    advice,
    lookup::{Lookup, Story},
    output::{self, Output},
    request::{Outcome, PATIENCE, Request},
    stack_screen,
    text::{duration, inert},
};
use crate::{
    api::{
        finding::Finding,
        keys,
        record::{Record, State},
        stack::Stack,
    },
    cli::print,
    cluster::time::now,
};

#[derive(Debug, clap::Args)]
pub struct Stacks {
    /// The TrainJob
    name: String,
    /// Only this global rank's
    #[arg(long, value_name = "N")]
    rank: Option<u32>,
    /// Ask the ranks now, even if a finding has stacks
    #[arg(long)]
    fresh: bool,
    /// Output format
    #[arg(short, long, value_enum, default_value_t)]
    output: Output,
}

/// Stacks, and where they come from.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Taken {
    /// They were taken for this command.
    fresh: bool,
    /// The kind of the finding that they are stored with.
    finding: Option<String>,
    /// When they were taken, or when that finding began.
    time: Timestamp,
    stacks: Vec<Stack>,
    missing: u32,
}

impl Stacks {
    pub async fn execute(&self, lookup: &Lookup) -> anyhow::Result<()> {
        let mut taken = self.take(lookup, &lookup.story(&self.name).await?).await?;
        if let Some(rank) = self.rank {
            taken.stacks = of_rank(&taken.stacks, rank);
            anyhow::ensure!(!taken.stacks.is_empty(), "there is no stack of rank {rank}; leave out --rank to see all");
            if taken.stacks.iter().any(|stack| lists(&stack.ranks, rank).is_none()) {
                eprintln!("The list of ranks is cut short, so rank {rank} may be among these.");
            }
        }
        Ok(print(&match self.output {
            Output::Text => taken.draw(now()),
            Output::Json => output::json(&taken)?,
        })?)
    }

    async fn take(&self, lookup: &Lookup, story: &Story) -> anyhow::Result<Taken> {
        let (name, state) = (&story.job.key.name, story.state());
        let Some(record) = &story.record else {
            bail!("TrainJob {name} is not watched: no operator has a record of it")
        };
        if let Some(stored) = Taken::at_hand(record).filter(|_| !self.fresh) {
            return Ok(stored);
        }
        if let Some(why) = advice::why_unwatched(record) {
            bail!("TrainJob {name} is not watched, so it has no stacks: {why}");
        }
        if state != State::Running {
            let stored = if Taken::latest(record).is_some() && state.is_final() { "; leave out --fresh" } else { "" };
            bail!("TrainJob {name} is {state}, not running, so there is no rank to ask{stored}");
        }
        let request = match Request::make(lookup, &story.job, keys::STACKS).await {
            Err(error) if error.code() == Some(403) => {
                let lack = format!("asking for fresh stacks takes the right to patch TrainJob {name}");
                let stored = Taken::latest(record).with_context(|| format!("{lack}, and none are stored"))?;
                eprintln!("These are stored ones: {lack}.");
                return Ok(stored);
            }
            made => made.with_context(|| format!("cannot ask for the stacks of TrainJob {name}"))?,
        };
        match request.outcome(lookup, |record| Some(&record.stacks.as_ref()?.request)).await? {
            Outcome::Answered(record) => Taken::last_asked(&record)
                .map(|taken| Taken { fresh: true, ..taken })
                .with_context(|| format!("no rank of TrainJob {name} answered; run kubectl traintrace doctor")),
            Outcome::Ended(story) => bail!("TrainJob {name} became {} before its ranks answered", story.state()),
            Outcome::Unanswered => {
                bail!("the operator has not answered in {PATIENCE:?}; run kubectl traintrace doctor")
            }
        }
    }
}

impl Taken {
    /// What is shown without asking: the stacks of what is wrong now, or the last of a job that has ended.
    fn at_hand(record: &Record) -> Option<Self> {
        let is_open = |it: &&Finding| it.attempt == record.attempt && !it.survived && it.until.is_none();
        let ended_by = record.root_cause().filter(|_| record.state.is_final());
        let open = ended_by.into_iter().chain(record.findings.iter().filter(is_open)).find_map(Self::of_finding);
        open.or_else(|| Self::latest(record).filter(|_| record.state.is_final()))
    }

    fn latest(record: &Record) -> Option<Self> {
        record.findings.iter().filter_map(Self::of_finding).chain(Self::last_asked(record)).max_by_key(|it| it.time)
    }

    fn of_finding(finding: &Finding) -> Option<Self> {
        let (kind, stacks) = (finding.kind.clone(), finding.stacks.clone());
        (!stacks.is_empty()).then_some(Self {
            fresh: false,
            finding: Some(kind),
            time: finding.since,
            stacks,
            missing: 0,
        })
    }

    fn last_asked(record: &Record) -> Option<Self> {
        let dump = record.stacks.as_ref().filter(|dump| !dump.stacks.is_empty())?;
        Some(Self { fresh: false, finding: None, time: dump.time, stacks: dump.stacks.clone(), missing: dump.missing })
    }

    fn draw(&self, now: Timestamp) -> String {
        let ago = duration(now.duration_since(self.time).as_secs_f64());
        let origin = match &self.finding {
            Some(kind) => format!("Stored with the finding {}, which began {ago} ago", inert(kind)),
            None if self.fresh => "Taken just now".into(),
            None => format!("Taken {ago} ago"),
        };
        let mut lines =
            vec![format!("{origin}. The innermost frame is first, and > marks your own code."), String::new()];
        lines.extend(stack_screen::draw(&self.stacks));
        if self.missing > 0 {
            lines.push(format!("\nRanks that did not answer, or for which there was no room: {}.", self.missing));
        }
        lines.join("\n") + "\n"
    }
}

/// The stack that lists the rank, or else those whose lists end before it could come.
fn of_rank(stacks: &[Stack], rank: u32) -> Vec<Stack> {
    let with = |answer| Vec::from_iter(stacks.iter().filter(|stack| lists(&stack.ranks, rank) == answer).cloned());
    Some(with(Some(true))).filter(|found| !found.is_empty()).unwrap_or_else(|| with(None))
}

/// Whether a list such as `0-4,6` has the rank. `None` if it is cut short before that is known.
fn lists(ranks: &str, rank: u32) -> Option<bool> {
    let whole = ranks.trim_end_matches(['…', '.']);
    for range in whole.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        if let (Ok(first), Ok(last)) = (first.trim().parse::<u32>(), last.trim().parse::<u32>())
            && rank <= last
        {
            return Some(rank >= first);
        }
    }
    (whole == ranks).then_some(false)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{at, from};

    #[test]
    fn a_rank_is_in_its_list_or_may_be_in_one_that_is_cut_short() {
        let stacks = ["0-2,4,…", "3", "10-11"].map(|ranks| Stack { ranks: ranks.into(), ..Stack::default() });
        for (rank, expected) in [(1, "0-2,4,…"), (3, "3"), (11, "10-11"), (7, "0-2,4,…")] {
            assert_eq!(Vec::from_iter(of_rank(&stacks, rank).into_iter().map(|stack| stack.ranks)), [expected]);
        }
        assert_eq!(of_rank(&stacks[1..], 1), []);
        assert_eq!(of_rank(&stacks[..1], 3), []);
    }

    #[test]
    fn stored_stacks_are_shown_while_their_finding_is_open_or_once_the_job_has_ended() {
        let hang = |fields: serde_json::Value| {
            let mut finding = json!({"kind": "NoProgress", "since": at(1), "stacks": [{"ranks": "hang"}]});
            json_patch::merge(&mut finding, &fields);
            json!([finding])
        };
        let cases = [
            ("Running", hang(json!({})), Some("hang")),
            ("Running", hang(json!({"until": at(2)})), None),
            ("Running", hang(json!({"attempt": 1})), None),
            ("Running", hang(json!({"stacks": []})), None),
            ("Failed", hang(json!({"until": at(2)})), Some("hang")),
            ("Complete", hang(json!({"until": at(2), "survived": true})), Some("asked")),
        ];
        for (state, findings, expected) in cases {
            let asked = json!({"time": at(5), "stacks": [{"ranks": "asked"}]});
            let shown = Taken::at_hand(&from(json!({"state": state, "findings": findings, "stacks": asked})));
            assert_eq!(shown.map(|it| it.stacks[0].ranks.clone()).as_deref(), expected, "{state} {findings}");
        }
    }
}
