//! `kubectl traintrace restart`.

use anyhow::{Context, bail};

use super::{
    lookup::{Lookup, Story},
    request::{Outcome, PATIENCE, Request},
};
use crate::{
    api::{keys, record::State},
    cli::print,
    controller::config::Mode,
};

#[derive(Debug, clap::Args)]
pub struct Restart {
    /// The TrainJob
    name: String,
}

impl Restart {
    pub async fn execute(&self, lookup: &Lookup) -> anyhow::Result<()> {
        let story = lookup.story(&self.name).await?;
        let (name, observing) = (&story.job.key.name, lookup.report().is_some_and(|it| it.mode == Mode::Observe));
        if let Some(why) = refusal(&story, observing) {
            bail!("cannot restart TrainJob {name}: {why}");
        }
        let request = Request::make(lookup, &story.job, keys::RESTART).await;
        let request = request.with_context(|| format!("cannot ask for a restart of TrainJob {name}"))?;
        let before = story.record.as_ref().map_or(0, |record| record.attempt);
        match request.outcome(lookup, |record| record.restart_request.as_ref()).await? {
            Outcome::Answered(record) if record.attempt > before => Ok(print(&format!(
                "TrainJob {name} is restarting, as attempt {}. That does not count against maxRestarts.\n",
                record.attempt
            ))?),
            Outcome::Answered(record) => {
                bail!("TrainJob {name} was not restarted: it was {} when the operator saw the request", record.state)
            }
            Outcome::Ended(story) => bail!("TrainJob {name} was not restarted: it became {} first", story.state()),
            Outcome::Unanswered => bail!(
                "the operator has not answered in {PATIENCE:?}; run kubectl traintrace doctor. The request stays, and \
                 will restart the job once. To withdraw it: kubectl annotate trainjob {name} {}-",
                keys::RESTART
            ),
        }
    }
}

/// `observing` is what the operator says of itself.
fn refusal(story: &Story, observing: bool) -> Option<&'static str> {
    let job = &story.job;
    Some(match story.state() {
        State::Complete => "it is Complete, and a finished job never runs again; submit it anew",
        State::Failed => "it has Failed, and a finished job never runs again; submit it anew",
        _ if job.deleting => "it is being deleted",
        _ if job.managed_elsewhere => "spec.managedBy gives it to another controller",
        _ if job.status.record.is_none() && (observing || story.record.is_some()) => {
            "Kubeflow Trainer runs it, and traintrace only observes"
        }
        State::Blocked => "it is Blocked; kubectl traintrace explain says by what",
        state if job.suspend || state == State::Suspended => "it is Suspended, and starts anew when it is resumed",
        _ if job.status.record.is_none() => "no operator has picked it up yet",
        State::Pending | State::Running | State::Suspended => return None,
    })
}
