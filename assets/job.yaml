# A Colloquy job. Only "output" and "model" are required. Paths are relative to this file.
# The endpoint is set outside the job, by OPENAI_BASE_URL and OPENAI_API_KEY.
# Try it with "colloquy preview job.yaml", then run it with "colloquy generate job.yaml".

output: runs/my-dataset
model: glm-5.3 # as your endpoint names it

prompts:
  # source: questions.csv # a file, glob, folder or hf://datasets/... path; the default is UltraChat
  # use: opening # or brief: the persona writes its own opening from the row; or history: a log is continued
  # column: prompt
  # idColumn: prompt_id # with none, the id is the text's SHA-256
  # repeat: 1 # the number of conversations per prompt
  limit: 100 # raise it or remove it, and run again, to add the rest

# personas:
#   source: personas.csv # one column, "persona", is enough; the default is Nemotron-Personas-USA
#   minAge: 18

# seed: 0
# maxMessages: 20

# roles:
#   assistant:
#     system: You answer questions about {{product}}. # {{column}} comes from the prompt's row
#     temperature: 0.7
#     maxTokens: 4096
#     body: { reasoning_effort: low } # more request fields
#   persona:
#     model: a-cheaper-model
#     endpoint: local # COLLOQUY_ENDPOINT_LOCAL_URL and COLLOQUY_ENDPOINT_LOCAL_KEY

# judge: true # scores each conversation, and withholds those under 4 of 5
# target: 50 # makes conversations until exactly this many have passed

# tools:
#   source: tools.json # OpenAI function definitions; a model plays the tools

# concurrency: auto # or the most conversations that may be open at once

# prices: # USD per million tokens
#   glm-5.3: { input: 1.40, cachedInput: 0.26, output: 4.40 }
# budget:
#   usd: 50 # or tokens; it covers all runs on the folder

# release:
#   title: My dataset
#   license: openmdw-1.1
#   redact: false # publish the prompts too, if they are yours
