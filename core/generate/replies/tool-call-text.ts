import { anyOf, isMention, maskCode } from './prose.ts';

/** A tag or special token that is named after tool calls or their results, in any family's brackets, or a message addressed to a tool. */
const CALL_MARKER = new RegExp(
  [
    String.raw`<[|｜]?(?:\w{1,20}[:_｜])?(?:tool|function)s?[_▁ -]?(?:call|use|request|code|response|result)[\w▁]{0,20}(?:[|｜]?>| name=)`,
    String.raw`\[(?:TOOL|FUNCTION)_?(?:CALL|REQUEST|RESULT)S?\]|<\|(?:python_tag|python_start|action_start|START_ACTION)\|>`,
    String.raw`<function=[\w.-]{1,64}>|<(?:\w{1,20}:|｜\w{1,20}｜)?invoke name=|\bto=functions\.\w|\bfunctools\[\{`,
  ].join('|'),
  'gi',
);

/** Without markers, these are calls only if the model has tools. Otherwise they are JSON or code like any other. */
const BARE_CALLS = [
  /\{\s*"(?:name|tool|tool_name|function|action)"\s*:\s*"[\w.-]{1,64}"\s*,\s*"(?:arguments|parameters|args|input|action_input)"\s*:\s*(?!\s|\{\s*"type"\s*:\s*"object")/,
  /^\[?\s*\{\s*"(?:arguments|parameters)"\s*:[^]*"name"\s*:\s*"[\w.-]+"\s*\}\s*\]?$/,
  /^\{\s*"(?:tool_calls?|function_call)"\s*:/,
  /^\[[a-z_][\w.]*\((?:\w+\s*=[^]*)?\)\]$/i,
  /^[a-z_][\w.]*(?:\(\w+=[^\n]*\)|\s?\{"\w+"\s*:[^]*\})$/i,
  /^```(?:tool_code|tool_call|tool_use)\b/m,
  /^Action: ?[\w.-]+\r?\nAction Input:/m,
];
const ABOUT_CALLS = anyOf(String.raw`\b(?:tool|function)[ _-]?(?:call|use)|\bjson\b|\breact (?:agent|prompt|format)`);

/** Whether the text holds a tool call that the server should have parsed into the reply's `tool_calls`. */
export function hasToolCallAsText(text: string, transcript: readonly string[], hasTools: boolean): boolean {
  const request = transcript.at(-1) ?? '';
  if (text.search(CALL_MARKER) >= 0) {
    const markers = [...maskCode(text).matchAll(CALL_MARKER)].filter((marker) => !isMention(text, marker));
    const isShown = (message: string): boolean =>
      message.search(CALL_MARKER) >= 0 || /\b(?:tool|function)[ -]call/i.test(message);
    if (markers.length > 0 && !(hasTools ? [request] : transcript).some(isShown)) return true;
  }
  return hasTools && BARE_CALLS.some((form) => form.test(text.trim())) && !ABOUT_CALLS.test(request);
}
