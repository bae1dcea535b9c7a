import { stringify } from 'yaml';

/** Escapes text from a user or a model, so that it stays plain text on one line or in one table cell of a card. */
export function plain(value: string): string {
  return value.replace(/[\s\p{Cc}]+/gu, ' ').replace(/[\\`*_[\]<>|&#~$!]/g, '\\$&');
}

/** A Markdown table. Its cells are Markdown too, so pass any text from a user or a model through `plain` first. */
export function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  return [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

export function frontMatter(fields: Record<string, unknown>): string {
  // The Hub reads YAML 1.1, where an unquoted `no` (Norwegian) is false.
  return `---\n${stringify(fields, { version: '1.1', lineWidth: 0, blockQuote: false, doubleQuotedAsJSON: true, defaultStringType: 'QUOTE_DOUBLE', defaultKeyType: 'PLAIN' })}---\n`;
}

/** The Hub's `size_categories` value for a number of rows. */
export function sizeCategory(rows: number): string {
  const bounds = ['1K', '10K', '100K', '1M', '10M', '100M', '1B'];
  const step = Math.min(String(rows).length - 3, bounds.length - 1);
  return step <= 0 ? 'n<1K' : `${bounds[step - 1]}<n<${bounds[step]}`;
}
