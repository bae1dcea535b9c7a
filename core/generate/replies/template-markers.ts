import { anyOf, isMention, maskCode } from './prose.ts';

/** The forms that special tokens take. Most families use the first, whatever the token's name. */
const MARKER = new RegExp(
  [
    String.raw`<[|｜]/?[\p{L}_][\p{L}\d▁_:.-]{1,40}[|｜]?>|<[a-z_]{3,30}\|>|\[\|\w{2,30}\|\]`,
    String.raw`</?(?:\w{1,20}:)?(?:s|[be]o[stmd]|eot_id|pad|unk|endoftext|(?:SPECIAL_|extra_id_|unused)\d+)>`,
    String.raw`</?(?:(?:start|begin|end)_(?:of_)?(?:turn|text|message|sequence)|(?:turn|im)_(?:start|end))>`,
    String.raw`\[/?(?:INST|SYSTEM_PROMPT|EOS|BOS|EOT|PAD)\]|<</?SYS>>|###(?:STOP|END|DONE)###`,
  ].join('|'),
  'gu',
);
const ABOUT_MARKERS = anyOf(
  String.raw`\b(?:chat|prompt|instruct\w*)[ -](?:template|format|token)|chatml|tokeni[sz]er`,
  String.raw`\b(?:special|stop|control|eos|bos|padding|end[ -]of[ -]\w+)[ -](?:token|sequence|marker)`,
);
const ROLE_AFTER_MARKER = /^(?:assistant|model|user|human)(?=\s*\n|<|$)/i;

/**
 * Removes a chat template's tokens from both ends of a message. It returns undefined if one is in the middle, because
 * the text after it belongs to another turn. Tokens that the message shows or talks about are left alone.
 */
export function stripTemplateMarkers(text: string, earlier: readonly string[]): string | undefined {
  if (text.search(MARKER) < 0) return text;
  const markers = findMarkers(text, earlier);
  const last = markers.at(-1);
  if (!last) return text;
  if (
    ABOUT_MARKERS.test(text) ||
    earlier.some((message) => ABOUT_MARKERS.test(message) || message.search(MARKER) >= 0)
  ) {
    // Even on this topic, a lone token that is stuck to the end of the last sentence is the model's own.
    const isOwn =
      markers.length === 1 && text.trimEnd().endsWith(last[0]) && /[.!?。！？]/.test(text[last.index - 1] ?? '');
    return isOwn ? text.slice(0, last.index) : text;
  }

  let [first, start] = [0, 0];
  for (const marker of markers) {
    if (!isFiller(text.slice(start, marker.index), first > 0)) break;
    start = marker.index + marker[0].length;
    first++;
  }
  let end = text.length;
  const rest = markers.slice(first);
  for (let marker = rest.at(-1); marker; marker = rest.at(-1)) {
    if (!isFiller(text.slice(marker.index + marker[0].length, end), true)) break;
    end = marker.index;
    rest.pop();
  }
  if (rest.length > 0) return undefined;
  const kept = text.slice(start, end);
  return first > 0 ? kept.replace(ROLE_AFTER_MARKER, '') : kept;
}

/** Whether the text between two tokens is only a part of the template: nothing, or the name of a role. */
function isFiller(between: string, followsMarker: boolean): boolean {
  return (followsMarker ? between.replace(ROLE_AFTER_MARKER, '') : between).trim() === '';
}

function findMarkers(text: string, earlier: readonly string[]): RegExpExecArray[] {
  // A reply that ends in an unclosed code block can still have the end-of-turn token after it.
  const prose = text.split('```').length % 2 === 0 ? text : maskCode(text);
  const markers = [...prose.matchAll(MARKER)].filter((marker) => !isMention(text, marker));
  // In HTML, <s> and </s> strike text through. As tokens they come only at the very start and end.
  const isHtml =
    text.includes('<s>') &&
    (text.lastIndexOf('<s>') > 0 ||
      /<\/s>\s*[^\s<]/.test(text) ||
      earlier.some((message) => /html|strike/i.test(message)));
  return isHtml ? markers.filter(([marker]) => !/^<\/?s>$/.test(marker)) : markers;
}
