import assert from 'node:assert/strict';
import { join } from 'node:path';
import { before, describe, it } from 'mocha';
import { Database } from '../../../../core/storage/tables/database.ts';
import { readParquet } from '../../../../core/storage/tables/sql.ts';
import { chat, combinedFolder } from '../../../support/combined-folder.ts';
import { generatedFolder } from '../../../support/generated-folder.ts';
import { scratch } from '../../../support/scratch.ts';
import { exported, refused } from './exported.ts';

const many = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const tally = (prompts) =>
  Object.fromEntries(
    [...Map.groupBy(prompts, (prompt) => prompt.split(' ')[0])].map(([name, all]) => [name, all.length]),
  );

describe('export --mix and --rows', () => {
  let support, combined;
  const mixed = (options, format = 'sft') => exported([support, combined], format, options);
  before(async () => {
    const rows = (name, count) => many(count, (n) => ({ messages: chat(`${name} ${n}`, 'Yes.'), score_overall: 0.1 }));
    support = await generatedFolder(
      many(21, (n) => ({ prompt: `support ${n}` })),
      { path: join(scratch(), 'support') },
    );
    combined = await combinedFolder({
      'oasst1/train': rows('oasst1', 2000),
      'oasst2/train': rows('oasst2', 50),
      'no_robots/train': rows('no_robots', 5),
    });
  });

  it('takes as many rows as the shares allow, and says what limits them', async () => {
    const { prompts, leftOut, warnings } = await mixed({ mix: 'support=70%, oasst2=0.3' });
    assert.deepEqual(tally(prompts), { support: 21, oasst2: 9 });
    assert.deepEqual(leftOut, {
      'not drawn from oasst2': 41,
      'not named in --mix (oasst1)': 2000,
      'not named in --mix (no_robots)': 5,
    });
    assert.deepEqual(warnings, ['support has 21 rows that can be exported, which limits this mix to 30 rows.']);
  });

  it('draws exactly --rows, shuffled by the seed alone', async () => {
    const options = { mix: { oasst1: '50%', oasst2: 0.5 }, rows: '100' };
    const { prompts } = await mixed(options);
    assert.deepEqual([tally(prompts), new Set(prompts).size], [{ oasst1: 50, oasst2: 50 }, 100]);
    assert.ok(Math.abs(tally(prompts.slice(0, 50)).oasst1 - 25) < 10);
    assert.deepEqual((await mixed(options)).prompts, prompts);
    assert.notDeepEqual((await mixed({ ...options, seed: 1 })).prompts.sort(), prompts.toSorted());

    const { rows, held } = await mixed({ rows: 200, holdout: '10%' });
    assert.equal(rows.length + held.length, 200);
  });

  it("takes a path or a combined folder's name, and a source's own share comes first", async () => {
    const mix = [`${support.path}/=33.3%`, 'combined=33.3%,oasst1=33.3%'];
    const counts = tally((await mixed({ mix, rows: 61 })).prompts);
    assert.deepEqual([counts.support, counts.oasst1, counts.oasst2 + (counts.no_robots ?? 0)], [21, 20, 20]);
  });

  it('writes the same shuffled rows to Parquet as to JSON Lines', async () => {
    const options = { mix: 'support=0.5,oasst2=0.5' };
    const out = join(scratch(), 'rows.parquet');
    await mixed({ ...options, out }, 'unified');
    const stored = await Database.with({}, (db) => db.all(`SELECT to_json(t) AS row FROM ${readParquet(out)} t`));
    assert.deepEqual(
      stored.map(({ row }) => JSON.parse(row)),
      (await mixed(options, 'unified')).rows,
    );
  });

  it('refuses shares that it cannot honour', async () => {
    const cases = [
      [{ mix: 'support=70%,oasst1=20%' }, /add up to 90%/],
      [{ mix: 'support=70,oasst1=30' }, /give "support" a share above 0 and up to 100%/],
      [{ mix: 'support' }, /give "support" a share/],
      [{ mix: 'support=50%,support=50%' }, /listed twice/],
      [{ mix: `support=50%,${support.path}=50%` }, /are the same input/],
      [{ mix: 'suport=1' }, /"suport", which is not an input\. The names are: support, combined, /],
      [{ mix: 'support=50%,no_robots=50%', rows: 20 }, /no_robots has 5 rows .* 50\.0% of 20\. Use --rows 10 or less/],
      [{ mix: 'support=50%,oasst2=50%', where: 'score_overall > 0' }, /support has 0 rows.*21 {2}not matched/s],
      [{ rows: 5000 }, /Use --rows 2076 or less/],
      [{ rows: '1.5' }, /a whole number above 0/],
    ];
    for (const [options, message] of cases) await refused(mixed(options), message);
    const namesake = await generatedFolder([{}], { path: join(scratch(), 'support') });
    await refused(exported([support, namesake], 'sft', { mix: 'support=1' }), /Write its path instead/);
  });
});
