// The parts of a dataset card that say how the conversations were made, and what that method cannot give.
import { counted, formatCount } from '../../format.ts';
import { plain } from '../../storage/release/markdown.ts';
import { modelOf, roleOf, type Job, type RoleName } from '../job/schema.ts';
import type { GeneratedStats } from './generated-stats.ts';

/** How the card describes each value of `prompts.use`. */
export const OPENINGS = {
  opening: {
    noun: 'prompt',
    summary: 'follows up an opening prompt',
    origin: 'Its text is the first user message, word for word.',
    removed: 'The opening prompt is removed.',
  },
  brief: {
    noun: 'brief',
    summary: 'writes an opening from a brief and follows it up',
    origin:
      'A brief is a question, situation or document. It is not a message: the simulated user reads it, writes an opening of its own, and keeps to that goal.',
    removed: 'The brief is not published. The opening is generated text, so it stays.',
  },
  history: {
    noun: 'log',
    summary: "takes over the user's side of an existing chat log",
    origin: "The log's messages come first, and whichever role is next continues from the last of them.",
    removed: 'Every message that came from a log keeps only its role.',
  },
} satisfies Record<Job['prompts']['use'], Record<string, string>>;

/** A local server's model name is often a file path, which must not be published. */
function publicModelName(model: string): string {
  const isPath = /^[/~.]|^[a-z]:|\\|\/.*\/|\.(gguf|bin|safetensors)$/i.test(model);
  return isPath ? (model.split(/[/\\]/).findLast(Boolean) ?? 'a local model') : model;
}

function describeRole(job: Job, name: RoleName): string {
  const { temperature, system } = roleOf(job, name);
  const settings = [
    temperature !== undefined && `temperature ${temperature}`,
    system && 'a system prompt that is not published',
  ].filter(Boolean);
  const model = `**${plain(publicModelName(modelOf(job, name)))}**`;
  return settings.length > 0 ? `${model} (with ${settings.join(' and ')})` : model;
}

export function methodSection(job: Job, stats: GeneratedStats, ledgerFormat: number): string {
  const steps = [
    sampling(job),
    `The assistant is ${describeRole(job, 'assistant')}. It sees the conversation, and never the persona.${job.release.reasoning ? ' Its reasoning is included where the server returned it.' : ''}`,
    job.tools && tools(job),
    job.roles.rival &&
      `A rival, ${describeRole(job, 'rival')}, also answered each assistant turn. A judge, ${describeRole(job, 'judge')}, compared the two replies in both orders. The conversation holds the rival's reply where that won both times, and otherwise the assistant's.`,
    `The user is ${describeRole(job, 'persona')}. It sees a short profile and what the assistant says to it, and returns its next message and whether it is done. It is free to leave unsatisfied.`,
    ending(job, ledgerFormat),
    job.judge &&
      `A judge, ${describeRole(job, 'judge')}, scored each conversation from 1 to 5. A row is withheld unless it scored at least ${Object.entries(
        job.judge.minScore,
      )
        .map(([name, floor]) => `${floor} for \`${name}\``)
        .join(', ')}. The scores are model-labelled: no person checked them.`,
    redaction(job),
    job.target !== undefined &&
      `The target was ${counted(job.target, 'row')}, ${stats.rows >= job.target ? 'and generation stopped once that many had passed these checks' : `of which the run reached ${formatCount(stats.rows)}`}.`,
  ];
  return `## Method

${steps
  .filter(Boolean)
  .map((step, index) => `${index + 1}. ${step}`)
  .join('\n')}

Made with Colloquy. \`manifest.json\` has checksums and source revisions.`;
}

function sampling({ prompts, personas, seed }: Job): string {
  const { noun, origin } = OPENINGS[prompts.use];
  return [
    `Each ${noun} starts ${prompts.repeat > 1 ? 'up to ' : ''}${counted(prompts.repeat, 'conversation')}.`,
    prompts.template && `The ${noun} is built from its row's columns with a template.`,
    origin,
    `A persona is drawn for each conversation, with replacement, from seed ${seed} and the \`prompt_id\`.`,
    personas.match.length > 0 && `It has the same ${personas.match.map(plain).join(' and ')} as the ${noun}.`,
    personas.minAge > 0 && `Personas with a stated age under ${personas.minAge} are left out.`,
  ]
    .filter(Boolean)
    .join(' ');
}

function tools(job: Job): string {
  return job.tools?.mcp
    ? 'The assistant can call tools. They were real: each generated result is what an MCP server returned, cut short if it was very long.'
    : `The assistant can call tools. No real tool ran: their results were invented by a model, ${describeRole(job, 'tool')}.`;
}

function ending({ maxMessages, tools: hasTools }: Job, ledgerFormat: number): string {
  return [
    `A conversation ends when the user is done, or at ${maxMessages} messages${hasTools ? ', not counting tool calls and their results' : ''}.`,
    // Format 1 ended a conversation on its closing message, whatever that said.
    ledgerFormat > 1 && "If the user's closing message asks for something, the assistant answers it first.",
    'A reply that was cut off, blank, ill-formed or plainly out of role was asked for again.',
  ]
    .filter(Boolean)
    .join(' ');
}

function redaction({ prompts, release }: Job): string {
  const { noun, removed } = OPENINGS[prompts.use];
  return `${release.redact ? `${removed} ` : ''}A row is withheld if its generated text repeats 40 consecutive words of its ${release.redact ? `${noun}, its persona or a system prompt` : "persona or of the user's system prompt"}, or the whole of one that has 15 words or more (case, spacing and punctuation aside). Shorter quotations and paraphrases remain.`;
}

export function limitationsSection(job: Job, stats: GeneratedStats): string {
  const { noun } = OPENINGS[job.prompts.use];
  const limitations = [
    'No person wrote or checked the generated messages. They may be wrong, and simulated users are more polite and more patient than real ones.',
    `${job.personas.match.length > 0 ? 'Apart from the matched columns, personas' : 'Personas'} are drawn without regard to the ${noun}, so some pairs are unlikely.`,
    '`resolved` says that the user left, not that they were satisfied or that the answer was right.',
    job.prompts.use === 'history' && 'Generated messages may repeat details from their log, including personal ones.',
    job.tools && !job.tools.mcp && 'Tool results are invented, and describe no real system.',
    (job.judge ?? job.roles.rival) &&
      'The judge is a model. It may miss errors, and may favour long replies or those of its own model family.',
    stats.rows < stats.planned && 'The conversations that have no row are not a random sample: see the counts above.',
  ];
  return `## Limitations\n\n${limitations
    .filter(Boolean)
    .map((line) => `- ${line}`)
    .join('\n')}`;
}
