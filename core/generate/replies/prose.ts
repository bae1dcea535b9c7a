const CODE = /```[^]*?(?:```|$)|~~~[^]*?~~~|`[^`\n]*`/g;
const QUOTED = /"[^"\n]*"|“[^“”\n]*”|„[^„“\n]*“|«[^«»\n]*»|「[^「」\n]*」|^>.*$|\bhttps?:\/\/\S+/gm;

/** Replaces code with backticks of the same length, so that a position in the result is also one in `text`. */
export function maskCode(text: string): string {
  return text.replace(CODE, (code) => '`'.repeat(code.length));
}

/** What the writer says in their own voice: the text without code, quotations and links. */
export function ownWords(text: string): string {
  return text.replace(CODE, '""').replace(QUOTED, '""');
}

/** Whether the text talks about a marker, in quotes or as a word of a sentence, rather than using it as markup. */
export function isMention(text: string, { index, 0: marker }: RegExpExecArray): boolean {
  const end = index + marker.length;
  return /[ "'“‘「«(*]/.test(text[index - 1] ?? '') && /^(?:["'”’」»)*,.;:]| \p{Ll})/u.test(text.slice(end, end + 2));
}

/** Whether the text before `index` ends in a colon or a heading, as it does before an example. */
export function isIntroduced(text: string, index: number): boolean {
  const before = text.slice(Math.max(0, index - 200), index).trimEnd();
  return /[:：]\**$|^(?:#{1,6} .*|\*\*.*\*\*|---+)$/.test(before.slice(before.lastIndexOf('\n') + 1));
}

/** One case-insensitive pattern that matches any of `patterns`. An apostrophe in them also matches a curly one. */
export function anyOf(...patterns: string[]): RegExp {
  return new RegExp(patterns.join('|').replaceAll("'", "['’]"), 'i');
}
