# Support chats from a folder of help articles, for an invented maker of kitchen appliances.
#   colloquy generate examples/help-articles.yaml
output: ../runs/help-articles
model: your-model # as your endpoint names it
maxMessages: 8

prompts:
  source: help/*.md # each file is one row
  use: brief # the persona reads the article, and writes a first message of its own
  repeat: 5 # conversations per article
  keep: [name] # the file's name, for the report and for --where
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

release:
  title: Support chats from help articles
  redact: false # the articles are our own, so replies may quote them
