// Everything that Colloquy knows about how particular providers word things. To support another one, add rows.
import type { RequestFix } from './outcome.ts';

export type ErrorMeaning =
  | 'no-credit'
  | 'bad-key'
  | 'wrong-url-or-model'
  | 'moderation'
  | 'context-overflow'
  | 'request-too-large'
  | 'cut-off'
  | 'over-quota'
  | 'throttled';

/** A row applies if all the conditions that it has are met. */
export interface ErrorRule {
  /** Who is known to send it. The row applies to every server. */
  from: string;
  status?: number[];
  /** Matches the whole of the error's `code`, `type`, `param` or a like field. */
  code?: RegExp;
  /**
   * Each must match the message, in words that the request did not hold. Keep to phrases: a wildcard could join the
   * server's words to an echo of ours. Groups named `maxCap`, `context` and `input` pass on the numbers they match.
   */
  says?: RegExp[];
  /** The row applies only when waiting or retrying has not helped, or cannot. */
  lastResort?: true;
  /** What the error means if there is no fix, or if the fix does not help. The default is an ordinary error. */
  means?: ErrorMeaning;
  fix?: RequestFix['change'];
}

const INVALID = [400, 422];
const CAP =
  /max_(completion_|new_|output_)?tokens\W{0,2}( is too large| must be| cannot be)?|max_?OutputTokens|(in|for) the (completion|output)|output tokens/i;
const TOO_LONG =
  /maximum context length( is| of)?( (?<context>\d+))?|longer than the (model's )?context length|maximum model length|max_model_len(=\D{0,24}(?<context>\d+))?|prompt (exceeds max length|is too long)|exceeds? the (available )?context (window|size)|exceed context limit/i;
const SCHEMA = /response_format( type)?|json_schema|response_(schema|mime_type)|JSON mode|structured outputs?/i;
const TOKEN_QUOTA = /token rate limit|tokens per min|\btpm\b|limit type: tokens/i;

/** The first row that applies decides. */
// prettier-ignore
export const ERROR_RULES: ErrorRule[] = [
  // Money and keys
  { from: 'OpenRouter', status: [402], code: /in_flight_budget_exhausted/, means: 'throttled' },
  { from: 'OpenRouter', status: [402], says: [/can only afford (?<maxCap>\d+)/i], means: 'no-credit', fix: 'lower-cap' },
  { from: 'OpenRouter, DeepSeek', status: [402], means: 'no-credit' },
  { from: 'OpenAI, LiteLLM', code: /insufficient_quota|credit_balance\w*|\w*(spend|usage)_limit_exceeded|budget_exceeded/, means: 'no-credit' },
  { from: 'Z.ai', code: /1113|130[489]|131[014-9]|132[01]/, means: 'no-credit' },
  { from: 'Anthropic, gateways', says: [/insufficient[ _](balance|credits|quota)|credit balance is too low/i], means: 'no-credit' },
  { from: 'all', status: [401], means: 'bad-key' },
  { from: 'Gemini', status: [400], says: [/API key (not valid|expired)/i], means: 'bad-key' },

  // This conversation cannot pass
  { from: 'OpenAI, Azure, OpenRouter', code: /content_policy_violation|content_filter|invalid_prompt|refusal|reasons/, means: 'moderation' },
  { from: 'Z.ai, Alibaba', code: /1301|data_inspection_failed/, means: 'moderation' },
  { from: 'DeepSeek, LiteLLM', says: [/content exists risk|content_?policy_?violation|content management policy/i], means: 'moderation' },
  { from: 'OpenAI', status: INVALID, says: [/model output limit was reached|with higher max_tokens/i], means: 'cut-off' },
  { from: 'Together, TGI', says: [/`max_new_tokens` must be <= (?<context>\d+)(\. Given: (?<input>\d+) `inputs`)?/i], means: 'context-overflow', fix: 'lower-cap' },
  { from: 'vLLM, SGLang, OpenRouter', status: INVALID, says: [TOO_LONG, CAP], means: 'context-overflow', fix: 'omit-cap' },
  { from: 'OpenAI, llama.cpp, Z.ai', code: /context_length_exceeded|exceed_context_size\w*|1261/, means: 'context-overflow' },
  { from: 'vLLM, SGLang, Ollama, DeepSeek, Anthropic', says: [TOO_LONG], means: 'context-overflow' },
  { from: 'Gemini, Bedrock', status: INVALID, says: [/exceeds the maximum number of tokens allowed|input is too long/i], means: 'context-overflow' },
  { from: 'OpenAI, Groq', says: [/request too large/i], means: 'request-too-large', fix: 'lower-cap' },
  { from: 'proxies', status: [413], means: 'request-too-large' },

  // Too many calls
  { from: 'LiteLLM and others', status: [429], says: [/concurren|parallel/i], means: 'throttled' },
  { from: 'Groq, OpenAI', status: [429], says: [/per.?day|\b[rt]pd\b/i], means: 'over-quota' },
  { from: 'Azure, which counts the cap as if it were used', status: [429], says: [TOKEN_QUOTA], lastResort: true, means: 'over-quota', fix: 'lower-cap' },
  { from: 'OpenAI, Azure, LiteLLM', status: [429], says: [TOKEN_QUOTA], means: 'over-quota' },
  { from: 'OpenAI, Azure, LiteLLM, Gemini', status: [429], says: [/per.?(min|second)|\b[rt]p[ms]\b|(call|requests?) rate limit|limit type: requests|quota exceeded for/i], means: 'over-quota' },
  { from: "all, Anthropic (529) and Groq's flex tier (498)", status: [429, 498, 529], means: 'throttled' },
  { from: 'Z.ai', code: /130[235]|1313/, means: 'throttled' },
  { from: 'OpenAI, llama.cpp', code: /server_is_overloaded|overloaded_error|slow_down|unavailable_error|resource_unavailable/, means: 'throttled' },
  { from: 'Ollama, Gemini', status: [503], says: [/overload|busy|capacity|too many|rate.?limit|slow.?down|high demand/i], means: 'throttled' },

  // The request's form
  { from: 'DeepSeek, Moonshot', status: INVALID, says: [/reasoning_content.{0,80}(passed back|missing)|missing.{0,10}reasoning_content/i], fix: 'add-empty-reasoning' },
  { from: 'Gemini', status: INVALID, says: [/missing a `?thought_?signature/i], fix: 'skip-signatures' },
  { from: 'OpenAI', status: INVALID, says: [/unsupported.parameter/i, CAP], fix: 'rename-cap' },
  { from: 'Azure, Mistral', status: INVALID, says: [/stream_options|include_usage/i], fix: 'omit-stream-options' },
  { from: 'OpenAI, llama.cpp', status: [...INVALID, 501], says: [/\bstream(ing)?\b/i], fix: 'omit-stream' },
  { from: 'OpenAI, DeepSeek, Gemini', status: INVALID, says: [SCHEMA], fix: 'omit-schema' },
  { from: 'LiteLLM, OpenRouter', says: [SCHEMA], lastResort: true, fix: 'omit-schema' },
  { from: 'strict chat templates', says: [/roles must alternate|system (role|message)s? (is |are )?not supported|not support 'system'|only user and assistant roles/i], fix: 'fold-system-prompt' },
  { from: 'Gemini', status: INVALID, says: [/(developer|system) instructions? (is|are) not enabled/i], fix: 'fold-system-prompt' },
  { from: 'OpenAI, DeepSeek, Groq', status: INVALID, says: [CAP], fix: 'lower-cap' },

  { from: 'all', status: [301, 302, 303, 307, 308, 404], means: 'wrong-url-or-model' },
  { from: 'Z.ai, OpenAI', code: /1211|model_not_found/, means: 'wrong-url-or-model' },
];

export type FinishMeaning = 'finished' | 'cut-off' | 'moderation' | 'context-overflow' | 'interrupted';

/** What each `finish_reason` means. The first row that matches decides. */
// prettier-ignore
export const FINISH_RULES: { from: string; reason: RegExp; means: FinishMeaning }[] = [
  { from: 'all, Together (eos), TGI (eos_token)', reason: /^(stop|eos|eos_token|stop_sequence|end_turn|complete|tool_calls|tool_use|function_call)$/i, means: 'finished' },
  { from: 'Z.ai', reason: /context_window/i, means: 'context-overflow' },
  { from: 'all, Mistral (model_length), vLLM (repetition)', reason: /length|max_\w*tokens|token_limit|repetition/i, means: 'cut-off' },
  { from: 'OpenAI, Gemini, Z.ai, Bedrock', reason: /content_filter|sensitive|safety|recitation|blocklist|prohibited|spii|guardrail|refusal|toxic/i, means: 'moderation' },
  { from: 'vLLM, OpenRouter, Z.ai, DeepSeek, Gemini', reason: /error|abort|cancel|interrupt|time_?out|insufficient|malformed|incomplete/i, means: 'interrupted' },
];
