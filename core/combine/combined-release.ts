import { copyFile, link, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { FORMAT, toJson } from '../storage/folder/durable-file.ts';
import type { OutputFolder } from '../storage/folder/output-folder.ts';
import { installRelease } from '../storage/release/install-release.ts';
import { sourceNamed } from './catalog.ts';
import { combinedCard, combinedLicence, type SourceStats } from './combined-card.ts';
import { SPLITS } from './schema/splits.ts';
import { convertedSources, isOutdated, sourceFolder, type ConvertedSource } from './converted-source.ts';
import { sum } from './tally.ts';

/** `release/stats.json` of a combined folder. */
export interface CombinedStats {
  format: number;
  rows: number;
  sources: SourceStats[];
}

const fiveDigits = (value: number) => String(value).padStart(5, '0');

/** Releases every source that the folder holds. Shards are linked, so that costs neither time nor space. */
export function writeCombinedRelease(folder: OutputFolder, run: number): Promise<CombinedStats> {
  return installRelease(folder, run, async (draft) => {
    const converted = await convertedSources(folder);
    const knownSums = new Map<string, string>();
    for (const { name, batches } of converted) {
      await mkdir(join(draft, 'data', name), { recursive: true });
      for (const split of SPLITS) {
        const shards = batches
          .filter((batch) => batch.split === split)
          .flatMap(({ id, shards }) =>
            shards.map((shard) => ({ ...shard, path: join(sourceFolder(folder, name), id, shard.path) })),
          );
        for (const [index, shard] of shards.entries()) {
          const path = `data/${name}/${split}-${fiveDigits(index)}-of-${fiveDigits(shards.length)}.parquet`;
          // Some file systems have no hard links.
          await link(shard.path, join(draft, path)).catch(() => copyFile(shard.path, join(draft, path)));
          knownSums.set(path, shard.sha256);
        }
      }
    }
    const sources = converted.map(statsOf);
    const stats = { format: FORMAT, rows: sum(sources.map((source) => source.rows)), sources };
    await writeFile(join(draft, 'README.md'), combinedCard(sources));
    await writeFile(join(draft, 'LICENSE.md'), combinedLicence(sources));
    await writeFile(join(draft, 'stats.json'), toJson(stats));
    const records = converted.map(({ name, origin }) => ({
      name,
      ...origin,
      redistributable: sourceNamed(name).redistributable,
    }));
    return { manifest: { kind: 'combine', simulated: false, sources: records }, knownSums, result: stats };
  });
}

function statsOf(source: ConvertedSource): SourceStats {
  const { name, origin, upstreamFiles, tally, batches } = source;
  const { rows, raw, written, merged, dropped, droppedParts } = tally;
  const rowsOf = (split: string) =>
    sum(batches.filter((batch) => batch.split === split).map((batch) => batch.tally.rows));
  const splits = Object.fromEntries(SPLITS.filter(rowsOf).map((split) => [split, rowsOf(split)]));
  return {
    name,
    revision: origin.revision,
    files: origin.files.length,
    upstreamFiles,
    rows,
    splits,
    raw,
    written,
    merged,
    dropped,
    ...(droppedParts && { droppedParts }),
    ...(isOutdated(source) && { outdated: true }),
  };
}
