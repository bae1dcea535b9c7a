import { formatCount } from '../../format.ts';
import type { ChatMessage } from '../../model/chat-request.ts';
import type { Models } from '../../model/models.ts';
import { SIMULATOR_FINGERPRINT } from '../../model/simulator/fingerprint.ts';
import { sumSpend, type Spend } from '../../model/spend.ts';
import { readAssistantReply } from '../replies/assistant-reply.ts';
import { FAULTS, type Fault, type Reading } from '../replies/faults.ts';
import { isLooping } from '../replies/loops.ts';
import { readPersonaReply } from '../replies/persona-reply.ts';
import { silentTruncation } from '../replies/truncation.ts';
import type { Ending, TurnRequest, TurnResult } from './conversation.ts';
import { jsonBytes, MOST_REPLY_BYTES, tooLarge } from './done-check.ts';
import { PERSONA_SCHEMA, personaMessages } from './persona-prompt.ts';
import { LARGEST_CAP, type TokenCaps } from './token-caps.ts';

const MOST_ATTEMPTS = 4;

/** What a turn has been through. It outlives one try of the activity, so that no paid call goes uncounted. */
export interface TurnState {
  faults: Fault[];
  spend: Spend[];
}

/** Asks until the reply is a good turn, or the conversation has to end. */
export async function takeTurn(
  role: 'assistant' | 'persona',
  request: TurnRequest,
  context: { models: Models; caps: TokenCaps; state: TurnState; signal?: AbortSignal },
): Promise<TurnResult> {
  const { settings, earlier, profile = '', style = '' } = request;
  const { models, caps, state, signal } = context;
  const transcript = [request.prompt, ...earlier.map((turn) => turn.content)];
  const messages: ChatMessage[] = [
    ...(settings.system?.trim() ? [{ role: 'system' as const, content: settings.system }] : []),
    ...(role === 'persona' ? personaMessages(transcript, profile, style) : assistantMessages(transcript)),
  ];
  const end = (ending: Ending): TurnResult => ({ ending, spend: state.spend, demand: models.demand });

  for (;;) {
    const { faults } = state;
    const maxTokens =
      settings.maxTokens ?? (faults.includes('cut_off') ? LARGEST_CAP : caps.first(role, settings.model));
    // Constrained decoding is itself a cause of endless whitespace and of empty replies.
    const constrained = role === 'persona' && !faults.includes('runaway') && !faults.includes('blank');
    const answer = await models.call(
      {
        ...settings,
        maxTokens,
        messages: withNote(messages, faults, settings.maxTokens === undefined),
        schema: constrained ? PERSONA_SCHEMA : undefined,
      },
      {
        endpoint: settings.endpoint,
        replica: earlier.findLast((turn) => turn.endpoint.startsWith(`${settings.endpoint}#`))?.endpoint,
        signal,
        onSpend: (spend) => (state.spend = sumSpend([...state.spend, spend])),
      },
    );
    if (answer.kind === 'refused') return end({ failure: answer.failure });
    caps.observe(role, settings.model, answer.usage.output);
    const truncation = silentTruncation(answer, messages, earlier.at(-2)?.input);
    if (truncation) return end({ failure: truncation });

    const reading: Reading = answer.cutOff
      ? { fault: isLooping(answer.content, transcript) ? 'runaway' : 'cut_off' }
      : role === 'persona'
        ? readPersonaReply(answer.content, { transcript, profile })
        : readAssistantReply(answer.content, { transcript, thinkingApart: answer.thinkingApart });
    if (!reading.fault) {
      if (jsonBytes(reading.content) > MOST_REPLY_BYTES) return end(tooLarge('reply', MOST_REPLY_BYTES));
      const turn = {
        role: role === 'persona' ? ('user' as const) : role,
        ...reading,
        endpoint: answer.replica,
        model: answer.model ?? settings.model,
        simulated: answer.fingerprint === SIMULATOR_FINGERPRINT,
        at: Date.now(),
        ms: answer.ms,
        attempts: faults.length + 1,
        ...answer.usage,
      };
      return { turn, spend: state.spend, demand: models.demand };
    }

    // The persona said it was done and was asked once more for words: the assistant's message stays the last.
    if (faults.includes('blank_goodbye')) return end({ endReason: 'resolved' });
    faults.push(reading.fault);
    const cutOffs = faults.filter((fault) => fault === 'cut_off').length;
    if ((faults.length >= MOST_ATTEMPTS && reading.fault !== 'blank_goodbye') || cutOffs >= 2) {
      const cap =
        reading.fault === 'cut_off'
          ? ` of ${formatCount(maxTokens)}, or by the model's own limit; raise roles.${role}.maxTokens`
          : '';
      return end({
        failure: {
          kind: reading.fault,
          cause: `${role}, after ${faults.length} tries: ${FAULTS[reading.fault].cause}${cap}`,
        },
      });
    }
  }
}

function assistantMessages(transcript: readonly string[]): ChatMessage[] {
  return transcript.map((content, index) => ({ role: index % 2 === 0 ? 'user' : 'assistant', content }));
}

/** The note joins the last user message, because strict templates refuse two in a row. */
function withNote(messages: ChatMessage[], faults: readonly Fault[], capWasRaised: boolean): ChatMessage[] {
  const [fault, last] = [faults.at(-1), messages.at(-1)];
  // With a larger cap the request already differs, and asking for brevity would bend the reply.
  if (!fault || !last || (fault === 'cut_off' && capWasRaised)) return messages;
  const note = `(${FAULTS[fault].note}${faults.length > 1 ? ` This is try ${faults.length + 1}.` : ''})`;
  return [...messages.slice(0, -1), { ...last, content: `${last.content}\n\n${note}` }];
}
