import { mkdtemp } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { stableUuid } from '../../combine/schema/mapping.ts';
import { unifiedSelect } from '../../combine/schema/unified-columns.ts';
import { loadChatRows } from '../../generate/inputs/chat-files.ts';
import { MESSAGE_TYPE } from '../../generate/ledger/record.ts';
import { openAccess } from '../../storage/folder/file-access.ts';
import { text } from '../../storage/tables/sql.ts';
import { isForTrainers } from './formats.ts';
import {
  asToolMessages,
  fromFirstUserMessage,
  hasParallelCalls,
  ledgerMessages,
  omissions,
  withoutTools,
  withSystemMessage,
} from './message-lists.ts';
import { rowsOf, withMessages, writePartFile, type OpenedInput, type OpenOptions, type Part } from './parts.ts';

/** The row's tools in OpenAI's form. ShareGPT files list the bare functions, which chat templates do not expect. */
const TOOLS = `nullif(to_json([
  if(json_exists(tool, '$.function'), tool, json_object('type', 'function', 'function', tool))
  FOR tool IN if(json_type(tools) = 'OBJECT', [tools::JSON], json_extract(tools, '$[*]'))])::VARCHAR, '[]')`;

/** Copies the chats in a user's own file to a Parquet file in the scratch folder. */
export async function openChatFile(path: string, options: OpenOptions): Promise<OpenedInput> {
  const { db, format, withReasoning, signal } = options;
  const { table, notes, blank } = await loadChatRows(db, path, { access: openAccess('.'), signal });
  const name = basename(path);
  const detailed = isForTrainers(format);
  const whole = withSystemMessage('system', 'chat');
  const messages = detailed
    ? withSystemMessage('system', ledgerMessages(fromFirstUserMessage('chat'), withReasoning))
    : withoutTools(whole);
  const listsOmissions = format === 'unified' || format === 'arrow';
  const columns = [
    unifiedSelect({ conversation_id: stableUuid(`concat_ws('/', ordinal, id)`), source_dataset: text(name) }),
    'id AS prompt_id',
    `${messages} AS _messages`,
    `${hasParallelCalls('chat')} AS _parallel`,
    'coalesce(list_sum([len(m.toolCalls) FOR m IN chat]), 0)::INTEGER AS _tool_calls',
    listsOmissions ? `${omissions('chat')} AS _omitted` : `${TOOLS} AS tools`,
    ...(format === 'debug' ? [`${asToolMessages(whole, 'reasoning_content')} AS transcript`] : []),
  ];
  const chats = `SELECT * EXCLUDE (messages), from_json(messages, ${text(JSON.stringify([MESSAGE_TYPE]))}) AS chat FROM ${table}`;
  const file = join(await mkdtemp(join(options.scratch, 'chats-')), 'chats.parquet');
  await writePartFile(db, withMessages(`SELECT ${columns.join(', ')} FROM (${chats})`), file);
  await db.run(`DROP TABLE ${table}`);

  const part: Part = {
    rows: rowsOf(file, 'train'),
    kind: 'file',
    input: path,
    source: name,
    split: 'train',
    isBenchmark: false,
    commercialObstacle: 'The terms of a chat file are unknown. If they allow it, export the file without --commercial.',
    detailed,
    listsOmissions,
    criteria: [],
    keptColumns: [],
  };
  return { parts: [part], missing: blank > 0 ? [['a blank row', blank]] : [], warnings: notes };
}
