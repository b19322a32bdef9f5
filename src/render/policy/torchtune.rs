//! torchtune: picks the recipe and config that suit the job's size and fine-tuning method.

use super::nodes::{Nodes, PORT, uncounted};
use crate::{
    api::{
        devices::Devices,
        problem::{Problem, require},
        trainjob::Trainer,
    },
    render::workload::Workload,
};

const LLAMA_70B: &str = "llama3_3/70B";
const QWEN: &str = "qwen2_5/1.5B";
const MODELS: [&str; 4] = ["llama3_2/1B", "llama3_2/3B", LLAMA_70B, QWEN];
/// Paths that belong to the runtime, because its initializers fill them.
const KEPT: [&str; 4] = ["output_dir", "tokenizer.path", "tokenizer.merges_file", "checkpointer.checkpoint_dir"];

pub(super) fn is_requested(trainer: &Trainer) -> bool {
    trainer.command.as_ref().is_some_and(|command| command == &["tune", "run"])
}

pub(super) fn apply(
    workload: &mut Workload,
    trainer: &Trainer,
    nodes: &Nodes,
    processes: Option<i64>,
    runtime_name: &str,
) -> Result<(), Problem> {
    let model = model(runtime_name).filter(|model| MODELS.contains(&model.as_str())).ok_or_else(|| {
        Problem::invalid(format!(
            "torchtune takes its model from spec.runtimeRef.name, as in torchtune-llama3.2-1b, and supports only {}",
            MODELS.join(", ")
        ))
    })?;
    let args = trainer.args.as_deref().unwrap_or_default();
    if let Some(key) = args.iter().find_map(|arg| kept_key(arg)) {
        return Err(Problem::invalid(format!(
            "spec.trainer.args sets {key}, which the torchtune runtime manages; remove it"
        )));
    }
    let is_on = |key: &str| {
        args.iter()
            .filter_map(|arg| arg.split_once('='))
            .any(|(name, value)| name.contains(key) && value.trim().eq_ignore_ascii_case("true"))
    };
    let method = if is_on("model.quantize_base") && !is_on("model.use_dora") {
        "qlora"
    } else if args.iter().any(|arg| arg.contains("model.lora_attn_modules")) {
        "lora"
    } else {
        "full"
    };
    let several_nodes = nodes.count > 1;
    let devices = nodes.devices.count();
    // Every model but the largest has a config for one device, and that runs on any number.
    let assumes_one = processes.is_none() && nodes.devices == Devices::Uncounted && model != LLAMA_70B;
    if assumes_one {
        workload.without_effect.push(uncounted("torchtune uses one"));
    }
    let single_device = !several_nodes && (processes == Some(1) || devices == Some(1) || assumes_one);
    require!(
        !several_nodes || model == LLAMA_70B,
        "torchtune runs {model} on one node only; set spec.trainer.numNodes to 1"
    );
    require!(
        !several_nodes || method == "full",
        "torchtune runs LoRA and QLoRA on one node only; set spec.trainer.numNodes to 1"
    );
    require!(
        method != "qlora" || model != QWEN,
        "torchtune has no QLoRA config for {model}; remove model.quantize_base from spec.trainer.args"
    );
    require!(
        method != "qlora" || single_device || model == LLAMA_70B,
        "torchtune runs QLoRA for {model} on a single device only; ask for one GPU"
    );

    let recipe = if method == "full" { "full" } else { "lora" };
    let (scale, suffix) = match (single_device, several_nodes) {
        (true, _) => ("single_device", "_single_device"),
        (_, true) => ("distributed", "_multinode"),
        _ => ("distributed", ""),
    };
    let Some(container) = workload.trainer_container() else { return Ok(()) };
    let mut command = vec!["tune".to_owned(), "run".into()];
    if several_nodes || processes.or(devices).map_or(!single_device, |count| count > 1) {
        command.push(format!("--rdzv_endpoint={}:{PORT}", nodes.head));
    }
    command.extend([format!("{recipe}_finetune_{scale}"), "--config".into(), format!("{model}_{method}{suffix}")]);
    command.extend(container.command.take().into_iter().flatten().filter(|item| kept_key(item).is_some()));
    container.command = Some(command);
    Ok(())
}

/// `torchtune-qwen2.5-1.5b` is `qwen2_5/1.5B`.
fn model(runtime_name: &str) -> Option<String> {
    let [_, family, size] = runtime_name.split('-').collect::<Vec<_>>()[..] else { return None };
    Some(format!("{}/{}", family.replace('.', "_"), size.to_uppercase()))
}

fn kept_key(argument: &str) -> Option<&'static str> {
    KEPT.into_iter().find(|key| argument.split('=').next() == Some(key))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::render::policy::examples::{asking, merge_on, trainer, warns};

    #[test]
    fn the_config_follows_the_devices() {
        let (full, qlora) = (json!([]), json!(["model.quantize_base= True"]));
        let cases = [
            ("llama3.2-1b", "nvidia.com/mig-1g.5gb", 1, &qlora, Ok("llama3_2/1B_qlora_single_device")),
            ("llama3.2-1b", "nvidia.com/A100", 2, &full, Ok("llama3_2/1B_full")),
            ("llama3.2-1b", "claim", 0, &qlora, Ok("llama3_2/1B_qlora_single_device")),
            ("llama3.3-70b", "claim", 0, &full, Ok("llama3_3/70B_full")),
            ("llama3.2-1b", "nvidia.com/A100", 2, &qlora, Err("on a single device only")),
            ("qwen2.5-1.5b", "nvidia.com/gpu", 1, &qlora, Err("no QLoRA config")),
        ];
        for (model, resource, amount, args, expected) in cases {
            let (name, job) = (format!("torchtune-{model}"), json!({"command": ["tune", "run"], "args": args}));
            let merged = merge_on(&name, json!({"torch": {}}), &[trainer("node", asking(resource, amount))], job);
            match (merged, expected) {
                (Ok(mut workload), Ok(config)) => {
                    let command = workload.trainer_container().unwrap().command.clone().unwrap();
                    let is_single = config.ends_with("single_device");
                    assert_eq!((&**command.last().unwrap(), command[2].starts_with("--rdzv")), (config, !is_single));
                    assert_eq!(warns(&workload, "numProcPerNode"), is_single && resource == "claim", "{model}");
                }
                (Err(problem), Err(words)) => assert!(problem.message.contains(words), "{problem}"),
                (merged, _) => panic!("{model} on {resource}: {merged:?}"),
            }
        }
    }
}
