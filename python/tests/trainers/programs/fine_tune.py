"""Fine-tunes distilgpt2 with Hugging Face's Trainer. The argument overrides its settings."""

import json
import sys

from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer, TrainingArguments

MODEL = "distilbert/distilgpt2"

tokenizer = AutoTokenizer.from_pretrained(MODEL)
texts = [f"Rank {n} waits for rank {n + 1} in a collective." for n in range(10, 42)]
examples = [{"input_ids": ids, "labels": ids} for ids in tokenizer(texts)["input_ids"]]
settings = {
    "output_dir": "out",
    "use_cpu": True,
    "num_train_epochs": 1,
    "per_device_train_batch_size": 2,
    "gradient_accumulation_steps": 2,
    "logging_steps": 1,
    "save_strategy": "no",
    "report_to": "none",
    "disable_tqdm": True,
    **json.loads(sys.argv[1]),
}
arguments = TrainingArguments(**settings)
trainer = Trainer(
    AutoModelForCausalLM.from_pretrained(MODEL),
    arguments,
    train_dataset=examples,
    eval_dataset=examples[:8],
)
trainer.train(resume_from_checkpoint=arguments.resume_from_checkpoint)
if trainer.is_world_process_zero():
    with open("log.json", "w") as file:
        json.dump([entry for entry in trainer.state.log_history if "loss" in entry], file)
