//! The six standard samplers, as `OTEL_TRACES_SAMPLER` and its argument name them.

use opentelemetry::trace::TraceId;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sampler {
    pub parent_based: bool,
    pub rule: Rule,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Rule {
    Always,
    Never,
    Ratio(f64),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Error {
    #[error("the sampler must be always_on, always_off or traceidratio, with or without parentbased_")]
    UnknownName,
    #[error("the sampler's argument must be a ratio from 0 to 1")]
    NotARatio,
}

impl Sampler {
    pub const TRAINING: Self = Self { parent_based: true, rule: Rule::Always };
    pub const SERVING: Self = Self { parent_based: true, rule: Rule::Ratio(0.05) };

    pub(crate) fn named(name: &str, argument: Option<&str>) -> Result<Self, Error> {
        let name = name.to_ascii_lowercase();
        let rule = match name.strip_prefix("parentbased_").unwrap_or(&name) {
            "always_on" => Rule::Always,
            "always_off" => Rule::Never,
            "traceidratio" => {
                let ratio = argument.unwrap_or("1").parse().ok().filter(|ratio| (0.0..=1.0).contains(ratio));
                Rule::Ratio(ratio.ok_or(Error::NotARatio)?)
            }
            _ => return Err(Error::UnknownName),
        };
        Ok(Self { parent_based: name.starts_with("parentbased_"), rule })
    }

    pub fn name(&self) -> String {
        let rule = match self.rule {
            Rule::Always => "always_on",
            Rule::Never => "always_off",
            Rule::Ratio(_) => "traceidratio",
        };
        format!("{}{rule}", if self.parent_based { "parentbased_" } else { "" })
    }

    pub fn argument(&self) -> Option<String> {
        if let Rule::Ratio(ratio) = self.rule { Some(ratio.to_string()) } else { None }
    }

    /// The decision for a new trace. Like the SDKs, it looks at the ID's low 64 bits.
    pub fn samples(&self, trace_id: TraceId) -> bool {
        match self.rule {
            Rule::Always => true,
            Rule::Never => false,
            Rule::Ratio(ratio) => {
                let low = u128::from_be_bytes(trace_id.to_bytes()) & u128::from(u64::MAX);
                low < (ratio * 2f64.powi(64)) as u128
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::ids;

    #[test]
    fn derived_traces_are_sampled_at_the_ratio() {
        let sampler = Sampler::named("traceidratio", Some("0.25")).unwrap();
        let sampled = (0..4000).filter(|n| sampler.samples(ids::trace_id(&format!("uid-{n}")))).count();
        assert!((900..1100).contains(&sampled), "{sampled}");
    }

    #[test]
    fn a_ratio_out_of_range_is_refused() {
        for ratio in ["1.5", "-0.1", "NaN", "half"] {
            assert_eq!(Sampler::named("parentbased_traceidratio", Some(ratio)), Err(Error::NotARatio));
        }
    }
}
