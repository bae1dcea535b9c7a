import { trainingFiles } from '../../combine/schema/splits.ts';
import { InputError } from '../../errors.ts';
import { excerpts } from './columns.ts';
import type { FileFormat } from './reading.ts';

const FORMATS = new Map<string, FileFormat>([
  ['parquet', 'parquet'],
  ['arrow', 'arrow'],
  ['jsonl', 'jsonl'],
  ['ndjson', 'jsonl'],
  ['json', 'json'],
  ['csv', 'csv'],
  ['tsv', 'csv'],
  ['xlsx', 'xlsx'],
  ['txt', 'lines'],
  ['md', 'markdown'],
  ['mdx', 'markdown'],
  ['markdown', 'markdown'],
]);

export const EXTENSIONS = [...FORMATS.keys()].map((extension) => `.${extension}`).join(', ');

/** What `datasets`, `combine`, Excel and licences leave beside the data. */
const NOT_DATA = /(^|\/)(readme|licen[cs]e|notice|dataset_infos?|dataset_dict|state|cache-\w+)\.\w+$|(^|\/)~\$/i;
/** Narrower, because a help centre may well have an article called `license.md`. */
const NOT_AN_ARTICLE = /(^|\/)(README|[Rr]eadme|LICEN[CS]E)\.\w+$/;

export function formatOf(path: string): FileFormat | undefined {
  return FORMATS.get(/\.(\w+)(\.gz)?$/.exec(path.toLowerCase())?.[1] ?? '');
}

/** The files to read among those of a folder or a glob. Adds a note for each kind of file that it passes over. */
export function chooseFiles(
  paths: string[],
  { name, spec, allSplits }: { name: string; spec: string; allSplits?: boolean },
  notes: string[],
): string[] {
  const markdown = paths.filter((path) => formatOf(path) === 'markdown');
  const articles = markdown.filter((path) => !NOT_AN_ARTICLE.test(path));
  const data = paths.filter((path) => ![undefined, 'markdown'].includes(formatOf(path)) && !NOT_DATA.test(path));
  const chosen = data.length === 0 ? articles : allSplits ? data : trainingFiles(data);
  if (chosen.length === 0) {
    throw new InputError(
      `"${spec}" has no file of ${name}. Colloquy reads ${EXTENSIONS}, and a folder gives only its training splits.`,
    );
  }
  const isChosen = new Set(chosen);
  const noteSkipped = (candidates: string[], reason: string): void => {
    const skipped = candidates.filter((path) => !isChosen.has(path));
    if (skipped.length > 0) notes.push(`In "${spec}", Colloquy skips ${excerpts(skipped, 3)}: ${reason}.`);
  };
  noteSkipped(data, 'a folder gives only its training splits. Name a file or a glob to read others');
  if (data.length > 0)
    noteSkipped(
      articles,
      'beside data files, Markdown is taken for documentation. Use a glob that ends in .md to read it',
    );
  else noteSkipped(markdown, 'a README or LICENSE is read only when it is named by itself');
  return chosen;
}
