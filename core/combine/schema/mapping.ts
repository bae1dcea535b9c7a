// The pieces that declarations are built from. Each takes SQL expressions and gives one.
// A role or winner that is not known passes through unchanged, and the row's check then reports it.
import { text } from '../../storage/tables/sql.ts';
import { ROLE_ALIASES } from './roles.ts';
import type { Columns } from './source.ts';

export const ENGLISH = `'en'`;
export const HUMAN = `'human'`;
export const LLM = `'llm'`;
export const TURNS: readonly [Columns] = [{ role: 'text', content: 'text' }];
export const SHAREGPT_TURNS: readonly [Columns] = [{ from: 'text', value: 'text' }];

const WINNERS = { a: ['model_a'], b: ['model_b'], tie: ['tie', 'tie (bothbad)', 'both_bad'] };

function rename(value: string, names: Record<string, readonly string[]>): string {
  const cases = Object.entries(names).map(
    ([name, spellings]) => `WHEN lower(${value}) IN (${spellings.map(text).join(', ')}) THEN ${text(name)}`,
  );
  return `CASE ${cases.join(' ')} ELSE ${value} END`;
}

export const role = (name: string): string => rename(name, ROLE_ALIASES);
export const isRole = (name: string): string => `(${name} IN (${Object.keys(ROLE_ALIASES).map(text).join(', ')}))`;
export const winner = (name: string): string => rename(name, WINNERS);

export const message = (role: string, content: string): string => `{role: ${role}, content: ${content}}`;
export const user = (content: string): string => message(`'user'`, content);
export const assistant = (content: string): string => message(`'assistant'`, content);
export const exchange = (prompt: string, reply: string): string => `[${user(prompt)}, ${assistant(reply)}]`;

/** A conversation with one more reply. Null if there is no conversation, which list concatenation would hide. */
export function withReply(messages: string, reply: string): string {
  return `CASE WHEN len(${messages}) > 0 THEN list_append(${messages}, ${assistant(reply)}) END`;
}

/** Messages from a list, in which each item is called `m`. */
export function turns(list: string, content = 'm.content', speaker = 'm.role'): string {
  return `list_transform(${list}, lambda m: ${message(role(speaker), content)})`;
}

export const sharegptTurns = (list: string): string => turns(list, 'm.value', 'm."from"');

/** Text from a list of typed parts, with a placeholder such as `[image]` for each part that is not text. */
export function partsText(parts: string): string {
  const part = `CASE WHEN p.type = 'text' THEN coalesce(p.text, '') ELSE '[' || coalesce(p.type, 'attachment') || ']' END`;
  return `coalesce(array_to_string(list_transform(${parts}, lambda p: ${part}), chr(10)), '')`;
}

/**
 * Messages from one string. `delimiter` is a regular expression whose one group is the speaker. Text before the first
 * delimiter is spoken by `opener`; with no opener, any such text makes the result null.
 */
export function transcript(
  value: string,
  delimiter: string,
  speakers: Record<string, string>,
  opener?: string,
): string {
  const names = Object.entries(speakers).map(([name, role]) => `WHEN ${text(name)} THEN ${text(role)}`);
  const roles = `list_transform(regexp_extract_all(${value}, ${text(delimiter)}, 1), lambda s: CASE s ${names.join(' ')} END)`;
  const all = `list_transform(
    list_zip(list_prepend(${opener ? text(opener) : 'NULL'}, ${roles}), string_split_regex(${value}, ${text(delimiter)})),
    lambda t: ${message('t[1]', 't[2]')})`;
  return opener ? all : `CASE WHEN regexp_matches(${value}, ${text(`^(?:${delimiter})`)}) THEN ${all}[2:] END`;
}

export function humanAssistantTranscript(value: string): string {
  return transcript(value, '\\n\\n(Human|Assistant):(?: |$)', { Human: 'user', Assistant: 'assistant' });
}

/** An ISO 639-1 code from a language's English name or code; null if it has none. */
export const language = (label: string): string => `language_code(${label})`;

export const hasText = (value: string): string => `regexp_matches(${value}, '\\S')`;
export const nonBlank = (value: string): string => `CASE WHEN ${hasText(value)} THEN ${value} END`;

/** Some sources fill their model column with the speaker's role, which says nothing about the model. */
export function isModelName(value: string): string {
  return `lower(trim(${value})) NOT IN ('', 'user', 'human', 'assistant', 'system', 'llm', 'model')`;
}

/** Maps a scale onto [0, 1]. What is off the scale, or is no number, becomes null. */
export function score(value: string, lowest: number, highest: number): string {
  const number = `try_cast(${value} AS DOUBLE)`;
  return `CASE WHEN ${number} BETWEEN ${lowest} AND ${highest} THEN (${number} - ${lowest}) / ${highest - lowest} END`;
}

/** From a timestamp or its text. One with no zone is taken for UTC. */
export function utc(time: string): string {
  const instant = `try_cast(${time} AS TIMESTAMPTZ)::TIMESTAMP`;
  return `CASE WHEN year(${instant}) BETWEEN 1971 AND 9999 THEN strftime(${instant}, '%Y-%m-%dT%H:%M:%SZ') END`;
}

export const unixTime = (seconds: string): string => utc(`try(to_timestamp(try_cast(${seconds} AS DOUBLE)))`);

/** A list of strings from JSON held in a cell, with U+FFFD for each lone surrogate; null if it is anything else. */
export function jsonStrings(cell: string): string {
  // RE2 cannot look around, so escaped backslashes and whole pairs are respelled to keep them out of the way.
  const plain = String.raw`replace(${cell}, '\\', '\u005c')`;
  const hidden = String.raw`regexp_replace(${plain}, '\\u([dD][89abAB]..)\\u([dD][c-fC-F]..)', '\\U\1\\U\2', 'g')`;
  const repaired = String.raw`replace(regexp_replace(${hidden}, '\\u[dD][89a-fA-F]..', '\\ufffd', 'g'), '\U', '\u')`;
  return `try(from_json_strict(${repaired}, '["VARCHAR"]'))`;
}

export const UUID_NAMESPACE = '3f0b7c1e-9a54-4d2b-8c67-5e1d0a4b92f3';

/** The version 5 UUID of a name. */
export function stableUuid(name: string): string {
  const digest = `sha1(unhex('${UUID_NAMESPACE.replaceAll('-', '')}') || encode(${name}))`;
  const variant = `translate(h[17], '01234567cdef', '89ab89ab89ab')`;
  const parts = `concat_ws('-', h[1:8], h[9:12], '5' || h[14:16], ${variant} || h[18:20], h[21:32])`;
  return `list_transform([${digest}], lambda h: ${parts})[1]`;
}
