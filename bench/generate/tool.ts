import type { Inputs } from './inputs.ts';
import type { Running } from './processes.ts';
import type { Scenario } from './scenarios.ts';

/** One tool's go at one scenario. */
export interface Trial {
  scenario: Scenario;
  inputs: Inputs;
  /** Its own, and kept across a kill. */
  folder: string;
  log: string;
  url: string;
  /** Replaces the scenario's `bestConcurrency`, to search for a better one. */
  concurrency?: number;
}

export interface Tool {
  /** Installs what is missing, before anything is timed, and gives the version. */
  prepare(inputs: Inputs): Promise<string>;
  /** Starts the job, or continues it. Killing the result kills every process of the tool. */
  start(trial: Trial): Promise<Running>;
}
