//! A counter whose labels tenants choose, with a bound on its series.

use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use prometheus_client::{
    encoding::{EncodeMetric, MetricEncoder, NoLabelSet},
    metrics::MetricType,
};

const MAX_SERIES: usize = 6000;
const MAX_SERIES_OF_A_NAMESPACE: usize = 120;
/// Namespaces and queues come and go.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(24 * 3600);
/// No namespace or queue can have this name.
const OVERFLOW: &str = "(other)";

/// The first label is the namespace, and the last takes its values from a fixed set. What is over a bound is counted all the
/// same, with `(other)` for the labels between, or else for the namespace too.
#[derive(Clone, Debug)]
pub(super) struct Tally<const N: usize> {
    labels: [&'static str; N],
    state: Arc<Mutex<State<N>>>,
}

#[derive(Debug, Default)]
struct State<const N: usize> {
    series: BTreeMap<[String; N], Series>,
    of_namespace: HashMap<String, usize>,
}

#[derive(Debug)]
struct Series {
    value: f64,
    has_been_read: bool,
    changed: Instant,
}

impl<const N: usize> Tally<N> {
    pub fn new(labels: [&'static str; N]) -> Self {
        Self { labels, state: Arc::default() }
    }

    pub fn add(&self, values: [&str; N], amount: f64) {
        if !(amount > 0.0 && amount.is_finite()) {
            return;
        }
        let State { series, of_namespace } = &mut *self.state.lock();
        let mut values = values.map(String::from);
        if !series.contains_key(&values) && of_namespace.get(&values[0]) >= Some(&MAX_SERIES_OF_A_NAMESPACE) {
            values[1..N - 1].fill(OVERFLOW.into());
        }
        if !series.contains_key(&values) && series.len() >= MAX_SERIES {
            values[..N - 1].fill(OVERFLOW.into());
        }
        let series = series.entry(values).or_insert_with_key(|values| {
            *of_namespace.entry(values[0].clone()).or_default() += 1;
            Series { value: 0.0, has_been_read: false, changed: Instant::now() }
        });
        (series.value, series.changed) = (series.value + amount, Instant::now());
    }

    /// A new series reads 0 once, since Prometheus takes a first sample for the level that it starts from.
    fn read(&self, now: Instant) -> Vec<([String; N], f64)> {
        let State { series, of_namespace } = &mut *self.state.lock();
        for (values, _) in series.extract_if(.., |_, it| now.duration_since(it.changed) > FORGOTTEN_AFTER) {
            of_namespace.entry(values[0].clone()).and_modify(|count| *count -= 1);
        }
        of_namespace.retain(|_, count| *count > 0);
        let sample = |it: &mut Series| if std::mem::replace(&mut it.has_been_read, true) { it.value } else { 0.0 };
        series.iter_mut().map(|(values, series)| (values.clone(), sample(series))).collect()
    }
}

impl<const N: usize> EncodeMetric for Tally<N> {
    fn encode(&self, mut encoder: MetricEncoder) -> fmt::Result {
        for (values, value) in self.read(Instant::now()) {
            let labels = Vec::from_iter(self.labels.into_iter().zip(values));
            encoder.encode_family(&labels)?.encode_counter::<NoLabelSet, _, u64>(&value, None)?;
        }
        Ok(())
    }

    fn metric_type(&self) -> MetricType {
        MetricType::Counter
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tally() -> Tally<3> {
        Tally::new(["namespace", "queue", "activity"])
    }

    fn values(tally: &Tally<3>, now: Instant) -> Vec<f64> {
        tally.read(now).into_iter().map(|(_, value)| value).collect()
    }

    #[test]
    fn a_series_starts_from_zero_and_goes_once_it_has_been_idle_for_a_day() {
        let (tally, now) = (tally(), Instant::now());
        [2.0, -1.0, f64::NAN, f64::INFINITY].into_iter().for_each(|amount| tally.add(["a", "q", "compute"], amount));
        assert_eq!([values(&tally, now), values(&tally, now)], [[0.0], [2.0]]);
        assert!(values(&tally, now + 2 * FORGOTTEN_AFTER).is_empty() && tally.state.lock().of_namespace.is_empty());
    }

    #[test]
    fn what_is_over_a_bound_is_still_counted() {
        for (namespaces, queues, series, overflow) in [
            (1, 1000, MAX_SERIES_OF_A_NAMESPACE + 1, ["0", OVERFLOW, "data"]),
            (7000, 1, MAX_SERIES + 1, [OVERFLOW, OVERFLOW, "data"]),
        ] {
            let tally = tally();
            for (namespace, queue) in (0..namespaces).flat_map(|it| (0..queues).map(move |queue| (it, queue))) {
                tally.add([&namespace.to_string(), &queue.to_string(), "data"], 1.0);
            }
            assert!(tally.read(Instant::now()).iter().any(|(values, _)| *values == overflow));
            let values = values(&tally, Instant::now());
            assert_eq!((values.len(), values.iter().sum()), (series, f64::from(namespaces * queues)));
        }
    }
}
