import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { before, describe, it } from 'mocha';
import { assertRefused, PROMPTS, readPrompts, SAVED_AS } from '../../../support/inputs.ts';
import { runPython } from '../../../support/python.ts';
import { jsonLines, scratch } from '../../../support/scratch.ts';

const read = (name, content, options = {}) => readPrompts(scratch({ [name]: content }), name, options);

describe('input formats', () => {
  for (const [name, content] of Object.entries(SAVED_AS)) {
    it(`reads ${name} as the clean table`, async () => {
      const { texts, blank } = await read(name, content);
      assert.deepEqual({ texts, blank }, { texts: PROMPTS, blank: 0 });
    });
  }

  it('reads gzip, and text with one prompt a line', async () => {
    assert.deepEqual((await read('p.csv.gz', gzipSync(SAVED_AS['plain.csv']))).texts, PROMPTS);
    assert.deepEqual((await read('p.txt', ' "One", please \r\n\r\nprompt\tb\n')).texts, ['"One", please', 'prompt\tb']);
  });

  it('reads the sheet of a workbook that has the prompts', async () => {
    const { texts, rows, reading, notes } = await readPrompts(import.meta.dirname, 'workbook.xlsx');
    assert.deepEqual([texts, rows.map((row) => row.promptId)], [PROMPTS, ['1', '02', '3.5']]);
    assert.deepEqual([reading.files[0].sheet, reading.files[0].headerRow], [1, 3]);
    assert.match(notes.join(), /sheet "Questions" only.*"Cover"/);
  });

  it('takes a JSON file of one log for one row', async () => {
    const messages = [
      { role: 'user', content: 'A' },
      { role: 'user', content: 'B' },
    ];
    for (const document of [
      messages,
      { messages },
      { messages, tools: [{ name: 'a' }, { name: 'b' }] },
      { conversations: [{ messages }] },
    ]) {
      assert.deepEqual((await read('p.json', JSON.stringify(document))).texts, ['A\n\nB']);
    }
  });

  it('points to lines of a text file that look like one text', async () => {
    assert.match((await read('p.txt', 'One\n\nTwo\nand more\n')).notes.join(), /lines 3 and 4 are two rows/);
    assert.deepEqual((await read('p.txt', 'One\n\nTwo\n')).notes, []);
  });

  it('keeps characters and line breaks that straddle two chunks of a file', async () => {
    const rows = Array.from({ length: 9 }, (_, index) => `${'x'.repeat(index + 1)}${'é\n'.repeat(120_000)}.`);
    const { texts } = await read('p.csv', `prompt\n"${rows.join('"\n"')}"`.replaceAll('\n', '\r\n'));
    assert.ok(texts.join() === rows.join());
  });

  it('gives back any text from CSV, JSON and JSONL', async () => {
    const unit = fc.constantFrom(...'a ,;|\t"\'\n\\{[é'.split(''), '🙂', 'prompt');
    const prompt = fc.string({ unit }).map((text) => `<${text}>`);
    const property = fc.asyncProperty(
      fc.uniqueArray(prompt, { minLength: 1, size: 'medium' }),
      fc.constantFrom(',', ';', '\t'),
      async (prompts, delimiter) => {
        const rows = prompts.map((text) => `1${delimiter}"${text.replaceAll('"', '""')}"\n`);
        assert.deepEqual((await read('p.csv', `n${delimiter}prompt\n${rows.join('')}`)).texts, prompts);
        assert.deepEqual((await read('p.json', JSON.stringify(prompts))).texts, prompts);
        assert.deepEqual((await read('p.jsonl', jsonLines(prompts))).texts, prompts);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 10 });
  });

  it('counts a first row with no keys as blank', async () => {
    const { texts, blank } = await read('rows.jsonl', '{}\n{"prompt": "Why?"}\n');
    assert.deepEqual([texts, blank], [['Why?'], 1]);
  });

  it('replaces a lone surrogate and keeps its row', async () => {
    for (const name of ['p.jsonl', 'p.json']) {
      const { texts } = await read(name, '{"prompt": "a\\ud83d b\\u0000"}\n{"prompt": "\\ud83d\\ude42"}');
      assert.deepEqual(texts, ['a\ufffd b\0', '🙂']);
    }
  });

  const faults = {
    'a legacy encoding': ['p.csv', Buffer.from('prompt\nCafé\n', 'latin1'), /p\.csv.*not UTF-8.*CSV UTF-8/],
    'an unquoted delimiter': ['p.csv', 'prompt,topic\nok,a\nHi, you,b\n', /row 3 has more cells/],
    'an open quote': ['p.csv', 'prompt,topic\nok,a\n"Hi,b\nnext,c\n', /row 3 .*quote/],
    'an open quote that a later row closes': ['p.csv', 'prompt,topic\n"Hi,b\n"next",c\n', /row 2 .*quote/],
    'two columns of one name': ['p.csv', 'prompt,prompt\na,b\n', /have one name/],
    'a broken line': ['p.jsonl', '{"prompt": "a"}\n\n{"prompt": "b\n', /p\.jsonl: line 3 is not JSON/],
    'a cut-off array': ['p.json', '[{"prompt": "a"}, {"prompt": "b"', /not valid JSON at row 2/],
    'an object for a prompt': ['p.jsonl', '{"prompt": {"text": "a"}}', /row 1, "prompt" is neither text nor/],
    'an id that JSON would round': ['p.jsonl', '{"prompt": "a", "prompt_id": 12345678901234567890}', /in quotes/],
    'a cut-off gzip file': ['p.jsonl.gz', gzipSync(jsonLines(PROMPTS)).subarray(0, -9), /Check that it is whole/],
    'text named as Parquet': ['p.parquet', 'prompt\nnot really parquet', /Cannot read p\.parquet/],
    'text named as Arrow': ['p.arrow', 'prompt\nnot really arrow', /Cannot read p\.arrow/],
    'a broken workbook': ['p.xlsx', 'PK', /Cannot read p\.xlsx/],
    'an old workbook': ['p.xls', 'x', /\.xlsx.*save it as one of these/],
    'texts between rules': ['p.txt', 'Sum up\nthis.\n---\nNext', /line 3 suggests that its texts span several lines/],
    'indented code': ['p.txt', 'if ready:\n  go()', /line 2 suggests/],
    'two lists of rows': ['p.json', '{"a": [{"prompt": "x"}], "b": [{"prompt": "y"}]}', /several lists.*"a", "b"/],
    'rows with no column names': ['p.json', '[["Kettle", "Why?"]]', /columns are: "0", "1".*prompts\.column/],
    'an empty file': ['p.csv', '', /holds no prompts/],
  };
  for (const [fault, [name, content, message]] of Object.entries(faults)) {
    it(`names the cause for ${fault}`, () => assertRefused(read(name, content), message));
  }

  describe("that Python's libraries write", () => {
    const folder = scratch();
    before(() => {
      const program = `
import json, os, sys
from datasets import Dataset, DatasetDict
os.chdir(sys.argv[1])
prompts = json.loads(sys.argv[2])
chats = [[{"content": "Hello.", "role": "assistant"}, {"content": p, "role": "user"}] for p in prompts]
table = Dataset.from_dict({"Prompt": prompts, "prompt_id": [1.0, 2.0, 3.5], "messages": chats[::-1]})
table.to_parquet("it's [1].parquet")
table.save_to_disk("saved", num_shards=2)
Dataset.from_dict({"messages": chats}).to_parquet("chats.parquet")
Dataset.from_dict({"messages": [json.dumps(chat) for chat in chats]}).to_parquet("chats-as-json.parquet")
DatasetDict(test=Dataset.from_dict({"prompt": ["Held out"]}), train=Dataset.from_dict({"messages": chats})).save_to_disk("splits")
import pandas as pd
frame = pd.DataFrame({"prompt": prompts, "score": [1.5, None, 2]}, index=[7, 8, 9])
for orient in ["columns", "index", "records", "split", "table"]:
    frame.to_json(f"{orient}.json", orient=orient)
frame[["prompt"]].to_json("values.json", orient="values")
pd.read_parquet("chats.parquet").to_csv("numpy-reprs.csv")
pd.DataFrame({"prompt": chats}).to_csv("python-reprs.csv")
mixed = [chats[0], chats[1][1:], chats[2]]
Dataset.from_dict({"messages": mixed}).to_parquet("mixed.parquet")
Dataset.from_dict({"conversations": [[{"from": "human", "value": p}] for p in prompts]}).to_parquet("sharegpt.parquet")
print(0)`;
      runPython(program, [folder, JSON.stringify(PROMPTS)]);
    });

    it('reads Parquet and Arrow alike, preferring the prompt column to messages', async () => {
      for (const source of ["it's [1].parquet", 'saved']) {
        const { texts, rows } = await readPrompts(folder, source);
        assert.deepEqual([texts, rows.map((row) => row.promptId)], [PROMPTS, ['1', '2', '3.5']]);
      }
    });

    it("reads pandas' JSON in every orient, and lists of messages in its CSV", async () => {
      const orients = ['columns', 'index', 'records', 'split', 'table', 'values'].map((orient) => `${orient}.json`);
      for (const source of [...orients, 'numpy-reprs.csv', 'python-reprs.csv']) {
        assert.deepEqual((await readPrompts(folder, source)).texts, PROMPTS, source);
      }
    });

    it('takes the first user turn of messages, from the training split', async () => {
      for (const source of ['chats.parquet', 'chats-as-json.parquet', 'mixed.parquet', 'sharegpt.parquet', 'splits']) {
        assert.deepEqual((await readPrompts(folder, source)).texts, PROMPTS);
      }
    });
  });
});
