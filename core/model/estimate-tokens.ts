/** Tokens per UTF-16 code unit, for each range up to the given one. They follow OpenAI's o200k, and err on the high side. */
const RANGES: [end: number, tokens: number][] = [
  [0x0370, 0.9], // Accented Latin letters, which also split the words around them.
  [0x0400, 0.45], // Greek
  [0x0530, 0.32], // Cyrillic
  [0x0900, 0.45], // Armenian, Hebrew and Arabic
  [0x0e00, 0.45], // The scripts of India
  [0x0e80, 0.45], // Thai
  [0x1e00, 0.6], // Lao, Tibetan, Burmese, Georgian, Ethiopic and Khmer
  [0x1f00, 0.6], // Vietnamese
  [0x3000, 1], // Punctuation and symbols
  [0xd800, 0.75], // Chinese, Japanese and Korean
  [0x10000, 1], // Emoji, which take two code units each, and full-width punctuation
];

function tokensOfAscii(character: string): number {
  if (/[a-z]/.test(character)) return 0.22;
  if (/[A-Z]/.test(character)) return 0.4;
  if (/\d/.test(character)) return 0.7;
  return character === ' ' ? 0.1 : 0.7;
}

const ASCII = Array.from({ length: 128 }, (_, code) => tokensOfAscii(String.fromCharCode(code)));

/**
 * Roughly how many tokens a text has, for when a server does not say. The usual rule of four characters per token
 * holds only for English prose: it gives under half of the true count for Chinese, and too few for code and numbers.
 */
export function estimateTokens(text: string): number {
  let tokens = 0;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    tokens += ASCII[code] ?? RANGES.find(([end]) => code < end)?.[1] ?? 1;
  }
  return Math.ceil(tokens);
}
