// Invented raw files in the layouts of four real sources.
import { closeSync, linkSync, mkdirSync, openSync, rmSync, statSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';
import seedrandom from 'seedrandom';
import { Database } from '../../core/storage/tables/database.ts';
import { text } from '../../core/storage/tables/sql.ts';

const random = seedrandom('combine');
const below = (limit) => Math.floor(random() * limit);
const pick = (items) => items[below(items.length)];
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

const WORDS = times(20_000, (rank) =>
  times(2 + below(2 + Math.log2(rank + 1) / 2), () => pick('eeettaaooiinnsshrdlucmfwypvbgk')).join(''),
);
// Zipf's law, so that the text compresses about as prose does.
const word = () => WORDS[Math.floor(WORDS.length ** random()) - 1];
const SENTENCES = times(
  100_000,
  () => times(5 + below(15), word).join(' ') + pick(['. ', '. ', ', ', '.\n\n', ' "é". ', '? ']),
);
const prose = (sentences) => times(1 + below(2 * sentences), () => pick(SENTENCES)).join('');
const chat = (make) => times(2 * (1 + below(4)), (turn) => make(turn % 2 === 0, prose(turn % 2 === 0 ? 4 : 20), turn));
const LANGUAGES = ['English', 'English', 'Chinese', 'Russian', 'Nolang'];

/** Writes rows up to `bytes`. A pool far larger than any page or row group is reused, so that gigabytes take seconds. */
function write(path, bytes, makeRow, { head = '', between = '', tail = '' } = {}) {
  mkdirSync(dirname(path), { recursive: true });
  const pool = [];
  for (let size = 0; size < Math.min(bytes, 1e8); size += pool.at(-1).length) pool.push(makeRow());
  const file = openSync(path, 'w');
  writeSync(file, head);
  for (let row = 0, size = 0; size < bytes;) {
    size += writeSync(
      file,
      times(200, () => (row > 0 ? between : '') + pool[row % pool.length].replaceAll('@ID', row++)).join(''),
    );
  }
  writeSync(file, tail);
  closeSync(file);
}

async function wildchat(folder, bytes) {
  const visitor = () => ({
    hashed_ip: times(8, () => below(2 ** 32).toString(16)).join(''),
    country: word(),
    header: { 'user-agent': 'Kettle/1.0' },
  });
  const row = () => {
    const [who, language] = [visitor(), pick(LANGUAGES)];
    const conversation = chat((isUser, content) => ({
      content,
      ...who,
      language,
      role: isUser ? 'user' : 'assistant',
      toxic: false,
    }));
    const openai_moderation = conversation.map(() => ({
      flagged: false,
      scores: { hate: random(), violence: random() },
    }));
    const timestamp = new Date(1.7e12 + below(1e10)).toISOString();
    return `${JSON.stringify({ conversation_hash: 'h@ID', model: 'gpt-4', timestamp, conversation, language, openai_moderation, ...who })}\n`;
  };
  const [lines, shard] = [
    join(folder, 'rows.jsonl'),
    (index) => join(folder, 'data', `train-${String(index).padStart(5, '0')}.parquet`),
  ];
  write(lines, Math.min(bytes / 2, 5e8), row);
  mkdirSync(join(folder, 'data'));
  await Database.with({ memoryLimit: '4GB' }, (db) =>
    db.run(
      `COPY (SELECT * REPLACE ("timestamp"::TIMESTAMPTZ AS "timestamp") FROM read_json(${text(lines)})) TO ${text(shard(0))} (ROW_GROUP_SIZE 2048)`,
    ),
  );
  rmSync(lines);
  for (let index = 1; index * statSync(shard(0)).size < bytes; index++) linkSync(shard(0), shard(index));
}

function shp(folder, bytes) {
  const row = () => ({
    post_id: 'p@ID',
    domain: 'askbench_train',
    upvote_ratio: 0.9,
    history: prose(10),
    created_at_utc_A: 1.6e9 + below(1e8),
    score_A: 2 + below(90),
    score_B: 2 + below(90),
    human_ref_A: prose(8),
    human_ref_B: prose(8),
    labels: below(2),
  });
  write(join(folder, 'askbench', 'train.json'), bytes, () => `${JSON.stringify(row())}\n`);
}

function sharegpt(folder, bytes) {
  const message = (isUser, said) =>
    isUser ? { from: 'human', value: said } : { from: 'gpt', value: `<div class="markdown"><p>${said}</p></div>` };
  const row = () => JSON.stringify({ id: 's@ID', conversations: chat(message) });
  write(join(folder, 'sg_90k_part1.json'), bytes, row, { head: '[', between: ', ', tail: ']' });
}

function sharechat(folder, bytes) {
  const rows = () => {
    const [language, start] = [pick(LANGUAGES), 1.7e9 + below(1e7)];
    const row = (isUser, said, turn) =>
      `https://example.org/share/@ID,${turn + 1},${isUser ? 'user' : 'llm'},"${said.replaceAll('"', '""')}",${language},${isUser ? '' : 'gpt-4o'},ts:${start + turn}.5\n`;
    return chat(row).join('');
  };
  const head = 'url,message_index,role,plain_text,detected_language_final,model,message_create_time\n';
  write(join(folder, 'chatgpt_results_final_language_filtered.csv'), bytes, rows, { head });
}

export const CASES = {
  wildchat_1m: { format: 'nested Parquet', make: wildchat },
  shp: { format: 'JSON Lines', make: shp },
  sharegpt52k: { format: 'one JSON array', make: sharegpt },
  sharechat: { format: 'CSV, a message a row', make: sharechat },
};
