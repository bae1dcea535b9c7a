import { existsSync } from 'node:fs';
import { checkRequest, type CheckedRequest, type CombineRequest } from '../core/combine/combine-request.ts';
import { writeCombinedRelease, type CombinedStats } from '../core/combine/combined-release.ts';
import { clearScratch, convertedSources, convertSource, removeSource } from '../core/combine/converted-source.ts';
import type { Problem } from '../core/combine/tally.ts';
import { ColloquyError, InputError } from '../core/errors.ts';
import { counted } from '../core/format.ts';
import { OutputFolder } from '../core/storage/folder/output-folder.ts';
import type { StoreDependencies } from './dependencies.ts';
import { failWorkflowOnError } from './heartbeat.ts';
import { claimant, separateIfCopy } from './ownership.ts';

export type CombinePlan = CheckedRequest & { run: number };

export interface SourceFailure {
  name: string;
  /** The cause, and what to do. */
  message: string;
  isBadInput: boolean;
}

export interface CombineSummary extends Omit<CombinedStats, 'format'> {
  /** Sources that were asked for and not converted. The release keeps any earlier conversion of one. */
  failed: SourceFailure[];
  /** The first few rows of each source asked for that were dropped for an unknown role, winner or layout. */
  problems: (Problem & { name: string })[];
}

export interface CombineActivities {
  planCombine: (request: CombineRequest) => Promise<CombinePlan>;
  convertSource: (plan: Pick<CombinePlan, 'output' | 'raw' | 'run'>, name: string) => Promise<{ rows: number }>;
  releaseCombined: (plan: CombinePlan, failed: SourceFailure[]) => Promise<CombineSummary>;
}

const NOTICE_EVERY_MS = 10_000;

export function createCombineActivities(dependencies: StoreDependencies): CombineActivities {
  const { client, env, onNotice, store } = dependencies;
  const { access } = store;

  const folderOf = (output: string, ...sources: string[]): OutputFolder =>
    OutputFolder.within(
      access,
      output,
      sources.map((name) => `sources/${name}`),
    );

  return {
    planCombine: (input) =>
      failWorkflowOnError(dependencies, async () => {
        const request = checkRequest(input, access);
        const folder = folderOf(request.output, ...request.sources, ...request.remove);
        if (request.sources.length === 0) await folder.open();
        await folder.create('combine');
        if (!store.folderId) await separateIfCopy(folder);
        const { run } = await folder.claim(...(await claimant(client, folder)), async () => {
          for (const name of request.remove) await removeSource(folder, name);
          for (const name of request.sources) await clearScratch(folder, name);
        });
        return { ...request, run };
      }),

    convertSource({ output, raw, run }, name) {
      let [progress, noticedAt] = ['starting', Date.now()];
      const onProgress = (text: string): void => {
        progress = text;
        if (Date.now() - noticedAt < NOTICE_EVERY_MS) return;
        noticedAt = Date.now();
        onNotice(`${name}: ${text}`);
      };
      const convert = async (signal: AbortSignal) => {
        const { tally } = await convertSource(name, {
          folder: folderOf(output, name),
          run,
          access,
          raw,
          env,
          signal,
          onProgress,
        });
        onNotice(`${name}: ${counted(tally.rows, 'row')}`);
        return { rows: tally.rows };
      };
      return failWorkflowOnError(dependencies, convert, () => progress);
    },

    releaseCombined: (plan, failed) =>
      failWorkflowOnError(dependencies, async () => {
        const folder = folderOf(plan.output);
        const held = await convertedSources(folder);
        if (held.length === 0 && !existsSync(folder.release)) {
          const Failure = failed.every(({ isBadInput }) => isBadInput) ? InputError : ColloquyError;
          throw new Failure(
            ['Nothing was released.', ...failed.map(({ name, message }) => `${name}: ${message}`)].join('\n'),
          );
        }
        const { rows, sources } = await writeCombinedRelease(folder, plan.run);
        const problems = held
          .filter(({ name }) => plan.sources.includes(name))
          .flatMap(({ name, tally }) => tally.problems.map((problem) => ({ name, ...problem })));
        return { rows, sources, failed, problems };
      }),
  };
}
