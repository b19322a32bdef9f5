//! The report as CSV: a row for each namespace and queue, and no total, so that a column can be summed.

use strum::IntoEnumIterator;

use super::summary::{Group, Summary};
use crate::{cli::plugin::text, lifecycle::usage::Activity};

pub fn render(summary: &Summary) -> anyhow::Result<String> {
    let mut sheet = csv::Writer::from_writer(Vec::new());
    let activities = || Activity::iter().map(<&str>::from);
    let first = ["namespace", "queue", "jobs", "failed_jobs", "gpu_hours", "pod_hours", "goodput", "unit"];
    let hours = activities().chain(["lost"]).map(|activity| format!("{activity}_hours"));
    let last = ["top_waste", "most_blamed_node"].map(String::from);
    sheet.write_record(first.map(String::from).into_iter().chain(hours).chain(last))?;

    for Group { namespace, queue, figures } in &summary.groups {
        let first = [
            as_text(namespace),
            as_text(queue.unwrap_or_default()),
            figures.jobs.to_string(),
            figures.failed_jobs.to_string(),
            format!("{:.6}", figures.gpu_hours),
            format!("{:.6}", figures.pod_hours),
            figures.goodput.map(|goodput| goodput.to_string()).unwrap_or_default(),
            figures.unit.to_string(),
        ];
        let lost = figures.waste.iter().filter(|waste| waste.is_lost_work).fold(0.0, |sum, waste| sum + waste.hours);
        let hours = activities().map(|activity| figures.hours.get(activity).copied().unwrap_or(0.0)).chain([lost]);
        let last = [figures.waste.first().map(|waste| &*waste.cause), figures.nodes.first().map(|node| node.node)];
        let last = last.map(|cell| as_text(cell.unwrap_or_default()));
        sheet.write_record(first.into_iter().chain(hours.map(|hours| format!("{hours:.6}"))).chain(last))?;
    }
    Ok(String::from_utf8(sheet.into_inner()?)?)
}

/// A spreadsheet runs a cell that begins like a formula, quoted or not, and in some locales a semicolon begins a cell.
fn as_text(cell: &str) -> String {
    let cell = text::inert(cell).replace(';', " ");
    if cell.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_is_a_formula() {
        let cells = ["gpu-7", "=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "a;=1"];
        assert_eq!(cells.map(as_text), ["gpu-7", "'=1+1", "'+1", "'-1", "'@SUM(A1)", "' =1", "' =1", "a =1"]);
    }
}
