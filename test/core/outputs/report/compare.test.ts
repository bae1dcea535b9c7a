import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, it } from 'mocha';
import { reportFolder } from '../../../../core/outputs/report/report-folder.ts';
import { chat, combinedFolder } from '../../../support/combined-folder.ts';
import { generatedFolder } from '../../../support/generated-folder.ts';

describe('comparing datasets', () => {
  const people = () =>
    combinedFolder({
      'oasst1/train': [{ messages: chat('Only a prompt and a reply?', 'Yes.') }],
      'wildchat/train': [
        {
          messages: [
            { role: 'system', content: 'Be kind.' },
            ...chat('A long opening prompt, not counted', 'Hm.', 'no', 'Oh.'),
          ],
        },
        {
          messages: chat('Another', 'Lost.', 'lost'),
          messages_b: chat('Another', 'Won.', 'thanks a lot'),
          winner: 'b',
        },
      ],
    });

  it('measures each source, and another generated folder, as it measures its own', async () => {
    const own = await generatedFolder([{ turns: ['Hm.', 'Could you please say a little more?'] }]);
    const { table } = await reportFolder(own.path, { compare: [(await people()).path, own.path] });
    const row = Object.fromEntries(table.map(([label, ...values]) => [label, values]));
    assert.deepEqual(row.Measure, ['out', 'oasst1', 'wildchat', 'out']);
    assert.deepEqual(row['Words in a user turn, on average'], ['7.0', 'n/a', '2.0', '7.0']);
    assert.deepEqual(row['User turns with thanks'], ['0.0%', 'n/a', '50.0%', '0.0%']);
    assert.deepEqual(row['The user recites the profile'], ['0.0% (0)', 'n/a', 'n/a', '0.0% (0)']);
  });

  it('takes one source by its path, and says what is wrong with any other', async () => {
    const [own, combined] = [await generatedFolder([{}]), await people()];
    const compare = (path) => reportFolder(own.path, { compare: [path] });
    assert.deepEqual((await compare(join(combined.release, 'data/wildchat/'))).table[0], [
      'Measure',
      'out',
      'wildchat',
    ]);
    await assert.rejects(compare(join(combined.release, 'data/shp')), /It has: oasst1, wildchat/);
    await assert.rejects(compare('wildchat'), /colloquy combine wildchat/);
    await assert.rejects(reportFolder(combined.path), /give it to --compare/);
  });
});
