import { z } from 'zod';
import type { Demand } from '../../model/demand.ts';
import { DEFAULT_ENDPOINT } from '../../model/endpoints.ts';
import type { Failure } from '../../model/outcome.ts';
import type { Spend } from '../../model/spend.ts';
import { parseStrictly } from '../../parse-strictly.ts';
import { conversationKeys, modelOf, roleOf, type Job, type RoleName } from '../job/schema.ts';
import { fillTemplate } from '../job/template.ts';
import { drawStyle } from './persona-prompt.ts';
import type { EndReason, Turn } from './turn.ts';

export type RoleSettings = Job['roles'][RoleName] & { model: string; endpoint: string };

/** Everything that is fixed about a conversation before its first call. */
export interface Script {
  prompt: string;
  /** The persona's compact profile, and a hint at how they write. */
  profile: string;
  style: string;
  maxMessages: number;
  roles: Record<'assistant' | 'persona', RoleSettings>;
}

/** What a turn needs to know of the earlier ones. Every turn's input repeats these, so they are kept lean. */
export type EarlierTurn = Pick<Turn, 'content' | 'endpoint' | 'input'>;

export interface TurnRequest extends Partial<Pick<Script, 'profile' | 'style'>> {
  settings: RoleSettings;
  prompt: string;
  earlier: EarlierTurn[];
}

export type Ending = { endReason: EndReason; failure?: undefined } | { failure: Failure; endReason?: undefined };

/** A turn, or the end of the conversation without one; and what finding that out cost. */
export interface TurnResult {
  turn?: Turn;
  ending?: Ending;
  spend: Spend[];
  demand: Demand;
}

type Settings = Pick<Job, 'model' | 'maxMessages'> & { roles: Partial<Job['roles']> };

export function roleSettings(job: Omit<Settings, 'maxMessages'>, name: RoleName): RoleSettings {
  const role = roleOf(job, name);
  return { ...role, model: modelOf(job, name), endpoint: role.endpoint ?? DEFAULT_ENDPOINT };
}

export function writeScript(
  job: Settings,
  opening: { prompt: string; profile: string; seed: string; columns?: ReadonlyMap<string, string> },
): Script {
  const filled = (name: RoleName): RoleSettings => {
    const role = roleSettings(job, name);
    return role.system && opening.columns ? { ...role, system: fillTemplate(role.system, opening.columns) } : role;
  };
  return {
    prompt: opening.prompt,
    profile: opening.profile,
    style: drawStyle(opening.seed),
    maxMessages: job.maxMessages,
    roles: { assistant: filled('assistant'), persona: filled('persona') },
  };
}

const loneSchema = z.strictObject({
  prompt: z.string().regex(/\S/, 'must not be blank'),
  persona: z.string().default('An adult who uses chat assistants for everyday things.'),
  ...conversationKeys,
});

/** The input of a `conversation` that is started by hand. */
export type LoneConversation = Pick<Job, 'model'> & Partial<Settings> & { prompt: string; persona?: string };

export function loneScript(input: unknown): Script {
  const { prompt, persona, ...settings } = parseStrictly(loneSchema, input, 'conversation');
  return writeScript(settings, { prompt, profile: persona, seed: prompt });
}
