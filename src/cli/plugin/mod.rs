//! The `kubectl traintrace` command line.

mod advice;
mod compare;
mod complete;
mod doctor;
mod excerpt;
mod explain;
mod explanation;
mod highlights;
mod kueue;
mod link;
mod list;
mod logs;
mod lookup;
mod output;
mod page;
mod report;
mod request;
mod restart;
mod row;
mod screen;
mod stack_screen;
mod stacks;
mod subject;
mod submit;
mod text;
mod told;
mod traceback;
mod traced;
mod ui;
mod verdict;
mod waterfall;

use std::{process::ExitCode, time::Duration};

use clap::{CommandFactory, Parser, Subcommand};

use self::lookup::Lookup;
use super::{connect::Connection, print};
use crate::cluster::client::Cluster;

/// Why is my TrainJob stuck, why did it fail, and where did the time go?
#[derive(Debug, Parser)]
#[command(name = "kubectl-traintrace", bin_name = "kubectl traintrace", version)]
pub struct Plugin {
    #[command(subcommand)]
    command: Command,
    /// The namespace [default: the context's]
    #[arg(short, long, global = true)]
    namespace: Option<String>,
    /// The operator's namespace [default: as noted on our CRD, else kubeflow-system]
    #[arg(long, global = true, value_name = "NAMESPACE")]
    operator_namespace: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Say why a job failed or is stuck, how far it is, and where the time went; of a deleted job, with --trace
    Explain(explain::Explain),
    /// Say why one run is slower than another, and what differs between them
    Compare(compare::Compare),
    /// Serve a live page for each job, and a list of them, to your browser
    Ui(ui::Ui),
    /// Print the logs of all of a job's pods, merged in time order
    Logs(logs::Logs),
    /// Show where each rank is in its code; equal stacks are shown once
    Stacks(stacks::Stacks),
    /// Restart a job once, without using up maxRestarts
    Restart(restart::Restart),
    /// Create TrainJobs, continuing TRACEPARENT from the environment
    Submit(submit::Submit),
    /// Print the URL of a job's trace
    Link {
        /// The TrainJob
        name: String,
    },
    /// List jobs with their state, progress, cause and trace ID
    List(list::List),
    /// Sum up GPU hours and goodput by namespace and queue, what was wasted, and the nodes blamed most
    Report(report::Report),
    /// Check the CRDs, the operator and the settings, and that spans and heartbeats get through
    Doctor(doctor::Doctor),
    /// Print a completion script for the kubectl-traintrace command
    Completion { shell: clap_complete::Shell },
    /// Print the plugin's version
    Version,
    /// Answers kubectl's own completion, through kubectl_complete-traintrace
    #[command(name = "__complete", hide = true)]
    Complete {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        words: Vec<String>,
    },
}

impl Plugin {
    pub async fn execute(self) -> anyhow::Result<ExitCode> {
        match &self.command {
            Command::Explain(explain) => explain.execute(self.lookup()).await?,
            Command::Compare(compare) => compare.execute(self.lookup()).await?,
            Command::Ui(ui) => {
                ui.execute(self.connect().await?, self.operator_namespace.clone(), self.namespace.is_some()).await?
            }
            Command::Logs(logs) => return logs.execute(&self.lookup().await?).await,
            Command::Stacks(stacks) => stacks.execute(&self.lookup().await?).await?,
            Command::Restart(restart) => restart.execute(&self.lookup().await?).await?,
            Command::Submit(submit) => return submit.execute(&self.lookup().await?, self.namespace.is_some()).await,
            Command::Link { name } => print(&(link::url(&self.lookup().await?, name).await? + "\n"))?,
            Command::List(list) => list.execute(&self.lookup().await?).await?,
            Command::Report(report) => report.execute(&self.lookup().await?).await?,
            Command::Doctor(doctor) => return doctor.execute(&self.lookup().await?).await,
            Command::Completion { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(*shell, &mut Self::command(), "kubectl-traintrace", &mut script);
                print(&String::from_utf8(script)?)?;
            }
            Command::Version => print(&Self::command().render_version())?,
            Command::Complete { words } => print(&complete::answer(Self::command(), words, job_names).await)?,
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn lookup(&self) -> anyhow::Result<Lookup> {
        let (cluster, namespace) = self.connect().await?;
        Ok(Lookup::new(cluster, namespace, self.operator_namespace.clone()).await)
    }

    /// The cluster and the namespace. It makes no request.
    async fn connect(&self) -> anyhow::Result<(Cluster, String)> {
        let client = self.connection.client(Duration::from_secs(30)).await?;
        let namespace = self.namespace.clone().unwrap_or_else(|| client.default_namespace().into());
        Ok((Cluster::new(client), namespace))
    }
}

async fn job_names(words: &[String]) -> Option<Vec<String>> {
    let typed = || std::iter::once("kubectl-traintrace").chain(words.iter().map(String::as_str));
    let plugin = (1..=2).find_map(|missing| Plugin::try_parse_from(typed().chain(vec!["name"; missing])).ok())?;
    let lookup = plugin.lookup().await.ok()?;
    Some(
        lookup
            .stories(&lookup.namespace, None)
            .await
            .ok()?
            .into_iter()
            .map(|story| story.job.key.name.to_string())
            .collect(),
    )
}
