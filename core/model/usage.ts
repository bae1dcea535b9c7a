import { estimateTokens } from './estimate-tokens.ts';
import { countOf, fieldsOf, textOf, type Fields } from './json-fields.ts';
import type { Billing, Usage } from './outcome.ts';
import { textsIn, type RequestBody } from './request-format.ts';

const STANDARD_TIERS = new Set(['default', 'auto', 'standard', 'on_demand']);
/** What a chat template adds around each message. */
const TOKENS_PER_MESSAGE = 4;

/** Reads what a reply cost. Counts that it lacks are estimated from the text, so that a budget still ends the run. */
export function readUsage(reply: Fields, sent: RequestBody, received: string): { usage: Usage; billing: Billing } {
  const reported = fieldsOf(reply.usage);
  const inputDetails = fieldsOf(reported.prompt_tokens_details);
  // No real call has zero input tokens. Some gateways fill in zeros when they do not know.
  const reportedInput = countOf(reported.prompt_tokens) || undefined;
  const reportedOutput = countOf(reported.completion_tokens) || (received ? undefined : 0);
  const input = reportedInput ?? estimateInput(sent);
  // Some servers count thinking only in the total.
  const restOfTotal = reportedInput ? (countOf(reported.total_tokens) ?? 0) - input : 0;
  const output = Math.max(reportedOutput ?? estimateTokens(received), restOfTotal);

  const cached = countOf(inputDetails.cached_tokens) ?? countOf(reported.prompt_cache_hit_tokens) ?? 0;
  const written = countOf(inputDetails.cache_write_tokens) ?? countOf(reported.cache_creation_input_tokens) ?? 0;
  const cachedInput = Math.min(cached, input);
  const reasoning =
    countOf(fieldsOf(reported.completion_tokens_details).reasoning_tokens) ?? countOf(reported.reasoning_tokens) ?? 0;

  const billing: Billing = {};
  const [billedUsd, tier] = [billedUsdOf(reported), textOf(reply.service_tier)?.slice(0, 40)];
  if (written > 0) billing.cacheWriteInput = Math.min(written, input - cachedInput);
  if (billedUsd !== undefined) billing.billedUsd = billedUsd;
  if (tier && !STANDARD_TIERS.has(tier)) billing.tier = tier;
  if (reportedInput === undefined || reportedOutput === undefined) billing.estimated = true;
  return { usage: { input, cachedInput, output, reasoning }, billing };
}

function estimateInput({ messages, tools }: RequestBody): number {
  const text = textsIn(messages.map(({ role: _, ...rest }) => rest)).join('') + (tools ? JSON.stringify(tools) : '');
  return estimateTokens(text) + TOKENS_PER_MESSAGE * messages.length;
}

function billedUsdOf(usage: Fields): number | undefined {
  const cost = countOf(usage.cost) ?? countOf(fieldsOf(usage.cost).total_cost);
  if (cost === undefined || usage.is_byok !== true) return cost;
  // With the user's own provider key, OpenRouter's `cost` is only its fee.
  const upstream = countOf(fieldsOf(usage.cost_details).upstream_inference_cost);
  return upstream === undefined ? undefined : cost + upstream;
}
