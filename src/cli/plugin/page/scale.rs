//! A job's time as an axis, with round numbers on it.

use jiff::Timestamp;
use plotters::coord::{ranged1d::Ranged, types::RangedCoordf64};

const TICKS: usize = 6;

#[derive(Clone, Copy)]
pub struct Scale {
    from: Timestamp,
    seconds: f64,
}

impl Scale {
    pub fn new(from: Timestamp, until: Timestamp) -> Self {
        Self { from, seconds: until.duration_since(from).as_secs_f64().max(1.0) }
    }

    /// From 0 to 1.
    pub fn fraction(self, time: Timestamp) -> f64 {
        (time.duration_since(self.from).as_secs_f64() / self.seconds).clamp(0.0, 1.0)
    }

    /// The whole axis, in its unit.
    pub fn length(self) -> f64 {
        self.seconds / self.unit().0
    }

    pub fn label(self, units: f64) -> String {
        format!("{} {}", (units * 10.0).round() / 10.0, self.unit().1)
    }

    /// Each as a fraction and a label.
    pub fn ticks(self) -> impl Iterator<Item = (f64, String)> {
        let ticks = RangedCoordf64::from(0.0..self.length()).key_points(TICKS);
        ticks.into_iter().map(move |units| (units / self.length(), self.label(units)))
    }

    fn unit(self) -> (f64, &'static str) {
        let fits = |(seconds, _): &(f64, _)| self.seconds >= 3.0 * seconds;
        [(86_400.0, "d"), (3600.0, "h"), (60.0, "min")].into_iter().find(fits).unwrap_or((1.0, "s"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::at;

    #[test]
    fn ticks_are_round_in_a_unit_that_suits_the_length() {
        let cases = [
            (-5, "0 s, 0.2 s, 0.4 s, 0.6 s, 0.8 s, 1 s"),
            (45, "0 s, 10 s, 20 s, 30 s, 40 s"),
            (1000, "0 min, 5 min, 10 min, 15 min"),
            (40_000, "0 h, 2 h, 4 h, 6 h, 8 h, 10 h"),
            (300_000, "0 d, 1 d, 2 d, 3 d"),
        ];
        for (seconds, expected) in cases {
            let labels = Scale::new(at(0), at(seconds)).ticks().map(|(_, label)| label);
            assert_eq!(Vec::from_iter(labels).join(", "), expected);
        }
    }
}
