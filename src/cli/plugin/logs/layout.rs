//! How a training container's spec spreads the ranks over the pods.

use k8s_openapi::api::core::v1::Container;

use crate::api::{devices, env};

#[derive(Clone, Debug, PartialEq)]
pub enum Layout {
    /// The pod with index I has the ranks from I × `each` on. `source` says how we know.
    Even { each: u32, pods: Option<u32>, source: String },
    /// It runs mpirun, which fills the hostfile's slots in order unless it is told otherwise.
    Mpi { by_slot: bool },
    /// The spec does not settle it, for this reason.
    Unknown { pods: Option<u32>, why: &'static str },
}

impl Layout {
    /// `None` if no framework's variables are there.
    pub fn of(container: &Container) -> Option<Self> {
        let spec = Spec::new(container);
        let one_each = |pods, source: &str| Self::Even { each: 1, pods, source: source.into() };
        if spec.has("OMPI_MCA_orte_default_hostfile") {
            let remaps = ["map-by", "rank-by", "rankfile", "npernode", "pernode", "N", "host", "H"];
            Some(Self::Mpi { by_slot: remaps.iter().all(|flag| spec.flag(flag).is_none()) })
        } else if spec.has("PET_NNODES") {
            Some(spec.torch())
        } else if spec.has("JAX_PROCESS_ID") {
            let pods = spec.variable("JAX_NUM_PROCESSES").and_then(|count| count.parse().ok());
            Some(match spec.variable("JAX_PROCESS_ID") {
                Some(_) => Self::Unknown { pods: None, why: "the job sets JAX_PROCESS_ID itself" },
                None => one_each(pods, "JAX's one process a pod"),
            })
        } else if spec.has("DMLC_TASK_ID") {
            Some(match spec.gpus() {
                0 | 1 => one_each(None, "XGBoost's one process a pod"),
                _ => Self::Unknown { pods: None, why: "XGBoost's tracker numbers the workers of a pod's several GPUs" },
            })
        } else {
            None
        }
    }
}

struct Spec<'a> {
    container: &'a Container,
    /// The words of the command, and of a shell script within it.
    words: Vec<&'a str>,
}

impl<'a> Spec<'a> {
    fn new(container: &'a Container) -> Self {
        let command = container.command.iter().chain(&container.args).flatten();
        let words = command.flat_map(|part| part.split(|c: char| c.is_whitespace() || "=\"'\\;".contains(c)));
        Self { container, words: words.filter(|word| !word.is_empty()).collect() }
    }

    fn has(&self, variable: &str) -> bool {
        env::find(self.container, variable).is_some()
    }

    fn variable(&self, name: &str) -> Option<&'a str> {
        env::find(self.container, name)?.value.as_deref()
    }

    /// The word after a flag, which may be spelt with underscores.
    fn flag(&self, name: &str) -> Option<&'a str> {
        let is_flag = |word: &str| word.starts_with('-') && word.trim_start_matches('-').replace('_', "-") == name;
        self.words.windows(2).rfind(|pair| is_flag(pair[0])).map(|pair| pair[1])
    }

    /// One of torchrun's settings, and where it was given. A flag wins over its variable.
    fn setting(&self, flag: &str) -> Option<(&'a str, String)> {
        let variable = format!("PET_{}", flag.to_uppercase().replace('-', "_"));
        match self.flag(flag).filter(|value| !value.contains(&variable)) {
            Some(value) => Some((value, format!("--{flag}={value}"))),
            None => self.variable(&variable).map(|value| (value, format!("{variable}={value}"))),
        }
    }

    fn gpus(&self) -> u32 {
        let limits = self.container.resources.iter().flat_map(|resources| &resources.limits).flatten();
        devices::gpus(limits).try_into().unwrap_or(0)
    }

    fn torch(&self) -> Layout {
        let pods = self.variable("PET_NNODES").and_then(|count| count.parse().ok());
        let unknown = |why| Layout::Unknown { pods, why };
        if self.setting("rdzv-backend").is_some_and(|(backend, _)| backend != "static") {
            return unknown("torchrun's rendezvous numbers the pods as they join");
        }
        if self.words.windows(2).any(|pair| pair == ["accelerate", "launch"]) || self.flag("num-gpus").is_some() {
            return unknown("its launcher does not go by PET_NPROC_PER_NODE");
        }
        let Some((asked, source)) = self.setting("nproc-per-node") else {
            return unknown("its spec does not say how many processes a pod has");
        };
        match (asked, asked.parse(), self.gpus()) {
            (_, Ok(each @ 1..), _) => Layout::Even { each, pods, source },
            ("auto" | "gpu", _, each @ 1..) => Layout::Even { each, pods, source: "one process for each GPU".into() },
            _ => unknown("the number of processes in a pod is settled only as it starts"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::from;

    #[test]
    fn the_spec_gives_the_ranks_in_a_pod_or_nothing() {
        let cases = [
            ("PET_NNODES=2 PET_NPROC_PER_NODE=4", "torchrun train.py", 0, Some(4)),
            ("PET_NNODES=2 PET_NPROC_PER_NODE=auto", "torchrun train.py", 8, Some(8)),
            ("PET_NNODES=2 PET_NPROC_PER_NODE=auto", "torchrun train.py", 0, None),
            ("PET_NNODES=2 PET_NPROC_PER_NODE=0", "torchrun train.py", 0, None),
            ("PET_NNODES=2 PET_NPROC_PER_NODE=4", "torchrun --nproc_per_node=2 train.py", 0, Some(2)),
            ("PET_NNODES=2 PET_NPROC_PER_NODE=4", "torchrun --nproc-per-node \\\n '3' train.py", 0, Some(3)),
            ("PET_NNODES=2 PET_NPROC_PER_NODE=4", "torchrun --nproc-per-node ${PET_NPROC_PER_NODE} t.py", 0, Some(4)),
            ("PET_NNODES=2 PET_NPROC_PER_NODE=4", "torchrun --nproc-per-node $GPUS train.py", 4, None),
            ("PET_NNODES=2 PET_NPROC_PER_NODE=4", "torchrun --rdzv_backend c10d train.py", 0, None),
            ("PET_NNODES=2 PET_NPROC_PER_NODE=4 PET_RDZV_BACKEND=c10d", "torchrun train.py", 0, None),
            ("PET_NNODES=2 PET_NPROC_PER_NODE=4", "accelerate launch train.py", 0, None),
            ("JAX_PROCESS_ID", "python train.py", 8, Some(1)),
            ("JAX_PROCESS_ID=3", "python train.py", 8, None),
            ("DMLC_TASK_ID", "python train.py", 1, Some(1)),
            ("DMLC_TASK_ID", "python train.py", 2, None),
        ];
        for (variables, script, gpus, expected) in cases {
            let variable = |text: &str| json!({"name": text.split('=').next(), "value": text.split('=').nth(1)});
            let container = json!({
                "name": "node",
                "command": ["sh", "-c", script],
                "env": Vec::from_iter(variables.split(' ').map(variable)),
                "resources": {"limits": {"nvidia.com/gpu": gpus.to_string()}},
            });
            let each =
                if let Layout::Even { each, .. } = Layout::of(&from(container)).unwrap() { Some(each) } else { None };
            assert_eq!(each, expected, "{variables} {script}");
        }
    }
}
