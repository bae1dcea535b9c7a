# Support chats from a spreadsheet, for an invented maker of kitchen appliances.
output: ../runs/support
model: your-model # as your endpoint names it
maxMessages: 8

prompts:
  source: support-questions.csv
  column: Question
  idColumn: Ticket
  repeat: 2
personas:
  source: support-personas.csv

roles:
  assistant:
    system: >-
      You answer support questions about the {{Product}}. Be brief and practical.
      If you do not know a fact about the product, say so and offer to pass the question on.

release:
  title: Appliance support chats
  redact: false # the questions are our own
