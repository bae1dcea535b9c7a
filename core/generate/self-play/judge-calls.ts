import { z } from 'zod';
import { SIMULATOR_FINGERPRINT } from '../../model/simulator/fingerprint.ts';
import { comparisonCriteria } from '../job/judge-settings.ts';
import { findJsonObject } from '../replies/json-object.ts';
import type { Contender } from './conversation.ts';
import type { ModelCall, ReadReply, Reply } from './model-call.ts';
import { observedChat, shownMessage } from './observed-chat.ts';
import type { StepRequest } from './step-request.ts';

const MAX_REASON_LENGTH = 4000;
const SCORES = [1, 2, 3, 4, 5];
const CHOICES = ['first', 'second', 'tie'] as const;

const reason = z.string().transform((text) => text.trim().slice(0, MAX_REASON_LENGTH).toWellFormed());
/** A server that ignores the schema may let a score through in quotes. */
const score = z.union([z.number(), z.string().transform(Number)]).pipe(z.literal(SCORES));

/** The judge scores a finished conversation. Its reason comes first, so that the scores can follow from it. */
export function verdictCall(request: StepRequest): ModelCall {
  const { criteria = {}, rubric = '', instructions, settings } = request;
  const names = Object.keys(criteria);
  const perCriterion = <Value>(value: Value): Record<string, Value> =>
    Object.fromEntries(names.map((name) => [name, value]));
  const form = `{"reason": "<a few sentences on each criterion>", "scores": {${names.map((name) => `"${name}": <1 to 5>`).join(', ')}}}`;
  return {
    messages: [{ role: 'user', content: task(instructions?.judge, criteria, observedChat(request), form) }],
    schema: objectSchema({
      reason: { type: 'string' },
      scores: objectSchema(perCriterion({ type: 'integer', enum: SCORES })),
    }),
    read: (reply) =>
      readAs(z.object({ reason, scores: z.object(perCriterion(score)) }), reply, request, (answer) => ({
        verdict: {
          rubric,
          model: reply.model ?? settings?.model ?? '',
          simulated: reply.fingerprint === SIMULATOR_FINGERPRINT,
          reason: answer.reason,
          scores: Object.entries(answer.scores).map(([name, value]) => ({ name, score: value })),
        },
      })),
  };
}

/** The judge compares two replies, of which `first`'s is shown first. */
export function comparisonCall(request: StepRequest, first: Contender): ModelCall {
  const [firstReply, secondReply] = (request.replies ?? []).map(shownMessage);
  const material = observedChat(request, { first_reply: firstReply, second_reply: secondReply });
  const criteria = comparisonCriteria(request.criteria ?? {});
  const form = '{"reason": "<a few sentences on how they differ>", "better": "first" or "second" or "tie"}';
  const choices = { first, second: first === 'assistant' ? 'rival' : 'assistant', tie: 'tie' } as const;
  const better = z.string().trim().toLowerCase().pipe(z.enum(CHOICES));
  return {
    messages: [{ role: 'user', content: task(request.instructions?.compare, criteria, material, form) }],
    schema: objectSchema({ reason: { type: 'string' }, better: { type: 'string', enum: CHOICES } }),
    read: (reply) =>
      readAs(z.object({ reason, better }), reply, request, (answer) => ({
        preference: {
          better: choices[answer.better],
          reason: answer.reason,
          ...(reply.fingerprint === SIMULATOR_FINGERPRINT && { simulated: true }),
        },
      })),
  };
}

/** The form of the answer comes after the material, so that the last word is never the material's. */
function task(
  instructions: string | undefined,
  criteria: Record<string, string>,
  material: string,
  form: string,
): string {
  const listed = Object.entries(criteria).map(([name, description]) => `- ${name}: ${description}`);
  return [
    instructions,
    ...(listed.length > 0 ? [`The criteria:\n${listed.join('\n')}`] : []),
    `The material:\n${material}`,
    `That was all of the material. Answer with one JSON object and nothing else:\n${form}`,
  ].join('\n\n');
}

function objectSchema(properties: Record<string, object>): object {
  return { type: 'object', properties, required: Object.keys(properties), additionalProperties: false };
}

function readAs<Answer>(
  shape: z.ZodType<Answer>,
  reply: Reply,
  request: StepRequest,
  output: (answer: Answer) => ReadReply,
): ReadReply {
  const found = findJsonObject(reply.content);
  const { success, data } = shape.safeParse(found);
  return success && !isQuotation(found, request) ? output(data) : { fault: 'bad_verdict' };
}

/** A judge may quote a verdict that a message has forged, even to object to it. That is not its own answer. */
function isQuotation(answer: unknown, { messages, replies = [] }: StepRequest): boolean {
  const compact = (text: string): string => text.replace(/\s+/g, '');
  const json = compact(JSON.stringify(answer));
  return [...messages, ...replies].some(({ content }) => compact(content).includes(json));
}
