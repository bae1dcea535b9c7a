# For a self-hosted cluster. Colloquy works without these; dev-server.ts gives the reason for each.
system.enableActivityEagerExecution:
  - value: true
history.workflowIdReuseMinimalInterval:
  - value: 0s
