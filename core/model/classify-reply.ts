import { classifyError, type CallContext } from './classify-error.ts';
import { fieldsOf, listOf, parseFields, textOf, type Fields } from './json-fields.ts';
import type { CallError, Completion, Outcome } from './outcome.ts';
import { FINISH_RULES } from './provider-rules.ts';
import { answerIn, reasoningIn, toolCallsIn } from './reply-message.ts';
import { capOf } from './request-format.ts';
import { readServerError } from './server-error.ts';
import type { RawReply } from './transport.ts';
import { readUsage } from './usage.ts';

/** The one place where what a server sent becomes a typed outcome. */
export function classifyReply(raw: RawReply, context: CallContext): Outcome {
  const { status, headers = {}, text, failure, timedOut } = raw;
  const { sent, quote } = context;
  if (status === undefined) return { kind: 'error', cause: `no answer: ${quote(failure ?? '')}`, timedOut };

  // Some proxies end a plain reply as if it were a stream.
  const body = parseFields(text.trimEnd().replace(/data: \[DONE\]$/, '')) ?? {};
  const choice = listOf(body.choices)[0] ?? {};
  const classifyErrorIn = (holder: Fields): Outcome =>
    classifyError(readServerError(status, holder, text), headers, context);
  if (status !== 200 || body.success === false) return classifyErrorIn(body);

  const message = fieldsOf(choice.message);
  const reply = {
    content: answerIn(message.content).toWellFormed(),
    reasoningText: reasoningIn(message).toWellFormed(),
    ...toolCallsIn(message),
  };
  const received = reply.reasoningText + reply.content + reply.toolCalls.map((call) => call.arguments).join('');
  const cost = received || body.usage || choice.finish_reason ? readUsage(body, sent, received) : undefined;

  if (choice.error || body.error) return { ...classifyErrorIn(choice.error ? choice : body), ...cost };
  if (failure) return { kind: 'error', cause: `the reply broke off: ${quote(failure)}`, timedOut, ...cost };
  if (!choice.message && !choice.finish_reason) {
    return { kind: 'error', cause: `HTTP 200 with no completion: ${quote(text) || 'an empty body'}`, ...cost };
  }
  const refusal = textOf(message.refusal);
  if (refusal) return { ...refused('moderation', `the model refused: ${quote(refusal)}`), ...cost };

  const completion = (cutOff: boolean): Completion => ({
    kind: 'completion',
    ...reply,
    cutOff,
    thinkingApart: reply.reasoningText.trim() !== '',
    model: textOf(body.model),
    fingerprint: textOf(body.system_fingerprint),
    ...(cost ?? readUsage(body, sent, '')),
  });
  if (raw.stoppedEarly) return { ...completion(true), stoppedEarly: true };

  const reason = textOf(choice.finish_reason) ?? 'null';
  const named = (): string => `(finish_reason ${quote(reason)})`;
  const meaning = FINISH_RULES.find((rule) => rule.reason.test(reason))?.means;
  if (meaning === 'finished' || meaning === 'cut-off') return completion(meaning === 'cut-off');
  if (meaning === 'moderation') {
    return { ...refused('moderation', `the endpoint's moderation withheld the reply ${named()}`), ...cost };
  }
  if (meaning === 'context-overflow') {
    return { ...refused('context_overflow', `it does not fit the model's context ${named()}`), ...cost };
  }
  // A reason that no row knows is taken for a normal end, unless the reply is empty or has used up its cap.
  if (meaning === undefined && received) return completion((cost?.usage.output ?? 0) >= (capOf(sent) ?? Infinity));
  return { kind: 'error', cause: `the reply did not finish ${named()}`, ...cost };
}

function refused(kind: string, cause: string): CallError {
  return { kind: 'refused', failure: { kind, cause } };
}
