import { basename, resolve } from 'node:path';
import { InputError } from '../../errors.ts';
import { counted, formatCount, formatShare } from '../../format.ts';
import { followLinks } from '../../storage/folder/file-access.ts';
import type { Database } from '../../storage/tables/database.ts';
import type { Table } from '../../storage/tables/table.ts';
import { leaveOut, type Candidate } from './choose-rows.ts';
import { MAX_PART_ROWS, type Part } from './parts.ts';
import type { ExportOptions, Mix } from './request.ts';

/** Parts that together supply one share of the rows. */
export interface Pool {
  name: string;
  share: number;
  parts: Part[];
}

/** Without `--mix`, all parts are one pool. A source that has a share of its own is not counted in its folder's. */
export function poolsOf(parts: Part[], mix: Mix | undefined): Pool[] {
  if (!mix) return [{ name: 'The input', share: 1, parts }];
  const pools = [...mix].map(([name, share]) => ({ name, share, parts: partsNamed(name, parts) }));
  const isTakenBySource = (part: Part, pool: Pool): boolean =>
    part.kind === 'combined' && pool.name !== part.source && mix.has(part.source);
  for (const pool of pools) pool.parts = pool.parts.filter((part) => !isTakenBySource(part, pool));
  for (const part of parts) {
    const [first, second] = pools.filter((pool) => pool.parts.includes(part));
    if (second) throw new InputError(`In --mix, "${first?.name}" and "${second.name}" are the same input. Keep one.`);
  }
  return pools;
}

/** A name is that of a combined source, a folder or a file (with or without its extension), or the path of an input. */
function partsNamed(name: string, parts: Part[]): Part[] {
  const fileStem = (part: Part): string => part.source.replace(/\.\w+(\.gz)?$/, '');
  const named = parts.filter(
    (part) =>
      name === part.source || name === basename(part.input) || (part.kind === 'file' && name === fileStem(part)),
  );
  const inputs = [...new Set(named.map((part) => part.input))];
  if (inputs.length === 1) return named;
  const path = followLinks(resolve(name));
  const atPath = parts.filter((part) => part.input === path);
  if (atPath.length > 0) return atPath;
  if (inputs.length === 0) {
    const known = new Set(parts.flatMap((part) => [basename(part.input), part.source]));
    throw new InputError(`--mix names "${name}", which is not an input. The names are: ${[...known].join(', ')}.`);
  }
  if (named.every((part) => part.kind === 'combined' && part.source === name)) return named;
  throw new InputError(`In --mix, "${name}" could be ${inputs.join(' or ')}. Write its path instead.`);
}

/** Divides `total` rows by the shares. The rows that rounding down leaves go to the largest remainders. */
function apportion(total: number, pools: Pool[]): number[] {
  const exact = pools.map(({ share }) => share * total);
  const spare = total - exact.reduce((sum, value) => sum + Math.floor(value), 0);
  const byRemainder = exact.map((value, at) => ({ at, rest: value % 1 })).sort((a, b) => b.rest - a.rest);
  const roundedUp = new Set(byRemainder.slice(0, spare).map(({ at }) => at));
  return exact.map((value, at) => Math.floor(value) + Number(roundedUp.has(at)));
}

export interface Drawing {
  parts: Part[];
  pools: Pool[];
  options: Pick<ExportOptions, 'rows' | 'seed' | 'mix'>;
}

/**
 * Keeps each pool's share of the rows, drawn by the seed, and leaves out the rest. Without `--rows`, it takes as many
 * as the shares allow. If a pool has too few rows, it changes nothing and gives the `shortage`.
 */
export async function drawRows(
  db: Database,
  candidates: Table<Candidate>,
  { parts, pools, options }: Drawing,
): Promise<{ shortage?: string; warnings: string[] }> {
  const supplies = [];
  for (const pool of pools) {
    const indexes = pool.parts.map((part) => parts.indexOf(part));
    const rows = `FROM ${candidates} WHERE reason IS NULL AND list_contains([${indexes.join(', ')}], rowId // ${MAX_PART_ROWS})`;
    const { count } = await db.one<{ count: number }>(`SELECT count(*)::DOUBLE AS count ${rows}`);
    // The margin keeps 21 / 0.7, which is just under 30 in floating point, from being rounded down.
    supplies.push({ ...pool, rows, count, maxTotal: Math.floor(count / pool.share + 1e-6) });
  }
  const scarcest = supplies.reduce((least, supply) => (supply.maxTotal < least.maxTotal ? supply : least));
  const limit = `${scarcest.name} has ${counted(scarcest.count, 'row')} that can be exported`;
  const total = options.rows ?? scarcest.maxTotal;
  const quotas = apportion(total, pools);
  if (scarcest.count === 0) return { shortage: `${limit}. Change --mix or the other options.`, warnings: [] };
  if (supplies.some(({ count }, at) => count < (quotas[at] as number))) {
    const need = options.mix ? `${formatShare(scarcest.share, 1)} of ${formatCount(total)}` : formatCount(total);
    return { shortage: `${limit}, too few for ${need}. Use --rows ${scarcest.maxTotal} or less.`, warnings: [] };
  }

  for (const [at, { rows, name }] of supplies.entries()) {
    const undrawn = `SELECT rowId ${rows} ORDER BY ${randomKey('draw', options.seed)} OFFSET ${quotas[at]}`;
    await leaveOut(db, candidates, undrawn, options.mix ? `not drawn from ${name}` : 'not drawn');
  }
  const isLimited = options.rows === undefined && supplies.some(({ count }, at) => count > (quotas[at] as number));
  return { warnings: isLimited ? [`${limit}, which limits this mix to ${counted(total, 'row')}.`] : [] };
}

/**
 * SQL for a candidate's position in a random order. Drawing and shuffling need different orders: in one shared order,
 * the few rows drawn from a large source would all come first.
 */
export function randomKey(purpose: 'draw' | 'shuffle', seed: number): string {
  return `md5_number('${purpose}:${seed}:' || rowId)`;
}
