import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import seedrandom from 'seedrandom';
import { EvaluationIndex } from '../../../../core/outputs/export/evaluation-index.ts';
import { WordList } from '../../../../core/outputs/export/word-list.ts';

function indexOf(...prompts) {
  const words = new WordList();
  for (const prompt of prompts) words.add(prompt);
  return new EvaluationIndex(words);
}
const span = (from, to) => Array.from({ length: to - from }, (_, n) => `w${from + n}`).join(' ');

/** The rule as the manual states it, on lists of words, with no index. */
function overlaps(prompt, turns) {
  const has = (words) => turns.some((turn) => ` ${turn.join(' ')} `.includes(` ${words.join(' ')} `));
  if (prompt.length < 8) return has(prompt);
  const covered = prompt.map(() => false);
  for (let at = 0; at + 8 <= prompt.length; at++) if (has(prompt.slice(at, at + 8))) covered.fill(true, at, at + 8);
  return 2 * covered.filter(Boolean).length > prompt.length;
}

describe('EvaluationIndex', () => {
  it('needs runs of eight words that cover over half of a prompt, from any of the turns', () => {
    const index = indexOf('?!', span(0, 20));
    assert.equal(index.find([`before ${span(3, 14)} after`]), 1);
    assert.equal(index.find([span(0, 10)]), undefined);
    assert.equal(index.find([span(0, 8), span(12, 20)]), 1);
    assert.equal(index.find([span(0, 7), span(7, 14), span(14, 20)]), undefined);
  });

  it('needs the whole of a shorter prompt, whatever its case, accents and punctuation', () => {
    const index = indexOf('¿Cuál es la capital de Perú?', 'cat');
    assert.equal(index.find(['Dime: CUAL es\nla capital de Peru, por favor']), 0);
    assert.equal(index.find(['¿Cuál es la capital de Chile?', 'concatenate']), undefined);
  });

  it('finds prompts in scripts without spaces, and not a phrase that they merely share', () => {
    const cases = [
      [
        '小明有十二个苹果，他给了妹妹五个，请问他还剩下几个苹果？',
        '小红有十二个苹果,他给了妹妹五个,请问他还剩下几个苹果',
        '请问他还剩下几个月的假期？',
      ],
      [
        '日本で一番高い山は何ですか',
        'すみません、日本で一番高い山は何ですか？教えて。',
        '日本で一番高い建物は何ですか',
      ],
      ['เมืองหลวงของประเทศไทยคืออะไร', 'ช่วยบอกหน่อยเมืองหลวงของประเทศไทยคืออะไรครับ', 'เมืองหลวงของประเทศลาวอยู่ที่ไหน'],
    ];
    const index = indexOf(...cases.map(([prompt]) => prompt));
    for (const [at, [, copy, other]] of cases.entries()) {
      assert.deepEqual([index.find([copy]), index.find([other])], [at, undefined]);
    }
  });

  it('agrees with the plain rule on random prompts, many of which share a template', () => {
    const random = seedrandom.alea('evaluation');
    const below = (limit) => Math.floor(random() * limit);
    const words = (count) => Array.from({ length: count }, () => `w${below(30)}`);
    const templates = [[], words(9), words(14), words(25)];
    const prompts = Array.from({ length: 120 }, () => [
      ...templates[below(4)],
      ...words(3 + below(12)),
      ...words(below(3) ? 24 : 0),
    ]);
    const index = indexOf(...prompts.map((prompt) => prompt.join(' ')));
    let found = 0;
    for (let round = 0; round < 400; round++) {
      const source = prompts[below(prompts.length)];
      const turns = [0, 1].map(() => [...words(2), ...source.slice(below(source.length)).slice(0, below(30))]);
      const prompt = index.find(turns.map((turn) => turn.join(' ')));
      if (prompt === undefined) assert.ok(!prompts.some((each) => overlaps(each, turns)), `missed in round ${round}`);
      else assert.ok(overlaps(prompts[prompt], turns), `wrongly found in round ${round}`);
      if (prompt !== undefined) found++;
    }
    assert.ok(found > 40 && found < 360, `${found} found`);
  });
});
