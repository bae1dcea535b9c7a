# Optional settings for a self-hosted cluster. dev-server.ts gives the reason for each.
system.enableActivityEagerExecution:
  - value: true
history.workflowIdReuseMinimalInterval:
  - value: 0s
