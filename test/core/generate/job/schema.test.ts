import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describe, it } from 'mocha';
import { parse } from 'yaml';
import { parseJob } from '../../../../core/generate/job/schema.ts';
import { fillTemplate, templateColumns } from '../../../../core/generate/job/template.ts';
import { drawPersona } from '../../../../core/generate/run/casting.ts';
import { changedKeys } from '../../../../core/generate/run/same-dataset.ts';
import { packagePath } from '../../../../core/package.ts';

const job = (keys = {}) => parseJob({ output: 'o', model: 'm', ...keys });

describe('a job', () => {
  it('is whole with two keys', () => {
    const { prompts, personas, maxMessages, concurrency, release } = job();
    assert.match(prompts.source, /ultrachat_200k@[\da-f]{40}\/data\/train_sft-/);
    assert.deepEqual([personas.minAge, maxMessages, concurrency, release.redact], [18, 20, 'auto', true]);
  });

  it('names each wrong key, and the keys that there are', () => {
    assert.throws(
      () => job({ prompts: { limt: 3 } }),
      /unknown key "prompts.limt". The keys here are: source, use, column, template, idColumn/,
    );
    assert.throws(() => job({ prices: { m: { input: 1, output: 1, cached: 1 } } }), /"prices.m.cached".*cachedInput/);
    assert.throws(() => parseJob({ output: 'o' }), /"model" is missing/);
    assert.throws(() => job({ concurrency: 'many' }), /"concurrency": use "auto"/);
    assert.throws(() => parseJob('a job'), /expected keys and values/);
    assert.throws(() => job({ roles: { persona: { body: { stream: true } } } }), /roles.persona.body/);
  });

  it('refuses a budget in dollars unless both roles have prices', () => {
    const prices = { m: { input: 1, output: 2 } };
    assert.equal(job({ budget: { usd: 5 }, prices }).budget.usd, 5);
    assert.throws(
      () => job({ budget: { usd: 5 }, prices, roles: { persona: { model: 'small' } } }),
      /needs a price for "small"/,
    );
  });

  it('is valid as `init` writes it, and with every example in it switched on', () => {
    const written = readFileSync(packagePath('assets', 'job.yaml'), 'utf8');
    assert.equal(parseJob(parse(written)).prompts.limit, 100);
    const switchedOn = written
      .replace(/^(\s*)# (\s*[a-z][\w.-]*:)/gm, '$1$2')
      .replace(/^prices:[^]*?\n(?=budget)/m, '')
      .replace('usd:', 'tokens:');
    assert.equal(parseJob(parse(switchedOn)).roles.persona.endpoint, 'local');
  });

  it('fills columns into a system prompt once, and leaves JSON alone', () => {
    const system = 'For {{ product }} and {{plan}}: {{"a": 1}}';
    assert.deepEqual(templateColumns(job({ roles: { assistant: { system } } })), ['product', 'plan']);
    assert.equal(
      fillTemplate(
        system,
        new Map([
          ['product', '{{plan}} $&'],
          ['plan', 'Pro'],
        ]),
      ),
      'For {{plan}} $& and Pro: {{"a": 1}}',
    );
  });

  it('may change only what does not change the dataset', () => {
    const before = job({ roles: { assistant: { maxTokens: 500 } } });
    const after = (keys) => changedKeys(before, job({ roles: before.roles, ...keys }));
    const roles = { assistant: { maxTokens: 900, endpoint: 'other' } };
    assert.deepEqual(
      after({
        roles,
        prompts: { limit: 9 },
        concurrency: 3,
        budget: { tokens: 1 },
        release: { title: 'T' },
        store: 's',
      }),
      [],
    );
    assert.deepEqual(after({ seed: 1 }), ['seed was 0 and is now 1']);
    assert.match(after({ model: 'n' })[0], /^model .* was "m" and is now "n"/);
    assert.deepEqual(after({ roles: { assistant: { maxTokens: 100 } }, judge: true, target: 3 }), []);
    assert.deepEqual(after({ prompts: { use: 'brief' }, roles: { rival: {} } }), [
      'prompts.use was "opening" and is now "brief"',
      'roles.rival was not set and is now "set"',
    ]);
    assert.deepEqual(after({ roles: { ...before.roles, persona: { system: 'secret' } } }), [
      'roles.persona.system changed',
    ]);
  });

  it('draws personas evenly, and as stored datasets did', () => {
    const draws = Array.from({ length: 4000 }, (_, n) => drawPersona(0, `p${n}`, 4));
    for (const persona of [0, 1, 2, 3])
      assert.ok(Math.abs(draws.filter((draw) => draw === persona).length - 1000) < 100);
    assert.deepEqual([drawPersona(0, 'p0', 90_910), drawPersona(1, 'p0', 90_910)], [11573, 47828]);
  });
});
