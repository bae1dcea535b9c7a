import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { InputError, messageOf } from '../../errors.ts';
import { formatCount } from '../../format.ts';
import { syncPath } from '../../storage/folder/durable-file.ts';
import { Database } from '../../storage/tables/database.ts';
import type { Table } from '../../storage/tables/table.ts';
import { chooseRows, countItems, countLeftOut, type Candidate } from './choose-rows.ts';
import { decontaminate, readEvaluationPrompts } from './decontaminate.ts';
import { destinationOf, type Destination } from './destination.ts';
import { drawRows, poolsOf } from './draw-rows.ts';
import { exportFormat, NOT_A_PAIR, type ExportFormat } from './formats.ts';
import { findInputs, openInputs, refuseToReplaceInput, type Input } from './inputs.ts';
import { withJobColumns } from './job-columns.ts';
import type { Part } from './parts.ts';
import { parseRequest, type ExportOptions, type ExportRequest } from './request.ts';
import { readSystemPrompt, withDetailedMessages, withSystemPrompt } from './rewrite-messages.ts';
import { parseFilter, refuseAmbiguousNames } from './row-filter.ts';
import { commercialObstacles, contentWarnings, holdoutWarnings } from './warnings.ts';
import { writeRows } from './write-rows.ts';

export type { ExportRequest };

export interface ExportResult {
  /** The export, and then the holdout if one was asked for. */
  files: { path: string; rows: number }[];
  /**
   * The rows that were left out, counted under the first reason that applied. With the rows written, they add up to all
   * that the inputs hold or planned. For `dpo`, each turn that a rival answered is a row.
   */
  leftOut: Record<string, number>;
  warnings: string[];
}

/** The rows that an export is going to write. */
interface Selection {
  parts: Part[];
  candidates: Table<Candidate>;
  format: ExportFormat;
  /** All that the rows need. See `ExportFormat.structures`. */
  structures: string[];
  leftOut: ExportResult['leftOut'];
  warnings: string[];
}

/**
 * Writes a file for training or analysis from output folders and chat files. It calls no model, and a file appears
 * whole or not at all.
 *
 * @example await exportDataset({ folders: ['runs/support'], format: 'sft', out: 'train.jsonl', holdout: '5%' });
 */
export async function exportDataset(request: ExportRequest): Promise<ExportResult> {
  const options = parseRequest(request);
  const destination = destinationOf(options.out, options.format);
  const inputs = await findInputs(options.folders);
  await refuseToReplaceInput(destination, inputs, options);

  const home = dirname(destination.path);
  const scratch = await mkdir(home, { recursive: true })
    .then(() => mkdtemp(join(home, '.colloquy-export-')))
    .catch((error: unknown) => {
      throw new InputError(`Cannot write in ${home}: ${messageOf(error)}. Put --out in a folder you can write to.`);
    });
  try {
    return await Database.with({ spillIn: scratch, signal: options.signal }, async (db) => {
      const selection = await selectRows(db, inputs, options, scratch);
      const files = await writeFiles(db, selection, options, destination, scratch);
      const warnings = [
        ...selection.warnings,
        ...(await contentWarnings(db, selection.candidates, options, destination)),
        ...holdoutWarnings(files, destination),
      ];
      return { files, leftOut: selection.leftOut, warnings };
    });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function selectRows(db: Database, inputs: Input[], options: ExportOptions, scratch: string): Promise<Selection> {
  // The options are read first, because opening a large folder takes a while.
  const filter = await parseFilter(db, options.where);
  const system = await readSystemPrompt(options.system);
  const withReasoning = options.reasoning !== undefined;
  const opening = { db, scratch, format: options.format, withReasoning, signal: options.signal };
  const evaluationPrompts = await readEvaluationPrompts(options.decontaminate, opening);

  const opened = await openInputs(inputs, opening);
  const named = withJobColumns(opened.parts);
  if (filter) refuseAmbiguousNames(filter, named.renamed);
  const detailed = named.parts.some((part) => part.detailed);
  const parts = named.parts
    .map((part) => (detailed ? withDetailedMessages(part) : part))
    .map((part) => (system === undefined ? part : withSystemPrompt(part, system)));
  const format = exportFormat(options.format, { detailed, reasoningKey: options.reasoning });
  const pools = poolsOf(parts, options.mix);

  const mixed = new Set(pools.flatMap((pool) => pool.parts));
  const candidates = await chooseRows(db, parts, { options, format, filter, mixed });
  const warnings = [...opened.warnings, ...(options.commercial ? commercialObstacles(parts) : [])];
  if (evaluationPrompts)
    warnings.push(...(await decontaminate(db, parts, candidates, evaluationPrompts, options.signal)));

  const isEmpty = (await db.all(`SELECT 1 FROM ${candidates} WHERE reason IS NULL LIMIT 1`)).length === 0;
  const drawn = !isEmpty && isShuffled(options) ? await drawRows(db, candidates, { parts, pools, options }) : undefined;
  const leftOut: ExportResult['leftOut'] = {};
  for (const [reason, count] of [...opened.missing, ...(await countLeftOut(db, candidates))]) {
    leftOut[reason] = (leftOut[reason] ?? 0) + count;
  }
  if (isEmpty || drawn?.shortage) {
    const hint = leftOut[NOT_A_PAIR]
      ? 'dpo needs a combined source of pairs, or a folder that was generated with roles.rival'
      : 'Change the folders or the options';
    const problem = drawn?.shortage ?? `No row is left to export, so nothing was written. ${hint}.`;
    throw new InputError([problem, ...leftOutLines(leftOut), ...warnings].join('\n'));
  }
  const structures = (await countItems(db, candidates, 'structures')).map(({ item }) => item);
  return { parts, candidates, format, structures, leftOut, warnings: [...warnings, ...(drawn?.warnings ?? [])] };
}

const isShuffled = ({ mix, rows }: ExportOptions): boolean => mix !== undefined || rows !== undefined;

async function writeFiles(
  db: Database,
  { parts, candidates, format, structures }: Selection,
  options: ExportOptions,
  { fileType, path, holdoutPath }: Destination,
  scratch: string,
): Promise<ExportResult['files']> {
  const { signal } = options;
  const columns = format.columns(structures);
  const shuffleSeed = isShuffled(options) ? options.seed : undefined;

  const files = [];
  for (const target of options.holdout > 0 ? [path, holdoutPath] : [path]) {
    const isHoldout = target === holdoutPath;
    const draft = join(scratch, `${isHoldout ? 'holdout' : 'export'}${fileType}`);
    const file = { path: draft, fileType, isHoldout, format, columns, shuffleSeed, signal };
    files.push({ draft, path: target, rows: await writeRows(db, parts, candidates, file) });
    await syncPath(draft);
  }
  signal?.throwIfAborted();
  for (const file of files) await rename(file.draft, file.path);
  return files.map((file) => ({ path: file.path, rows: file.rows }));
}

/** The lines that say what was left out, with the commonest reason first. */
export function leftOutLines(leftOut: ExportResult['leftOut']): string[] {
  const reasons = Object.entries(leftOut).sort(([, a], [, b]) => b - a);
  if (reasons.length === 0) return [];
  return ['Left out:', ...reasons.map(([reason, count]) => `${formatCount(count).padStart(11)}  ${reason}`)];
}
