"""The same four mappings with Hugging Face datasets: python peer.py CONFIG RAW OUT UUID_NAMESPACE.

It is given every core, reads only the Parquet columns it needs, and maps in batches.
"""

import glob
import multiprocessing
import os
import sys
import uuid
from collections import Counter
from datetime import UTC, datetime

import datasets
from datasets import Features, Value, load_dataset

config, raw, out, namespace = sys.argv[1:4] + [uuid.UUID(sys.argv[4])]
CORES = os.cpu_count()
TEXT = Value("string")
MESSAGES = [{"role": TEXT, "content": TEXT}]
FEATURES = Features(
    conversation_id=TEXT,
    source_dataset=TEXT,
    messages=MESSAGES,
    model=TEXT,
    language=TEXT,
    num_turns=Value("int32"),
    created_at=TEXT,
    messages_b=MESSAGES,
    model_b=TEXT,
    winner=TEXT,
    judge_type=TEXT,
    **{f"score_{name}": Value("float32") for name in ["helpfulness", "correctness", "coherence", "safety", "overall"]},
)
ROLES = {"user": "user", "human": "user", "assistant": "assistant", "gpt": "assistant", "llm": "assistant"}
LANGUAGES = {"English": "en", "Chinese": "zh", "Russian": "ru"}
ISO = "%Y-%m-%dT%H:%M:%SZ"


def unified(keys, messages, **columns):
    return (
        {name: [None] * len(keys) for name in FEATURES}
        | columns
        | {
            "conversation_id": [str(uuid.uuid5(namespace, f"{config}:{key}")) for key in keys],
            "source_dataset": [config] * len(keys),
            "messages": messages,
            "num_turns": [len(conversation) for conversation in messages],
        }
    )


def turns(conversations, role, content):
    return [[{"role": ROLES[m[role]], "content": m[content]} for m in conversation] for conversation in conversations]


def utc(seconds):
    return datetime.fromtimestamp(float(seconds), UTC).strftime(ISO)


def wildchat(batch, rows):
    return unified(
        rows,
        turns(batch["conversation"], "role", "content"),
        model=batch["model"],
        language=[LANGUAGES.get(name) for name in batch["language"]],
        created_at=[time.strftime(ISO) for time in batch["timestamp"]],
    )


def shp(batch, rows):
    def side(column):
        pairs = zip(batch["history"], batch[column])
        return [[{"role": "user", "content": post}, {"role": "assistant", "content": reply}] for post, reply in pairs]

    return unified(
        rows,
        side("human_ref_A"),
        messages_b=side("human_ref_B"),
        winner=["a" if label == 1 else "b" for label in batch["labels"]],
        judge_type=["upvotes"] * len(rows),
        language=["en"] * len(rows),
        created_at=[utc(seconds) for seconds in batch["created_at_utc_A"]],
        score_overall=[a / (a + b) for a, b in zip(batch["score_A"], batch["score_B"])],
    )


def sharegpt(batch, rows):
    return unified(rows, turns(batch["conversations"], "from", "value"))


def sharechat(spans, _):
    first = spans["start"][0]
    cells = source[first : spans["end"][-1]]
    groups = [
        sorted(range(start - first, end - first), key=lambda at: int(cells["message_index"][at]))
        for start, end in zip(spans["start"], spans["end"])
    ]
    labels = [Counter(cells["detected_language_final"][at] for at in g if cells["role"][at] == "user") for g in groups]
    return unified(
        [cells["url"][g[0]] for g in groups],
        [[{"role": ROLES[cells["role"][at]], "content": cells["plain_text"][at]} for at in g] for g in groups],
        model=[next((cells["model"][at] for at in g if cells["model"][at]), None) for g in groups],
        language=[LANGUAGES.get(counts.most_common(1)[0][0]) for counts in labels],
        created_at=[utc(cells["message_create_time"][g[0]][3:]) for g in groups],
    )


def write(index):
    result.shard(CORES, index, contiguous=True).to_parquet(f"{out}/train-{index}.parquet")


# The workers inherit this script's globals. Since Python 3.14 they would run it again from the top by default.
multiprocessing.set_start_method("fork")
datasets.disable_progress_bars()
builder, pattern, mapping, options = {
    "wildchat_1m": ("parquet", "data/*", wildchat, {"columns": ["conversation", "model", "language", "timestamp"]}),
    "shp": ("json", "*/*", shp, {}),
    "sharegpt52k": ("json", "*", sharegpt, {}),
    "sharechat": ("csv", "*", sharechat, {"keep_default_na": False}),
}[config]
files = sorted(glob.glob(f"{raw}/{config}/{pattern}"))
rows = source = load_dataset(
    builder, data_files=files, split="train", num_proc=CORES if len(files) > 1 else None, **options
)
if config == "sharechat":
    # datasets cannot group, so this relies on a conversation's rows being adjacent. Colloquy does not.
    urls = source.data["url"].to_pylist()
    starts = [at for at in range(len(urls)) if at == 0 or urls[at] != urls[at - 1]]
    rows = datasets.Dataset.from_dict({"start": starts, "end": starts[1:] + [len(urls)]})
    # A map over a dataset that is in memory would otherwise stay in memory.
    options = {"cache_file_name": f"{out}/mapped.arrow", "new_fingerprint": "mapped"}
else:
    options = {}
os.makedirs(out, exist_ok=True)
result = rows.map(
    mapping,
    batched=True,
    with_indices=True,
    num_proc=CORES,
    features=FEATURES,
    remove_columns=rows.column_names,
    **options,
)
with multiprocessing.Pool(CORES) as pool:
    pool.map(write, range(CORES))
