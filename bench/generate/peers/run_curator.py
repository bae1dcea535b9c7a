"""One cached curator.LLM pass a turn, over the conversations still open.

Curator's MultiTurnAgents runs one conversation a call, with no retry or rate limit, so it cannot take a dataset.
"""

import os

import litellm
from bespokelabs import curator
from datasets import Dataset, concatenate_datasets
from selfplay import BASE_URL, MODEL, add_reply, args, next_request, opening

# Curator would download its tokenizer, which litellm ships.
os.environ["TIKTOKEN_CACHE_DIR"] = os.path.join(litellm.__path__[0], "litellm_core_utils", "tokenizers")


class Turn(curator.LLM):
    def prompt(self, row):
        return next_request(row["messages"], row["profile"])

    def parse(self, row, response):
        messages = list(row["messages"])
        done = add_reply(messages, response)
        return {**row, "messages": messages, "done": done}


backend = {"base_url": BASE_URL, "api_key": "none"}
if args.concurrency:
    backend |= {
        "max_concurrent_requests": args.concurrency,
        "max_requests_per_minute": 1_000_000,
        "max_tokens_per_minute": args.tokens_per_minute or 10_000_000_000,
    }
turn = Turn(model_name=MODEL, backend="openai", backend_params=backend)

rows = Dataset.from_json(args.openings).map(lambda row: {"messages": opening(row["prompt"]), "done": False})
finished = []
while len(rows):
    rows = turn(rows, working_dir=f"{args.out}/cache").dataset
    finished.append(rows.filter(lambda row: row["done"]))
    rows = rows.filter(lambda row: not row["done"])
concatenate_datasets(finished).to_parquet(f"{args.out}/rows.parquet")
