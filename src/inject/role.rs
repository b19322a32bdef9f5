//! What a pod is for, which decides its service name, its target containers and its flags.

use super::subject::Subject;
use crate::api::{Labels, env, keys};

const SCHEDULER: &str = "inference-scheduler";
const VLLM_ROLES: [&str; 3] = ["inference-server", "inference-server-decode", "inference-server-prefill"];
const INFERENCE_SERVICE: &str = "serving.kserve.io/inferenceservice";
const APP_NAME: &str = "app.kubernetes.io/name";

pub enum Role {
    /// Training, or any pod that simply asks for the variables.
    General,
    Scheduler,
    Vllm(&'static str),
    /// An InferenceService's predictor, transformer or explainer.
    ModelServer(String),
}

/// The pod is left alone; its owner is told why unless that is as expected.
pub type Unfit = Option<String>;

impl Role {
    pub fn of(labels: &Labels, annotations: &Labels, training: bool) -> Result<Self, Unfit> {
        let label = |key| labels.get(key).map_or("", String::as_str);
        if let Some(role) = annotations.get(keys::ROLE) {
            let known = VLLM_ROLES
                .into_iter()
                .find(|known| known == role)
                .map(Self::Vllm)
                .or((role == SCHEDULER).then_some(Self::Scheduler));
            return known.ok_or_else(|| {
                Some(format!("unknown role; {} must be {SCHEDULER}, {}", keys::ROLE, VLLM_ROLES.join(", ")))
            });
        }
        if is_llm_service(labels) {
            return match label("app.kubernetes.io/component").strip_prefix("llminferenceservice-").ok_or(None)? {
                "router-scheduler" => Ok(Self::Scheduler),
                "workload" | "workload-leader" | "workload-worker" => Ok(Self::Vllm(VLLM_ROLES[1])),
                "workload-prefill" | "workload-leader-prefill" | "workload-worker-prefill" => {
                    Ok(Self::Vllm(VLLM_ROLES[2]))
                }
                _ => Err(None),
            };
        }
        Ok(match label("component") {
            _ if training || !labels.contains_key(INFERENCE_SERVICE) => Self::General,
            component @ ("transformer" | "explainer") => Self::ModelServer(format!("inference-{component}")),
            _ => Self::ModelServer("inference-predictor".into()),
        })
    }

    pub fn is_serving(&self) -> bool {
        !matches!(self, Self::General)
    }

    pub fn is_vllm(&self) -> bool {
        matches!(self, Self::Vllm(_))
    }

    /// By role rather than by job, so that a backend's list of services stays short.
    pub fn service_name(&self, subject: &Subject, labels: &Labels, container: &str) -> String {
        match (self, subject.training.as_ref().map(|training| training.replicated_job)) {
            (Self::Scheduler, _) => SCHEDULER.into(),
            (Self::Vllm(role), _) => (*role).into(),
            (Self::ModelServer(name), _) => name.clone(),
            (Self::General, Some(initializer)) if keys::is_initializer(initializer) => initializer.into(),
            (Self::General, Some(replicated_job)) => format!("trainer-{replicated_job}"),
            (Self::General, None) => {
                let app = [APP_NAME, "app"].into_iter().filter_map(|key| labels.get(key)).find(|name| !name.is_empty());
                env::escape(app.map_or(container, String::as_str))
            }
        }
    }
}

/// The attribute that names the KServe resource that a pod serves for.
pub fn served_name(labels: &Labels) -> Option<(&'static str, &str)> {
    let (attribute, label) =
        if is_llm_service(labels) { ("llmisvc.name", APP_NAME) } else { ("isvc.name", INFERENCE_SERVICE) };
    Some((attribute, labels.get(label)?))
}

fn is_llm_service(labels: &Labels) -> bool {
    labels.get("app.kubernetes.io/part-of").is_some_and(|whole| whole == "llminferenceservice")
}

pub fn is_shell(program: &str) -> bool {
    matches!(program.rsplit('/').next(), Some("sh" | "bash" | "dash" | "ash" | "zsh"))
}
