//! Which of a container's resources are accelerators, and how many it has.
//!
//! Kubernetes does not say what an extended resource is, so this goes by the names that device plugins use.

use k8s_openapi::{api::core::v1::ResourceRequirements, apimachinery::pkg::api::resource::Quantity};

use super::quantity;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Devices {
    None,
    /// Whole GPUs, or MIG instances.
    Gpus(i64),
    /// Accelerators that PyTorch may not be able to count for itself.
    Others(i64),
    /// A claim, or a share of GPU memory or time: only the node knows how many devices that is.
    Uncounted,
}

#[derive(Debug, PartialEq)]
enum Class {
    Gpu,
    Other,
    Share,
}

const OTHERS: [&str; 9] = [
    "habana.ai/gaudi",
    "aws.amazon.com/neuron",
    "aws.amazon.com/neuroncore",
    "aws.amazon.com/neurondevice",
    "google.com/tpu",
    "huawei.com/npu",
    "cambricon.com/mlu",
    "hygon.com/dcu",
    "hygon.com/dcunum",
];
/// These name a part of a device, or a setting for one.
const PARTS: [&str; 6] = ["mem", "core", "tiles", "ratio", "priority", "monitoring"];
/// NVIDIA's network operator shares the prefix `nvidia.com`, and NICs are often named after the GPU beside them.
const NETWORKS: [&str; 6] = ["rdma", "sriov", "roce", "mlnx", "hostdev", "gpudirect"];
const BRANDS: [&str; 6] = ["mig", "tesla", "rtx", "geforce", "quadro", "titan"];
/// What comes before the number in the name of a model or a chip, as in A100 or GA102GL.
const SERIES: [&str; 14] = ["a", "b", "h", "k", "l", "p", "t", "v", "ad", "ga", "gb", "gh", "tu", "rtx"];

impl Devices {
    pub(crate) fn of(resources: &ResourceRequirements) -> Self {
        let mut listed = [&resources.requests, &resources.limits].into_iter().flatten().map(Self::among);
        let has_claims = resources.claims.as_ref().is_some_and(|claims| !claims.is_empty());
        // Beside devices that are asked for by number, a claim is most likely for a network.
        match listed.clone().find(|devices| devices.count().is_some()) {
            Some(counted) => counted,
            None if has_claims || listed.any(|devices| devices == Self::Uncounted) => Self::Uncounted,
            None => Self::None,
        }
    }

    /// Those in one set of requests or limits.
    pub(crate) fn among<'a>(resources: impl IntoIterator<Item = (&'a String, &'a Quantity)>) -> Self {
        let (mut gpus, mut others, mut shares) = (0i64, 0i64, 0i64);
        for (name, amount) in resources {
            let total = match class(&name.to_ascii_lowercase()) {
                Some(Class::Gpu) => &mut gpus,
                Some(Class::Other) => &mut others,
                Some(Class::Share) => &mut shares,
                None => continue,
            };
            *total = total.saturating_add(quantity::units(amount).unwrap_or(0));
        }
        match (gpus, others, shares) {
            (1.., _, _) => Self::Gpus(gpus),
            (_, 1.., _) => Self::Others(others),
            (_, _, 1..) => Self::Uncounted,
            _ => Self::None,
        }
    }

    pub(crate) fn count(self) -> Option<i64> {
        match self {
            Self::Gpus(count) | Self::Others(count) => Some(count),
            Self::None | Self::Uncounted => None,
        }
    }
}

fn class(resource: &str) -> Option<Class> {
    let (vendor, name) = resource.split_once('/').unwrap_or(("", resource));
    let mentions = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let (is_nvidia, says_gpu) = (vendor == "nvidia.com", resource.contains("gpu"));
    if OTHERS.contains(&resource) {
        Some(Class::Other)
    } else if vendor == "rdma" || mentions(&NETWORKS) {
        None
    } else if mentions(&PARTS) {
        // Under NVIDIA's prefix, these only qualify a count that is given beside them.
        (says_gpu && !is_nvidia).then_some(Class::Share)
    } else if says_gpu || is_nvidia && name.split(['-', '_', '.']).any(is_model) {
        Some(Class::Gpu)
    } else {
        resource.starts_with("huawei.com/ascend").then_some(Class::Other)
    }
}

fn is_model(word: &str) -> bool {
    let series = word.find(|c: char| c.is_ascii_digit()).map(|number| &word[..number]);
    BRANDS.contains(&word) || series.is_some_and(|series| SERIES.contains(&series))
}

/// How many whole GPUs a set of requests or limits holds.
pub fn gpus<'a>(resources: impl IntoIterator<Item = (&'a String, &'a Quantity)>) -> i64 {
    if let Devices::Gpus(count) = Devices::among(resources) { count } else { 0 }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::from;

    #[test]
    fn a_resource_is_known_by_its_name() {
        let cases = [
            (
                Devices::Gpus(2),
                "nvidia.com/gpu nvidia.com/gpu.shared nvidia.com/mig-1g.5gb nvidia.com/A100 nvidia.com/h100-80gb \
                 nvidia.com/GA102GL_A10 nvidia.com/Tesla-T4 amd.com/gpu gpu.intel.com/i915 volcano.sh/vgpu-number",
            ),
            (
                Devices::Others(2),
                "habana.ai/gaudi aws.amazon.com/neuron aws.amazon.com/neuroncore google.com/tpu huawei.com/Ascend910",
            ),
            (Devices::Uncounted, "aliyun.com/gpu-mem volcano.sh/vgpu-memory koordinator.sh/gpu-core"),
            (
                Devices::None,
                "cpu memory hugepages-2Mi rdma/hca rdma/gpu0 nvidia.com/gpumem nvidia.com/gpucores nvidia.com/hostdev \
                 nvidia.com/rail0 nvidia.com/mlnx_sriov_p1 vpc.amazonaws.com/efa huawei.com/Ascend910B-memory",
            ),
        ];
        for (expected, names) in cases {
            for name in names.split_whitespace() {
                assert_eq!(Devices::of(&from(json!({"limits": {name: 2}}))), expected, "{name}");
            }
        }
    }

    #[test]
    fn several_resources_make_one_answer() {
        let claims = json!([{"name": "devices"}]);
        let cases = [
            (json!({"limits": {"nvidia.com/mig-1g.5gb": 2, "nvidia.com/mig-2g.10gb": 1}}), Devices::Gpus(3)),
            (json!({"limits": {"gpu.intel.com/millicores": 500, "gpu.intel.com/xe": 1}}), Devices::Gpus(1)),
            (json!({"limits": {"amd.com/gpu": 0, "nvidia.com/gpu": 4}}), Devices::Gpus(4)),
            (json!({"limits": {"nvidia.com/gpu": 0}, "claims": []}), Devices::None),
            (json!({"requests": {"cpu": 8}, "limits": {"google.com/tpu": 4}}), Devices::Others(4)),
            (json!({"limits": {"cpu": 8}, "claims": claims}), Devices::Uncounted),
            (json!({"limits": {"nvidia.com/gpu": 4}, "claims": claims}), Devices::Gpus(4)),
        ];
        for (resources, expected) in cases {
            assert_eq!(Devices::of(&from(resources.clone())), expected, "{resources}");
        }
    }
}
