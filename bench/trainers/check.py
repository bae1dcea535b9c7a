"""Checks `sft` and `dpo` exports against TRL's real trainers and chat templates.

    pip install torch trl
    python bench/trainers/check.py FILE...

Each file is loaded with `datasets`, as a user would load it. `SFTTrainer` or `DPOTrainer` then takes one step on it,
with a real tokenizer and a tiny model whose weights are random. Last, rows are rendered through three of the chat
templates that TRL ships, and each message, tool call and result is looked for in the text.

The exit status is 1 if a step fails, or if a template fails in a way that docs/export.md does not list.
"""

import argparse
import json
import math
import os
import sys
import tempfile
from collections import Counter
from importlib.resources import files

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import datasets  # noqa: E402
import torch  # noqa: E402
import transformers  # noqa: E402
import trl  # noqa: E402

TEMPLATES = {"Qwen3": "qwen3", "Llama 3.1": "llama3_1", "gpt-oss": "gptoss"}
# transformers passes a message's reasoning to a template under both of these keys, whichever one the file has.
REASONING_KEYS = ("reasoning_content", "thinking")
BATCH_SIZE = 2


def template_text(name):
    return (files("trl") / "chat_templates" / f"{TEMPLATES[name]}.jinja").read_text(encoding="utf-8")


def conversations_of(row):
    if "messages" in row:
        return [row["messages"]]
    return [row["prompt"] + row["chosen"], row["prompt"] + row["rejected"]]


def calls_of(messages):
    return [call["function"] for message in messages for call in message.get("tool_calls", [])]


def reasoning_of(message):
    return next((message[key] for key in REASONING_KEYS if key in message), "")


def has_calls(row):
    return any(calls_of(messages) for messages in conversations_of(row))


def tiny_model(tokenizer):
    config = transformers.Qwen3Config(
        vocab_size=len(tokenizer),
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_key_value_heads=1,
        head_dim=8,
    )
    torch.manual_seed(0)
    return transformers.AutoModelForCausalLM.from_config(config)


def take_step(dataset, tokenizer, folder):
    """Trains on one batch, and returns a line that says what happened."""
    # The shortest rows with tool calls go first: they are the ones to check, and need the least memory.
    order = sorted(enumerate(dataset), key=lambda item: (not has_calls(item[1]), len(json.dumps(item[1]))))
    batch = dataset.select([index for index, _ in order[:BATCH_SIZE]])
    model = tiny_model(tokenizer)
    before = model.lm_head.weight.detach().clone()
    settings = {
        "output_dir": folder,
        "max_steps": 1,
        "per_device_train_batch_size": BATCH_SIZE,
        "learning_rate": 1e-2,
        "max_length": None,
        "use_cpu": True,
        "bf16": False,
        "report_to": "none",
        "save_strategy": "no",
        "disable_tqdm": True,
    }
    common = {"train_dataset": batch, "processing_class": tokenizer}
    if "messages" in dataset.column_names:
        trainer = trl.SFTTrainer(model, args=trl.SFTConfig(**settings), **common)
    else:
        trainer = trl.DPOTrainer(model, tiny_model(tokenizer), args=trl.DPOConfig(**settings), **common)
    trainer.remove_callback(transformers.PrinterCallback)
    loss = trainer.train().training_loss
    if not math.isfinite(loss) or torch.equal(before, model.lm_head.weight):
        raise RuntimeError(f"The step taught the model nothing. Its loss was {loss}.")
    with_calls = sum(has_calls(row) for row in batch)
    return f"{type(trainer).__name__} took a step on {len(batch)} rows, {with_calls} with tool calls: loss {loss:.3f}"


def known_limit(template, messages, tools):
    """The documented reason, if there is one, why this template cannot take these messages."""
    if template != "Qwen3" and any(len(message.get("tool_calls", [])) > 1 for message in messages):
        return "parallel calls"
    if template == "gpt-oss" and any(m.get("tool_calls") and m["content"] and reasoning_of(m) for m in messages):
        return "a call with both text and reasoning"
    if template == "gpt-oss" and any("description" not in tool["function"] for tool in tools or []):
        return "a tool with no description"
    return None


def missing_from(rendered, template, messages, tools):
    """The first thing that should be in the rendered text and is not."""
    expected = [("a tool's definition", tool["function"]["name"]) for tool in tools or []]
    for call in calls_of(messages):
        if not isinstance(call["arguments"], dict):
            return "arguments as an object"
        expected.append(("a call's arguments", json.dumps(call["arguments"], ensure_ascii=False)))
    for message in messages:
        # Llama 3.1 drops the text beside a call. gpt-oss takes it for reasoning, which it drops in earlier turns.
        if "tool_calls" in message and template != "Qwen3":
            continue
        content = message["content"].split("</think>")[-1] if message["role"] == "assistant" else message["content"]
        if message["role"] == "tool" and template != "Qwen3":
            content = json.dumps(content, ensure_ascii=False)
        expected.append((f"a message of the role {message['role']}", content.strip()))
    if template != "Llama 3.1":
        expected.append(("the last reply's reasoning", reasoning_of(messages[-1]).strip()))
    return next((what for what, text in expected if text not in rendered), None)


def render(rows, tokenizer, template):
    """Counts the conversations by what became of them. A count whose name starts with FAILED is unexpected."""
    source = template_text(template)
    outcomes = Counter()
    for row in rows:
        tools = json.loads(row.get("tools") or "null")
        for messages in conversations_of(row):
            try:
                rendered = tokenizer.apply_chat_template(messages, tools=tools, chat_template=source, tokenize=False)
                missing = missing_from(rendered, template, messages, tools)
                problem = missing and f"silently lose {missing}"
            except Exception as error:
                problem = f"raise {str(error)[:80]!r}"
            limit = known_limit(template, messages, tools)
            if not problem:
                outcomes["render correctly"] += 1
            else:
                outcomes[f"have {limit} and {problem}" if limit else f"FAILED: {problem}"] += 1
    return outcomes


def check(path, tokenizer, max_rows):
    with tempfile.TemporaryDirectory() as folder:
        builder = "parquet" if path.endswith(".parquet") else "json"
        dataset = datasets.load_dataset(builder, data_files=path, split="train", cache_dir=folder)
        print(f"{path}: {len(dataset)} rows with the columns {', '.join(dataset.column_names)}")
        rows = dataset.select(range(min(max_rows, len(dataset))))
        print(f"  {take_step(rows, tokenizer, folder)}")
        passed = True
        for template in TEMPLATES:
            for outcome, count in render(rows, tokenizer, template).most_common():
                print(f"  {template}: {count} {outcome}")
                passed = passed and not outcome.startswith("FAILED")
        return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a Hub name or a folder")
    parser.add_argument("--max-rows", type=int, default=2000, help="how many rows of each file to render")
    options = parser.parse_args()

    datasets.disable_progress_bars()
    transformers.logging.set_verbosity_error()
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.tokenizer)
    tokenizer.chat_template = template_text("Qwen3")
    print(", ".join(f"{module.__name__} {module.__version__}" for module in (trl, transformers, datasets, torch)))
    results = [check(path, tokenizer, options.max_rows) for path in options.files]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
