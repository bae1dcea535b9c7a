import { SEARCH_ATTRIBUTES } from './names.ts';

const DYNAMIC_CONFIG = {
  // A workflow task's reply carries the next turn, which then skips the matching service.
  'system.enableActivityEagerExecution': true,
  // The dev server's rate limits suit a tutorial, and would throttle a thousand open conversations.
  'frontend.rps': 100_000,
  'frontend.namespaceRPS': 100_000,
  'frontend.persistenceMaxQPS': 100_000,
  'history.rps': 100_000,
  'history.persistenceMaxQPS': 100_000,
  'matching.rps': 100_000,
  'matching.persistenceMaxQPS': 100_000,
  // A conversation that failed is started again, under the same id, by the next run.
  'history.workflowIdReuseMinimalInterval': '0s',
};

/** The arguments of `temporal` for a folder's own server. */
export function devServerArguments(options: { database: string; port: number; uiPort: number }): string[] {
  return [
    'server',
    'start-dev',
    '--ip=127.0.0.1',
    `--port=${options.port}`,
    `--ui-port=${options.uiPort}`,
    `--db-filename=${options.database}`,
    '--log-level=error',
    '--disable-config-file',
    '--disable-config-env',
    // These survive any crash of the process. A power cut can lose the last moments, but cannot corrupt the file.
    '--sqlite-pragma=journal_mode=WAL',
    '--sqlite-pragma=synchronous=NORMAL',
    ...Object.values(SEARCH_ATTRIBUTES).map((name) => `--search-attribute=${name}=Keyword`),
    ...Object.entries(DYNAMIC_CONFIG).map(([key, value]) => `--dynamic-config-value=${key}=${JSON.stringify(value)}`),
  ];
}
