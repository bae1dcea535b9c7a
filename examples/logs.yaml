# Continues chat logs in ShareGPT's format. The logs are invented.
#   colloquy generate examples/logs.yaml
output: ../runs/logs
model: your-model # as your endpoint names it
maxMessages: 12

prompts:
  source: logs.jsonl # each log's system message is the assistant's system prompt
  use: history # each log goes on from its last message, with whoever is next
  idColumn: id
  repeat: 2 # continuations per log
  owned: true
personas:
  source: personas.jsonl
  owned: true

release:
  title: Continued support chats
  redact: false # real logs may hold personal data: check the report's personal_data flag before you publish
