import { hash } from 'node:crypto';
import { z } from 'zod';
import { DEFAULT_ENDPOINT } from '../../model/endpoints.ts';
import { parseStrictly } from '../../parse-strictly.ts';
import { comparisonCriteria, DEFAULT_CRITERIA } from '../job/judge-settings.ts';
import {
  conversationKeys,
  modelOf,
  parseJob,
  roleOf,
  rolesOf,
  type Job,
  type Role,
  type RoleName,
} from '../job/schema.ts';
import { fillTemplate } from '../job/template.ts';
import type { ToolDefinition } from '../tools/definitions.ts';
import { INSTRUCTIONS, type Instructions } from './instructions.ts';
import { chooseAngle, drawHabits, toolGoal } from './persona-style.ts';
import type { Message } from './turn.ts';

export interface RoleSettings extends Role {
  model: string;
  endpoint: string;
  /** Set if the folder was not started at OpenAI, so that a worker which has only a key must not send its calls there. */
  needsUrl?: boolean;
}

/** Everything that is fixed about a conversation before its first call. */
export interface Script {
  /** The row's text: the opening, the brief, or the first user message of a log. */
  prompt: string;
  /** The messages that came from the source: none for a brief, and all of a log. Absent if that is just the prompt. */
  history?: Message[];
  /** The persona's compact profile, and its habits in this conversation. */
  profile: string;
  style: string;
  maxMessages: number;
  roles: Record<'assistant' | 'persona', RoleSettings> & Partial<Record<RoleName, RoleSettings>>;
  /** Those of the folder's instructions that this conversation needs. Absent in format 1. */
  instructions?: Partial<Pick<Instructions, 'persona' | 'judge' | 'compare' | 'tool'>>;
  tools?: { definitions: ToolDefinition[]; maxCalls: number; mcp?: string };
  /** What the judge looks for, in verdicts and in comparisons. */
  criteria?: Record<string, string>;
  /** Set if the conversation needs a verdict. */
  rubric?: string;
}

/** What all the scripts of a run have in common. */
export interface Scenario {
  job: Job;
  instructions: Instructions;
  /** The tools of `tools.source` or `tools.mcp`. */
  tools?: ToolDefinition[];
  rubric?: string;
  /** Whether the default endpoint is some server other than OpenAI's. */
  needsUrl?: boolean;
}

/** What one conversation starts from. */
export interface Opening {
  promptId: string;
  /** The source row's id, and which of its repeats this is, from 0. */
  sourceId: string;
  copy: number;
  prompt: string;
  profile: string;
  history?: Message[];
  /** The row's own system turn and tools. */
  system?: string;
  tools?: ToolDefinition[];
  columns?: ReadonlyMap<string, string>;
}

export function roleSettings(job: Job, name: RoleName): RoleSettings {
  const role = roleOf(job, name);
  return { ...role, model: modelOf(job, name), endpoint: role.endpoint ?? DEFAULT_ENDPOINT };
}

/** Identifies all that a verdict depends on. `minScore` is not part of it, so changing that needs no call. */
export function rubricOf(job: Job, instructions: Instructions): string | undefined {
  if (!job.judge) return undefined;
  const { model, system, temperature, body } = roleSettings(job, 'judge');
  const criteria = Object.entries(job.judge.criteria).sort(([a], [b]) => (a < b ? -1 : 1));
  return hash('sha256', JSON.stringify([criteria, model, system, temperature, body, instructions.judge])).slice(0, 16);
}

export function writeScript(scenario: Scenario, opening: Opening): Script {
  const { job, instructions, rubric } = scenario;
  const fill = (template: string): string => (opening.columns ? fillTemplate(template, opening.columns) : template);
  const roles = rolesOf(job).map((name): [RoleName, RoleSettings] => {
    const settings = roleSettings(job, name);
    const rowSystem = name === 'assistant' || name === 'rival' ? opening.system : undefined;
    const needsUrl = (scenario.needsUrl && settings.endpoint === DEFAULT_ENDPOINT) || undefined;
    return [name, { ...settings, system: settings.system === undefined ? rowSystem : fill(settings.system), needsUrl }];
  });
  const definitions = opening.tools ?? scenario.tools ?? [];
  const criteria = Object.entries(job.judge?.criteria ?? comparisonCriteria(DEFAULT_CRITERIA)).map(([name, text]) => [
    name,
    fill(text),
  ]);
  return {
    prompt: opening.prompt,
    history: job.prompts.use === 'brief' ? [] : opening.history,
    profile: opening.profile,
    style: drawHabits(instructions, `${job.seed}:${opening.promptId}`),
    maxMessages: job.maxMessages,
    roles: Object.fromEntries(roles) as Script['roles'],
    instructions: {
      persona: personaInstructions(scenario, opening, definitions),
      judge: rubric && instructions.judge,
      compare: job.roles.rival && instructions.compare,
      tool: job.tools && !job.tools.mcp ? instructions.tool : undefined,
    },
    tools:
      job.tools && definitions.length > 0
        ? { definitions, maxCalls: job.tools.maxCalls, mcp: job.tools.mcp }
        : undefined,
    criteria: rolesOf(job).includes('judge') ? (Object.fromEntries(criteria) as Record<string, string>) : undefined,
    rubric,
  };
}

function personaInstructions(
  { job, instructions }: Scenario,
  { prompt, sourceId, copy }: Opening,
  tools: ToolDefinition[],
): NonNullable<Script['instructions']>['persona'] {
  const { intro, introWithBrief = intro, reminder, lateReminder, answersClosings } = instructions.persona;
  const hasBrief = job.prompts.use === 'brief';
  const aims = [
    hasBrief && chooseAngle(instructions, prompt, `${job.seed}:${sourceId}`, copy),
    tools.length > 0 && toolGoal(instructions, tools),
  ];
  return {
    intro: hasBrief ? introWithBrief : intro,
    aim: aims.filter(Boolean).join('\n') || undefined,
    reminder,
    lateReminder,
    answersClosings,
  };
}

const loneSchema = z.strictObject({
  prompt: z.string().regex(/\S/, 'must not be blank'),
  persona: z.string().default('An adult who uses chat assistants for everyday things.'),
  ...conversationKeys,
});

/** The input of a `conversation` workflow that is started by hand, outside any run. */
export interface LoneConversation {
  model: string;
  prompt: string;
  persona?: string;
  maxMessages?: number;
  roles?: Partial<Record<'assistant' | 'persona', Role>>;
}

export function loneScript(input: unknown): Script {
  const { prompt, persona, ...settings } = parseStrictly(loneSchema, input, 'conversation');
  const job = parseJob({ ...settings, output: '.' });
  return writeScript(
    { job, instructions: INSTRUCTIONS },
    { promptId: prompt, sourceId: prompt, copy: 0, prompt, profile: persona },
  );
}
