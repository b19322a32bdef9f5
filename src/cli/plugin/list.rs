//! `kubectl traintrace list`.

use super::{
    lookup::Lookup,
    output::{self, Output},
    row::Row,
    screen,
    text::{self, BOLD},
    told::ToldProgress,
};
use crate::{cli::print, cluster::time::now};

#[derive(Debug, clap::Args)]
pub struct List {
    /// List the jobs of every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// A label selector, such as team=vision
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Output format
    #[arg(short, long, value_enum, default_value_t)]
    output: Output,
}

impl List {
    pub async fn execute(&self, lookup: &Lookup) -> anyhow::Result<()> {
        let namespace = if self.all_namespaces { "" } else { &lookup.namespace };
        let rows: Vec<Row> = lookup.stories(namespace, self.selector.as_deref()).await?.iter().map(Row::from).collect();
        match self.output {
            Output::Json => print(&output::json(&rows)?)?,
            Output::Text if rows.is_empty() => eprintln!("No TrainJobs found."),
            Output::Text => print(&self.table(&rows))?,
        }
        Ok(())
    }

    fn table(&self, rows: &[Row]) -> String {
        let width = |heading: &str, of: fn(&Row) -> &String| {
            rows.iter().map(|row| of(row).len()).fold(heading.len(), usize::max)
        };
        let (namespaces, names) = (width("NAMESPACE", |row| &row.namespace), width("NAME", |row| &row.name));
        let brief = |row: &Row| row.progress.as_ref().map(ToldProgress::brief);
        // The column is there only if some job has made progress.
        let progresses = rows.iter().filter_map(brief).map(|brief| brief.len().max("PROGRESS".len())).max();
        let line = |[namespace, name, state, age, progress, trace, cause]: [&str; 7], style: anstyle::Style| {
            let progress = progresses.map(|width| format!("{progress:<width$}  ")).unwrap_or_default();
            let namespace = if self.all_namespaces { format!("{namespace:<namespaces$}  ") } else { String::new() };
            format!("{namespace}{name:<names$}  {style}{state:<9}{style:#}  {age:<7}  {progress}{trace:<32}  {cause}")
                .trim_end()
                .to_owned()
                + "\n"
        };
        let now = now();
        let row = |row: &Row| {
            let (age, cause) = (text::duration(now.duration_since(row.since).as_secs_f64()), row.short_cause());
            let (progress, trace) = (brief(row).unwrap_or("-".into()), row.trace_id.as_deref().unwrap_or("-"));
            line(
                [&row.namespace, &row.name, row.state.name(), &age, &progress, trace, &cause],
                screen::state_style(row.state, row.cause.is_some()),
            )
        };
        std::iter::once(line(["NAMESPACE", "NAME", "STATE", "FOR", "PROGRESS", "TRACE ID", "CAUSE"], BOLD))
            .chain(rows.iter().map(row))
            .collect()
    }
}
