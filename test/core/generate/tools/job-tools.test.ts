import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { checkToolCalls } from '../../../../core/generate/tools/check-calls.ts';
import { loadJobTools } from '../../../../core/generate/tools/job-tools.ts';
import { openAccess } from '../../../../core/storage/folder/file-access.ts';
import { scratch } from '../../../support/scratch.ts';

const load = (text) => loadJobTools({ source: 'tools' }, { access: openAccess(scratch({ tools: text })) });
const parameters = { type: 'object', properties: { zip: { type: 'string', pattern: '^\\d{3}\\-\\d{2}$' } } };

describe('a file of tools', () => {
  it('gives the same tools in each form that providers use, as JSON or YAML', async () => {
    const expected = JSON.stringify([{ type: 'function', function: { name: 'post', parameters } }]);
    for (const text of [
      `\ufeff${JSON.stringify(JSON.parse(expected), null, '\t').replaceAll('\n', '\r\n')}`,
      JSON.stringify({ tools: [{ name: 'post', inputSchema: parameters }] }),
      JSON.stringify([{ type: 'function', name: 'post', parameters }]),
      `- name: post\n  input_schema: ${JSON.stringify(parameters)}\n`,
    ]) {
      assert.equal(JSON.stringify(await load(text)), expected);
    }
  });

  it('checks arguments against a pattern that was written for another language', async () => {
    const tools = await load(JSON.stringify([{ name: 'post', parameters }]));
    const check = (zip) => checkToolCalls([{ id: 'a', name: 'post', arguments: JSON.stringify({ zip }) }], tools);
    assert.equal(await check('123-45'), undefined);
    assert.equal((await check('12345')).fault, 'bad_arguments');
  });

  const bad = [
    ['- name: find order', /Tool 1 in tools is not valid: its "name"/],
    ['[{name: a}, {name: a}]', /Two tools in tools are named "a"/],
    ['- {name: a, parameters: {type: object, required: yes}}', /tool "a" in tools are not a valid JSON Schema/],
    ['- {name: a, parameters: {type: string}}', /must be "object"/],
    ['[{"name": "a"', /Cannot read the tools/],
    ['', /defines no tools/],
  ];
  for (const [text, message] of bad) {
    it(`is refused if it holds: ${text || 'nothing'}`, () =>
      assert.rejects(load(text), { name: 'InputError', message }));
  }
});
