import { counted } from '../../format.ts';
import type { SourceRecord } from '../../storage/release/manifest.ts';
import { frontMatter, plain, sizeCategory } from '../../storage/release/markdown.ts';
import type { Job } from '../job/schema.ts';
import type { RunRecord } from '../run/run-record.ts';
import { fieldsSection } from './card-fields.ts';
import { limitationsSection, methodSection, OPENINGS } from './card-method.ts';
import { statisticsSection } from './card-statistics.ts';
import type { GeneratedStats } from './generated-stats.ts';
import { licenseFrontMatter } from './license.ts';
import { isDeclaredOwned } from './prompt-origins.ts';
import type { TrainFiles } from './train-parquet.ts';

const ULTRACHAT_REPO = 'HuggingFaceH4/ultrachat_200k';
const CREDITS = new Map([
  [ULTRACHAT_REPO, 'MIT licence. Its prompts were written by a language model, not by people'],
  ['nvidia/Nemotron-Personas-USA', 'by NVIDIA, under CC BY 4.0. Its personas are synthetic'],
]);

export interface CardFacts extends TrainFiles {
  run: RunRecord;
  stats: GeneratedStats;
  simulated: boolean;
  /** The oldest format among the ledger's records. */
  ledgerFormat: number;
  /** The public datasets that local prompt files are known to hold, because `combine` wrote those files. */
  promptRepos: string[];
}

/** The release's README.md. It names models and criteria, but never a local path, a system prompt or source text. */
export function generatedCard(facts: CardFacts): string {
  const { run, stats, simulated } = facts;
  const { job } = run;
  const title = job.release.title ?? 'Persona conversations';
  const sections = [
    `# ${plain(title)}`,
    simulated &&
      "> **Simulated.** Text or scores here came from Colloquy's built-in simulator, not from a language model. The dataset shows the format, and is of no use for training.",
    `${counted(stats.rows, 'synthetic conversation')}. In each, a model plays a sampled persona who ${OPENINGS[job.prompts.use].summary}. Separate calls play the assistant who answers.`,
    methodSection(job, stats, facts.ledgerFormat),
    fieldsSection(job, facts.messageFields),
    restoringSection(facts),
    statisticsSection(stats),
    limitationsSection(job, stats),
    attributionSection(facts),
  ];
  return `${hubMetadata(title, facts)}\n${sections.filter(Boolean).join('\n\n')}\n`;
}

function hubMetadata(title: string, { run: { job, sources }, stats, files }: CardFacts): string {
  const { release } = job;
  const tags = ['synthetic', 'conversational', 'self-play', 'persona', ...(job.tools ? ['function-calling'] : [])];
  return frontMatter({
    pretty_name: title,
    ...licenseFrontMatter(release),
    language: release.language ?? (sources.some(({ repo }) => repo === ULTRACHAT_REPO) ? ['en'] : undefined),
    task_categories: ['text-generation'],
    size_categories: [sizeCategory(stats.rows)],
    tags: [...new Set([...tags, ...release.tags])],
    configs: [
      {
        config_name: 'default',
        data_files: [{ split: 'train', path: files.length > 1 ? 'train-*.parquet' : 'train.parquet' }],
      },
    ],
  });
}

/** What the card calls a source's rows: personas, prompts, briefs or logs. */
function nounOf(job: Job, { name }: SourceRecord): string {
  return name === 'prompts' ? `${OPENINGS[job.prompts.use].noun}s` : name;
}

function restoringSection({ run, files }: CardFacts): string {
  const { job, sources } = run;
  const needed = sources.filter(({ name }) => name !== 'prompts' || job.release.redact);
  const local = needed.filter(({ repo }) => !repo);
  const listed = (some: SourceRecord[]): string => some.map((source) => nounOf(job, source)).join(' and ');
  const hasExcel = Object.values(run.readings ?? {}).some((reading) =>
    reading.files.some(({ format }) => format === 'xlsx'),
  );
  const flags = local.map(({ name }) => ` --${name} ${name.toUpperCase()}_FILE`).join('');
  return `## Restoring the ${listed(needed)}

\`\`\`bash
pip install pyarrow huggingface_hub${hasExcel ? ' openpyxl' : ''}
python enrich.py --in ${files.length > 1 ? 'train-*.parquet' : 'train.parquet'} --out enriched.parquet${flags}
\`\`\`

${local.length > 0 ? `The ${listed(local)} came from local files, which are not part of this dataset.` : 'The script downloads each source at the revision below.'} The result holds source text under the sources' own terms: do not redistribute it.`;
}

function attributionSection(facts: CardFacts): string {
  const { job, sources } = facts.run;
  return `## Licence and attribution

The generated text is released under ${plain(job.release.license)}: see \`LICENSE\`. The terms of the models that wrote it may also apply.

${sources.map((source) => `- The ${nounOf(job, source)} ${creditOf(source, facts)}.`).join('\n')}`;
}

function creditOf({ name, repo, revision }: SourceRecord, { run, promptRepos }: CardFacts): string {
  if (repo) {
    const link = `[${plain(repo)}](https://huggingface.co/datasets/${encodeURI(repo)})`;
    return `are from ${link} at \`${revision}\`: ${CREDITS.get(repo) ?? 'under its own terms'}`;
  }
  if (name === 'prompts' && promptRepos.length > 0) {
    return `include rows of ${promptRepos.map(plain).join(', ')}, under the terms of each`;
  }
  return isDeclaredOwned(run.job, name === 'prompts' ? 'prompts' : 'personas')
    ? "are the publisher's own"
    : 'came from local files, whose origin and terms are unknown';
}
