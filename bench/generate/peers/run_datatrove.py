"""One rollout function a conversation, with checkpoints and the request cache on."""

import asyncio
import itertools
import random

from datatrove.executor.local import LocalPipelineExecutor
from datatrove.pipeline.inference.run_inference import InferenceConfig, InferenceRunner
from datatrove.pipeline.inference.types import InferenceError, ServerError
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter
from selfplay import BASE_URL, MODEL, add_reply, args, next_request, opening


async def complete(generate, request):
    # Left alone, datatrove ends the whole run at a 429 or a 500. This waits as the OpenAI client would.
    for attempt in itertools.count():
        try:
            return (await generate({"messages": request})).text
        except (InferenceError, ServerError):
            await asyncio.sleep(0.5 * 2 ** min(attempt, 4) * random.uniform(0.75, 1))


async def rollout(document, generate):
    messages = opening(document.text)
    while not add_reply(messages, await complete(generate, next_request(messages, document.metadata["profile"]))):
        pass
    return messages


url = BASE_URL.removesuffix("/v1")
tuning = {"max_concurrent_generations": args.concurrency} if args.concurrency else {}
config = InferenceConfig(server_type="endpoint", model_name_or_path=MODEL, endpoint_url=url, api_key="none", **tuning)
folder, name = args.openings.rsplit("/", 1)

LocalPipelineExecutor(
    pipeline=[
        JsonlReader(folder, glob_pattern=name, text_key="prompt", id_key="prompt_id"),
        InferenceRunner(
            rollout_fn=rollout,
            config=config,
            output_writer=JsonlWriter(f"{args.out}/rows", output_filename="${rank}_chunk_${chunk_index}.jsonl"),
            checkpoints_local_dir=f"{args.out}/checkpoints",
        ),
    ],
    logging_dir=f"{args.out}/logs",
).run()
