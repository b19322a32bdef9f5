//! Finds the containers that a pod's role is about.

use k8s_openapi::api::core::v1::{Container, PodSpec};

use super::role::Role;
use crate::api::{Labels, env};

const CONTAINER: &str = "traintrace.dev/container";
const KUBECTL_DEFAULT: &str = "kubectl.kubernetes.io/default-container";
const MAIN: &str = "main";
const MODEL_SERVERS: [&str; 3] = ["kserve-container", "transformer-container", MAIN];

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{CONTAINER} names {0:.64}, and the pod has no such container")]
    Missing(String),
    #[error("it is not clear which container is the main one; name it in the annotation {CONTAINER}")]
    Ambiguous,
}

/// Their names.
pub fn containers(role: &Role, spec: &PodSpec, annotations: &Labels) -> Result<Vec<String>, Error> {
    let names = || env::containers(spec).map(|container| container.name.clone());
    if let Some(name) = annotations.get(CONTAINER).map(|name| name.trim()).filter(|name| !name.is_empty()) {
        return names().find(|known| known == name).map(|name| vec![name]).ok_or_else(|| Error::Missing(name.into()));
    }
    let is_main = |container: &Container| container.name == MAIN;
    // Service meshes set this to a pod's first container, so it has the last word only.
    let is_default = |container: &Container| annotations.get(KUBECTL_DEFAULT) == Some(&container.name);
    let is_named = |names: &[&str], container: &Container| names.contains(&container.name.as_str());
    let is_model_server = |container: &Container| is_named(&MODEL_SERVERS, container);
    let signs: &[&dyn Fn(&Container) -> bool] = match role {
        Role::General => return Ok(names().collect()),
        Role::ModelServer(_) if spec.containers.iter().any(is_model_server) => {
            return Ok(names().filter(|name| MODEL_SERVERS.contains(&name.as_str())).collect());
        }
        Role::ModelServer(_) => &[&is_default],
        Role::Vllm(_) => &[&is_main, &runs_vllm, &|each| is_named(&["vllm", "modelserver"], each), &is_default],
        Role::Scheduler => &[&is_main, &runs_scheduler, &|each| is_named(&["epp"], each), &is_default],
    };
    // Each sign narrows the choice, unless no container that is left shows it.
    let mut candidates: Vec<_> = spec.containers.iter().collect();
    for sign in signs {
        if candidates.iter().any(|container| sign(container)) {
            candidates.retain(|container| sign(container));
        }
    }
    match candidates[..] {
        [only] => Ok(vec![only.name.clone()]),
        _ => Err(Error::Ambiguous),
    }
}

/// By its command, or by its image if that keeps its own entrypoint.
fn runs_vllm(container: &Container) -> bool {
    const IMAGES: [&str; 6] = ["vllm-openai", "vllm-cuda", "vllm-rocm", "vllm-tpu", "llm-d-cuda", "llm-d-rocm"];
    let argv = container.command.iter().chain(&container.args).flatten();
    let words: Vec<_> = argv.flat_map(|argument| argument.split([' ', '\t', '\n', '"', '\'', ';'])).collect();
    let image = image_name(container);
    words.windows(2).any(|pair| base_name(pair[0]) == "vllm" && pair[1] == "serve")
        || words.iter().any(|word| word.starts_with("vllm.entrypoints."))
        || container.command.is_none() && (image == "vllm" || IMAGES.iter().any(|known| image.starts_with(known)))
}

fn runs_scheduler(container: &Container) -> bool {
    let image = image_name(container);
    container.command.iter().flatten().next().is_some_and(|program| base_name(program) == "epp")
        || image == "epp"
        || ["endpoint-picker", "inference-scheduler"].iter().any(|known| image.ends_with(known))
}

/// Without its registry, tag or digest.
fn image_name(container: &Container) -> &str {
    base_name(container.image.as_deref().unwrap_or_default()).split([':', '@']).next().unwrap_or_default()
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::from;

    const VLLM: Role = Role::Vllm("inference-server");

    fn found(role: &Role, annotations: Value, pod: Value) -> Result<String, Error> {
        let spec = from(json!({"containers": pod, "initContainers": [{"name": "fetch", "image": "vllm/vllm-openai"}]}));
        containers(role, &spec, &from(annotations)).map(|names| names.join(","))
    }

    #[test]
    fn a_role_finds_its_container() {
        let (proxy, image) = (json!({"name": "proxy", "image": "envoy"}), "r.test:5000/vllm/vllm-openai:v1@sha256:0");
        let tokenizer = json!({"name": "render", "image": image, "command": ["vllm", "launch", "render"]});
        let table = [
            (VLLM, json!([{"name": "it"}]), "it"),
            (VLLM, json!([{"name": "main"}, {"name": "other", "image": image}]), "main"),
            (VLLM, json!([proxy, tokenizer, {"name": "it", "image": image}]), "it"),
            (VLLM, json!([proxy, {"name": "it", "command": ["/opt/bin/vllm", "serve"]}]), "it"),
            (VLLM, json!([proxy, {"name": "it", "args": ["-c", "eval \"vllm serve m $@\""]}]), "it"),
            (VLLM, json!([proxy, {"name": "it", "args": ["-m", "vllm.entrypoints.openai.api_server"]}]), "it"),
            (VLLM, json!([{"name": "vllm-router", "image": "vllm-router"}, {"name": "vllm"}]), "vllm"),
            (Role::Scheduler, json!([proxy, tokenizer, {"name": "epp"}]), "epp"),
            (Role::Scheduler, json!([proxy, {"name": "it", "image": "llm-d/llm-d-router-endpoint-picker:v1"}]), "it"),
            (Role::ModelServer(String::new()), json!([proxy, {"name": "kserve-container"}]), "kserve-container"),
            (Role::ModelServer(String::new()), json!([{"name": "it"}]), "it"),
            (Role::General, json!([proxy, {"name": "it"}]), "fetch,proxy,it"),
        ];
        for (role, pod, expected) in table {
            assert_eq!(found(&role, json!({}), pod.clone()).as_deref(), Ok(expected), "{pod}");
        }
    }

    #[test]
    fn our_annotation_has_the_first_word_and_kubectls_the_last() {
        let twins = json!([{"name": "a", "image": "vllm"}, {"name": "b", "image": "vllm"}, {"name": "proxy"}]);
        let table = [
            (json!({}), Err(Error::Ambiguous)),
            (json!({KUBECTL_DEFAULT: "b"}), Ok("b".into())),
            (json!({KUBECTL_DEFAULT: "proxy"}), Err(Error::Ambiguous)),
            (json!({CONTAINER: "proxy", KUBECTL_DEFAULT: "b"}), Ok("proxy".into())),
            (json!({CONTAINER: "c"}), Err(Error::Missing("c".into()))),
        ];
        for (annotations, expected) in table {
            assert_eq!(found(&VLLM, annotations.clone(), twins.clone()), expected, "{annotations}");
        }
    }
}
