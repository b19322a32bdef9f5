//! Merges a TrainJob onto its runtime. A `Workload` exists only if the result is valid.

use k8s_openapi::{
    DeepMerge,
    api::{
        batch::v1::JobSpec,
        core::v1::{Container, EnvFromSource, PodSpec, SecretEnvSource},
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};

use super::{Problem, gang::Gang, patches, policy, require, validate};
use crate::api::{
    env,
    jobset::{Dependency, JobSetSpec, Milestone, ReplicatedJob, StartupOrder},
    keys,
    runtime::{MlPolicy, RuntimeSpec},
    trainjob::{Initializer, TrainJobSpec, Trainer},
};

#[derive(Debug)]
pub struct Workload {
    pub name: String,
    /// Labels and annotations for every Job.
    pub metadata: ObjectMeta,
    pub groups: Vec<Group>,
    /// The policies. Its replicated jobs have moved to `groups`.
    pub set: JobSetSpec,
    pub gang: Option<Gang>,
    /// Present under the MPI policy.
    pub hostfile: Option<String>,
    /// Fields that were accepted but have no effect.
    pub without_effect: Vec<String>,
}

/// A replicated job, with its templates taken apart for editing.
#[derive(Clone, Debug)]
pub struct Group {
    pub name: String,
    pub group_name: String,
    pub replicas: i32,
    /// Pods in each Job.
    pub pods: i32,
    /// Its ancestor-step label, if that is one that we know.
    pub step: Option<&'static str>,
    pub depends_on: Vec<Dependency>,
    pub job_meta: ObjectMeta,
    pub job: JobSpec,
    pub pod_meta: ObjectMeta,
    pub pod: PodSpec,
}

impl Workload {
    pub fn new(name: &str, spec: &TrainJobSpec, runtime: RuntimeSpec) -> Result<Self, Problem> {
        let RuntimeSpec { ml_policy, pod_group_policy, template } = runtime;
        let mut set = template.spec;
        let groups = std::mem::take(&mut set.replicated_jobs).into_iter().map(Group::from).collect();
        let (name, metadata) = (name.into(), template.metadata);
        let mut workload = Self { name, metadata, groups, set, gang: None, hostfile: None, without_effect: Vec::new() };
        let no_overrides = Trainer::default();
        let trainer = spec.trainer.as_ref().unwrap_or(&no_overrides);

        patches::apply(&mut workload, spec)?;
        validate::templates(&workload)?;
        require!(
            spec.trainer.is_none() || workload.trainer().is_some(),
            "spec.trainer has nothing to apply to: no replicated job of the runtime has the label {}: trainer",
            keys::ANCESTOR_STEP
        );
        workload.size(trainer, ml_policy.as_ref());
        validate::size(&workload)?;
        validate::quantities(&workload)?;
        if let Some(ml_policy) = &ml_policy {
            policy::apply(&mut workload, ml_policy, spec)?;
        }
        workload.override_trainer(trainer, ml_policy.as_ref());
        let initializers = spec.initializer.clone().unwrap_or_default();
        workload.initialize(keys::DATASET_INITIALIZER, initializers.dataset)?;
        workload.initialize(keys::MODEL_INITIALIZER, initializers.model)?;
        workload.order_startup();
        workload.gang = Gang::form(&mut workload, &pod_group_policy)?;
        Ok(workload)
    }

    pub fn trainer(&self) -> Option<&Group> {
        self.groups.iter().find(|group| group.is_trainer())
    }

    pub fn trainer_container(&mut self) -> Option<&mut Container> {
        self.groups.iter_mut().find(|group| group.is_trainer())?.container(keys::NODE)
    }

    pub fn group(&mut self, name: &str) -> Option<&mut Group> {
        self.groups.iter_mut().find(|group| group.name == name)
    }

    pub fn subdomain(&self) -> &str {
        self.set.network.subdomain.as_deref().filter(|subdomain| !subdomain.is_empty()).unwrap_or(&self.name)
    }

    pub fn has_service(&self) -> bool {
        self.set.network.enable_dns_hostnames != Some(false)
    }

    pub fn hostname(&self, replicated_job: &str, replica: i32, index: i32) -> String {
        format!("{}-{replicated_job}-{replica}-{index}.{}", self.name, self.subdomain())
    }

    pub fn coordinator(&self) -> Option<String> {
        let pod = self.set.coordinator.as_ref()?;
        Some(self.hostname(&pod.replicated_job, pod.job_index.unwrap_or(0), pod.pod_index.unwrap_or(0)))
    }

    /// Pod counts and resources are Kubeflow's, oddities included, because Kueue charges quota by those.
    fn size(&mut self, trainer: &Trainer, ml_policy: Option<&MlPolicy>) {
        let mpi = ml_policy.and_then(|policy| policy.mpi.as_ref());
        let launcher_is_node = mpi.is_some_and(|mpi| mpi.run_launcher_as_node);
        for group in &mut self.groups {
            let is_worker = mpi.is_some() && group.name == keys::NODE;
            if let Some(policy) = ml_policy.filter(|_| group.is_trainer()) {
                group.pods = policy.num_nodes.unwrap_or(1).max(1);
            }
            match trainer.num_nodes {
                Some(nodes) if is_worker && launcher_is_node => group.pods = nodes.saturating_sub(1).max(1),
                Some(nodes) if is_worker || mpi.is_none() && group.is_trainer() => group.pods = nodes,
                _ => {}
            }
            if ml_policy.is_some()
                && (group.is_trainer() || is_worker && launcher_is_node)
                && let Some(container) = group.container(keys::NODE)
            {
                container.resources.merge_from(trainer.resources_per_node.clone());
            }
        }
        if ml_policy.is_none() && trainer.resources_per_node.is_some() {
            self.without_effect.push(
                "spec.trainer.resourcesPerNode has no effect, as in Kubeflow Trainer: the runtime needs an mlPolicy."
                    .into(),
            );
        }
    }

    fn override_trainer(&mut self, trainer: &Trainer, ml_policy: Option<&MlPolicy>) {
        let Some(container) = self.trainer_container() else { return };
        container.image = trainer.image.clone().or(container.image.take());
        if !policy::writes_command(ml_policy, trainer) {
            container.command = trainer.command.clone().or(container.command.take());
        }
        container.args = trainer.args.clone().or(container.args.take());
        env::set(container, trainer.env.iter().cloned());
    }

    fn initialize(&mut self, step: &str, initializer: Option<Initializer>) -> Result<(), Problem> {
        let Some(Initializer { storage_uri, env: variables, secret_ref }) = initializer else { return Ok(()) };
        let field = step.trim_end_matches("-initializer");
        let group = self.groups.iter_mut().find(|group| group.step == Some(step));
        let Some(container) = group.and_then(|group| group.container(step)) else {
            return Err(Problem::invalid(format!(
                "spec.initializer.{field} needs a runtime with a {step} replicated job and container"
            )));
        };
        env::set(container, storage_uri.map(|uri| env::literal("STORAGE_URI", uri)).into_iter().chain(variables));
        if let Some(secret) = secret_ref {
            let secret_ref = Some(SecretEnvSource { name: secret.name, optional: None });
            container.env_from.get_or_insert_default().push(EnvFromSource { secret_ref, ..EnvFromSource::default() });
        }
        Ok(())
    }

    /// Starting in order is the same as waiting for every earlier replicated job to be ready.
    fn order_startup(&mut self) {
        if self.set.startup_policy.as_ref().is_some_and(|policy| policy.startup_policy_order == StartupOrder::InOrder) {
            let mut earlier = Vec::new();
            for group in &mut self.groups {
                group.depends_on.clone_from(&earlier);
                earlier.push(Dependency { name: group.name.clone(), status: Milestone::Ready });
            }
        }
    }
}

impl Group {
    pub fn is_trainer(&self) -> bool {
        self.step == Some(keys::TRAINER)
    }

    pub fn container(&mut self, name: &str) -> Option<&mut Container> {
        env::containers_mut(&mut self.pod).find(|container| container.name == name)
    }
}

impl From<ReplicatedJob> for Group {
    fn from(replicated: ReplicatedJob) -> Self {
        let (job_meta, mut job) =
            (replicated.template.metadata.unwrap_or_default(), replicated.template.spec.unwrap_or_default());
        let pod = std::mem::take(&mut job.template);
        let label = job_meta.labels.as_ref().and_then(|labels| labels.get(keys::ANCESTOR_STEP));
        let steps = [keys::TRAINER, keys::DATASET_INITIALIZER, keys::MODEL_INITIALIZER];
        let step = steps.into_iter().find(|step| label.is_some_and(|label| label == step));
        Self {
            name: replicated.name,
            group_name: replicated.group_name,
            replicas: if step.is_some() { 1 } else { replicated.replicas.max(0) },
            pods: job.parallelism.unwrap_or(1).max(1),
            step,
            depends_on: replicated.depends_on,
            job_meta,
            job,
            pod_meta: pod.metadata.unwrap_or_default(),
            pod: pod.spec.unwrap_or_default(),
        }
    }
}
