# Exactly 20 support chats that a judge has passed, with preference pairs from a rival model.
#   colloquy generate examples/judged.yaml
#   colloquy export runs/judged --format dpo --out pairs.jsonl
output: ../runs/judged
model: your-model # as your endpoint names it
maxMessages: 8

prompts:
  source: help/*.md
  use: brief
  repeat: 15 # 4 articles make up to 60 conversations, of which only those that the target needs are made
  owned: true
personas:
  source: personas.jsonl
  owned: true

roles:
  assistant:
    system: |-
      You support the customers of a maker of kitchen appliances. Answer from the article below.
      If it does not have the answer, say so and offer to pass the question on.

      {{prompt}}
  rival: { model: your-other-model } # answers every turn too, with the same system prompt
  judge: { model: your-strongest-model, temperature: 0 }

judge:
  criteria:
    grounded: Every claim of the assistant agrees with the article in its system prompt.
    helpful: The customer gets an answer, or an honest offer to pass the question on.
    in_role: The user stays a customer, and keeps to their own problem.
  minScore: { grounded: 5 } # the others need the default, 4
target: 20

release:
  title: Judged support chats
  redact: false # the articles are our own, so replies may quote them
