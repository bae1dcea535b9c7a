import { counted, formatCount } from '../format.ts';
import { frontMatter, plain, sizeCategory, table } from '../storage/release/markdown.ts';
import { sourceNamed, type CatalogEntry } from './catalog.ts';
import { MESSAGES, UNIFIED_COLUMNS } from './schema/unified-columns.ts';
import { sum, type Tally } from './tally.ts';

export interface SourceStats extends Omit<Tally, 'problems'> {
  name: string;
  /** Absent when the files were local. */
  revision?: string;
  files: number;
  upstreamFiles?: number;
  /** Rows, by each split that has any. */
  splits: Record<string, number>;
  /** True if an earlier version of Colloquy converted it, and this one would do so differently. */
  outdated?: boolean;
}

const TYPE_NAMES = { VARCHAR: 'string', INTEGER: 'int32', FLOAT: 'float32', [MESSAGES]: 'list of {role, content}' };

const code = (name: string) => `\`${name}\``;
const yesNo = (value: boolean | undefined) => (value ? 'yes' : 'no');
const linkTo = (source: CatalogEntry) => `[${plain(source.repo)}](${source.url})`;
const listed = (counts: Record<string, number>) =>
  Object.entries(counts)
    .map(([name, count]) => `${name}: ${formatCount(count)}`)
    .join('; ');

function readFrom({ revision, files, upstreamFiles }: SourceStats): string {
  if (revision) return `commit ${code(revision.slice(0, 10))}`;
  if (upstreamFiles === undefined) return `${counted(files, 'local file')}, which may be only a part`;
  return files < upstreamFiles
    ? `**partial**: ${files} of ${upstreamFiles} files, local`
    : counted(files, 'local file');
}

function splitsOf({ name, splits }: SourceStats): string {
  const { split, files } = sourceNamed(name);
  return split || /validation|test/.test(files.glob) ? listed(splits) : 'none upstream: all in train';
}

function notesOn({ name, outdated }: SourceStats): string {
  const warning = ' **These rows were converted by an earlier version of Colloquy, so this may not describe them.**';
  return `- ${code(name)}: ${sourceNamed(name).notes}${outdated ? warning : ''}`;
}

export function combinedCard(sources: SourceStats[]): string {
  const rows = sum(sources.map((source) => source.rows));
  const entries = sources.map(({ name }) => sourceNamed(name));
  const withheld = entries.filter((entry) => !entry.redistributable).map(({ name }) => code(name));
  const examples = sources
    .slice(0, 2)
    .map(({ name, splits }) => `    load_dataset(path, "${name}", split="${Object.keys(splits)[0]}"),`);
  const header = frontMatter({
    pretty_name: 'Combined Chat Datasets',
    license: 'other',
    license_name: 'mixed-see-per-config',
    license_link: 'LICENSE.md',
    task_categories: ['text-generation'],
    size_categories: [sizeCategory(rows)],
    tags: ['conversations', 'chat', 'preferences', 'colloquy'],
    configs: sources.map(({ name, splits }) => ({
      config_name: name,
      data_files: Object.keys(splits).map((split) => ({ split, path: `data/${name}/${split}-*` })),
    })),
  });
  return `${header}
# Combined Chat Datasets

${counted(rows, 'row')} from ${counted(sources.length, 'public chat dataset')}, converted to one schema by Colloquy. Each source is a config.

**Every source keeps its own terms**, which [LICENSE.md](LICENSE.md) lists.${withheld.length > 0 ? ` Those of ${withheld.join(', ')} are not known to allow passing the rows on.` : ''}

\`\`\`python
from datasets import concatenate_datasets, load_dataset

path = "."  # this folder, or its name on the Hub
chats = concatenate_datasets([
${examples.join('\n')}
])
\`\`\`

## Sources

${table(
  ['Config', 'Origin', 'Kind', 'Rows', 'Splits', 'Read from'],
  sources.map((stats) => {
    const entry = sourceNamed(stats.name);
    return [code(stats.name), linkTo(entry), entry.kind, formatCount(stats.rows), splitsOf(stats), readFrom(stats)];
  }),
)}

A source's validation and test rows stay in splits of their own.

## Where the raw rows went

Each raw row was written (it began one row or more), merged into a row that another began, or dropped.

${table(
  ['Config', 'Raw rows', 'Written', 'Merged', 'Dropped'],
  sources.map(({ name, raw, written, merged, dropped, droppedParts }) => [
    code(name),
    ...[raw, written, merged].map(formatCount),
    (listed(dropped) || '0') + (droppedParts ? `. Also parts of raw rows (${listed(droppedParts)})` : ''),
  ]),
)}

## Schema

${table(
  ['Column', 'Type', 'Meaning'],
  UNIFIED_COLUMNS.map(({ name, type, meaning }) => [code(name), TYPE_NAMES[type], meaning]),
)}

A column is null where a source has nothing for it.

## Limitations

- Text is neither filtered nor deduplicated, within a source or across sources: one source's test prompt can be another's training prompt. It can be offensive or wrong, and can hold what people typed about themselves.
- Columns of IP hashes, locations, user ids and raters' details are not carried over.
- Scores share a range but not a meaning, so compare them only within a source.
- A language is the source's own label, often a detector's guess. For an English dataset it is \`en\` on every row.
- A lone surrogate in the raw text became U+FFFD.
${sources.map(notesOn).join('\n')}

## Citation

Cite the sources that you use. Each one's page gives its citation:

${entries.map((entry) => `- ${linkTo(entry)}`).join('\n')}
`;
}

export function combinedLicence(sources: SourceStats[]): string {
  const rows = sources.map(({ name }) => {
    const entry = sourceNamed(name);
    const { licence, gated, contains = [] } = entry.terms;
    const allowed = [entry.commercial, entry.redistributable, gated].map(yesNo);
    return [code(name), linkTo(entry), plain(licence), ...allowed, contains.map(code).join(', ')];
  });
  return `# Licences

This collection grants no rights of its own. A row is under the terms of the source that its \`source_dataset\` names,
attribution and share-alike included. The rows were changed by their conversion to one schema, as the card describes.

${table(['Config', 'Full terms at', 'Licence', 'Commercial use', 'Redistribution', 'Gated', 'Holds rows of'], rows)}

"No" also stands for "not known", and a source that holds rows of another inherits its limits. The conditions of a gated
source bind you even when you get its rows here. Replies from a model may be under its provider's terms too. This table
is a summary and not legal advice: the source's page decides.
`;
}
