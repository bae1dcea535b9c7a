const MAX_QUOTE_CHARS = 400;
/** A shorter value, such as `v1`, is hidden only after its name, because hiding it everywhere would garble messages. */
const MIN_SECRET_CHARS = 6;
/** A shorter key, such as `ollama`, is also a word that a good reply may use. */
const MIN_CHARS_IN_REPLIES = 20;
/** A part of a URL's path as long as this is a token, not a name. */
const MIN_CHARS_IN_PATH = 32;

/** Keeps what authorises one replica's calls out of the text that it sends back, because servers echo it. */
export class Secrets {
  private readonly all?: RegExp;
  private readonly longKey?: RegExp;

  constructor(url: URL, key: string | undefined, headerValues: string[]) {
    const values = [
      key ?? '',
      ...url.searchParams.values(),
      // The value may be `Bearer TOKEN`, and a server may echo the token alone.
      ...headerValues.flatMap((value) => [value, value.split(' ').at(-1) ?? '']),
    ];
    const shortPairs = [...url.searchParams].filter(([, value]) => value && value.length < MIN_SECRET_CHARS);
    this.all = patternOf([
      ...values.filter((value) => value.length >= MIN_SECRET_CHARS),
      ...shortPairs.map((pair) => pair.join('=')),
      ...url.pathname.split('/').filter((part) => part.length >= MIN_CHARS_IN_PATH),
    ]);
    this.longKey = patternOf(key && key.length >= MIN_CHARS_IN_REPLIES ? [key] : []);
  }

  /** One short line of a server's text, safe to show and to store. */
  readonly quote = (text: string): string =>
    (this.all ? text.replace(this.all, '[key]') : text)
      .slice(0, 5 * MAX_QUOTE_CHARS)
      .replace(/[\s\p{Cc}]+/gu, ' ')
      .trim()
      .slice(0, MAX_QUOTE_CHARS)
      .toWellFormed();

  /** A reply without the key. Other secrets stay, since a header's value may be the user's own name or site. */
  withoutKey(reply: string): string {
    return this.longKey ? reply.replace(this.longKey, '[key]') : reply;
  }
}

function patternOf(secrets: string[]): RegExp | undefined {
  const longestFirst = secrets.toSorted((a, b) => b.length - a.length);
  const patterns = longestFirst.map((secret) => secret.replace(/[^a-z\d]/giu, anyEncodingOf));
  return patterns.length > 0 ? new RegExp(patterns.join('|'), 'gi') : undefined;
}

/** Matches a character as it is, or as a URL, JSON or HTML would escape it. */
function anyEncodingOf(character: string): string {
  const percent = Buffer.from(character).toString('hex').replace(/../g, '%(?:25)?$&');
  // In a URL's query, a plus sign is read as a space.
  const plain = character === ' ' ? '[ +]' : RegExp.escape(character);
  return `(?:\\\\{0,3}${plain}|${percent}|\\\\{1,2}u[\\da-f]{4}|&#?\\w{2,6};${character === ' ' ? '|%2b' : ''})`;
}
