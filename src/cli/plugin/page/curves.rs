//! Step time and loss over the job's time.

use std::ops::Range;

use maud::{Markup, PreEscaped, html};
use plotters::prelude::*;

use super::{lanes, parts::section, scale::Scale};
use crate::{
    api::training::Progress,
    cli::plugin::{explanation::Explanation, told::significant},
};

const SIZE: (u32, u32) = (460, 190);
/// The record holds nothing larger, but a trace file can.
const LARGEST: f64 = 1e15;

pub fn draw(job: &Explanation) -> Markup {
    let is_fast = job.series.iter().filter_map(|point| point.step_seconds).all(|seconds| seconds < 1.0);
    let (unit, factor) = if is_fast { ("ms", 1e3) } else { ("s", 1.0) };
    let charts = [
        chart(job, &format!("Step time, in {unit}"), true, |point| Some(point.step_seconds? * factor)),
        chart(job, "Loss", false, |point| point.loss),
    ];
    let heading = match &charts {
        [None, None] => return html! {},
        [Some(_), None] => "Step time",
        [None, Some(_)] => "Loss",
        [Some(_), Some(_)] => "Step time and loss",
    };
    section("curves", heading, html! { .columns { @for chart in charts.into_iter().flatten() { (chart) } } })
}

fn chart(
    job: &Explanation,
    caption: &str,
    from_zero: bool,
    value: impl Fn(&Progress) -> Option<f64>,
) -> Option<Markup> {
    let scale = Scale::new(job.created, lanes::end(job));
    let point = |point: &Progress| {
        let value = value(point).filter(|value| value.is_finite())?.clamp(-LARGEST, LARGEST);
        Some((scale.fraction(point.time) * scale.length(), value))
    };
    // The line breaks at a restart.
    let run = |point: &Progress| job.recoveries.iter().filter(|recovery| recovery.time <= point.time).count();
    let runs = job.series.chunk_by(|a, b| run(a) == run(b));
    let runs: Vec<Vec<_>> = runs.map(|points| points.iter().filter_map(point).collect()).collect();
    let values: Vec<_> = runs.iter().flatten().map(|(_, value)| *value).collect();
    let [first, .., last] = values[..] else { return None };
    let svg = plot(&runs, scale, range(&values, from_zero))?;
    let summary = format!("{caption}: from {} to {}", significant(first), significant(last));
    Some(html! { figure { figcaption { (caption) } .chart role="img" aria-label=(summary) { (PreEscaped(svg)) } } })
}

/// Never empty, since an axis needs two ends.
fn range(values: &[f64], from_zero: bool) -> Range<f64> {
    let (least, most) = values.iter().fold((f64::MAX, f64::MIN), |(least, most), it| (least.min(*it), most.max(*it)));
    let least = if from_zero { least.min(0.0) } else { least };
    let margin = (0.08 * (most - least)).max(1e-3 * most.abs()).max(1e-9);
    (if least >= 0.0 { (least - margin).max(0.0) } else { least - margin })..most + margin
}

/// The style sheet sets the colours, so that they follow the theme.
fn plot(runs: &[Vec<(f64, f64)>], scale: Scale, values: Range<f64>) -> Option<String> {
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        let mut chart = ChartBuilder::on(&area);
        let chart = chart.margin(8).margin_right(24).x_label_area_size(22).y_label_area_size(52);
        let mut chart = chart.build_cartesian_2d(0.0..scale.length(), values).ok()?;
        let (time, value) = (|units: &f64| scale.label(*units), |value: &f64| significant(*value));
        let mut mesh = chart.configure_mesh();
        mesh.disable_x_mesh().max_light_lines(0).x_labels(6).y_labels(5).axis_style(TRANSPARENT);
        mesh.x_label_formatter(&time).y_label_formatter(&value).draw().ok()?;
        for points in runs {
            chart.draw_series(LineSeries::new(points.iter().copied(), BLUE.filled()).point_size(2)).ok()?;
        }
    }
    Some(svg)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::at;

    #[test]
    fn any_values_that_can_be_stored_are_drawn_inside_their_axis() {
        let cases: [&[f64]; 6] =
            [&[0.0, 0.0], &[2.5, 2.5], &[1e-15, 2e-15], &[-LARGEST, LARGEST], &[-3.0, -3.0], &[LARGEST, LARGEST]];
        for (values, from_zero) in cases.into_iter().flat_map(|values| [(values, true), (values, false)]) {
            let axis = range(values, from_zero);
            assert!(values.iter().all(|value| axis.contains(value)), "{values:?} in {axis:?}");
            let svg = plot(&[vec![(0.0, values[0]), (9.0, values[1])]], Scale::new(at(0), at(9)), axis).unwrap();
            assert_eq!(svg.matches("<circle").count(), 2, "{values:?}");
        }
    }
}
