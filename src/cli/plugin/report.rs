//! `kubectl traintrace report`: whose GPUs were used, and what on.

mod screen;
mod sheet;
mod summary;

use clap::ValueEnum;
use jiff::{SignedDuration, Span, SpanRelativeTo};

use self::summary::Summary;
use super::{lookup::Lookup, output};
use crate::{cli::print, cluster::time::now};

#[derive(Debug, clap::Args)]
pub struct Report {
    /// Report on every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// A label selector, such as team=vision
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Count only this much of the past, such as 7d or 12h [default: all of each job's life]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    since: Option<SignedDuration>,
    /// Output format
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Csv,
}

impl Report {
    pub async fn execute(&self, lookup: &Lookup) -> anyhow::Result<()> {
        let namespace = if self.all_namespaces { "" } else { &lookup.namespace };
        let stories = lookup.recorded_stories(namespace, self.selector.as_deref()).await?;
        let now = now();
        let summary = Summary::of(&stories, self.since.and_then(|since| now.checked_sub(since).ok()), now);
        match self.output {
            Format::Text => print(&screen::render(&summary))?,
            Format::Json => print(&output::json(&summary)?)?,
            Format::Csv => {
                summary.caveats().for_each(|caveat| eprintln!("{caveat}"));
                print(&sheet::render(&summary)?)?;
            }
        }
        Ok(())
    }
}

fn duration(text: &str) -> Result<SignedDuration, &'static str> {
    let duration = text.parse().and_then(|span: Span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    duration.ok().filter(SignedDuration::is_positive).ok_or("give a duration such as 7d, 12h or 30m")
}
