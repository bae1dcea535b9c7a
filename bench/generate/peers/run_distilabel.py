"""A task that takes a batch through its turns, as distilabel's own multi-turn tasks do, with the cache on."""

import math

from distilabel.models import OpenAILLM
from distilabel.pipeline import Pipeline
from distilabel.steps import LoadDataFromFileSystem, StepInput, StepResources
from distilabel.steps.tasks import Task
from selfplay import BASE_URL, MODEL, add_reply, args, next_request, opening

# A batch waits for its slowest call at every turn. Replicas fill each other's gaps.
REPLICAS = 4


class Converse(Task):
    @property
    def inputs(self):
        return ["prompt", "profile"]

    @property
    def outputs(self):
        return ["messages"]

    def format_input(self, input):
        return next_request(input["messages"], input["profile"])

    def format_output(self, output, input=None):
        return {"done": add_reply(input["messages"], output)}

    def process(self, inputs: StepInput):
        rows = [{**row, "messages": opening(row["prompt"])} for row in inputs]
        unfinished = rows
        while unfinished:
            replies = self.llm.generate_outputs([self.format_input(row) for row in unfinished], max_new_tokens=4096)
            unfinished = [
                row
                for row, reply in zip(unfinished, replies)
                if not self.format_output(reply["generations"][0], row)["done"]
            ]
        yield rows


client, loading, task = {}, {}, {}
if args.concurrency:
    batch = math.ceil(args.concurrency / REPLICAS)
    client = {"max_retries": 100, "timeout": 1200}
    # The loader is asked for one batch at a time, so that one has to feed every replica.
    loading = {"batch_size": batch * REPLICAS}
    task = {"input_batch_size": batch, "resources": StepResources(replicas=REPLICAS)}

with Pipeline(name="selfplay", cache_dir=f"{args.out}/cache") as pipeline:
    llm = OpenAILLM(model=MODEL, base_url=BASE_URL, api_key="none", **client)
    LoadDataFromFileSystem(data_files=args.openings, filetype="json", **loading) >> Converse(llm=llm, **task)

if __name__ == "__main__":
    pipeline.run(use_cache=True)
