import { statSync } from 'node:fs';
import { z } from 'zod';
import { InputError } from '../errors.ts';
import { parseStrictly, simpleName } from '../parse-strictly.ts';
import type { FileAccess } from '../storage/folder/file-access.ts';
import { CATALOG, sourceNamed } from './catalog.ts';

const REQUEST = z.strictObject({
  output: z.string().min(1),
  sources: z.union([z.literal('all'), z.array(z.string())], 'expected a list of configs, or "all"').default([]),
  /** A folder that holds `<config>/` for each source, read instead of downloading. */
  raw: z.string().min(1).optional(),
  remove: z.array(z.string()).default([]),
  store: simpleName.optional(),
});

/** The input of `combineDatasets`. */
export type CombineRequest = z.input<typeof REQUEST>;
export type CheckedRequest = Omit<z.output<typeof REQUEST>, 'sources'> & { sources: string[] };

export function checkRequest(input: unknown, access: FileAccess): CheckedRequest {
  const data = parseStrictly(REQUEST, input, 'request to combine');
  const { raw, remove } = data;
  const sources =
    data.sources === 'all'
      ? CATALOG.map(({ name }) => name).filter((name) => !remove.includes(name))
      : [...new Set(data.sources)];
  for (const name of [...sources, ...remove]) sourceNamed(name);
  if (sources.length + remove.length === 0) {
    throw new InputError('Name the sources to combine, or ask for all. "colloquy combine --list" shows them.');
  }
  const both = sources.find((name) => remove.includes(name));
  if (both) throw new InputError(`${both} is both to be combined and to be removed. Choose one.`);
  if (raw !== undefined && !statSync(access.resolve(raw), { throwIfNoEntry: false })?.isDirectory()) {
    throw new InputError(`There is no folder "${raw}". Give one that holds a folder for each config.`);
  }
  return { ...data, sources };
}
