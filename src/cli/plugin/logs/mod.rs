//! `kubectl traintrace logs`.

mod backlog;
pub mod feed;
mod follow;
mod followed;
mod layout;
pub mod lines;
mod pod;
mod printer;
pub mod rank;

use std::process::ExitCode;

use self::{
    backlog::Wanted,
    feed::Feed,
    follow::Follower,
    followed::ASK_EVERY,
    lines::Line,
    pod::LogPod,
    printer::Printer,
    rank::{RankError, RankLogs},
};
use super::{
    excerpt,
    lookup::{Lookup, Story},
    text::inert,
};
use crate::{
    api::{keys, kind, object::SeenObject},
    cluster::client::unless,
    render::policy::hostfile_name,
};

const FAILURE_LINES: usize = 200;

#[derive(Debug, clap::Args)]
pub struct Logs {
    /// The TrainJob
    name: String,
    /// Keep printing new lines, of new pods too, until the job ends
    #[arg(short, long)]
    follow: bool,
    /// Only what may be this global rank's output
    #[arg(long, value_name = "N")]
    rank: Option<u32>,
    /// Only the traceback of what failed, even if its pod is gone
    #[arg(long, conflicts_with_all = ["follow", "previous", "timestamps"])]
    failed: bool,
    /// The previous run of each container that was restarted
    #[arg(short, long, conflicts_with = "follow")]
    previous: bool,
    /// Put its time before each line
    #[arg(long)]
    timestamps: bool,
    /// How many logs to follow at once; any others are asked in turn
    #[arg(long, value_name = "N", default_value_t = 64, requires = "follow")]
    max_log_requests: usize,
}

impl Logs {
    pub async fn execute(&self, lookup: &Lookup) -> anyhow::Result<ExitCode> {
        let (mut story, mut printer) = (lookup.story(&self.name).await?, Printer::new(self.timestamps));
        if self.failed {
            return self.failure(lookup, story, printer).await.map(|()| ExitCode::SUCCESS);
        }
        let mut pods = pod::list(lookup, &story.job).await?;
        while let Some(rank) = self.rank.filter(|_| printer.rank.is_none()) {
            match find(lookup, &story, &pods, rank).await? {
                Err(RankError::NoPods(_)) if self.follow && story.job.status.outcome().is_none() => {
                    tokio::time::sleep(ASK_EVERY).await;
                    story = lookup.story(&self.name).await?;
                    pods = pod::list(lookup, &story.job).await?;
                }
                found => {
                    let found = found?;
                    printer.note(&found.note)?;
                    printer.rank = Some(found);
                }
            }
        }
        if self.follow {
            Follower::new(lookup, printer, self.max_log_requests).run(&story.job, &pods).await?;
            return Ok(ExitCode::SUCCESS);
        }
        self.so_far(lookup, &pods, printer).await
    }

    async fn so_far(&self, lookup: &Lookup, pods: &[LogPod], mut printer: Printer) -> anyhow::Result<ExitCode> {
        let containers = pods.iter().flat_map(|pod| pod.containers.iter().map(move |container| (pod, container)));
        let shown: Vec<_> = containers.filter(|(pod, container)| printer.shows(pod, &container.name)).collect();
        let started = shown.iter().filter(|(_, it)| if self.previous { it.has_previous } else { it.has_log });
        let mut feeds: Vec<_> = started.map(|(pod, container)| Feed::new(pod, container)).collect();
        if feeds.is_empty() {
            printer.note(match (shown.is_empty(), self.previous) {
                (true, _) => "There is no such pod now. If one failed and was deleted, --failed shows what is stored.",
                (false, true) => "No container has been restarted.",
                (false, false) => "No container has started yet.",
            })?;
        }
        let wanted = feeds.iter_mut().map(|feed| Wanted { feed, previous: self.previous, is_last: true });
        let unread = backlog::print(lookup, wanted.collect(), &mut printer).await?;
        Ok(if unread == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    async fn failure(&self, lookup: &Lookup, story: Story, mut printer: Printer) -> anyhow::Result<()> {
        let Some(finding) = story.record.and_then(|record| excerpt::culprit(&record, self.rank)) else {
            let whose = self.rank.map(|rank| format!("rank {rank} of ")).unwrap_or_default();
            let name = &story.job.key.name;
            anyhow::bail!("no failure of {whose}TrainJob {name} is on record; see kubectl traintrace explain {name}");
        };
        let lines = excerpt::excerpt(lookup, &lookup.family(story.job).await?, &finding, FAILURE_LINES).await;
        printer.note(&finding.sentence(None))?;
        if lines.is_empty() {
            printer.note("It left no traceback, and its log is gone or empty.")?;
        }
        let (pod, container) = (finding.pod.as_deref().unwrap_or_default(), finding.container.as_deref());
        let source = inert(&format!("{pod}/{}", container.unwrap_or(keys::NODE)));
        lines.into_iter().try_for_each(|text| printer.line(&source, &Line { time: finding.since, text }))?;
        Ok(printer.flush()?)
    }
}

async fn find(
    lookup: &Lookup,
    story: &Story,
    pods: &[LogPod],
    rank: u32,
) -> anyhow::Result<Result<RankLogs, RankError>> {
    let map = lookup
        .cluster
        .get::<SeenObject>(kind::CONFIG_MAP, &lookup.namespace, &hostfile_name(&story.job.key.name))
        .await;
    let hostfile = unless(&[403], map)?.flatten().and_then(|mut map| map.data.remove("hostfile"));
    let findings =
        story.record.iter().flat_map(|record| record.findings.iter().filter(|it| it.attempt == record.attempt));
    Ok(RankLogs::find(rank, &Vec::from_iter(pods), &Vec::from_iter(findings), hostfile.as_deref()))
}
