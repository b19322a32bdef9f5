//! The report for a terminal.

use super::summary::{BlamedNode, Figures, Summary, Waste};
use crate::{
    api::wording::counted,
    cli::plugin::text::{self, BOLD, DIM},
    lifecycle::usage::{Activity, Unit},
};

/// The other formats have them all.
const TOP: usize = 5;

pub fn render(summary: &Summary) -> String {
    let Summary { covers, total, .. } = summary;
    let window = summary.since.map(|since| format!(" since {since:.0}")).unwrap_or_default();
    if total.jobs == 0 {
        return format!("No TrainJobs found{window}. {covers}\n");
    }
    let (unit, held) = if total.unit == Unit::Gpu { ("GPU", total.gpu_hours) } else { ("pod", total.pod_hours) };
    let jobs = counted(total.jobs as u64, "job");
    let none = if total.unit == Unit::Pod { "no GPUs, and " } else { "" };
    let kept = total.goodput.map(|it| format!(" Goodput: {} went into steps that were kept.", percent(it)));
    let headline =
        format!("{BOLD}{jobs} held {none}{} {unit} hours{window}.{}{BOLD:#}\n", hours(held), kept.unwrap_or_default());

    let of_held = |activity: Activity| {
        total.hours.get(<&str>::from(activity)).filter(|it| **it > 0.0).map(|it| percent(it / held))
    };
    let notes = [
        of_held(Activity::Data).map(|share| format!("Within steps, waiting for data took {share} of all the time.")),
        of_held(Activity::Unknown).map(|share| {
            format!("Goodput leaves out {share} of the time, in programs that were not watched or reported no step.")
        }),
    ];
    let notes =
        notes.into_iter().flatten().chain(summary.caveats()).map(|note| format!("{DIM}{note}{DIM:#}\n")).collect();
    let waste = table(
        ["TOP CAUSES OF WASTE", &format!("{} HOURS", unit.to_uppercase()), "SHARE", ""],
        1,
        total.waste.iter().take(TOP).map(waste),
    );
    let nodes = table(["NODES BLAMED MOST", "JOBS", "TIMES", "FOR"], 1, total.nodes.iter().take(TOP).map(node));
    let sections = [headline, groups(summary), waste, nodes, notes];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

fn groups(summary: &Summary) -> String {
    let row = |namespace: &str, queue: &str, it: &Figures| {
        [
            namespace.into(),
            queue.into(),
            it.jobs.to_string(),
            it.failed_jobs.to_string(),
            if it.unit == Unit::Gpu { hours(it.gpu_hours) } else { "-".into() },
            hours(it.pod_hours),
            it.goodput.map_or("-".into(), percent),
            it.waste.first().map_or("-".into(), name),
        ]
    };
    let groups = summary.groups.iter().map(|it| row(it.namespace, it.queue.unwrap_or("-"), &it.figures));
    let total = (summary.groups.len() > 1).then(|| row("(all)", "", &summary.total));
    let headings = ["NAMESPACE", "QUEUE", "JOBS", "FAILED", "GPU HOURS", "POD HOURS", "GOODPUT", "TOP WASTE"];
    table(headings, 2, groups.chain(total))
}

fn waste(waste: &Waste) -> [String; 4] {
    let meaning = match waste.cause.parse() {
        _ if waste.is_lost_work => "steps that no checkpoint kept",
        Ok(Activity::Scheduling) => "pods waited for others to get a node",
        Ok(Activity::Initializing) => "image pulls, init containers and initializers",
        Ok(Activity::Restarting) => "a container had failed, and had not started again",
        Ok(Activity::Startup) => "programs had not yet taken a step",
        Ok(Activity::Compile) => "compiling",
        Ok(Activity::Checkpoint) => "saving and loading",
        Ok(Activity::Stalled) => "ranks made no progress",
        Ok(Activity::Data | Activity::Compute | Activity::Collectives | Activity::Other | Activity::Unknown)
        | Err(_) => "",
    };
    [name(waste), hours(waste.hours), percent(waste.share), meaning.into()]
}

fn name(waste: &Waste) -> String {
    if waste.is_lost_work { format!("lost: {}", waste.cause) } else { waste.cause.clone() }
}

fn node(node: &BlamedNode) -> [String; 4] {
    let kinds = Vec::from_iter(node.kinds.iter().map(|(kind, times)| format!("{kind} ({times})")));
    [node.node.into(), node.jobs.to_string(), node.times.to_string(), kinds.join(", ")]
}

/// The first `names` columns and the last are words, and those between are figures. It is empty if there is no row.
fn table<const N: usize>(headings: [&str; N], names: usize, rows: impl Iterator<Item = [String; N]>) -> String {
    let rows = rows.map(|row| row.map(|cell| text::inert(&cell)));
    let rows = Vec::from_iter([headings.map(String::from)].into_iter().chain(rows));
    let widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).enumerate().map(|(at, (cell, width))| {
            if (names..N - 1).contains(&at) { format!("{cell:>width$}") } else { format!("{cell:<width$}") }
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    match &rows[..] {
        [headings, rows @ ..] if !rows.is_empty() => {
            format!("{BOLD}{}{BOLD:#}\n", line(headings)) + &rows.iter().map(|row| line(row) + "\n").collect::<String>()
        }
        _ => String::new(),
    }
}

fn hours(hours: f64) -> String {
    match hours {
        0.0 => "0".into(),
        ..0.005 => "<0.01".into(),
        ..10.0 => format!("{hours:.2}"),
        _ => format!("{hours:.1}"),
    }
}

fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.005 { "<1%".into() } else { format!("{:.0}%", share * 100.0) }
}
