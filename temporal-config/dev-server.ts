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
  // Work that only a cluster of many machines, or features that Colloquy does not use, would repay.
  'history.enableTransitionHistory': false,
  'history.enableChasm': false,
  'history.sendRawHistoryBetweenInternalServices': true,
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
  'system.forceSearchAttributesCacheRefreshOnRead': false,
  // On SQLite, each look for due timers reads every fired one that is not yet cleared. So look seldom, and clear often.
  'history.timerProcessorMaxPollRPS': 4,
  'history.timerTaskBatchSize': 1000,
  'history.timerProcessorUpdateAckInterval': '3s',
  // Each new task walks all that were loaded since its queue was last cleared: at 30 s, up to a fifth of the server's time.
  'history.transferProcessorUpdateAckInterval': '2s',
  'history.visibilityProcessorUpdateAckInterval': '2s',
  // SQLite has one connection. After a pause, 512 workers deleting expired histories would all time out waiting for it.
  'history.timerProcessorSchedulerWorkerCount': 8,
  'history.visibilityProcessorSchedulerWorkerCount': 32,
  'history.transferProcessorSchedulerWorkerCount': 64,
  // A partition's children would otherwise start by fighting for its lock.
  'history.taskSchedulerEnableExecutionQueueScheduler': true,
  // Room for the largest window. By default, 128,000 closed workflows would stay in memory.
  'history.hostLevelCacheMaxSize': 12_000,
  'history.eventsCacheMaxSizeBytes': 32 << 20,
  // Lets the histories of a fast run expire as quickly as they are made.
  'system.namespaceMinRetentionLocal': '1m',
  'history.retentionTimerJitterDuration': '10s',
};

const SQLITE_PRAGMAS = {
  // These two survive any crash of the process. A power cut can lose the last moments, but cannot corrupt the file.
  journal_mode: 'WAL',
  synchronous: 'NORMAL',
  wal_autocheckpoint: 20_000,
  // No larger: many commits scan the whole page cache.
  cache_size: -8000,
  temp_store: 'MEMORY',
};

/** Trades memory, up to a bound, for fewer garbage collections. */
export const DEV_SERVER_ENV = { GOGC: '400', GOMEMLIMIT: '1500MiB' };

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
    ...Object.entries(SQLITE_PRAGMAS).map(([name, value]) => `--sqlite-pragma=${name}=${value}`),
    ...Object.values(SEARCH_ATTRIBUTES).map((name) => `--search-attribute=${name}=Keyword`),
    ...Object.entries(DYNAMIC_CONFIG).map(([key, value]) => `--dynamic-config-value=${key}=${JSON.stringify(value)}`),
  ];
}
