# UltraChat Persona Conversations: GLM-5.3 continues each of UltraChat's 207,865 opening prompts as a Nemotron persona.
#
#   export OPENAI_BASE_URL=https://api.z.ai/api/paas/v4   # no /v1; a Coding Plan key may not be used for this
#   export OPENAI_API_KEY=...
#   colloquy preview examples/ultrachat.yaml              # projects the cost from a few conversations
#   colloquy generate examples/ultrachat.yaml
#
# The default sources are the dataset's own, at pinned commits: about 1 GB, downloaded once.
output: ../runs/ultrachat
model: glm-5.3
maxMessages: 20

personas:
  # The original dataset sampled every age, so about a fifth of its users are children. Remove this for adults only.
  minAge: 0

# GLM-5.3 always thinks, thinking is billed as output, and its default effort is the dearest, "max". Do not try to
# switch it off: Z.ai refuses the request, and on vLLM the thinking lands in the reply.
roles:
  assistant:
    body: { reasoning_effort: low }
  persona:
    body: { reasoning_effort: low }

# Z.ai's list prices of October 2026, in USD a million tokens. Check them.
prices:
  glm-5.3: { input: 1.40, cachedInput: 0.26, output: 4.40 }

# The whole job is some 850,000 calls, and every 1,000 output tokens a call adds about $3,700. This budget buys a
# first look. Raise it and run again to continue.
budget:
  usd: 25

release:
  title: UltraChat Persona Conversations
  language: en
  tags: [glm]
