import { closeSync, openSync, rmSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import seedrandom from 'seedrandom';
import { openRun, writeRun } from '../../core/generate/run/run-record.ts';
import { sha256OfFile } from '../../core/storage/release/manifest.ts';
import { Database } from '../../core/storage/tables/database.ts';
import { fileList, text } from '../../core/storage/tables/sql.ts';
import { chat, combinedFolder } from '../../test/support/combined-folder.ts';
import { generatedFolder } from '../../test/support/generated-folder.ts';
import { jsonLines } from '../../test/support/scratch.ts';

const random = seedrandom.alea('outputs');
const below = (limit: number): number => Math.floor(random() * limit);

/** Made-up words with Zipf frequencies, and some characters beyond ASCII, as a model's English has. */
function inventedText(bytes: number): Buffer {
  const letters = 'eeeeettttaaaooooiiinnnssshhrrddllcumwfgypbvk';
  const words = Array.from({ length: 30_000 }, (_, rank) =>
    Array.from(
      { length: 2 + Math.floor(Math.log2(rank + 2) / 3) + below(3) },
      () => letters[below(letters.length)],
    ).join(''),
  );
  const gaps = [
    ...Array(150).fill(' '),
    ...Array(9).fill(', '),
    ...Array(8).fill('. '),
    '.\n\n',
    '\n- ',
    '? ',
    ' "',
    '’s ',
    ' — ',
  ];
  const pieces = Array.from(
    { length: bytes / 4 },
    () => words[Math.floor(words.length ** random()) - 1] + gaps[below(gaps.length)],
  );
  return Buffer.from(pieces.join('')).subarray(0, bytes);
}

type Prose = (bytes: number) => string;

/** Prose of about `bytes`, give or take half, spliced from short stretches so that no two texts are alike. */
function splicer(): Prose {
  const pool = inventedText(8e6);
  return (bytes) => {
    let result = '';
    for (let left = bytes * (0.5 + random()); left > 0;) {
      const from = pool.indexOf(32, below(pool.length - 1000)) + 1;
      const to = pool.indexOf(32, from + Math.floor(Math.min(left, 160))) + 1;
      result += pool.toString('utf8', from, to);
      left -= to - from;
    }
    return result.trim();
  };
}

/**
 * Evaluation prompts as JSON Lines. One in 100 is a prompt of the run, one in 10 is under eight words, and two in five
 * start with the same instructions. One in five is spliced from the run's own text, so it shares phrases with many rows.
 */
function writeEvaluationPrompts(path: string, count: number, prose: Prose, runPrompts: string[]): void {
  const instructions = prose(150);
  const unrelated = splicer();
  const lines = Array.from({ length: count }, (_, n) => {
    if (n % 100 === 0 && runPrompts.length > 0) return runPrompts.pop();
    if (n % 10 === 1) return `${prose(25)} item ${n}`;
    if (n % 5 === 2) return prose(700);
    return n % 5 > 2 ? `${instructions}\n${unrelated(550)}` : unrelated(700);
  });
  writeFileSync(path, jsonLines(lines.map((prompt) => ({ prompt }))));
}

/** A combined folder of short chats to mix with. */
async function writeCombined(path: string, count: number, prose: Prose): Promise<void> {
  const rows = Array.from({ length: count }, () => ({ messages: chat(prose(300), prose(1000)) }));
  await combinedFolder({ 'oasst2/train': rows }, { path });
}

/**
 * A finished run in `home/out`, beside the `prompts.parquet` and `personas.parquet` that it came from. A conversation
 * has 3 to 7 messages and 7 KB of generated text; 1 in 200 quotes its prompt. `home` also gets `evaluation.jsonl` and
 * a `combined` folder, with a quarter as many rows each. Returns the bytes of generated text.
 */
export async function inventRun(home: string, count: number): Promise<number> {
  const prose = splicer();
  const lines = {
    prompts: openSync(join(home, 'prompts.jsonl'), 'w'),
    personas: openSync(join(home, 'personas.jsonl'), 'w'),
  };
  const personas = Array.from({ length: Math.ceil(count * 0.45) }, (_, n) => {
    const about = {
      age: 18 + below(70),
      sex: n % 2 ? 'Male' : 'Female',
      occupation: 'boat_builder',
      city: 'Ely',
      state: 'MN',
    };
    const persona = { uuid: `persona-${n}`, persona: `Imke Vandersloot ${prose(250)}`, ...about };
    writeSync(lines.personas, `${JSON.stringify(persona)}\n`);
    return {
      personaId: persona.uuid,
      persona: persona.persona,
      profile: `${persona.persona}\nInterests: ${prose(300)}`,
    };
  });
  let bytes = 0;
  const leakedPrompts: string[] = [];
  function* conversations() {
    for (let n = 0; n < count; n++) {
      const promptId = Array.from({ length: 8 }, () =>
        below(2 ** 32)
          .toString(16)
          .padStart(8, '0'),
      ).join('');
      const prompt = prose(700);
      const turns = Array.from({ length: 2 * (1 + below(3)) }, (_, at) => prose(at % 2 ? 250 : 3250));
      if (n % 200 === 199) turns[0] += ` ${prompt}`;
      if (n % 400 === 0) leakedPrompts.push(prompt);
      for (const turn of turns) bytes += Buffer.byteLength(turn);
      writeSync(lines.prompts, `${JSON.stringify({ prompt_id: promptId, prompt })}\n`);
      yield { promptId, prompt, turns, ...personas[below(personas.length)] };
    }
  }
  const job = {
    prompts: { source: join(home, 'prompts.parquet') },
    personas: { source: join(home, 'personas.parquet') },
  };
  const folder = await generatedFolder(conversations(), { path: join(home, 'out'), job, segments: 4 });

  const sources = [];
  for (const [name, file] of Object.entries(lines)) {
    closeSync(file);
    const [from, to] = [join(home, `${name}.jsonl`), join(home, `${name}.parquet`)];
    await Database.with({}, (db) =>
      db.run(`COPY (FROM read_json(${fileList([from])})) TO ${text(to)} (ROW_GROUP_SIZE 10000)`),
    );
    rmSync(from);
    sources.push({ name, files: [{ bytes: 0, sha256: await sha256OfFile(to) }] });
  }
  await writeRun(folder, { ...(await openRun(folder)), sources });
  const quarter = Math.ceil(count / 4);
  writeEvaluationPrompts(join(home, 'evaluation.jsonl'), quarter, prose, leakedPrompts);
  await writeCombined(join(home, 'combined'), quarter, prose);
  return bytes;
}
