import { identifier } from '../../storage/tables/sql.ts';
import { RESERVED_COLUMNS } from './column-names.ts';
import type { Part } from './parts.ts';

/** The parts with their new columns, and the new name of each kept column that had to change, by its old name in lower case. */
export interface NamedParts {
  parts: Part[];
  renamed: Map<string, string>;
}

/**
 * Gives each part a column for each of its job's scores and `prompts.keep` columns. Names are settled across all the
 * parts, so that one name means one thing in the whole export. A name that is taken gets `score_` or `kept_` in front.
 */
export function withJobColumns(parts: readonly Part[]): NamedParts {
  const taken = new Set(RESERVED_COLUMNS);
  const isFree = (name: string): boolean => !name.startsWith('_') && !taken.has(name.toLowerCase());
  function settle(wanted: string[], prefix: string): Map<string, string> {
    const distinct = [...new Set(wanted)];
    const names = new Map<string, string>();
    // Names that are free go first, so that a renamed column cannot take one of them.
    for (const original of new Set([...distinct.filter(isFree), ...distinct])) {
      let name = original;
      while (!isFree(name)) name = prefix + name;
      taken.add(name.toLowerCase());
      names.set(original, name);
    }
    return names;
  }
  // SQL ignores case, so two jobs' `Topic` and `topic` are one column. Within one job they have to stay two.
  const spellings = new Map<string, string>();
  function withSharedSpelling(names: string[]): string[] {
    const keys = names.map((name) => name.toLowerCase());
    return names.map((name, at) =>
      keys.indexOf(name.toLowerCase()) === at ? spellings.getOrInsert(name.toLowerCase(), name) : name,
    );
  }
  const wanted = parts.map((part) => ({
    part,
    criteria: withSharedSpelling(part.criteria),
    kept: withSharedSpelling(part.keptColumns),
  }));
  const scoreNames = settle(
    wanted.flatMap(({ criteria }) => criteria),
    'score_',
  );
  const keptNames = settle(
    wanted.flatMap(({ kept }) => kept),
    'kept_',
  );

  const select = (list: string, originals: string[], names: Map<string, string>): string[] =>
    originals.map((original, at) => `${list}[${at + 1}] AS ${identifier(names.get(original) ?? original)}`);
  return {
    parts: wanted.map(({ part, criteria, kept }) => {
      const columns = [...select('_scores', criteria, scoreNames), ...select('_kept', kept, keptNames)];
      return columns.length === 0 ? part : { ...part, rows: `SELECT *, ${columns.join(', ')} FROM (${part.rows})` };
    }),
    renamed: new Map(
      [...keptNames].flatMap(([original, name]) => (original === name ? [] : [[original.toLowerCase(), name]])),
    ),
  };
}
