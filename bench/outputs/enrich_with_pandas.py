"""The join that `colloquy enrich` does, as one would write it in pandas."""

import sys

import pandas as pd

train, prompts, personas, out = sys.argv[1:]
about = ["age", "sex", "occupation", "city", "state"]

rows = pd.read_parquet(train).merge(
    pd.read_parquet(prompts, columns=["prompt_id", "prompt"]), on="prompt_id", how="left"
)
for messages, prompt in zip(rows["messages"], rows.pop("prompt")):
    messages[0]["content"] = prompt
people = pd.read_parquet(personas, columns=["uuid", "persona", *about])
people.columns = ["persona_uuid", "persona", *(f"persona_{name}" for name in about)]
rows.merge(people, on="persona_uuid", how="left").to_parquet(out, index=False)
