import { hash } from 'node:crypto';
import seedrandom from 'seedrandom';
import { z } from 'zod';
import { fieldsOf, listOf, type Fields } from '../json-fields.ts';
import { SIMULATOR_FINGERPRINT } from './fingerprint.ts';
import { jsonFor } from './json-for-schema.ts';
import type { ChatBody, Role, SimulatorOptions } from './options.ts';
import { personaMessage, pick, prose, type Random } from './prose.ts';

export const BYTES_PER_TOKEN = 4;
const MAX_ENDING_LENGTH = 20;
const MAX_PROBE_CHARS = 200;

const parts = z.array(z.object({ text: z.string() })).transform((all) => all.map(({ text }) => text).join(''));
const content = z.union([z.string(), parts, z.null().transform(() => '')]).default('');
const chatBody = z.looseObject({
  model: z.string(),
  stream: z.boolean().nullish(),
  messages: z.array(z.looseObject({ role: z.string(), content })).min(1),
});

const spoken = z.object({ message: z.string() });

/** A request, read as one turn of a conversation. */
export interface Turn {
  body: ChatBody;
  role: Role;
  probe: boolean;
  /** The same for every attempt at this turn. */
  id: number;
  /** Hashes of the exact messages, and of those that this role's previous request should have held. */
  inputHash: number;
  earlierInputHash: number;
  inputTokens: number;
  earlierInputTokens: number;
  opening: string;
  /** The length of the conversation once a persona's reply is added. */
  position: number;
}

export interface Reply {
  content: string;
  toolCalls?: Fields[];
  done: boolean;
  outputTokens: number;
  latencyMs: number;
}

const tokensIn = (text: string): number => Math.ceil(text.length / BYTES_PER_TOKEN);
/** 52 bits, which a double holds exactly. */
const asNumber = (digest = ''): number => Number.parseInt(digest.slice(0, 13) || '0', 16);

/** Throws for a request that a server with a strict chat template would refuse. */
export function readTurn(json: string, { variesByModel = false } = {}): Turn {
  const body: ChatBody = chatBody.parse(JSON.parse(json));
  const { messages } = body;
  const start = messages[0]?.role === 'system' ? 1 : 0;
  // Tool calls and their results come between a user's message and the assistant's answer to it.
  const dialogue = messages.slice(start).filter((message) => message.role !== 'tool' && !message.tool_calls);
  if (dialogue.length % 2 === 0 || dialogue.some(({ role }, at) => role !== (at % 2 ? 'assistant' : 'user'))) {
    throw new Error('Conversation roles must alternate user/assistant/user/assistant/...');
  }
  const first = dialogue[0]?.content ?? '';
  const role = roleOf(body, messages.slice(0, start + 1));

  const digests: string[] = [];
  const tokens: number[] = [];
  for (const message of messages) {
    digests.push(
      hash('sha1', `${digests.at(-1) ?? (variesByModel ? body.model : undefined)}${message.role}${message.content}`),
    );
    tokens.push((tokens.at(-1) ?? 0) + tokensIn(message.content));
  }
  const personaUnderWay = role === 'persona' && dialogue.length > 1;
  return {
    body,
    role,
    probe: dialogue.length === 1 && first.length < MAX_PROBE_CHARS && first.includes('Reply with OK'),
    // A client may reword the reminder in a persona's last message when it asks again.
    id: asNumber(digests.at(personaUnderWay ? -2 : -1)),
    inputHash: asNumber(digests.at(-1)),
    earlierInputHash: asNumber(digests.at(-3)),
    inputTokens: tokens.at(-1) ?? 0,
    earlierInputTokens: dialogue.length > (role === 'persona' ? 3 : 1) ? (tokens.at(-3) ?? 0) : 0,
    opening: personaUnderWay ? spokenIn(dialogue[1]?.content ?? '') : first,
    position: dialogue.length,
  };
}

function roleOf(body: ChatBody, instructions: ChatBody['messages']): Role {
  const says = (words: string): boolean => instructions.some(({ content }) => content.includes(words));
  if ('reason' in fieldsOf(schemaOf(body).properties)) return 'judge';
  if (says('Write the result of this call')) return 'tool';
  return says('"done"') ? 'persona' : 'assistant';
}

const schemaOf = (body: ChatBody): Fields => fieldsOf(fieldsOf(fieldsOf(body.response_format).json_schema).schema);

/** Languages space and escape JSON differently, and the same opening must give the same length in all. */
function spokenIn(content: string): string {
  try {
    return spoken.parse(JSON.parse(content)).message;
  } catch {
    return content;
  }
}

/** How many messages the conversation with this opening has when its persona ends it. */
export function lengthOf(
  opening: string,
  options: Pick<SimulatorOptions, 'seed' | 'minMessages' | 'maxMessages'>,
): number {
  const shortest = Math.max(3, options.minMessages | 1);
  const choices = Math.max(1, Math.floor((options.maxMessages - shortest) / 2) + 1);
  const length = shortest + 2 * (asNumber(hash('sha1', `${options.seed} ${opening}`)) % choices);
  return length > MAX_ENDING_LENGTH ? Infinity : length;
}

export function replyTo(turn: Turn, options: SimulatorOptions): Reply {
  const random = seedrandom.alea(`${options.seed} ${turn.id}`);
  const normal = Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  const done = turn.role === 'persona' && turn.position >= lengthOf(turn.opening, options);
  const toolCalls = toolCallsFor(turn, random);
  const content = toolCalls ? '' : contentFor(turn, done, options.replyBytes, random);
  const latencyMs = options.latencyMs * Math.exp(options.sigma * normal);
  return { content, toolCalls, done, outputTokens: tokensIn(content || JSON.stringify(toolCalls)), latencyMs };
}

function contentFor(turn: Turn, done: boolean, replyBytes: number, random: Random): string {
  if (turn.role === 'judge') return JSON.stringify(jsonFor(schemaOf(turn.body), random));
  if (turn.role === 'tool') return JSON.stringify({ status: 'ok', note: prose(0, random) });
  if (turn.role === 'assistant') return turn.probe ? 'OK' : prose(replyBytes * (0.75 + random() / 2), random);
  // An opening that the persona writes must differ from those of all other conversations.
  return JSON.stringify({ message: personaMessage(done, turn.position > 1 ? turn.position : turn.id, random), done });
}

/** An assistant with tools calls one for the opening and for half of the later messages, and then answers. */
function toolCallsFor({ body, id, position, probe }: Turn, random: Random): Fields[] | undefined {
  const tools = listOf(body.tools);
  const mayCall = tools.length > 0 && !probe && body.tool_choice !== 'none' && body.messages.at(-1)?.role === 'user';
  if (!mayCall || (position > 1 && random() < 0.5)) return undefined;
  const { name, parameters } = fieldsOf(pick(tools, random).function);
  const call = { name, arguments: JSON.stringify(jsonFor(parameters, random)) };
  return [{ id: `call_${id.toString(36)}`, type: 'function', function: call }];
}

export function completion(turn: Turn, reply: Reply, cachedTokens: number): Fields {
  const message = { role: 'assistant', content: reply.content || null, tool_calls: reply.toolCalls };
  return {
    id: `chatcmpl-${turn.id.toString(36)}`,
    object: 'chat.completion',
    created: Math.floor(Date.now() / 1000),
    model: turn.body.model,
    system_fingerprint: SIMULATOR_FINGERPRINT,
    choices: [{ index: 0, message, finish_reason: reply.toolCalls ? 'tool_calls' : 'stop' }],
    usage: {
      prompt_tokens: turn.inputTokens,
      completion_tokens: reply.outputTokens,
      total_tokens: turn.inputTokens + reply.outputTokens,
      prompt_tokens_details: { cached_tokens: cachedTokens },
    },
  };
}
