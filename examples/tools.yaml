# Support chats in which the assistant uses two tools, for an invented maker of kitchen appliances.
#   colloquy generate examples/tools.yaml
#   colloquy export runs/tools --format sft --out tools-sft.jsonl
output: ../runs/tools
model: your-model # as your endpoint names it; it also plays the tools
maxMessages: 8 # tool calls and their results are not counted

prompts:
  source: support-questions.csv
  column: Question
  idColumn: Ticket
  repeat: 2
  owned: true
personas:
  source: support-personas.csv
  owned: true

tools:
  source: shop-tools.yaml

roles:
  assistant:
    system: >-
      You support customers who bought the {{Product}}. Look up the order before you promise anything,
      and book a return only once the customer has agreed to it.

release:
  title: Support chats with tools
  redact: false # the questions are our own
