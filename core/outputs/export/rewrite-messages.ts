import { InputError, messageOf } from '../../errors.ts';
import { readSmallText } from '../../generate/job/small-text.ts';
import { MESSAGE_TYPE } from '../../generate/ledger/record.ts';
import { text } from '../../storage/tables/sql.ts';
import type { Part } from './parts.ts';

/** The file that `--system` names, unless its value is `none`. */
export function systemFileOf(option: string | undefined): string | undefined {
  return option?.toLowerCase() === 'none' ? undefined : option;
}

/** The system prompt that `--system` gives every row. It is empty for `none`, and undefined without the option. */
export async function readSystemPrompt(option: string | undefined): Promise<string | undefined> {
  const path = systemFileOf(option);
  if (path === undefined) return option && '';
  const content = await readSmallText(path).catch((error: unknown) => {
    throw new InputError(`Cannot read the file for --system: ${messageOf(error)}. Give a text file, or "none".`);
  });
  if (content.trim() === '') throw new InputError(`${path} is empty. To drop system prompts, use --system none.`);
  return content.replaceAll('\r\n', '\n').trim();
}

/** Replaces the system messages on both sides of each row by `system`, or by nothing if that is empty. */
export function withSystemPrompt(part: Part, system: string): Part {
  const first = `{role: 'system', content: ${text(system)}}${part.detailed ? `::${MESSAGE_TYPE}` : ''}`;
  const replaced = (side: string): string => {
    const others = `[m FOR m IN ${side} IF m.role <> 'system']`;
    return system === '' ? others : `if(${side} IS NULL, NULL, list_prepend(${first}, ${others}))`;
  };
  const rows = `SELECT * REPLACE (${replaced('messages')} AS messages, ${replaced('messages_b')} AS messages_b,
    len(${replaced('messages')})::INTEGER AS num_turns) FROM (${part.rows})`;
  return { ...part, rows };
}

/** Gives both sides of each row the fields for tools and reasoning, so that parts of all kinds fit in one file. */
export function withDetailedMessages(part: Part): Part {
  const rows = `SELECT * REPLACE (messages::${MESSAGE_TYPE}[] AS messages, messages_b::${MESSAGE_TYPE}[] AS messages_b)
    ${part.detailed ? '' : ', NULL::VARCHAR AS tools'} FROM (${part.rows})`;
  return { ...part, rows, detailed: true };
}
