"""One asynchronous custom column a conversation, resumed by row group."""

import json

import data_designer.config as dd
from data_designer.config.run_config import ResumeMode
from data_designer.engine.models.clients.errors import ProviderError
from data_designer.engine.models.utils import ChatMessage
from data_designer.interface import DataDesigner
from selfplay import BASE_URL, MODEL, add_reply, args, next_request, opening

ATTEMPTS = 20


async def complete(model, request):
    # Data Designer paces calls after a 429, but an error that left the column would cost the row its earlier turns.
    for attempts_left in reversed(range(ATTEMPTS)):
        try:
            return (await model.acompletion([ChatMessage(**message) for message in request])).message.content
        except ProviderError:
            if not attempts_left:
                raise


@dd.custom_column_generator(required_columns=["prompt", "profile"], model_aliases=["chat"])
async def converse(row, generator_params, models):
    messages = opening(row["prompt"])
    while not add_reply(messages, await complete(models["chat"], next_request(messages, row["profile"]))):
        pass
    return {**row, "conversation": json.dumps(messages)}


tuning = {"max_parallel_requests": args.concurrency, "timeout": 1200} if args.concurrency else {}
parameters = dd.ChatCompletionInferenceParams(**tuning)
run = dd.RunConfig(
    # With the default of 1,024, rows that wait inside a custom column keep the event loop too busy to send.
    max_in_flight_tasks=parameters.max_parallel_requests,
    max_concurrent_row_groups=max(3, parameters.max_parallel_requests // 250),
    otel_metrics_port=None,
)
model = dd.ModelConfig(
    alias="chat", model=MODEL, provider="local", inference_parameters=parameters, skip_health_check=True
)
builder = dd.DataDesignerConfigBuilder(model_configs=[model])
builder.with_seed_dataset(dd.LocalFileSeedSource(path=args.openings))
builder.add_column(dd.CustomColumnConfig(name="conversation", generator_function=converse))

designer = DataDesigner(args.out, model_providers=[dd.ModelProvider(name="local", endpoint=BASE_URL, api_key="none")])
designer.set_run_config(run)
designer.create(builder, num_records=args.count, resume=ResumeMode.IF_POSSIBLE)
