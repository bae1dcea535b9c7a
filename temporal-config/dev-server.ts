import { SEARCH_ATTRIBUTES } from './names.ts';

/** The dev server has no authentication, so it listens only on this machine. */
export const DEV_SERVER_HOST = '127.0.0.1';

/** Temporal's defaults suit a cluster or a tutorial. These suit thousands of short workflows on one SQLite file. */
const DYNAMIC_CONFIG = {
  // When a workflow schedules a turn, the server hands the turn straight back to the same worker. That saves a trip
  // through the task queue.
  'system.enableActivityEagerExecution': true,
  // The default rate limits would throttle a run that has a thousand conversations open.
  'frontend.rps': 100_000,
  'frontend.namespaceRPS': 100_000,
  'frontend.persistenceMaxQPS': 100_000,
  'history.rps': 100_000,
  'history.persistenceMaxQPS': 100_000,
  'matching.rps': 100_000,
  'matching.persistenceMaxQPS': 100_000,
  // The next run starts a failed conversation again under the same workflow id, and should not have to wait to do so.
  'history.workflowIdReuseMinimalInterval': '0s',
  // These turn off work that is useful only on a cluster of many machines, or for features that Colloquy does not use.
  'history.enableTransitionHistory': false,
  'history.enableChasm': false,
  'history.sendRawHistoryBetweenInternalServices': true,
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
  'system.forceSearchAttributesCacheRefreshOnRead': false,
  // On SQLite, every poll for timers that are due also reads all the timers that have fired but are not yet deleted.
  // So the server polls less often, and deletes fired timers sooner.
  'history.timerProcessorMaxPollRPS': 4,
  'history.timerTaskBatchSize': 1000,
  'history.timerProcessorUpdateAckInterval': '3s',
  // For each new internal task, the server scans all the tasks that it has loaded since it last cleared that queue.
  // With the default interval of 30 s, those scans took up to a fifth of the server's time.
  'history.transferProcessorUpdateAckInterval': '2s',
  'history.visibilityProcessorUpdateAckInterval': '2s',
  // SQLite has a single connection. When a paused run continues, many histories have expired at once, and the default
  // 512 workers that delete them would all time out while they wait for that connection.
  'history.timerProcessorSchedulerWorkerCount': 8,
  'history.visibilityProcessorSchedulerWorkerCount': 32,
  'history.transferProcessorSchedulerWorkerCount': 64,
  // Runs the tasks of a busy workflow one after another. Without this, all the conversations that a partition starts
  // compete for the lock on the partition's workflow.
  'history.taskSchedulerEnableExecutionQueueScheduler': true,
  // The cache is large enough for the most conversations that a run keeps open. With the default size, 128,000
  // workflows would stay in memory after they had closed.
  'history.hostLevelCacheMaxSize': 12_000,
  'history.eventsCacheMaxSizeBytes': 32 << 20,
  // These allow a short retention period, so that a fast run's histories are deleted as quickly as they are written.
  'system.namespaceMinRetentionLocal': '1m',
  'history.retentionTimerJitterDuration': '10s',
};

const SQLITE_PRAGMAS = {
  // With these two, a crash of the process loses nothing. A power cut can lose the last few writes, but cannot corrupt
  // the file.
  journal_mode: 'WAL',
  synchronous: 'NORMAL',
  wal_autocheckpoint: 20_000,
  // This is 8 MB. A larger page cache is slower, because many commits scan all of it.
  cache_size: -8000,
  temp_store: 'MEMORY',
};

/** Lets the server's Go runtime use more memory, up to a limit, so that it collects garbage less often. */
export const DEV_SERVER_ENV = { GOGC: '400', GOMEMLIMIT: '1500MiB' };

/** The arguments with which the Temporal CLI starts an output folder's own server. */
export function devServerArguments(options: { database: string; port: number; uiPort: number }): string[] {
  return [
    'server',
    'start-dev',
    `--ip=${DEV_SERVER_HOST}`,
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
