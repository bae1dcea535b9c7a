import { join } from 'node:path';
import { CATALOG } from '../core/combine/catalog.ts';
import { counted, formatCount } from '../core/format.ts';
import type { CombineResult } from './combine.ts';

function columns(rows: string[][]): string {
  const width = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(width(column)))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

export function catalogText(): string {
  const rows = CATALOG.map(({ name, kind, rawRows, terms, commercial, redistributable }) => [
    name,
    kind,
    formatCount(rawRows),
    ...[terms.gated, commercial, redistributable].map((flag) => (flag ? 'yes' : 'no')),
    terms.licence,
  ]);
  const origins = CATALOG.map(({ name, url, files }) => [name, url, `${files.count ?? 'many'}: ${files.glob}`]);
  return [
    columns([['CONFIG', 'KIND', 'RAW ROWS', 'GATED', 'COMMERCIAL', 'REDISTRIBUTE', 'LICENCE'], ...rows]),
    '"no" also stands for "not known". A source that holds rows of another inherits its limits.',
    columns([['CONFIG', 'ORIGIN', 'FILES'], ...origins]),
  ].join('\n\n');
}

export function releasedText({ rows, sources, folder }: CombineResult): string {
  const lines = sources.map(
    ({ name, rows, raw, merged, dropped, droppedParts = {}, outdated, files, upstreamFiles = files }) => {
      const fates = [
        ...(merged > 0 ? [`${formatCount(merged)} merged`] : []),
        ...Object.entries(dropped).map(([reason, count]) => `${formatCount(count)} dropped (${reason})`),
        ...Object.entries(droppedParts).map(
          ([reason, count]) => `${counted(count, 'part')} of raw rows dropped (${reason})`,
        ),
        ...(outdated ? ['OUTDATED: name it again to convert it with this version'] : []),
        ...(files < upstreamFiles ? [`only ${files} of ${upstreamFiles} files`] : []),
      ];
      return [`  ${name}`, counted(rows, 'row'), [`from ${formatCount(raw)} raw`, ...fates].join(', ')];
    },
  );
  return `Released ${counted(rows, 'row')} of ${counted(sources.length, 'source')} to ${join(folder, 'release')}\n${columns(lines)}`.trimEnd();
}

/** Empty when all went well. */
export function troubleText({ failed, problems, sources }: CombineResult): string {
  const kept = (name: string) =>
    sources.some((source) => source.name === name) ? ' Its earlier conversion was kept.' : '';
  return [
    ...problems.map(({ name, file, row, problem }) => `${name}: dropped ${file}, row ${row}: ${problem}`),
    ...(problems.length > 0 ? ['Those rows are not in the layout that Colloquy knows. The card counts them all.'] : []),
    ...failed.map(({ name, message }) => `${name} failed: ${message}${kept(name)}`),
    ...(failed.length > 0 ? ['Run the same command again to fill in what failed.'] : []),
  ].join('\n');
}
