import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { InputError, messageOf } from '../../errors.ts';
import { counted, formatCount } from '../../format.ts';
import { sourcePath } from '../../generate/release/prompt-origins.ts';
import { readRun } from '../../generate/run/run-record.ts';
import { parseStrictly } from '../../parse-strictly.ts';
import { syncPath } from '../../storage/folder/durable-file.ts';
import { followLinks } from '../../storage/folder/file-access.ts';
import { OutputFolder } from '../../storage/folder/output-folder.ts';
import { Database } from '../../storage/tables/database.ts';
import { chooseRows } from './choose-rows.ts';
import { destinationOf, type Destination } from './destination.ts';
import { FORMATS, type FormatName } from './formats.ts';
import { combinedParts, generatedParts, type Part } from './parts.ts';
import { parseFilter } from './row-filter.ts';
import { writeRows } from './write-rows.ts';

const requestSchema = z.strictObject({
  /** Generated or combined output folders. */
  folders: z.array(z.string()).min(1),
  format: z.enum(Object.keys(FORMATS) as FormatName[]),
  out: z.string(),
  /** SQL conditions that a row must all meet. */
  where: z.union([z.string().transform((one) => [one]), z.array(z.string())]).default([]),
  commercial: z.boolean().default(false),
  /** `train` by default, and every split for `debug`. */
  split: z.string().min(1).optional(),
  /** The share of prompts that go to a second file. */
  holdout: z.number().min(0).lt(1).default(0),
  seed: z.int().default(0),
  signal: z.instanceof(AbortSignal).optional(),
});

export type ExportRequest = z.input<typeof requestSchema>;

export interface ExportResult {
  /** The export, and then the holdout if one was asked for. */
  files: { path: string; rows: number }[];
  /** Rows by the first reason that applied. With those written, they add up to all that the folders hold or planned. */
  leftOut: Record<string, number>;
  warnings: string[];
}

/** Writes a file for training or analysis from output folders. It calls no model, and a file appears whole or not at all. */
export async function exportDataset(input: ExportRequest): Promise<ExportResult> {
  const request = parseStrictly(requestSchema, input, 'export');
  const destination = destinationOf(request.out, request.format);
  const paths = new Set(request.folders.map((path) => followLinks(new OutputFolder(path).path)));
  const folders = [...paths].map((path) => new OutputFolder(path));
  for (const folder of folders) await refuseToReplaceInput(folder, destination);

  const home = dirname(destination.path);
  const scratch = await mkdir(home, { recursive: true })
    .then(() => mkdtemp(join(home, '.colloquy-export-')))
    .catch((error: unknown) => {
      throw new InputError(`Cannot write in ${home}: ${messageOf(error)}. Put --out in a folder you can write to.`);
    });
  try {
    return await Database.with({ spillIn: scratch }, async (db) => {
      const interrupt = (): void => db.connection.interrupt();
      request.signal?.addEventListener('abort', interrupt);
      return write(db, folders, request, destination, scratch).finally(() => {
        request.signal?.removeEventListener('abort', interrupt);
      });
    });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function refuseToReplaceInput(folder: OutputFolder, { path }: Destination): Promise<void> {
  await folder.open();
  const run = await readRun(folder);
  for (const name of ['prompts', 'personas'] as const) {
    if (run && followLinks(sourcePath(folder, run.job, name)) === followLinks(path)) {
      throw new InputError(`${path} holds the ${name} of ${folder.path}. Give --out another name.`);
    }
  }
}

async function write(
  db: Database,
  folders: OutputFolder[],
  request: z.output<typeof requestSchema>,
  { container, path, holdoutPath }: Destination,
  scratch: string,
): Promise<ExportResult> {
  const { signal, holdout } = request;
  const format = FORMATS[request.format];
  const everything = request.format === 'debug';
  const filter = await parseFilter(db, request.where);
  const parts: Part[] = [];
  for (const folder of folders) {
    if ((await folder.open()).kind === 'combine') parts.push(...(await combinedParts(folder)));
    else parts.push(...(await generatedParts(db, folder, { scratch, everything, signal })));
  }

  const split = request.split ?? (everything ? undefined : 'train');
  const leftOut = await chooseRows(db, parts, { ...request, format, filter, split });
  if ((await db.all('FROM chosen LIMIT 1')).length === 0) {
    const hint = leftOut['not a pair'] ? 'dpo needs a combined source of pairs' : 'Change the folders or the options';
    throw new InputError(
      [`No row is left to export, so nothing was written. ${hint}.`, ...leftOutLines(leftOut)].join('\n'),
    );
  }

  const files = [];
  for (const [side, target] of (holdout > 0 ? [path, holdoutPath] : [path]).entries()) {
    const draft = join(scratch, `${side}${container}`);
    files.push({
      draft,
      path: target,
      rows: await writeRows(db, parts, { format, container, held: side === 1, path: draft, signal }),
    });
    await syncPath(draft);
  }
  signal?.throwIfAborted();
  for (const file of files) await rename(file.draft, file.path);

  const warnings = [
    ...parts
      .filter((part) => part.simulated > 0)
      .map(
        (part) =>
          `The built-in simulator, not a model, wrote ${counted(part.simulated, 'conversation')} of ${part.source}. Do not train on them.`,
      ),
    ...files
      .filter(({ rows }) => rows === 0)
      .map((file) => `No prompt fell to ${file.path}. Change --holdout or --seed.`),
    ...(holdout === 0 && existsSync(holdoutPath)
      ? [`${holdoutPath} is from an earlier export, and may overlap this one.`]
      : []),
  ];
  return { files: files.map((file) => ({ path: file.path, rows: file.rows })), leftOut, warnings };
}

/** What was left out, commonest reason first. */
export function leftOutLines(leftOut: ExportResult['leftOut']): string[] {
  const reasons = Object.entries(leftOut).sort(([, a], [, b]) => b - a);
  if (reasons.length === 0) return [];
  return ['Left out:', ...reasons.map(([reason, count]) => `${formatCount(count).padStart(11)}  ${reason}`)];
}
