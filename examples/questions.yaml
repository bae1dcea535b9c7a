# Many different conversations from 15 example questions.
#   colloquy generate examples/questions.yaml
output: ../runs/questions
model: your-model # as your endpoint names it
maxMessages: 8

prompts:
  source: questions.txt # one question per line
  use: brief # each persona has a problem of this kind, and asks about it in their own way
  repeat: 4 # 15 questions make 60 conversations; 334 would make about 5,000
  owned: true
personas:
  source: personas.jsonl
  owned: true

roles:
  assistant:
    system: >-
      You support the customers of a maker of kettles, toasters and blenders. Be brief and practical.
      If you do not know a fact about a product or an order, say so and offer to pass the question on.

release:
  title: Support chats from example questions
  redact: false # the questions are our own
