import { counted, formatCount, formatShare } from '../../format.ts';
import type { SourceRecord } from '../../storage/release/manifest.ts';
import { frontMatter, plain, sizeCategory, table } from '../../storage/release/markdown.ts';
import { modelOf, roleOf, type Job, type RoleName } from '../job/schema.ts';
import { qualityRows } from '../quality/screen-conversations.ts';
import type { GeneratedStats } from './generated-stats.ts';
import { licenseFrontMatter } from './license.ts';

const ULTRACHAT_REPO = 'HuggingFaceH4/ultrachat_200k';
const CREDITS: Record<string, string> = {
  [ULTRACHAT_REPO]: 'MIT licence. Its prompts were written by a language model, not by people',
  'nvidia/Nemotron-Personas-USA': 'by NVIDIA, under CC BY 4.0. Its personas are synthetic',
};

export interface CardFacts {
  job: Job;
  sources: SourceRecord[];
  stats: GeneratedStats;
  files: string[];
  simulated: boolean;
}

/** A local server's model is often a path, which must not be published. */
export function publicModelName(model: string): string {
  const isPath = /^[/~.]|^[a-z]:|\\|\/.*\/|\.(gguf|bin|safetensors)$/i.test(model);
  return isPath ? (model.split(/[/\\]/).findLast(Boolean) ?? 'a local model') : model;
}

export function generatedCard(facts: CardFacts): string {
  const { job, stats, files, simulated, sources } = facts;
  const { release } = job;
  const title = release.title ?? 'Persona conversations';
  const language = release.language ?? (sources.some(({ repo }) => repo === ULTRACHAT_REPO) ? ['en'] : undefined);
  const header = frontMatter({
    pretty_name: title,
    ...licenseFrontMatter(release),
    language,
    task_categories: ['text-generation'],
    size_categories: [sizeCategory(stats.rows)],
    tags: [...new Set(['synthetic', 'conversational', 'self-play', 'persona', ...release.tags])],
    configs: [
      {
        config_name: 'default',
        data_files: [{ split: 'train', path: files.length > 1 ? 'train-*.parquet' : 'train.parquet' }],
      },
    ],
  });
  const sections = [
    `# ${plain(title)}`,
    simulated &&
      "> **Simulated.** Text here came from Colloquy's built-in simulator, not from a language model. It shows the format, and is of no use for training.",
    `${counted(stats.rows, 'synthetic conversation')}. In each, a model plays a sampled persona who follows up an opening prompt, and, in separate calls, the assistant who answers.`,
    method(facts),
    fields(job),
    restoring(facts),
    statistics(stats),
    limitations(facts),
    attribution(facts),
  ];
  return `${header}\n${sections.filter(Boolean).join('\n\n')}\n`;
}

function method({ job }: CardFacts): string {
  const player = (name: RoleName): string => {
    const { temperature, system } = roleOf(job, name);
    const settings = [
      temperature !== undefined && `temperature ${temperature}`,
      system && 'a system prompt that is not published',
    ].filter(Boolean);
    return `**${plain(publicModelName(modelOf(job, name)))}**${settings.length > 0 ? ` (with ${settings.join(' and ')})` : ''}`;
  };
  const { minAge } = job.personas;
  return `## Method

1. Each prompt opens ${counted(job.prompts.repeat, 'conversation')}. A persona is drawn for each, with replacement, from seed ${job.seed} and the \`prompt_id\`.${minAge > 0 ? ` Personas with a stated age under ${minAge} are left out.` : ''}
2. The assistant is ${player('assistant')}. It sees the conversation, and never the persona.
3. The user is ${player('persona')}. It sees a short profile and the conversation, and returns its next message and whether it is done. It is free to leave unsatisfied.
4. A conversation ends when the user is done, or at ${job.maxMessages} messages. A reply that was cut off, blank, ill-formed or plainly out of role was asked for again.
5. ${job.release.redact ? 'The opening prompt is removed. ' : ''}A row is withheld if its generated text repeats 40 consecutive words of its ${job.release.redact ? 'prompt, ' : ''}persona or system prompt, or the whole of one that has 15 words or more (case, spacing and punctuation aside). Shorter quotations and paraphrases remain.

Made with Colloquy. \`manifest.json\` has checksums and source revisions.`;
}

function fields({ release, prompts }: Job): string {
  return `## Fields

${table(
  ['Field', 'Type', 'Meaning'],
  [
    [
      '`prompt_id`',
      'string',
      `The prompt's id in its source, or else the SHA-256 of its text${prompts.repeat > 1 ? ', with `-r1`, `-r2` and so on for its repeats' : ''}. Unique`,
    ],
    ['`persona_uuid`', 'string', "The persona's id in its source, or else the SHA-256 of its text"],
    [
      '`messages`',
      'list of {role, content}',
      `\`user\` first, then alternating. ${release.redact ? '`messages[0].content` is null' : 'The first is the opening prompt'}`,
    ],
    ['`turns`', 'int', 'The length of `messages`'],
    [
      '`end_reason`',
      'string',
      '`resolved`: the user ended it, with a closing message unless it had no words left. `max_turns`: it reached the limit',
    ],
  ],
)}`;
}

function restoring({ job, sources, files }: CardFacts): string {
  const own = sources.filter(({ repo }) => !repo).map(({ name }) => name);
  return `## Restoring the ${job.release.redact ? 'prompts and ' : ''}personas

\`\`\`bash
pip install pyarrow
python enrich.py --in ${files[0]} --out enriched.parquet${own.map((name) => ` --${name} ${name.toUpperCase()}_FILE`).join('')}
\`\`\`

${own.length > 0 ? `The ${own.join(' and ')} came from the publisher's own files, which are not part of this dataset.` : 'It downloads both sources at the revisions below.'} The result holds source text under the sources' own terms: do not redistribute it.`;
}

function statistics(stats: GeneratedStats): string {
  const of = (count: number, whole: number): string => `${formatCount(count)} (${formatShare(count, whole)})`;
  const reasons = (counts: Record<string, number>): string =>
    Object.entries(counts)
      .map(([name, count]) => `; \`${name}\` ${formatCount(count)}`)
      .join('');
  const { planned, turns } = stats;
  return `## Statistics

${table(
  ['Measure', 'Value'],
  [
    ['Conversations planned', formatCount(planned)],
    ['Rows (coverage)', of(stats.rows, planned)],
    ['Withheld', of(stats.withheld, planned) + reasons(stats.withheldBy)],
    ['Failed', of(stats.failed, planned) + reasons(stats.failedBy)],
    ['Not reached', of(stats.notReached, planned)],
    ['Distinct personas', formatCount(stats.distinctPersonas)],
    ['Turns: min / median / mean / max', turns ? [turns.min, turns.median, turns.mean, turns.max].join(' / ') : 'n/a'],
    ...['resolved', 'max_turns'].map((reason) => [
      `Ended \`${reason}\``,
      of(stats.endReasons[reason] ?? 0, stats.rows),
    ]),
  ],
)}

These come from word counts and text patterns, mostly English ones, and not from a model or a reader:

${table(
  ['Measure', 'Value'],
  qualityRows(stats.quality).map((row) => row.map(plain)),
)}`;
}

function limitations({ stats }: CardFacts): string {
  return [
    '## Limitations\n',
    '- No person wrote or checked the generated messages. They may be wrong, and simulated users are more polite and more patient than real ones.',
    '- Personas are drawn without regard to the prompt, so some pairs are unlikely.',
    '- `resolved` says that the user left, not that they were satisfied or that the answer was right.',
    ...(stats.rows < stats.planned
      ? ['- The prompts that have no row are not a random sample: see the counts above.']
      : []),
  ].join('\n');
}

function attribution({ job, sources }: CardFacts): string {
  const credits = sources.map(({ name, repo, revision }) => {
    if (!repo) return `- The ${name} are the publisher's own.`;
    const credit = CREDITS[repo] ?? 'under its own terms';
    return `- The ${name} are from [${plain(repo)}](https://huggingface.co/datasets/${encodeURI(repo)}) at \`${revision}\`: ${credit}.`;
  });
  return `## Licence and attribution

The generated text is released under ${plain(job.release.license)}: see \`LICENSE\`. The terms of the model that wrote it may also apply.

${credits.join('\n')}`;
}
