import { formatCount } from '../../format.ts';
import type { ChatMessage } from '../../model/chat-request.ts';
import type { CallOptions, Models } from '../../model/models.ts';
import { SIMULATOR_FINGERPRINT } from '../../model/simulator/fingerprint.ts';
import type { RoleName } from '../job/schema.ts';
import { FAULTS, type Fault } from '../replies/faults.ts';
import { isLooping } from '../replies/loops.ts';
import { ContextProbe, silentTruncation } from '../replies/truncation.ts';
import { withReasoningDropped } from '../tools/original-message.ts';
import type { StepOutput } from './conversation.ts';
import type { ModelCall, ReadReply, Reply } from './model-call.ts';
import { roleOfStep } from './next-step.ts';
import type { RoleSettings } from './script.ts';
import { jsonBytes, MAX_REPLY_BYTES, tooLarge } from './size-limits.ts';
import type { StepRequest } from './step-request.ts';
import { fixedCap, type TokenCaps } from './token-caps.ts';
import type { Turn } from './turn.ts';

const MAX_ATTEMPTS = 4;
const MAX_CUT_OFFS = 2;

const contextProbe = new ContextProbe();

export interface ModelContext extends Pick<CallOptions, 'signal' | 'onSpend'> {
  models: Models;
  caps: TokenCaps;
}

/** Pays for one reply, and turns it into the step's output. A bad reply is reported, and the caller takes the step again. */
export async function askModel(
  request: StepRequest & { settings: RoleSettings },
  { messages: chat, schema, read, ...offer }: ModelCall,
  { models, caps, signal, onSpend }: ModelContext,
): Promise<StepOutput> {
  const { settings, faults = [], allowedTokens = Infinity } = request;
  const { model, temperature, body, endpoint, system } = settings;
  const role = roleOfStep(request.step);
  const cap = fixedCap(request) ?? caps.first(role, model);
  const messages: ChatMessage[] = system?.trim() ? [{ role: 'system', content: system }, ...chat] : chat;
  const transcript = request.messages.map(({ content }) => content);
  const sent = {
    ...offer,
    model,
    temperature,
    body,
    maxTokens: Math.min(cap, allowedTokens),
    messages: withNote(messages, request),
    // Constrained decoding is itself a cause of endless whitespace and of empty replies.
    schema: faults.includes('runaway') || faults.includes('blank') ? undefined : schema,
  };
  const options = { endpoint, replica: request.replica, signal, onSpend };
  const reply = await models.call(sent, { ...options, shouldStop: (text) => isLooping(text, transcript) });
  if (reply.kind === 'refused') return { ending: { failure: reply.failure } };
  caps.observe(role, model, reply.usage.output);
  const countInput = async (padded: ChatMessage[]): Promise<number> => {
    const probe = await models.call(
      { ...sent, messages: padded, maxTokens: 1 },
      { ...options, replica: reply.replica },
    );
    return probe.kind === 'refused' ? 0 : probe.usage.input;
  };
  // Both checks go by the server's own count of tokens.
  const truncation = reply.billing?.estimated
    ? undefined
    : (silentTruncation(reply, messages, request.earlierInput) ??
      (await contextProbe.findTruncation(reply, sent.messages, countInput)));
  if (truncation) return { ending: { failure: truncation } };

  const hasLooped = reply.stoppedEarly || (reply.cutOff && isLooping(reply.content, transcript));
  const reading: ReadReply = reply.cutOff ? { fault: hasLooped ? 'runaway' : 'cut_off' } : await read(reply);
  if (reading.fault)
    return rejection(role, faults, reading, reply.loweredCap ? { cap: reply.loweredCap, isLowered: true } : { cap });
  return reading.message ? asTurn(reading.message, reply, request) : reading;
}

function asTurn(
  message: Partial<Turn> & Pick<Turn, 'role' | 'content'>,
  reply: Reply,
  request: StepRequest,
): StepOutput {
  const { settings, faults = [], maxBytes = MAX_REPLY_BYTES } = request;
  const { input, cachedInput, output, reasoning } = reply.usage;
  const turn: Turn = {
    done: false,
    ...message,
    endpoint: reply.replica,
    model: reply.model ?? settings?.model ?? '',
    simulated: reply.fingerprint === SIMULATOR_FINGERPRINT,
    at: Date.now(),
    ms: reply.ms,
    attempts: faults.length + 1,
    faults: request.faults,
    input,
    cachedInput,
    output,
    reasoning,
  };
  if (jsonBytes(turn) <= maxBytes) return { turn };
  const withoutReasoning = withReasoningDropped(turn);
  if (jsonBytes(withoutReasoning) <= maxBytes) return { turn: withoutReasoning };
  return { ending: { failure: tooLarge('reply', maxBytes) } };
}

/** Reports a bad reply, or ends the conversation if asking again has not helped. */
function rejection(
  role: RoleName,
  earlier: Fault[],
  { fault, detail }: { fault: Fault; detail?: string },
  { cap, isLowered }: { cap: number; isLowered?: boolean },
): StepOutput {
  // The persona said that it was done, and has been asked once more for words. The assistant's message stays the last.
  if (earlier.includes('blank_goodbye')) return { ending: { endReason: 'resolved' } };
  const faults = [...earlier, fault];
  const cutOffs = faults.filter((one) => one === 'cut_off').length;
  if (fault === 'blank_goodbye' || (faults.length < MAX_ATTEMPTS && cutOffs < MAX_CUT_OFFS)) return { fault };
  const advice = isLowered
    ? ` of ${formatCount(cap)}, which is all that the endpoint allows`
    : ` of ${formatCount(cap)}, or by the model's own limit; raise roles.${role}.maxTokens`;
  const more = fault === 'cut_off' ? advice : detail ? ` (${detail})` : '';
  return {
    ending: { failure: { kind: fault, cause: `${role}, after ${faults.length} tries: ${FAULTS[fault].cause}${more}` } },
  };
}

/** Says what was wrong with the last try. The note joins the last message, because strict templates refuse two user turns in a row. */
function withNote(messages: ChatMessage[], { faults = [], settings }: StepRequest): ChatMessage[] {
  const [fault, last] = [faults.at(-1), messages.at(-1)];
  // With a larger cap the request already differs, and asking for brevity would bend the reply.
  if (!fault || !last || (fault === 'cut_off' && settings?.maxTokens === undefined)) return messages;
  const note = `(${FAULTS[fault].note}${faults.length > 1 ? ` This is try ${faults.length + 1}.` : ''})`;
  return [...messages.slice(0, -1), { ...last, content: `${last.content}\n\n${note}` }];
}
